//! A peer's log: everything that it adds to one match, as a stream of records.

use crate::link::{Inbox, Ring};
use crate::lockstep::{Gate, RING_FRAMES};
use crate::units::{Frame, Seats, Time};
use crate::wire::Malformed;
use crate::wire::record::{CHANGED_FRAME, SAME_FRAME};

fn largest_frame_record(seats: Seats, gate: &Gate) -> usize {
    1 + seats.len() * gate.input_size()
}

/// Enough for every frame that can be unacknowledged. Writer and readers must agree on it.
pub fn capacity(seats: Seats, gate: &Gate) -> usize {
    (RING_FRAMES as usize - 4) * largest_frame_record(seats, gate)
}

/// The log that this peer writes.
pub struct OwnLog {
    pub ring: Ring,
    pub newest_input_stored_at: Time,
    seats: Seats,
    largest_frame: usize,
    /// The first frame that is not in the log yet.
    written: Frame,
    /// The low bits of the log's length after each recent frame.
    ends: [u32; RING_FRAMES as usize],
}

impl OwnLog {
    pub fn new(seats: Seats, gate: &Gate) -> Self {
        Self {
            ring: Ring::new(capacity(seats, gate)),
            newest_input_stored_at: Time::default(),
            seats,
            largest_frame: largest_frame_record(seats, gate),
            written: 0,
            ends: [0; _],
        }
    }

    pub fn start(&mut self, zero_frames: u32) {
        self.ring.clear();
        self.ends.fill(0);
        self.written = zero_frames;
    }

    pub fn is_behind(&self, gate: &Gate) -> bool {
        self.written < gate.frontier(self.seats.lowest())
    }

    /// Writes the frames that are new in the gate, as far as that leaves alone the bytes from
    /// `acked` on. True if it wrote any.
    pub fn write_frames(&mut self, now: Time, gate: &Gate, acked: u64) -> bool {
        let before = self.written;
        while self.is_behind(gate) && self.ring.room(acked) >= self.largest_frame {
            self.write_frame(gate);
            self.newest_input_stored_at = now;
        }
        self.written > before
    }

    fn write_frame(&mut self, gate: &Gate) {
        let frame = self.written;
        let pair = |seat| (gate.input(seat, frame), gate.input(seat, frame.wrapping_sub(1)));
        if !gate.changes(self.seats, frame) {
            self.ring.push(SAME_FRAME);
        } else {
            self.ring.push(CHANGED_FRAME);
            for (new, old) in self.seats.iter().map(pair) {
                new.iter().zip(old).for_each(|(new, old)| self.ring.push(new ^ old));
            }
        }
        self.ends[(frame % RING_FRAMES) as usize] = self.ring.len() as u32;
        self.written += 1;
    }

    /// How many frames lie within the first `acked` bytes.
    pub fn frames_within(&self, acked: u64) -> u32 {
        let beyond = |frame: &Frame| {
            self.ends[(frame % RING_FRAMES) as usize].wrapping_sub(acked as u32) as i32 > 0
        };
        let recent = self.written.saturating_sub(RING_FRAMES)..self.written;
        self.written - recent.rev().take_while(beyond).count() as u32
    }
}

/// Moves every whole record of a peer's log into the gate, and returns the number of frames.
pub fn read_records(log: &mut Inbox, seats: Seats, gate: &mut Gate) -> Result<u32, Malformed> {
    let mut frames = 0;
    while log.unread() > 0 {
        let changed = match log.ring.get(log.read) {
            SAME_FRAME => false,
            CHANGED_FRAME if log.unread() < largest_frame_record(seats, gate) => break,
            CHANGED_FRAME => true,
            _ => return Err(Malformed),
        };
        if !gate.has_room(seats.lowest()) {
            return Err(Malformed);
        }
        log.read += 1;
        for seat in seats.iter() {
            if !changed {
                gate.repeat(seat);
                continue;
            }
            for byte in gate.append(seat) {
                *byte ^= log.ring.get(log.read);
                log.read += 1;
            }
        }
        frames += 1;
    }
    Ok(frames)
}
