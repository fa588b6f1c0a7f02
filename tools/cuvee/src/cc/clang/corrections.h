// Follows clang's own CUDA headers in every source.
#pragma once
#pragma clang system_header

// clang 19 passes the mask as the value, and the value as the mask.
#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 800
#define __CUVEE_REDUCE(name, type, builtin)                                \
  __device__ inline type __cuvee_reduce_##name(unsigned __m, type __v) { \
    return __nvvm_redux_sync_##builtin(__v, __m);                          \
  }
__CUVEE_REDUCE(add, unsigned, add)
__CUVEE_REDUCE(add, int, add)
__CUVEE_REDUCE(min, unsigned, umin)
__CUVEE_REDUCE(min, int, min)
__CUVEE_REDUCE(max, unsigned, umax)
__CUVEE_REDUCE(max, int, max)
__CUVEE_REDUCE(and, unsigned, and)
__CUVEE_REDUCE(or, unsigned, or)
__CUVEE_REDUCE(xor, unsigned, xor)
#define __reduce_add_sync __cuvee_reduce_add
#define __reduce_min_sync __cuvee_reduce_min
#define __reduce_max_sync __cuvee_reduce_max
#define __reduce_and_sync __cuvee_reduce_and
#define __reduce_or_sync __cuvee_reduce_or
#define __reduce_xor_sync __cuvee_reduce_xor
#endif

// The toolkit's 16-bit atomicCAS calls this, which clang has from version 20.
#if __clang_major__ < 20 && __CUDA_ARCH__ >= 700
extern "C" __device__ inline unsigned short __usAtomicCAS(unsigned short *__p, unsigned short __c, unsigned short __v) {
  asm volatile("atom.cas.b16 %0, [%1], %0, %2;" : "+h"(__c) : "l"(__p), "h"(__v) : "memory");
  return __c;
}
#endif

// clang 19 turns these into conversions that round to nearest.
#define __CUVEE_TRUNCATE(name, from, to, types, in, out)  \
  __device__ inline to __cuvee_##name(from __v) {         \
    to __r;                                               \
    asm("cvt.rz." types " %0, %1;" : out(__r) : in(__v)); \
    return __r;                                           \
  }
__CUVEE_TRUNCATE(int2float, int, float, "f32.s32", "r", "=f")
__CUVEE_TRUNCATE(uint2float, unsigned, float, "f32.u32", "r", "=f")
__CUVEE_TRUNCATE(ll2float, long long, float, "f32.s64", "l", "=f")
__CUVEE_TRUNCATE(ull2float, unsigned long long, float, "f32.u64", "l", "=f")
__CUVEE_TRUNCATE(ll2double, long long, double, "f64.s64", "l", "=d")
__CUVEE_TRUNCATE(ull2double, unsigned long long, double, "f64.u64", "l", "=d")
#define __int2float_rz __cuvee_int2float
#define __uint2float_rz __cuvee_uint2float
#define __ll2float_rz __cuvee_ll2float
#define __ull2float_rz __cuvee_ull2float
#define __ll2double_rz __cuvee_ll2double
#define __ull2double_rz __cuvee_ull2double
