//! Talking with one room server: its challenge, the handshake, then requests and replies. It starts
//! over by itself when the server has forgotten it.

use std::net::SocketAddr;

use super::channel::{Channel, ChannelHandshake, NOISE_SIZE, Noise};
use super::fallback::Fallback;
use super::server_list::Login;
use super::{PollRate, RETRY_GAP};
use crate::common::entropy::Entropy;
use crate::common::units::{Micros, Time};
use crate::format::wire::Route;
use crate::format::wire::gateway::Carrier;
use crate::format::wire::room::{
    Body, Cookie, MAX_SIZE, RoomPacket, RoomReply, RoomRequest, ServerKey, VERSION,
};
use crate::net::endpoint::DatagramQueue;

/// A challenge is not authenticated, so an error in one is believed only if no valid challenge
/// comes within this time.
const UNVERIFIED_GRACE: Micros = Micros::from_ms(900);
/// After this many datagrams without an answer, all the server's addresses are tried again.
const TRIES_PER_ADDRESS: u32 = 4;
const QUICK_TRIES: u32 = 60;
const SLOW_GAP: Micros = Micros::from_ms(2000);

enum ConnectionState {
    AwaitingChallenge,
    ChannelHandshake(ChannelHandshake, Noise),
    Open(Channel),
}

/// Why a server cannot be used.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ConnectionError {
    WrongKey,
    OtherVersion,
}

pub struct ServerConnection {
    id: u64,
    /// The key in the config, or else the one that the server first proved.
    trusted_key: Option<ServerKey>,
    /// The key in the server's challenge.
    key: ServerKey,
    addresses: Vec<SocketAddr>,
    /// `None` unless the game allows the gateway.
    fallback: Option<Fallback>,
    /// The address that has sent a challenge, and its cookie.
    contact: Option<(SocketAddr, Cookie)>,
    state: ConnectionState,
    login: Option<Login>,
    /// The server has yet to accept the login on this channel, so no other request is sent.
    is_logging_in: bool,
    unverified_error: Option<(ConnectionError, Time)>,
    sent_at: Time,
    unanswered: u32,
    route_works: bool,
    entropy: Entropy,
}

impl ServerConnection {
    pub fn new(
        trusted_key: Option<ServerKey>,
        login: Option<Login>,
        fallback: Option<Fallback>,
        mut entropy: Entropy,
    ) -> Self {
        Self {
            id: entropy.u64(),
            trusted_key,
            key: [0; _],
            addresses: Vec::new(),
            fallback,
            contact: None,
            state: ConnectionState::AwaitingChallenge,
            login,
            is_logging_in: false,
            unverified_error: None,
            sent_at: Time::LONG_AGO,
            unanswered: 0,
            route_works: false,
            entropy,
        }
    }

    pub fn addresses(&self) -> &[SocketAddr] {
        &self.addresses
    }

    pub fn set_addresses(&mut self, addresses: &[SocketAddr]) {
        addresses.clone_into(&mut self.addresses);
        self.send_soon();
    }

    /// Where it has answered, and the key that it has there.
    pub fn server(&self) -> Option<(SocketAddr, &ServerKey)> {
        self.contact.map(|(address, _)| (address, &self.key))
    }

    pub fn trusted_key(&self) -> Option<&ServerKey> {
        self.trusted_key.as_ref()
    }

    pub fn is_open(&self) -> bool {
        matches!(self.state, ConnectionState::Open(_))
    }

    pub fn error(&self, now: Time) -> Option<ConnectionError> {
        self.unverified_error
            .filter(|(_, since)| now - *since >= UNVERIFIED_GRACE)
            .map(|(it, _)| it)
    }

    pub fn is_for(&self, from: SocketAddr, packet: &RoomPacket<'_>) -> bool {
        packet.id == self.id
            && (self.addresses.contains(&from)
                || self.fallback.is_some_and(|it| it.address() == from))
    }

    pub fn set_route_works(&mut self, works: bool) {
        self.route_works = works;
    }

    /// Makes the next request due at once.
    pub fn send_soon(&mut self) {
        self.sent_at = Time::LONG_AGO;
    }

    pub fn handle_packet<'a>(
        &mut self,
        now: Time,
        from: SocketAddr,
        body: Body<'_>,
        buffer: &'a mut [u8; MAX_SIZE],
    ) -> Option<RoomReply<'a>> {
        match (body, &mut self.state) {
            (Body::Challenge { version, cookie, key }, _) => {
                self.handle_challenge(now, version, (from, cookie), key)
            }
            (Body::Opened { noise }, ConnectionState::ChannelHandshake(..)) => {
                self.handle_opened(noise)
            }
            (Body::RoomReply { sealed }, ConnectionState::Open(channel)) => {
                let reply = RoomReply::read(channel.open(sealed, buffer)?).ok()?;
                if !matches!(reply, RoomReply::Signal { .. }) {
                    self.unanswered = 0;
                }
                if reply == RoomReply::LoggedIn && std::mem::take(&mut self.is_logging_in) {
                    self.send_soon();
                }
                if let RoomReply::Hosting { grant, .. } | RoomReply::Entered { grant, .. } = reply {
                    // One from an address that we have left would lead the relay back there.
                    let (_, cookie) = self.contact.as_mut().filter(|it| it.0 == from)?;
                    *cookie = grant.cookie;
                }
                return Some(reply);
            }
            (Body::Forgotten, ConnectionState::Open(_)) => {
                // The address works, so there is no cause to try the gateway.
                self.unanswered = self.unanswered.min(1);
                self.begin_handshake();
            }
            _ => {}
        }
        None
    }

    /// Sends what is due. With no request, it goes no further than the handshake.
    pub fn run_timers(
        &mut self,
        now: Time,
        poll_rate: PollRate,
        request: Option<&RoomRequest<'_>>,
        outbox: &mut DatagramQueue,
    ) {
        let gap = match self.unanswered {
            0 => poll_rate.gap(),
            1..QUICK_TRIES => RETRY_GAP,
            _ => SLOW_GAP,
        };
        if now - self.sent_at >= gap && !self.addresses.is_empty() {
            self.send(now, request, outbox);
        }
        if self.is_on_the_gateway() && self.fallback.as_mut().is_some_and(|it| it.poll_probe(now)) {
            let body = Body::Open { cookie: Cookie::default(), noise: &[0; NOISE_SIZE] };
            for address in &self.addresses {
                outbox.push(
                    now,
                    Route::Udp(*address),
                    RoomPacket { id: self.id, body }.write(&mut [0; _]),
                );
            }
        }
    }

    pub fn send(
        &mut self,
        now: Time,
        request: Option<&RoomRequest<'_>>,
        outbox: &mut DatagramQueue,
    ) {
        let (mut plain, mut sealed, mut datagram) = ([0; _], [0; _], [0; _]);
        let cookie = self.contact.map(|(_, cookie)| cookie).unwrap_or_default();
        let login = self.login.as_ref().filter(|_| self.is_logging_in).map(|login| {
            RoomRequest::Login { user_id: login.user_id, login_token: login.token.as_bytes() }
        });
        let body = match (&mut self.state, login.as_ref().or(request)) {
            (ConnectionState::AwaitingChallenge, _) => {
                Body::Open { cookie, noise: &[0; NOISE_SIZE] }
            }
            (ConnectionState::ChannelHandshake(_, noise), _) => Body::Open { cookie, noise },
            (ConnectionState::Open(channel), Some(request)) => Body::RoomRequest {
                cookie,
                sealed: channel.seal(request.write(&mut plain), &mut sealed),
            },
            (ConnectionState::Open(_), None) => return,
        };
        let datagram = RoomPacket { id: self.id, body }.write(&mut datagram);
        let only = self.contact.filter(|_| !self.is_address_silent()).map(|(it, _)| it);
        let is_gateway_due =
            self.is_on_the_gateway() || self.is_address_silent() || self.is_in_a_browser();
        let gateway = self.fallback.filter(|_| is_gateway_due).map(|it| it.address());
        for address in self.addresses.iter().copied().chain(gateway) {
            if only.is_none_or(|only| only == address) {
                outbox.push(now, Route::Udp(address), datagram);
            }
        }
        self.sent_at = now;
        self.unanswered = self.unanswered.saturating_add(1);
    }

    /// Writes a request that expects no answer, and returns where it goes and its size.
    pub fn write(
        &mut self,
        request: &RoomRequest<'_>,
        out: &mut [u8],
    ) -> Option<(SocketAddr, usize)> {
        let (ConnectionState::Open(channel), Some((server, cookie))) =
            (&mut self.state, self.contact)
        else {
            return None;
        };
        let (mut plain, mut sealed, mut datagram) = ([0; _], [0; _], [0; _]);
        let body = Body::RoomRequest {
            cookie,
            sealed: channel.seal(request.write(&mut plain), &mut sealed),
        };
        let datagram = RoomPacket { id: self.id, body }.write(&mut datagram);
        out[..datagram.len()].copy_from_slice(datagram);
        Some((server, datagram.len()))
    }

    /// A lossy line often loses a few requests in a row, and the gateway's TCP would fare worse on it. So
    /// an address gets more tries while play gets through.
    fn is_address_silent(&self) -> bool {
        self.unanswered >= if self.route_works { QUICK_TRIES } else { TRIES_PER_ADDRESS }
    }

    fn is_on_the_gateway(&self) -> bool {
        self.contact.is_some_and(|(address, _)| Route::Udp(address).is_stream())
    }

    /// There WebTransport takes the place of UDP, and works only once the WebSocket has told how.
    fn is_in_a_browser(&self) -> bool {
        self.addresses.iter().any(|address| Carrier::of(*address).is_some())
    }

    fn handle_challenge(
        &mut self,
        now: Time,
        version: u8,
        contact: (SocketAddr, Cookie),
        key: ServerKey,
    ) {
        let awaits_challenge = matches!(self.state, ConnectionState::AwaitingChallenge);
        let is_wrong = self.trusted_key.is_some_and(|trusted_key| trusted_key != key);
        if version != VERSION || is_wrong {
            let error = if version == VERSION {
                ConnectionError::WrongKey
            } else {
                ConnectionError::OtherVersion
            };
            self.unverified_error =
                self.unverified_error.or(awaits_challenge.then_some((error, now)));
            return;
        }
        // Of a server's addresses, the first to answer is kept for as long as it does.
        let is_slower_address =
            self.contact.is_some_and(|(ours, _)| ours != contact.0) && !self.is_address_silent();
        let answers_a_probe = self.is_on_the_gateway() && self.addresses.contains(&contact.0);
        let is_first_use = self.is_in_a_browser();
        let is_udp_back = answers_a_probe
            && self.fallback.as_mut().is_some_and(|it| it.handle_answer(is_first_use));
        if self.contact != Some(contact) && (!is_slower_address || is_udp_back) {
            let is_new_key = std::mem::replace(&mut self.key, key) != key;
            self.contact = Some(contact);
            self.unverified_error = None;
            self.unanswered = 0;
            self.send_soon();
            if awaits_challenge || is_new_key {
                self.begin_handshake();
            }
        }
    }

    fn begin_handshake(&mut self) {
        if let Some((opening, noise)) = ChannelHandshake::new(&self.key, self.entropy.bytes()) {
            self.state = ConnectionState::ChannelHandshake(opening, noise);
            self.id = self.entropy.u64();
            self.send_soon();
        }
    }

    fn handle_opened(&mut self, answer: &[u8]) {
        let ConnectionState::ChannelHandshake(opening, noise) =
            std::mem::replace(&mut self.state, ConnectionState::AwaitingChallenge)
        else {
            unreachable!("only an opening is answered");
        };
        self.state = match opening.finish(answer) {
            Ok(channel) => {
                self.trusted_key = Some(self.key);
                self.is_logging_in = self.login.is_some();
                self.unanswered = 0;
                self.send_soon();
                ConnectionState::Open(channel)
            }
            Err(opening) => ConnectionState::ChannelHandshake(opening, noise),
        };
    }
}
