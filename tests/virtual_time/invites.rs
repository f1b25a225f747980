//! Meeting with no room: by invites, and by searching.

use framelock::{Config, DelayMode, EndReason, Event, Found, Listing, TickRate};
use framelock_sim::internet::Nat::{self, *};
use framelock_sim::internet::SERVER;
use framelock_sim::{Match, ms, secs};

use crate::homes::*;

fn invite_of(world: &mut Match, game: usize) -> String {
    let invite = |world: &Match| world.games[game].session.invite().unwrap();
    assert!(world.run_until(ms(2100), |world| invite(world).is_some()));
    invite(world).unwrap()
}

fn invited(config: &Config, world: &mut Match, host: Nat, guest: Nat) {
    add_host(world, config, host);
    world.games[0].session.open_invites().unwrap();
    let invite = invite_of(world, 0);
    // It takes a while to paste it.
    world.run_for(secs(60));
    add_caller(world, config, guest);
    world.games[1].session.join_invite(&format!("> here:\n> {invite} (edited)"), 1).unwrap();
}

fn results(world: &mut Match, searcher: usize, place: Option<&str>) -> Vec<Listing> {
    world.games[searcher].session.search(place).unwrap();
    assert_eq!(world.games[searcher].session.listing(0).unwrap(), Found::NotReady);
    let is_over = |it: &Match| it.games[searcher].session.listing(99).unwrap() == Found::Empty;
    assert!(world.run_until(ms(10_100), is_over));
    let listing = |index| match world.games[searcher].session.listing(index).unwrap() {
        Found::Here(listing) => Some(listing),
        _ => None,
    };
    (0..).map_while(listing).collect()
}

#[test]
fn friends_who_swap_an_invite_and_its_reply_need_only_stun() {
    for (host, guest) in [
        (Cone, Cone),
        (Double, Cone),
        (Symmetric, Open),
        (Symmetric, RestrictedCone),
        (RestrictedCone, Symmetric),
    ] {
        let (mut world, config) = world(1, 2);
        invited(&config, &mut world, host, guest);
        let reply = invite_of(&mut world, 1);
        world.run_for(secs(5));
        assert!(!all_are_in(&world));
        world.games[0].session.accept_reply(&reply).unwrap();
        assert!(world.run_until(ms(500), all_are_in), "{host:?} and {guest:?}");
        assert_plays_on(&mut world.started());
    }
}

#[test]
fn with_no_server_named_an_invite_works_where_the_host_can_be_reached_and_nothing_else_is_sent() {
    let (mut world, mut config) = world(1, 2);
    config.server_address.clear();
    world.network.capture = Some(Vec::new());
    invited(&config, &mut world, Open, Symmetric);
    let world = world.started();
    assert!(world.network.capture.unwrap().iter().all(|sent| sent.to < SERVER));
}

#[test]
fn a_dead_stun_server_only_delays_the_invite() {
    let (mut world, config) = world(1, 2);
    world.internet.servers[0].crash();
    invited(&config, &mut world, Open, Cone);
    assert_plays_on(&mut world.started());
}

#[test]
fn an_invite_that_leads_nowhere_ends_with_no_answer_and_names_the_routers_that_need_a_relay() {
    let (mut world, config) = world(1, 2);
    invited(&config, &mut world, Symmetric, Symmetric);
    world.run_for(ms(10_100));
    let end = world.games[1].session.end().unwrap();
    assert_eq!(end.reason, EndReason::NoAnswer);
    assert!(end.to_string().ends_with("came early, need a room or a relay_address"), "{end}");
}

#[test]
fn each_kind_of_invite_is_good_for_its_own_purpose_only() {
    let (mut world, config) = world(1, 2);
    invited(&config, &mut world, Open, Cone);
    let [players, reply] = [0, 1].map(|game| invite_of(&mut world, game));
    let spectators = world.games[0].session.spectator_invite().unwrap().unwrap();
    let [one, other] = [Cone; 2].map(|nat| add_caller(&mut world, &config, nat));
    let host = &world.games[0].session;
    let session = &world.games[one].session;
    for (mistake, fix) in [
        (session.join_invite(&spectators, 1), "for watching"),
        (session.join_invite(&reply, 1), "for the host"),
        (session.spectate_invite(&players[..60]), "cut short"),
        (session.accept_reply(&reply), "only a host"),
        (host.accept_reply(&players), "a host's invite"),
    ] {
        let message = mistake.unwrap_err().to_string();
        assert!(message.contains(fix), "{message}");
    }
    session.spectate_invite(&spectators).unwrap();
    world.games[other].session.spectate_invite(&players).unwrap();
    world.started();
}

#[test]
fn a_session_of_another_game_at_the_hosts_private_address_is_not_taken_for_the_host() {
    let (mut world, config) = world(1, 2);
    invited(&config, &mut world, Cone, Cone);
    // The guest's neighbour takes the first address of its home, which the host has in its own.
    let neighbour = add_host(&mut world, &config, Cone);
    world.internet.move_to(1, 2);
    world.games[neighbour].session.connect().unwrap();
    world.run_for(secs(6));
    let reply = invite_of(&mut world, 1);
    assert!(world.games[neighbour].session.stats().bad_datagrams > 0);
    world.games[0].session.accept_reply(&reply).unwrap();
    assert!(world.run_until(secs(3), |world| world.games[1].frames() > 0));
}

#[test]
fn a_search_of_the_lan_lists_this_games_discoverable_hosts_and_one_can_be_joined() {
    let (mut world, mut config) = world(1, 2);
    config.server_address.clear();
    let home = world.internet.add_home(Cone);
    for (description, game_id, discoverable) in
        [("Zoë's", "", true), ("b", "", true), ("shy", "", false), ("c", "chess", true)]
    {
        let mut config = config.clone();
        config.game_id = game_id.into();
        config.discoverable = discoverable;
        config.player_count = 3;
        config.tick_rate = TickRate::hz(30);
        config.delay_mode = DelayMode::Adaptive;
        let host = add_host(&mut world, &config, Cone);
        world.internet.move_to(host, home);
        world.games[host].session.set_description(description).unwrap();
        world.games[host].session.connect().unwrap();
    }
    config.follow_host = true;
    let searcher = add_caller_in(&mut world, &config, home);
    let found = results(&mut world, searcher, None);
    assert_eq!(found.iter().map(|it| &it.description[..]).collect::<Vec<_>>(), ["Zoë's", "b"]);
    let Listing { player_count, tick_rate, delay_mode, free_seats, spectator_places, .. } =
        found[0];
    assert_eq!((player_count, tick_rate, delay_mode), (3, TickRate::hz(30), DelayMode::Adaptive));
    assert_eq!((free_seats, spectator_places, found[0].round_trip), (2, 2, ms(60)));
    world.games[searcher].session.join(&found[0].address.unwrap().to_string(), 2).unwrap();
    assert!(world.run_until(secs(3), |world| world.games[searcher].frames() > 0));
}

#[test]
fn a_room_shows_its_seats_as_they_fill() {
    let (mut world, config) = world(1, 3);
    let code = open_room(&mut world, &config, Symmetric);
    world.games[0].session.set_description("late night").unwrap();
    let searcher = add_caller(&mut world, &config, Cone);
    for expected in [(2, false), (1, false), (0, true)] {
        world.run_for(secs(3));
        let [found] = &results(&mut world, searcher, Some(&code))[..] else { panic!() };
        assert_eq!((found.free_seats, found.under_way), expected);
        assert!(found.description == "late night" && found.compatible && found.address.is_none());
        join_room(&mut world, &config, Cone, &code);
    }
}

#[test]
fn an_empty_seat_of_a_running_match_is_listed_as_free_only_if_it_can_be_taken() {
    for allow_late_join in [false, true] {
        let (mut world, mut config) = world(1, 3);
        config.allow_late_join = allow_late_join;
        let code = open_room(&mut world, &config, Cone);
        join_room(&mut world, &config, Cone, &code);
        world.run_for(secs(1));
        world.games[0].session.allow_empty_seats().unwrap();
        world.run_for(secs(3));
        let searcher = add_caller(&mut world, &config, Cone);
        let [found] = &results(&mut world, searcher, Some(&code))[..] else { panic!() };
        assert_eq!((found.free_seats, found.under_way), (allow_late_join.into(), true));
    }
}

#[test]
fn an_address_is_answered_only_by_a_discoverable_host_and_with_no_more_than_was_sent() {
    let (mut world, mut config) = world(1, 2);
    config.server_address.clear();
    let searcher = add_caller(&mut world, &config, Cone);
    config.input_size = 5;
    config.key = Some([1; 32]);
    world.network.capture = Some(Vec::new());
    let found = [false, true].map(|discoverable| {
        config.discoverable = discoverable;
        let host = add_host(&mut world, &config, Open);
        world.games[host].session.set_description(&"x".repeat(127)).unwrap();
        world.games[host].session.connect().unwrap();
        let address = world.internet.addresses_of(host).next().unwrap().to_string();
        results(&mut world, searcher, Some(&address))
    });
    assert!(found[0].is_empty() && !found[1][0].compatible && found[1][0].needs_key);
    assert!(world.games[searcher].saw(Event::SearchFailed(EndReason::NoAnswer)));
    let capture = world.network.capture.unwrap();
    let bytes = |ends| {
        capture.iter().filter(|it| (it.from, it.to) == ends).map(|it| it.bytes.len()).sum::<usize>()
    };
    assert!(bytes((1, 0)) == 0 && bytes((2, 0)) <= bytes((0, 2)));
}

#[test]
fn a_failed_search_says_why_and_leaves_the_session_free_to_join() {
    let (mut world, config) = world(1, 2);
    let code = open_room(&mut world, &config, Cone);
    let searcher = add_caller(&mut world, &config, Cone);
    assert_eq!(results(&mut world, searcher, Some("0000-0000")), []);
    assert_eq!(results(&mut world, searcher, Some("nowhere.example:1")), []);
    world.games[searcher].session.search(Some(&code)).unwrap();
    world.games[searcher].session.join_room(&code, 1).unwrap();
    let world = world.started();
    let saw = |why| world.games[searcher].saw(Event::SearchFailed(why));
    assert!(saw(EndReason::WrongCode) && saw(EndReason::UnknownHost));
}
