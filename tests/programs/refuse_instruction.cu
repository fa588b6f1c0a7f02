// A kernel with an instruction that cuvee lacks is refused by name. The rest of its module runs.
// nvcc: -gencode=arch=compute_90a,code=compute_90a
// cuvee-only
// stderr: warpgroup
// stderr: wgmma
#include "check.cuh"

__global__ void warpgroup(u32* out) {
  asm volatile("wgmma.fence.sync.aligned;");
  out[global_id()] = 1;
}

__global__ void plain(u32* out) { out[global_id()] += 2; }

int main() {
  Dev<u32> out(32, 0);
  warpgroup<<<1, 32>>>(out);
  expect("launch", 0, cudaGetLastError(), cudaErrorNotSupported);
  plain<<<1, 32>>>(out);
  SYNC();
  expect("out", out.host(), vector<u32>(32, 2));
  return verdict();
}
