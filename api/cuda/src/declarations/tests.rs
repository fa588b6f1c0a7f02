//! Checks that run over every declaration.

use std::path::Path;

use super::{DECLARATIONS, Declaration, Form};
use crate::abi::{Code, Handle, Id};
use crate::calls::driver::cuInit;
use crate::current;

const HANDLE_TYPES: &[&str] = &[
    "Context",
    "Stream",
    "Event",
    "Module",
    "Library",
    "Kernel",
    "Function",
    "AnyFunction",
    "Array",
    "Mipmap",
    "Pool",
    "Physical",
    "UserObject",
    "Graph",
    "Node",
    "Executable",
];

fn forms() -> impl Iterator<Item = (&'static str, &'static Form)> {
    DECLARATIONS.iter().flat_map(|declaration| declaration.forms.iter().map(|form| (declaration.name, form)))
}

fn call(form: &Form, argument: impl Fn(&str) -> u64) -> u32 {
    type Export = extern "C" fn(u64, u64, u64, u64, u64, u64, u64, u64, u64, u64, u64, u64) -> u32;
    // Floats travel in registers of their own.
    let mut words =
        form.parameters.unwrap_or_default().iter().filter(|&&kind| kind != "f32").map(|kind| argument(kind));
    let [a, b, c, d, e, f, g, h, i, j, k, l] = std::array::from_fn(|_| words.next().unwrap_or(0));
    // SAFETY: C's calling convention passes every other parameter as a word, and ignores those that are left over.
    let export: Export = unsafe { std::mem::transmute(form.legacy.0) };
    export(a, b, c, d, e, f, g, h, i, j, k, l)
}

#[test]
fn every_export_survives_null_stale_and_out_of_range_arguments() {
    const LARGE: u64 = 0x7777;
    cuInit(0).unwrap();
    let device = crate::abi::Device::get(0).unwrap();
    let stale = Handle::naming(Id::unique()).0;
    for (name, form) in forms() {
        for (handle, number) in [(0, 0), (stale, 0), (stale, 1), (0xdead_beef, LARGE), (0, LARGE)] {
            current::replace(current::handle_of(&device.retain_primary_context().unwrap())).unwrap();
            let mut zeros = vec![0u64; LARGE as usize * 32];
            let pointer = if (handle, number) == (0, 0) { 0 } else { zeros.as_mut_ptr() as u64 };
            let code = call(form, |kind| match kind {
                _ if kind == "Handle" || HANDLE_TYPES.contains(&kind) => handle,
                _ if ["Out", "In", "Items", "Text"].iter().any(|wrapper| kind.contains(wrapper)) => pointer,
                // Host pointers and callbacks cannot be checked.
                _ if kind == "u64" || kind.contains("Callback") => 0,
                _ => number,
            });
            assert_ne!(code, Code::Unknown as u32, "{name} panicked with handles {handle:#x} and numbers {number}");
            match form.parameters {
                None => assert_eq!(code, Code::NotSupported as u32, "{name}"),
                Some(kinds) if handle != 0 && kinds.iter().any(|kind| HANDLE_TYPES.contains(kind)) => {
                    assert_ne!(code, 0, "{name} took the handle {handle:#x}");
                }
                Some(_) => {}
            }
        }
    }
}

fn function_table() -> String {
    let is_implemented = |declaration: &&Declaration| declaration.forms[0].parameters.is_some();
    let (implemented, missing): (Vec<_>, Vec<_>) = DECLARATIONS.iter().partition(is_implemented);
    let list = |declarations: &[&Declaration]| {
        let lines = declarations
            .chunks(4)
            .map(|line| line.iter().map(|one| format!("`{}`", one.name)).collect::<Vec<_>>().join(", "));
        lines.collect::<Vec<_>>().join(",\n")
    };
    let [yes, no] =
        [&implemented, &missing].map(|declarations| format!("({})\n\n{}", declarations.len(), list(declarations)));
    format!("### Implemented {yes}\n\n### Not implemented {no}\n")
}

#[test]
fn the_documentation_lists_every_function() {
    const MARK: &str =
        "<!-- Generated from api/cuda/functions.txt. CUVEE_BLESS=1 cargo test -p cuvee-libcuda rewrites it. -->\n\n";
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs/compatibility.md");
    let text = std::fs::read_to_string(&path).unwrap().replace("\r\n", "\n");
    let (prose, table) = text.split_once(MARK).unwrap();
    if std::env::var_os("CUVEE_BLESS").is_some() {
        std::fs::write(&path, [prose, MARK, &function_table()].concat()).unwrap();
    } else {
        assert!(table == function_table(), "{} is out of date", path.display());
    }
}
