//! The library in headless Chromium. This builds the programs, and tests/browser/ has the matches.

use std::fs;
use std::io::Write;
use std::path::Path;

use anyhow::{Result, ensure};
use flate2::Compression;
use flate2::write::GzEncoder;
use xshell::Shell;

use crate::tools::need_linux;
use crate::web;

const SOURCES: &str = "tests/browser";
const LARGEST_ADDED_SIZE: usize = 400_000;

pub fn test(sh: &Shell) -> Result<()> {
    need_linux()?;
    let pages = web::build_project(sh, &web::sdk(sh)?, SOURCES, "tests")?;
    check_size(&pages)
}

fn check_size(pages: &Path) -> Result<()> {
    let added = compressed_size(pages, "whole")? - compressed_size(pages, "empty")?;
    println!("The whole library adds {added} bytes to a page, with gzip.");
    ensure!(added <= LARGEST_ADDED_SIZE, "that is more than {LARGEST_ADDED_SIZE}");
    Ok(())
}

fn compressed_size(pages: &Path, program: &str) -> Result<usize> {
    let mut size = 0;
    for extension in ["js", "wasm"] {
        let mut encoder = GzEncoder::new(Vec::new(), Compression::best());
        encoder.write_all(&fs::read(pages.join(program).with_extension(extension))?)?;
        size += encoder.finish()?.len();
    }
    Ok(size)
}
