"""Builds the ranks' program beside the parts of Open MPI that it needs on one machine."""

import pathlib
import shutil
import sys

from support import nvcc

packages, out = map(pathlib.Path, sys.argv[1:])

for folder in ["bin", "etc", "lib", "share/openmpi", "share/pmix", "share/prte"]:
    unused = shutil.ignore_patterns("*.a", "libgfortran*", "ucc", "ucx")
    shutil.rmtree(out / folder, ignore_errors=True)
    shutil.copytree(packages / folder, out / folder, symlinks=True, ignore=unused)
libraries = ["-L", packages / "lib", "-lmpi", "-Xlinker=-rpath,$ORIGIN/lib"]
nvcc(pathlib.Path(__file__).with_name("ranks.cu"), "-I", packages / "include", *libraries, "-o", out / "ranks")
