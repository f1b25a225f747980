use super::*;
use crate::common::ids::{peer, seat};
use crate::format::replay::Entry;
use crate::format::wire::guest_log::{
    ANALOG_SAMPLE, CHANGED_SAMPLE, COMMAND, COMMAND_PART, SAME_SAMPLE, SKIP, START,
};

/// A sequencer of one-byte inputs at 100 Hz, whose guests each hold one seat.
struct Hub {
    sequencer: Sequencer,
    now: Time,
    last_sent: Vec<u8>,
}

impl Hub {
    fn new(guests: u8, wait_ms: u64) -> Self {
        let mut config = Config::new(guests.into(), 1);
        config.tick_rate = TickRate::hz(100);
        config.hub_wait = std::time::Duration::from_millis(wait_ms);
        let mut sequencer = Sequencer::new(&config, Entropy::new([1; 32]));
        for guest in 0..guests {
            sequencer.add_peer(peer(guest), Seats::one(seat(guest)));
        }
        sequencer.open(
            Opening {
                match_number: 1,
                seed: 0,
                seated: Seats::first(guests.into()),
                user_ids: [0; _],
            },
            Time(0),
        );
        let mut hub = Self { sequencer, now: Time(0), last_sent: vec![0; guests.into()] };
        for guest in 0..guests {
            hub.write(guest, &[START, 1, 0, 0, 0, 0, 0, 0, 0]).unwrap();
        }
        hub
    }

    fn write(&mut self, guest: u8, bytes: &[u8]) -> Result<(), Malformed> {
        let inbox = &mut self.sequencer.queue_mut(peer(guest)).inbox;
        inbox.put(inbox.received(), bytes);
        self.sequencer.read_log(peer(guest), &mut |_, _| {})
    }

    fn send_as(&mut self, guest: u8, kind: u8, samples: &[u8]) {
        for sample in samples {
            let change =
                sample ^ std::mem::replace(&mut self.last_sent[usize::from(guest)], *sample);
            let record = if change == 0 { vec![SAME_SAMPLE] } else { vec![kind, change] };
            self.write(guest, &record).unwrap();
        }
    }

    fn send(&mut self, guest: u8, samples: &[u8]) {
        self.send_as(guest, CHANGED_SAMPLE, samples);
    }

    fn send_command(&mut self, guest: u8, size: usize) {
        for part in vec![guest; size].chunks(300) {
            self.write(
                guest,
                &[&[COMMAND_PART][..], &(part.len() as u16).to_le_bytes(), part].concat(),
            )
            .unwrap();
        }
        self.write(guest, &[COMMAND, guest]).unwrap();
    }

    /// Lets this many ticks pass, with input on time from the guests `on_time`. Returns seat 0's input and
    /// its age on each frame that closes.
    fn run(&mut self, ticks: usize, on_time: &[u8]) -> Vec<(u8, u32)> {
        let mut frames = Vec::new();
        for _ in 0..ticks {
            for guest in on_time {
                if self.sequencer.queue(peer(*guest)).frontier() <= self.sequencer.next() {
                    self.write(*guest, &[SAME_SAMPLE]).unwrap();
                }
            }
            if self.sequencer.poll_due(self.now) {
                self.sequencer.close_frame(self.now);
                let timeline = self.sequencer.timeline();
                frames.push((timeline.input(seat(0)).unwrap()[0], timeline.input_age(seat(0))));
            }
            self.now += Micros::from_ms(10);
        }
        frames
    }
}

#[test]
fn a_late_seat_has_its_last_input_and_after_a_second_zeros() {
    let mut hub = Hub::new(2, 0);
    hub.send(0, &[7]);
    let frames = hub.run(103, &[1]);
    assert_eq!([0, 1, 100, 101].map(|frame| frames[frame]), [(7, 0), (7, 1), (7, 100), (0, 101)]);
    hub.send(0, &[7]);
    assert_eq!(hub.run(1, &[1]), [(7, 0)]);
}

#[test]
fn late_presses_are_played_in_order_and_their_repeats_dropped() {
    let mut hub = Hub::new(2, 0);
    hub.run(6, &[1]);
    hub.send(0, &[1, 1, 1, 2, 2, 3, 3, 3, 3, 3, 4]);
    assert_eq!(hub.run(5, &[1]), [(1, 0), (2, 0), (3, 0), (3, 0), (4, 0)]);
}

#[test]
fn only_a_press_that_is_over_a_second_old_is_dropped() {
    let mut hub = Hub::new(2, 0);
    hub.run(150, &[1]);
    hub.send(0, &[[1; 49], [2; 49], [3; 49]].concat());
    hub.send(0, &[3, 3, 3]);
    assert_eq!(hub.run(2, &[1]), [(2, 0), (3, 0)]);
}

#[test]
fn late_samples_that_differ_only_in_analog_bits_are_skipped() {
    let mut hub = Hub::new(2, 0);
    hub.run(5, &[1]);
    hub.send_as(0, ANALOG_SAMPLE, &[1, 2, 3]);
    hub.send(0, &[9]);
    hub.send_as(0, ANALOG_SAMPLE, &[10, 11, 12, 13]);
    assert_eq!(hub.run(3, &[1]), [(9, 0), (12, 0), (13, 0)]);
}

#[test]
fn it_waits_for_a_late_majority_but_not_for_half() {
    assert_eq!(Hub::new(4, 0).run(50, &[2, 3]).len(), 50);
    assert_eq!(Hub::new(4, 0).run(50, &[3]).len(), 10);
    assert_eq!(Hub::new(4, 0).run(50, &[]).len(), 0);
}

#[test]
fn the_time_that_it_has_waited_is_not_made_up() {
    let mut hub = Hub::new(2, 0);
    hub.run(50, &[]);
    hub.send(0, &[0; 40]);
    assert_eq!(hub.run(10, &[1]).len(), 10);
    assert_eq!(hub.sequencer.deadline(), Time(600_000));
}

#[test]
fn a_longer_wait_holds_the_match_once_for_one_late_player() {
    assert_eq!(Hub::new(4, 200).run(50, &[1, 2, 3]).len(), 30);
}

#[test]
fn a_large_command_takes_several_frames_and_holds_up_only_its_sender() {
    let mut hub = Hub::new(2, 0);
    hub.send_command(0, 1500);
    hub.send_command(0, 3);
    hub.send_command(1, 4);
    let sizes = [(); 4].map(|()| {
        hub.run(1, &[0, 1]);
        let commands = hub.sequencer.commands();
        commands
            .completed()
            .into_iter()
            .chain(commands.whole())
            .map(|(_, parts)| parts[0].len())
            .collect::<Vec<_>>()
    });
    assert_eq!(sizes, [vec![4], vec![], vec![1500, 3], vec![]]);
}

#[test]
fn a_command_that_a_frame_has_no_room_for_goes_first_on_the_next() {
    let mut hub = Hub::new(4, 0);
    hub.send_command(2, 200);
    let senders = [(); 2].map(|()| {
        for (guest, size) in [(0, 300), (1, 300), (3, 10)] {
            hub.send_command(guest, size);
        }
        hub.run(1, &[0, 1, 2, 3]);
        hub.sequencer.commands().whole().map(|(seat, _)| seat.index()).collect::<Vec<_>>()
    });
    assert_eq!(senders, [vec![0, 1], vec![0, 2, 3, 3]]);
}

#[test]
fn a_command_that_one_match_had_no_room_for_is_not_played_in_the_next() {
    let mut hub = Hub::new(2, 0);
    hub.send_command(0, 300);
    hub.send_command(0, 300);
    hub.run(1, &[0, 1]);
    let opening = Opening { match_number: 2, ..*hub.sequencer.timeline().opening().unwrap() };
    hub.sequencer.open(opening, hub.now);
    hub.write(1, &[START, 2, 0, 0, 0, 0, 0, 0, 0]).unwrap();
    assert_eq!(hub.run(1, &[1]).len(), 1);
    assert_eq!(hub.sequencer.commands().whole().count(), 0);
}

#[test]
fn the_parts_of_a_large_command_can_be_read_only_with_the_key() {
    let mut hub = Hub::new(2, 0);
    hub.send_command(1, 1000);
    hub.run(1, &[0, 1]);
    let commands = hub.sequencer.commands();
    let Some(Entry::CommandPart { offset: 0, parts: [part, _] }) = commands.part() else {
        panic!("no part")
    };
    let mut unmasked = part.to_vec();
    Entropy::new(*commands.key()).mask(&mut unmasked);
    assert!(part.iter().filter(|byte| **byte == 1).count() < 10 && unmasked == [1; 512]);
}

#[test]
fn a_log_that_reaches_too_far_ahead_or_names_another_seat_is_refused() {
    assert_eq!(Hub::new(2, 0).write(0, &[SKIP, 128, 0, 0, 0]), Ok(()));
    assert_eq!(Hub::new(2, 0).write(0, &[SKIP, 129, 0, 0, 0]), Err(Malformed));
    assert_eq!(Hub::new(2, 0).write(0, &[COMMAND, 1]), Err(Malformed));
}
