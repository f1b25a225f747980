//! What a game that predicts is shown: the frames that have come but are not stepped yet, and after those
//! our own samples, which are guesses until the hub has played them.

use std::collections::VecDeque;

use crate::api::config::Config;
use crate::common::ids::{Frame, PeerId, Seat, Seats, SmallId};
use crate::common::units::{MAX_DELAY_FRAMES, RING_FRAMES};
use crate::format::replay::{COMMANDS_PER_FRAME, CommandParts, Entry, Incident};
use crate::lockstep::history::StreamReader;
use crate::lockstep::input::Gate;
use crate::lockstep::sequencer::InputLog;
use crate::lockstep::timeline::Timeline;

/// A command whose bytes lie in the stream.
struct PreviewedCommand {
    frame: Frame,
    seat: Seat,
    end: u64,
    size: usize,
}

pub struct Preview {
    pub gate: Gate,
    /// The first frame that has not come.
    confirmed: Frame,
    /// The match is paused before that frame.
    is_paused: bool,
    /// Our game is to be repaired before it, so nothing more is read.
    is_at_repair: bool,
    /// A seat is filled on it. The gate forgets the seat's last holder then, so all before must be stepped.
    is_at_join: bool,
    /// The first frame on which our own input has turned out to differ from its guess.
    revised: Frame,
    /// The game asks for the age of guesses, so a stand-in differs from a guess of the same input.
    pub are_ages_used: bool,
    commands: VecDeque<PreviewedCommand>,
    /// For each recent frame and seat, for how many frames in a row it has had a stand-in.
    input_ages: Box<[u32]>,
}

impl Preview {
    pub fn new(config: &Config) -> Self {
        Self {
            gate: Gate::new(config.player_count, config.input_size),
            confirmed: Frame::ZERO,
            is_paused: false,
            is_at_repair: false,
            is_at_join: false,
            revised: Frame::NEVER,
            are_ages_used: false,
            commands: VecDeque::with_capacity(COMMANDS_PER_FRAME),
            input_ages: vec![0; (RING_FRAMES * config.player_count) as usize].into(),
        }
    }

    /// Goes on from the frame that the timeline steps next.
    pub fn restart(&mut self, timeline: &Timeline) {
        let next = timeline.gate.next();
        self.gate.start(next);
        self.gate.fill(timeline.gate.awaited_seats(), next, 0);
        self.confirmed = next;
        self.is_paused = timeline.paused_by().is_some();
        self.is_at_repair = false;
        self.is_at_join = false;
        self.revised = Frame::NEVER;
        self.commands.clear();
        for seat in self.gate.seats().iter() {
            self.input_ages[self.age_index(next.previous(), seat)] = timeline.input_age(seat);
        }
    }

    pub fn confirmed(&self) -> Frame {
        self.confirmed
    }

    /// The first frame that may not be shown for now.
    pub fn horizon(&self) -> Frame {
        if self.is_paused || self.is_at_repair { self.confirmed } else { Frame::NEVER }
    }

    pub fn take_revised(&mut self) -> Frame {
        std::mem::replace(&mut self.revised, Frame::NEVER)
    }

    /// For how many frames in a row the seat had had a stand-in, on a frame that has come.
    pub fn input_age(&self, frame: Frame, seat: Seat) -> u32 {
        let has_come = frame < self.confirmed || frame == self.confirmed.previous();
        if has_come { self.input_ages[self.age_index(frame, seat)] } else { 0 }
    }

    pub fn has_commands(&self) -> bool {
        !self.commands.is_empty()
    }

    pub fn commands_on<'a>(
        &'a self,
        frame: Frame,
        reader: &'a StreamReader,
    ) -> impl Iterator<Item = CommandParts<'a>> {
        let commands = self.commands.iter().filter(move |command| command.frame == frame);
        commands
            .map(|command| (command.seat, [reader.bytes_before(command.end, command.size), &[]]))
    }

    /// The stream no longer holds the commands of the frames before this one.
    pub fn release_commands_before(&mut self, frame: Frame) {
        self.commands.retain(|command| command.frame >= frame);
    }

    /// Takes in the frames that have come, and the samples that `log` has sent since.
    pub fn update(&mut self, reader: &mut StreamReader, log: &InputLog) {
        let me = log.seats().holder().unwrap_or(PeerId::HUB);
        self.is_at_join &= self.gate.next() < self.confirmed;
        while !(self.is_at_repair || self.is_at_join)
            && self.confirmed < self.gate.next() + MAX_DELAY_FRAMES
            && self.commands.len() < COMMANDS_PER_FRAME
            && let Some((entry, end)) = reader.next_preview()
        {
            match entry {
                Entry::Command { seat, parts } => {
                    self.commands.push_back(PreviewedCommand {
                        frame: self.confirmed,
                        seat,
                        end,
                        size: parts[0].len(),
                    });
                }
                Entry::Frame { seated, stand_ins, inputs } => {
                    let as_guessed =
                        if self.are_ages_used { seated.without(stand_ins) } else { seated };
                    self.revise_guesses(log.seats(), as_guessed, inputs);
                    self.confirm(seated, stand_ins, inputs);
                }
                Entry::Incident(Incident::Joined { seats, .. }) => {
                    self.is_at_join = self.is_in_use(seats)
                }
                Entry::Incident(Incident::Paused(_)) => self.is_paused = true,
                Entry::Incident(Incident::Repair(peers)) => self.is_at_repair = peers.contains(me),
                _ => {}
            }
        }
        for seat in (log.seats() & self.gate.awaited_seats()).iter() {
            for frame in self.gate.frontier(seat).up_to(log.frontier()) {
                if self.gate.has_room(seat) {
                    self.gate.store(seat, log.samples().input(seat, frame));
                }
            }
        }
    }

    /// Takes back our guesses from the frame that has come on, unless it has them as they were. Only the seats
    /// `as_guessed` can.
    fn revise_guesses(&mut self, ours: Seats, as_guessed: Seats, inputs: &[u8]) {
        let (frame, size) = (self.confirmed, self.gate.input_size());
        for seat in ours.iter() {
            let holds = || {
                as_guessed.contains(seat)
                    && self.gate.input(seat, frame) == &inputs[seat.index() * size..][..size]
            };
            if self.gate.frontier(seat) > frame && !holds() {
                self.gate.rewind(seat, frame);
                self.revised = self.revised.min(frame);
            }
        }
    }

    fn confirm(&mut self, seated: Seats, stand_ins: Seats, inputs: &[u8]) {
        let frame = self.confirmed;
        // Only a faulty hub fills a seat without announcing it.
        let is_unannounced = self.is_in_use(seated.without(self.gate.awaited_seats()));
        let seated = if is_unannounced { seated & self.gate.awaited_seats() } else { seated };
        self.gate.store_frame(frame, seated, inputs);
        for seat in self.gate.seats().iter() {
            let before = self.input_ages[self.age_index(frame.previous(), seat)];
            self.input_ages[self.age_index(frame, seat)] =
                if stand_ins.contains(seat) { before.saturating_add(1) } else { 0 };
        }
        self.confirmed += 1;
        self.is_paused = false;
    }

    /// Whether any of these seats is filled on a frame that has yet to be stepped.
    fn is_in_use(&self, seats: Seats) -> bool {
        self.gate.next() < self.confirmed
            && seats.iter().any(|seat| self.gate.filled(seat).end > self.gate.next())
    }

    fn age_index(&self, frame: Frame, seat: Seat) -> usize {
        seat.index() * RING_FRAMES as usize + frame.slot(RING_FRAMES)
    }
}
