//! Checks that run over every declaration.

use std::path::Path;

use super::{DECLARATIONS, Declaration, Form};

pub fn forms() -> impl Iterator<Item = (&'static str, &'static Form)> {
    DECLARATIONS.iter().flat_map(|declaration| declaration.forms.iter().map(|form| (declaration.name, form)))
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
