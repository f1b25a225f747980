//! Pauses and changes of speed.

use framelock::{ErrorKind, Event, HUB_PEER, Sent};
use framelock_sim::{ms, secs};

use super::helpers::*;
use crate::PACINGS;
use crate::helpers::{count, frozen, wait_until_seated};

#[test]
fn a_pause_stops_all_on_one_frame_for_longer_than_any_timeout_and_anyone_resumes_it() {
    for (hub, pacing) in each(each_hub().zip(PACINGS)) {
        let mut world = under_way(hub, 3, |it| {
            it.allow_pause = true;
            it.pacing = pacing;
            it.stall_timeout = Some(secs(1));
        });
        assert_eq!(world.games[1].session.set_paused(true).unwrap(), Sent::Queued);
        world.run_for(secs(35));
        for game in &world.games {
            assert!(!game.steps || game.frames() == world.frames() && !game.session.is_stalled());
            assert_eq!(game.session.stats().paused_by, Some(seat(&world, 1)));
            assert_eq!(count(game, |it| matches!(it, Event::MatchPaused { .. })), 1);
        }
        assert_eq!(world.games[2].session.set_paused(false).unwrap(), Sent::Queued);
        assert_play_on(&mut world, &[1, 2, 3]);
        assert!(world.games.iter().all(|game| game.saw(Event::MatchResumed)));
        assert!(frozen(&world, 3) <= ms(34) && stand_ins(&world, 3, 3) == 0);
    }
}

#[test]
fn a_hub_with_no_seat_pauses_under_its_own_id() {
    let mut world = under_way(Hub::Polling, 2, |it| it.allow_pause = true);
    assert_eq!(world.games[0].session.set_paused(true).unwrap(), Sent::Queued);
    world.run_for(secs(1));
    assert_eq!(world.games[1].session.stats().paused_by, Some(HUB_PEER));
    assert_eq!(world.games[0].session.set_paused(false).unwrap(), Sent::Queued);
    assert_play_on(&mut world, &[1, 2]);
}

#[test]
fn a_guest_comes_back_to_a_paused_match_and_resumes_it() {
    for (hub, snapshots) in each(each_hub().flat_map(|hub| [(hub, false), (hub, true)])) {
        let mut world = under_way(hub, 3, |it| {
            it.allow_pause = true;
            it.allow_rejoin = true;
            it.snapshots = snapshots;
        });
        assert_eq!(world.games[3].session.set_paused(true).unwrap(), Sent::Queued);
        world.run_for(secs(1));
        world.games[3].crashed = true;
        world.run_for(secs(1));
        let new = world.rejoin(3, 0);
        world.run_for(secs(3));
        let resumed = world.games[new].session.set_paused(false).unwrap();
        assert_eq!(resumed, Sent::Queued, "{}", world.event_log());
        wait_until_seated(&mut world, new);
        assert_play_on(&mut world, &[1, 2, new]);
    }
}

#[test]
fn a_change_of_speed_applies_to_all_and_leaves_nobody_late() {
    for (hub, pacing) in each(each_hub().zip(PACINGS)) {
        let mut world = under_way(hub, 3, |it| {
            it.allow_speed = true;
            it.pacing = pacing;
        });
        for percent in each([200, 50, 100]) {
            assert_eq!(world.games[2].session.set_speed(percent).unwrap(), Sent::Queued);
            world.run_for(secs(4));
            let before = (world.frames(), stand_ins(&world, 1, 3));
            world.run_for(secs(5));
            assert!((world.frames() - before.0).abs_diff(3 * percent as usize) <= 6);
            assert_eq!(stand_ins(&world, 1, 3), before.1);
            assert!(world.games.iter().all(|it| it.session.stats().speed_percent == percent));
        }
        world.assert_agreement();
    }
}

#[test]
fn nobody_pauses_or_changes_the_speed_unless_the_hub_allows_it() {
    let mut world = hosted(Hub::Seated, &hub_config(2));
    join_with(&mut world, |it| {
        it.allow_pause = true;
        it.allow_speed = true;
    });
    let world = world.started();
    assert_eq!(world.games[1].session.set_paused(true).unwrap_err().kind(), ErrorKind::State);
    assert_eq!(world.games[1].session.set_speed(50).unwrap_err().kind(), ErrorKind::State);
}
