use framelock::{DelayMode, Event, Pacing};
use framelock_sim::{Link, Match, config, ms, secs};

use crate::{PACINGS, fixed};

fn set_everywhere(world: &Match, frames: u32) {
    for game in &world.games {
        game.session.set_delay(frames).unwrap();
    }
}

#[test]
fn going_2_8_1_under_loss_keeps_every_press() {
    for pacing in PACINGS {
        let mut world =
            Match::new(&fixed(2, pacing)).over(Link::one_way_ms(8).with_loss(0.2)).started();
        for frames in [8, 1, 8, 1] {
            set_everywhere(&world, frames);
            world.run_for(secs(3));
            assert_eq!(world.delays(), [frames; 2]);
        }
        // The inputs themselves have come down too, not just the figure.
        world.games[0].lag_stats = Default::default();
        world.network.set_all(Link::one_way_ms(2));
        world.run_for(secs(10));
        assert!(world.games[0].lag_stats.lag_ms() < 28.0);
        world.assert_agreement();
    }
}

#[test]
fn going_up_down_and_up_within_20_ms_keeps_every_press() {
    for (seed, pacing) in (0..30).zip(PACINGS.into_iter().cycle()) {
        let link =
            Link { reorders: true, ..Link::one_way_ms(20).with_loss(0.1).with_jitter_ms(20) };
        let mut world =
            Match::seeded(seed, &[fixed(3, pacing), fixed(3, pacing)]).over(link).started();
        for _ in 0..10 {
            for frames in [9, 1, 6] {
                world.games[0].session.set_delay(frames).unwrap();
                world.run_for(ms(7));
            }
            world.run_for(ms(400));
        }
        assert_eq!(world.delays(), [6, 6]);
        world.assert_agreement();
    }
}

#[test]
fn one_peer_can_bound_the_delay_for_both() {
    let mut world = Match::new(&config(2, DelayMode::Adaptive, Pacing::Tick))
        .over(Link::one_way_ms(40))
        .started();
    for (min, max, delay) in [(7, 9, 7), (1, 15, 3), (2, 2, 2)] {
        world.games[1].session.set_delay_bounds(min, max).unwrap();
        world.run_for(secs(2));
        assert_eq!(world.delays(), [delay; 2]);
    }
    assert!(world.games[1].session.set_delay_bounds(5, 4).is_err());
    assert!(world.games[1].session.set_delay(61).is_err());
    assert_eq!(world.delays(), [2, 2]);
}

#[test]
fn changes_wait_until_every_hold_is_released() {
    for mode in [DelayMode::Dynamic, DelayMode::Adaptive] {
        let mut world = Match::new(&config(2, mode, Pacing::Tick)).over(Link::one_way_ms(20));
        world.games[0].session.hold_delay(true);
        world.run_for(secs(2));
        world.games[1].session.hold_delay(true);
        world.network.set_all(Link::one_way_ms(90));
        world.run_for(secs(5));
        world.games[0].session.hold_delay(false);
        world.run_for(secs(5));
        let changed = |(_, event): &(_, Event)| matches!(event, Event::DelayChanged(_));
        assert!(!world.games.iter().any(|game| game.events.iter().any(changed)));
        assert_eq!(world.delays(), [2, 2]);

        world.games[1].session.hold_delay(false);
        world.run_for(secs(1));
        assert_eq!(world.delays(), [6, 6], "{mode:?}");
        world.assert_agreement();
    }
}

/// The frames between a press and its effect, after the delay has gone from 10 to 2.
fn delay_felt_with_a_noisy_stick(analog_mask: [u8; 2]) -> usize {
    let mut world = Match::new(&fixed(10, Pacing::Tick)).started();
    world.games[0].session.set_analog_mask(&analog_mask).unwrap();
    let mut noise = 0u8;
    world.games[0].pads[0].follow(move |now, input| {
        noise = noise % 7 + 1;
        input.copy_from_slice(&[u8::from(now >= secs(3)), noise]);
    });
    world.run_for(ms(100));
    set_everywhere(&world, 2);
    world.run_for(secs(3) - world.now);
    let pressed_before = world.games[0].frames();
    world.run_for(secs(1));
    world.games[0].inputs_of(0)[pressed_before..].iter().position(|input| input[0] == 1).unwrap()
}

#[test]
fn a_noisy_stick_keeps_the_delay_high_unless_it_is_marked_as_analog() {
    assert_eq!(delay_felt_with_a_noisy_stick([0, 0]), 10);
    assert_eq!(delay_felt_with_a_noisy_stick([0, 0xff]), 2);
}

/// Both buttons go through `states`, 60 ms each, within a stall. Returns what the frames show.
fn shown_after_a_stall(latch_mask: u8, before: u8, states: &'static [u8]) -> Vec<u8> {
    let mut world = Match::new(&fixed(2, Pacing::Game));
    world.games[0].session.set_latch_mask(&[latch_mask, 0]).unwrap();
    world.games[0].pads[0].follow(move |now, input| {
        let index = now.checked_sub(ms(2200)).map(|since| since.as_millis() as usize / 60);
        input[0] = index.map_or(before, |index| states[index.min(states.len() - 1)]);
    });
    world.run_for(secs(2));
    world.network.set_all(Link::dead());
    world.run_for(secs(1));
    world.network.set_all(Link::default());
    world.run_for(secs(1));
    let mut shown: Vec<u8> =
        world.games[1].inputs_of(0)[2..].iter().map(|input| input[0]).collect();
    shown.dedup();
    shown
}

#[test]
fn a_tap_within_a_stall_is_seen_once_if_its_bit_is_latched() {
    assert_eq!(shown_after_a_stall(0, 0, &[3, 0]), [0]);
    assert_eq!(shown_after_a_stall(1, 0, &[3, 0]), [0, 1, 0]);
    assert_eq!(shown_after_a_stall(1, 0, &[1]), [0, 1]);
    assert_eq!(shown_after_a_stall(1, 1, &[1, 0]), [1, 0]);
    assert_eq!(shown_after_a_stall(1, 1, &[0, 1, 0]), [1, 0, 1, 0]);
}
