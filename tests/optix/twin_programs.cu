// Programs that count the any-hit calls of one ray.
// nvcc: -ptx
#include "device_api.cuh"
#include "launch.cuh"

extern "C" {
__constant__ Parameters parameters;
}

static __forceinline__ __device__ void cast(Ray ray) {
  unsigned first = 0, second = 0;
  *parameters.words = 0;
  optixTrace(parameters.scene, ray.origin, ray.direction, ray.least, ray.most, 0, 255, ray.flags, 0, 1, 0, first,
             second);
}

extern "C" __global__ void __raygen__one() { cast(*parameters.rays); }

// Intel's GPUs make no ray queries in a kernel that needs whole warps.
extern "C" __global__ void __raygen__with_warp() {
  Ray ray = *parameters.rays;
  ray.least = __shfl_sync(__activemask(), ray.least, 0);
  cast(ray);
}

extern "C" __global__ void __miss__note() { *parameters.outcomes = {0, MISSED}; }

extern "C" __global__ void __closesthit__note() { *parameters.outcomes = {optixGetRayTmax(), optixGetPrimitiveIndex()}; }

// The ray's mask has a bit for each triangle that counts.
extern "C" __global__ void __anyhit__count() {
  ++*parameters.words;
  if (!(parameters.rays->mask >> optixGetPrimitiveIndex() % 32 & 1)) optixIgnoreIntersection();
}
