//! Generates the C header under `OUT_DIR`. A test compares it with the committed one, which
//! `cargo xtask header` rewrites.

use std::path::PathBuf;
use std::{env, error::Error};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=src/ffi");
    let header = PathBuf::from(env::var("OUT_DIR")?).join("framelock.h");
    cbindgen::Builder::new()
        .with_config(cbindgen::Config::from_file("src/ffi/cbindgen.toml")?)
        .with_src("src/ffi/mod.rs")
        .generate()?
        .write_to_file(header);
    Ok(())
}
