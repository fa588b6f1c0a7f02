// Expressions that a compiler is tempted to simplify keep their exact values: round trips through narrower types,
// operations with neutral constants, separately rounded products and sums, and divisions by constants.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <limits>

#include "check.cuh"

constexpr int N = 2048, CASES = 24;
struct Results { double v[CASES]; };

// Each is rounded on its own, on the host as on the device.
#ifdef __CUDA_ARCH__
__device__ float sum(float x, float y) { return __fadd_rn(x, y); }
__device__ float product(float x, float y) { return __fmul_rn(x, y); }
__device__ double sum(double x, double y) { return __dadd_rn(x, y); }
__device__ double product(double x, double y) { return __dmul_rn(x, y); }
#else
template <class T> T sum(T x, T y) { volatile T rounded = x + y; return rounded; }
template <class T> T product(T x, T y) { volatile T rounded = x * y; return rounded; }
#endif

HD Results evaluate(float x, float y) {
  double wide = sum(double(x), product(double(y), 0.1));
  __half half_x = __float2half(x), half_y = __float2half(y);
  int whole = bits_as<int>(x) >> 2;
  return {{
      __half2float(half_x),
      __half2float(x > y ? half_x : half_y),
      __half2float(__hadd_rn(half_x, half_y)),
      __half2float(__hmul_rn(half_x, half_y)),
      sum(__half2float(half_x), -x),
      __bfloat162float(__float2bfloat16(x)),
      sum(wide, -double(float(wide))),
      double(int(float(whole))),
      sum(x, 0.f),
      product(x, 0.f),
      sum(x, -x),
      sum(sum(x, 12582912.f), -12582912.f),
      sum(sum(wide, 0x1.8p52), -0x1.8p52),
      sum(product(x, y), -product(y, y)),
      sum(product(wide, wide), -1.0),
      product(product(x, 3.f), 7.f),
      x < y ? x : y,
      !(x < y) ? x : y,
      x / 3.f,
      x / -255.f,
      x / 0.1f,
      wide / 6.0,
      1.f / sqrtf(x),
      y / x / x,
  }};
}

__global__ void compute(const float2* in, Results* out) {
  out[global_id()] = evaluate(in[global_id()].x, in[global_id()].y);
}

int main() {
  using L = std::numeric_limits<float>;
  auto operand = [] {
    const float edges[] = {0, 1, L::min(), L::denorm_min(), L::max(), L::infinity(), L::quiet_NaN()};
    float sign = random_int(0, 1) ? 1 : -1;
    int kind = random_int(0, 3);
    return kind == 0 ? sign * edges[random_int(0, 6)] : kind == 1 ? bits_as<float>(u32(random_bits())) : float(random_real(-9, 9));
  };
  auto in = generate<float2>(N, [&] { return float2{operand(), operand()}; });
  Dev<float2> d_in(in);
  Dev<Results> out(N);
  compute<<<N / 128, 128>>>(d_in, out);
  SYNC();
  auto got = out.host();
  for (int i = 0; i < N; i++) {
    Results want = evaluate(in[i].x, in[i].y);
    for (int c = 0; c < CASES; c++) {
      char name[80];
      snprintf(name, sizeof name, "case %d of (%a, %a) ", c, in[i].x, in[i].y);
      expect(name, i, got[i].v[c], want.v[c]);
    }
  }
  return verdict();
}
