//! Two processes that play a match on loopback, and print what the C sample prints.

use std::process::Command;
use std::time::Instant;

use anyhow::{Result, ensure};

use crate::process::{MATCH_TIMEOUT, Process};

/// Runs `host host 0 <settings>` and `guest join <address> <settings>`, prints how each fared, and
/// fails unless they end on the same checksum.
pub fn play(mut host: Command, mut guest: Command, settings: &[String]) -> Result<()> {
    let mut host = Process::start(host.args(["host", "0"]).args(settings))?;
    let port = host.line_after("listening on port ")?;
    let guest = Process::start(guest.args(["join", &format!("127.0.0.1:{port}")]).args(settings))?;
    compare(host, guest)
}

/// Waits for both, prints how each fared, and fails unless they end on the same checksum.
pub fn compare(mut host: Process, mut guest: Process) -> Result<()> {
    let give_up = Instant::now() + MATCH_TIMEOUT;
    let guest = guest.finish("guest", give_up)?;
    let host = host.finish("host", give_up)?;
    println!("host:  {host}\nguest: {guest}");
    let [ours, theirs] = [&host, &guest].map(|line| Some(line.rsplit_once("checksum ")?.1));
    ensure!(ours.is_some() && ours == theirs, "the checksums differ");
    Ok(())
}
