//! How often STUN, TURN and room servers are asked what has changed.

use super::{KEEPALIVE_GAP, RETRY_GAP};
use crate::common::units::{Micros, Time};

/// Fast polling is unlikely to fix an outage that lasts longer than this.
const FAST_POLL_TIME: Micros = Micros::from_ms(20_000);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum PollRate {
    /// Only keepalives.
    Idle,
    /// A player is waiting to connect, or for a silent link.
    Fast,
    /// A link has been silent for long.
    Slow,
}

impl PollRate {
    pub fn new(now: Time, link_silent_since: Option<Time>) -> Self {
        match link_silent_since {
            None => Self::Idle,
            Some(since) if now - since < FAST_POLL_TIME => Self::Fast,
            Some(_) => Self::Slow,
        }
    }

    pub fn gap(self) -> Micros {
        match self {
            Self::Idle => KEEPALIVE_GAP,
            Self::Fast => RETRY_GAP,
            Self::Slow => RETRY_GAP * 8,
        }
    }
}
