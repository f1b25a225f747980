//! `cargo xtask demo`.

use std::path::Path;
use std::process::Command;

use anyhow::Result;
use xshell::{Shell, cmd};

use crate::cc::{self, Linking};
use crate::local_server::LocalServer;
use crate::process::Process;
use crate::{library, pair};

pub const ROOM_SAMPLE: &str = "samples/c/room_match.c";
/// Seven players on good links, and the last on a terrible one.
const HUB_DEMO: &str = "simulate --players 8 --round-trip-ms 30 --jitter-ms 2 \
    --player-link 7=150,150,25 --pacing tick --seconds 30";

#[derive(clap::Args)]
pub struct Options {
    /// Start a server on loopback too, and have the players meet by a room's code
    #[arg(long)]
    room: bool,
    /// Instead, simulate eight bots, one on a terrible link, in a mesh and with a hub
    #[arg(long, conflicts_with_all = ["room", "mode", "lag", "jitter", "loss", "seconds"])]
    hub: bool,
    /// How the delay is chosen
    #[arg(long, default_value = "variable", value_parser = ["fixed", "variable", "dynamic", "adaptive"])]
    mode: String,
    /// Simulated lag in each direction, in ms; the round trip is twice this
    #[arg(long, default_value_t = 50, value_parser = clap::value_parser!(u32).range(..=1000))]
    lag: u32,
    /// Simulated jitter in each direction, in ms
    #[arg(long, default_value_t = 0, value_parser = clap::value_parser!(u32).range(..=1000))]
    jitter: u32,
    /// Simulated loss in each direction, in percent
    #[arg(long, default_value_t = 0, value_parser = clap::value_parser!(u32).range(..=100))]
    loss: u32,
    /// How long to play
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u32).range(1..=120))]
    seconds: u32,
}

pub fn run(sh: &Shell, options: &Options) -> Result<()> {
    let Options { room, hub, mode, lag, jitter, loss, seconds } = options;
    if *hub {
        return compare_topologies(sh);
    }
    // A newcomer is waiting, and the release build takes twice as long.
    library::use_debug_build(sh);
    library::build_only(sh, if *room { &["framelock", "framelock-cli"] } else { &["framelock"] });
    let source = if *room { ROOM_SAMPLE } else { "samples/c/first_match.c" };
    let sample = cc::build(sh, &library::build(sh)?, source, Linking::Static)?;
    let server = room.then(|| LocalServer::start(sh)).transpose()?;
    println!(
        "Playing {seconds} s with {mode} delay: {} ms round trip, {jitter} ms jitter, {loss}% loss",
        2 * lag
    );
    let mut settings = vec![mode.clone()];
    settings.extend([lag, jitter, loss, &(seconds * 60)].map(u32::to_string));
    match server {
        Some(server) => play_in_a_room(&sample, &server, &settings)?,
        None => pair::play(Command::new(&sample), Command::new(&sample), &settings)?,
    }
    println!("Both sides agree. The program is {}", sample.display());
    Ok(())
}

fn compare_topologies(sh: &Shell) -> Result<()> {
    println!("Eight bots play in a mesh and then with a hub. Player 7 has a terrible link.\n");
    let arguments = HUB_DEMO.split(' ');
    cmd!(sh, "cargo run --quiet --package framelock-cli -- {arguments...}").quiet().run()?;
    println!("\nTo try other links, change this command:\n  framelock {HUB_DEMO}");
    Ok(())
}

pub fn play_in_a_room(sample: &Path, server: &LocalServer, settings: &[String]) -> Result<()> {
    let start = |code: &str| {
        let arguments = [&server.address, code, "127.0.0.1:0"];
        Process::start(Command::new(sample).args(arguments).args(settings))
    };
    println!("The server is at {}", server.address);
    let mut host = start("host")?;
    let code = host.line_after("room code ")?;
    println!("The host's room has the code {code}, and the guest joins by it");
    pair::compare(host, start(&code)?)
}
