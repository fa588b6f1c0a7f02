// The graph API, driven as cudnn-frontend drives it.
#pragma once
#include "dnn.cuh"

struct Node {
  cudnnBackendDescriptor_t descriptor;
  explicit Node(cudnnBackendDescriptorType_t type) { DNN(cudnnBackendCreateDescriptor(type, &descriptor)); }

  template <class T>
  Node& set(int name, cudnnBackendAttributeType_t type, const vector<T>& values) {
    DNN(cudnnBackendSetAttribute(descriptor, cudnnBackendAttributeName_t(name), type, values.size(), values.data()));
    return *this;
  }
  template <class T>
  Node& set(int name, cudnnBackendAttributeType_t type, T value) {
    return set(name, type, vector<T>{value});
  }
  Node& set(int name, const Sizes& values) {
    return set(name, CUDNN_TYPE_INT64, vector<i64>(values.begin(), values.end()));
  }
  Node& set(int name, Node child) { return set(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, child.descriptor); }

  Node done() {
    DNN(cudnnBackendFinalize(descriptor));
    return *this;
  }
};

struct Graph {
  vector<cudnnBackendDescriptor_t> operations;
  vector<i64> ids;
  vector<void*> pointers;
  int last_id = 0;

  // Without a pointer it is virtual, and has the type of the sums.
  Node tensor(const Tensor& like, void* pointer) { return tensor(like, pointer, like.sizes, like.strides); }
  Node tensor(const Tensor& like, void* pointer, const Sizes& sizes, const Sizes& strides) {
    if (pointer) ids.push_back(last_id + 1), pointers.push_back(pointer);
    return Node(CUDNN_BACKEND_TENSOR_DESCRIPTOR)
        .set(CUDNN_ATTR_TENSOR_DATA_TYPE, CUDNN_TYPE_DATA_TYPE, (pointer ? like.type : sums_of(like.type)).id)
        .set(CUDNN_ATTR_TENSOR_DIMENSIONS, sizes)
        .set(CUDNN_ATTR_TENSOR_STRIDES, strides)
        .set(CUDNN_ATTR_TENSOR_UNIQUE_ID, Sizes{++last_id})
        .set(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, Sizes{like.start ? like.type.bytes : 16})
        .set(CUDNN_ATTR_TENSOR_IS_VIRTUAL, CUDNN_TYPE_BOOLEAN, u8(!pointer))
        .done();
  }
  Node tensor(const Tensor& stored) { return tensor(stored, stored.data); }

  // Each operation gives its result.
  Node pointwise(cudnnPointwiseMode_t mode, const vector<Node>& operands, Node result, int axis = 0) {
    Node function(CUDNN_BACKEND_POINTWISE_DESCRIPTOR);
    function.set(CUDNN_ATTR_POINTWISE_MODE, CUDNN_TYPE_POINTWISE_MODE, mode);
    function.set(CUDNN_ATTR_POINTWISE_MATH_PREC, CUDNN_TYPE_DATA_TYPE, CUDNN_DATA_FLOAT);
    if (mode == CUDNN_POINTWISE_GEN_INDEX) function.set(CUDNN_ATTR_POINTWISE_AXIS, Sizes{axis});
    Node operation(CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR);
    operation.set(CUDNN_ATTR_OPERATION_POINTWISE_PW_DESCRIPTOR, function.done());
    const int names[] = {CUDNN_ATTR_OPERATION_POINTWISE_XDESC, CUDNN_ATTR_OPERATION_POINTWISE_BDESC,
                         CUDNN_ATTR_OPERATION_POINTWISE_TDESC};
    for (size_t i = 0; i < operands.size(); i++) operation.set(names[i], operands[i]);
    operations.push_back(operation.set(CUDNN_ATTR_OPERATION_POINTWISE_YDESC, result).done().descriptor);
    return result;
  }

  Node product(Node a, Node b, Node result) {
    Node method(CUDNN_BACKEND_MATMUL_DESCRIPTOR);
    method.set(CUDNN_ATTR_MATMUL_COMP_TYPE, CUDNN_TYPE_DATA_TYPE, CUDNN_DATA_FLOAT);
    Node operation(CUDNN_BACKEND_OPERATION_MATMUL_DESCRIPTOR);
    operation.set(CUDNN_ATTR_OPERATION_MATMUL_DESC, method.done());
    operation.set(CUDNN_ATTR_OPERATION_MATMUL_ADESC, a).set(CUDNN_ATTR_OPERATION_MATMUL_BDESC, b);
    operations.push_back(operation.set(CUDNN_ATTR_OPERATION_MATMUL_CDESC, result).done().descriptor);
    return result;
  }

  Node reduction(cudnnReduceTensorOp_t op, Node x, Node result) {
    Node method(CUDNN_BACKEND_REDUCTION_DESCRIPTOR);
    method.set(CUDNN_ATTR_REDUCTION_OPERATOR, CUDNN_TYPE_REDUCTION_OPERATOR_TYPE, op);
    method.set(CUDNN_ATTR_REDUCTION_COMP_TYPE, CUDNN_TYPE_DATA_TYPE, CUDNN_DATA_FLOAT);
    Node operation(CUDNN_BACKEND_OPERATION_REDUCTION_DESCRIPTOR);
    operation.set(CUDNN_ATTR_OPERATION_REDUCTION_DESC, method.done()).set(CUDNN_ATTR_OPERATION_REDUCTION_XDESC, x);
    operations.push_back(operation.set(CUDNN_ATTR_OPERATION_REDUCTION_YDESC, result).done().descriptor);
    return result;
  }

  Node reshape(Node x, Node result) {
    Node operation(CUDNN_BACKEND_OPERATION_RESHAPE_DESCRIPTOR);
    operation.set(CUDNN_ATTR_OPERATION_RESHAPE_XDESC, x).set(CUDNN_ATTR_OPERATION_RESHAPE_YDESC, result);
    operations.push_back(operation.done().descriptor);
    return result;
  }

  Node whole() {
    Node graph(CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR);
    graph.set(CUDNN_ATTR_OPERATIONGRAPH_HANDLE, CUDNN_TYPE_HANDLE, handle());
    return graph.set(CUDNN_ATTR_OPERATIONGRAPH_OPS, CUDNN_TYPE_BACKEND_DESCRIPTOR, operations).done();
  }

  // The configurations that the heuristics offer, but for those that round their inputs.
  vector<Node> configurations(bool is_f32) {
    const Node graph = whole();
    vector<Node> found;
    for (auto mode : {CUDNN_HEUR_MODE_INSTANT, CUDNN_HEUR_MODE_FALLBACK}) {
      Node heuristic(CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR);
      heuristic.set(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, graph)
          .set(CUDNN_ATTR_ENGINEHEUR_MODE, CUDNN_TYPE_HEUR_MODE, mode);
      if (cudnnBackendFinalize(heuristic.descriptor) != CUDNN_STATUS_SUCCESS) continue;
      for (Node configuration :
           children(heuristic, CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_BACKEND_ENGINECFG_DESCRIPTOR)) {
        if (!is_f32 || !uses_units(configuration)) found.push_back(configuration);
      }
    }
    return found;
  }

  static vector<Node> children(Node parent, cudnnBackendAttributeName_t name, cudnnBackendDescriptorType_t type) {
    int64_t count = 0;
    DNN(cudnnBackendGetAttribute(parent.descriptor, name, CUDNN_TYPE_BACKEND_DESCRIPTOR, 0, &count, nullptr));
    vector<Node> nodes;
    for (int64_t i = 0; i < count; i++) nodes.emplace_back(type);
    DNN(cudnnBackendGetAttribute(parent.descriptor, name, CUDNN_TYPE_BACKEND_DESCRIPTOR, count, &count, nodes.data()));
    return {nodes.begin(), nodes.begin() + count};
  }

  static bool uses_units(Node configuration) {
    Node engine(CUDNN_BACKEND_ENGINE_DESCRIPTOR);
    int64_t count = 0;
    DNN(cudnnBackendGetAttribute(configuration.descriptor, CUDNN_ATTR_ENGINECFG_ENGINE, CUDNN_TYPE_BACKEND_DESCRIPTOR,
                                 1, &count, &engine.descriptor));
    cudnnBackendNumericalNote_t notes[CUDNN_NUMERICAL_NOTE_TYPE_COUNT];
    DNN(cudnnBackendGetAttribute(engine.descriptor, CUDNN_ATTR_ENGINE_NUMERICAL_NOTE, CUDNN_TYPE_NUMERICAL_NOTE,
                                 CUDNN_NUMERICAL_NOTE_TYPE_COUNT, &count, notes));
    return std::count(notes, notes + count, CUDNN_NUMERICAL_NOTE_TENSOR_CORE);
  }

  cudnnStatus_t execute(Node plan, u8* workspace) {
    Node pack(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR);
    pack.set(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, CUDNN_TYPE_INT64, ids);
    pack.set(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR, pointers);
    pack.set(CUDNN_ATTR_VARIANT_PACK_WORKSPACE, CUDNN_TYPE_VOID_PTR, workspace).done();
    return cudnnBackendExecute(handle(), plan.descriptor, pack.descriptor);
  }

  // As XLA does it when it does not tune: with engine 0, and for a workspace a pointer to other data.
  void run_untuned() {
    Node engine(CUDNN_BACKEND_ENGINE_DESCRIPTOR), configuration(CUDNN_BACKEND_ENGINECFG_DESCRIPTOR);
    engine.set(CUDNN_ATTR_ENGINE_OPERATION_GRAPH, whole()).set(CUDNN_ATTR_ENGINE_GLOBAL_INDEX, Sizes{0});
    configuration.set(CUDNN_ATTR_ENGINECFG_ENGINE, engine.done()).done();
    Node plan(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR);
    Dev<u8> other(1 << 16, 0);
    DNN(execute(plan.set(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, configuration).done(), other));
    expect("other data", other.host(), vector<u8>(other.n));
  }

  // Tries each configuration until one runs, and gives the last status.
  cudnnStatus_t run(bool is_f32) {
    cudnnStatus_t status = CUDNN_STATUS_NOT_SUPPORTED;
    for (Node configuration : configurations(is_f32)) {
      Node plan(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR);
      plan.set(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, configuration);
      if ((status = cudnnBackendFinalize(plan.descriptor))) continue;
      int64_t bytes = 0;
      DNN(cudnnBackendGetAttribute(plan.descriptor, CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, CUDNN_TYPE_INT64, 1,
                                   nullptr, &bytes));
      Dev<u8> workspace(bytes + 1, 0xff);
      if (!(status = execute(plan, workspace))) break;
    }
    return status;
  }
};
