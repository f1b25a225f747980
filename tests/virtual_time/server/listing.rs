//! The server's list of rooms.

use std::collections::BTreeSet;

use framelock::{EndReason, Event, Found, Topology};
use framelock_sim::internet::SERVER;
use framelock_sim::{Link, ms, secs};

use super::helpers::*;

#[test]
fn a_search_gives_the_listed_rooms_of_its_game_and_no_address() {
    for topology in TOPOLOGIES {
        let (mut world, mut config) = public_world(topology, 3);
        open(&mut world, &config);
        config.list_room = true;
        let code = open(&mut world, &config);
        world.games[1].session.set_description("Zoë's \"room\"").unwrap();
        let mut other_game = config.clone();
        other_game.game_id = "chess".into();
        open(&mut world, &other_game);

        let [room] = &listed_rooms(&mut world, &config)[..] else { panic!("{topology:?}") };
        assert_eq!((room.code.as_ref(), room.address), (Some(&code), None));
        assert_eq!((room.topology, room.player_count, room.free_seats), (topology, 3, 2));
        assert_eq!((room.description.as_str(), room.round_trip), ("Zoë's \"room\"", ms(60)));
        assert!(room.compatible && !room.under_way);

        // The session that has searched can join what it has found.
        world.games[3].steps = true;
        world.games[3].session.join_room(&code, 2).unwrap();
        world.run_for(secs(3));
        assert_play_together(&mut world, &[1, 3]);
        let room = listed_rooms(&mut world, &config).remove(0);
        assert_eq!((room.free_seats, room.under_way), (0, true));
    }
}

#[test]
fn pages_are_fetched_as_far_as_the_game_reads_and_none_is_lost() {
    let (mut world, mut config) = public_world(Topology::Mesh, 2);
    config.list_room = true;
    for _ in 0..90 {
        let host = crate::homes::add_host(&mut world, &config, framelock_sim::internet::Nat::Cone);
        world.games[host].session.set_description(&"x".repeat(127)).unwrap();
        world.games[host].session.open_room().unwrap();
    }
    let searcher = add_player(&mut world, &config);
    world.run_for(secs(1));
    world.games[searcher].session.search_rooms().unwrap();
    world.run_for(secs(2));
    let is_here =
        |index| matches!(world.games[searcher].session.listing(index), Ok(Found::Here(_)));
    assert_eq!([31, 50].map(is_here), [true, false]);

    world.network.set_between(searcher + 1, SERVER, Link::one_way_ms(30).with_loss(0.2));
    let codes: BTreeSet<_> =
        listed_rooms(&mut world, &config).into_iter().map(|it| it.code).collect();
    assert_eq!(codes.len(), 90);
}

#[test]
fn the_lists_of_several_servers_are_merged_though_one_is_down() {
    let (mut world, mut config) = public_world(Topology::Server, 2);
    config.list_room = true;
    let servers =
        [config.server_address.clone(), world.internet.add_server(), world.internet.add_server()];
    for server in &servers {
        config.server_address.clone_from(server);
        open(&mut world, &config);
    }
    world.internet.servers[2].crash();
    world.network.set_between(3, SERVER + 1, Link::one_way_ms(100));
    config.server_address = servers.join(",");
    let rooms = listed_rooms(&mut world, &config);
    assert_eq!(Vec::from_iter(rooms.iter().map(|it| it.round_trip)), [ms(60), ms(200)]);
    assert!(world.games[3].events.is_empty() && world.now < secs(7));
}

#[test]
fn a_search_that_no_server_answers_says_so() {
    let (mut world, config) = public_world(Topology::Mesh, 2);
    world.internet.servers[0].crash();
    assert_eq!(listed_rooms(&mut world, &config), []);
    world.run_for(secs(1));
    assert!(world.games[0].saw(Event::SearchFailed(EndReason::NoServer)));
}

#[test]
fn a_room_is_unlisted_when_its_host_is_gone_unless_another_takes_over() {
    for (crashes, migrates) in [(false, false), (true, false), (false, true)] {
        let (mut world, mut config) = public_world(Topology::Mesh, 4);
        config.host_migration = migrates;
        let guests = config.clone();
        config.list_room = true;
        let code = open(&mut world, &config);
        for _ in 0..2 {
            join(&mut world, &guests, &code);
        }
        world.run_for(secs(3));
        world.games[0].crashed = crashes;
        world.games[0].session.leave();
        world.run_for(secs(if crashes { 26 } else { 2 }));
        assert_eq!(listed_rooms(&mut world, &config).len(), usize::from(migrates));
    }
}

#[test]
fn a_room_with_a_rule_that_the_searcher_lacks_is_listed_as_incompatible() {
    let (mut world, config) = public_world(Topology::Hub, 2);
    let mut hosts = config.clone();
    hosts.list_room = true;
    hosts.allow_pause = true;
    open(&mut world, &hosts);
    assert!(!listed_rooms(&mut world, &config)[0].compatible);
}
