//! A guest that is late costs the others nothing.

use framelock::{EndReason, Event};
use framelock_sim::{Link, ms, secs};

use super::helpers::*;
use crate::PACINGS;
use crate::helpers::count;

#[test]
fn a_healthy_match_blames_nobody_and_outlasts_the_stall_timeout() {
    for hub in each_hub() {
        let mut world = under_way(hub, 3, |it| it.stall_timeout = Some(secs(3)));
        assert_play_on(&mut world, &[1, 2, 3]);
        assert_eq!(count(&world.games[1], |it| matches!(it, Event::WaitingForGame(_))), 0);
    }
}

#[test]
fn each_guest_has_the_delay_of_its_own_round_trip() {
    for hub in each_hub() {
        let mut world = under_way(hub, 3, |_| {});
        world.network.set_between(0, 3, Link::one_way_ms(80));
        world.run_for(secs(20));
        assert_eq!(world.delays()[1..], [4, 4, 10]);
        assert_undisturbed(&world, &[0, 1, 2]);
        world.assert_agreement();
    }
}

#[test]
fn the_others_have_the_same_lag_whether_one_link_is_good_or_terrible() {
    for hub in each_hub() {
        let terrible = Link::one_way_ms(120).with_jitter_ms(200).with_loss(0.2);
        let [good, bad] = [Link::one_way_ms(30), terrible].map(|link| {
            let mut world = under_way(hub, 3, |_| {});
            world.network.set_between(0, 3, link);
            world.run_for(secs(15));
            assert_undisturbed(&world, &[0, 1, 2]);
            world.assert_agreement();
            world.games[1].lag_stats.clone()
        });
        assert!((good.lag_ms() - bad.lag_ms()).abs() < 1.0 && bad.frozen_percent() == 0.0);
    }
}

#[test]
fn a_game_that_hitches_every_second_disturbs_nobody_else() {
    for (hub, pacing) in each(each_hub().zip(PACINGS)) {
        let mut world = under_way(hub, 3, |it| it.pacing = pacing);
        for hitch in [50, 100, 200, 400, 800, 30] {
            block(&mut world, 3, ms(hitch));
            world.run_for(secs(1));
        }
        assert!(stand_ins(&world, 1, 3) > 60);
        assert_play_on(&mut world, &[1, 2, 3]);
        assert_undisturbed(&world, &[0, 1, 2]);
    }
}

#[test]
fn a_crashed_guest_is_reported_and_then_dropped_without_a_stall() {
    for hub in each_hub() {
        let mut world = under_way(hub, 3, |_| {});
        world.games[3].crashed = true;
        world.run_for(secs(1));
        assert!(world.games[..3].iter().all(|it| it.saw(Event::PeerInterrupted(seat(&world, 3)))));
        world.run_for(secs(10));
        assert!((0..3).all(|witness| saw_leave(&world, witness, 3, EndReason::TimedOut)));
        assert_play_on(&mut world, &[1, 2]);
        assert_undisturbed(&world, &[0, 1, 2]);
    }
}

#[test]
fn one_of_two_players_cannot_stall_the_other() {
    for (hub, guests, other) in each([(Hub::Seated, 1, 0), (Hub::Polling, 2, 2)]) {
        let mut world = under_way(hub, guests, |_| {});
        block(&mut world, 1, secs(2));
        world.run_for(secs(3));
        assert!(stand_ins(&world, other, 1) > 100);
        assert_undisturbed(&world, &[other]);
    }
}

#[test]
fn a_guest_comes_back_from_an_outage_and_only_it_has_noticed() {
    for hub in each_hub() {
        let mut world = under_way(hub, 3, |_| {});
        outage(&mut world, 3, secs(5));
        world.run_for(secs(2));
        assert!(world.games[1].saw(Event::PeerResumed(seat(&world, 3))));
        assert_play_on(&mut world, &[1, 2, 3]);
        assert_undisturbed(&world, &[0, 1, 2]);
    }
}

#[test]
fn a_hitch_in_the_hubs_own_game_costs_its_guests_nothing() {
    for hub in each_hub() {
        let mut world = under_way(hub, 3, |_| {});
        block(&mut world, 0, ms(700));
        world.run_for(secs(1));
        assert_play_on(&mut world, &[1, 2, 3]);
        assert_undisturbed(&world, &[1, 2, 3]);
    }
}

#[test]
fn a_guest_whose_machine_sleeps_wakes_up_and_plays_on() {
    for hub in each_hub() {
        let mut world = under_way(hub, 3, |_| {});
        world.games[3].suspend(world.now, secs(4));
        world.run_for(secs(8));
        assert_play_on(&mut world, &[1, 2, 3]);
        assert_undisturbed(&world, &[0, 1, 2]);
    }
}
