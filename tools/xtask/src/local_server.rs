//! `framelock serve`, for demos and tests.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Result, ensure};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use hmac::{Hmac, Mac};
use serde_json::{Value, json};
use sha2::Sha256;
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
        let packages = crate::library::packages(sh);
        cmd!(sh, "cargo build --locked {packages...} --bin framelock").quiet().run()?;
        Ok(target_dir(sh).join("debug/framelock"))
    }

    /// Builds the server and starts it on loopback.
    pub fn start(sh: &Shell) -> Result<Self> {
        Self::run(sh, &mut Self::on_loopback(sh)?)
    }

    /// Builds the server, and gives a command for `run` that takes further options.
    pub fn on_loopback(sh: &Shell) -> Result<Command> {
        let mut command = Command::new(Self::build(sh)?);
        command.args(["serve", "--listen", "127.0.0.1:0"]);
        Ok(command)
    }

    /// Runs a `framelock serve` command with a new key, and waits until it serves.
    pub fn run(sh: &Shell, serve: &mut Command) -> Result<Self> {
        let state = sh.create_temp_dir()?;
        let mut process =
            Process::start(serve.arg("--key-file").arg(state.path().join("server.key")))?;
        Ok(Self { address: process.line_after("")?, _process: process, _state: state })
    }
}

/// What the wrappers' tests of public play need: a server that admits anyone, and one that checks logins.
pub struct PublicServers {
    open: LocalServer,
    with_logins: LocalServer,
    token_of_user_7: String,
}

impl PublicServers {
    pub fn start(sh: &Shell) -> Result<Self> {
        const SECRET: &str = "a secret that is only for these tests";
        let mut command = LocalServer::on_loopback(sh)?;
        Ok(Self {
            open: LocalServer::run(sh, &mut LocalServer::on_loopback(sh)?)?,
            with_logins: LocalServer::run(sh, command.env("FRAMELOCK_LOGIN_SECRET", SECRET))?,
            token_of_user_7: login_token(SECRET, 7)?,
        })
    }

    pub fn arguments(&self) -> [&str; 3] {
        [&self.open.address, &self.with_logins.address, &self.token_of_user_7]
    }
}

/// A JSON Web Token that is good for an hour, made without the server's code, as a login service would.
fn login_token(secret: &str, user_id: u64) -> Result<String> {
    let expires = SystemTime::UNIX_EPOCH.elapsed()?.as_secs() + 3600;
    let parts = [
        json!({ "alg": "HS256", "typ": "JWT" }),
        json!({ "sub": user_id.to_string(), "exp": expires }),
    ];
    let signed = parts.map(|part| BASE64_URL_SAFE_NO_PAD.encode(part.to_string())).join(".");
    let mac = Hmac::<Sha256>::new_from_slice(secret.as_bytes()).expect("a key may have any size");
    let signature = mac.chain_update(&signed).finalize().into_bytes();
    Ok(format!("{signed}.{}", BASE64_URL_SAFE_NO_PAD.encode(signature)))
}

/// A match that `framelock serve --record` has written.
pub struct Recording {
    pub replay: PathBuf,
    pub result: Value,
}

impl Recording {
    /// Waits for the first match to appear in the server's directory.
    pub fn wait_in(sh: &Shell, dir: &Path) -> Result<Self> {
        let give_up = Instant::now() + Duration::from_secs(60);
        loop {
            if let Some(folder) =
                sh.read_dir(dir)?.into_iter().find(|it| it.join("result.json").exists())
            {
                let result = serde_json::from_str(&sh.read_file(folder.join("result.json"))?)?;
                return Ok(Self { replay: folder.join("match.flk"), result });
            }
            ensure!(Instant::now() < give_up, "the server has recorded no match");
            std::thread::sleep(Duration::from_millis(50));
        }
    }

    /// The result's frames and digest, as the C programs print theirs.
    pub fn summary(&self) -> String {
        let digest = self.result["digest"].as_str().unwrap_or("none");
        format!("frames {}, digest {digest}", self.result["frames"])
    }
}
