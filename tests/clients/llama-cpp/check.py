"""conda-forge's llama.cpp gives a real model the same perplexity on the GPU as on the CPU.

A case is TYPE-ATTENTION-BATCH: the type of the weights, flash attention on or off, and the tokens that go through the
model together, which decides the kernels. Any such name works as an argument, and so does `speed`.
LLAMA_CONTEXT sets the number of tokens, up to 64.
"""

import functools
import json
import os
import pathlib
import re
import subprocess
import time

import models
from support import FILES, check_each, output

CONTEXT = os.environ.get("LLAMA_CONTEXT", "32")
TEXT = pathlib.Path(__file__).with_name("text.txt")
CASES = [f"{kind}-{flash}-{batch}" for kind in ["f16", "q4_k_m"] for flash in ["on", "off"] for batch in [32, 1]]


@functools.cache
def perplexity(kind, flash, batch, on_gpu):
    command = [FILES / "bin/llama-perplexity", "-m", models.small(kind), "-f", TEXT, "-c", CONTEXT, "--chunks", "1"]
    command += ["-b", CONTEXT, "-ub", batch, "-fa", flash, "--no-warmup", *([] if on_gpu else ["--device", "none"])]
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace")
    found = re.search(r"Final estimate: PPL = ([\d.]+)", done.stdout)
    assert done.returncode == 0 and found, f"status {done.returncode}\n{done.stdout[-3000:]}"
    assert not on_gpu or re.search(r"offloaded (\d+)/\1 layers", done.stdout), "not all layers ran on the GPU"
    return float(found[1])


def speed():
    """Only for a real GPU. The first token is timed first, so that it finds the caches as they were."""
    bench = [FILES / "bin/llama-bench", "-m", models.large("q4_0"), "-o", "json"]
    start = time.monotonic()
    output(*bench, "-p", "0", "-n", "0", "-pg", "32,1", "-r", "1", "--no-warmup")
    print(f"From start to the first token: {time.monotonic() - start:.2f} s")
    for row in json.loads(output(*bench, "-fa", "0,1")):
        work = "prompt" if row["n_prompt"] else "generation"
        print(f"{row['backends']}, flash attention {row['flash_attn']}, {work}: {row['avg_ts']:.1f} tokens/s")


def check(case):
    if case == "speed":
        return speed()
    want, got = (perplexity(*case.split("-"), on_gpu) for on_gpu in [False, True])
    print(f"perplexity {got}, and {want} on the CPU: {got / want - 1:+.2%}")
    assert abs(got / want - 1) <= 0.005, "they differ by more than 0.5%"


check_each(CASES, check)
