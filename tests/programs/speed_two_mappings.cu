// Pointers that lie apart may still name the same bytes, so launches keep their order.
// Within one kernel, CUDA does not make a store through one mapping visible through the other.
// env: CUVEE_SPECIALISE=always
#include "driver.cuh"

constexpr int N = 1 << 16;

__global__ void slow_fill(u32* out, u32 value) {
  for (int k = 0; k < 200; k++) value = value * 1664525 + (value >> 9);
  out[global_id()] = value;
}

__global__ void copy(const u32* in, u32* out) { out[global_id()] = in[global_id()]; }

__global__ void twice(const u32* in, u32* out) { out[global_id()] = in[global_id()] * 2; }

int main() {
  Dev<u32> seen(N), spare(N, 1);
  twice<<<N / 128, 128>>>(spare, seen);  // Makes a variant that assumes that the buffers are apart.

  CUmemAllocationProp properties = {CU_MEM_ALLOCATION_TYPE_PINNED, CU_MEM_HANDLE_TYPE_NONE, {CU_MEM_LOCATION_TYPE_DEVICE, 0}};
  CUmemAccessDesc access = {properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  size_t bytes;
  CUdeviceptr base;
  CUmemGenericAllocationHandle memory;
  OK(cuMemGetAllocationGranularity, &bytes, &properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM);
  bytes = (N * 4 + bytes - 1) / bytes * bytes;
  OK(cuMemCreate, &memory, bytes, &properties, 0);
  OK(cuMemAddressReserve, &base, 2 * bytes, 0, 0, 0);
  for (size_t offset : {size_t(0), bytes}) OK(cuMemMap, base + offset, bytes, 0, memory, 0);
  OK(cuMemSetAccess, base, 2 * bytes, &access, 1);
  u32 *first = (u32*)base, *second = (u32*)(base + bytes), want = 7;
  for (int k = 0; k < 200; k++) want = want * 1664525 + (want >> 9);

  slow_fill<<<N / 128, 128>>>(first, 7);
  copy<<<N / 128, 128>>>(second, seen);
  SYNC();
  expect("order", seen.host(), vector<u32>(N, want));

  for (int k = 0; k < 3; k++) twice<<<N / 128, 128>>>(first, second);
  copy<<<N / 128, 128>>>(first, seen);
  SYNC();
  expect("aliasing", seen.host(), vector<u32>(N, want * 8));
  return verdict();
}
