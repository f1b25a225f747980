//! The orders that wait for their frames.
//!
//! An order stands in its sender's log just before a frame. So nobody steps that frame without it,
//! and if the sender is dropped, the survivors' cut decides for all whether it was given.

use crate::api::rules::{Rule, Rules};
use crate::common::ids::{Frame, PeerId, Peers};
use crate::common::units::RING_FRAMES;
use crate::format::wire::record::FrameOrder;
use crate::format::wire::{Malformed, Reader, Writer};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PendingOrder {
    pub frame: Frame,
    pub from: PeerId,
    pub order: FrameOrder,
}

pub struct PendingOrders {
    /// By frame, then by sender. Each sender has at most one on a frame.
    items: Vec<PendingOrder>,
    /// Pauses before this frame have been lifted.
    lifted_before: Frame,
    rules: Rules,
    everyone: Peers,
}

impl PendingOrders {
    /// Reserves room for the orders that the rules `asked` allow.
    pub fn new(asked: Rules, player_count: u32) -> Self {
        let room = if asked.allow_orders() { RING_FRAMES * player_count } else { 0 };
        let items = Vec::with_capacity(room as usize);
        let everyone = Peers::first(player_count);
        Self { items, lifted_before: Frame::ZERO, rules: asked, everyone }
    }

    pub fn start(&mut self, rules: Rules) {
        self.items.clear();
        self.lifted_before = Frame::ZERO;
        self.rules = rules;
    }

    pub fn is_empty(&self) -> bool {
        self.items.is_empty()
    }

    pub fn allows(&self, order: FrameOrder) -> bool {
        match order {
            FrameOrder::Pause => self.rules.has(Rule::Pause),
            FrameOrder::Seat(_) => self.rules.admit_joiners(),
            FrameOrder::Speed(_) => self.rules.has(Rule::Speed),
            FrameOrder::Repair(peers) => {
                self.rules.has(Rule::Repair) && self.everyone.covers(peers)
            }
        }
    }

    pub fn add(&mut self, item: PendingOrder) -> Result<(), Malformed> {
        match self.items.binary_search_by_key(&(item.frame, item.from), |it| (it.frame, it.from)) {
            Err(at) if self.allows(item.order) => self.items.insert(at, item),
            _ => return Err(Malformed),
        }
        Ok(())
    }

    /// Removes the first order for `frame` or earlier that passes the test.
    pub fn take(
        &mut self,
        frame: Frame,
        test: impl Fn(FrameOrder) -> bool,
    ) -> Option<PendingOrder> {
        let at = self.items.iter().position(|it| it.frame <= frame && test(it.order))?;
        Some(self.items.remove(at))
    }

    /// The pauses that no resume has lifted.
    pub fn pauses(&self) -> impl Iterator<Item = &PendingOrder> {
        self.items.iter().filter(|it| it.order == FrameOrder::Pause && !self.is_lifted(it.frame))
    }

    pub fn iter(&self) -> impl Iterator<Item = &PendingOrder> {
        self.items.iter()
    }

    pub fn has(&self, order: FrameOrder, by: Frame) -> bool {
        self.items.iter().any(|it| it.order == order && it.frame <= by)
    }

    pub fn is_lifted(&self, frame: Frame) -> bool {
        frame < self.lifted_before
    }

    pub fn lift_through(&mut self, frame: Frame) {
        self.lifted_before = self.lifted_before.max(frame + 1);
    }

    pub fn write(&self, out: &mut Writer<'_>) {
        out.u32(self.lifted_before.0);
        out.u32(self.items.len() as u32);
        for item in &self.items {
            out.u32(item.frame.0);
            out.id(item.from);
            out.bytes(&item.order.bytes());
        }
    }

    pub fn written_size(&self) -> usize {
        8 + 8 * self.items.len()
    }

    pub fn read(&mut self, from: &mut Reader<'_>) -> Result<(), Malformed> {
        self.lifted_before = Frame(from.u32()?);
        for _ in 0..from.u32()? {
            let frame = Frame(from.u32()?);
            let sender = from.id()?;
            self.add(PendingOrder {
                frame,
                from: sender,
                order: FrameOrder::read(from.array()?)?,
            })?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::api::config::Config;

    #[test]
    fn a_repair_may_name_only_peers_that_the_match_can_have() {
        let config = Config { snapshots: true, repair_desyncs: true, ..Config::new(3, 1) };
        let pending_orders = PendingOrders::new(Rules::of(&config), 3);
        let allows = |bits| pending_orders.allows(FrameOrder::Repair(Peers::from_bits(bits)));
        assert_eq!([0b110, 0b1010].map(allows), [true, false]);
    }
}
