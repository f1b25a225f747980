//! When deadlines are next checked, and whether anyone was looking in until now.

use crate::common::units::{Micros, Time};
use crate::net::endpoint::Endpoint;
use crate::net::link::Arrival;

/// Deadlines are hundreds of milliseconds long, so they are checked this often rather than exactly.
const CHECK_GAP: Micros = Micros::from_ms(50);
/// While peers are connecting and measuring, a player is waiting for it.
const BUSY_CHECK_GAP: Micros = Micros::from_ms(10);
/// Timers this overdue, and more than two ticks, mean that nobody was looking in.
const ABSENCE: Micros = Micros::from_ms(100);
/// What piled up during an absence is handed over within this long.
const BACKLOG_TIME: Micros = Micros::from_ms(2);
/// A game that is absent this many times in a row is just that slow, and is measured as it is.
const HABITUAL_ABSENCES: u32 = 10;

pub struct Timers {
    due: Time,
    absence: Micros,
    untimed_until: Time,
    absences: u32,
    last_absence: Time,
}

impl Timers {
    pub fn new(period: Micros) -> Self {
        Self {
            due: Time::NEVER,
            absence: ABSENCE.max(period * 2),
            untimed_until: Time::LONG_AGO,
            absences: 0,
            last_absence: Time::LONG_AGO,
        }
    }

    pub fn due(&self) -> Time {
        self.due
    }

    pub fn wake(&mut self, now: Time) {
        self.due = self.due.min(now);
    }

    pub fn stop(&mut self) {
        self.due = Time::NEVER;
    }

    /// The deadlines are being checked.
    pub fn rewind(&mut self, now: Time, busy: bool, endpoint: &mut Endpoint) {
        self.notice_absence(now, endpoint);
        self.due = now + if busy { BUSY_CHECK_GAP } else { CHECK_GAP };
    }

    /// `age` is how long ago the datagram reached this machine, if that is known.
    pub fn arrival(&mut self, now: Time, age: Option<Micros>, endpoint: &mut Endpoint) -> Arrival {
        self.notice_absence(now, endpoint);
        let timed = now > self.untimed_until || age.is_some();
        Arrival { now, at: now - age.unwrap_or_default(), timed }
    }

    fn notice_absence(&mut self, now: Time, endpoint: &mut Endpoint) {
        let overdue = now - self.due;
        if overdue <= self.absence {
            return;
        }
        let in_a_row = self.due - self.last_absence < ABSENCE;
        self.absences = if in_a_row { self.absences.saturating_add(1) } else { 1 };
        self.due = now;
        self.last_absence = now;
        if self.absences < HABITUAL_ABSENCES {
            self.untimed_until = now + BACKLOG_TIME;
            endpoint.links_mut().for_each(|(_, link)| link.excuse_silence(now, overdue));
        }
    }
}
