// A kernel with an instruction that cuvee lacks is refused by name. The rest of its module runs.
// nvcc: -arch=compute_90
// cuvee-only
// stderr: clustered
// stderr: barrier.cluster
#include "check.cuh"

__global__ void clustered(u32* out) {
  asm volatile("barrier.cluster.arrive;");
  asm volatile("barrier.cluster.wait;");
  out[global_id()] = 1;
}

__global__ void plain(u32* out) { out[global_id()] += 2; }

int main() {
  Dev<u32> out(32, 0);
  clustered<<<1, 32>>>(out);
  expect("launch", 0, cudaGetLastError(), cudaErrorNotSupported);
  plain<<<1, 32>>>(out);
  SYNC();
  expect("out", out.host(), vector<u32>(32, 2));
  return verdict();
}
