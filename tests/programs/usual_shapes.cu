// Launches in the shapes that `cuvee precompile` guesses from each kernel's code.
#include "check.cuh"

__global__ void single(int* total) { *total += 1; }
__global__ void row(int* total) { atomicAdd(total, threadIdx.x < 2); }
__global__ void tile(int* total) { atomicAdd(total, threadIdx.x + threadIdx.y < 2); }
__global__ void __launch_bounds__(96) bounded(int* total) { atomicAdd(total, threadIdx.x < 4); }

__device__ void reverse(int* total, int* cells) {
  cells[threadIdx.x] = threadIdx.x;
  __syncthreads();
  if (threadIdx.x == 0) *total += cells[blockDim.x - 1];
}

__global__ void staged(int* total) {
  __shared__ int cells[64];
  reverse(total, cells);
}

__global__ void dynamic(int* total) {
  extern __shared__ int cells[];
  reverse(total, cells);
}

int main() {
  Dev<int> total(1);
  CUDA(cudaMemset(total, 0, sizeof(int)));
  single<<<1, 1>>>(total);
  row<<<1, 128>>>(total);
  tile<<<1, dim3(16, 16)>>>(total);
  bounded<<<1, 96>>>(total);
  staged<<<1, 64>>>(total);
  dynamic<<<1, 256, 256 * sizeof(int)>>>(total);
  SYNC();
  expect("total", 0, total.host()[0], 1 + 2 + 3 + 4 + 63 + 255);
  return verdict();
}
