// A kernel that was built to machine code only fails to launch, with the remedy, and the context lives on.
// nvcc: -gencode=arch=compute_80,code=sm_80
// cuvee-only
// stderr: PTX
#include "check.cuh"

__global__ void fill(u32* out) { out[global_id()] = 1; }

int main() {
  Dev<u32> out(32);
  fill<<<1, 32>>>(out);
  expect("launch", 0, cudaGetLastError(), cudaErrorNoKernelImageForDevice);
  expect("untouched", out.host(), vector<u32>(32, POISON));
  return verdict();
}
