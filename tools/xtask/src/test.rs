//! `cargo xtask test`.

use std::process::Command;

use anyhow::Result;
use xshell::{Shell, cmd};

use crate::cc::{self, Linking, WARNINGS};
use crate::{library, pair};

pub fn run(sh: &Shell) -> Result<()> {
    cmd!(sh, "cargo fmt --all --check").run()?;
    cmd!(sh, "cargo clippy --workspace --all-targets --locked -- --deny warnings").run()?;
    cmd!(sh, "cargo test --workspace --locked").run()?;

    let (library, cc) = (library::build(sh)?, cc::compiler(sh));
    cmd!(sh, "{cc} -std=c99 {WARNINGS...} -Wpadded -fsyntax-only include/framelock.h").run()?;
    for linking in [Linking::Static, Linking::Shared] {
        let abi = cc::build(sh, &library, "tests/c/abi.c", linking)?;
        cmd!(sh, "{abi}").run()?;
        let sample = cc::build(sh, &library, "samples/c/first_match.c", linking)?;
        let settings = ["dynamic", "20", "10", "5", "90"].map(String::from);
        pair::play(Command::new(&sample), Command::new(&sample), &settings)?;
    }
    Ok(())
}
