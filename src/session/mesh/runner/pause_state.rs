//! Why a match stands still on purpose. Unlike a stall, that is nobody's fault and has no timeout.

use crate::common::units::Time;
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PauseState {
    None,
    /// For as long as a pause stands, and at least until this time.
    Paused(Time),
    /// Our game is about to be given another's state.
    ForRepair,
}

impl PauseState {
    pub fn after(self, now: Time, is_paused: bool) -> Self {
        match self {
            Self::None if is_paused => Self::Paused(now),
            _ if now >= self.ends_at(is_paused) => Self::None,
            _ => self,
        }
    }

    /// When it ends, unless a datagram or a call changes that.
    pub fn ends_at(self, is_paused: bool) -> Time {
        match self {
            Self::None => Time::LONG_AGO,
            Self::Paused(until) if !is_paused => until,
            Self::Paused(_) | Self::ForRepair => Time::NEVER,
        }
    }

    pub fn extend_pause(&mut self, until: Time) {
        if let Self::Paused(_) = self {
            *self = Self::Paused(until);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pause_that_has_been_lifted_lasts_until_the_others_can_have_heard() {
        let mut halt = PauseState::None.after(Time(0), true);
        halt.extend_pause(Time(30));
        assert_eq!([29, 30].map(|now| halt.after(Time(now), false)), [halt, PauseState::None]);
        assert_eq!(PauseState::ForRepair.after(Time(99), false), PauseState::ForRepair);
    }
}
