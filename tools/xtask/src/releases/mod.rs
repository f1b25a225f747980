//! Checks that this version is compatible with each release that is kept in tests/releases.

mod keep;
mod surface;

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
pub use keep::keep;
use xshell::{Shell, cmd};

use crate::bindings::cpp;
use crate::cc::{self, Linking, WARNINGS};
use crate::dist::VERSION;
use crate::library::{self, Library};
use crate::local_server::LocalServer;

const KEPT: &str = "tests/releases";
/// Programs that use what is new since the last release. `keep` moves them into the next one's folder.
const NEXT: &str = "tools/xtask/next-release";

/// A baseline's file, and how to find what it would hold today.
type Surface = (&'static str, fn(&Shell, &Library) -> Result<String>);
const NATIVE: [Surface; 3] =
    [("abi.txt", surface::abi), ("unreal.txt", surface::unreal), ("replays.txt", surface::replays)];
const MANAGED: [Surface; 1] = [("csharp.txt", surface::csharp)];

fn kept(sh: &Shell) -> Result<Vec<PathBuf>> {
    let folders: Vec<_> = sh.read_dir(KEPT)?.into_iter().filter(|it| it.is_dir()).collect();
    ensure!(!folders.is_empty(), "{KEPT} holds no release");
    Ok(folders)
}

/// A release that added nothing to a language has no program in it.
fn programs_in(sh: &Shell, folders: &[PathBuf], name: &str) -> Vec<PathBuf> {
    folders.iter().map(|folder| folder.join(name)).filter(|it| sh.path_exists(it)).collect()
}

/// This version must have been kept, and since the header last changed.
pub fn check_kept(sh: &Shell) -> Result<()> {
    let kept = sh.read_file(Path::new(KEPT).join(VERSION).join("framelock.h")).ok();
    let is_kept = kept == Some(sh.read_file("include/framelock.h")?);
    ensure!(is_kept, "{KEPT}/{VERSION} does not hold today's header; see `cargo xtask keep`");
    Ok(())
}

fn compare(sh: &Shell, library: &Library, surfaces: &[Surface]) -> Result<()> {
    for (name, describe) in surfaces {
        let today = describe(sh, library)?;
        for baseline in kept(sh)?.iter().map(|release| release.join(name)) {
            // That release's game checks its one replay by itself.
            if baseline.ends_with("0.1.0/replays.txt") {
                continue;
            }
            let promised = sh.read_file(&baseline)?;
            let lost: Vec<_> =
                promised.lines().filter(|line| !today.lines().any(|it| it == *line)).collect();
            ensure!(lost.is_empty(), "{} promises:\n{}", baseline.display(), lost.join("\n"));
        }
    }
    Ok(())
}

/// Plays each folder's C game, as it was built then and as it would be now, and compiles its C++.
fn run_programs(sh: &Shell, library: &Library, folders: &[PathBuf]) -> Result<()> {
    let server = LocalServer::start(sh)?;
    let golden = sh.current_dir().join("tests/golden/match-v1.flk");
    for game in programs_in(sh, folders, "game.c") {
        let headers = [game.with_file_name(""), "include".into()];
        for include in headers.iter().filter(|dir| sh.path_exists(dir.join("framelock.h"))) {
            let program = cc::build_with_header(sh, library, &game, include, Linking::Shared)?;
            let _in = sh.push_dir(program.with_file_name(""));
            cmd!(sh, "{program} {golden}")
                .env("FRAMELOCK_TEST_SERVER", &server.address)
                .env("LD_LIBRARY_PATH", &library.dir)
                .run()?;
        }
    }
    let cxx = cpp::compiler(sh)?;
    let dialect = cpp::DIALECT;
    let includes = cpp::INCLUDES;
    for uses in programs_in(sh, folders, "uses.cpp") {
        cmd!(sh, "{cxx} {dialect...} {WARNINGS...} {includes...} -fsyntax-only {uses}").run()?;
    }
    Ok(())
}

fn test_next(sh: &Shell, library: &Library) -> Result<()> {
    let folders = [NEXT.into()];
    run_programs(sh, library, &folders)?;
    // Once it is kept, cargo does this through tests/releases/main.rs.
    for uses in programs_in(sh, &folders, "uses.rs") {
        let built = &library.dir;
        let out = library.scratch(sh, "uses")?;
        cmd!(sh, "rustfmt --edition 2024 --check {uses}").run()?;
        cmd!(sh, "rustc --edition 2024 --crate-type lib --emit metadata -D warnings {uses}")
            .args(["--extern", &format!("framelock={}/libframelock.rlib", built.display())])
            .args([Path::new("-L"), &built.join("deps"), Path::new("--out-dir"), &out])
            .run()?;
    }
    Ok(())
}

pub fn test_native(sh: &Shell) -> Result<()> {
    let library = library::build(sh)?;
    compare(sh, &library, &NATIVE)?;
    run_programs(sh, &library, &kept(sh)?)?;
    test_next(sh, &library)
}

pub fn test_managed(sh: &Shell) -> Result<()> {
    compare(sh, &library::build(sh)?, &MANAGED)
}
