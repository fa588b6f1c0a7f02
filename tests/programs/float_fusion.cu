// Random programs of multiply-adds, products, sums and constants, with branches and loops, give the host's bits:
// every fma is fused and keeps denormals, and nothing else is fused, reordered or multiplied out.
#include <utility>

#include "check.cuh"

#ifndef PROGRAMS
#define PROGRAMS 40
#endif
#ifndef SEED
#define SEED 0
#endif
constexpr int THREADS = 64, INPUTS = 4, STEPS = 10;

#ifdef __CUDA_ARCH__
__device__ float sum(float x, float y) { return __fadd_rn(x, y); }
__device__ float product(float x, float y) { return __fmul_rn(x, y); }
#else
float sum(float x, float y) { return x + y; }
float product(float x, float y) { volatile float rounded = x * y; return rounded; }
#endif

HD constexpr u32 draw(u32 program, u32 step, u32 slot, u32 limit) {
  u64 x = (((program + SEED * 10000ull) * 64 + step) * 8 + slot + 1) * 0x9e3779b97f4a7c15;
  return u32((x ^ x >> 31) * 0xd6e8feb86659fd93 >> 40) % limit;
}

// Operands favour the latest value, and repeat often enough that products do.
template <int PROGRAM, int STEP, int SLOT>
HD float operand(const float* values) {
  constexpr float constants[] = {0.3f, -1.7f, 0.5f, 2, 3, 1.7f, 12582912};
  constexpr u32 kind = draw(PROGRAM, STEP, SLOT, 7), which = draw(PROGRAM, STEP, SLOT + 3, 1000);
  constexpr float constant = constants[which % 7];
  return kind < 2 ? constant : values[kind < 4 ? INPUTS + STEP - 1 : kind < 6 ? which % 2 : which % (INPUTS + STEP)];
}

template <int PROGRAM, int STEP>
HD float step(const float* values, int count) {
  float x = operand<PROGRAM, STEP, 0>(values), y = operand<PROGRAM, STEP, 1>(values), z = operand<PROGRAM, STEP, 2>(values);
  constexpr u32 op = draw(PROGRAM, STEP, 6, 16);
  switch (op) {
    case 0: return product(x, y);
    case 1: return sum(x, y);
    case 2: return fmaf(x, y, -product(x, y));
    case 3: return fmaf(-x, y, z);
    case 4: return x < y ? z : x;
    case 5: return count > 1 ? fmaf(x, y, z) : z;
    case 6:
      for (int i = 0; i < count; i++) z = fmaf(x, y, z);
      return z;
    case 7:
#pragma unroll 1
      for (int i = 1; i < 4; i++) z = fmaf(float(7 * i), y, z);
      return z;
    default: return fmaf(x, y, z);
  }
}

template <int PROGRAM, int... STEP>
HD void evaluate(const float* in, int count, float* out, std::integer_sequence<int, STEP...>) {
  float values[INPUTS + STEPS] = {in[0], in[1], in[2], in[3]};
  ((values[INPUTS + STEP] = step<PROGRAM, STEP>(values, count)), ...);
  // A value with one use is the easiest to rearrange, so only some are shown.
  out[0] = values[INPUTS + 2], out[1] = values[INPUTS + 6], out[2] = values[INPUTS + STEPS - 1];
}

template <int... PROGRAM>
HD void evaluate_all(const float* in, int thread, float* out, std::integer_sequence<int, PROGRAM...>) {
  (evaluate<PROGRAM>(in + (thread * PROGRAMS + PROGRAM) * INPUTS, thread % 4, out + (thread * PROGRAMS + PROGRAM) * 3,
                     std::make_integer_sequence<int, STEPS>()),
   ...);
}

__global__ void compute(const float* in, float* out) {
  evaluate_all(in, threadIdx.x, out, std::make_integer_sequence<int, PROGRAMS>());
}

int main() {
  auto in = generate<float>(THREADS * PROGRAMS * INPUTS, [] {
    return std::ldexp(random_real(-2, 2), random_int(0, 7) ? 0 : -random_int(60, 140));
  });
  Dev<float> d_in(in), out(THREADS * PROGRAMS * 3);
  compute<<<1, THREADS>>>(d_in, out);
  SYNC();
  vector<float> got = out.host(), want(got.size());
  for (int thread = 0; thread < THREADS; thread++)
    evaluate_all(in.data(), thread, want.data(), std::make_integer_sequence<int, PROGRAMS>());
  for (size_t i = 0; i < got.size(); i++) expect("program", i / 3 % PROGRAMS, got[i], want[i]);
  return verdict();
}
