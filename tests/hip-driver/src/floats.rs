//! Functions in LLVM IR for the floating operations in which x86 differs from the GPU.

use std::fmt::Write;

use crate::retarget::FEATURES;

/// For the declaration of a minimum or maximum, a function that puts -0 below +0, as the GPU does.
pub fn extremum(declaration: &str) -> Option<String> {
    let (ty, rest) = declaration.strip_prefix("declare ")?.split_once(" @")?;
    let name = rest.split_once('(')?.0;
    let (is_min, suffix) = match name.split_once('.')? {
        ("minnum", suffix) => (true, suffix),
        ("maxnum", suffix) => (false, suffix),
        _ => return None,
    };
    let (order, better_zero) = if is_min { ("olt", 32) } else { ("ogt", 64) };
    let pred = ty.split_once(" x ").map_or("i1".into(), |(count, _)| format!("{count} x i1>"));
    Some(format!(
        "define {ty} @{name}({ty} %a, {ty} %b) {FEATURES} {{
           %better = fcmp {order} {ty} %a, %b
           %only = fcmp uno {ty} %b, %b
           %equal = fcmp oeq {ty} %a, %b
           %zero = call {pred} @llvm.is.fpclass.{suffix}({ty} %a, i32 {better_zero})
           %tie = and {pred} %equal, %zero
           %plain = or {pred} %better, %only
           %first = or {pred} %plain, %tie
           %result = select {pred} %first, {ty} %a, {ty} %b
           ret {ty} %result
         }}"
    ))
}

/// x86 can flush only f32 and f64 together, so arithmetic that is to flush calls these functions.
const FLUSHING_TYPES: [(&str, &str); 2] = [("float", "f32"), ("<2 x float>", "v2f32")];
const FLUSHING_OPERATIONS: [&str; 3] = ["fadd", "fsub", "fmul"];

pub fn flushed(line: &str) -> Option<String> {
    let (result, instruction) = line.split_once(" = ")?;
    let (op, operands) = instruction.split_once(' ')?;
    FLUSHING_TYPES.into_iter().find_map(|(ty, suffix)| match operands.strip_prefix(ty) {
        Some(operands) if FLUSHING_OPERATIONS.contains(&op) => {
            // A constant vector has a comma of its own.
            let end = if operands.starts_with(" <") { operands.find('>')? + 1 } else { operands.find(',')? };
            Some(format!(
                "{result} = call {ty} @flushing.{op}.{suffix}({ty}{}, {ty}{})",
                &operands[..end],
                &operands[end + 1..]
            ))
        }
        _ => line.contains(&format!("@llvm.fma.{suffix}")).then(|| line.replace("@llvm.fma.", "@flushing.fma.")),
    })
}

/// A result is flushed if it is below the normal numbers with an unlimited exponent, which twice the result shows.
pub fn flushing_operations() -> String {
    let mut text = String::new();
    for (ty, suffix) in FLUSHING_TYPES {
        let pred = if ty == "float" { "i1" } else { "<2 x i1>" };
        let limit = |bits: &str| if ty == "float" { bits.into() } else { format!("splat (float {bits})") };
        let [least, twice_least] = ["0x3810000000000000", "0x3820000000000000"].map(limit);
        _ = writeln!(
            text,
            "define {ty} @flush.{suffix}({ty} %x, {ty} %measure, {ty} %limit) {FEATURES} {{
               %size = call {ty} @llvm.fabs.{suffix}({ty} %measure)
               %tiny = fcmp olt {ty} %size, %limit
               %zero = call {ty} @llvm.copysign.{suffix}({ty} zeroinitializer, {ty} %x)
               %y = select {pred} %tiny, {ty} %zero, {ty} %x
               ret {ty} %y
             }}"
        );
        for op in FLUSHING_OPERATIONS.into_iter().chain(["fma"]) {
            let names = &["a", "b", "c"][..if op == "fma" { 3 } else { 2 }];
            let parameters: Vec<_> = names.iter().map(|name| format!("{ty} %raw.{name}")).collect();
            _ = writeln!(text, "define {ty} @flushing.{op}.{suffix}({}) {FEATURES} {{", parameters.join(", "));
            for name in names {
                _ = writeln!(
                    text,
                    "%{name} = call {ty} @flush.{suffix}({ty} %raw.{name}, {ty} %raw.{name}, {ty} {least})"
                );
                _ = writeln!(text, "%{name}2 = fadd {ty} %{name}, %{name}");
            }
            let [once, twice] = ["", "2"].map(|times| match op {
                "fma" => format!("call {ty} @llvm.fma.{suffix}({ty} %a{times}, {ty} %b, {ty} %c{times})"),
                "fmul" => format!("fmul {ty} %a{times}, %b"),
                _ => format!("{op} {ty} %a{times}, %b{times}"),
            });
            _ = writeln!(text, "%x = {once}\n%x2 = {twice}");
            _ = writeln!(
                text,
                "%y = call {ty} @flush.{suffix}({ty} %x, {ty} %x2, {ty} {twice_least})\nret {ty} %y\n}}"
            );
        }
    }
    text
}
