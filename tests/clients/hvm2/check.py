"""`hvm run-cu` gives the result of `hvm run`. Arguments name other programs, as in `examples/sort_radix/main`."""

import re
import struct

from support import FILES, check_each, output, prepend

# Those that end within minutes on a processor.
PROGRAMS = ["examples/tuples/tuples", "programs/list", "programs/numeric-casts", "programs/numerics/u24"]
PROGRAMS += ["programs/numerics/i24", "programs/numerics/f24", "examples/sum_rec/main", "examples/sum_tree/main"]


def result(command, program):
    printed = output(FILES / "bin/hvm", command, FILES / f"{program}.hvm")
    print(command, *re.findall(r"TIME: \S+", printed))
    # Variables are named after their place in memory.
    names = {}
    printed = re.sub(r"\b[xv][0-9a-f]+\b", lambda name: names.setdefault(name[0], f"v{len(names)}"), printed)
    # The two runtimes print floats in different ways.
    printed = re.sub(r"\d+\.\d+(e[-+]?\d+)?", lambda number: struct.pack(">f", float(number[0])).hex(), printed)
    return [line for line in printed.splitlines() if line.startswith("Result:")]


def check(program):
    got, want = result("run-cu", program), result("run", program)
    assert want and got == want, f"got {got}, want {want}"


prepend("LD_LIBRARY_PATH", FILES)
check_each(PROGRAMS, check)
