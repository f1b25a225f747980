//! Matches in virtual time. Each test is named after what a player would expect.

mod adaptive;
mod commands;
mod connecting;
mod crashes;
mod data;
mod defaults;
mod delay_control;
mod delay_modes;
mod desyncs;
mod drop_outs;
mod faults;
mod forwarders;
mod gateways;
mod held_input;
mod helpers;
mod homes;
mod hostile_links;
mod hub;
mod invites;
mod late_joins;
mod leaders;
mod leaving;
mod lobby;
mod mistakes;
mod narrow_links;
mod open_lobby;
mod outside_relays;
mod pacing;
mod prediction;
mod privacy;
mod rejoining;
mod rematches;
mod repairs;
mod results;
mod rooms;
mod routers;
mod rules;
mod server;
mod snapshots;
mod spectators;
mod stalls;
mod tempo;
mod tickets;
mod traffic;

use framelock::{Config, DelayMode, EndReason, Pacing, PeerId};
use framelock_sim::{Game, Link, Match, config, heap};

#[global_allocator]
static ALLOCATOR: heap::Counting = heap::Counting;

const PACINGS: [Pacing; 3] = [Pacing::Game, Pacing::Tick, Pacing::Subframe];

fn fixed(delay_frames: u32, pacing: Pacing) -> Config {
    let mut config = config(2, DelayMode::Fixed, pacing);
    config.delay_frames = delay_frames;
    config
}

fn variable(pacing: Pacing) -> Config {
    config(2, DelayMode::Variable, pacing)
}

fn ending(game: &Game) -> Option<(EndReason, PeerId)> {
    game.session.end().map(|end| (end.reason, end.peer.expect("it is about a peer with a seat")))
}

/// A running match of one seat per machine, over 20 ms links.
fn running_match(players: u32, change: impl FnOnce(&mut Config)) -> Match {
    let mut config = config(players, DelayMode::Variable, Pacing::Tick);
    change(&mut config);
    Match::new(&config).over(Link::one_way_ms(20)).started()
}

/// A host with this many open seats, on links with a round trip of 60 ms.
fn hosted(config: &Config, open_seats: u32) -> Match {
    let mut world = Match::empty(1).over(Link::one_way_ms(30));
    let host = &world.add_game(config, &[0]).session;
    for seat in 1..=open_seats {
        host.add_open_seat(seat).unwrap();
    }
    host.connect().unwrap();
    world
}

/// Adds a game with the host's settings that asks it for a seat.
fn join(world: &mut Match, user_id: u64) {
    let mut config = world.games[0].config.clone();
    config.user_id = user_id;
    world.add_game(&config, &[]).session.join_external(0, 1).unwrap();
}

/// The seeds of a property test: fewer where `FRAMELOCK_EMULATED` says that they would take minutes.
fn seeds(count: u64) -> std::ops::Range<u64> {
    0..if std::env::var_os("FRAMELOCK_EMULATED").is_some() { count / 10 } else { count }
}
