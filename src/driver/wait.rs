//! Blocking waits. None holds the lock while it sleeps.

use std::time::{Duration, Instant};

use super::inner::Inner;
use super::{Session, thread};
use crate::api::config::Clock;
use crate::common::units::Time;
use crate::session::Core;

/// Longer timeouts are cut to this, to stay clear of overflow in any clock.
const MAX_WAIT: Duration = Duration::from_secs(365 * 24 * 3600);

/// Whether a wait is over.
pub enum WaitStatus {
    Done,
    /// Look again then, or as soon as anything happens.
    Until(Time),
}

impl Session {
    /// Sleeps until the game has something to do: the missing input of a stall is in, a tick is
    /// due under library pacing, or the match starts or ends. False if the timeout came first.
    pub fn wait_for_frame(&self, timeout: Duration) -> bool {
        self.wait(timeout, |inner, now| match inner.core.game_deadline(now) {
            due if due <= now => WaitStatus::Done,
            due => WaitStatus::Until(due),
        })
    }

    pub(super) fn wait_while(&self, timeout: Duration, test: impl Fn(&mut Core) -> bool) {
        self.wait(timeout, |inner, _| {
            if test(&mut inner.core) { WaitStatus::Until(Time::NEVER) } else { WaitStatus::Done }
        });
    }

    /// Whether time passes for the session while it waits.
    pub(super) fn has_system_clock(&self) -> bool {
        self.shared.with_core(|core, _| core.config().clock == Clock::System)
    }

    pub(super) fn wait(
        &self,
        timeout: Duration,
        mut check: impl FnMut(&mut Inner, Time) -> WaitStatus,
    ) -> bool {
        let deadline = Instant::now() + timeout.min(MAX_WAIT);
        let mut inner = self.shared.inner.lock();
        loop {
            let now = inner.clock.now();
            let WaitStatus::Until(due) = check(&mut inner, now) else { return true };
            let left = deadline.saturating_duration_since(Instant::now());
            if left.is_zero() {
                return false;
            }
            let sleep_time = inner.clock.real_time_until(due).min(left);
            match &self.shared.udp {
                Some(udp) if self.thread.is_none() && !inner.waiter_polls_socket => {
                    inner.waiter_polls_socket = true;
                    thread::serve_once(&mut inner, udp, &self.alarm, sleep_time);
                    inner.waiter_polls_socket = false;
                    self.shared.changed.notify_all();
                }
                _ => {
                    self.alarm.wake_within(sleep_time);
                    self.shared.changed.wait_for(&mut inner, sleep_time);
                }
            }
        }
    }
}
