//! Reads one guest's log, and holds its samples and commands until the hub plays them.
//!
//! Only the samples that change something are kept. So when input is late, its repeats are dropped at
//! no cost, and its changes are played one to a frame until it is on time again.

use std::collections::VecDeque;

use crate::common::ids::{Frame, Seat, Seats, SmallId};
use crate::common::units::RING_FRAMES;
use crate::format::replay::CommandParts;
use crate::format::wire::Malformed;
use crate::format::wire::guest_log::{
    self, ANALOG_SAMPLE, CHANGED_SAMPLE, CHECKSUM, CHECKSUM_SIZE, COMMAND, COMMAND_PART,
    COMMAND_SIZE, PART_HEADER_SIZE, SAME_SAMPLE, SKIP, SKIP_SIZE, START, START_SIZE,
};
use crate::format::wire::record::COMMAND_BYTES_PER_FRAME;
use crate::lockstep::commands::Commands;
use crate::net::link::{Inbox, Ring};

/// A second of late input at 120 Hz, and as much again that is early. Beyond that, the log waits.
const MAX_CHANGES: usize = 256;

#[derive(Clone, Copy)]
struct Change {
    frame: Frame,
    is_skippable: bool,
}

/// Where the hub's match stands, for reading a log.
#[derive(Clone, Copy)]
pub struct MatchPosition {
    /// 0 between matches.
    pub match_number: u32,
    /// The frame that closes next.
    pub next: Frame,
}

pub struct InputQueue {
    seats: Seats,
    pub inbox: Inbox,
    /// The match that the log's next records belong to.
    match_number: u32,
    /// The first frame that the guest has sent no sample for, and the first whose sample is unplayed.
    frontier: Frame,
    unplayed: Frame,
    /// The newest sample, and the one that was played last.
    newest: Box<[u8]>,
    played: Box<[u8]>,
    changes: VecDeque<Change>,
    /// The samples of `changes`, back to back.
    samples: Ring,
    commands: Commands,
    commands_played: u32,
}

impl InputQueue {
    pub fn new(seats: Seats, input_size: usize) -> Self {
        let sample_size = seats.len() * input_size;
        Self {
            seats,
            inbox: Inbox::new(guest_log::capacity(seats, input_size)),
            match_number: 0,
            frontier: Frame::ZERO,
            unplayed: Frame::ZERO,
            newest: vec![0; sample_size].into(),
            played: vec![0; sample_size].into(),
            changes: VecDeque::with_capacity(MAX_CHANGES),
            samples: Ring::new(MAX_CHANGES * sample_size),
            commands: Commands::new(),
            commands_played: 0,
        }
    }

    pub fn seats(&self) -> Seats {
        self.seats
    }

    pub fn match_number(&self) -> u32 {
        self.match_number
    }

    pub fn frontier(&self) -> Frame {
        self.frontier
    }

    pub fn commands_played(&self) -> u32 {
        self.commands_played
    }

    /// The last sample that was played, lowest seat first.
    pub fn played(&self) -> &[u8] {
        &self.played
    }

    /// Whether the guest has a sample for this frame, or an earlier one that has yet to be played.
    pub fn has_input(&self, at: MatchPosition) -> bool {
        self.match_number == at.match_number
            && self.unplayed < self.frontier
            && self.unplayed <= at.next
    }

    /// Whether a change is waiting beyond the frame `closed`, which it was meant for or is after.
    pub fn is_backlogged(&self, closed: Frame) -> bool {
        self.changes.front().is_some_and(|change| change.frame <= closed)
    }

    /// Whether all that has come has been played.
    pub fn is_drained(&self) -> bool {
        self.changes.is_empty() && self.commands.is_empty()
    }

    /// Plays the input for the frame `next`, which there must be. A press is dropped only if the guest has
    /// moved on by more than `patience` frames since.
    pub fn play(&mut self, next: Frame, patience: u32) {
        let due = next.min(self.frontier.previous());
        self.unplayed = due + 1;
        while let Some(change) = self.changes.front().copied().filter(|change| change.frame <= due)
        {
            let size = self.played.len();
            let start = self.samples.len() - (self.changes.len() * size) as u64;
            self.changes.pop_front();
            let [first, second] = self.samples.parts(start, size);
            self.played[..first.len()].copy_from_slice(first);
            self.played[first.len()..].copy_from_slice(second);
            if !change.is_skippable && due - change.frame <= patience {
                self.unplayed =
                    self.changes.front().map_or(self.unplayed, |it| it.frame.min(self.unplayed));
                return;
            }
        }
    }

    /// The oldest command, if the sample that it went with has been played.
    pub fn due_command(&self) -> Option<CommandParts<'_>> {
        self.commands
            .front()
            .filter(|(_, frame)| *frame < self.unplayed)
            .map(|(command, _)| command)
    }

    pub fn handle_command_played(&mut self) {
        self.commands.pop_front();
        self.commands_played += 1;
    }

    /// Reads as much of the log as there is room for, and gives each checksum to `checksum`.
    pub fn read(
        &mut self,
        at: MatchPosition,
        checksum: &mut dyn FnMut(Frame, u32),
    ) -> Result<(), Malformed> {
        while self.read_record(at, checksum).transpose()?.is_some() {
            if self.match_number != at.match_number {
                // Its match is over.
                self.changes.clear();
            } else if self.frontier > at.next + RING_FRAMES {
                return Err(Malformed);
            }
        }
        Ok(())
    }

    /// `None` if the record is not whole, or has to wait for room.
    fn read_record(
        &mut self,
        at: MatchPosition,
        checksum: &mut dyn FnMut(Frame, u32),
    ) -> Option<Result<(), Malformed>> {
        let [kind] = self.inbox.peek()?;
        let is_valid = match kind {
            SAME_SAMPLE => {
                self.inbox.skip(1);
                self.advance_frontier()
            }
            CHANGED_SAMPLE | ANALOG_SAMPLE => {
                (self.inbox.unread() > self.newest.len() && self.changes.len() < MAX_CHANGES)
                    .then_some(())?;
                self.inbox.skip(1);
                for byte in &mut self.newest {
                    *byte ^= self.inbox.take_byte();
                }
                self.samples.extend(&self.newest);
                self.changes.push_back(Change {
                    frame: self.frontier,
                    is_skippable: kind == ANALOG_SAMPLE,
                });
                self.advance_frontier()
            }
            START => {
                let [_, a, b, c, d, frame @ ..] = self.take::<START_SIZE>()?;
                self.start(u32::from_le_bytes([a, b, c, d]), Frame(u32::from_le_bytes(frame)))
            }
            SKIP => {
                let [_, frame @ ..] = self.take::<SKIP_SIZE>()?;
                let before =
                    std::mem::replace(&mut self.frontier, Frame(u32::from_le_bytes(frame)));
                before < self.frontier
            }
            COMMAND_PART => {
                let [_, size @ ..] = self.inbox.peek::<PART_HEADER_SIZE>()?;
                let size = usize::from(u16::from_le_bytes(size));
                size <= COMMAND_BYTES_PER_FRAME && {
                    (self.inbox.unread() >= PART_HEADER_SIZE + size).then_some(())?;
                    self.inbox.skip(PART_HEADER_SIZE);
                    self.commands.put_part(self.inbox.take(size))
                }
            }
            COMMAND => {
                let [_, seat] = self.take::<COMMAND_SIZE>()?;
                let size = self.commands.part_size();
                let seat = Seat::new(seat.into()).filter(|seat| self.seats.contains(*seat));
                seat.is_some_and(|seat| {
                    self.commands.has_room_for(size)
                        && self.commands.receive(seat, size as u16, self.frontier)
                })
            }
            CHECKSUM => {
                let [_, low, high, value @ ..] = self.take::<CHECKSUM_SIZE>()?;
                let frames_ago = (at.next.0 as u16).wrapping_sub(u16::from_le_bytes([low, high]));
                if self.match_number == at.match_number
                    && (1..=at.next.0).contains(&frames_ago.into())
                {
                    checksum(at.next.back(frames_ago.into()), u32::from_le_bytes(value));
                }
                true
            }
            _ => false,
        };
        Some(if is_valid { Ok(()) } else { Err(Malformed) })
    }

    fn take<const N: usize>(&mut self) -> Option<[u8; N]> {
        self.inbox.peek().inspect(|_| self.inbox.skip(N))
    }

    /// False if frame numbers have run out.
    fn advance_frontier(&mut self) -> bool {
        self.frontier = Frame(self.frontier.0.saturating_add(1));
        self.frontier != Frame::NEVER
    }

    /// False unless the match is a later one.
    fn start(&mut self, match_number: u32, first: Frame) -> bool {
        self.frontier = first;
        self.unplayed = first;
        self.newest.fill(0);
        self.played.fill(0);
        self.changes.clear();
        self.commands.clear();
        self.commands_played = 0;
        std::mem::replace(&mut self.match_number, match_number) < match_number
    }
}
