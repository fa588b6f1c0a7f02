"""Lays Debian's hashcat out in one folder, which is where it looks for its files when it is not installed."""

import pathlib
import shutil
import sys

packages, out = map(pathlib.Path, sys.argv[1:])

shutil.copy(packages / "usr/bin/hashcat", out)
shutil.copytree(packages / "usr/lib/hashcat/modules", out / "modules", dirs_exist_ok=True)
shutil.copytree(packages / "usr/share/hashcat/OpenCL", out / "OpenCL", dirs_exist_ok=True)
for path in [*packages.glob("usr/share/hashcat/hashcat.hc*"), *packages.glob("usr/lib/**/lib*.so.*")]:
    shutil.copy(path, out)
