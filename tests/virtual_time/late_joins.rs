use framelock::{Config, DelayMode, Denial, EndReason, Event, Pacing, Quorum, Sent};
use framelock_sim::{Link, Match, Uplink, config, ms, secs};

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

#[test]
fn a_dropped_players_seat_goes_to_a_new_player_after_two_minutes_if_no_other_is_free() {
    let mut world = open_match(2, |it| it.allow_rejoin = true);
    world.games[1].crashed = true;
    world.run_for(secs(120));
    join(&mut world, 7);
    wait_until_seated(&mut world, 3);
    join(&mut world, 8);
    assert_eq!(run_until_ended(&mut world, 4), (EndReason::Refused, Some(Denial::Taken)));
    world.run_for(secs(10));
    join(&mut world, 9);
    wait_until_seated(&mut world, 5);
    assert_eq!((world.games[3].seats[0], &world.games[5].seats), (3, &world.games[1].seats));
    let too_late = world.rejoin(1, 0);
    assert_eq!(
        run_until_ended(&mut world, too_late),
        (EndReason::Refused, Some(Denial::StaleTicket))
    );
}

#[test]
fn a_player_that_all_wait_for_goes_before_a_newcomer_with_a_slow_download() {
    let mut world = open_match(2, |it| {
        it.allow_rejoin = true;
        it.wait_for_rejoin = true;
        it.snapshots = true;
    });
    world.games[0].snapshot_size = 8 << 20;
    world.network.set_uplink(0, Some(Uplink::new(1000, ms(200))));
    join(&mut world, 7);
    world.run_for(secs(3));
    world.games[0].snapshot_size = 8;
    world.games[2].crashed = true;
    world.run_for(secs(5));
    let new = world.rejoin(2, 0);
    assert!(wait_until_seated(&mut world, new) < secs(3));
    assert_eq!(run_until_ended(&mut world, 3), (EndReason::JoinInterrupted, None));
}

#[test]
fn a_joiner_gets_in_after_a_long_load_of_its_level_or_its_snapshot() {
    for (snapshots, load) in [(false, 12), (false, 25), (true, 4), (true, 15)] {
        let mut world = open_match(1, |it| it.snapshots = snapshots);
        join(&mut world, 7);
        world.games[2].extra_steps = 0;
        assert!(world.run_until(secs(5), |it| it.games[2].frames() > 0));
        world.games[2].busy_until = world.now + secs(load);
        world.run_for(secs(load));
        world.games[2].extra_steps = 1;
        wait_until_seated(&mut world, 2);
        assert_play_on(&mut world, &[0, 1, 2]);
        assert!(frozen(&world, 1) < ms(100));
    }
}

#[test]
fn in_a_pause_a_joiner_and_a_spectator_get_their_snapshot_once_and_the_joiner_cannot_resume() {
    let mut world = open_match(1, |it| {
        it.snapshots = true;
        it.allow_pause = true;
        it.max_spectators = 1;
    });
    assert_eq!(world.games[0].session.set_paused(true).unwrap(), Sent::Queued);
    world.run_for(secs(1));
    let (paused_at, config) = (world.games[0].frames(), world.games[0].config.clone());
    join(&mut world, 7);
    world.add_game(&config, &[]).session.spectate_external(0).unwrap();
    world.run_for(secs(3));
    assert_eq!([2, 3].map(|it| world.games[it].snapshots_fetched), [1, 1]);
    assert_eq!(world.games[2].session.set_paused(false).unwrap(), Sent::NotReady);
    world.run_for(secs(1));
    assert_eq!(world.games[0].frames(), paused_at);
    assert_eq!(world.games[1].session.set_paused(false).unwrap(), Sent::Queued);
    assert_play_on(&mut world, &[0, 1, 2]);
    assert_eq!([2, 3].map(|it| world.games[it].snapshots_fetched), [1, 1]);
}

#[test]
fn the_delay_of_a_match_that_the_host_began_alone_stays_put_for_a_second_guest() {
    let mut world = open_match(0, |_| {}).over(Link::one_way_ms(20));
    join(&mut world, 1);
    wait_until_seated(&mut world, 1);
    world.run_for(secs(3));
    let (delay, events) = (world.delays()[0], world.games[0].events.len());
    join(&mut world, 2);
    wait_until_seated(&mut world, 2);
    world.run_for(secs(3));
    let changes =
        world.games[0].events[events..].iter().filter(|it| matches!(it.1, Event::DelayChanged(_)));
    assert_eq!((changes.count(), world.delays()), (0, vec![delay; 3]), "{}", world.event_log());
}

#[test]
fn a_joiner_that_comes_during_a_stall_still_gets_time_to_load_its_snapshot() {
    let mut world = open_match(1, |it| it.snapshots = true);
    world.games[1].busy_until = world.now + secs(3);
    world.run_for(ms(500));
    join(&mut world, 7);
    world.games[2].load_time = secs(12);
    wait_until_seated(&mut world, 2);
    assert_play_on(&mut world, &[0, 1, 2]);
    assert!(frozen(&world, 0) < secs(4));
}
