use framelock::{DelayMode, Pacing, Push, Session, Step};
use framelock_sim::{Link, Match, config, ms, secs};

use crate::{fixed, hosted, join};

/// Two local players at a delay of 0, so that each frame shows the push before it.
fn offline() -> Session {
    let session = Session::new(&fixed(0, Pacing::Game)).unwrap();
    for seat in 0..2 {
        session.add_local_player(seat).unwrap();
    }
    session.connect().unwrap();
    session
}

fn tick(session: &Session) -> [u8; 2] {
    assert_eq!(session.push_held_input().unwrap(), Push::Stored);
    assert!(matches!(session.step_frame().unwrap(), Step::Frame(_)));
    [0, 1].map(|seat| {
        let mut input = [0; 2];
        session.frame_input(seat, &mut input).unwrap();
        input[0]
    })
}

#[test]
fn what_is_held_stays_and_what_is_tapped_shows_once() {
    let session = offline();
    assert_eq!(tick(&session), [0, 0]);
    session.set_held_input(0, &[1, 0]).unwrap();
    session.tap_input(0, &[2, 0]).unwrap();
    session.tap_input(0, &[4, 0]).unwrap();
    session.tap_input(1, &[8, 0]).unwrap();
    assert_eq!([tick(&session), tick(&session)], [[7, 8], [1, 0]]);
}

#[test]
fn a_tap_outlasts_a_push_that_is_ignored() {
    let session = offline();
    session.push_held_input().unwrap();
    session.tap_input(1, &[2, 0]).unwrap();
    assert_eq!(session.push_held_input().unwrap(), Push::Ignored);
    assert_eq!(session.step_frame().unwrap(), Step::Frame(0));
    assert_eq!(tick(&session), [0, 2]);
}

#[test]
fn input_of_another_size_or_machine_is_refused_and_that_for_nobody_is_dropped() {
    let mut world = hosted(&fixed(2, Pacing::Game), 1);
    join(&mut world, 0);
    world.games[1].session.tap_input(1, &[1, 0]).unwrap();
    world = world.started();
    let guest = &world.games[1].session;
    assert!(guest.set_held_input(1, &[1]).is_err() && guest.tap_input(0, &[1, 0]).is_err());
    guest.set_held_input(u32::MAX, &[1, 0]).unwrap();
}

#[test]
fn a_step_does_not_fail_for_a_seat_that_was_given_after_the_push() {
    let mut world = hosted(&fixed(2, Pacing::Game), 1);
    join(&mut world, 0);
    assert_eq!(world.games[1].session.push_held_input().unwrap(), Push::NotReady);
    world.games[1].busy_until = secs(9);
    world.run_for(secs(5));
    let guest = &world.games[1].session;
    assert_eq!((guest.local_player(0), guest.step_frame().unwrap()), (Some(1), Step::NotReady));
    assert!(guest.step_frame().is_err(), "the next tick has to push");
}

#[test]
fn a_late_spectator_is_behind_until_it_has_half_a_second_buffered() {
    let mut config = fixed(3, Pacing::Game);
    config.max_spectators = 1;
    let mut world = framelock_sim::Match::new(&config).over(Link::one_way_ms(10));
    world.run_for(secs(10));
    let spectator = world.add_game(&config, &[]);
    spectator.session.spectate_external(0).unwrap();
    spectator.busy_until = secs(12);
    world.run_for(ms(1900));
    let session = &world.games[2].session;
    while session.is_behind() {
        assert!(matches!(session.step_frame().unwrap(), Step::Frame(_)));
    }
    let info = session.match_info().unwrap();
    assert!(info.frames > 500 && info.buffered_frames == 30, "{info:?}");
    assert!(!world.games[0].session.is_behind());
}

#[test]
fn a_game_that_asks_first_builds_only_input_that_is_stored_and_keeps_its_speed() {
    for has_hub in [false, true] {
        for pacing in [Pacing::Game, Pacing::Tick, Pacing::Subframe] {
            let config = config(2, DelayMode::Adaptive, pacing);
            let link = Link::one_way_ms(30).with_jitter_ms(40).with_loss(0.1);
            let mut world =
                if has_hub { Match::with_hub(&config, true) } else { Match::new(&config) }
                    .over(link);
            for game in &mut world.games {
                game.noisy = true;
            }
            let mut world = world.started();
            world.run_for(secs(20));
            assert!(world.frames() > 1100, "{has_hub}, {pacing:?}: {}", world.frames());
            world.assert_agreement();
        }
    }
}
