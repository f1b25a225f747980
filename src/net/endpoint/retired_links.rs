//! Links that the session is done with. They are kept for a while, to deliver their goodbye.

use std::collections::VecDeque;

use super::LinkId;
use crate::common::units::{Micros, Time};

/// How long a retired link resends its goodbye and unacknowledged input by itself.
pub const GOODBYE_TIME: Micros = Micros::from_ms(1000);
/// Until then it still answers, so that a peer that comes back learns why it was dropped.
pub const ANSWERING_TIME: Micros = Micros::from_ms(120_000);
pub const MAX_RETIRED: usize = 16;

/// Oldest first, with the time when each was retired.
pub struct RetiredLinks(VecDeque<(LinkId, Time)>);

impl RetiredLinks {
    pub fn new() -> Self {
        Self(VecDeque::with_capacity(MAX_RETIRED))
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Returns the link to remove to make room, if any.
    #[must_use]
    pub fn add(&mut self, now: Time, link: LinkId) -> Option<LinkId> {
        let evicted = if self.0.len() == MAX_RETIRED { self.0.pop_front() } else { None };
        self.0.push_back((link, now));
        evicted.map(|(link, _)| link)
    }

    /// The links that are only to answer from now on.
    pub fn silent(&self, now: Time) -> impl Iterator<Item = LinkId> {
        self.0.iter().filter(move |(_, since)| now - *since > GOODBYE_TIME).map(|(link, _)| *link)
    }

    /// The next link to remove for good.
    pub fn poll_expired(&mut self, now: Time) -> Option<LinkId> {
        self.0.front().filter(|(_, since)| now - *since > ANSWERING_TIME)?;
        self.0.pop_front().map(|(link, _)| link)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_oldest_link_makes_room_and_the_rest_expire() {
        let mut retired = RetiredLinks::new();
        let evicted = (0..=MAX_RETIRED as u64).filter_map(|id| retired.add(Time(0), LinkId(id)));
        assert_eq!(evicted.collect::<Vec<_>>(), [LinkId(0)]);
        assert_eq!(retired.silent(Time(1) + GOODBYE_TIME).count(), MAX_RETIRED);
        assert_eq!(retired.poll_expired(Time(0) + ANSWERING_TIME), None);
        assert_eq!(retired.poll_expired(Time(1) + ANSWERING_TIME), Some(LinkId(1)));
    }
}
