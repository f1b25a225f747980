//! Another peer's log: what has come of it, and reading that into the match.

use super::audit::Audit;
use super::commands::Commands;
use super::own_log;
use super::timeline::Timeline;
use crate::ids::{Frame, PeerId, Seat, Seats};
use crate::link::Inbox;
use crate::lockstep::Gate;
use crate::units::MAX_DELAY_FRAMES;
use crate::wire::record::*;
use crate::wire::{Malformed, Reader};

/// Why reading has stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    /// The next record has not come, or not all of it.
    Drained,
    /// There is no room for it until we have stepped further.
    Blocked,
    /// It is nonsense. That ends the log at the same place for every reader.
    Malformed,
}

impl From<Malformed> for Stop {
    fn from(_: Malformed) -> Self {
        Self::Malformed
    }
}

/// What has become of a log. It only ever moves down this list, until the next match.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fate {
    Growing,
    /// It grows only by what other survivors hold.
    Sealed,
    /// It grows no more, but is not read to its end.
    Cut,
    /// Its seats are empty from its last frame on.
    Vacated,
}

pub struct PeerLog {
    pub fate: Fate,
    id: PeerId,
    seats: Seats,
    pub inbox: Inbox,
    pub commands: Commands,
    stop: Stop,
}

impl PeerLog {
    pub fn new(id: PeerId, seats: Seats, input_size: usize) -> Self {
        let inbox = Inbox::new(own_log::capacity(seats, input_size));
        Self {
            fate: Fate::Growing,
            id,
            seats,
            inbox,
            commands: Commands::new(),
            stop: Stop::Drained,
        }
    }

    pub fn seats(&self) -> Seats {
        self.seats
    }

    pub fn stop(&self) -> Stop {
        self.stop
    }

    pub fn start(&mut self) {
        self.fate = Fate::Growing;
        self.inbox.start_at(0);
        self.commands.clear();
        self.stop = Stop::Drained;
    }

    /// Takes in every record that it can.
    pub fn read(&mut self, timeline: &mut Timeline, audit: &mut Audit) {
        while self.stop != Stop::Malformed {
            if let Err(stop) = self.read_record(timeline, audit) {
                self.stop = stop;
                return;
            }
        }
    }

    fn peek<const N: usize>(&self) -> Result<[u8; N], Stop> {
        self.inbox.peek().ok_or(Stop::Drained)
    }

    fn read_record(&mut self, timeline: &mut Timeline, audit: &mut Audit) -> Result<(), Stop> {
        let [kind] = self.peek()?;
        let frontier = timeline.gate.frontier(self.id.lowest_seat());
        match kind {
            SAME_FRAME | CHANGED_FRAME => self.read_frame(kind, &mut timeline.gate),
            COMMAND | COMMAND_SENT_AHEAD => self.read_command(timeline, frontier),
            CHECKSUM => {
                let [_, low, value @ ..] = self.peek::<CHECKSUM_SIZE>()?;
                let age = u32::from((frontier.0 as u8).wrapping_sub(low).wrapping_sub(1));
                let frame = Frame(frontier.0.checked_sub(age + 1).ok_or(Malformed)?);
                require(audit.add(self.id, frame, u32::from_le_bytes(value)))?;
                self.inbox.skip(CHECKSUM_SIZE);
                Ok(())
            }
            FINISH => {
                let [_, frame @ ..] = self.peek::<FINISH_SIZE>()?;
                let frame = Frame(u32::from_le_bytes(frame));
                // Its game was at most a delay behind its input, and may not name a frame before that.
                require(frame >= frontier.back(MAX_DELAY_FRAMES + 2))?;
                timeline.finish_by(frame);
                self.inbox.skip(FINISH_SIZE);
                Ok(())
            }
            _ => Err(Stop::Malformed),
        }
    }

    fn read_frame(&mut self, kind: u8, gate: &mut Gate) -> Result<(), Stop> {
        let size = changed_frame_size(self.seats, gate.input_size());
        if kind == CHANGED_FRAME && self.inbox.unread() < size {
            return Err(Stop::Drained);
        } else if !gate.has_room(self.id.lowest_seat()) {
            return Err(Stop::Blocked);
        }
        self.inbox.skip(1);
        for seat in self.seats.iter() {
            match kind {
                SAME_FRAME => gate.repeat(seat),
                _ => gate.append(seat).iter_mut().for_each(|byte| *byte ^= self.inbox.take_byte()),
            }
        }
        Ok(())
    }

    fn read_command(&mut self, timeline: &Timeline, frontier: Frame) -> Result<(), Stop> {
        let [kind, seat, size @ ..] = self.peek::<COMMAND_HEADER_SIZE>()?;
        let (seat, size): (Seat, _) = (Reader(&[seat]).id()?, u16::from_le_bytes(size));
        let carried = if kind == COMMAND { size.into() } else { 0 };
        require(
            self.seats.contains(seat) && COMMAND_HEADER_SIZE + carried <= COMMAND_BYTES_PER_FRAME,
        )?;
        // Past the finish no step makes room, and the last checksums lie behind the commands.
        let is_wanted = !timeline.is_finished();
        if is_wanted && !self.commands.has_room_for(size.into()) {
            // Only a step makes room, so there must be a frame of its own left to step.
            require(timeline.gate.next() < frontier)?;
            return Err(Stop::Blocked);
        } else if self.inbox.unread() < COMMAND_HEADER_SIZE + carried {
            return Err(Stop::Drained);
        }
        self.inbox.skip(COMMAND_HEADER_SIZE);
        let bytes = self.inbox.take(carried);
        if is_wanted {
            self.commands.put_next(bytes);
            require(self.commands.receive(seat, size, frontier))?;
        }
        Ok(())
    }
}

fn require(condition: bool) -> Result<(), Malformed> {
    condition.then_some(()).ok_or(Malformed)
}
