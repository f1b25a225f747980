//! Who learns whose address, judged by where each machine sends, and who gets a seat.

use std::time::Duration;

use framelock::{Config, Denial, EndReason, ErrorKind, Event, Session, State};
use framelock_sim::internet::{Nat, SERVER};
use framelock_sim::{Link, Match, ms, secs};

use crate::helpers::{count, run_until_ended};
use crate::homes::{
    add_caller, add_host, all_are_in, assert_plays_on, is_relayed, join_room, open_room, world,
};

/// Homes that could all reach each other directly.
const NAT: Nat = Nat::FullCone;

fn captured(players: u32) -> (Match, Config) {
    let (mut world, config) = world(1, players);
    world.network.capture = Some(Vec::new());
    (world, config)
}

fn hiding(config: &Config) -> Config {
    let mut config = config.clone();
    config.share_addresses = false;
    config
}

/// Whether a datagram has gone straight from one of these games to the other.
fn have_talked(world: &Match, a: usize, b: usize) -> bool {
    let mut sent = world.network.capture.iter().flatten();
    sent.any(|it| (it.from, it.to) == (a, b) || (it.from, it.to) == (b, a))
}

fn talks_only_to_the_server(world: &Match, game: usize) -> bool {
    (0..world.games.len()).all(|other| !have_talked(world, game, other))
}

fn time_to_get_in(world: &mut Match) -> Duration {
    let since = world.now;
    assert!(world.run_until(secs(10), all_are_in), "{}", world.event_log());
    world.now - since
}

#[test]
fn admitted_players_find_each_other_directly() {
    let (mut world, config) = captured(2);
    let code = open_room(&mut world, &config, NAT);
    join_room(&mut world, &config, NAT, &code);
    assert!(time_to_get_in(&mut world) <= ms(1500));
    world.run_for(secs(3));
    assert!(have_talked(&world, 0, 1) && !is_relayed(&world, 0, 1));
}

#[test]
fn a_caller_that_is_refused_learns_no_address_and_gives_none() {
    let changes: [fn(&mut Config); 3] =
        [|it| it.key = None, |it| it.game_id = "other".into(), |it| it.input_size = 3];
    for change in changes {
        let (mut world, mut config) = captured(2);
        config.key = Some([7; 32]);
        let code = open_room(&mut world, &config, NAT);
        let spectator_code = world.games[0].session.spectator_code().unwrap().unwrap();
        change(&mut config);
        let player = join_room(&mut world, &config, NAT, &code);
        let viewer = add_caller(&mut world, &config, NAT);
        world.games[viewer].session.spectate_room(&spectator_code).unwrap();
        for caller in [player, viewer] {
            assert_eq!(run_until_ended(&mut world, caller).0, EndReason::Refused);
        }
        assert!(talks_only_to_the_server(&world, 0));
    }
}

#[test]
fn a_rooms_spectators_watch_by_the_relay_with_a_code_or_an_invite() {
    let (mut world, config) = captured(2);
    let code = open_room(&mut world, &config, NAT);
    join_room(&mut world, &config, NAT, &code);
    let mut world = world.started();
    let host = &world.games[0].session;
    let code = host.spectator_code().unwrap();
    let invite = host.spectator_invite().unwrap();
    let [by_code, by_invite] = [(); 2].map(|()| add_caller(&mut world, &config, NAT));
    world.games[by_code].session.spectate_room(&code.unwrap()).unwrap();
    world.games[by_invite].session.spectate_invite(&invite.unwrap()).unwrap();
    world.run_for(secs(20));
    for viewer in [by_code, by_invite] {
        assert!(world.games[viewer].frames() > 1000, "{}", world.event_log());
        assert!(talks_only_to_the_server(&world, viewer));
    }
}

#[test]
fn any_player_in_a_room_can_keep_its_address_from_all_the_others() {
    for hider in 0..3 {
        let (mut world, config) = captured(3);
        let configs =
            [0, 1, 2].map(|it| if it == hider { hiding(&config) } else { config.clone() });
        let code = open_room(&mut world, &configs[0], NAT);
        for config in &configs[1..] {
            join_room(&mut world, config, NAT, &code);
            assert!(time_to_get_in(&mut world) <= ms(1500));
        }
        let mut world = world.started();
        world.run_for(secs(20));
        assert_plays_on(&mut world);
        assert!(talks_only_to_the_server(&world, hider), "game {hider}");
        assert!(hider == 0 || have_talked(&world, 0, 3 - hider));
    }
}

#[test]
fn a_player_that_hides_stays_hidden_when_it_comes_back_and_when_another_leads() {
    let (mut world, mut config) = captured(4);
    config.allow_rejoin = true;
    let code = open_room(&mut world, &config, NAT);
    let hider = join_room(&mut world, &hiding(&config), NAT, &code);
    for _ in 0..2 {
        join_room(&mut world, &config, NAT, &code);
    }
    let mut world = world.started();
    world.run_for(secs(2));
    world.games[0].session.leave();
    world.run_for(secs(5));
    world.games[hider].crashed = true;
    world.run_for(secs(2));
    let home = world.internet.home_of(hider).unwrap();
    world.internet.move_to(world.games.len(), home);
    let rejoiner = world.rejoin(hider, 2);
    world.run_for(secs(10));
    assert_eq!(world.games[rejoiner].session.state(), State::Running, "{}", world.event_log());
    assert!(talks_only_to_the_server(&world, hider) && talks_only_to_the_server(&world, rejoiner));
}

#[test]
fn a_player_that_hides_comes_back_though_another_guest_answers_before_the_leader() {
    let (mut world, mut config) = captured(3);
    config.allow_rejoin = true;
    let code = open_room(&mut world, &config, NAT);
    let hider = join_room(&mut world, &hiding(&config), NAT, &code);
    let nearer = join_room(&mut world, &config, NAT, &code);
    let mut world = world.started();
    world.network.set_between(nearer, SERVER, Link::one_way_ms(5));
    world.run_for(secs(2));
    world.games[hider].crashed = true;
    world.run_for(secs(2));
    let home = world.internet.add_home(NAT);
    world.internet.move_to(world.games.len(), home);
    let rejoiner = world.rejoin(hider, 0);
    world.run_for(secs(3));
    assert_eq!(world.games[rejoiner].session.state(), State::Running, "{}", world.event_log());
    assert!(talks_only_to_the_server(&world, rejoiner));
}

#[test]
fn a_guest_that_hides_cannot_follow_a_rooms_invite_without_its_server() {
    let (mut world, mut config) = captured(2);
    open_room(&mut world, &config, NAT);
    world.run_for(secs(2));
    let invite = world.games[0].session.invite().unwrap().unwrap();
    config.server_address.clear();
    let guest = add_caller(&mut world, &hiding(&config), NAT);
    let error = world.games[guest].session.join_invite(&invite, 1).unwrap_err();
    assert!(error.to_string().contains("server_address"), "{error}");
    world.run_for(secs(2));
    assert!(!have_talked(&world, 0, guest));
}

#[test]
fn a_guest_that_hides_without_a_room_is_known_to_the_host_alone() {
    let (mut world, mut config) = captured(3);
    config.server_address.clear();
    let host = add_host(&mut world, &config, Nat::Open);
    world.games[host].session.connect().unwrap();
    let address = world.internet.addresses_of(host).next().unwrap().to_string();
    for config in [hiding(&config), config] {
        let guest = add_caller(&mut world, &config, NAT);
        world.games[guest].session.join(&address, 1).unwrap();
    }
    let mut world = world.started();
    world.run_for(secs(10));
    assert_plays_on(&mut world);
    assert!(!have_talked(&world, 1, 2));
    assert!(world.network.capture.iter().flatten().all(|it| it.to != SERVER));
}

#[test]
fn a_seat_that_was_given_an_address_is_kept_for_it() {
    let (mut world, mut config) = captured(2);
    config.server_address.clear();
    let [host, friend, stranger] = [(); 3].map(|()| add_caller(&mut world, &config, Nat::Open));
    let address = |game| world.internet.addresses_of(game).next().unwrap().to_string();
    let hosts = address(host);
    let friends = address(friend);
    let call = |world: &Match, game: usize, seat, address: &str| {
        let session = &world.games[game].session;
        session.add_local_player(seat).unwrap();
        session.add_remote_player(1 - seat, Some(address)).unwrap();
        session.connect().unwrap();
    };
    call(&world, host, 0, &friends);
    call(&world, stranger, 1, &hosts);
    world.run_for(secs(3));
    assert_eq!(world.games[host].session.state(), State::Connecting);
    let is_denial = |event: &Event| matches!(event, Event::Refused(why) if why.denial == Some(Denial::OtherAddress));
    assert!(count(&world.games[host], is_denial) > 0);
    call(&world, friend, 1, &hosts);
    world.run_for(secs(4));
    assert!(world.games[friend].frames() > 60 && world.games[stranger].frames() == 0);
}

#[test]
fn a_room_needs_the_servers_key_unless_the_server_is_on_this_machine() {
    let (mut world, mut config) = captured(2);
    config.server_address.truncate(config.server_address.find('#').unwrap());
    let host = add_host(&mut world, &config, NAT);
    let guest = add_caller(&mut world, &config, NAT);
    let host = &world.games[host].session;
    let guest = &world.games[guest].session;
    let code = "0000-0000";
    for result in [host.open_room(), guest.join_room(code, 1), guest.spectate_room(code)] {
        let error = result.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Argument);
        assert!(error.to_string().contains("framelock serve"), "{error}");
    }
    assert_eq!([host, guest].map(Session::state), [State::Created; 2]);

    config.server_address = "127.0.0.1:3478".into();
    let local = add_host(&mut world, &config, NAT);
    world.games[local].session.open_room().unwrap();
}

#[test]
fn a_kicked_user_stays_out_of_a_room_by_default_and_others_get_in() {
    let (mut world, mut config) = captured(3);
    let code = open_room(&mut world, &config, NAT);
    config.user_id = 77;
    let kicked = join_room(&mut world, &config, NAT, &code);
    time_to_get_in(&mut world);
    world.games[0].session.kick(1).unwrap();
    assert_eq!(run_until_ended(&mut world, kicked).0, EndReason::Kicked);
    let again = join_room(&mut world, &config, NAT, &code);
    assert_eq!(run_until_ended(&mut world, again).1, Some(Denial::Kicked));
    config.user_id = 78;
    let other = join_room(&mut world, &config, NAT, &code);
    world.run_for(secs(2));
    assert_eq!(world.games[other].session.state(), State::Lobby);
}
