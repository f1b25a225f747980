//! Learns our public address by STUN. The requests also keep the NAT's binding open.

use std::net::SocketAddr;

use turn_client_proto::stun::types::attribute::XorMappedAddress;
use turn_client_proto::stun::types::message::{
    BINDING, Message, MessageClass, MessageHeader, MessageType, MessageWriteMutSlice, TransactionId,
};
use turn_client_proto::stun::types::prelude::MessageWrite;

use super::{KEEPALIVE_GAP, PollRate, RETRY_GAP};
use crate::api::stats::Nat;
use crate::common::entropy::Entropy;
use crate::common::units::Time;
use crate::format::wire::Route;
use crate::format::wire::gateway::Carrier;
use crate::net::endpoint::DatagramQueue;

/// Every server in both families, and a second port.
const MAX_STUN_SERVERS: usize = 18;
const QUICK_TRIES: u8 = 6;

struct StunServer {
    address: SocketAddr,
    /// The id of the request that awaits its answer.
    transaction: Option<TransactionId>,
    unanswered: u8,
    asked_at: Time,
    /// Our address as this server last saw it.
    mapped: Option<SocketAddr>,
}

pub struct StunClient {
    servers: Vec<StunServer>,
    entropy: Entropy,
}

impl StunClient {
    pub fn new(entropy: Entropy) -> Self {
        Self { servers: Vec::new(), entropy }
    }

    pub fn add_server(&mut self, server: SocketAddr) {
        // A gateway would tell us an address that nobody can send to.
        if Carrier::of(server).is_none() && self.servers.iter().all(|it| it.address != server) {
            if self.servers.len() == MAX_STUN_SERVERS {
                self.servers.remove(0);
            }
            let asked_at = Time::LONG_AGO;
            self.servers.push(StunServer {
                address: server,
                transaction: None,
                unanswered: 0,
                asked_at,
                mapped: None,
            });
        }
    }

    /// Whether any server has answered, and each other one has had a second chance to.
    pub fn is_complete(&self) -> bool {
        self.has_heard() && self.servers.iter().all(|it| it.mapped.is_some() || it.unanswered > 1)
    }

    pub fn has_heard(&self) -> bool {
        self.mapped().next().is_some()
    }

    /// Our public address in IPv4, then in IPv6.
    pub fn public(&self) -> impl Iterator<Item = SocketAddr> {
        let first = |is_ipv4| self.mapped().find(|it| it.is_ipv4() == is_ipv4);
        [true, false].into_iter().filter_map(first)
    }

    pub fn nat(&self, local: &[SocketAddr]) -> Nat {
        let Some(first) = self.public().next() else { return Nat::Unknown };
        let mut others =
            self.mapped().filter(|it| it.is_ipv4() == first.is_ipv4()).skip(1).peekable();
        if local.contains(&first) || first.ip().is_loopback() {
            Nat::Open
        } else if others.peek().is_none() {
            Nat::Unknown
        } else if others.all(|it| it == first) {
            Nat::Cone
        } else {
            Nat::Symmetric
        }
    }

    /// False unless it is the answer to a request of ours.
    pub fn handle_datagram(&mut self, from: SocketAddr, datagram: &[u8]) -> bool {
        let Some((at, mapped)) = self.read_answer(from, datagram) else { return false };
        if self.servers[at].mapped.is_some_and(|before| before != mapped) {
            // Our public address has changed, so the other servers' results are stale too.
            for other in &mut self.servers {
                other.mapped = None;
                other.unanswered = 0;
                other.asked_at = Time::LONG_AGO;
            }
        }
        let server = &mut self.servers[at];
        server.mapped = Some(mapped);
        server.transaction = None;
        server.unanswered = 0;
        true
    }

    pub fn run_timers(&mut self, now: Time, poll_rate: PollRate, outbox: &mut DatagramQueue) {
        for server in &mut self.servers {
            let is_retrying = (1..QUICK_TRIES).contains(&server.unanswered);
            let gap = if is_retrying { RETRY_GAP } else { poll_rate.gap().min(KEEPALIVE_GAP) };
            if now - server.asked_at >= gap {
                let fresh = || u128::from_le_bytes(self.entropy.bytes()).into();
                let transaction = *server.transaction.get_or_insert_with(fresh);
                server.asked_at = now;
                server.unanswered = server.unanswered.saturating_add(1);
                outbox.push(now, Route::Udp(server.address), &request(transaction));
            }
        }
    }

    fn mapped(&self) -> impl Iterator<Item = SocketAddr> {
        self.servers.iter().filter_map(|it| it.mapped)
    }

    fn read_answer(&self, from: SocketAddr, datagram: &[u8]) -> Option<(usize, SocketAddr)> {
        let at = self.servers.iter().position(|it| it.address == from)?;
        let transaction = self.servers[at].transaction?;
        let message = Message::from_bytes(datagram).ok()?;
        let is_ours =
            message.transaction_id() == transaction && message.has_class(MessageClass::Success);
        let mapped =
            message.attribute::<XorMappedAddress>().ok().filter(|_| is_ours)?.addr(transaction);
        Some((at, (mapped.ip().to_canonical(), mapped.port()).into()))
    }
}

fn request(transaction: TransactionId) -> [u8; MessageHeader::LENGTH] {
    let mut request = [0; _];
    let kind = MessageType::from_class_method(MessageClass::Request, BINDING);
    Message::builder(kind, transaction, MessageWriteMutSlice::new(&mut request)).finish();
    request
}

#[cfg(test)]
mod tests {
    use turn_client_proto::stun::types::message::MessageWriteVec;
    use turn_client_proto::stun::types::prelude::MessageWriteExt;

    use super::*;

    const LOCAL: &str = "192.168.1.2:7";

    fn address(text: &str) -> SocketAddr {
        text.parse().unwrap()
    }

    /// The servers that are asked at this time answer, in turn, that they see these.
    fn ask(stun_client: &mut StunClient, at_s: i64, mapped: &[&str]) {
        let (now, mut outbox) = (Time(at_s * 1_000_000), DatagramQueue::new(8, 1024));
        stun_client.run_timers(now, PollRate::Idle, &mut outbox);
        for mapped in mapped {
            let mut request = [0; MessageHeader::LENGTH];
            let Some((Route::Udp(server), _)) = outbox.pop(now, &mut request) else { panic!() };
            let request = Message::from_bytes(&request).unwrap();
            let mut answer = Message::builder_success(&request, MessageWriteVec::new());
            answer
                .add_attribute(&XorMappedAddress::new(address(mapped), request.transaction_id()))
                .unwrap();
            let answer = answer.finish();
            assert!(!stun_client.handle_datagram(address("203.0.113.9:1"), &answer));
            assert!(stun_client.handle_datagram(server, &answer));
        }
    }

    fn seen_as(mapped: &[&str]) -> StunClient {
        let mut stun_client = StunClient::new(Entropy::new([1; 32]));
        stun_client.add_server(address("198.51.100.1:1"));
        stun_client.add_server(address("198.51.100.1:2"));
        ask(&mut stun_client, 0, mapped);
        stun_client
    }

    #[test]
    fn two_views_tell_the_kind_of_nat() {
        let (one, other) = ("203.0.113.1:7", "203.0.113.1:8");
        let kinds = [&[][..], &[one], &[LOCAL], &[one, one], &[one, other]]
            .map(|mapped| seen_as(mapped).nat(&[address(LOCAL)]));
        assert_eq!(kinds, [Nat::Unknown, Nat::Unknown, Nat::Open, Nat::Cone, Nat::Symmetric]);
    }

    #[test]
    fn a_new_public_address_outdates_every_view() {
        let mut stun_client = seen_as(&["203.0.113.1:7"; 2]);
        ask(&mut stun_client, 60, &["203.0.113.2:7"]);
        assert_eq!(stun_client.public().collect::<Vec<_>>(), [address("203.0.113.2:7")]);
        assert_eq!(stun_client.nat(&[]), Nat::Unknown);
    }
}
