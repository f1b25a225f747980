//! Matches that have a hub.

mod lateness;

use framelock::{Config, DelayMode, Pacing};
use framelock_sim::{Link, Match, config, secs};

/// A match with checksums that has run for two seconds, with every guest 30 ms from the hub, which is game 0.
fn under_way(players: u32, hub_has_seat: bool, change: impl FnOnce(&mut Config)) -> Match {
    let mut config = config(players, DelayMode::Adaptive, Pacing::Tick);
    change(&mut config);
    let mut world = Match::with_hub(&config, hub_has_seat).over(Link::one_way_ms(30));
    for game in &mut world.games {
        game.gives_checksums = true;
    }
    let mut world = world.started();
    world.run_for(secs(2));
    world
}
