//! What passes between the games besides input: commands, messages, checksums and the finish.

use super::Session;
use crate::api::error::Error;
use crate::api::stats::MatchInfo;
use crate::session::{Received, Sent};
use crate::{Frame, Player};

/// A plain XOR of the halves would miss any fault that changes both alike. This still keeps a 32-bit
/// checksum as it is. Replays hold the result, so it can never change.
pub(super) fn fold(checksum: u64) -> u32 {
    checksum as u32 ^ ((checksum >> 32) as u32).wrapping_mul(0x9e37_79b1)
}

impl Session {
    /// The running match, or else the last one.
    pub fn match_info(&self) -> Option<MatchInfo> {
        self.shared.with_core(|core, _| core.match_info())
    }

    /// Names the match's last frame. Every peer steps through it, and once all have, each gets
    /// [`Event::MatchFinished`](crate::Event::MatchFinished) and is back in the lobby.
    ///
    /// When the simulation decides the end, every game names the frame just stepped. When one
    /// player does, as by conceding, pass [`COMING_FRAME`](crate::COMING_FRAME) and play on. If
    /// several frames are named, the earliest applies; see
    /// [`Stats::excess_frames`](crate::Stats::excess_frames).
    pub fn finish_match(&self, last_frame: Frame) -> Result<(), Error> {
        self.shared.update(|inner, now| inner.core.finish_match(now, last_frame))
    }

    /// Queues a local player's command, stalled or not. Every peer, this one too, gets it whole,
    /// once, in order and on the same frame, unless the match ends first.
    pub fn send_command(&self, player: Player, command: &[u8]) -> Result<Sent, Error> {
        self.shared.with_core(|core, _| core.send_command(player, command))
    }

    /// Copies the `index`th command of the frame just stepped into the start of `out`.
    pub fn frame_command(&self, index: u32, out: &mut [u8]) -> Result<Option<Received>, Error> {
        self.shared.with_core(|core, _| core.frame_command(index, out))
    }

    /// Submits a checksum of the game's state after the frame just stepped. The first that differs
    /// between peers, or from a replay's, raises [`Event::Desync`](crate::Event::Desync).
    pub fn set_checksum(&self, checksum: u64) -> Result<(), Error> {
        self.shared.update(|inner, now| inner.core.set_checksum(now, fold(checksum)))
    }

    /// Sends a small message to every other peer, reliably and in order. It is tied to no frame,
    /// so it is for chat and menus and never for the simulation.
    pub fn send_message(&self, message: &[u8]) -> Result<Sent, Error> {
        self.shared.update(|inner, now| inner.core.send_message(now, message))
    }

    /// Takes a message that has arrived, into the start of `out`. A spectator or a replay gets a
    /// match's messages if its source had `record_messages`.
    pub fn poll_message(&self, out: &mut [u8]) -> Result<Option<Received>, Error> {
        self.shared.update(|inner, now| inner.core.poll_message(now, out))
    }
}
