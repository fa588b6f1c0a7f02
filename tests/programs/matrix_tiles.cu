// Factors that lie in padded rows of shared memory, which a matrix unit may load whole, and near misses that it may not.
#include <cuda_fp16.h>

#include "check.cuh"

enum Layout { REGULAR, MISALIGNED, SWIZZLED, OVERWRITTEN, TRANSPOSED };
constexpr int WARPS = 3, ROWS = 16 * WARPS, WORDS = 16, PITCH = 20;

// Where word `word` of a row lies.
HD int place(Layout layout, int row, int word) {
  return row * PITCH + (layout == SWIZZLED ? word ^ row % 4 * 4 : word) + (layout == MISALIGNED);
}

// Each warp multiplies its 16 rows by the first 16, over the 8 words from `first`. Its B is the first 8 of those rows, or
// if it is transposed, their first 8 halves.
template <Layout layout, bool BYTES>
__global__ void product(const u32* in, int half, u32* out) {
  __shared__ __align__(16) u32 tile[ROWS * PITCH + 4];
  for (int i = threadIdx.x; i < ROWS * WORDS; i += blockDim.x) tile[place(layout, i / WORDS, i % WORDS)] = in[i];
  __syncthreads();
  const int lane = threadIdx.x % 32, quad = lane / 4, member = lane % 4, top = threadIdx.x / 32 * 16, first = 8 * half;
  u32 a[4], b[2], c[4] = {};
  if (layout == MISALIGNED) {
    for (int i = 0; i < 4; i++) a[i] = tile[place(layout, top + quad + i % 2 * 8, first + member + i / 2 * 4)];
  } else {
    u32 row = __cvta_generic_to_shared(tile + place(layout, top + lane % 16, first + lane / 16 * 4));
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];" : "=r"(a[0]), "=r"(a[1]), "=r"(a[2]), "=r"(a[3]) : "r"(row));
  }
  if (layout == TRANSPOSED) {
    u32 row = __cvta_generic_to_shared(tile + place(layout, lane % 16, 0));
    asm volatile("ldmatrix.sync.aligned.m8n8.x2.trans.shared.b16 {%0,%1}, [%2];" : "=r"(b[0]), "=r"(b[1]) : "r"(row));
  } else {
    b[0] = tile[place(layout, quad, first + member)];
    if (layout == OVERWRITTEN) {
      __syncthreads();
      for (int i = threadIdx.x; i < ROWS * PITCH; i += blockDim.x) tile[i] = 0;
      __syncthreads();
    }
    b[1] = tile[place(layout, quad, first + member + 4)];
  }
#define MMA(form) \
  asm volatile("mma.sync.aligned." form " {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};" \
               : "+r"(c[0]), "+r"(c[1]), "+r"(c[2]), "+r"(c[3]) : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]))
  if (BYTES) {
    MMA("m16n8k32.row.col.s32.s8.s8.s32");
  } else {
    MMA("m16n8k16.row.col.f32.f16.f16.f32");
  }
  for (int i = 0; i < 4; i++) out[(top + quad + i / 2 * 8) * 8 + 2 * member + i % 2] = BYTES ? c[i] : int(bits_as<float>(c[i]));
}

template <Layout layout, bool BYTES>
void check() {
  constexpr int PER_WORD = BYTES ? 4 : 2, LENGTH = WORDS * PER_WORD, DEPTH = LENGTH / 2;
  vector<int> numbers = generate<int>(ROWS * LENGTH, [] { return random_int(-128, 127); });
  vector<u32> words(ROWS * WORDS), want(ROWS * 8);
  for (int i = 0; i < ROWS * LENGTH; i++) {
    u32 bits = BYTES ? u8(numbers[i]) : bits_as<u16>(__float2half(numbers[i]));
    words[i / PER_WORD] |= bits << i % PER_WORD * (32 / PER_WORD);
  }
  for (int i = 0; i < ROWS * 8; i++) {
    for (int k = 0; k < (layout == OVERWRITTEN ? DEPTH / 2 : DEPTH); k++) {
      want[i] += numbers[i / 8 * LENGTH + DEPTH + k] * numbers[layout == TRANSPOSED ? k * LENGTH + i % 8 : i % 8 * LENGTH + DEPTH + k];
    }
  }
  Dev<u32> in(words), out(want.size());
  product<layout, BYTES><<<1, 32 * WARPS>>>(in, 1, out);
  expect(__PRETTY_FUNCTION__, out.host(), want);
}

int main() {
  check<REGULAR, true>();
  check<REGULAR, false>();
  check<TRANSPOSED, false>();
  check<MISALIGNED, true>();
  check<SWIZZLED, true>();
  check<OVERWRITTEN, true>();
  return verdict();
}
