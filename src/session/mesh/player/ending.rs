//! The end of a match and of the session, and which frames then count.

use super::Player;
use crate::api::event::{End, EndReason, Ending, Mismatch};
use crate::common::ids::{Frame, Peers};
use crate::common::units::{MAX_LEAD_FRAMES, Micros, Time};
use crate::format::wire::control::{ControlMessage, Goodbye};
use crate::net::link::{Activity, Link, OutgoingStream};
use crate::session::mesh::phase::PlayerPhase;
use crate::session::shutdown::Shutdown;

/// How long a finished match's record waits for the others' last checksums.
const LAST_CHECKSUM_TIMEOUT: Micros = Micros::from_ms(1000);

impl Player {
    /// Announces the finish once the others have confirmed it. True if that, or the end, is now.
    pub(super) fn review_finish(&mut self, now: Time) -> bool {
        let PlayerPhase::Finishing { is_done, .. } = self.phase else { return false };
        if self.roster.unconfirmed() != Some(Peers::NONE) {
            return self.end_if_alone(now);
        }
        self.phase = PlayerPhase::LastFrame { since: now };
        self.common.output.report_finish(self.timeline().length());
        if is_done {
            self.leave_last_frame();
        }
        true
    }

    /// By stepping again or getting ready, the game shows that it is done with a finished match.
    pub(super) fn leave_last_frame(&mut self) {
        if let PlayerPhase::LastFrame { since } = self.phase {
            self.phase = PlayerPhase::Lobby { since };
            self.roster.declare_done();
            self.report_verified(self.runner.logs().has_compared_all());
        }
    }

    /// Records how many frames are verified. If that `is_final`, a finished match's record is closed.
    pub(super) fn report_verified(&mut self, is_final: bool) {
        // A joiner copies the count from the history.
        if !self.phase.is_catching_up() {
            self.common.output.report_verified(self.runner.logs().verified());
        }
        if is_final {
            self.common.output.close_finished_match();
        }
    }

    /// Lets the recording and the spectators have what has been agreed and verified by now.
    pub fn update_record(&mut self, now: Time) {
        self.report_verified(match self.phase {
            PlayerPhase::Lobby { since } => {
                self.runner.logs().has_compared_all() || now - since >= LAST_CHECKSUM_TIMEOUT
            }
            _ => false,
        });
        let agreed = Frame(self.agreed_frames(now));
        self.common.output.report_agreed(now, agreed);
    }

    /// The frames that we have stepped and that every peer which may play on is known to hold.
    fn agreed_frames(&mut self, now: Time) -> u32 {
        if let Some(player) = self.history_player() {
            // The leader has stepped them all, but the others may lack its latest.
            return player.timeline().gate.next().back(MAX_LEAD_FRAMES + 2).0;
        } else if self.roster.unconfirmed() == Some(Peers::NONE) {
            return self.timeline().length();
        } else if self.roster.is_provisional() {
            return self.runner.agreed_before_cut().0;
        }
        let acked = self.members.acked_by_all(|link| {
            // A learner that has yet to ask for our log has no say in the match.
            Some(self.common.endpoint.link(link))
                .filter(|it| it.feed() == OutgoingStream::Inputs)
                .map(Link::feed_acked)
        });
        self.runner.first_unagreed(now, acked.unwrap_or(self.runner.logs().log().len())).0
    }

    /// How many frames count in a recording that cannot wait for the others' word. On working links
    /// they are about to get all that we have stepped.
    pub fn frames_to_record(&mut self, now: Time) -> u32 {
        let agreed = self.agreed_frames(now);
        let was_stalled =
            matches!(&self.phase, PlayerPhase::Over(shutdown) if shutdown.was_stalled());
        if was_stalled || self.runner.is_in_doubt(now) { agreed } else { self.timeline().length() }
    }

    /// Whether the others' next datagrams may yet settle how the match has ended.
    pub fn awaits_result(&self) -> bool {
        match &self.phase {
            PlayerPhase::Finishing { .. } => true,
            PlayerPhase::Over(shutdown) => !shutdown.has_result(),
            _ => false,
        }
    }

    /// The last peer left plays for as long as the others' input lasts. True if that is now.
    pub(super) fn end_if_alone(&mut self, now: Time) -> bool {
        let awaited = match self.phase {
            PlayerPhase::Playing => self.runner.awaited(),
            PlayerPhase::Finishing { .. } => self.roster.unconfirmed().unwrap_or_default(),
            _ => return false,
        };
        let Some(ending) = self.roster.ending_if_alone(awaited) else { return false };
        self.end(now, ending, None);
        true
    }

    pub fn ending(&self) -> Option<End> {
        if let PlayerPhase::Over(shutdown) = &self.phase { Some(shutdown.end()) } else { None }
    }

    pub(super) fn own_ending(&self, reason: EndReason) -> Ending {
        Ending { reason, peer: self.seats.local().holder() }
    }

    /// The game is told of the end once our goodbye has been delivered.
    pub fn leave(&mut self, now: Time) {
        self.begin_shutdown(now, self.own_ending(EndReason::Left), None);
    }

    /// The game is told of the end at once.
    pub fn end(&mut self, now: Time, ending: Ending, mismatch: Option<Mismatch>) {
        if !self.is_over() {
            self.begin_shutdown(now, ending, mismatch);
            self.continue_shutdown(now, false);
        }
    }

    /// After a panic nothing can be trusted, so this sends nothing more.
    pub fn abort(&mut self, now: Time) {
        if !self.is_over() {
            self.phase =
                PlayerPhase::Over(self.common.abort(now, self.own_ending(EndReason::Internal)));
            self.runner.stop(now);
        }
    }

    pub(super) fn begin_shutdown(&mut self, now: Time, ending: Ending, mismatch: Option<Mismatch>) {
        if self.is_over() {
            return;
        }
        // The others may need our last view or vote.
        self.send_pending(now);
        let agreed_frames = self.agreed_frames(now);
        let end = End {
            was_rejoining: self.rejoin.is_some(),
            ..self.common.explain(ending, mismatch, agreed_frames)
        };
        self.report_verified(false);
        self.phase = PlayerPhase::Over(Shutdown::begin(now, end, self.runner.is_stalled()));
        self.runner.stop(now);
        self.stop_recovery(now);
        self.common.hang_up(now);
        let goodbye = ControlMessage::Goodbye(Goodbye {
            ending,
            match_number: self.roster.view().match_number,
            log_size: self.runner.logs().log().len(),
            successor: self.roster.successor(),
        });
        for link in self.members.playing_on() {
            self.common.endpoint.link_mut(link).send_control(now, &goodbye);
        }
        for (_, link) in self.members.live() {
            self.common.endpoint.link_mut(link).set_activity(now, Activity::Idle);
        }
    }

    /// Once the members have our goodbye, or at once unless it `may_wait`, settles which frames count.
    /// Then the spectators get theirs, and the game is told of the end.
    pub(super) fn continue_shutdown(&mut self, now: Time, may_wait: bool) {
        let PlayerPhase::Over(mut shutdown) = self.phase else { return };
        if shutdown.has_result() {
            shutdown.handle_delivered(now, self.common.delivered_to_spectators(&self.spectators));
        } else if !may_wait || !self.owes_members() || shutdown.is_overdue(now) {
            shutdown.set_result(self.agreed_frames(now));
            self.publish_result(now, shutdown.end());
            if self.owes_spectators() {
                shutdown.extend(now);
            }
        }
        let waits = may_wait && self.has_undelivered();
        self.phase = PlayerPhase::Over(self.common.continue_shutdown(now, shutdown, waits));
    }

    /// Cuts the match down to its agreed frames, for the game, the recording and the spectators.
    fn publish_result(&mut self, now: Time, end: End) {
        match &mut self.catch_up {
            Some(catch_up) => catch_up.playback.player.truncate(Frame(end.agreed_frames)),
            None => self.runner.truncate(Frame(end.agreed_frames)),
        }
        self.common.output.report_end(end.agreed_frames, Some(end.ending()));
        self.common.part_from_spectators(now, &self.spectators, end.ending());
    }

    /// Whether any peer may still be waiting for our last input or our goodbye.
    pub fn has_undelivered(&self) -> bool {
        self.owes_members() || self.owes_spectators()
    }

    fn owes_members(&self) -> bool {
        let log_size = self.runner.logs().log().len();
        self.members
            .playing_on()
            .any(|link| !self.common.endpoint.link(link).is_delivered(log_size))
    }

    pub fn owes_spectators(&self) -> bool {
        self.common.owes_spectators(&self.spectators)
    }
}
