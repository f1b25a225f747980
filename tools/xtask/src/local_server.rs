//! `framelock serve` on loopback, for demos and tests.

use std::process::Command;

use anyhow::Result;
use xshell::{Shell, TempDir, cmd};

use crate::library::target_dir;
use crate::player::Player;

/// It ends when this is dropped.
pub struct LocalServer {
    /// What players set `server_address` to.
    pub address: String,
    _process: Player,
    _state: TempDir,
}

impl LocalServer {
    pub fn start(sh: &Shell) -> Result<Self> {
        cmd!(sh, "cargo build --package framelock-cli").quiet().run()?;
        let state = sh.create_temp_dir()?;
        let mut serve = Command::new(target_dir(sh).join("debug/framelock"));
        serve.args(["serve", "--listen", "127.0.0.1:0", "--key-file"]);
        let mut process = Player::start(serve.arg(state.path().join("server.key")))?;
        Ok(Self { address: process.line_after("")?, _process: process, _state: state })
    }
}
