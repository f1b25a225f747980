use framelock::{Data, DelayMode, EndReason, Event, Pacing, Quorum, State};
use framelock_sim::internet::Nat;
use framelock_sim::{Match, config, ms, secs};

use crate::helpers::{
    assert_play_on, cut_off, frozen, run_until_ended, under_way, wait_until_seated,
};
use crate::{ending, homes, hosted, join};

fn finish_and_wait_for_the_rematch(world: &mut Match, game: usize) {
    world.games[game].session.finish_match(world.games[game].frames() as u32).unwrap();
    assert!(
        world.run_until(secs(5), |it| !it.games[game].earlier.is_empty()),
        "{}",
        world.event_log()
    );
}

#[test]
fn a_new_leader_takes_over_from_one_that_says_goodbye_with_at_most_half_a_second_frozen() {
    for quorum in [Quorum::Majority, Quorum::Leader] {
        let mut world = under_way(4, |it| {
            it.host_migration = true;
            it.quorum = quorum;
        });
        world.games[0].session.leave();
        assert_play_on(&mut world, &[1, 2, 3]);
        println!("{quorum:?}: frozen for {:?}", [1, 2, 3].map(|game| frozen(&world, game)));
        assert!((1..4).all(|game| frozen(&world, game) <= ms(500)
            && world.games[game].saw(Event::LeaderChanged(1))));
        assert_eq!([1, 2].map(|game| world.games[game].session.stats().is_host), [true, false]);
        assert!(world.games[2].session.kick(3).is_err());
        world.games[1].session.kick(3).unwrap();
        finish_and_wait_for_the_rematch(&mut world, 2);
        assert_play_on(&mut world, &[1, 2]);
    }
}

#[test]
fn the_room_its_code_and_the_match_data_outlive_the_host() {
    for crashes in [false, true] {
        let (mut world, mut config) = homes::world(1, 3);
        config.host_migration = true;
        config.allow_late_join = true;
        let code = homes::open_room(&mut world, &config, Nat::Cone);
        world.games[0].session.set_match_data(b"level").unwrap();
        for network in [Nat::Symmetric, Nat::Cone] {
            homes::join_room(&mut world, &config, network, &code);
        }
        let mut world = world.started();
        world.run_for(secs(2));
        if crashes {
            world.games[0].crashed = true
        } else {
            world.games[0].session.leave()
        }
        world.run_for(secs(12));
        let leader = (1..3).find(|game| world.games[*game].seats == [1]).unwrap();
        assert_eq!(world.games[leader].session.room_code().unwrap(), Some(code.clone()));
        let new = homes::join_room(&mut world, &config, Nat::Cone, &code);
        wait_until_seated(&mut world, new);
        assert_eq!(world.games[new].seats, [0]);
        finish_and_wait_for_the_rematch(&mut world, new);
        assert_play_on(&mut world, &[1, 2, new]);
        assert_eq!(world.games[new].played.data[0], Data::Here(b"level".to_vec().into()));
    }
}

fn lobby(guests: u64) -> Match {
    let mut config = config(4, DelayMode::Variable, Pacing::Tick);
    config.host_migration = true;
    config.auto_ready = false;
    let mut world = hosted(&config, 3);
    for user_id in 1..=guests {
        join(&mut world, user_id);
    }
    world.run_for(secs(2));
    world
}

#[test]
fn a_lobby_goes_on_under_a_guest_that_lets_the_next_players_in() {
    for (guests, crashes) in [(1, false), (2, false), (2, true)] {
        let mut world = lobby(guests);
        if crashes {
            world.games[0].crashed = true
        } else {
            world.games[0].session.leave()
        }
        world.run_for(secs(11));
        while world.games.len() < 5 {
            let config = world.games[1].config.clone();
            world.add_game(&config, &[]).session.join_external(1, 1).unwrap();
        }
        for game in &world.games {
            game.session.set_ready(true);
        }
        world.run_for(secs(3));
        assert_play_on(&mut world, &[1, 2, 3, 4]);
    }
}

#[test]
fn only_one_side_of_a_split_lobby_goes_on() {
    for (guests, side, survivors) in
        [(1, &[0][..], &[0][..]), (2, &[0], &[1, 2]), (3, &[0, 1], &[0, 1]), (3, &[0], &[1, 2, 3])]
    {
        let mut world = lobby(guests);
        cut_off(&mut world, side);
        world.run_for(secs(20));
        let open =
            (0..world.games.len()).filter(|it| world.games[*it].session.state() == State::Lobby);
        assert_eq!(open.collect::<Vec<_>>(), survivors, "{}", world.event_log());
    }
}

#[test]
fn under_the_leaders_quorum_its_side_plays_on_however_small_and_the_other_ends() {
    for side in [&[0][..], &[0, 3]] {
        let mut world = under_way(5, |it| it.quorum = Quorum::Leader);
        cut_off(&mut world, side);
        world.run_for(secs(11));
        assert_play_on(&mut world, side);
        assert_eq!(
            [1, 2, 4].map(|it| ending(&world.games[it])),
            [Some((EndReason::TimedOut, 0)); 3]
        );
    }
}

#[test]
fn under_the_leaders_quorum_a_leader_that_crashes_is_not_replaced_even_by_itself() {
    let mut world = under_way(3, |it| {
        it.quorum = Quorum::Leader;
        it.allow_rejoin = true;
        it.host_migration = true;
    });
    world.games[0].crashed = true;
    let new = world.rejoin(0, 1);
    assert_eq!(run_until_ended(&mut world, new).0, EndReason::Refused);
    assert_eq!([1, 2].map(|game| run_until_ended(&mut world, game).0), [EndReason::TimedOut; 2]);
}

#[test]
fn under_the_leaders_quorum_one_of_two_plays_on_alone_and_takes_the_other_back() {
    let mut world = under_way(2, |it| {
        it.quorum = Quorum::Leader;
        it.allow_rejoin = true;
    });
    world.games[1].crashed = true;
    world.run_for(secs(11));
    assert_play_on(&mut world, &[0]);
    let new = world.rejoin(1, 0);
    wait_until_seated(&mut world, new);
    world.games[0].session.leave();
    assert_play_on(&mut world, &[new]);
}
