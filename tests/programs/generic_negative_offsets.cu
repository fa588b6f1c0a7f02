// A generic pointer into shared or local memory keeps its space when a constant displacement takes it below the start
// of that memory and a run-time index brings it back.
#include "check.cuh"

// The store is written out, since nvcc would otherwise find the space itself.
__device__ void store_two_back(u32* base, u64 index, u32 value) {
  asm volatile("st.u32 [%0+-8], %1;" ::"l"(base + index), "r"(value) : "memory");
}

__global__ void in_shared(u32* out, u64 index) {
  __shared__ u32 words[4];
  store_two_back(words, index + threadIdx.x, 10 + threadIdx.x);
  __syncthreads();
  out[threadIdx.x] = words[3 - threadIdx.x];
}

__global__ void in_local(u32* out, u64 index) {
  u32 words[4] = {1, 2, 3, 4};
  store_two_back(words, index + threadIdx.x, 10);
  out[threadIdx.x] = words[0] + words[1] + words[2] + words[3];
}

int main() {
  Dev<u32> shared(4), local(4);
  in_shared<<<1, 4>>>(shared, 2);
  in_local<<<1, 4>>>(local, 2);
  SYNC();
  expect("shared", shared.host(), {13, 12, 11, 10});
  expect("local", local.host(), {19, 18, 17, 16});
  return verdict();
}
