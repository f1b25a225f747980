//! Steps through a record of matches, and tells the game what happens in it. It knows nothing of
//! where the record comes from, or of when a step is due.

use super::Base;
use crate::api::config::{Config, within};
use crate::api::error::Error;
use crate::api::event::{Ending, Event};
use crate::api::stats::MatchInfo;
use crate::common::ids::{Frame, PeerId};
use crate::common::units::{Speed, Time};
use crate::format::blob::{Blob, BlobId, Slot};
use crate::format::replay::{
    Bookmark, Incident, Index, Key, KeyFrame, Opening, Parts, Place, Replay,
};
use crate::format::wire::Malformed;
use crate::lockstep::history::{Item, StreamReader};
use crate::lockstep::timeline::Timeline;

/// How far the reel has turned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Turn {
    Frame(Frame),
    Opened,
    /// With why the match broke off, if it did.
    Closed(Option<Ending>),
    /// A match opens once its data and its snapshot are here.
    Awaiting,
    /// The record ends here, so far.
    Dry,
}

/// A match that has yet to open.
#[allow(clippy::large_enum_variant, reason = "there is one to a session")]
enum Pending {
    Opening(Opening),
    /// With its snapshot, once that is here.
    Bookmark(Bookmark, Option<Blob>),
}

/// How a match is running.
#[derive(Clone, Copy)]
struct Tempo {
    speed: Speed,
    paused_by: Option<PeerId>,
}

impl Tempo {
    const NORMAL: Self = Self { speed: Speed::NORMAL, paused_by: None };

    fn of(place: &Place) -> Self {
        Self { speed: place.speed, paused_by: place.paused_by }
    }

    /// What a game that knows this is told on landing at `place`.
    fn changes_at(self, place: &Place) -> [Option<Event>; 2] {
        let speed = Incident::Speed(place.speed).event(place.next);
        let pause = place.paused_by.map(|peer| Incident::Paused(peer).event(place.next));
        [
            (place.speed != self.speed).then_some(speed),
            (place.paused_by != self.paused_by).then(|| pause.unwrap_or(Event::MatchResumed)),
        ]
    }
}

/// How our game's checksums compare with the recorded ones.
#[derive(Clone, Copy, Default)]
struct Check {
    latest: Option<(Frame, u32)>,
    verified: Frame,
    /// Those of earlier frames are not compared. After a desync that is all, until a repair.
    from: Frame,
    /// The frames for which the players' own checksums agreed. We never claim more.
    players_verified: Frame,
}

impl Check {
    #[must_use]
    fn compare(&mut self, frame: Frame, recorded: u32) -> Option<Event> {
        let (_, ours) = self.latest.filter(|(given, _)| *given == frame && frame >= self.from)?;
        if ours == recorded {
            self.verified = frame + 1;
            return None;
        }
        self.from = Frame::NEVER;
        Some(Event::Desync { frame: frame.0, peers: 0 })
    }
}

/// What is known of a record that is whole.
struct File {
    /// Empty if the game loads no snapshots.
    index: Index,
    /// The first frame that can be played, and the one after the last.
    first: Frame,
    end: Frame,
    /// The one after the frame that was last sought.
    after_sought: Frame,
    /// Whether its format says how many frames the players verified.
    has_verified: bool,
}

pub struct Reel {
    playback: StreamReader,
    /// `None` for a stream that is still coming.
    file: Option<File>,
    pending: Option<Pending>,
    timeline: Timeline,
    check: Check,
}

impl Reel {
    /// For a stream that is still coming.
    pub fn live(config: &Config) -> Self {
        Self::new(config, StreamReader::live(config))
    }

    /// A replay that does not begin at frame 0 must have a key frame, and the game must take it.
    pub fn of(replay: &Replay, base: &mut Base) -> Self {
        let Base { config, events, data, .. } = base;
        Slot::all().for_each(|slot| events.push_any(data.hold(slot, &replay.data()[slot])));
        let mut reel = Self::new(config, StreamReader::of(config, replay.stream().to_vec()));
        let index = if config.snapshots { replay.index().clone() } else { Index::default() };
        let start = index.keys().first().filter(|_| replay.info().first_frame > 0).cloned();
        let first = start.as_ref().map_or(Frame::ZERO, |key| key.next);
        let end = Frame(replay.info().frames);
        reel.file = Some(File {
            index,
            first,
            end,
            after_sought: first,
            has_verified: replay.info().format_version >= 3,
        });
        reel.wind_to(start, end);
        reel
    }

    fn new(config: &Config, playback: StreamReader) -> Self {
        let timeline = Timeline::new(config.player_count, config.input_size);
        Self { playback, file: None, pending: None, timeline, check: Check::default() }
    }

    pub fn timeline(&self) -> &Timeline {
        &self.timeline
    }

    pub fn commands(&self) -> impl Iterator<Item = Parts<'_>> {
        self.playback.commands()
    }

    pub fn info(&self) -> Option<MatchInfo> {
        let verified = self.check.verified.min(self.check.players_verified);
        self.timeline.info(verified, self.buffered_frames())
    }

    pub fn timeline_mut(&mut self) -> &mut Timeline {
        &mut self.timeline
    }

    /// Whether the next frame or the match's closing is here.
    pub fn has_more(&self) -> bool {
        self.playback.has_more()
    }

    pub fn buffered_frames(&self) -> u32 {
        self.playback.buffered_frames()
    }

    /// Whether a file has yet to give the frame that was sought, or a stream has more than `in_hand`.
    pub fn is_behind(&self, in_hand: u32) -> bool {
        match &self.file {
            Some(file) => self.timeline.gate.next() < file.after_sought,
            None => self.buffered_frames() > in_hand,
        }
    }

    /// How much `extend` can take without allocating.
    pub fn make_room(&mut self) -> usize {
        self.playback.make_room()
    }

    /// Adds the stream's next bytes.
    pub fn extend(&mut self, parts: [&[u8]; 2]) {
        self.playback.extend(parts);
    }

    /// Whether a match cannot open for lack of its data or its snapshot.
    pub fn is_awaiting(&self, base: &Base) -> bool {
        self.pending.is_some() && (self.lacks_snapshot().is_some() || !base.data.is_whole())
    }

    pub fn lacks_snapshot(&self) -> Option<BlobId> {
        match &self.pending {
            Some(Pending::Bookmark(bookmark, None)) => Some(bookmark.snapshot),
            _ => None,
        }
    }

    pub fn hold_snapshot(&mut self, snapshot: Blob) {
        if let Some(Pending::Bookmark(_, held)) = &mut self.pending {
            *held = Some(snapshot);
        }
    }

    /// False if the frame, which was just stepped, has one already.
    pub fn set_checksum(&mut self, frame: Frame, checksum: u32) -> bool {
        let is_first = self.check.latest.is_none_or(|(given, _)| given < frame);
        if is_first {
            self.check.latest = Some((frame, checksum));
        }
        is_first
    }

    /// Reads up to the next frame, or to a match's opening or closing.
    pub fn advance(&mut self, now: Time, base: &mut Base) -> Result<Turn, Malformed> {
        while self.pending.is_none() {
            match self.playback.next(&mut self.timeline.gate)? {
                None => return Ok(Turn::Dry),
                Some(Item::Opening(opening)) => self.expect(Pending::Opening(opening), base),
                Some(Item::Bookmark(_)) if !base.config.snapshots => return Err(Malformed),
                Some(Item::Bookmark(at)) => self.expect(Pending::Bookmark(at, None), base),
                Some(Item::Frame) => return self.step(base).map(Turn::Frame),
                Some(Item::Checksum(recorded)) => self.handle_checksum(recorded, base),
                Some(Item::Verified(frames)) => {
                    self.check.players_verified = Frame(frames);
                    base.events.push_any(base.record.set_verified(Frame(frames)));
                }
                Some(Item::Incident(incident)) => self.handle_incident(now, incident, base),
                Some(Item::Closing { frames, broke_off }) => {
                    self.close(frames, broke_off, base);
                    return Ok(Turn::Closed(broke_off));
                }
            }
        }
        if self.is_awaiting(base) {
            return Ok(Turn::Awaiting);
        }
        base.events.push(Event::MatchStarted(0));
        self.open(now, Tempo::NORMAL, base);
        Ok(Turn::Opened)
    }

    /// In a file: goes to where the fewest steps lead to `frame`. False if it is there already.
    pub fn seek(&mut self, now: Time, frame: Frame, base: &mut Base) -> Result<bool, Error> {
        let File { index, first, end, after_sought, .. } =
            self.file.as_mut().expect("only a file seeks");
        if base.record.is_recording() {
            return Err(Error::state("a recording is under way; stop it before seeking"));
        } else if first == end {
            return Err(Error::argument("the replay has no frames, so there is none to seek"));
        }
        within("the frame", frame.0, first.0, end.previous().0)?;
        *after_sought = frame + 1;
        let (key, end) = (index.latest_by(frame).cloned(), *end);
        let start = key.as_ref().map_or(Frame::ZERO, |key| key.next);
        if (start..=frame).contains(&self.timeline.gate.next()) {
            return Ok(false);
        }
        base.events.push_any(key.is_none().then_some(Event::MatchStarted(0)));
        let Check { verified, players_verified, .. } = self.check;
        self.wind_to(key, end);
        self.open(now, Tempo::of(&self.timeline.place()), base);
        self.check.verified = verified.min(start);
        self.check.players_verified = self.check.players_verified.max(players_verified.min(start));
        Ok(true)
    }

    /// Makes the match open at this key frame, or else at its start.
    fn wind_to(&mut self, key: Option<Key>, end: Frame) {
        let (offset, next) = key.as_ref().map_or((0, Frame::ZERO), |key| (key.offset, key.next));
        self.playback.wind_to(offset, end - next);
        self.pending = Some(match self.playback.next(&mut self.timeline.gate) {
            Ok(Some(Item::Opening(opening))) => Pending::Opening(opening),
            Ok(Some(Item::Bookmark(at))) => Pending::Bookmark(at, key.map(|key| key.snapshot)),
            _ => unreachable!("the file was checked on opening"),
        });
    }

    fn expect(&mut self, pending: Pending, Base { data, events, .. }: &mut Base) {
        self.pending = Some(pending);
        let labels = self.playback.take_labels();
        Slot::all().for_each(|slot| events.push_any(data.expect(slot, labels[slot])));
    }

    /// `known` is what the game takes the speed and the pause to be.
    fn open(&mut self, now: Time, known: Tempo, base: &mut Base) {
        self.check = Check::default();
        self.trust_old_format();
        match self.pending.take() {
            Some(Pending::Opening(opening)) => {
                self.timeline.open(opening, Frame::ZERO, 0);
                base.open_match(opening);
            }
            Some(Pending::Bookmark(bookmark, Some(snapshot))) => {
                let Bookmark { opening, place, .. } = bookmark;
                self.timeline.resume(opening, place);
                known.changes_at(&place).into_iter().for_each(|event| base.events.push_any(event));
                base.resume_match(now, KeyFrame { bookmark, snapshot });
            }
            _ => unreachable!("a match opens only once all of it is here"),
        }
    }

    fn step(&mut self, Base { record, events, .. }: &mut Base) -> Result<Frame, Malformed> {
        // A bookmark may begin just short of where frame numbers run out.
        if self.timeline.is_finished() {
            return Err(Malformed);
        }
        events.push_any(self.timeline.paused_by().map(|_| Event::MatchResumed));
        let frame = self.timeline.step(self.playback.commands());
        events.push_any(record.write_frame(&self.timeline, self.playback.commands()));
        Ok(frame)
    }

    fn handle_checksum(&mut self, recorded: u32, Base { record, events, .. }: &mut Base) {
        events.push_any(record.write_checksum(recorded));
        events.push_any(self.timeline.stepped().and_then(|it| self.check.compare(it, recorded)));
    }

    fn handle_incident(&mut self, now: Time, incident: Incident, base: &mut Base) {
        let next = self.timeline.gate.next();
        self.timeline.handle_incident(&incident);
        base.events.push(incident.event(next));
        base.events.push_any(base.record.note(incident));
        match incident {
            Incident::Desync { frame, .. } => {
                self.check.players_verified = self.check.players_verified.min(frame);
            }
            Incident::Repair(_) => {
                self.check.from = next;
                self.trust_old_format();
                self.load_key_frame(now, base);
            }
            _ => {}
        }
    }

    /// An old file tells only of desyncs, so the players are taken to agree until the next.
    fn trust_old_format(&mut self) {
        if self.file.as_ref().is_some_and(|file| !file.has_verified) {
            self.check.players_verified = Frame::NEVER;
        }
    }

    /// Has the game load the state that the file holds before the next frame, if it holds one.
    fn load_key_frame(&self, now: Time, base: &mut Base) {
        let next = self.timeline.gate.next();
        let key = self.file.as_ref().and_then(|file| file.index.latest_by(next));
        if let Some(Key { snapshot, .. }) = key.filter(|key| key.next == next) {
            base.load_state(now, &self.timeline, snapshot.clone());
        }
    }

    fn close(&mut self, frames: u32, broke_off: Option<Ending>, base: &mut Base) {
        self.timeline.truncate(Frame(frames));
        let frames = self.timeline.length();
        base.events.push_any(match broke_off {
            None => Some(Event::MatchFinished(frames)),
            Some(Ending { reason, peer }) => {
                peer.map(|peer| Event::PeerLeft { peer: peer.into(), reason, frame: frames })
            }
        });
        base.events.push_any(base.record.close_as(frames, broke_off));
    }
}
