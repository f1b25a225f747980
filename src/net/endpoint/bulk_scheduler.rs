//! Shares the uplink's bulk budget among the links, round robin. Spectators' keepalives come out of it
//! too, at the head of each burst.

use super::LinkId;
use super::budget::Budget;
use crate::common::hash::split_mix;
use crate::common::units::{Micros, Time};
use crate::net::link::BulkAllowance;

/// The IPv4 and UDP headers, which count against the budget too.
const HEADER_SIZE: usize = 28;

/// A keepalive that has waited this long goes before the rest.
const KEEPALIVE_OVERDUE_AFTER: Micros = Micros::from_ms(100);

/// Permission for one link to send one datagram.
#[derive(Clone, Copy)]
pub struct BulkTurn {
    pub link: LinkId,
    pub is_keepalive: bool,
    /// The bytes that are left of the burst, headers included.
    credit: usize,
    /// Set if this turn begins a burst: when the next will begin at the latest.
    pub next_burst_at: Option<Time>,
}

impl BulkTurn {
    pub fn max_size(&self) -> usize {
        self.credit - HEADER_SIZE
    }
}

pub struct BulkScheduler {
    budget: Budget,
    last_sender: LinkId,
    /// Counts the keepalives, to shuffle them.
    keepalives: u64,
    /// The bursts that have begun since bulk was last sent.
    bursts_without_bulk: u32,
}

impl BulkScheduler {
    pub fn new(period: Micros) -> Self {
        Self {
            budget: Budget::new(period),
            last_sender: LinkId(0),
            keepalives: 0,
            bursts_without_bulk: 0,
        }
    }

    /// For telling it of input, queues, echoes and other traffic.
    pub fn budget_mut(&mut self) -> &mut Budget {
        &mut self.budget
    }

    /// When bulk may next be sent.
    pub fn deadline(&self) -> Time {
        self.budget.deadline()
    }

    /// Picks the next link to send, if the budget allows any. `keepalives` are the links that are due
    /// one, each with when it fell due, and `bulk` those that have bulk ready.
    pub fn poll_turn(
        &mut self,
        now: Time,
        keepalives: impl Iterator<Item = (LinkId, Time)>,
        bulk: impl Iterator<Item = LinkId>,
    ) -> Option<BulkTurn> {
        // Each has to lead a burst now and then, since queueing is measured against its quickest.
        let keepalive = keepalives.min_by_key(|(id, due)| {
            (now - *due < KEEPALIVE_OVERDUE_AFTER, split_mix(id.0 ^ self.keepalives << 32))
        });
        let bulk = bulk.min_by_key(|id| (*id <= self.last_sender, *id));
        if keepalive.is_none() && bulk.is_none() {
            self.budget.end_burst();
            return None;
        }
        let mut credit = self.budget.poll_credit(now)?;
        let next_burst_at = self.budget.poll_new_burst();
        self.bursts_without_bulk =
            self.bursts_without_bulk.saturating_add(next_burst_at.is_some().into());
        // Bulk measures the link, so then nothing goes beyond its share. Nor do keepalives take it all.
        if bulk.is_some() {
            credit = self.budget.withdraw_keepalive_credit()?;
        }
        let is_bulk_starved = bulk.is_some() && self.bursts_without_bulk > 2;
        let keepalive = keepalive.filter(|_| !is_bulk_starved).map(|(link, _)| link);
        Some(BulkTurn {
            link: keepalive.or(bulk)?,
            is_keepalive: keepalive.is_some(),
            credit,
            next_burst_at,
        })
    }

    pub fn handle_keepalive(&mut self, size: usize) {
        self.budget.spend_on_keepalive(size + HEADER_SIZE);
        self.keepalives += 1;
    }

    pub fn allowance(&self, turn: BulkTurn, size: usize) -> BulkAllowance {
        BulkAllowance { size, credit: turn.credit, mark: self.budget.mark_for(size + HEADER_SIZE) }
    }

    pub fn handle_sent(&mut self, now: Time, link: LinkId, size: usize, ends_burst: bool) {
        self.budget.spend(now, size + HEADER_SIZE, ends_burst);
        self.last_sender = link;
        self.bursts_without_bulk = 0;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PERIOD: Micros = Micros(16_000);

    #[test]
    fn links_take_turns_and_a_spent_burst_waits_for_the_next() {
        let mut scheduler = BulkScheduler::new(PERIOD);
        let ready = [1, 2, 3].map(LinkId);
        let senders = [0, 1, 2, 3].map(|tick| {
            let now = Time(0) + PERIOD * tick;
            let turn = scheduler.poll_turn(now, std::iter::empty(), ready.into_iter()).unwrap();
            assert!(scheduler.allowance(turn, turn.max_size()).mark.is_some());
            scheduler.handle_sent(now, turn.link, turn.max_size(), true);
            assert!(scheduler.poll_turn(now, std::iter::empty(), ready.into_iter()).is_none());
            turn.link.0
        });
        assert_eq!(senders, [1, 2, 3, 1]);
    }
}
