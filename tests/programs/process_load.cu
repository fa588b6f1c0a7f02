// Many threads mix launches, copies, events, graphs, callbacks and frees. Results are checked, and memory stays flat.
// An argument sets the rounds of each thread; a round is 21 calls.
// nvcc: --default-stream per-thread
#include <thread>

#include "check.cuh"

constexpr int THREADS = 16, N = 256;

__global__ void step(u32* data, u32 key) { data[global_id()] = data[global_id()] * 33 + key; }

void round_trip(u32 key) {
  u32 *data, calls = 0;
  cudaStream_t side;
  cudaEvent_t ready;
  cudaGraph_t graph;
  cudaGraphExec_t exec;
  auto want = generate<u32>(N, [&] { return key + u32(random_bits()); });
  vector<u32> got(N);
  CUDA(key % 2 ? cudaMalloc(&data, N * 4 << key % 7) : cudaMallocAsync(&data, N * 4 << key % 7, nullptr));
  CUDA(cudaStreamCreateWithFlags(&side, cudaStreamNonBlocking));
  CUDA(cudaEventCreateWithFlags(&ready, key % 3 ? cudaEventDisableTiming : 0));
  CUDA(cudaMemcpyAsync(data, want.data(), N * 4, cudaMemcpyHostToDevice));
  step<<<2, N / 2>>>(data, key);
  CUDA(cudaEventRecord(ready));
  CUDA(cudaStreamWaitEvent(side, ready));
  CUDA(cudaStreamBeginCapture(side, cudaStreamCaptureModeThreadLocal));
  step<<<2, N / 2, 0, side>>>(data, 7);
  CUDA(cudaLaunchHostFunc(side, [](void* calls) { ++*(u32*)calls; }, &calls));
  CUDA(cudaStreamEndCapture(side, &graph));
  CUDA(cudaGraphInstantiate(&exec, graph));
  for (int launch = 0; launch < 2; launch++) CUDA(cudaGraphLaunch(exec, side));
  CUDA(cudaGraphExecDestroy(exec));
  CUDA(cudaGraphDestroy(graph));
  CUDA(cudaMemcpyAsync(got.data(), data, N * 4, cudaMemcpyDeviceToHost, side));
  CUDA(cudaStreamSynchronize(side));
  CUDA(key % 2 ? cudaFree(data) : cudaFreeAsync(data, side));
  CUDA(cudaEventDestroy(ready));
  CUDA(cudaStreamDestroy(side));
  for (u32& x : want) x = ((x * 33 + key) * 33 + 7) * 33 + 7;
  expect("data", got, want);
  expect("calls", key, calls, 2);
}

long resident_pages_after(u32 rounds) {
  vector<std::thread> threads;
  for (u32 id = 0; id < THREADS; id++)
    threads.emplace_back([=] {
      for (u32 round = 0; round < rounds; round++) round_trip(id * rounds + round);
    });
  for (auto& thread : threads) thread.join();
  long size = 0, resident = 0;
  FILE* file = fopen("/proc/self/statm", "r");
  CHECK(fscanf(file, "%ld %ld", &size, &resident) == 2);
  fclose(file);
  return resident;
}

int main(int count, char** arguments) {
  u32 rounds = count > 1 ? atoi(arguments[1]) : 20;
  long warm = resident_pages_after(rounds / 4), end = resident_pages_after(rounds);
  printf("resident: %ld MiB warm, %ld MiB at the end\n", warm >> 8, end >> 8);
  CHECK(end - warm < 64 << 8);
  return verdict();
}
