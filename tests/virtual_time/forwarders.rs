//! The host crashes, and its guests reach each other only through it.

use framelock::{DelayMode, EndReason, Event, Pacing};
use framelock_sim::{Link, Match, config, ms, secs};

use crate::ending;
use crate::helpers::{assert_play_on, rejoinable, run_until_ended, wait_until_seated};

fn forwarded(players: u32, waits: bool) -> Match {
    rejoinable(players, |it| {
        it.share_addresses = false;
        it.wait_for_rejoin = waits;
    })
}

fn restart(world: &mut Match, old: usize, via: usize, away: u64) -> usize {
    world.games[old].crashed = true;
    world.run_for(secs(away));
    let new = world.rejoin(old, via);
    wait_until_seated(world, new);
    new
}

#[test]
fn it_comes_back_and_hosts_again() {
    for (players, waits, via, away) in
        [(3, true, 1, 3), (3, false, 2, 40), (6, true, 4, 20), (6, false, 1, 1)]
    {
        let mut world = forwarded(players, waits).over(Link::one_way_ms(30).with_loss(0.02));
        let host = restart(&mut world, 0, via, away);
        world.network.set_all(Link::one_way_ms(30));
        assert_play_on(&mut world, &Vec::from_iter(1..=host));
        for (index, game) in world.games.iter().enumerate().skip(1) {
            let stats = game.session.stats();
            assert_eq!((stats.leader, stats.is_host), (Some(0), index == host));
            assert!(game.saw(Event::PeerResumed(0)));
        }
    }
}

#[test]
fn a_guest_can_then_rejoin_and_the_host_once_more() {
    let mut world = forwarded(4, true);
    let host = restart(&mut world, 0, 1, 2);
    world.run_for(secs(2));
    let guest = restart(&mut world, 1, host, 2);
    assert_play_on(&mut world, &[2, 3, host, guest]);
    let again = restart(&mut world, host, 2, 2);
    assert_play_on(&mut world, &[2, 3, guest, again]);
}

#[test]
fn it_may_crash_again_at_any_point_of_its_return() {
    for after_ms in (100..1500).step_by(200) {
        let mut world = forwarded(3, true);
        world.games[0].crashed = true;
        world.run_for(secs(2));
        let first = world.rejoin(0, 1);
        world.run_for(ms(after_ms));
        let second = restart(&mut world, first, 2, 2);
        assert_play_on(&mut world, &[1, 2, second]);
    }
}

#[test]
fn it_comes_back_to_guests_of_whom_some_have_a_direct_path() {
    for cut in [(1, 2), (1, 3), (2, 3)] {
        let mut world = rejoinable(4, |it| {
            it.wait_for_rejoin = true;
            it.delay_mode = DelayMode::Adaptive;
        });
        world.network.set_between(cut.0, cut.1, Link::dead());
        world.run_for(secs(5));
        let host = restart(&mut world, 0, 1, 2);
        assert_play_on(&mut world, &[1, 2, 3, host]);
    }
}

#[test]
fn the_guests_blame_it_if_it_never_comes_back() {
    let mut world = forwarded(3, false);
    world.games[0].crashed = true;
    world.run_for(secs(59));
    assert_eq!(ending(&world.games[1]), None);
    world.run_for(secs(6));
    assert_eq!([1, 2].map(|it| ending(&world.games[it])), [Some((EndReason::TimedOut, 0)); 2]);
}

#[test]
fn it_goes_before_a_guest_that_is_waited_for_too() {
    let mut world = rejoinable(6, |it| {
        it.wait_for_rejoin = true;
        it.delay_mode = DelayMode::Adaptive;
    });
    world.network.set_between(2, 3, Link::dead());
    world.run_for(secs(5));
    world.games[0].crashed = true;
    world.games[5].crashed = true;
    world.run_for(secs(2));
    let guest = world.rejoin(5, 1);
    world.run_for(ms(500));
    let host = world.rejoin(0, 1);
    assert!(world.run_until(secs(3), |it| it.games[host].saw(Event::PeerResumed(0))));
    assert_eq!(run_until_ended(&mut world, guest).0, EndReason::JoinInterrupted);
    let again = world.rejoin(5, host);
    wait_until_seated(&mut world, again);
    assert_play_on(&mut world, &[1, 2, 3, 4, host, again]);
}

#[test]
fn it_outwaits_a_guest_that_has_crashed_with_it_for_good() {
    let mut world = forwarded(4, true);
    world.games[3].crashed = true;
    world.games[0].crashed = true;
    world.run_for(secs(5));
    let host = world.rejoin(0, 1);
    world.run_for(secs(65));
    assert_play_on(&mut world, &[1, 2, host]);
}

#[test]
fn the_others_wait_only_once_for_one_that_cannot_reach_them_all() {
    let mut world = rejoinable(5, |it| it.delay_mode = DelayMode::Adaptive);
    world.network.set_between(2, 3, Link::dead());
    world.run_for(secs(5));
    world.games[0].crashed = true;
    world.run_for(secs(2));
    let (frames, host) = (world.games[1].frames(), world.rejoin(0, 1));
    world.network.set_between(host, 4, Link::dead());
    assert!(
        world.run_until(secs(65), |it| it.games[1].frames() > frames + 60),
        "{}",
        world.event_log()
    );
}

#[test]
fn a_guest_with_a_short_history_does_not_turn_it_away() {
    let mut configs = vec![config(3, DelayMode::Variable, Pacing::Tick); 3];
    for config in &mut configs {
        config.allow_rejoin = true;
        config.share_addresses = false;
        config.input_size = 32;
    }
    configs[2].history_size = 1 << 16;
    let mut world = Match::seeded(1, &configs).over(Link::one_way_ms(30));
    for game in &mut world.games {
        game.noisy = true;
    }
    world.run_for(secs(20));
    assert!(world.games[2].saw(Event::HistoryFull));
    let host = restart(&mut world, 0, 2, 2);
    assert_play_on(&mut world, &[1, 2, host]);
}
