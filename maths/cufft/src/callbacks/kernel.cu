// Calls a program's callback for each element of the input or the output. NVRTC compiles this with three macros: the
// callback's NAME, its ELEMENT, and whether it STORES.

using u64 = unsigned long long;

constexpr int AXES = 4;  // The batch is the first.
constexpr int SHARED_BYTES = 16 << 10;

#if STORES
__device__ void NAME(void* data, u64 offset, ELEMENT element, void* caller_info, void* shared);
#else
__device__ ELEMENT NAME(void* data, u64 offset, void* caller_info, void* shared);
#endif

struct cufft_arguments {
  void* data;
  ELEMENT* staged;
  void* caller_info;
  u64 elements;
  u64 counts[AXES];
  u64 strides[AXES];
};

extern "C" __global__ void cufft_callback(cufft_arguments arguments) {
  // The linker drops this unless the callback uses it.
  __shared__ __align__(16) char shared[SHARED_BYTES];
  u64 index = u64(blockIdx.x) * blockDim.x + threadIdx.x;
  if (index >= arguments.elements) return;
  u64 offset = 0;
#pragma unroll
  for (int axis = AXES - 1; axis > 0; axis--) {
    if (arguments.counts[axis] == 1) continue;
    offset += index % arguments.counts[axis] * arguments.strides[axis];
    index /= arguments.counts[axis];
  }
  offset += index * arguments.strides[0];
#if STORES
  ::NAME(arguments.data, offset, arguments.staged[offset], arguments.caller_info, shared);
#else
  arguments.staged[offset] = ::NAME(arguments.data, offset, arguments.caller_info, shared);
#endif
}
