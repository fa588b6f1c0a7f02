// The smallest source whose images hold code, data and a call.
__device__ int table[2] = {1, 2};
__device__ __noinline__ int pick(int index) { return table[index & 1]; }
__global__ void fill(int* out) { out[threadIdx.x] = pick(threadIdx.x); }
