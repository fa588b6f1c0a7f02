// What devices, contexts and streams report, and that they keep what they are told.
#include "driver.cuh"

extern "C" CUresult cuProfilerStart();
extern "C" CUresult cuProfilerStop();

int attribute(CUdevice_attribute which) { return ASK(int, cuDeviceGetAttribute, which, 0); }

void devices() {
  const char* text;
  OK(cuGetErrorName, CUDA_ERROR_NO_BINARY_FOR_GPU, &text);
  CHECK(strcmp(text, "CUDA_ERROR_NO_BINARY_FOR_GPU") == 0);
  OK(cuGetErrorString, CUDA_ERROR_OUT_OF_MEMORY, &text);
  CHECK(strcmp(text, "out of memory") == 0);

  char bus[32];
  int major, minor;
  OK(cuDeviceGetPCIBusId, bus, sizeof bus, 0);
  CHECK(strlen(bus) == 12 && ASK(CUdevice, cuDeviceGetByPCIBusId, bus) == 0 && ASK(CUdevice, cuDeviceGetByPCIBusId, bus + 5) == 0);
  OK(cuDeviceComputeCapability, &major, &minor, 0);
  CHECK(major == attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) && major >= 8);
  CUdevprop old = ASK(CUdevprop, cuDeviceGetProperties, 0);
  CHECK(old.maxThreadsDim[2] == 64 && old.maxGridSize[1] == 65535 && old.SIMDWidth == 32 && old.sharedMemPerBlock == 49152);
  CHECK(old.textureAlign == attribute(CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT));
  CHECK(ASK(size_t, cuDeviceGetTexture1DLinearMaxWidth, CU_AD_FORMAT_FLOAT, 1, 0) >= 1 << 27);
  CHECK(ASK(int, cuDeviceGetExecAffinitySupport, CU_EXEC_AFFINITY_TYPE_SM_COUNT, 0) == 0);
  CUatomicOperation add = CU_ATOMIC_OPERATION_INTEGER_ADD;
  CHECK(ASK(unsigned, cuDeviceGetHostAtomicCapabilities, &add, 1, 0) == 0 || attribute(CU_DEVICE_ATTRIBUTE_HOST_NATIVE_ATOMIC_SUPPORTED));
}

void primary_context() {
  unsigned flags;
  int active;
  OK(cuDevicePrimaryCtxSetFlags, 0, CU_CTX_SCHED_BLOCKING_SYNC);
  OK(cuDevicePrimaryCtxGetState, 0, &flags, &active);
  CHECK(flags == CU_CTX_SCHED_BLOCKING_SYNC && !active);
  CUcontext context = enter_primary_context();
  CHECK(ASK(CUcontext, cuDevicePrimaryCtxRetain, 0) == context);
  CHECK(ASK(unsigned, cuCtxGetFlags) == (CU_CTX_SCHED_BLOCKING_SYNC | CU_CTX_MAP_HOST));
  for (int want : {1, 0}) {
    OK(cuDevicePrimaryCtxRelease, 0);
    OK(cuDevicePrimaryCtxGetState, 0, &flags, &active);
    expect("active", want, active, want);
  }
  CUdeviceptr pointer;
  REFUSED(CONTEXT_IS_DESTROYED, cuMemAlloc, &pointer, 16);
  CHECK(enter_primary_context() == context);
}

void context_stack() {
  CUcontext primary = ASK(CUcontext, cuCtxGetCurrent), other = ASK(CUcontext, cuCtxCreate, nullptr, 0, 0);
  unsigned long long ids[2];
  OK(cuCtxGetId, primary, ids);
  OK(cuCtxGetId, nullptr, ids + 1);
  CHECK(ids[0] != ids[1]);
  OK(cuCtxSetFlags, CU_CTX_SCHED_YIELD);
  CHECK((ASK(unsigned, cuCtxGetFlags) & CU_CTX_SCHED_MASK) == CU_CTX_SCHED_YIELD);
  OK(cuCtxSetLimit, CU_LIMIT_STACK_SIZE, 4096);
  OK(cuCtxSetCacheConfig, CU_FUNC_CACHE_PREFER_SHARED);
  OK(cuCtxSetSharedMemConfig, CU_SHARED_MEM_CONFIG_EIGHT_BYTE_BANK_SIZE);
  OK(cuCtxResetPersistingL2Cache);
  CHECK(ASK(size_t, cuCtxGetLimit, CU_LIMIT_STACK_SIZE) == 4096 && ASK(CUfunc_cache, cuCtxGetCacheConfig) == CU_FUNC_CACHE_PREFER_SHARED);
  CHECK(ASK(CUsharedconfig, cuCtxGetSharedMemConfig) == CU_SHARED_MEM_CONFIG_FOUR_BYTE_BANK_SIZE);
  CHECK(int(ASK(CUexecAffinityParam, cuCtxGetExecAffinity, CU_EXEC_AFFINITY_TYPE_SM_COUNT).param.smCount.val) ==
        attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT));

  CUdeviceptr data = ASK(CUdeviceptr, cuMemAlloc, 8);
  CUevent event = ASK(CUevent, cuEventCreate, 0);
  OK(cuMemsetD32Async, data, 3, 1, ASK(CUstream, cuStreamCreate, CU_STREAM_NON_BLOCKING));
  OK(cuCtxRecordEvent, other, event);
  OK(cuCtxPushCurrent, primary);
  CHECK(ASK(size_t, cuCtxGetLimit, CU_LIMIT_STACK_SIZE) == 1024);
  OK(cuCtxWaitEvent, primary, event);
  OK(cuMemcpyDtoDAsync, data + 4, data, 4, ASK(CUstream, cuStreamCreate, CU_STREAM_NON_BLOCKING));
  expect("across contexts", download(data, 2), {3, 3});
  CHECK(ASK(CUcontext, cuCtxPopCurrent) == primary && ASK(CUcontext, cuCtxAttach, 0) == other);
  for (CUcontext want : {other, primary}) {
    OK(cuCtxDetach, other);
    CHECK(ASK(CUcontext, cuCtxGetCurrent) == want);
  }
  OK(cuProfilerStart);
  OK(cuProfilerStop);
}

void streams() {
  int least, greatest, priority;
  unsigned flags;
  unsigned long long ids[2];
  CUdevice device = -1;
  CUcontext context;
  CUgreenCtx green;
  OK(cuCtxGetStreamPriorityRange, &least, &greatest);
  CUstream urgent = ASK(CUstream, cuStreamCreateWithPriority, CU_STREAM_NON_BLOCKING, -100), plain = ASK(CUstream, cuStreamCreate, 0);
  OK(cuStreamGetPriority, urgent, &priority);
  OK(cuStreamGetFlags, urgent, &flags);
  OK(cuStreamGetDevice, urgent, &device);
  OK(cuStreamGetCtx, urgent, &context);
  OK(cuStreamGetGreenCtx, urgent, &green);
  CHECK(least == 0 && greatest < 0 && priority == greatest && flags == CU_STREAM_NON_BLOCKING);
  CHECK(device == 0 && context == ASK(CUcontext, cuCtxGetCurrent) && green == nullptr);
  OK(cuStreamGetId, CU_STREAM_LEGACY, ids);
  OK(cuStreamGetId, CU_STREAM_PER_THREAD, ids + 1);
  CHECK(ids[0] != ids[1]);

  CUstreamAttrValue value = {};
  value.syncPolicy = CU_SYNC_POLICY_YIELD;
  OK(cuStreamSetAttribute, urgent, CU_STREAM_ATTRIBUTE_SYNCHRONIZATION_POLICY, &value);
  OK(cuStreamCopyAttributes, plain, urgent);
  value = {};
  OK(cuStreamGetAttribute, plain, CU_STREAM_ATTRIBUTE_SYNCHRONIZATION_POLICY, &value);
  CHECK(value.syncPolicy == CU_SYNC_POLICY_YIELD);

  CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
  CUgraph graph;
  OK(cuStreamBeginCapture, plain, CU_STREAM_CAPTURE_MODE_GLOBAL);
  OK(cuThreadExchangeStreamCaptureMode, &mode);
  CHECK(mode == CU_STREAM_CAPTURE_MODE_GLOBAL && ASK(CUdeviceptr, cuMemAlloc, 16) != 0);
  OK(cuStreamEndCapture, plain, &graph);
}

int main() {
  OK(cuInit, 0);
  for (auto group : {devices, primary_context, context_stack, streams}) group();
  return verdict();
}
