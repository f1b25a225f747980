//! The records of a peer's log, the stream of all that it adds to one match.

use crate::ids::Seats;

/// A frame whose inputs equal those of the frame before. It is zero so that idle frames pack well.
pub const SAME_FRAME: u8 = 0;
/// A frame, followed by the peer's inputs XORed with those of the frame before, lowest seat first.
pub const CHANGED_FRAME: u8 = 1;
/// A command, which belongs to the next frame: the seat that sent it, a u16 size and that many bytes.
pub const COMMAND: u8 = 2;
/// Likewise without the bytes, which every reader has had as bulk.
pub const COMMAND_SENT_AHEAD: u8 = 3;
/// A checksum: the low byte of its frame's number, and a u32.
pub const CHECKSUM: u8 = 4;
/// The match's last frame, as a u32.
pub const FINISH: u8 = 5;

pub const COMMAND_HEADER_SIZE: usize = 4;
pub const CHECKSUM_SIZE: usize = 6;
pub const FINISH_SIZE: usize = 5;
/// The most bytes of command records before one frame.
pub const COMMAND_BYTES_PER_FRAME: usize = 320;

pub fn changed_frame_size(seats: Seats, input_size: usize) -> usize {
    1 + seats.len() * input_size
}
