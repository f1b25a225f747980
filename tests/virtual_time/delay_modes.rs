use framelock::{DelayMode, Event, Pacing};
use framelock_sim::{Link, Match, Probe, config, ms, secs};

use crate::{PACINGS, fixed, variable};

#[test]
fn variable_delay_is_four_frames_at_100_ms_round_trip() {
    for pacing in PACINGS {
        let mut world = Match::new(&variable(pacing)).over(Link::one_way_ms(50));
        world.run_for(secs(5));
        assert_eq!(world.delays(), [4, 4]);
        assert_eq!(world.stalled_ticks(), 0);
    }
}

#[test]
fn delay_4_never_stalls_at_100_ms_whatever_the_phase_between_the_ticks() {
    for phase_us in (0..16_667).step_by(500) {
        let mut world = Match::new(&fixed(4, Pacing::Game)).over(Link::one_way_ms(50));
        world.games[0].next_loop_at = ms(0);
        world.games[1].next_loop_at = ms(phase_us) / 1000;
        world.run_for(secs(5));
        assert!(world.frames() > 200);
        assert_eq!(world.stalled_ticks(), 0, "at a phase of {phase_us} µs");
    }
}

#[test]
fn the_larger_of_two_fixed_delays_holds() {
    for asked in [[4, 6], [6, 4]] {
        let world = Match::seeded(1, &asked.map(|delay| fixed(delay, Pacing::Game))).started();
        assert_eq!(world.delays(), [6, 6]);
        assert!(world.games.iter().all(|game| game.saw(Event::MatchStarted(6))));
    }
}

#[test]
fn a_fixed_delay_ignores_the_bounds_of_the_automatic_modes() {
    assert_eq!(Match::new(&fixed(20, Pacing::Game)).started().delays(), [20, 20]);
}

#[test]
fn variable_delay_keeps_to_the_tightest_bounds() {
    let mut configs = [variable(Pacing::Tick), variable(Pacing::Tick)];
    configs[1].max_delay_frames = 3;
    assert_eq!(Match::seeded(1, &configs).over(Link::one_way_ms(90)).started().delays(), [3, 3]);
    configs[0].min_delay_frames = 5;
    configs[1].max_delay_frames = 5;
    assert_eq!(Match::seeded(1, &configs).started().delays(), [5, 5]);
}

#[test]
fn variable_delay_allows_for_jitter_and_loss_but_not_for_one_outlier() {
    let delay = |link| Match::new(&variable(Pacing::Tick)).over(link).started().delays()[0];
    assert_eq!(delay(Link::one_way_ms(29)), 2);
    assert_eq!(delay(Link::one_way_ms(29).with_loss(0.1)), 3);
    assert_eq!(delay(Link::one_way_ms(20).with_jitter_ms(22)), 3);
    let spike = [(0, 29), (500, 300), (505, 29)]
        .map(|(sent, delay)| Probe { sent: ms(sent), delay: Some(ms(delay)) });
    assert!(delay(Link { reorders: true, ..Link::recorded(spike) }) <= 3);
}

#[test]
fn variable_delay_stays_put_when_the_link_worsens() {
    let mut world = Match::new(&variable(Pacing::Tick)).over(Link::one_way_ms(20)).started();
    world.network.set_all(Link::one_way_ms(80));
    world.run_for(secs(5));
    assert_eq!(world.delays(), [2, 2]);
    assert!(world.stalled_ticks() > 0);
}

fn dynamic_match(pacing: Pacing) -> Match {
    let mut world = Match::new(&config(2, DelayMode::Dynamic, pacing)).over(Link::one_way_ms(50));
    world.run_for(secs(3));
    assert_eq!(world.delays(), [4, 4]);
    world
}

#[test]
fn dynamic_delay_grows_by_the_frames_waited_and_never_shrinks() {
    let mut world = dynamic_match(Pacing::Tick);
    // Four frames are 66.7 ms, so both sides wait 2.3 frames; their proposals do not add up.
    world.network.set_all(Link::one_way_ms(105));
    world.run_for(secs(3));
    assert_eq!(world.delays(), [7, 7]);
    assert!(world.games.iter().all(|game| game.saw(Event::DelayChanged(7))));

    let stalled = world.stalled_ticks();
    world.run_for(secs(5));
    world.network.set_all(Link::one_way_ms(10));
    world.run_for(secs(10));
    assert_eq!((world.delays(), world.stalled_ticks()), (vec![7, 7], stalled));
    world.assert_agreement();
}

#[test]
fn dynamic_delay_stops_at_its_maximum() {
    for pacing in PACINGS {
        let mut world = dynamic_match(pacing);
        world.network.set_all(Link::one_way_ms(350));
        world.run_for(secs(5));
        assert_eq!(world.delays(), [15, 15]);
    }
}

#[test]
fn dynamic_delay_does_not_grow_for_a_game_that_hitches_or_an_outage() {
    for pacing in PACINGS {
        let mut world = dynamic_match(pacing);
        for hitch in [90, 200, 400, 2000] {
            world.games[1].busy_until = world.now + ms(hitch);
            world.run_for(secs(3));
        }
        world.network.set_all(Link::dead());
        world.run_for(secs(2));
        world.network.set_all(Link::one_way_ms(50));
        world.run_for(secs(3));
        assert!(world.stalled_ticks() > 0);
        assert_eq!(world.delays(), [4, 4], "{pacing:?}");
    }
}
