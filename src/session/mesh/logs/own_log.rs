//! The log that this peer writes: everything that it adds to one match, as a stream of records.

use std::collections::VecDeque;
use std::mem::discriminant;

use super::pending_orders::{PendingOrder, PendingOrders};
use crate::common::ids::{Frame, Seat, Seats, SmallId};
use crate::common::units::{MAX_PLAYERS, RING_FRAMES};
use crate::format::wire::Writer;
use crate::format::wire::record::*;
use crate::lockstep::commands::Commands;
use crate::lockstep::input::Gate;
use crate::net::link::{Inbox, Ring};

/// Commands take up no more of the log than this while unacknowledged, so that the input behind
/// them still fits in a datagram or two.
const COMMAND_WINDOW: usize = 896;

/// More than the frames that can be unacknowledged, where both ends predict.
const RECENT_FRAMES: u32 = 256;

/// Enough for every frame that can be unacknowledged without prediction; beyond that, writing waits.
/// Writer and readers must agree on it.
pub fn capacity(seats: Seats, input_size: usize) -> usize {
    (RING_FRAMES as usize - 4) * (changed_frame_size(seats, input_size) + CHECKSUM_SIZE)
        + COMMAND_WINDOW
}

/// How much every reader is known to hold.
#[derive(Clone, Copy, Debug)]
pub struct Acked {
    pub log: u64,
    /// Of the commands' bytes.
    pub commands: u64,
}

pub struct OwnLog {
    ring: Ring,
    commands: Commands,
    /// Records that wait to be written: the match's last frame, and the last pause to lift.
    finish: Option<Frame>,
    resume: Option<Frame>,
    /// Orders that wait to be written, one per frame.
    orders: VecDeque<FrameOrder>,
    /// A joiner may yet ask for the log from here on.
    kept: Option<u64>,
    seats: Seats,
    largest_frame: usize,
    /// The first frame that is not in the log yet.
    written: Frame,
    /// The low bits of the log's length after each recent frame.
    ends: [u32; RECENT_FRAMES as usize],
    /// The bytes of command records before each recent frame.
    command_bytes: [u16; RECENT_FRAMES as usize],
}

impl OwnLog {
    pub fn new(seats: Seats, input_size: usize) -> Self {
        Self {
            ring: Ring::new(capacity(seats, input_size)),
            commands: Commands::new(),
            finish: None,
            resume: None,
            orders: VecDeque::new(),
            kept: None,
            seats,
            largest_frame: changed_frame_size(seats, input_size),
            written: Frame::ZERO,
            ends: [0; _],
            command_bytes: [0; _],
        }
    }

    pub fn seats(&self) -> Seats {
        self.seats
    }

    pub fn ring(&self) -> &Ring {
        &self.ring
    }

    pub fn commands(&self) -> &Commands {
        &self.commands
    }

    /// `first` is the first frame that is not all zeros by rule.
    pub fn start(&mut self, first: Frame) {
        self.ring.clear();
        self.ends.fill(0);
        self.command_bytes.fill(0);
        self.commands.clear();
        self.finish = None;
        self.resume = None;
        self.kept = None;
        self.orders.clear();
        self.written = first;
    }

    /// Starts a joiner's log with an entry record. The frames from `next` to `first` are zeros, but
    /// a reader knows that only once it has the record.
    pub fn enter(&mut self, next: Frame, first: Frame) {
        self.start(first);
        self.write_mark(ENTRY, first);
        for frame in next.up_to(first) {
            self.ends[frame.slot(RECENT_FRAMES)] = self.ring.len() as u32;
        }
    }

    pub fn reserve_orders(&mut self) {
        self.orders.reserve_exact(MAX_PLAYERS as usize + 2);
    }

    pub fn written(&self) -> Frame {
        self.written
    }

    /// A newer speed, pause or repair replaces one that is still waiting.
    pub fn queue_order(&mut self, order: FrameOrder) {
        self.orders.retain(|old| match (*old, order) {
            (FrameOrder::Seat(old), FrameOrder::Seat(new)) => old.peer() != new.peer(),
            (old, new) => discriminant(&old) != discriminant(&new),
        });
        self.orders.push_back(order);
    }

    /// Withdraws a pause that is still waiting, and lifts those through this frame.
    pub fn queue_resume(&mut self, through: Option<Frame>) {
        self.orders.retain(|order| *order != FrameOrder::Pause);
        self.resume = self.resume.max(through);
    }

    /// Keeps the log from this offset on, and sends no command ahead, until told otherwise.
    pub fn keep_from(&mut self, offset: Option<u64>) {
        self.kept = offset;
    }

    pub fn kept(&self) -> Option<u64> {
        self.kept
    }

    /// False if there is no room.
    pub fn queue_command(&mut self, seat: Seat, command: &[u8]) -> bool {
        let fits = self.commands.has_room_for(command.len());
        if fits {
            self.commands.queue(seat, command);
        }
        fits
    }

    pub fn release_commands_before(&mut self, frame: Frame) {
        self.commands.release_before(frame);
    }

    pub fn queue_finish(&mut self, last_frame: Frame) {
        self.finish = Some(last_frame);
    }

    pub fn is_behind(&self, frontier: Frame) -> bool {
        self.written < frontier || self.finish.is_some() || self.resume.is_some()
    }

    /// Writes what is new, without overwriting unacknowledged bytes. True if anything was written.
    pub fn write(
        &mut self,
        gate: &Gate,
        frontier: Frame,
        acked: Acked,
        pending_orders: &mut PendingOrders,
    ) -> bool {
        let Acked { log: acked, commands } =
            self.kept.map_or(acked, |kept| Acked { log: acked.log.min(kept), commands: 0 });
        let before = self.ring.len();
        // The finish goes first, so that nobody has input beyond it without knowing of it. Readers
        // also reject a finish that comes too long after its frame.
        if let Some(last_frame) = self.finish.take_if(|_| self.ring.room(acked) >= MARK_SIZE) {
            self.write_mark(FINISH, last_frame);
        }
        while self.finish.is_none()
            && self.written < frontier
            && self.ring.room(acked) >= self.largest_frame
        {
            if !self.orders.is_empty() && self.written >= gate.next() {
                self.write_order(acked, pending_orders);
            }
            let size =
                if self.commands.is_empty() { 0 } else { self.write_commands(acked, commands) };
            self.command_bytes[self.written.slot(RECENT_FRAMES)] = size as u16;
            self.write_frame(gate);
        }
        if let Some(through) = self.resume.take_if(|_| self.ring.room(acked) >= MARK_SIZE) {
            self.write_mark(RESUME, through);
        }
        self.ring.len() > before
    }

    fn write_mark(&mut self, kind: u8, frame: Frame) {
        self.ring.push(kind);
        self.ring.extend(&frame.0.to_le_bytes());
    }

    fn write_order(&mut self, acked: u64, pending_orders: &mut PendingOrders) {
        let frame = self.written;
        let from = self.seats.holder().expect("a log has a seat");
        // A pause on a frame that an earlier resume covers would be lifted with it.
        let fits = |order: &&FrameOrder| {
            self.ring.room(acked) >= ORDER_SIZE + self.largest_frame
                && !(**order == FrameOrder::Pause && pending_orders.is_lifted(frame))
        };
        let Some(&order) = self.orders.front().filter(fits) else { return };
        self.orders.pop_front();
        self.ring.push(ORDER);
        self.ring.extend(&order.bytes());
        pending_orders
            .add(PendingOrder { frame, from, order })
            .expect("only allowed orders are queued");
    }

    /// Returns how many bytes it wrote.
    fn write_commands(&mut self, acked: u64, sent_ahead: u64) -> usize {
        let unacked = self.first_frame_beyond(acked).up_to(self.written);
        let in_flight: usize =
            unacked.map(|it| usize::from(self.command_bytes[it.slot(RECENT_FRAMES)])).sum();
        let window = COMMAND_WINDOW
            .saturating_sub(in_flight)
            .min(self.ring.room(acked) - self.largest_frame);
        let room = window.min(COMMAND_BYTES_PER_FRAME);
        let mut written = 0;
        while let Some(((seat, parts), end)) = self.commands.first_unscheduled() {
            let size = parts[0].len() + parts[1].len();
            let (kind, parts) = if end <= sent_ahead {
                (COMMAND_SENT_AHEAD, [&[][..]; 2])
            } else {
                (COMMAND, parts)
            };
            let record_size = COMMAND_HEADER_SIZE + parts[0].len() + parts[1].len();
            if written + record_size > room {
                break;
            }
            self.ring.extend(&[kind, seat.index() as u8]);
            self.ring.extend(&(size as u16).to_le_bytes());
            for part in parts {
                self.ring.extend(part);
            }
            self.commands.schedule(self.written);
            written += record_size;
        }
        written
    }

    /// The capacity allows for one with every frame, so this is skipped only if a peer has stopped
    /// acknowledging and yet goes on sending input.
    pub fn write_checksum(&mut self, frame: Frame, checksum: u32, acked: u64) {
        let acked = self.kept.map_or(acked, |kept| kept.min(acked));
        if frame < self.written && self.ring.room(acked) >= CHECKSUM_SIZE {
            self.ring.extend(&[CHECKSUM, frame.0 as u8]);
            self.ring.extend(&checksum.to_le_bytes());
        }
    }

    fn write_frame(&mut self, gate: &Gate) {
        let frame = self.written;
        if gate.changes(self.seats, frame) {
            self.ring.push(CHANGED_FRAME);
            for seat in self.seats.iter() {
                for byte in gate.difference(seat, frame) {
                    self.ring.push(byte);
                }
            }
        } else {
            self.ring.push(SAME_FRAME);
        }
        self.ends[frame.slot(RECENT_FRAMES)] = self.ring.len() as u32;
        self.written += 1;
    }

    /// The first frame that does not lie within the first `acked` bytes.
    pub fn first_frame_beyond(&self, acked: u64) -> Frame {
        let is_beyond = |frame: &Frame| {
            self.ends[frame.slot(RECENT_FRAMES)].wrapping_sub(acked as u32) as i32 > 0
        };
        let recent = self.written.back(RECENT_FRAMES).up_to(self.written);
        recent.rev().take_while(is_beyond).last().unwrap_or(self.written)
    }

    /// Writes what `PeerLog::write` would for a reader that has read all of this log.
    pub fn write_as_read(&self, out: &mut Writer<'_>) {
        out.u16(self.seats.mesh_bits());
        out.flags(&[false, false]);
        self.drained_inbox().write(out);
        self.commands.write(out);
    }

    pub fn written_size(&self) -> usize {
        3 + self.drained_inbox().written_size() + self.commands.written_size()
    }

    fn drained_inbox(&self) -> Inbox {
        let mut inbox = Inbox::new(1);
        inbox.start_at(self.ring.len());
        inbox
    }

    #[cfg(any(test, framelock_fuzzing))]
    pub fn write_raw(&mut self, bytes: &[u8], acked: u64) -> bool {
        let fits = bytes.len() <= self.ring.room(acked);
        if fits {
            self.ring.extend(bytes);
        }
        fits
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_joiners_padding_is_not_agreed_until_its_entry_is_acknowledged() {
        let mut log = OwnLog::new(Seats::first(1), 2);
        log.enter(Frame(6), Frame(8));
        let agreed = [0, MARK_SIZE as u64].map(|acked| log.first_frame_beyond(acked));
        assert_eq!(agreed, [Frame(6), Frame(8)]);
    }
}
