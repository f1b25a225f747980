//! Steps through a stream of matches. It knows nothing of where the stream comes from, or of when a
//! step is due.

use std::ops::Range;

use super::checksums::ChecksumComparison;
use crate::Config;
use crate::api::config::within;
use crate::api::error::Error;
use crate::api::event::{Ending, Event};
use crate::api::stats::MatchInfo;
use crate::common::ids::{Frame, PeerId};
use crate::common::units::Speed;
use crate::format::blob::{Blob, BlobId, Slots};
use crate::format::replay::{
    Bookmark, CommandParts, Incident, IndexedKeyFrame, KeyFrame, KeyFrameIndex, Opening, Replay,
};
use crate::format::wire::Malformed;
use crate::lockstep::data::DataStore;
use crate::lockstep::history::{StreamItem, StreamReader};
use crate::lockstep::timeline::Timeline;

/// What the stream held next.
#[allow(clippy::large_enum_variant, reason = "it lives on the stack, for one call")]
pub enum StreamEvent {
    /// A match is about to open, with this data.
    Announced(Slots<BlobId>),
    /// It cannot open until its data and its snapshot are here.
    Waiting,
    /// It has opened: at a key frame, or else at its start. The game is to be told of `events`.
    Opened { key_frame: Option<KeyFrame>, events: [Option<Event>; 3] },
    /// A frame has been stepped. If it `resumes`, the match was paused before it.
    Frame { frame: Frame, resumes: bool },
    /// The players' checksum, and the desync if ours differs.
    Checksum(u32, Option<Event>),
    /// The same, for the frame this many before the last.
    LateChecksum { frames_ago: u8, checksum: u32, desync: Option<Event> },
    /// A message from this peer, which the reader's `message` gives.
    Message(PeerId),
    /// The players' checksums agreed before this frame.
    Verified(Frame),
    /// With the state that the game is to load, if a file holds one for a repair.
    Incident(Incident, Option<Blob>),
    /// With why the match broke off, if it did.
    Closed(Option<Ending>),
    /// The stream ends here, so far.
    Exhausted,
}

/// A match that has yet to open.
#[allow(clippy::large_enum_variant, reason = "there is one to a session")]
enum NextMatch {
    FromStart(Opening),
    /// With its snapshot, once that is here.
    FromBookmark(Bookmark, Option<Blob>),
}

/// What is known of a stream that is a whole file.
struct SeekInfo {
    /// Empty if the game loads no snapshots.
    index: KeyFrameIndex,
    playable: Range<Frame>,
    /// The frame after the one that was last sought.
    target: Frame,
}

pub struct StreamPlayer {
    reader: StreamReader,
    takes_snapshots: bool,
    /// `None` for a live stream.
    file: Option<SeekInfo>,
    next_match: Option<NextMatch>,
    timeline: Timeline,
    checksums: ChecksumComparison,
}

impl StreamPlayer {
    pub fn live(config: &Config) -> Self {
        Self::new(config, StreamReader::live(config))
    }

    /// A replay that does not begin at frame 0 must have a key frame, and the game must take it.
    pub fn of(replay: &Replay, config: &Config) -> Self {
        let mut player = Self::new(config, StreamReader::of(config, replay.stream().to_vec()));
        let index =
            if config.snapshots { replay.index().clone() } else { KeyFrameIndex::default() };
        let start = index.keys().first().filter(|_| replay.info().first_frame > 0).cloned();
        let first = start.as_ref().map_or(Frame::ZERO, |key| key.next);
        let end = Frame(replay.info().frames);
        player.file = Some(SeekInfo { index, playable: first..end, target: first });
        player.checksums = ChecksumComparison::new(replay.info().format_version < 3);
        player.jump_to(start, end);
        player
    }

    fn new(config: &Config, reader: StreamReader) -> Self {
        Self {
            reader,
            takes_snapshots: config.snapshots,
            file: None,
            next_match: None,
            timeline: Timeline::new(config.player_count, config.input_size),
            checksums: ChecksumComparison::new(false),
        }
    }

    pub fn timeline(&self) -> &Timeline {
        &self.timeline
    }

    pub fn reader(&self) -> &StreamReader {
        &self.reader
    }

    pub fn reader_mut(&mut self) -> &mut StreamReader {
        &mut self.reader
    }

    /// Whether a match has opened, and its closing has not been reached.
    pub fn is_in_match(&self) -> bool {
        self.reader.is_in_match() && self.next_match.is_none()
    }

    /// Forgets what it has of a live stream, to read on from an opening or a bookmark.
    pub fn clear(&mut self) {
        self.reader.clear();
        self.next_match = None;
    }

    /// As `info`, for a player whose own checksums its hub has compared.
    pub fn players_info(&self) -> Option<MatchInfo> {
        let verified =
            self.reader.closing().map_or(self.checksums.players_verified(), |it| it.verified);
        self.timeline.info(verified, self.reader.buffered_frames())
    }

    /// The session is over, and only the frames before `end` count.
    pub fn truncate(&mut self, end: Frame) {
        self.timeline.truncate(end);
    }

    /// The commands of the frame just stepped.
    pub fn commands(&self) -> impl Iterator<Item = CommandParts<'_>> {
        self.reader.commands()
    }

    pub fn info(&self) -> Option<MatchInfo> {
        self.timeline.info(self.checksums.verified(), self.reader.buffered_frames())
    }

    /// Whether the next frame or the match's closing is here.
    pub fn has_more(&self) -> bool {
        self.reader.has_more()
    }

    /// Whether a file has yet to reach the frame that was sought, or a live stream has more than
    /// `max_buffered` frames waiting.
    pub fn is_behind(&self, max_buffered: u32) -> bool {
        match &self.file {
            Some(file) => self.timeline.gate.next() < file.target,
            None => self.reader.buffered_frames() > max_buffered,
        }
    }

    /// How many bytes `extend` can take without allocating.
    pub fn make_room(&mut self) -> usize {
        self.reader.make_room()
    }

    pub fn extend(&mut self, parts: [&[u8]; 2]) {
        self.reader.extend(parts);
    }

    /// Whether a match cannot open for lack of its data or its snapshot.
    pub fn is_waiting(&self, store: &DataStore) -> bool {
        self.next_match.is_some() && (self.missing_snapshot().is_some() || !store.is_whole())
    }

    pub fn missing_snapshot(&self) -> Option<BlobId> {
        match &self.next_match {
            Some(NextMatch::FromBookmark(bookmark, None)) => Some(bookmark.snapshot),
            _ => None,
        }
    }

    pub fn handle_snapshot(&mut self, snapshot: Blob) {
        if let Some(NextMatch::FromBookmark(_, held)) = &mut self.next_match {
            *held = Some(snapshot);
        }
    }

    /// False if the frame, which was just stepped, has one already.
    pub fn set_checksum(&mut self, frame: Frame, checksum: u32) -> bool {
        self.checksums.handle_ours(frame, checksum)
    }

    /// Unless it `may_step`, the stream is exhausted before the next frame.
    pub fn poll(&mut self, store: &DataStore, may_step: bool) -> Result<StreamEvent, Malformed> {
        if self.is_waiting(store) {
            return Ok(StreamEvent::Waiting);
        } else if self.next_match.is_some() {
            self.checksums.handle_seek(Frame::ZERO);
            return Ok(self.open(true, Speed::NORMAL, None));
        }
        let Some(item) = self.reader.next(self.timeline.gate.next(), may_step)? else {
            return Ok(StreamEvent::Exhausted);
        };
        Ok(match item {
            StreamItem::Opening(opening) => self.announce(NextMatch::FromStart(opening)),
            StreamItem::Bookmark(at) if !self.takes_snapshots || at.snapshot.size == 0 => {
                return Err(Malformed);
            }
            StreamItem::Bookmark(bookmark) => {
                self.announce(NextMatch::FromBookmark(bookmark, None))
            }
            // A bookmark may begin just short of where frame numbers run out.
            StreamItem::Frame if self.timeline.is_finished() => return Err(Malformed),
            StreamItem::Frame => {
                let resumes = self.timeline.paused_by().is_some();
                let (seated, stand_ins, inputs) = self.reader.frame();
                let frame =
                    self.timeline.step_closed(seated, stand_ins, inputs, self.reader.commands());
                StreamEvent::Frame { frame, resumes }
            }
            StreamItem::LateChecksum(frame, checksum) => StreamEvent::LateChecksum {
                frames_ago: (self.timeline.gate.next() - frame - 1) as u8,
                checksum,
                desync: self.checksums.handle_recorded(frame, checksum),
            },
            StreamItem::Message(from) => StreamEvent::Message(from),
            StreamItem::Checksum(recorded) => {
                let frame = self.timeline.stepped();
                StreamEvent::Checksum(
                    recorded,
                    frame.and_then(|it| self.checksums.handle_recorded(it, recorded)),
                )
            }
            StreamItem::Verified(frames) => {
                self.checksums.handle_players_verified(Frame(frames));
                StreamEvent::Verified(Frame(frames))
            }
            StreamItem::Incident(incident) => {
                self.timeline.handle_incident(&incident);
                self.checksums.handle_incident(&incident, self.timeline.gate.next());
                let is_repair = matches!(incident, Incident::Repair(_));
                StreamEvent::Incident(incident, self.snapshot_here().filter(|_| is_repair).cloned())
            }
            StreamItem::Closing { frames, broke_off } => {
                self.timeline.truncate(Frame(frames));
                StreamEvent::Closed(broke_off)
            }
        })
    }

    /// In a file: reopens the match where the fewest steps lead to `frame`. `None` if that is here.
    pub fn seek(&mut self, frame: Frame) -> Result<Option<StreamEvent>, Error> {
        let SeekInfo { index, playable, target } = self.file.as_mut().expect("only a file seeks");
        if playable.start == playable.end {
            return Err(Error::argument("the replay has no frames, so there is none to seek"));
        }
        let end = playable.end;
        within("the frame", frame.0, playable.start.0, end.previous().0)?;
        *target = frame + 1;
        let key = index.latest_by(frame).cloned();
        let start = key.as_ref().map_or(Frame::ZERO, |key| key.next);
        if (start..=frame).contains(&self.timeline.gate.next()) {
            return Ok(None);
        }
        let restarts = key.is_none();
        self.jump_to(key, end);
        self.checksums.handle_seek(start);
        Ok(Some(self.open(restarts, self.timeline.speed(), self.timeline.paused_by())))
    }

    /// Makes the match open at this key frame, or else at its start.
    fn jump_to(&mut self, key: Option<IndexedKeyFrame>, end: Frame) {
        let (offset, next) = key.as_ref().map_or((0, Frame::ZERO), |key| (key.offset, key.next));
        self.reader.seek_to(offset, end - next);
        self.next_match = Some(match self.reader.next(self.timeline.gate.next(), true) {
            Ok(Some(StreamItem::Opening(opening))) => NextMatch::FromStart(opening),
            Ok(Some(StreamItem::Bookmark(at))) => {
                NextMatch::FromBookmark(at, key.map(|key| key.snapshot))
            }
            _ => unreachable!("the file was checked on opening"),
        });
    }

    fn announce(&mut self, next_match: NextMatch) -> StreamEvent {
        self.next_match = Some(next_match);
        StreamEvent::Announced(self.reader.take_blob_ids())
    }

    /// `speed` and `paused_by` are what the game was last told.
    fn open(&mut self, is_start: bool, speed: Speed, paused_by: Option<PeerId>) -> StreamEvent {
        let started = is_start.then_some(Event::MatchStarted(0));
        match self.next_match.take() {
            Some(NextMatch::FromStart(opening)) => {
                self.timeline.open(opening, Frame::ZERO, 0);
                StreamEvent::Opened { key_frame: None, events: [started, None, None] }
            }
            Some(NextMatch::FromBookmark(bookmark, Some(snapshot))) => {
                let place = bookmark.place;
                self.timeline.resume(bookmark.opening, place);
                let new_speed = Incident::Speed(place.speed).event(place.next);
                let pause = place.paused_by.map(|peer| Incident::Paused(peer).event(place.next));
                let events = [
                    started,
                    (place.speed != speed).then_some(new_speed),
                    (place.paused_by != paused_by).then(|| pause.unwrap_or(Event::MatchResumed)),
                ];
                StreamEvent::Opened { key_frame: Some(KeyFrame { bookmark, snapshot }), events }
            }
            _ => unreachable!("a match opens only once all of it is here"),
        }
    }

    /// The state that the file holds before the next frame, if it holds one.
    fn snapshot_here(&self) -> Option<&Blob> {
        let next = self.timeline.gate.next();
        let key = self.file.as_ref()?.index.latest_by(next)?;
        (key.next == next).then_some(&key.snapshot)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::format::blob::Slot;
    use crate::format::replay::{Encoder, Entry};
    use crate::session::Seats;

    #[test]
    fn a_match_opens_only_once_its_data_is_here() {
        let level = Blob::new(vec![1, 2, 3]);
        let opening =
            Opening { match_number: 1, seed: 5, seated: Seats::first(2), user_ids: [0; _] };
        let (mut encoder, mut bytes) = (Encoder::new(2, 2), Vec::new());
        encoder.write(&Entry::BlobId(Slot::Match, level.id()), &mut bytes);
        encoder.write(&Entry::Opening(&opening), &mut bytes);
        let (mut player, mut store) =
            (StreamPlayer::live(&Config::new(2, 2)), DataStore::default());
        player.extend([&bytes, &[]]);

        let Ok(StreamEvent::Announced(ids)) = player.poll(&store, true) else { panic!("no match") };
        let _ = store.expect(Slot::Match, ids[Slot::Match]);
        assert!(matches!(player.poll(&store, true), Ok(StreamEvent::Waiting)));
        let _ = store.hold(Slot::Match, &level);
        assert!(matches!(
            player.poll(&store, true),
            Ok(StreamEvent::Opened { key_frame: None, .. })
        ));
        assert!(matches!(player.poll(&store, true), Ok(StreamEvent::Exhausted)));
        assert_eq!(player.info().map(|info| info.seed), Some(5));
    }
}
