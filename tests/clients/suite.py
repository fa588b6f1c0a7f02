"""Runs a client's own unittest modules, each in a process, as a trap ends a context."""

import collections
import contextlib
import json
import os
import pathlib
import subprocess
import sys
import tempfile
import time
import unittest
from concurrent.futures import ThreadPoolExecutor

from support import record_passes

SECONDS_PER_MODULE = float(os.environ.get("CLIENT_MODULE_SECONDS", "1800"))


class Report(unittest.TestResult):
    """Writes each outcome at once, so that a crash loses only its own test."""

    def __init__(self, file):
        super().__init__()
        self.file = file

    def write(self, test, outcome, text=""):
        print(json.dumps([getattr(test, "test_case", test).id(), outcome, text]), file=self.file, flush=True)

    def startTest(self, test):
        self.write(test, "failed", "the process ended, or ran out of time")

    def addSuccess(self, test):
        self.write(test, "passed")

    def addExpectedFailure(self, test, err):
        self.write(test, "passed")

    def addUnexpectedSuccess(self, test):
        self.write(test, "failed", "it should have failed")

    def addSkip(self, test, reason):
        self.write(test, "skipped", reason)

    def addError(self, test, err):
        # Some tests skip themselves in pytest's way.
        self.write(test, "skipped" if err[0].__name__ == "Skipped" else "failed", self._exc_info_to_string(err, test))

    addFailure = addError

    def addSubTest(self, test, subtest, err):
        if err:
            self.addError(test, err)


def run_here(module, pattern, report):
    loader = unittest.TestLoader()
    loader.testNamePatterns = [pattern]
    with open(report, "w") as file:
        try:
            tests = loader.loadTestsFromName(module)
        except BaseException as error:
            if type(error).__name__ not in ["Skipped", "SkipTest"]:
                raise
        else:
            tests.run(Report(file))


def run_apart(module, pattern):
    """The outcome and text of each test, and what cuvee printed."""
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile("w+", errors="replace") as errors:
        report, status = pathlib.Path(folder, "report"), "timed out"
        options = {"cwd": folder, "stdout": subprocess.DEVNULL, "stderr": errors, "timeout": SECONDS_PER_MODULE}
        with contextlib.suppress(subprocess.TimeoutExpired):
            status = subprocess.run(
                [sys.executable, __file__, module, pattern, report], check=False, **options
            ).returncode
        lines = report.read_text().splitlines() if report.exists() else []
        outcomes = {name: (outcome, text) for name, outcome, text in map(json.loads, lines)}
        errors.seek(0)
        printed = errors.read()
    if status != 0:
        outcomes[module] = ("failed", f"{printed}\nstatus: {status}")
    return outcomes, dict.fromkeys(line for line in printed.splitlines() if line.startswith("cuvee:"))


def check_modules(modules, pattern="*"):
    """Exits with the verdict. `known_failures.txt` names tests or modules, each before a `#` and the reason."""
    listing = pathlib.Path(sys.argv[0]).with_name("known_failures.txt").read_text()
    known = tuple(f".{name}" for line in listing.splitlines() if (name := line.split("#")[0].strip()))

    def check(module):
        start, (outcomes, complaints) = time.monotonic(), run_apart(module, pattern)
        record_passes(name for name, (outcome, _) in outcomes.items() if outcome == "passed")
        counts = collections.Counter(outcome for outcome, _ in outcomes.values())
        failed = {name: text for name, (outcome, text) in outcomes.items() if outcome == "failed"}
        new = {name: text for name, text in failed.items() if not (name.endswith(known) or module.endswith(known))}
        lines = [f"{module} ({time.monotonic() - start:.1f} s): {dict(counts)}"]
        lines += [f"  FAILED {name}: {text.strip()[-600:]}" for name, text in new.items()]
        print("\n".join(lines + [f"  {line}" for line in complaints if new]), flush=True)
        return counts + collections.Counter(new=len(new))

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        totals = sum(pool.map(check, modules), collections.Counter())
    print(dict(totals))
    sys.exit(totals["new"] != 0 or not totals["passed"])


if __name__ == "__main__":
    run_here(*sys.argv[1:])
