//! Encodes entries as records.

use super::bookmark::Bookmark;
use super::changes::{self, ROOT};
use super::record::{
    BLOB_ID, BOOKMARK, CHANGE, CHECKSUM, COMMAND, Entry, LONGEST_GAP, LONGEST_RUN, OPENING,
    SEATING, Sink, put_closing, put_run, vacate,
};
use crate::common::ids::{Seats, SmallId};
use crate::format::replay::record::{STOPPED, VERIFIED, put_count};
use crate::format::wire::Writer;

fn put_record(sink: &mut dyn Sink, write: &mut dyn FnMut(&mut Writer<'_>)) {
    let mut buffer = [0; 1 + Bookmark::MAX_SIZE];
    let mut out = Writer::new(&mut buffer);
    write(&mut out);
    sink.put(out.finish());
}

/// Writes the stream. It never allocates after `new`.
pub struct Encoder {
    player_count: u32,
    input_size: usize,
    seated: Seats,
    inputs: Box<[u8]>,
    /// Unchanged frames that are not written yet.
    pub(super) run: u8,
}

impl Encoder {
    pub fn new(player_count: u32, input_size: usize) -> Self {
        let inputs = vec![0; player_count as usize * input_size].into();
        Self { player_count, input_size, seated: Seats::NONE, inputs, run: 0 }
    }

    pub fn write(&mut self, entry: &Entry<'_>, sink: &mut impl Sink) {
        self.write_entry(entry, sink);
    }

    /// Writes the unchanged frames that were held back in the hope of more.
    pub fn flush(&mut self, sink: &mut impl Sink) {
        self.end_run(sink);
    }

    fn end_run(&mut self, sink: &mut dyn Sink) {
        put_run(sink, std::mem::take(&mut self.run));
    }

    /// Not generic, so that the library holds one copy.
    fn write_entry(&mut self, entry: &Entry<'_>, sink: &mut dyn Sink) {
        if !matches!(entry, Entry::Frame { .. }) {
            self.end_run(sink);
        }
        match *entry {
            Entry::BlobId(slot, id) => put_record(sink, &mut |out| {
                out.u8(BLOB_ID);
                out.data_id(slot, id);
            }),
            Entry::Opening(opening) => {
                self.restart(opening.seated);
                put_record(sink, &mut |out| {
                    out.u8(OPENING);
                    opening.write(self.player_count, out);
                });
            }
            Entry::Bookmark(bookmark) => {
                self.restart(bookmark.place.seated);
                put_record(sink, &mut |out| {
                    out.u8(BOOKMARK);
                    bookmark.write(self.player_count, out);
                });
            }
            Entry::Incident(incident) => put_record(sink, &mut |out| incident.write(out)),
            Entry::Command { seat, parts } => {
                let [low, high] = ((parts[0].len() + parts[1].len()) as u16).to_le_bytes();
                sink.put(&[COMMAND | seat.index() as u8, low, high]);
                for part in parts {
                    sink.put(part);
                }
            }
            Entry::Frame { seated, inputs } => self.write_frame(seated, inputs, sink),
            Entry::Checksum(checksum) => put_count(sink, CHECKSUM, checksum),
            Entry::Verified(frames) => put_count(sink, VERIFIED, frames),
            Entry::Stopped(frames) => put_count(sink, STOPPED, frames),
            Entry::Closing { frames, broke_off } => put_closing(sink, frames, broke_off),
        }
    }

    fn restart(&mut self, seated: Seats) {
        self.seated = seated;
        self.inputs.fill(0);
    }

    fn write_frame(&mut self, seated: Seats, inputs: &[u8], sink: &mut dyn Sink) {
        vacate(&mut self.inputs, self.input_size, self.seated.without(seated));
        let mask = changes::mask(&self.inputs, inputs, ROOT);
        if seated != self.seated {
            self.seated = seated;
            self.end_run(sink);
            sink.put(&[SEATING | mask]);
            sink.put(&seated.bits().to_le_bytes());
        } else if mask == 0 {
            self.run += 1;
            if self.run == LONGEST_RUN {
                self.end_run(sink);
            }
            return;
        } else {
            if self.run > LONGEST_GAP {
                self.end_run(sink);
            }
            sink.put(&[CHANGE | std::mem::take(&mut self.run) << 4 | mask]);
        }
        changes::write(&self.inputs, inputs, ROOT, sink);
        self.inputs.copy_from_slice(inputs);
    }
}
