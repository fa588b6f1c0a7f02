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

pub fn flushing_operations() -> String {
    let mut text = String::new();
    for (ty, suffix) in FLUSHING_TYPES {
        let pred = if ty == "float" { "i1" } else { "<2 x i1>" };
        _ = writeln!(
            text,
            "define {ty} @flush.{suffix}({ty} %x) {FEATURES} {{
               %denormal = call {pred} @llvm.is.fpclass.{suffix}({ty} %x, i32 144)
               %zero = call {ty} @llvm.copysign.{suffix}({ty} zeroinitializer, {ty} %x)
               %y = select {pred} %denormal, {ty} %zero, {ty} %x
               ret {ty} %y
             }}"
        );
        let fma = ("fma", format!("call {ty} @llvm.fma.{suffix}({ty} %a, {ty} %b, {ty} %c)"), &["a", "b", "c"][..]);
        for (op, code, names) in
            FLUSHING_OPERATIONS.map(|op| (op, format!("{op} {ty} %a, %b"), &["a", "b"][..])).into_iter().chain([fma])
        {
            let parameters: Vec<_> = names.iter().map(|name| format!("{ty} %raw.{name}")).collect();
            _ = writeln!(text, "define {ty} @flushing.{op}.{suffix}({}) {FEATURES} {{", parameters.join(", "));
            names.iter().for_each(|name| _ = writeln!(text, "%{name} = call {ty} @flush.{suffix}({ty} %raw.{name})"));
            _ = writeln!(text, "%x = {code}\n%y = call {ty} @flush.{suffix}({ty} %x)\nret {ty} %y\n}}");
        }
    }
    text
}
