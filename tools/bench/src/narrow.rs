//! Transfers and matches on links of limited speed, in virtual time.

use std::iter::once;

use anyhow::{Result, ensure};
use framelock::{Config, DelayMode, Pacing};
use framelock_sim::{Link, Match, Uplink, config, ms, noise, secs};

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
    let mut world = world(&config, Link::one_way_ms(30).with_loss(0.01), kbit);
    world.run_for(secs(15));
    let before = world.games[0].frames();
    world.run_for(secs(20));
    (world.games[0].frames() - before) as f64 / 20.0
}
