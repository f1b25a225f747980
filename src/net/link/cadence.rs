//! When a link next sends.

use crate::common::units::{Micros, Time};

/// On a lossy link each input is sent again this often, this far apart.
const REPEATS: u8 = 2;
const REPEAT_GAP: Micros = Micros::from_ms(3);
/// The time to allow for a lost input to be repaired by its repeats.
pub const REPAIR_TIME: Micros = Micros(REPEAT_GAP.0 * REPEATS as i64);

/// An endpoint times its links at about this pace between them, and none faster than play sends.
const MEASURING_GAP: Micros = Micros::from_ms(10);
const SLOWEST_MEASURING_GAP: Micros = Micros::from_ms(40);
const LOBBY_GAP: Micros = Micros::from_ms(50);
const KEEPALIVE_GAP: Micros = Micros::from_ms(100);
const RESEND_GAP: Micros = Micros(16_667);
const ACK_WAIT: Micros = Micros::from_ms(5);
/// The longest that an ack waits to be piggybacked at a usual tick rate.
pub const MAX_ACK_DELAY: Micros = Micros::from_ms(45);
/// The least gap between resends of control messages, outside a match.
const CONTROL_GAP: Micros = Micros::from_ms(30);
/// Reports cost eight bytes, so in a match only some datagrams carry one.
const REPORT_GAP: Micros = Micros::from_ms(120);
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
    /// To or from a spectator, where latency does not matter.
    Streaming,
    /// The link only answers, so that a peer that still calls gets its acks and our goodbye.
    Silent,
}

/// The state of the link.
pub struct LinkConditions {
    pub unacknowledged: bool,
    pub lossy: bool,
    /// The uplink or the path has a queue, so repeats are suspended.
    pub congested: bool,
    /// How many links share the uplink, this one included.
    pub sharers: u8,
    /// It goes through the room's server, until it has found a path of its own.
    pub signalled: bool,
    pub silence: Micros,
    pub round_trip: Micros,
}

/// What a datagram carried of the log.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Carried {
    Nothing,
    /// All that is unacknowledged.
    Everything,
    /// Part of a backlog, with more to follow at once.
    PartOfBurst,
    EndOfBurst,
}

pub struct Cadence {
    activity: Activity,
    period: Micros,
    /// How long a resend or an ack waits for the next input to carry it, even from a game that
    /// polls only every other tick.
    piggyback_wait: Micros,
    last_sent: Time,
    send_at: Time,
    report_at: Time,
    repeats_left: u8,
}

impl Cadence {
    pub fn new(now: Time, period: Micros) -> Self {
        Self {
            activity: Activity::Measuring,
            period,
            piggyback_wait: (period * 5 / 2).max(RESEND_GAP * 5 / 2).min(KEEPALIVE_GAP),
            last_sent: now,
            send_at: now,
            report_at: now,
            repeats_left: 0,
        }
    }

    pub fn activity(&self) -> Activity {
        self.activity
    }

    pub fn deadline(&self) -> Time {
        self.send_at
    }

    pub fn set_activity(&mut self, activity: Activity, link: &LinkConditions) {
        self.activity = activity;
        match activity {
            Activity::Silent => self.send_at = Time::NEVER,
            _ => self.send_by(self.last_sent + self.gap(link)),
        }
    }

    pub fn send_by(&mut self, time: Time) {
        self.send_at = self.send_at.min(time);
    }

    pub fn handle_new_input(&mut self, now: Time, lossy: bool) {
        self.repeats_left = if lossy { REPEATS } else { 0 };
        self.send_by(now);
    }

    /// The new input is large, so it is repeated only once between ticks. More would queue in front of
    /// the next, which carries its last copy.
    pub fn limit_repeats(&mut self) {
        self.repeats_left = self.repeats_left.min(1);
    }

    /// Something has come that wants an answer.
    pub fn owe_answer(&mut self, now: Time) {
        self.send_by(now + if self.in_match() { self.piggyback_wait } else { ACK_WAIT });
    }

    /// Whether the datagram that is leaving carries a report.
    pub fn take_report(&mut self, now: Time) -> bool {
        let due = now >= self.report_at || !self.in_match();
        if due && self.in_match() {
            self.report_at = now + REPORT_GAP;
        }
        due
    }

    /// How long after control was last sent it may be sent again.
    pub fn control_gap(&self, link: &LinkConditions) -> Micros {
        if link.congested {
            KEEPALIVE_GAP
        } else if self.in_match() {
            Micros::ZERO
        } else if link.lossy {
            CONTROL_GAP
        } else {
            link.round_trip + CONTROL_GAP
        }
    }

    #[inline]
    pub fn handle_sent(&mut self, now: Time, carried: Carried, link: &LinkConditions) {
        self.last_sent = now;
        self.send_at = match carried {
            Carried::PartOfBurst => now,
            // Repeating whole bursts would flood a link that is short of room already.
            Carried::EndOfBurst => now + self.gap(link).max(self.period),
            Carried::Everything if self.repeats_left > 0 => {
                self.repeats_left -= 1;
                now + REPEAT_GAP
            }
            // Links send at the same instants, as they do for input, so that their queueing behind
            // each other on a slow uplink is measured too.
            _ if self.activity == Activity::Measuring => {
                let gap = self.gap(link);
                now + gap - Micros(now.0.rem_euclid(gap.0))
            }
            Carried::Everything | Carried::Nothing => now + self.gap(link),
        };
    }

    fn in_match(&self) -> bool {
        matches!(self.activity, Activity::Playing | Activity::Stalled)
    }

    #[inline]
    fn gap(&self, link: &LinkConditions) -> Micros {
        let idle = match self.activity {
            _ if link.signalled && self.activity != Activity::Silent => return KEEPALIVE_GAP,
            Activity::Measuring if link.silence < OUTAGE => {
                let gap =
                    if link.congested { LOBBY_GAP } else { MEASURING_GAP * link.sharers.into() };
                return gap.clamp(RESEND_GAP, SLOWEST_MEASURING_GAP);
            }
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
        match self.activity {
            Activity::Playing => self.piggyback_wait,
            _ if link.congested => self.piggyback_wait,
            Activity::Idle if link.sharers > 2 => LOBBY_GAP,
            _ if link.lossy => RESEND_GAP / i64::from(1 + REPEATS),
            _ => RESEND_GAP,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The first gaps between datagrams after one input, which is never acknowledged.
    fn gaps_us(activity: Activity, lossy: bool) -> [i64; 3] {
        let link = LinkConditions {
            signalled: false,
            unacknowledged: true,
            lossy,
            congested: false,
            sharers: 1,
            silence: Micros(0),
            round_trip: Micros(0),
        };
        let mut cadence = Cadence::new(Time(0), Micros(20_000));
        cadence.set_activity(activity, &link);
        cadence.handle_new_input(Time(0), lossy);
        [(); 3].map(|()| {
            let now = cadence.deadline();
            cadence.handle_sent(now, Carried::Everything, &link);
            (cadence.deadline() - now).0
        })
    }

    #[test]
    fn input_is_repeated_twice_on_a_lossy_link_and_else_waits_for_the_next() {
        assert_eq!(gaps_us(Activity::Playing, true), [3000, 3000, 50_000]);
        assert_eq!(gaps_us(Activity::Playing, false), [50_000; 3]);
    }

    #[test]
    fn a_stall_resends_every_frame() {
        assert_eq!(gaps_us(Activity::Stalled, false), [16_667; 3]);
    }
}
