//! When a link next sends.

use crate::units::{Micros, Time};

/// On a lossy link each input is sent again this often, this far apart.
pub const REPEATS: u8 = 2;
pub const REPEAT_GAP: Micros = Micros::from_ms(3);

const PROBE_GAP: Micros = Micros::from_ms(10);
const LOBBY_GAP: Micros = Micros::from_ms(50);
const KEEPALIVE_GAP: Micros = Micros::from_ms(100);
const RESEND_GAP: Micros = Micros(16_667);
/// Silence after which resending slows down.
const OUTAGE: Micros = Micros::from_ms(1000);

/// What the session is doing, as far as it bears on sending.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Activity {
    /// In the lobby, timing the link.
    Measuring,
    /// In the lobby, or parting.
    Idle,
    Playing,
    Stalled,
    /// To or from a spectator, who is in no hurry.
    Streaming,
    /// The session is over.
    Silent,
}

/// The state of the link after a send.
pub struct Situation {
    pub activity: Activity,
    pub unacknowledged: bool,
    pub lossy: bool,
    pub silence: Micros,
    pub round_trip: Micros,
    pub ride_along_limit: Micros,
}

pub fn gap_until_next_send(link: &Situation) -> Micros {
    let idle = match link.activity {
        Activity::Measuring if link.silence < OUTAGE => return PROBE_GAP,
        Activity::Streaming => return KEEPALIVE_GAP,
        Activity::Silent => return Micros::FOREVER,
        Activity::Idle => LOBBY_GAP,
        _ => KEEPALIVE_GAP,
    };
    if !link.unacknowledged {
        return idle;
    }
    if link.silence >= OUTAGE {
        // Still often enough for play to resume within a round trip of the link's return.
        return (link.round_trip / 2).clamp(RESEND_GAP, idle);
    }
    match link.activity {
        Activity::Playing => link.ride_along_limit,
        _ if link.lossy => RESEND_GAP / i64::from(1 + REPEATS),
        _ => RESEND_GAP,
    }
}

/// How long a resend or an ack waits for the next input to carry it, even from a game that looks
/// in only every other tick.
pub fn ride_along_limit(period: Micros) -> Micros {
    (period * 5 / 2).max(RESEND_GAP * 5 / 2).min(KEEPALIVE_GAP)
}

/// Reports cost eight bytes, so in a match only some datagrams carry one.
pub fn next_report(now: Time, activity: Activity) -> Time {
    match activity {
        Activity::Playing | Activity::Stalled => now + Micros::from_ms(120),
        _ => now,
    }
}
