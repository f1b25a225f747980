//! Large matches, and several seats on one machine.

use framelock::{Config, Denial, EndReason, MAX_HUB_PLAYERS, Session, Step};
use framelock_sim::{Link, Match, ms, secs};

use super::helpers::*;
use crate::helpers::{run_until_ended, wait_until_seated};

#[test]
fn thirty_two_guests_play_and_their_replay_opens_only_for_a_hub_config() {
    let world = gathering(Hub::Polling, MAX_HUB_PLAYERS, |_| {});
    record(&world.games[0]);
    let mut world = world.started();
    let last = world.holder_of(31);
    world.games[last].send_command(b"last".to_vec());
    block(&mut world, last, ms(300));
    assert_play_on(&mut world, &Vec::from_iter(1..=32));
    assert_eq!(world.games[1].played.commands[0].1, 31);

    let replay = recording(&world.games[0]);
    assert!(replay.frames().any(|it| it.stand_ins == 1 << 31 && it.seated == u32::MAX));
    assert!(replay.frames().flat_map(|it| it.commands).eq([(31, b"last".to_vec())]));
    let refusal = Session::play_back(&replay, &Config::new(2, 2)).err().unwrap().to_string();
    assert!(refusal.contains("topology"), "{refusal}");
    let session = Session::play_back(&replay, &hub_config(2)).unwrap();
    assert_eq!(session.step_frame().unwrap(), Step::Frame(0));
    assert!(session.frame_input(31, &mut [0; 2]).unwrap());
}

#[test]
fn a_small_hub_matchs_replay_opens_for_any_config() {
    let mut world = gathering(Hub::Polling, 2, |_| {});
    record(&world.games[0]);
    world.run_for(secs(2));
    let session = Session::play_back(&recording(&world.games[0]), &Config::new(2, 2)).unwrap();
    assert_eq!(session.step_frame().unwrap(), Step::Frame(0));
}

#[test]
fn the_seats_of_one_machine_are_late_leave_and_come_back_together() {
    let mut config = hub_config(6);
    config.allow_rejoin = true;
    let mut world = Match::empty(1).over(Link::one_way_ms(30));
    world.add_hub(&config, &[0, 4]);
    for seats in [3, 1] {
        world.add_guest(&config, seats);
        world.run_for(ms(200));
    }
    let mut world = world.started();
    assert_eq!(world.games[1].seats, [1, 2, 3]);
    let _ = world.games[1].session.send_command(3, b"third").unwrap();
    assert_play_on(&mut world, &[1, 2]);
    assert_eq!(world.games[2].played.commands[0].1, 3);
    assert_ne!(world.games[2].inputs_of(2), world.games[2].inputs_of(3));
    world.games[1].crashed = true;
    world.run_for(secs(12));
    assert!(world.games[2].played.stand_ins.iter().all(|seats| [0, 0b1110].contains(seats)));
    let new = world.rejoin(1, 0);
    wait_until_seated(&mut world, new);
    assert_eq!(world.games[new].seats, [1, 2, 3]);
    assert_play_on(&mut world, &[2, new]);
    assert_undisturbed(&world, &[0, 2]);
}

#[test]
fn a_guest_that_asks_for_more_seats_than_are_free_is_refused() {
    let config = hub_config(3);
    let mut world = hosted(Hub::Seated, &config);
    world.add_guest(&config, 3);
    assert_eq!(run_until_ended(&mut world, 1), (EndReason::Refused, Some(Denial::Taken)));
}

#[test]
fn games_that_name_every_seat_as_in_a_mesh_need_only_the_setting() {
    let mut world = Match::new(&hub_config(4));
    world.network.capture = Some(Vec::new());
    let mut world = world.started();
    assert_play_on(&mut world, &[1, 2, 3]);
    assert!(world.network.capture.unwrap().iter().all(|it| it.from == 0 || it.to == 0));
}
