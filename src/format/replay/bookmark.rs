//! Places in a match from which a reader can start, given the game's state there.

use super::changes::DecodeError;
use super::record::Opening;
use crate::common::ids::{Frame, PeerId, Seats, SmallId};
use crate::common::units::{MAX_MATCH_DATA_SIZE, MAX_PLAYERS, RING_FRAMES, Speed};
use crate::format::blob::{Blob, BlobId};
use crate::format::wire::{Reader, Writer};

/// In place of the peer that has paused the match.
const NOBODY: u8 = 0xff;

/// All that a timeline carries from one frame to the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TimelineState {
    pub next: Frame,
    /// The running hash of the frames before `next`.
    pub digest: u64,
    /// The seats that were filled on the last of them.
    pub seated: Seats,
    /// Hashes of those seats' inputs on that frame, since the digest takes in only an input that
    /// has changed.
    pub input_hashes: [u64; MAX_PLAYERS as usize],
    pub speed: Speed,
    pub paused_by: Option<PeerId>,
}

impl TimelineState {
    /// A match that gets this far, after 207 days at 240 Hz, finishes before frame numbers wrap.
    pub const LAST_FRAME: Frame = Frame(u32::MAX - 2 * RING_FRAMES);
}

/// Replaces all that the stream has said of a match so far.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bookmark {
    /// With the user ids of those who hold the seats at that place.
    pub opening: Opening,
    pub place: TimelineState,
    /// Identifies the game's state before the next frame.
    pub snapshot: BlobId,
}

/// A bookmark, and the snapshot that it names.
#[derive(Clone, Debug)]
pub struct KeyFrame {
    pub bookmark: Bookmark,
    pub snapshot: Blob,
}

impl Bookmark {
    pub(super) const MAX_SIZE: usize = Opening::MAX_SIZE + 29 + 8 * MAX_PLAYERS as usize;

    pub(super) fn read(player_count: u32, bytes: &mut Reader<'_>) -> Result<Self, DecodeError> {
        let opening = Opening::read(player_count, bytes)?;
        let next = Frame(bytes.u32()?);
        let digest = bytes.u64()?;
        let seated: Seats = bytes.set()?;
        let speed = Speed::new(bytes.u16()?.into()).ok_or(DecodeError::Malformed)?;
        let pauser = bytes.u8()?;
        let snapshot = BlobId { size: bytes.u32()?, hash: bytes.u64()? };
        let is_valid = (Frame(1)..=TimelineState::LAST_FRAME).contains(&next)
            && Seats::first(player_count).covers(seated)
            && (pauser == NOBODY || u32::from(pauser) < player_count)
            && (1..=MAX_MATCH_DATA_SIZE).contains(&(snapshot.size as usize));
        if !is_valid {
            return Err(DecodeError::Malformed);
        }
        let mut input_hashes = [0; _];
        for seat in seated.iter() {
            input_hashes[seat.index()] = bytes.u64()?;
        }
        let paused_by = PeerId::new(pauser.into());
        let place = TimelineState { next, digest, seated, input_hashes, speed, paused_by };
        Ok(Self { opening, place, snapshot })
    }

    pub(super) fn write(&self, player_count: u32, out: &mut Writer<'_>) {
        let Self { opening, place, snapshot } = self;
        opening.write(player_count, out);
        out.u32(place.next.0);
        out.u64(place.digest);
        out.u16(place.seated.bits());
        out.u16(place.speed.percent());
        out.u8(place.paused_by.map_or(NOBODY, |peer| peer.index() as u8));
        out.u32(snapshot.size);
        out.u64(snapshot.hash);
        for seat in place.seated.iter() {
            out.u64(place.input_hashes[seat.index()]);
        }
    }
}
