// Loops that refill shared memory after their arithmetic, as pipelines of asynchronous copies do.
#include <cuda_pipeline.h>

#include "check.cuh"

constexpr int THREADS = 64, BLOCKS = 3, TRIPS = 7;

// With `RELAY`, each trip copies what a neighbour wrote during that trip, so its load must not start early.
template <bool RELAY>
__global__ void pipeline(float4* data, int rows, int width, float* out) {
  __shared__ float4 stages[2][THREADS];
  const int thread = threadIdx.x;
  auto place = [&](int row, int column) { return &data[(blockIdx.x * TRIPS + row) * THREADS + column]; };
  auto fetch = [&](int row) {
    __pipeline_memcpy_async(&stages[row % 2][thread], place(row, thread), 16, row < rows && thread < width ? 0 : 16);
    __pipeline_commit();
  };
  float total = 0;
  fetch(0), fetch(1);
#pragma unroll 1
  for (int row = 0; row < rows; row++) {
    __pipeline_wait_prior(1);
    __syncthreads();
    float4 cell = stages[row % 2][THREADS - 1 - thread];
    total = 2 * total + cell.x + cell.w;
    if (RELAY && row + 2 < rows) place(row + 2, thread ^ 33)->w = row + thread;
    __syncthreads();
    fetch(row + 2);
  }
  __pipeline_wait_prior(0);
  out[global_id()] = total;
}

template <bool RELAY>
void check(int rows, int width) {
  auto cells = generate<float4>((BLOCKS * TRIPS + 2) * THREADS, [next = 0]() mutable {
    next++;
    return float4{float(next % 13), 0, 0, float(next % 31)};
  });
  vector<float> want(BLOCKS * THREADS);
  for (int id = 0; id < BLOCKS * THREADS; id++) {
    const int column = THREADS - 1 - id % THREADS;
    for (int row = 0; row < rows; row++) {
      float4 cell = cells[(id / THREADS * TRIPS + row) * THREADS + column];
      if (RELAY && row >= 2) cell.w = row - 2 + (column ^ 33);
      want[id] = 2 * want[id] + (column < width ? cell.x + cell.w : 0);
    }
  }
  Dev<float4> data(cells);
  Dev<float> out(want.size());
  pipeline<RELAY><<<BLOCKS, THREADS>>>(data, rows, width, out);
  expect(RELAY ? "relayed" : "plain", out.host(), want);
}

int main() {
  for (int rows : {1, TRIPS}) check<false>(rows, 50), check<true>(rows, 50);
  return verdict();
}
