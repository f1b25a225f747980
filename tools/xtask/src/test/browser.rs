//! The library in headless Chromium. This builds the programs and starts the server, and tests/browser/ has the rest.

use std::path::PathBuf;

use anyhow::Result;
use xshell::{Shell, cmd};

use crate::bindings::cpp;
use crate::local_server::LocalServer;
use crate::tools::{self, Source, Tool};
use crate::{library, play, web};

const CHROMIUM: Tool =
    Tool { program: "chromium", source: Source::Apt(&["chromium"]), advice: "install Chromium" };
const NGINX: Tool = Tool {
    program: "/usr/sbin/nginx",
    source: Source::Apt(&["nginx-light"]),
    advice: "install nginx",
};
const OPENSSL: Tool =
    Tool { program: "openssl", source: Source::Apt(&["openssl"]), advice: "install OpenSSL" };
const PLAYWRIGHT: &[&str] = &["playwright-core@1.66.1"];

pub fn test(sh: &Shell) -> Result<()> {
    run_with_the_bot(sh, "matches.cjs")
}

pub fn test_duel(sh: &Shell) -> Result<()> {
    tools::need_linux()?;
    // The desktop game needs no screen to play a page.
    let _no_screen = sh.push_env("SDL_VIDEODRIVER", "dummy");
    run_script(sh, "duel.cjs", play::page::build(sh)?, play::build(sh)?)
}

pub fn bench(sh: &Shell) -> Result<()> {
    run_with_the_bot(sh, "bench.cjs")
}

fn run_with_the_bot(sh: &Shell, script: &str) -> Result<()> {
    tools::need_linux()?;
    let pages = web::build_project(sh, &web::sdk(sh)?, "tests/browser", "tests")?;
    let native_game = cpp::build(sh, &library::build(sh)?, "tests/browser/game.cpp", &[])?;
    run_script(sh, script, pages, native_game)
}

fn run_script(sh: &Shell, script: &str, pages: PathBuf, native_game: PathBuf) -> Result<()> {
    OPENSSL.need(sh)?;
    let environment = [
        ("CHROMIUM_PROGRAM", CHROMIUM.need(sh)?),
        ("NGINX_PROGRAM", NGINX.need(sh)?),
        ("NODE_PATH", tools::npm_packages(sh, "playwright", PLAYWRIGHT)?),
        ("PAGES", pages),
        ("NATIVE_GAME", native_game),
    ];
    let server = LocalServer::start(sh)?;
    let node = cmd!(sh, "node --test-reporter=spec tests/browser/{script}");
    Ok(node.envs(environment).env("SERVER", &server.address).run()?)
}
