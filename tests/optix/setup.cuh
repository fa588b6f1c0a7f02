// Contexts, pipelines and acceleration structures, in few words.
#pragma once
#include <array>
#include <fstream>
#include <sstream>
#include <string>

#include "check.cuh"
#include "host_api.cuh"
#include "launch.cuh"

#define OPTIX(...) succeed((__VA_ARGS__), #__VA_ARGS__)

enum : u32 { RAYGEN = 0x2421, MISS, EXCEPTION, HIT_GROUP, CALLABLES };
enum : u32 { TRIANGLES = 0x2141, CUSTOM, INSTANCES, INSTANCE_POINTERS, CURVES, SPHERES };
enum : u32 { QUADRATIC = 0x2501, CUBIC, LINEAR, CATMULL_ROM, SPHERE = 0x2506, BEZIER };
enum : u32 { BUILD = 0x2161, UPDATE };
enum : u32 { FLOAT3 = 0x2121, FLOAT2, HALF3, HALF2, SNORM3 };
enum : u32 { ALLOW_UPDATE = 1, ALLOW_COMPACTION = 2, FAST_TRACE = 4, RANDOM_VERTICES = 16 };
constexpr u32 USES_TRIANGLES = 1u << 31;

inline OptixDeviceContext context;
inline std::string logged;

inline void succeed(int status, const char* call) {
  if (status == 0) return;
  fprintf(stderr, "FAIL %s: %d: %s\n", call, status, logged.c_str());
  exit(2);
}

template <class... Version>
void start(Version... version) {
  CUDA(cudaFree(nullptr));
  OPTIX(optixInit(version...));
  OptixDeviceContextOptions options{[](u32, const char*, const char* message, void*) { logged = message; }, nullptr, 2};
  OPTIX(optixDeviceContextCreate(CUcontext{}, &options, &context));
}

// Nothing is freed before the program ends.
inline CUdeviceptr allocate(size_t bytes) {
  void* memory;
  CUDA(cudaMalloc(&memory, bytes + 1));
  CUDA(cudaMemset(memory, 0xcd, bytes));
  return CUdeviceptr(memory);
}

template <class T>
CUdeviceptr upload(const vector<T>& items) {
  CUdeviceptr copy = allocate(items.size() * sizeof(T));
  CUDA(cudaMemcpy((void*)copy, items.data(), items.size() * sizeof(T), cudaMemcpyDefault));
  return copy;
}

template <class T>
vector<T> download(CUdeviceptr array, size_t count) {
  vector<T> items(count);
  CUDA(cudaMemcpy(items.data(), (void*)array, count * sizeof(T), cudaMemcpyDefault));
  return items;
}

// Adds a line for each ray to the file that OPTIX_OUTCOMES names, if any, so that two libraries can be compared.
inline void note_outcomes(const char* what, const vector<Ray>& rays, const vector<Outcome>& outcomes, size_t step = 1) {
  static const char* path = getenv("OPTIX_OUTCOMES");
  static FILE* file = path ? fopen(path, "w") : nullptr;
  for (size_t i = 0; file && i < rays.size(); i += step) {
    Outcome got = outcomes[i];
    // Any hit can be the first.
    if (rays[i].flags & FIRST_HIT) got = {0, got.primitive == MISSED};
    fprintf(file, "%s\t%.9g\t%u %u %u %u\n", what, got.distance, got.primitive, got.instance, got.kind, got.label);
  }
}

// The array of one motion key.
inline const CUdeviceptr* key(CUdeviceptr array) { return new CUdeviceptr(array); }

inline OptixBuildInput triangle_input(const vector<float3>& vertices, u32 flags) {
  OptixBuildInput input{OptixBuildInputType(TRIANGLES)};
  auto& array = input.triangleArray;
  array.vertexBuffers = vertices.empty() ? nullptr : key(upload(vertices));
  array.numVertices = vertices.size();
  array.vertexFormat = OptixVertexFormat(FLOAT3);
  array.flags = new u32(flags);
  array.numSbtRecords = 1;
  return input;
}

// Each has a centre and a radius.
inline OptixBuildInput sphere_input(CUdeviceptr balls, u32 count) {
  OptixBuildInput input{OptixBuildInputType(SPHERES)};
  input.sphereArray = {key(balls), 16, count, key(balls + 12), 16, 0, new u32(0), 1};
  return input;
}

inline OptixBuildInput curve_input(u32 type, const vector<float4>& points, const vector<u32>& starts) {
  CUdeviceptr array = upload(points);
  OptixBuildInput input{OptixBuildInputType(CURVES)};
  input.curveArray = {
      OptixPrimitiveType(type), u32(starts.size()), key(array), u32(points.size()), 16, key(array + 12), 16};
  input.curveArray.indexBuffer = upload(starts);
  return input;
}

using Transform = std::array<float, 12>;

inline OptixBuildInput instance_input(const vector<OptixInstance>& instances, bool by_pointer) {
  OptixBuildInput input{OptixBuildInputType(by_pointer ? INSTANCE_POINTERS : INSTANCES)};
  CUdeviceptr array = upload(instances);
  vector<CUdeviceptr> pointers;
  for (size_t i = 0; i < instances.size(); i++) pointers.push_back(array + i * sizeof(OptixInstance));
  input.instanceArray = {by_pointer ? upload(pointers) : array, u32(instances.size())};
  return input;
}

inline OptixInstance instance_of(OptixTraversableHandle child, Transform transform, u32 id, u32 offset, u32 mask = 255,
                                 u32 flags = 0) {
  OptixInstance instance{{}, id, offset, mask, flags, child};
  std::copy(transform.begin(), transform.end(), instance.transform);
  return instance;
}

struct Structure {
  vector<OptixBuildInput> inputs;
  OptixAccelBuildOptions options{};
  OptixAccelBufferSizes sizes;
  CUdeviceptr scratch, output, compact_size = allocate(8);
  OptixTraversableHandle handle;

  Structure(vector<OptixBuildInput> inputs, u32 flags = RANDOM_VERTICES) : inputs(inputs) {
    options.buildFlags = flags | ALLOW_COMPACTION;
    options.operation = OptixBuildOperation(BUILD);
    OPTIX(optixAccelComputeMemoryUsage(context, &options, inputs.data(), inputs.size(), &sizes));
    scratch = allocate(sizes.tempSizeInBytes);
    output = allocate(sizes.outputSizeInBytes);
    OPTIX(build(BUILD));
  }

  int build(u32 operation, cudaStream_t stream = nullptr) {
    options.operation = OptixBuildOperation(operation);
    OptixAccelEmitDesc emission{compact_size, OptixAccelPropertyType(0x2181)};
    size_t scratch_bytes = operation == UPDATE ? sizes.tempUpdateSizeInBytes : sizes.tempSizeInBytes;
    return optixAccelBuild(context, stream, &options, inputs.data(), inputs.size(), scratch, scratch_bytes, output,
                           sizes.outputSizeInBytes, &handle, &emission, 1);
  }

  // Moves to a new buffer with `move`, and spoils the old one.
  template <class Move>
  void move_to(size_t bytes, Move move) {
    CUdeviceptr target = allocate(bytes);
    move(target);
    CUDA(cudaMemset((void*)output, 0xcd, sizes.outputSizeInBytes));
    output = target;
    sizes.outputSizeInBytes = bytes;
  }

  void compact() {
    size_t bytes = download<size_t>(compact_size, 1)[0];
    CHECK(bytes <= sizes.outputSizeInBytes);
    move_to(bytes, [&](CUdeviceptr to) { OPTIX(optixAccelCompact(context, CUstream{}, handle, to, bytes, &handle)); });
  }
};

struct alignas(16) Record {
  char header[32];
  u32 label;
};

inline std::string read_file(const char* path) { return (std::stringstream() << std::ifstream(path).rdbuf()).str(); }

struct Pipeline {
  OptixModuleCompileOptions module_options{};
  OptixPipelineCompileOptions options{};
  vector<OptixProgramGroup> groups;
  OptixPipeline handle;
  OptixShaderBindingTable table{};

  Pipeline(u32 primitive_flags, u32 graph_flags = 0, u32 exception_flags = 0) {
    options.traversableGraphFlags = graph_flags;
    options.numPayloadValues = options.numAttributeValues = 2;
    options.exceptionFlags = exception_flags;
    options.pipelineLaunchParamsVariableName = "parameters";
    options.usesPrimitiveTypeFlags = primitive_flags;
  }

  OptixModule module(const std::string& ptx) {
    OptixModule module;
    OPTIX(optixModuleCreate(context, &module_options, &options, ptx.data(), ptx.size(), nullptr, nullptr, &module));
    return module;
  }

  OptixModule built_in(u32 type, u32 build_flags) {
    OptixBuiltinISOptions built_in{OptixPrimitiveType(type), 0, build_flags | ALLOW_COMPACTION};
    OptixModule module;
    OPTIX(optixBuiltinISModuleGet(context, &module_options, &options, &built_in, &module));
    return module;
  }

  // Every kind of group starts as a hit group does. `third_module` is for a built-in intersection program.
  int try_group(u32 kind, OptixModule module, const char* first, const char* second = nullptr,
                const char* third = nullptr, OptixModule third_module = nullptr) {
    OptixProgramGroupDesc description{OptixProgramGroupKind(kind)};
    description.hitgroup = {first ? module : nullptr,      first, second ? module : nullptr, second,
                            third ? module : third_module, third};
    OptixProgramGroupOptions group_options{};
    OptixProgramGroup group;
    int status = optixProgramGroupCreate(context, &description, 1, &group_options, nullptr, nullptr, &group);
    if (status == 0) groups.push_back(group);
    return status;
  }

  template <class... Arguments>
  Record record(u32 label, Arguments... arguments) {
    OPTIX(try_group(arguments...));
    Record record{{}, label};
    OPTIX(optixSbtRecordPackHeader(groups.back(), &record));
    return record;
  }

  int try_link(u32 trace_depth) {
    OptixPipelineLinkOptions link_options{trace_depth};
    return optixPipelineCreate(context, &options, &link_options, groups.data(), groups.size(), nullptr, nullptr,
                               &handle);
  }

  void bind(Record raygen, vector<Record> misses, vector<Record> hit_groups, vector<Record> callables = {}) {
    table.raygenRecord = upload(vector{raygen});
    table.missRecordBase = upload(misses);
    table.missRecordCount = misses.size();
    table.hitgroupRecordBase = upload(hit_groups);
    table.hitgroupRecordCount = hit_groups.size();
    table.callablesRecordBase = callables.empty() ? 0 : upload(callables);
    table.callablesRecordCount = callables.size();
    table.missRecordStrideInBytes = table.hitgroupRecordStrideInBytes = table.callablesRecordStrideInBytes =
        sizeof(Record);
  }

  int launch(CUdeviceptr parameters, dim3 size, cudaStream_t stream = nullptr) {
    return optixLaunch(handle, stream, parameters, sizeof(Parameters), &table, size.x, size.y, size.z);
  }
};
