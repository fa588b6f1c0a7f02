// The second unit of lang_linking.cu.
#define STEP 1000
#include "shared.cuh"

__device__ int total = 5;
__constant__ int weights[4] = {2, 3, 5, 7};
static __device__ int square(int x) { return x * x; }
__device__ int (*chosen)(int) = square;

__device__ int weigh(int x) {
  atomicAdd(&counter<0>(), 1);
  return private_step(weights[x % 4]) + (x > 4 ? call_back(x / 2) : 0);
}
