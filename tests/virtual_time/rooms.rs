//! Codes, servers, and what a player is told when either is wrong.

use framelock::{Config, DelayMode, Denial, EndReason, ErrorKind, Event, MismatchKind, TickRate};
use framelock_sim::internet::Nat::*;
use framelock_sim::internet::{HomeNetwork, SERVER};
use framelock_sim::{Link, Match, ms, secs};

use crate::homes::*;

/// Why the newest game ends, which must be within the connect timeout.
fn wait_for_end(world: &mut Match) -> framelock::End {
    let end = |world: &Match| world.games.last().unwrap().session.end();
    assert!(world.run_until(secs(10), |world| end(world).is_some()));
    end(world).unwrap()
}

fn end_reason_of_join(world: &mut Match, config: &Config, code: &str) -> EndReason {
    join_room(world, config, Cone, code);
    wait_for_end(world).reason
}

fn with_last_letter_changed(code: &str) -> String {
    format!("{}{}", &code[..8], if code.ends_with('2') { '3' } else { '2' })
}

#[test]
fn a_code_is_eight_letters_and_comes_with_an_event() {
    let (mut world, config) = world(1, 2);
    let code = open_room(&mut world, &config, Cone);
    assert!(world.now < ms(250) && code.len() == 9 && &code[4..5] == "-", "{code}");
    join_room(&mut world, &config, Cone, &format!(" {} ", code.to_lowercase().replace('-', " ")));
    assert!(world.started().games[0].saw(Event::RoomOpened));
}

#[test]
fn a_wrong_code_is_told_at_once() {
    let (mut world, config) = world(1, 2);
    let code = open_room(&mut world, &config, Cone);
    let spectators = world.games[0].session.spectator_code().unwrap().unwrap();
    for wrong in [&with_last_letter_changed(&code), "0000-0000", "ZZZZ-ZZZZ", &spectators] {
        let began = world.now;
        assert_eq!(end_reason_of_join(&mut world, &config, wrong), EndReason::WrongCode);
        assert!(world.now - began < ms(300));
    }
}

#[test]
fn the_code_of_a_host_that_has_left_or_crashed_has_expired() {
    let (mut world, config) = world(1, 2);
    let codes = [Cone, Cone].map(|nat| open_room(&mut world, &config, nat));
    world.games[0].session.leave();
    world.games[1].crashed = true;
    world.run_for(ms(200));
    assert_eq!(end_reason_of_join(&mut world, &config, &codes[0]), EndReason::RoomClosed);
    world.run_for(secs(130));
    assert_eq!(end_reason_of_join(&mut world, &config, &codes[1]), EndReason::RoomClosed);
}

#[test]
fn a_full_room_and_a_match_under_way_are_told_apart() {
    let (mut world, mut config) = world(1, 2);
    config.auto_ready = false;
    let code = open_room(&mut world, &config, Symmetric);
    join_room(&mut world, &config, Cone, &code);
    assert!(world.run_until(secs(2), all_are_in));
    for why in [Denial::Taken, Denial::UnderWay] {
        join_room(&mut world, &config, Symmetric, &code);
        assert_eq!(wait_for_end(&mut world).mismatch.unwrap().denial, Some(why));
        for game in &world.games[..2] {
            game.session.set_ready(true);
        }
        world.run_for(secs(2));
    }
}

#[test]
fn a_dead_server_a_wrong_key_and_blocked_udp_each_have_their_reason() {
    let (mut world, config) = world(1, 2);
    let code = open_room(&mut world, &config, Cone);
    let name = world.internet.servers[0].name();
    let dead = world.internet.add_server();
    world.internet.servers[1].crash();
    let blocked = HomeNetwork { blocks_udp: true, ..Cone.into() };
    for (server_address, network, reason) in [
        (dead, Cone.into(), EndReason::NoServer),
        (format!("nowhere.example:1#{}", "7".repeat(64)), Cone.into(), EndReason::NoServer),
        (format!("{name}#{}", "7a".repeat(32)), Cone.into(), EndReason::WrongServerKey),
        (config.server_address.clone(), blocked, EndReason::UdpBlocked),
    ] {
        let mut config = config.clone();
        config.use_gateway = false;
        config.server_address = server_address;
        join_room(&mut world, &config, network, &code);
        assert_eq!(wait_for_end(&mut world).reason, reason);
        let host = add_host(&mut world, &config, network);
        world.games[host].session.open_room().unwrap();
        assert_eq!(wait_for_end(&mut world).reason, reason);
        world.run_for(secs(2));
        assert_eq!(world.games[host].session.room_code().unwrap(), None);
    }
}

#[test]
fn a_machine_that_cannot_send_gives_the_systems_cause() {
    let (mut world, mut config) = world(1, 2);
    config.server_address = format!("[2001:db8::1]:3478#{}", "7".repeat(64));
    join_room(&mut world, &config, Cone, "0000-0000");
    let end = wait_for_end(&mut world);
    assert!(end.system_error == Some(101) && end.to_string().contains("os error 101"), "{end}");
    assert!(world.games[0].saw(Event::SendFailed(101)));
}

#[test]
fn a_guesser_is_turned_away_and_then_even_with_the_right_code() {
    let (mut world, config) = world(1, 2);
    let code = open_room(&mut world, &config, Cone);
    let home = world.internet.add_home(Cone);
    let mut guess = |code: &str| {
        let guesser = add_caller_in(&mut world, &config, home);
        world.games[guesser].session.join_room(code, 1).unwrap();
        wait_for_end(&mut world).reason
    };
    let wrong = with_last_letter_changed(&code);
    assert!((0..40).any(|_| guess(&wrong) == EndReason::ServerRefused));
    assert_eq!(guess(&code), EndReason::ServerRefused);
}

#[test]
fn a_host_takes_the_nearest_server_that_answers_and_the_code_leads_there() {
    let (mut world, mut config) = world(1, 2);
    let others = [world.internet.add_server(), world.internet.add_server()];
    config.server_address = format!("{}, {}, {}", config.server_address, others[0], others[1]);
    world.network.set_between(0, SERVER + 1, Link::one_way_ms(5));
    world.network.set_between(0, SERVER + 2, Link::one_way_ms(10));
    world.internet.servers[1].crash();
    let code = open_room(&mut world, &config, Symmetric);
    world.internet.servers[0].crash();
    join_room(&mut world, &config, Symmetric, &code);
    assert!(world.run_until(ms(1500), all_are_in));
}

#[test]
fn a_host_moves_on_from_a_server_that_is_full() {
    let (mut world, mut config) = world(1, 2);
    world.internet.servers[0].settings.max_rooms = 0;
    world.internet.servers[0].start();
    add_host(&mut world, &config, Cone);
    world.games[0].session.open_room().unwrap();
    assert_eq!(wait_for_end(&mut world).reason, EndReason::ServerRefused);
    config.server_address += &format!(",{}", world.internet.add_server());
    world.network.set_between(1, SERVER + 1, Link::one_way_ms(60));
    open_room(&mut world, &config, Cone);
}

#[test]
fn a_code_whose_server_is_down_is_not_called_wrong() {
    let (mut world, mut config) = world(1, 2);
    let code = open_room(&mut world, &config, Cone);
    config.server_address += &format!(",{}", world.internet.add_server());
    world.internet.servers[0].crash();
    assert_eq!(end_reason_of_join(&mut world, &config, &code), EndReason::NoServer);
}

#[test]
fn a_code_outlasts_an_hours_wait_a_new_address_and_a_restart_of_the_server() {
    let (mut world, mut config) = world(1, 2);
    config.tick_rate = TickRate::hz(10);
    let code = open_room(&mut world, &config, Cone);
    world.run_for(secs(crate::seeds(3600).end));
    world.internet.servers[0].crash();
    world.internet.rebind(0);
    world.run_for(secs(60));
    world.internet.servers[0].start();
    world.run_for(secs(12));
    let events = world.games[0].events.iter().map(|(_, event)| *event);
    assert_eq!(
        events.collect::<Vec<_>>(),
        [Event::RoomOpened, Event::ServerLost, Event::RoomOpened]
    );
    join_room(&mut world, &config, Cone, &code);
    assert!(!is_relayed(&world.started(), 0, 1));
}

#[test]
fn the_address_of_a_rooms_host_opens_no_seat_and_nor_does_its_code_without_the_key() {
    let (mut world, mut config) = world(1, 2);
    let keyless = config.clone();
    config.key = Some([7; 32]);
    let code = open_room(&mut world, &config, Open);
    let address = world.internet.addresses_of(0).next().unwrap().to_string();
    add_caller(&mut world, &config, Cone);
    world.games[1].session.join(&address, 1).unwrap();
    assert_eq!(wait_for_end(&mut world).mismatch.unwrap().kind, MismatchKind::Key);
    join_room(&mut world, &keyless, Cone, &code);
    assert_eq!(wait_for_end(&mut world).mismatch.unwrap().kind, MismatchKind::Key);

    let mut watching = config.clone();
    watching.key = config.key.as_ref().map(framelock::derive_spectator_key);
    join_room(&mut world, &watching, Cone, &code);
    assert_eq!(wait_for_end(&mut world).mismatch.unwrap().kind, MismatchKind::Key);
    let spectator = add_caller(&mut world, &watching, Cone);
    world.games[spectator].session.spectate_room(&code).unwrap();
    let guest = join_room(&mut world, &config, Cone, &code);
    assert!(
        world.run_until(secs(5), |it| it.games[spectator].frames().min(it.games[guest].frames())
            > 0)
    );
}

#[test]
fn a_caller_that_follows_the_host_plays_with_its_settings() {
    let (mut world, mut config) = world(1, 4);
    let mut follower = config.clone();
    config.tick_rate = TickRate::hz(30);
    config.delay_mode = DelayMode::Fixed;
    follower.player_count = 2;
    follower.follow_host = true;
    let code = open_room(&mut world, &config, Symmetric);
    let [guest, spectator] = [Cone; 2].map(|nat| add_caller(&mut world, &follower, nat));
    let session = &world.games[guest].session;
    session.set_local_player_data(2, b"third").unwrap();
    session.set_delay_bounds(8, 9).unwrap();
    assert_eq!(session.record_to_memory(1 << 16, &[]).unwrap_err().kind(), ErrorKind::State);
    session.join_room(&code, 3).unwrap();
    world.games[spectator].session.spectate_room(&code).unwrap();
    assert!(world.run_until(ms(1500), all_are_in));
    let mut world = world.started();
    world.run_for(secs(2));
    for stats in world.games.iter().map(|game| game.session.stats()) {
        assert_eq!(
            (stats.player_count, stats.tick_rate, stats.delay_mode),
            (4, TickRate::hz(30), DelayMode::Fixed)
        );
    }
    assert_eq!(
        world.games[0].session.player_data(3).unwrap(),
        framelock::Data::Here(b"third".to_vec().into())
    );
    assert!(!world.games[0].events.iter().any(|(_, event)| matches!(event, Event::Refused(_))));
    world.assert_agreement();
}

#[test]
fn a_follower_keeps_what_its_game_asked_for_and_never_follows_into_another_game() {
    let mut world = crate::hosted(&crate::fixed(2, framelock::Pacing::Tick), 1);
    let mut follower = crate::variable(framelock::Pacing::Tick);
    follower.follow_host = true;
    follower.player_count = 9;
    let mut stranger = follower.clone();
    stranger.input_size = 3;
    world.add_game(&stranger, &[]).session.join_external(0, 1).unwrap();
    assert_eq!(wait_for_end(&mut world).mismatch.unwrap().kind, MismatchKind::InputSize);
    let session = &world.add_game(&follower, &[]).session;
    session.set_ready(false);
    session.join_external(0, 1).unwrap();
    world.run_for(secs(3));
    assert!(world.games[2].session.local_player(0) == Some(1) && world.games[0].frames() == 0);
}

#[test]
fn mistakes_with_rooms_name_their_fix_and_change_nothing() {
    let (mut world, config) = world(1, 2);
    let code = open_room(&mut world, &config, Cone);
    let mut serverless = config.clone();
    serverless.server_address.clear();
    let [lost, guest] = [&serverless, &config].map(|config| add_caller(&mut world, config, Cone));
    let [lost, session] = [lost, guest].map(|game| &world.games[game].session);
    let external = framelock::Session::new(&crate::variable(framelock::Pacing::Game)).unwrap();
    for (mistake, fix) in [
        (lost.join_room(&code, 1), "server_address"),
        (lost.search(Some(&code)), "server_address"),
        (external.join_room(&code, 1), "need UDP"),
        (session.join_room("K7QM", 1), "eight letters"),
        (session.join_room(&code, 2), "from 1 to 1"),
        (session.open_room(), "seat 0"),
        (session.room_code().map(drop), "open one first"),
        (session.invite().map(drop), "no such invite"),
        (session.listing(0).map(drop), "search first"),
        (session.set_description("two\nlines"), "one plain line"),
        (session.set_description(&"x".repeat(128)), "from 0 to 127"),
    ] {
        let message = mistake.unwrap_err().to_string();
        assert!(message.contains(fix), "{message}");
    }
    session.join_room(&code, 1).unwrap();
    world.games[1].crashed = true;
    assert!(world.run_until(secs(5), |world| world.games[guest].frames() > 0));
}

#[test]
fn a_match_by_invite_goes_on_though_its_room_never_opens() {
    let (mut world, config) = world(1, 2);
    world.internet.servers[0].crash();
    add_host(&mut world, &config, Open);
    world.games[0].session.open_room().unwrap();
    world.run_for(secs(3));
    add_caller(&mut world, &config, Cone);
    world.games[1]
        .session
        .join_invite(&world.games[0].session.invite().unwrap().unwrap(), 1)
        .unwrap();
    world.run_for(secs(20));
    assert_eq!(world.games[0].events.iter().filter(|it| it.1 == Event::ServerLost).count(), 1);
    assert_plays_on(&mut world);
}

#[test]
fn a_wrong_code_is_told_at_once_though_another_server_is_down() {
    let (mut world, mut config) = world(1, 2);
    let code = open_room(&mut world, &config, Cone);
    config.server_address += &format!(",{}", world.internet.add_server());
    world.internet.servers[1].crash();
    assert_eq!(
        end_reason_of_join(&mut world, &config, &with_last_letter_changed(&code)),
        EndReason::WrongCode
    );
    assert!(world.now < secs(1));
}

#[test]
fn a_dead_server_is_named_however_short_the_connect_timeout() {
    let (mut world, mut config) = world(1, 2);
    world.internet.servers[0].crash();
    for timeout in [120, 333, 1010] {
        config.connect_timeout = Some(ms(timeout));
        assert_eq!(end_reason_of_join(&mut world, &config, "0000-0000"), EndReason::NoServer);
    }
}

#[test]
fn nobody_watches_a_rooms_match_through_a_guest_without_the_code() {
    let mut world = playing(1, &[Cone, Open]);
    let config = world.games[0].config.clone();
    let guest = world.internet.addresses_of(1).next().unwrap();
    add_caller(&mut world, &config, Cone);
    world.games[2].session.spectate(&guest.to_string()).unwrap();
    assert_eq!(wait_for_end(&mut world).mismatch.unwrap().kind, MismatchKind::Key);
}
