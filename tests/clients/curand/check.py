"""NVIDIA's own cuRAND, which carries PTX, gives on the device the numbers that it gives on the host."""

import ctypes

import numpy as np
from cuda.bindings import driver
from cuda.pathfinder import load_nvidia_dynamic_lib

COUNT = 4096
GENERATORS = {"XORWOW": 101, "Philox": 161}


def checked(results):
    assert results[0] == 0, results[0]
    return results[-1]


def generate(create, kind, pointer):
    generator = ctypes.c_void_p()
    assert create(ctypes.byref(generator), kind) == 0
    assert curand.curandGenerateUniform(generator, ctypes.c_void_p(pointer), ctypes.c_size_t(COUNT)) == 0


curand = ctypes.CDLL(load_nvidia_dynamic_lib("curand").abs_path)
checked(driver.cuInit(0))
checked(driver.cuCtxSetCurrent(checked(driver.cuDevicePrimaryCtxRetain(0))))
numbers = checked(driver.cuMemAlloc(COUNT * 4))
for name, kind in GENERATORS.items():
    got, want = np.zeros((2, COUNT), np.float32)
    generate(curand.curandCreateGenerator, kind, int(numbers))
    generate(curand.curandCreateGeneratorHost, kind, want.ctypes.data)
    checked(driver.cuMemcpyDtoH(got.ctypes.data, numbers, COUNT * 4))
    np.testing.assert_array_equal(got, want)
    print("passed:", name)
