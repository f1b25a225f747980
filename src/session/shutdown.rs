//! A session that is over, while its links deliver its goodbye and after.

use crate::common::units::Time;
use crate::net::endpoint::GOODBYE_TIME;
use crate::{End, Event, State};
#[derive(Clone, Copy, PartialEq, Eq)]
enum ShutdownStage {
    /// The game has left, and waits for its goodbye to be delivered.
    Leaving,
    /// The game has been told, but the goodbye is still resent.
    Ended,
    /// The links only answer.
    Quiet,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Shutdown {
    end: End,
    stage: ShutdownStage,
    quiet_at: Time,
    /// The match was stalled when the session ended.
    was_stalled: bool,
    /// It is settled which of the match's frames count.
    has_result: bool,
    /// How many bytes the spectators were last known to have.
    delivered: u64,
}

impl Shutdown {
    pub fn begin(now: Time, end: End, was_stalled: bool) -> Self {
        let stage = ShutdownStage::Leaving;
        Self {
            end,
            stage,
            quiet_at: now + GOODBYE_TIME,
            was_stalled,
            has_result: false,
            delivered: 0,
        }
    }

    pub fn end(&self) -> End {
        self.end
    }

    pub fn state(&self) -> State {
        if self.stage == ShutdownStage::Leaving { State::Leaving } else { State::Ended }
    }

    pub fn was_stalled(&self) -> bool {
        self.was_stalled
    }

    pub fn has_result(&self) -> bool {
        self.has_result
    }

    pub fn set_result(&mut self, agreed_frames: u32) {
        assert!(!self.has_result, "a result never changes");
        self.has_result = true;
        self.end.agreed_frames = agreed_frames;
    }

    pub fn is_overdue(&self, now: Time) -> bool {
        now >= self.quiet_at
    }

    /// There is more to deliver, so the links get their time again.
    pub fn extend(&mut self, now: Time) {
        if self.stage != ShutdownStage::Quiet {
            self.quiet_at = now + GOODBYE_TIME;
        }
    }

    /// The spectators have this many bytes in all. The links keep sending while that grows.
    pub fn handle_delivered(&mut self, now: Time, bytes: u64) {
        if std::mem::replace(&mut self.delivered, bytes) != bytes {
            self.extend(now);
        }
    }

    /// Tells the game of the end, unless it has been told, or `waits` and there is still time.
    #[must_use]
    pub fn poll_event(&mut self, now: Time, waits: bool) -> Option<Event> {
        if self.stage != ShutdownStage::Leaving || waits && !self.is_overdue(now) {
            return None;
        }
        self.stage = ShutdownStage::Ended;
        Some(Event::Ended(self.end))
    }

    /// Whether the links are to send nothing more unasked.
    pub fn poll_quiet(&mut self, now: Time) -> bool {
        if self.stage == ShutdownStage::Ended && self.is_overdue(now) {
            self.stage = ShutdownStage::Quiet;
        }
        self.stage == ShutdownStage::Quiet
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::EndReason;
    use crate::api::event::Ending;
    use crate::common::units::Micros;

    #[test]
    fn the_end_waits_for_as_long_as_spectators_make_progress_and_is_told_once() {
        let end = Ending { reason: EndReason::Left, peer: None }.after(3);
        let (mut shutdown, due) = (Shutdown::begin(Time(0), end, false), Time(0) + GOODBYE_TIME);
        shutdown.handle_delivered(Time(5), 100);
        assert_eq!(shutdown.poll_event(due, true), None);
        shutdown.handle_delivered(due, 100);
        assert_eq!(
            [(); 2].map(|()| shutdown.poll_event(due + Micros(5), true)),
            [Some(Event::Ended(end)), None]
        );
        assert!(shutdown.poll_quiet(due + Micros(5)));
    }
}
