//! Matches whose hub the server runs.

use framelock::{
    Config, Data, Denial, EndReason, Event, Session, State, Step, Topology, generate_key,
};
use framelock_sim::internet::SERVER;
use framelock_sim::{Link, Match, noise, secs};

use super::helpers::*;
use crate::helpers::{count, run_until_ended, wait_until_seated};
use crate::homes::add_host;

fn leaders(world: &Match, games: &[usize]) -> Vec<(Option<u32>, bool)> {
    let stats = games.iter().map(|game| world.games[*game].session.stats());
    stats.map(|stats| (stats.leader, stats.is_host)).collect()
}

#[test]
fn four_homes_play_through_the_server_and_send_nothing_to_each_other() {
    let (mut world, _, code) = on_the_server(4, |_| {});
    world.network.capture = Some(Vec::new());
    assert_play_together(&mut world, &[0, 1, 2, 3]);
    let captured = world.network.capture.as_ref().unwrap();
    assert!(captured.iter().all(|it| it.from == SERVER || it.to == SERVER));
    assert_eq!(world.internet.servers[0].server().unwrap().gauges().allocations, 0);
    assert_eq!(leaders(&world, &[0, 3]), [(Some(0), true), (Some(0), false)]);
    assert_eq!(world.games[3].session.room_code().unwrap(), Some(code));
    assert_eq!(world.stalled_ticks(), 0);
}

#[test]
fn the_match_outlives_its_opener_who_comes_back_and_the_replay_has_their_digest() {
    let (mut world, ..) = on_the_server(4, |config| config.allow_rejoin = true);
    world.games[0].crashed = true;
    world.run_for(secs(11));
    assert_play_together(&mut world, &[1, 2, 3]);
    assert!([1, 2, 3].iter().all(|game| world.games[*game].saw(Event::LeaderChanged(1))));

    let home = world.internet.home_of(0).unwrap();
    world.internet.move_to(4, home);
    let back = world.rejoin(0, 0);
    wait_until_seated(&mut world, back);
    assert_play_together(&mut world, &[1, 2, 3, back]);
    assert_eq!(leaders(&world, &[1, back]), [(Some(1), true), (Some(1), false)]);

    for game in &world.games[1..] {
        game.session.set_ready(false);
    }
    world.games[2].session.finish_match(framelock::COMING_FRAME).unwrap();
    world.run_for(secs(2));
    let replay = servers_replays(&world).remove(0);
    let playback = Session::play_back(&replay, &Config::new(0, 0)).unwrap();
    while let Step::Frame(_) = playback.step_frame().unwrap() {}
    let [theirs, servers] =
        [&world.games[back].session, &playback].map(|it| it.match_info().unwrap());
    assert_eq!(
        (servers.id, servers.frames, servers.digest),
        (theirs.id, theirs.frames, theirs.digest)
    );
    assert!(replay.info().finished && replay.info().verified_frames + 10 > theirs.frames);
    assert_eq!(replay.info().user_ids, [100, 101, 102, 103]);
}

#[test]
fn the_code_and_the_match_data_outlive_every_first_player() {
    let (mut world, mut config) = public_world(Topology::Server, 3);
    config.auto_ready = false;
    let code = open(&mut world, &config);
    let level = noise(1, 50_000);
    world.games[0].session.set_match_data(&level).unwrap();
    for newcomer in 1..3 {
        join(&mut world, &config, &code);
        world.run_for(secs(2));
        world.games[newcomer - 1].session.leave();
        world.run_for(secs(1));
        assert!(world.games[newcomer].session.stats().is_host, "{}", world.event_log());
    }
    let last = join(&mut world, &config, &code);
    world.run_for(secs(2));
    assert_eq!(world.games[last].session.match_data(), Data::Here(level.into()));

    assert!(world.games[last].session.allow_empty_seats().is_err());
    world.games[2].session.set_match_data(&[]).unwrap();
    world.games[2].session.allow_empty_seats().unwrap();
    for game in [2, last] {
        world.games[game].session.set_ready(true);
    }
    world.run_for(secs(1));
    assert_play_together(&mut world, &[2, last]);
    assert_eq!(world.games[last].session.match_data(), Data::Empty);
}

#[test]
fn what_the_opener_sets_before_it_connects_counts_and_it_keeps_its_seats() {
    let (mut world, config) = public_world(Topology::Server, 4);
    let opener = add_player(&mut world, &config);
    let session = &world.games[opener].session;
    for seat in 0..4 {
        if seat % 2 == 0 { session.add_local_player(seat) } else { session.add_open_seat(seat) }
            .unwrap();
    }
    session.set_match_data(b"level").unwrap();
    session.allow_empty_seats().unwrap();
    session.open_room().unwrap();
    let mut world = world.started();
    assert_play_together(&mut world, &[opener]);
    assert_eq!(world.games[opener].seats, [0, 2]);
    assert_eq!(count(&world.games[opener], |it| *it == Event::RoomOpened), 1);
    assert_eq!(servers_replays(&world)[0].match_data(), b"level");
}

#[test]
fn the_leader_kicks_a_player_who_then_stays_out() {
    let (mut world, config, code) = on_the_server(3, |config| config.allow_late_join = true);
    let seat = world.games[2].seats[0];
    assert!(world.games[1].session.kick(seat).is_err() && world.games[0].session.kick(0).is_err());
    world.games[0].session.kick(seat).unwrap();
    assert_eq!(run_until_ended(&mut world, 2).0, EndReason::Kicked);
    let home = world.internet.home_of(2).unwrap();
    let again = crate::homes::add_caller_in(&mut world, &config, home);
    world.games[again].session.join_room(&code, 1).unwrap();
    assert_eq!(run_until_ended(&mut world, again), (EndReason::Refused, Some(Denial::Kicked)));
    assert_play_together(&mut world, &[0, 1]);
}

#[test]
fn each_rematch_has_a_replay_of_its_own_that_names_who_gave_no_checksums() {
    let (mut world, ..) = on_the_server(2, |_| {});
    world.games[1].gives_checksums = false;
    for game in &mut world.games {
        game.match_length = Some(400);
    }
    world.run_for(secs(15));
    let replays = servers_replays(&world);
    assert!(
        replays[..2]
            .iter()
            .map(|it| (it.info().match_number, it.info().frames))
            .eq([(1, 400), (2, 400)])
    );
    let ends = world.internet.servers[0].replays().into_iter().map(|(_, end)| end);
    assert_eq!(Vec::from_iter(ends), [Some(0b10), Some(0b10), None]);
}

#[test]
fn a_spectator_and_an_invited_player_come_in_but_not_one_without_the_key() {
    let key = generate_key().unwrap();
    let (mut world, mut config) = public_world(Topology::Server, 2);
    config.key = Some(key);
    let code = open(&mut world, &config);
    let mut keyless = config.clone();
    keyless.key = None;
    let stranger = join(&mut world, &keyless, &code);
    assert_eq!(run_until_ended(&mut world, stranger).0, EndReason::Refused);

    let opener = &world.games[0].session;
    let (invite, to_watch) =
        (opener.invite().unwrap().unwrap(), opener.spectator_code().unwrap().unwrap());
    let [guest, spectator] = [(); 2].map(|()| add_player(&mut world, &config));
    world.games[guest].session.join_invite(&invite, 1).unwrap();
    world.games[spectator].session.spectate_room(&to_watch).unwrap();
    world.run_for(secs(2));
    assert_play_together(&mut world, &[0, guest]);
    assert!(world.games[spectator].frames() > 150, "{}", world.event_log());
}

#[test]
fn a_player_whose_address_changes_is_back_within_two_seconds() {
    let (mut world, ..) = on_the_server(3, |_| {});
    world.internet.rebind(world.internet.home_of(1).unwrap());
    world.run_for(secs(2));
    assert_play_together(&mut world, &[0, 1, 2]);
    assert_eq!(world.games[2].played.stand_ins.last(), Some(&0));
}

#[test]
fn a_draining_server_lets_a_match_finish_and_starts_no_other() {
    let (mut world, config, _) = on_the_server(2, |_| {});
    let in_a_lobby = try_to_open(&mut world, &config);
    let now = world.now;
    world.internet.servers[0].drain(now);
    let late = try_to_open(&mut world, &config);
    assert_eq!(ending(&world, in_a_lobby).0, EndReason::HubLeft);
    assert!(ending(&world, late).1.contains("the server is stopping"));
    assert_play_together(&mut world, &[0, 1]);

    world.games[0].session.finish_match(framelock::COMING_FRAME).unwrap();
    world.run_for(secs(3));
    for game in 0..2 {
        assert_eq!(count(&world.games[game], |it| matches!(it, Event::MatchFinished(_))), 1);
        assert_eq!(ending(&world, game).0, EndReason::HubLeft);
    }
    assert_eq!(world.internet.servers[0].server().unwrap().gauges().hubs.hubs, 0);
}

#[test]
fn a_server_that_restarts_ends_its_matches_and_opens_no_hub_again() {
    let (mut world, ..) = on_the_server(2, |_| {});
    world.internet.servers[0].start();
    assert_eq!(run_until_ended(&mut world, 0).0, EndReason::HubLost);
    assert_eq!(world.internet.servers[0].server().unwrap().counters().rooms_opened, 0);
}

#[test]
fn a_hub_closes_once_its_players_have_left_or_crashed() {
    for crashes in [false, true] {
        let (mut world, config, code) = on_the_server(2, |_| {});
        for game in &mut world.games {
            game.crashed = crashes;
            game.session.leave();
        }
        world.run_for(secs(if crashes { 130 } else { 8 }));
        let gauges = world.internet.servers[0].server().unwrap().gauges();
        assert_eq!((gauges.rooms, gauges.hubs), (0, Default::default()));
        assert!(servers_replays(&world)[0].info().broke_off.is_some());
        let late = join(&mut world, &config, &code);
        assert_eq!(run_until_ended(&mut world, late).0, EndReason::RoomClosed);
    }
}

#[test]
fn one_matchs_terrible_link_costs_another_nothing() {
    let (mut world, config, _) = on_the_server(2, |_| {});
    let code = open(&mut world, &config);
    let other = join(&mut world, &config, &code);
    world.run_for(secs(2));
    world.network.set_between(other, SERVER, Link::dead());
    assert_play_together(&mut world, &[0, 1]);
    assert_eq!(world.games[0].stalled_ticks + world.games[1].stalled_ticks, 0);
}

#[test]
fn calls_that_need_a_host_say_so_and_change_nothing() {
    let (mut world, config) = public_world(Topology::Server, 2);
    let game = add_host(&mut world, &config, framelock_sim::internet::Nat::Cone);
    let session = &world.games[game].session;
    for refused in [session.connect(), session.open_invites()] {
        assert!(refused.unwrap_err().to_string().contains("players meet in a room"));
    }
    assert_eq!(session.state(), State::Created);
    session.open_room().unwrap();
}

#[test]
fn a_player_of_another_topology_is_told_so() {
    let (mut world, mut config) = public_world(Topology::Server, 2);
    let code = open(&mut world, &config);
    config.topology = Topology::Mesh;
    let guest = join(&mut world, &config, &code);
    run_until_ended(&mut world, guest);
    assert!(ending(&world, guest).1.contains("topology Server"));
}
