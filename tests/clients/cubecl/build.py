"""Builds the suite, in a copy, so that Cargo writes nothing into the checkout."""

import pathlib
import shutil
import sys

from support import cargo_programs

shutil.copytree(pathlib.Path(__file__).parent, "source", dirs_exist_ok=True)
cargo_programs(sys.argv[2], "test", "--no-run", "--lib")
