// Recursion with values of every kind alive across calls, calls in loops, virtual methods that call each other,
// and alloca in a recursive function.
#include "check.cuh"

HD __noinline__ u32 ackermann(u32 m, u32 n) { return !m ? n + 1 : ackermann(m - 1, n ? ackermann(m, n - 1) : 1); }

HD __noinline__ u32 queens(u32 all, u32 columns, u32 left, u32 right) {
  u32 count = columns == all;
  for (u32 free = all & ~(columns | left | right); free; free &= free - 1) {
    u32 bit = free & -free;
    count += queens(all, columns | bit, (left | bit) << 1, (right | bit) >> 1);
  }
  return count;
}

HD __noinline__ double blend(u64 seed, u8 depth, bool negate) {
  if (!depth) return double(seed % 1000);
  short kept = short(seed >> 7);
  double left = blend(seed * 3 + 1, depth - 1, !negate), right = blend(seed >> 1, depth - 1, seed & 1);
  return negate ? left - right + kept : left + right * 2;
}

HD __noinline__ u32 triangle(u32 n) {
  volatile u32* row = (u32*)alloca(4 * (n + 1));
  for (u32 k = 0; k <= n; k++) row[k] = k * n;
  u32 below = n ? triangle(n - 1) : 0;
  return below + row[below % (n + 1)];
}

struct Term {
  HD virtual int value(int x) const { return x; }
};
struct Sum : Term {
  const Term *left, *right;
  HD Sum(const Term* left, const Term* right) : left(left), right(right) {}
  HD int value(int x) const override { return left->value(x + 1) * 3 + right->value(x); }
};

struct Results { u32 ackermann, queens, triangle; int tree; double blend; };

HD Results run(u32 x) {
  Term leaf;
  Sum low(&leaf, &leaf), middle(x & 1 ? &low : &leaf, &low), top(&middle, x & 2 ? &middle : &leaf);
  const Term* volatile root = &top;
  return {ackermann(x % 3, x % 5), queens((1 << x % 7) - 1, 0, 0, 0), triangle(x % 9), root->value(x % 100), blend(x, x % 5, x & 4)};
}

__global__ void recurse(const u32* in, Results* out) { out[global_id()] = run(in[global_id()]); }

int main() {
  CUDA(cudaDeviceSetLimit(cudaLimitStackSize, 4096));
  auto in = random_vector<u32>(96);
  Dev<u32> d_in(in);
  Dev<Results> out(in.size());
  recurse<<<2, 48>>>(d_in, out);
  SYNC();
  auto got = out.host();
  for (size_t i = 0; i < in.size(); i++) {
    Results want = run(in[i]);
    expect("ackermann", i, got[i].ackermann, want.ackermann);
    expect("queens", i, got[i].queens, want.queens);
    expect("alloca", i, got[i].triangle, want.triangle);
    expect("tree", i, got[i].tree, want.tree);
    expect("blend", i, got[i].blend, want.blend);
  }
  return verdict();
}
