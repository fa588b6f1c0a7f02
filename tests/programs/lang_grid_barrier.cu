// The device runtime's grid barrier, which Numba calls, orders every block's writes before every block's reads.
// nvcc: -rdc=true
#include "check.cuh"

constexpr int THREADS = 64, ROUNDS = 5;

__global__ void rotate(u32* values) {
  int count = gridDim.x * THREADS;
  u64 grid = cudaCGGetIntrinsicHandle(cudaCGScopeGrid);
  for (int round = 0; round < ROUNDS; round++) {
    u32 next = values[(global_id() + THREADS + 1) % count];
    cudaCGSynchronize(grid, 0);
    values[global_id()] = next * 3 + round;
    cudaCGSynchronize(grid, 0);
  }
}

int main() {
  int processors;
  CUDA(cudaDeviceGetAttribute(&processors, cudaDevAttrMultiProcessorCount, 0));
  int blocks = std::min(processors, 8), count = blocks * THREADS;
  auto want = random_vector<u32>(count);
  Dev<u32> values(want);
  void* arguments[] = {&values.p};
  CUDA(cudaLaunchCooperativeKernel((const void*)rotate, blocks, THREADS, arguments));
  for (int round = 0; round < ROUNDS; round++) {
    std::rotate(want.begin(), want.begin() + (THREADS + 1) % count, want.end());
    for (u32& value : want) value = value * 3 + round;
  }
  expect("values", values.host(), want);
  return verdict();
}
