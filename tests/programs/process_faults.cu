// Makes every kind of call into a back end, and checks what it gets when CUVEE_FAULT makes one of them fail.
// A call that runs out of memory has had no effect, and works when it is repeated. Any other failure is sticky.
#include <string>

#include "driver.cuh"

constexpr u32 N = 1 << 18, BLOCK = 256;
CUdeviceptr data;
CUstream stream;
CUevent start, end;
CUfunction affine;
u32 factor = 3;
void* arguments[] = {&data, &factor};

[[noreturn]] void expect_sticky(const char* call, CUresult code) {
  std::string fault = getenv("CUVEE_FAULT") ?: "";
  bool is_lost = fault.find("device_lost") == 0;
  expect_code(call, 0, code, fault.empty() ? CUDA_SUCCESS : is_lost ? CUDA_ERROR_ILLEGAL_ADDRESS : CUDA_ERROR_LAUNCH_FAILED);
  CUcontext context;
  CUdeviceptr pointer;
  CUstream other;
  OK(cuCtxGetCurrent, &context);
  if (!context) {
    expect_code("retaining again", __LINE__, CALL(cuDevicePrimaryCtxRetain, &context, 0), code);
    exit(verdict());
  }
  expect_code("allocating", __LINE__, CALL(cuMemAlloc, &pointer, 16), code);
  expect_code("a new stream", __LINE__, CALL(cuStreamCreate, &other, 0), code);
  expect_code("the stream", __LINE__, CALL(cuStreamSynchronize, stream), code);
  expect_code("the context", __LINE__, CALL(cuCtxSynchronize), code);
  if (end) expect_code("an event", __LINE__, CALL(cuEventSynchronize, end), code);
  if (data) expect_code("a fill", __LINE__, CALL(cuMemsetD32, data, 0, 1), code);
  if (affine) expect_code("a launch", __LINE__, CALL(cuLaunchKernel, affine, 1, 1, 1, 1, 1, 1, 0, stream, arguments, nullptr), code);
  // Tidying up must return.
  CALL(cuMemFree, data);
  CALL(cuDevicePrimaryCtxReset, 0);
  exit(verdict());
}

template <class Call>
void persist(const char* name, Call call) {
  CUresult code = call();
  for (int tries = 0; code == CUDA_ERROR_OUT_OF_MEMORY && tries < 10; tries++) code = call();
  if (code != CUDA_SUCCESS) expect_sticky(name, code);
}
#define TRY(name, ...) persist(#name, [&] { return CALL(name, __VA_ARGS__); })

void launch() { TRY(cuLaunchKernel, affine, N / BLOCK, 1, 1, BLOCK, 1, 1, 0, stream, arguments, nullptr); }

void launches_and_a_graph(u32& calls) {
  CUgraph graph;
  CUgraphExec exec;
  float milliseconds;
  TRY(cuEventRecord, start, stream);
  launch();
  TRY(cuLaunchHostFunc, stream, [](void* calls) { ++*(u32*)calls; }, &calls);
  launch();
  TRY(cuEventRecord, end, stream);
  TRY(cuStreamBeginCapture, stream, CU_STREAM_CAPTURE_MODE_RELAXED);
  launch();
  TRY(cuStreamEndCapture, stream, &graph);
  TRY(cuGraphInstantiate, &exec, graph, 0);
  // The second launch replays a recording.
  for (int time = 0; time < 2; time++) TRY(cuGraphLaunch, exec, stream);
  TRY(cuEventSynchronize, end);
  TRY(cuEventElapsedTime, &milliseconds, start, end);
}

CUdeviceptr mapped_memory(size_t bytes) {
  CUmemAllocationProp properties{CU_MEM_ALLOCATION_TYPE_PINNED, {}, {CU_MEM_LOCATION_TYPE_DEVICE, 0}};
  CUmemAccessDesc access{properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  CUmemGenericAllocationHandle physical;
  CUdeviceptr pointer;
  int can_map;
  TRY(cuDeviceGetAttribute, &can_map, CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED, 0);
  if (!can_map) return TRY(cuMemAlloc, &pointer, bytes), pointer;
  TRY(cuMemCreate, &physical, bytes, &properties, 0);
  TRY(cuMemAddressReserve, &pointer, bytes, 0, 0, 0);
  TRY(cuMemMap, pointer, bytes, 0, physical, 0);
  TRY(cuMemSetAccess, pointer, bytes, &access, 1);
  return pointer;
}

int main() {
  // A stream may still use these when a failure ends the program.
  static vector<u32> want = random_vector<u32>(N), got(N), registered(N);
  static u32 calls;
  CUcontext context;
  CUmodule module;
  CUdeviceptr ordered;
  TRY(cuInit, 0);
  TRY(cuDevicePrimaryCtxRetain, &context, 0);
  TRY(cuCtxSetCurrent, context);
  TRY(cuStreamCreate, &stream, 0);
  TRY(cuEventCreate, &start, 0);
  TRY(cuEventCreate, &end, 0);
  TRY(cuModuleLoadData, &module, AFFINE_PTX);
  TRY(cuMemAlloc, &data, N * 4);
  TRY(cuModuleGetFunction, &affine, module, "affine");
  TRY(cuMemcpyHtoD, data, want.data(), N * 4);
  launches_and_a_graph(calls);

  CUdeviceptr mapped = mapped_memory(N * 8);
  TRY(cuMemAllocAsync, &ordered, N * 16, stream);
  TRY(cuMemHostRegister, registered.data(), N * 4, 0);
  TRY(cuMemcpyDtoDAsync, mapped, data, N * 4, stream);
  TRY(cuMemcpyDtoDAsync, ordered, mapped, N * 4, stream);
  TRY(cuMemsetD2D8Async, ordered, 8, 0xff, 4, N / 2, stream);
  TRY(cuMemcpyDtoHAsync, registered.data(), ordered, N * 4, stream);
  TRY(cuMemFreeAsync, ordered, stream);
  TRY(cuMemcpyDtoH, got.data(), mapped, N * 4);
  TRY(cuCtxSynchronize);
  TRY(cuMemHostUnregister, registered.data());
  TRY(cuMemFree, data);

  for (u32& x : want) x = (((x * 3 + 1) * 3 + 1) * 3 + 1) * 3 + 1;
  expect("copied", got, want);
  for (u32 i = 0; i < N; i += 2) want[i] = ~0u;
  expect("filled", registered, want);
  expect("calls", 0, calls, 1);
  return verdict();
}
