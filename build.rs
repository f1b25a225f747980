//! Generates the C header under `OUT_DIR`. A test compares it with the committed one, which
//! `cargo xtask header` rewrites.

use std::env;
use std::error::Error;
use std::path::PathBuf;

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=src/ffi");
    if matches!(env::var("CARGO_CFG_TARGET_OS")?.as_str(), "linux" | "android") {
        // Unloading would leak a thread-local key each time, and pull the code from under a lookup.
        println!("cargo::rustc-link-arg-cdylib=-Wl,-z,nodelete");
    }
    let header = PathBuf::from(env::var("OUT_DIR")?).join("framelock.h");
    cbindgen::Builder::new()
        .with_config(cbindgen::Config::from_file("src/ffi/cbindgen.toml")?)
        .with_src("src/ffi/mod.rs")
        .generate()?
        .write_to_file(header);
    Ok(())
}
