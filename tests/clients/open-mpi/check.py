"""Two ranks on this machine, each with its own CUDA_VISIBLE_DEVICES where there are two devices, and one kernel cache."""

import os

from support import FILES, check_each, device_count, output


def check(transport):
    settings = {"pml": "ob1", "btl": f"self,{transport}", "coll": "^ucc,hcoll", "opal_cuda_support": "1"}
    options = ["--allow-run-as-root", "--oversubscribe", "--host", "localhost:2"]
    options += [word for setting in settings.items() for word in ["--mca", *setting]]
    first, second = (["-n", "1", "env", f"CUDA_VISIBLE_DEVICES={index}", FILES / "ranks"] for index in DEVICES)
    printed = output(FILES / "bin/mpirun", *options, *first, ":", *second, seconds=300)
    assert printed.split() == ["PASSED"] * 2, printed


DEVICES = [0, min(1, device_count() - 1)]
print(f"The ranks have devices {DEVICES}")
os.environ.update({f"{part}_PREFIX": str(FILES) for part in ["OPAL", "PMIX", "PRTE"]})
check_each(["sm", "smcuda"], check)
