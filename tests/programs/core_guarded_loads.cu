// A load that no thread reaches never happens, even when its address is the same in every thread.
#include "check.cuh"

struct Link {
  const Link* next;
  u32 value;
};

__global__ void optional_bias(const u32* bias, u32* out) { out[global_id()] = global_id() + (bias ? *bias : 7); }

__global__ void unreached(const u32* wild, int limit, u32* out) {
  u32 x = 3;
  if (global_id() > limit) x = *wild;
  out[global_id()] = x;
}

__global__ void walk(const Link* link, u32* out) {
  u32 sum = 0;
  for (u32 k = 0; k < blockIdx.x; k++) link = link->next;
  for (; link; link = link->next) {
    if (threadIdx.x < link->value) break;
    sum += link->next ? link->next->value : 100;
  }
  out[global_id()] = sum;
}

int main() {
  Dev<u32> out(64);
  optional_bias<<<2, 32>>>(nullptr, out);
  SYNC();
  u32 next = 7;
  expect("optional", out.host(), generate<u32>(64, [&] { return next++; }));

  unreached<<<2, 32>>>((const u32*)64, 64, out);
  SYNC();
  expect("unreached", out.host(), vector<u32>(64, 3));

  Dev<Link> links(2);
  const Link chain[] = {{links.p + 1, 0}, {nullptr, 20}};
  CUDA(cudaMemcpy(links, chain, sizeof chain, cudaMemcpyHostToDevice));
  Dev<u32> sums(96);
  walk<<<3, 32>>>(links, sums);
  SYNC();
  vector<u32> want;
  for (u32 i = 0; i < 96; i++) want.push_back((i < 32 ? 20 : 0) + (i < 64 && i % 32 >= 20 ? 100 : 0));
  expect("walk", sums.host(), want);
  return verdict();
}
