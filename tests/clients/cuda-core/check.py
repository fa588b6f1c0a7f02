"""Every route from source to a launch that cuda.core offers, and its streams, events, memory and graphs."""

import ctypes

import numpy as np
from cuda.core import (
    Device,
    LaunchConfig,
    LegacyPinnedMemoryResource,
    Linker,
    LinkerOptions,
    Program,
    ProgramOptions,
    launch,
)

COUNT = 1000
SCALE = "__device__ float scale(float x) { return 3 * x; }"
KERNEL = """
__device__ float scale(float);
extern "C" __global__ void step(float* data, int count) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) data[i] = scale(data[i]) + 1;
}
"""

device = Device()
device.set_current()
stream = device.create_stream()
architecture = f"sm_{device.arch}"
pinned = LegacyPinnedMemoryResource().allocate(COUNT * 4)
host = np.ctypeslib.as_array((ctypes.c_float * COUNT).from_address(int(pinned.handle)))
data = device.allocate(COUNT * 4, stream=stream)
config = LaunchConfig(grid=8, block=128)


def compiled(source, target, **options):
    return Program(source, "c++", ProgramOptions(arch=architecture, **options)).compile(target)


def linked(target, **options):
    parts = [compiled(source, target, relocatable_device_code=True, **options) for source in (KERNEL, SCALE)]
    return Linker(*parts, options=LinkerOptions(arch=architecture, **options)).link("cubin")


def check(what, steps, enqueue):
    want = np.arange(COUNT, dtype=np.float32)
    host[:] = want
    data.copy_from(pinned, stream=stream)
    start = stream.record(options={"timing_enabled": True})
    enqueue()
    end = stream.record(options={"timing_enabled": True})
    data.copy_to(pinned, stream=stream)
    stream.sync()
    for _ in range(steps):
        want = want * 3 + 1
    np.testing.assert_array_equal(host, want, err_msg=what)
    assert end - start >= 0
    print("passed:", what)


routes = {
    "PTX": lambda: compiled(KERNEL + SCALE, "ptx"),
    "cubin": lambda: compiled(KERNEL + SCALE, "cubin"),
    "debug cubin": lambda: compiled(KERNEL + SCALE, "cubin", debug=True),
    "linked PTX": lambda: linked("ptx"),
    "linked cubins": lambda: linked("cubin"),
    "link-time optimisation": lambda: linked("ltoir", link_time_optimization=True),
}
for name, build in routes.items():
    kernel = build().get_kernel("step")
    check(name, 1, lambda kernel=kernel: launch(stream, config, kernel, data, np.int32(COUNT)))

builder = device.create_graph_builder().begin_building()
for _ in range(2):
    launch(builder, config, kernel, data, np.int32(COUNT))
graph = builder.end_building().complete()
check("graph", 6, lambda: [graph.launch(stream) for _ in range(3)])
