"""Builds `hvm`, whose build script finds nvcc."""

import pathlib
import shutil
import sys

from support import run

source, out = map(pathlib.Path, sys.argv[1:])
toolkit = pathlib.Path(shutil.which("nvcc")).parent.parent

if not (out / "bin/hvm").exists():
    shutil.copytree(source, "source", dirs_exist_ok=True)
    with open("source/Cargo.toml", "a") as manifest:
        manifest.write("\n[workspace]\n")
    # The runtime's wheel lacks the name that the linker looks for.
    shutil.copy(toolkit / "lib/libcudart.so.13", out)
    (out / "libcudart.so").unlink(missing_ok=True)
    (out / "libcudart.so").symlink_to("libcudart.so.13")
    flags = f"--config=build.rustflags=['-L', '{out}']"
    run("cargo", "install", "--quiet", "--path=source", flags, "--root", out)
shutil.copytree(source / "examples", out / "examples", dirs_exist_ok=True)
shutil.copytree(source / "tests/programs", out / "programs", dirs_exist_ok=True)
