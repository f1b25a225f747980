//! Watching a hub's match.

use framelock::{Denial, Event};
use framelock_sim::{Link, noise, secs};

use super::helpers::*;
use crate::helpers::run_until_ended;

#[test]
fn a_late_spectator_catches_up_and_sees_what_the_players_saw() {
    for (hub, snapshots) in each(each_hub().flat_map(|hub| [(hub, false), (hub, true)])) {
        let mut world = under_way(hub, 3, |it| {
            it.max_spectators = 1;
            it.snapshots = snapshots;
        });
        world.run_for(secs(10));
        let spectator = watch(&mut world);
        world.network.set_between(0, spectator, Link::one_way_ms(40).with_loss(0.1));
        world.run_for(secs(2));
        world.games[2].send_command(noise(1, 9000));
        world.games[3].session.leave();
        world.run_for(secs(4));
        let seen = &world.games[spectator];
        assert!(world.games[1].frames() - seen.frames() < 60, "{}", world.event_log());
        assert_eq!((seen.played.first > 0, seen.played.commands.len()), (snapshots, 1));
        assert!(seen.session.match_info().unwrap().verified_frames > 900);
        assert!(world.games[0].saw(Event::SpectatorsChanged(1)));
        assert_undisturbed(&world, &[0, 1, 2]);
        world.assert_agreement();
    }
}

#[test]
fn a_spectator_follows_rematches_and_has_the_same_result() {
    for hub in each_hub() {
        let mut world = gathering(hub, 2, |it| it.max_spectators = 1);
        let spectator = watch(&mut world);
        for game in &mut world.games {
            game.match_length = Some(100);
        }
        assert!(world.run_until(secs(20), |it| it.games[1].earlier.len() == 2));
        world.games[1].session.set_ready(false);
        world.run_for(secs(4));
        assert_eq!(world.games[spectator].earlier.len(), 2);
        assert_eq!(
            world.games[spectator].session.match_info(),
            world.games[1].session.match_info()
        );
        world.assert_agreement();
    }
}

#[test]
fn the_spectators_delay_holds_back_spectators_and_no_guest() {
    let mut world = under_way(Hub::Polling, 2, |it| {
        it.max_spectators = 1;
        it.spectator_delay = secs(3);
    });
    let spectator = watch(&mut world);
    world.run_for(secs(8));
    assert!((180..240).contains(&(world.games[1].frames() - world.games[spectator].frames())));
    assert_undisturbed(&world, &[1, 2]);
}

#[test]
fn a_spectator_whose_state_differs_is_told_and_the_players_are_not() {
    for hub in each_hub() {
        let mut world = under_way(hub, 2, |it| it.max_spectators = 1);
        let spectator = watch(&mut world);
        world.games[spectator].corrupt_from = Some(200);
        world.run_for(secs(4));
        let is_desync = |it: &Event| matches!(it, Event::Desync { frame: 200..=230, .. });
        assert_eq!(crate::helpers::count(&world.games[spectator], is_desync), 1);
        assert_play_on(&mut world, &[1, 2]);
    }
}

#[test]
fn only_the_hub_serves_spectators_and_no_more_than_it_allows() {
    let mut world = under_way(Hub::Polling, 2, |it| it.max_spectators = 1);
    watch(&mut world);
    world.run_for(secs(1));
    let second = watch(&mut world);
    assert_eq!(run_until_ended(&mut world, second).1, Some(Denial::Taken));
    let config = world.games[0].config.clone();
    world.add_game(&config, &[]).session.spectate_external(1).unwrap();
    run_until_ended(&mut world, second + 1);
    assert_eq!(world.games[second + 1].frames(), 0);
    assert_undisturbed(&world, &[1, 2]);
}
