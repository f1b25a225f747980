//! The history of the matches, which spectators and joiners are sent as a live replay.

use std::collections::VecDeque;

use super::blob_cache::BlobCache;
use super::snapshot_index::{IndexedSnapshot, SnapshotIndex};
use crate::api::config::Config;
use crate::common::ids::Frame;
use crate::common::units::{Micros, Time};
use crate::format::blob::{Blob, Slots};
use crate::format::replay::{
    AgreedLength, Bookmark, Encoder, Entry, Incident, KeyFrame, Sink, put_bookmark,
};
use crate::net::link::Ring;

/// The history is released in steps no finer than this.
const RELEASE_INTERVAL: Micros = Micros::from_ms(50);

impl Sink for Ring {
    fn put(&mut self, bytes: &[u8]) {
        self.extend(bytes);
    }
}

/// Which part of the history a reader gets.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum HistoryFeed {
    /// Only what has been released to spectators.
    Delayed,
    /// All of it, at once.
    Live,
}

/// Where a new reader begins.
pub enum ReaderStart {
    /// With the snapshot that the bookmark there names, if there is one.
    At(u64, Option<Blob>),
    /// The game is being asked for a snapshot.
    Pending,
    Lost,
}

pub struct History {
    ring: Ring,
    /// How much of it spectators may be sent.
    released: u64,
    /// A bookmark that waits for its snapshot: where a reader would begin, and where its record is.
    reserved: Option<(u64, u64)>,
    encoder: Encoder,
    blob_cache: BlobCache,
    /// Where the latest match begins, unless we came into it at a bookmark.
    match_start: Option<u64>,
    /// That match has a frame, and is not closed.
    is_under_way: bool,
    /// Our game gives snapshots.
    has_snapshots: bool,
    snapshot_index: SnapshotIndex,
    /// How much had been written at each time, for as long as it is held back.
    marks: VecDeque<(Time, u64)>,
    next_mark: Time,
    hold: Micros,
    /// How much has been held back for long enough.
    due: u64,
    /// The frame after the last that was written.
    next: Frame,
    agreed: AgreedLength,
    /// Where the last match that was played to its finish ends.
    finished: u64,
    /// The game has been told that the start of this match is no longer kept.
    is_loss_reported: bool,
    /// A reader has been sent away for lack of a snapshot, and the game has been told so.
    has_missed_snapshot: bool,
    is_miss_reported: bool,
}

impl History {
    pub fn new(config: &Config) -> Self {
        let hold = Micros::from(config.spectator_delay);
        let holds_back = hold > Micros::ZERO && config.max_spectators > 0;
        Self {
            ring: Ring::new(config.history_size),
            released: 0,
            reserved: None,
            encoder: Encoder::new(config.player_count, config.input_size),
            blob_cache: BlobCache::new(config.max_data_size),
            match_start: Some(0),
            is_under_way: false,
            has_snapshots: config.snapshots,
            // A release comes up to two steps late.
            snapshot_index: SnapshotIndex::new(holds_back.then(|| hold + RELEASE_INTERVAL * 2)),
            marks: VecDeque::with_capacity((hold.0 / RELEASE_INTERVAL.0) as usize + 3),
            next_mark: Time::LONG_AGO,
            hold,
            due: 0,
            next: Frame::ZERO,
            agreed: AgreedLength::new(),
            finished: 0,
            is_loss_reported: false,
            has_missed_snapshot: false,
            is_miss_reported: false,
        }
    }

    /// Writes the ids of the match's data, before an opening. Readers fetch the blobs from the
    /// cache.
    pub fn announce(&mut self, data: &Slots<Blob>) {
        self.blob_cache.add_match(data);
        self.write_blob_ids(data);
    }

    /// Starts from a key frame, in place of `announce` and an opening.
    pub fn resume(&mut self, now: Time, key_frame: &KeyFrame, data: &Slots<Blob>) {
        self.blob_cache.add_match(data);
        self.match_start = None;
        self.next = key_frame.bookmark.place.next;
        self.is_under_way = true;
        self.mark(now, key_frame, data);
    }

    /// Adds a bookmark that readers can start from.
    pub fn mark(&mut self, now: Time, key_frame: &KeyFrame, data: &Slots<Blob>) {
        let offset = self.flush();
        self.write_blob_ids(data);
        self.write(&Entry::Bookmark(&key_frame.bookmark));
        self.snapshot_index.add(IndexedSnapshot {
            offset,
            snapshot: key_frame.snapshot.clone(),
            made_at: now,
        });
    }

    /// Adds a bookmark whose snapshot has yet to come.
    pub fn reserve_mark(&mut self, bookmark: &Bookmark, data: &Slots<Blob>) {
        let offset = self.flush();
        self.write_blob_ids(data);
        self.reserved = Some((offset, self.ring.len()));
        self.write(&Entry::Bookmark(bookmark));
    }

    /// Completes that bookmark, or with `None` gives up on it. Readers that have been sent it are past
    /// it, and so have no use for the snapshot's id.
    pub fn fill_mark(&mut self, now: Time, key_frame: Option<&KeyFrame>) {
        let reserved = self.reserved.take().filter(|(offset, _)| self.keeps(*offset));
        let Some(((offset, record_offset), key_frame)) = reserved.zip(key_frame) else { return };
        let mut record = Vec::new();
        put_bookmark(&mut record, self.encoder.player_count(), &key_frame.bookmark);
        for (at, byte) in (record_offset..).zip(record) {
            self.ring.set(at, byte);
        }
        let snapshot = key_frame.snapshot.clone();
        self.snapshot_index.add(IndexedSnapshot { offset, snapshot, made_at: now });
    }

    /// Whether a bookmark waits for its snapshot.
    pub fn awaits_snapshot(&self) -> bool {
        self.reserved.is_some()
    }

    pub fn wants_snapshot(&self, now: Time) -> bool {
        self.snapshot_index.wants_one(now)
    }

    pub fn blob_cache(&self) -> &BlobCache {
        &self.blob_cache
    }

    pub fn write(&mut self, entry: &Entry<'_>) {
        self.encoder.write(entry, &mut self.ring);
        match entry {
            Entry::Opening(_) => self.next = Frame::ZERO,
            Entry::Frame { .. } => {
                self.next += 1;
                self.is_under_way = true;
                self.snapshot_index.handle_frame();
            }
            Entry::Incident(Incident::Repair(_)) => self.snapshot_index.handle_repair(),
            Entry::Closing { broke_off, .. } => {
                if broke_off.is_none() {
                    self.finished = self.ring.len();
                }
                self.agreed.close(self.ring.len());
                self.is_loss_reported = false;
                self.match_start = Some(self.ring.len());
                self.is_under_way = false;
                self.snapshot_index.clear();
            }
            _ => {}
        }
    }

    /// Writes the frames that the encoder holds back, and returns the length of the whole.
    pub fn flush(&mut self) -> u64 {
        self.encoder.flush(&mut self.ring);
        self.ring.len()
    }

    /// All from this offset on, released or not. The history must still keep it.
    pub fn tail(&mut self, from: u64) -> Vec<u8> {
        let size = self.flush().saturating_sub(from);
        assert!(self.keeps(from), "what has been overwritten is never sent");
        self.ring.parts(from, size as usize).concat()
    }

    #[cfg(any(test, framelock_fuzzing))]
    pub fn put(&mut self, bytes: &[u8]) {
        self.ring.extend(bytes);
    }

    /// It holds more than spectators may be sent.
    pub fn ring(&self) -> &Ring {
        &self.ring
    }

    pub fn is_blank(&self) -> bool {
        self.ring.len() == 0
    }

    /// Whether a new reader could be given a start.
    pub fn can_serve(&self, takes_snapshots: bool) -> bool {
        self.serves_snapshot(takes_snapshots) || self.kept_match_start().is_some()
    }

    pub fn find_start(
        &self,
        now: Time,
        takes_snapshots: bool,
        liveness: HistoryFeed,
    ) -> ReaderStart {
        let from_frame_0 = self.kept_match_start().map(|offset| ReaderStart::At(offset, None));
        if !self.serves_snapshot(takes_snapshots) {
            return from_frame_0.unwrap_or(ReaderStart::Lost);
        }
        let is_kept = |indexed: &&IndexedSnapshot| self.keeps(indexed.offset);
        let start_at = |it: &IndexedSnapshot| ReaderStart::At(it.offset, Some(it.snapshot.clone()));
        let fresh = self.snapshot_index.fresh(now).filter(is_kept);
        let start = if liveness == HistoryFeed::Live || self.hold == Micros::ZERO {
            fresh.map(start_at)
        } else {
            let mut held = self.snapshot_index.held().filter(is_kept);
            let released = held.clone().rfind(|indexed| indexed.offset < self.released);
            released.map(start_at).or(from_frame_0).or(held.next().or(fresh).map(start_at))
        };
        start.unwrap_or(ReaderStart::Pending)
    }

    /// The latest start that is kept, however old it is.
    pub fn find_any_start(&self, takes_snapshots: bool) -> Option<(u64, Option<Blob>)> {
        let newest =
            self.snapshot_index.newest().filter(|it| takes_snapshots && self.keeps(it.offset));
        let from_frame_0 = self.kept_match_start().map(|offset| (offset, None));
        newest.map(|it| (it.offset, Some(it.snapshot.clone()))).or(from_frame_0)
    }

    /// A reader waits for a snapshot to start from, so the game is to be asked for one.
    pub fn ask_for_snapshot(&mut self) {
        self.snapshot_index.ask();
    }

    /// How much a reader may be sent. A live one gets what has been flushed.
    pub fn end(&self, liveness: HistoryFeed) -> u64 {
        match liveness {
            HistoryFeed::Delayed => self.released,
            HistoryFeed::Live => self.ring.len(),
        }
    }

    pub fn keeps(&self, offset: u64) -> bool {
        self.ring.len().saturating_sub(offset) <= self.ring.capacity() as u64
    }

    /// Lets spectators have what has been held back for long enough, as far as the frame `agreed`.
    pub fn release(&mut self, now: Time, agreed: Frame) {
        self.release_marks(now);
        if now >= self.next_mark || self.hold == Micros::ZERO {
            let written = self.flush();
            self.marks.push_back((now, written));
            self.next_mark = now + RELEASE_INTERVAL;
            self.release_marks(now);
            self.agreed.update(
                written,
                self.next,
                if self.is_under_way { agreed } else { Frame::NEVER },
            );
        }
        self.released = self.due.min(self.agreed.get());
    }

    /// Releases finished matches at once, as this peer leaves: they give no live match away.
    pub fn release_finished(&mut self, now: Time) {
        self.due = self.due.max(self.finished);
        self.release(now, Frame::ZERO);
    }

    /// A reader has timed out waiting for the game's snapshot.
    pub fn note_missed_snapshot(&mut self) {
        self.has_missed_snapshot = true;
    }

    /// True once, after the first such timeout.
    pub fn poll_missed_snapshot(&mut self) -> bool {
        self.has_missed_snapshot && !std::mem::replace(&mut self.is_miss_reported, true)
    }

    /// True once in a match, when its start has been overwritten and no snapshot can stand in.
    pub fn poll_start_lost(&mut self) -> bool {
        let is_lost = self.is_under_way && !self.can_serve(true);
        is_lost && !std::mem::replace(&mut self.is_loss_reported, true)
    }

    /// Whether a new reader would start from a snapshot.
    pub fn serves_snapshot(&self, takes_snapshots: bool) -> bool {
        takes_snapshots && self.has_snapshots && self.is_under_way
    }

    fn kept_match_start(&self) -> Option<u64> {
        self.match_start.filter(|offset| self.keeps(*offset))
    }

    fn write_blob_ids(&mut self, data: &Slots<Blob>) {
        for (slot, blob) in data.filled() {
            self.write(&Entry::BlobId(slot, blob.id()));
        }
    }

    fn release_marks(&mut self, now: Time) {
        while let Some((_, len)) = self.marks.front().filter(|(at, _)| now - *at >= self.hold) {
            self.due = self.due.max(*len);
            self.marks.pop_front();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_entry_is_released_only_after_the_spectator_delay() {
        let mut config = Config::new(1, 0);
        config.spectator_delay = std::time::Duration::from_secs(1);
        let mut history = History::new(&config);
        history.write(&Entry::Checksum(1));
        let released = [0, 999_999, 1_000_000].map(|us| {
            history.release(Time(us), Frame::NEVER);
            history.end(HistoryFeed::Delayed)
        });
        assert_eq!(released, [0, 0, 5]);
    }
}
