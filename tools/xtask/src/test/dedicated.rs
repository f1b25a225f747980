//! The dedicated server sample serves one pair of bots, and then another.

use std::process::Command;
use std::time::Instant;

use anyhow::{Result, ensure};
use xshell::Shell;

use crate::cc::{self, Linking};
use crate::library::Library;
use crate::process::{MATCH_TIMEOUT, Process};

const FRAMES: &str = "60";

pub fn test(sh: &Shell, library: &Library) -> Result<()> {
    let server = cc::build(sh, library, "samples/c/dedicated_server.c", Linking::Static)?;
    let guest = cc::build(sh, library, "samples/c/hub_guest.c", Linking::Static)?;
    let mut server = Process::start(Command::new(server).arg("127.0.0.1:0"))?;
    let address = format!("127.0.0.1:{}", server.line_after("listening on port ")?);
    for _ in 0..2 {
        let start = |lag| Process::start(Command::new(&guest).arg(&address).args([lag, FRAMES]));
        let (mut near, mut far) = (start("0")?, start("40")?);
        let give_up = Instant::now() + MATCH_TIMEOUT;
        let near = near.finish("near guest", give_up)?;
        let far = far.finish("far guest", give_up)?;
        println!("near guest: {near}\nfar guest:  {far}");
        let [ours, theirs] = [&near, &far].map(|line| Some(line.rsplit_once("checksum ")?.1));
        ensure!(ours.is_some() && ours == theirs, "the checksums differ");
        // The next pair needs both seats.
        let mut departures = 0;
        while departures < 2 {
            departures += u32::from(server.line_after("player ")?.contains(" left"));
        }
    }
    Ok(())
}
