use framelock::{DelayMode, Event, Pacing, Replay, Session, Step};
use framelock_sim::{Link, Match, Uplink, ms, secs};

use crate::helpers::{assert_play_on, count, under_way};

fn desynced(players: u32, odd: usize) -> Match {
    let mut world = under_way(players, |it| {
        it.snapshots = true;
        it.repair_desyncs = true;
    });
    for game in &mut world.games {
        game.snapshot_size = 200_000;
    }
    for game in 0..players as usize {
        world.network.set_uplink(game, Some(Uplink::new(10_000, ms(100))));
    }
    world.games[odd].corrupt_from = Some(200);
    world
}

fn have_one_state(world: &Match, games: &[usize]) -> bool {
    let frame = games.iter().map(|it| world.games[*it].frames()).min().unwrap() - 1;
    games.iter().all(|it| {
        world.games[*it].played.states[frame] == world.games[games[0]].played.states[frame]
    })
}

#[test]
fn the_odd_one_out_gets_the_majoritys_state_and_of_two_the_guest_gets_the_leaders() {
    for (players, odd, target) in [(3, 2, 2), (3, 0, 0), (2, 1, 1), (2, 0, 1)] {
        let mut world = desynced(players, odd);
        let all = Vec::from_iter(0..players as usize);
        world.run_for(secs(4));
        assert_play_on(&mut world, &all);
        assert!(have_one_state(&world, &all));
        for (index, game) in world.games.iter().enumerate() {
            assert_eq!(
                game.played.loads.len(),
                usize::from(index == target),
                "{}",
                world.event_log()
            );
            assert_eq!(count(game, |it| matches!(it, Event::Desync { frame: 200, .. })), 1);
            assert_eq!(
                count(
                    game,
                    |it| matches!(it, Event::Repair { peers, .. } if *peers == 1 << target)
                ),
                1
            );
        }
    }
}

#[test]
fn a_state_that_is_never_given_costs_only_the_repair_which_is_tried_again() {
    let mut world = desynced(3, 2);
    world.games[0].gives_snapshots = false;
    world.run_for(secs(4));
    assert!(world.frames() > 340 && !have_one_state(&world, &[0, 2]));
    world.games[0].gives_snapshots = true;
    world.run_for(secs(5));
    assert_play_on(&mut world, &[0, 1, 2]);
    assert!(have_one_state(&world, &[0, 1, 2]));
}

#[test]
fn another_source_steps_in_for_one_that_crashes_during_the_transfer() {
    let mut world = desynced(4, 3);
    assert!(
        world.run_until(secs(4), |it| count(&it.games[3], |it| matches!(it, Event::Repair { .. }))
            > 0)
    );
    world.run_for(ms(150));
    world.games[0].crashed = true;
    world.run_for(secs(14));
    assert_play_on(&mut world, &[1, 2, 3]);
    assert!(have_one_state(&world, &[1, 2, 3]));
}

#[test]
fn checksums_are_compared_again_if_the_odd_one_out_leaves_before_its_repair() {
    let mut world = desynced(3, 2);
    world.run_for(secs(3));
    world.games[2].corrupt_from = Some(world.frames() + 10);
    world.run_for(secs(1));
    assert_eq!(count(&world.games[0], |it| matches!(it, Event::Desync { .. })), 2);
    world.games[2].session.leave();
    world.run_for(secs(7));
    assert_play_on(&mut world, &[0, 1]);
}

#[test]
fn a_repair_targets_replay_has_the_repaired_state_and_never_its_own() {
    let mut config = framelock_sim::config(2, DelayMode::Variable, Pacing::Tick);
    config.snapshots = true;
    config.repair_desyncs = true;
    config.key_frame_interval = 1;
    let mut world = Match::new(&config).over(Link::one_way_ms(30));
    for game in &mut world.games {
        game.gives_checksums = true;
    }
    world.games[1].session.record_to_memory(1 << 20, &[]).unwrap();
    world.games[1].corrupt_from = Some(60);
    world.run_for(secs(3));

    let frame = world.games[1].played.loads[0];
    let replay = Replay::from_bytes(&world.games[1].session.recording().unwrap()).unwrap();
    let viewer = Session::play_back(&replay, &config).unwrap();
    viewer.seek(frame).unwrap();
    assert_eq!(viewer.step_frame().unwrap(), Step::Frame(frame));
    let source_state = world.games[0].played.states[frame as usize - 1];
    assert_eq!(viewer.snapshot().unwrap()[..], source_state.to_le_bytes());
}

#[test]
fn a_game_that_gives_no_snapshot_is_named_once_and_the_repair_is_not_announced_again() {
    let mut world = desynced(3, 2);
    world.games[0].gives_snapshots = false;
    world.run_for(secs(30));
    for game in &world.games {
        assert_eq!(count(game, |it| *it == Event::SnapshotMissed(0)), 1, "{}", world.event_log());
        assert_eq!(count(game, |it| matches!(it, Event::Repair { .. })), 1);
    }
}

#[test]
fn a_peer_that_cannot_take_a_state_of_that_size_ends_with_that_reason() {
    let mut world = under_way(3, |it| {
        it.snapshots = true;
        it.repair_desyncs = true;
        it.max_data_size = 1000;
    });
    world.games[0].snapshot_size = 2000;
    world.games[2].corrupt_from = Some(200);
    world.run_for(secs(20));
    assert_eq!(crate::ending(&world.games[2]), Some((framelock::EndReason::DataTooLarge, 2)));
    assert_eq!(count(&world.games[0], |it| matches!(it, Event::Repair { .. })), 1);
    assert_play_on(&mut world, &[0, 1]);
}
