//! `cargo xtask dist`.

pub mod archive;
pub mod platform;

use std::path::PathBuf;

use anyhow::{Context, Result};
use xshell::Shell;

use crate::library::Library;
use platform::{Native, Platform};

pub const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Copies the licences that must go with every package into `dir`.
pub fn write_licences(sh: &Shell, dir: &std::path::Path) -> Result<()> {
    sh.create_dir(dir)?;
    ["LICENSE-MIT", "LICENSE-APACHE"].iter().try_for_each(|file| Ok(sh.copy_file(file, dir)?))
}

pub fn host_native(library: &Library) -> Result<Native> {
    let file = |name: &str| -> Option<PathBuf> { Some(library.dir.join(name)) };
    Ok(Native {
        platform: Platform::host().context("unsupported host")?,
        shared: file("libframelock.so"),
        import: None,
        archive: file("libframelock.a"),
        system_libraries: Vec::new(),
    })
}
