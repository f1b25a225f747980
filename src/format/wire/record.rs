//! The records of a peer's log, the stream of all that it adds to one match.

use super::Malformed;
use super::roster::Member;
use crate::common::ids::{PeerId, Peers, Seats, SmallId};
use crate::common::units::Speed;

/// A frame whose inputs equal those of the frame before. It is zero so that idle frames pack well.
pub const SAME_FRAME: u8 = 0;
/// A frame, followed by the peer's inputs XORed with those of the frame before, lowest seat first.
pub const CHANGED_FRAME: u8 = 1;
/// A command, which belongs to the next frame: the seat that sent it, a u16 size and that many bytes.
pub const COMMAND: u8 = 2;
/// A command's header alone. Every reader has already received its bytes as bulk.
pub const COMMAND_SENT_AHEAD: u8 = 3;
/// A checksum: the low byte of its frame's number, and a u32.
pub const CHECKSUM: u8 = 4;
/// The match's last frame, as a u32.
pub const FINISH: u8 = 5;

/// An order, which belongs to the next frame: its kind, and a u16.
pub const ORDER: u8 = 6;
/// Lifts every pause up to this frame, a u32.
pub const RESUME: u8 = 7;
/// Begins a joiner's log: its first frame, as a u32. Before that its inputs are zeros.
pub const ENTRY: u8 = 8;

pub const ORDER_SIZE: usize = 4;
pub const COMMAND_HEADER_SIZE: usize = 4;
pub const CHECKSUM_SIZE: usize = 6;
/// The size of a finish, resume or entry record.
pub const MARK_SIZE: usize = 5;
/// The most bytes of command records before one frame.
pub const COMMAND_BYTES_PER_FRAME: usize = 320;

/// Names a joiner, and tells it from the last and the next holder of its seats.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct JoinerId(u16);

impl JoinerId {
    pub fn of(member: &Member) -> Self {
        Self((member.token as u16) << 4 | member.id().index() as u16)
    }

    pub fn peer(self) -> PeerId {
        PeerId::from_index(self.0 as u8 & 0xf)
    }
}

/// Something that one peer decides, and that takes effect on one frame for all.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FrameOrder {
    /// The frame waits for a resume.
    Pause,
    /// The seats of the joiner with this id are filled from the frame on.
    Seat(JoinerId),
    /// Sets the speed, from the next frame on.
    Speed(Speed),
    /// These peers are given the sender's state after the frame.
    Repair(Peers),
}

impl FrameOrder {
    pub fn read([kind, low, high]: [u8; 3]) -> Result<Self, Malformed> {
        let value = u16::from_le_bytes([low, high]);
        match kind {
            0 => Ok(Self::Pause),
            1 => Ok(Self::Seat(JoinerId(value))),
            2 => Speed::new(value.into()).map(Self::Speed).ok_or(Malformed),
            3 => Ok(Self::Repair(Peers::from_bits(value.into()))),
            _ => Err(Malformed),
        }
    }

    pub fn bytes(self) -> [u8; 3] {
        let (kind, value) = match self {
            Self::Pause => (0, 0),
            Self::Seat(joiner_id) => (1, joiner_id.0),
            Self::Speed(speed) => (2, speed.percent()),
            Self::Repair(peers) => (3, peers.mesh_bits()),
        };
        let [low, high] = value.to_le_bytes();
        [kind, low, high]
    }
}

pub fn changed_frame_size(seats: Seats, input_size: usize) -> usize {
    1 + seats.len() * input_size
}
