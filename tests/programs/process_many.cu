// A program holds many allocations, streams, events or graph nodes at once, uses each, and frees them out of order.
// An argument chooses one kind, and COUNT in the environment how many.
#include <string>

#include "check.cuh"

__global__ void add(u32* total, u32 amount) { atomicAdd(total, amount); }

// Every other one, and then the rest.
template <class T, class Free>
void free_all(const vector<T>& objects, Free release) {
  for (size_t first : {1, 0})
    for (size_t i = first; i < objects.size(); i += 2) CUDA(release(objects[i]));
}

void allocations(u32 count, u32* total) {
  vector<u32*> pointers(count);
  for (u32 i = 0; i < count; i++) CUDA(cudaMalloc(&pointers[i], 64 << i % 6));
  for (u32 i = 0; i < count; i++) CUDA(cudaMemsetAsync(pointers[i], i % 251, 4));
  for (u32 i = 0; i < count; i += count / 16 + 1) {
    u32 word;
    CUDA(cudaMemcpy(&word, pointers[i], 4, cudaMemcpyDeviceToHost));
    expect("word", i, word, i % 251 * 0x01010101);
  }
  add<<<1, 1>>>(total, count);
  free_all(pointers, cudaFree);
}

void streams(u32 count, u32* total) {
  vector<cudaStream_t> all(count);
  for (auto& stream : all) CUDA(cudaStreamCreate(&stream));
  for (auto stream : all) add<<<1, 1, 0, stream>>>(total, 1);
  for (auto stream : all) CUDA(cudaStreamSynchronize(stream));
  free_all(all, cudaStreamDestroy);
}

void events(u32 count, u32* total) {
  vector<cudaEvent_t> all(count);
  for (auto& event : all) CUDA(cudaEventCreate(&event));
  for (auto event : all) CUDA(cudaEventRecord(event));
  add<<<1, 1>>>(total, count);
  for (auto event : all) CUDA(cudaEventSynchronize(event));
  free_all(all, cudaEventDestroy);
}

void graph_nodes(u32 count, u32* total) {
  cudaGraph_t graph;
  cudaGraphExec_t exec;
  CUDA(cudaStreamBeginCapture(cudaStreamPerThread, cudaStreamCaptureModeGlobal));
  for (u32 i = 0; i < count; i++) add<<<1, 1, 0, cudaStreamPerThread>>>(total, 1);
  CUDA(cudaStreamEndCapture(cudaStreamPerThread, &graph));
  CUDA(cudaGraphInstantiate(&exec, graph));
  CUDA(cudaGraphLaunch(exec, cudaStreamPerThread));
  CUDA(cudaGraphExecDestroy(exec));
  CUDA(cudaGraphDestroy(graph));
}

int main(int arguments, char** argument) {
  const std::pair<std::string, void (*)(u32, u32*)> kinds[] = {
      {"allocations", allocations}, {"streams", streams}, {"events", events}, {"graph_nodes", graph_nodes}};
  u32 count = getenv("COUNT") ? atoi(getenv("COUNT")) : 300;
  for (auto& [name, hold] : kinds) {
    if (arguments > 1 && name != argument[1]) continue;
    Dev<u32> total(1, 0);
    hold(count, total);
    SYNC();
    expect(name.c_str(), total.host(), {count});
  }
  return verdict();
}
