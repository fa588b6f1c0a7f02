// Threads that wait for one that fails end too, however they wait. Each case has a process, as a context does not survive.
#include <cooperative_groups.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cassert>
#include <cuda/barrier>

#include "check.cuh"

// The last thread of the first block raises the flag, so that the others get to their wait before that.
__global__ void on_a_flag(int victim, volatile int* flag) {
  if (global_id() == 63) {
    if (victim >= 0) __trap();
    *flag = 1;
  }
  while (!*flag) {}
}

__global__ void on_a_lock(int victim, int* lock) {
  while (atomicCAS(lock, 0, 1)) {}
  assert(global_id() != victim);
  atomicExch(lock, 0);
}

// The address moves on once a wait is over.
__global__ void on_each_flag_in_turn(int victim, volatile int* flags) {
  if (blockIdx.x != 0) return;
  for (int at = 0; at < threadIdx.x;) at += flags[at];
  if (threadIdx.x == victim) __trap();
  flags[threadIdx.x] = 1;
  __syncthreads();
}

__global__ void on_the_grid(int victim, int* out) {
  for (int round = 0; round < 3; round++) {
    if (round == 1 && global_id() == victim) __trap();
    cooperative_groups::this_grid().sync();
  }
  *out = 1;
}

#pragma nv_diag_suppress static_var_with_dynamic_init
__global__ void on_a_barrier_object(int victim, int* out) {
  __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
  if (threadIdx.x == 0) init(&barrier, blockDim.x);
  __syncthreads();
  if (global_id() == victim) __trap();
  barrier.arrive_and_wait();
  out[1 + global_id()] = 1;
}

__global__ void on_a_counted_barrier(int victim, int* out) {
  if (victim >= 0 && threadIdx.x < 32) __trap();
  asm volatile("bar.sync 1, 64;");
  out[1 + global_id()] = 1;
}

int run(const void* kernel, cudaError_t want) {
  int *memory, resident;  // Never freed.
  cudaDeviceProp device;
  CUDA(cudaMalloc(&memory, 1024));
  CUDA(cudaGetDeviceProperties(&device, 0));
  CUDA(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&resident, kernel, 64, 0));
  for (int victim : {-1, 0}) {
    void* arguments[] = {&victim, &memory};
    CUDA(cudaMemset(memory, 0, 1024));
    CUDA(cudaLaunchCooperativeKernel(kernel, std::min(2, resident * device.multiProcessorCount), 64, arguments));
    expect("synchronize", victim + 1, cudaDeviceSynchronize(), victim < 0 ? cudaSuccess : want);
  }
  return failures;
}

int main() {
  const void* kernels[] = {(void*)on_a_flag, (void*)on_a_lock, (void*)on_the_grid, (void*)on_a_barrier_object,
                           (void*)on_a_counted_barrier, (void*)on_each_flag_in_turn};
  for (size_t i = 0; i < std::size(kernels); i++) {
    if (fork() == 0) exit(run(kernels[i], i == 1 ? cudaErrorAssert : cudaErrorLaunchFailure));
    int status;
    wait(&status);
    expect("status of case", i, status, 0);
  }
  return verdict();
}
