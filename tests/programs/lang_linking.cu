// Separately compiled units share functions, variables and templates, and keep their static ones apart.
// nvcc: -rdc=true -lineinfo linked/other.cu
#define STEP 10
#include "check.cuh"
#include "linked/shared.cuh"

__device__ int call_back(int x) { return weigh(x - 1) + private_step(x); }

__global__ void use(int* out) {
  int t = threadIdx.x;
  out[t] = weigh(t) + chosen(t) + weights[3];
  atomicAdd(&total, 1);
}

__global__ void count(int* out) { *out = counter<0>(); }

int calls = 0;
int host_weigh(int x) {
  const int values[] = {2, 3, 5, 7};
  calls++;
  return values[x % 4] + 1000 + (x > 4 ? host_weigh(x / 2 - 1) + x / 2 + 10 : 0);
}

int main() {
  Dev<int> out(41);
  use<<<1, 40>>>(out);
  count<<<1, 1>>>(out.p + 40);
  SYNC();
  auto got = out.host();
  for (int t = 0; t < 40; t++) expect("result", t, got[t], host_weigh(t) + t * t + 7);
  expect("calls", 0, got[40], calls);
  CUDA(cudaMemcpyFromSymbol(got.data(), total, 4));
  expect("total", 0, got[0], 45);
  return verdict();
}
