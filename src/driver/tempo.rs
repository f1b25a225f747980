//! Pausing a match, and changing its speed.

use super::Session;
use crate::api::error::Error;
use crate::session::Sent;

impl Session {
    /// Pauses the match after the input delay, on the same frame for all, or resumes it, whoever
    /// paused it. While it is paused, steps are not ready and pushes are ignored. It requires
    /// [`Config::allow_pause`](crate::Config::allow_pause) on the host.
    pub fn set_paused(&self, paused: bool) -> Result<Sent, Error> {
        self.shared.update(|inner, now| inner.core.set_paused(now, paused))
    }

    /// Sets the speed after the input delay, on the same frame for all: 25 to 400 percent of the
    /// tick rate, until the match ends. A game that paces itself has to follow
    /// [`Stats::speed_percent`](crate::Stats::speed_percent). It requires
    /// [`Config::allow_speed`](crate::Config::allow_speed) on the host.
    pub fn set_speed(&self, percent: u32) -> Result<Sent, Error> {
        self.shared.update(|inner, now| inner.core.set_speed(now, percent))
    }
}
