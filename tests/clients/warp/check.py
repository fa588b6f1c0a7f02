"""Three examples, and modules of Warp's own test suite on the CUDA device. Arguments choose, as in `test_sparse`."""

import sys
import unittest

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

modules = [name if name == "examples" else f"warp.tests.{name}" for name in sys.argv[1:] or MODULES]
result = unittest.main(None, argv=["warp", "-v", "-k", "cuda", *modules], exit=False).result
sys.exit(not result.testsRun or not result.wasSuccessful())
