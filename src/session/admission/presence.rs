//! Tells whether a member is still there, when a caller claims to be its new session.

use crate::common::units::{Micros, Time};

/// A member that is silent for this long may be replaced by its user's new session.
pub const REPLACEABLE_AFTER: Micros = Micros::from_ms(1000);
/// What a member sent just before it crashed comes at most this long after its new session's hello.
const LAST_DATAGRAM_DELAY: Micros = Micros::from_ms(200);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Presence {
    Heard,
    /// It is too early to tell.
    Unknown,
    Silent,
}

/// For one member.
pub struct PresenceCheck {
    /// The token of the last caller that made the claim, and when it first did.
    caller: u64,
    since: Time,
}

impl PresenceCheck {
    pub fn new() -> Self {
        Self { caller: 0, since: Time::LONG_AGO }
    }

    pub fn handle_claim(&mut self, now: Time, caller: u64, last_heard: Time) -> Presence {
        // The member may have crashed since it was heard for an earlier caller.
        if self.caller != caller || now - self.since > REPLACEABLE_AFTER * 2 {
            *self = Self { caller, since: now };
        }
        if now - last_heard >= REPLACEABLE_AFTER {
            Presence::Silent
        } else if last_heard <= self.since + LAST_DATAGRAM_DELAY {
            Presence::Unknown
        } else {
            Presence::Heard
        }
    }
}
