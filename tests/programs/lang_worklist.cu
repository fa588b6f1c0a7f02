// A loop whose end depends on local memory, and that may print, waits for no other thread.
#include "check.cuh"

HD u32 leaves(u32 root) {
  u32 pending[40], count = 0, total = 0;
  for (pending[count++] = root; count != 0;) {
    u32 node = pending[--count];
    if (node < 2) total++;
    else if (count + 2 > 40) printf("no room for %u\n", node);
    else pending[count++] = node - 1, pending[count++] = node - 2;
  }
  return total;
}

__global__ void count_leaves(u32* out) { out[global_id()] = leaves(global_id() % 12); }

int main() {
  Dev<u32> out(128);
  count_leaves<<<2, 64>>>(out);
  expect("leaves", out.host(), generate<u32>(128, [id = 0]() mutable { return leaves(id++ % 12); }));
  return verdict();
}
