//! Blocking waits.

use std::time::Duration;

use super::{Session, platform};
use crate::api::config::Clock;
use crate::common::units::Time;
use crate::session::Core;

/// Whether a wait is over.
pub enum WaitStatus {
    Done,
    /// Look again then, or as soon as anything happens.
    Until(Time),
}

impl Session {
    /// Sleeps until the game has something to do: the missing input of a stall is in, a tick is
    /// due under library pacing, or the match starts or ends. False if the timeout came first.
    /// In a browser it never sleeps.
    pub fn wait_for_frame(&self, timeout: Duration) -> bool {
        platform::wait(self, timeout, |inner, now| match inner.core.game_deadline(now) {
            due if due <= now => WaitStatus::Done,
            due => WaitStatus::Until(due),
        })
    }

    pub(super) fn wait_while(&self, timeout: Duration, test: impl Fn(&mut Core) -> bool) {
        platform::wait(self, timeout, |inner, _| {
            if test(&mut inner.core) { WaitStatus::Until(Time::NEVER) } else { WaitStatus::Done }
        });
    }

    /// Whether time passes for the session while it waits.
    pub(super) fn has_system_clock(&self) -> bool {
        self.shared.with_core(|core, _| core.config().clock == Clock::System)
    }
}
