//! Programs beyond Rust and a C compiler: found on the PATH, or else installed if we may.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::{env, fmt};

use anyhow::{Context, Result};
use xshell::{Shell, cmd};

/// Where a tool comes from if the machine lacks it.
pub enum Source {
    /// Debian packages, installed if we are root or can use sudo without a password.
    Apt(&'static [&'static str]),
    /// conda-forge packages, installed under `home()` if micromamba is there.
    Conda(&'static [&'static str]),
    /// PyPI packages, installed in a virtual environment under `home()`.
    Pip(&'static [&'static str]),
    /// npm packages, each as `name@version`, which [`npm_packages`] installs under `home()`.
    Npm(&'static [&'static str]),
}

pub struct Tool {
    /// A program whose presence shows that the tool is installed, or the absolute path of a file.
    pub program: &'static str,
    pub source: Source,
    /// How a person gets it.
    pub advice: &'static str,
}

/// A tool is not there and could not be installed. Outside CI, that only skips what needs it.
#[derive(Debug)]
pub struct Missing(pub String);

impl fmt::Display for Missing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Missing {}

pub const VALGRIND: Tool =
    Tool { program: "valgrind", source: Source::Apt(&["valgrind"]), advice: "install Valgrind" };

pub const CMAKE: Tool = Tool {
    program: "cmake",
    source: Source::Apt(&["cmake", "make", "g++"]),
    advice: "install CMake",
};

pub const COTURN: Tool =
    Tool { program: "turnserver", source: Source::Apt(&["coturn"]), advice: "install coturn" };

pub const NPM: Tool = Tool {
    program: "npm",
    source: Source::Conda(&["nodejs=22"]),
    advice: "install Node.js 22 from https://nodejs.org",
};

/// Set on the shell, so that it reaches whatever that runs.
const MAY_INSTALL: &str = "FRAMELOCK_INSTALL";

pub fn allow_installs(sh: &Shell) {
    sh.set_var(MAY_INSTALL, "true");
}

pub fn is_ci(sh: &Shell) -> bool {
    is_set(sh, "CI")
}

pub fn may_install(sh: &Shell) -> bool {
    is_ci(sh) || is_set(sh, MAY_INSTALL)
}

fn is_set(sh: &Shell, variable: &str) -> bool {
    sh.var(variable).is_ok_and(|value| value == "true")
}

pub fn need_linux() -> Result<(), Missing> {
    let is_linux = cfg!(all(target_os = "linux", target_arch = "x86_64"));
    is_linux.then_some(()).ok_or_else(|| Missing("it needs Linux on x86-64".into()))
}

/// Outside the checkout, so that it outlives `cargo clean`.
pub fn home() -> PathBuf {
    let cache = || env::home_dir().unwrap_or_else(env::temp_dir).join(".cache/framelock-tools");
    env::var_os("FRAMELOCK_TOOLS").map_or_else(cache, PathBuf::from)
}

pub fn find(sh: &Shell, program: &str) -> Option<PathBuf> {
    let file = format!("{program}{}", env::consts::EXE_SUFFIX);
    env::split_paths(&sh.var_os("PATH")?).map(|dir| dir.join(&file)).find(|path| path.is_file())
}

/// Makes `dir` the last place where the shell looks for programs.
pub fn append_to_path(sh: &Shell, dir: &Path) -> Result<()> {
    let mut dirs: Vec<_> = env::split_paths(&sh.var_os("PATH").unwrap_or_default()).collect();
    if !dirs.iter().any(|known| known == dir) {
        dirs.push(dir.to_owned());
    }
    sh.set_var("PATH", env::join_paths(dirs)?);
    Ok(())
}

impl Tool {
    /// The program's path. From here on the shell finds it by name too.
    pub fn need(&self, sh: &Shell) -> Result<PathBuf> {
        let prefix = home().join(self.program);
        if find(sh, self.program).is_none() && !matches!(self.source, Source::Apt(_)) {
            append_to_path(sh, &prefix.join("bin"))?;
        }
        if let Some(path) = find(sh, self.program) {
            return Ok(path);
        }
        let failure = install(sh, &self.source, &prefix).err();
        let why =
            failure.map(|error| format!(" (it was not installed: {error})")).unwrap_or_default();
        let missing = Missing(format!("{} is missing: {}{why}", self.program, self.advice));
        Ok(find(sh, self.program).ok_or(missing)?)
    }
}

/// The node_modules folder that has these packages. From here on the shell finds `node` too.
pub fn npm_packages(sh: &Shell, name: &str, packages: &'static [&'static str]) -> Result<PathBuf> {
    NPM.need(sh)?;
    let prefix = home().join(name);
    let installed = prefix.join("installed");
    let wanted = packages.join(" ");
    if !sh.read_file(&installed).is_ok_and(|found| found == wanted) {
        install(sh, &Source::Npm(packages), &prefix)
            .map_err(|error| Missing(format!("{wanted} must be installed from npm: {error}")))?;
        sh.write_file(installed, wanted)?;
    }
    Ok(prefix.join("node_modules"))
}

pub fn install(sh: &Shell, source: &Source, prefix: &Path) -> Result<()> {
    if !may_install(sh) {
        Err(Missing("add --install to allow that".into()))?;
    }
    // A step in the background may be installing too, and apt would fail rather than wait.
    let turn = File::create(sh.create_dir(home())?.join("installing"))?;
    turn.lock()?;
    match *source {
        Source::Apt(packages) => {
            find(sh, "apt-get").context("there is no apt-get")?;
            let root = cmd!(sh, "id -u").quiet().read()? == "0";
            let (runner, flag) = if root { ("env", None) } else { ("sudo", Some("-n")) };
            let apt = || cmd!(sh, "{runner} {flag...} DEBIAN_FRONTEND=noninteractive apt-get -qq");
            static IS_UPDATED: AtomicBool = AtomicBool::new(false);
            if !IS_UPDATED.load(Ordering::Relaxed) {
                apt().arg("update").run()?;
                IS_UPDATED.store(true, Ordering::Relaxed);
            }
            apt()
                .args(["install", "-y", "--no-install-recommends"])
                .args(packages)
                .ignore_stdout()
                .run()?;
        }
        Source::Conda(packages) => {
            find(sh, "micromamba").context("there is no micromamba")?;
            cmd!(sh, "micromamba create -q -y -p {prefix} -c conda-forge {packages...}").run()?;
        }
        Source::Pip(packages) => {
            cmd!(sh, "python3 -m venv {prefix}").run()?;
            cmd!(sh, "{prefix}/bin/pip install -q {packages...}").run()?;
        }
        Source::Npm(packages) => {
            let options = ["--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error"];
            cmd!(sh, "npm install --prefix {prefix} {options...} {packages...}").run()?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_missing_tool_is_installed_only_when_that_is_allowed() {
        let sh = Shell::new().unwrap();
        sh.set_var("CI", "false");
        sh.set_var("PATH", "");
        sh.set_var(MAY_INSTALL, "false");
        let refusal = |sh| VALGRIND.need(sh).unwrap_err().downcast::<Missing>().unwrap().0;
        assert!(refusal(&sh).contains("add --install"));
        allow_installs(&sh);
        assert!(refusal(&sh).contains("there is no apt-get"));
    }
}
