// Recursion, callables, exceptions, hit objects, streams and wrong calls.
// The arguments are the PTX of call_programs.cu and of hit_programs.cu. With a third, it leaves out the wrong calls,
// whose messages are cuvee's own.
// nvcc: -std=c++17
#include "setup.cuh"

enum : int { INVALID_VALUE = 7001, INVALID_CONTEXT = 7051, INVALID_INPUT = 7200, NOT_SUPPORTED = 7800 };
constexpr u32 WALLS = 20, TRACE_DEPTH = 24, POINTS = 40;
// The labels of the records.
constexpr u32 START = 2, WALL = 7, SKY = 11, CATCH = 500, ADD = 30, NEST = 5;
// Geometry whose any-hit program is called once for each hit.
constexpr u32 SINGLE_ANY_HIT = 2;

OptixBuildInput walls() {
  vector<float3> vertices;
  for (float z = 1; z <= WALLS; z++) vertices.insert(vertices.end(), {{-1, -1, z}, {3, -1, z}, {-1, 3, z}});
  return triangle_input(vertices, SINGLE_ANY_HIT);
}

// What `follow` gives on the device.
u32 sum_from(u32 wall, u32 left) {
  if (wall >= WALLS) return SKY;
  return 3 * (left == 0 ? 0 : sum_from(wall + 1, left - 1)) + wall + 100 * left + WALL;
}

struct Caller : Pipeline {
  Structure scene{{walls()}};
  Record recurse, shadow, call, thrower, hit_object;

  Caller(char** paths, u32 trace_depth) : Pipeline(USES_TRIANGLES, 1, /* trace depth and user */ 6) {
    OptixModule programs = module(read_file(paths[0])), others = module(read_file(paths[1]));
    recurse = record(START, RAYGEN, programs, "__raygen__recurse");
    shadow = record(START, RAYGEN, programs, "__raygen__shadow");
    call = record(START, RAYGEN, programs, "__raygen__call");
    thrower = record(START, RAYGEN, programs, "__raygen__throw");
    hit_object = record(START, RAYGEN, programs, "__raygen__hit_object");
    bind(recurse, {record(SKY, MISS, programs, "__miss__label"), record(0, MISS, others, "__miss__note")},
         {record(WALL, HIT_GROUP, programs, "__closesthit__recurse", "__anyhit__count")},
         {record(ADD, CALLABLES, programs, "__direct_callable__add"),
          record(NEST, CALLABLES, programs, "__direct_callable__nest", "__continuation_callable__trace")});
    table.exceptionRecord = upload(vector{record(CATCH, EXCEPTION, programs, "__exception__note")});
    OPTIX(try_link(trace_depth));
  }

  CUdeviceptr parameters_for(CUdeviceptr words) {
    return upload(vector<Parameters>{{scene.handle, {}, {}, {}, (u32*)words}});
  }

  template <class Expected>
  void check(const char* what, Record raygen, Expected expected) {
    CUdeviceptr words = allocate(POINTS * sizeof(u32));
    table.raygenRecord = upload(vector{raygen});
    OPTIX(launch(parameters_for(words), POINTS));
    auto got = download<u32>(words, POINTS);
    for (u32 i = 0; i < POINTS; i++) expect(what, i, got[i], expected(i));
  }
};

void programs_call_each_other(Caller& caller) {
  caller.check("recursion", caller.recurse, [](u32 i) { return sum_from(0, i); });
  caller.check("shadows", caller.shadow, [](u32 i) { return i < WALLS ? 0 : SKY; });
  caller.check("callables", caller.call,
               [](u32 i) { return (i + ADD) * (i % 2 ? NEST : 1) + sum_from(i, 0) + NEST + START; });
  caller.check("exceptions", caller.thrower, [](u32 i) { return i % 2 ? i + CATCH : 1; });
  caller.check("hit objects", caller.hit_object,
               [](u32 i) { return i >= 1 && i <= WALLS ? 1000 * i + WALL : 1000 * WALLS + SKY; });
}

// Launches on several streams keep their own parameters, also when the pipeline is destroyed before they have run.
void streams_keep_their_parameters(Caller& caller) {
  caller.table.raygenRecord = upload(vector{caller.recurse});
  vector<CUdeviceptr> words, parameters;
  for (int i = 0; i < 4; i++)
    parameters.push_back(caller.parameters_for(words.emplace_back(allocate(POINTS * sizeof(u32)))));
  SYNC();
  for (CUdeviceptr own : parameters) {
    cudaStream_t stream;
    CUDA(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    OPTIX(caller.launch(own, POINTS, stream));
  }
  OPTIX(optixPipelineDestroy(caller.handle));
  SYNC();
  for (CUdeviceptr own : words) expect("streams", 0, download<u32>(own, POINTS).back(), sum_from(0, POINTS - 1));
}

void refused(int status, int expected, const char* reason) {
  if (status != expected || logged.find(reason) == std::string::npos)
    FAIL("%s: %d, %s", reason, status, logged.c_str());
  logged.clear();
}

void wrong_builds() {
  auto changed = [](auto change) {
    Structure structure({walls()});
    change(structure);
    return structure.build(BUILD);
  };
  refused(changed([](Structure& s) { s.sizes.outputSizeInBytes--; }), INVALID_VALUE, "output buffer has");
  refused(changed([](Structure& s) { s.sizes.tempSizeInBytes = 16; }), INVALID_VALUE, "temporary buffer has");
  refused(changed([](Structure& s) { s.inputs[0].triangleArray.vertexBuffers = key(0); }), INVALID_VALUE, "null");
  refused(changed([](Structure& s) { s.inputs[0].triangleArray.numVertices--; }), INVALID_VALUE, "threes");
  refused(changed([](Structure& s) { s.inputs[0].type = {}; }), INVALID_VALUE, "type of input");
  refused(changed([](Structure& s) { s.options.motionOptions.numKeys = 2; }), NOT_SUPPORTED, "motion blur");
  auto release = [](CUdeviceptr memory) { CUDA(cudaFree((void*)memory)); };
  refused(changed([&](Structure& s) { release(s.output); }), INVALID_VALUE, "output buffer has been freed");
  refused(changed([&](Structure& s) { release(s.scratch); }), INVALID_VALUE, "temporary buffer has been freed");
  refused(changed([&](Structure& s) { release(*s.inputs[0].triangleArray.vertexBuffers); }), INVALID_VALUE,
          "input has been freed");
  Structure moving({walls()}, ALLOW_UPDATE);
  moving.inputs[0].triangleArray.numVertices -= 3;
  refused(moving.build(UPDATE), INVALID_VALUE, "same shape and numbers");
  moving.output = allocate(moving.sizes.outputSizeInBytes);
  refused(moving.build(UPDATE), INVALID_VALUE, "not that of");
  Structure fixed({walls()});
  refused(fixed.build(UPDATE), INVALID_VALUE, "update needs");
  refused(optixAccelCompact(context, CUstream{}, fixed.handle, allocate(64), 64, &fixed.handle), INVALID_VALUE,
          "has 64 bytes");
  refused(optixAccelCompact(context, CUstream{}, allocate(64), allocate(64), 64, &fixed.handle), INVALID_VALUE,
          "not that of");
  CUDA(cudaFree((void*)fixed.output));
  refused(optixAccelCompact(context, CUstream{}, fixed.handle, fixed.scratch, 64, &fixed.handle), INVALID_VALUE,
          "freed");
}

void wrong_programs(const char* path) {
  const std::string header = ".version 8.0\n.target sm_80\n.address_size 64\n";
  Pipeline pipeline(USES_TRIANGLES);
  auto create = [&](const std::string& code) {
    OptixModule module;
    char log[200];
    size_t size = sizeof log;
    int status = optixModuleCreate(context, &pipeline.module_options, &pipeline.options, code.data(), code.size(), log,
                                   &size, &module);
    CHECK(size == strlen(log) + 1 && size > 1);
    return status;
  };
  refused(create("\xed\x43\x4e\x7f"), NOT_SUPPORTED, "OptiX-IR");
  refused(create(header + "nonsense"), INVALID_INPUT, "line 4");
  OptixModule programs = pipeline.module(read_file(path));
  refused(pipeline.try_group(RAYGEN, programs, "__raygen__absent"), INVALID_VALUE, "no function `__raygen__absent`");
  refused(pipeline.try_group(RAYGEN, programs, "__miss__label"), INVALID_VALUE, "does not start with");
  OPTIX(optixModuleDestroy(programs));
  refused(pipeline.try_group(RAYGEN, programs, "__raygen__call"), INVALID_VALUE, "not a live one");
  // As an editor may save it.
  std::string code = "\xef\xbb\xbf" + header + ".entry __raygen__odd() {\r\n call _optix_unheard_of, ();\r\n ret; }";
  OPTIX(pipeline.try_group(RAYGEN, pipeline.module(code), "__raygen__odd"));
  refused(pipeline.try_link(1), NOT_SUPPORTED, "_optix_unheard_of");
  refused(pipeline.try_link(32), INVALID_VALUE, "depth");
}

// The last leaves the CUDA context failed.
void wrong_memory(Caller& caller) {
  constexpr size_t BYTES = 4096;
  CUdeviceptr zeros = upload(vector<char>(BYTES)), parameters = caller.parameters_for(0), freed = allocate(BYTES);
  CUDA(cudaFree((void*)freed));
  std::swap(caller.table.raygenRecord, freed);
  refused(caller.launch(parameters, 1), INVALID_VALUE, "record has been freed");
  std::swap(caller.table.raygenRecord, freed);
  CUDA(cudaMemcpy((void*)(parameters + offsetof(Parameters, scene)), &zeros, sizeof zeros, cudaMemcpyDefault));
  OPTIX(caller.launch(parameters, 1));
  CHECK(cudaDeviceSynchronize() == cudaErrorLaunchFailure);
}

int main(int count, char** arguments) {
  constexpr u32 SHALLOW = 3, TOO_DEEP = u32(-2);
  start();
  Caller caller(arguments + 1, TRACE_DEPTH), shallow(arguments + 1, SHALLOW);
  programs_call_each_other(caller);
  streams_keep_their_parameters(caller);
  shallow.check("too deep", shallow.recurse, [&](u32 i) { return i < SHALLOW ? sum_from(0, i) : TOO_DEEP; });
  if (count > 3) return verdict();
  wrong_builds();
  wrong_programs(arguments[1]);
  refused(shallow.launch(shallow.parameters_for(0), {1 << 16, 1 << 15}), INVALID_VALUE, "2^30");
  shallow.table.missRecordBase += 4;
  refused(shallow.launch(shallow.parameters_for(0), 1), INVALID_VALUE, "aligned");
  refused(caller.launch(shallow.parameters_for(0), 1), INVALID_VALUE, "not a live one");
  shallow.table.missRecordBase -= 4;
  wrong_memory(shallow);
  OPTIX(optixDeviceContextDestroy(context));
  CHECK(optixDeviceContextDestroy(context) == INVALID_CONTEXT && shallow.try_link(1) == INVALID_CONTEXT);
  return verdict();
}
