//! Generic accesses get their space where it is certain, and a test where it is not.

use cuvee_ir::passes::memory::spaces;
use cuvee_ir::passes::optimise::clean_up;
use cuvee_ir::{Function, Op, Space};

/// The spaces that a generic store to `v9` may go to, after `code`. `v0` is an argument and `v1` a shared pointer.
fn spaces_of_store(code: &str) -> Vec<Space> {
    let text = format!(
        "function f ->
         block0(v2:b32, v3:pred):
           v0:b64 = Load(space:Param) 0:b32
           v5:b32 = Special(Window(Shared))
           v1:b64 = Pack v2, v5
           {code}
           Store(space:Generic) v9, 7:b8
           exit"
    );
    let mut function: Function = text.parse().unwrap();
    clean_up(&mut function);
    spaces::lower(&mut function);
    function.verify().unwrap();
    let stores = function
        .live_insts()
        .filter(|inst| matches!(inst.op, Op::Store(_)) && function.as_const(inst.args[1]) == Some(7));
    stores.map(|inst| inst.op.access().unwrap().space).collect()
}

#[test]
fn offsets_keep_a_pointers_space() {
    assert_eq!(spaces_of_store("v4:b64 = Load(space:Global) v0 \n v9:b64 = Binary(Add) v4, v1"), [Space::Shared]);
    let window = Space::Shared.window().unwrap();
    assert_eq!(spaces_of_store(&format!("v9:b64 = Binary(Add) v0, {window:#x}:b64")), [Space::Global]);
}

#[test]
fn a_choice_between_spaces_is_tested() {
    assert_eq!(spaces_of_store("v9:b64 = Select v3, v0, v1"), [Space::Shared, Space::Global]);
    assert_eq!(spaces_of_store("v9:b64 = Select v3, 0:b64, v1"), [Space::Shared]);
}

#[test]
fn a_loaded_pointer_is_global_unless_another_kind_is_stored() {
    assert_eq!(spaces_of_store("v9:b64 = Load(space:Global) v0"), [Space::Global]);
    assert_eq!(
        spaces_of_store("v9:b64 = Load(space:Global) v0 \n Store(space:Global) v0, v1"),
        [Space::Shared, Space::Global]
    );
}

#[test]
fn a_distance_between_spaces_leads_out_of_the_window() {
    assert_eq!(
        spaces_of_store("v4:b64 = Binary(Sub) v0, v1 \n v9:b64 = Binary(Add) v1, v4"),
        [Space::Shared, Space::Global]
    );
}

#[test]
fn folding_does_not_hide_a_constant_pointers_space() {
    let below = "v4:b64 = Pack 0:b32, v5 \n v6:b64 = Binary(Add) v4, -8:b64 \n v9:b64 = Binary(Add) v6, v0";
    assert_eq!(spaces_of_store(below), [Space::Shared]);
    let tagged = "v4:b64 = Pack 16:b32, v5 \n v6:b64 = Binary(Xor) v4, -1:b64 \n v9:b64 = Binary(Xor) v6, v0";
    assert_eq!(spaces_of_store(tagged), [Space::Shared, Space::Global]);
}
