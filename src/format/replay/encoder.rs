//! Encodes entries as records.

use super::bookmark::Bookmark;
use super::changes::{self, ROOT};
use super::record::{
    BLOB_ID, CHANGE, CHECKSUM, COMMAND, COMMAND_PART, Entry, LONGEST_GAP, LONGEST_RUN, OPENING,
    SEATING, Sink, put_closing, put_run, vacate,
};
use crate::common::ids::{Seat, Seats, SmallId};
use crate::format::replay::record::{
    MESSAGE, SNAPSHOT_REQUEST, STAGED_COMMAND, STAND_INS, STOPPED, VERIFIED, WIDE_COMMAND,
    put_count, put_late_checksum, write_set,
};
use crate::format::wire::Writer;

fn put_record(sink: &mut dyn Sink, write: &mut dyn FnMut(&mut Writer<'_>)) {
    let mut buffer = [0; 1 + Bookmark::MAX_SIZE];
    let mut out = Writer::new(&mut buffer);
    write(&mut out);
    sink.put(out.finish());
}

/// Writes a bookmark's record alone. Its size does not depend on the snapshot that it names, so it can
/// replace one that named none.
pub fn put_bookmark(sink: &mut dyn Sink, player_count: u32, bookmark: &Bookmark) {
    put_record(sink, &mut |out| bookmark.write(player_count, out));
}

/// Writes what comes before a command's bytes.
pub fn put_command_header(sink: &mut dyn Sink, seat: Seat, size: usize) {
    match seat.index() as u8 {
        index @ ..16 => sink.put(&[COMMAND | index]),
        index => sink.put(&[WIDE_COMMAND, index]),
    }
    sink.put(&(size as u16).to_le_bytes());
}

/// Writes the stream. It never allocates after `new`.
pub struct Encoder {
    player_count: u32,
    input_size: usize,
    seated: Seats,
    stand_ins: Seats,
    inputs: Box<[u8]>,
    /// Unchanged frames that are not written yet.
    pub(super) run: u8,
}

impl Encoder {
    pub fn new(player_count: u32, input_size: usize) -> Self {
        let inputs = vec![0; player_count as usize * input_size].into();
        Self {
            player_count,
            input_size,
            seated: Seats::NONE,
            stand_ins: Seats::NONE,
            inputs,
            run: 0,
        }
    }

    pub fn player_count(&self) -> u32 {
        self.player_count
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
                put_bookmark(sink, self.player_count, bookmark);
            }
            Entry::Incident(incident) => {
                put_record(sink, &mut |out| incident.write(self.player_count, out))
            }
            Entry::Command { seat, parts } => {
                put_command_header(sink, seat, parts[0].len() + parts[1].len());
                sink.put(parts[0]);
                sink.put(parts[1]);
            }
            Entry::CommandPart { offset, parts } => {
                put_record(sink, &mut |out| {
                    out.u8(COMMAND_PART);
                    out.u16(offset);
                    out.u16((parts[0].len() + parts[1].len()) as u16);
                });
                sink.put(parts[0]);
                sink.put(parts[1]);
            }
            Entry::StagedCommand(seat, key) => {
                sink.put(&[STAGED_COMMAND, seat.index() as u8]);
                sink.put(key);
            }
            Entry::SnapshotRequest { donor, next } => {
                put_count(sink, SNAPSHOT_REQUEST, next.0);
                sink.put(&[donor.index() as u8]);
            }
            Entry::Message(from, message) => {
                sink.put(&[MESSAGE, from.index() as u8]);
                sink.put(&(message.len() as u16).to_le_bytes());
                sink.put(message);
            }
            Entry::LateChecksum { frames_ago, checksum } => {
                put_late_checksum(sink, frames_ago, checksum)
            }
            Entry::Frame { seated, stand_ins, inputs } => {
                if std::mem::replace(&mut self.stand_ins, stand_ins) != stand_ins {
                    self.write_seats(STAND_INS, stand_ins, sink);
                }
                self.write_frame(seated, inputs, sink);
            }
            Entry::Checksum(checksum) => put_count(sink, CHECKSUM, checksum),
            Entry::Verified(frames) => put_count(sink, VERIFIED, frames),
            Entry::Stopped(frames) => put_count(sink, STOPPED, frames),
            Entry::Closing { frames, broke_off } => put_closing(sink, frames, broke_off),
        }
    }

    fn restart(&mut self, seated: Seats) {
        self.seated = seated;
        self.stand_ins = Seats::NONE;
        self.inputs.fill(0);
    }

    fn write_seats(&mut self, tag: u8, seats: Seats, sink: &mut dyn Sink) {
        self.end_run(sink);
        put_record(sink, &mut |out| {
            out.u8(tag);
            write_set(self.player_count, seats, out);
        });
    }

    fn write_frame(&mut self, seated: Seats, inputs: &[u8], sink: &mut dyn Sink) {
        vacate(&mut self.inputs, self.input_size, self.seated.without(seated));
        let mask = changes::mask(&self.inputs, inputs, ROOT);
        if seated != self.seated {
            self.seated = seated;
            self.write_seats(SEATING | mask, seated, sink);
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
