//! Reading a record of matches, frame by frame: a replay, or the stream that a spectator is sent.

use std::ops::Range;

use crate::api::config::Config;
use crate::api::event::Ending;
use crate::common::entropy::Entropy;
use crate::common::ids::{Frame, PeerId, Seat, Seats};
use crate::common::units::MAX_COMMAND_SIZE;
use crate::format::blob::{BlobId, Slots};
use crate::format::replay::{
    Bookmark, COMMANDS_PER_FRAME, CommandParts, Decoder, Entry, Incident, Opening,
    is_part_of_frame, put_command_header,
};
use crate::format::wire::{Malformed, Reader};

/// Holds the largest frame, with every peer's commands, twice over.
const LIVE_BUFFER: usize = 640 * 1024;

/// What the record says next.
#[allow(clippy::large_enum_variant, reason = "an item lives on the stack, for one call")]
pub enum StreamItem {
    Opening(Opening),
    /// In place of an opening. Those within a match are passed over.
    Bookmark(Bookmark),
    Incident(Incident),
    /// `frame` gives its inputs, and `commands` its commands.
    Frame,
    Checksum(u32),
    /// Of this frame, which is an earlier one.
    LateChecksum(Frame, u32),
    /// `message` gives its bytes.
    Message(PeerId),
    Verified(u32),
    Closing {
        frames: u32,
        broke_off: Option<Ending>,
    },
}

/// How a match ends, as the lookahead has found it.
#[derive(Clone, Copy)]
pub struct Closing {
    /// The frame after the last that counts.
    pub end: Frame,
    /// The frames for which the players' checksums agreed.
    pub verified: Frame,
    pub broke_off: Option<Ending>,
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
    /// For a game that predicts, a third reads the frames between those two.
    preview: StreamCursor,
    /// How many bytes have been dropped from the front of `stream`.
    dropped: u64,
    /// The parts so far of a command that a hub spreads over several frames. The lookahead takes them
    /// out of the stream, and puts the whole command where the other cursors expect it.
    staged: Vec<u8>,
    /// The latest that the lookahead has seen in this match: whose state is wanted, before which frame.
    snapshot_request: Option<(PeerId, Frame)>,
    message: Range<usize>,
    buffered_frames: u32,
    in_match: bool,
    /// The lookahead waits at a closing until stepping gets there.
    closing: Option<Closing>,
    /// The last count of verified frames that the lookahead has seen in this match.
    verified: Frame,
    /// How many frames beyond that length have been passed over.
    passed_over: u32,
    /// What the slots hold in the match that opens next.
    blob_ids: Slots<BlobId>,
    /// Where commands lie: first those of the last frame given, then those of the next.
    commands: Vec<(Seat, Range<usize>)>,
    given: usize,
}

impl StreamReader {
    /// For a stream that is still coming.
    pub fn live(config: &Config) -> Self {
        let staged = Vec::with_capacity(MAX_COMMAND_SIZE);
        Self { staged, ..Self::of(config, Vec::with_capacity(LIVE_BUFFER)) }
    }

    /// Forgets a live stream, to read on from an opening or a bookmark.
    pub fn clear(&mut self) {
        self.stream.clear();
        self.seek_to(0, 0);
        self.lookahead.at = 0;
        self.closing = None;
        self.passed_over = 0;
        self.snapshot_request = None;
        self.blob_ids = Slots::default();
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
            preview: cursor(),
            dropped: 0,
            staged: Vec::new(),
            snapshot_request: None,
            message: 0..0,
            buffered_frames: 0,
            in_match: false,
            closing: None,
            verified: Frame::ZERO,
            passed_over: 0,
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

    pub fn closing(&self) -> Option<Closing> {
        self.closing
    }

    pub fn is_in_match(&self) -> bool {
        self.in_match
    }

    /// Whether a whole record is here that has not been given.
    pub fn has_unread(&self) -> bool {
        self.stepping.at < self.lookahead.at
    }

    pub fn snapshot_request(&self) -> Option<(PeerId, Frame)> {
        self.snapshot_request
    }

    /// Whether the next item is the frame `next`, which counts.
    fn is_at_frame(&self, next: Frame) -> bool {
        self.in_match
            && self.closing.is_none_or(|closing| next < closing.end)
            && self.stream.get(self.stepping.at).is_some_and(|tag| is_part_of_frame(*tag))
    }

    /// The preview goes on from the next item.
    pub fn restart_preview(&mut self) {
        self.preview.decoder.copy_from(&self.stepping.decoder);
        self.preview.at = self.stepping.at;
    }

    /// The preview's next entry, and a position that `bytes_before` takes for its end.
    pub fn next_preview(&mut self) -> Option<(Entry<'_>, u64)> {
        // The steps pass it only between frames, where its decoder has nothing to learn but a bookmark.
        if self.preview.at < self.stepping.at {
            self.restart_preview();
        }
        let mut bytes = Reader(self.stream.get(self.preview.at..self.lookahead.at)?);
        let entry = self.preview.decoder.next(&mut bytes).ok()??;
        self.preview.at = self.lookahead.at - bytes.0.len();
        Some((entry, self.dropped + self.preview.at as u64))
    }

    /// Bytes of the frame just stepped, or of a later one.
    pub fn bytes_before(&self, position: u64, size: usize) -> &[u8] {
        let end = (position - self.dropped) as usize;
        &self.stream[end - size..end]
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
            self.preview.at = self.preview.at.saturating_sub(stepped);
            self.dropped += stepped as u64;
            for (_, range) in &mut self.commands {
                *range = range.start - stepped..range.end - stepped;
            }
        }
        (self.stream.capacity() - self.stream.len()).saturating_sub(self.staged.capacity())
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

    /// The seats, the stand-ins and the inputs of the frame that was given last.
    pub fn frame(&self) -> (Seats, Seats, &[u8]) {
        self.stepping.decoder.frame()
    }

    /// The message that has just been given.
    pub fn message(&self) -> &[u8] {
        &self.stream[self.message.clone()]
    }

    /// After an opening or a bookmark: what the stream has said of that match's data.
    pub fn take_blob_ids(&mut self) -> Slots<BlobId> {
        std::mem::take(&mut self.blob_ids)
    }

    /// `None` if the stream ends first. `next` is the frame that the game steps next. Unless it `may_step`,
    /// the stream ends before that.
    pub fn next(&mut self, next: Frame, may_step: bool) -> Result<Option<StreamItem>, Malformed> {
        self.commands.drain(..std::mem::take(&mut self.given));
        loop {
            if !may_step && self.is_at_frame(next) {
                return Ok(None);
            }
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
                Entry::Bookmark(_) | Entry::BlobId(..) | Entry::SnapshotRequest { .. } => continue,
                Entry::Opening(_)
                | Entry::Stopped(_)
                | Entry::CommandPart { .. }
                | Entry::StagedCommand(..) => return Err(Malformed),
                _ if !self.in_match => return Err(Malformed),
                Entry::Command { .. } if self.commands.len() == COMMANDS_PER_FRAME => {
                    return Err(Malformed);
                }
                // The source stepped it, but the match ended before it.
                Entry::Frame { .. } if self.closing.is_some_and(|closing| next >= closing.end) => {
                    self.buffered_frames = self.buffered_frames.saturating_sub(1);
                    self.commands.clear();
                    self.passed_over += 1;
                    continue;
                }
                Entry::Checksum(_) if self.passed_over > 0 => continue,
                Entry::LateChecksum { frames_ago, checksum } => {
                    let frame = next
                        .0
                        .saturating_add(self.passed_over)
                        .checked_sub(1 + u32::from(frames_ago));
                    match frame.map(Frame).filter(|frame| *frame < next) {
                        Some(frame) => StreamItem::LateChecksum(frame, checksum),
                        None => continue,
                    }
                }
                Entry::Message(from, message) => {
                    self.message = end - message.len()..end;
                    StreamItem::Message(from)
                }
                Entry::Command { seat, parts } => {
                    self.commands.push((seat, end - parts[0].len()..end));
                    continue;
                }
                Entry::Frame { .. } => {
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
                    self.passed_over = 0;
                    self.snapshot_request = None;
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
            let record = self.lookahead.at..self.stream.len() - bytes.0.len();
            match entry {
                Entry::Frame { .. } => {
                    self.buffered_frames = self.buffered_frames.saturating_add(1)
                }
                Entry::Verified(frames) => self.verified = Frame(frames),
                Entry::Closing { frames, broke_off } => {
                    let verified = std::mem::take(&mut self.verified);
                    self.closing = Some(Closing { end: Frame(frames), verified, broke_off });
                }
                Entry::SnapshotRequest { donor, next } => {
                    self.snapshot_request = Some((donor, next))
                }
                Entry::CommandPart { offset, parts: [part, _] } => {
                    if offset == 0 {
                        self.staged.clear();
                    }
                    if self.staged.len() != usize::from(offset) {
                        return;
                    }
                    self.staged.extend(part);
                    self.stream.drain(record);
                    continue;
                }
                Entry::StagedCommand(seat, key) => {
                    Entropy::new(*key).mask(&mut self.staged);
                    self.stream.drain(record.clone());
                    let rest = self.stream.len() - record.start;
                    put_command_header(&mut self.stream, seat, self.staged.len());
                    self.stream.append(&mut self.staged);
                    self.stream[record.start..].rotate_left(rest);
                    continue;
                }
                _ => {}
            }
            self.lookahead.at = record.end;
        }
    }
}
