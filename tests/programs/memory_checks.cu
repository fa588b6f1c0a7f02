// `--check-memory` catches each kind of wild access, and keeps it from happening. Each case has a context of its own.
// cuvee-only
// env: CUVEE_CHECK_MEMORY=1
// stderr: kernel poke(char*, long), PTX line
// stderr: thread [5,0,0] of block [1,0,0] wrote 4 bytes at global address 0x
// stderr: 0 bytes after the allocation of 512 bytes at
// stderr: 4 bytes before the allocation of 512 bytes at
// stderr: across the end of the allocation of 510 bytes at
// stderr: 8 bytes into the allocation of 512 bytes at
// stderr: which had been freed
// stderr: 12 bytes into the allocation of 768 bytes at
// stderr: global address 0x0, far from any allocation
// stderr: not aligned to 4
// stderr: atomically updated 4 bytes at global address
// stderr: wrote 4 bytes at shared address 0x104, outside the block's shared memory
// stderr: read 4 bytes at shared address 0x400, outside
// stderr: outside the thread's local memory
// stderr: kernel constants(int, int*)
// stderr: kernel scan(int const*, int*)
#include "check.cuh"

__device__ bool is_culprit() { return blockIdx.x == 1 && threadIdx.x == 5; }

__global__ void poke(char* base, long offset) {
  if (is_culprit()) *(int*)(base + offset) = 7;
}

__global__ void count(int* base, int index) { atomicAdd(base + index, 1); }

// The others still meet the culprit at the barrier.
__global__ void share(int index, int* out) {
  extern __shared__ int cells[];
  cells[is_culprit() ? index : threadIdx.x] = 1;
  __syncthreads();
  out[threadIdx.x] = cells[0];
}

__global__ void generic(int which, int index, int* out) {
  __shared__ int common[8];
  int own[8] = {};
  common[threadIdx.x % 8] = 1;
  int* volatile spaces[] = {own, common, out};
  __syncthreads();
  int value = spaces[which][index];
  __syncthreads();
  out[threadIdx.x] = value;
}

__constant__ int weights[16];
__global__ void constants(int index, int* out) { *out = weights[index]; }

// Never finds what it looks for.
__global__ void scan(const int* in, int* out) {
  int i = 0;
  while (in[i] != 12345) i++;
  *out = i;
}

// Reads only the 6 bytes that there are.
__global__ void copy_tail(const char* in, int bytes, int* out) {
  __shared__ int4 staged;
  asm volatile("cp.async.ca.shared.global [%0], [%1], 16, %2; cp.async.wait_all;"
               :: "r"(u32(__cvta_generic_to_shared(&staged))), "l"(in), "r"(bytes) : "memory");
  *out = staged.y;
}

template <class T = int>
T* zeros(size_t bytes) {
  T* memory;
  CUDA(cudaMalloc(&memory, bytes));
  CUDA(cudaMemset(memory, 0, bytes));
  return memory;
}

template <class F>
void fails(const char* what, F run, cudaError_t error = cudaErrorIllegalAddress) {
  run();
  expect(what, 0, cudaDeviceSynchronize(), error);
  void* later;
  expect(what, 1, cudaMalloc(&later, 4), error);
  CUDA(cudaDeviceReset());
  cudaGetLastError();
}

void poke_at(void* base, long offset) { poke<<<2, 32>>>((char*)base, offset); }

int main() {
  poke_at(zeros(512), 508);
  share<<<2, 32, 260>>>(64, zeros(128));
  for (int which : {0, 1, 2}) generic<<<1, 32>>>(which, 7, zeros(128));
  constants<<<1, 1>>>(15, zeros(4));
  copy_tail<<<1, 1>>>(zeros<char>(6), 6, zeros(4));
  void* pooled;
  CUDA(cudaMallocAsync(&pooled, 64, 0));
  poke_at(pooled, 60);
  CUDA(cudaFreeAsync(pooled, 0));
  SYNC();

  fails("past the end", [] { int* first = zeros(512); zeros(512); poke_at(first, 512); });
  fails("before the start", [] { zeros(512); poke_at(zeros(512), -4); });
  fails("across the end", [] { poke_at(zeros(510), 508); });
  fails("freed", [] { int* old = zeros(512); CUDA(cudaFree(old)); zeros(512); poke_at(old, 8); });
  fails("freed in a stream", [&] {
    CUDA(cudaMallocAsync(&pooled, 768, 0));
    CUDA(cudaFreeAsync(pooled, 0));
    poke_at(pooled, 12);
  });
  fails("null", [] { poke_at(nullptr, 0); });
  fails("misaligned", [] { poke_at(zeros(512), 2); }, cudaErrorMisalignedAddress);
  fails("atomic", [] { count<<<1, 32>>>(zeros(512), 128); });
  fails("dynamic shared", [] { share<<<2, 32, 260>>>(65, zeros(128)); });
  fails("generic local", [] { generic<<<1, 32>>>(0, 256, zeros(128)); });
  fails("generic shared", [] { generic<<<1, 32>>>(1, 256, zeros(128)); });
  fails("constant", [] { constants<<<1, 1>>>(16, zeros(4)); });
  fails("endless", [] { scan<<<1, 1>>>(zeros(512), zeros(4)); });

  // The host can still read the memory where the wild store would have landed.
  int* pinned = (int*)aligned_alloc(4096, 4096);
  pinned[2] = 1;
  CUDA(cudaHostRegister(pinned, 8, 0));
  fails("suppressed", [&] {
    void* mapped;
    CUDA(cudaHostGetDevicePointer(&mapped, pinned, 0));
    poke_at(mapped, 8);
  });
  expect("suppressed", 2, pinned[2], 1);
  return verdict();
}
