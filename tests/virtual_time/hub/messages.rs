//! Messages, which go through the hub.

use framelock::{DelayMode, HUB_PEER, MAX_MESSAGE_SIZE, Pacing, Sent, Session, Step};
use framelock_sim::{Link, Match, config, ms, secs};

use super::helpers::*;

fn say(world: &Match, game: usize, message: &[u8]) {
    assert_eq!(world.games[game].session.send_message(message).unwrap(), Sent::Queued);
}

#[test]
fn a_message_reaches_everyone_else_in_order_in_the_lobby_and_in_a_match() {
    for (hub, auto_ready) in each(each_hub().flat_map(|hub| [(hub, false), (hub, true)])) {
        let mut world = gathering(hub, 2, |it| it.auto_ready = auto_ready);
        world.run_for(secs(2));
        world.network.set_all(Link::one_way_ms(30).with_loss(0.2));
        for number in 0..20 {
            for game in 0..3 {
                say(&world, game, &[number]);
            }
            world.run_for(ms(20));
        }
        world.run_for(secs(2));
        let ids = [0, 1, 2].map(|it| world.games[it].seats.first().copied().unwrap_or(HUB_PEER));
        for (game, own) in world.games.iter().zip(ids) {
            assert_eq!(game.messages.len(), 40);
            for sender in ids.into_iter().filter(|id| *id != own) {
                let theirs = game.messages.iter().filter(|it| it.0 == sender);
                assert!(theirs.map(|it| it.1[0]).eq(0..20));
            }
        }
    }
}

#[test]
fn guests_that_send_all_they_may_get_two_kilobytes_a_second_and_stay_in() {
    for (size, link) in each([
        (MAX_MESSAGE_SIZE, Link::one_way_ms(30)),
        (100, Link::one_way_ms(30).with_jitter_ms(200).with_loss(0.2)),
    ]) {
        let mut world = under_way(Hub::Seated, 3, |_| {});
        world.network.set_between(0, 3, link);
        let mut sent = 0;
        for _ in 0..500 {
            while world.games[3].session.send_message(&vec![1; size]).unwrap() == Sent::Queued {
                sent += 1;
            }
            world.run_for(ms(20));
        }
        world.run_for(secs(3));
        assert!((5000..=22_000).contains(&(sent * size)), "{sent}");
        assert_eq!((world.games[1].messages.len(), end_reason(&world, 3)), (sent, None));
        assert_undisturbed(&world, &[0, 1, 2]);
    }
}

#[test]
fn messages_held_up_by_an_outage_do_not_count_as_a_flood() {
    let mut world = under_way(Hub::Seated, 2, |_| {});
    world.network.set_between(0, 2, Link::dead());
    let mut sent = 0;
    for round in 0..100 {
        if round == 50 {
            world.network.set_all(Link::one_way_ms(30));
        }
        while world.games[2].session.send_message(&[1; 100]).unwrap() == Sent::Queued {
            sent += 1;
        }
        world.run_for(ms(100));
    }
    world.run_for(secs(3));
    assert_eq!((world.games[1].messages.len(), end_reason(&world, 2)), (sent, None));
}

#[test]
fn a_game_that_does_not_read_loses_its_oldest_messages_and_blocks_nobody() {
    let mut world = under_way(Hub::Seated, 3, |_| {});
    block(&mut world, 3, secs(26));
    for number in 0..200 {
        say(&world, 1, &[number; 200]);
        world.run_for(ms(125));
    }
    world.run_for(secs(2));
    assert_eq!(world.games[2].messages.len(), 200);
    let kept = &world.games[3].messages;
    assert!((70..=82).contains(&kept.len()) && kept.last().unwrap().1[0] == 199, "{}", kept.len());
}

/// Games 0 and 1 each say something in a match that they record and game 3 watches.
fn assert_recorded_only_if(is_on: bool, mut world: Match) {
    world.run_for(secs(2));
    let mut said = Vec::new();
    for game in [0, 1] {
        say(&world, game, &[game as u8; 5]);
        let id = world.games[game].seats.first().copied().unwrap_or(HUB_PEER);
        said.extend(is_on.then(|| (id, vec![game as u8; 5])));
        world.run_for(secs(1));
    }
    assert_eq!(world.games[3].messages, said);
    for replay in [0, 1].map(|game| recording(&world.games[game])) {
        assert_eq!(Vec::from_iter(replay.messages().map(|(_, from, it)| (from, it))), said);
        let session = Session::play_back(&replay, &world.games[1].config).unwrap();
        let (mut heard, mut buffer) = (Vec::new(), [0; MAX_MESSAGE_SIZE]);
        while session.step_frame().unwrap() != Step::Ended {
            while let Some(got) = session.poll_message(&mut buffer).unwrap() {
                heard.push((got.from, buffer[..got.size].to_vec()));
            }
        }
        assert_eq!(heard, said);
    }
    assert_eq!(world.games[2].messages.len(), 2, "a player gets each once");
}

#[test]
fn spectators_and_replays_get_messages_only_if_they_are_recorded() {
    for (hub, is_on) in each(each_hub().flat_map(|hub| [(hub, true), (hub, false)])) {
        let mut world = gathering(hub, 2, |it| {
            it.max_spectators = 1;
            it.record_messages = is_on;
        });
        record(&world.games[0]);
        record(&world.games[1]);
        watch(&mut world);
        assert_recorded_only_if(is_on, world);
    }
}

#[test]
fn a_mesh_records_messages_in_the_same_way() {
    for is_on in each([true, false]) {
        let mut config = config(3, DelayMode::Variable, Pacing::Tick);
        config.max_spectators = 1;
        config.record_messages = is_on;
        let mut world = Match::new(&config).over(Link::one_way_ms(30));
        record(&world.games[0]);
        record(&world.games[1]);
        watch(&mut world);
        assert_recorded_only_if(is_on, world);
    }
}
