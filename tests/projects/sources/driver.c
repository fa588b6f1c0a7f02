#include <cuda.h>
#include <cuda_runtime_api.h>
#include <stdio.h>

int main(void) {
  int devices = 0;
  if (cuInit(0) || cudaGetDeviceCount(&devices)) return 1;
  printf("%d device\n", devices);
}
