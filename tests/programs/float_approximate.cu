// The .approx and .full operations keep PTX's error bounds and special values, with and without .ftz, and give the
// same bits for an operand whether it is loaded or is an argument that never changes.
#include <limits>

#include "check.cuh"

constexpr int N = 8192, OPERATIONS = 10;
const char* const NAMES[OPERATIONS] = {"rcp", "sqrt", "rsqrt", "ex2", "lg2", "sin", "cos", "div.approx", "div.full", "tanh"};
struct Results { float v[OPERATIONS]; };

#define ONE(slot, name) asm(name ".f32 %0, %1;" : "=f"(r.v[slot]) : "f"(x))
#define TWO(slot, name) asm(name ".f32 %0, %1, %2;" : "=f"(r.v[slot]) : "f"(y), "f"(x))
#define KERNEL(name, ftz)                                            \
  __global__ void name(const float2* in, float fixed, Results* out) { \
    float x = in ? in[global_id()].x : fixed;                        \
    float y = in ? in[global_id()].y : 3.f;                          \
    Results r;                                                       \
    ONE(0, "rcp.approx" ftz);                                        \
    ONE(1, "sqrt.approx" ftz);                                       \
    ONE(2, "rsqrt.approx" ftz);                                      \
    ONE(3, "ex2.approx" ftz);                                        \
    ONE(4, "lg2.approx" ftz);                                        \
    ONE(5, "sin.approx" ftz);                                        \
    ONE(6, "cos.approx" ftz);                                        \
    TWO(7, "div.approx" ftz);                                        \
    TWO(8, "div.full" ftz);                                          \
    ONE(9, "tanh.approx");                                           \
    out[global_id()] = r;                                            \
  }
KERNEL(keeping, "")
KERNEL(flushing, ".ftz")

constexpr double LEAST = std::numeric_limits<float>::min();
double flush(double x) { return std::fabs(x) < LEAST ? std::copysign(0.0, x) : x; }

bool is_accurate(int op, bool ftz, double x, double y, float got) {
  ftz &= op != 9;
  if (ftz) x = flush(x), y = flush(y);
  double quick_quotient = std::fabs(x) > 0x1p126 ? y * std::copysign(0.0, x) : y / x;
  const double ideal[] = {1 / x, sqrt(x), 1 / sqrt(x), exp2(x), log2(x), sin(x), cos(x), quick_quotient, y / x, tanh(x)};
  double want = ideal[op], error = std::fabs(got - want);
  if (std::isnan(want)) return std::isnan(got);
  if (x == 0 || std::isinf(x)) return bits_as<u32>(got) == bits_as<u32>(float(want));
  if (ftz && got != flush(got)) return false;
  if (ftz && got == 0 && std::fabs(want) < LEAST * (1 + 0x1p-22)) return true;
  i64 ulps = std::abs(i64(bits_as<u32>(got)) - bits_as<u32>(float(want)));
  switch (op) {
    case 0: return ulps <= 1;
    case 1: return error <= 0x1p-23 * want;
    case 2: return error <= exp2(-22.9) * want;
    case 4: return error <= 0x1p-22 * (x > 0.5 && x < 2 ? 1 : std::fabs(want));
    case 5:
    case 6: return std::fabs(x) > 100 * M_PI || error <= exp2(std::fabs(x) <= M_PI ? -20.5 : -14.7);
    case 9: return error <= 0x1p-11 * std::fabs(want);
    default: return ulps <= 2;
  }
}

float operand() {
  using L = std::numeric_limits<float>;
  const float edges[] = {0, 1, 128, 126, 149, 0x1p126f, L::min(), L::denorm_min(), L::max(), L::infinity(), L::quiet_NaN()};
  float sign = random_int(0, 1) ? 1 : -1;
  switch (random_int(0, 4)) {
    case 0: return sign * edges[random_int(0, 10)];
    case 1: return sign * bits_as<float>(u32(random_bits()) >> random_int(8, 24));
    case 2: return bits_as<float>(u32(random_bits()));
    case 3: return random_real(-160, 160);
    default: return random_real(-4, 4);
  }
}

int main() {
  auto in = generate<float2>(N, [] { return float2{operand(), operand()}; });
  in[0] = {7.3f, 3.f};
  Dev<float2> d_in(in);
  Dev<Results> out(N);
  for (bool ftz : {false, true}) {
    auto kernel = ftz ? flushing : keeping;
    kernel<<<N / 128, 128>>>(d_in, 0, out);
    SYNC();
    auto got = out.host();
    for (int i = 0; i < N; i++)
      for (int op = 0; op < OPERATIONS; op++)
        if (!is_accurate(op, ftz, in[i].x, in[i].y, got[i].v[op]))
          FAIL("%s%s of %a (and %a): got %a", NAMES[op], ftz ? ".ftz" : "", in[i].x, in[i].y, got[i].v[op]);
    for (int launch = 0; launch < 200; launch++) {
      kernel<<<1, 32>>>(nullptr, in[0].x, out);
      Results fixed;
      CUDA(cudaMemcpy(&fixed, out, sizeof fixed, cudaMemcpyDeviceToHost));
      for (int op = 0; op < OPERATIONS; op++) expect(NAMES[op], launch, fixed.v[op], got[0].v[op]);
    }
  }
  return verdict();
}
