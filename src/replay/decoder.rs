//! Records, from anyone, to entries.

use super::changes::{self, Fault, ROOT};
use super::record::{
    BROKEN_OFF, CHANGE, CHECKSUM, CLOSING, COMMAND, Entry, LABEL, LABEL_SIZE, LEAVING, LONGEST_GAP,
    LONGEST_RUN, OPENING, Opening, vacate,
};
use crate::ids::{Seat, Seats, SmallId};
use crate::units::MAX_COMMAND_SIZE;
use crate::wire::{Malformed, Reader};

/// Reads the stream. It never allocates after `new`.
pub struct Decoder {
    player_count: u32,
    input_size: usize,
    opened: bool,
    seated: Seats,
    inputs: Box<[u8]>,
    /// Frames given so far from the record at the front.
    pub(super) repeated: u8,
}

impl Decoder {
    pub fn new(player_count: u32, input_size: usize) -> Self {
        let inputs = vec![0; player_count as usize * input_size].into();
        Self { player_count, input_size, opened: false, seated: Seats::NONE, inputs, repeated: 0 }
    }

    /// The next entry, or `None` if the bytes end before a whole record. A record that stands for
    /// several frames stays at the front of `bytes` until its last.
    pub fn next<'a>(&'a mut self, bytes: &mut Reader<'a>) -> Result<Option<Entry<'a>>, Malformed> {
        let mut rest = *bytes;
        match self.read(&mut rest) {
            Ok(entry) => {
                if self.repeated == 0 {
                    *bytes = rest;
                }
                Ok(entry.or(Some(Entry::Frame { seated: self.seated, inputs: &self.inputs })))
            }
            Err(Fault::Short) => Ok(None),
            Err(Fault::Malformed) => Err(Malformed),
        }
    }

    /// `None` is a frame. It changes nothing unless the record is whole and sound.
    fn read<'a>(&mut self, bytes: &mut Reader<'a>) -> Result<Option<Entry<'a>>, Fault> {
        let tag = bytes.u8()?;
        let low_bits = tag & 0x0f;
        match tag {
            OPENING => return Ok(Some(Entry::Opening(self.read_opening(bytes)?))),
            LABEL => {
                let label = Reader(bytes.bytes(LABEL_SIZE)?).label();
                let (slot, label) = label.map_err(|_| Fault::Malformed)?;
                return Ok(Some(Entry::Label(slot, label)));
            }
            _ if !self.opened => return Err(Fault::Malformed),
            CHECKSUM => return Ok(Some(Entry::Checksum(bytes.u32()?))),
            CLOSING => return Ok(Some(Entry::Closing { frames: bytes.u32()?, broke_off: None })),
            BROKEN_OFF => {
                let (frames, ending) = (bytes.u32()?, bytes.bytes(2)?);
                let ending = Reader(ending).ending().map_err(|_| Fault::Malformed)?;
                return Ok(Some(Entry::Closing { frames, broke_off: Some(ending) }));
            }
            _ if tag & 0xf0 == COMMAND => {
                let (seat, size) = (Seat::from_index(low_bits), bytes.u16()?.into());
                if u32::from(seat) >= self.player_count || size > MAX_COMMAND_SIZE {
                    return Err(Fault::Malformed);
                }
                return Ok(Some(Entry::Command { seat, parts: [bytes.bytes(size)?, &[]] }));
            }
            _ if tag & 0xf0 == LEAVING => {
                let seated = bytes.set()?;
                if !self.seated.covers(seated) {
                    return Err(Fault::Malformed);
                }
                self.read_frame(seated, 0, low_bits, bytes)?;
            }
            ..LONGEST_RUN => self.read_frame(self.seated, tag, 0, bytes)?,
            CHANGE.. => self.read_frame(self.seated, tag >> 4 & LONGEST_GAP, low_bits, bytes)?,
            _ => return Err(Fault::Malformed),
        }
        Ok(None)
    }

    fn read_opening(&mut self, bytes: &mut Reader<'_>) -> Result<Opening, Fault> {
        let match_number = bytes.u32()?;
        let (seed, seated) = (bytes.u64()?, bytes.set()?);
        let mut user_ids = [0; _];
        for id in &mut user_ids[..self.player_count as usize] {
            *id = bytes.u64()?;
        }
        if match_number == 0 || !Seats::first(self.player_count).covers(seated) {
            return Err(Fault::Malformed);
        }
        (self.opened, self.seated) = (true, seated);
        self.inputs.fill(0);
        Ok(Opening { match_number, seed, seated, user_ids })
    }

    /// One frame of a record that holds `gap` unchanged frames and then one with `mask`'s changes.
    fn read_frame(
        &mut self,
        seated: Seats,
        gap: u8,
        mask: u8,
        bytes: &mut Reader<'_>,
    ) -> Result<(), Fault> {
        let (span, input_size) = (0..self.inputs.len(), self.input_size);
        if mask != 0 && self.repeated == 0 {
            let mut is_seated = |at, _| seated.contains(Seat::from_index((at / input_size) as u8));
            changes::read(span.clone(), ROOT, mask, &mut { *bytes }, &mut is_seated)?;
        }
        if self.repeated < gap {
            self.repeated += 1;
            return Ok(());
        }
        vacate(&mut self.inputs, input_size, self.seated.without(seated));
        (self.seated, self.repeated) = (seated, 0);
        changes::read(span, ROOT, mask, bytes, &mut |at, byte| {
            self.inputs[at] = byte;
            true
        })
    }
}
