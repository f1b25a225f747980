//! The hub's own game plays as a guest's does, but its two streams are copied and not sent.

use super::{HAS_HISTORY, Hub};
use crate::api::error::Error;
use crate::api::event::{EndReason, Event};
use crate::common::ids::Frame;
use crate::common::units::Time;
use crate::format::wire::hub::Feedback;
use crate::lockstep::timeline::no_match_to_finish;
use crate::session::hub::{HubRole, LocalPeer};

pub struct OwnGame {
    /// A hub with no seats may never step, and then reads nothing but each match's opening.
    pub is_stepping: bool,
    /// How much of the history it has been given.
    fed: u64,
}

impl OwnGame {
    pub fn new(is_stepping: bool) -> Self {
        Self { is_stepping, fed: 0 }
    }
}

impl Hub {
    /// The last frame that a game names which does not step, if it is news.
    pub fn name_last_frame(&self, last_frame: Frame) -> Result<Option<Frame>, Error> {
        if self.sequencer.timeline().opening().is_none() {
            return Err(no_match_to_finish());
        }
        Ok(self.is_in_match().then_some(last_frame))
    }

    /// The history has the opening of a match at `offset`.
    pub(super) fn start_own_game(&mut self, now: Time, offset: u64, first_tick: Time) {
        self.own_game.fed = offset;
        self.local.game.restart_stream(now, 0);
        self.copy_history();
        let LocalPeer { game, common, .. } = &mut self.local;
        game.review(now, &mut common.output);
        game.playout.set_anchor(Frame::ZERO, first_tick);
        game.review(now, &mut common.output);
        let delay =
            if game.log.seats().is_empty() { 0 } else { game.playout.delay().whole_frames() };
        common.output.notify(Event::MatchStarted(delay));
        self.read_own_log();
    }

    pub(super) fn feed_own_game(&mut self, now: Time) {
        if !self.is_stepping() || !self.local.game.is_in_match() {
            return;
        } else if !self.history().keeps(self.own_game.fed) {
            return self.end(now, self.local.own_ending(EndReason::HistoryLost), None);
        }
        self.copy_history();
        let LocalPeer { game, common, .. } = &mut self.local;
        if self.sequencer.next() > Frame::ZERO {
            game.playout.set_anchor(self.sequencer.next().previous(), self.sequencer.closed_at());
        }
        game.review(now, &mut common.output);
    }

    pub(super) fn read_own_log(&mut self) {
        let (Some(me), log) = (self.local.seats.local().holder(), &mut self.local.game.log) else {
            return;
        };
        let queue = self.sequencer.queue_mut(me);
        let size = log.ring().len().min(queue.inbox.limit()) - queue.inbox.received();
        for part in log.ring().parts(queue.inbox.received(), size as usize) {
            queue.inbox.put(queue.inbox.received(), part);
        }
        log.handle_ack(queue.inbox.received());
        log.handle_feedback(&Feedback {
            match_number: queue.match_number(),
            commands_played: queue.commands_played(),
            ..Feedback::default()
        });
        self.read_log(me).expect("our own log is sound");
    }

    fn copy_history(&mut self) {
        let history = self.local.common.output.history_mut().expect(HAS_HISTORY);
        let player = &mut self.local.game.frames.playback.player;
        let size = (history.flush() - self.own_game.fed).min(player.make_room() as u64);
        if size > 0 {
            player.extend(history.ring().parts(self.own_game.fed, size as usize));
        }
        self.own_game.fed += size;
    }
}
