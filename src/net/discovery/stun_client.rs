//! How our socket looks from outside, by STUN. Asking also keeps the router's binding open.

use std::net::SocketAddr;

use turn_client_proto::stun::types::attribute::XorMappedAddress;
use turn_client_proto::stun::types::message::{
    BINDING, Message, MessageClass, MessageHeader, MessageType, MessageWriteMutSlice, TransactionId,
};
use turn_client_proto::stun::types::prelude::MessageWrite;

use super::{KEEPALIVE_GAP, Pace, RETRY_GAP};
use crate::api::stats::Nat;
use crate::common::entropy::Entropy;
use crate::common::units::Time;
use crate::format::wire::Route;
use crate::net::endpoint::DatagramQueue;

/// Every server in both families, and a second port.
const MAX_WATCHERS: usize = 18;
const QUICK_TRIES: u8 = 6;

struct Watcher {
    server: SocketAddr,
    /// Of the request that awaits its answer.
    transaction: Option<TransactionId>,
    unanswered: u8,
    asked_at: Time,
    /// Where it last saw us.
    sees: Option<SocketAddr>,
}

pub struct StunClient {
    watchers: Vec<Watcher>,
    entropy: Entropy,
}

impl StunClient {
    pub fn new(entropy: Entropy) -> Self {
        Self { watchers: Vec::new(), entropy }
    }

    pub fn add_server(&mut self, server: SocketAddr) {
        if self.watchers.iter().all(|it| it.server != server) {
            if self.watchers.len() == MAX_WATCHERS {
                self.watchers.remove(0);
            }
            let asked_at = Time::LONG_AGO;
            self.watchers.push(Watcher {
                server,
                transaction: None,
                unanswered: 0,
                asked_at,
                sees: None,
            });
        }
    }

    /// Whether any server has answered, and each other one has had a second chance to.
    pub fn is_complete(&self) -> bool {
        self.has_heard() && self.watchers.iter().all(|it| it.sees.is_some() || it.unanswered > 1)
    }

    pub fn has_heard(&self) -> bool {
        self.seen().next().is_some()
    }

    /// Our public address in IPv4, then in IPv6.
    pub fn public(&self) -> impl Iterator<Item = SocketAddr> {
        let first = |is_ipv4| self.seen().find(|it| it.is_ipv4() == is_ipv4);
        [true, false].into_iter().filter_map(first)
    }

    pub fn nat(&self, local: &[SocketAddr]) -> Nat {
        let Some(first) = self.public().next() else { return Nat::Unknown };
        let mut others =
            self.seen().filter(|it| it.is_ipv4() == first.is_ipv4()).skip(1).peekable();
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
        let Some((at, seen)) = self.read_answer(from, datagram) else { return false };
        if self.watchers[at].sees.is_some_and(|before| before != seen) {
            // We have moved, so what the others saw is stale too.
            for other in &mut self.watchers {
                (other.sees, other.unanswered, other.asked_at) = (None, 0, Time::LONG_AGO);
            }
        }
        let watcher = &mut self.watchers[at];
        (watcher.sees, watcher.transaction, watcher.unanswered) = (Some(seen), None, 0);
        true
    }

    pub fn run_timers(&mut self, now: Time, pace: Pace, outbox: &mut DatagramQueue) {
        for watcher in &mut self.watchers {
            let is_retrying = (1..QUICK_TRIES).contains(&watcher.unanswered);
            let gap = if is_retrying { RETRY_GAP } else { pace.gap().min(KEEPALIVE_GAP) };
            if now - watcher.asked_at >= gap {
                let fresh = || u128::from_le_bytes(self.entropy.bytes()).into();
                let transaction = *watcher.transaction.get_or_insert_with(fresh);
                (watcher.asked_at, watcher.unanswered) =
                    (now, watcher.unanswered.saturating_add(1));
                outbox.push(now, Route::Udp(watcher.server), &request(transaction));
            }
        }
    }

    fn seen(&self) -> impl Iterator<Item = SocketAddr> {
        self.watchers.iter().filter_map(|it| it.sees)
    }

    fn read_answer(&self, from: SocketAddr, datagram: &[u8]) -> Option<(usize, SocketAddr)> {
        let at = self.watchers.iter().position(|it| it.server == from)?;
        let (transaction, message) =
            (self.watchers[at].transaction?, Message::from_bytes(datagram).ok()?);
        let is_ours =
            message.transaction_id() == transaction && message.has_class(MessageClass::Success);
        let seen =
            message.attribute::<XorMappedAddress>().ok().filter(|_| is_ours)?.addr(transaction);
        Some((at, (seen.ip().to_canonical(), seen.port()).into()))
    }
}

fn request(transaction: TransactionId) -> [u8; MessageHeader::LENGTH] {
    let (mut request, kind) =
        ([0; _], MessageType::from_class_method(MessageClass::Request, BINDING));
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
    fn ask(stun_client: &mut StunClient, at_s: i64, seen: &[&str]) {
        let (now, mut outbox) = (Time(at_s * 1_000_000), DatagramQueue::new(8, 1024));
        stun_client.run_timers(now, Pace::Calm, &mut outbox);
        for seen in seen {
            let mut request = [0; MessageHeader::LENGTH];
            let Some((Route::Udp(server), _)) = outbox.pop(now, &mut request) else { panic!() };
            let request = Message::from_bytes(&request).unwrap();
            let mut answer = Message::builder_success(&request, MessageWriteVec::new());
            answer
                .add_attribute(&XorMappedAddress::new(address(seen), request.transaction_id()))
                .unwrap();
            let answer = answer.finish();
            assert!(!stun_client.handle_datagram(address("203.0.113.9:1"), &answer));
            assert!(stun_client.handle_datagram(server, &answer));
        }
    }

    fn seen_as(seen: &[&str]) -> StunClient {
        let mut stun_client = StunClient::new(Entropy::new([1; 32]));
        ["198.51.100.1:1", "198.51.100.1:2"]
            .map(address)
            .into_iter()
            .for_each(|it| stun_client.add_server(it));
        ask(&mut stun_client, 0, seen);
        stun_client
    }

    #[test]
    fn two_views_tell_the_kind_of_nat() {
        let (one, other) = ("203.0.113.1:7", "203.0.113.1:8");
        let kinds = [&[][..], &[one], &[LOCAL], &[one, one], &[one, other]]
            .map(|seen| seen_as(seen).nat(&[address(LOCAL)]));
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
