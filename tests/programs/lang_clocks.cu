// A loop that waits on a clock lasts as long as it asks to.
#include "check.cuh"

constexpr i64 DELAY = 50000;

__device__ i64 timer() {
  i64 now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now;
}

__global__ void wait_a_while(i64* elapsed) {
  i64 first_cycle = clock64(), first_tick = timer();
  while (clock64() - first_cycle < DELAY || timer() - first_tick < DELAY) {}
  elapsed[global_id()] = min(clock64() - first_cycle, timer() - first_tick);
}

int main() {
  Dev<i64> elapsed(40);
  wait_a_while<<<1, 40>>>(elapsed);
  for (i64 time : elapsed.host()) CHECK(time >= DELAY);
  return verdict();
}
