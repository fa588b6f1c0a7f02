//! Forms for which NVIDIA's compiler departs from the PTX manual, with results worked out from the manual.

use cuvee_ir::Op;

use crate::{HEAD, load};

/// The operands are constants, so the builder folds the instruction.
fn result(instruction: &str, [a, b, c]: [i64; 3]) -> u32 {
    let text = format!(
        "{HEAD}.entry k() {{ .reg .b32 a, b, c, d; mov.b32 a, {a}; mov.b32 b, {b}; mov.b32 c, {c};
        {instruction}; st.global.b32 [0], d; }}"
    );
    let module = load(text).unwrap().translate(0).unwrap();
    let kernel = module.functions.values().next().unwrap();
    let store = kernel.live_insts().find(|inst| matches!(inst.op, Op::Store(_))).unwrap();
    kernel.as_const(store.args[1]).unwrap() as u32
}

#[test]
fn results_are_the_manuals() {
    let cases = [
        ("bfe.s32 d, a, 60, 8", [0x10001, 0, 0], 0),
        ("bfe.s32 d, a, 60, 8", [-5, 0, 0], u32::MAX),
        ("bfi.b32 d, a, b, 9, 40", [0x10001, -1, 0], 0x0200_03ff),
        ("vadd.u32.u32.s32.sat d, a, b", [0xffff_ffe8, 27, 0], u32::MAX),
        ("vadd.u32.u32.u32 d.h1, a, b.b1, c", [0x18, 0xff00, 0x5555_0082], 0x0117_0082),
        ("vsub.s32.u32.u32.sat d.b0, a, b, c", [0x18, 0xff, 0x1100], 0x1180),
        ("vsub.u32.s32.s32.min d, a, b, c", [1, 3, 7], -2i32 as u32),
        ("vset.s32.s32.eq.max d, a, b, c", [1, 1, -6], -6i32 as u32),
        ("vmad.u32.u32.u32.shr15 d, a, b, c", [0x8000_0000, 4, 0x8000], 0x4_0001),
        ("vmad.u32.u32.u32.po.sat d, a, b, c", [0x8000_0000, 2, 0], u32::MAX),
    ];
    for (instruction, operands, expected) in cases {
        assert_eq!(result(instruction, operands), expected, "{instruction}");
    }
}
