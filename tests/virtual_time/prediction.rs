//! Every simulated game that predicts checks on each frame that `first_changed` is exact, and that
//! the confirmed frame equals its last prediction.

use std::time::Duration;

use framelock::{
    Clock, Config, DelayMode, EndReason, ErrorKind, Event, Pacing, Predict, Session, Step,
    Transport,
};
use framelock_sim::{Link, Match, config, ms, secs};

use crate::helpers::{assert_play_on, count, frozen, rejoinable, under_way, wait_until_seated};
use crate::{PACINGS, ending};

fn predicting(mode: DelayMode, pacing: Pacing) -> Config {
    let mut config = config(2, mode, pacing);
    config.prediction_frames = 8;
    config.delay_frames = 2;
    config
}

fn played(config: &Config, link: Link) -> Match {
    let mut world = Match::new(config).over(link).started();
    world.run_for(secs(30));
    world.assert_agreement();
    world
}

#[test]
fn with_a_fixed_delay_the_controls_feel_the_same_on_every_link() {
    for pacing in PACINGS {
        let links = [Link::one_way_ms(5), Link::one_way_ms(70).with_jitter_ms(30).with_loss(0.05)];
        let [near, far] = links.map(|link| played(&predicting(DelayMode::Fixed, pacing), link));
        let [ours, theirs] = [&near, &far].map(|it| it.games[0].lag_stats.lag_ms());
        assert!(
            (ours - theirs).abs() < 1.5 && far.stalled_ticks() == 0,
            "{pacing:?}: {ours}, {theirs}"
        );
        assert_eq!(near.games[0].session.stats().redone_frames, 0);
        let stats = far.games[0].session.stats();
        assert!(stats.redone_frames > 300 && (2..=8).contains(&stats.unsure_frames), "{stats:?}");
    }
}

#[test]
fn the_automatic_modes_take_the_least_delay_at_which_the_window_rarely_fills() {
    let modes = [DelayMode::Variable, DelayMode::Dynamic, DelayMode::Adaptive];
    for (mode, pacing) in modes.into_iter().flat_map(|mode| PACINGS.map(|pacing| (mode, pacing))) {
        for (one_way_ms, delays) in [(40, 1..=1), (190, 4..=5)] {
            let world = played(&predicting(mode, pacing), Link::one_way_ms(one_way_ms));
            assert!(
                delays.contains(&world.delays()[0]),
                "{mode:?}, {pacing:?}: {:?}",
                world.delays()
            );
            assert!(frozen(&world, 0) <= ms(50), "{mode:?}, {pacing:?}");
        }
    }
}

#[test]
fn a_peer_that_does_not_predict_gets_the_delay_that_it_needs() {
    let config = predicting(DelayMode::Adaptive, Pacing::Tick);
    let mut plain = config.clone();
    plain.prediction_frames = 0;
    let mut world = Match::seeded(1, &[config, plain]).over(Link::one_way_ms(60)).started();
    assert_play_on(&mut world, &[0, 1]);
    assert_eq!((world.delays(), world.stalled_ticks()), (vec![4, 4], 0));
}

#[test]
fn an_outage_fills_the_window_and_then_stalls_and_the_peers_get_back_into_step() {
    for pacing in PACINGS {
        let mut world = played(&predicting(DelayMode::Fixed, pacing), Link::one_way_ms(20));
        world.network.set_one_way(1, 0, Link::dead());
        world.run_for(secs(1));
        let session = &world.games[0].session;
        assert!(session.is_stalled() && session.stats().unsure_frames == 8);
        assert_eq!(session.stats().waiting_for.map(|(peer, _)| peer), Some(1));
        world.network.set_all(Link::one_way_ms(20));
        world.run_for(secs(10));
        assert_play_on(&mut world, &[0, 1]);
        assert!(
            world.games.iter().all(|game| game.session.stats().unsure_frames <= 1),
            "{pacing:?}"
        );
    }
}

#[test]
fn sixteen_peers_predict_through_commands_and_a_drop_out() {
    let mut world = under_way(16, |it| {
        it.prediction_frames = 8;
        it.disconnect_timeout = Some(secs(1));
    });
    for turn in 0..32 {
        let _ = world.games[turn % 16]
            .session
            .send_command(turn as u32 % 16, &vec![7; turn * 50])
            .unwrap();
        world.run_for(ms(10));
    }
    world.games[15].crashed = true;
    world.run_for(secs(1));
    assert_play_on(&mut world, &Vec::from_iter(0..15));
    assert!(world.games[0].played.commands.len() >= 30);
}

#[test]
fn frames_shown_beyond_a_pause_or_a_finish_are_taken_back() {
    let mut world = under_way(2, |it| {
        it.prediction_frames = 8;
        it.allow_pause = true;
    });
    world.network.set_all(Link::one_way_ms(100));
    let _ = world.games[0].session.set_paused(true).unwrap();
    world.run_for(secs(2));
    assert_eq!(world.games[0].frames(), world.games[1].frames());
    assert!(world.games.iter().all(|it| it.session.stats().unsure_frames == 0));
    let _ = world.games[1].session.set_paused(false).unwrap();
    assert_play_on(&mut world, &[0, 1]);
    let length = world.games[0].frames() + 60;
    for game in &mut world.games {
        game.match_length = Some(length);
    }
    assert!(world.run_until(secs(5), |it| it.games.iter().all(|game| !game.earlier.is_empty())));
    assert!(world.games.iter().all(|game| game.earlier[0].frames() == length));
}

#[test]
fn input_that_never_comes_for_the_frames_before_a_pause_is_a_stall_like_any_other() {
    for pacing in PACINGS {
        let mut world = under_way(2, |it| {
            it.prediction_frames = 30;
            it.allow_pause = true;
            it.pacing = pacing;
            it.stall_timeout = Some(secs(2));
        });
        world.games[1].busy_until = world.now + secs(60);
        world.run_for(ms(100));
        let _ = world.games[0].session.set_paused(true).unwrap();
        world.run_for(secs(4));
        assert_eq!(ending(&world.games[0]), Some((EndReason::StalledTooLong, 1)));
    }
}

#[test]
fn a_rejoiner_a_spectator_and_a_repair_run_the_same_loop() {
    for players in [2, 3] {
        let mut world = rejoinable(players, |it| {
            it.prediction_frames = 8;
            it.max_spectators = 1;
            it.snapshots = true;
            it.repair_desyncs = true;
        });
        let config = world.games[0].config.clone();
        world.add_game(&config, &[]).session.spectate_external(0).unwrap();
        world.games[1].crashed = true;
        let new = world.rejoin(1, 0);
        wait_until_seated(&mut world, new);
        world.games[new].corrupt_from = Some(world.games[new].frames() + 30);
        world.run_for(secs(2));
        assert_play_on(
            &mut world,
            &Vec::from_iter((0..players as usize).filter(|it| *it != 1).chain([new])),
        );
        assert_eq!(world.games[new].played.loads.len(), 2);
        assert_eq!(count(&world.games[0], |it| matches!(it, Event::Desync { .. })), 1);
        assert!(world.games[new - 1].frames() + 60 > world.games[0].frames());
    }
}

#[test]
fn the_window_can_be_closed_and_opened_during_a_match() {
    let mut world = played(&predicting(DelayMode::Adaptive, Pacing::Tick), Link::one_way_ms(60));
    for (frames, delay) in [(0, 4), (8, 1)] {
        for game in &world.games {
            game.session.set_prediction_frames(frames).unwrap();
        }
        world.run_for(secs(3));
        assert_play_on(&mut world, &[0, 1]);
        assert_eq!(world.delays(), [delay; 2]);
    }
    assert_eq!(
        world.games[0].session.set_prediction_frames(9).unwrap_err().kind(),
        ErrorKind::Argument
    );
}

fn offline(change: impl FnOnce(&mut Config)) -> Session {
    let mut config = Config::new(1, 1);
    config.transport = Transport::External;
    config.clock = Clock::Manual;
    config.prediction_frames = 4;
    change(&mut config);
    let session = Session::new(&config).unwrap();
    session.add_local_player(0).unwrap();
    session.connect().unwrap();
    session.set_time(Duration::from_secs(1)).unwrap();
    session
}

fn predict(session: &Session, input: u8) -> Result<Predict, framelock::Error> {
    session.push_local_input(0, &[input]).unwrap();
    session.predict_frame()
}

/// Plays with a ring of saved states, which from frame 20 on `leaks` a counter that is not saved.
fn first_rollback_mismatch(leaks: bool) -> Option<Event> {
    let session = offline(|it| it.check_prediction = true);
    let mut states = vec![0u64];
    let mut runs = 0;
    let mut input = [0];
    for tick in 0..40 {
        let Predict::Frame(it) = predict(&session, tick).unwrap() else { panic!("tick {tick}") };
        assert_eq!(it.frame - it.first_changed, u32::from(tick.min(4)));
        states.truncate(it.first_changed as usize + 1);
        for frame in it.frames() {
            session.predicted_input(frame, 0, &mut input).unwrap();
            runs += u64::from(leaks && frame >= 20);
            let leak = if frame >= 20 { runs } else { 0 };
            states.push(states[frame as usize] + u64::from(input[0]) + leak);
            session.set_predicted_checksum(frame, states[frame as usize + 1]).unwrap();
        }
        while let Step::Frame(frame) = session.step_frame().unwrap() {
            session.set_checksum(states[frame as usize + 1]).unwrap();
        }
    }
    std::iter::from_fn(|| session.poll_event()).find(|it| matches!(it, Event::RedoDiffers(_)))
}

#[test]
fn the_check_mode_finds_the_first_frame_that_a_faulty_save_spoils() {
    assert_eq!([false, true].map(first_rollback_mismatch), [None, Some(Event::RedoDiffers(20))]);
}

#[test]
fn mistakes_get_clear_errors_and_change_nothing() {
    let text = |error: framelock::Error| error.to_string();
    assert!(
        text(predict(&offline(|it| it.prediction_frames = 0), 0).unwrap_err())
            .contains("prediction is off")
    );
    let session = offline(|_| {});
    assert!(text(session.step_frame().unwrap_err()).contains("predict once a tick"));
    assert!(
        text(session.predicted_input(0, 0, &mut [0]).unwrap_err())
            .contains("no frame is predicted")
    );
    assert!(text(session.predict_frame().unwrap_err()).contains("no input was pushed"));
    for tick in 0..31 {
        assert!(matches!(predict(&session, tick), Ok(Predict::Frame(_))));
    }
    assert!(text(predict(&session, 0).unwrap_err()).contains("not being stepped"));
    assert!(text(session.predicted_input(31, 0, &mut [0]).unwrap_err()).contains("from 0 to 30"));
    for frame in 0..31 {
        assert_eq!(session.step_frame().unwrap(), Step::Frame(frame));
    }
    assert_eq!(session.step_frame().unwrap(), Step::NotReady);
    assert!(session.predicted_input(0, 0, &mut [0]).unwrap());
    assert!(matches!(predict(&session, 0), Ok(Predict::Frame(it)) if it.frame == 31));
}

#[test]
fn the_tick_scale_adds_up_to_the_time_that_the_ticks_took() {
    let mut world = under_way(2, |it| it.allow_speed = true);
    let _ = world.games[0].session.set_speed(200).unwrap();
    world.run_for(secs(1));
    let since = world.now;
    let mut sum = 0.0;
    for _ in 0..600 {
        sum += f64::from(world.games[0].session.tick_scale()) / 60.0;
        let frames = world.games[0].frames();
        world.run_until(secs(1), |it| it.games[0].frames() > frames);
    }
    assert!(
        (sum - (world.now - since).as_secs_f64()).abs() < 0.01 && (sum - 5.0).abs() < 0.08,
        "{sum}"
    );
}

#[test]
fn an_inputs_age_counts_the_frames_since_the_last_real_one() {
    let mut world = Match::new(&predicting(DelayMode::Fixed, Pacing::Tick))
        .over(Link::one_way_ms(100))
        .started();
    world.run_for(secs(1));
    let session = &world.games[0].session;
    let (first, predicted) = (world.games[0].frames() as u32, session.stats().unsure_frames);
    let ages = |player| {
        Vec::from_iter((first..first + predicted).map(|it| session.input_age(it, player).unwrap()))
    };
    assert!(predicted >= 4);
    assert_eq!(ages(0), vec![Some(0); predicted as usize]);
    assert_eq!(ages(1), Vec::from_iter((1..=predicted).map(Some)));
    assert_eq!(session.input_age(first + predicted, 1).unwrap_err().kind(), ErrorKind::Argument);
}

#[test]
fn a_frame_whose_age_was_used_is_run_again_even_if_its_prediction_was_right() {
    let [plain, decaying] = [false, true].map(|decays| {
        let mut world =
            Match::new(&predicting(DelayMode::Fixed, Pacing::Tick)).over(Link::one_way_ms(100));
        world.games[0].decays_predictions = decays;
        world.games[1].pads[0].follow(|_, input| input.fill(0));
        world.run_for(secs(5));
        world.games[0].session.stats().redone_frames
    });
    assert!(plain == 0 && decaying > 500, "{plain}, {decaying}");
}

#[test]
fn without_prediction_the_frame_just_stepped_has_an_age_of_zero() {
    let world = under_way(2, |_| {});
    let (session, frame) = (&world.games[0].session, world.games[0].frames() as u32 - 1);
    assert_eq!(session.input_age(frame, 1).unwrap(), Some(0));
    assert_eq!(session.input_age(frame + 1, 1).unwrap_err().kind(), ErrorKind::Argument);
}
