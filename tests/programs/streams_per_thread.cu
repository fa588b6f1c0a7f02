// A thread's default stream is ordered against the legacy stream, and against no other.
// nvcc: --default-stream=per-thread
#include <future>
#include <thread>

#include "check.cuh"

constexpr int N = 4096;

HD u32 step(u32 x, u32 key) { return (x ^ x >> 15) * 2654435761u + key; }

__global__ void advance(u32* data, u32 key) { data[global_id()] = step(data[global_id()], key); }

struct Chain {
  vector<u32> want = random_vector<u32>(N);
  Dev<u32> data{want};

  void launch(cudaStream_t stream, u32 key) {
    advance<<<N / 128, 128, 0, stream>>>(data, key);
    CUDA(cudaGetLastError());
    for (u32& x : want) x = step(x, key);
  }
};

void await(void* released) { static_cast<std::future<void>*>(released)->wait(); }

int main() {
  Chain chain;
  cudaStream_t defaults[] = {nullptr, cudaStreamLegacy, cudaStreamPerThread};
  for (int i = 0; i < 12; i++) chain.launch(defaults[i % 3], i);
  expect("legacy stream", chain.data.host(), chain.want);

  cudaStream_t blocking;
  CUDA(cudaStreamCreate(&blocking));
  cudaEvent_t handover;
  CUDA(cudaEventCreate(&handover));
  cudaStream_t streams[] = {nullptr, blocking};
  for (int i = 0; i < 6; i++) {
    chain.launch(streams[i % 2], 100 + i);
    CUDA(cudaEventRecord(handover, streams[i % 2]));
    CUDA(cudaStreamWaitEvent(streams[1 - i % 2], handover));
  }
  expect("events", chain.data.host(), chain.want);

  std::promise<void> release;
  std::future<void> released = release.get_future();
  CUDA(cudaLaunchHostFunc(blocking, await, &released));
  chain.launch(nullptr, 7);
  expect("past a blocking stream that stands still", chain.data.host(), chain.want);
  release.set_value();
  SYNC();

  vector<std::thread> threads;
  for (int t = 0; t < 4; t++) {
    threads.emplace_back([t] {
      Chain own;
      for (int i = 0; i < 20; i++) own.launch(nullptr, t * 100 + i);
      expect("another thread", own.data.host(), own.want);
    });
  }
  for (auto& thread : threads) thread.join();
  return verdict();
}
