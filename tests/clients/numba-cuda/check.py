"""numba-cuda's own test suite. Each module has a process, as a trap ends a context. Arguments choose modules by name."""

import collections
import contextlib
import importlib.resources
import json
import os
import pathlib
import subprocess
import sys
import tempfile
import unittest
from concurrent.futures import ThreadPoolExecutor

SECONDS_PER_MODULE = 1800
# Names of tests or modules, each before a `#` and the reason.
KNOWN = {line.split("#")[0].strip() for line in (pathlib.Path(__file__).parent / "known_failures.txt").open()}


def run_here(module, report):
    import pytest

    result = unittest.TestResult()
    with contextlib.suppress(pytest.skip.Exception):
        unittest.defaultTestLoader.loadTestsFromName(f"numba.cuda.tests.{module}").run(result)
    problems = {getattr(test, "test_case", test).id(): text for test, text in result.failures + result.errors}
    # Some tests skip themselves in pytest's way.
    failed = {name: text for name, text in problems.items() if f"\n{pytest.skip.Exception.__name__}: " not in text}
    skipped = len({getattr(test, "test_case", test).id() for test, _ in result.skipped}) + len(problems) - len(failed)
    pathlib.Path(report).write_text(json.dumps([result.testsRun, skipped, failed]))


def run_apart(module):
    with tempfile.TemporaryDirectory() as folder:
        report = pathlib.Path(folder, "report")
        command = [sys.executable, __file__, "--here", module, report]
        try:
            done = subprocess.run(command, cwd=folder, capture_output=True, timeout=SECONDS_PER_MODULE, check=False)
            errors = done.stderr
        except subprocess.TimeoutExpired:
            errors = b"timed out"
        errors = errors.decode(errors="replace")
        run, skipped, failed = json.loads(report.read_text()) if report.exists() else (1, 0, {module: errors})
    failed = {name.removeprefix("numba.cuda.tests."): text for name, text in failed.items()}
    new = {name: text for name, text in failed.items() if not {name, module} & KNOWN}
    lines = [f"{module}: {run} run, {skipped} skipped, {len(failed)} failed"]
    lines += [f"  FAILED {name}: {text.strip()[-300:]}" for name, text in new.items()]
    lines += [f"  {line}" for line in errors.splitlines() if new and line.startswith("cuvee:")]
    print("\n".join(lines), flush=True)
    return collections.Counter(passed=run - skipped - len(failed), skipped=skipped, failed=len(failed), new=len(new))


def main(filters):
    tests = importlib.resources.files("numba_cuda") / "numba/cuda/tests"
    modules = sorted(f"{path.parent.name}.{path.stem}" for path in tests.glob("*/test_*.py"))
    modules = [name for name in modules if name.split(".")[0] in ("cudadrv", "cudapy", "doc_examples", "nrt")]
    with ThreadPoolExecutor(max(1, os.cpu_count() // 2)) as pool:
        chosen = [name for name in modules if not filters or any(part in name for part in filters)]
        totals = sum(pool.map(run_apart, chosen), collections.Counter())
    print(dict(totals))
    sys.exit(totals["new"] != 0 or not totals["passed"])


if __name__ == "__main__":
    run_here(*sys.argv[2:]) if sys.argv[1:2] == ["--here"] else main(sys.argv[1:])
