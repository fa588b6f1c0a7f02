"""CubeCL's own tests of planes, atomics, barriers, matrices and functions. Arguments choose tests by name."""

import sys

from support import FILES, install_nvrtc, run

install_nvrtc()
# The test that is skipped accumulates into memory that it has not initialised.
run(FILES / "suite", "--test-threads=1", "--skip=test_cmma_manual", *sys.argv[1:])
