"""PyCUDA's own tests, whose kernels it builds with `nvcc --cubin`. Takes pytest's arguments."""

import os
import pathlib
import shutil
import sys
import sysconfig
import tarfile

from support import FILES, prepend, run

# It has no wheel, and an extension fits only one Python, so it is built where it runs.
BUILT = FILES / sys.implementation.cache_tag
# These launch kernels from the device.
LEFT_OUT = ["test_recursive_launch", "test_jit_link_module"]


def build():
    with tarfile.open(next(FILES.glob("pycuda-*.tar.gz"))) as archive:
        archive.extractall(BUILT / "source")
    source = next((BUILT / "source").iterdir())
    toolkit = pathlib.Path(shutil.which("nvcc")).resolve().parent.parent
    drivers = os.environ.get("LD_LIBRARY_PATH", "").split(os.pathsep) + [str(toolkit / "lib64/stubs")]
    settings = {"CUDADRV_LIB_DIR": drivers, "CURAND_LIBNAME": [":libcurand.so.10"], "CXXFLAGS": ["-O0"]}
    (source / "siteconf.py").write_text("".join(f"{name} = {value!r}\n" for name, value in settings.items()))
    options = ["--quiet", "--no-index", "--no-deps", "--no-build-isolation", "--target", BUILT / "packages"]
    run(sys.executable, "-m", "pip", "install", *options, source, *FILES.glob("*.whl"))
    (source / "test").rename(BUILT / "test")
    shutil.rmtree(BUILT / "source")


wheels = pathlib.Path(sysconfig.get_path("purelib"), "nvidia/cu13")
prepend("CPATH", wheels / "include")
prepend("LD_LIBRARY_PATH", wheels / "lib")
if not (BUILT / "test").exists():
    shutil.rmtree(BUILT, ignore_errors=True)
    build()
prepend("PYTHONPATH", BUILT / "packages")
left_out = [f"--deselect=test_driver.py::TestDriver::{name}" for name in LEFT_OUT]
run(sys.executable, "-m", "pytest", "-q", "--tb=short", "--rootdir=.", *left_out, *sys.argv[1:], cwd=BUILT / "test")
