//! `framelock serve`, for demos and tests.

use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;
use xshell::{Shell, TempDir, cmd};

use crate::library::target_dir;
use crate::process::Process;

/// A server process, which is killed when this is dropped.
pub struct LocalServer {
    /// What players set `server_address` to.
    pub address: String,
    _process: Process,
    _state: TempDir,
}

impl LocalServer {
    /// Builds the `framelock` command.
    pub fn build(sh: &Shell) -> Result<PathBuf> {
        // With `--package`, features would differ from the tests', and all would be built again.
        cmd!(sh, "cargo build --locked --workspace --bin framelock").quiet().run()?;
        Ok(target_dir(sh).join("debug/framelock"))
    }

    /// Builds the server and starts it on loopback.
    pub fn start(sh: &Shell) -> Result<Self> {
        Self::run(sh, Command::new(Self::build(sh)?).args(["serve", "--listen", "127.0.0.1:0"]))
    }

    /// Runs a `framelock serve` command with a new key, and waits until it serves.
    pub fn run(sh: &Shell, serve: &mut Command) -> Result<Self> {
        let state = sh.create_temp_dir()?;
        let mut process =
            Process::start(serve.arg("--key-file").arg(state.path().join("server.key")))?;
        Ok(Self { address: process.line_after("")?, _process: process, _state: state })
    }
}
