use framelock::{Config, DelayMode, Pacing, Push, Session, State, Step};
use framelock_sim::{Link, Match, config, ms, secs};

use crate::{PACINGS, fixed};

fn offline(config: &Config) -> Session {
    let session = Session::new(config).unwrap();
    for seat in 0..config.player_count {
        session.add_local_player(seat).unwrap();
    }
    session.connect().unwrap();
    session
}

/// Each game presses 1, 2, 3 and so on, one value per stored sample. Returns seat 0's frames.
fn frames_of_a_counting_player(mut world: Match) -> Vec<u8> {
    let session_started = |world: &Match| world.games[0].session.state() == State::Running;
    assert!(world.run_until(secs(5), session_started));
    world.games[0].pads[0]
        .follow(|now, input| input[0] = (now.as_micros() * 60 / 1_000_000) as u8 | 128);
    world.run_until(secs(5), |world| world.frames() >= 9);
    let first = world.games[0].stored[0][0];
    let inputs = world.games[0].inputs_of(0);
    inputs[..9].iter().map(|input| if input[0] == 0 { 0 } else { input[0] - first + 1 }).collect()
}

#[test]
fn input_takes_effect_a_delay_later_and_frames_before_it_are_zeros() {
    let world = Match::new(&fixed(5, Pacing::Game)).over(Link::one_way_ms(20));
    assert_eq!(frames_of_a_counting_player(world), [0, 0, 0, 0, 0, 1, 2, 3, 4]);
}

#[test]
fn offline_play_has_the_same_input_timing_as_online_in_every_mode() {
    for mode in [DelayMode::Fixed, DelayMode::Variable, DelayMode::Dynamic] {
        let mut config = config(2, mode, Pacing::Game);
        config.delay_frames = 5;
        let session = offline(&config);
        let frames = (0..9).map(|frame| {
            for seat in 0..2 {
                assert_eq!(session.push_local_input(seat, &[frame + 1, 0]).unwrap(), Push::Stored);
            }
            assert_eq!(session.step_frame().unwrap(), Step::Frame(frame.into()));
            let mut input = [9; 2];
            assert!(session.frame_input(1, &mut input).unwrap());
            input[0]
        });
        assert_eq!(frames.collect::<Vec<_>>(), [0, 0, 0, 0, 0, 1, 2, 3, 4]);
    }
}

#[test]
fn a_second_push_for_one_frame_is_ignored() {
    let session = offline(&fixed(0, Pacing::Game));
    for seat in 0..2 {
        assert_eq!(session.push_local_input(seat, &[1, 1]).unwrap(), Push::Stored);
        assert_eq!(session.push_local_input(seat, &[2, 2]).unwrap(), Push::Ignored);
    }
    assert_eq!(session.step_frame().unwrap(), Step::Frame(0));
    let mut input = [0; 2];
    session.frame_input(0, &mut input).unwrap();
    assert_eq!(input, [1, 1]);
}

#[test]
fn pushing_through_a_30_second_stall_overwrites_nothing() {
    for pacing in PACINGS {
        let mut config = fixed(4, pacing);
        config.disconnect_timeout = None;
        let mut world = Match::new(&config).over(Link::one_way_ms(30)).started();
        world.network.set_all(Link::dead());
        world.run_for(secs(1));
        let frames = world.frames();
        let stored = world.games[0].stored.len();
        world.run_for(secs(29));
        assert!(world.games[0].session.is_stalled());
        assert_eq!(world.games[0].session.push_local_input(0, &[7, 7]).unwrap(), Push::Ignored);
        assert_eq!((world.frames(), world.games[0].stored.len()), (frames, stored));

        world.network.set_all(Link::one_way_ms(30));
        world.run_for(secs(2));
        assert!(world.frames() > frames + 110);
        world.assert_agreement();
    }
}

#[test]
fn is_stalled_clears_when_the_input_lands_without_another_step() {
    let mut world = Match::new(&fixed(2, Pacing::Game)).over(Link::one_way_ms(10)).started();
    world.network.set_one_way(1, 0, Link::dead());
    assert!(world.run_until(secs(1), |world| world.games[0].session.is_stalled()));
    world.games[0].busy_until = secs(100);
    world.network.set_all(Link::one_way_ms(10));
    world.run_for(ms(100));
    assert!(!world.games[0].session.is_stalled());
}

#[test]
fn one_machine_can_hold_several_seats() {
    let config = config(5, DelayMode::Variable, Pacing::Tick);
    let mut world = Match::seated(1, &[config.clone(), config], &[&[1, 4][..], &[0, 2, 3]])
        .over(Link::one_way_ms(30).with_loss(0.05));
    world.run_for(secs(6));
    assert!(world.frames() > 240);
    assert_ne!(world.games[0].inputs_of(2), world.games[0].inputs_of(3));
    world.assert_agreement();
}

#[test]
fn the_extremes_of_input_size_and_delay_play() {
    for (input_size, delay) in [(0, 3), (1, 0), (1024, 60)] {
        let mut config = fixed(delay, Pacing::Tick);
        config.input_size = input_size;
        let mut world = Match::new(&config).over(Link::one_way_ms(2)).started();
        world.run_for(secs(4));
        assert!(world.frames() > 200, "{input_size} bytes at delay {delay}");
        world.assert_agreement();
    }
}

#[test]
fn nothing_changes_when_every_counter_wraps() {
    // Sequence numbers wrap after 512 datagrams, timestamps after 268 s, positions after 256
    // frames, and the pad's own count is left to show that no input slips.
    let mut world = Match::new(&fixed(3, Pacing::Tick)).over(Link::one_way_ms(40));
    world.games[1].clock_rate = 1.0001;
    world.run_for(secs(1200));
    assert!(world.frames() > 1 << 16);
    assert_eq!(world.stalled_ticks(), 0);
    let stats = world.games[0].session.stats();
    assert_eq!((stats.bad_datagrams, stats.loss_percent), (0, 0.0));
    assert!(stats.round_trip.abs_diff(ms(80)) < ms(1));
    world.assert_agreement();
}

#[test]
fn a_start_between_push_and_step_is_no_error() {
    let mut config = fixed(2, Pacing::Game);
    config.auto_ready = false;
    let session = offline(&config);
    for seat in 0..2 {
        assert_eq!(session.push_local_input(seat, &[0, 0]).unwrap(), Push::NotReady);
    }
    session.set_ready(true);
    assert_eq!(session.step_frame().unwrap(), Step::NotReady);
}
