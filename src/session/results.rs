//! What the game's calls come to.

use crate::Frame;
use crate::api::error::{Error, fitting};

/// What became of a pushed input.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Push {
    /// It was taken.
    Stored,
    /// The session is stalled, has this frame's input already, or does not want it yet.
    Ignored,
    /// The match has not started.
    NotReady,
    /// The session is over.
    Ended,
}

/// What came of a step. There will never be more cases, so a game's loop can match them all.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use = "the game may advance only on `Step::Frame`"]
pub enum Step {
    /// Advance the game by this frame.
    Frame(Frame),
    /// A remote input is missing. Keep drawing, and try again.
    Stalled,
    /// The match has not started or is paused, the tick is not due, or with prediction no more frames
    /// are sure.
    NotReady,
    /// The session is over, and every complete frame has been stepped.
    Ended,
}

/// What became of a command, a message, a pause or a change of speed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use = "anything but `Sent::Queued` means that nothing was sent"]
#[non_exhaustive]
pub enum Sent {
    /// It is on its way.
    Queued,
    /// Too much is on its way already. Try again on a later tick.
    Full,
    /// There is no match for a command, or nobody connected for a message.
    NotReady,
    /// The session is over.
    Ended,
    /// A spectator or a replay gives no commands.
    Ignored,
}

/// A command or a message that has been copied into a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Received {
    /// The player that sent a command, or the peer that sent a message.
    pub from: u32,
    /// Its length in bytes.
    pub size: usize,
}

impl Received {
    pub(crate) fn copy(
        from: u32,
        [first, second]: [&[u8]; 2],
        out: &mut [u8],
    ) -> Result<Self, Error> {
        let size = first.len() + second.len();
        let (start, rest) = fitting(out, size)?.split_at_mut(first.len());
        start.copy_from_slice(first);
        rest.copy_from_slice(second);
        Ok(Self { from, size })
    }
}
