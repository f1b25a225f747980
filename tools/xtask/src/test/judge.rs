//! Two bots meet by quick play, and the judge sample gets their result from the server's replay.

use std::process::Command;
use std::time::Instant;

use anyhow::{Result, ensure};
use xshell::{Shell, cmd};

use crate::cc::{self, Linking};
use crate::library::Library;
use crate::local_server::{LocalServer, Recording};
use crate::process::{MATCH_TIMEOUT, Process};

pub fn test(sh: &Shell, library: &Library) -> Result<()> {
    let bot = cc::build(sh, library, "samples/c/quick_play.c", Linking::Static)?;
    let judge = cc::build(sh, library, "samples/c/judge_replay.c", Linking::Static)?;
    let dir = sh.create_temp_dir()?;
    let server =
        LocalServer::run(sh, LocalServer::on_loopback(sh)?.arg("--record").arg(dir.path()))?;
    let start = |user| {
        Process::start(Command::new(&bot).args([server.address.as_str(), user, "127.0.0.1:0"]))
    };
    let bots = [start("1")?, start("2")?];
    let give_up = Instant::now() + MATCH_TIMEOUT;
    let results: Vec<_> =
        bots.into_iter().map(|mut bot| bot.finish("bot", give_up)).collect::<Result<_>>()?;

    let recording = Recording::wait_in(sh, dir.path())?;
    let replay = &recording.replay;
    let verdict = cmd!(sh, "{judge} {replay}").quiet().read()?;
    println!("judge: {verdict}");
    ensure!(results.iter().all(|it| *it == verdict), "the players have {results:?}");
    ensure!(verdict.ends_with(&recording.summary()), "the server has {}", recording.result);
    Ok(())
}
