//! Building C programs against the library with this machine's compiler.

use std::env::consts::EXE_EXTENSION;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use xshell::{Shell, cmd};

use crate::library::Library;

pub const WARNINGS: [&str; 7] =
    ["-Wall", "-Wextra", "-Wpedantic", "-Wconversion", "-Wshadow", "-Wundef", "-Werror"];

#[derive(Clone, Copy, Debug)]
pub enum Linking {
    Static,
    Shared,
}

pub fn compiler(sh: &Shell) -> String {
    sh.var("CC").unwrap_or_else(|_| if cfg!(windows) { "gcc" } else { "cc" }.into())
}

/// The linker's arguments for a program in `dir`.
pub fn link_arguments(
    sh: &Shell,
    library: &Library,
    linking: Linking,
    dir: &Path,
) -> Result<Vec<String>> {
    let shared = library.shared();
    Ok(match linking {
        // MinGW can link to a DLL that MSVC built, but not to its static library.
        _ if cfg!(windows) => {
            sh.copy_file(&shared, dir)?;
            vec![shared.display().to_string()]
        }
        Linking::Static => {
            let archive = library.dir.join("libframelock.a").display().to_string();
            [&archive, "-lpthread", "-ldl", "-lm"].map(String::from).into()
        }
        Linking::Shared => {
            vec![shared.display().to_string(), format!("-Wl,-rpath,{}", library.dir.display())]
        }
    })
}

/// Builds one C file into a program, in a folder of its own.
pub fn build(sh: &Shell, library: &Library, source: &str, linking: Linking) -> Result<PathBuf> {
    build_with_header(sh, library, Path::new(source), Path::new("include"), linking)
}

/// As [`build`], with the header in the folder `include`.
pub fn build_with_header(
    sh: &Shell,
    library: &Library,
    source: &Path,
    include: &Path,
    linking: Linking,
) -> Result<PathBuf> {
    let name = source.file_stem().context("a source file has a name")?;
    let dir = library.scratch(sh, &format!("{}-{linking:?}", name.display()).to_lowercase())?;
    let program = dir.join(name).with_extension(EXE_EXTENSION);
    let cc = compiler(sh);
    let link = link_arguments(sh, library, linking, &dir)?;
    cmd!(sh, "{cc} -std=c99 -O2 {WARNINGS...} -I{include} {source} {link...} -o {program}")
        .quiet()
        .run()
        .with_context(|| {
            format!("cannot build {}; a C compiler is needed, as `cc` or in $CC", source.display())
        })?;
    Ok(program)
}

/// What these C statements print, given the header. The program is built in `dir`.
pub fn output_of(sh: &Shell, statements: &str, dir: &Path) -> Result<String> {
    let cc = compiler(sh);
    let source = dir.join("report.c");
    let program = source.with_extension(EXE_EXTENSION);
    let includes = "#include <framelock.h>\n#include <stdio.h>";
    sh.write_file(&source, format!("{includes}\nint main(void) {{\n{statements}}}\n"))?;
    cmd!(sh, "{cc} -Iinclude {source} -o {program}").quiet().run()?;
    Ok(cmd!(sh, "{program}").quiet().read()?)
}
