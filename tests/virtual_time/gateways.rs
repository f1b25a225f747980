//! Players without UDP, who reach the server's gateway.

use std::time::Duration;

use framelock::{Config, DelayMode, Found, PathKind, State, Topology};
use framelock_sim::internet::Nat::{Cone, Symmetric};
use framelock_sim::internet::{HomeNetwork, SERVER};
use framelock_sim::{Link, Match, ms, secs};

use crate::helpers::frozen;
use crate::homes::*;

const BLOCKED: HomeNetwork = HomeNetwork { ipv4: Some(Cone), ipv6: false, blocks_udp: true };
const OPEN: HomeNetwork = HomeNetwork { blocks_udp: false, ..BLOCKED };
const TOPOLOGIES: [Topology; 3] = [Topology::Mesh, Topology::Hub, Topology::Server];

fn world_of(topology: Topology, players: u32) -> (Match, Config) {
    let (world, mut config) = world(1, players);
    config.topology = topology;
    config.delay_mode = DelayMode::Adaptive;
    (world, config)
}

/// Returns how long the guest took to get in.
fn meet(world: &mut Match, config: &Config, [host, guest]: [HomeNetwork; 2]) -> Duration {
    let code = open_room(world, config, host);
    assert!(world.now < secs(3), "the room opened after {:?}", world.now);
    let asked_at = world.now;
    join_room(world, config, guest, &code);
    assert!(world.run_until(secs(10), all_are_in), "{:?}\n{}", config.topology, world.event_log());
    world.now - asked_at
}

fn path(world: &Match, game: usize) -> PathKind {
    world.games[game].session.stats().path
}

#[test]
fn with_udp_blocked_a_player_is_in_any_kind_of_room_within_three_seconds() {
    for topology in TOPOLOGIES {
        for homes in [[OPEN, BLOCKED], [BLOCKED, OPEN], [BLOCKED, BLOCKED]] {
            let (mut world, config) = world_of(topology, 2);
            let took = meet(&mut world, &config, homes);
            assert!(took < secs(3), "{topology:?}, {homes:?}: {took:?}");
            let mut world = world.started();
            world.run_for(secs(70));
            assert_eq!(world.stalled_ticks(), 0, "{topology:?}, {homes:?}");
            assert_plays_on(&mut world);
            for (game, home) in homes.iter().enumerate() {
                assert_eq!(
                    path(&world, game) == PathKind::WebSocket,
                    home.blocks_udp,
                    "{topology:?}"
                );
            }
        }
    }
}

#[test]
fn a_match_survives_udp_being_blocked_halfway_and_goes_back_when_it_returns() {
    for topology in TOPOLOGIES {
        for (nat, blocked) in [(Cone, 0), (Cone, 1), (Symmetric, 0), (Symmetric, 1)] {
            let case = format!("{topology:?}, {nat:?}, game {blocked}");
            let (mut world, config) = world_of(topology, 2);
            meet(&mut world, &config, [nat.into(); 2]);
            let mut world = world.started();
            world.run_for(secs(13));
            let before = path(&world, blocked);
            for _ in 0..2 {
                let frozen_before = frozen(&world, blocked).max(frozen(&world, 1 - blocked));
                world.internet.block_udp(blocked, true);
                world.run_for(secs(40));
                assert_eq!(
                    path(&world, blocked),
                    PathKind::WebSocket,
                    "{case}\n{}",
                    world.event_log()
                );
                let frozen =
                    frozen(&world, blocked).max(frozen(&world, 1 - blocked)) - frozen_before;
                assert!(frozen < ms(2500), "{case}: {frozen:?}");
                world.internet.block_udp(blocked, false);

                let is_back = world.run_until(secs(4), |world| path(world, blocked) == before);
                assert!(is_back, "{case}: {:?}", path(&world, blocked));

                world.run_for(secs(5));
            }
            world.assert_agreement();
        }
    }
}

#[test]
fn a_match_survives_udp_being_blocked_only_on_the_way_out() {
    for topology in TOPOLOGIES {
        for (blocked, is_browser) in [(0, false), (1, false), (0, true), (1, true)] {
            let case = format!("{topology:?}, game {blocked}, browser {is_browser}");
            let (mut world, config) = world_of(topology, 2);
            world.internet.browsers.extend(is_browser.then_some(blocked));
            meet(&mut world, &config, [OPEN; 2]);
            let mut world = world.started();
            world.run_for(secs(13));
            world.internet.let_udp_in(blocked);
            world.internet.block_udp(blocked, true);
            let has_moved = |world: &Match| path(world, blocked) == PathKind::WebSocket;
            assert!(world.run_until(secs(4), has_moved), "{case}\n{}", world.event_log());
            world.run_for(secs(20));
            assert_plays_on(&mut world);
        }
    }
}

#[test]
fn a_network_with_udp_never_opens_a_websocket() {
    for topology in TOPOLOGIES {
        let (mut world, config) = world_of(topology, 2);
        world.network.capture = Some(Vec::new());
        meet(&mut world, &config, [Cone.into(), Symmetric.into()]);
        let mut world = world.started();
        world.run_for(secs(30));
        assert!(
            !world.network.capture.unwrap().iter().any(|it| it.is_on_a_stream()),
            "{topology:?}"
        );
    }
}

#[test]
fn a_browser_plays_by_webtransport_or_else_by_a_websocket() {
    for topology in TOPOLOGIES {
        for browsers in [&[0][..], &[1], &[0, 1]] {
            for (home, expected) in [(OPEN, PathKind::WebTransport), (BLOCKED, PathKind::WebSocket)]
            {
                let (mut world, config) = world_of(topology, 2);
                world.internet.browsers.extend(browsers);
                let took = meet(&mut world, &config, [home; 2]);
                assert!(took < secs(3), "{topology:?}, {browsers:?}: {took:?}");
                let mut world = world.started();
                world.run_for(secs(40));
                assert_plays_on(&mut world);
                for &game in browsers {
                    assert_eq!(path(&world, game), expected, "{topology:?}, {browsers:?}");
                }
                world.games[browsers[0]].session.leave();
                world.run_for(secs(3));
                assert!(
                    [expected, PathKind::None].contains(&path(&world, browsers[0])),
                    "{topology:?}"
                );
            }
        }
    }
}

#[test]
fn a_search_quick_play_and_a_spectator_need_no_udp_either() {
    for topology in TOPOLOGIES {
        let (mut world, mut config) = world_of(topology, 2);
        config.list_room = true;
        config.game_id = "brawl".into();
        open_room(&mut world, &config, Cone);
        let [guest, spectator] = [(); 2].map(|()| add_caller(&mut world, &config, BLOCKED));
        world.games[guest].session.search_rooms().unwrap();
        let is_listed =
            |world: &Match| matches!(world.games[guest].session.listing(0), Ok(Found::Here(_)));
        assert!(world.run_until(secs(3), is_listed), "{topology:?}");
        world.games[guest].session.quick_play(1).unwrap();
        let code = world.games[0].session.spectator_code().unwrap().unwrap();
        world.games[spectator].session.spectate_room(&code).unwrap();
        assert!(world.run_until(secs(3), all_are_in), "{topology:?}\n{}", world.event_log());
        world.run_for(secs(10));
        assert!(world.games[spectator].session.stats().frames > 300, "{topology:?}");
    }
}

#[test]
fn a_player_on_a_websocket_outlasts_a_new_address_and_a_restart_of_the_server() {
    let (mut world, config) = world_of(Topology::Mesh, 2);
    meet(&mut world, &config, [OPEN, BLOCKED]);
    let mut world = world.started();
    world.internet.rebind(1);
    world.run_for(secs(12));
    assert_plays_on(&mut world);
    world.internet.servers[0].start();
    world.run_for(secs(12));
    assert_plays_on(&mut world);
}

#[test]
fn a_guest_of_the_server_has_a_slack_for_the_other_players() {
    let (mut world, config) = world_of(Topology::Server, 2);
    meet(&mut world, &config, [OPEN, BLOCKED]);
    let mut world = world.started();
    world.run_for(secs(5));
    let slack_us = world.games[1].session.player_stats(0).unwrap().slack_us;
    assert!((1..34_000).contains(&slack_us), "{slack_us}");
}

#[test]
fn a_lossy_websocket_carries_no_repeats() {
    let (mut world, config) = world_of(Topology::Server, 2);
    meet(&mut world, &config, [OPEN, BLOCKED]);
    let mut world = world.started();
    world.network.set_between(1, SERVER, Link::one_way_ms(30).with_loss(0.02));
    world.run_for(ms(5000));
    let before = world.games[1].session.stats().datagrams_sent;
    world.run_for(secs(10));
    let sent = world.games[1].session.stats().datagrams_sent - before;
    assert!(sent < 700 && world.games[1].session.state() == State::Running, "{sent}");
}

#[test]
fn a_lossy_line_keeps_to_udp_since_tcp_would_fare_worse() {
    for topology in TOPOLOGIES {
        for (is_browser, expected) in [(false, PathKind::Relayed), (true, PathKind::WebTransport)] {
            let (mut world, config) = world_of(topology, 2);
            world.internet.browsers.extend(is_browser.then_some(1));
            meet(&mut world, &config, [Symmetric.into(); 2]);
            let mut world = world.started();
            world.run_for(secs(5));
            assert!(topology == Topology::Server || path(&world, 1) == expected, "{topology:?}");
            world.network.set_between(1, SERVER, Link::one_way_ms(30).with_loss(0.45));
            let has_moved = |world: &Match| path(world, 1) == PathKind::WebSocket;
            assert!(!world.run_until(secs(200), has_moved), "{topology:?} at {:?}", world.now);
            assert_eq!(world.games[1].session.state(), State::Running, "{topology:?}");
        }
    }
}
