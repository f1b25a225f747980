//! What the server refuses, and how it says so.

use framelock::{EndReason, Topology};
use framelock_server::Settings;
use framelock_sim::{noise, secs};

use super::helpers::*;
use crate::helpers::{run_until_ended, wait_until_seated};

#[test]
fn a_hub_beyond_a_limit_is_refused_by_the_limits_name() {
    type Change = fn(&mut Settings);
    let cases: [(&str, Change); 7] = [
        ("--max-hubs", |it| it.max_hubs = 0),
        ("--hubs-per-caller", |it| it.hubs_per_caller = 0),
        ("--max-seats", |it| it.max_seats = 5),
        ("--seats-per-caller", |it| it.seats_per_caller = 5),
        ("--max-hub-memory", |it| it.max_hub_memory = 1 << 20),
        ("--hub-memory-per-caller", |it| it.hub_memory_per_caller = 1 << 20),
        ("--max-frame-size", |it| it.max_frame_size = 7),
    ];
    for (flag, lower) in cases {
        let (mut world, config) = public_world(Topology::Server, 4);
        restart_server(&mut world, lower);
        try_to_open(&mut world, &config);
        let (reason, text) = ending(&world, 0);
        assert!(reason == EndReason::ServerRefused && text.contains(flag), "{flag}: {text}");
        let gauges = world.internet.servers[0].server().unwrap().gauges();
        assert_eq!((gauges.rooms, gauges.hubs), (0, Default::default()));
    }
}

#[test]
fn match_data_beyond_a_limit_costs_the_leader_its_place_and_nobody_else() {
    for (size, flag) in [(5 << 20, "--max-data-size"), (3 << 20, "--max-hub-memory")] {
        let (mut world, config) = public_world(Topology::Server, 3);
        restart_server(&mut world, |it| it.max_hub_memory = 10 << 20);
        let code = open(&mut world, &config);
        join(&mut world, &config, &code);
        world.run_for(secs(1));
        world.games[0].session.set_match_data(&noise(1, size)).unwrap();
        assert_eq!(run_until_ended(&mut world, 0).0, EndReason::DataTooLarge);
        assert!(ending(&world, 0).1.contains(flag), "{}", ending(&world, 0).1);
        world.run_for(secs(1));
        world.games[1].session.allow_empty_seats().unwrap();
        assert_play_together(&mut world, &[1]);
    }
}

#[test]
fn a_late_joiner_starts_from_a_snapshot_unless_that_is_too_large() {
    for (size, is_let_in) in [(50_000, true), (200_000, false)] {
        let (mut world, mut config) = public_world(Topology::Server, 3);
        config.allow_late_join = true;
        config.snapshots = true;
        restart_server(&mut world, |it| it.max_data_size = 100_000);
        let code = open(&mut world, &config);
        world.games[0].snapshot_size = size;
        world.games[0].session.allow_empty_seats().unwrap();
        world.run_for(secs(30));
        let joiner = join(&mut world, &config, &code);
        if is_let_in {
            wait_until_seated(&mut world, joiner);
            assert_eq!(world.games[joiner].snapshots_fetched, 1);
            assert_play_together(&mut world, &[0, joiner]);
        } else {
            assert_eq!(run_until_ended(&mut world, joiner).0, EndReason::NoSnapshot);
            assert_play_together(&mut world, &[0]);
        }
    }
}

#[test]
fn a_strangers_data_counts_against_the_stranger_and_not_against_the_rooms_it_visits() {
    let (mut world, config) = public_world(Topology::Server, 3);
    // Room for one hub's copies of this data, and not for two.
    restart_server(&mut world, |it| it.hub_memory_per_caller = 8 << 20);
    let deck = noise(1, 60_000);
    let codes = [(); 2].map(|()| open(&mut world, &config));
    let first = join(&mut world, &config, &codes[0]);
    let home = world.internet.home_of(first).unwrap();
    let second = crate::homes::add_caller_in(&mut world, &config, home);
    world.games[second].session.join_room(&codes[1], 1).unwrap();
    for visitor in [first, second] {
        world.run_for(secs(1));
        world.games[visitor].session.set_local_player_data(0, &deck).unwrap();
    }
    assert_eq!(run_until_ended(&mut world, second).0, EndReason::DataTooLarge);
    assert!(ending(&world, second).1.contains("--hub-memory-per-caller"));
    assert!(world.games[..=first].iter().all(|game| game.session.end().is_none()));
}
