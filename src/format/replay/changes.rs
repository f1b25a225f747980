//! The bytes in which a frame's inputs differ from the last frame's, as a tree of bit masks.
//!
//! The root has four parts, so that its mask fits in a record's tag and two small pads need no
//! other. Each level below has eight, so one changed byte among 16 KB costs five.

use std::ops::Range;

use super::record::Sink;
use crate::format::wire::{Malformed, Reader};

pub const ROOT: usize = 4;
const BRANCH: usize = 8;

/// Why a record could not be read.
pub enum DecodeError {
    /// More bytes may complete it.
    Incomplete,
    Malformed,
}

/// The reads that the stream uses fail only for lack of bytes.
impl From<Malformed> for DecodeError {
    fn from(_: Malformed) -> Self {
        Self::Incomplete
    }
}

/// The least power of eight that splits `len` bytes into at most `ways` parts.
fn part_size(len: usize, ways: usize) -> usize {
    let mut size = 1;
    while size * ways < len {
        size *= BRANCH;
    }
    size
}

/// Bit n is set if part n differs.
pub fn mask(old: &[u8], new: &[u8], ways: usize) -> u8 {
    let size = part_size(new.len(), ways);
    let parts = old.chunks(size).zip(new.chunks(size));
    parts.enumerate().fold(0, |mask, (index, (old, new))| mask | u8::from(old != new) << index)
}

/// Writes what follows the mask.
pub fn write(old: &[u8], new: &[u8], ways: usize, sink: &mut dyn Sink) {
    let size = part_size(new.len(), ways);
    for (old, new) in old.chunks(size).zip(new.chunks(size)).filter(|(old, new)| old != new) {
        if new.len() == 1 {
            sink.put(new);
        } else {
            sink.put(&[mask(old, new, BRANCH)]);
            write(old, new, BRANCH, sink);
        }
    }
}

/// Reads what follows `mask`, and hands over each new byte with its offset. `set` may refuse it.
pub fn read(
    span: Range<usize>,
    ways: usize,
    mask: u8,
    bytes: &mut Reader<'_>,
    set: &mut dyn FnMut(usize, u8) -> bool,
) -> Result<(), DecodeError> {
    let size = part_size(span.len(), ways);
    for index in (0..ways).filter(|index| mask >> index & 1 == 1) {
        let start = span.start + index * size;
        let part = start..span.end.min(start + size);
        if part.is_empty() {
            return Err(DecodeError::Malformed);
        }
        let byte = bytes.u8()?;
        if part.len() > 1 {
            read(part, BRANCH, byte, bytes, set)?;
        } else if !set(start, byte) {
            return Err(DecodeError::Malformed);
        }
    }
    Ok(())
}
