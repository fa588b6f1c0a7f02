// Corners that the PTX manual leaves vague, with the answers of an H200. Each runs on constants and on loaded values.
// nvcc: -arch=compute_90
#include "check.cuh"

// As an expected value, each of these stands for any NaN of its type.
enum : u64 { NAN_F16 = 0xaaaa0001, NAN_BF16, NAN_F32, NAN_F64 };

// Operands are in registers 1 to 3 of each width (h, r and d), and the result is in a register 0.
#define CASES(X) \
  X("mul.rn.ftz.f32 r0, r1, r2", 0, 0x3f7fffff, 0x00800000) \
  X("mul.rn.ftz.f32 r0, r1, r2", 0x800000, 0x3f7ffffe, 0x00800001) \
  X("mul.rp.ftz.f32 r0, r1, r2", 0, 0x3f7fffff, 0x00800000) \
  X("mul.rp.ftz.f32 r0, r1, r2", 0x800000, 0x3f7ffffe, 0x00800001) \
  X("fma.rn.ftz.f32 r0, r1, r2, r3", 0, 0x3f7fffff, 0x00800000, 0) \
  X("fma.rn.ftz.f32 r0, r1, r2, r3", 0x800000, 0x3f7ffffe, 0x00800001, 0) \
  X("div.rn.ftz.f32 r0, r1, r2", 0, 0x00ffffff, 0x40000000) \
  X("div.rp.ftz.f32 r0, r1, r2", 0, 0x00ffffff, 0x40000000) \
  X("cvt.rn.ftz.f32.f64 r0, d1", 0, 0x380fffffe0000000) \
  X("cvt.rn.ftz.f32.f64 r0, d1", 0x800000, 0x380fffffffffffff) \
  X("mul.rn.ftz.f16 h0, h1, h2", 0, 0x3bff, 0x0400) \
  X("mul.rn.ftz.f16 h0, h1, h2", 0x400, 0x3bfe, 0x0401) \
  X("cvt.rp.ftz.f16.f32 h0, r1", 1, 1) \
  X("cvt.rn.ftz.f16.f32 h0, r1", 0x10, 0x35800000) \
  X("cvt.ftz.f32.f16 r0, h1", 0x33800000, 1) \
  X("cvt.rn.f16.f32 h0, r1", NAN_F16, 0xffc12345) \
  X("cvt.rn.bf16.f32 h0, r1", NAN_BF16, 0xffc12345) \
  X("cvt.f32.f16 r0, h1", NAN_F32, 0xfd23) \
  X("cvt.f64.f32 d0, r1", NAN_F64, 0xff812345) \
  X("cvt.rn.f32.f64 r0, d1", NAN_F32, 0xfff1234567890000) \
  X("cvt.rna.tf32.f32 r0, r1", NAN_F32, 0xffc12345) \
  X("cvt.rna.tf32.f32 r0, r1", NAN_F32, 0x7fffffff) \
  X("cvt.rna.tf32.f32 r0, r1", 0x3f802000, 0x3f801000) \
  X("cvt.rna.tf32.f32 r0, r1", 0x7f800000, 0x7f7fffff) \
  X("cvt.rna.satfinite.tf32.f32 r0, r1", 0x7f7fe000, 0x7f800000) \
  X("cvt.rn.tf32.f32 r0, r1", NAN_F32, 0xffc12345) \
  X("cvt.rn.relu.tf32.f32 r0, r1", 0x7fffe000, 0xffc12345) \
  X("cvt.rp.ftz.bf16.f32 h0, r1", 0, 0x00400000) \
  X("cvt.ftz.f32.bf16 r0, h1", 0, 0x0040) \
  X("cvt.rn.relu.f16.f32 h0, r1", 0, 0x80000000) \
  X("cvt.rn.relu.f16.f32 h0, r1", 0x7fff, 0xffc00000) \
  X("fma.rn.relu.f16 h0, h1, h2, h3", 0, 0x8000, 0x3c00, 0x8000) \
  X("cvt.rn.satfinite.e4m3x2.f32 h0, r1, r2", 0x7ffe, 0xffc00000, 0xff800000) \
  X("cvt.rn.satfinite.e5m2x2.f32 h0, r1, r2", 0x7ffb, 0xffc00000, 0xff800000) \
  X("cvt.rzi.s32.f32 r0, r1", 0, 0x7fc00000) \
  X("cvt.rzi.u32.f64 r0, d1", 0x80000000, 0x7ff8000000000000) \
  X("cvt.rzi.s16.f64 h0, d1", 0x8000, 0x7ff8000000000000) \
  X("cvt.rzi.u16.f64 h0, d1", 0x8000, 0x7ff8000000000000) \
  X("cvt.rzi.s8.f64 r0, d1", 0xffffff80, 0x7ff8000000000000) \
  X("cvt.rzi.u8.f64 r0, d1", 0x80, 0x7ff8000000000000) \
  X("cvt.rzi.s8.f32 r0, r1", 0, 0x7fc00000) \
  X("cvt.rzi.u64.f32 d0, r1", 0x8000000000000000, 0x7fc00000) \
  X("cvt.rzi.s64.f16 d0, h1", 0x8000000000000000, 0x7e00) \
  X("cvt.rzi.s32.bf16 r0, h1", 0, 0x7fc0) \
  X("cvt.rzi.s64.bf16 d0, h1", 0x8000000000000000, 0x7fc0) \
  X("add.f32 r0, r1, r2", NAN_F32, 0xffc12345, 0) \
  X("add.f64 d0, d1, d2", NAN_F64, 0xfff1234567890000, 0) \
  X("sub.f64 d0, d1, d2", NAN_F64, 0x7ff0000000000000, 0x7ff0000000000000) \
  X("neg.f32 r0, r1", NAN_F32, 0x7fc12345) \
  X("abs.f32 r0, r1", NAN_F32, 0xffc12345) \
  X("neg.f64 d0, d1", NAN_F64, 0x7ff1234567890000) \
  X("abs.f64 d0, d1", NAN_F64, 0xfff1234567890000) \
  X("min.f32 r0, r1, r2", 0x3f800000, 0x7f812345, 0x3f800000) \
  X("min.f64 d0, d1, d2", 0x3ff0000000000000, 0x7ff1234567890000, 0x3ff0000000000000) \
  X("min.f32 r0, r1, r2", NAN_F32, 0x7fc12345, 0xffc54321) \
  X("min.NaN.f32 r0, r1, r2", 0x7fffffff, 0xffc12345, 0) \
  X("min.xorsign.abs.f32 r0, r1, r2", 0xbf800000, 0xffc12345, 0x3f800000) \
  X("div.approx.f32 r0, r1, r2", 0x80000000, 0x7f000000, 0xff000000) \
  X("div.approx.ftz.f32 r0, r1, r2", 0x80000000, 0x7f000000, 0xff000000) \
  X("div.approx.f32 r0, r1, r2", 0x40400000, 0x00000003, 0x00000001) \
  X("div.approx.f32 r0, r1, r2", NAN_F32, 0x7f800000, 0x7f000000) \
  X("div.full.f32 r0, r1, r2", 0xbf800000, 0x7f000000, 0xff000000) \
  X("tanh.approx.f32 r0, r1", 0x80400000, 0x80400000) \
  X("rcp.approx.ftz.f64 d0, d1", 0x3fd5555500000000, 0x4008000012345678) \
  X("rcp.approx.ftz.f64 d0, d1", 0, 0x7ff0000000000001) \
  X("rcp.approx.ftz.f64 d0, d1", 0x7fffffff00000000, 0xfff8000000000001) \
  X("rcp.approx.ftz.f64 d0, d1", 0, 0x7fd0000100000000) \
  X("rsqrt.approx.ftz.f64 d0, d1", 0x7fffffff00000000, 0xc008000012345678) \
  X("ex2.approx.f16 h0, h1", 0x10, 0xcd00) \
  X("ex2.approx.ftz.bf16 h0, h1", 0, 0xc302) \
  X("cvt.rpi.f16.f16 h0, h1", 0x3c00, 1) \
  X("cvt.rn.f16x2.e4m3x2 r0, h1", 0x5f009800, 0x7e81) \
  X("cvt.rn.f16x2.e5m2x2 r0, h1", 0x81007c00, 0x817c)

#define WIDTHS(n) "mov.b64 d" #n ", %" #n "; cvt.u32.u64 r" #n ", d" #n "; cvt.u16.u64 h" #n ", d" #n ";"
#define EXECUTE(instruction, result, x)                                                                    \
  asm("{ .reg .b16 h<4>; .reg .b32 r<4>; .reg .b64 d<4>; mov.b16 h0, 0; mov.b32 r0, 0; mov.b64 d0, 0;"     \
      WIDTHS(1) WIDTHS(2) WIDTHS(3) instruction                                                            \
      "; cvt.u64.u32 d1, r0; cvt.u64.u16 d2, h0; or.b64 d0, d0, d1; or.b64 %0, d0, d2; }"                  \
      : "=l"(result) : "l"(x[0]), "l"(x[1]), "l"(x[2]))

struct Case { const char* instruction; u64 want, operands[3]; };
struct Results { u64 loaded, constant; };

__global__ void execute(const Case* cases, Results* out) {
#define RUN(instruction, want, ...)                       \
  {                                                       \
    const u64 constants[3] = {__VA_ARGS__};               \
    EXECUTE(instruction, out->loaded, cases->operands);   \
    EXECUTE(instruction, out->constant, constants);       \
    cases++, out++;                                       \
  }
  CASES(RUN)
}

u64 classified(u64 got, u64 want) {
  switch (want) {
    case NAN_F16: return (got & 0x7fff) > 0x7c00 ? want : got;
    case NAN_BF16: return (got & 0x7fff) > 0x7f80 ? want : got;
    case NAN_F32: return std::isnan(bits_as<float>(u32(got))) ? want : got;
    case NAN_F64: return std::isnan(bits_as<double>(got)) ? want : got;
    default: return got;
  }
}

int main() {
#define DESCRIBE(instruction, want, ...) {instruction, want, {__VA_ARGS__}},
  vector<Case> cases{CASES(DESCRIBE)};
  Dev<Case> d_cases(cases);
  Dev<Results> out(cases.size());
  execute<<<1, 1>>>(d_cases, out);
  SYNC();
  auto got = out.host();
  for (size_t i = 0; i < cases.size(); i++)
    for (u64 result : {got[i].loaded, got[i].constant})
      expect(cases[i].instruction, i, classified(result, cases[i].want), cases[i].want);
  return verdict();
}
