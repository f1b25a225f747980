use std::time::Duration;

use framelock::{DelayMode, Event, Pacing, Push, Step, TickRate};
use framelock_sim::{Link, LoopTiming, Match, config, ms, secs};

use crate::{fixed, variable};

fn timer(hz: f64) -> LoopTiming {
    LoopTiming::Timer { hz, jitter: Duration::ZERO }
}

/// Frames stepped and datagrams sent by game 0 in `span`, once the match has settled.
fn frames_and_datagrams(world: &mut Match, span: Duration) -> (usize, u64) {
    world.run_for(secs(5));
    let read =
        |world: &Match| (world.games[0].frames(), world.games[0].session.stats().datagrams_sent);
    let before = read(world);
    world.run_for(span);
    let after = read(world);
    (after.0 - before.0, after.1 - before.1)
}

#[test]
fn a_slow_game_is_blamed_and_does_not_raise_the_delay() {
    for (hz, pacing) in [(57.0, Pacing::Game), (59.94, Pacing::Game), (57.0, Pacing::Tick)] {
        let configs = [pacing, Pacing::Game].map(|pacing| config(2, DelayMode::Dynamic, pacing));
        let mut world = Match::seeded(1, &configs).over(Link::one_way_ms(50).with_jitter_ms(1));
        world.games[1].loop_timing = timer(hz);
        world.run_for(secs(120));
        assert!(world.games[0].frames().abs_diff(world.games[1].frames()) <= 4);
        assert_eq!(world.delays(), [4, 4], "{hz} Hz against {pacing:?}");
        let slow = world.games[0].session.player_stats(1).unwrap();
        assert!(slow.game_stalls >= 5 && slow.link_stalls == 0, "{hz} Hz: {slow:?}");
        assert_eq!(world.games[1].stalled_ticks, 0);
    }
}

#[test]
fn tick_pacing_gives_60_frames_a_second_however_often_the_game_looks_in() {
    for hz in [30.0, 60.0, 144.0, 500.0] {
        let mut world = Match::new(&variable(Pacing::Tick)).over(Link::one_way_ms(30));
        for game in &mut world.games {
            game.loop_timing = timer(hz);
        }
        let (frames, datagrams) = frames_and_datagrams(&mut world, secs(60));
        assert!(frames.abs_diff(3600) <= 3, "{frames} frames at {hz} Hz");
        assert!(datagrams <= 3603, "{datagrams} datagrams at {hz} Hz");
    }
}

#[test]
fn a_60_hz_game_with_wake_up_jitter_runs_one_tick_per_look() {
    for seed in crate::seeds(40) {
        let mut world = Match::seeded(seed, &[variable(Pacing::Tick), variable(Pacing::Tick)])
            .over(Link::one_way_ms(30).with_jitter_ms(1));
        world.games[1].clock_rate = 1.00008;
        for game in &mut world.games {
            game.loop_timing = LoopTiming::Timer { hz: 60.0, jitter: ms(1) / 2 };
        }
        world.run_for(secs(3));
        for game in &mut world.games {
            game.loops_by_frames = [0; 3];
        }
        world.run_for(secs(60));
        for [none, _, two] in world.games.iter().map(|game| game.loops_by_frames) {
            assert!(none + two <= 5, "seed {seed}: {none} looks ran no tick and {two} ran two");
        }
    }
}

#[test]
fn other_tick_rates_are_exact_and_smooth() {
    let ntsc = TickRate { numerator: 60_000, denominator: 1001 };
    for (rate, delay, expected) in
        [(TickRate::hz(20), 2, 2000), (ntsc, 4, 5994), (TickRate::hz(240), 13, 24_000)]
    {
        let mut config = variable(Pacing::Tick);
        config.tick_rate = rate;
        let mut world = Match::new(&config).over(Link::one_way_ms(50));
        let (frames, datagrams) = frames_and_datagrams(&mut world, secs(100));
        assert!(frames.abs_diff(expected) <= 2, "{frames} frames at {rate}");
        assert!(datagrams as usize <= frames + 2, "{datagrams} datagrams at {rate}");
        assert_eq!((world.delays(), world.stalled_ticks()), (vec![delay; 2], 0));
    }
}

#[test]
fn drifting_clocks_never_stall_library_paced_peers_even_against_a_game_paced_one() {
    for other in [Pacing::Tick, Pacing::Game] {
        let mut world =
            Match::seeded(1, &[fixed(3, Pacing::Tick), fixed(3, other)]).over(Link::one_way_ms(40));
        world.games[1].clock_rate = 1.0005;
        world.run_for(secs(200));
        assert!(world.frames() > 11_900);
        assert_eq!(world.stalled_ticks(), 0, "against {other:?}");
    }
}

#[test]
fn stalled_time_is_not_made_up() {
    let mut world = Match::new(&fixed(2, Pacing::Tick)).over(Link::one_way_ms(20)).started();
    world.network.set_all(Link::dead());
    world.run_for(ms(300));
    world.network.set_all(Link::one_way_ms(20));
    world.run_for(secs(3));
    assert_eq!(world.games[0].loops_by_frames[2], 0, "no look ran two ticks");
    assert!((178..=184).contains(&world.frames()), "{} frames", world.frames());
}

#[test]
fn a_tick_before_its_time_is_not_ready() {
    let mut world = Match::new(&fixed(2, Pacing::Tick)).started();
    world.run_for(ms(5));
    let session = &world.games[0].session;
    assert!(session.time_until_tick().abs_diff(ms(35) / 3) < ms(1));
    assert!((session.tick_fraction() - 0.3).abs() < 0.05);
    assert_eq!(session.push_local_input(0, &[1, 1]).unwrap(), Push::Ignored);
    assert_eq!(session.step_frame().unwrap(), Step::NotReady);
}

#[test]
fn a_game_on_its_own_timer_pays_for_the_time_between_its_looks_and_no_more() {
    // 10 ms one way, half a millisecond of margin, and that time.
    for (hz, delay) in
        [(30.0, 3), (40.0, 3), (50.0, 2), (60.0, 2), (66.0, 2), (75.0, 2), (240.0, 1)]
    {
        let mut world = Match::new(&variable(Pacing::Tick)).over(Link::one_way_ms(10));
        for game in &mut world.games {
            game.loop_timing = timer(hz);
            game.match_length = Some(120);
        }
        world.run_for(secs(8));
        let starts = world.games[0].events.iter().filter_map(|(_, event)| match event {
            Event::MatchStarted(delay) => Some(*delay),
            _ => None,
        });
        assert_eq!(starts.take(2).collect::<Vec<_>>(), [delay; 2], "at {hz} Hz");
        assert_eq!(world.stalled_ticks(), 0, "at {hz} Hz");
    }
}
