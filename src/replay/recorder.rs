//! The stream of one match, collected in memory that was reserved beforehand.

use std::io;

use super::blocks::{ATTACHMENT_OVERHEAD, Framer, OVERHEAD, content_fitting, framed_size};
use super::bookmark::{Bookmark, KeyFrame};
use super::data;
use super::encoder::Encoder;
use super::file::Replay;
use super::header;
use super::record::{Entry, Opening, Sink};
use crate::config::{Config, within};
use crate::data::{Blob, Slots};
use crate::error::{Cause, Error};
use crate::ids::Frame;

/// Room for the largest opening, so that a recording from frame 0 holds at least that.
const LEAST_ROOM: usize = 256;

/// A file up to where its stream starts.
pub struct Head {
    pub bytes: Vec<u8>,
    /// Writes the blocks that follow.
    pub framer: Framer,
}

impl Head {
    pub fn new(config: &Config, metadata: &[u8]) -> Result<Self, Error> {
        within("the metadata's size", metadata.len() as f64, 0, Replay::MAX_METADATA_SIZE as u32)?;
        let (mut content, mut bytes) = (Vec::new(), Vec::new());
        header::write(config, metadata, &mut content);
        let mut framer = Framer::start(&mut bytes);
        framer.write(&content, &mut bytes);
        Ok(Self { bytes, framer })
    }

    /// The size of the file that holds `stream_size` bytes of stream, written in one go.
    pub fn file_size(&self, stream_size: usize, complete: bool) -> usize {
        self.bytes.len() + framed_size(stream_size) + if complete { OVERHEAD } else { 0 }
    }
}

/// What a file holds besides its stream. It is shared, and copied only as the file is written.
#[derive(Clone, Default)]
pub struct Enclosures {
    data: Slots<Blob>,
    snapshots: Vec<Blob>,
}

impl Enclosures {
    pub fn size_in_file(&self) -> usize {
        data::size_in_file(&self.data) + self.snapshots.iter().map(attached_size).sum::<usize>()
    }

    /// Snapshots go last, so that a file cut off inside one has all the frames that came with it.
    pub fn write_around(&self, stream: &[u8], framer: &mut Framer, sink: &mut dyn Sink) {
        data::write(&self.data, framer, sink);
        framer.write(stream, sink);
        self.snapshots.iter().for_each(|snapshot| framer.attach(snapshot.bytes(), sink));
    }
}

fn attached_size(snapshot: &Blob) -> usize {
    ATTACHMENT_OVERHEAD + snapshot.bytes().len()
}

/// Takes bytes until they no longer fit, without ever growing.
struct Bounded<'a> {
    bytes: &'a mut Vec<u8>,
    limit: usize,
    overflowed: bool,
}

impl Sink for Bounded<'_> {
    fn put(&mut self, bytes: &[u8]) {
        self.overflowed |= self.bytes.len() + bytes.len() > self.limit;
        if !self.overflowed {
            self.bytes.extend_from_slice(bytes);
        }
    }
}

/// Records on the game's thread, so it never blocks, and allocates only for a key frame.
pub struct Recorder {
    encoder: Encoder,
    enclosures: Enclosures,
    empty_size: usize,
    stream: Vec<u8>,
    /// Bytes that the file may still grow by, apart from its end mark.
    file_room: usize,
    /// What key frames leave of that for the stream.
    reserve: usize,
    /// The most snapshots that wait to be taken.
    backlog: usize,
    key_frame_interval: u32,
    /// The state before this frame is wanted, or else the first that the game gives after it.
    key_frame_due: Frame,
    frames: u32,
    out_of_room: bool,
    closed: bool,
}

impl Recorder {
    /// For a file that starts with `head` and grows to at most `capacity` bytes, of which at most
    /// `buffer_size` wait here to be taken.
    pub fn new(
        config: &Config,
        head: &Head,
        capacity: usize,
        buffer_size: usize,
    ) -> Result<Self, Error> {
        let least = head.file_size(LEAST_ROOM, true) as u32;
        within("the recording's capacity", capacity as f64, least, Replay::MAX_SIZE as u32)?;
        Ok(Self {
            encoder: Encoder::new(config.player_count, config.input_size),
            enclosures: Enclosures::default(),
            empty_size: head.file_size(0, true),
            stream: Self::buffer(buffer_size)?,
            file_room: capacity - head.file_size(0, true),
            reserve: capacity / 2,
            backlog: usize::MAX,
            key_frame_interval: config.key_frame_interval,
            key_frame_due: Frame::NEVER,
            frames: 0,
            out_of_room: false,
            closed: false,
        })
    }

    /// It skips key frames while this many wait to be taken.
    pub fn with_backlog(self, backlog: usize) -> Self {
        Self { backlog, ..self }
    }

    /// An empty buffer with room for `size` bytes.
    pub fn buffer(size: usize) -> Result<Vec<u8>, Error> {
        let mut buffer = Vec::new();
        buffer.try_reserve_exact(size).map(|()| buffer).map_err(|_| {
            Error(Cause::System {
                action: "reserve memory for the recording",
                cause: io::ErrorKind::OutOfMemory.into(),
            })
        })
    }

    /// Begins at the match's start. False if there is no room.
    pub fn open(&mut self, opening: &Opening, data: &Slots<Blob>) -> bool {
        self.plan_key_frame(Frame::ZERO);
        self.begin(&Entry::Opening(opening), Enclosures { data: data.clone(), snapshots: vec![] })
    }

    /// Likewise in a match that is under way.
    pub fn resume(&mut self, key_frame: &KeyFrame, data: &Slots<Blob>) -> bool {
        let KeyFrame { bookmark, snapshot } = key_frame;
        self.plan_key_frame(bookmark.place.next);
        let enclosures = Enclosures { data: data.clone(), snapshots: vec![snapshot.clone()] };
        self.begin(&Entry::Bookmark(bookmark), enclosures)
    }

    /// What the match starts from counts against no capacity but a file's.
    fn begin(&mut self, first: &Entry<'_>, enclosures: Enclosures) -> bool {
        let room = Replay::MAX_SIZE.saturating_sub(self.empty_size + enclosures.size_in_file());
        self.file_room = self.file_room.min(room);
        self.reserve = self.reserve.min(room / 2);
        let fits = self.write(first);
        if fits {
            self.enclosures = enclosures;
        }
        fits
    }

    /// Whether there is a use for the state before the frame `next`.
    pub fn wants_key_frame(&self, next: Frame) -> bool {
        next >= self.key_frame_due && self.has_room_for_key_frame(ATTACHMENT_OVERHEAD)
    }

    /// One that there is no room for is skipped.
    pub fn write_key_frame(&mut self, KeyFrame { bookmark, snapshot }: &KeyFrame) {
        self.plan_key_frame(bookmark.place.next);
        let size = attached_size(snapshot);
        if self.has_room_for_key_frame(size) && self.write(&Entry::Bookmark(bookmark)) {
            self.file_room -= size;
            self.enclosures.snapshots.push(snapshot.clone());
        }
    }

    fn plan_key_frame(&mut self, after: Frame) {
        let interval = self.key_frame_interval;
        self.key_frame_due = match after.0.checked_div(interval) {
            Some(passed) => Frame((passed + 1).saturating_mul(interval)),
            None => Frame::NEVER,
        };
    }

    fn has_room_for_key_frame(&self, attached_size: usize) -> bool {
        // With the bookmark's tag, and a run that is held back.
        let stream_size = self.stream.len() + Bookmark::MAX_SIZE + 2;
        !(self.closed || self.out_of_room)
            && self.enclosures.snapshots.len() < self.backlog
            && stream_size <= self.stream.capacity() / 2
            && framed_size(stream_size) + attached_size + self.reserve <= self.file_room
    }

    /// All that was enclosed and not taken.
    pub fn enclosures(&self) -> &Enclosures {
        &self.enclosures
    }

    /// False, with nothing of the entry written, once there is no room or it is closed.
    pub fn write(&mut self, entry: &Entry<'_>) -> bool {
        if self.closed || self.out_of_room {
            return false;
        }
        let (len, run) = (self.stream.len(), self.encoder.run);
        let limit = self.stream.capacity().min(content_fitting(self.file_room));
        let mut sink = Bounded { bytes: &mut self.stream, limit, overflowed: false };
        self.encoder.write(entry, &mut sink);
        self.frames += u32::from(matches!(entry, Entry::Frame { .. }));
        // A run that is held back will need a byte.
        let run_fits = self.encoder.run == 0 || sink.bytes.len() < limit;
        self.out_of_room = sink.overflowed || !run_fits || self.frames > Replay::MAX_FRAMES;
        if self.out_of_room {
            self.stream.truncate(len);
            self.encoder.run = run;
        }
        !self.out_of_room
    }

    pub fn close(&mut self) {
        self.closed = true;
    }

    pub fn is_closed(&self) -> bool {
        self.closed
    }

    /// Whether it is closed, and lost nothing.
    pub fn is_complete(&self) -> bool {
        self.closed && !self.out_of_room
    }

    /// All that was written and not taken.
    pub fn stream(&mut self) -> &[u8] {
        self.encoder.flush(&mut self.stream);
        &self.stream
    }

    /// Trades the stream for `spare`, in whose memory recording goes on. Returns what goes
    /// around it.
    pub fn take(&mut self, spare: &mut Vec<u8>) -> Enclosures {
        self.file_room -= framed_size(self.stream().len());
        spare.clear();
        std::mem::swap(&mut self.stream, spare);
        std::mem::take(&mut self.enclosures)
    }
}
