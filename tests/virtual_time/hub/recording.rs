//! Replays that a hub and its guests record.

use framelock::{Config, EndReason, Event, Replay, Session, Step};
use framelock_sim::{Match, ms, noise, secs};

use super::helpers::*;
use crate::helpers::wait_until_seated;

const LENGTH: usize = 400;

/// A finished match with a large command, a hitch and a leaver, which the hub and guest 1 have recorded.
fn recorded(hub: Hub, change: impl FnOnce(&mut Config)) -> Match {
    let world = gathering(hub, 3, change);
    record(&world.games[0]);
    record(&world.games[1]);
    let mut world = world.started();
    for game in &mut world.games {
        game.match_length = Some(LENGTH);
        game.session.set_ready(false);
    }
    world.games[2].send_command(noise(1, 9000));
    world.run_for(ms(1400));
    block(&mut world, 3, ms(600));
    world.run_for(secs(3));
    world.games[3].session.leave();
    world.run_for(secs(5));
    world
}

/// Plays to the end with the checksums of `states`, and returns the frames of the desyncs.
fn play(session: &Session, states: &[u64]) -> Vec<u32> {
    while let Step::Frame(frame) = session.step_frame().unwrap() {
        session.snapshot();
        session.set_checksum(states[frame as usize]).unwrap();
    }
    let desync = |event| if let Event::Desync { frame, .. } = event { Some(frame) } else { None };
    std::iter::from_fn(|| session.poll_event()).filter_map(desync).collect()
}

fn both_recordings(world: &Match) -> impl Iterator<Item = Replay> {
    each([0, 1]).map(|game| recording(&world.games[game]))
}

#[test]
fn the_hubs_recording_and_a_guests_hold_what_was_played() {
    for hub in each_hub() {
        let world = recorded(hub, |_| {});
        let (played, row) = (&world.games[2].played, 2 * world.games[2].config.player_count);
        for replay in both_recordings(&world) {
            let info = replay.info();
            assert!(info.finished && !info.cut_short);
            assert_eq!((info.frames, info.verified_frames), (LENGTH as u32, LENGTH as u32));
            assert!(replay.frames().map(|it| it.inputs).eq(played.inputs.chunks(row as usize)));
            assert!(replay.frames().map(|it| it.seated).eq(played.seated.iter().copied()));
            assert!(
                replay.frames().flat_map(|it| it.commands).eq([(seat(&world, 2), noise(1, 9000))])
            );
            assert_eq!(
                (replay.incidents().count(), info.user_ids[seat(&world, 3) as usize]),
                (1, 3)
            );
        }
    }
}

#[test]
fn a_playback_has_the_matchs_digest_and_finds_a_state_that_differs() {
    for hub in each_hub() {
        let world = recorded(hub, |_| {});
        let live = &world.games[2];
        for replay in both_recordings(&world) {
            assert_eq!(replay.frames().filter(|it| it.checksum.is_some()).count(), LENGTH);
            let open = || Session::play_back(&replay, &live.config).unwrap();
            let session = open();
            assert_eq!(play(&session, &live.played.states), [0; 0]);
            assert_eq!(session.match_info(), live.session.match_info());
            for wrong in [0, 250, LENGTH - 1] {
                let mut states = live.played.states.clone();
                states[wrong] += 1;
                assert_eq!(play(&open(), &states), [wrong as u32]);
            }
        }
    }
}

#[test]
fn a_seek_starts_from_a_key_frame_with_the_state_and_the_stand_ins_of_that_time() {
    for hub in each([Hub::Seated, Hub::Stepping]) {
        let world = recorded(hub, |it| {
            it.snapshots = true;
            it.key_frame_interval = 100;
        });
        let (live, late) = (&world.games[2], seat(&world, 3));
        for replay in both_recordings(&world) {
            let keys = &replay.info().key_frames;
            assert!(keys.len() >= 3, "{keys:?}");
            let session = Session::play_back(&replay, &live.config).unwrap();
            for &key in keys.iter().rev() {
                session.seek(key).unwrap();
                assert_eq!(session.step_frame().unwrap(), Step::Frame(key));
                let state = live.played.states[key as usize - 1];
                assert_eq!(*session.snapshot().unwrap(), state.to_le_bytes());
                let so_far = live.played.stand_ins[..=key as usize].iter().rev();
                let age = so_far.take_while(|seats| *seats >> late & 1 == 1).count();
                assert_eq!(session.input_age(key, late).unwrap().unwrap_or(0), age as u32);
                assert_eq!(play(&session, &live.played.states), [0; 0]);
                let [ours, theirs] = [&session, &live.session].map(|it| it.match_info().unwrap());
                assert_eq!(ours.digest, theirs.digest);
            }
        }
    }
}

#[test]
fn a_guest_that_loses_the_hub_keeps_a_replay_that_says_so() {
    let mut world = gathering(Hub::Polling, 2, |_| {});
    record(&world.games[1]);
    world.run_for(secs(3));
    world.games[0].crashed = true;
    world.run_for(secs(12));
    let info = recording(&world.games[1]).info().clone();
    assert_eq!(info.broke_off.map(|end| end.reason), Some(EndReason::HubLost));
    assert_eq!(info.frames as usize, world.games[1].frames());
}

#[test]
fn a_guest_that_comes_back_by_a_snapshot_records_from_there() {
    for hub in each_hub() {
        let mut world = under_way(hub, 3, |it| {
            it.allow_rejoin = true;
            it.snapshots = true;
        });
        world.games[3].crashed = true;
        world.run_for(secs(8));
        let new = world.rejoin(3, 0);
        record(&world.games[new]);
        wait_until_seated(&mut world, new);
        world.run_for(secs(2));
        let replay = recording(&world.games[new]);
        assert_eq!(replay.info().first_frame as usize, world.games[new].played.first);
        assert!(replay.frames().count() > 100);
        let session = Session::play_back(&replay, &world.games[1].config).unwrap();
        world.run_for(secs(1));
        assert_eq!(play(&session, &world.games[1].played.states), [0; 0]);
    }
}

#[test]
fn a_hub_that_does_not_step_gets_key_frames_from_its_guests() {
    let world = recorded(Hub::Polling, |it| {
        it.snapshots = true;
        it.key_frame_interval = 100;
    });
    assert!(both_recordings(&world).all(|replay| replay.info().key_frames.len() >= 3));
}
