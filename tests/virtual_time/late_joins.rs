use framelock::{Config, DelayMode, Denial, EndReason, Pacing, Quorum};
use framelock_sim::{Link, Match, config, secs};

use crate::helpers::{assert_play_on, frozen, run_until_ended, wait_until_seated};
use crate::{hosted, join};

/// A match of four seats that has started with the host and this many guests.
fn open_match(guests: u64, change: impl FnOnce(&mut Config)) -> Match {
    let mut config = config(4, DelayMode::Variable, Pacing::Tick);
    config.allow_late_join = true;
    change(&mut config);
    let mut world = hosted(&config, 3);
    for user_id in 1..=guests {
        join(&mut world, user_id);
    }
    world.run_for(secs(1));
    world.games[0].session.allow_empty_seats().unwrap();
    let mut world = world.started();
    world.run_for(secs(3));
    world
}

#[test]
fn new_players_take_the_empty_seats_one_after_another_until_there_are_none() {
    let mut world = open_match(1, |_| {});
    for user_id in 2..=4 {
        join(&mut world, user_id);
    }
    world.run_for(secs(12));
    let (players, late): (Vec<_>, Vec<_>) =
        (0..5).partition(|it| world.games[*it].session.end().is_none());
    assert_eq!(run_until_ended(&mut world, late[0]), (EndReason::Refused, Some(Denial::Taken)));
    assert_play_on(&mut world, &players);
    assert!(players.len() == 4 && frozen(&world, 1).as_millis() <= 50);
}

#[test]
fn nobody_joins_a_match_under_way_unless_the_host_allows_it() {
    let mut world = open_match(1, |it| {
        it.allow_late_join = false;
        it.allow_rejoin = true;
    });
    join(&mut world, 2);
    assert_eq!(run_until_ended(&mut world, 2), (EndReason::Refused, Some(Denial::UnderWay)));
}

#[test]
fn a_dropped_players_seat_is_kept_and_a_leavers_is_not() {
    let mut world = open_match(3, |it| it.allow_rejoin = true);
    world.games[3].crashed = true;
    world.run_for(secs(11));
    join(&mut world, 8);
    assert_eq!(run_until_ended(&mut world, 4), (EndReason::Refused, Some(Denial::Taken)));
    world.games[1].session.leave();
    world.run_for(secs(1));
    join(&mut world, 9);
    wait_until_seated(&mut world, 5);
    assert_play_on(&mut world, &[0, 2, 5]);
    assert_eq!(world.games[5].seats, world.games[1].seats);
    assert_eq!(world.games[2].session.player_stats(world.games[5].seats[0]).unwrap().user_id, 9);
    let leaver = world.rejoin(1, 0);
    assert_eq!(
        run_until_ended(&mut world, leaver),
        (EndReason::Refused, Some(Denial::StaleTicket))
    );
}

#[test]
fn players_drop_in_and_out_of_a_match_that_the_host_plays_alone_meanwhile() {
    let mut world = open_match(0, |it| it.quorum = Quorum::Leader);
    for guest in 1..=2 {
        join(&mut world, 0);
        wait_until_seated(&mut world, guest);
        assert_play_on(&mut world, &[0, guest]);
        assert_eq!(world.games[0].session.stats().delay_frames, 2);
        world.games[guest].session.leave();
        assert_play_on(&mut world, &[0]);
    }
}

#[test]
fn the_delay_grows_to_cover_a_joiner_from_afar() {
    let mut world = open_match(1, |_| {});
    for other in 0..2 {
        world.network.set_between(other, 2, Link::one_way_ms(90));
    }
    join(&mut world, 2);
    wait_until_seated(&mut world, 2);
    assert_play_on(&mut world, &[0, 1, 2]);
    assert_eq!(world.delays(), [6; 3]);
    assert!(frozen(&world, 0).as_millis() <= 50);
}

#[test]
fn a_joiner_meets_the_other_guests_through_a_host_that_shares_no_addresses() {
    let mut world = open_match(1, |it| it.share_addresses = false);
    join(&mut world, 2);
    wait_until_seated(&mut world, 2);
    assert_play_on(&mut world, &[0, 1, 2]);
    assert!(world.games[1].session.player_stats(2).unwrap().forwarded);
}

#[test]
fn a_kicked_player_is_known_again_by_its_user_id_or_its_route() {
    let mut world = open_match(2, |_| {});
    world.games[0].session.kick(world.games[2].seats[0]).unwrap();
    world.run_for(secs(2));
    join(&mut world, 2);
    assert_eq!(run_until_ended(&mut world, 3), (EndReason::Refused, Some(Denial::Kicked)));
    join(&mut world, 0);
    world.games[2].route = 4;
    world.games[4].route = 2;
    assert_eq!(run_until_ended(&mut world, 4), (EndReason::Refused, Some(Denial::Kicked)));
    join(&mut world, 0);
    wait_until_seated(&mut world, 5);
}

#[test]
fn a_player_that_is_kicked_after_it_has_gone_is_known_by_its_route_too() {
    let mut world = open_match(2, |_| {});
    world.games[2].session.leave();
    world.run_for(secs(2));
    world.games[0].session.kick(world.games[2].seats[0]).unwrap();
    join(&mut world, 0);
    world.games[2].route = 3;
    world.games[3].route = 2;
    assert_eq!(run_until_ended(&mut world, 3), (EndReason::Refused, Some(Denial::Kicked)));
}
