// A kernel that needs many registers and has a grid barrier of its own runs with the grid that its occupancy allows.
#include "check.cuh"

constexpr int LIVE = 100, BLOCK = 128;

HD void stir(u32 (&values)[LIVE], u32 key) {
#pragma unroll
  for (int i = 0; i < LIVE; i++) values[i] = values[i] * 2654435761u + (values[(i + 1) % LIVE] >> 7 ^ key);
}

HD void grid_barrier(u32* arrivals, u32 round) {
#ifdef __CUDA_ARCH__
  __syncthreads();
  if (threadIdx.x == 0) {
    atomicAdd(arrivals, 1);
    while (*(volatile u32*)arrivals < round * gridDim.x) {}
  }
  __syncthreads();
#endif
}

HD u32 compute(u32 seed, u32 rounds, u32* arrivals) {
  u32 values[LIVE], sum = 0;
#pragma unroll
  for (int i = 0; i < LIVE; i++) values[i] = seed * i;
  for (u32 round = 1; round <= rounds; round++) stir(values, round), grid_barrier(arrivals, round);
#pragma unroll
  for (u32 value : values) sum = sum * 3 + value;
  return sum;
}

__global__ void persistent(u32* out, u32* arrivals, u32 rounds) { out[global_id()] = compute(threadIdx.x, rounds, arrivals); }

int main() {
  int units, per_unit;
  CUDA(cudaDeviceGetAttribute(&units, cudaDevAttrMultiProcessorCount, 0));
  CUDA(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&per_unit, persistent, BLOCK, 0));
  // With 100 live values, a unit's registers cannot hold more. Checking first turns a hang into a failure.
  CHECK(per_unit >= 1 && per_unit * BLOCK * LIVE <= 65536);
  if (failures) return verdict();
  u32 blocks = units * per_unit, thread = 0;
  Dev<u32> out(blocks * BLOCK), arrivals(1, 0);
  persistent<<<blocks, BLOCK>>>(out, arrivals, 3);
  SYNC();
  expect("out", out.host(), generate<u32>(blocks * BLOCK, [&] { return compute(thread++ % BLOCK, 3, nullptr); }));
  return verdict();
}
