//! What the tests of rooms, invites and searches have in common: homes, and games in them.

use framelock::{Config, DelayMode, Pacing, State, Transport};
use framelock_sim::internet::HomeNetwork;
use framelock_sim::{Link, Match, config, secs};

/// An empty world with a server. Every round trip, between homes or to the server, is 60 ms.
pub fn world(seed: u64, players: u32) -> (Match, Config) {
    let mut world = Match::empty(seed).over(Link::one_way_ms(30));
    let mut config = config(players, DelayMode::Variable, Pacing::Tick);
    config.transport = Transport::Udp;
    config.max_spectators = 2;
    config.server_address = world.internet.add_server();
    (world, config)
}

/// Adds a game with no seats in a new home, and returns its index.
pub fn add_caller(world: &mut Match, config: &Config, network: impl Into<HomeNetwork>) -> usize {
    let home = world.internet.add_home(network);
    add_caller_in(world, config, home)
}

pub fn add_caller_in(world: &mut Match, config: &Config, home: usize) -> usize {
    world.internet.move_to(world.games.len(), home);
    world.add_game(config, &[]);
    world.games.len() - 1
}

/// Adds a host in a new home, with every other seat open, and returns its index.
pub fn add_host(world: &mut Match, config: &Config, network: impl Into<HomeNetwork>) -> usize {
    let host = add_caller(world, config, network);
    let session = &world.games[host].session;
    session.add_local_player(0).unwrap();
    for seat in 1..config.player_count {
        session.add_open_seat(seat).unwrap();
    }
    host
}

/// Returns the code.
pub fn open_room(world: &mut Match, config: &Config, network: impl Into<HomeNetwork>) -> String {
    let host = add_host(world, config, network);
    world.games[host].session.open_room().unwrap();
    let code = |world: &Match| world.games[host].session.room_code().unwrap();
    assert!(world.run_until(secs(5), |world| code(world).is_some()));
    code(world).unwrap()
}

pub fn join_room(
    world: &mut Match,
    config: &Config,
    network: impl Into<HomeNetwork>,
    code: &str,
) -> usize {
    let guest = add_caller(world, config, network);
    world.games[guest].session.join_room(code, 1).unwrap();
    guest
}

/// A running match with a player in each of these homes.
pub fn playing(seed: u64, networks: &[impl Into<HomeNetwork> + Copy]) -> Match {
    let (mut world, config) = world(seed, networks.len() as u32);
    let code = open_room(&mut world, &config, networks[0]);
    for network in &networks[1..] {
        join_room(&mut world, &config, *network, &code);
    }
    world.started()
}

pub fn all_are_in(world: &Match) -> bool {
    world.games.iter().all(|game| matches!(game.session.state(), State::Lobby | State::Running))
}

/// Whether a relay carries the datagrams between two games, on which they must agree.
pub fn is_relayed(world: &Match, a: usize, b: usize) -> bool {
    let [one, other] = [(a, b), (b, a)].map(|(from, to)| {
        let stats = world.games[from].session.player_stats(world.games[to].seats[0]).unwrap();
        assert!(!stats.forwarded, "the host still forwards from {from} to {to}");
        stats.relayed
    });
    assert_eq!(one, other, "games {a} and {b}");
    one
}

/// Panics unless the match now runs at full speed.
pub fn assert_plays_on(world: &mut Match) {
    let before = world.frames();
    world.run_for(secs(2));
    assert!(
        world.frames() >= before + 118,
        "{:?}",
        world.games.iter().map(|it| &it.events).collect::<Vec<_>>()
    );
    world.assert_agreement();
}
