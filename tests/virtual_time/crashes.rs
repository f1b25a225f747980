//! So many peers crash together that the rest have no majority.

use framelock::{EndReason, Event};
use framelock_sim::{Link, Match, ms, secs};

use crate::ending;
use crate::helpers::{assert_play_on, cut_off, rejoinable, run_until_ended, wait_until_seated};

fn crash(world: &mut Match, games: &[usize]) {
    for game in games {
        world.games[*game].crashed = true;
    }
}

#[test]
fn play_resumes_once_all_are_back() {
    let cases: [(u32, &[usize]); 5] =
        [(4, &[2, 3]), (4, &[0, 1]), (3, &[1, 2]), (3, &[0, 1]), (5, &[3, 0, 1, 4])];
    for (waits, (players, crashed)) in
        [true, false].into_iter().flat_map(|waits| cases.map(|it| (waits, it)))
    {
        let mut world = rejoinable(players, |it| it.wait_for_rejoin = waits);
        let mut playing: Vec<_> =
            (0..players as usize).filter(|it| !crashed.contains(it)).collect();
        crash(&mut world, crashed);
        world.run_for(secs(25));
        for old in crashed {
            playing.push(world.rejoin(*old, *playing.first().unwrap()));
            world.run_for(secs(2));
        }
        for new in players as usize..world.games.len() {
            wait_until_seated(&mut world, new);
        }
        assert_play_on(&mut world, &playing);
        let has_emptied = world.games[playing[0]].played.seated.windows(2).any(|it| it[0] != it[1]);
        assert!(!(waits && has_emptied));
    }
}

#[test]
fn play_resumes_if_only_enough_for_a_majority_are_back() {
    for (players, waits, resumes_by) in
        [(3, false, 14), (3, true, 64), (4, false, 14), (4, true, 64)]
    {
        let mut world = rejoinable(players, |it| it.wait_for_rejoin = waits);
        crash(&mut world, &[0, 1]);
        world.run_for(secs(5));
        let new = world.rejoin(1, 2);
        world.run_for(secs(resumes_by - 5));
        assert_play_on(&mut world, &Vec::from_iter(2..=new));
        let last = world.rejoin(0, 2);
        wait_until_seated(&mut world, last);
    }
}

#[test]
fn all_end_if_too_few_are_back_or_one_that_was_counted_on_fails_again() {
    let mut world = rejoinable(4, |_| {});
    crash(&mut world, &[1, 2, 3]);
    world.run_for(secs(2));
    let new = world.rejoin(1, 0);
    world.run_for(secs(65));
    assert_eq!(ending(&world.games[0]), Some((EndReason::NoMajority, 0)));
    assert!(world.games[new].session.end().is_some());

    let mut world = rejoinable(5, |_| {});
    crash(&mut world, &[2, 3, 4]);
    world.run_for(secs(12));
    let (frames, new) = (world.games[0].frames(), world.rejoin(2, 0));
    assert!(world.run_until(secs(5), |it| it.games[new].frames() > 0));
    crash(&mut world, &[new]);
    world.run_for(secs(80));
    assert_eq!(ending(&world.games[0]), Some((EndReason::NoMajority, 0)));
    assert_eq!(world.games[0].frames(), frames);
}

#[test]
fn a_player_that_has_played_on_with_the_majority_does_not_make_another_for_the_rest() {
    let mut world = rejoinable(3, |_| {});
    cut_off(&mut world, &[0]);
    world.run_for(secs(12));
    assert_play_on(&mut world, &[1, 2]);
    crash(&mut world, &[2]);
    world.run_for(ms(1500));
    let misled = world.rejoin(2, 0);
    assert_eq!(run_until_ended(&mut world, misled).0, EndReason::NoAnswer);
    let new = world.rejoin(2, 1);
    world.network.set_between(0, new, Link::dead());
    wait_until_seated(&mut world, new);
    world.run_for(secs(45));
    assert_play_on(&mut world, &[1, new]);
    assert_eq!(ending(&world.games[0]), Some((EndReason::NoMajority, 0)));
    assert!(!world.games[0].saw(Event::PeerResumed(2)));
}

#[test]
fn an_even_split_resumes_if_it_heals_within_the_wait_for_a_rejoin() {
    let mut world = rejoinable(4, |_| {});
    cut_off(&mut world, &[0, 1]);
    world.run_for(secs(40));
    world.network.set_all(Link::one_way_ms(30));
    assert_play_on(&mut world, &[0, 1, 2, 3]);
}

#[test]
fn routes_that_close_together_are_waited_for_as_silence_is() {
    let mut world = rejoinable(3, |_| {});
    crash(&mut world, &[1, 2]);
    for route in [1, 2] {
        world.games[0].session.close_route(route).unwrap();
    }
    world.run_for(secs(20));
    let new = [1, 2].map(|old| world.rejoin(old, 0));
    for game in new {
        wait_until_seated(&mut world, game);
    }
    assert_play_on(&mut world, &[0, new[0], new[1]]);
}

#[test]
fn a_rejoining_player_is_not_blamed_for_the_long_load_of_the_one_before_it() {
    let mut world = rejoinable(3, |it| it.snapshots = true);
    crash(&mut world, &[1, 2]);
    world.run_for(secs(2));
    let new = [1, 2].map(|old| world.rejoin(old, 0));
    for game in new {
        world.games[game].load_time = secs(15);
    }
    for game in new {
        wait_until_seated(&mut world, game);
    }
    assert_play_on(&mut world, &[0, new[0], new[1]]);
}

#[test]
fn a_finish_that_all_had_confirmed_stands_if_most_then_crash() {
    let mut world = rejoinable(3, |_| {});
    for game in &mut world.games {
        game.match_length = Some(300);
    }
    assert!(world.run_until(secs(5), |it| it.games[0].saw(Event::MatchFinished(300))));
    crash(&mut world, &[1, 2]);
    world.run_for(secs(2));
    world.rejoin(1, 0);
    world.run_for(secs(15));
    world.games[0].session.leave();
    world.run_for(secs(2));
    assert_eq!(world.games[0].session.match_info().unwrap().frames, 300);
}
