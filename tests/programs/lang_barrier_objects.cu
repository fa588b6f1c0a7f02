// cuda::barrier and cuda::pipeline, whose mbarrier and cp.async instructions hand data from one warp to another.
#include <cooperative_groups.h>

#include <cuda/barrier>
#include <cuda/pipeline>

#include "check.cuh"

#pragma nv_diag_suppress static_var_with_dynamic_init
constexpr int THREADS = 64, ROUNDS = 5;
using Barrier = cuda::barrier<cuda::thread_scope_block>;

// The first warp fills a buffer, and the second adds it up in reverse.
__global__ void hand_over(const u32* in, u32* out) {
  __shared__ Barrier filled, emptied;
  __shared__ u32 buffer[32];
  int lane = threadIdx.x % 32;
  if (threadIdx.x == 0) init(&filled, THREADS), init(&emptied, THREADS);
  __syncthreads();
  u32 sum = 0;
  for (int round = 0; round < ROUNDS; round++)
    if (threadIdx.x < 32) {
      emptied.arrive_and_wait();
      cuda::memcpy_async(buffer + lane, in + round * THREADS + lane, cuda::aligned_size_t<4>(4), filled);
      (void)filled.arrive();
    } else {
      (void)emptied.arrive();
      filled.arrive_and_wait();
      sum = sum * 3 + buffer[31 - lane];
    }
  if (threadIdx.x >= 32) out[lane] = sum;
}

__global__ void staged(const u32* in, u32* out) {
  __shared__ cuda::pipeline_shared_state<cuda::thread_scope_block, 2> state;
  __shared__ alignas(16) u32 stages[2][THREADS];
  auto block = cooperative_groups::this_thread_block();
  auto pipeline = cuda::make_pipeline(block, &state);
  u32 sum = 0;
  for (int round = 0, fetched = 0; round < ROUNDS; round++) {
    for (; fetched < ROUNDS && fetched < round + 2; fetched++) {
      pipeline.producer_acquire();
      cuda::memcpy_async(block, stages[fetched % 2], in + fetched * THREADS, sizeof stages[0], pipeline);
      pipeline.producer_commit();
    }
    pipeline.consumer_wait();
    sum = sum * 3 + stages[round % 2][THREADS - 1 - threadIdx.x];
    pipeline.consumer_release();
  }
  out[threadIdx.x] = sum;
}

int main() {
  auto in = random_vector<u32>(ROUNDS * THREADS);
  Dev<u32> d_in(in), handed(32), piped(THREADS);
  hand_over<<<1, THREADS>>>(d_in, handed);
  staged<<<1, THREADS>>>(d_in, piped);
  SYNC();
  auto reversed_sums = [&](int width) {
    vector<u32> sums(width);
    for (int i = 0; i < ROUNDS * width; i++) sums[i % width] = sums[i % width] * 3 + in[i / width * THREADS + width - 1 - i % width];
    return sums;
  };
  expect("barrier", handed.host(), reversed_sums(32));
  expect("pipeline", piped.host(), reversed_sums(THREADS));
  return verdict();
}
