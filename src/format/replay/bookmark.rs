//! Places in a match from which a reader can start, given the game's state there.

use super::changes::DecodeError;
use super::record::Opening;
use crate::common::ids::{Frame, PeerId, Seats, SmallId};
use crate::common::units::{MAX_HUB_PLAYERS, MAX_MATCH_DATA_SIZE, RING_FRAMES, Speed};
use crate::format::blob::{Blob, BlobId};
use crate::format::replay::record::{
    BOOKMARK, BOOKMARK_WITH_STAND_INS, read_peer, read_set, write_set,
};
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
    pub input_hashes: [u64; MAX_HUB_PLAYERS as usize],
    /// For how many frames in a row each seat has had a stand-in.
    pub input_ages: [u32; MAX_HUB_PLAYERS as usize],
    pub speed: Speed,
    pub paused_by: Option<PeerId>,
}

impl TimelineState {
    /// A match that gets this far, after 207 days at 240 Hz, finishes before frame numbers wrap.
    pub const LAST_FRAME: Frame = Frame(u32::MAX - 2 * RING_FRAMES);

    /// The seats that had a stand-in on the frame before `next`.
    pub fn stand_ins(&self) -> Seats {
        self.seated.iter().filter(|seat| self.input_ages[seat.index()] > 0).collect()
    }
}

/// Replaces all that the stream has said of a match so far.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bookmark {
    /// With the user ids of those who hold the seats at that place.
    pub opening: Opening,
    pub place: TimelineState,
    /// Identifies the game's state before the next frame. It is empty if a hub asked for that state and
    /// has not got it, so that no reader can start here.
    pub snapshot: BlobId,
}

/// A bookmark, and the snapshot that it names.
#[derive(Clone, Debug)]
pub struct KeyFrame {
    pub bookmark: Bookmark,
    pub snapshot: Blob,
}

impl Bookmark {
    pub(super) const MAX_SIZE: usize = Self::max_size(MAX_HUB_PLAYERS);

    pub(super) const fn max_size(player_count: u32) -> usize {
        Opening::max_size(player_count) + 31 + 12 * player_count as usize
    }

    /// Reads what follows `tag`.
    pub(super) fn read(
        tag: u8,
        player_count: u32,
        bytes: &mut Reader<'_>,
    ) -> Result<Self, DecodeError> {
        let opening = Opening::read(player_count, bytes)?;
        let next = Frame(bytes.u32()?);
        let digest = bytes.u64()?;
        let seated: Seats = read_set(player_count, bytes)?;
        let speed = Speed::new(bytes.u16()?.into()).ok_or(DecodeError::Malformed)?;
        let paused_by = match bytes.u8()? {
            NOBODY => None,
            peer => Some(read_peer(player_count, &mut Reader(&[peer]))?),
        };
        let snapshot = BlobId { size: bytes.u32()?, hash: bytes.u64()? };
        let is_valid = (Frame(1)..=TimelineState::LAST_FRAME).contains(&next)
            && snapshot.size as usize <= MAX_MATCH_DATA_SIZE;
        if !is_valid {
            return Err(DecodeError::Malformed);
        }
        let mut input_hashes = [0; _];
        let mut input_ages = [0; _];
        for seat in seated.iter() {
            input_hashes[seat.index()] = bytes.u64()?;
            if tag == BOOKMARK_WITH_STAND_INS {
                input_ages[seat.index()] = bytes.u32()?;
            }
        }
        let place =
            TimelineState { next, digest, seated, input_hashes, input_ages, speed, paused_by };
        Ok(Self { opening, place, snapshot })
    }

    /// With its tag.
    pub(super) fn write(&self, player_count: u32, out: &mut Writer<'_>) {
        let Self { opening, place, snapshot } = self;
        let has_stand_ins = !place.stand_ins().is_empty();
        out.u8(if has_stand_ins { BOOKMARK_WITH_STAND_INS } else { BOOKMARK });
        opening.write(player_count, out);
        out.u32(place.next.0);
        out.u64(place.digest);
        write_set(player_count, place.seated, out);
        out.u16(place.speed.percent());
        out.u8(place.paused_by.map_or(NOBODY, |peer| peer.index() as u8));
        out.u32(snapshot.size);
        out.u64(snapshot.hash);
        for seat in place.seated.iter() {
            out.u64(place.input_hashes[seat.index()]);
            if has_stand_ins {
                out.u32(place.input_ages[seat.index()]);
            }
        }
    }
}
