//! Gathers the addresses at which this session can be reached, and keeps its candidate list
//! current.

use std::net::SocketAddr;

use super::PollRate;
use super::allocation::{TurnInput, TurnPath};
use super::granted_relay::GrantedRelay;
use super::relay::Relay;
use super::stun_client::StunClient;
use crate::common::entropy::Entropy;
use crate::common::units::Time;
use crate::format::wire::SocketId;
use crate::format::wire::candidates::CandidateList;
use crate::net::endpoint::DatagramQueue;

pub struct Gatherer {
    pub started_at: Time,
    candidates: CandidateList,
    /// This machine's own addresses. `None` until the system has reported them.
    local: Option<Vec<SocketAddr>>,
    pub stun_client: StunClient,
    pub relay: Relay,
    pub granted_relay: GrantedRelay,
}

impl Gatherer {
    pub fn new(now: Time, token: u64, entropy: Entropy) -> Self {
        let candidates = CandidateList { token, serial: 1, ..CandidateList::default() };
        Self {
            started_at: now,
            candidates,
            local: None,
            stun_client: StunClient::new(entropy),
            relay: Relay::new(),
            granted_relay: GrantedRelay::default(),
        }
    }

    pub fn candidates(&self) -> &CandidateList {
        &self.candidates
    }

    /// True if the machine is on another network than before.
    pub fn set_local_addresses(&mut self, addresses: Vec<SocketAddr>) -> bool {
        let has_moved = self.local.as_ref().is_some_and(|before| *before != addresses);
        self.local = Some(addresses);
        has_moved
    }

    /// For a datagram of STUN or TURN.
    pub fn handle_datagram(
        &mut self,
        now: Time,
        from: TurnPath,
        datagram: &[u8],
        outbox: &mut DatagramQueue,
    ) -> TurnInput {
        if from.socket == SocketId::MAIN && self.stun_client.handle_datagram(from.server, datagram)
        {
            return TurnInput::Handled;
        }
        self.relay.handle_datagram(now, from, datagram, outbox)
    }

    pub fn run_timers(&mut self, now: Time, poll_rate: PollRate, outbox: &mut DatagramQueue) {
        self.stun_client.run_timers(now, poll_rate, outbox);
        self.relay.run_timers(now, poll_rate, outbox);
        let local = self.local.as_deref().unwrap_or_default();
        let is_only_local = |it: &SocketAddr| self.stun_client.public().all(|public| public != *it);
        let mut all = self.stun_client.public().chain(local.iter().copied().filter(is_only_local));
        let candidates = CandidateList {
            nat: self.stun_client.nat(local),
            relayed: self.relay.address(),
            addresses: std::array::from_fn(|_| all.next()),
            ..self.candidates
        };
        if candidates.addresses[0] != self.candidates.addresses[0]
            && self.candidates.relayed.is_some()
        {
            self.relay.suspect_lost();
        }
        if candidates != self.candidates {
            self.candidates = CandidateList { serial: candidates.serial + 2, ..candidates };
        }
    }
}
