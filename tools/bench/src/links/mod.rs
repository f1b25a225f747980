//! Lag, frozen time, stuck time and bytes on generated links, in virtual time.

mod chart;
mod generate;

use std::iter::once;
use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use fastrand::Rng;
use framelock::{Config, DelayMode, Pacing};
use framelock_sim::{Game, Match, config, secs};
use generate::{Generate, LINKS};

use crate::table;

const LENGTH: Duration = secs(120);
const SEEDS: u64 = 4;
const IPV4_AND_UDP_HEADERS: u64 = 28;

/// Fixed mode has its default delay. Sub-frame pacing differs from tick only when adaptive.
const SETUPS: [(&str, DelayMode, Pacing); 9] = [
    ("fixed 6, game", DelayMode::Fixed, Pacing::Game),
    ("fixed 6, tick", DelayMode::Fixed, Pacing::Tick),
    ("variable, game", DelayMode::Variable, Pacing::Game),
    ("variable, tick", DelayMode::Variable, Pacing::Tick),
    ("dynamic, game", DelayMode::Dynamic, Pacing::Game),
    ("dynamic, tick", DelayMode::Dynamic, Pacing::Tick),
    ("adaptive, game", DelayMode::Adaptive, Pacing::Game),
    ("adaptive, tick", DelayMode::Adaptive, Pacing::Tick),
    ("adaptive, sub-frame", DelayMode::Adaptive, Pacing::Subframe),
];

/// With tick pacing.
const PREDICTING: [(&str, DelayMode); 2] =
    [("fixed 2", DelayMode::Fixed), ("adaptive", DelayMode::Adaptive)];

/// Means over both players and every seed.
#[derive(Clone, Copy, Default)]
struct Metrics {
    lag_ms: f64,
    resimulated_ms: f64,
    frozen_percent: f64,
    stuck_percent: f64,
    bytes_per_second: f64,
}

pub fn run(chart: Option<&Path>) -> Result<()> {
    let results = SETUPS.map(|(_, mode, pacing)| {
        LINKS.map(|(_, generate)| measure(&config(2, mode, pacing), generate))
    });
    let print = |corner: &str, cell: fn(&Metrics) -> String| {
        let heading: Vec<_> = once(corner).chain(LINKS.map(|(name, _)| name)).collect();
        let rows = SETUPS.iter().zip(&results);
        let rows = rows.map(|((name, ..), row)| once(name.to_string()).chain(row.iter().map(cell)));
        table::print(&heading, rows.map(Iterator::collect));
    };
    print("lag, ms / frozen, % / stuck, %", |cell| {
        format!("{:.1} / {:.2} / {:.2}", cell.lag_ms, cell.frozen_percent, cell.stuck_percent)
    });
    print("bytes per second", |cell| format!("{:.0}", cell.bytes_per_second));

    let heading: Vec<_> = once("predicting: lag, ms / re-simulated, ms / frozen, %")
        .chain(LINKS.map(|(name, _)| name))
        .collect();
    let row = |(name, mode): (&str, DelayMode)| {
        let cells = LINKS.map(|(_, generate)| measure(&predicting(mode), generate));
        let cells = cells.map(|it| {
            format!("{:.1} / {:.1} / {:.2}", it.lag_ms, it.resimulated_ms, it.frozen_percent)
        });
        once(name.to_string()).chain(cells).collect()
    };
    table::print(&heading, PREDICTING.map(row));
    chart.map_or(Ok(()), chart::write)
}

fn predicting(mode: DelayMode) -> Config {
    let mut config = config(2, mode, Pacing::Tick);
    config.prediction_frames = 8;
    config.delay_frames = 2;
    config
}

fn measure(config: &Config, generate: Generate) -> Metrics {
    let mut mean = Metrics::default();
    let samples = 2.0 * SEEDS as f64;
    for game in (1..=SEEDS).flat_map(|seed| play(config, generate, seed)) {
        let stats = game.session.stats();
        let bytes = stats.bytes_sent + IPV4_AND_UDP_HEADERS * stats.datagrams_sent;
        mean.lag_ms += game.lag_stats.lag_ms() / samples;
        mean.resimulated_ms += game.lag_stats.resimulated_ms() / samples;
        mean.frozen_percent += game.lag_stats.frozen_percent() / samples;
        mean.stuck_percent += game.lag_stats.stuck_percent() / samples;
        mean.bytes_per_second += bytes as f64 / LENGTH.as_secs_f64() / samples;
    }
    mean
}

fn play(config: &Config, generate: Generate, seed: u64) -> Vec<Game> {
    let mut world = Match::seeded(seed, &[config.clone(), config.clone()]);
    let mut rng = Rng::with_seed(seed).fork();
    world.network.set_one_way(0, 1, generate(LENGTH, &mut rng));
    world.network.set_one_way(1, 0, generate(LENGTH, &mut rng));
    let mut world = world.started();
    world.run_for(LENGTH - world.now);
    world.assert_agreement();
    assert!(world.games.iter().all(|game| game.session.end().is_none()), "the match ended early");
    world.games
}
