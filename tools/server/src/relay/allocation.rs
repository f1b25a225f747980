//! One member's allocation, and the checks that `TurnServer` leaves to its user.

use std::net::SocketAddr;
use std::time::Duration;

use turn_server_proto::types::attribute::{ChannelNumber, XorPeerAddress};
use turn_server_proto::types::message::{ALLOCATE, CHANNEL_BIND};
use turn_server_proto::types::stun::attribute::ErrorCode;
use turn_server_proto::types::stun::message::{Message, MessageClass, TransactionId};
use turn_server_proto::types::stun::prelude::*;

use super::agent::TurnAgent;
use super::login::{Login, Signer};
use super::{RELAY_IP, Slot};
use crate::rooms::MAX_MEMBERS;

/// One for each member, and some for those who have gone, since a channel cannot be unbound.
/// Permissions need no cap: they are by IP address, and only one is allowed.
const MAX_CHANNELS: usize = MAX_MEMBERS + 16;
/// Fixed by RFC 8656.
const CHANNEL_LIFETIME: Duration = Duration::from_secs(600);

struct ChannelBinding {
    number: u16,
    peer: SocketAddr,
    bound_at: Duration,
}

pub struct Allocation {
    pub slot: Slot,
    pub login: Login,
    pub agent: TurnAgent,
    /// The Allocate that created it and the response, which is resent if that was lost.
    allocate_exchange: (TransactionId, Vec<u8>),
    is_used: bool,
    channels: Vec<ChannelBinding>,
    /// `None` once it has expired or been deleted.
    poll_at: Option<Duration>,
}

impl Allocation {
    pub fn new(
        slot: Slot,
        login: Login,
        agent: TurnAgent,
        allocate_exchange: (TransactionId, Vec<u8>),
    ) -> Self {
        let channels = Vec::new();
        let poll_at = Some(Duration::ZERO);
        Self { slot, login, agent, allocate_exchange, is_used: false, channels, poll_at }
    }

    /// Whether this is a new Allocate while the allocation is still unused, which means that the
    /// member never got the response.
    pub fn is_replaced_by(&self, request: &Message<'_>) -> bool {
        !self.is_used
            && request.has_method(ALLOCATE)
            && request.transaction_id() != self.allocate_exchange.0
    }

    pub fn has_expired(&mut self, now: Duration) -> bool {
        if self.poll_at.is_some_and(|time| time <= now) {
            self.poll(now);
        }
        self.poll_at.is_none()
    }

    fn poll(&mut self, now: Duration) {
        self.channels.retain(|channel| channel.bound_at + CHANNEL_LIFETIME >= now);
        self.poll_at = self.poll_at.and_then(|_| self.agent.poll(now));
    }

    /// Answers a request that the member has signed.
    pub fn answer(
        &mut self,
        now: Duration,
        request: &Message<'_>,
        signer: &Signer,
    ) -> Option<Vec<u8>> {
        self.poll(now);
        self.is_used |= !request.has_method(ALLOCATE);
        let answer = match request.method() {
            ALLOCATE if request.transaction_id() == self.allocate_exchange.0 => {
                Some(self.allocate_exchange.1.clone())
            }
            ALLOCATE => Some(signer.refuse(request, ErrorCode::ALLOCATION_MISMATCH)),
            CHANNEL_BIND => self.bind(now, request, signer),
            _ => self.agent.answer(now, request.as_bytes()),
        };
        self.poll(now);
        answer
    }

    fn bind(&mut self, now: Duration, request: &Message<'_>, signer: &Signer) -> Option<Vec<u8>> {
        // If an attribute appears twice, `TurnServer` takes the last.
        let number = all::<ChannelNumber>(request).last().flatten().map(|it| it.channel());
        let Some((number, peer)) = number.zip(peers(request).last().flatten()) else {
            return Some(signer.refuse(request, ErrorCode::BAD_REQUEST));
        };
        let known = self.channels.iter().find(|channel| channel.number == number);
        if known.is_some_and(|channel| channel.peer != peer) {
            return Some(signer.refuse(request, ErrorCode::BAD_REQUEST));
        }
        if known.is_none() && self.channels.len() >= MAX_CHANNELS {
            return Some(signer.refuse(request, ErrorCode::INSUFFICIENT_CAPACITY));
        }
        let answer = self.agent.answer(now, request.as_bytes())?;
        if is_success(&answer) {
            self.channels.retain(|channel| channel.number != number);
            // Most allocations have one or two.
            self.channels.reserve_exact(1);
            self.channels.push(ChannelBinding { number, peer, bound_at: now });
        }
        Some(answer)
    }
}

pub fn names_outside_peer(request: &Message<'_>) -> bool {
    peers(request).flatten().any(|peer| peer.ip() != RELAY_IP)
}

pub fn is_success(answer: &[u8]) -> bool {
    Message::from_bytes(answer).is_ok_and(|answer| answer.has_class(MessageClass::Success))
}

fn peers(request: &Message<'_>) -> impl Iterator<Item = Option<SocketAddr>> {
    all::<XorPeerAddress>(request).map(|peer| Some(peer?.addr(request.transaction_id())))
}

/// Every attribute of one type, with `None` for a malformed one.
fn all<'a, A: AttributeFromRaw<'a> + AttributeStaticType>(
    request: &'a Message<'_>,
) -> impl Iterator<Item = Option<A>> {
    let attributes = request.iter_attributes().map(|(_, attribute)| attribute);
    attributes.filter(|it| it.get_type() == A::TYPE).map(|it| A::from_raw(it).ok())
}
