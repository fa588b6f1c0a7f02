//! `include/cuvee.h` is generated from the source, and kept so that building needs no generator.

use std::{env, fs};

#[test]
fn the_header_is_up_to_date() {
    let config = cbindgen::Config::from_file("cbindgen.toml").unwrap();
    let mut generated = Vec::new();
    cbindgen::Builder::new().with_config(config).with_src("src/lib.rs").generate().unwrap().write(&mut generated);
    if env::var_os("CUVEE_WRITE_HEADER").is_some() {
        fs::write("include/cuvee.h", &generated).unwrap();
    }
    assert!(fs::read("include/cuvee.h").unwrap() == generated, "run this test with CUVEE_WRITE_HEADER=1");
}
