// Invented and destroyed handles give errors, where NVIDIA's driver may crash, and the context lives on.
// nvcc: -lcuda
// cuvee-only
#include <cuda.h>

#include "check.cuh"

__global__ void fill(u32* out) { out[global_id()] = 1; }

void refuses(CUstream stream, CUevent event, CUmodule module, CUfunction function) {
  CUfunction found;
  const CUresult invalid = CUDA_ERROR_INVALID_HANDLE;
  expect("stream wait", 0, cuStreamSynchronize(stream), invalid);
  expect("stream destroy", 0, cuStreamDestroy(stream), invalid);
  expect("event record", 0, cuEventRecord(event, nullptr), invalid);
  expect("event destroy", 0, cuEventDestroy(event), invalid);
  expect("module lookup", 0, cuModuleGetFunction(&found, module, "k"), invalid);
  expect("module unload", 0, cuModuleUnload(module), invalid);
  expect("launch", 0, cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, nullptr), invalid);
}

int main() {
  Dev<u32> out(32);
  for (u64 bits : {u64(0x1234), u64(&failures), ~u64(0)}) {
    refuses(CUstream(bits), CUevent(bits), CUmodule(bits), CUfunction(bits));
    expect("context", 0, cuCtxSetCurrent(CUcontext(bits)), CUDA_ERROR_INVALID_CONTEXT);
  }

  CUstream stream;
  CUevent event;
  CUmodule module;
  CUfunction function;
  CHECK(!cuStreamCreate(&stream, 0) && !cuEventCreate(&event, 0));
  CHECK(!cuModuleLoadData(&module, ".version 8.0\n.target sm_80\n.address_size 64\n.visible .entry k() { ret; }"));
  CHECK(!cuModuleGetFunction(&function, module, "k"));
  refuses(CUstream(event), CUevent(stream), CUmodule(function), CUfunction(module));
  CHECK(!cuStreamDestroy(stream) && !cuEventDestroy(event) && !cuModuleUnload(module));
  refuses(stream, event, module, function);

  fill<<<1, 32>>>(out);
  SYNC();
  expect("out", out.host(), vector<u32>(32, 1));
  return verdict();
}
