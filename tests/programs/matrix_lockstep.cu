// A warp runs ldmatrix as one, so it sees its lanes' earlier stores and not their later ones, with no __syncwarp.
#include "check.cuh"

constexpr int WARPS = 2, ROUNDS = 3;

__global__ void pass_on(const u32* in, u32* out, int rounds) {
  __shared__ alignas(16) u32 tiles[WARPS][32];
  int lane = threadIdx.x % 32;
  u32* tile = tiles[threadIdx.x / 32];
  for (int round = 0; round < rounds; round++) {
    int at = round * blockDim.x + threadIdx.x;
    tile[31 - lane] = in[at];
    u32 row = __cvta_generic_to_shared(tile + lane % 8 * 4);
    asm volatile("ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%0}, [%1];" : "=r"(out[at]) : "r"(row) : "memory");
  }
}

int main() {
  auto in = random_vector<u32>(ROUNDS * WARPS * 32);
  Dev<u32> d_in(in), out(in.size());
  pass_on<<<1, WARPS * 32>>>(d_in, out, ROUNDS);
  SYNC();
  auto got = out.host();
  for (size_t i = 0; i < in.size(); i++) expect("fragment", i, got[i], in[i ^ 31]);
  return verdict();
}
