//! Commands, which a hub never drops.

use framelock::{MAX_COMMAND_SIZE, Sent};
use framelock_sim::{Link, Match, SteadyCommands, ms, noise, secs};

use super::helpers::*;

/// Panics unless guest 1 has stepped every command that was queued, in each sender's order.
#[track_caller]
fn assert_all_played(world: &Match) {
    for game in world.games.iter().filter(|game| !game.seats.is_empty()) {
        let played = world.games[1].played.commands.iter().filter(|it| it.1 == game.seats[0]);
        let sent = game.sent_commands.iter().map(|it| &it.1);
        assert!(played.map(|it| &it.2).eq(sent), "seat {}", game.seats[0]);
    }
    world.assert_agreement();
}

#[test]
fn commands_of_every_size_arrive_whole_and_stall_nobody() {
    for hub in each_hub() {
        let mut world = under_way(hub, 2, |_| {});
        for size in [0, 1, 316, 317, 320, 512, 513, 768, 769, 5000, MAX_COMMAND_SIZE] {
            for game in &mut world.games {
                game.send_command(noise(game.route, size));
            }
            world.run_for(ms(200 + size as u64 / 5));
        }
        assert_eq!(world.games[2].sent_commands.len(), 11);
        assert_all_played(&world);
        assert_undisturbed(&world, &[0, 1, 2]);
    }
}

#[test]
fn a_small_command_is_on_the_frame_of_the_input_that_it_was_sent_with() {
    let mut world = under_way(Hub::Polling, 2, |_| {});
    world.games[2].pads[0].follow(|_, input| input.fill(0xee));
    world.games[2].send_command(b"build".to_vec());
    world.run_for(secs(1));
    let pressed = world.games[1].inputs_of(seat(&world, 2)).iter().position(|it| *it == [0xee; 2]);
    assert_eq!(Some(world.games[1].played.commands[0].0 as usize), pressed);
}

#[test]
fn a_large_command_does_not_hold_up_another_players_small_one() {
    let mut world = under_way(Hub::Polling, 3, |_| {});
    world.games[2].send_command(noise(1, MAX_COMMAND_SIZE));
    for _ in 0..15 {
        world.games[3].send_command(vec![3]);
        world.run_for(ms(120));
        let small = world.games[1].played.commands.iter().filter(|it| it.2 == [3]);
        assert_eq!(small.count(), world.games[3].sent_commands.len());
    }
    assert_all_played(&world);
}

#[test]
fn no_command_is_lost_on_a_bad_link_or_in_an_outage() {
    for (hub, size) in each(each_hub().zip([10, 300, 2000])) {
        let mut world = under_way(hub, 3, |_| {});
        for game in &mut world.games {
            game.steady_commands = Some(SteadyCommands { size, per_second: 4 });
        }
        world.network.set_between(0, 2, Link::one_way_ms(60).with_jitter_ms(80).with_loss(0.2));
        world.run_for(secs(2));
        world.network.set_one_way(3, 0, Link::dead());
        world.run_for(secs(4));
        world.network.set_all(Link::one_way_ms(30));
        for game in &mut world.games {
            game.steady_commands = None;
        }
        world.run_for(secs(6));
        assert!(world.games[3].sent_commands.len() >= 8);
        assert_all_played(&world);
    }
}

#[test]
fn a_guest_that_floods_commands_is_told_full_and_harms_nobody() {
    for size in each([1, 300, 4000]) {
        let mut world = under_way(Hub::Polling, 3, |_| {});
        for _ in 0..30 {
            for _ in 0..100 {
                world.games[3].send_command(noise(1, size));
            }
            let more = world.games[3].session.send_command(seat(&world, 3), &noise(1, size));
            assert_eq!(more.unwrap(), Sent::Full);
            world.games[2].send_command(vec![2]);
            world.run_for(ms(150));
            let others = world.games[1].played.commands.iter().filter(|it| it.1 == seat(&world, 2));
            assert_eq!(others.count(), world.games[2].sent_commands.len());
        }
        world.run_for(secs(5));
        assert_all_played(&world);
        assert_undisturbed(&world, &[1, 2]);
    }
}

#[test]
fn a_command_sent_just_before_leaving_is_played() {
    let mut world = under_way(Hub::Seated, 2, |_| {});
    world.games[2].send_command(b"resign".to_vec());
    world.run_for(ms(17));
    world.games[2].session.leave();
    world.run_for(secs(1));
    assert_all_played(&world);
}
