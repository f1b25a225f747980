//! Transfers and matches on links of limited speed, in virtual time.

use std::iter::once;

use anyhow::{Result, ensure};
use framelock::{Config, DelayMode, Pacing};
use framelock_sim::{Link, Match, SteadyCommands, Uplink, config, ms, noise, secs};

use crate::table;

/// Kilobytes, kbit/s and loss.
const TRANSFERS: [(usize, u64, f64); 5] = [
    (200, 10_000, 0.0),
    (8192, 10_000, 0.0),
    (8192, 100_000, 0.0),
    (1024, 5000, 0.02),
    (1024, 1000, 0.0),
];
const UPLINKS_KBIT: [u64; 6] = [32, 64, 128, 256, 512, 1024];
/// Peers, kbit/s, the bytes in a command, and commands a second.
const COMMAND_LOADS: [(u32, u64, usize, u32); 7] = [
    (2, 500, 100, 60),
    (2, 500, 300, 60),
    (4, 256, 20, 60),
    (4, 500, 200, 30),
    (8, 1000, 100, 5),
    (8, 1000, 300, 18),
    (16, 2000, 100, 10),
];
const HEADERS: u64 = 28;

pub fn run() -> Result<()> {
    let heading = ["match data", "to frame 0, s", "the link's limit, s", "bytes sent per byte"];
    table::print(&heading, TRANSFERS.into_iter().map(transfer).collect::<Result<Vec<_>>>()?);
    let uplinks = UPLINKS_KBIT.map(|kbit| format!("{kbit} kbit/s"));
    let heading: Vec<_> =
        once("frames per second").chain(uplinks.iter().map(String::as_str)).collect();
    let row = |peers| {
        let rates = UPLINKS_KBIT.map(|kbit| format!("{:.1}", frame_rate(peers, kbit)));
        once(format!("{peers} peers")).chain(rates).collect()
    };
    table::print(&heading, [2, 4, 8, 16].map(row));
    let heading = ["commands", "payload, % of uplink", "frames per second", "delay, frames"];
    table::print(&heading, COMMAND_LOADS.map(with_commands));
    Ok(())
}

/// Only the host's uplink is limited.
fn world(config: &Config, link: Link, kbit: u64) -> Match {
    let mut world = Match::new(config).over(link);
    world.network.set_uplink(0, Some(Uplink::new(kbit, ms(200))));
    world
}

fn transfer((kilobytes, kbit, loss): (usize, u64, f64)) -> Result<Vec<String>> {
    let config = config(2, DelayMode::Variable, Pacing::Tick);
    let size = kilobytes << 10;
    let mut world = world(&config, Link::one_way_ms(50).with_loss(loss), kbit);
    world.games[0].session.set_match_data(&noise(1, size))?;
    ensure!(world.run_until(secs(60), |it| it.frames() > 0), "{kilobytes} KB never arrived");
    let stats = world.games[0].session.stats();
    Ok(vec![
        format!("{kilobytes} KB, {} Mbit/s, {}% loss", kbit / 1000, loss * 100.0),
        format!("{:.2}", world.now.as_secs_f64()),
        format!("{:.2}", size as f64 * 8.0 / (kbit as f64 * 1000.0)),
        format!("{:.2}", (stats.bytes_sent + HEADERS * stats.datagrams_sent) as f64 / size as f64),
    ])
}

fn frame_rate(peers: u32, kbit: u64) -> f64 {
    let config = config(peers, DelayMode::Adaptive, Pacing::Tick);
    steady_frame_rate(&mut world(&config, Link::one_way_ms(30).with_loss(0.01), kbit))
}

/// Here every peer's uplink is limited, since every peer sends.
fn with_commands((peers, kbit, size, per_second): (u32, u64, usize, u32)) -> Vec<String> {
    let config = config(peers, DelayMode::Adaptive, Pacing::Tick);
    let mut world = Match::new(&config).over(Link::one_way_ms(30).with_loss(0.01));
    for (index, game) in world.games.iter_mut().enumerate() {
        game.steady_commands = Some(SteadyCommands { size, per_second });
        world.network.set_uplink(index, Some(Uplink::new(kbit, ms(200))));
    }
    let payload_kbit = f64::from((peers - 1) * per_second) * size as f64 * 8.0 / 1000.0;
    vec![
        format!("{peers} peers, {kbit} kbit/s, {per_second} of {size} bytes a second"),
        format!("{:.0}", payload_kbit * 100.0 / kbit as f64),
        format!("{:.1}", steady_frame_rate(&mut world)),
        world.delays()[0].to_string(),
    ]
}

fn steady_frame_rate(world: &mut Match) -> f64 {
    world.run_for(secs(15));
    let before = world.games[0].frames();
    world.run_for(secs(20));
    (world.games[0].frames() - before) as f64 / 20.0
}
