//! Shares the uplink's bulk budget among the links, round robin.

use super::LinkId;
use super::budget::Budget;
use crate::common::units::{Micros, Time};
use crate::net::link::BulkAllowance;

/// The IPv4 and UDP headers, which count against the budget too.
const HEADER_SIZE: usize = 28;

/// Permission for one link to send one bulk datagram.
#[derive(Clone, Copy)]
pub struct BulkTurn {
    pub link: LinkId,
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
}

impl BulkScheduler {
    pub fn new(period: Micros) -> Self {
        Self { budget: Budget::new(period), last_sender: LinkId(0) }
    }

    /// For telling it of input, queues, echoes and other traffic.
    pub fn budget_mut(&mut self) -> &mut Budget {
        &mut self.budget
    }

    /// When bulk may next be sent.
    pub fn deadline(&self) -> Time {
        self.budget.deadline()
    }

    /// Picks the next of the links that have bulk `ready`, if the budget allows any.
    pub fn poll_turn(
        &mut self,
        now: Time,
        ready: impl Iterator<Item = LinkId>,
    ) -> Option<BulkTurn> {
        let Some(link) = ready.min_by_key(|id| (*id <= self.last_sender, *id)) else {
            self.budget.end_burst();
            return None;
        };
        let credit = self.budget.poll_credit(now)?;
        Some(BulkTurn { link, credit, next_burst_at: self.budget.poll_new_burst() })
    }

    pub fn allowance(&self, turn: BulkTurn, size: usize) -> BulkAllowance {
        BulkAllowance { size, credit: turn.credit, mark: self.budget.mark_for(size + HEADER_SIZE) }
    }

    pub fn handle_sent(&mut self, now: Time, link: LinkId, size: usize, ends_burst: bool) {
        self.budget.spend(now, size + HEADER_SIZE, ends_burst);
        self.last_sender = link;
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
            let turn = scheduler.poll_turn(now, ready.into_iter()).unwrap();
            assert!(scheduler.allowance(turn, turn.max_size()).mark.is_some());
            scheduler.handle_sent(now, turn.link, turn.max_size(), true);
            assert!(scheduler.poll_turn(now, ready.into_iter()).is_none());
            turn.link.0
        });
        assert_eq!(senders, [1, 2, 3, 1]);
    }
}
