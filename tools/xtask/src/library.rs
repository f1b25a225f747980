//! The library, built for this machine.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::path::PathBuf;

use anyhow::{Context, Result};
use serde_json::Value;
use xshell::{Shell, cmd};

pub struct Library {
    /// Holds the static and the shared library.
    pub dir: PathBuf,
    pub generated_header: PathBuf,
}

impl Library {
    pub fn shared(&self) -> PathBuf {
        self.dir.join(format!("{DLL_PREFIX}framelock{DLL_SUFFIX}"))
    }

    /// An empty folder for files that are built against the library.
    pub fn scratch(&self, sh: &Shell, name: &str) -> Result<PathBuf> {
        // In the debug folder, `xtask` is already this program's own file name.
        let parent = if self.dir.ends_with("debug") { "scratch" } else { "xtask" };
        let dir = self.dir.join(parent).join(name);
        sh.remove_path(&dir)?;
        Ok(sh.create_dir(dir)?)
    }
}

pub fn target_dir(sh: &Shell) -> PathBuf {
    sh.current_dir().join(sh.var_os("CARGO_TARGET_DIR").unwrap_or_else(|| "target".into()))
}

/// Set on the shell, to reach every step.
const DEBUG_BUILD: &str = "FRAMELOCK_DEBUG_BUILD";

/// From here on `build` gives the library that the Rust tests use, which saves a whole build.
pub fn use_debug_build(sh: &Shell) {
    sh.set_var(DEBUG_BUILD, "true");
}

/// Set on the shell: the options that tell cargo which packages a debug build is of.
const PACKAGES: &str = "FRAMELOCK_PACKAGES";

/// From here on, debug builds are of these packages alone.
pub fn build_only(sh: &Shell, packages: &[&str]) {
    sh.set_var(
        PACKAGES,
        Vec::from_iter(packages.iter().map(|it| format!("--package={it}"))).join(" "),
    );
}

/// Every debug build names the same packages, or else their features would differ and all would be built again.
pub fn packages(sh: &Shell) -> Vec<String> {
    let options = sh.var(PACKAGES).unwrap_or_else(|_| "--workspace".into());
    options.split(' ').map(String::from).collect()
}

pub fn build(sh: &Shell) -> Result<Library> {
    let is_debug = sh.var_os(DEBUG_BUILD).is_some();
    let kind = if is_debug {
        [packages(sh), vec!["--lib".into()]].concat()
    } else {
        vec!["--release".into()]
    };
    let report =
        cmd!(sh, "cargo build {kind...} --message-format=json-render-diagnostics").read()?;
    let messages: Vec<Value> =
        report.lines().map(serde_json::from_str).collect::<Result<_, _>>()?;
    let path = |value: &Value| value.as_str().map(PathBuf::from);
    let ours = messages.iter().rfind(|message| message["target"]["name"] == "framelock");
    let ours = ours.context("cargo reported no library")?;
    let mut scripts = messages.iter().filter(|message| message["package_id"] == ours["package_id"]);
    let out_dir = scripts.find_map(|message| path(&message["out_dir"]));
    let dir = path(&ours["filenames"][0]).and_then(|file| Some(file.parent()?.to_owned()));
    Ok(Library {
        dir: dir.context("cargo reported no files")?,
        generated_header: out_dir.context("cargo reported no build script")?.join("framelock.h"),
    })
}
