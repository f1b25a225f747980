//! The stream of one match, collected in memory that was reserved beforehand.

use std::io;

use super::blocks::{Framer, OVERHEAD, content_fitting, framed_size};
use super::bookmark::KeyFrame;
use super::data;
use super::encoder::Encoder;
use super::file::Replay;
use super::header;
use super::record::{Entry, Opening, Sink};
use crate::config::{Config, within};
use crate::data::{Blob, Slots};
use crate::error::{Cause, Error};
use crate::ids::Frame;

/// Room for the largest opening, so that any recording holds at least that.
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

/// Records on the game's thread, so it never allocates or blocks.
pub struct Recorder {
    encoder: Encoder,
    /// It goes before the stream, and is shared, so it counts against no capacity but a file's.
    data: Slots<Blob>,
    empty_size: usize,
    stream: Vec<u8>,
    /// Bytes that the file may still grow by, apart from its end mark.
    file_room: usize,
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
            data: Slots::default(),
            empty_size: head.file_size(0, true),
            stream: Self::buffer(buffer_size)?,
            file_room: capacity - head.file_size(0, true),
            frames: 0,
            out_of_room: false,
            closed: false,
        })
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
        self.attach(data);
        self.write(&Entry::Opening(opening))
    }

    /// Likewise in a match that is under way.
    pub fn resume(&mut self, key_frame: &KeyFrame, data: &Slots<Blob>) -> bool {
        self.attach(data);
        self.write(&Entry::Bookmark(&key_frame.bookmark))
    }

    pub fn wants_key_frame(&self, _next: Frame) -> bool {
        false
    }

    pub fn write_key_frame(&mut self, _key_frame: &KeyFrame) {}

    fn attach(&mut self, data: &Slots<Blob>) {
        let room = Replay::MAX_SIZE - self.empty_size - data::size_in_file(data);
        (self.data, self.file_room) = (data.clone(), self.file_room.min(room));
    }

    /// The match's data, unless it was taken.
    pub fn data(&self) -> &Slots<Blob> {
        &self.data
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

    /// Trades the stream for `spare`, in whose memory recording goes on. Returns the data
    /// that goes before it.
    pub fn take(&mut self, spare: &mut Vec<u8>) -> Slots<Blob> {
        self.file_room -= framed_size(self.stream().len());
        spare.clear();
        std::mem::swap(&mut self.stream, spare);
        std::mem::take(&mut self.data)
    }
}
