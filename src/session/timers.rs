//! Everything that happens because time passes.

use std::time::Duration;

use super::outsider::PARTING_TIME;
use super::{Core, Phase};
use crate::event::Event;
use crate::units::{Micros, Time};

/// Deadlines are hundreds of milliseconds long, so they are checked this often rather than exactly.
const CHECK_GAP: Micros = Micros::from_ms(50);
/// While peers are connecting and measuring, a player is waiting for it.
const BUSY_CHECK_GAP: Micros = Micros::from_ms(10);
/// Timers this overdue, and more than two ticks, mean that nobody was looking in.
const ABSENCE: Micros = Micros::from_ms(100);
/// What piled up during an absence is handed over within this long.
const BACKLOG_TIME: Micros = Micros::from_ms(2);
/// A game that is absent this many times in a row is just that slow, and is measured as it is.
const HABITUAL_ABSENCES: u32 = 10;

pub struct Timers {
    pub due: Time,
    untimed_until: Time,
    absences: u32,
    last_absence: Time,
}

impl Timers {
    pub fn new() -> Self {
        let never_yet = Time::LONG_AGO;
        Self { due: Time::NEVER, untimed_until: never_yet, absences: 0, last_absence: never_yet }
    }
}

pub fn has_passed(elapsed: Micros, limit: Option<Duration>) -> bool {
    limit.is_some_and(|limit| elapsed >= limit.into())
}

impl Core {
    /// False just after a time in which datagrams could have lain unread.
    pub(super) fn was_looking(&mut self, now: Time) -> bool {
        let overdue = now - self.timers.due;
        if overdue > ABSENCE && overdue > self.pacer.period() * 2 {
            let in_a_row = self.timers.due - self.timers.last_absence < ABSENCE;
            self.timers.absences =
                if in_a_row { self.timers.absences.saturating_add(1) } else { 1 };
            (self.timers.due, self.timers.last_absence) = (now, now);
            if self.timers.absences < HABITUAL_ABSENCES {
                self.timers.untimed_until = now + BACKLOG_TIME;
                // Our own absence is not their silence.
                for peer in &mut self.peers {
                    peer.link.last_heard = now.min(peer.link.last_heard + overdue);
                }
                self.outsiders.iter_mut().for_each(|outsider| outsider.link.last_heard = now);
            }
        }
        now > self.timers.untimed_until
    }

    #[inline]
    pub fn run_timers(&mut self, now: Time) {
        if now >= self.timers.due {
            self.check_deadlines(now);
        }
    }

    #[inline(never)]
    fn check_deadlines(&mut self, now: Time) {
        self.was_looking(now);
        let gathering = matches!(self.phase, Phase::Connecting { .. } | Phase::Lobby { .. });
        let busy = gathering && !self.status.measured && self.viewer.is_none();
        self.timers.due = now + if busy { BUSY_CHECK_GAP } else { CHECK_GAP };
        if self.is_over() {
            return self.check_parting(now);
        }
        self.connector.run_timers(now);
        self.check_silence(now);
        self.review_peers(now);
        if self.current.vote.is_some() && !self.settled {
            self.relay_logs(now);
        }
        if self.audience.is_some() || !self.outsiders.is_empty() {
            self.review_outsiders(now);
        }
        match self.phase {
            Phase::Created | Phase::Over { .. } => {}
            Phase::Connecting { .. } | Phase::Lobby { .. } => {
                self.settle_if_done(now);
                if let Phase::Connecting { since } = self.phase {
                    self.check_connect_deadlines(now, since);
                }
                self.update_lobby(now);
            }
            Phase::Running => {
                self.announce_slow_game(now);
                self.adapt_delay(now);
                self.update_links(now);
            }
        }
    }

    fn check_silence(&mut self, now: Time) {
        for index in 0..self.peers.len() {
            let peer = &mut self.peers[index];
            if !peer.is_live() {
                if now - peer.gone_at > PARTING_TIME {
                    peer.link.fall_silent();
                }
            } else if peer.goodbye.is_some() {
                self.follow_parting(now, index);
            } else if !peer.interrupted
                && has_passed(now - peer.link.last_heard, self.config.interrupt_timeout)
            {
                peer.interrupted = true;
                self.events.push(Event::PeerInterrupted(peer.id()));
                self.current.stall.iter_mut().for_each(|stall| stall.outage = true);
            }
        }
    }
}
