//! The committed header and Fortran module are those that the source gives.

mod declarations;
mod fortran;

use std::path::Path;
use std::{env, fs};

#[test]
fn the_header_and_the_fortran_module_match_the_source() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let config = cbindgen::Config::from_file(root.join("cbindgen.toml")).unwrap();
    let bindings =
        cbindgen::Builder::new().with_src(root.join("src/lib.rs")).with_config(config).generate();
    let mut generated = Vec::new();
    bindings.unwrap().write(&mut generated);
    // Rust shares a client between threads by `&`; to C it is simply the handle that it opened.
    let generated =
        String::from_utf8(generated).unwrap().replace("const slk_client *", "slk_client *");

    for (name, text) in [("slurmlink.f90", fortran::module(&generated)), ("slurmlink.h", generated)]
    {
        let file = root.join("../include").join(name);
        if env::var_os("SLURMLINK_GENERATE").is_some() {
            fs::write(&file, &text).unwrap();
        }
        assert!(
            fs::read_to_string(file).unwrap() == text,
            "include/{name} is stale: run ./dev generate"
        );
    }
}
