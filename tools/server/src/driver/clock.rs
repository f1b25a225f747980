//! The time since the Unix epoch, which never goes back.

use std::time::{Duration, Instant, SystemTime};

/// Well within the clock skew that an outside relay's credentials tolerate.
const TOLERATED_LAG: Duration = Duration::from_secs(300);

pub struct Clock {
    started: Instant,
    started_since_epoch: Duration,
}

fn wall_time() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}

impl Clock {
    pub fn start() -> Self {
        Self { started: Instant::now(), started_since_epoch: wall_time() }
    }

    pub fn now(&self) -> Duration {
        self.started_since_epoch + self.started.elapsed()
    }

    /// Follows a large forward jump of the wall clock, as when NTP sets it after the server
    /// started.
    pub fn catch_up(&mut self) {
        let lag = wall_time().saturating_sub(self.now());
        if lag > TOLERATED_LAG {
            self.started_since_epoch += lag;
        }
    }
}
