// Calls into the driver API by exported name, so that a program needs no driver to link against.
#pragma once
#include <cuda.h>
#include <dlfcn.h>

#include "check.cuh"

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
#pragma nv_diag_suppress 1444

inline void* driver_symbol(const char* name) {
  static void* library = dlopen("libcuda.so.1", RTLD_NOW);
  void* symbol = library ? dlsym(library, name) : nullptr;
  if (symbol) return symbol;
  fprintf(stderr, "FAIL: the driver does not export %s\n", name);
  exit(2);
}

inline void expect_code(const char* call, int line, CUresult got, CUresult want) {
  if (got == want) return;
  failures++;
  fprintf(stderr, "FAIL line %d: %s: got %d, want %d\n", line, call, got, want);
}

// cuda.h renames most functions to their newest version, so the name is expanded before it is quoted.
#define QUOTED(name) #name
#define CALL(name, ...) ((decltype(&name))driver_symbol(QUOTED(name)))(__VA_ARGS__)
#define OK(name, ...) expect_code(#name, __LINE__, CALL(name, __VA_ARGS__), CUDA_SUCCESS)
#define REFUSED(code, name, ...) expect_code(#name, __LINE__, CALL(name, __VA_ARGS__), CUDA_ERROR_##code)

// For functions that are newer than the toolkit. False if the driver is older than `version` too.
template <class... Arguments>
bool call_since(int version, const char* name, Arguments... arguments) {
  int offered;
  OK(cuDriverGetVersion, &offered);
  if (offered >= version) expect_code(name, 0, ((CUresult(*)(Arguments...))driver_symbol(name))(arguments...), CUDA_SUCCESS);
  return offered >= version;
}

// What a call writes through its first argument.
#define ASK(type, name, ...) \
  [&] {                      \
    type answer;             \
    memset(&answer, 0xcd, sizeof answer); \
    return OK(name, &answer, ##__VA_ARGS__), answer; \
  }()

// `affine(data, factor)` sets each thread's word to word * factor + 1. `bounded` takes 64 threads at most.
inline const char* const AFFINE_PTX = R"(
.version 7.0
.target sm_75
.address_size 64
.visible .global .align 4 .u32 table[4] = {1, 2, 3, 4};
.visible .const .align 4 .u32 constant = 9;
.visible .global .attribute(.managed) .align 4 .u32 managed = 77;
.visible .entry affine(.param .u64 data, .param .u32 factor) {
  .reg .b32 %r<6>;
  .reg .b64 %d<4>;
  ld.param.u64 %d0, [data];
  ld.param.u32 %r0, [factor];
  mov.u32 %r1, %ctaid.x;
  mov.u32 %r2, %ntid.x;
  mov.u32 %r3, %tid.x;
  mad.lo.u32 %r4, %r1, %r2, %r3;
  mad.wide.u32 %d1, %r4, 4, %d0;
  ld.global.u32 %r5, [%d1];
  mad.lo.u32 %r5, %r5, %r0, 1;
  st.global.u32 [%d1], %r5;
  ret;
}
.visible .entry bounded() .maxntid 64, 1, 1 { ret; }
.visible .entry exact() .reqntid 8, 4, 1 { ret; }
)";

inline CUcontext enter_primary_context() {
  CUcontext context;
  OK(cuInit, 0);
  OK(cuDevicePrimaryCtxRetain, &context, 0);
  OK(cuCtxSetCurrent, context);
  return context;
}

inline vector<u32> download(CUdeviceptr from, size_t words) {
  vector<u32> got(words, POISON);
  OK(cuCtxSynchronize);
  OK(cuMemcpyDtoH, got.data(), from, words * 4);
  return got;
}
