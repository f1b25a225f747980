//! Four processes play over loopback UDP, and one of them is killed mid-match.

use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use xshell::{Shell, cmd};

use crate::cc::{self, Linking};
use crate::library;
use crate::process::{MATCH_TIMEOUT, Process};

pub fn test(sh: &Shell) -> Result<()> {
    let library = library::build(sh)?;
    let program = cc::build(sh, &library, "tests/c/crowd.c", Linking::Static)?;
    let recordings = library.scratch(sh, "crowd-recordings")?;
    let start = |role: &str, address: &str, name: &str| {
        Process::start(Command::new(&program).args([role, address]).arg(recordings.join(name)))
    };
    let replay = |name: &str| -> Result<String> {
        let recording = recordings.join(name);
        let output = cmd!(sh, "{program} replay {recording}").read()?;
        Ok(output.lines().last().unwrap_or_default().to_owned())
    };

    let mut host = start("host", "127.0.0.1:0", "host")?;
    let address = format!("127.0.0.1:{}", host.line_after("listening on port ")?);
    let mut doomed = start("doomed", &address, "doomed")?;
    let mut survivors = vec![("host", host)];
    for name in ["first-guest", "second-guest"] {
        survivors.push((name, start("join", &address, name)?));
    }
    let seat: u32 = doomed.line_after("mid-match in seat ")?.parse().context("a seat")?;
    // Dropping kills it, with no goodbye and its recording still open.
    drop(doomed);

    let mut first = None;
    let give_up = Instant::now() + MATCH_TIMEOUT;
    for (name, survivor) in &mut survivors {
        let outcome = survivor.finish(name, give_up)?;
        println!("{name}: {outcome}");
        let empty = format!("empty seats {},", 1 << seat);
        ensure!(outcome.contains(&empty), "the {name} did not see seat {seat} alone fall empty");
        ensure!(outcome == *first.get_or_insert_with(|| outcome.clone()), "the survivors differ");
        let played = replay(name)?;
        ensure!(played == format!("whole: {outcome}"), "the {name}'s recording is {played}");
    }
    let played = replay("doomed")?;
    println!("killed: {played}");
    ensure!(played.starts_with("cut short: "), "the killed player's recording is not cut short");
    Ok(())
}
