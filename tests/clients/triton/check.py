"""Triton's matrix product and softmax agree with NumPy. Its cubins carry their PTX, and it launches without PyTorch."""

import ctypes
import functools

import numpy as np
import triton
import triton.language as tl
from support import check_each, print_time

driver = ctypes.CDLL("libcuda.so.1")
random = np.random.default_rng(1)


class OnDevice:
    """What Triton needs of a tensor."""

    def __init__(self, array):
        triton.runtime.driver.active.set_current_device(0)
        self.host, self.dtype, self.pointer = np.ascontiguousarray(array), array.dtype, ctypes.c_uint64()
        self.size = ctypes.c_size_t(array.nbytes)
        assert driver.cuMemAlloc_v2(ctypes.byref(self.pointer), self.size) == 0
        assert driver.cuMemcpyHtoD_v2(self.pointer, self.host.ctypes, self.size) == 0

    def data_ptr(self):
        return self.pointer.value

    def get(self):
        assert driver.cuMemcpyDtoH_v2(self.host.ctypes, self.pointer, self.size) == 0
        return self.host


@triton.jit
def product(a, b, c, m, n, k, TILE: tl.constexpr, DEPTH: tl.constexpr):
    rows = (tl.program_id(0) * TILE + tl.arange(0, TILE))[:, None]
    columns = (tl.program_id(1) * TILE + tl.arange(0, TILE))[None, :]
    total = tl.zeros((TILE, TILE), tl.float32)
    for start in range(0, k, DEPTH):
        steps = start + tl.arange(0, DEPTH)
        left = tl.load(a + rows * k + steps[None, :], (rows < m) & (steps[None, :] < k), 0.0)
        right = tl.load(b + steps[:, None] * n + columns, (steps[:, None] < k) & (columns < n), 0.0)
        total = tl.dot(left, right, total)
    tl.store(c + rows * n + columns, total, (rows < m) & (columns < n))


@triton.jit
def normalise(x, y, length, ROOM: tl.constexpr):
    at, is_inside = tl.program_id(0) * length + tl.arange(0, ROOM), tl.arange(0, ROOM) < length
    row = tl.load(x + at, is_inside, -float("inf"))
    powers = tl.exp(row - tl.max(row, 0))
    tl.store(y + at, powers / tl.sum(powers, 0), is_inside)


def matmul(dtype, m, n, k):
    # Small whole numbers, whose products are exact in f16 and in tf32.
    a, b = (random.integers(-8, 9, shape).astype(dtype) for shape in [(m, k), (k, n)])
    c = OnDevice(np.full((m, n), np.nan, np.float32))
    product[triton.cdiv(m, 64), triton.cdiv(n, 64)](OnDevice(a), OnDevice(b), c, m, n, k, TILE=64, DEPTH=32)
    np.testing.assert_array_equal(c.get(), a.astype(np.float64) @ b)


def softmax():
    x = random.standard_normal((37, 781), np.float32) * 4
    y, powers = OnDevice(np.full_like(x, np.nan)), np.exp(x.astype(np.float64))
    normalise[(len(x),)](OnDevice(x), y, x.shape[1], ROOM=1024)
    np.testing.assert_allclose(y.get(), powers / powers.sum(1, keepdims=True), rtol=1e-5)


def speed():
    """Only for a real GPU."""
    size, wait = 4096, driver.cuCtxSynchronize
    x, y = (OnDevice(random.standard_normal((size, size), np.float32)) for _ in range(2))
    a, b = (OnDevice(matrix.host.astype(np.float16)) for matrix in [x, y])
    print_time("softmax", lambda: normalise[(size,)](x, y, size, ROOM=size), wait)
    for tile in [64, 128]:
        launch = product[size // tile, size // tile]
        print_time(f"matmul-{tile}", functools.partial(launch, a, b, y, size, size, size, TILE=tile, DEPTH=32), wait, 3)


CASES = {
    "softmax": softmax,
    # Sizes that are multiples of 16 get a pipeline of asynchronous copies.
    "matmul-f16": lambda: matmul(np.float16, 144, 96, 208),
    "matmul-f16-odd": lambda: matmul(np.float16, 101, 67, 75),
    "matmul-tf32": lambda: matmul(np.float32, 80, 96, 112),
}
check_each(CASES, lambda case: speed() if case == "speed" else CASES[case]())
