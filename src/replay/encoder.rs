//! Entries to records.

use super::changes::{self, ROOT};
use super::record::{
    CHANGE, CHECKSUM, COMMAND, Entry, LABEL, LABEL_SIZE, LEAVING, LONGEST_GAP, LONGEST_RUN,
    OPENING, Sink, put_closing, put_run, vacate,
};
use crate::ids::{Seats, SmallId};
use crate::wire::Writer;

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
            Entry::Label(slot, label) => {
                let mut record = [LABEL; 1 + LABEL_SIZE];
                Writer::new(&mut record[1..]).label(slot, label);
                sink.put(&record);
            }
            Entry::Opening(opening) => {
                self.seated = opening.seated;
                self.inputs.fill(0);
                sink.put(&[OPENING]);
                sink.put(&opening.match_number.to_le_bytes());
                sink.put(&opening.seed.to_le_bytes());
                sink.put(&opening.seated.bits().to_le_bytes());
                for id in &opening.user_ids[..self.player_count as usize] {
                    sink.put(&id.to_le_bytes());
                }
            }
            Entry::Command { seat, parts } => {
                let [low, high] = ((parts[0].len() + parts[1].len()) as u16).to_le_bytes();
                sink.put(&[COMMAND | seat.index() as u8, low, high]);
                parts.iter().for_each(|part| sink.put(part));
            }
            Entry::Frame { seated, inputs } => self.write_frame(seated, inputs, sink),
            Entry::Checksum(checksum) => {
                sink.put(&[CHECKSUM]);
                sink.put(&checksum.to_le_bytes());
            }
            Entry::Closing { frames, broke_off } => put_closing(sink, frames, broke_off),
        }
    }

    fn write_frame(&mut self, seated: Seats, inputs: &[u8], sink: &mut dyn Sink) {
        vacate(&mut self.inputs, self.input_size, self.seated.without(seated));
        let mask = changes::mask(&self.inputs, inputs, ROOT);
        if seated != self.seated {
            self.seated = seated;
            self.end_run(sink);
            sink.put(&[LEAVING | mask]);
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
