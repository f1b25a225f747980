//! The records of a guest's log, the stream of all that it adds to a hub's matches.
//!
//! A *sample* is the input of all the guest's seats for one frame. Samples are for consecutive frames,
//! except after a start or a skip.

use crate::common::ids::Seats;

/// A sample that equals the one before. It is zero so that idle frames pack well.
pub const SAME_SAMPLE: u8 = 0;
/// A sample, followed by its inputs XORed with those of the one before, lowest seat first.
pub const CHANGED_SAMPLE: u8 = 1;
/// The same, where only analog bits have changed, so that a later sample may replace it.
pub const ANALOG_SAMPLE: u8 = 2;
/// The guest enters a match: its number and the next sample's frame, as u32s. The inputs are zeros.
pub const START: u8 = 3;
/// The last sample is held until this frame, a u32, which is the next sample's.
pub const SKIP: u8 = 4;
/// More of the next command: a u16 size and that many bytes.
pub const COMMAND_PART: u8 = 5;
/// The parts so far are a command of this seat, which goes with the next sample.
pub const COMMAND: u8 = 6;
/// A checksum: the low 16 bits of its frame's number, and a u32.
pub const CHECKSUM: u8 = 7;

pub const START_SIZE: usize = 9;
pub const SKIP_SIZE: usize = 5;
pub const PART_HEADER_SIZE: usize = 3;
pub const COMMAND_SIZE: usize = 2;
pub const CHECKSUM_SIZE: usize = 7;

/// The room for commands that are on their way.
const COMMAND_WINDOW: usize = 2048;

/// How much of the log may be unacknowledged: two seconds of input at 60 Hz, and the commands.
pub fn capacity(seats: Seats, input_size: usize) -> usize {
    128 * (1 + seats.len() * input_size + CHECKSUM_SIZE) + COMMAND_WINDOW
}
