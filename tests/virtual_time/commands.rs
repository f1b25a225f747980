use fastrand::Rng;
use framelock::{MAX_COMMAND_SIZE, MAX_MESSAGE_SIZE, Sent};
use framelock_sim::{Link, ms, secs};

use crate::running_match;

#[test]
fn commands_of_any_size_reach_everyone_whole_once_in_order_and_on_one_frame() {
    let mut world = running_match(3, |config| config.min_delay_frames = 6);
    world
        .network
        .set_all(Link { reorders: true, ..Link::one_way_ms(20).with_loss(0.1).with_jitter_ms(20) });
    let mut rng = Rng::with_seed(1);
    let mut sent = [const { Vec::new() }; 3];
    for round in 0..600 {
        let from = rng.usize(..3);
        let size = [0, 5, 300, rng.usize(..4000), MAX_COMMAND_SIZE][rng.usize(..5)];
        let command: Vec<u8> = (0..size).map(|_| rng.u8(..)).collect();
        if world.games[from].session.send_command(from as u32, &command).unwrap() == Sent::Queued {
            sent[from].push(command);
        }
        if round % 100 == 0 {
            world.games[from].busy_until = world.now + ms(400);
        }
        world.run_for(ms(50));
    }
    world.run_for(secs(4));
    for (from, sent) in (0..).zip(&sent) {
        assert!(sent.len() > 50);
        let got = world.games[0].played.commands.iter().filter(|command| command.1 == from);
        assert!(got.map(|command| &command.2).eq(sent));
    }
    world.assert_agreement();
}

#[test]
fn the_largest_command_stalls_nobody_and_a_full_queue_says_so() {
    let mut world = running_match(2, |_| {});
    for _ in 0..2 {
        let session = &world.games[1].session;
        assert!(session.send_command(1, &[7; MAX_COMMAND_SIZE + 1]).is_err());
        assert!(session.send_command(0, &[]).is_err());
        assert_eq!(session.send_command(1, &[7; MAX_COMMAND_SIZE]).unwrap(), Sent::Queued);
        assert_eq!(session.send_command(1, &[7]).unwrap(), Sent::Full);
        world.run_for(ms(1500));
    }
    assert_eq!((world.games[0].played.commands.len(), world.stalled_ticks()), (2, 0));
}

#[test]
fn a_command_queued_during_a_stall_is_kept() {
    let mut world = running_match(2, |_| {}).over(Link::dead());
    world.run_for(secs(1));
    assert_eq!(world.games[0].session.send_command(0, b"build").unwrap(), Sent::Queued);
    world.network.set_all(Link::one_way_ms(20));
    world.run_for(secs(1));
    assert_eq!(world.games[1].played.commands[0].2, b"build");
}

#[test]
fn messages_arrive_in_order_in_play_and_in_the_lobby() {
    let mut world = running_match(3, |_| {}).over(Link::one_way_ms(20).with_loss(0.2));
    world.games[0].session.set_ready(false);
    world.games[0].match_length = Some(200);
    let mut sent = Vec::new();
    for count in 0..200 {
        let message = vec![count as u8; count * 7 % (MAX_MESSAGE_SIZE + 1)];
        if world.games[1].session.send_message(&message).unwrap() == Sent::Queued {
            sent.push((1, message));
        }
        world.run_for(ms(40));
    }
    world.run_for(secs(1));
    assert!(sent.len() > 150 && world.games[0].messages == sent && world.games[2].messages == sent);
}

#[test]
fn messages_that_nobody_reads_are_bounded_and_do_not_hold_input_up() {
    let mut world = running_match(2, |_| {});
    let accepted = (0..100)
        .filter(|_| world.games[0].session.send_message(&[1; 200]).unwrap() == Sent::Queued);
    assert_eq!(accepted.count(), 5);
    assert!(world.games[0].session.send_message(&[1; MAX_MESSAGE_SIZE + 1]).is_err());
    world.run_for(secs(1));
    assert_eq!((world.games[1].messages.len(), world.stalled_ticks()), (5, 0));
}
