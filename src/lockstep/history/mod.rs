//! The record of a match, for a recording and for spectators alike, and reading one back.

mod blob_cache;
mod buffer;
mod snapshot_index;
mod stream_reader;

pub use buffer::{History, HistoryFeed, ReaderStart};
pub use stream_reader::{Closing, StreamItem, StreamReader};

use crate::api::config::{Config, Topology};
use crate::api::error::Error;
use crate::api::event::{Ending, Event, RecordingStop};
use crate::api::rules::Rules;
use crate::common::ids::Frame;
use crate::common::units::Time;
use crate::format::blob::{Blob, Slots};
use crate::format::replay::{Bookmark, CommandParts, Entry, KeyFrame, Opening, Recorder};
use crate::lockstep::timeline::Timeline;

/// In a running match the count of verified frames is written when it has grown by this many, or
/// has stopped growing.
const VERIFIED_STEP: u32 = 30;

#[derive(Clone)]
#[allow(clippy::large_enum_variant, reason = "there is one to a session")]
enum RecordState {
    BetweenMatches,
    /// No frame has been stepped, so a recording may still begin.
    Opened(Opening),
    /// We joined the match at this key frame, and have stepped no frame since.
    Resumed(Box<KeyFrame>),
    UnderWay,
    /// The game may yet give the last frame's checksum.
    Finished {
        frames: u32,
    },
}

enum RecordingState {
    None,
    /// Waits for the next match to open, and ignores the end of the last.
    AwaitingMatch(Box<Recorder>),
    Begun(Box<Recorder>),
}

/// Calls that may stop the recording return the event that says so.
pub struct HistoryWriter {
    state: RecordState,
    recording: RecordingState,
    history: Option<Box<History>>,
    takes_messages: bool,
    /// One frame's inputs side by side.
    row: Box<[u8]>,
    /// The frames for which the players' checksums have agreed, and the count last written.
    verified: Frame,
    verified_written: Frame,
}

impl HistoryWriter {
    pub fn new(config: &Config) -> Self {
        let has_readers = config.max_spectators > 0 || Rules::of(config).admit_joiners();
        Self::serving(config, has_readers && config.topology == Topology::Mesh)
    }

    /// The session turns out to be a hub, whose guests all read its history.
    pub fn serve_guests(&mut self, config: &Config) {
        self.history = Some(Box::new(History::new(config)));
    }

    pub fn takes_messages(&self) -> bool {
        self.takes_messages
    }

    /// Before there is any match or recording: takes on other settings.
    pub fn reconfigure(&mut self, config: &Config) {
        *self = Self::serving(config, self.history.is_some());
    }

    fn serving(config: &Config, has_readers: bool) -> Self {
        Self {
            state: RecordState::BetweenMatches,
            recording: RecordingState::None,
            history: has_readers.then(|| Box::new(History::new(config))),
            takes_messages: config.record_messages,
            row: vec![0; config.player_count as usize * config.input_size].into(),
            verified: Frame::ZERO,
            verified_written: Frame::ZERO,
        }
    }

    /// Moves any waiting recording into a new record that serves no spectators.
    pub fn hand_over(&mut self) -> Self {
        let recording = std::mem::replace(&mut self.recording, RecordingState::None);
        Self { state: self.state.clone(), recording, history: None, row: self.row.clone(), ..*self }
    }

    pub fn history(&self) -> Option<&History> {
        self.history.as_deref()
    }

    pub fn history_mut(&mut self) -> Option<&mut History> {
        self.history.as_deref_mut()
    }

    pub fn recorder(&mut self) -> Option<&mut Recorder> {
        match &mut self.recording {
            RecordingState::None => None,
            RecordingState::AwaitingMatch(recorder) | RecordingState::Begun(recorder) => {
                Some(recorder)
            }
        }
    }

    /// Whether `write_frame` has anything to do beyond noting that the match is under way.
    fn is_wanted(&self) -> bool {
        self.history.is_some()
            || matches!(&self.recording, RecordingState::Begun(it) if !it.is_closed())
    }

    /// Whether a recording has been started, and has not stopped.
    pub fn is_recording(&mut self) -> bool {
        self.recorder().is_some_and(|recorder| !recorder.is_closed())
    }

    /// A finished match must have been closed first.
    pub fn check_start_recording(&mut self) -> Result<(), Error> {
        if self.is_recording() {
            Err(Error::state("a recording is under way; stop it first"))
        } else if matches!(self.state, RecordState::UnderWay) {
            Err(Error::state("the match is under way; start recording before frame 0"))
        } else {
            Ok(())
        }
    }

    #[must_use]
    pub fn start_recording(&mut self, recorder: Recorder, data: &Slots<Blob>) -> Option<Event> {
        self.recording = RecordingState::AwaitingMatch(Box::new(recorder));
        self.begin_recording(data)
    }

    #[must_use]
    pub fn stop_recording(&mut self, why: RecordingStop) -> Option<Event> {
        let recorder = self.recorder().filter(|recorder| !recorder.is_closed())?;
        recorder.close();
        let why = if recorder.has_lost_frames() { RecordingStop::OutOfRoom } else { why };
        Some(Event::RecordingStopped(why))
    }

    /// The game stops its recording. If a match is under way, `frames` of it count, and `ending`
    /// says why the session is over if it is.
    #[must_use]
    pub fn stop_recording_at(&mut self, frames: u32, ending: Option<Ending>) -> Option<Event> {
        if let RecordingState::Begun(recorder) = &mut self.recording {
            let last = match (&self.state, ending) {
                (&RecordState::Finished { frames }, _) => {
                    Entry::Closing { frames, broke_off: None }
                }
                (_, Some(_)) => Entry::Closing { frames, broke_off: ending },
                (_, None) => Entry::Stopped(frames),
            };
            if self.verified != self.verified_written {
                recorder.write(&Entry::Verified(self.verified.0));
            }
            recorder.write(&last);
        }
        self.stop_recording(RecordingStop::Finished)
    }

    /// The other peers are known to hold the frames before `agreed`, so those may go to a file and
    /// to spectators.
    pub fn confirm(&mut self, now: Time, agreed: Frame) {
        if let RecordingState::Begun(recorder) = &mut self.recording {
            recorder.confirm(agreed);
        }
        if let Some(history) = &mut self.history {
            history.release(now, agreed);
        }
    }

    /// The players' checksums have agreed for the frames before `verified`.
    #[must_use]
    pub fn set_verified(&mut self, verified: Frame) -> Option<Event> {
        if !matches!(self.state, RecordState::UnderWay | RecordState::Finished { .. }) {
            return None;
        }
        let has_stopped = std::mem::replace(&mut self.verified, verified) == verified;
        if has_stopped || verified.back(VERIFIED_STEP) >= self.verified_written {
            self.write_verified()
        } else {
            None
        }
    }

    fn write_verified(&mut self) -> Option<Event> {
        if self.verified_written == self.verified {
            return None;
        }
        self.verified_written = self.verified;
        self.write(&Entry::Verified(self.verified.0))
    }

    #[must_use]
    pub fn open(&mut self, opening: Opening, data: &Slots<Blob>) -> Option<Event> {
        if let Some(history) = &mut self.history {
            history.announce(data);
            history.write(&Entry::Opening(&opening));
        }
        self.state = RecordState::Opened(opening);
        self.begin_recording(data)
    }

    /// Opens a match that is under way.
    #[must_use]
    pub fn resume(&mut self, now: Time, key_frame: KeyFrame, data: &Slots<Blob>) -> Option<Event> {
        if let Some(history) = &mut self.history {
            history.resume(now, &key_frame, data);
        }
        self.state = RecordState::Resumed(Box::new(key_frame));
        self.begin_recording(data)
    }

    /// Whether there is a use for the game's state before the frame `next`.
    pub fn wants_snapshot(&self, now: Time, next: Frame) -> bool {
        let for_readers = self.history.as_ref().is_some_and(|it| it.wants_snapshot(now));
        let for_a_file =
            matches!(&self.recording, RecordingState::Begun(it) if it.wants_key_frame(next));
        matches!(self.state, RecordState::UnderWay) && (for_readers || for_a_file)
    }

    /// Adds a key frame, after the frame that was last written.
    pub fn write_key_frame(&mut self, now: Time, key_frame: &KeyFrame, data: &Slots<Blob>) {
        let RecordState::UnderWay = self.state else { return };
        if let Some(history) = &mut self.history {
            history.mark(now, key_frame, data);
        }
        if let RecordingState::Begun(recorder) = &mut self.recording {
            recorder.write_key_frame(key_frame);
        }
    }

    /// As `write_key_frame`, where the snapshot comes only after later frames.
    pub fn reserve_key_frame(&mut self, bookmark: &Bookmark, data: &Slots<Blob>) {
        if let Some(history) = &mut self.history {
            history.reserve_mark(bookmark, data);
        }
        if let RecordingState::Begun(recorder) = &mut self.recording {
            recorder.reserve_key_frame(bookmark);
        }
    }

    /// Completes that key frame, or with `None` gives up on it.
    pub fn fill_key_frame(&mut self, now: Time, key_frame: Option<&KeyFrame>) {
        if let Some(history) = &mut self.history {
            history.fill_mark(now, key_frame);
        }
        if let RecordingState::Begun(recorder) = &mut self.recording {
            recorder.fill_key_frame(key_frame);
        }
    }

    /// Adds an incident, a message or a late checksum to the match that is open, if one is.
    #[must_use]
    pub fn write_between_frames(&mut self, entry: &Entry<'_>) -> Option<Event> {
        match self.state {
            RecordState::BetweenMatches => None,
            _ => self.write(entry),
        }
    }

    /// Adds the frame that the timeline has just stepped.
    #[must_use]
    pub fn write_frame<'a>(
        &mut self,
        timeline: &Timeline,
        commands: impl Iterator<Item = CommandParts<'a>>,
    ) -> Option<Event> {
        self.state = RecordState::UnderWay;
        if !self.is_wanted() {
            return None;
        }
        let mut stopped = None;
        for (seat, parts) in commands {
            stopped = stopped.or(self.write(&Entry::Command { seat, parts }));
        }
        let mut row = std::mem::take(&mut self.row);
        let slots = row.chunks_mut(timeline.gate.input_size().max(1));
        for (seat, slot) in timeline.gate.seats().iter().zip(slots) {
            match timeline.input(seat) {
                Some(input) => slot.copy_from_slice(input),
                None => slot.fill(0),
            }
        }
        let frame = Entry::Frame {
            seated: timeline.seated(),
            stand_ins: timeline.stand_ins(),
            inputs: &row,
        };
        stopped = stopped.or(self.write(&frame));
        self.row = row;
        stopped
    }

    #[must_use]
    pub fn write_checksum(&mut self, checksum: u32) -> Option<Event> {
        match self.state {
            RecordState::UnderWay | RecordState::Finished { .. } => {
                self.write(&Entry::Checksum(checksum))
            }
            RecordState::BetweenMatches | RecordState::Opened(_) | RecordState::Resumed(_) => None,
        }
    }

    /// The match has this length, unless a later call says otherwise before `close`.
    pub fn finish(&mut self, frames: u32) {
        if !matches!(self.state, RecordState::BetweenMatches) {
            self.state = RecordState::Finished { frames };
        }
    }

    /// Closes a finished match, now that the game can add no checksum to it.
    #[must_use]
    pub fn close(&mut self) -> Option<Event> {
        let RecordState::Finished { frames } = self.state else { return None };
        self.close_as(frames, None)
    }

    /// The session is over. If that is in the middle of a match, the record says why.
    #[must_use]
    pub fn end(&mut self, frames: u32, ending: Option<Ending>) -> Option<Event> {
        let closed = match (&self.state, ending) {
            (RecordState::Opened(_) | RecordState::Resumed(_) | RecordState::UnderWay, Some(_)) => {
                self.close_as(frames, ending)
            }
            _ => self.close(),
        };
        closed.or(self.stop_recording(RecordingStop::Finished))
    }

    /// Closes the match at this length, and says why it broke off if it did.
    #[must_use]
    pub fn close_as(&mut self, frames: u32, broke_off: Option<Ending>) -> Option<Event> {
        self.state = RecordState::BetweenMatches;
        let stopped = self.write_verified().or(self.write(&Entry::Closing { frames, broke_off }));
        self.verified = Frame::ZERO;
        self.verified_written = Frame::ZERO;
        match self.recording {
            RecordingState::Begun(_) => stopped.or(self.stop_recording(RecordingStop::Finished)),
            _ => None,
        }
    }

    /// Starts a recording that waits, if a match has just opened.
    fn begin_recording(&mut self, data: &Slots<Blob>) -> Option<Event> {
        let RecordingState::AwaitingMatch(recorder) = &mut self.recording else { return None };
        let fits = match &self.state {
            RecordState::Opened(opening) => recorder.open(opening, data),
            RecordState::Resumed(key_frame) => recorder.resume(key_frame, data),
            _ => return None,
        };
        self.recording = match std::mem::replace(&mut self.recording, RecordingState::None) {
            RecordingState::AwaitingMatch(recorder) => RecordingState::Begun(recorder),
            other => other,
        };
        if fits { None } else { self.stop_recording(RecordingStop::OutOfRoom) }
    }

    fn write(&mut self, entry: &Entry<'_>) -> Option<Event> {
        if let Some(history) = &mut self.history {
            history.write(entry);
        }
        self.write_to_recording(entry)
    }

    /// For what the history holds in another form, or not at all.
    #[must_use]
    pub fn write_to_recording(&mut self, entry: &Entry<'_>) -> Option<Event> {
        let RecordingState::Begun(recorder) = &mut self.recording else { return None };
        if recorder.write(entry) { None } else { self.stop_recording(RecordingStop::OutOfRoom) }
    }
}
