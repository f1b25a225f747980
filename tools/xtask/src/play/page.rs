//! `cargo xtask play --web`: Duel in a page.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result};
use xshell::Shell;

use super::Options;
use crate::local_server::LocalServer;
use crate::process::Process;
use crate::tools::{Source, Tool};
use crate::web;

const PYTHON: Tool =
    Tool { program: "python3", source: Source::Apt(&["python3"]), advice: "install Python 3" };

/// Builds the page against the SDK. Returns the folder to serve, which lacks only arguments.json.
pub fn build(sh: &Shell) -> Result<PathBuf> {
    Ok(web::build_project(sh, &web::sdk(sh)?, "samples/duel/web", "duel")?.join("site"))
}

pub fn run(sh: &Shell, options: &Options) -> Result<()> {
    println!("Building the page");
    let site = build(sh)?;
    let local_server;
    let server = match &options.server {
        Some(address) => address,
        None => {
            crate::library::build_only(sh, &["framelock-cli"]);
            local_server = LocalServer::start(sh)?;
            &local_server.address
        }
    };
    let mut arguments = options.settings();
    arguments.extend(["--server".into(), server.clone()]);
    sh.write_file(site.join("arguments.json"), serde_json::to_string(&arguments)?)?;

    let (_file_server, address) = serve(sh, &site)?;
    println!("\nOpen {address} in a browser. Host a room, and open its link in a second window.");
    println!("To play from the desktop: cargo xtask play join CODE --server '{server}'");
    println!("Ctrl+C stops it.");
    loop {
        std::thread::park();
    }
}

/// Serves a folder's files on loopback, and returns their URL.
fn serve(sh: &Shell, folder: &Path) -> Result<(Process, String)> {
    let mut python = Command::new(PYTHON.need(sh)?);
    python.args(["-u", "-m", "http.server", "0", "--bind", "127.0.0.1", "--directory"]).arg(folder);
    // It logs every request there.
    let mut process = Process::start(python.stderr(Stdio::null()))?;
    let line = process.line_after("Serving HTTP on 127.0.0.1 port ")?;
    let port = line.split(' ').next().context("the file server named no port")?;
    Ok((process, format!("http://127.0.0.1:{port}/")))
}
