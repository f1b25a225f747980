use std::time::Duration;

use framelock::{Config, DelayMode, Event, Pacing, Push};
use framelock_sim::{Game, Link, LoopTiming, Match, Probe, config, ms, secs};

use crate::PACINGS;

fn adaptive(pacing: Pacing) -> Config {
    config(2, DelayMode::Adaptive, pacing)
}

fn changes_since(game: &Game, since: Duration) -> usize {
    let is_change =
        |(at, event): &&(Duration, Event)| *at >= since && matches!(event, Event::DelayChanged(_));
    game.events.iter().filter(is_change).count()
}

/// A 20 ms link that holds everything back for `length` at each of the times given.
fn stopping_at(times_ms: impl Iterator<Item = u64>, length: u64) -> Link {
    let probe = |sent, delay| Probe { sent: ms(sent), delay: Some(ms(delay)) };
    let stops = times_ms.flat_map(|at| [probe(at, 20 + length), probe(at + 20, 20)]);
    Link::recorded([probe(0, 20)].into_iter().chain(stops).collect::<Vec<_>>())
}

#[test]
fn the_delay_rises_fast_and_comes_back_down() {
    for pacing in PACINGS {
        let mut world = Match::new(&adaptive(pacing)).over(Link::one_way_ms(20));
        world.run_for(secs(5));
        assert_eq!(world.delays(), [2, 2]);
        world.network.set_all(Link::one_way_ms(90));
        world.run_for(ms(500));
        assert!(world.delays().iter().all(|delay| *delay >= 6), "{pacing:?}: {:?}", world.delays());
        let stalled = world.stalled_ticks();
        world.run_for(secs(15));
        assert_eq!((world.delays(), world.stalled_ticks()), (vec![6, 6], stalled), "{pacing:?}");
        world.network.set_all(Link::one_way_ms(20));
        world.run_for(secs(3));
        assert_eq!(world.delays(), [2, 2], "{pacing:?}");
        world.assert_agreement();
    }
}

#[test]
fn a_steady_link_sees_no_changes() {
    for pacing in PACINGS {
        for one_way in [3, 12, 16, 30, 33, 49, 75] {
            let link = Link::one_way_ms(one_way).with_jitter_ms(1);
            let mut world = Match::new(&adaptive(pacing)).over(link);
            world.run_for(secs(60));
            assert!(changes_since(&world.games[0], secs(0)) <= 1, "{pacing:?} at {one_way} ms");
            assert_eq!(changes_since(&world.games[0], secs(5)), 0, "{pacing:?} at {one_way} ms");
        }
    }
}

#[test]
fn one_rare_spike_is_sat_out() {
    let mut world =
        Match::new(&adaptive(Pacing::Tick)).over(stopping_at([20_000].into_iter(), 300));
    world.run_for(secs(40));
    assert!(world.games[0].lag_stats.lag_ms() < 47.0, "{}", world.games[0].lag_stats.lag_ms());
    assert_eq!(world.delays(), [2, 2]);
}

#[test]
fn spikes_that_keep_a_period_are_covered_just_in_time() {
    for pacing in PACINGS {
        let link = stopping_at((1..12).map(|beat| beat * 11_000), 150);
        let mut world = Match::new(&adaptive(pacing)).over(link);
        world.run_for(secs(40));
        let stalled = world.stalled_ticks();
        world.run_for(secs(85));
        assert_eq!(world.stalled_ticks(), stalled, "{pacing:?}");
        assert!(world.games[0].lag_stats.lag_ms() < 60.0, "{}", world.games[0].lag_stats.lag_ms());
        // Once the spikes stop, the delay stops rising for them.
        world.run_for(secs(60));
        assert_eq!(changes_since(&world.games[0], secs(150)), 0);
        world.assert_agreement();
    }
}

#[test]
fn the_price_trades_lag_against_frozen_time() {
    let [sharp, smooth] = [5.0, 1000.0].map(|price| {
        let mut config = adaptive(Pacing::Tick);
        config.frozen_price_ms = price;
        let uneven = (1..60).map(|spike: u64| spike * 2000 + spike * spike * 37 % 900);
        let mut world = Match::new(&config).over(stopping_at(uneven, 40));
        world.run_for(secs(120));
        (world.games[0].lag_stats.lag_ms(), world.games[0].lag_stats.frozen_percent())
    });
    assert!(sharp.0 + 15.0 < smooth.0 && sharp.1 > 5.0 * smooth.1, "{sharp:?} {smooth:?}");
}

#[test]
fn a_hitching_game_does_not_raise_the_delay() {
    let mut world = Match::new(&adaptive(Pacing::Tick)).over(Link::one_way_ms(20)).started();
    for _ in 0..20 {
        world.games[1].busy_until = world.now + ms(200);
        world.run_for(secs(2));
    }
    assert_eq!(changes_since(&world.games[0], secs(0)), 0);
}

#[test]
fn sub_frame_lag_is_within_2_ms_of_what_the_link_allows() {
    for one_way in [5, 12, 30, 34, 75] {
        let mut world = Match::new(&adaptive(Pacing::Subframe)).over(Link::one_way_ms(one_way));
        world.run_for(secs(60));
        let floor = one_way as f64 + 1000.0 / 120.0;
        assert!(
            world.games[0].lag_stats.lag_ms() < floor + 2.0,
            "{}",
            world.games[0].lag_stats.lag_ms()
        );
        assert_eq!(world.stalled_ticks(), 0);
        world.assert_agreement();
    }
}

#[test]
fn a_sub_frame_delay_glides_through_whole_frames_without_stalling() {
    let mut world =
        Match::new(&adaptive(Pacing::Subframe)).over(Link::one_way_ms(25).with_jitter_ms(3));
    world.run_for(secs(5));
    for tenths in (250..600).chain((250..600).rev()) {
        world.network.set_all(Link { one_way: ms(tenths) / 10, jitter: ms(3), ..Link::default() });
        world.run_for(ms(100));
    }
    assert!(world.games[0].lag_stats.frozen_percent() < 0.02, "{:?}", world.games[0].lag_stats);
    world.assert_agreement();
}

#[test]
fn a_push_before_its_moment_is_ignored() {
    let mut world = Match::new(&adaptive(Pacing::Subframe)).over(Link::one_way_ms(24));
    world.run_for(secs(5));
    let frames = world.games[0].frames();
    world.run_until(secs(1), |world| world.games[0].frames() > frames);
    let session = &world.games[0].session;
    assert!(session.time_until_input().abs_diff(ms(9)) < ms(1), "{:?}", session.time_until_input());
    assert_eq!(session.push_local_input(0, &[1, 1]).unwrap(), Push::Ignored);
}

#[test]
fn against_another_pacing_both_play_the_same_whole_delay() {
    for other in [Pacing::Game, Pacing::Tick] {
        let configs = [adaptive(Pacing::Subframe), adaptive(other)];
        let mut world = Match::seeded(1, &configs).over(Link::one_way_ms(24).with_loss(0.01));
        world.run_for(secs(30));
        assert!(world.games.iter().all(|game| game.session.stats().delay.as_micros() == 33_333));
        assert!(world.games[0].lag_stats.frozen_percent() < 0.1);
        world.assert_agreement();
    }
}

#[test]
fn a_sub_frame_game_that_only_looks_in_at_144_hz_is_allowed_for() {
    let mut world = Match::new(&adaptive(Pacing::Subframe)).over(Link::one_way_ms(24));
    for game in &mut world.games {
        game.loop_timing = LoopTiming::Timer { hz: 144.0, jitter: ms(0) };
    }
    world.run_for(secs(30));
    assert!(
        world.stalled_ticks() < 5 && world.games[0].lag_stats.lag_ms() < 42.0,
        "{:?}",
        world.games[0].lag_stats.lag_ms()
    );
}

#[test]
fn a_queue_in_the_lobby_or_a_suspend_is_forgotten_within_ten_seconds() {
    for pacing in PACINGS {
        let mut world = Match::new(&adaptive(pacing)).over(Link::one_way_ms(20));
        world.network.set_one_way(1, 0, Link::one_way_ms(420));
        world.run_for(secs(3));
        world.network.set_all(Link::one_way_ms(20));
        world.run_for(secs(10));
        assert_eq!(world.delays(), [2, 2], "{pacing:?}");
        for asleep in [secs(1), secs(5)] {
            world.games[1].suspend(world.now, asleep);
            world.run_for(asleep + secs(10));
            assert_eq!(world.delays(), [2, 2], "{pacing:?} after {asleep:?}");
        }
    }
}

#[test]
fn three_peers_on_equal_links_get_the_same_delay_in_the_first_match_as_in_the_next() {
    let mut world =
        Match::new(&config(3, DelayMode::Variable, Pacing::Tick)).over(Link::one_way_ms(100));
    world.games[0].match_length = Some(60);
    world.run_for(secs(10));
    let starts = world.games[1].events.iter().filter_map(|(_, event)| match event {
        Event::MatchStarted(delay) => Some(*delay),
        _ => None,
    });
    assert_eq!(starts.take(2).collect::<Vec<_>>(), [7, 7]);
}

#[test]
fn a_delay_that_cannot_come_down_shows_in_the_stats_and_an_event_says_why() {
    let mut config = adaptive(Pacing::Tick);
    config.input_size = 8;
    let mut world = Match::new(&config).over(Link::one_way_ms(200));
    world.games[0].session.set_analog_mask(&[0; 8]).unwrap();
    world.games[0].noisy = true;
    world.run_for(secs(6));
    world.network.set_all(Link::one_way_ms(20));
    world.run_for(secs(10));
    assert_eq!(world.delays(), [13, 2]);
    let stuck =
        |game: &Game| game.events.iter().filter(|it| matches!(it.1, Event::DelayStuck(_))).count();
    assert!(world.games[0].saw(Event::DelayStuck(13)));
    assert_eq!([stuck(&world.games[0]), stuck(&world.games[1])], [1, 0]);
    world.games[0].session.set_analog_mask(&[0, 0, 255, 255, 255, 255, 255, 255]).unwrap();
    world.run_for(secs(1));
    assert_eq!(world.delays(), [2, 2]);
}

#[test]
fn spikes_do_not_make_the_controls_stick() {
    let mut rng = fastrand::Rng::with_seed(1);
    let by_chance: Vec<_> = (0..20).map(|nth| 5000 + nth * 5500 + rng.u64(..4000)).collect();
    for times in [(1..24).map(|nth| nth * 5000).collect(), by_chance] {
        let mut world =
            Match::new(&adaptive(Pacing::Tick)).over(stopping_at(times.into_iter(), 150));
        world.run_for(secs(120));
        let stuck = world.games[0].lag_stats.stuck_percent();
        assert!(stuck < 0.1, "{stuck}%");
    }
}
