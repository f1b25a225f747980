//! What a game gets that changes no setting.

use framelock::{
    Clock, Config, DelayMode, EndReason, Event, MismatchKind, Pacing, Sent, State, Transport,
};
use framelock_sim::{Link, Match, secs};

use crate::ending;
use crate::helpers::{assert_play_on, count, wait_until_seated};

fn defaults(players: u32, input_size: usize) -> Config {
    let mut config = Config::new(players, input_size);
    config.transport = Transport::External;
    config.clock = Clock::Manual;
    config
}

fn started(config: &Config) -> Match {
    let mut world = Match::new(config).over(Link::one_way_ms(30)).started();
    world.run_for(secs(2));
    world
}

#[test]
fn a_match_keeps_its_speed_when_the_round_trip_grows_from_40_to_240_ms() {
    let mut world = Match::new(&defaults(2, 2)).over(Link::one_way_ms(20)).started();
    world.run_for(secs(5));
    world.network.set_all(Link::one_way_ms(120));
    world.run_for(secs(5));
    assert_play_on(&mut world, &[0, 1]);
}

#[test]
fn a_trembling_stick_does_not_pin_the_delay_and_the_event_gives_the_delay_in_force() {
    let mut world = Match::new(&defaults(2, 4)).over(Link::one_way_ms(20));
    for game in &mut world.games {
        game.noisy = true;
    }
    let mut world = world.started();
    world.run_for(secs(5));
    let usual = world.delays()[0];
    world.network.set_all(Link::one_way_ms(200));
    world.run_for(secs(3));
    assert!(world.delays()[0] > usual + 8);
    world.network.set_all(Link::one_way_ms(20));
    world.run_for(secs(30));
    assert_eq!(world.delays(), [usual; 2]);
    for game in &world.games {
        let mut changes = game.events.iter().filter(|it| matches!(it.1, Event::DelayChanged(_)));
        assert_eq!(changes.next_back().unwrap().1, Event::DelayChanged(usual));
        game.assert_no_press_lost_or_doubled();
    }
}

#[test]
fn an_opponent_that_insists_on_more_delay_than_we_allow_is_refused() {
    for mode in [DelayMode::Fixed, DelayMode::Variable, DelayMode::Dynamic, DelayMode::Adaptive] {
        let mut ours = defaults(2, 2);
        ours.delay_mode = mode;
        let mut theirs = ours.clone();
        theirs.delay_frames = 60;
        theirs.min_delay_frames = 60;
        theirs.max_delay_frames = 60;
        let mut world = Match::seeded(1, &[ours, theirs]).over(Link::one_way_ms(30));
        world.run_for(secs(3));
        let mut ends = world.games.iter().filter_map(|game| game.session.end()?.mismatch);
        assert_eq!(ends.next().map(|it| it.kind), Some(MismatchKind::DelayLimits), "{mode:?}");
        assert_eq!(world.frames(), 0);
    }
}

#[test]
fn a_later_request_for_more_delay_than_we_allow_is_refused_once() {
    let mut world = started(&defaults(2, 2));
    world.games[1].session.set_delay_bounds(60, 60).unwrap();
    world.run_for(secs(5));
    assert!(world.delays().iter().all(|delay| *delay <= 15), "{:?}", world.delays());
    let is_refusal = |it: &Event| matches!(it, Event::DelayRefused { peer: 0, max_frames: 15, .. });
    assert_eq!(count(&world.games[1], is_refusal), 1);
    assert_play_on(&mut world, &[0, 1]);
}

#[test]
fn a_hung_game_is_given_up_after_two_minutes() {
    let mut world = started(&defaults(2, 2));
    world.games[1].busy_until = world.now + secs(1000);
    world.run_for(secs(119));
    assert_eq!(ending(&world.games[0]), None);
    world.run_for(secs(3));
    assert_eq!(ending(&world.games[0]), Some((EndReason::StalledTooLong, 1)));
}

#[test]
fn a_pause_is_no_stall_however_long() {
    let mut config = defaults(2, 2);
    config.allow_pause = true;
    let mut world = started(&config);
    assert_eq!(world.games[1].session.set_paused(true).unwrap(), Sent::Queued);
    world.run_for(secs(200));
    assert_eq!(world.games[1].session.set_paused(false).unwrap(), Sent::Queued);
    assert_play_on(&mut world, &[0, 1]);
}

#[test]
fn the_others_wait_a_minute_for_a_player_who_may_come_back() {
    let mut config = defaults(2, 2);
    config.pacing = Pacing::Tick;
    config.allow_rejoin = true;
    let mut world = started(&config);
    world.games[1].crashed = true;
    world.run_for(secs(50));
    let rejoiner = world.rejoin(1, 0);
    wait_until_seated(&mut world, rejoiner);
    world.run_for(secs(3));
    assert_play_on(&mut world, &[0, rejoiner]);

    world.games[rejoiner].crashed = true;
    world.run_for(secs(59));
    assert_eq!(world.games[0].session.state(), State::Running);
    world.run_for(secs(3));
    assert_eq!(ending(&world.games[0]), Some((EndReason::TimedOut, 1)));
}
