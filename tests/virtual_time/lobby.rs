use framelock::{DelayMode, EndReason, Event, Pacing, Push, Sent, State, Step};
use framelock_sim::{Link, Match, config, ms, secs};

use crate::{ending, variable};

fn with_a_guest_that_is_not_ready(ready_timeout: Option<u64>) -> Match {
    let mut configs = [variable(Pacing::Tick), variable(Pacing::Tick)];
    configs[0].ready_timeout = ready_timeout.map(secs);
    configs[1].auto_ready = false;
    Match::seeded(1, &configs).over(Link::one_way_ms(50))
}

#[test]
fn the_lobby_shows_ping_and_delay_and_waits_for_everyone() {
    let mut world = with_a_guest_that_is_not_ready(None);
    world.run_for(secs(30));
    let host = &world.games[0].session;
    assert_eq!((host.state(), host.seed(), world.delays()), (State::Lobby, None, vec![4, 4]));
    assert!(host.stats().round_trip.abs_diff(ms(100)) < ms(1));
    assert_eq!(host.push_local_input(0, &[0, 0]).unwrap(), Push::NotReady);
    assert_eq!(host.step_frame().unwrap(), Step::NotReady);
    assert!(!host.is_stalled() && !host.player_stats(1).unwrap().ready);

    world.games[1].session.set_ready(true);
    world.run_for(secs(1));
    assert!(world.frames() > 40 && world.games[0].saw(Event::PeerReady(1)));
    world.assert_agreement();
}

#[test]
fn ticks_fall_due_in_the_lobby_too() {
    let mut world = with_a_guest_that_is_not_ready(None);
    world.games[0].loop_timing = framelock_sim::LoopTiming::Timer { hz: 0.001, jitter: ms(0) };
    let mut ticks = 0;
    for _ in 0..2000 {
        world.run_for(ms(1));
        let session = &world.games[0].session;
        if session.time_until_tick().is_zero() {
            assert_eq!(session.step_frame().unwrap(), Step::NotReady);
            ticks += 1;
        }
    }
    assert!((119..=121).contains(&ticks), "{ticks} ticks");
}

#[test]
fn the_ready_deadline_names_the_peer_on_both_sides() {
    let mut world = with_a_guest_that_is_not_ready(Some(5));
    world.run_for(secs(6));
    assert!(world.games.iter().all(|game| ending(game) == Some((EndReason::NeverReady, 1))));
}

#[test]
fn datagrams_that_lay_unread_do_not_count_as_a_slow_link() {
    let mut world = with_a_guest_that_is_not_ready(None);
    world.run_for(ms(400));
    // The guest's process stops altogether, while what is sent to it piles up.
    world.games[1].crashed = true;
    world.network.capture = Some(Vec::new());
    world.run_for(secs(3));
    world.games[1].crashed = false;
    for sent in world.network.capture.take().unwrap() {
        world.deliver(&sent);
    }
    world.games[1].session.set_ready(true);
    assert_eq!(world.started().delays(), [4, 4]);
}

#[test]
fn the_age_of_a_datagram_is_kept_out_of_the_round_trip() {
    let mut world = with_a_guest_that_is_not_ready(None);
    world.run_for(secs(1));
    world.network.set_one_way(0, 1, Link::dead());
    for _ in 0..100 {
        world.network.capture = Some(Vec::new());
        assert!(
            world.run_until(secs(1), |w| w.network.capture.iter().flatten().any(|s| s.from == 0))
        );
        let sent = world.network.capture.take().unwrap().pop().unwrap();
        world.run_for(ms(80));
        world.games[1].session.deliver_aged_datagram(0, &sent.bytes, ms(30)).unwrap();
    }
    let round_trip = world.games[1].session.stats().round_trip;
    assert!(round_trip.abs_diff(ms(100)) < ms(1), "{round_trip:?}");
}

#[test]
fn a_message_sent_before_ready_is_there_before_frame_0() {
    for seed in 0..10 {
        let mut config = config(3, DelayMode::Variable, Pacing::Tick);
        config.auto_ready = false;
        let mut world = Match::seeded(seed, &vec![config; 3]).over(Link::one_way_ms(10));
        world.network.set_between(1, 2, Link::one_way_ms(100).with_loss(seed as f64 / 30.0));
        for game in [0, 2] {
            world.games[game].session.set_ready(true);
        }
        world.run_for(secs(3));
        assert_eq!(world.games[1].session.send_message(b"pick").unwrap(), Sent::Queued);
        world.games[1].session.set_ready(true);
        assert!(world.run_until(secs(2), |world| world.games[2].frames() > 0));
        assert_eq!(world.games[2].messages, [(1, b"pick".to_vec())]);
    }
}

#[test]
fn endless_chat_does_not_hold_up_the_start() {
    let mut world = Match::new(&variable(Pacing::Tick)).over(Link::one_way_ms(50));
    for _ in 0..100 {
        for game in &world.games {
            _ = game.session.send_message(b"hi").unwrap();
        }
        world.run_for(ms(20));
    }
    assert!(world.frames() > 30);
}
