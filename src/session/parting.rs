//! A session that is over, while its links deliver its last words and after.

use crate::api::event::{End, Event, State};
use crate::common::units::Time;
use crate::net::endpoint::{Endpoint, PARTING_TIME};
use crate::net::link::Activity;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    /// The game has left, and waits for its last words to be delivered.
    Leaving,
    /// The game has been told, but the last words are still resent.
    Ended,
    /// The links only answer.
    Quiet,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Parting {
    pub end: End,
    /// The match was stalled when the session ended.
    pub was_stalled: bool,
    stage: Stage,
    quiet_at: Time,
    /// It is settled which of the match's frames count.
    is_concluded: bool,
}

impl Parting {
    pub fn begin(now: Time, end: End) -> Self {
        Self {
            end,
            was_stalled: false,
            stage: Stage::Leaving,
            quiet_at: now + PARTING_TIME,
            is_concluded: false,
        }
    }

    pub fn is_concluded(&self) -> bool {
        self.is_concluded
    }

    pub fn is_overdue(&self, now: Time) -> bool {
        now >= self.quiet_at
    }

    pub fn conclude(&mut self, agreed_frames: u32) {
        self.is_concluded = true;
        self.end.agreed_frames = agreed_frames;
    }

    /// There are new last words, or the old ones are still getting through.
    pub fn extend(&mut self, now: Time) {
        if self.stage != Stage::Quiet {
            self.quiet_at = now + PARTING_TIME;
        }
    }

    pub fn state(&self) -> State {
        if self.stage == Stage::Leaving { State::Leaving } else { State::Ended }
    }

    pub fn is_quiet(&self) -> bool {
        self.stage == Stage::Quiet
    }

    /// Tells the game of the end, unless it has been told or is to `wait` and there is still time.
    #[must_use]
    pub fn announce(&mut self, now: Time, wait: bool) -> Option<Event> {
        (self.stage == Stage::Leaving && (!wait || now >= self.quiet_at)).then(|| {
            self.stage = Stage::Ended;
            Event::Ended(self.end)
        })
    }

    pub fn fall_quiet_if_due(&mut self, now: Time, endpoint: &mut Endpoint) {
        if self.stage == Stage::Ended && now >= self.quiet_at {
            self.stage = Stage::Quiet;
            endpoint.links_mut().for_each(|(_, link)| link.set_activity(now, Activity::Silent));
        }
    }
}
