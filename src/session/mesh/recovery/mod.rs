//! What a match needs only under some rules: letting a player join it, catching up with it, and
//! repairing a desync.

use crate::format::wire::Malformed;
mod catch_up;
mod forwarder;
mod join_coordinator;
mod repair;

pub use catch_up::CatchUp;
pub use forwarder::RejoinLinks;
pub use join_coordinator::{JoinAction, JoinContext, JoinCoordinator, Joiner};
pub use repair::{Repair, RepairAction};

use crate::format::blob::Blob;
use crate::format::wire::{Reader, Writer};

/// What takes a learner from the history to the members' logs.
struct Handover<'a> {
    /// The history from this offset on, to the last frame that the leader has stepped.
    offset: u64,
    tail: &'a [u8],
    /// The match from there on.
    state: &'a [u8],
}

impl<'a> Handover<'a> {
    fn write(&self) -> Blob {
        let mut bytes =
            vec![0; size_of::<u64>() + size_of::<u32>() + self.tail.len() + self.state.len()];
        let mut out = Writer::new(&mut bytes);
        out.u64(self.offset);
        out.u32(self.tail.len() as u32);
        out.bytes(self.tail);
        out.bytes(self.state);
        Blob::new(bytes)
    }

    fn read(bytes: &'a [u8]) -> Result<Self, Malformed> {
        let from = &mut Reader(bytes);
        let offset = from.offset()?;
        let tail_size = from.u32()? as usize;
        Ok(Self { offset, tail: from.bytes(tail_size)?, state: from.rest() })
    }
}
