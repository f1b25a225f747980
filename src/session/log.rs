//! A peer's log: everything that it adds to one match, as a stream of records.

use super::Peer;
use super::commands::Commands;
use crate::link::Ring;
use crate::lockstep::{Gate, RING_FRAMES};
use crate::units::{Frame, MAX_DELAY_FRAMES, Seats, Time};
use crate::wire::Malformed;
use crate::wire::record::{CHANGED_FRAME, CHECKSUM, COMMAND_END, COMMAND_PART, FINISH, SAME_FRAME};

const CHECKSUM_SIZE: usize = 6;
const FINISH_SIZE: usize = 5;
const PART_HEADER_SIZE: usize = 3;
const COMMAND_END_SIZE: usize = 2;
/// Commands take up no more of the log than this while unacknowledged, nor more per frame than
/// this, so that the input behind them still fits in a datagram or two.
const COMMAND_WINDOW: usize = 896;
const COMMAND_BYTES_PER_FRAME: usize = 320;

fn largest_frame_record(seats: Seats, gate: &Gate) -> usize {
    1 + seats.len() * gate.input_size()
}

/// Enough for every frame that can be unacknowledged. Writer and readers must agree on it.
pub fn capacity(seats: Seats, gate: &Gate) -> usize {
    (RING_FRAMES as usize - 4) * (largest_frame_record(seats, gate) + CHECKSUM_SIZE)
        + COMMAND_WINDOW
}

/// The log that this peer writes.
pub struct OwnLog {
    pub ring: Ring,
    pub newest_input_stored_at: Time,
    pub commands: Commands,
    /// A last frame that is yet to be written.
    pub finish: Option<Frame>,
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
            commands: Commands::new(),
            finish: None,
            seats,
            largest_frame: largest_frame_record(seats, gate),
            written: 0,
            ends: [0; _],
        }
    }

    pub fn start(&mut self, zero_frames: u32) {
        self.ring.clear();
        self.ends.fill(0);
        self.commands.clear();
        self.finish = None;
        self.written = zero_frames;
    }

    pub fn is_behind(&self, gate: &Gate) -> bool {
        self.written < gate.frontier(self.seats.lowest()) || self.finish.is_some()
    }

    /// Writes what is new, as far as that leaves alone the bytes from `acked` on. True if any was.
    pub fn write(&mut self, now: Time, gate: &Gate, acked: u64) -> bool {
        let before = self.ring.len();
        let frontier = gate.frontier(self.seats.lowest());
        while self.written < frontier && self.ring.room(acked) >= self.largest_frame {
            if !self.commands.is_empty() {
                self.write_commands(acked);
            }
            self.write_frame(gate);
            self.newest_input_stored_at = now;
        }
        if let Some(last_frame) = self.finish.take_if(|_| self.ring.room(acked) >= FINISH_SIZE) {
            self.ring.push(FINISH);
            self.ring.extend(&last_frame.to_le_bytes());
        }
        self.ring.len() > before
    }

    #[inline(never)]
    fn write_commands(&mut self, acked: u64) {
        const OVERHEAD: usize = PART_HEADER_SIZE + COMMAND_END_SIZE;
        let window = (self.ring.room(acked) + COMMAND_WINDOW).saturating_sub(self.ring.capacity());
        let mut room = window.min(COMMAND_BYTES_PER_FRAME);
        while room > OVERHEAD
            && let Some((parts, sender)) = self.commands.take_part(room - OVERHEAD, self.written)
        {
            let size = parts[0].len() + parts[1].len();
            self.ring.push(COMMAND_PART);
            self.ring.extend(&(size as u16).to_le_bytes());
            parts.iter().for_each(|part| self.ring.extend(part));
            sender.iter().for_each(|player| self.ring.extend(&[COMMAND_END, *player as u8]));
            room -= size + OVERHEAD;
        }
    }

    /// The capacity allows for one with every frame, so this is skipped only if a peer has stopped
    /// acknowledging and yet goes on sending input.
    pub fn write_checksum(&mut self, frame: Frame, checksum: u32, acked: u64) {
        if frame < self.written && self.ring.room(acked) >= CHECKSUM_SIZE {
            self.ring.extend(&[CHECKSUM, frame as u8]);
            self.ring.extend(&checksum.to_le_bytes());
        }
    }

    fn write_frame(&mut self, gate: &Gate) {
        let frame = self.written;
        if gate.changes(self.seats, frame) {
            self.write_changes(gate, frame);
        } else {
            self.ring.push(SAME_FRAME);
        }
        self.ends[(frame % RING_FRAMES) as usize] = self.ring.len() as u32;
        self.written += 1;
    }

    #[inline(never)]
    fn write_changes(&mut self, gate: &Gate, frame: Frame) {
        self.ring.push(CHANGED_FRAME);
        for seat in self.seats.iter() {
            let (new, old) = (gate.input(seat, frame), gate.input(seat, frame.wrapping_sub(1)));
            new.iter().zip(old).for_each(|(new, old)| self.ring.push(new ^ old));
        }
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

/// What a stretch of a peer's log held.
#[derive(Default)]
pub struct Reading {
    pub frames: u32,
    pub commands: bool,
    pub checksums: bool,
    pub finish: Option<Frame>,
}

impl Peer {
    /// Takes in every whole record of its log, or stops with `log_blocked` set at a command that
    /// has to wait for room.
    #[inline(always)]
    pub(super) fn read_records(
        &mut self,
        gate: &mut Gate,
        reading: &mut Reading,
    ) -> Result<(), Malformed> {
        self.log_blocked = false;
        while let Some([kind]) = self.log.peek() {
            let whole = match kind {
                SAME_FRAME | CHANGED_FRAME => self.read_frame(kind, gate, reading)?,
                _ => self.read_other(kind, gate, reading)?,
            };
            if !whole {
                break;
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn read_frame(
        &mut self,
        kind: u8,
        gate: &mut Gate,
        reading: &mut Reading,
    ) -> Result<bool, Malformed> {
        if kind == CHANGED_FRAME && self.log.unread() < largest_frame_record(self.seats, gate) {
            return Ok(false);
        } else if !gate.has_room(self.id()) {
            // We may have finished the match while it plays on, not knowing yet.
            self.log_blocked = true;
            return Ok(false);
        }
        self.log.read += 1;
        for seat in self.seats.iter() {
            if kind == SAME_FRAME {
                gate.repeat(seat);
                continue;
            }
            for byte in gate.append(seat) {
                *byte ^= self.log.ring.get(self.log.read);
                self.log.read += 1;
            }
        }
        reading.frames += 1;
        Ok(true)
    }

    #[inline(never)]
    fn read_other(
        &mut self,
        kind: u8,
        gate: &Gate,
        reading: &mut Reading,
    ) -> Result<bool, Malformed> {
        let frontier = gate.frontier(self.id());
        let size = match kind {
            COMMAND_PART => {
                let Some([_, size @ ..]) = self.log.peek::<PART_HEADER_SIZE>() else {
                    return Ok(false);
                };
                let size = usize::from(u16::from_le_bytes(size));
                if size > COMMAND_BYTES_PER_FRAME {
                    return Err(Malformed);
                }
                if !self.commands.has_room_for(size) {
                    // Only a step makes room, and we have stepped all that it has sent.
                    if gate.next() >= frontier {
                        return Err(Malformed);
                    }
                    self.log_blocked = true;
                }
                if self.log_blocked || self.log.unread() < PART_HEADER_SIZE + size {
                    return Ok(false);
                }
                let parts = self.log.ring.parts(self.log.read + PART_HEADER_SIZE as u64, size);
                parts.iter().for_each(|part| self.commands.extend(part));
                PART_HEADER_SIZE + size
            }
            COMMAND_END => {
                let Some([_, player]) = self.log.peek::<COMMAND_END_SIZE>() else {
                    return Ok(false);
                };
                if !self.seats.contains(player.into()) || !self.commands.has_room_for(0) {
                    return Err(Malformed);
                }
                self.commands.close(player.into(), Some(frontier));
                reading.commands = true;
                COMMAND_END_SIZE
            }
            CHECKSUM => {
                let Some([_, low, value @ ..]) = self.log.peek::<CHECKSUM_SIZE>() else {
                    return Ok(false);
                };
                let age = u32::from((frontier as u8).wrapping_sub(low).wrapping_sub(1));
                let frame = frontier.checked_sub(age + 1).ok_or(Malformed)?;
                if !self.checksums.add(frame, u32::from_le_bytes(value)) {
                    return Err(Malformed);
                }
                reading.checksums = true;
                CHECKSUM_SIZE
            }
            FINISH => {
                let Some([_, frame @ ..]) = self.log.peek::<FINISH_SIZE>() else {
                    return Ok(false);
                };
                let frame = Frame::from_le_bytes(frame);
                // Its game was at most a delay behind its input, and may not name a frame before that.
                if frame < frontier.saturating_sub(MAX_DELAY_FRAMES + 2) {
                    return Err(Malformed);
                }
                reading.finish = Some(reading.finish.map_or(frame, |earlier| earlier.min(frame)));
                FINISH_SIZE
            }
            _ => return Err(Malformed),
        };
        self.log.read += size as u64;
        Ok(true)
    }
}
