//! The session's time, counted from when it began.

use std::time::{Duration, Instant};

use crate::api::config;
use crate::api::error::Error;
use crate::common::units::{Micros, Time};

pub enum SessionClock {
    System {
        origin: Instant,
    },
    /// The first time set is the origin, so any will do.
    Manual {
        origin_us: Option<u64>,
        now: Time,
    },
}

impl SessionClock {
    pub fn new(kind: config::Clock) -> Self {
        match kind {
            config::Clock::System => Self::System { origin: Instant::now() },
            config::Clock::Manual => Self::Manual { origin_us: None, now: Time::default() },
        }
    }

    #[inline]
    pub fn now(&self) -> Time {
        match self {
            Self::System { origin } => Time::default() + Micros::from(origin.elapsed()),
            Self::Manual { now, .. } => *now,
        }
    }

    pub fn set_us(&mut self, time_us: u64) -> Result<(), Error> {
        let Self::Manual { origin_us, now } = self else {
            return Err(Error::state("the clock is the system's; choose the manual clock"));
        };
        match time_us.checked_sub(*origin_us.get_or_insert(time_us)) {
            Some(elapsed) if elapsed > 1 << 50 => {
                Err(Error::argument("the time is 35 years after the first; use microseconds"))
            }
            Some(elapsed) if elapsed as i64 >= now.0 => {
                *now = Time(elapsed as i64);
                Ok(())
            }
            _ => Err(Error::argument("the time went backwards; use a monotonic clock")),
        }
    }

    /// How long to sleep to wake at `deadline`. No sleep brings a manual clock any nearer.
    pub fn real_time_until(&self, deadline: Time) -> Duration {
        match self {
            Self::System { .. } => (deadline - self.now()).into(),
            Self::Manual { .. } => Duration::MAX,
        }
    }
}
