use framelock::Event;
use framelock_sim::{Link, Match, ms, secs};

use crate::running_match;

fn checked(players: u32) -> Match {
    let mut world = running_match(players, |_| {}).over(Link::one_way_ms(20).with_loss(0.05));
    for game in &mut world.games {
        game.gives_checksums = true;
    }
    world
}

/// Under way on clean links, with half a second of input in flight for a drop-out to strand.
fn with_long_delay(players: u32) -> Match {
    let mut world = checked(players).over(Link::one_way_ms(20));
    for game in &world.games {
        game.session.set_delay(30).unwrap();
    }
    world.run_for(secs(2));
    world
}

fn assert_all_learn(world: &Match, expected: &[Event]) {
    for game in &world.games {
        let events = game.events.iter().map(|(_, event)| *event);
        assert_eq!(
            events.filter(|event| matches!(event, Event::Desync { .. })).collect::<Vec<_>>(),
            expected
        );
    }
}

#[test]
fn everyone_learns_the_first_bad_frame_and_who_differs() {
    for (players, peers) in [(2, 0b11), (3, 0b10), (5, 0b10)] {
        let mut world = checked(players);
        world.games[1].corrupt_from = Some(200);
        world.run_for(secs(6));
        assert_all_learn(&world, &[Event::Desync { frame: 200, peers }]);
        assert!(
            world
                .games
                .iter()
                .all(|game| game.session.match_info().unwrap().verified_frames == 200)
        );
    }
}

#[test]
fn a_sound_match_is_verified_up_to_its_last_frame() {
    let mut world = checked(3);
    for game in &mut world.games {
        game.match_length = Some(300);
        game.session.set_ready(false);
    }
    world.run_for(secs(7));
    assert_all_learn(&world, &[]);
    assert!(
        world.games.iter().all(|game| game.session.match_info().unwrap().verified_frames == 300)
    );
}

#[test]
fn a_peer_that_gives_no_checksums_learns_of_a_desync_but_verifies_nothing() {
    let mut world = checked(3);
    world.games[0].gives_checksums = false;
    world.games[1].corrupt_from = Some(100);
    world.run_for(secs(5));
    assert_all_learn(&world, &[Event::Desync { frame: 100, peers: 0b110 }]);
    assert_eq!(world.games[2].session.match_info().unwrap().verified_frames, 0);
}

#[test]
fn a_desync_on_the_last_frame_is_found_though_one_peer_gives_no_checksums() {
    let mut world = checked(3);
    world.games[0].gives_checksums = false;
    world.games[1].corrupt_from = Some(99);
    for game in &mut world.games {
        game.match_length = Some(100);
        game.session.set_ready(false);
    }
    world.run_for(secs(4));
    assert_all_learn(&world, &[Event::Desync { frame: 99, peers: 0b110 }]);
}

#[test]
fn a_fault_that_changes_both_halves_of_a_checksum_alike_is_seen() {
    let mut world = running_match(2, |_| {});
    assert!(world.run_until(secs(1), |world| world.games.iter().all(|game| game.frames() == 9)));
    for (game, half) in world.games.iter().zip([5, 6]) {
        game.session.set_checksum(half << 32 | half).unwrap();
    }
    world.run_for(secs(1));
    assert_all_learn(&world, &[Event::Desync { frame: 8, peers: 0b11 }]);
}

#[test]
fn a_minority_that_stepped_more_of_its_own_input_is_no_desync() {
    let mut world = with_long_delay(5);
    // Only 3 hears 4, and steps on it. Then both are cut off, with 3's checksums delivered.
    for other in 0..3 {
        world.network.set_one_way(4, other, Link::dead());
    }
    world.run_for(secs(1));
    for (a, b) in [3, 4].into_iter().flat_map(|a| (0..3).map(move |b| (a, b))) {
        world.network.set_between(a, b, Link::dead());
    }
    world.run_for(secs(15));
    assert!(world.games[0].frames() > 400, "the majority plays on");
    assert_all_learn(&world, &[]);
}

#[test]
fn a_dropped_peer_that_comes_back_sees_no_desync_in_the_match_that_went_on() {
    let mut world = with_long_delay(3);
    for other in 0..2 {
        world.network.set_between(2, other, Link::dead());
    }
    world.run_for(secs(2));
    world.games[0].session.kick(2).unwrap();
    world.run_for(ms(700));
    world.network.set_all(Link::one_way_ms(20));
    world.run_for(secs(3));
    assert_eq!(crate::ending(&world.games[2]), Some((framelock::EndReason::Kicked, 2)));
    assert_all_learn(&world, &[]);
}
