use cuvee_frontend_ptx::Program;

use crate::{HEAD, load, translated};

fn link(units: &[&str]) -> Program {
    let texts: Vec<_> = units.iter().map(|unit| format!("{HEAD}{unit}")).collect();
    Program::load(&texts.iter().map(String::as_bytes).collect::<Vec<_>>(), 80).unwrap()
}

const USER: &str = ".extern .func helper(); .extern .global .u32 total; .func own() {}
    .visible .entry k() { .reg .b32 r; ld.global.u32 r, [total]; call helper; call own; }";
const PROVIDER: &str = ".visible .global .u32 total = 7; .func own() { trap; } .visible .func helper() { call own; }";

#[test]
fn units_share_visible_names_and_keep_private_ones() {
    let program = link(&[USER, PROVIDER]);
    assert_eq!(program.check_links(), Ok(()));
    let module = program.translate(0).unwrap();
    assert_eq!(module.functions.values().filter(|function| function.name == "own").count(), 2);
    assert_eq!(translated(&load(program.to_image()).unwrap()), translated(&program));
}

#[test]
fn a_missing_definition_is_named() {
    let program = link(&[USER]);
    assert!(program.check_links().unwrap_err().message.contains("`total`"));
    assert!(program.translate(0).unwrap_err().message.contains("`total`"));
}

#[test]
fn weak_definitions_yield_and_take_no_room() {
    let weak = ".weak .global .u8 x = 1; .common .global .u8 y[2]; .weak .entry k() {}";
    let program = link(&[weak, ".visible .global .u8 x = 2; .common .global .u8 y[8]; .weak .entry k() {}", weak]);
    let sizes: Vec<_> = program.variables().iter().map(|variable| (variable.name.as_str(), variable.size)).collect();
    assert_eq!((sizes, program.kernels().len()), (vec![("x", 1), ("y", 8)], 1));
    assert_eq!(program.initial_data(0, 0).unwrap()[0].bytes, [2]);
}

#[test]
fn the_hash_follows_the_text() {
    assert_eq!(link(&[USER, PROVIDER]).hash(), link(&[USER, PROVIDER]).hash());
    assert_ne!(link(&[USER, PROVIDER]).hash(), link(&[USER, &PROVIDER.replace('7', "8")]).hash());
}

#[test]
fn a_caller_may_declare_a_result_that_the_function_lacks() {
    let caller = ".extern .func (.param .b64 r) f(); .entry k() { .param .b64 r; call (r), f, (); }";
    let program = link(&[caller, ".visible .func f() { ret; }"]);
    assert_eq!(program.translate(0).unwrap().functions.len(), 2);
}
