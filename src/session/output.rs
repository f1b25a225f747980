//! Reports what happens in a match to the game, as events and snapshots, and to the record, for the
//! recording and the spectators.

use crate::Config;
use crate::api::event::{Ending, Event};
use crate::common::ids::{Frame, PeerId};
use crate::common::units::Time;
use crate::format::blob::{Blob, BlobId, Slot, Slots};
use crate::format::replay::{CommandParts, Entry, Incident, KeyFrame, Opening, Recorder};
use crate::lockstep::data::DataStore;
use crate::lockstep::history::{History, HistoryWriter};
use crate::lockstep::timeline::Timeline;
use crate::session::events::Events;
use crate::session::lobby::MessageInbox;
use crate::session::snapshots::Snapshots;
use crate::session::stream::{StreamEvent, StreamPlayer};
pub struct MatchOutput {
    events: Events,
    record: HistoryWriter,
    snapshots: Snapshots,
    data: DataStore,
    /// The messages that a viewer has found in its stream.
    recorded_messages: Option<MessageInbox>,
    /// The departure that the game was last told of in this match. A match that breaks off names it again.
    last_departure: Option<Event>,
}

impl MatchOutput {
    pub fn new(config: &Config) -> Self {
        Self::with_record(HistoryWriter::new(config))
    }

    fn with_record(record: HistoryWriter) -> Self {
        Self {
            events: Events::new(),
            record,
            snapshots: Snapshots::default(),
            data: DataStore::default(),
            recorded_messages: None,
            last_departure: None,
        }
    }

    /// Moves the unread events, and a recording that waits, to a session that turns out to watch.
    pub fn for_viewer(&mut self) -> Self {
        let mut viewers = Self::with_record(self.record.hand_over());
        std::mem::swap(&mut viewers.events, &mut self.events);
        viewers.recorded_messages = Some(MessageInbox::new());
        viewers
    }

    pub fn recorded_messages(&mut self) -> Option<&mut MessageInbox> {
        self.recorded_messages.as_mut()
    }

    pub fn notify(&mut self, event: impl Into<Option<Event>>) {
        if let Some(event) = event.into() {
            self.events.push(event);
        }
    }

    pub fn poll_event(&mut self) -> Option<Event> {
        self.events.pop()
    }

    pub fn has_event(&self) -> bool {
        !self.events.is_empty()
    }

    pub fn dropped_events(&self) -> u64 {
        self.events.dropped()
    }

    /// For the game's calls about its recording.
    pub fn record(&mut self) -> &mut HistoryWriter {
        &mut self.record
    }

    /// For the game's calls that save and load its state.
    pub fn snapshots(&mut self) -> &mut Snapshots {
        &mut self.snapshots
    }

    pub fn history(&self) -> Option<&History> {
        self.record.history()
    }

    pub fn history_mut(&mut self) -> Option<&mut History> {
        self.record.history_mut()
    }

    pub fn data(&self) -> &DataStore {
        &self.data
    }

    pub fn expect_data(&mut self, slot: Slot, id: BlobId) {
        let event = self.data.expect(slot, id);
        self.notify(event);
    }

    pub fn store_data(&mut self, slot: Slot, blob: &Blob) {
        let event = self.data.hold(slot, blob);
        self.notify(event);
    }

    /// The game is not told of data that it has given itself.
    pub fn store_own_data(&mut self, slot: Slot, blob: &Blob) {
        let _ = self.data.hold(slot, blob);
    }

    /// Changes the record, and tells the game if that has stopped its recording.
    pub fn write(
        &mut self,
        change: impl FnOnce(&mut HistoryWriter, &Slots<Blob>) -> Option<Event>,
    ) {
        let stopped = change(&mut self.record, self.data.blobs());
        self.notify(stopped);
    }

    pub fn start_recording(&mut self, recorder: Recorder) {
        self.write(|record, data| record.start_recording(recorder, data));
    }

    /// A match begins, with the data that is stored.
    pub fn open_match(&mut self, opening: Opening) {
        self.snapshots = Snapshots::default();
        self.write(|record, data| record.open(opening, data));
    }

    /// We come into a match that is under way. The game loads the snapshot with its first frame.
    fn resume_match(&mut self, now: Time, key_frame: &KeyFrame) {
        self.snapshots =
            Snapshots::starting_from(key_frame.bookmark.place.next, key_frame.snapshot.clone());
        self.write(|record, data| record.resume(now, key_frame.clone(), data));
    }

    pub fn add_key_frame(&mut self, now: Time, key_frame: &KeyFrame) {
        self.record.write_key_frame(now, key_frame, self.data.blobs());
    }

    /// The game is to go on from this state, which is then the record's too.
    pub fn load_state(&mut self, now: Time, timeline: &Timeline, state: Blob) {
        self.snapshots.load_before(timeline.gate.next(), state.clone());
        self.add_key_frame(now, &timeline.key_frame(state));
    }

    /// The timeline has just stepped a frame with these commands.
    pub fn report_frame<'a>(
        &mut self,
        timeline: &Timeline,
        commands: impl Iterator<Item = CommandParts<'a>>,
    ) {
        self.write(|record, _| record.write_frame(timeline, commands));
    }

    pub fn report_checksum(&mut self, checksum: u32) {
        self.write(|record, _| record.write_checksum(checksum));
    }

    /// A player has sent or received this message.
    pub fn report_message(&mut self, from: PeerId, message: &[u8]) {
        if self.record.takes_messages() {
            self.write(|record, _| record.write_between_frames(&Entry::Message(from, message)));
        }
    }

    /// It has happened before the frame `next`.
    pub fn report_incident(&mut self, incident: Incident, next: Frame) {
        if matches!(incident, Incident::Left { .. }) {
            self.last_departure = Some(incident.event(next));
        }
        self.notify(incident.event(next));
        self.write(|record, _| record.write_between_frames(&Entry::Incident(incident)));
    }

    /// The players' checksums have agreed for the frames before `verified`.
    pub fn report_verified(&mut self, verified: Frame) {
        self.write(|record, _| record.set_verified(verified));
    }

    /// The other peers hold the frames before `agreed`, so those may go to a file and to spectators.
    pub fn report_agreed(&mut self, now: Time, agreed: Frame) {
        self.record.confirm(now, agreed);
    }

    /// The record stays open for the last frame's checksum, until `close_finished_match`.
    pub fn report_finish(&mut self, frames: u32) {
        self.record.finish(frames);
        self.notify(Event::MatchFinished(frames));
    }

    pub fn close_finished_match(&mut self) {
        self.write(|record, _| record.close());
    }

    /// The session is over. If that is in the middle of a match, `ending` says why.
    pub fn report_end(&mut self, frames: u32, ending: Option<Ending>) {
        self.write(|record, _| record.end(frames, ending));
    }

    /// Tells the game, whose peer is `me`, once its history cannot give a new reader a start.
    pub fn report_history_limits(&mut self, me: Option<PeerId>) {
        let Some(history) = self.record.history_mut() else { return };
        let is_full = history.poll_start_lost();
        let missed_by = me.filter(|_| history.poll_missed_snapshot());
        self.notify(is_full.then_some(Event::HistoryFull));
        self.notify(missed_by.map(|me| Event::SnapshotMissed(me.into())));
    }

    /// Passes on what a stream's player has just found.
    pub fn report_stream(&mut self, now: Time, event: &StreamEvent, player: &StreamPlayer) {
        let timeline = player.timeline();
        match event {
            StreamEvent::Announced(ids) => {
                for slot in Slot::all() {
                    self.expect_data(slot, ids[slot]);
                }
            }
            StreamEvent::Opened { key_frame, events } => {
                for event in events {
                    self.notify(*event);
                }
                match key_frame {
                    Some(key_frame) => self.resume_match(now, key_frame),
                    None => self.open_match(*timeline.opening().expect("it has just opened")),
                }
            }
            StreamEvent::Frame { resumes, .. } => {
                self.notify(resumes.then_some(Event::MatchResumed));
                self.report_frame(timeline, player.commands());
            }
            StreamEvent::Checksum(recorded, desync) => {
                self.report_checksum(*recorded);
                self.notify(*desync);
            }
            &StreamEvent::LateChecksum { frames_ago, checksum, desync } => {
                self.write(|record, _| {
                    record.write_between_frames(&Entry::LateChecksum { frames_ago, checksum })
                });
                self.notify(desync);
            }
            // A player gets messages from their senders.
            StreamEvent::Message(from) => {
                if let Some(inbox) = &mut self.recorded_messages {
                    let message = player.reader().message();
                    inbox.push(*from, message);
                    self.write(|record, _| {
                        record.write_between_frames(&Entry::Message(*from, message))
                    });
                }
            }
            StreamEvent::Verified(frames) => self.report_verified(*frames),
            StreamEvent::Incident(incident, state) => {
                self.report_incident(*incident, timeline.gate.next());
                if let Some(state) = state {
                    self.load_state(now, timeline, state.clone());
                }
            }
            StreamEvent::Closed(broke_off) => {
                let frame = timeline.length();
                let told = self.last_departure.take();
                self.notify(match *broke_off {
                    None => Some(Event::MatchFinished(frame)),
                    Some(Ending { reason, peer }) => peer
                        .map(|peer| Event::PeerLeft { peer: peer.into(), reason, frame })
                        .filter(|departure| Some(*departure) != told),
                });
                self.write(|record, _| record.close_as(frame, *broke_off));
            }
            StreamEvent::Waiting | StreamEvent::Exhausted => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_game_is_told_of_others_data_once_and_never_of_its_own() {
        let mut output = MatchOutput::new(&Config::new(2, 2));
        output.store_own_data(Slot::Match, &Blob::new(vec![1]));
        assert_eq!(output.poll_event(), None);
        for _ in 0..2 {
            output.store_data(Slot::Match, &Blob::new(vec![1, 2]));
        }
        let mut viewers = output.for_viewer();
        assert_eq!([(); 2].map(|()| viewers.poll_event()), [Some(Event::MatchData(2)), None]);
    }
}
