//! Whether two guests talk directly or through the host.

use super::Route;
use crate::units::{Micros, Time};

/// Three keepalives: a direct path that is quiet for longer is given up until it shows life.
const LAPSE: Micros = Micros::from_ms(350);
const PROBE_GAP: Micros = Micros::from_ms(100);

pub struct GuestPath {
    /// Where the other guest may be reached directly.
    pub direct: Option<Route>,
    heard_directly_at: Time,
    /// When it last said that it hears us directly.
    confirmed_at: Time,
    probe_at: Time,
    /// Whether the last datagram out, and the last one in, went directly.
    in_use: [bool; 2],
    switches: u8,
}

impl GuestPath {
    pub fn new(direct: Option<Route>) -> Self {
        let never_yet = Time::LONG_AGO;
        Self {
            direct,
            heard_directly_at: never_yet,
            confirmed_at: never_yet,
            probe_at: never_yet,
            in_use: [false; 2],
            switches: 0,
        }
    }

    /// An authentic datagram has come by `route`, even if it is only a copy of another.
    pub fn hear(&mut self, now: Time, route: &Route) {
        if !matches!(route, Route::Via(_)) {
            (self.direct, self.heard_directly_at) = (Some(*route), now);
        }
    }

    /// Notes the way that a datagram took. True if that is a switch that makes the timing so far
    /// worthless; after a few, the path is just unsteady, and is measured as it is.
    pub fn note_use(&mut self, inbound: bool, route: &Route) -> bool {
        let direct = !matches!(route, Route::Via(_));
        let switched = std::mem::replace(&mut self.in_use[usize::from(inbound)], direct) != direct;
        self.switches = self.switches.saturating_add(switched.into());
        switched && self.switches <= 8
    }

    pub fn confirm(&mut self, now: Time) {
        self.confirmed_at = now;
    }

    pub fn hears_directly(&self, now: Time) -> bool {
        now - self.heard_directly_at < LAPSE
    }

    /// The direct route, if it is known to work.
    pub fn proven(&self, now: Time) -> Option<Route> {
        self.direct.filter(|_| now - self.confirmed_at < LAPSE)
    }

    /// Where to send a copy of a forwarded datagram, if it is time to try the direct way again.
    /// A copy has the same sequence number, so losing it does not make the link look lossy.
    pub fn probe(&mut self, now: Time) -> Option<Route> {
        let route = self.direct.filter(|_| now >= self.probe_at)?;
        self.probe_at = now + PROBE_GAP;
        Some(route)
    }
}
