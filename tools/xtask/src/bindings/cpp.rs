//! Testing bindings/cpp.

use std::env::consts::EXE_EXTENSION;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use xshell::{Cmd, Shell, cmd};

use crate::cc::{self, Linking, WARNINGS};
use crate::dist::archive::files_below;
use crate::library::Library;
use crate::local_server::PublicServers;
use crate::pair;
use crate::tools::{Source, Tool};

/// The language as game engines have it.
pub const DIALECT: [&str; 4] = ["-std=c++17", "-fno-exceptions", "-fno-rtti", "-pthread"];
pub const SANITIZERS: [&str; 3] =
    ["-g", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"];
pub const INCLUDES: [&str; 2] = ["-Iinclude", "-Ibindings/cpp"];
const TESTS: &str = "tests/cpp/wrapper.cpp";
const SAMPLE: &str = "samples/cpp/first_match.cpp";

const CLANG_TIDY: Tool = Tool {
    program: "clang-tidy",
    source: Source::Apt(&["clang-tidy"]),
    advice: "install LLVM, or the clang-tidy package",
};

pub fn compiler(sh: &Shell) -> Result<PathBuf> {
    let usual = Tool {
        program: if cfg!(windows) { "g++" } else { "c++" },
        source: Source::Apt(&["g++"]),
        advice: "install g++ or clang++, or name a C++ compiler in $CXX",
    };
    sh.var_os("CXX").map_or_else(|| usual.need(sh), |name| Ok(name.into()))
}

/// What needs nothing but a C++ compiler.
pub fn quick_test(sh: &Shell, library: &Library) -> Result<()> {
    let cxx = compiler(sh)?;
    cmd!(sh, "{cxx} -std=c++11 {WARNINGS...} -fsyntax-only -x c++ include/framelock.h").run()?;
    let parse = || cmd!(sh, "{cxx} {DIALECT...} {WARNINGS...} {INCLUDES...} -fsyntax-only").quiet();
    parse().arg("tests/cpp/hostile_macros.cpp").run()?;

    let with_input = |name| parse().arg(format!("-DINPUT={name}")).arg("tests/cpp/input_types.cpp");
    with_input("VouchedFor").run()?;
    for (name, complaint) in [
        ("Padded", "must have no padding"),
        ("Owning", "must be trivially copyable"),
        ("Huge", "must fit in"),
    ] {
        let errors = with_input(name).ignore_status().read_stderr()?;
        ensure!(errors.contains(complaint), "the input {name} was not refused:\n{errors}");
    }

    let tests = build(sh, library, TESTS, &[])?;
    run_tests(sh, &tests)
}

fn run_tests(sh: &Shell, tests: &Path) -> Result<()> {
    let servers = PublicServers::start(sh)?;
    Ok(cmd!(sh, "{tests}").args(servers.arguments()).quiet().run()?)
}

/// What `quick_test` leaves out.
pub fn test(sh: &Shell, library: &Library) -> Result<()> {
    // MinGW has no sanitizers.
    if !cfg!(windows) {
        let tests = build(sh, library, TESTS, &SANITIZERS)?;
        run_tests(sh, &tests)?;
    }
    let host = build(sh, library, SAMPLE, &["-O2"])?;
    let guest = cc::build(sh, library, "samples/c/first_match.c", Linking::Shared)?;
    let settings = ["variable", "10", "2", "5", "60"].map(String::from);
    pair::play(Command::new(host), Command::new(guest), &settings)?;
    lint(sh, library)
}

pub fn build(sh: &Shell, library: &Library, source: &str, flags: &[&str]) -> Result<PathBuf> {
    let name = Path::new(source).file_stem().context("a source file has a name")?;
    let dir = library.scratch(sh, &format!("cpp-{}", name.display()))?;
    let program = dir.join(name).with_extension(EXE_EXTENSION);
    let (cxx, link) = (compiler(sh)?, cc::link_arguments(sh, library, Linking::Shared, &dir)?);
    let sockets = cfg!(windows).then_some("-lws2_32");
    cmd!(sh, "{cxx} {DIALECT...} {WARNINGS...} {INCLUDES...} {flags...} {source} -o {program}")
        .args(link)
        .args(sockets)
        .quiet()
        .run()?;
    Ok(program)
}

fn lint(sh: &Shell, library: &Library) -> Result<()> {
    let mut files = Vec::new();
    for dir in ["samples/c", "tests/c", "tests/releases", "tools"] {
        files.extend(files_below(&sh.current_dir().join(dir))?);
    }
    let ending_in =
        |ending| files.iter().filter(move |file| file.extension().is_some_and(|it| it == ending));
    let (c_files, cpp_files) = (ending_in("c"), ending_in("cpp"));
    let readme = crate::test::readme::extract_loop(sh, library)?;
    clang_tidy(sh)?
        .args(c_files)
        .args(["--", "-std=c99", "-Iinclude", "-Itests/c", "-I"])
        .arg(readme)
        .run()?;
    Ok(clang_tidy(sh)?
        .args([TESTS, SAMPLE])
        .args(cpp_files)
        .arg("--")
        .args(DIALECT)
        .args(INCLUDES)
        .run()?)
}

/// Unless its config is named, clang-tidy skips one that it cannot parse, and passes.
pub fn clang_tidy(sh: &Shell) -> Result<Cmd<'_>> {
    let tidy = CLANG_TIDY.need(sh)?;
    Ok(cmd!(sh, "{tidy} --quiet --config-file=.clang-tidy"))
}
