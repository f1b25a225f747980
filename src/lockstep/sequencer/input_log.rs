//! Writes a guest's log: its samples, its commands and its checksums.

use crate::common::ids::{Frame, Seat, Seats, SmallId};
use crate::common::units::{MAX_DELAY_FRAMES, Time};
use crate::format::wire::guest_log::{
    self, ANALOG_SAMPLE, CHANGED_SAMPLE, CHECKSUM, CHECKSUM_SIZE, COMMAND, COMMAND_PART,
    COMMAND_SIZE, PART_HEADER_SIZE, SAME_SAMPLE, SKIP, SKIP_SIZE, START, START_SIZE,
};
use crate::format::wire::hub::Feedback;
use crate::format::wire::record::COMMAND_BYTES_PER_FRAME;
use crate::lockstep::commands::Commands;
use crate::lockstep::input::{Gate, Sampler};
use crate::net::link::Ring;

/// The most urgent of what has been written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum LogNews {
    #[default]
    None,
    Checksum,
    /// A sample that the hub's stand-in would equal.
    Repeat,
    /// Input or a command that a lost datagram would make late.
    Change,
}

pub struct InputLog {
    seats: Seats,
    ring: Ring,
    /// How much of it the hub is known to hold.
    acked: u64,
    match_number: u32,
    /// Our samples, on the frames that they were sent for.
    samples: Gate,
    /// The frame of the log's next sample.
    written: Frame,
    /// Those that have not been played yet.
    commands: Commands,
    commands_played: u32,
    /// How much of the first command that is not whole in the log is there.
    part_written: usize,
    is_backlogged: bool,
    /// When the newest sample was stored.
    stored_at: Time,
    news: LogNews,
}

impl InputLog {
    pub fn new(seats: Seats, player_count: u32, input_size: usize) -> Self {
        Self {
            seats,
            ring: Ring::new(guest_log::capacity(seats, input_size)),
            acked: 0,
            match_number: 0,
            samples: Gate::new(player_count, input_size),
            written: Frame::ZERO,
            commands: Commands::new(),
            commands_played: 0,
            part_written: 0,
            is_backlogged: false,
            stored_at: Time::default(),
            news: LogNews::None,
        }
    }

    pub fn seats(&self) -> Seats {
        self.seats
    }

    pub fn ring(&self) -> &Ring {
        &self.ring
    }

    pub fn samples(&self) -> &Gate {
        &self.samples
    }

    pub fn stored_at(&self) -> Time {
        self.stored_at
    }

    /// The first frame that has no sample yet.
    pub fn frontier(&self) -> Frame {
        self.seats.lowest().map_or(self.samples.next(), |seat| self.samples.frontier(seat))
    }

    pub fn handle_ack(&mut self, acked: u64) {
        self.acked = acked;
    }

    /// What has been written since the last call.
    pub fn take_news(&mut self) -> LogNews {
        std::mem::take(&mut self.news)
    }

    /// Enters a match at the frame `first`, with zeros for this many frames.
    pub fn start(&mut self, now: Time, match_number: u32, first: Frame, zero_frames: u32) {
        self.match_number = match_number;
        self.samples.start(first);
        self.samples.fill(self.seats, first, zero_frames);
        self.commands.clear();
        self.commands_played = 0;
        self.part_written = 0;
        self.is_backlogged = false;
        self.stored_at = now;
        self.ring.push(START);
        self.ring.extend(&match_number.to_le_bytes());
        self.ring.extend(&first.0.to_le_bytes());
        self.written = first;
        self.write_skip();
        self.news = LogNews::Change;
    }

    /// The game has stepped the frames before `next`, whether or not it gave input for them.
    pub fn follow(&mut self, next: Frame) {
        self.samples.skip_to(next);
    }

    /// Holds the last sample through this frame, if that has none yet.
    pub fn hold_through(&mut self, frame: Frame) {
        if self.frontier() <= frame && self.has_room_for_sample() {
            for seat in self.seats.iter() {
                for _ in self.samples.frontier(seat).up_to(frame + 1) {
                    self.samples.repeat(seat);
                }
            }
            self.write_skip();
            self.news = self.news.max(LogNews::Repeat);
        }
    }

    /// False while the hub has not acknowledged enough to take whatever the next sample comes to.
    pub fn has_room_for_sample(&self) -> bool {
        let sample = 1 + self.seats.len() * self.samples.input_size();
        self.room() >= SKIP_SIZE + MAX_DELAY_FRAMES as usize + sample
    }

    /// Stores the sampler's staged samples for `target`, as `Sampler::commit` does, and writes them.
    pub fn store(&mut self, now: Time, sampler: &mut Sampler, target: Frame) -> u32 {
        self.news = self.news.max(LogNews::Repeat);
        self.write_skip();
        sampler.set_backlogged(self.is_backlogged);
        let is_skippable = sampler.is_skippable(&self.samples);
        let excess = sampler.commit(now, &mut self.samples, target);
        let frontier = self.frontier();
        for frame in self.written.up_to(frontier) {
            if frame + 1 == frontier {
                self.write_commands(frame);
            }
            self.write_sample(frame, is_skippable);
            self.stored_at = now;
        }
        self.written = frontier;
        excess
    }

    /// False if there is no room.
    pub fn queue_command(&mut self, seat: Seat, command: &[u8]) -> bool {
        let fits = self.commands.has_room_for(command.len());
        if fits {
            self.commands.queue(seat, command);
        }
        fits
    }

    /// It is left out if the hub is not acknowledging.
    pub fn write_checksum(&mut self, frame: Frame, checksum: u32) {
        if self.room() >= CHECKSUM_SIZE {
            self.news = self.news.max(LogNews::Checksum);
            self.ring.push(CHECKSUM);
            self.ring.extend(&(frame.0 as u16).to_le_bytes());
            self.ring.extend(&checksum.to_le_bytes());
        }
    }

    /// The hub's queue is as large as ours, and ours is freed last, so it always has room for our commands.
    pub fn handle_feedback(&mut self, feedback: &Feedback) {
        if feedback.match_number != self.match_number {
            return;
        }
        self.is_backlogged = feedback.is_backlogged;
        while self.commands_played < feedback.commands_played
            && self.commands.front().is_some_and(|(_, frame)| frame != Frame::NEVER)
        {
            self.commands.pop_front();
            self.commands_played += 1;
        }
    }

    fn unacknowledged(&self) -> usize {
        (self.ring.len() - self.acked) as usize
    }

    /// Less what the next match's start needs.
    fn room(&self) -> usize {
        self.ring.capacity().saturating_sub(self.unacknowledged() + START_SIZE + SKIP_SIZE)
    }

    fn write_skip(&mut self) {
        if self.written < self.frontier() {
            self.written = self.frontier();
            self.ring.push(SKIP);
            self.ring.extend(&self.written.0.to_le_bytes());
        }
    }

    fn write_sample(&mut self, frame: Frame, is_skippable: bool) {
        if !self.samples.changes(self.seats, frame) {
            return self.ring.push(SAME_SAMPLE);
        }
        self.ring.push(if is_skippable { ANALOG_SAMPLE } else { CHANGED_SAMPLE });
        for seat in self.seats.iter() {
            for byte in self.samples.difference(seat, frame) {
                self.ring.push(byte);
            }
        }
        self.news = LogNews::Change;
    }

    /// A large command goes in parts, so that no sample waits long behind it.
    fn write_commands(&mut self, frame: Frame) {
        // The other half of the log is kept for the samples.
        let mut room = COMMAND_BYTES_PER_FRAME
            .min((self.ring.capacity() / 2).saturating_sub(self.unacknowledged()));
        while let Some(((seat, parts), _)) = self.commands.first_unscheduled()
            && let Some(most) =
                room.checked_sub(PART_HEADER_SIZE + COMMAND_SIZE).filter(|most| *most > 0)
        {
            let left = parts[0].len() + parts[1].len() - self.part_written;
            let size = left.min(most);
            self.ring.push(COMMAND_PART);
            self.ring.extend(&(size as u16).to_le_bytes());
            for byte in parts.into_iter().flatten().skip(self.part_written).take(size) {
                self.ring.push(*byte);
            }
            self.part_written += size;
            self.news = LogNews::Change;
            room = most - size;
            if size == left {
                self.ring.extend(&[COMMAND, seat.index() as u8]);
                self.commands.schedule(frame);
                self.part_written = 0;
            }
        }
    }

    #[cfg(any(test, framelock_fuzzing))]
    pub fn write_raw(&mut self, bytes: &[u8]) -> bool {
        let fits = bytes.len() <= self.room();
        if fits {
            self.ring.extend(bytes);
        }
        fits
    }
}
