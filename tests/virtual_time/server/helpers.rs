//! What the tests of public play have in common.

use framelock::{Config, EndReason, Found, Listing, Replay, Topology};
use framelock_server::Settings;
use framelock_sim::internet::Nat::Symmetric;
use framelock_sim::{Match, secs};

use crate::homes::{add_caller, add_host, world};

pub const TOPOLOGIES: [Topology; 3] = [Topology::Mesh, Topology::Hub, Topology::Server];

/// An empty world with a server, 30 ms from everyone.
pub fn public_world(topology: Topology, players: u32) -> (Match, Config) {
    let (world, mut config) = world(1, players);
    config.topology = topology;
    config.game_id = "duel 1".into();
    (world, config)
}

pub fn restart_server(world: &mut Match, change: impl FnOnce(&mut Settings)) {
    change(&mut world.internet.servers[0].settings);
    world.internet.servers[0].start();
}

fn with_user_id(world: &Match, config: &Config) -> Config {
    let mut config = config.clone();
    config.user_id = 100 + world.games.len() as u64;
    config
}

/// A game behind a symmetric NAT that has yet to connect. Its user id is 100 more than its index.
pub fn add_player(world: &mut Match, config: &Config) -> usize {
    let game = add_caller(world, &with_user_id(world, config), Symmetric);
    world.games[game].gives_checksums = true;
    game
}

/// Returns the game's index. It may have been refused.
pub fn try_to_open(world: &mut Match, config: &Config) -> usize {
    let opener = add_host(world, &with_user_id(world, config), Symmetric);
    world.games[opener].gives_checksums = true;
    world.games[opener].session.open_room().unwrap();
    world.run_for(secs(1));
    opener
}

/// Returns the code.
pub fn open(world: &mut Match, config: &Config) -> String {
    let opener = try_to_open(world, config);
    world.games[opener].session.room_code().unwrap().unwrap()
}

pub fn join(world: &mut Match, config: &Config, code: &str) -> usize {
    let guest = add_player(world, config);
    world.games[guest].session.join_room(code, 1).unwrap();
    guest
}

/// A match on the server that has run for two seconds. Game 0 has opened its room.
pub fn on_the_server(players: u32, change: impl FnOnce(&mut Config)) -> (Match, Config, String) {
    let (mut world, mut config) = public_world(Topology::Server, players);
    change(&mut config);
    let code = open(&mut world, &config);
    for _ in 1..players {
        join(&mut world, &config, &code);
        world.run_for(secs(1) / 2);
    }
    let mut world = world.started();
    world.run_for(secs(2));
    (world, config, code)
}

/// Every room that a new game's search finds.
pub fn listed_rooms(world: &mut Match, config: &Config) -> Vec<Listing> {
    let searcher = add_player(world, config);
    world.games[searcher].steps = false;
    world.games[searcher].session.search_rooms().unwrap();
    let mut rooms = Vec::new();
    loop {
        match world.games[searcher].session.listing(rooms.len() as u32).unwrap() {
            Found::Here(room) => rooms.push(room),
            Found::NotReady => world.run_for(secs(1) / 10),
            Found::Empty => return rooms,
        }
    }
}

/// Why a game has ended, and the text for its player.
#[track_caller]
pub fn ending(world: &Match, game: usize) -> (EndReason, String) {
    let end = world.games[game].session.end().unwrap_or_else(|| panic!("{}", world.event_log()));
    (end.reason, end.to_string())
}

pub fn servers_replays(world: &Match) -> Vec<Replay> {
    let files = world.internet.servers[0].replays();
    files.iter().map(|(file, _)| Replay::from_bytes(file).unwrap()).collect()
}

/// Panics unless these games play one match at full speed, and agree on it.
#[track_caller]
pub fn assert_play_together(world: &mut Match, games: &[usize]) {
    world.run_for(secs(1));
    let before: Vec<_> = world.games.iter().map(|game| game.frames()).collect();
    world.run_for(secs(2));
    let seats: u32 = games.iter().flat_map(|it| &world.games[*it].seats).map(|it| 1 << it).sum();
    for index in games {
        let (game, log) = (&world.games[*index], world.event_log());
        assert!(game.frames() >= before[*index] + 118, "game {index} is slow\n{log}");
        assert_eq!(game.played.seated.last(), Some(&seats), "{log}");
        assert_eq!(game.played.seed, world.games[games[0]].played.seed, "{log}");
    }
    world.assert_agreement();
}
