//! Holding this version to the promises of each release that is kept in tests/releases.

mod surface;

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use xshell::{Shell, cmd};

use crate::bindings::cpp;
use crate::cc::{self, Linking, WARNINGS};
use crate::dist::VERSION;
use crate::header;
use crate::library::{self, Library};

const KEPT: &str = "tests/releases";

/// A baseline's file, and how to find what it would hold today.
type Surface = (&'static str, fn(&Shell, &Library) -> Result<String>);
const NATIVE: [Surface; 2] = [("abi.txt", surface::abi), ("unreal.txt", surface::unreal)];
const MANAGED: [Surface; 1] = [("csharp.txt", surface::csharp)];

/// `cargo xtask keep`.
pub fn keep(sh: &Shell) -> Result<()> {
    let (dir, library) = (Path::new(KEPT).join(VERSION), library::build(sh)?);
    let header = dir.join("framelock.h");
    ensure!(!sh.path_exists(&header), "{VERSION} is kept already; raise the version first");
    for (name, describe) in NATIVE.into_iter().chain(MANAGED) {
        sh.write_file(dir.join(name), describe(sh, &library)?)?;
    }
    sh.copy_file("include/framelock.h", header)?;
    println!("Now write the programs in {}; docs/compatibility.md lists them.", dir.display());
    Ok(())
}

fn releases(sh: &Shell) -> Result<Vec<PathBuf>> {
    let folders: Vec<_> = sh.read_dir(KEPT)?.into_iter().filter(|it| it.is_dir()).collect();
    ensure!(!folders.is_empty(), "{KEPT} holds no release");
    Ok(folders)
}

fn compare(sh: &Shell, library: &Library, surfaces: &[Surface]) -> Result<()> {
    for (name, describe) in surfaces {
        let today = describe(sh, library)?;
        for baseline in releases(sh)?.iter().map(|release| release.join(name)) {
            let promised = sh.read_file(&baseline)?;
            let lost: Vec<_> =
                promised.lines().filter(|line| !today.lines().any(|it| it == *line)).collect();
            ensure!(lost.is_empty(), "{} promises:\n{}", baseline.display(), lost.join("\n"));
        }
    }
    Ok(())
}

pub fn test_native(sh: &Shell) -> Result<()> {
    let library = library::build(sh)?;
    compare(sh, &library, &NATIVE)?;
    let (cxx, golden) = (cpp::compiler(sh)?, sh.current_dir().join("tests/golden/match-v1.flk"));
    for release in releases(sh)? {
        let (game, uses) = (release.join("game.c"), release.join("uses.cpp"));
        let declared = sh.read_file(release.join("framelock.h"))?;
        header::check_calls(&declared, &sh.read_file(&game)?, &game)?;
        // As it was built then, and as it would be built now.
        for include in [&release, Path::new("include")] {
            let program = cc::build_with_header(sh, &library, &game, include, Linking::Shared)?;
            let _in = sh.push_dir(program.with_file_name(""));
            cmd!(sh, "{program} {golden}").run()?;
        }
        let (dialect, includes) = (cpp::DIALECT, cpp::INCLUDES);
        cmd!(sh, "{cxx} {dialect...} {WARNINGS...} {includes...} -fsyntax-only {uses}").run()?;
    }
    Ok(())
}

pub fn test_managed(sh: &Shell) -> Result<()> {
    compare(sh, &library::build(sh)?, &MANAGED)
}
