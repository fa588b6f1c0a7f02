// The host watches and steers running work without synchronising, and an exit handler still has the device.
#include "check.cuh"

constexpr int N = 1 << 16, ROUNDS = 20;

__global__ void produce(u32* data, u32 round) { data[global_id()] = global_id() * round; }
__global__ void raise_flag(u32* flag, u32 round) { *flag = round; }
__global__ void await_flag(const volatile u32* flag, u32* out) {
  while (*flag == 0) {}
  *out = *flag;
}

// The two kernels touch different memory, yet the flag must not overtake the data.
void check_polling() {
  u32 *data, *flag;
  CUDA(cudaMallocHost(&data, N * 4));
  CUDA(cudaMallocHost(&flag, 4));
  *flag = 0;
  for (u32 round = 1; round <= ROUNDS; round++) {
    produce<<<N / 256, 256>>>(data, round);
    raise_flag<<<1, 1>>>(flag, round);
    while (__atomic_load_n(flag, __ATOMIC_ACQUIRE) != round) {}
    for (u32 i = 0; i < N; i++) expect("polled", i, data[i], i * round);
  }
}

void check_steering() {
  Dev<u32> flag(1, 0), out(1);
  cudaStream_t waiting, steering;
  CUDA(cudaStreamCreateWithFlags(&waiting, cudaStreamNonBlocking));
  CUDA(cudaStreamCreateWithFlags(&steering, cudaStreamNonBlocking));
  SYNC();
  await_flag<<<1, 1, 0, waiting>>>(flag, out);
  expect("query", 0, cudaStreamQuery(waiting), cudaErrorNotReady);
  u32 value = 42;
  CUDA(cudaMemcpyAsync(flag, &value, 4, cudaMemcpyHostToDevice, steering));
  CUDA(cudaStreamSynchronize(waiting));
  expect("steered", out.host(), {value});
}

u32* late;

void finish() {
  u32 got = 0;
  raise_flag<<<1, 1>>>(late, 7);
  CUDA(cudaMemcpy(&got, late, 4, cudaMemcpyDeviceToHost));
  expect("in an exit handler", 0, got, 7);
  int status = verdict();
  fflush(stdout);
  if (status != 0) _Exit(status);
}

int main() {
  CUDA(cudaMalloc(&late, 4));
  atexit(finish);
  check_polling();
  check_steering();
}
