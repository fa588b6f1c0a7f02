// A kernel may be given the host's own pointers to registered memory, alone or in a struct, the end of a range included.
#include "check.cuh"

constexpr int N = 2048;
struct Range { u32 *begin, *end; };

__global__ void accumulate(const u32* from, Range to) {
  for (u32* at = to.begin + threadIdx.x; at < to.end; at += blockDim.x) *at += from[at - to.begin];
}

int main() {
  auto want = random_vector<u32>(N);
  u32* words = (u32*)aligned_alloc(4096, N * 4);
  std::copy(want.begin(), want.end(), words);
  CUDA(cudaHostRegister(words, N * 4, cudaHostRegisterDefault));
  accumulate<<<1, 64>>>(words, {words + N / 2, words + N});
  SYNC();
  for (int i = 0; i < N / 2; i++) want[N / 2 + i] += want[i];
  expect("words", vector<u32>(words, words + N), want);
  CUDA(cudaHostUnregister(words));
  return verdict();
}
