//! Keeps callers that are refused, ten times a second each, from flooding the game with events.

use crate::api::event::{Event, Mismatch};
use crate::common::units::{Micros, Time};
use crate::format::wire::Route;

/// At most this many are reported in this long, and each caller only once.
const BURST: usize = 4;
const MEMORY: Micros = Micros::from_ms(5000);

#[derive(Default)]
pub struct RefusalEventThrottle {
    recent: [Option<(Time, Route, Mismatch)>; BURST],
}

impl RefusalEventThrottle {
    #[must_use]
    pub fn report(&mut self, now: Time, route: Route, why: Mismatch) -> Option<Event> {
        for refusal in &mut self.recent {
            refusal.take_if(|(at, ..)| now - *at >= MEMORY);
        }
        if self.recent.iter().flatten().any(|(_, known, was)| (*known, *was) == (route, why)) {
            return None;
        }
        *self.recent.iter_mut().find(|refusal| refusal.is_none())? = Some((now, route, why));
        Some(Event::Refused(why))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::api::event::Denial;

    #[test]
    fn a_caller_is_reported_once_and_a_crowd_only_in_part() {
        let mut limiter = RefusalEventThrottle::default();
        let mut reported = |ms: i64, routes: &[u64]| {
            let why = Denial::UnderWay.into();
            let report =
                |it: &&u64| limiter.report(Time(ms * 1000), Route::External(**it), why).is_some();
            routes.iter().filter(report).count()
        };
        assert_eq!(reported(0, &[1, 1, 1]), 1);
        assert_eq!(reported(100, &[1, 2, 3, 4, 5, 6]), 3);
        assert_eq!(reported(5000, &[1, 2]), 1);
    }
}
