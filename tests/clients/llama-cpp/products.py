"""Products of the model's quantised weights with one token, against llama.cpp's formulas in NumPy.

A perplexity shows only a large fault of these kernels, as it amplifies their rounding.
"""

import ctypes

import gguf
import models
import numpy as np
from support import FILES

ROWS = 192
# The device rounds activations to signed bytes, with one scale for this many.
BLOCK = 32
SCALE = 1 / 64
TOLERANCE = 1e-6


class ContextOptions(ctypes.Structure):
    _fields_ = [("bytes", ctypes.c_size_t), ("buffer", ctypes.c_void_p), ("only_describes", ctypes.c_bool)]


def ggml(name: str, *arguments: object) -> ctypes.c_void_p:
    function = ctypes.CDLL(FILES / "lib/libggml-cuda.so")[f"ggml_{name}"]
    function.restype = ctypes.c_void_p
    return ctypes.c_void_p(function(*(ctypes.c_int64(word) if isinstance(word, int) else word for word in arguments)))


def on_device(kind: gguf.GGMLQuantizationType, weights: np.ndarray, token: np.ndarray) -> np.ndarray:
    backend = ggml("backend_cuda_init", 0)
    context = ggml("init", ContextOptions(1 << 24, None, True))
    left = ggml("new_tensor_2d", context, int(kind), len(token), ROWS)
    right = ggml("new_tensor_1d", context, int(gguf.GGMLQuantizationType.F32), len(token))
    product = ggml("mul_mat", context, left, right)
    graph = ggml("new_graph", context)
    ggml("build_forward_expand", graph, product)
    ggml("backend_alloc_ctx_tensors", context, backend)
    for tensor, values in [(left, weights), (right, token)]:
        ggml("backend_tensor_set", tensor, values.tobytes(), 0, values.nbytes)
    ggml("backend_graph_compute", backend, graph)
    result = np.empty(ROWS, np.float32)
    ggml("backend_tensor_get", product, result.ctypes.data, 0, result.nbytes)
    return result


def by_formula(kind: gguf.GGMLQuantizationType, weights: np.ndarray, token: np.ndarray) -> np.ndarray:
    blocks = token.astype(np.float64).reshape(-1, BLOCK)
    rounded = np.round(blocks / SCALE) * SCALE
    result = gguf.dequantize(weights, kind) @ rounded.ravel()
    if kind != gguf.GGMLQuantizationType.Q5_0:
        return result
    # These weights are stored 16 too high. The kernel takes that off with the sum from before the rounding, in f16.
    scales = weights.reshape(ROWS, len(blocks), -1).view(np.float16)[..., 0]
    return result + 16 * scales @ (rounded.sum(1) - blocks.sum(1).astype(np.float16))


def check() -> None:
    random = np.random.default_rng(0)
    tensors = gguf.GGUFReader(models.small("q4_k_m")).tensors
    for kind, tensor in {tensor.tensor_type: tensor for tensor in tensors if len(tensor.shape) == 2}.items():
        # No rounding is near a tie, and the first of each block fixes its scale.
        shape = (int(tensor.shape[0]) // BLOCK, BLOCK)
        steps = random.integers(-100, 100, shape) + random.integers(-3, 4, shape) / 8
        steps[:, 0] = 127
        operands = kind, tensor.data[:ROWS], (SCALE * steps).astype(np.float32).ravel()
        want = by_formula(*operands)
        error = np.linalg.norm(on_device(*operands) - want) / np.linalg.norm(want)
        print(f"{kind.name}: {error:.1e}")
        assert error < TOLERANCE, f"{kind.name} differs from its formula"
