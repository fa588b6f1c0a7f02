// Shared memory that is a little larger than a device's, so that accesses fall on both sides of the boundary.
// nvcc: -Xcompiler=-fno-strict-aliasing
#include "check.cuh"

extern __shared__ __align__(16) u32 cells[];

HD u32 initial(int block, int index) { return index * 2654435761u + block; }

// Loads at constant distances and of each width, between stores that change what they see.
HD u32 gather(u32* words, int index) {
  u32 total = words[index] + 3 * words[index + 1] + 5 * words[index + 300] + 7 * ((u16*)words)[2 * index + 1001];
  uint4 wide = *(uint4*)&words[index / 4 * 4 + 600];
  return total + wide.x + 11 * wide.w + ((u8*)words)[4 * index + 2];
}

constexpr int REACH = 604;

template <bool ATOMIC>
__global__ void sweep(int count, u32* out) {
  for (int i = threadIdx.x; i < count; i += blockDim.x) cells[i] = initial(blockIdx.x, i);
  __syncthreads();
  for (int i = threadIdx.x; i < count; i += blockDim.x) {
    if (ATOMIC) atomicAdd(&cells[count - 1 - i], 1 << 8);
    else ((u8*)cells)[4 * (count - 1 - i) + 1] += 1;
  }
  __syncthreads();
  for (int i = threadIdx.x; i < count - REACH; i += blockDim.x) out[blockIdx.x * count + i] = gather(cells, i);
}

template <bool ATOMIC>
void check(int kibibytes) {
  const int count = kibibytes * 256, blocks = 3;
  vector<u32> want(blocks * count, POISON), words(count);
  for (int block = 0; block < blocks; block++) {
    for (int i = 0; i < count; i++) {
      u32 word = initial(block, i);
      words[i] = ATOMIC ? word + 0x100 : word & ~0xff00 | word + 0x100 & 0xff00;
    }
    for (int i = 0; i < count - REACH; i++) want[block * count + i] = gather(words.data(), i);
  }
  Dev<u32> out(want.size());
  CUDA(cudaFuncSetAttribute(sweep<ATOMIC>, cudaFuncAttributeMaxDynamicSharedMemorySize, 4 * count));
  sweep<ATOMIC><<<blocks, 96, 4 * count>>>(count, out);
  expect(ATOMIC ? "with atomics" : "plain", out.host(), want);
}

int main() {
  for (int kibibytes : {56, 96}) check<false>(kibibytes), check<true>(kibibytes);
  return verdict();
}
