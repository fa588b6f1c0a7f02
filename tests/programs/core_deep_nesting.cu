// Long chains of tests that each skip the rest, or end the thread, as unrolled searches and checked indexing make.
#include "check.cuh"

constexpr int N = 256, STEPS = 200;

HD u32 step(u32 x) { return (x ^ x >> 11) * 2654435761u + 12345; }

HD u32 search(u32 x) {
#pragma unroll
  for (int k = 0; k < STEPS; k++) {
    if ((x = step(x)) < 30000000) break;
    x += k;
  }
  return step(x);
}

__global__ void skips(const u32* in, u32* out) { out[global_id()] = search(in[global_id()]); }

HD void run_until(u32 x, volatile u32* out) {
#pragma unroll
  for (int k = 0; k < STEPS; k++) {
    *out = x = step(x) + k;
    if (x < 30000000) return;
  }
}

__global__ void exits(const u32* in, u32* out) { run_until(in[global_id()], out + global_id()); }

int main() {
  auto in = random_vector<u32>(N);
  Dev<u32> d_in(in), skipped(N), exited(N);
  skips<<<2, N / 2>>>(d_in, skipped);
  exits<<<2, N / 2>>>(d_in, exited);
  SYNC();
  vector<u32> want_skipped(N), want_exited(N);
  for (int i = 0; i < N; i++) want_skipped[i] = search(in[i]), run_until(in[i], &want_exited[i]);
  expect("skips", skipped.host(), want_skipped);
  expect("exits", exited.host(), want_exited);
  return verdict();
}
