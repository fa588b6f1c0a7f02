// Which rays go through a mesh's twin, and that none goes through a stale one. It needs CUVEE_RAY_QUERIES=always.
// The argument is the PTX of twin_programs.cu. With a second, it looks at no result, for a device that executes nothing.
// nvcc: -std=c++17 -O2
#include <thread>

#include "setup.cuh"

enum Way { IN_SOFTWARE, BY_TWIN };
// The ray meets a slanted triangle, and a level one that moves.
enum : u32 { SLANTED, LEVEL, BOTH_COUNT = 3 };
constexpr float SLANTED_DISTANCE = 5;
const Ray UP{{0, 0, 0}, {0, 0, 1}, 0, INFINITY, 0, BOTH_COUNT};
const Transform UNMOVED{1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0};

OptixBuildInput pair_at(float level, float width = 1) {
  vector<float3> vertices{{-1, -1, 1}, {1, -1, 1}, {0, 1, 9}, {-width, -1, level}, {width, -1, level}, {0, 1, level}};
  return triangle_input(vertices, 0);
}

struct Counter : Pipeline {
  CUdeviceptr outcome = allocate(sizeof(Outcome)), calls = allocate(sizeof(u32));

  Counter(const char* path, const char* ray_generation) : Pipeline(USES_TRIANGLES) {
    OptixModule programs = module(read_file(path));
    bind(record(0, RAYGEN, programs, ray_generation), {record(0, MISS, programs, "__miss__note")},
         {record(0, HIT_GROUP, programs, "__closesthit__note", "__anyhit__count")});
    OPTIX(try_link(1));
  }

  CUdeviceptr parameters_for(OptixTraversableHandle scene, Ray ray = UP) {
    return upload(vector<Parameters>{{scene, (Ray*)upload(vector{ray}), (Outcome*)outcome, nullptr, (u32*)calls}});
  }

  float distance() {
    SYNC();
    return download<Outcome>(outcome, 1)[0].distance;
  }

  // Only a twin finds the triangles while the root of the mesh has no children.
  template <class Cast>
  void check_with(const char* what, CUdeviceptr mesh, float expected, Way way, Cast cast) {
    constexpr size_t CHILDREN_OFFSET = 112;
    cast();
    expect_near(what, 0, distance(), expected, 1e-5 * expected);
    auto children = download<uint4>(mesh + CHILDREN_OFFSET, 1);
    CUDA(cudaMemset((void*)(mesh + CHILDREN_OFFSET), 0xff, sizeof(uint4)));
    cast();
    expect_near(what, 1, distance(), way == BY_TWIN ? expected : 0, 1e-5 * expected);
    CUDA(cudaMemcpy((void*)(mesh + CHILDREN_OFFSET), children.data(), sizeof(uint4), cudaMemcpyDefault));
  }

  void check(const char* what, CUdeviceptr mesh, float expected, Way way, Ray ray = UP, CUdeviceptr scene = 0) {
    CUdeviceptr parameters = parameters_for(scene ? scene : mesh, ray);
    check_with(what, mesh, expected, way, [&] { OPTIX(launch(parameters, 1)); });
  }
};

void update(Structure& mesh, float level) {
  mesh.inputs = {pair_at(level)};
  OPTIX(mesh.build(UPDATE));
}

void kinds_of_rays(Counter& counter) {
  Structure mesh({pair_at(2)});
  counter.check("built", mesh.handle, 2, BY_TWIN);
  Ray ray = UP;
  ray.mask = 1 << SLANTED;
  counter.check("the nearest is ignored", mesh.handle, SLANTED_DISTANCE, BY_TWIN, ray);
  ray = UP, ray.least = -1;
  counter.check("from behind", mesh.handle, 2, IN_SOFTWARE, ray);
  ray = UP, ray.direction.z = 0x1p-40;
  counter.check("slow", mesh.handle, 0x1p41, IN_SOFTWARE, ray);
  ray = UP, ray.origin.z = -1e7;
  counter.check("from afar", mesh.handle, 1e7, IN_SOFTWARE, ray);
  counter.check("huge", Structure({pair_at(2, 1e15)}).handle, 2, IN_SOFTWARE);
  Structure scene({instance_input({instance_of(mesh.handle, UNMOVED, 0, 0)}, false)});
  counter.check("instance", mesh.handle, 2, BY_TWIN, UP, scene.handle);
}

// The ray enters the boxes of more triangles than it has patience for.
void crowds(Counter& counter) {
  constexpr u32 COUNT = 100;
  vector<float3> beside{{-1, -1, 200}, {1, -1, 200}, {0, 1, 200}}, across;
  for (float z = 1; z <= COUNT; z++) {
    beside.insert(beside.end(), {{-1, -1, z}, {0.5, -1, z}, {-1, 0.5, z}});
    across.insert(across.end(), {{-1, -1, z}, {1, -1, z}, {0, 1, z}});
  }
  counter.check("passes many", Structure({triangle_input(beside, 0)}).handle, 200, IN_SOFTWARE);
  Ray ray = UP;
  ray.mask = 0;
  counter.check("ignores many", Structure({triangle_input(across, 0)}).handle, 0, BY_TWIN, ray);
  expect("each once", 0, download<u32>(counter.calls, 1)[0], COUNT);
}

void changes(Counter& counter) {
  Structure mesh({pair_at(2)}, ALLOW_UPDATE);
  CUdeviceptr first = mesh.output;
  mesh.compact();
  CUDA(cudaFree((void*)first));
  counter.check("compacted", mesh.handle, 2, BY_TWIN);
  update(mesh, NAN);
  counter.check("spoiled", mesh.handle, SLANTED_DISTANCE, BY_TWIN);
  update(mesh, 3);
  counter.check("updated", mesh.handle, 3, BY_TWIN);

  size_t bytes = mesh.sizes.outputSizeInBytes;
  CUdeviceptr copy = allocate(bytes);
  CUDA(cudaMemcpy((void*)copy, (void*)mesh.output, bytes, cudaMemcpyDefault));
  counter.check("copied", copy, 3, BY_TWIN);
  // The second update takes the slot that the copy's stamp names.
  update(mesh, 6), update(mesh, 7);
  counter.check("left behind", copy, 3, IN_SOFTWARE);
  OptixRelocationInfo info;
  OPTIX(optixAccelGetRelocationInfo(context, copy, &info));
  OptixTraversableHandle relocated;
  OPTIX(optixAccelRelocate(context, CUstream{}, &info, nullptr, 0, copy, bytes, &relocated));
  counter.check("relocated", relocated, 3, BY_TWIN);

  // The copy keeps the twin alive, and the memory has its stamp.
  Structure other({pair_at(2)}), scene({instance_input({instance_of(other.handle, UNMOVED, 0, 0)}, false)});
  scene.output = allocate(scene.sizes.outputSizeInBytes + bytes);
  CUDA(cudaMemcpy((void*)scene.output, (void*)copy, bytes, cudaMemcpyDefault));
  OPTIX(scene.build(BUILD));
  counter.check("built over", other.handle, 2, BY_TWIN, UP, scene.handle);
}

template <class Work>
cudaGraphExec_t captured(cudaStream_t stream, Work work) {
  cudaGraph_t graph;
  cudaGraphExec_t executable;
  CUDA(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  work();
  CUDA(cudaStreamEndCapture(stream, &graph));
  CUDA(cudaGraphInstantiate(&executable, graph, nullptr, nullptr, 0));
  return executable;
}

void graphs(Counter& counter) {
  cudaStream_t stream;
  CUDA(cudaStreamCreate(&stream));
  Structure mesh({pair_at(2)}, ALLOW_UPDATE);
  CUdeviceptr parameters = counter.parameters_for(mesh.handle);
  cudaGraphExec_t launch = captured(stream, [&] { OPTIX(counter.launch(parameters, 1, stream)); });
  auto cast = [&] { CUDA(cudaGraphLaunch(launch, stream)); };
  counter.check_with("captured launch", mesh.handle, 2, BY_TWIN, cast);
  mesh.inputs = {pair_at(3)};
  cudaGraphExec_t refit = captured(stream, [&] { OPTIX(mesh.build(UPDATE, stream)); });
  update(mesh, 4);
  counter.check_with("recorded before an update", mesh.handle, 4, BY_TWIN, cast);
  CUDA(cudaGraphLaunch(refit, stream));
  counter.check("captured update", mesh.handle, 3, IN_SOFTWARE);
  counter.check_with("both captured", mesh.handle, 3, IN_SOFTWARE, cast);
}

// A launch is still waiting when its twin is replaced.
void queued(Counter& counter) {
  static std::atomic<bool> may_go{false};
  Structure mesh({pair_at(2)}, ALLOW_UPDATE);
  CUdeviceptr parameters = counter.parameters_for(mesh.handle);
  mesh.inputs = {pair_at(7)};
  CUDA(cudaLaunchHostFunc(nullptr, [](void*) { while (!may_go) std::this_thread::yield(); }, nullptr));
  OPTIX(counter.launch(parameters, 1));
  for (int i = 0; i < 3; i++) OPTIX(mesh.build(UPDATE));
  may_go = true;
  expect_near("queued", 0, counter.distance(), 2, 1e-5);
}

void memory_runs_out(Counter& counter) {
  Structure mesh({pair_at(2)}, ALLOW_UPDATE);
  CUdeviceptr parameters = counter.parameters_for(mesh.handle);
  mesh.inputs = {pair_at(3)};
  size_t free, total;
  CUDA(cudaMemGetInfo(&free, &total));
  vector<void*> taken;
  for (size_t bytes = total; bytes >= 256; bytes /= 2) {
    while (cudaMalloc(&taken.emplace_back(), bytes) == cudaSuccess) {}
    taken.pop_back();
  }
  cudaGetLastError();
  auto cast = [&] { OPTIX(counter.launch(parameters, 1)); };
  counter.check_with("given up", mesh.handle, 2, IN_SOFTWARE, cast);
  OPTIX(mesh.build(UPDATE));
  cast();
  expect_near("with little room or none", 0, counter.distance(), 3, 1e-5);
  for (void* memory : taken) CUDA(cudaFree(memory));
  update(mesh, 4);
  counter.check("room again", mesh.handle, 4, BY_TWIN);
}

void only_calls(Counter& counter, Counter& with_warp) {
  Structure fixed({pair_at(2)}), moving({pair_at(2)}, ALLOW_UPDATE);
  update(moving, 3);
  OPTIX(counter.launch(counter.parameters_for(moving.handle), 1));
  OPTIX(with_warp.launch(with_warp.parameters_for(fixed.handle), 1));
  SYNC();
}

int main(int count, char** arguments) {
  start();
  Counter counter(arguments[1], "__raygen__one"), with_warp(arguments[1], "__raygen__with_warp");
  if (count > 2) {
    only_calls(counter, with_warp);
    return verdict();
  }
  with_warp.check("with a warp", Structure({pair_at(2)}).handle, 2, BY_TWIN);
  kinds_of_rays(counter);
  crowds(counter);
  changes(counter);
  graphs(counter);
  queued(counter);
  memory_runs_out(counter);
  return verdict();
}
