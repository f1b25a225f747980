//! Checksums, which the hub compares, and repairs.

use framelock::Event;
use framelock_sim::{Game, Link, Match, secs};

use super::helpers::*;

fn desyncs(game: &Game) -> Vec<(u32, u32)> {
    let desync = |(_, event): &(_, Event)| match *event {
        Event::Desync { frame, peers, .. } => Some((frame, peers)),
        _ => None,
    };
    game.events.iter().filter_map(desync).collect()
}

fn repairing(hub: Hub, guests: u32) -> Match {
    let mut world = under_way(hub, guests, |it| {
        it.snapshots = true;
        it.repair_desyncs = true;
    });
    for game in &mut world.games {
        game.snapshot_size = 50_000;
    }
    world
}

/// Panics unless just these games have loaded a state, and all now have the same.
#[track_caller]
fn assert_repaired(world: &Match, odd: &[usize]) {
    let frame = world.frames() - 1;
    for (index, game) in world.games.iter().enumerate().filter(|(_, game)| game.steps) {
        let loads = usize::from(odd.contains(&index));
        assert_eq!(game.played.loads.len(), loads, "game {index}\n{}", world.event_log());
        assert_eq!(game.played.states[frame], world.games[1].played.states[frame]);
    }
}

#[test]
fn everyone_is_told_who_differs_and_the_others_are_still_compared() {
    for hub in each_hub() {
        let mut world = under_way(hub, 4, |_| {});
        world.games[4].corrupt_from = Some(200);
        world.games[2].corrupt_from = Some(300);
        world.run_for(secs(5));
        let expected = [(200, 1 << seat(&world, 4)), (300, 1 << seat(&world, 2))];
        for game in &world.games {
            assert_eq!(desyncs(game), expected);
            assert_eq!(game.session.match_info().unwrap().verified_frames, 200, "{:?}", game.seats);
        }
        assert_undisturbed(&world, &[0, 1, 2, 3, 4]);
    }
}

#[test]
fn the_checksum_of_a_hub_that_steps_is_the_reference_even_against_all_guests() {
    let mut world = under_way(Hub::Stepping, 3, |_| {});
    world.games[0].corrupt_from = Some(200);
    world.run_for(secs(3));
    assert_eq!(desyncs(&world.games[1]), [(200, 0b111)]);
}

#[test]
fn a_desync_on_a_slow_link_is_still_found() {
    for hub in each_hub() {
        let mut world = under_way(hub, 3, |_| {});
        world.network.set_between(0, 3, Link::one_way_ms(400));
        world.games[3].corrupt_from = Some(300);
        world.run_for(secs(6));
        assert_eq!(desyncs(&world.games[1]), [(300, 1 << seat(&world, 3))]);
    }
}

#[test]
fn a_guest_that_gives_no_checksums_does_not_hide_anothers_desync() {
    for hub in each_hub() {
        let mut world = gathering(hub, 4, |_| {});
        world.games[1].gives_checksums = false;
        world.games[4].corrupt_from = Some(100);
        world.run_for(secs(6));
        assert_eq!(desyncs(&world.games[2]), [(100, 1 << seat(&world, 4))]);
    }
}

#[test]
fn the_odd_guest_is_repaired_while_the_others_play_on() {
    for hub in each_hub() {
        let mut world = repairing(hub, 3);
        world.games[3].corrupt_from = Some(200);
        world.run_for(secs(5));
        assert_play_on(&mut world, &[1, 2, 3]);
        assert_repaired(&world, &[3]);
        assert_undisturbed(&world, &[0, 1, 2]);
    }
}

#[test]
fn two_odd_guests_are_both_repaired() {
    for hub in each_hub() {
        let mut world = repairing(hub, 5);
        world.games[1].corrupt_from = Some(200);
        world.games[4].corrupt_from = Some(210);
        world.run_for(secs(15));
        assert_play_on(&mut world, &[1, 2, 3, 4, 5]);
        assert_repaired(&world, &[1, 4]);
    }
}

#[test]
fn every_guest_gets_the_state_of_a_stepping_hub_that_differs() {
    let mut world = repairing(Hub::Stepping, 3);
    world.games[0].corrupt_from = Some(200);
    world.run_for(secs(6));
    assert_play_on(&mut world, &[1, 2, 3]);
    assert_repaired(&world, &[1, 2, 3]);
}

#[test]
fn a_guest_that_gives_no_state_is_passed_over_for_one_that_does() {
    let mut world = repairing(Hub::Polling, 4);
    world.games[1].gives_snapshots = false;
    world.games[4].corrupt_from = Some(200);
    world.run_for(secs(25));
    assert_play_on(&mut world, &[1, 2, 3, 4]);
    assert_repaired(&world, &[4]);
}

#[test]
fn a_donor_that_crashes_only_delays_the_repair() {
    let mut world = repairing(Hub::Polling, 5);
    world.games[5].corrupt_from = Some(200);
    assert!(world.run_until(secs(3), |it| !desyncs(&it.games[0]).is_empty()));
    world.games[1].crashed = true;
    world.run_for(secs(30));
    assert_play_on(&mut world, &[2, 3, 4, 5]);
    assert_eq!(world.games[5].played.loads.len(), 1);
}
