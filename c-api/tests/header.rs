//! The committed header is the one that the source gives.

use std::path::Path;
use std::{env, fs};

#[test]
fn the_header_matches_the_source() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let config = cbindgen::Config::from_file(root.join("cbindgen.toml")).unwrap();
    let bindings =
        cbindgen::Builder::new().with_src(root.join("src/lib.rs")).with_config(config).generate();
    let mut generated = Vec::new();
    bindings.unwrap().write(&mut generated);
    // Rust shares a client between threads by `&`; to C it is simply the handle that it opened.
    let generated =
        String::from_utf8(generated).unwrap().replace("const slk_client *", "slk_client *");

    let header = root.join("../include/slurmlink.h");
    if env::var_os("SLURMLINK_GENERATE").is_some() {
        fs::write(&header, &generated).unwrap();
    }
    assert!(
        fs::read_to_string(header).unwrap() == generated,
        "include/slurmlink.h is stale: run ./dev generate"
    );
}
