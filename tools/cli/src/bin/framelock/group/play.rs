//! One match of several players, in virtual time.

use std::time::Duration;

use anyhow::{Result, bail, ensure};
use fastrand::Rng;
use framelock::{Config, Topology};
use framelock_sim::{Game, Link, Match, secs};
use indicatif::ProgressBar;

use super::links::PlayerLink;

/// Paths are laid out for this long at a time: a mesh has up to 240, too many to hold whole.
pub const SLICE: Duration = secs(1);
const IPV4_AND_UDP_HEADERS: u64 = 28;

/// What one player got.
pub struct PlayerResult {
    pub lag_ms: f64,
    pub resimulated_ms: f64,
    pub frozen_percent: f64,
    pub stuck_percent: f64,
    pub freezes: usize,
    pub longest_freeze: Duration,
    pub sent_bytes_per_second: f64,
    pub received_bytes_per_second: f64,
}

impl PlayerResult {
    /// `traffic` is the bytes sent and received per second.
    fn of(game: &Game, traffic: [f64; 2]) -> Self {
        let stats = &game.lag_stats;
        Self {
            lag_ms: stats.lag_ms(),
            // Per change on any one of the other pads.
            resimulated_ms: stats.resimulated_ms() / f64::from(game.config.player_count - 1),
            frozen_percent: stats.frozen_percent(),
            stuck_percent: stats.stuck_percent(),
            freezes: stats.freezes.len(),
            longest_freeze: stats.freezes.iter().map(|it| it.1).max().unwrap_or_default(),
            sent_bytes_per_second: traffic[0],
            received_bytes_per_second: traffic[1],
        }
    }
}

/// The bytes that a game has sent and received.
fn traffic(game: &Game) -> [u64; 2] {
    let stats = game.session.stats();
    [
        stats.bytes_sent + stats.datagrams_sent * IPV4_AND_UDP_HEADERS,
        stats.bytes_received + stats.datagrams_received * IPV4_AND_UDP_HEADERS,
    ]
}

fn set_paths(
    world: &mut Match,
    machines: &[&PlayerLink],
    mut path: impl FnMut(&PlayerLink, &PlayerLink) -> Link,
) {
    let is_mesh = world.games[0].config.topology == Topology::Mesh;
    for (from, sender) in machines.iter().enumerate() {
        for (to, receiver) in machines.iter().enumerate() {
            if from != to && (is_mesh || from == 0 || to == 0) {
                world.network.set_one_way(from, to, path(sender, receiver));
            }
        }
    }
}

/// Plays for `span`. A hub is at the midpoint, unless `hub_plays` makes it the first player.
pub fn play(
    config: &Config,
    hub_plays: bool,
    links: &[PlayerLink],
    span: Duration,
    bar: &ProgressBar,
) -> Result<Vec<PlayerResult>> {
    let mut world = match config.topology {
        Topology::Mesh => Match::new(config),
        _ => Match::with_hub(config, hub_plays),
    };
    let first_player = world.games.len() - links.len();
    let midpoint = PlayerLink::default();
    let machines: Vec<_> = std::iter::repeat_n(&midpoint, first_player).chain(links).collect();
    let mut rng = Rng::with_seed(1);
    // The time and each game's traffic once all are playing, so that connecting is left out.
    let mut start = None;
    while world.now < span {
        if start.is_none() && world.frames() > 0 {
            start = Some((world.now, world.games.iter().map(traffic).collect::<Vec<_>>()));
        }
        let slice = world.now..span.min(world.now + SLICE);
        set_paths(&mut world, &machines, |from, to| from.path_to(to, slice.clone(), &mut rng));
        world.run_for(slice.end - slice.start);
        bar.inc(1);
    }
    let too_poor = || {
        format!(
            "{:.1} s of these links is too short or too poor for all to connect and get past a 2 s warm-up",
            span.as_secs_f64()
        )
    };
    let Some((started_at, traffic_before)) = start else { bail!(too_poor()) };
    let traffic_after: Vec<_> = world.games.iter().map(traffic).collect();

    // A freeze counts only once it ends, so let the last ones end.
    set_paths(&mut world, &machines, PlayerLink::healed_path_to);
    let stepped: Vec<_> = world.games.iter().map(Game::frames).collect();
    world.run_until(secs(120), |world| {
        let mut players = world.games.iter().zip(&stepped).skip(first_player);
        players.all(|(game, stepped)| game.frames() > *stepped || game.session.end().is_some())
    });

    let seconds = (span - started_at).as_secs_f64();
    let mut results = Vec::new();
    for (index, game) in world.games.iter().enumerate().skip(first_player) {
        if let Some(end) = game.session.end() {
            bail!("player {} did not last the match: {end}", index - first_player);
        }
        ensure!(game.lag_stats.lag_ms() > 0.0, too_poor());
        let bytes = [0, 1].map(|way| traffic_after[index][way] - traffic_before[index][way]);
        results.push(PlayerResult::of(game, bytes.map(|bytes| bytes as f64 / seconds)));
    }
    Ok(results)
}
