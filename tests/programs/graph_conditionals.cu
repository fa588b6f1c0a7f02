// Conditional graph nodes: a loop whose body holds a switch and an if with an else, all decided by kernels.
#include "check.cuh"

using Condition = cudaGraphConditionalHandle;
struct State { u32 value, steps, trace; };

__global__ void decide(State* state, Condition parity, Condition remainder) {
  cudaGraphSetConditional(parity, state->value % 2);
  cudaGraphSetConditional(remainder, state->value % 3);
}
__global__ void scale(State* state, u32 factor, u32 addend, u32 divisor) { state->value = (state->value * factor + addend) / divisor; }
__global__ void note(State* state, u32 digit) { state->trace = state->trace * 5 + digit; }
__global__ void count(State* state, Condition again) {
  state->steps++;
  cudaGraphSetConditional(again, state->value != 1);
}

// Each of these adds a node after `last`, and makes it the last.
template <class... Arguments>
void add_kernel(cudaGraph_t graph, cudaGraphNode_t& last, void (*kernel)(Arguments...), std::common_type_t<Arguments>... arguments) {
  void* pointers[] = {&arguments...};
  cudaKernelNodeParams parameters = {(void*)kernel, 1, 1, 0, pointers};
  cudaGraphNode_t after = last;
  CUDA(cudaGraphAddKernelNode(&last, graph, &after, after != nullptr, &parameters));
}

cudaGraph_t* add_conditional(cudaGraph_t graph, cudaGraphNode_t& last, Condition condition, cudaGraphConditionalNodeType type, u32 bodies) {
  cudaGraphNodeParams parameters = {cudaGraphNodeTypeConditional};
  parameters.conditional = {condition, type, bodies};
  cudaGraphNode_t after = last;
  CUDA(cudaGraphAddNode(&last, graph, &after, nullptr, after != nullptr, &parameters));
  return parameters.conditional.phGraph_out;
}

int main() {
  Dev<u32> words(3);
  State* state = (State*)words.p;
  cudaGraph_t graph;
  cudaGraphExec_t exec;
  cudaGraphNode_t loop = nullptr, last = nullptr, inner[4] = {};
  Condition again, parity, remainder;
  CUDA(cudaGraphCreate(&graph, 0));
  CUDA(cudaGraphConditionalHandleCreate(&again, graph, 1, cudaGraphCondAssignDefault));
  cudaGraph_t body = *add_conditional(graph, loop, again, cudaGraphCondTypeWhile, 1);
  CUDA(cudaGraphConditionalHandleCreate(&parity, body));
  CUDA(cudaGraphConditionalHandleCreate(&remainder, body));
  add_kernel(body, last, decide, state, parity, remainder);
  cudaGraph_t* cases = add_conditional(body, last, remainder, cudaGraphCondTypeSwitch, 2);
  for (u32 i : {0, 1}) add_kernel(cases[i], inner[i], note, state, i + 1);
  cudaGraph_t* arms = add_conditional(body, last, parity, cudaGraphCondTypeIf, 2);
  add_kernel(arms[0], inner[2], scale, state, 3, 1, 1);
  add_kernel(arms[1], inner[3], scale, state, 1, 0, 2);
  add_kernel(body, last, count, state, again);
  CUDA(cudaGraphInstantiate(&exec, graph));

  for (u32 start : {6, 2, 27}) {
    State want = {start, 0, 0};
    CUDA(cudaMemcpy(state, &want, sizeof want, cudaMemcpyHostToDevice));
    CUDA(cudaGraphLaunch(exec, nullptr));
    for (u32& x = want.value; x != 1; want.steps++) {
      if (x % 3 < 2) want.trace = want.trace * 5 + x % 3 + 1;
      x = x % 2 ? x * 3 + 1 : x / 2;
    }
    expect("Collatz", words.host(), {1, want.steps, want.trace});
  }
  return verdict();
}
