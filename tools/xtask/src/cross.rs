//! Running cargo for another target, with whichever toolchain can.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use xshell::{Cmd, Shell, cmd};

use crate::library::target_dir;
use crate::tools::{self, Missing, Source, Tool};

/// For machines whose own Rust cannot add targets. This is the newest that has them all.
const FALLBACK_RUST: Source = Source::Conda(&[
    "rust=1.93.1",
    "rust-src=1.93.1",
    "rust-std-x86_64-pc-windows-msvc=1.93.1",
    "rust-std-aarch64-linux-android=1.93.1",
    "rust-std-aarch64-apple-ios=1.93.1",
    "rust-std-aarch64-apple-darwin=1.93.1",
    "rust-std-x86_64-apple-darwin=1.93.1",
    "rust-std-aarch64-unknown-linux-gnu=1.93.1",
    "rust-std-wasm32-unknown-emscripten=1.93.1",
]);

pub const ZIGBUILD: Tool = Tool {
    program: "cargo-zigbuild",
    source: Source::Pip(&["ziglang==0.17.1", "cargo-zigbuild==0.24.1"]),
    advice: "pip install ziglang cargo-zigbuild",
};

pub const MINGW: Tool = Tool {
    program: "x86_64-w64-mingw32-gcc",
    source: Source::Apt(&["gcc-mingw-w64-x86-64-win32"]),
    advice: "install MinGW-w64",
};

pub const WINDOWS_GNU: &str = "x86_64-pc-windows-gnu";

/// A toolchain that can build for one target.
pub struct Cross {
    pub target: &'static str,
    /// Folders to put first on the PATH.
    bins: Vec<PathBuf>,
    builds_std: bool,
    target_dir: PathBuf,
}

fn library_dir(sh: &Shell, rustc: &Path, target: &str) -> Result<PathBuf> {
    Ok(cmd!(sh, "{rustc} --print target-libdir --target {target}").quiet().read()?.into())
}

fn has_std(sh: &Shell, rustc: &Path, target: &str) -> bool {
    library_dir(sh, rustc, target).is_ok_and(|dir| dir.is_dir())
}

/// Installs the fallback toolchain if need be, and returns its `bin` folder.
fn fallback_rust(sh: &Shell, advice: &str) -> Result<PathBuf> {
    let prefix = tools::home().join("rust");
    if !prefix.join("bin/rustc").exists() && tools::install(sh, &FALLBACK_RUST, &prefix).is_err() {
        Err(Missing(advice.into()))?;
    }
    Ok(prefix.join("bin"))
}

/// Where cargo keeps the sources of dependencies.
pub fn crate_sources() -> Result<String> {
    let usual = || Some(env::home_dir()?.join(".cargo"));
    let home = env::var_os("CARGO_HOME").map(PathBuf::from).or_else(usual);
    Ok(home.context("there is no home folder")?.join("registry").join("src").display().to_string())
}

impl Cross {
    pub fn new(sh: &Shell, target: &'static str) -> Result<Self> {
        let target_dir = target_dir(sh).join("cross");
        if has_std(sh, Path::new("rustc"), target) {
            return Ok(Self { target, bins: Vec::new(), builds_std: false, target_dir });
        }
        let bin = fallback_rust(
            sh,
            &format!("Rust for {target} is missing: rustup target add {target}"),
        )?;
        let builds_std = !has_std(sh, &bin.join("rustc"), target);
        Ok(Self { target, bins: vec![bin], builds_std, target_dir })
    }

    /// For a sanitizer, or a standard library with other settings. They take the same toolchain and folder as other targets
    /// do, so that build scripts and macros are compiled once for all.
    pub fn instrumented(sh: &Shell, target: &'static str, builds_std: bool) -> Result<Self> {
        let sysroot = PathBuf::from(cmd!(sh, "rustc --print sysroot").quiet().read()?);
        let mut bins = Vec::new();
        if !sysroot.join("lib/rustlib/src").exists() {
            match fallback_rust(sh, "Rust's source is missing: rustup component add rust-src") {
                Ok(bin) => bins.push(bin),
                Err(error) if builds_std => return Err(error),
                Err(_) => {}
            }
        }
        Ok(Self { target, bins, builds_std, target_dir: target_dir(sh).join("cross") })
    }

    fn program(&self, name: &str) -> PathBuf {
        self.bins.first().map_or(name.into(), |bin| bin.join(name))
    }

    /// One of the toolchain's own libraries for the target.
    pub fn library_ending_in(&self, sh: &Shell, ending: &str) -> Result<PathBuf> {
        let files = sh.read_dir(library_dir(sh, &self.program("rustc"), self.target)?)?;
        let found = files.into_iter().find(|file| file.to_string_lossy().ends_with(ending));
        found.with_context(|| format!("this Rust has no library ending in {ending}"))
    }

    pub fn debug_output(&self, file: &str) -> PathBuf {
        self.target_dir.join(self.target).join("debug").join(file)
    }

    /// Where a release build's files land.
    pub fn output(&self, file: &str) -> PathBuf {
        self.target_dir.join(self.target).join("release").join(file)
    }

    pub fn cargo<'a>(&self, sh: &'a Shell, subcommand: &str) -> Result<Cmd<'a>> {
        self.command(sh, &self.program("cargo"), &[], subcommand, self.target)
    }

    /// A cargo command that links with zig. `suffix` can name a version of glibc.
    pub fn zig_cargo<'a>(&self, sh: &'a Shell, subcommand: &str, suffix: &str) -> Result<Cmd<'a>> {
        let zigbuild = ZIGBUILD.need(sh)?;
        // It finds zig through the Python beside it.
        let python: Vec<_> = zigbuild.parent().map(Path::to_owned).into_iter().collect();
        self.command(sh, &zigbuild, &python, subcommand, &format!("{}{suffix}", self.target))
    }

    fn command<'a>(
        &self,
        sh: &'a Shell,
        program: &Path,
        more_bins: &[PathBuf],
        subcommand: &str,
        target: &str,
    ) -> Result<Cmd<'a>> {
        let path = sh.var_os("PATH").unwrap_or_default();
        let bins = self.bins.iter().chain(more_bins).cloned().chain(env::split_paths(&path));
        let dir = &self.target_dir;
        // Panic messages would name the builder's folders, and the size would depend on them.
        let remap = format!("--remap-path-prefix={}=crates", crate_sources()?);
        let command =
            cmd!(sh, "{program} {subcommand} --locked --target {target} --target-dir {dir}")
                .args(["--config", &format!("build.rustflags=[{remap:?}]")])
                .env("PATH", env::join_paths(bins)?)
                // These name the cargo that runs xtask, which may be another.
                .env_remove("CARGO")
                .env_remove("LD_LIBRARY_PATH");
        // Build scripts watch this variable, so a toolchain that had it for only some targets
        // would build everything again at each change of target.
        let is_unstable = self.builds_std || !self.bins.is_empty();
        let unstable = is_unstable.then_some(("RUSTC_BOOTSTRAP", "1"));
        Ok(command.envs(unstable).args(self.builds_std.then_some("-Zbuild-std")))
    }
}
