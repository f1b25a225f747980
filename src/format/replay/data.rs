//! The match's data in a file, where it comes before the opening.

use super::blocks::{Framer, framed_size};
use super::record::{DATA, Sink};
use crate::format::blob::{Blob, Slot, Slots};
use crate::format::wire::{Malformed, Reader};

const HEADER_SIZE: usize = 6;

/// What `write` adds to a file.
pub fn size_in_file(blobs: &Slots<Blob>) -> usize {
    blobs.filled().map(|(_, blob)| framed_size(HEADER_SIZE) + framed_size(blob.bytes().len())).sum()
}

pub fn write(blobs: &Slots<Blob>, framer: &mut Framer, sink: &mut dyn Sink) {
    for (slot, blob) in blobs.filled() {
        let [a, b, c, d] = blob.id().size.to_le_bytes();
        framer.write(&[DATA, slot.code(), a, b, c, d], sink);
        framer.write(blob.bytes(), sink);
    }
}

pub fn read(from: &mut Reader<'_>) -> Result<Slots<Blob>, Malformed> {
    let mut blobs = Slots::<Blob>::default();
    while from.0.first() == Some(&DATA) {
        let [_, slot] = from.array()?;
        let slot = Slot::from_code(slot).ok_or(Malformed)?;
        let size = from.u32()? as usize;
        if size > slot.largest() || !blobs[slot].bytes().is_empty() {
            return Err(Malformed);
        }
        blobs[slot] = Blob::new(from.bytes(size)?.to_vec());
    }
    Ok(blobs)
}
