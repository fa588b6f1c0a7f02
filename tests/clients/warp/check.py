"""Three examples, and modules of Warp's own test suite on the CUDA device.

Arguments choose, as in `test_sparse`, `all` is the whole suite, and `speed` times the examples.
"""

import importlib.util
import pathlib
import sys

from suite import check_modules
from support import prepend

# Those that test the driver most, and that end within minutes on a processor.
MODULES = [
    "examples",
    "cuda.test_array_fill_capture",
    "cuda.test_capture_mode",
    "cuda.test_capture_release",
    "cuda.test_kernel_attributes",
    "cuda.test_mempool",
    "cuda.test_occupancy",
    "cuda.test_pinned",
    "cuda.test_streams",
    "cuda.test_unified_memory",
    "test_conditional_captures",
    "test_launch",
    "test_print",
    "test_utils",
]

if sys.argv[1:] == ["speed"]:
    sys.exit(importlib.import_module("examples").speed())
if sys.argv[1:] == ["all"]:
    tests = pathlib.Path(importlib.util.find_spec("warp").origin).with_name("tests")
    sys.argv[1:] = [
        "examples",
        *sorted(".".join(path.relative_to(tests).with_suffix("").parts) for path in tests.rglob("test_*.py")),
    ]
prepend("PYTHONPATH", pathlib.Path(__file__).parent)
check_modules([name if name == "examples" else f"warp.tests.{name}" for name in sys.argv[1:] or MODULES], "*cuda*")
