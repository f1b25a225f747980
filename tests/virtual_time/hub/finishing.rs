//! Finishing a match, and playing another.

use framelock::{COMING_FRAME, Config, Event, State};
use framelock_sim::{Link, Match, ms, secs};

use super::helpers::*;

fn last_match(hub: Hub, guests: u32, change: impl FnOnce(&mut Config)) -> Match {
    let world = under_way(hub, guests, change);
    for game in &world.games {
        game.session.set_ready(false);
    }
    world
}

/// The length of the match, of which all must have the same result.
#[track_caller]
fn agreed_length(world: &Match) -> u32 {
    let result = world.games[0].session.match_info().unwrap();
    for game in world.games.iter().filter(|game| !game.crashed) {
        assert_eq!(game.session.state(), State::Lobby, "{}", world.event_log());
        assert!(game.saw(Event::MatchFinished(result.frames)));
        assert_eq!(game.session.match_info(), Some(result));
    }
    result.frames
}

#[test]
fn a_finish_that_every_game_names_gives_all_one_verified_result() {
    for hub in each_hub() {
        let mut world = last_match(hub, 3, |_| {});
        world.network.set_between(0, 3, Link::one_way_ms(90).with_loss(0.1));
        for game in &mut world.games {
            game.match_length = Some(200);
        }
        world.run_for(secs(4));
        assert_eq!(agreed_length(&world), 200);
        assert_eq!(world.games[3].session.match_info().unwrap().verified_frames, 200);
    }
}

#[test]
fn any_one_peer_can_concede_for_all() {
    for (hub, who) in each(each_hub().flat_map(|hub| [(hub, 0), (hub, 2)])) {
        let mut world = last_match(hub, 3, |_| {});
        world.games[who].session.finish_match(COMING_FRAME).unwrap();
        world.run_for(secs(2));
        let length = agreed_length(&world) as usize;
        assert!(world.games.iter().all(|game| !game.steps || game.frames() == length));
    }
}

#[test]
fn a_crashed_guest_does_not_hold_up_the_result() {
    let mut world = last_match(Hub::Polling, 3, |_| {});
    world.games[3].crashed = true;
    world.games[1].match_length = Some(200);
    world.run_for(secs(5));
    assert_eq!(agreed_length(&world), 200);
}

#[test]
fn a_finish_named_long_ago_takes_effect_at_the_present_frame() {
    let mut world = last_match(Hub::Polling, 3, |_| {});
    world.games[3].match_length = Some(130);
    block(&mut world, 3, secs(4));
    world.run_for(secs(7));
    assert!(world.games[0].session.match_info().unwrap().frames > 350);
    agreed_length(&world);
}

#[test]
fn with_a_share_asked_for_it_takes_that_many_guests_to_finish() {
    let mut world = last_match(Hub::Polling, 4, |it| it.hub_finish_percent = 75);
    for guest in [1, 2] {
        world.games[guest].session.finish_match(COMING_FRAME).unwrap();
    }
    assert_play_on(&mut world, &[1, 2, 3, 4]);
    world.games[3].session.finish_match(COMING_FRAME).unwrap();
    world.run_for(secs(2));
    assert!(agreed_length(&world) > 300);
}

#[test]
fn a_guest_that_names_a_last_frame_alone_neither_ends_nor_stalls_the_match() {
    let mut world = last_match(Hub::Polling, 3, |it| it.hub_finish_percent = 51);
    world.games[3].match_length = Some(150);
    world.run_for(secs(5));
    assert!(world.games[1].frames() > 400);
    assert_undisturbed(&world, &[1, 2]);
}

#[test]
fn the_share_is_of_the_guests_that_are_left() {
    let mut world = last_match(Hub::Polling, 3, |it| it.hub_finish_percent = 100);
    for guest in [1, 2] {
        world.games[guest].session.finish_match(COMING_FRAME).unwrap();
    }
    world.run_for(secs(1));
    world.games[3].crashed = true;
    world.run_for(secs(13));
    agreed_length(&world);
}

#[test]
fn the_hub_finishes_whatever_share_is_asked_for() {
    for hub in each_hub() {
        let mut world = last_match(hub, 2, |it| it.hub_finish_percent = 100);
        world.games[0].session.finish_match(COMING_FRAME).unwrap();
        world.run_for(secs(2));
        agreed_length(&world);
    }
}

#[test]
fn a_rematch_waits_for_the_last_to_be_ready_and_has_a_new_seed() {
    for hub in each_hub() {
        let mut world = last_match(hub, 2, |_| {});
        world.games[1].session.finish_match(COMING_FRAME).unwrap();
        world.run_for(secs(1));
        let first = world.games[1].session.match_info().unwrap();
        for game in [0, 2, 1] {
            assert_eq!(world.games[2].session.state(), State::Lobby);
            world.games[game].session.set_ready(true);
            world.run_for(ms(700));
        }
        let second = world.games[2].session.match_info().unwrap();
        assert!(second.number == 2 && second.seed != first.seed && second.id != first.id);
        assert_play_on(&mut world, &[1, 2]);
    }
}

#[test]
fn many_short_matches_follow_each_other_over_lossy_links() {
    for (hub, length) in each(each_hub().zip([1, 7, 40])) {
        let mut world = gathering(hub, 3, |_| {}).over(Link::one_way_ms(30).with_loss(0.1));
        for game in &mut world.games {
            game.match_length = Some(length);
        }
        let is_done = |it: &Match| it.games[1..].iter().all(|game| game.earlier.len() >= 10);
        assert!(world.run_until(secs(40), is_done), "{}", world.event_log());
        assert!(world.games[3].earlier.iter().all(|it| it.finished == Some(length as u32)));
        world.assert_agreement();
    }
}
