//! When a hub does wait.

use framelock::{EndReason, Event};
use framelock_sim::{Link, ms, secs};

use super::helpers::*;
use crate::PACINGS;
use crate::helpers::frozen;

#[test]
fn a_level_load_on_every_machine_stalls_the_match_and_skips_none_of_it() {
    for (hub, pacing) in each(each_hub().zip(PACINGS)) {
        let mut world = under_way(hub, 3, |it| it.pacing = pacing);
        let before = world.frames();
        for game in 0..4 {
            block(&mut world, game, secs(15));
        }
        world.run_for(secs(16));
        assert!((45..=80).contains(&(world.frames() - before)), "{}", world.frames() - before);
        assert_play_on(&mut world, &[1, 2, 3]);
        assert!(world.delays()[1..].iter().all(|delay| *delay <= 6), "{:?}", world.delays());
    }
}

#[test]
fn a_level_load_after_the_first_frame_stalls_the_match_too() {
    for hub in each_hub() {
        let mut world = gathering(hub, 3, |_| {});
        for game in &mut world.games {
            game.load_time = secs(5);
        }
        let mut world = world.started();
        world.run_for(secs(6));
        assert!((45..=80).contains(&world.frames()), "{}", world.frames());
        assert_play_on(&mut world, &[1, 2, 3]);
    }
}

#[test]
fn the_hub_waits_for_more_than_half_of_the_players_and_not_for_half() {
    for (late, frames) in each([(2, 119..=121), (3, 5..=20)]) {
        let mut world = under_way(Hub::Polling, 4, |_| {});
        let before = world.games[4].frames();
        for game in 1..=late {
            block(&mut world, game, secs(2));
        }
        world.run_for(secs(2));
        assert!(frames.contains(&(world.games[4].frames() - before)));
        world.run_for(secs(1));
        assert_play_on(&mut world, &[1, 2, 3, 4]);
    }
}

#[test]
fn an_outage_of_the_hubs_own_line_stalls_the_match() {
    for hub in each_hub() {
        let mut world = under_way(hub, 3, |_| {});
        let before = world.frames();
        world.network.set_all(Link::dead());
        world.run_for(secs(4));
        world.network.set_all(Link::one_way_ms(30));
        world.run_for(secs(1));
        assert!(world.frames() - before < 80 && stand_ins(&world, 1, 1) < 20);
        assert_play_on(&mut world, &[1, 2, 3]);
    }
}

#[test]
fn a_hub_whose_machine_sleeps_goes_on_from_where_it_was() {
    for hub in each_hub() {
        let mut world = under_way(hub, 3, |_| {});
        world.games[0].suspend(world.now, secs(3));
        world.run_for(secs(7));
        assert_play_on(&mut world, &[1, 2, 3]);
    }
}

#[test]
fn a_hitch_within_the_hubs_wait_stalls_everyone_and_needs_no_stand_in() {
    for hub in each_hub() {
        let mut world = under_way(hub, 3, |it| it.hub_wait = ms(500));
        block(&mut world, 3, ms(300));
        world.run_for(secs(1));
        assert_eq!(stand_ins(&world, 1, 3), 0);
        assert!((ms(200)..ms(400)).contains(&frozen(&world, 1)), "{:?}", frozen(&world, 1));
        assert_play_on(&mut world, &[1, 2, 3]);
    }
}

#[test]
fn a_crashed_guest_is_waited_for_only_once() {
    let mut world = under_way(Hub::Polling, 3, |it| it.hub_wait = ms(500));
    world.games[3].crashed = true;
    world.run_for(secs(12));
    assert!((ms(400)..ms(600)).contains(&frozen(&world, 1)), "{:?}", frozen(&world, 1));
    assert_play_on(&mut world, &[1, 2]);
}

#[test]
fn a_wait_as_long_as_the_stall_timeout_is_strict_lockstep() {
    for hub in each_hub() {
        let mut world = under_way(hub, 3, |it| it.hub_wait = it.stall_timeout.unwrap());
        world.network.set_between(0, 2, Link::one_way_ms(60).with_jitter_ms(150).with_loss(0.2));
        block(&mut world, 3, secs(6));
        world.run_for(secs(5));
        assert!(world.games[1].saw(Event::WaitingForGame(seat(&world, 3))));
        world.run_for(secs(10));
        assert!(world.frames() > 300 && frozen(&world, 1) > secs(5));
        assert!(world.games[1].played.stand_ins.iter().all(|seats| *seats == 0));
        world.assert_agreement();
    }
}

#[test]
fn strict_lockstep_drops_only_the_guest_that_stalls_it_too_long() {
    let mut world = under_way(Hub::Seated, 3, |it| {
        it.hub_wait = secs(3);
        it.stall_timeout = Some(secs(3));
    });
    block(&mut world, 3, secs(5));
    world.run_for(secs(6));
    assert_eq!(end_reason(&world, 3), Some(EndReason::StalledTooLong));
    assert_play_on(&mut world, &[1, 2]);
}

#[test]
fn a_guests_own_wait_setting_holds_nobody_up() {
    let mut world = hosted(Hub::Seated, &hub_config(3));
    join(&mut world);
    join_with(&mut world, |it| it.hub_wait = secs(60));
    let mut world = world.started();
    block(&mut world, 2, secs(2));
    world.run_for(secs(3));
    assert_undisturbed(&world, &[0, 1]);
}
