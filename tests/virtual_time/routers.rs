//! Getting through every kind of router, and staying through.

use framelock::{Event, Nat as Seen};
use framelock_sim::internet::Nat::{self, *};
use framelock_sim::internet::{HomeNetwork, SERVER};
use framelock_sim::{Link, Match, ms, secs};

use crate::homes::*;

/// Only a router that lets in any port of a known machine can meet one whose port is not known.
fn can_meet_directly(a: Nat, b: Nat) -> bool {
    let is_strict = |nat| matches!(nat, Cone | Double | Symmetric);
    !(a == Symmetric && is_strict(b) || b == Symmetric && is_strict(a))
}

fn frames_frozen_by(world: &mut Match, trouble: impl FnOnce(&mut Match)) -> usize {
    world.run_for(secs(3));
    let before = world.frames();
    trouble(world);
    world.run_for(secs(8));
    (before + 480).saturating_sub(world.frames())
}

#[test]
fn every_pair_of_homes_is_in_the_lobby_within_a_second_and_a_half_and_direct_if_it_can_be() {
    for (seed, (a, b)) in (0..).zip(Nat::ALL.into_iter().flat_map(|a| Nat::ALL.map(|b| (a, b)))) {
        let (mut world, config) = world(seed, 2);
        let code = open_room(&mut world, &config, a);
        join_room(&mut world, &config, b, &code);
        assert!(world.run_until(ms(1500), all_are_in), "{a:?} and {b:?}");
        let mut world = world.started();
        assert_plays_on(&mut world);
        assert_eq!(is_relayed(&world, 0, 1), !can_meet_directly(a, b), "{a:?} and {b:?}");
        assert_eq!(world.stalled_ticks(), 0, "{a:?} and {b:?}");
    }
}

#[test]
fn every_pair_connects_over_links_that_lose_a_fifth() {
    for seed in crate::seeds(72) {
        let (mut world, config) = world(seed, 2);
        world.network.set_all(Link::one_way_ms(30).with_jitter_ms(20).with_loss(0.2));
        let code = open_room(&mut world, &config, Nat::ALL[seed as usize % 6]);
        join_room(&mut world, &config, Nat::ALL[seed as usize / 6 % 6], &code);
        assert!(world.run_until(secs(9), all_are_in), "seed {seed}");
    }
}

#[test]
fn two_in_one_home_play_over_their_own_network() {
    for nat in [Cone, Symmetric] {
        let (mut world, config) = world(1, 2);
        let code = open_room(&mut world, &config, nat);
        add_caller_in(&mut world, &config, 0);
        world.network.set_between(0, 1, Link::one_way_ms(1));
        world.games[1].session.join_room(&code, 1).unwrap();
        let world = world.started();
        assert!(!is_relayed(&world, 0, 1) && world.delays() == [1, 1]);
    }
}

#[test]
fn every_pair_of_a_larger_match_finds_its_own_way() {
    let homes = [Symmetric, Cone, Double, Symmetric, Open];
    let mut world = playing(1, &homes);
    assert_plays_on(&mut world);
    for (a, b) in (0..homes.len()).flat_map(|a| (0..a).map(move |b| (a, b))) {
        assert_eq!(is_relayed(&world, a, b), !can_meet_directly(homes[a], homes[b]), "{a}, {b}");
    }
}

#[test]
fn sixteen_players_meet_through_the_relay() {
    let mut world = playing(1, &[Symmetric; 16]);
    assert_plays_on(&mut world);
    assert!((1..16).all(|guest| is_relayed(&world, guest, guest - 1)));
}

#[test]
fn guests_learn_no_address_of_each_other_where_the_host_shares_none() {
    let (mut world, mut config) = world(1, 3);
    let guests = config.clone();
    config.share_addresses = false;
    let code = open_room(&mut world, &config, Cone);
    for nat in [Open, Open] {
        join_room(&mut world, &guests, nat, &code);
    }
    world.network.capture = Some(Vec::new());
    let mut world = world.started();
    assert_plays_on(&mut world);
    assert!(world.network.capture.unwrap().iter().all(|sent| sent.from + sent.to != 3));
}

#[test]
fn ipv6_gets_round_two_symmetric_routers_and_the_relay_joins_the_two_versions() {
    let both = HomeNetwork { ipv6: true, ..Symmetric.into() };
    assert!(!is_relayed(&playing(1, &[both, both]), 0, 1));
    let mut world = playing(1, &[HomeNetwork { ipv4: None, ..both }, Cone.into()]);
    assert_plays_on(&mut world);
    assert!(is_relayed(&world, 0, 1));
    let failed = |(_, event): &(_, Event)| matches!(event, Event::SendFailed(_));
    assert!(!world.games.iter().any(|game| game.events.iter().any(failed)));
}

#[test]
fn each_side_knows_what_both_are_behind() {
    let homes = [Open, Cone, Double, Symmetric];
    let world = playing(1, &homes);
    for game in &world.games {
        let seen = world.games.iter().map(|it| game.session.player_stats(it.seats[0]).unwrap().nat);
        assert!(seen.eq([Seen::Open, Seen::Cone, Seen::Cone, Seen::Symmetric]));
    }
    assert_eq!(world.games[3].session.stats().nat, Seen::Symmetric);
}

#[test]
fn a_spectator_watches_from_behind_any_router() {
    for nat in [Cone, Symmetric] {
        let mut world = playing(1, &[Cone, Cone]);
        let code = world.games[0].session.spectator_code().unwrap().unwrap();
        let config = world.games[0].config.clone();
        add_caller(&mut world, &config, nat);
        world.games[2].session.spectate_room(&code).unwrap();
        world.run_for(secs(5));
        assert!(world.games[2].frames() + 50 > world.games[0].frames());
        assert!(world.games[2].session.player_stats(0).unwrap().relayed);
        assert_eq!(world.games[0].stalled_ticks + world.games[1].stalled_ticks, 0);
    }
}

#[test]
fn play_moves_from_the_relay_to_a_direct_path_without_a_stall() {
    for seed in 0..4 {
        let (mut world, config) = world(seed, 2);
        let code = open_room(&mut world, &config, Cone);
        join_room(&mut world, &config, Cone, &code);
        world.network.set_between(0, 1, Link::dead());
        let mut world = world.started();
        assert!(is_relayed(&world, 0, 1));
        world.network.set_between(0, 1, Link::one_way_ms(30));
        world.run_for(secs(4));
        assert!(!is_relayed(&world, 0, 1) && world.stalled_ticks() == 0, "seed {seed}");
    }
}

#[test]
fn a_relay_that_is_much_quicker_than_the_direct_path_is_used() {
    for seed in 0..4 {
        let (mut world, config) = world(seed, 2);
        world.network.set_all(Link::one_way_ms(10));
        world.network.set_between(0, 1, Link::one_way_ms(70));
        let code = open_room(&mut world, &config, Cone);
        join_room(&mut world, &config, Cone, &code);
        let mut world = world.started();
        world.run_for(secs(25));
        assert!(is_relayed(&world, 0, 1) && world.delays() == [2, 2], "seed {seed}");
        assert_eq!(world.stalled_ticks(), 0);
    }
}

#[test]
fn the_relay_stands_in_for_a_direct_path_that_fails_and_gives_it_back() {
    let mut world = playing(1, &[Cone, Cone]);
    for game in &world.games {
        game.session.set_delay(6).unwrap();
    }
    world.run_for(secs(100));
    let cut = |world: &mut Match| world.network.set_between(0, 1, Link::dead());
    assert!(frames_frozen_by(&mut world, cut) < 30 && is_relayed(&world, 0, 1));
    world.run_for(secs(60));
    world.network.set_between(0, 1, Link::one_way_ms(30));
    world.run_for(secs(12));
    assert!(!is_relayed(&world, 0, 1));
}

#[test]
fn a_match_survives_a_routers_new_address() {
    for (seed, homes) in
        (0..).zip([[Cone, Cone], [Cone, Symmetric], [Open, Double], [Symmetric; 2]])
    {
        for home in 0..2 {
            let mut world = playing(seed, &homes);
            let frozen = frames_frozen_by(&mut world, |world| world.internet.rebind(home));
            assert!(frozen < 120, "{homes:?}, home {home}: {frozen}");
            assert_eq!(is_relayed(&world, 0, 1), !can_meet_directly(homes[0], homes[1]));
            assert_plays_on(&mut world);
        }
    }
}

#[test]
fn a_larger_match_survives_any_players_change_of_network() {
    let phone = HomeNetwork { ipv4: None, ipv6: true, blocks_udp: false };
    for (mover, network) in (0..3).flat_map(|it| [(it, phone), (it, Symmetric.into())]) {
        let mut world = playing(1, &[Cone, Cone, Double]);
        for game in &world.games {
            game.session.set_delay(6).unwrap();
        }
        let frozen = frames_frozen_by(&mut world, |world| {
            let home = world.internet.add_home(network);
            world.internet.move_to(mover, home);
        });
        assert!(frozen < 210, "game {mover} to {network:?}: {frozen}");
        assert!(is_relayed(&world, mover, (mover + 1) % 3));
        assert_plays_on(&mut world);
    }
}

#[test]
fn a_direct_match_does_not_notice_that_the_server_has_died() {
    let mut world = playing(1, &[Cone, Cone]);
    world.internet.servers[0].crash();
    world.run_for(secs(200));
    assert!(world.stalled_ticks() == 0 && world.games[0].saw(Event::ServerLost));
    assert_plays_on(&mut world);
}

#[test]
fn a_match_leaves_a_dead_relay_for_a_slower_path() {
    let (mut world, config) = world(1, 2);
    for game in [0, 1] {
        world.network.set_between(game, SERVER, Link::one_way_ms(2));
    }
    let code = open_room(&mut world, &config, Cone);
    join_room(&mut world, &config, Cone, &code);
    let mut world = world.started();
    for game in &world.games {
        game.session.set_delay(6).unwrap();
    }
    world.run_for(secs(100));
    assert!(is_relayed(&world, 0, 1));
    assert!(frames_frozen_by(&mut world, |world| world.internet.servers[0].crash()) < 30);
    assert!(!is_relayed(&world, 0, 1));
}

#[test]
fn a_relayed_match_survives_a_restart_of_the_server() {
    for seed in 0..6 {
        let mut world = playing(seed, &[Symmetric, Cone, Symmetric]);
        let frozen = frames_frozen_by(&mut world, |world| world.internet.servers[0].start());
        assert!(frozen < 240, "seed {seed}: {frozen}");
        assert_plays_on(&mut world);
    }
}

#[test]
fn a_hundred_relayed_matches_behind_one_address_survive_a_server_that_is_down_for_five_seconds() {
    let (mut world, mut config) = world(1, 2);
    config.tick_rate = framelock::TickRate::hz(5);
    config.share_addresses = false;
    let home = world.internet.add_home(Cone);
    for _ in 0..100 {
        let host = add_host(&mut world, &config, Cone);
        world.internet.move_to(host, home);
        world.games[host].session.open_room().unwrap();
    }
    world.run_for(secs(1));
    for host in 0..100 {
        let code = world.games[host].session.room_code().unwrap().unwrap();
        let guest = add_caller_in(&mut world, &config, home);
        world.games[guest].session.join_room(&code, 1).unwrap();
    }
    let mut world = world.started();
    world.internet.servers[0].crash();
    world.run_for(secs(5));
    world.internet.servers[0].start();
    let before: Vec<_> = world.games.iter().map(|game| game.frames()).collect();
    world.run_for(secs(6));
    let stuck = world.games.iter().zip(before).filter(|(game, it)| game.frames() < it + 10);
    assert_eq!(stuck.count(), 0);
    assert_eq!(world.internet.servers[0].server().unwrap().counters().wrong_codes, 0);
}

#[test]
fn an_outage_of_some_seconds_costs_a_relayed_match_no_more_than_that() {
    let mut world = playing(1, &[Symmetric, Cone]);
    let outage = |world: &mut Match| {
        world.network.set_between(1, SERVER, Link::dead());
        world.run_for(secs(5));
        world.network.set_all(Link::one_way_ms(30));
    };
    let before = world.frames() + 180;
    frames_frozen_by(&mut world, outage);
    assert!(world.frames() > before + 450);
}

#[test]
fn a_guest_gets_in_by_the_relay_whichever_of_its_answers_are_lost() {
    for deaf_from in (0..700).step_by(20) {
        let (mut world, config) = world(1, 2);
        let code = open_room(&mut world, &config, Symmetric);
        join_room(&mut world, &config, Symmetric, &code);
        world.run_for(ms(deaf_from));
        world.network.set_one_way(SERVER, 1, Link::dead());
        world.run_for(secs(3));
        world.network.set_all(Link::one_way_ms(30));
        assert!(world.run_until(secs(5), |world| world.frames() > 0), "from {deaf_from} ms");
    }
}

#[test]
fn a_relayed_match_survives_an_outage_at_any_step_of_finding_its_way_back() {
    for deaf_from in (0..2000).step_by(50) {
        let mut world = playing(1, &[Symmetric, Symmetric]);
        world.internet.rebind(world.internet.home_of(1).unwrap());
        world.run_for(ms(deaf_from));
        world.network.set_one_way(SERVER, 1, Link::dead());
        world.run_for(secs(3));
        world.network.set_all(Link::one_way_ms(30));
        let before = world.frames();
        assert!(world.run_until(secs(3), |it| it.frames() > before + 10), "from {deaf_from} ms");
    }
}

#[test]
fn a_relayed_match_does_not_stall_while_a_player_changes_allocations() {
    for seed in 0..12 {
        let mut world =
            playing(seed, &[HomeNetwork { ipv6: true, ..Symmetric.into() }, Symmetric.into()]);
        // Loss may move the host's room to its other version of IP. After the next outage it then
        // asks the relay by that, although its allocation works again.
        let spells = [
            (Link::dead(), 1500),
            (Link::one_way_ms(30).with_loss(0.5), 500),
            (Link::one_way_ms(30), 3000),
            (Link::dead(), 1500),
            (Link::one_way_ms(30), 200),
        ];
        for (link, span) in spells {
            world.network.set_between(0, SERVER, link);
            world.run_for(ms(span));
        }
        let stalled = world.stalled_ticks();
        assert_plays_on(&mut world);
        assert_eq!(world.stalled_ticks(), stalled, "seed {seed}");
    }
}

#[test]
fn a_relayed_match_lasts_for_hours() {
    let (mut world, mut config) = world(1, 2);
    config.tick_rate = framelock::TickRate::hz(2);
    let code = open_room(&mut world, &config, Symmetric);
    join_room(&mut world, &config, Symmetric, &code);
    let mut world = world.started();
    world.run_for(secs(crate::seeds(7500).end));
    assert!(world.stalled_ticks() == 0 && world.games.iter().all(|it| it.session.end().is_none()));
}

#[test]
fn guests_play_on_through_the_relay_when_the_host_has_left() {
    let mut world = playing(1, &[Symmetric; 3]);
    world.run_for(secs(2));
    world.games[0].session.leave();
    world.run_for(secs(300));
    assert!(world.games[1..].iter().all(|game| game.frames() > 300 * 59));
}

#[test]
fn a_guest_gets_in_by_a_server_that_is_listed_under_both_of_its_addresses() {
    let (mut world, mut config) = world(1, 2);
    let (_, key) = config.server_address.split_once('#').unwrap();
    config.server_address = format!("198.51.100.1:3478#{key},[2001:db8::1]:3478#{key}");
    let both = HomeNetwork { ipv6: true, ..Symmetric.into() };
    let code = open_room(&mut world, &config, both);
    join_room(&mut world, &config, both, &code);
    assert!(world.run_until(secs(2), all_are_in), "{}", world.event_log());
}
