// While kernels wait for the host, asynchronous calls return, and other streams go on as far as the device says they can.
// A call that waited would hang the program.
#include <unistd.h>

#include "driver.cuh"

__global__ void gate(const volatile int* open) {
  while (!*open) {}
}
__global__ void gate_by_atomics(int* open) {
  while (!atomicAdd_system(open, 0)) {}
}
__global__ void add(int* total) { atomicAdd(total, 1); }
__global__ void do_nothing() {}
__global__ void decide(cudaGraphConditionalHandle condition) { cudaGraphSetConditional(condition, 1); }

volatile int* is_open;

// The first round loads the kernels, which may wait for the device.
template <class Work>
void behind_gates(const vector<cudaStream_t>& gated, Work work) {
  for (int open : {1, 1, 0}) {
    *is_open = open;
    for (cudaStream_t stream : gated) gate<<<1, 1, 0, stream>>>(is_open);
    work();
    *is_open = 1;
    SYNC();
  }
}

cudaGraphExec_t conditional_addition(int* total) {
  cudaGraph_t graph;
  cudaGraphConditionalHandle condition;
  CUDA(cudaGraphCreate(&graph, 0));
  CUDA(cudaGraphConditionalHandleCreate(&condition, graph));
  auto add_kernel = [](cudaGraph_t graph, void* kernel, void* argument) {
    cudaGraphNode_t node;
    cudaKernelNodeParams parameters{kernel, dim3(1), dim3(1), 0, &argument};
    CUDA(cudaGraphAddKernelNode(&node, graph, nullptr, 0, &parameters));
    return node;
  };
  cudaGraphNode_t first = add_kernel(graph, (void*)decide, &condition), second;
  cudaGraphNodeParams branch{cudaGraphNodeTypeConditional};
  branch.conditional = {condition, cudaGraphCondTypeIf, 1};
  CUDA(cudaGraphAddNode(&second, graph, &first, nullptr, 1, &branch));
  add_kernel(branch.conditional.phGraph_out[0], (void*)add, &total);
  cudaGraphExec_t executable;
  CUDA(cudaGraphInstantiate(&executable, graph));
  return executable;
}

int main() {
  vector<cudaStream_t> busy(4);
  cudaStream_t free_stream;
  for (cudaStream_t& stream : busy) CUDA(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  CUDA(cudaStreamCreateWithFlags(&free_stream, cudaStreamNonBlocking));
  int* pinned;
  CUDA(cudaHostAlloc(&is_open, 4, cudaHostAllocMapped));
  CUDA(cudaMallocHost(&pinned, 4));
  cudaEvent_t event;
  CUDA(cudaEventCreate(&event));
  Dev<int> total(1, 0);

  cudaGraphExec_t executable = conditional_addition(total);
  behind_gates({busy[0]}, [&] { CUDA(cudaGraphLaunch(executable, busy[0])); });
  expect("conditional nodes", total.host(), {3});

  CUcontext context = ASK(CUcontext, cuCtxGetCurrent);
  behind_gates({busy[0]}, [&] {
    OK(cuCtxRecordEvent, context, event);
    OK(cuCtxWaitEvent, context, event);
    add<<<1, 1, 0, free_stream>>>(total);
    if (!*is_open) expect("after the context's event", 0, cudaStreamQuery(free_stream), cudaErrorNotReady);
    cudaGetLastError();
  });

  // Nothing that the last round is the first to do may wait: a new shape of block, and the end of a graph's memory.
  behind_gates({busy[0]}, [&] {
    if (!*is_open) usleep(10000);
    do_nothing<<<1, *is_open ? 1 : 2, 0, busy[0]>>>();
  });
  cudaGraph_t graph;
  void* memory;
  CUDA(cudaStreamBeginCapture(free_stream, cudaStreamCaptureModeRelaxed));
  CUDA(cudaMallocAsync(&memory, 256, free_stream));
  CUDA(cudaFreeAsync(memory, free_stream));
  CUDA(cudaStreamEndCapture(free_stream, &graph));
  behind_gates({busy[0]}, [&] {
    if (!*is_open) CUDA(cudaGraphDestroy(graph));
  });

  // Work that came before a gate is seen to finish.
  behind_gates({}, [&] {
    for (int launch = 0; launch < 10; launch++) add<<<1, 1, 0, busy[0]>>>(total);
    CUDA(cudaEventRecord(event, busy[0]));
    gate_by_atomics<<<1, 1, 0, busy[0]>>>((int*)is_open);
    CUDA(cudaEventSynchronize(event));
    // By then the kernel has seen that the gate is shut.
    usleep(10000);
    // An atomic that crosses the bus may put the old value back.
    do *is_open = 1;
    while (cudaStreamQuery(busy[0]) == cudaErrorNotReady);
    cudaGetLastError();
  });
  expect("additions", total.host(), {36});

  int copy_engines;
  CUDA(cudaDeviceGetAttribute(&copy_engines, cudaDevAttrAsyncEngineCount, 0));
  behind_gates(copy_engines ? busy : vector<cudaStream_t>(), [&] {
    *pinned = 0;
    CUDA(cudaEventRecord(event, free_stream));
    CUDA(cudaMemcpyAsync(pinned, total, 4, cudaMemcpyDefault, free_stream));
    CUDA(cudaStreamSynchronize(free_stream));
    expect("copied beside busy streams", 0, *pinned, 36);
    expect("copied to pageable memory", total.host(), {36});
  });

  int overlaps;
  CUDA(cudaDeviceGetAttribute(&overlaps, cudaDevAttrConcurrentKernels, 0));
  behind_gates(overlaps ? busy : vector<cudaStream_t>(), [&] {
    add<<<1, 1, 0, free_stream>>>(total);
    CUDA(cudaStreamSynchronize(free_stream));
  });
  expect("added beside busy streams", total.host(), {39});
  return verdict();
}
