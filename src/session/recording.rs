//! The record of a match, for a recording and for spectators alike.

use super::{Core, Phase};
use crate::error::Error;
use crate::event::{Event, RecordingStop};
use crate::replay::{Entry, Recorder};
use crate::units::{Frame, Seats};

impl Core {
    #[inline(never)]
    pub(super) fn emit_frame(&mut self, frame: Frame, seated: Seats) {
        let (mut recorder, mut audience) = (self.recorder.take(), self.audience.take());
        let mut row = std::mem::take(&mut self.row);
        for (seat, input) in (0..).zip(row.chunks_mut(self.config.input_size.max(1))) {
            match seated.contains(seat) {
                true => input.copy_from_slice(self.gate.input(seat, frame)),
                false => input.fill(0),
            }
        }
        let commands =
            self.commands_of(frame).map(|(player, parts)| Entry::Command { player, parts });
        let mut fits = true;
        for entry in commands.chain([Entry::Frame { seated, inputs: &row }]) {
            audience.iter_mut().for_each(|audience| audience.write(&entry));
            fits =
                fits && recorder.as_mut().is_none_or(|open| open.is_closed() || open.write(&entry));
        }
        (self.recorder, self.audience, self.row) = (recorder, audience, row);
        if !fits {
            self.stop_recording(RecordingStop::OutOfRoom);
        }
    }

    /// Adds to the recording, and to the history for spectators.
    pub(super) fn emit(&mut self, entry: &Entry<'_>) {
        self.audience.iter_mut().for_each(|audience| audience.write(entry));
        // A recording that waits for the next match has no use for the tail of the last.
        let wanted = self.recording_begun || matches!(entry, Entry::Opening(_));
        if let Some(recorder) = self.recorder.as_mut().filter(|open| wanted && !open.is_closed()) {
            self.recording_begun = true;
            if !recorder.write(entry) {
                self.stop_recording(RecordingStop::OutOfRoom);
            }
        }
    }

    pub fn check_start_recording(&mut self) -> Result<(), Error> {
        if self.phase != Phase::Running {
            self.close_record();
        }
        if self.recorder.as_ref().is_some_and(|recorder| !recorder.is_closed()) {
            return Err(Error::state("a recording is under way; stop it first"));
        }
        match self.phase {
            Phase::Over { .. } => Err(Error::state("the session is over; record in a new one")),
            Phase::Running if self.gate.next() > 0 => {
                Err(Error::state("the match is under way; start recording before frame 0"))
            }
            _ => Ok(()),
        }
    }

    pub fn start_recording(&mut self, mut recorder: Recorder) {
        self.recording_begun = self.phase == Phase::Running;
        let fits = !self.recording_begun || recorder.write(&Entry::Opening(self.current.opening));
        self.recorder = Some(Box::new(recorder));
        if !fits {
            self.stop_recording(RecordingStop::OutOfRoom);
        }
    }

    pub fn recorder(&mut self) -> Option<&mut Recorder> {
        self.recorder.as_deref_mut()
    }

    pub fn stop_recording(&mut self, why: RecordingStop) {
        if self.phase != Phase::Running {
            self.close_record();
        }
        if let Some(recorder) = self.recorder.as_mut().filter(|recorder| !recorder.is_closed()) {
            recorder.close();
            self.events.push(Event::RecordingStopped(why));
        }
    }

    /// Closes the record of the match, now that the game can add no checksum to it.
    pub(super) fn close_record(&mut self) {
        if std::mem::take(&mut self.current.record_open) {
            self.emit(&Entry::Closing { frames: self.match_length() });
            if self.recording_begun {
                self.stop_recording(RecordingStop::Finished);
            }
        }
    }
}
