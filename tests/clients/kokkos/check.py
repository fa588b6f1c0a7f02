"""Kokkos's parallel for, reduce, scan, teams and atomics."""

from support import FILES, prepend, run

prepend("LD_LIBRARY_PATH", FILES)
run(FILES / "patterns")
