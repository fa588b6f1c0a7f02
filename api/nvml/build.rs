fn main() {
    // The search path makes the library find the driver that lies beside it.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,libnvidia-ml.so.1,-rpath,$ORIGIN");
}
