//! The edits that make a kernel smaller and keep it valid.

use super::tree::{Kernel, Statement};

/// The kernel after its `edit`th possible edit; `None` past the last.
pub fn edited(kernel: &Kernel, mut edit: usize) -> Option<Kernel> {
    let mut kernel = kernel.clone();
    if kernel.shape.blocks > 1 && is_next(&mut edit) {
        kernel.shape.blocks -= 1;
        return Some(kernel);
    }
    edit_body(&mut kernel.body, &mut edit).then_some(kernel)
}

/// Counts down to the wanted edit.
fn is_next(edits_to_skip: &mut usize) -> bool {
    edits_to_skip.checked_sub(1).map(|fewer| *edits_to_skip = fewer).is_none()
}

/// An edit removes a statement, or puts one of its bodies in its place.
fn edit_body(body: &mut Vec<Statement>, edit: &mut usize) -> bool {
    for index in 0..body.len() {
        if is_next(edit) {
            body.remove(index);
            return true;
        }
        if let Statement::Nested { bodies, .. } = &mut body[index] {
            if let Some(inner) = bodies.iter().find(|inner| !inner.is_empty() && is_next(edit)).cloned() {
                body.splice(index..=index, inner);
                return true;
            }
            if bodies.iter_mut().any(|inner| edit_body(inner, edit)) {
                return true;
            }
        }
    }
    false
}
