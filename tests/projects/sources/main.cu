// Prints what a kernel computes, and the architecture that it was compiled for. With SPLIT, part is in twice.cu.
#include <stdio.h>

#ifdef SPLIT
__device__ int twice(int x);
#else
#include "twice.cu"
#endif

#ifndef GREETING
#define GREETING "hello"
#endif

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < OLDEST + 0
#error this architecture is too old
#endif

static __device__ int results[2];

__global__ void compute(int x) {
  results[0] = twice(x);
#ifdef __CUDA_ARCH__
  results[1] = __CUDA_ARCH__;
#endif
}

int main() {
  int got[2];
  compute<<<1, 1>>>(21);
  cudaError_t error = cudaGetLastError();
  if (!error) error = cudaMemcpyFromSymbol(got, results, sizeof got);
  if (error) return puts(cudaGetErrorName(error)), 1;
  printf("%s %d from %d\n", GREETING, got[0], got[1]);
}
