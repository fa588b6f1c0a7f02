"""NVML lists every GPU, even one that CUDA is told to hide, and says which questions it cannot answer."""

import os

os.environ["CUDA_VISIBLE_DEVICES"] = ""

import pynvml as nvml

nvml.nvmlInit()
assert nvml.nvmlSystemGetCudaDriverVersion() >= 13000 and nvml.nvmlDeviceGetCount() >= 1
for index in range(nvml.nvmlDeviceGetCount()):
    device = nvml.nvmlDeviceGetHandleByIndex(index)
    assert nvml.nvmlDeviceGetIndex(nvml.nvmlDeviceGetHandleByUUID(nvml.nvmlDeviceGetUUID(device))) == index
    assert nvml.nvmlDeviceGetCudaComputeCapability(device) == (8, 0)
    assert nvml.nvmlDeviceGetPciInfo(device).busId.count(":") == 2
    memory = nvml.nvmlDeviceGetMemoryInfo(device, version=nvml.nvmlMemory_v2)
    assert 0 < memory.free == memory.total - memory.used
    try:
        nvml.nvmlDeviceGetPowerUsage(device)
    except nvml.NVMLError_NotSupported:
        print("passed:", nvml.nvmlDeviceGetName(device))
    else:
        raise AssertionError("cuvee has no power sensor")
nvml.nvmlShutdown()
