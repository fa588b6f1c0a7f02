// The intrinsics that clang 19 gets wrong or lacks on its own.
#include <stdio.h>

__device__ unsigned short cell = 7;

__global__ void show(int large, unsigned long long huge) {
  printf("%d %d ", __reduce_add_sync(1, 6), __reduce_min_sync(1, -6));
  printf("%.0f %.0f ", __int2float_rz(large), __ull2double_rz(huge));
  int before = atomicCAS(&cell, (unsigned short)7, (unsigned short)9);
  printf("%d %d\n", before, cell);
}

int main() {
  show<<<1, 1>>>(0x7fffffff, ~0ull);
  return cudaDeviceSynchronize();
}
