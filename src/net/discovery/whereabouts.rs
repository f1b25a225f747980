//! Gathers the addresses at which this session can be reached, and keeps its card true.

use std::net::SocketAddr;

use super::Pace;
use super::allocation::Received;
use super::relay::Relay;
use super::sightings::Sightings;
use crate::common::entropy::Entropy;
use crate::common::units::Time;
use crate::format::wire::card::Card;
use crate::net::endpoint::DatagramQueue;

pub struct Whereabouts {
    card: Card,
    /// `None` until the system has told them.
    local: Option<Vec<SocketAddr>>,
    pub sightings: Sightings,
    pub relay: Relay,
}

impl Whereabouts {
    pub fn new(token: u64, entropy: Entropy) -> Self {
        let card = Card { token, serial: 1, ..Card::default() };
        Self { card, local: None, sightings: Sightings::new(entropy), relay: Relay::new() }
    }

    pub fn card(&self) -> &Card {
        &self.card
    }

    /// True if the machine is on another network than before.
    pub fn set_local_addresses(&mut self, addresses: Vec<SocketAddr>) -> bool {
        let has_moved = self.local.as_ref().is_some_and(|before| *before != addresses);
        self.local = Some(addresses);
        has_moved
    }

    /// For a datagram of STUN or TURN.
    pub fn handle_datagram(&mut self, now: Time, from: SocketAddr, datagram: &[u8]) -> Received {
        if self.sightings.handle_datagram(from, datagram) {
            return Received::Handled;
        }
        self.relay.handle_datagram(now, from, datagram)
    }

    pub fn run_timers(&mut self, now: Time, pace: Pace, outbox: &mut DatagramQueue) {
        self.sightings.run_timers(now, pace, outbox);
        self.relay.run_timers(now, pace, outbox);
        let local = self.local.as_deref().unwrap_or_default();
        let is_only_local = |it: &SocketAddr| self.sightings.public().all(|public| public != *it);
        let mut all = self.sightings.public().chain(local.iter().copied().filter(is_only_local));
        let card = Card {
            nat: self.sightings.nat(local),
            relayed: self.relay.address(),
            addresses: std::array::from_fn(|_| all.next()),
            ..self.card
        };
        if card.addresses[0] != self.card.addresses[0] && self.card.relayed.is_some() {
            self.relay.doubt();
        }
        if card != self.card {
            self.card = Card { serial: card.serial + 2, ..card };
        }
    }
}
