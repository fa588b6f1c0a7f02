// Atomics of 128 bits, in global and shared memory. Each value's halves agree unless an access was torn.
// nvcc: -arch=compute_90
#include "check.cuh"

struct alignas(16) Pair { u64 count, inverse; };
constexpr int BLOCKS = 3, THREADS = 70;

__device__ Pair load(Pair* at) {
  Pair seen;
  asm volatile("{ .reg .b128 wide; ld.relaxed.gpu.b128 wide, [%2]; mov.b128 {%0, %1}, wide; }"
               : "=l"(seen.count), "=l"(seen.inverse) : "l"(at) : "memory");
  return seen;
}

__device__ void increment(Pair* at, u64 step, u64* torn) {
  Pair old = load(at), expected;
  do {
    expected = old;
    if (old.inverse != ~old.count) atomicAdd(torn, 1);
    old = atomicCAS(at, expected, Pair{old.count + step, ~(old.count + step)});
  } while (old.count != expected.count);
}

// Each thread also swaps its number into pairs[1], so the numbers that come out and the last one are all of them.
__global__ void count(Pair* pairs, u64* totals) {
  __shared__ Pair own;
  if (threadIdx.x == 0) own = {0, ~0ull};
  __syncthreads();
  increment(&own, 1, totals);
  __syncthreads();
  if (threadIdx.x % 10 == 0) increment(pairs, own.count, totals);
  Pair old = atomicExch(pairs + 1, Pair{u64(global_id() + 1), ~u64(global_id() + 1)});
  atomicAdd(totals, old.inverse != ~old.count), atomicAdd(totals + 1, old.count);
}

int main() {
  Dev<Pair> pairs(vector<Pair>(2, {0, ~0ull}));
  Dev<u64> totals(2, 0);
  count<<<BLOCKS, THREADS>>>(pairs, totals);
  SYNC();
  expect("torn", 0, totals.host()[0], 0);
  expect("count", 0, pairs.host()[0].count, BLOCKS * THREADS / 10 * THREADS);
  expect("swapped", 0, totals.host()[1] + pairs.host()[1].count, BLOCKS * THREADS * (BLOCKS * THREADS + 1) / 2);
  return verdict();
}
