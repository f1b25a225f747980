//! Joining a match that is under way: a member's side, and the joiner's.

use super::{MatchRunner, RunState, set_user_ids};
use crate::common::ids::PeerId;
use crate::common::units::{Delay, Micros, Time};
use crate::format::replay::Opening;
use crate::format::wire::roster::{Member, View};
use crate::format::wire::{Malformed, Reader, Writer};
use crate::session::Step;

impl MatchRunner {
    /// Makes ready for a learner's log, and keeps ours for it from `acked` on. False if it is too early.
    pub fn admit(&mut self, now: Time, learner: Member, round_trip: Micros, acked: u64) -> bool {
        let may_admit = self.logs.may_admit(learner.seats);
        if may_admit {
            self.logs.admit(learner, acked);
            self.delay.delay_requests.handle_first_peer();
            self.delay.start_peer(now, learner.id(), round_trip);
        }
        may_admit
    }

    /// The learner wants our log from this offset on. Returns the number of the match.
    pub fn handle_follow(&mut self, learner: PeerId, offset: u64) -> Result<u32, Malformed> {
        let is_kept =
            self.logs.is_joiner(learner) && self.logs.kept().is_some_and(|it| it.contains(&offset));
        let number =
            self.logs.timeline().opening().filter(|_| is_kept).ok_or(Malformed)?.match_number;
        self.logs.stop_keeping();
        Ok(number)
    }

    /// Whether our log has no room because of a learner, which `is_slowest` to acknowledge it or not.
    pub fn is_held_back_by_learner(&self, is_slowest: bool) -> bool {
        self.logs.is_log_behind() && (self.logs.kept().is_some() || is_slowest)
    }

    /// The match as it stands, for the learner's `take_over`, unless that has to wait.
    pub fn hand_over(&self) -> Option<Vec<u8>> {
        let mut state = vec![0; size_of::<Delay>()];
        Writer::new(&mut state).u16(self.delay.delay().0);
        self.logs.hand_over(&mut state).then_some(state)
    }

    /// Begins to read the members' logs, and to write ours. `follow` comes next, for each member.
    pub fn take_over(
        &mut self,
        now: Time,
        mut opening: Opening,
        state: &[u8],
        view: &View,
    ) -> Result<(), Malformed> {
        let from = &mut Reader(state);
        set_user_ids(&mut opening, view.members().filter(|it| it.id() != self.logs.me()));
        let delay = from.delay()?;
        self.logs.take_over((opening, view.rules), from)?;
        self.delay.delay_requests.set_offline(false);
        self.delay.set_speed(self.logs.timeline().speed());
        self.expect_start(now);
        self.delay.start(now, view.match_number, delay, |_| Micros::ZERO);
        self.joining = Some(Micros::ZERO);
        self.state = RunState::Running { newest_input_stored_at: now };
        Ok(())
    }

    /// Returns how much of this member's log the handover held.
    pub fn follow(
        &mut self,
        now: Time,
        peer: PeerId,
        round_trip: Micros,
    ) -> Result<u64, Malformed> {
        let received = self.logs.inbox(peer).ok_or(Malformed)?.received();
        self.delay.start_peer(now, peer, round_trip);
        self.joining = self.joining.max(Some(round_trip / 2));
        Ok(received)
    }

    /// Whether we step the members' logs, but our own input does not count yet.
    pub fn is_joining(&self) -> bool {
        self.joining.is_some()
    }

    /// While joining: how far the members have stepped beyond us. Their input reaches further than
    /// that, by the delay minus the one-way time.
    pub fn frames_behind(&self) -> u32 {
        let Some(one_way) = self.joining else { return 0 };
        let slack =
            self.delay.delay().whole_frames().saturating_sub(self.rate().whole_frames_in(one_way));
        self.logs.complete_frames().saturating_sub(slack.max(1))
    }

    /// Whether we keep up with the members, and they all read our log, of which they hold `acked` bytes.
    pub fn has_caught_up(&self, acked: u64) -> bool {
        // Each datagram may bring one more frame.
        self.is_joining() && self.frames_behind() <= 1 && acked > 0
    }

    fn is_joiners_step_due(&self, now: Time) -> bool {
        now >= self.delay.schedule.pacer.allowed() || self.frames_behind() > 0
    }

    /// Before a step: while joining, our seats give zeros. True if those have to be written to the log.
    pub fn store_joiners_input(&mut self, now: Time) -> bool {
        let is_due = self.is_joining() && !self.is_halted() && self.is_joiners_step_due(now);
        if is_due {
            self.logs.store_zeros(self.logs.next() + self.delay.delay().whole_frames());
        }
        is_due
    }

    /// We take extra steps until the order that fills our seats has come.
    pub(super) fn step_as_joiner(&mut self, now: Time) -> Step {
        if !self.is_joiners_step_due(now) {
            return Step::NotReady;
        } else if !self.logs.awaited().is_empty() {
            return Step::Stalled;
        }
        if now >= self.delay.schedule.pacer.allowed() {
            self.delay.handle_step(now);
        } else {
            self.delay.handle_extra_step(now);
        }
        self.logs.tick.end();
        let frame = self.logs.step();
        if let Some(predictor) = &mut self.predictor {
            predictor.start(self.logs.next());
        }
        // Only here, so that a game which has just been told that it is behind need not push.
        if !self.logs.is_joining() {
            self.joining = None;
        }
        Step::Frame(frame.0)
    }
}
