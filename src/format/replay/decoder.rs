//! Decodes untrusted records into entries.

use super::bookmark::Bookmark;
use super::changes::{self, DecodeError, ROOT};
use super::incident::Incident;
use super::record::{
    BLOB_ID, BLOB_ID_SIZE, BOOKMARK, BOOKMARK_WITH_STAND_INS, BROKEN_OFF, CHANGE, CHECKSUM,
    CLOSING, COMMAND, COMMAND_PART, Entry, JOINED, LATE_CHECKSUM, LEFT, LONGEST_GAP, LONGEST_RUN,
    MESSAGE, OPENING, Opening, REPAIR, SEATING, SNAPSHOT_REQUEST, STAGED_COMMAND, STAND_INS,
    STOPPED, VERIFIED, vacate,
};
use crate::common::ids::{Frame, Seat, Seats, SmallId};
use crate::common::units::{MAX_COMMAND_SIZE, MAX_MESSAGE_SIZE};
use crate::format::replay::record::{WIDE_COMMAND, read_peer, read_set};
use crate::format::wire::{Malformed, Reader};

/// What a record decoded to. For all but `Other`, the content is stored in the decoder.
enum Decoded<'a> {
    Frame,
    /// It only changes the frames that follow.
    StandIns,
    Opening,
    Bookmark,
    Other(Entry<'a>),
}

/// Reads the stream. It never allocates after `new`.
pub struct Decoder {
    player_count: u32,
    input_size: usize,
    /// The latest of each. An entry borrows them, so that a frame's is small to move.
    opening: Option<Opening>,
    bookmark: Option<Bookmark>,
    seated: Seats,
    stand_ins: Seats,
    inputs: Box<[u8]>,
    /// Frames given so far from the record at the front.
    pub(super) repeated: u8,
}

impl Decoder {
    pub fn new(player_count: u32, input_size: usize) -> Self {
        let inputs = vec![0; player_count as usize * input_size].into();
        Self {
            player_count,
            input_size,
            opening: None,
            bookmark: None,
            seated: Seats::NONE,
            stand_ins: Seats::NONE,
            inputs,
            repeated: 0,
        }
    }

    /// Goes on from where another decoder of the same stream is.
    pub fn copy_from(&mut self, other: &Self) {
        self.opening = other.opening;
        self.seated = other.seated;
        self.stand_ins = other.stand_ins;
        self.inputs.copy_from_slice(&other.inputs);
        self.repeated = other.repeated;
    }

    /// The seats, the stand-ins and the inputs of the last frame.
    pub fn frame(&self) -> (Seats, Seats, &[u8]) {
        (self.seated, self.stand_ins & self.seated, &self.inputs)
    }

    /// Forgets a record that it is in the middle of, to read on from an opening or a bookmark.
    pub fn abandon_record(&mut self) {
        self.repeated = 0;
    }

    /// The next entry, or `None` if the bytes end before a whole record. A record that stands for
    /// several frames stays at the front of `bytes` until its last.
    pub fn next<'a>(&'a mut self, bytes: &mut Reader<'a>) -> Result<Option<Entry<'a>>, Malformed> {
        loop {
            let mut rest = *bytes;
            let decoded = match self.read(&mut rest) {
                Ok(read) => read,
                Err(DecodeError::Incomplete) => return Ok(None),
                Err(DecodeError::Malformed) => return Err(Malformed),
            };
            if self.repeated == 0 {
                *bytes = rest;
            }

            return Ok(match decoded {
                Decoded::StandIns => continue,
                Decoded::Frame => {
                    let (seated, stand_ins, inputs) = self.frame();
                    Some(Entry::Frame { seated, stand_ins, inputs })
                }
                Decoded::Opening => self.opening.as_ref().map(Entry::Opening),
                Decoded::Bookmark => self.bookmark.as_ref().map(Entry::Bookmark),
                Decoded::Other(entry) => Some(entry),
            });
        }
    }

    /// It changes nothing unless the record is whole and sound.
    fn read<'a>(&mut self, bytes: &mut Reader<'a>) -> Result<Decoded<'a>, DecodeError> {
        let tag = bytes.u8()?;
        let low_bits = tag & 0x0f;
        match tag {
            OPENING => {
                let opening = Opening::read(self.player_count, bytes)?;
                self.restart(opening, opening.seated);
                return Ok(Decoded::Opening);
            }
            BOOKMARK | BOOKMARK_WITH_STAND_INS => {
                let bookmark = Bookmark::read(tag, self.player_count, bytes)?;
                self.restart(bookmark.opening, bookmark.place.seated);
                self.bookmark = Some(bookmark);
                return Ok(Decoded::Bookmark);
            }
            BLOB_ID => {
                let id = Reader(bytes.bytes(BLOB_ID_SIZE)?).data_id();
                let (slot, id) = id.map_err(|_| DecodeError::Malformed)?;
                return Ok(Decoded::Other(Entry::BlobId(slot, id)));
            }
            _ if self.opening.is_none() => return Err(DecodeError::Malformed),
            JOINED..=REPAIR | LEFT => {
                let incident = Incident::read(tag, self.player_count, bytes)?;
                return Ok(Decoded::Other(Entry::Incident(incident)));
            }
            CHECKSUM => return Ok(Decoded::Other(Entry::Checksum(bytes.u32()?))),
            VERIFIED => return Ok(Decoded::Other(Entry::Verified(bytes.u32()?))),
            STOPPED => return Ok(Decoded::Other(Entry::Stopped(bytes.u32()?))),
            CLOSING => {
                return Ok(Decoded::Other(Entry::Closing {
                    frames: bytes.u32()?,
                    broke_off: None,
                }));
            }
            BROKEN_OFF => {
                let frames = bytes.u32()?;
                let ending = bytes.bytes(2)?;
                let ending = Reader(ending).ending().map_err(|_| DecodeError::Malformed)?;
                return Ok(Decoded::Other(Entry::Closing { frames, broke_off: Some(ending) }));
            }
            STAND_INS => {
                self.stand_ins = read_set(self.player_count, bytes)?;
                return Ok(Decoded::StandIns);
            }
            COMMAND..SEATING | WIDE_COMMAND => {
                let seat = self.seat(if tag == WIDE_COMMAND { bytes.u8()? } else { low_bits })?;
                let parts = [read_sized(MAX_COMMAND_SIZE, bytes)?, &[]];
                return Ok(Decoded::Other(Entry::Command { seat, parts }));
            }
            COMMAND_PART => {
                let offset = bytes.u16()?;
                let parts =
                    [read_sized(MAX_COMMAND_SIZE.saturating_sub(offset.into()), bytes)?, &[]];
                return Ok(Decoded::Other(Entry::CommandPart { offset, parts }));
            }
            STAGED_COMMAND => {
                let seat = self.seat(bytes.u8()?)?;
                let key = bytes.bytes(32)?.try_into().expect("it has that size");
                return Ok(Decoded::Other(Entry::StagedCommand(seat, key)));
            }
            SNAPSHOT_REQUEST => {
                let next = Frame(bytes.u32()?);
                let donor = read_peer(self.player_count, bytes)?;
                return Ok(Decoded::Other(Entry::SnapshotRequest { donor, next }));
            }
            MESSAGE => {
                let from = read_peer(self.player_count, bytes)?;
                return Ok(Decoded::Other(Entry::Message(
                    from,
                    read_sized(MAX_MESSAGE_SIZE, bytes)?,
                )));
            }
            LATE_CHECKSUM => {
                let (checksum, frames_ago) = (bytes.u32()?, bytes.u8()?);
                return Ok(Decoded::Other(Entry::LateChecksum { frames_ago, checksum }));
            }
            SEATING..WIDE_COMMAND => {
                let seated = read_set(self.player_count, bytes)?;
                self.read_frame(seated, 0, low_bits, bytes)?;
            }
            ..LONGEST_RUN => self.read_frame(self.seated, tag, 0, bytes)?,
            CHANGE.. => self.read_frame(self.seated, tag >> 4 & LONGEST_GAP, low_bits, bytes)?,
            _ => return Err(DecodeError::Malformed),
        }
        Ok(Decoded::Frame)
    }

    fn restart(&mut self, opening: Opening, seated: Seats) {
        self.opening = Some(opening);
        self.seated = seated;
        self.stand_ins = Seats::NONE;
        self.inputs.fill(0);
    }

    fn seat(&self, index: u8) -> Result<Seat, DecodeError> {
        Seat::new(index.into())
            .filter(|it| u32::from(*it) < self.player_count)
            .ok_or(DecodeError::Malformed)
    }

    /// One frame of a record that holds `gap` unchanged frames and then one with `mask`'s changes.
    fn read_frame(
        &mut self,
        seated: Seats,
        gap: u8,
        mask: u8,
        bytes: &mut Reader<'_>,
    ) -> Result<(), DecodeError> {
        let span = 0..self.inputs.len();
        let input_size = self.input_size;
        if mask != 0 && self.repeated == 0 {
            let mut is_seated = |at, _| seated.contains(Seat::from_index((at / input_size) as u8));
            changes::read(span.clone(), ROOT, mask, &mut { *bytes }, &mut is_seated)?;
        }
        if self.repeated < gap {
            self.repeated += 1;
            return Ok(());
        }
        vacate(&mut self.inputs, input_size, self.seated.without(seated));
        self.seated = seated;
        self.repeated = 0;
        changes::read(span, ROOT, mask, bytes, &mut |at, byte| {
            self.inputs[at] = byte;
            true
        })
    }
}

/// Up to `most` bytes, after two that count them.
fn read_sized<'a>(most: usize, bytes: &mut Reader<'a>) -> Result<&'a [u8], DecodeError> {
    match bytes.u16()?.into() {
        size if size > most => Err(DecodeError::Malformed),
        size => Ok(bytes.bytes(size)?),
    }
}

/// Iterates over the entries of a stream that is all in memory.
pub struct EntryCursor {
    pub(super) decoder: Decoder,
    pub at: usize,
}

impl EntryCursor {
    pub fn new(player_count: u32, input_size: usize) -> Self {
        Self { decoder: Decoder::new(player_count, input_size), at: 0 }
    }

    /// `None` if the stream ends before a whole record.
    pub fn next<'a>(&'a mut self, stream: &'a [u8]) -> Result<Option<Entry<'a>>, Malformed> {
        let mut bytes = Reader(&stream[self.at..]);
        let entry = self.decoder.next(&mut bytes)?;
        self.at = stream.len() - bytes.0.len();
        Ok(entry)
    }
}
