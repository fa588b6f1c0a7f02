"""numba-cuda's own test suite. Arguments choose modules by name."""

import importlib.resources
import sys

from suite import check_modules

tests = importlib.resources.files("numba_cuda") / "numba/cuda/tests"
folders = ["cudadrv", "cudapy", "doc_examples", "nrt"]
modules = sorted(f"{folder}.{path.stem}" for folder in folders for path in tests.glob(f"{folder}/test_*.py"))
check_modules([f"numba.cuda.tests.{name}" for name in modules if any(part in name for part in sys.argv[1:] or [""])])
