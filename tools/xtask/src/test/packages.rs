//! Matches played from each package, outside the checkout, as a user would get it.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use xshell::{Shell, cmd};

use super::short_match;
use crate::cc;
use crate::dist::platform::{Native, Platform};
use crate::dist::{archive, build, sdk};
use crate::tools::{CMAKE, Source, Tool};

const PKG_CONFIG: Tool = Tool {
    program: "pkg-config",
    source: Source::Apt(&["pkg-config"]),
    advice: "install pkg-config",
};

fn host(sh: &Shell) -> Result<Native> {
    build::build(sh, Platform::host().context("framelock has no package for this machine")?, true)
}

/// Packs and unpacks a platform's SDK in `dir`, and returns its top folder.
pub fn unpacked_sdk(sh: &Shell, native: &Native, dir: &Path) -> Result<PathBuf> {
    let into = dir.join("sdk");
    archive::unpack(&sdk::pack(sh, native, dir)?, &into)?;
    sh.read_dir(into)?.pop().context("the SDK is empty")
}

/// Packs an engine's package with this machine's library, and plays from it.
pub fn engine(
    sh: &Shell,
    pack: fn(&Shell, &[Native], &Path) -> Result<PathBuf>,
    prove: fn(&Shell, &Path, &Path) -> Result<()>,
) -> Result<()> {
    let out = sh.create_temp_dir()?;
    let dir = sh.create_temp_dir()?;
    prove(sh, &pack(sh, &[host(sh)?], out.path())?, dir.path())
}

/// Cargo's library path would let whatever is in the checkout's debug folder stand in for the package.
fn as_installed(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    command.env_remove("LD_LIBRARY_PATH");
    command
}

fn play_cmake_project(sh: &Shell, dir: &Path, setting: &str) -> Result<()> {
    CMAKE.need(sh)?;
    let game = sh.create_dir(dir.join("game"))?;
    let build = dir.join("build");
    for file in
        ["tests/cmake/CMakeLists.txt", "samples/c/first_match.c", "samples/cpp/first_match.cpp"]
    {
        sh.copy_file(file, &game)?;
    }
    cmd!(sh, "cmake -S {game} -B {build} {setting}").ignore_stdout().run()?;
    cmd!(sh, "cmake --build {build}").env("CARGO_TERM_QUIET", "true").ignore_stdout().run()?;
    short_match(as_installed(build.join("in_c")), as_installed(build.join("in_cpp")))
}

pub fn find_package(sh: &Shell) -> Result<()> {
    let temp = sh.create_temp_dir()?;
    let sdk = unpacked_sdk(sh, &host(sh)?, temp.path())?;
    play_cmake_project(sh, temp.path(), &format!("-DCMAKE_PREFIX_PATH={}", sdk.display()))
}

pub fn pkg_config(sh: &Shell) -> Result<()> {
    PKG_CONFIG.need(sh)?;
    let temp = sh.create_temp_dir()?;
    let sdk = unpacked_sdk(sh, &host(sh)?, temp.path())?;
    let build = |name: &str, kind: Option<&str>| -> Result<Command> {
        let flags = cmd!(sh, "pkg-config {kind...} --cflags --libs framelock")
            .env("PKG_CONFIG_PATH", sdk.join("lib/pkgconfig"))
            .read()?;
        // Only the archive's own name keeps a linker from preferring the shared library beside it.
        let archive = sdk.join("lib/libframelock.a").display().to_string();
        let flags = kind.map_or(flags.clone(), |_| flags.replace("-lframelock", &archive));
        let cc = cc::compiler(sh);
        let flags = flags.split_whitespace();
        let program = temp.path().join(name);
        cmd!(sh, "{cc} {sdk}/samples/c/first_match.c {flags...} -Wl,-rpath,{sdk}/lib -o {program}")
            .run()?;
        Ok(as_installed(program))
    };
    short_match(build("shared", None)?, build("static", Some("--static"))?)
}

/// Commits the working tree to a new repository in `dir`, and returns its URL.
fn git_url(sh: &Shell, dir: &Path) -> Result<String> {
    let repository = dir.join("framelock");
    for file in
        cmd!(sh, "git ls-files --cached --others --exclude-standard").quiet().read()?.lines()
    {
        if sh.path_exists(file) {
            sh.write_file(repository.join(file), sh.read_binary_file(file)?)?;
        }
    }
    let git =
        || cmd!(sh, "git -C {repository} -c user.name=test -c user.email=test@example.org").quiet();
    git().args(["init", "-q", "-b", "main"]).run()?;
    git().args(["add", "-A"]).run()?;
    git().args(["commit", "-q", "--no-gpg-sign", "-m", "Snapshot"]).run()?;
    Ok(format!("file://{}", repository.display()))
}

pub fn fetch_content(sh: &Shell) -> Result<()> {
    let temp = sh.create_temp_dir()?;
    play_cmake_project(sh, temp.path(), &format!("-DFRAMELOCK_GIT={}", git_url(sh, temp.path())?))
}

pub fn cargo_git(sh: &Shell) -> Result<()> {
    let temp = sh.create_temp_dir()?;
    let url = git_url(sh, temp.path())?;
    let game = temp.path().join("game");
    cmd!(sh, "cargo new -q --vcs none {game}").run()?;
    sh.copy_file("samples/rust/first_match.rs", game.join("src/main.rs"))?;
    let _in_game = sh.push_dir(&game);
    cmd!(sh, "cargo add -q framelock --git {url}").run()?;
    Ok(cmd!(sh, "cargo run -q").run()?)
}
