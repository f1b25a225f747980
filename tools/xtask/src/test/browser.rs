//! The library in headless Chromium. This builds the programs and starts the server, and tests/browser/ has the rest.

use anyhow::Result;
use xshell::{Shell, cmd};

use crate::bindings::cpp;
use crate::local_server::LocalServer;
use crate::tools::{self, Source, Tool};
use crate::{library, web};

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
    run_script(sh, "matches.cjs")
}

pub fn bench(sh: &Shell) -> Result<()> {
    run_script(sh, "bench.cjs")
}

fn run_script(sh: &Shell, script: &str) -> Result<()> {
    tools::need_linux()?;
    OPENSSL.need(sh)?;
    let environment = [
        ("CHROMIUM_PROGRAM", CHROMIUM.need(sh)?),
        ("NGINX_PROGRAM", NGINX.need(sh)?),
        ("NODE_PATH", tools::npm_packages(sh, "playwright", PLAYWRIGHT)?),
        ("PAGES", web::build_project(sh, &web::sdk(sh)?, "tests/browser", "tests")?),
        ("NATIVE_GAME", cpp::build(sh, &library::build(sh)?, "tests/browser/game.cpp", &[])?),
    ];
    let server = LocalServer::start(sh)?;
    let node = cmd!(sh, "node --test-reporter=spec tests/browser/{script}");
    Ok(node.envs(environment).env("SERVER", &server.address).run()?)
}
