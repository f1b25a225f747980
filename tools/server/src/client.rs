//! Minimal sans-IO clients for the server's tests, fuzzer and benchmark. They never retransmit a
//! request of the room protocol.

use std::collections::VecDeque;
use std::net::{Ipv4Addr, SocketAddr};
use std::time::Duration;

use data_encoding::BASE64URL_NOPAD;
use framelock::internals::channel::{Channel, ChannelHandshake, NOISE_SIZE, Noise};
use framelock::internals::room::{Body, Cookie, RoomPacket, RoomReply, RoomRequest, ServerKey};
use hmac::{Hmac, Mac};
use sha2::Sha256;
use turn_client_proto::api::{Transmit, TurnConfig, TurnEvent, TurnRecvRet};
use turn_client_proto::prelude::*;
use turn_client_proto::types::{TransportType, TurnCredentials};
use turn_client_proto::udp::TurnClientUdp;

use crate::keyed_hash::KeyedHash;
use crate::relay::instant;

const UDP: TransportType = TransportType::Udp;

/// A JSON Web Token with these claims, as a game's login service would make it.
pub fn login_token(secret: &[u8], claims: &str) -> String {
    let parts = [r#"{"alg":"HS256","typ":"JWT"}"#, claims];
    let message = parts.map(|part| BASE64URL_NOPAD.encode(part.as_bytes())).join(".");
    let mac = Hmac::<Sha256>::new_from_slice(secret).expect("HMAC takes a key of any length");
    format!(
        "{message}.{}",
        BASE64URL_NOPAD.encode(&mac.chain_update(&message).finalize().into_bytes())
    )
}

enum Phase {
    Unchallenged,
    ChannelHandshake(ChannelHandshake, Noise),
    Open(Channel),
}

/// One connection of the room protocol.
pub struct RoomClient {
    id: u64,
    cookie: Cookie,
    phase: Phase,
    /// The request that has had no reply yet.
    pending: Option<Vec<u8>>,
    reply: Vec<u8>,
}

impl RoomClient {
    /// Its keys follow from `id`, so they are no secret.
    pub fn new(id: u64) -> Self {
        Self { id, cookie: [0; _], phase: Phase::Unchallenged, pending: None, reply: Vec::new() }
    }

    /// The datagram that carries this request, or that starts the handshake which must come first.
    pub fn ask(&mut self, request: &RoomRequest<'_>) -> Vec<u8> {
        self.ask_raw(request.write(&mut [0; _]))
    }

    /// As `ask`, with bytes that need not be a request.
    pub fn ask_raw(&mut self, plain: &[u8]) -> Vec<u8> {
        self.pending = Some(plain.to_vec());
        self.next_datagram().expect("a request is pending")
    }

    /// Forgets the connection but keeps the cookie, as a session does when the server has restarted.
    pub fn reconnect(&mut self, key: &ServerKey) {
        self.id = !self.id;
        self.reply.clear();
        self.phase = self.begin_handshake(key).unwrap_or(Phase::Unchallenged);
    }

    fn begin_handshake(&self, key: &ServerKey) -> Option<Phase> {
        let seed = KeyedHash::new(key, "client").hash(&[&self.id.to_le_bytes()]);
        let (opening, noise) = ChannelHandshake::new(key, seed)?;
        Some(Phase::ChannelHandshake(opening, noise))
    }

    /// Whether the last request has had no reply.
    pub fn is_waiting(&self) -> bool {
        self.pending.is_some()
    }

    /// The latest reply, whether it answered a request or was pushed.
    pub fn reply(&self) -> Option<RoomReply<'_>> {
        RoomReply::read(&self.reply).ok()
    }

    /// Returns what to send in turn.
    pub fn handle_datagram(&mut self, datagram: &[u8]) -> Option<Vec<u8>> {
        let packet = RoomPacket::read(datagram).ok().filter(|packet| packet.id == self.id)?;
        let phase = std::mem::replace(&mut self.phase, Phase::Unchallenged);
        if let Body::Challenge { cookie, .. } = packet.body {
            self.cookie = cookie;
        }
        self.phase = match (packet.body, phase) {
            (Body::Challenge { key, .. }, Phase::Unchallenged) => self.begin_handshake(&key)?,
            (Body::Opened { noise }, Phase::ChannelHandshake(opening, first)) => opening
                .finish(noise)
                .map_or_else(|it| Phase::ChannelHandshake(it, first), Phase::Open),
            (Body::RoomReply { sealed }, Phase::Open(mut channel)) => {
                if let Some(plain) = channel.open(sealed, &mut [0; _]) {
                    self.reply = plain.to_vec();
                    self.pending = None;
                    if let Ok(RoomReply::Hosting { grant, .. } | RoomReply::Entered { grant, .. }) =
                        RoomReply::read(plain)
                    {
                        self.cookie = grant.cookie;
                    }
                }
                Phase::Open(channel)
            }
            (Body::Forgotten, _) => Phase::Unchallenged,
            (_, phase) => phase,
        };
        self.next_datagram()
    }

    fn next_datagram(&mut self) -> Option<Vec<u8>> {
        let plain = self.pending.as_ref()?;
        let cookie = self.cookie;
        let buffer = &mut [0; _];
        let body = match &mut self.phase {
            Phase::Unchallenged => Body::Open { cookie: [0; _], noise: &[0; NOISE_SIZE] },
            Phase::ChannelHandshake(_, noise) => Body::Open { cookie, noise },
            Phase::Open(channel) => {
                Body::RoomRequest { cookie, sealed: channel.seal(plain, buffer) }
            }
        };
        Some(RoomPacket { id: self.id, body }.write(&mut [0; _]).to_vec())
    }
}

/// One allocation at any TURN server.
pub struct RelayClient {
    turn: TurnClientUdp,
    events: VecDeque<TurnEvent>,
}

impl RelayClient {
    /// The TURN client leaves at least this long between two requests.
    pub const PACE: Duration = Duration::from_millis(50);

    /// Starts to allocate.
    pub fn new(server: SocketAddr, username: &str, password: &str) -> Self {
        let config = TurnConfig::new(TurnCredentials::new(username, password));
        let local = (Ipv4Addr::UNSPECIFIED, 1).into();
        Self { turn: TurnClientUdp::allocate(local, server, config), events: VecDeque::new() }
    }

    /// `None` unless it has an allocation.
    pub fn relayed(&self) -> Option<SocketAddr> {
        self.turn.relayed_addresses().next().map(|(_, address)| address)
    }

    /// Asks for a permission, unless it has one or has no allocation.
    pub fn permit(&mut self, now: Duration, peer: SocketAddr) {
        _ = self.turn.create_permission(UDP, peer.ip(), instant(now));
    }

    /// Asks for a channel, unless it has one or has no allocation.
    pub fn bind(&mut self, now: Duration, peer: SocketAddr) {
        _ = self.turn.bind_channel(UDP, peer, instant(now));
    }

    /// Gives the allocation up.
    pub fn delete(&mut self, now: Duration) {
        _ = self.turn.delete(instant(now));
    }

    /// The datagram that carries `payload` to `peer`, if there is a permission.
    pub fn wrap(&mut self, now: Duration, peer: SocketAddr, payload: &[u8]) -> Option<Vec<u8>> {
        Some(self.turn.send_to(UDP, peer, payload, instant(now)).ok()??.data.build())
    }

    /// Returns the peer and its payload, if the datagram is from one.
    pub fn handle_datagram(
        &mut self,
        now: Duration,
        datagram: &[u8],
    ) -> Option<(SocketAddr, Vec<u8>)> {
        let datagram =
            Transmit::new(datagram, UDP, self.turn.remote_addr(), self.turn.local_addr());
        match self.turn.recv(datagram, instant(now)) {
            TurnRecvRet::PeerData(data) => Some((data.peer, data.data().to_vec())),
            _ => None,
        }
    }

    /// The next request that is due, be it new, a repeat or a refresh.
    pub fn poll_transmit(&mut self, now: Duration) -> Option<Vec<u8>> {
        // The TURN client runs no timers while it has an event pending.
        self.events.extend(std::iter::from_fn(|| self.turn.poll_event()));
        self.turn.poll(instant(now));
        self.turn.poll_transmit(instant(now)).map(|transmit| transmit.data.to_vec())
    }

    /// The next outcome of a request.
    pub fn poll_event(&mut self) -> Option<TurnEvent> {
        self.events.pop_front().or_else(|| self.turn.poll_event())
    }
}
