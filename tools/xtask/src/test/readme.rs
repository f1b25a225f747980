//! The README's loop, compiled as it stands and played.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use xshell::{Shell, cmd};

use crate::cc::{self, Linking};
use crate::library::Library;
use crate::pair;

/// Returns a directory that has the loop as a header.
pub fn extract_loop(sh: &Shell, library: &Library) -> Result<PathBuf> {
    let readme = sh.read_file("README.md")?.replace("\r\n", "\n");
    let block = readme.split_once("\n```c\n").and_then(|(_, rest)| rest.split_once("```"));
    let (code, _) = block.context("README.md has no example in C")?;
    let include = library.scratch(sh, "readme-include")?;
    sh.write_file(include.join("readme_loop.h"), code)?;
    sh.copy_file("include/framelock.h", &include)?;
    Ok(include)
}

pub fn test(sh: &Shell, library: &Library) -> Result<()> {
    let include = extract_loop(sh, library)?;

    let source = Path::new("tests/c/readme.c");
    let game = cc::build_with_header(sh, library, source, &include, Linking::Static)?;
    cmd!(sh, "{game}").run()?;
    pair::play(Command::new(&game), Command::new(&game), &[])
}
