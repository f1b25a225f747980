//! Reading a record of matches, frame by frame: a replay, or the stream that a spectator is sent.

use std::ops::Range;

use crate::api::config::Config;
use crate::api::event::Ending;
use crate::common::ids::{Seat, Seats, SmallId};
use crate::format::blob::{BlobId, Slots};
use crate::format::replay::{
    Bookmark, COMMANDS_PER_FRAME, CommandParts, Decoder, Entry, Incident, Opening,
};
use crate::format::wire::{Malformed, Reader};
use crate::lockstep::input::Gate;

/// Holds the largest frame, with every peer's commands, twice over.
const LIVE_BUFFER: usize = 640 * 1024;

/// What the record says next.
#[allow(clippy::large_enum_variant, reason = "an item lives on the stack, for one call")]
pub enum StreamItem {
    Opening(Opening),
    /// In place of an opening. Those within a match are passed over.
    Bookmark(Bookmark),
    Incident(Incident),
    /// The gate has the next frame's inputs, and `commands` gives its commands.
    Frame,
    Checksum(u32),
    Verified(u32),
    Closing {
        frames: u32,
        broke_off: Option<Ending>,
    },
}

/// A decoder, and its offset in the stream.
struct StreamCursor {
    decoder: Decoder,
    at: usize,
}

pub struct StreamReader {
    stream: Vec<u8>,
    /// One cursor steps; the other runs ahead of it, to count the buffered frames.
    stepping: StreamCursor,
    lookahead: StreamCursor,
    buffered_frames: u32,
    in_match: bool,
    /// The lookahead waits at a closing until stepping gets there. This is the closing's match
    /// length.
    closing: Option<u32>,
    /// Frames beyond that length have been passed over.
    is_past_end: bool,
    /// What the slots hold in the match that opens next.
    blob_ids: Slots<BlobId>,
    /// Where commands lie: first those of the last frame given, then those of the next.
    commands: Vec<(Seat, Range<usize>)>,
    given: usize,
}

impl StreamReader {
    /// For a stream that is still coming.
    pub fn live(config: &Config) -> Self {
        Self::of(config, Vec::with_capacity(LIVE_BUFFER))
    }

    pub fn of(config: &Config, stream: Vec<u8>) -> Self {
        let cursor = || StreamCursor {
            decoder: Decoder::new(config.player_count, config.input_size),
            at: 0,
        };
        let mut reader = Self {
            stream,
            stepping: cursor(),
            lookahead: cursor(),
            buffered_frames: 0,
            in_match: false,
            closing: None,
            is_past_end: false,
            blob_ids: Slots::default(),
            commands: Vec::with_capacity(COMMANDS_PER_FRAME),
            given: 0,
        };
        reader.advance_lookahead();
        reader
    }

    pub fn buffered_frames(&self) -> u32 {
        self.buffered_frames
    }

    /// Whether the next frame or the match's closing is here.
    pub fn has_more(&self) -> bool {
        self.buffered_frames > 0 || self.closing.is_some()
    }

    /// In a stream that is whole: goes to the opening or the bookmark at `offset`, which `frames`
    /// frames follow.
    pub fn seek_to(&mut self, offset: usize, frames: u32) {
        self.stepping.decoder.abandon_record();
        self.stepping.at = offset;
        self.buffered_frames = frames;
        self.in_match = false;
        self.commands.clear();
        self.given = 0;
    }

    /// How much `extend` can take, once what has been stepped is dropped if that is worth it.
    pub fn make_room(&mut self) -> usize {
        let oldest = self.commands.first().map_or(self.stepping.at, |(_, range)| range.start);
        let stepped = oldest.min(self.lookahead.at);
        if stepped > self.stream.capacity() / 4 {
            self.stream.drain(..stepped);
            self.stepping.at -= stepped;
            self.lookahead.at -= stepped;
            for (_, range) in &mut self.commands {
                *range = range.start - stepped..range.end - stepped;
            }
        }
        self.stream.capacity() - self.stream.len()
    }

    pub fn extend(&mut self, parts: [&[u8]; 2]) {
        for part in parts {
            self.stream.extend(part);
        }
        self.advance_lookahead();
    }

    pub fn commands(&self) -> impl Iterator<Item = CommandParts<'_>> {
        let given = self.commands[..self.given].iter();
        given.map(|(seat, range)| (*seat, [&self.stream[range.clone()], &[]]))
    }

    /// After an opening or a bookmark: what the stream has said of that match's data.
    pub fn take_blob_ids(&mut self) -> Slots<BlobId> {
        std::mem::take(&mut self.blob_ids)
    }

    /// `None` if the stream ends first.
    pub fn next(&mut self, gate: &mut Gate) -> Result<Option<StreamItem>, Malformed> {
        self.commands.drain(..std::mem::take(&mut self.given));
        loop {
            let mut bytes = Reader(&self.stream[self.stepping.at..]);
            let Some(entry) = self.stepping.decoder.next(&mut bytes)? else { return Ok(None) };
            let end = self.stream.len() - bytes.0.len();
            self.stepping.at = end;
            let item = match entry {
                Entry::Opening(opening) if !self.in_match => StreamItem::Opening(*opening),
                Entry::Bookmark(bookmark) if !self.in_match => StreamItem::Bookmark(*bookmark),
                Entry::BlobId(slot, id) if !self.in_match => {
                    self.blob_ids[slot] = id;
                    continue;
                }
                Entry::Bookmark(_) | Entry::BlobId(..) => continue,
                Entry::Opening(_) | Entry::Stopped(_) => return Err(Malformed),
                _ if !self.in_match => return Err(Malformed),
                Entry::Command { .. } if self.commands.len() == COMMANDS_PER_FRAME => {
                    return Err(Malformed);
                }
                // The source stepped it, but the match ended before it.
                Entry::Frame { .. } if self.closing.is_some_and(|end| gate.next().0 >= end) => {
                    self.buffered_frames = self.buffered_frames.saturating_sub(1);
                    self.commands.clear();
                    self.is_past_end = true;
                    continue;
                }
                Entry::Checksum(_) if self.is_past_end => continue,
                Entry::Command { seat, parts } => {
                    self.commands.push((seat, end - parts[0].len()..end));
                    continue;
                }
                Entry::Frame { seated, inputs } => {
                    store(gate, seated, inputs);
                    self.given = self.commands.len();
                    self.buffered_frames = self.buffered_frames.saturating_sub(1);
                    StreamItem::Frame
                }
                Entry::Incident(incident) => StreamItem::Incident(incident),
                Entry::Checksum(checksum) => StreamItem::Checksum(checksum),
                Entry::Verified(frames) => StreamItem::Verified(frames),
                Entry::Closing { frames, broke_off } => {
                    self.commands.clear();
                    self.closing = None;
                    self.is_past_end = false;
                    self.advance_lookahead();
                    StreamItem::Closing { frames, broke_off }
                }
            };
            self.in_match = !matches!(item, StreamItem::Closing { .. });
            return Ok(Some(item));
        }
    }

    fn advance_lookahead(&mut self) {
        while self.closing.is_none() {
            let mut bytes = Reader(&self.stream[self.lookahead.at..]);
            // Whatever is malformed is reported when the steps get there.
            let Ok(Some(entry)) = self.lookahead.decoder.next(&mut bytes) else { return };
            if let Entry::Closing { frames, .. } = entry {
                self.closing = Some(frames);
            }
            let frames = matches!(entry, Entry::Frame { .. }).into();
            self.buffered_frames = self.buffered_frames.saturating_add(frames);
            self.lookahead.at = self.stream.len() - bytes.0.len();
        }
    }
}

fn store(gate: &mut Gate, seated: Seats, inputs: &[u8]) {
    let size = gate.input_size();
    let before = gate.seated(gate.next());
    gate.vacate(before.without(seated));
    gate.fill(seated.without(before), gate.next(), 0);
    for seat in seated.iter() {
        gate.store(seat, &inputs[seat.index() * size..][..size]);
    }
}
