// Each f32 operation flushes denormals or keeps them as it says, whatever the rest of its kernel does.
#include <limits>

#include "check.cuh"

constexpr int N = 4096, OPERATIONS = 13;
const char* const NAMES[OPERATIONS] = {"add", "sub", "mul",  "fma",  "div",   "sqrt", "rcp",
                                       "min", "neg", "abs", "floor", "less", "narrow"};
struct Results { float v[OPERATIONS]; };

#define ONE(slot, instruction) asm(instruction " %0, %1;" : "=f"(r.v[slot]) : "f"(x.x))
#define TWO(slot, instruction) asm(instruction " %0, %1, %2;" : "=f"(r.v[slot]) : "f"(x.x), "f"(x.y))
#define ALL(name, ftz)                                                                            \
  __device__ Results name(float3 x) {                                                             \
    Results r;                                                                                    \
    TWO(0, "add.rn" ftz ".f32");                                                                  \
    TWO(1, "sub.rn" ftz ".f32");                                                                  \
    TWO(2, "mul.rn" ftz ".f32");                                                                  \
    asm("fma.rn" ftz ".f32 %0, %1, %2, %3;" : "=f"(r.v[3]) : "f"(x.x), "f"(x.y), "f"(x.z));       \
    TWO(4, "div.rn" ftz ".f32");                                                                  \
    ONE(5, "sqrt.rn" ftz ".f32");                                                                 \
    ONE(6, "rcp.rn" ftz ".f32");                                                                  \
    TWO(7, "min" ftz ".f32");                                                                     \
    ONE(8, "neg" ftz ".f32");                                                                     \
    ONE(9, "abs" ftz ".f32");                                                                     \
    ONE(10, "cvt.rmi" ftz ".f32.f32");                                                            \
    TWO(11, "set.lt" ftz ".f32.f32");                                                             \
    asm("cvt.rn" ftz ".f32.f64 %0, %1;" : "=f"(r.v[12]) : "d"(double(x.x) * double(x.y)));        \
    return r;                                                                                     \
  }
ALL(keeping, "")
ALL(flushing, ".ftz")

// With enough flushing operations beside them, the keeping ones run on a device that is asked to flush.
template <int PADDING>
__global__ void compute(const float3* in, Results* kept, Results* flushed, float* padding) {
  float3 x = in[global_id()];
  kept[global_id()] = keeping(x);
  flushed[global_id()] = flushing(x);
#pragma unroll
  for (int i = 0; i < PADDING; i++) asm("fma.rn.ftz.f32 %0, %0, %1, %1;" : "+f"(x.x) : "f"(x.y));
  padding[global_id()] = x.x;
}

float flush(float x) { return std::fabs(x) < std::numeric_limits<float>::min() ? std::copysign(0.f, x) : x; }

// NVIDIA rounds as if the exponent had no limit, and then flushes. `twice` gives twice the result.
float flush(float x, float twice) { return std::fabs(twice) < 0x1p-125f ? std::copysign(0.f, x) : flush(x); }

Results reference(float3 x, bool ftz) {
  float a = ftz ? flush(x.x) : x.x, b = ftz ? flush(x.y) : x.y, c = ftz ? flush(x.z) : x.z;
  float least = a != a ? b : b != b ? a : a == b ? (std::signbit(a) ? a : b) : std::fmin(a, b);
  double wide = double(x.x) * x.y;
  Results r{{a + b, a - b, a * b, std::fma(a, b, c), a / b, std::sqrt(a), 1 / a, least, -a, std::fabs(a), std::floor(a),
             float(a < b), float(wide)}};
  if (!ftz) return r;
  r.v[2] = flush(r.v[2], 2 * a * b);
  r.v[3] = flush(r.v[3], std::fma(2 * a, b, 2 * c));
  r.v[4] = flush(r.v[4], 2 * a / b);
  r.v[12] = flush(r.v[12], float(2 * wide));
  for (float& result : r.v) result = flush(result);
  return r;
}

float operand() {
  using L = std::numeric_limits<float>;
  const float edges[] = {0, 0.5, 2, 1 - L::epsilon() / 2, L::min(), 0x1.fffffep-126f, L::denorm_min(), L::max(), L::infinity(), L::quiet_NaN()};
  float sign = random_int(0, 1) ? 1 : -1;
  switch (random_int(0, 3)) {
    case 0: return sign * edges[random_int(0, 9)];
    case 1: return sign * bits_as<float>(u32(random_bits()) >> random_int(6, 12));
    case 2: return bits_as<float>(u32(random_bits()));
    default: return sign * float(random_real(0.25, 4));
  }
}

int main() {
  auto in = generate<float3>(N, [] { return float3{operand(), operand(), operand()}; });
  Dev<float3> d_in(in);
  for (auto kernel : {compute<0>, compute<64>}) {
    Dev<Results> kept(N), flushed(N);
    Dev<float> padding(N);
    kernel<<<N / 128, 128>>>(d_in, kept, flushed, padding);
    SYNC();
    for (bool ftz : {false, true}) {
      auto got = (ftz ? flushed : kept).host();
      for (int i = 0; i < N; i++) {
        Results want = reference(in[i], ftz);
        for (int op = 0; op < OPERATIONS; op++) {
          char name[120];
          snprintf(name, sizeof name, "%s%s(%a, %a, %a) ", NAMES[op], ftz ? ".ftz" : "", in[i].x, in[i].y, in[i].z);
          expect(name, i, got[i].v[op], want.v[op]);
        }
      }
    }
  }
  return verdict();
}
