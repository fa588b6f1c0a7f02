// A recursion that outgrows its stack is an error, not a wrong result.
// stderr: raise cudaLimitStackSize
#include "check.cuh"

__device__ __noinline__ int descend(int depth) {
  volatile int own[16];
  own[depth % 16] = depth;
  return depth ? descend(depth - 1) + own[depth % 16] : 0;
}

__global__ void start(int depth, int* out) { *out = descend(depth); }

int main() {
  int *out, sum;  // Never freed, as the context does not survive.
  CUDA(cudaMalloc(&out, 4));
  CUDA(cudaDeviceSetLimit(cudaLimitStackSize, 40000));
  start<<<1, 1>>>(300, out);
  CUDA(cudaMemcpy(&sum, out, 4, cudaMemcpyDeviceToHost));
  expect("sum", 0, sum, 300 * 301 / 2);
  start<<<1, 1>>>(1 << 20, out);
  expect("synchronize", 0, cudaDeviceSynchronize(), cudaErrorIllegalAddress);
  return verdict();
}
