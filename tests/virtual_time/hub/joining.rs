//! Coming back to a match, and joining one that is under way.

use framelock::{Config, Data, Denial, EndReason, Event};
use framelock_sim::{Link, Match, SteadyCommands, noise, secs};

use super::helpers::*;
use crate::PACINGS;
use crate::helpers::{count, run_until_ended, wait_until_seated};

fn with_and_without_snapshots() -> impl Iterator<Item = (Hub, bool)> {
    each(each_hub().flat_map(|hub| [(hub, false), (hub, true)]))
}

/// A match with data that has run for ten seconds with two guests, and two more seats empty.
fn open_match(hub: Hub, change: impl FnOnce(&mut Config)) -> Match {
    let mut config = hub_config(4 + u32::from(hub == Hub::Seated));
    config.allow_late_join = true;
    change(&mut config);
    let mut world = hosted(hub, &config);
    world.games[0].session.set_match_data(&noise(0, 3000)).unwrap();
    join(&mut world);
    join(&mut world);
    world.run_for(secs(1));
    world.games[0].session.allow_empty_seats().unwrap();
    world.run_for(secs(10));
    world
}

#[test]
fn a_crashed_guest_comes_back_to_its_seat_and_nobody_else_notices() {
    for ((hub, snapshots), away) in with_and_without_snapshots().zip([1, 1, 1, 12, 12, 1]) {
        let mut world = under_way(hub, 3, |it| {
            it.allow_rejoin = true;
            it.snapshots = snapshots;
        });
        world.run_for(secs(8));
        world.games[3].crashed = true;
        world.run_for(secs(away));
        let new = world.rejoin(3, 0);
        assert!(wait_until_seated(&mut world, new) < secs(2));
        assert_eq!(world.games[new].seats, world.games[3].seats);
        assert_eq!(world.games[new].played.first > 0, snapshots);
        assert_play_on(&mut world, &[1, 2, new]);
        assert_undisturbed(&world, &[0, 1, 2]);
    }
}

#[test]
fn a_guest_comes_back_again_and_again_under_every_pacing_and_an_old_ticket_is_void() {
    for pacing in each(PACINGS) {
        let mut world = under_way(Hub::Polling, 3, |it| {
            it.allow_rejoin = true;
            it.pacing = pacing;
        });
        let mut latest = 3;
        for _ in 0..3 {
            world.games[latest].crashed = true;
            world.run_for(secs(1));
            latest = world.rejoin(latest, 0);
            wait_until_seated(&mut world, latest);
            assert_play_on(&mut world, &[1, 2, latest]);
        }
        let stale = world.rejoin(3, 0);
        assert_eq!(run_until_ended(&mut world, stale).1, Some(Denial::SupersededTicket));
        assert_play_on(&mut world, &[1, 2, latest]);
    }
}

#[test]
fn two_new_players_take_the_empty_seats_at_once_and_a_third_is_refused() {
    for (hub, snapshots) in with_and_without_snapshots() {
        let mut world = open_match(hub, |it| it.snapshots = snapshots);
        world.games[1].steady_commands = Some(SteadyCommands { size: 3000, per_second: 5 });
        world.run_for(secs(1));
        for new in [join(&mut world), join(&mut world)] {
            wait_until_seated(&mut world, new);
            assert_eq!(world.games[new].played.first > 0, snapshots);
            assert!(world.games[new].session.match_data() == Data::Here(noise(0, 3000).into()));
        }
        let third = join(&mut world);
        assert_eq!(run_until_ended(&mut world, third).1, Some(Denial::Taken));
        assert_play_on(&mut world, &[1, 2, 3, 4]);
        assert_eq!(count(&world.games[1], |it| matches!(it, Event::PeerJoined { .. })), 2);
        assert_eq!(world.games[1].session.player_stats(seat(&world, 4)).unwrap().user_id, 4);
        assert_undisturbed(&world, &[0, 2]);
    }
}

#[test]
fn a_joiner_on_a_bad_link_that_loads_for_long_holds_nobody_up() {
    for (hub, snapshots) in with_and_without_snapshots() {
        let mut world = open_match(hub, |it| it.snapshots = snapshots);
        let new = join(&mut world);
        world.games[new].load_time = secs(8);
        world.network.set_between(0, new, Link::one_way_ms(90).with_loss(0.1));
        wait_until_seated(&mut world, new);
        world.network.set_all(Link::one_way_ms(30));
        assert_play_on(&mut world, &[1, 2, new]);
        assert_undisturbed(&world, &[0, 1, 2]);
    }
}

#[test]
fn nobody_joins_a_match_under_way_unless_the_hub_allows_it() {
    let mut world = open_match(Hub::Polling, |it| it.allow_late_join = false);
    let new = join(&mut world);
    assert_eq!(run_until_ended(&mut world, new), (EndReason::Refused, Some(Denial::UnderWay)));
}

#[test]
fn a_dropped_guests_seat_is_kept_for_a_while_and_a_leavers_is_not() {
    let mut world = under_way(Hub::Seated, 3, |it| {
        it.allow_rejoin = true;
        it.allow_late_join = true;
        it.seat_reservation = Some(secs(10));
    });
    world.games[2].session.leave();
    world.games[3].crashed = true;
    world.run_for(secs(12));
    let first = join(&mut world);
    wait_until_seated(&mut world, first);
    assert_eq!(seat(&world, first), seat(&world, 2));
    let early = join(&mut world);
    assert_eq!(run_until_ended(&mut world, early).1, Some(Denial::Taken));
    world.run_for(secs(10));
    let second = join(&mut world);
    wait_until_seated(&mut world, second);
    assert_play_on(&mut world, &[1, first, second]);
}

#[test]
fn a_joiner_gets_its_snapshot_from_another_guest_if_the_first_gives_none() {
    let mut world = open_match(Hub::Polling, |it| it.snapshots = true);
    world.games[1].gives_snapshots = false;
    let new = join(&mut world);
    wait_until_seated(&mut world, new);
    assert!(world.games[new].played.first > 0);
    assert_play_on(&mut world, &[1, 2, new]);
}

#[test]
fn a_hub_whose_own_delay_is_seconds_long_still_gives_snapshots() {
    let mut world = open_match(Hub::Seated, |it| {
        it.snapshots = true;
        it.tick_rate = framelock::TickRate::hz(20);
    });
    world.games[0].session.set_delay_bounds(50, 50).unwrap();
    world.run_for(secs(60));
    assert!(world.games[1].frames() - world.games[0].frames() > 20);
    let new = join(&mut world);
    wait_until_seated(&mut world, new);
    assert!(world.games[new].played.first > 0);
}

#[test]
fn once_the_start_is_forgotten_only_a_snapshot_lets_a_player_in() {
    for snapshots in each([false, true]) {
        let mut world = open_match(Hub::Polling, |it| {
            it.snapshots = snapshots;
            it.history_size = 1 << 16;
        });
        world.games[1].steady_commands = Some(SteadyCommands { size: 300, per_second: 40 });
        world.run_for(secs(10));
        let new = join(&mut world);
        if snapshots {
            wait_until_seated(&mut world, new);
            assert_play_on(&mut world, &[1, 2, new]);
        } else {
            assert_eq!(run_until_ended(&mut world, new).0, EndReason::HistoryLost);
        }
    }
}

#[test]
fn a_player_who_joined_late_is_in_the_rematch() {
    for (hub, snapshots) in with_and_without_snapshots() {
        let mut world = open_match(hub, |it| it.snapshots = snapshots);
        let new = [join(&mut world), join(&mut world)];
        world.run_for(secs(3));
        world.games[new[0]].session.finish_match(framelock::COMING_FRAME).unwrap();
        world.run_for(secs(2));
        assert_eq!(world.games[new[1]].session.match_info().unwrap().number, 2);
        assert_play_on(&mut world, &[1, 2, 3, 4]);
    }
}
