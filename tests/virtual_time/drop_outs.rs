use fastrand::Rng;
use framelock::{DelayMode, EndReason, Event, Pacing, State};
use framelock_sim::{Game, Link, Match, config, ms, secs};

use crate::helpers::cut_off;
use crate::{PACINGS, ending, running_match};

fn departures(game: &Game) -> Vec<(u32, EndReason, u32)> {
    let left = game.events.iter().filter_map(|(_, event)| match *event {
        Event::PeerLeft { peer, reason, frame } => Some((peer, reason, frame)),
        _ => None,
    });
    let mut left: Vec<_> = left.collect();
    left.sort_by_key(|(peer, ..)| *peer);
    left
}

/// Checks that these games play on, and agree on who left when. Returns that.
fn survive(world: &mut Match, survivors: &[usize]) -> Vec<(u32, EndReason, u32)> {
    let before: Vec<_> = world.games.iter().map(Game::frames).collect();
    world.run_for(secs(1));
    let left = departures(&world.games[survivors[0]]);
    for index in survivors {
        let game = &world.games[*index];
        assert!(game.frames() >= before[*index] + 55, "game {index}: {:?}", game.events);
        assert_eq!(departures(game), left);
        for (peer, _, frame) in &left {
            let seated = |frame: u32| game.played.seated[frame as usize] >> peer & 1 == 1;
            assert!(seated(frame - 1) && !seated(*frame));
        }
    }
    world.assert_agreement();
    left
}

#[test]
fn sixteen_peers_play() {
    let mut world = running_match(16, |_| {});
    assert_eq!(survive(&mut world, &(0..16).collect::<Vec<_>>()), []);
    assert_eq!((world.delays(), world.stalled_ticks()), (vec![2; 16], 0));
}

#[test]
fn the_delay_covers_the_worst_link_and_comes_down_when_that_player_leaves() {
    let mut world =
        Match::new(&config(3, DelayMode::Adaptive, Pacing::Tick)).over(Link::one_way_ms(10));
    world.network.set_between(1, 2, Link::one_way_ms(90));
    world.run_for(secs(6));
    assert_eq!(world.delays(), [6; 3]);
    world.games[2].session.leave();
    world.run_for(secs(3));
    assert_eq!(world.delays()[..2], [1, 1]);
    assert!(matches!(survive(&mut world, &[0, 1])[..], [(2, EndReason::Left, _)]));
}

#[test]
fn last_inputs_that_reached_one_survivor_only_reach_the_other_too() {
    let mut world = running_match(3, |config| config.min_delay_frames = 8);
    world.run_for(secs(1));
    world.network.set_one_way(2, 0, Link::dead());
    world.run_for(ms(120));
    world.games[2].crashed = true;
    world.run_for(secs(5));
    assert!(world.games[1].frames() > world.games[0].frames() + 4);
    world.run_for(secs(6));
    assert!(matches!(survive(&mut world, &[0, 1])[..], [(2, EndReason::TimedOut, _)]));
}

#[test]
fn the_cut_stands_when_another_peer_drops_meanwhile() {
    for second_crash in crate::seeds(16).map(|step| step * 25) {
        let mut world = running_match(5, |config| {
            config.disconnect_timeout = Some(secs(1));
            config.min_delay_frames = 8;
        });
        for to in 0..3 {
            world.network.set_one_way(4, to, Link::dead());
        }
        world.run_for(ms(100));
        world.games[4].crashed = true;
        world.run_for(ms(850 + second_crash));
        world.games[3].crashed = true;
        world.run_for(secs(3));
        assert_eq!(survive(&mut world, &[0, 1, 2]).len(), 2);
    }
}

#[test]
fn the_match_outlives_its_host_where_guests_reach_each_other() {
    let mut world = running_match(3, |_| {});
    world.games[0].crashed = true;
    world.run_for(secs(11));
    assert!(matches!(survive(&mut world, &[1, 2])[..], [(0, EndReason::TimedOut, _)]));
}

#[test]
fn only_the_larger_side_of_a_split_goes_on() {
    let mut world = running_match(5, |_| {});
    cut_off(&mut world, &[0, 4]);
    world.run_for(secs(17));
    assert_eq!(survive(&mut world, &[1, 2, 3]).len(), 2);
    for index in [0, 4] {
        assert_eq!(ending(&world.games[index]).map(|end| end.0), Some(EndReason::NoMajority));
    }
}

#[test]
fn neither_half_of_an_even_split_goes_on() {
    let mut world = running_match(4, |_| {});
    cut_off(&mut world, &[0, 1]);
    // An outage just short of the timeout is sat out, so it takes the split to end them.
    world.run_for(secs(9));
    world.network.set_all(Link::one_way_ms(20));
    world.run_for(secs(1));
    assert_eq!(survive(&mut world, &[0, 1, 2, 3]), []);
    cut_off(&mut world, &[0, 1]);
    world.run_for(secs(17));
    assert!(
        world
            .games
            .iter()
            .all(|game| ending(game).is_some_and(|end| end.0 == EndReason::NoMajority))
    );
    world.assert_agreement();
}

#[test]
fn a_guest_that_only_the_host_cannot_hear_is_the_one_to_go() {
    let mut world = running_match(4, |_| {});
    world.network.set_one_way(3, 0, Link::dead());
    world.run_for(secs(15));
    assert!(matches!(survive(&mut world, &[0, 1, 2])[..], [(3, EndReason::NoMajority, _)]));
}

#[test]
fn with_timeouts_off_a_kick_empties_the_seat_on_the_same_frame_for_all() {
    for crashed in [false, true] {
        let mut world = running_match(4, |config| config.disconnect_timeout = None);
        world.games[2].crashed = crashed;
        world.run_for(secs(30));
        assert!(world.games[1].session.kick(2).is_err());
        world.games[0].session.kick(2).unwrap();
        world.run_for(ms(500));
        assert!(matches!(survive(&mut world, &[0, 1, 3])[..], [(2, EndReason::Kicked, _)]));
        assert_eq!(ending(&world.games[2]), Some((EndReason::Kicked, 2)).filter(|_| !crashed));
    }
}

#[test]
fn players_may_leave_one_by_one_until_the_last_is_left() {
    let mut world = running_match(4, |_| {});
    world.games[0].session.leave();
    world.games[3].session.leave();
    world.run_for(ms(500));
    assert_eq!(survive(&mut world, &[1, 2]).len(), 2);
    world.games[2].session.leave();
    world.run_for(ms(500));
    assert_eq!(ending(&world.games[1]), Some((EndReason::Left, 2)));
}

#[test]
fn the_stats_name_the_player_with_the_bad_link() {
    let mut world = running_match(4, |_| {});
    for other in [0, 1, 3] {
        world.network.set_between(2, other, Link::one_way_ms(20).with_jitter_ms(40).with_loss(0.1));
    }
    world.run_for(secs(10));
    for game in [0, 1, 3].map(|index| &world.games[index]) {
        let [bad, good @ ..] =
            [2, 0, 1, 3].map(|player| game.session.player_stats(player).unwrap());
        assert!(bad.link_stalls > 20 && bad.loss_percent > 5.0, "{bad:?}");
        assert!(
            good.iter().all(|good| good.link_stalls == 0 && good.loss_percent < 0.1),
            "{good:?}"
        );
    }
}

#[test]
fn guests_talk_through_the_host_when_they_must() {
    let forwarded = |world: &Match| world.games[1].session.player_stats(2).unwrap().forwarded;
    let mut world =
        Match::new(&config(3, DelayMode::Adaptive, Pacing::Tick)).over(Link::one_way_ms(20));
    world.network.set_between(1, 2, Link::dead());
    world.run_for(secs(3));
    assert!(forwarded(&world) && world.delays() == [3; 3] && world.stalled_ticks() == 0);
    assert_eq!(world.games[1].session.stats().loss_percent, 0.0);

    world.network.set_between(1, 2, Link::one_way_ms(20));
    world.run_for(secs(5));
    assert!(!forwarded(&world) && world.delays() == [2; 3]);
    world.network.set_between(1, 2, Link::dead());
    world.run_for(secs(3));
    assert!(forwarded(&world));
    assert_eq!(survive(&mut world, &[0, 1, 2]), []);
}

#[test]
fn under_crashes_partitions_and_one_way_links_those_who_can_play_on_do_and_agree() {
    for seed in crate::seeds(120) {
        println!("seed {seed}");
        let mut rng = Rng::with_seed(seed);
        let count = rng.usize(2..=8);
        let configs: Vec<_> = (0..count)
            .map(|_| {
                let mut config = config(count as u32, DelayMode::Adaptive, PACINGS[rng.usize(..3)]);
                config.disconnect_timeout = Some(secs(1));
                config
            })
            .collect();
        let usual =
            Link { reorders: true, ..Link::one_way_ms(15).with_jitter_ms(10).with_loss(0.02) };
        let mut world = Match::seeded(seed, &configs).over(usual.clone()).started();
        // The host and the first guests are a majority, and on most seeds no fault parts them.
        let spared = if seed % 4 == 0 { 0 } else { count / 2 + 1 };
        for _ in 0..4 {
            let [a, b] = [rng.usize(..count), rng.usize(..count)];
            let _ =
                world.games[b].session.send_command(b as u32, &vec![a as u8; rng.usize(..3000)]);
            match rng.usize(..6) {
                0 if a >= spared => world.games[a].crashed = true,
                1 if a.min(b) >= spared => cut_off(&mut world, &[a, b]),
                2 | 3 if a.max(b) >= spared => world.network.set_one_way(a, b, Link::dead()),
                4 if a >= spared => world.games[a].session.leave(),
                _ => world.network.set_all(usual.clone()),
            }
            world.run_for(ms(rng.u64(..1500)));
        }
        world.network.set_all(usual);
        world.run_for(secs(9));
        let running = |index: &usize| {
            !world.games[*index].crashed && world.games[*index].session.state() == State::Running
        };
        let playing: Vec<_> = (0..count).filter(running).collect();
        assert!((0..spared).all(|index| playing.contains(&index)), "only {playing:?} play on");
        let before: Vec<_> = world.games.iter().map(Game::frames).collect();
        world.run_for(secs(1));
        for index in &playing {
            let game = &world.games[*index];
            assert!(
                game.frames() > before[*index] + 45,
                "game {index} is stuck: {:?}",
                game.events
            );
            let seats = playing.iter().fold(0, |seats, index| seats | 1 << index);
            assert_eq!(game.played.seated.last(), Some(&seats), "two sides went on");
        }
        world.assert_agreement();
    }
}

#[test]
fn a_fixed_delay_stays_when_the_peer_that_asked_for_it_leaves() {
    let configs = [3, 3, 8].map(|delay| {
        let mut config = config(3, DelayMode::Fixed, Pacing::Tick);
        config.delay_frames = delay;
        config
    });
    let mut world = Match::seeded(1, &configs).started();
    world.games[2].session.leave();
    world.run_for(secs(1));
    world.games[0].session.hold_delay(false);
    assert_eq!(world.delays()[..2], [8, 8]);
    assert!(matches!(survive(&mut world, &[0, 1])[..], [(2, EndReason::Left, _)]));
}

#[test]
fn a_minority_claims_no_frame_that_the_majority_plays_otherwise() {
    let mut world = running_match(5, |config| config.min_delay_frames = 10);
    world.run_for(secs(2));
    for to in 0..3 {
        world.network.set_one_way(4, to, Link::dead());
    }
    world.run_for(ms(120));
    cut_off(&mut world, &[3, 4]);
    world.run_for(secs(15));
    assert_eq!(survive(&mut world, &[0, 1, 2]).len(), 2);
    assert!(world.games[3].session.end().unwrap().agreed_frames > 60);
}

#[test]
fn guests_that_only_the_host_connects_end_within_a_second_of_its_leaving_and_know_why() {
    for (players, direct_at_first) in [(3, false), (3, true), (5, false)] {
        let mut world = running_match(players, |_| {});
        if !direct_at_first {
            world = Match::new(&world.games[0].config).over(Link::one_way_ms(20));
        }
        let guests = 1..players as usize;
        for a in guests.clone() {
            for b in 1..a {
                world.network.set_between(a, b, Link::dead());
            }
        }
        world.run_for(secs(3));
        world.games[0].session.leave();
        world.run_for(secs(1));
        assert!(world.games[guests].iter().all(|game| ending(game) == Some((EndReason::Left, 0))));
    }
}

#[test]
fn only_the_guest_that_needed_the_host_goes_with_it() {
    let mut world =
        Match::new(&config(4, DelayMode::Variable, Pacing::Tick)).over(Link::one_way_ms(20));
    for other in 1..3 {
        world.network.set_between(3, other, Link::dead());
    }
    world.run_for(secs(3));
    world.games[0].session.leave();
    world.run_for(secs(1));
    assert_eq!(ending(&world.games[3]), Some((EndReason::Left, 0)));
    assert_eq!(survive(&mut world, &[1, 2]).len(), 2);
}

#[test]
fn a_host_that_hears_nobody_does_not_take_the_guests_with_it() {
    let mut world = running_match(4, |_| {});
    for guest in 1..4 {
        world.network.set_one_way(guest, 0, Link::dead());
    }
    world.run_for(secs(14));
    assert!(matches!(survive(&mut world, &[1, 2, 3])[..], [(0, EndReason::NoMajority, _)]));
}

#[test]
fn guests_that_only_the_host_connects_blame_it_when_it_crashes() {
    let mut world =
        Match::new(&config(3, DelayMode::Variable, Pacing::Tick)).over(Link::one_way_ms(20));
    world.network.set_between(1, 2, Link::dead());
    world.run_for(secs(3));
    world.games[0].crashed = true;
    world.run_for(secs(14));
    assert!(world.games[1..].iter().all(|game| ending(game) == Some((EndReason::TimedOut, 0))));
}
