//! The calls that record a match, and that save and load the game's state.

use std::sync::Arc;

use crate::api::error::Error;
use crate::api::event::{Event, RecordingStop};
use crate::common::ids::Frame;
use crate::common::units::Time;
use crate::format::blob::Blob;
use crate::format::replay::Recorder;
use crate::session::Core;
use crate::session::hub::Hub;
use crate::session::last_prediction::LastPrediction;
use crate::session::mesh::Player;
use crate::session::role::Role;

impl Core {
    pub fn check_start_recording(&mut self) -> Result<(), Error> {
        if self.ending().is_some() {
            return Err(Error::state("the session is over; record in a new one"));
        } else if self.may_yet_follow() {
            return Err(Error::state("with follow_host, start recording once connected"));
        }
        self.output_mut().close_finished_match();
        self.output_mut().record().check_start_recording()
    }

    pub fn start_recording(&mut self, recorder: Recorder) {
        self.output_mut().start_recording(recorder);
    }

    /// Tells the recorder what has been agreed and verified since the timers last ran.
    pub fn update_recording(&mut self, now: Time) {
        match &mut self.role {
            Role::Player(player) => player.update_record(now),
            // Players send spectators only what they have agreed on, and a hub's frames are final.
            role => role.common_mut().output.report_agreed(now, Frame::NEVER),
        }
    }

    pub fn stop_recording(&mut self, now: Time) {
        self.update_recording(now);
        let frames = match &mut self.role {
            Role::Player(player) => player.frames_to_record(now),
            _ => self.timeline().length(),
        };
        let ending = self.ending().map(|end| end.ending());
        let stopped = self.output_mut().record().stop_recording_at(frames, ending);
        self.output_mut().notify(stopped);
    }

    /// The recording's file could not be written.
    pub fn fail_recording(&mut self) {
        let why = RecordingStop::WriteFailed;
        let stopped = self.output_mut().record().stop_recording(why);
        self.output_mut().notify(stopped.unwrap_or(Event::RecordingStopped(why)));
    }

    /// Whether the others' next datagrams may yet settle how the match has ended.
    pub fn awaits_result(&self) -> bool {
        self.player().is_some_and(Player::awaits_result)
    }

    pub fn is_recording(&mut self) -> bool {
        self.output_mut().record().is_recording()
    }

    /// Whether spectators have yet to get the end of the history.
    pub fn owes_spectators(&self) -> bool {
        self.player().is_some_and(Player::owes_spectators)
            || self.hub().is_some_and(Hub::owes_spectators)
    }

    pub fn recorder(&mut self) -> Option<&mut Recorder> {
        self.output_mut().record().recorder()
    }

    /// Whether the game is to give its state after the frame that was last stepped.
    pub fn wants_snapshot(&mut self, now: Time) -> bool {
        let Some(frame) = self.timeline().stepped().filter(|_| self.config().snapshots) else {
            return false;
        };
        // The game has yet to step a frame that was presented as a prediction.
        if matches!(self.last_prediction, LastPrediction::Unstepped(_)) {
            return false;
        }
        let has_use = match &mut self.role {
            Role::Hub(role) => role.wants_snapshot(now),
            role => {
                role.common_mut().output.record().wants_snapshot(now, frame + 1)
                    || self.player().is_some_and(|player| player.wants_repair_state(frame))
            }
        };
        let is_wanted = has_use
            && !self.is_state_stale()
            && self.output_mut().snapshots().given(frame).is_none();
        if is_wanted {
            self.output_mut().snapshots().ask(frame);
        }
        is_wanted
    }

    pub fn give_snapshot(&mut self, now: Time, snapshot: Blob) -> Result<(), Error> {
        if !self.config().snapshots {
            return Err(Error::state(
                "this session takes no snapshots; set snapshots in its config",
            ));
        }
        let frame = self.stepped_frame()?;
        // The use for it may have passed since the game was told, which is no mistake of the game's.
        if !self.output_mut().snapshots().was_asked(frame) && !self.wants_snapshot(now) {
            return Err(Error::state(
                "no snapshot is wanted; give one only when wants_snapshot says so",
            ));
        }
        // A hub's record is ahead of its game, and has its place for the state already.
        if !self.is_state_stale() && self.hub().is_none() {
            let key_frame = self.timeline().key_frame(snapshot.clone());
            self.output_mut().add_key_frame(now, &key_frame);
        }
        self.output_mut().snapshots().give(frame, snapshot.clone());
        match &mut self.role {
            Role::Player(player) => player.act(now, |player| player.handle_snapshot(&snapshot)),
            Role::Viewer(_) => {}
            Role::Hub(role) => role.handle_snapshot(now, &snapshot),
        }
        Ok(())
    }

    /// Whether the game's state is about to be replaced, and so of use to nobody.
    fn is_state_stale(&mut self) -> bool {
        let awaits_repair = match &self.role {
            Role::Player(player) => player.runner().awaits_repair(),
            Role::Viewer(_) => false,
            Role::Hub(role) => role.local().game.awaits_repair(),
        };
        awaits_repair || self.output_mut().snapshots().is_state_stale()
    }

    /// The state to load before applying the frame just stepped, or in a pause before the next, if it
    /// fits in `capacity` bytes.
    pub fn snapshot(&mut self, capacity: usize) -> Result<Option<Arc<Vec<u8>>>, Error> {
        let is_paused = self.timeline().paused_by().is_some();
        let snapshots = self.output_mut().snapshots();
        if is_paused { snapshots.fetch_early(capacity) } else { snapshots.fetch(capacity) }
    }
}
