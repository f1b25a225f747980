//! The stream of one match, collected in memory that was reserved beforehand.

use std::io;

use super::blocks::{ATTACHMENT_OVERHEAD, Framer, OVERHEAD, content_fitting, framed_size};
use super::bookmark::{Bookmark, KeyFrame};
use super::encoder::Encoder;
use super::file::Replay;
use super::record::{Entry, Opening, Sink};
use super::{data, header};
use crate::api::config::{Config, within};
use crate::api::error::{Cause, Error};
use crate::common::ids::Frame;
use crate::format::blob::{Blob, Slots};
use crate::format::replay::{AgreedLength, put_bookmark};

/// Room for the largest opening, so that a recording from frame 0 holds at least that.
fn least_room(player_count: u32) -> usize {
    256.max(1 + Opening::max_size(player_count))
}

/// A file up to where its stream starts.
pub struct FileHead {
    pub bytes: Vec<u8>,
    /// Writes the blocks that follow.
    pub framer: Framer,
}

impl FileHead {
    pub fn new(config: &Config, metadata: &[u8]) -> Result<Self, Error> {
        within("the metadata's size", metadata.len() as f64, 0, Replay::MAX_METADATA_SIZE as u32)?;
        let mut content = Vec::new();
        let mut bytes = Vec::new();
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

/// The blobs that a file holds besides its stream. They are shared, and copied only as the file is
/// written.
#[derive(Clone, Default)]
pub struct EmbeddedBlobs {
    data: Slots<Blob>,
    snapshots: Vec<Blob>,
}

impl EmbeddedBlobs {
    pub fn size_in_file(&self) -> usize {
        data::size_in_file(&self.data) + self.snapshots.iter().map(attached_size).sum::<usize>()
    }

    /// Snapshots go last, so that a file cut off inside one has all the frames that came with it.
    pub fn write_around(&self, stream: &[u8], framer: &mut Framer, sink: &mut dyn Sink) {
        data::write(&self.data, framer, sink);
        framer.write(stream, sink);
        for snapshot in &self.snapshots {
            framer.attach(snapshot.bytes(), sink);
        }
    }
}

fn attached_size(snapshot: &Blob) -> usize {
    ATTACHMENT_OVERHEAD + snapshot.bytes().len()
}

/// Takes bytes until they no longer fit.
struct BoundedSink<'a> {
    bytes: &'a mut Vec<u8>,
    limit: usize,
    overflowed: bool,
}

impl Sink for BoundedSink<'_> {
    fn put(&mut self, bytes: &[u8]) {
        self.overflowed |= self.bytes.len() + bytes.len() > self.limit;
        // With a byte for a run that is held back.
        self.overflowed = self.overflowed || self.bytes.try_reserve(bytes.len() + 1).is_err();
        if !self.overflowed {
            self.bytes.extend_from_slice(bytes);
        }
    }
}

/// Records on the game's thread, so it never blocks. It allocates only for a key frame, or when a
/// file's writer has fallen so far behind that frames would otherwise be lost.
pub struct Recorder {
    encoder: Encoder,
    embedded_blobs: EmbeddedBlobs,
    empty_size: usize,
    stream: Vec<u8>,
    /// Bytes that the file may still grow by, apart from its end mark.
    file_room: usize,
    /// The part of that room which key frames must leave for the stream.
    reserve: usize,
    /// How much of the stream has been taken, and how much may be.
    taken: u64,
    agreed: AgreedLength,
    agreed_frame: Frame,
    /// The size of the stream's first record, which is no frame.
    start_size: u64,
    /// The first frame of the recording.
    first: Frame,
    key_frame_interval: u32,
    /// The state before this frame is wanted, or else the first that the game gives after it.
    key_frame_due: Frame,
    /// Where the bookmark lies that waits for its snapshot. Nothing from there on is taken meanwhile.
    reserved: Option<u64>,
    frames: u32,
    out_of_room: bool,
    closed: bool,
}

impl Recorder {
    /// For a file that starts with `head` and grows to at most `capacity` bytes. Memory is reserved
    /// for `buffer_size` of them.
    pub fn new(
        config: &Config,
        head: &FileHead,
        capacity: usize,
        buffer_size: usize,
    ) -> Result<Self, Error> {
        let least = head.file_size(least_room(config.player_count), true) as u32;
        within("the recording's capacity", capacity as f64, least, Replay::MAX_SIZE as u32)?;
        Ok(Self {
            encoder: Encoder::new(config.player_count, config.input_size),
            embedded_blobs: EmbeddedBlobs::default(),
            empty_size: head.file_size(0, true),
            stream: Self::buffer(buffer_size)?,
            file_room: capacity - head.file_size(0, true),
            reserve: capacity / 2,
            taken: 0,
            agreed: AgreedLength::new(),
            agreed_frame: Frame::ZERO,
            start_size: 0,
            first: Frame::ZERO,
            key_frame_interval: config.key_frame_interval,
            key_frame_due: Frame::NEVER,
            reserved: None,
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
        self.plan_key_frame(Frame::ZERO);
        self.begin(
            &Entry::Opening(opening),
            EmbeddedBlobs { data: data.clone(), snapshots: vec![] },
        )
    }

    /// Begins at a key frame of a match that is under way. False if there is no room.
    pub fn resume(&mut self, key_frame: &KeyFrame, data: &Slots<Blob>) -> bool {
        let KeyFrame { bookmark, snapshot } = key_frame;
        self.first = bookmark.place.next;
        self.plan_key_frame(bookmark.place.next);
        let embedded_blobs =
            EmbeddedBlobs { data: data.clone(), snapshots: vec![snapshot.clone()] };
        self.begin(&Entry::Bookmark(bookmark), embedded_blobs)
    }

    /// The starting data and snapshot count only against the largest file size, not against the
    /// capacity.
    fn begin(&mut self, first: &Entry<'_>, embedded_blobs: EmbeddedBlobs) -> bool {
        let room = Replay::MAX_SIZE.saturating_sub(self.empty_size + embedded_blobs.size_in_file());
        self.file_room = self.file_room.min(room);
        self.reserve = self.reserve.min(room / 2);
        let fits = self.write(first);
        if fits {
            self.embedded_blobs = embedded_blobs;
        }
        self.start_size = self.stream.len() as u64;
        fits
    }

    /// Whether there is a use for the state before the frame `next`.
    pub fn wants_key_frame(&self, next: Frame) -> bool {
        next >= self.key_frame_due && self.has_room_for_key_frame(ATTACHMENT_OVERHEAD)
    }

    /// A key frame that does not fit is skipped.
    pub fn write_key_frame(&mut self, KeyFrame { bookmark, snapshot }: &KeyFrame) {
        self.plan_key_frame(bookmark.place.next);
        let size = attached_size(snapshot);
        if self.has_room_for_key_frame(size) && self.write(&Entry::Bookmark(bookmark)) {
            self.file_room -= size;
            self.embedded_blobs.snapshots.push(snapshot.clone());
        }
    }

    /// Writes a bookmark whose snapshot has yet to come.
    pub fn reserve_key_frame(&mut self, bookmark: &Bookmark) {
        self.plan_key_frame(bookmark.place.next);
        let offset = self.taken + self.stream().len() as u64;
        let is_written = self.has_room_for_key_frame(ATTACHMENT_OVERHEAD)
            && self.write(&Entry::Bookmark(bookmark));
        self.reserved = is_written.then_some(offset);
    }

    /// Completes that bookmark. With `None`, or if the snapshot does not fit, it stays without one.
    pub fn fill_key_frame(&mut self, key_frame: Option<&KeyFrame>) {
        let Some((offset, KeyFrame { bookmark, snapshot })) = self.reserved.take().zip(key_frame)
        else {
            return;
        };
        let size = attached_size(snapshot);
        if self.has_room_for_key_frame(size) {
            let mut record = Vec::new();
            put_bookmark(&mut record, self.encoder.player_count(), bookmark);
            self.stream[(offset - self.taken) as usize..][..record.len()].copy_from_slice(&record);
            self.file_room -= size;
            self.embedded_blobs.snapshots.push(snapshot.clone());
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
        let stream_size = self.stream.len() + Bookmark::max_size(self.encoder.player_count()) + 2;
        !(self.closed || self.out_of_room)
            && framed_size(stream_size) + attached_size + self.reserve <= self.file_room
    }

    /// The blobs that have been added and not taken.
    pub fn embedded_blobs(&self) -> &EmbeddedBlobs {
        &self.embedded_blobs
    }

    /// False, with nothing of the entry written, once there is no room or it is closed.
    pub fn write(&mut self, entry: &Entry<'_>) -> bool {
        if self.closed || self.out_of_room {
            return false;
        }
        let (len, run) = (self.stream.len(), self.encoder.run);
        let limit = content_fitting(self.file_room);
        let mut sink = BoundedSink { bytes: &mut self.stream, limit, overflowed: false };
        self.encoder.write(entry, &mut sink);
        self.frames += u32::from(matches!(entry, Entry::Frame { .. }));
        // A run that is held back will need a byte.
        let run_fits = self.encoder.run == 0 || sink.bytes.len() < limit;
        self.out_of_room = sink.overflowed || !run_fits || self.frames > Replay::MAX_FRAMES;
        if let Entry::Closing { frames, .. } | Entry::Stopped(frames) = entry {
            self.truncate_frames(Frame(*frames));
        }
        if self.out_of_room {
            self.stream.truncate(len);
            self.encoder.run = run;
        }
        !self.out_of_room
    }

    /// The other peers are known to hold the frames before this one.
    pub fn confirm(&mut self, agreed: Frame) {
        let length = self.taken + self.stream.len() as u64;
        self.agreed.update(length, self.first + self.frames, agreed);
        self.agreed_frame = agreed;
    }

    pub fn has_frames(&self) -> bool {
        self.frames > 0
    }

    /// No frame from `end` on counts.
    fn truncate_frames(&mut self, end: Frame) {
        self.frames = self.frames.min(end.back(self.first.0).0);
    }

    pub fn close(&mut self) {
        self.closed = true;
    }

    pub fn has_lost_frames(&self) -> bool {
        self.out_of_room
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

    /// Moves into `out` what may be written to a file: all of the stream once it is closed, and
    /// until then only agreed frames, so that a crash leaves no others. Returns what goes around it,
    /// or `None` while there is no frame to write.
    pub fn take(&mut self, out: &mut Vec<u8>) -> Option<EmbeddedBlobs> {
        let length = self.stream().len();
        self.confirm(self.agreed_frame);
        if !self.has_frames() || !self.closed && self.agreed.get() <= self.start_size {
            return None;
        }
        out.clear();
        if self.closed {
            std::mem::swap(&mut self.stream, out);
        } else {
            let size =
                (self.agreed.get().min(self.reserved.unwrap_or(u64::MAX)) - self.taken) as usize;
            out.extend(self.stream.drain(..size.min(length)));
        }
        self.taken += out.len() as u64;
        self.file_room -= framed_size(out.len());
        Some(std::mem::take(&mut self.embedded_blobs))
    }
}
