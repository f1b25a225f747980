//! Why a match stands still on purpose. Unlike a stall, that is nobody's fault and has no timeout.

use crate::common::units::Time;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Halt {
    None,
    /// For as long as a pause stands, and at least until then.
    Paused(Time),
    /// Our game is about to be given another's state.
    ForState,
}

impl Halt {
    pub fn after(self, now: Time, is_paused: bool) -> Self {
        match self {
            Self::None if is_paused => Self::Paused(now),
            _ if now >= self.ends_at(is_paused) => Self::None,
            _ => self,
        }
    }

    /// Unless a datagram or a call changes that.
    pub fn ends_at(self, is_paused: bool) -> Time {
        match self {
            Self::None => Time::LONG_AGO,
            Self::Paused(until) if !is_paused => until,
            Self::Paused(_) | Self::ForState => Time::NEVER,
        }
    }

    pub fn extend_pause(&mut self, until: Time) {
        if let Self::Paused(_) = self {
            *self = Self::Paused(until);
        }
    }
}
