// Threads that allocate and free at once never share a byte, a full heap gives null, and freed blocks join again.
#include "check.cuh"

constexpr int HEAP = 8 << 20, THREADS = 512;

__global__ void churn(int* faults) {
  u32 state = global_id() * 2654435761u + 1, *kept[4] = {}, sizes[4] = {};
  for (int round = 0; round < 40; round++) {
    state = state * 1664525 + 1013904223;
    int slot = round % 4;
    for (u32 k = 0; k < sizes[slot]; k++)
      if (kept[slot][k] != global_id() * 4 + slot + k) atomicAdd(faults, 1);
    delete[] kept[slot];
    sizes[slot] = round < 36 ? 1 + (state >> 23) : 0;
    kept[slot] = sizes[slot] ? new u32[sizes[slot]] : nullptr;
    if (sizes[slot] && !kept[slot]) return (void)atomicAdd(faults, 1);
    for (u32 k = 0; k < sizes[slot]; k++) kept[slot][k] = global_id() * 4 + slot + k;
  }
}

__global__ void take(void** blocks, size_t bytes) { blocks[global_id()] = malloc(bytes); }
__global__ void give_back(void** blocks) { free(blocks[global_id()]); }

int granted(Dev<void*>& blocks, int threads, size_t bytes) {
  take<<<1, threads>>>(blocks, bytes);
  auto got = blocks.host();
  give_back<<<1, threads>>>(blocks);
  SYNC();
  return std::count_if(got.begin(), got.begin() + threads, [](void* block) { return block; });
}

int main() {
  CUDA(cudaDeviceSetLimit(cudaLimitMallocHeapSize, HEAP));
  Dev<int> faults(1, 0);
  churn<<<THREADS / 64, 64>>>(faults);
  expect("faults", faults.host(), {0});
  Dev<void*> blocks(THREADS);
  int count = granted(blocks, THREADS, HEAP / 128);
  if (count < 32 || count > 160) FAIL("%d blocks fit where there is room for 128", count);
  expect("large block", 0, granted(blocks, 1, HEAP / 4), 1);
  expect("resizing", 0, cudaDeviceSetLimit(cudaLimitMallocHeapSize, 2 * HEAP), cudaErrorInvalidValue);
  return verdict();
}
