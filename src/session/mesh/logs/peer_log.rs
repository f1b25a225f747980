//! Another peer's log: the bytes received, and parsing them into the match.

use super::own_log;
use super::pending_orders::{PendingOrder, PendingOrders};
use crate::common::ids::{Frame, PeerId, Seat, Seats};
use crate::common::units::{MAX_LEAD_FRAMES, RING_FRAMES};
use crate::format::wire::record::*;
use crate::format::wire::{Malformed, Reader, Writer};
use crate::lockstep::commands::Commands;
use crate::lockstep::desync_detector::DesyncDetector;
use crate::lockstep::input::Gate;
use crate::lockstep::timeline::Timeline;
use crate::net::link::Inbox;

/// Why reading has stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReadStop {
    /// The next record has not come, or not all of it.
    Drained,
    /// There is no room for it until we have stepped further.
    Blocked,
    /// The next record is invalid. That ends the log at the same place for every reader.
    Malformed,
}

impl From<Malformed> for ReadStop {
    fn from(_: Malformed) -> Self {
        Self::Malformed
    }
}

/// A log only ever moves down this list, until the next match.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum LogState {
    Growing,
    /// Its writer is fenced, so it grows only by backfill from other survivors.
    Fenced,
    /// It grows no more, but is not read to its end.
    Cut,
    /// It is read to its end. Unless they are held, its seats are empty from its last frame on.
    Ended,
}

pub struct PeerLog {
    pub state: LogState,
    /// The match waits for the next holder of its seats.
    pub held: bool,
    /// It is a joiner's, and has yet to say where it begins.
    pub awaits_entry: bool,
    /// Its writer has reported that it holds all input for the frames before this one.
    pub complete: Frame,
    id: PeerId,
    seats: Seats,
    pub inbox: Inbox,
    pub commands: Commands,
    stop: ReadStop,
}

impl PeerLog {
    pub fn new(id: PeerId, seats: Seats, input_size: usize) -> Self {
        let inbox = Inbox::new(own_log::capacity(seats, input_size));
        Self {
            state: LogState::Growing,
            held: false,
            awaits_entry: false,
            complete: Frame::ZERO,
            id,
            seats,
            inbox,
            commands: Commands::new(),
            stop: ReadStop::Drained,
        }
    }

    pub fn seats(&self) -> Seats {
        self.seats
    }

    pub fn stop(&self) -> ReadStop {
        self.stop
    }

    pub fn start(&mut self) {
        self.state = LogState::Growing;
        self.held = false;
        self.awaits_entry = false;
        self.complete = Frame::ZERO;
        self.inbox.start_at(0);
        self.commands.clear();
        self.stop = ReadStop::Drained;
    }

    /// Takes in every record that it can.
    pub fn read_records(
        &mut self,
        timeline: &mut Timeline,
        desync_detector: &mut DesyncDetector,
        pending_orders: &mut PendingOrders,
    ) {
        while self.stop != ReadStop::Malformed {
            if let Err(stop) = self.read_record(timeline, desync_detector, pending_orders) {
                self.stop = stop;
                return;
            }
        }
    }

    /// Writes the log's part of a handover, so that a joiner reads on from our position.
    pub fn write(&self, out: &mut Writer<'_>) {
        out.u16(self.seats.mesh_bits());
        out.flags(&[self.state == LogState::Ended, self.held]);
        self.inbox.write(out);
        self.commands.write(out);
    }

    pub fn written_size(&self) -> usize {
        3 + self.inbox.written_size() + self.commands.written_size()
    }

    /// `all` are the match's seats.
    pub fn read(from: &mut Reader<'_>, all: Seats, input_size: usize) -> Result<Self, Malformed> {
        let seats: Seats = from.set()?;
        let [is_ended, held] = from.flags()?;
        let id = seats.holder().filter(|_| all.covers(seats)).ok_or(Malformed)?;
        let mut log = Self::new(id, seats, input_size);
        log.state = if is_ended { LogState::Ended } else { LogState::Growing };
        log.held = held;
        log.inbox.read(from)?;
        log.commands = Commands::read(from, seats)?;
        Ok(log)
    }

    pub fn id(&self) -> PeerId {
        self.id
    }

    fn peek<const N: usize>(&self) -> Result<[u8; N], ReadStop> {
        self.inbox.peek().ok_or(ReadStop::Drained)
    }

    fn read_record(
        &mut self,
        timeline: &mut Timeline,
        desync_detector: &mut DesyncDetector,
        pending_orders: &mut PendingOrders,
    ) -> Result<(), ReadStop> {
        let [kind] = self.peek()?;
        let frontier = timeline.gate.frontier(self.id.lowest_seat());
        match kind {
            _ if self.awaits_entry => self.read_entry(&mut timeline.gate),
            SAME_FRAME | CHANGED_FRAME => self.read_frame(kind, &mut timeline.gate),
            COMMAND | COMMAND_SENT_AHEAD => self.read_command(timeline, frontier),
            CHECKSUM => {
                let [_, low, value @ ..] = self.peek::<CHECKSUM_SIZE>()?;
                let age = u32::from((frontier.0 as u8).wrapping_sub(low).wrapping_sub(1));
                let frame = Frame(frontier.0.checked_sub(age + 1).ok_or(Malformed)?);
                require(desync_detector.add(self.id, frame, u32::from_le_bytes(value)))?;
                self.inbox.skip(CHECKSUM_SIZE);
                Ok(())
            }
            FINISH => {
                let [_, frame @ ..] = self.peek::<MARK_SIZE>()?;
                let frame = Frame(u32::from_le_bytes(frame));
                // Its game was only so far behind its input, and may not name a frame before that.
                require(frame >= frontier.back(MAX_LEAD_FRAMES + 2))?;
                timeline.finish_by(frame);
                self.inbox.skip(MARK_SIZE);
                Ok(())
            }
            ORDER => {
                let [_, order @ ..] = self.peek::<ORDER_SIZE>()?;
                require(frontier >= timeline.gate.next())?;
                pending_orders.add(PendingOrder {
                    frame: frontier,
                    from: self.id,
                    order: FrameOrder::read(order)?,
                })?;
                self.inbox.skip(ORDER_SIZE);
                Ok(())
            }
            RESUME => {
                let [_, frame @ ..] = self.peek::<MARK_SIZE>()?;
                let through = Frame(u32::from_le_bytes(frame));
                let is_near = through.0 < frontier.0.saturating_add(RING_FRAMES);
                require(pending_orders.allows(FrameOrder::Pause) && is_near)?;
                pending_orders.lift_through(through);
                self.inbox.skip(MARK_SIZE);
                Ok(())
            }
            _ => Err(ReadStop::Malformed),
        }
    }

    fn read_entry(&mut self, gate: &mut Gate) -> Result<(), ReadStop> {
        let [kind, frame @ ..] = self.peek::<MARK_SIZE>()?;
        let first = Frame(u32::from_le_bytes(frame));
        require(kind == ENTRY && self.seats.iter().all(|seat| gate.frontier(seat) < first))?;
        if !gate.pad(self.seats, first) {
            return Err(ReadStop::Blocked);
        }
        self.awaits_entry = false;
        self.inbox.skip(MARK_SIZE);
        Ok(())
    }

    fn read_frame(&mut self, kind: u8, gate: &mut Gate) -> Result<(), ReadStop> {
        let size = changed_frame_size(self.seats, gate.input_size());
        if kind == CHANGED_FRAME && self.inbox.unread() < size {
            return Err(ReadStop::Drained);
        } else if !gate.has_room(self.id.lowest_seat()) {
            return Err(ReadStop::Blocked);
        }
        self.inbox.skip(1);
        for seat in self.seats.iter() {
            if kind == SAME_FRAME {
                gate.repeat(seat);
            } else {
                for byte in gate.append(seat) {
                    *byte ^= self.inbox.take_byte();
                }
            }
        }
        Ok(())
    }

    fn read_command(&mut self, timeline: &Timeline, frontier: Frame) -> Result<(), ReadStop> {
        let [kind, seat, size @ ..] = self.peek::<COMMAND_HEADER_SIZE>()?;
        let seat: Seat = Reader(&[seat]).id()?;
        let size = u16::from_le_bytes(size);
        let carried = if kind == COMMAND { size.into() } else { 0 };
        require(
            self.seats.contains(seat) && COMMAND_HEADER_SIZE + carried <= COMMAND_BYTES_PER_FRAME,
        )?;
        // Past the finish no step makes room, so commands are discarded to reach the last
        // checksums.
        let is_wanted = !timeline.is_finished();
        if is_wanted && !self.commands.has_room_for(size.into()) {
            // Only a step makes room, so there must be a frame of its own left to step.
            require(timeline.gate.next() < frontier)?;
            return Err(ReadStop::Blocked);
        } else if self.inbox.unread() < COMMAND_HEADER_SIZE + carried {
            return Err(ReadStop::Drained);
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
