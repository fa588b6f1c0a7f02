// A tree of calls with far too many paths to inline, with a barrier at its leaves.
#include "check.cuh"

constexpr int DEPTH = 18, THREADS = 64;

// `path` is the same in every thread, and `x` is not.
template <int LEVEL>
__device__ __noinline__ u32 descend(u32 path, u32 x) {
  if constexpr (LEVEL == 0) {
    __shared__ u32 exchanged[THREADS];
    exchanged[threadIdx.x] = x;
    __syncthreads();
    return exchanged[THREADS - 1 - threadIdx.x];
  } else {
    return path & 1 ? descend<LEVEL - 1>(path / 2, x + LEVEL) * 3 + x : descend<LEVEL - 1>(path / 2, x * 5) ^ x;
  }
}

__global__ void start(u32 path, u32* values) { values[threadIdx.x] = descend<DEPTH>(path, values[threadIdx.x]); }

u32 expected(int level, u32 path, u32 x, u32 other) {
  if (level == 0) return other;
  if (path & 1) return expected(level - 1, path / 2, x + level, other + level) * 3 + x;
  return expected(level - 1, path / 2, x * 5, other * 5) ^ x;
}

int main() {
  for (u32 path : random_vector<u32>(3)) {
    auto in = random_vector<u32>(THREADS);
    Dev<u32> values(in);
    start<<<1, THREADS>>>(path, values);
    auto got = values.host();
    for (int t = 0; t < THREADS; t++) expect("value", t, got[t], expected(DEPTH, path, in[t], in[THREADS - 1 - t]));
  }
  return verdict();
}
