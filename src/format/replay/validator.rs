//! Checks every record of a file's stream and their order, and notes what only they can tell.

use super::blocks::damaged;
use super::bookmark::{Bookmark, TimelineState};
use super::decoder::EntryCursor;
use super::file::Replay;
use super::header::ReplayInfo;
use super::index::{IndexedKeyFrame, KeyFrameIndex};
use super::record::{COMMANDS_PER_FRAME, Entry};
use crate::api::error::{Cause, Error};
use crate::common::ids::Frame;
use crate::format::blob::Blob;

pub fn no_match() -> Error {
    Error(Cause::BadReplay("the replay holds no match: it ends before the match began".into()))
}

pub struct StreamValidator<'a> {
    info: &'a mut ReplayInfo,
    /// One for each bookmark that is yet to come, in order.
    snapshots: std::slice::Iter<'a, &'a [u8]>,
    pub index: KeyFrameIndex,
    pub closing: Option<Entry<'static>>,
}

impl<'a> StreamValidator<'a> {
    /// Completes `info`.
    pub fn validate(
        stream: &[u8],
        snapshots: &'a [&'a [u8]],
        info: &'a mut ReplayInfo,
    ) -> Result<Self, Error> {
        let mut cursor = EntryCursor::new(info.player_count, info.input_size);
        let snapshots = snapshots.iter();
        let mut validator =
            Self { info, snapshots, index: KeyFrameIndex::default(), closing: None };
        validator.read_start(next(&mut cursor, stream)?)?;
        validator.read_rest(&mut cursor, stream)?;
        let Self { info, index, .. } = &mut validator;
        if cursor.at < stream.len() && !info.cut_short {
            return Err(damaged("its last record is unfinished"));
        }
        info.verified_frames = info.verified_frames.min(info.frames);
        // The first is needed even if no frame follows it.
        index.truncate(Frame(info.frames.max(info.first_frame + 1)));
        info.key_frames = index.keys().iter().map(|key| key.next.0).collect();
        Ok(validator)
    }

    fn read_start(&mut self, entry: Option<Entry<'_>>) -> Result<(), Error> {
        let opening = match entry {
            Some(Entry::Opening(opening)) => opening,
            Some(Entry::Bookmark(bookmark)) => {
                self.info.first_frame = bookmark.place.next.0;
                self.add_key(0, bookmark);
                &bookmark.opening
            }
            _ => return Err(no_match()),
        };
        let info = &mut *self.info;
        info.match_number = opening.match_number;
        info.seed = opening.seed;
        info.seats = opening.seated.bits();
        info.user_ids = opening.user_ids[..info.player_count as usize].to_vec();
        info.frames = info.first_frame;
        Ok(())
    }

    fn read_rest(&mut self, cursor: &mut EntryCursor, stream: &[u8]) -> Result<(), Error> {
        let most_frames = self.info.first_frame.saturating_add(Replay::MAX_FRAMES);
        let most_frames = most_frames.min(TimelineState::LAST_FRAME.0 + 1);
        let mut may_have_checksum = false;
        let mut commands = 0;
        loop {
            let offset = cursor.at;
            let info = &mut *self.info;
            let Some(entry) = next(cursor, stream)? else { return Ok(()) };
            match entry {
                _ if self.closing.is_some() => {
                    return Err(damaged("it goes on after the match's end"));
                }
                Entry::Frame { .. } if info.frames == most_frames => {
                    return Err(damaged("it has more frames than any recording"));
                }
                Entry::Frame { .. } => {
                    info.frames += 1;
                    commands = 0;
                    may_have_checksum = true;
                }
                Entry::Command { .. } if commands == COMMANDS_PER_FRAME => {
                    return Err(damaged("a frame has more commands than any match allows"));
                }
                Entry::Command { .. } => {
                    commands += 1;
                    may_have_checksum = false;
                }
                Entry::Checksum(_) if may_have_checksum => may_have_checksum = false,
                Entry::Incident(_) | Entry::Message(..) | Entry::LateChecksum { .. } => {}
                Entry::Verified(frames) => info.verified_frames = frames,
                Entry::Stopped(frames) => {
                    info.frames = frames.clamp(info.first_frame, info.frames);
                    self.closing = Some(Entry::Stopped(info.frames));
                }
                Entry::Bookmark(bookmark)
                    if commands == 0 && is_at_current_frame(bookmark, info) =>
                {
                    self.add_key(offset, bookmark);
                }
                Entry::Closing { frames, broke_off } => {
                    info.frames = frames.clamp(info.first_frame, info.frames);
                    info.finished = broke_off.is_none();
                    info.broke_off = broke_off.map(|ending| ending.after(info.frames));
                    self.closing = Some(Entry::Closing { frames: info.frames, broke_off });
                }
                Entry::Checksum(_)
                | Entry::Bookmark(_)
                | Entry::BlobId(..)
                | Entry::Opening(_)
                | Entry::CommandPart { .. }
                | Entry::StagedCommand(..)
                | Entry::SnapshotRequest { .. } => {
                    return Err(damaged("its records are out of order"));
                }
            }
        }
    }

    fn add_key(&mut self, offset: usize, bookmark: &Bookmark) {
        if bookmark.snapshot.size == 0 {
            return;
        }
        let snapshot = self.snapshots.next().map(|bytes| Blob::new(bytes.to_vec()));
        match snapshot.filter(|snapshot| snapshot.id() == bookmark.snapshot) {
            Some(snapshot) => {
                self.index.push(IndexedKeyFrame { offset, next: bookmark.place.next, snapshot })
            }
            None => self.info.damaged_key_frames += 1,
        }
    }
}

fn next<'a>(cursor: &'a mut EntryCursor, stream: &'a [u8]) -> Result<Option<Entry<'a>>, Error> {
    cursor.next(stream).map_err(|_| damaged("a record is malformed"))
}

/// Whether the bookmark is of this match, and of the frame that the stream has come to.
fn is_at_current_frame(Bookmark { opening, place, .. }: &Bookmark, info: &ReplayInfo) -> bool {
    (opening.match_number, opening.seed, place.next.0)
        == (info.match_number, info.seed, info.frames)
}
