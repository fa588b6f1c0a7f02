// What the two halves of lang_linking.cu both see.
#pragma once

extern __device__ int total;
extern __constant__ int weights[4];
extern __device__ int (*chosen)(int);
__device__ int weigh(int x);
__device__ int call_back(int x);

// Each unit has its own copy of the first, and the linker keeps one copy of the second.
static __device__ __noinline__ int private_step(int x) { return x + STEP; }
template <int N>
__device__ __noinline__ int& counter() {
  static int count;
  return count;
}
