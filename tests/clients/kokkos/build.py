"""Builds Kokkos's core for CUDA, and a program of its parallel patterns."""

import os
import pathlib
import shutil
import sys

from support import prepend, run

packages, out = map(pathlib.Path, sys.argv[1:])
toolkit, source = (packages / "toolkit").resolve(), pathlib.Path("pykokkos-base-0.0.7/external/kokkos").absolute()
cmake = [sys.executable, "-m", "cmake"]

if not source.exists():
    shutil.unpack_archive(next(packages.glob("*.tar.gz")))
prepend("PATH", toolkit / "bin")
shutil.copy(toolkit / "lib/libcudart.so.12", out)
settings = {
    "KOKKOS_SOURCE": source,
    "CMAKE_CXX_COMPILER": source / "bin/nvcc_wrapper",
    # Its header for half precision does not compile with CUDA 12, and is optional.
    "CMAKE_CXX_FLAGS": "-arch=sm_80 -w -DKOKKOS_CUDA_HALF_HPP_",
    "CMAKE_CXX_STANDARD": 17,
    "CMAKE_BUILD_TYPE": "None",
    "CMAKE_SKIP_RPATH": "ON",
    "CUDA_cuda_driver_LIBRARY": os.environ["CLIENT_DRIVER"],
    "CUDAToolkit_ROOT": toolkit,
    "Kokkos_ENABLE_CUDA": "ON",
    "Kokkos_ENABLE_CUDA_LAMBDA": "ON",
    "Kokkos_ARCH_AMPERE80": "ON",
}
definitions = [f"-D{name}={value}" for name, value in settings.items()]
run(*cmake, "-S", pathlib.Path(__file__).parent, "-B", "cmake", *definitions)
run(*cmake, "--build", "cmake")
shutil.copy("cmake/patterns", out)
