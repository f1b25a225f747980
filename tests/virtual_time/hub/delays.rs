//! Each guest's own delay, and how it gets back on time.

use std::time::Duration;

use framelock::{DelayMode, Event, Pacing};
use framelock_sim::{Link, Match, ms, secs};

use super::helpers::*;
use crate::PACINGS;
use crate::helpers::count;

const MODES: [DelayMode; 4] =
    [DelayMode::Fixed, DelayMode::Variable, DelayMode::Dynamic, DelayMode::Adaptive];

/// How many frames a press by this game takes to show on its own screen.
fn frames_to_show_a_press(world: &mut Match, game: usize) -> usize {
    let (own, before) = (seat(world, game), world.games[game].frames());
    let press = (before as u16 | 0x8000).to_le_bytes();
    world.games[game].pads[0].follow(move |_, input| input[..2].copy_from_slice(&press));
    world.run_for(ms(700));
    let inputs = world.games[game].inputs_of(own);
    inputs[before..].iter().position(|it| it[..2] == press).expect("it shows")
}

fn lead_over(world: &Match, game: usize) -> usize {
    world.games[1].frames().abs_diff(world.games[game].frames())
}

#[test]
fn on_a_steady_line_every_mode_and_pacing_has_a_delay_that_is_steady_to_the_frame() {
    for (mode, pacing) in each(MODES.into_iter().flat_map(|mode| PACINGS.map(|it| (mode, it)))) {
        let mut world = under_way(Hub::Seated, 2, |it| {
            it.delay_mode = mode;
            it.pacing = pacing;
        });
        world.network.set_all(Link::one_way_ms(29).with_jitter_ms(1));
        world.run_for(secs(3));
        let lags = [(); 10].map(|()| frames_to_show_a_press(&mut world, 1));
        let delay = world.delays()[1] as usize;
        let expected = if mode == DelayMode::Fixed { 6..=6 } else { 4..=5 };
        assert!(expected.contains(&delay), "{delay}");
        // Between ticks, a press may just miss a sample.
        let slack = usize::from(pacing == Pacing::Subframe);
        assert!(lags.iter().all(|lag| lag.abs_diff(delay) <= slack), "{lags:?} at {delay}");
        assert_eq!((world.stalled_ticks(), stand_ins(&world, 0, 1)), (0, 0));
        world.assert_agreement();
    }
}

#[test]
fn guests_of_four_modes_share_a_match_and_each_meets_a_bad_spell_in_its_own_way() {
    let mut world = hosted(Hub::Seated, &hub_config(9));
    for mode in MODES {
        join_with(&mut world, |it| it.delay_mode = mode);
    }
    for _ in 0..4 {
        join(&mut world);
    }
    let mut world = world.started();
    world.run_for(secs(2));
    assert_eq!(world.delays()[1..5], [6, 4, 4, 4]);
    for guest in 1..5 {
        world.network.set_between(0, guest, Link::one_way_ms(80));
    }
    world.run_for(secs(10));
    let during = world.delays();
    assert!(during[1..3] == [6, 4] && during[3] >= 7 && during[4] >= 10, "{during:?}");
    world.network.set_all(Link::one_way_ms(30));
    world.run_for(secs(40));
    assert_eq!(world.delays()[1..5], [6, 4, during[3], 4]);
    assert_undisturbed(&world, &[0, 5, 6, 7, 8]);
    world.assert_agreement();
}

#[test]
fn beyond_the_largest_delay_input_is_played_late_at_full_speed() {
    for mode in each(MODES) {
        let mut world = gathering(Hub::Seated, 2, |it| {
            it.delay_mode = mode;
            it.max_delay_frames = 6;
        });
        world.network.set_between(0, 2, Link::one_way_ms(150));
        let mut world = world.started();
        world.run_for(secs(5));
        let before = world.games[2].frames();
        world.run_for(secs(5));
        assert!(world.games[2].frames() - before >= 298 && world.delays()[2] == 6);
        assert!((18..=21).contains(&frames_to_show_a_press(&mut world, 2)));
        assert_undisturbed(&world, &[0, 1]);
        world.assert_agreement();
    }
}

#[test]
fn a_delay_that_a_guest_asks_for_is_its_own() {
    for mode in each(MODES) {
        let mut world = under_way(Hub::Polling, 3, |it| it.delay_mode = mode);
        for delay in [12, 7] {
            world.games[3].session.set_delay(delay).unwrap();
            world.run_for(secs(6));
            assert!(world.games[3].saw(Event::DelayChanged(delay)));
            assert_eq!(frames_to_show_a_press(&mut world, 3), delay as usize);
        }
        assert_undisturbed(&world, &[1, 2]);
        world.assert_agreement();
    }
}

#[test]
fn a_held_delay_stays_until_it_is_released() {
    let mut world = under_way(Hub::Seated, 2, |_| {});
    world.games[2].session.hold_delay(true);
    world.network.set_between(0, 2, Link::one_way_ms(80));
    world.run_for(secs(8));
    assert_eq!(count(&world.games[2], |it| matches!(it, Event::DelayChanged(_))), 0);
    world.games[2].session.hold_delay(false);
    world.run_for(secs(8));
    assert!(world.delays()[2] >= 10);
}

#[test]
fn a_stick_that_never_rests_is_back_on_time_after_a_spike() {
    for has_mask in each([true, false]) {
        let mut world = gathering(Hub::Seated, 2, |it| it.input_size = 6);
        world.games[2].noisy = true;
        if has_mask {
            world.games[2].session.set_analog_mask(&[0, 0, 255, 255, 255, 255]).unwrap();
        }
        let mut world = world.started();
        world.run_for(secs(5));
        world.network.set_one_way(2, 0, Link::one_way_ms(400));
        world.run_for(ms(500));
        world.network.set_all(Link::one_way_ms(30));
        world.run_for(secs(20));
        assert!(frames_to_show_a_press(&mut world, 2) <= 5, "{:?}", world.delays());
        world.assert_agreement();
    }
}

#[test]
fn a_long_stall_is_made_up_in_a_leap() {
    for pacing in each(PACINGS) {
        let mut world = under_way(Hub::Seated, 2, |it| {
            it.pacing = pacing;
            it.delay_mode = DelayMode::Variable;
        });
        outage(&mut world, 2, ms(600));
        assert!(lead_over(&world, 2) > 30);
        world.run_for(ms(400));
        assert!(lead_over(&world, 2) <= 4, "{}", lead_over(&world, 2));
        assert_play_on(&mut world, &[1, 2]);
    }
}

#[test]
fn a_short_stall_is_made_up_within_two_percent_of_speed() {
    let mut world = under_way(Hub::Seated, 2, |it| it.delay_mode = DelayMode::Variable);
    outage(&mut world, 2, ms(80));
    world.run_for(ms(200));
    assert!(lead_over(&world, 2) >= 3);
    let (mut last, mut shortest) = (None, Duration::MAX);
    for _ in 0..400 {
        let frames = world.games[2].frames();
        world.run_until(secs(1), |it| it.games[2].frames() > frames);
        if let Some(last) = last.replace(world.now) {
            shortest = shortest.min(world.now - last);
        }
    }
    assert!(shortest >= (secs(1) / 60).mul_f64(0.98) && lead_over(&world, 2) <= 1, "{shortest:?}");
}

#[test]
fn clocks_that_drift_apart_cost_no_stall_and_no_stand_in() {
    for pacing in each([Pacing::Tick, Pacing::Subframe]) {
        let mut world = gathering(Hub::Polling, 2, |it| it.pacing = pacing);
        world.games[1].clock_rate = 1.0002;
        world.games[2].clock_rate = 0.9998;
        let mut world = world.started();
        world.run_for(secs(120));
        assert_eq!(world.stalled_ticks(), 0);
        assert_eq!([1, 2].map(|game| stand_ins(&world, 1, game)), [0, 0]);
        assert!(world.delays()[1..].iter().all(|delay| *delay <= 5));
    }
}

#[test]
fn a_delay_that_comes_down_needs_no_stand_in() {
    for pacing in each(PACINGS) {
        let mut world = under_way(Hub::Seated, 2, |it| it.pacing = pacing);
        world.network.set_between(0, 2, Link::one_way_ms(80));
        world.run_for(secs(6));
        world.network.set_all(Link::one_way_ms(30));
        let before = stand_ins(&world, 1, 2);
        world.run_for(secs(30));
        assert!(world.delays()[2] <= 5);
        assert_eq!(stand_ins(&world, 1, 2), before);
    }
}

#[test]
fn one_outage_that_no_delay_covers_does_not_raise_the_delay_for_long() {
    let mut world = under_way(Hub::Seated, 2, |_| {});
    outage(&mut world, 2, secs(5));
    world.run_for(secs(3));
    assert!(world.delays()[2] <= 6, "{:?}", world.delays());
}
