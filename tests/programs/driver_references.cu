// PTX that today's nvcc no longer writes: texture and surface references, and variables that a function declares.
// cuvee-only: what an unbound reference gives is not defined.
#include "driver.cuh"

const char* const PTX = R"(
.version 7.0
.target sm_75
.address_size 64
.global .texref line;
.visible .global .texref plane;
.global .surfref canvas;
.global .u32 calls = 500;

// out[i] is line[i], and out[8 + i] is plane at (i + 1, 0.5).
.visible .entry sample(.param .u64 out) {
  .reg .b32 i;
  .reg .f32 x, y, t<4>;
  .reg .b64 at, handle;
  mov.u32 i, %tid.x;
  ld.param.u64 at, [out];
  mad.wide.u32 at, i, 4, at;
  tex.1d.v4.f32.s32 {t0, t1, t2, t3}, [line, {i}];
  st.global.f32 [at], t0;
  cvt.rn.f32.u32 x, i;
  add.f32 x, x, 1.0;
  mov.f32 y, 0.5;
  mov.u64 handle, plane;
  tex.2d.v4.f32.f32 {t0, t1, t2, t3}, [handle, {x, y}];
  st.global.f32 [at + 32], t0;
  ret;
}

// Texel i of the canvas becomes 4 * i.
.visible .entry paint() {
  .reg .b32 i, byte, row;
  .reg .f32 x;
  mov.u32 i, %tid.x;
  shl.b32 byte, i, 2;
  mov.u32 row, 0;
  cvt.rn.f32.u32 x, byte;
  sust.b.2d.b32.trap [canvas, {byte, row}], {x};
  ret;
}

.func (.reg .b32 result) next() {
  .global .u32 calls = 10;
  .global .u64 pointer = generic(calls);
  .reg .b64 at;
  ld.global.u64 at, [pointer];
  atom.add.u32 result, [at], 1;
  ret;
}

.visible .entry count(.param .u64 out) {
  .const .u32 steps[2] = {100, 200};
  .reg .b32 r<3>;
  .reg .b64 at;
  ld.param.u64 at, [out];
  call (r0), next;
  ld.const.u32 r1, [steps + 4];
  { .const .u32 steps = 7; ld.const.u32 r2, [steps]; }
  add.u32 r1, r1, r2;
  st.global.v2.u32 [at], {r0, r1};
  ret;
}
)";

CUmodule module;
CUdeviceptr out;

void launch(const char* name, int threads) {
  void* arguments[] = {&out};
  OK(cuLaunchKernel, ASK(CUfunction, cuModuleGetFunction, module, name), 1, 1, 1, threads, 1, 1, 0, 0, arguments, nullptr);
}

void sampled(const char* what, size_t first, vector<float> want) {
  vector<u32> got = download(out + 4 * first, want.size());
  for (size_t i = 0; i < want.size(); i++) expect(what, i, bits_as<float>(got[i]), want[i]);
}

void references() {
  CUtexref line = ASK(CUtexref, cuModuleGetTexRef, module, "line"), plane = ASK(CUtexref, cuModuleGetTexRef, module, "plane"), none;
  CUsurfref canvas = ASK(CUsurfref, cuModuleGetSurfRef, module, "canvas");
  REFUSED(NOT_FOUND, cuModuleGetTexRef, &none, module, "calls");
  float numbers[] = {1, 2, 3, 4, 5, 6, 7, 8};
  CUdeviceptr linear = ASK(CUdeviceptr, cuMemAlloc, 1024);
  OK(cuMemcpyHtoD, linear, numbers, sizeof numbers);
  CHECK(ASK(size_t, cuTexRefSetAddress, line, linear, 6 * 4) == 0);
  OK(cuTexRefSetFormat, line, CU_AD_FORMAT_FLOAT, 1);
  CHECK(ASK(CUdeviceptr, cuTexRefGetAddress, line) == linear);

  CUDA_ARRAY3D_DESCRIPTOR shape = {8, 1, 0, CU_AD_FORMAT_FLOAT, 1, CUDA_ARRAY3D_SURFACE_LDST};
  CUarray array = ASK(CUarray, cuArray3DCreate, &shape);
  OK(cuSurfRefSetArray, canvas, array, 0);
  launch("paint", 8);
  OK(cuTexRefSetArray, plane, array, CU_TRSA_OVERRIDE_FORMAT);
  OK(cuTexRefSetFilterMode, plane, CU_TR_FILTER_MODE_LINEAR);
  OK(cuTexRefSetAddressMode, plane, 0, CU_TR_ADDRESS_MODE_CLAMP);
  CHECK(ASK(CUarray, cuTexRefGetArray, plane) == array && ASK(CUarray, cuSurfRefGetArray, canvas) == array);
  CHECK(ASK(CUfilter_mode, cuTexRefGetFilterMode, plane) == CU_TR_FILTER_MODE_LINEAR);
  CHECK(ASK(CUaddress_mode, cuTexRefGetAddressMode, plane, 0) == CU_TR_ADDRESS_MODE_CLAMP);
  launch("sample", 8);

  // A launch keeps the bindings that it was made with.
  CUDA_ARRAY_DESCRIPTOR rows = {4, 2, CU_AD_FORMAT_FLOAT, 1};
  float border[] = {9, 9, 9, 9};
  OK(cuTexRefSetAddress2D, plane, &rows, linear, 512);
  OK(cuTexRefSetFilterMode, plane, CU_TR_FILTER_MODE_POINT);
  OK(cuTexRefSetAddressMode, plane, 0, CU_TR_ADDRESS_MODE_BORDER);
  OK(cuTexRefSetBorderColor, plane, border);
  sampled("linear", 0, {1, 2, 3, 4, 5, 6, 0, 0});
  sampled("array", 8, {2, 6, 10, 14, 18, 22, 26, 28});
  launch("sample", 8);
  sampled("pitched", 8, {2, 3, 4, 9, 9, 9, 9, 9});

  CUmipmappedArray mipmap = ASK(CUmipmappedArray, cuMipmappedArrayCreate, &shape, 2);
  OK(cuTexRefSetMipmappedArray, plane, mipmap, CU_TRSA_OVERRIDE_FORMAT);
  OK(cuTexRefSetFlags, plane, CU_TRSF_NORMALIZED_COORDINATES);
  OK(cuTexRefSetMipmapFilterMode, plane, CU_TR_FILTER_MODE_LINEAR);
  OK(cuTexRefSetMipmapLevelBias, plane, 0.5f);
  OK(cuTexRefSetMipmapLevelClamp, plane, 0.25f, 1.0f);
  OK(cuTexRefSetMaxAnisotropy, plane, 2);
  float greatest, color[4];
  int channels;
  OK(cuTexRefGetBorderColor, color, plane);
  CHECK(color[3] == 9 && ASK(CUmipmappedArray, cuTexRefGetMipmappedArray, plane) == mipmap);
  CHECK(ASK(u32, cuTexRefGetFlags, plane) == CU_TRSF_NORMALIZED_COORDINATES && ASK(int, cuTexRefGetMaxAnisotropy, plane) == 2);
  CHECK(ASK(CUfilter_mode, cuTexRefGetMipmapFilterMode, plane) == CU_TR_FILTER_MODE_LINEAR);
  CHECK(ASK(float, cuTexRefGetMipmapLevelBias, plane) == 0.5f);
  CHECK(ASK(float, cuTexRefGetMipmapLevelClamp, &greatest, plane) == 0.25f && greatest == 1);
  CHECK(ASK(CUarray_format, cuTexRefGetFormat, &channels, plane) == CU_AD_FORMAT_FLOAT && channels == 1);
  OK(cuParamSetTexRef, ASK(CUfunction, cuModuleGetFunction, module, "sample"), CU_PARAM_TR_DEFAULT, plane);
  OK(cuTexRefDestroy, ASK(CUtexref, cuTexRefCreate));
}

int main() {
  enter_primary_context();
  module = ASK(CUmodule, cuModuleLoadData, PTX);
  out = ASK(CUdeviceptr, cuMemAlloc, 64);
  launch("sample", 8);
  sampled("unbound", 0, vector<float>(16));
  references();
  launch("count", 1), launch("count", 1);
  expect("variables of functions", download(out, 2), {11, 207});
  return verdict();
}
