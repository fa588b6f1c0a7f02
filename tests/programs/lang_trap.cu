// A trap fails the context for good, and other threads do not hang at their barrier.
// stderr: a kernel ran `trap`
#include "check.cuh"

__global__ void stumble(int victim, int* out) {
  if (global_id() == victim) __trap();
  __syncthreads();
  out[global_id()] = 1;
}

int main() {
  int* out;  // Never freed, as the context does not survive.
  CUDA(cudaMalloc(&out, 512));
  stumble<<<2, 64>>>(-1, out);
  SYNC();
  stumble<<<2, 64>>>(70, out);
  expect("synchronize", 0, cudaDeviceSynchronize(), cudaErrorLaunchFailure);
  expect("later call", 0, cudaMemset(out, 0, 4), cudaErrorLaunchFailure);
  return verdict();
}
