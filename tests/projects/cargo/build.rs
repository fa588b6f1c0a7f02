fn main() {
    let mut build = cc::Build::new();
    build.cuda(true).cudart("static").flag("-gencode=arch=compute_86,code=sm_86").define("SPLIT", None);
    build.files(["../sources/main.cu", "../sources/twice.cu"]).compile("kernels");
}
