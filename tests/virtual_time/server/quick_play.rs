//! Joining the best listed room, or else opening one.

use std::collections::BTreeMap;

use framelock::{Config, Data, EndReason, Event, State, Topology, generate_key};
use framelock_sim::internet::SERVER;
use framelock_sim::{Link, Match, secs};

use super::helpers::*;
use crate::helpers::run_until_ended;

fn quick_play(world: &mut Match, config: &Config) -> usize {
    let game = add_player(world, config);
    world.games[game].session.quick_play(1).unwrap();
    game
}

fn has_opened(world: &Match, game: usize) -> bool {
    world.games[game].saw(Event::RoomOpened)
}

#[test]
fn two_players_who_ask_at_the_same_moment_end_up_together() {
    for topology in TOPOLOGIES {
        let (mut world, config) = public_world(topology, 2);
        for level in [b"first", b"other"] {
            let game = quick_play(&mut world, &config);
            world.games[game].session.set_match_data(level).unwrap();
            assert_eq!(world.games[game].session.state(), State::Connecting);
        }
        let mut world = world.started();
        assert!(world.now < secs(3), "{topology:?} took {:?}", world.now);
        assert_play_together(&mut world, &[0, 1]);
        assert_ne!(has_opened(&world, 0), has_opened(&world, 1));
        let level = if has_opened(&world, 0) { b"first" } else { b"other" };
        for game in &world.games {
            assert_eq!(game.session.match_data(), Data::Here(level.to_vec().into()));
            assert_eq!(
                game.session.room_code().unwrap(),
                world.games[0].session.room_code().unwrap()
            );
        }
    }
}

#[test]
fn a_crowd_that_asks_at_once_fills_whole_matches_despite_loss() {
    for topology in TOPOLOGIES {
        let (world, config) = public_world(topology, 4);
        let mut world = world.over(Link::one_way_ms(30).with_loss(0.03));
        for _ in 0..24 {
            quick_play(&mut world, &config);
        }
        let mut sizes = BTreeMap::new();
        for game in &world.started().games {
            *sizes.entry(game.played.seed).or_insert(0) += 1;
        }
        assert_eq!(Vec::from_iter(sizes.into_values()), [4; 6], "{topology:?}");
    }
}

#[test]
fn players_whose_nearest_servers_differ_still_meet() {
    let (mut world, mut config) = public_world(Topology::Server, 2);
    config.server_address += &format!(",{}", world.internet.add_server());
    for game in 0..2 {
        world.network.set_between(game, SERVER + game, Link::one_way_ms(10));
        quick_play(&mut world, &config);
    }
    assert_play_together(&mut world.started(), &[0, 1]);
}

#[test]
fn a_server_that_refuses_is_passed_over_and_the_last_refusal_is_told() {
    let (mut world, mut config) = public_world(Topology::Server, 2);
    restart_server(&mut world, |it| it.max_hubs = 0);
    let alone = quick_play(&mut world, &config);
    assert_eq!(run_until_ended(&mut world, alone).0, EndReason::ServerRefused);
    assert!(ending(&world, alone).1.contains("--max-hubs"));

    config.server_address += &format!(",{}", world.internet.add_server());
    let players = [(); 2].map(|()| quick_play(&mut world, &config));
    world.run_for(secs(3));
    assert_play_together(&mut world, &players);
}

#[test]
fn it_joins_no_room_that_is_private_or_has_other_settings() {
    let (mut world, config) = public_world(Topology::Mesh, 2);
    let changes: [fn(&mut Config); 4] = [
        |it| it.list_room = false,
        |it| it.player_count = 3,
        |it| it.allow_pause = true,
        |it| it.key = generate_key().ok(),
    ];
    for change in changes {
        let mut other = config.clone();
        other.list_room = true;
        change(&mut other);
        open(&mut world, &other);
    }
    let player = quick_play(&mut world, &config);
    world.run_for(secs(1));
    assert!(has_opened(&world, player));
}

#[test]
fn it_moves_on_from_a_host_that_has_crashed_or_has_banned_the_player() {
    for topology in [Topology::Mesh, Topology::Hub] {
        let (mut world, mut config) = public_world(topology, 3);
        config.list_room = true;
        open(&mut world, &config);
        let code = open(&mut world, &config);
        world.games[0].crashed = true;
        let kicked = join(&mut world, &config, &code);
        world.run_for(secs(2));
        world.games[1].session.kick(1).unwrap();
        world.run_for(secs(1));

        let home = world.internet.home_of(kicked).unwrap();
        let again = crate::homes::add_caller_in(&mut world, &config, home);
        world.games[again].session.quick_play(1).unwrap();
        world.run_for(secs(4));
        assert!(has_opened(&world, again), "{}", world.event_log());
        assert!(world.games[again].session.stats().is_host);
    }
}

#[test]
fn it_needs_a_game_id_and_someone_to_play_against() {
    let (mut world, mut config) = public_world(Topology::Server, 2);
    let game = add_player(&mut world, &config);
    assert!(world.games[game].session.quick_play(2).is_err());
    config.game_id.clear();
    let game = add_player(&mut world, &config);
    assert!(world.games[game].session.quick_play(1).unwrap_err().to_string().contains("game_id"));
}
