// The first kernel that calls malloc is launched while another waits for the host. A call that waited would hang.
// cuvee-only
#include "check.cuh"

__global__ void gate(const volatile int* open) {
  while (!*open) {}
}

__global__ void allocate(int* has_memory) { *has_memory = malloc(4) != nullptr; }

int main() {
  int* is_open;
  Dev<int> has_memory(1, 0);
  CUDA(cudaHostAlloc(&is_open, 4, cudaHostAllocMapped));
  *is_open = 0;
  gate<<<1, 1>>>(is_open);
  allocate<<<1, 1>>>(has_memory);
  *is_open = 1;
  expect("allocated", has_memory.host(), {1});
  return verdict();
}
