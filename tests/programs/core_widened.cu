// Operations on words that were widened from 8 or 16 bits, which a driver may do in the narrow type instead.
#include "check.cuh"

constexpr int RESULTS = 16;

HD int count_bits(u32 x) {
#ifdef __CUDA_ARCH__
  return __popc(x);
#else
  return __builtin_popcount(x);
#endif
}

HD int leading_zeros(u32 x) {
#ifdef __CUDA_ARCH__
  return __clz(x);
#else
  return x ? __builtin_clz(x) : 32;
#endif
}

HD u32 reversed(u32 x) {
#ifdef __CUDA_ARCH__
  return __brev(x);
#else
  u32 bits = 0;
  for (int i = 0; i < 32; i++) bits |= (x >> i & 1) << (31 - i);
  return bits;
#endif
}

// Keeps nvcc from narrowing anything itself.
HD u32 opaque(u32 x) {
#ifdef __CUDA_ARCH__
  asm("mov.b32 %0, %0;" : "+r"(x));
#endif
  return x;
}

HD u32 result(int which, u32 x, u32 y) {
  switch (which) {
    case 0: return count_bits(x);
    case 1: return count_bits(x ^ y);
    case 2: return count_bits(y & 1 ? x : y);
    case 3: return leading_zeros(x);
    case 4: return leading_zeros(reversed(x));
    case 5: return reversed(x) >> 16;
    case 6: return x / (y | 1);
    case 7: return x % (y | 1);
    case 8: return int(x) / int(y | 1);
    case 9: return x < y ? x : y;
    case 10: return int(x) > int(y) ? x : y;
    case 11: return x >> y % 32;
    case 12: return int(x) >> 3;
    case 13: return bits_as<u32>(float(x));
    case 14: return bits_as<u32>(float(int(x)));
    default: return u64(x) * y >> 12;
  }
}

// A kernel for each, since a widened value with other uses stays wide.
template <class T, int WHICH>
__global__ void apply(const T* x, const T* y, u32* out) {
  out[global_id()] = result(WHICH, opaque(x[global_id()]), opaque(y[global_id()]));
}

template <class T, int... WHICH>
void check(std::integer_sequence<int, WHICH...>) {
  const vector<T> x = random_vector<T>(256), y = random_vector<T>(256);
  Dev<T> xs(x), ys(y);
  Dev<u32> out(256 * RESULTS);
  ((apply<T, WHICH><<<2, 128>>>(xs, ys, out + 256 * WHICH)), ...);
  expect(__PRETTY_FUNCTION__, out.host(), generate<u32>(out.n, [&, i = -1]() mutable { return i++, result(i / 256, x[i % 256], y[i % 256]); }));
}

int main() {
  constexpr auto all = std::make_integer_sequence<int, RESULTS>();
  check<u8>(all), check<u16>(all), check<short>(all);
  return verdict();
}
