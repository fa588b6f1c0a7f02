// Requests for more memory than there is fail cleanly, and smaller ones still succeed.
#include "check.cuh"

__global__ void fill(u32* out) { out[global_id()] = 1; }

int main() {
  size_t available, total;
  CUDA(cudaMemGetInfo(&available, &total));
  for (size_t bytes : {total + (1 << 20), size_t(1) << 50, size_t(1) << 63, ~size_t(0) - 255, ~size_t(0)}) {
    void* pointer;
    expect("cudaMalloc", bytes, cudaMalloc(&pointer, bytes), cudaErrorMemoryAllocation);
    expect("last error", bytes, cudaGetLastError(), cudaErrorMemoryAllocation);
  }
  Dev<u32> out(32);
  fill<<<1, 32>>>(out);
  SYNC();
  expect("out", out.host(), vector<u32>(32, 1));
  return verdict();
}
