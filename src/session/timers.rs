//! When timeouts are next checked, and whether this process has been running until now.

use crate::common::units::{Micros, Time};
/// Timeouts are hundreds of milliseconds long, so they are checked this often rather than exactly.
const CHECK_INTERVAL: Micros = Micros::from_ms(50);
/// While peers are connecting and measuring, a user is waiting for it.
const BUSY_CHECK_INTERVAL: Micros = Micros::from_ms(10);
/// Timers this overdue, and more than two ticks, mean that the process was paused.
const SHORTEST_PAUSE: Micros = Micros::from_ms(100);
/// The datagrams that piled up during a pause are handed over within this long.
const BACKLOG_TIME: Micros = Micros::from_ms(2);
/// A game that pauses this many times in a row is just that slow, and is measured as it is.
const HABITUAL_PAUSES: u32 = 10;

pub struct Timers {
    due: Time,
    shortest_pause: Micros,
    backlog_until: Time,
    pauses_in_a_row: u32,
    last_pause: Time,
}

impl Timers {
    pub fn new(period: Micros) -> Self {
        Self {
            due: Time::NEVER,
            shortest_pause: SHORTEST_PAUSE.max(period * 2),
            backlog_until: Time::LONG_AGO,
            pauses_in_a_row: 0,
            last_pause: Time::LONG_AGO,
        }
    }

    pub fn due(&self) -> Time {
        self.due
    }

    pub fn wake(&mut self, now: Time) {
        self.due = self.due.min(now);
    }

    /// They have run early, for something else than the timeouts.
    pub fn postpone_to(&mut self, due: Time) {
        self.due = due;
    }

    pub fn stop(&mut self) {
        self.due = Time::NEVER;
    }

    pub fn restart(&mut self, now: Time, is_busy: bool) {
        self.due = now + if is_busy { BUSY_CHECK_INTERVAL } else { CHECK_INTERVAL };
    }

    /// False if a datagram that is read now may have lain unread for long.
    pub fn is_attentive(&self, now: Time) -> bool {
        now > self.backlog_until
    }

    /// How long the process was paused for, if it has just run again.
    pub fn poll_pause(&mut self, now: Time) -> Option<Micros> {
        let overdue = now - self.due;
        if overdue <= self.shortest_pause {
            return None;
        }
        let is_in_a_row = self.due - self.last_pause < SHORTEST_PAUSE;
        self.pauses_in_a_row = if is_in_a_row { self.pauses_in_a_row.saturating_add(1) } else { 1 };
        self.due = now;
        self.last_pause = now;
        if self.pauses_in_a_row >= HABITUAL_PAUSES {
            return None;
        }
        self.backlog_until = now + BACKLOG_TIME;
        Some(overdue)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pause_is_discounted_unless_the_game_is_always_that_slow() {
        let (mut timers, mut now) = (Timers::new(Micros::from_ms(16)), Time(0));
        let pauses = [(); HABITUAL_PAUSES as usize].map(|()| {
            timers.restart(now, false);
            now += Micros::from_ms(250);
            timers.poll_pause(now)
        });
        assert_eq!(pauses[8..], [Some(Micros::from_ms(200)), None]);
    }
}
