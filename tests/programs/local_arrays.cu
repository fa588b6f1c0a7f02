// Local arrays on each side of the sizes at which drivers refuse them.
#include "check.cuh"

template <int WORDS>
HD u32 walk(u32 seed) {
  u32 words[WORDS], total = 0;
#pragma unroll 1
  for (int i = 0; i < WORDS; i++) words[i] = i * seed;
#pragma unroll 1
  for (int step = 0; step < 50; step++) total += words[(total * 7 + seed + step) % WORDS]++;
  return total;
}

template <int WORDS>
__global__ void each(u32* out) { out[global_id()] = walk<WORDS>(global_id()); }

template <int... WORDS>
void check() {
  auto one = [](auto kernel, auto host) {
    Dev<u32> out(80);
    kernel<<<2, 40>>>(out);
    SYNC();
    expect("walk", out.host(), generate<u32>(80, [host, id = 0]() mutable { return host(id++); }));
  };
  (one(each<WORDS>, walk<WORDS>), ...);
}

int main() {
  check<1000, 2048, 4104, 8200>();
  return verdict();
}
