//! What the stream says, and the tags that start its records.

use super::bookmark::Bookmark;
use super::changes::DecodeError;
use super::incident::Incident;
use crate::api::event::Ending;
use crate::common::ids::{Frame, PeerId, Seat, Seats, Set, SmallId};
use crate::common::units::{MAX_HUB_PLAYERS, MAX_PLAYERS};
use crate::format::blob::{BlobId, Slot};
use crate::format::wire::{Reader, Writer};

/// Tags below this stand for that many unchanged frames, and one more.
pub const LONGEST_RUN: u8 = 64;
pub const OPENING: u8 = 0x40;
pub const CHECKSUM: u8 = 0x41;
pub const CLOSING: u8 = 0x42;
pub const BROKEN_OFF: u8 = 0x43;
/// A slot's content, in a file. A spectator's stream has the blob's id instead.
pub const DATA: u8 = 0x44;
pub const BLOB_ID: u8 = 0x45;
pub const BLOB_ID_SIZE: usize = 13;
pub const JOINED: u8 = 0x46;
pub const PAUSED: u8 = 0x47;
pub const SPEED: u8 = 0x48;
pub const DESYNC: u8 = 0x49;
pub const REPAIR: u8 = 0x4a;
pub const BOOKMARK: u8 = 0x4b;
pub const LEFT: u8 = 0x4c;
pub const VERIFIED: u8 = 0x4d;
pub const STOPPED: u8 = 0x4e;
/// The seats whose input is a stand-in, from the next frame on.
pub const STAND_INS: u8 = 0x4f;
/// The low four bits are the player.
pub const COMMAND: u8 = 0x50;
/// A frame with other seats filled. The low four bits say which parts of the inputs change.
pub const SEATING: u8 = 0x60;
/// A command of a player beyond the first 16.
pub const WIDE_COMMAND: u8 = 0x70;
/// A bookmark at which some seats have stand-ins.
pub const BOOKMARK_WITH_STAND_INS: u8 = 0x71;
pub const MESSAGE: u8 = 0x72;
pub const LATE_CHECKSUM: u8 = 0x73;
/// Only a hub's live stream has these three.
pub const COMMAND_PART: u8 = 0x74;
pub const STAGED_COMMAND: u8 = 0x75;
pub const SNAPSHOT_REQUEST: u8 = 0x76;
/// A frame with changes. Bits 4 to 6 count unchanged frames before it; the low four are as above.
pub const CHANGE: u8 = 0x80;
pub const LONGEST_GAP: u8 = 7;

/// The most commands of one peer that may be on their way at once.
pub const MAX_COMMANDS: usize = 64;
/// The most commands on one frame: a full queue from every peer.
pub const COMMANDS_PER_FRAME: usize = MAX_COMMANDS * MAX_PLAYERS as usize;

/// Whether a record of this tag may lie between one frame and the next frame's commands.
pub fn is_between_frames(tag: u8) -> bool {
    matches!(tag, CHECKSUM | JOINED..=REPAIR | BOOKMARK | LEFT | VERIFIED | BOOKMARK_WITH_STAND_INS..=LATE_CHECKSUM)
}

/// Whether a record of this tag is a frame, or belongs to the frame that follows it.
pub fn is_part_of_frame(tag: u8) -> bool {
    matches!(tag, ..LONGEST_RUN | STAND_INS..=WIDE_COMMAND | CHANGE..)
}

/// Reads some of a match's seats or peers. They take two bytes, or four if it has more than 16 seats.
pub fn read_set<T: SmallId>(
    player_count: u32,
    bytes: &mut Reader<'_>,
) -> Result<Set<T>, DecodeError> {
    let set = if player_count > MAX_PLAYERS { bytes.wide_set()? } else { bytes.set()? };
    Set::first(player_count).covers(set).then_some(set).ok_or(DecodeError::Malformed)
}

pub fn write_set<T: SmallId>(player_count: u32, set: Set<T>, out: &mut Writer<'_>) {
    if player_count > MAX_PLAYERS { out.u32(set.bits()) } else { out.u16(set.mesh_bits()) }
}

/// Reads one of a match's peers, or a hub that has no seat.
pub fn read_peer(player_count: u32, bytes: &mut Reader<'_>) -> Result<PeerId, DecodeError> {
    let peer = PeerId::or_hub(bytes.u8()?.into());
    peer.filter(|it| *it == PeerId::HUB || u32::from(*it) < player_count)
        .ok_or(DecodeError::Malformed)
}

/// A command's sender, and its bytes in two parts.
pub type CommandParts<'a> = (Seat, [&'a [u8]; 2]);

/// A destination for encoded bytes.
pub trait Sink {
    fn put(&mut self, bytes: &[u8]);
}

impl Sink for Vec<u8> {
    fn put(&mut self, bytes: &[u8]) {
        self.extend_from_slice(bytes);
    }
}

pub fn put_varint(sink: &mut dyn Sink, value: u32) {
    let mut buffer = [0; 5];
    let mut out = Writer::new(&mut buffer);
    out.varint(value.into());
    sink.put(out.finish());
}

/// Stands for `frames` unchanged frames, which may be none.
pub fn put_run(sink: &mut dyn Sink, frames: u8) {
    if frames > 0 {
        sink.put(&[frames - 1]);
    }
}

pub fn put_closing(sink: &mut dyn Sink, frames: u32, broke_off: Option<Ending>) {
    let mut buffer = [0; 7];
    let mut out = Writer::new(&mut buffer);
    out.u8(if broke_off.is_some() { BROKEN_OFF } else { CLOSING });
    out.u32(frames);
    if let Some(ending) = broke_off {
        out.ending(ending);
    }
    sink.put(out.finish());
}

pub fn put_count(sink: &mut dyn Sink, tag: u8, count: u32) {
    sink.put(&[tag]);
    sink.put(&count.to_le_bytes());
}

pub fn put_late_checksum(sink: &mut dyn Sink, frames_ago: u8, checksum: u32) {
    put_count(sink, LATE_CHECKSUM, checksum);
    sink.put(&[frames_ago]);
}

/// Zeroes the inputs of `seats`.
pub fn vacate(inputs: &mut [u8], input_size: usize, seats: Seats) {
    for seat in seats.iter() {
        inputs[seat.index() * input_size..][..input_size].fill(0);
    }
}

/// What is known of a match before its first frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Opening {
    pub match_number: u32,
    pub seed: u64,
    pub seated: Seats,
    pub user_ids: [u64; MAX_HUB_PLAYERS as usize],
}

impl Opening {
    pub(super) const fn max_size(player_count: u32) -> usize {
        16 + 8 * player_count as usize
    }

    pub(super) fn read(player_count: u32, bytes: &mut Reader<'_>) -> Result<Self, DecodeError> {
        let match_number = bytes.u32()?;
        let seed = bytes.u64()?;
        let seated = read_set(player_count, bytes)?;
        let mut user_ids = [0; _];
        for id in &mut user_ids[..player_count as usize] {
            *id = bytes.u64()?;
        }
        (match_number > 0)
            .then_some(Self { match_number, seed, seated, user_ids })
            .ok_or(DecodeError::Malformed)
    }

    pub(super) fn write(&self, player_count: u32, out: &mut Writer<'_>) {
        out.u32(self.match_number);
        out.u64(self.seed);
        write_set(player_count, self.seated, out);
        for id in &self.user_ids[..player_count as usize] {
            out.u64(*id);
        }
    }
}

/// One thing that happened. Each frame has its commands, then itself, then maybe its checksum.
/// Incidents and bookmarks come between frames, before the checksum or after it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Entry<'a> {
    /// What a slot holds in the match of the next opening or bookmark.
    BlobId(Slot, BlobId),
    /// Resets all inputs to zeros.
    Opening(&'a Opening),
    /// Resets all inputs to zeros, as an opening does.
    Bookmark(&'a Bookmark),
    Incident(Incident),
    /// The two parts joined are a command of the next frame.
    Command {
        seat: Seat,
        parts: [&'a [u8]; 2],
    },
    /// Every seat's input, with zeros for the empty ones.
    Frame {
        seated: Seats,
        /// The seats whose input was late, so that the hub has put another in its place.
        stand_ins: Seats,
        inputs: &'a [u8],
    },
    /// Part of a large command, which a hub spreads over several frames. Offset 0 begins a new one.
    CommandPart {
        offset: u16,
        parts: [&'a [u8]; 2],
    },
    /// The parts so far, unmasked with this key, are this seat's command on the next frame.
    StagedCommand(Seat, &'a [u8; 32]),
    /// The hub asks this peer for its game's state before the frame `next`.
    SnapshotRequest {
        donor: PeerId,
        next: Frame,
    },
    /// A message from a peer's game.
    Message(PeerId, &'a [u8]),
    /// The checksum that the players agreed on for the frame this many before the last. A hub learns of
    /// it only once it has made later frames.
    LateChecksum {
        frames_ago: u8,
        checksum: u32,
    },
    /// The checksum of the last frame.
    Checksum(u32),
    /// The players' checksums are known to have agreed for this many frames.
    Verified(u32),
    /// The game stopped its recording in mid-match, and this many of its frames count.
    Stopped(u32),
    /// The match's official length, which may be less than the frames before this, and why it was
    /// never finished if it was not.
    Closing {
        frames: u32,
        broke_off: Option<Ending>,
    },
}
