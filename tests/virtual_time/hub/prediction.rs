//! Prediction with a hub. Each simulated game checks that every confirmed frame equals its last prediction.

use framelock::{Config, DelayMode};
use framelock_sim::{Link, Match, SteadyCommands, ms, secs};

use super::helpers::*;
use crate::PACINGS;
use crate::helpers::wait_until_seated;

fn predicting(config: &mut Config) {
    config.prediction_frames = 12;
    config.delay_mode = DelayMode::Fixed;
    config.delay_frames = 2;
}

#[test]
fn with_a_fixed_delay_the_controls_feel_the_same_near_and_far() {
    for (hub, pacing) in each(each_hub().zip(PACINGS)) {
        let mut world = gathering(hub, 3, |it| {
            predicting(it);
            it.pacing = pacing;
        });
        world.network.set_between(0, 1, Link::one_way_ms(5));
        world.network.set_between(0, 3, Link::one_way_ms(70));
        let mut world = world.started();
        world.run_for(secs(20));
        let [near, far] = [1, 3].map(|game| world.games[game].lag_stats.lag_ms());
        assert!((near - far).abs() < 4.0 && far < 50.0, "{near}, {far}");
        assert!(world.games[3].session.stats().redone_frames > 300);
        assert_undisturbed(&world, &[0, 1, 2, 3]);
        world.assert_agreement();
    }
}

#[test]
fn an_automatic_delay_is_lower_for_the_guest_that_predicts() {
    for mode in each([DelayMode::Variable, DelayMode::Dynamic, DelayMode::Adaptive]) {
        let mut config = hub_config(2);
        config.delay_mode = mode;
        let mut world = hosted(Hub::Polling, &config);
        join(&mut world);
        join_with(&mut world, |it| it.prediction_frames = 8);
        world.run_for(secs(6));
        assert_eq!(world.delays()[1..], [4, 1]);
        assert_undisturbed(&world, &[1, 2]);
    }
}

#[test]
fn a_guests_own_input_and_commands_are_rolled_back_when_they_come_late() {
    for (hub, decays) in each(each_hub().flat_map(|hub| [(hub, false), (hub, true)])) {
        let mut world = gathering(hub, 3, predicting);
        for (game, size) in world.games.iter_mut().zip([5, 20, 2000, 20]) {
            game.decays_predictions = decays;
            game.steady_commands = Some(SteadyCommands { size, per_second: 3 });
        }
        let mut world = world.started();
        world.network.set_between(0, 3, Link::one_way_ms(50).with_jitter_ms(150).with_loss(0.2));
        world.run_for(secs(6));
        outage(&mut world, 3, secs(2));
        block(&mut world, 2, ms(400));
        world.run_for(secs(4));
        assert!(stand_ins(&world, 3, 3) > 100);
        assert_play_on(&mut world, &[1, 2, 3]);
    }
}

#[test]
fn games_that_predict_go_through_a_pause_a_repair_a_return_and_a_rematch() {
    for hub in each_hub() {
        let mut world = under_way(hub, 3, |it| {
            predicting(it);
            it.allow_pause = true;
            it.allow_rejoin = true;
            it.snapshots = true;
            it.repair_desyncs = true;
        });
        for paused in [true, false] {
            let _ = world.games[1].session.set_paused(paused).unwrap();
            world.run_for(secs(1));
        }
        world.games[2].corrupt_from = Some(world.frames() + 30);
        world.run_for(secs(3));
        assert_eq!(world.games[2].played.loads.len(), 1);
        world.games[3].crashed = true;
        world.run_for(secs(1));
        let new = world.rejoin(3, 0);
        wait_until_seated(&mut world, new);
        assert_play_on(&mut world, &[1, 2, new]);
        world.games[2].corrupt_from = None;
        world.games[1].session.finish_match(framelock::COMING_FRAME).unwrap();
        assert!(world.run_until(secs(3), |it: &Match| it.games[new].earlier.len() == 1));
        assert_play_on(&mut world, &[1, 2, new]);
    }
}
