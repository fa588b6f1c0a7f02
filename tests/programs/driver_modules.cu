// Modules, libraries and links: variables for each context, every way to pass parameters, and function attributes.
#include <unistd.h>

#include <string>

#include "driver.cuh"

constexpr u32 N = 64;
CUdeviceptr data;

const char* const HEADER = ".version 7.0\n.target sm_75\n.address_size 64\n";
const char* const CALLER = R"(
.extern .func (.param .u32 result) twice(.param .u32 value);
.extern .global .align 4 .u32 offset;
.visible .entry caller(.param .u64 out) {
  .reg .b32 %r<3>;
  .reg .b64 %d;
  .param .u32 argument;
  .param .u32 returned;
  ld.global.u32 %r0, [offset];
  st.param.u32 [argument], %r0;
  call (returned), twice, (argument);
  ld.param.u32 %r1, [returned];
  ld.param.u64 %d, [out];
  st.global.u32 [%d], %r1;
  ret;
})";
const char* const CALLEE = R"(
.visible .global .align 4 .u32 offset = 21;
.visible .func (.param .u32 result) twice(.param .u32 value) {
  .reg .b32 %r;
  ld.param.u32 %r, [value];
  add.u32 %r, %r, %r;
  st.param.u32 [result], %r;
  ret;
})";

void ways_to_launch() {
  CUmodule module;
  CUfunction affine;
  OK(cuModuleLoadData, &module, AFFINE_PTX);
  OK(cuModuleGetFunction, &affine, module, "affine");
  OK(cuMemsetD32, data, 1, N);
  struct { CUdeviceptr data; u32 factor; } packed = {data, 2};
  size_t size = 12;
  void* extra[] = {CU_LAUNCH_PARAM_BUFFER_SIZE, &size, CU_LAUNCH_PARAM_BUFFER_POINTER, &packed, CU_LAUNCH_PARAM_END};
  void* each[] = {&packed.data, &packed.factor};
  OK(cuLaunchKernel, affine, 2, 1, 1, N / 2, 1, 1, 0, nullptr, nullptr, extra);
  packed.factor = 3;
  CUlaunchAttribute priority = {CU_LAUNCH_ATTRIBUTE_PRIORITY};
  CUlaunchConfig config = {1, 1, 1, N, 1, 1, 0, CU_STREAM_PER_THREAD, &priority, 1};
  OK(cuLaunchKernelEx, &config, affine, each, nullptr);
  OK(cuFuncSetBlockShape, affine, N / 4, 1, 1);
  OK(cuParamSetv, affine, 0, &data, 8);
  OK(cuParamSeti, affine, 8, 5);
  OK(cuParamSetSize, affine, 12);
  OK(cuLaunchGrid, affine, 4, 1);
  OK(cuModuleUnload, module);  // Its launches still run.
  expect("launches", download(data, N), vector<u32>(N, ((1 * 2 + 1) * 3 + 1) * 5 + 1));
}

void library_in_two_contexts() {
  CUlibrary library, owner;
  CUkernel kernel, kernels[3];
  CUcontext second;
  CUdeviceptr table, second_table, managed, second_managed;
  size_t size, offset;
  unsigned count;
  const char* name;
  OK(cuLibraryLoadData, &library, AFFINE_PTX, nullptr, nullptr, 0, nullptr, nullptr, 0);
  OK(cuLibraryGetKernelCount, &count, library);
  OK(cuLibraryEnumerateKernels, kernels, 3, library);
  OK(cuLibraryGetKernel, &kernel, library, "affine");
  CHECK(count == 3 && std::count(kernels, kernels + 3, kernel) == 1);
  OK(cuKernelGetLibrary, &owner, kernel);
  OK(cuKernelGetName, &name, kernel);
  OK(cuKernelGetParamInfo, kernel, 1, &offset, &size);
  CHECK(owner == library && strcmp(name, "affine") == 0 && offset == 8 && size == 4);

  auto scale = [&](CUdeviceptr pointer, u32 words, u32 factor) {
    void* arguments[] = {&pointer, &factor};
    OK(cuLaunchKernel, (CUfunction)kernel, 1, 1, 1, words, 1, 1, 0, nullptr, arguments, nullptr);
    return download(pointer, words);
  };
  OK(cuLibraryGetGlobal, &table, &size, library, "table");
  OK(cuLibraryGetManaged, &managed, nullptr, library, "managed");
  CHECK(size == 16);
  expect("first table", scale(table, 4, 10), {11, 21, 31, 41});
  expect("managed", scale(managed, 1, 2), {155});
  OK(cuCtxCreate, &second, nullptr, 0, 0);
  OK(cuLibraryGetGlobal, &second_table, nullptr, library, "table");
  OK(cuLibraryGetManaged, &second_managed, nullptr, library, "managed");
  expect("second table", scale(second_table, 4, 2), {3, 5, 7, 9});
  CHECK(second_managed == managed && *(u32*)managed == 155);
  OK(cuCtxDestroy, second);
  expect("first table again", download(table, 4), {11, 21, 31, 41});

  CUfunction function, again;
  CUmodule module, parent;
  int value;
  OK(cuKernelGetFunction, &function, kernel);
  OK(cuLibraryGetModule, &module, library);
  OK(cuModuleGetFunction, &again, module, "affine");
  OK(cuFuncGetModule, &parent, function);
  CHECK(function == again && parent == module);
  REFUSED(NOT_PERMITTED, cuModuleUnload, module);
  OK(cuKernelSetAttribute, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 60000, kernel, 0);
  OK(cuFuncGetAttribute, &value, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, function);
  expect("inherited attribute", 0, value, 60000);
  OK(cuFuncGetAttribute, &value, CU_FUNC_ATTRIBUTE_PTX_VERSION, function);
  expect("PTX target", 0, value, 75);
  OK(cuFuncGetAttribute, &value, CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES, function);
  expect("constant bytes", 0, value, 4);

  int grid, block, units;
  OK(cuModuleGetFunction, &function, module, "bounded");
  OK(cuOccupancyMaxPotentialBlockSize, &grid, &block, function, nullptr, 0, 0);
  OK(cuOccupancyMaxActiveBlocksPerMultiprocessor, &value, function, block, 0);
  OK(cuDeviceGetAttribute, &units, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 0);
  CHECK(block == 64 && value > 0 && grid == value * units);
  OK(cuLibraryUnload, library);
}

CUresult link(vector<const char*> bodies, char* log, CUmodule* module) {
  CUjit_option keys[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
  void *values[] = {log, (void*)1000}, *image;
  size_t size;
  CUlinkState state;
  OK(cuLinkCreate, 2, keys, values, &state);
  for (const char* body : bodies) {
    std::string text = std::string(HEADER) + body;
    OK(cuLinkAddData, state, CU_JIT_INPUT_PTX, text.data(), text.size() + 1, "input", 0, nullptr, nullptr);
  }
  CUresult result = CALL(cuLinkComplete, state, &image, &size);
  vector<char> saved;
  if (result == CUDA_SUCCESS) saved.assign((char*)image, (char*)image + size);
  OK(cuLinkDestroy, state);
  if (result == CUDA_SUCCESS) OK(cuModuleLoadData, module, saved.data());
  return result;
}

void links() {
  char log[1000] = "";
  CUmodule module;
  CUfunction caller;
  void* arguments[] = {&data};
  CHECK(link({CALLER}, log, &module) != CUDA_SUCCESS);
  CHECK(strstr(log, "twice") || strstr(log, "offset"));
  CHECK(link({CALLER, CALLEE}, log, &module) == CUDA_SUCCESS);
  OK(cuModuleGetFunction, &caller, module, "caller");
  OK(cuLaunchKernel, caller, 1, 1, 1, 1, 1, 1, 0, nullptr, arguments, nullptr);
  expect("linked", download(data, 1), {42});
}

void files_and_queries() {
  char path[] = "/tmp/driver modules XXXXXX", log[100] = "untouched";
  int file = mkstemp(path);
  CHECK(write(file, AFFINE_PTX, strlen(AFFINE_PTX)) > 0 && close(file) == 0);
  CUmodule modules[4];
  CUlibrary library;
  CUlinkState state;
  void* image;
  size_t offset, size;
  CUjit_option keys[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, CU_JIT_OPTIMIZATION_LEVEL};
  void* values[] = {log, (void*)sizeof log, (void*)4};
  OK(cuModuleLoad, modules, path);
  OK(cuModuleLoadDataEx, modules + 1, AFFINE_PTX, 3, keys, values);
  CHECK(values[1] == nullptr);
  OK(cuLinkCreate, 0, nullptr, nullptr, &state);
  OK(cuLinkAddFile, state, CU_JIT_INPUT_PTX, path, 0, nullptr, nullptr);
  OK(cuLinkComplete, state, &image, &size);
  OK(cuModuleLoadFatBinary, modules + 2, image);
  OK(cuLibraryLoadFromFile, &library, path, nullptr, nullptr, 0, nullptr, nullptr, 0);
  OK(cuLibraryGetModule, modules + 3, library);
  unlink(path);
  OK(cuMemsetD32, data, 1, 1);
  for (CUmodule module : modules) {
    CUfunction functions[3], affine = ASK(CUfunction, cuModuleGetFunction, module, "affine");
    CHECK(ASK(unsigned, cuModuleGetFunctionCount, module) == 3);
    OK(cuModuleEnumerateFunctions, functions, 3, module);
    CHECK(std::count(functions, functions + 3, affine) == 1 && strcmp(ASK(const char*, cuFuncGetName, affine), "affine") == 0);
    OK(cuFuncLoad, affine);
    CHECK(ASK(CUfunctionLoadingState, cuFuncIsLoaded, affine) == CU_FUNCTION_LOADING_STATE_LOADED);
    OK(cuFuncGetParamInfo, affine, 0, &offset, &size);
    CHECK(offset == 0 && size == 8);
    CHECK(!call_since(13020, "cuFuncGetParamCount", affine, &size) || size == 2);
    OK(cuFuncSetCacheConfig, affine, CU_FUNC_CACHE_PREFER_L1);
    OK(cuFuncSetSharedMemConfig, affine, CU_SHARED_MEM_CONFIG_FOUR_BYTE_BANK_SIZE);
    OK(cuFuncSetAttribute, affine, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 50000);
    CHECK(ASK(size_t, cuOccupancyAvailableDynamicSMemPerBlock, affine, 1, 32) == 50000);
    OK(cuFuncSetBlockShape, affine, 1, 1, 1);
    OK(cuFuncSetSharedSize, affine, 50000);
    OK(cuParamSetv, affine, 0, &data, 8);
    OK(cuParamSetf, affine, 8, bits_as<float>(2));
    OK(cuParamSetSize, affine, 12);
    OK(cuLaunch, affine);
    OK(cuLaunchGridAsync, affine, 1, 1, CU_STREAM_PER_THREAD);
  }
  expect("from files", download(data, 1), {511});

  CUkernel kernel = ASK(CUkernel, cuLibraryGetKernel, library, "bounded");
  int grid, block;
  CHECK(ASK(int, cuKernelGetAttribute, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, kernel, 0) == 64);
  CHECK(!call_since(13020, "cuKernelGetParamCount", kernel, &size) || size == 0);
  OK(cuKernelSetCacheConfig, kernel, CU_FUNC_CACHE_PREFER_SHARED, 0);
  auto only_one_warp_fits = [](int threads) -> size_t { return threads > 32 ? 1 << 20 : 0; };
  OK(cuOccupancyMaxPotentialBlockSizeWithFlags, &grid, &block, ASK(CUfunction, cuKernelGetFunction, kernel), only_one_warp_fits, 0, 0, 0);
  CHECK(block == 32 && grid > 0);
}

void lookups() {
  auto find = [](const char* name, int version, u64 flags, int want_status) {
    void* function = &function;
    CUdriverProcAddressQueryResult status;
    OK(cuGetProcAddress, name, &function, version, flags, &status);
    expect(name, version, int(status), want_status);
    return function;
  };
  CHECK(find("cuCtxCreate", 11040, 0, 0) == driver_symbol("cuCtxCreate_v3"));
  CHECK(find("cuCtxCreate", 11030, 0, 0) == driver_symbol("cuCtxCreate_v2"));
  CHECK(find("cuMemcpyHtoD", 13000, 2, 0) == driver_symbol("cuMemcpyHtoD_v2_ptds"));
  CHECK(find("cuMemAlloc", 13000, 2, 0) == driver_symbol("cuMemAlloc_v2"));
  CHECK(find("cuMemAlloc_v2", 13000, 0, 1) == nullptr);
  CHECK(find("cuLibraryUnload", 11000, 0, 2) == nullptr);
}

int main() {
  enter_primary_context();
  OK(cuMemAlloc, &data, N * 4);
  for (auto group : {ways_to_launch, library_in_two_contexts, links, files_and_queries, lookups}) group();
  return verdict();
}
