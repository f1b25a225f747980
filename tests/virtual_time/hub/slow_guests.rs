//! A guest that cannot keep up harms only itself, and is told why.

use framelock::{Config, EndReason, Event, Pacing};
use framelock_sim::{LoopTiming, Match, ms, secs};

use super::helpers::*;
use crate::helpers::count;

/// Guest 3's machine manages only 30 frames a second.
fn with_a_slow_machine(hub: Hub, change: impl FnOnce(&mut Config)) -> Match {
    let world = gathering(hub, 3, |it| {
        it.pacing = Pacing::Game;
        it.join_timeout = Some(secs(10));
        change(it);
    });
    record(&world.games[3]);
    let mut world = world.started();
    world.run_for(secs(2));
    world.games[3].loop_timing = LoopTiming::Timer { hz: 30.0, jitter: ms(0) };
    world.games[3].extra_steps = 0;
    world
}

#[test]
fn without_snapshots_a_slow_machine_ends_as_too_slow() {
    for hub in each_hub() {
        let mut world = with_a_slow_machine(hub, |_| {});
        world.run_for(secs(20));
        assert_eq!(end_reason(&world, 3), Some(EndReason::TooSlow));
        assert!(saw_leave(&world, 1, 3, EndReason::TooSlow));
        assert_play_on(&mut world, &[1, 2]);
        assert_undisturbed(&world, &[0, 1, 2]);
    }
}

#[test]
fn with_snapshots_a_slow_machine_is_skipped_ahead_and_its_recording_stops() {
    for hub in each_hub() {
        let mut world = with_a_slow_machine(hub, |it| it.snapshots = true);
        world.run_for(secs(30));
        let slow = &world.games[3];
        assert!(slow.snapshots_fetched >= 2 && world.games[1].frames() - slow.frames() < 400);
        assert_eq!(count(slow, |it| matches!(it, Event::RecordingStopped(_))), 1);
        assert!(recording(slow).info().frames as usize <= slow.earlier[0].frames());
        world.games[3].loop_timing = world.games[1].loop_timing;
        world.games[3].extra_steps = 500;
        world.run_for(secs(2));
        assert_play_on(&mut world, &[1, 2, 3]);
        assert_undisturbed(&world, &[0, 1, 2]);
    }
}

#[test]
fn a_guest_that_loads_for_longer_than_the_join_timeout_catches_up() {
    for snapshots in each([false, true]) {
        let mut world = under_way(Hub::Polling, 3, |it| it.snapshots = snapshots);
        block(&mut world, 3, secs(40));
        world.run_for(secs(42));
        assert!(world.games[1].saw(Event::WaitingForGame(seat(&world, 3))));
        assert_play_on(&mut world, &[1, 2, 3]);
        assert_undisturbed(&world, &[1, 2]);
    }
}

#[test]
fn a_game_that_gives_no_input_is_dropped_at_the_stall_timeout() {
    for hub in each_hub() {
        let mut world = under_way(hub, 3, |it| it.stall_timeout = Some(secs(4)));
        block(&mut world, 3, secs(6));
        world.run_for(secs(7));
        assert_eq!(end_reason(&world, 3), Some(EndReason::StalledTooLong));
        assert!(saw_leave(&world, 1, 3, EndReason::StalledTooLong));
        assert_undisturbed(&world, &[0, 1, 2]);
    }
}

#[test]
fn a_guest_whose_loop_runs_too_fast_gets_no_frame_early() {
    let mut world = under_way(Hub::Seated, 2, |it| it.pacing = Pacing::Game);
    world.games[2].loop_timing = LoopTiming::Timer { hz: 500.0, jitter: ms(0) };
    // The hub's own game may step a frame up to a tick after it has closed.
    assert!(!world.run_until(secs(10), |it| it.games[2].frames() > it.games[0].frames() + 1));
    assert_eq!(end_reason(&world, 2), None);
    assert_undisturbed(&world, &[0, 1]);
    world.assert_agreement();
}
