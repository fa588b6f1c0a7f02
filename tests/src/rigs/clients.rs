//! The packages of real clients that are not wheels.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::install::{Source, installed};

/// The folder with the packages of the client `name`, if it has any beside its `requirements.txt`.
pub fn packages(name: &str) -> Result<Option<PathBuf>> {
    let source = match name {
        "cudarc" => Source::Crate { name: "cudarc", version: "0.19.10" },
        "faiss" => Source::CondaForge(&["faiss=1.10.0=*cuda129*", "python=3.11", "mkl=2025"]),
        "gcc-openacc" => Source::DebianAlone(&[
            "cpp-12",
            "gcc-12",
            "gcc-12-offload-nvptx",
            "libgcc-12-dev",
            "libgomp1",
            "libgomp-plugin-nvptx1",
            "nvptx-tools",
        ]),
        "gromacs" => Source::CondaForge(&["gromacs=2026.3=nompi_cuda*"]),
        // With its dependencies it would bring an OpenCL driver.
        "hashcat" => Source::DebianAlone(&["hashcat=6.2.6+ds1-1+b1", "hashcat-data=6.2.6+ds1-1", "libminizip1"]),
        "hvm2" => Source::Crate { name: "hvm", version: "2.0.22" },
        "jax" => Source::CondaForge(&["jax=0.10.2", "jaxlib=0.10.2=cuda129*"]),
        "kokkos" => return kokkos().map(Some),
        "llama-cpp" => Source::CondaForge(&["llama.cpp=7700=cuda130*"]),
        "llama-cpp-vulkan" => Source::CondaForge(&["llama.cpp=9222=cpu_mkl*"]),
        "mitsuba" => Source::CondaForge(&["libllvm20"]),
        "nccl" => return packages("pytorch"),
        "open-mpi" => Source::CondaForge(&["openmpi=5.0.11"]),
        "openmm" => Source::CondaForge(&["openmm=8.6.1", "cuda-version=13.0", "python=3.13"]),
        "pycuda" => {
            Source::PythonArchives(&["pycuda==2026.1", "pytools==2026.1.1", "Mako==1.4.3", "platformdirs==4.16.0"])
        }
        "pytorch" => Source::CondaForge(&["pytorch=2.10.0=cuda129_mkl_py313*", "numpy", "cuda-cudart-dev"]),
        _ => return Ok(None),
    };
    installed(&format!("client-{name}-packages"), source, |_| Ok(())).map(Some)
}

/// NVIDIA's own cuBLAS with its headers, for programs to link with.
pub fn cublas() -> Result<PathBuf> {
    let prefix = installed("cublas-13", Source::Wheels(&["nvidia-cublas==13.0.2.14"]), |prefix| {
        let link = |name| symlink(format!("{name}.13"), prefix.join("nvidia/cu13/lib").join(name));
        Ok(["libcublas.so", "libcublasLt.so"].into_iter().try_for_each(link)?)
    })?;
    Ok(prefix.join("nvidia/cu13"))
}

/// The same of cuFFT.
pub fn cufft() -> Result<PathBuf> {
    let link = |prefix: &Path| Ok(symlink("libcufft.so.12", prefix.join("nvidia/cu13/lib/libcufft.so"))?);
    Ok(installed("cufft-13", Source::Wheels(&["nvidia-cufft==12.0.0.61"]), link)?.join("nvidia/cu13"))
}

/// The same of cuDNN.
pub fn cudnn() -> Result<PathBuf> {
    let link = |prefix: &Path| Ok(symlink("libcudnn.so.9", prefix.join("nvidia/cudnn/lib/libcudnn.so"))?);
    Ok(installed("cudnn-13", Source::Wheels(&["nvidia-cudnn-cu13==9.12.0.46"]), link)?.join("nvidia/cudnn"))
}

/// The same of NCCL.
pub fn nccl() -> Result<PathBuf> {
    let link = |prefix: &Path| Ok(symlink("libnccl.so.2", prefix.join("nvidia/nccl/lib/libnccl.so"))?);
    Ok(installed("nccl-13", Source::Wheels(&["nvidia-nccl-cu13==2.32.3"]), link)?.join("nvidia/nccl"))
}

/// NVRTC, with nvJitLink beside it.
pub fn nvrtc() -> Result<PathBuf> {
    let wheels = Source::Wheels(&["nvidia-cuda-nvrtc==13.0.88", "nvidia-nvjitlink==13.0.88"]);
    let link = |prefix: &Path| Ok(symlink("libnvrtc.so.13", prefix.join("nvidia/cu13/lib/libnvrtc.so"))?);
    Ok(installed("nvrtc-13", wheels, link)?.join("nvidia/cu13"))
}

/// Debian has no Kokkos by itself, but the source of its Python bindings carries one. It needs nvcc 12.
fn kokkos() -> Result<PathBuf> {
    let source = Source::PythonArchives(&["pykokkos-base==0.0.7"]);
    let toolkit = super::toolkit_12()?;
    installed("client-kokkos-packages", source, |prefix| Ok(symlink(toolkit, prefix.join("toolkit"))?))
}
