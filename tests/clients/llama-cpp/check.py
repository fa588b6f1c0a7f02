"""conda-forge's llama.cpp gives a real model the same perplexity on the GPU as on the CPU.

A case is TYPE-ATTENTION-BATCH-TOKENS: the type of the weights, flash attention on or off, the tokens that go through
the model together, which decides the kernels, and the length of the text. Any such name works as an argument. So do
`long`, the cases that need a real GPU, `products` and `speed`.
"""

import json
import os
import pathlib
import re
import subprocess
import sys
import time

import models
import products
from support import FILES, check_each, output

# The first six chapters of Lewis Carroll's "Alice's Adventures in Wonderland" (1865), which is in the public domain.
TEXT = pathlib.Path(__file__).with_name("text.txt")
SHORT = [f"f16-{flash}-{sizes}" for flash in ["on", "off"] for sizes in ["32-32", "1-8"]]
# Quantised activations amplify rounding: on 32 tokens, the CPU's own two kinds of attention differ by 1%.
LONG = [f"{kind}-{flash}-{batch}-16384" for kind in ["f16", "q4_k_m"] for flash in ["on", "off"] for batch in [512, 1]]


def perplexity(kind, flash, batch, tokens, on_gpu):
    context = min(int(tokens), 512)
    command = [FILES / "bin/llama-perplexity", "-m", models.small(kind), "-f", TEXT, "-fa", flash, "--no-warmup"]
    command += ["-c", str(context), "-b", str(context), "-ub", batch, "--chunks", str(int(tokens) // context)]
    command += [] if on_gpu else ["--device", "none"]
    # Here this build's fused kernel writes over its own input, which works only if all its blocks run at once.
    races = (kind, flash, batch) == ("f16", "on", "1")
    environment = os.environ | ({"GGML_CUDA_DISABLE_FUSION": "1"} if races else {})
    log = output(*command, env=environment, stderr=subprocess.STDOUT, seconds=None)
    found = re.search(r"Final estimate: PPL = ([\d.]+)", log)
    assert found, log[-3000:]
    assert not on_gpu or re.search(r"offloaded (\d+)/\1 layers", log), "not all layers ran on the GPU"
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
    if case == "products":
        return products.check()
    want, got = (perplexity(*case.split("-"), on_gpu) for on_gpu in [False, True])
    print(f"perplexity {got}, and {want} on the CPU: {got / want - 1:+.2%}")
    assert abs(got / want - 1) <= 0.005, "they differ by more than 0.5%"


sys.argv[1:] = [case for name in sys.argv[1:] for case in (LONG if name == "long" else [name])]
check_each(["products", *SHORT], check)
