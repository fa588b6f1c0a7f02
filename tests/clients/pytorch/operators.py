"""OpInfo's operators give on the device what they give on the CPU, on a few samples of each.

An argument is a case such as `linalg.det:float32`. Without any, all are run, one type after another. `resume` leaves
out the cases that have agreed since the last run of all.
"""

import multiprocessing
import os
import random
import re
import sys
from pathlib import Path

import torch
from support import check_each
from torch.testing._internal.common_methods_invocations import op_db
from torch.testing._internal.opinfo.core import OpInfo, SampleInput
from torch.utils._pytree import tree_leaves, tree_map, tree_map_only

SAMPLES = 3
# lavapipe keeps about 15 MB of code for each case.
CASES_PER_PROCESS = 200
AGREED = Path("agreed.txt")
SECONDS_PER_CASE = float(os.environ.get("CLIENT_CASE_SECONDS", "600"))
# Relative and absolute.
TOLERANCES = {torch.float32: 2e-4, torch.float16: 1e-2, torch.bfloat16: 8e-2}
# Their results are random, uninitialised, or defined only up to a choice of vectors; or they run on one device only.
NOT_COMPARABLE = re.compile(
    r"empty|rand|dropout|bernoulli|multinomial|^normal|uniform|cauchy|^exponential|geometric|log_normal|rrelu|fractional"
    r"|lowrank|^linalg.eig$|^linalg.eigvals$|jiterator|^torch.ops|^_scaled|as_strided|^resize"
    r"|^sparse.mm.reduce"
)
# The sign of each of their vectors is arbitrary.
SIGNLESS = {"svd", "linalg.svd", "linalg.eigh"}
# The first two may name any of several equal elements, and what a batch norm saves depends on the device.
FIRST_RESULT_ONLY = {"topk", "mode", "native_batch_norm", "_native_batch_norm_legit"}
# They may put equal elements in any order, unless they are told to be stable.
SORTS = {"sort", "argsort"}
# Their further arguments must stay on the CPU.
INPUT_ONLY = {"tensor_split"}
MULTI_HEAD_DROPOUT_ARGUMENT = 9
OPERATORS = {operator.full_name: operator for operator in op_db if not NOT_COMPARABLE.search(operator.full_name)}


def all_cases() -> list[str]:
    return [
        f"{name}:{str(dtype).removeprefix('torch.')}"
        for dtype in TOLERANCES
        for name, operator in OPERATORS.items()
        if operator.supports_dtype(dtype, "cuda") and operator.supports_dtype(torch.float32, "cpu")
    ]


def elements(sample: SampleInput) -> int:
    return sum(leaf.numel() for leaf in tree_leaves([sample.input, sample.args]) if isinstance(leaf, torch.Tensor))


def is_comparable(operator: OpInfo, sample: SampleInput) -> bool:
    """Dropout is random, and CUDA has one method for least squares."""
    if operator.name == "nn.functional.multi_head_attention_forward":
        return not sample.args[MULTI_HEAD_DROPOUT_ARGUMENT]
    if operator.name == "linalg.lstsq":
        return sample.kwargs.get("driver") == "gels"
    return not sample.kwargs.get("dropout_p")


def chosen_samples(operator: OpInfo, dtype: torch.dtype) -> list[SampleInput]:
    """The largest, and others of the larger half. The first in OpInfo's order are often scalars, or empty."""
    torch.manual_seed(0)
    samples = [sample for sample in operator.sample_inputs("cpu", dtype) if is_comparable(operator, sample)]
    assert samples, "it has no sample to compare"
    samples.sort(key=elements, reverse=True)
    others = samples[1 : max(SAMPLES, len(samples) // 2)]
    random.Random(0).shuffle(others)
    return [*samples[:1], *others][:SAMPLES]


def result(operator: OpInfo, sample: SampleInput, device: str, types: dict[torch.dtype, torch.dtype]) -> object:
    """What is compared of an operator's result on a device, with some types replaced."""

    def moved(value: object) -> object:
        if isinstance(value, torch.Tensor):
            return value.to(device, types.get(value.dtype, value.dtype), copy=True)
        return types.get(value, value) if isinstance(value, torch.dtype) else value

    arguments, options = tree_map(moved, ([sample.input, *sample.args], sample.kwargs))
    if operator.full_name in INPUT_ONLY:
        arguments[1:] = sample.args
    if "device" in options:
        options["device"] = device
    if operator.full_name in SORTS:
        options |= dict(zip(["dim", "descending"], arguments[1:], strict=False), stable=True)
        del arguments[1:]
    with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        values = operator(*arguments, **options)
    if operator.full_name in FIRST_RESULT_ONLY:
        return values[0]
    return tree_map_only(torch.Tensor, torch.abs, values) if operator.full_name in SIGNLESS else values


def compare_sample(operator: OpInfo, sample: SampleInput, dtype: torch.dtype) -> None:
    """The CPU computes in f32, or failing that in the case's own type, as an operator may round or overflow inside."""
    limits = {"rtol": TOLERANCES[dtype], "atol": TOLERANCES[dtype], "equal_nan": True, "check_device": False}
    got = result(operator, sample, "cuda", {})
    want = result(operator, sample, "cpu", {dtype: torch.float32})
    try:
        torch.testing.assert_close(got, want, check_dtype=False, **limits)
    except AssertionError:
        torch.testing.assert_close(got, result(operator, sample, "cpu", {}), **limits)


def compare(case: str) -> str:
    """What is wrong, or nothing."""
    name, kind = case.split(":")
    operator, dtype = OPERATORS[name], getattr(torch, kind)
    try:
        for sample in chosen_samples(operator, dtype):
            compare_sample(operator, sample, dtype)
    except (AssertionError, RuntimeError, TypeError, ValueError, IndexError) as error:
        return f"{type(error).__name__}: {error}"[:500]
    return ""


class Worker:
    """A process that is replaced after a crash, a hang, or an error that ends its context."""

    def __init__(self) -> None:
        self.start()

    def start(self) -> None:
        self.pool = multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=CASES_PER_PROCESS)
        self.pool.apply(torch.cuda.init)

    def check(self, case: str) -> None:
        try:
            fault = self.pool.apply_async(compare, [case]).get(SECONDS_PER_CASE)
        except multiprocessing.TimeoutError:
            fault = "CUDA has not answered in time"
        if "CUDA" in fault:
            self.pool.terminate()
            self.start()
        assert not fault, fault
        with AGREED.open("a") as file:
            print(case, file=file)


if __name__ == "__main__":
    cases = all_cases()
    print(f"There are {len(cases)} cases")
    if not sys.argv[1:]:
        AGREED.write_text("")
    elif sys.argv[1] == "resume":
        del sys.argv[1]
        agreed = set(AGREED.read_text().split())
        cases = [case for case in cases if case not in agreed]
    check_each(cases, Worker().check)
