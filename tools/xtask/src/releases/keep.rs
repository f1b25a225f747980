//! `cargo xtask keep`.

use std::path::Path;

use anyhow::{Result, ensure};
use xshell::{Shell, cmd};

use super::{KEPT, MANAGED, NATIVE, NEXT, kept, programs_in, test_next};
use crate::dist::VERSION;
use crate::{header, library, version};

/// Writes this version's folder, or else nothing.
pub fn keep(sh: &Shell) -> Result<()> {
    let dir = Path::new(KEPT).join(VERSION);
    ensure!(!sh.path_exists(&dir), "{VERSION} is kept already; raise the version first");
    version::check(sh)?;
    library::use_debug_build(sh);
    let library = library::build(sh)?;
    let declared = sh.read_file("include/framelock.h")?;
    every_function_is_called(sh, &declared)?;
    test_next(sh, &library)?;

    let mut files = vec![("framelock.h", declared), ("keys.txt", keys(sh)?)];
    for (name, describe) in NATIVE.into_iter().chain(MANAGED) {
        files.push((name, describe(sh, &library)?));
    }
    for (name, text) in files {
        sh.write_file(dir.join(name), text)?;
    }
    if sh.path_exists(NEXT) {
        for program in sh.read_dir(NEXT)? {
            sh.copy_file(program, &dir)?;
        }
        sh.remove_path(NEXT)?;
    }
    if sh.path_exists(dir.join("uses.rs")) {
        let list = Path::new(KEPT).join("main.rs");
        let module = VERSION.replace('.', "_");
        let entry = format!("#[path = \"{VERSION}/uses.rs\"]\nmod v{module};\n");
        sh.write_file(&list, sh.read_file(&list)? + &entry)?;
    }
    println!("Wrote {}, and moved the programs of {NEXT} there.", dir.display());
    Ok(())
}

/// Each release's game calls what was new in it, so together they must call everything.
fn every_function_is_called(sh: &Shell, declared: &str) -> Result<()> {
    let folders = [kept(sh)?, vec![NEXT.into()]].concat();
    let games = programs_in(sh, &folders, "game.c").into_iter().map(|game| sh.read_file(game));
    let games: String = games.collect::<Result<_, _>>()?;
    header::check_calls(declared, &games, &Path::new(NEXT).join("game.c"))
}

/// The command's tests know how to make it print everything, and check its flags on the way.
fn keys(sh: &Shell) -> Result<String> {
    let temp = sh.create_temp_dir()?;
    let file = temp.path().join("keys.txt");
    cmd!(sh, "cargo test --quiet --workspace --locked --test command releases::")
        .env("FRAMELOCK_KEYS_FILE", &file)
        .run()?;
    Ok(sh.read_file(file)?)
}
