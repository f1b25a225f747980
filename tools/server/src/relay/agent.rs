//! A `TurnServer` for one client address. That type searches its clients in a list and never forgets
//! a nonce, so one for each address is both quicker and bounded.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::time::Duration;

use turn_server_proto::api::{
    DelayedMessageOrChannelSend as Output, SocketAllocateError, Transmit, TurnServerApi,
    TurnServerPollRet,
};
use turn_server_proto::server::TurnServer;
use turn_server_proto::types::message::ALLOCATE;
use turn_server_proto::types::prelude::DelayedTransmitBuild;
use turn_server_proto::types::stun::message::{
    Message, MessageClass, MessageType, MessageWriteVec,
};
use turn_server_proto::types::stun::prelude::*;
use turn_server_proto::types::{AddressFamily, Instant, TransportType};

use super::login::{Login, REALM};

/// `TurnServer` only compares its own address, and never tells it to a client.
const LISTENING: SocketAddr = SocketAddr::new(IpAddr::V4(Ipv4Addr::UNSPECIFIED), 3478);
const UDP: TransportType = TransportType::Udp;

pub struct TurnAgent {
    turn: Box<TurnServer>,
    client: SocketAddr,
}

impl TurnAgent {
    pub fn new(now: Duration, client: SocketAddr) -> Self {
        let mut agent =
            Self { turn: Box::new(TurnServer::new(UDP, LISTENING, REALM.into())), client };
        // Primes it with a challenge. Before its first, it answers a stale nonce with 400, which
        // ends the client's attempt, and not with 438, which makes the client retry.
        let kind = MessageType::from_class_method(MessageClass::Request, ALLOCATE);
        agent.answer(now, &Message::builder(kind, 0.into(), MessageWriteVec::new()).finish());
        agent
    }

    pub fn add_user(&mut self, login: &Login) {
        self.turn.add_user(login.username().into(), login.password().into());
    }

    /// A valid Allocate has no answer until `allocate` is called.
    pub fn answer(&mut self, now: Duration, request: &[u8]) -> Option<Vec<u8>> {
        let request = Transmit::new(request, UDP, self.client, LISTENING);
        Some(self.turn.recv(request, instant(now))?.data.build())
    }

    /// Completes a valid Allocate. The answer is an error if it asked for IPv6 alone.
    pub fn allocate(&mut self, now: Duration, relayed: SocketAddr) -> Option<Vec<u8>> {
        let now = instant(now);
        while let TurnServerPollRet::AllocateSocket { family, .. } = self.turn.poll(now) {
            let result = match family {
                AddressFamily::IPV4 => Ok(relayed),
                AddressFamily::IPV6 => Err(SocketAllocateError::AddressFamilyNotSupported),
            };
            self.turn.allocated_socket(UDP, LISTENING, self.client, UDP, family, result, now);
        }
        self.turn.poll_transmit(now).map(|transmit| transmit.data)
    }

    /// Drops expired channels. Returns when to call again, or `None` once the allocation has
    /// expired.
    pub fn poll(&mut self, now: Duration) -> Option<Duration> {
        match self.turn.poll(instant(now)) {
            TurnServerPollRet::WaitUntil(time) => Some(now + time.duration_since(instant(now))),
            _ => None,
        }
    }

    /// The peer and the payload of the client's ChannelData or Send indication, if it may be sent.
    pub fn unwrap<'a>(
        &mut self,
        now: Duration,
        datagram: &'a [u8],
    ) -> Option<(SocketAddr, &'a [u8])> {
        let datagram = Transmit::new(datagram, UDP, self.client, LISTENING);
        let onward = self.turn.recv(datagram, instant(now))?;
        let Output::Range(datagram, range) = onward.data else { return None };
        Some((onward.to, &datagram[range]))
    }

    /// A peer's payload as ChannelData or a Data indication, if the client permits that peer.
    pub fn wrap(
        &mut self,
        now: Duration,
        [peer, relayed]: [SocketAddr; 2],
        payload: &[u8],
        out: &mut Vec<u8>,
    ) -> Option<()> {
        match self.turn.recv(Transmit::new(payload, UDP, peer, relayed), instant(now))?.data {
            Output::Channel(channel) => {
                out.resize(channel.len(), 0);
                channel.write_into(out);
            }
            // `write_into` would make a Send indication of it.
            indication => *out = indication.build(),
        }
        Some(())
    }
}

pub fn instant(now: Duration) -> Instant {
    Instant::ZERO + now
}
