// The cases of ptx_instructions.cu: name, checksum, widths, pattern, and optionally declarations and target.

// Integer arithmetic
{"add", 0x65e4b063, ALL, "<add|sub|min|max|mul.lo|mul.hi>.<s|u># r#, a#, b#;"},
{"saturate", 0xe8d13cb4, ONCE, "<add|sub>.sat.s32 r32, a32, b32; <mad|mad24>.hi.sat.s32 r32, r32, b32, c32;"},
{"mad", 0xa0d85ecc, ALL, "<mad.lo|mad.hi|sad>.<s|u># r#, a#, b#, c#;"},
{"wide", 0x18665fee, ONCE, "mad.wide.<s|u>16 r32, a16, b16, c32; mul.wide.<s|u>32 r64, a32, b32;"},
{"mul24", 0x71397108, ONCE, "mul24.<lo|hi>.<s|u>32 r32, a32, b32; mad24.<lo|hi>.<s|u>32 r32, a32, c32, r32;"},
{"divide", 0x572f0557, ALL, "or.b# b#, b#, 1; and.b# b#, b#, ~2; <div|rem>.<s|u># r#, a#, b#;"},
{"sign", 0xe4907804, ALL, "<abs.s|neg.s|not.b|cnot.b># r#, a#;"},
{"carry", 0xe1d2ede5, WIDE, "<add|sub>.cc.u# c#, c#, a#; <addc|subc>.cc.<s|u># r#, a#, b#; <addc|subc>.u32 t32, 0, 0; cvt.u16.u32 r16, t32;"},
{"carry_mad", 0xfdffe9fc, WIDE, "mad.<lo|hi>.cc.u# c#, a#, b#, c#; madc.<lo|hi>.cc.<s|u># r#, a#, b#, c#; addc.u32 t32, 0, 0; cvt.u16.u32 r16, t32;"},
{"carry_guarded", 0x2d69a731, ONCE, "add.cc.u32 t32, a32, b32; @p add.cc.u32 t32, b32, c32; addc.u32 r32, t32, 0;"},
{"dot", 0x727021d5, ONCE, "<dp4a|dp2a.lo|dp2a.hi>.<s|u>32.<s|u>32 r32, a32, b32, c32;"},
{"pairs", 0x604850c9, ONCE, "<add.u16x2|add.s16x2|min.u16x2|max.s16x2|min.relu.s16x2|max.relu.s32> r32, a32, b32;", "", 90},

// Bits
{"shift", 0x33a15ee1, ALL, "<shl.b|shr.b|shr.u|shr.s># r#, a#, <b32|5|64>;"},
{"funnel", 0xc7554673, ONCE, "shf.<l|r>.<wrap|clamp>.b32 r32, a32, b32, <c32|0|7|32|33>;"},
{"count", 0x1aa3119b, WIDE, "<popc.b|clz.b|bfind.u|bfind.s|bfind.shiftamt.u|bfind.shiftamt.s># t32, a#; cvt.u16.u32 r16, t32; brev.b# r#, b#;"},
{"fns", 0x88af1067, ONCE, "and.b32 b32, b32, 31; shl.b32 c32, c32, 26; shr.s32 c32, c32, 26; fns.b32 r32, a32, b32, <c32|0|1|-2>;"},
{"bfe", 0x81ffd374, WIDE, "bfe.<u|s># r#, a#, <b32|0|9|30>, <c32|0|2|23>;"},
{"bfi", 0xf8387d0d, WIDE, "not.b# r#, c#; bfi.b# r#, a#, r#, <b32|0|9|30>, <c32|0|2|23>;"},
{"masks", 0x990cd5cb, ONCE, "<bmsk.clamp.b|bmsk.wrap.b|szext.clamp.s|szext.wrap.s|szext.clamp.u|szext.wrap.u>32 r32, a32, b32;"},
{"prmt", 0xd85a7dfe, ONCE, "prmt.b32<|.f4e|.b4e|.rc8|.ecl|.ecr|.rc16> r32, a32, b32, <c32|0x5432|0x0123|0xba98|0x7f31>;"},
{"lop3", 0xf76f125d, ONCE, "lop3.b32 r32, a32, b32, c32, 0x<0|1|6|8|9|c|e|f><0|1|6|8|a|f>;"},
{"lop3_predicate", 0xede46c61, ONCE, "lop3.<and|or>.b32 r32|rp, a32, b32, c32, 0x80, p;"},

// Comparisons and conversions
{"setp", 0x9cd826b1, ALL, "setp.<eq|ne|lt|le|gt|ge>.<s|u># rp|rq, a#, b#;"},
{"setp_logic", 0x6defbd46, ONCE, "setp.<lo|ls|hi|hs>.<and|or|xor>.u32 rp|rq, a32, b32, <p|!p>;"},
{"setp_float", 0xe491b33b, ONCE, "setp.<eq|ne|lt|le|gt|ge|equ|neu|ltu|leu|gtu|geu|num|nan>.<f32|ftz.f32|f16x2> rp|rq, a32, b32;"},
{"set", 0xb7974120, ONCE, "set.ge.xor.<u32.s32|f32.u32|s32.f32|f16x2.f16x2|u32.f16x2> r32, a32, b32, p;"},
{"select", 0x58a2da39, ALL, "slct<.u#.s32|.b#.f32|.ftz.s#.f32> r#, a#, b#, c32; selp.b# r#, r#, c#, p;"},
{"cvt", 0x035f5c78, ONCE, "cvt.<u8|s8|u16|s16|u32|s32|u64|s64>.<u8|s8|u16|s16|u32|s32|u64|s64> r64, a64;"},
{"cvt_saturate", 0x27a75197, ONCE, "cvt.sat.<u8|s8|u16|s16>.<u32|s32|u64|s64> r32, a64; cvt.sat.<u64.s16|s32.u32> r64, b64;"},
{"cvt_pack", 0x5202fbc5, ONCE, "cvt.pack.sat.<u16|s16>.s32 t32, a32, b32; cvt.pack.sat.<u8|s8|u4|s4|u2|s2>.s32.b32 r32, b32, c32, t32;"},

// Video. NVIDIA's compiler emulates these, and departs from the manual where 32 bits overflow and in some merges.
// cuvee follows the manual there; frontend-ptx/tests/frontend/manual.rs has those forms.
{"video", 0xd4ac8409, ONCE, "<vadd|vsub|vabsdiff|vmin|vmax>.<u32.s32|s32.u32|s32.s32>.s32<|.sat> r32, a32<|.h1>, b32;"},
{"video_merge", 0x2142b6a9, ONCE, "<vadd|vabsdiff>.<u|s>32.u32.u32<|.sat> r32.<b0|b2|h0>, a32.h1, b32.b1, c32;"},
{"video_second", 0x69040d01, ONCE, "vsub.s32.<u|s>32.s32<|.sat>.<add|min|max> r32, a32.<h1|b3>, b32.h0, c32;"},
{"video_shift", 0x1d8b7a2b, ONCE, "<vshl|vshr>.<u|s>32.<u|s>32.u32<|.sat>.<clamp|wrap> r32, a32, b32<|.b0>;"},
{"vset", 0x74082558, ONCE, "vset.<u|s>32.<u|s>32.<eq|lt|ge><.add r32| r32.b1>, a32, b32.h0, c32;"},
{"vmad", 0x44360dbb, ONCE, "vmad.s32.s32.s32<|.sat><|.shr7|.shr15> r32, <a32, b32, c32|-a32, b32.h1, c32|a32.b1, b32, -c32>;"},
{"vmad_plus_one", 0x4a882c2c, ONCE, "shr.u32 c32, c32, 1; vmad.s32.<u|s>32.s32.po<|.sat><|.shr15> r32, a32.h0, b32.b1, c32;"},
{"video2", 0xbc98bd8b, ONCE, "<vadd|vsub|vavrg|vabsdiff|vmin|vmax>2.<u|s>32.<u|s>32.s32<|.sat|.add> r32, a32, b32, c32;"},
{"video4", 0xe15f128f, ONCE, "<vadd|vsub|vavrg|vabsdiff|vmin|vmax>4.<u32.u32.u32|s32.s32.s32|u32.s32.u32><|.sat|.add> r32, a32, b32, c32;"},
{"video_lanes", 0x65bec9f7, ONCE, "vsub2.s32.s32.u32<|.add> t32.<h0|h1>, a32.h21, b32.h03, c32; vmax4.u32.u32.s32<|.add> r32.<b31|b210>, a32.b7043, b32.b1156, t32;"},
{"vset_packed", 0x3ef02975, ONCE, "vset<2|4>.<u|s>32.s32.<ne|le|gt><|.add> r32, a32, b32, c32;"},

// Moves and memory
{"pack", 0x36fc3f7a, ONCE, "mov.b64 {r16, _, b16, c16}, a64; mov.b32 r32, {c16, b16}; mov.b64 r64, {b32, a32}; .reg .b8 i, j; mov.b16 {i, j}, r16; mov.b16 r16, {j, i};"},
{"vectors", 0x7015d467, ONCE, ".reg .v4 .b32 v; .reg .v2 .b32 w; mov.v4.b32 v, {a32, b32, c32, 7}; st.v4.b32 [mine], v; ld.v2.b32 w, [mine+8]; add.u32 r32, w.x, v.g; mov.b64 r64, {w.y, v.x};"},
{"b128", 0x8dbea620, ONCE, ".reg .b128 q, s; mov.b128 q, {a64, b64}; st.global.b128 [mine], q; ld.global.b128 s, [mine]; mov.b128 {t64, r64}, s; cvt.u32.u64 r32, t64;"},
{"extend", 0x8fe8832f, ONCE, "st.shared.u64 [near], a64; st.shared.u8 [near+1], b32; ld.shared.<s8|u8|s16|u16|b16|s32|b32> r64, [near];"},
{"hints", 0x5d106108, ONCE, "createpolicy.fractional.L2::evict_last.b64 t64, 0.5; st.global<|.cs|.cg|.wt|.volatile|.release.gpu>.u32 [mine], a32; prefetch.global.L2 [mine]; ld.global.L1::no_allocate.L2::cache_hint.L2::128B.u32 r32, [mine], t64; ld.global.<cv|lu>.u16 r16, [mine+2];"},
{"spaces", 0xdde7ee64, ONCE, ".local .b32 own; cvta.<local.u64 t64, own|shared.u64 t64, tile|const.u64 t64, fixed|global.u64 t64, mine>; isspacep.<global|shared|local|const> rp, t64;", ".const .b32 fixed = 1;"},
{"atomics", 0x792ba14c, WIDE, "st.u# [mine], a#; atom.<add.u|min.s|min.u|max.s|and.b|xor.b|exch.b># c#, [mine], b#; red.global.release.gpu.max.u# [mine], 3; ld.u# r#, [mine]; add.u# r#, r#, c#;"},
{"atomics_wrap", 0x9d64d626, ONCE, "st.shared.u32 [near], a32; atom.shared.<inc|dec>.u32 _, [near], b32; atom.shared.cas.b16 r16, [near], a16, c16; ld.shared.u32 r32, [near];"},
{"copy", 0x3af1720c, ONCE, "st.v2.u64 [mine], {a64, b64}; membar.gl; and.b32 c32, c32, 15; cp.async.ca.shared.global [near], [mine], 16<|, c32|, p|, 9>; cp.async.wait_all; ld.shared.v2.u64 {r64, t64}, [near]; cvt.u32.u64 r32, t64;"},

// Warps
{"shuffle", 0xe846e4a7, ONCE, "shfl.sync.<up|down|bfly|idx>.b32 r32|rp, a32, <b32|3|20>, <c32|0|31|0x181f>, -1;"},
{"vote", 0xed84d5ef, ONCE, "setp.ne.u32 p, b32, 1; vote.sync.<all|any|uni>.pred rp, <p|!p>, -1; vote.sync.ballot.b32 r32, !p, -1;"},
{"match", 0x1514c1c5, WIDE, "and.b# a#, a#, <0|3>; match.any.sync.b# t32, a#, -1; cvt.u16.u32 r16, t32; match.all.sync.b# r32|rp, a#, -1;"},
{"redux", 0x04955532, ONCE, "redux.sync.<add.s|min.s|max.u|xor.b>32 r32, a32, -1;"},
{"elect", 0xb5de334e, ONCE, "elect.sync r32|rp, -1;", "", 90},
{"lanes", 0x824dc3d5, ONCE, "mov.u32 r32, %<laneid|lanemask_eq|lanemask_lt|lanemask_le|lanemask_gt|lanemask_ge|ntid.x|nctaid.x|dynamic_smem_size>;"},

// The language
{"constants", 0xba7faf78, ONCE, "mov.b64 r64, <-7 / 2|-7U / 2|-7 % 4|010 + 0b11 * 0x10|(.u64)-1 / 3|~0 / 2|1 ? 2 : 3|!5 + (3 == 3)|2 & 6 ^ 1|WARP_SZ>;"},
{"reals", 0x694b3071, ONCE, "mov.f32 r32, <0.1|-2.5e-3|0f7fc00123|0d3ff8000000000001|1.0 / 3.0|.5>; mov.f64 r64, <1e300|-0.0>;"},
{"scopes", 0x8dfac30f, ONCE, "mov.b32 r32, a32; { .reg .b32 a32; mov.b32 a32, 5; @p bra end; { bra end; add.u32 r32, r32, 100; end: add.u32 r32, r32, a32; } end: } add.u32 r32, r32, a32;"},
{"loop", 0x46a178ac, ONCE, ".reg .b32 last; and.b32 b32, b32, 7; again: @rp add.u32 r32, r32, last; mul.lo.u32 last, b32, a32; setp.ne.u32 rp, b32, 0; sub.u32 b32, b32, 1; @rp bra again;"},
{"brx", 0x87feda4f, ONCE, "rem.u32 t32, a32, 3; list: .branchtargets two, zero, one; @p brx.idx t32, list; zero: add.u32 r32, r32, 1; one: add.u32 r32, r32, 2; two: add.u32 r32, r32, 4;"},
{"initializers", 0xa2810161, ONCE, "and.b64 t64, a64, 28; mov.u64 r64, grid; add.u64 t64, t64, r64; ld.const.u32 r32, [t64]; ld.global.u64 t64, <[links]|links[1]|[packed]>; ld.u16 r16, [t64]; ld.global.u64 r64, reals[1];",
 ".const .u32 grid[][4] = {{1, -2, 7, 0}, {3, 4, 5}}; .global .f64 reals[] = {0.5, -1e-3}; .global .u64 links[2] = {generic(grid) + 4, generic(reals) + 14};"
 ".global .align 8 .u8 packed[] = {0xff(generic(grid)), 0xff00(generic(grid)), 0xff0000(generic(grid)), 0xff000000(generic(grid)),"
 "0xff00000000(generic(grid)), 0xff0000000000(generic(grid)), 0xff000000000000(generic(grid)), 0xff00000000000000(generic(grid))};"},
{"register_call", 0xb028b421, ONCE, "@p call (r32), mix, (a32, 9, b64);",
 ".func (.reg .u32 sum) mix(.reg .u32 i, .reg .u32 j, .reg .u64 k) { cvt.u32.u64 sum, k; mad.lo.u32 sum, i, j, sum; }"},
{"packed_call", 0x90ac7f2d, ONCE, ".param .align 2 .b8 in[6]; .param .b32 out; st.param.b8 [in+1], a32; st.param.b8 [in], b32; st.param.b16 [in+2], c16; st.param.b16 [in+4], a16; call (out), pick, (in); ld.param.s16 r32, [out+2];",
 ".func (.param .b32 r) pick(.param .align 2 .b8 s[6]) { .reg .b64 at; .reg .b16 i, j; mov.u64 at, s; ld.local.u16 i, [at]; ld.param.u16 j, [s+4]; xor.b16 j, j, i; st.param.v2.b16 [r], {i, j}; ret; }"},
{"call_table", 0xac2dbd9e, ONCE, ".param .b32 in, out; selp.u64 t64, 8, 0, p; mov.u64 r64, table; add.u64 t64, t64, r64; ld.global.u64 t64, [t64]; mov.b64 r64, 0; list: .calltargets twice, negate; st.param.b32 [in], a32; call (out), t64, (in), <list|table>; ld.param.b32 r32, [out];",
 ".func (.param .b32 r) twice(.param .b32 v) { .reg .b32 t; ld.param.b32 t, [v]; add.u32 t, t, t; st.param.b32 [r], t; ret; }"
 ".func (.param .b32 r) negate(.param .b32 v) { .reg .b32 t; ld.param.b32 t, [v]; neg.s32 t, t; st.param.b32 [r], t; ret; }"
 ".global .u64 table[2] = {twice, negate};"},
{"alloca", 0x5632c3c3, ONCE, ".reg .b64 top, i, j; stacksave.u64 top; and.b64 t64, c64, 56; add.u64 t64, t64, 8; alloca.u64 i, t64, 16; alloca.u64 j, 8; add.u64 i, i, t64; st.local.u64 [i+-8], a64; st.local.u64 [j], b64; ld.local.u64 r64, [i+-8]; ld.local.u32 r32, [j+4]; stackrestore.u64 top;"},

// Matrices. Floating-point elements are ±1, ±1.25, ±1.5 or ±1.75, so that every sum is exact.
#define FACTORS(mask, ones) ".reg .b32 i, j, k, l, m; .reg .b64 h; mov.b64 {i, j}, a64; mov.b64 {k, l}, b64; " \
  "mul.lo.u32 m, id, 0x9e3779b9; mad.lo.u32 i, m, 3, i; mad.lo.u32 j, m, m, j; mad.lo.u32 k, m, 77, k; xor.b32 l, l, m;" \
  "lop3.b32 i, i, " mask ", " ones ", 0xea; lop3.b32 j, j, " mask ", " ones ", 0xea;" \
  "lop3.b32 k, k, " mask ", " ones ", 0xea; lop3.b32 l, l, " mask ", " ones ", 0xea; cvt.rn.f32.s8 m, c32;"
#define SUMS " mad.lo.u32 r32, r32, 7, u32; mov.b64 r64, {t32, m};"
{"mma_half", 0xdef534c2, ONCE, FACTORS("0x83008300", "0x3c003c00") "mma.sync.aligned.<m16n8k16.row.col.f32.f16.f16.f32 {r32, u32, t32, m}, {i, j, k, l}, {l, i}, {m, 0f3f800000, m, m}|m16n8k8.row.col.f32.f16.f16.f32 {r32, u32, t32, m}, {i, j}, {k}, {m, m, m, m}>;" SUMS},
{"mma_half_sum", 0xcff29082, ONCE, FACTORS("0x83008300", "0x3c003c00") "mma.sync.aligned.m16n8k16.row.col.f16.f16.f16.f16 {r32, m}, {i, j, k, l}, {l, i}, {j, k}; cvt.u64.u32 r64, m;"},
{"mma_brain", 0xff011cb7, ONCE, FACTORS("0x80608060", "0x3f803f80") "mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 {r32, u32, t32, m}, {i, j, k, l}, {l, i}, {m, m, m, m};" SUMS},
{"mma_tf32", 0xf47c6d0f, ONCE, FACTORS("0x80601fff", "0x3f800000") "mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 {r32, u32, t32, m}, {i, j, k, l}, {l, i}, {m, m, m, m};" SUMS},
{"mma_fp8", 0x0eb4b6b8, ONCE, FACTORS("0x82828282", "0x3c3c3c3c") "mma.sync.aligned.m16n8k32.row.col.f32.<e4m3|e5m2>.e4m3.f32 {r32, u32, t32, m}, {i, j, k, l}, {l, i}, {m, m, m, m};" SUMS, "", 89},
{"mma_double", 0xe548fb3f, ONCE, "cvt.rn.f64.s16 a64, a16; cvt.rn.f64.s16 b64, b16; cvt.rn.f64.s32 c64, c32; mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {r64, t64}, {a64}, {b64}, {c64, a64}; cvt.rzi.s64.f64 t64, t64; cvt.u32.u64 r32, t64;"},
{"mma_integer", 0xe020625f, ONCE, FACTORS("-1", "0") "mma.sync.aligned.<m16n8k32.row.col.s32.u8.s8.s32|m16n8k32.row.col.satfinite.s32.s8.s8.s32|m16n8k64.row.col.s32.s4.u4.s32|m16n8k256.row.col.s32.b1.b1.s32.and.popc> {r32, u32, t32, m}, {i, j, k, l}, {l, i}, {a32, b32, c32, m};" SUMS},
{"mma_small", 0x25a0b918, ONCE, "mma.sync.aligned.<m8n8k16.row.col.s32.s8.u8.s32|m8n8k32.row.col.s32.u4.s4.s32|m8n8k128.row.col.s32.b1.b1.s32.xor.popc> {r32, t32}, {a32}, {b32}, {c32, a32}; cvt.u64.u32 r64, t32;"},
#define TILE "bar.warp.sync -1; st.shared.v2.b64 [near], {a64, b64}; st.shared.v2.b64 [near+16], {c64, a64}; bar.warp.sync -1;" \
  ".reg .b32 start, f0, f1, f2, f3, f4, f5, f6, f7; mov.u32 start, %laneid; mad.lo.s32 start, start, -32, near;"
#define READ_TILE " bar.warp.sync -1; ld.shared.v2.b64 {r64, t64}, [near]; ld.shared.v2.b64 {a64, b64}, [near+16];" \
  "mad.lo.u64 r64, a64, 5, r64; mad.lo.u64 t64, b64, 3, t64; mov.b64 {r32, t32}, t64; mad.lo.u32 r32, t32, 9, r32;"
{"ldmatrix", 0xdc334944, ONCE, TILE ".reg .b32 m; ldmatrix.sync.aligned.m8n8.x4<|.trans>.shared.b16 {r32, u32, t32, m}, [near+16]; movmatrix.sync.aligned.m8n8.trans.b16 m, m;" SUMS},
{"stmatrix", 0x62d0bfb9, ONCE, TILE "stmatrix.sync.aligned.m8n8.x2<|.trans>.shared.b16 [near], {c32, b32};" READ_TILE, "", 90},
{"wmma_bytes", 0x7707d9a9, ONCE, TILE "wmma.load.a.sync.aligned.<row|col>.m16n16k16.shared.s8 {a32, b32}, [start], 32; wmma.load.b.sync.aligned.row.m16n16k16.shared.s8 {t32, u32}, [start+256], 16;"
 "wmma.load.c.sync.aligned.<row|col>.m16n16k16.shared.s32 {f0, f1, f2, f3, f4, f5, f6, f7}, [start], 16;"
 "wmma.mma.sync.aligned.row.row.m16n16k16.s32.s8.s8.s32 {f0, f1, f2, f3, f4, f5, f6, f7}, {a32, b32}, {t32, u32}, {f0, f1, f2, f3, f4, f5, f6, f7};"
 "wmma.store.d.sync.aligned.col.m16n16k16.shared.s32 [start], {f0, f1, f2, f3, f4, f5, f6, f7};" READ_TILE},
{"wmma_bits", 0x76f70618, ONCE, TILE "wmma.load.a.sync.aligned.row.m8n8k32.shared.u4 {a32}, [start], 64; wmma.load.b.sync.aligned.col.m8n8k32.shared.u4 {b32}, [start+512];"
 "wmma.load.c.sync.aligned.row.m8n8k32.shared.s32 {f0, f1}, [start], 16; wmma.mma.sync.aligned.row.col.m8n8k32.s32.u4.u4.s32 {f0, f1}, {a32}, {b32}, {f0, f1};"
 "wmma.store.d.sync.aligned.row.m8n8k32.shared.s32 [start], {f0, f1}, 24;" READ_TILE},

// A barrier in shared memory, through three phases
{"mbarrier", 0xa1eba5fb, ONCE, "mbarrier.init.shared.b64 [near], 3; mbarrier.arrive.noComplete.shared.b64 t64, [near], 2; mbarrier.pending_count.b64 r32, t64;"
 "@p mbarrier.arrive_drop.shared.b64 _, [near]; @!p cp.async.mbarrier.arrive.noinc.shared.b64 [near]; wait: mbarrier.test_wait.shared.b64 rq, [near], t64; @!rq bra wait;"
 "mbarrier.arrive.shared.b64 _, [near]; mbarrier.arrive.shared.b64 _, [near]; mbarrier.test_wait.parity.shared.b64 rq, [near], 1; mbarrier.inval.shared.b64 [near];"},

// Bulk copies, in a cluster of one block
{"bulk", 0xffb6e279, ONCE, "st.v2.u64 [mine], {a64, b64}; fence.proxy.async; mbarrier.init.shared.b64 [near+16], 1; fence.mbarrier_init.release.cluster; barrier.cluster.arrive; barrier.cluster.wait;"
 "mapa.shared::cluster.u32 t32, near, 0; mbarrier.arrive.expect_tx.shared.b64 _, [near+16], 16; cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [t32], [mine], 16, [t32+16];"
 "wait: mbarrier.try_wait.parity.shared.b64 rp, [near+16], 0; @!rp bra wait; cp.async.bulk.global.shared::cta.bulk_group [mine+16], [near], 16; cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;"
 "ld.volatile.u64 r64, [mine+16]; ld.volatile.u32 r32, [mine+24];", "", 90},
