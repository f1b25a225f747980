//! Demultiplexes datagrams, and ties connections, rooms and the relay together.

use std::net::SocketAddr;
use std::time::Duration;

use framelock::internals::channel;
use framelock::internals::room::{
    Body, Code, RoomPacket, RoomRefusal, RoomReply, RoomRequest, Secret, ServerKey, VERSION,
};
use turn_server_proto::types::stun::message::{BINDING, Message, MessageClass};

use crate::binding;
use crate::connections::{ConnectionId, Connections, Cookies};
use crate::credentials::CredentialStore;
use crate::guesses::Guesses;
use crate::keyed_hash::KeyedHash;
use crate::limits::{Caller, RateLimiter, Standing};
use crate::relay::Relay;
use crate::rooms::{GuestRole, HostRequest, RoomId, Rooms};
use crate::settings::{OutsideRelays, Settings};
use crate::telemetry::{Counters, Event, Limit, Telemetry};

/// The Ethernet MTU. Nothing larger crosses the internet unfragmented.
const MAX_DATAGRAM_SIZE: usize = 1500;

/// Which of the server's two UDP ports.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Port {
    /// Rooms, STUN and the relay.
    Main,
    /// Only STUN. A session compares both ports' answers to tell its NAT's kind.
    Second,
}

/// What the server holds at the moment.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Gauges {
    /// Rooms that have a member.
    pub rooms: usize,
    /// Hosts and guests.
    pub members: usize,
    /// Members, and sessions that have asked something lately.
    pub connections: usize,
    /// Allocations of the server's own relay.
    pub allocations: usize,
}

/// Rooms, STUN and the relay, with no clock, socket or thread.
pub struct Server {
    public_key: ServerKey,
    cookies: Cookies,
    /// Makes the pseudonyms of members' addresses.
    origins: KeyedHash,
    connections: Connections,
    rooms: Rooms,
    credentials: CredentialStore,
    /// `None` while outside relays are used.
    relay: Option<Relay>,
    guesses: Guesses,
    signals: RateLimiter,
    stun_answers: RateLimiter,
    telemetry: Telemetry,
}

impl Server {
    /// Any 32 random bytes are a private key. `seed` must be secret too, and new for each run.
    pub fn new(settings: Settings, private_key: [u8; 32], seed: [u8; 32]) -> Self {
        let public_key = channel::public_key(&private_key);
        let credentials = CredentialStore::new(&settings, &seed);
        Self {
            public_key,
            cookies: Cookies::new(&private_key),
            origins: KeyedHash::new(&private_key, "origins"),
            connections: Connections::new(&settings, private_key, &seed),
            rooms: Rooms::new(&settings, &private_key, public_key),
            relay: credentials.uses_own_relay().then(|| Relay::new(&settings, &seed)),
            credentials,
            guesses: Guesses::new(&settings),
            signals: RateLimiter::new(settings.signals),
            stun_answers: RateLimiter::new(settings.stun_answers),
            telemetry: Telemetry::default(),
        }
    }

    /// What follows the `#` in a `server_address`.
    pub fn public_key(&self) -> [u8; 32] {
        self.public_key
    }

    /// Members are told of these in the reply to their next request, within ten seconds. Panics
    /// unless the server was started with outside relays, and this names at least one.
    pub fn replace_outside_relays(&mut self, relays: OutsideRelays) {
        self.credentials.replace_outside_relays(relays);
    }

    /// `now` is the time since the Unix epoch, and never goes back. All that is given to `send` must
    /// leave by `port`. An IPv4 address mapped into IPv6 is taken, and sent to, as plain IPv4.
    pub fn handle_datagram(
        &mut self,
        now: Duration,
        port: Port,
        mut from: SocketAddr,
        datagram: &[u8],
        send: &mut impl FnMut(SocketAddr, &[u8]),
    ) {
        self.telemetry.counters.datagrams += 1;
        from.set_ip(from.ip().to_canonical());
        if datagram.len() > MAX_DATAGRAM_SIZE {
            return;
        }
        if RoomPacket::is_one(datagram) {
            if port == Port::Main {
                self.handle_packet(now, from, datagram, send);
            }
            return;
        }
        let relay = self.relay.as_mut().filter(|_| port == Port::Main);
        match (binding::parse(datagram), relay) {
            (Some(message), _) if message.has_method(BINDING) => {
                self.handle_binding(now, from, &message, send);
            }
            (Some(message), Some(relay)) => {
                relay.handle_message(now, from, &message, &mut self.telemetry, send);
            }
            (None, Some(relay)) => {
                relay.handle_channel_data(now, from, datagram, &mut self.telemetry, send);
            }
            (_, None) => {}
        }
    }

    /// Forgets what has expired, a bounded amount each time. Call it at least once a second.
    pub fn run_timers(&mut self, now: Duration) {
        for (id, by) in self.connections.run_timers(now) {
            if let Some(RoomId(room)) = self.rooms.room_of(id) {
                self.telemetry.record(Event::FellSilent { room, by });
                self.rooms.leave(now, id, &mut self.telemetry);
                self.revoke_credentials(now, id);
            }
        }
        self.rooms.run_timers(now);
        if let Some(relay) = &mut self.relay {
            relay.run_timers(now);
        }
        self.guesses.run_timers(now);
        for limiter in [&mut self.signals, &mut self.stun_answers] {
            limiter.run_timers(now);
        }
    }

    /// The oldest event that has not been polled. Polling is optional.
    pub fn poll_event(&mut self) -> Option<Event> {
        self.telemetry.poll_event()
    }

    /// What the server has done so far.
    pub fn counters(&self) -> Counters {
        self.telemetry.counters
    }

    /// What the server holds now.
    pub fn gauges(&self) -> Gauges {
        Gauges {
            rooms: self.rooms.len(),
            members: self.rooms.members(),
            connections: self.connections.len(),
            allocations: self.relay.as_ref().map_or(0, Relay::allocations),
        }
    }

    fn handle_binding(
        &mut self,
        now: Duration,
        from: SocketAddr,
        message: &Message<'_>,
        send: &mut impl FnMut(SocketAddr, &[u8]),
    ) {
        if !message.has_class(MessageClass::Request) {
            return;
        }
        if !self.stun_answers.take(now, Caller::at(from), 1) {
            return self.telemetry.record_limit(Limit::StunAnswers, from);
        }
        self.telemetry.counters.stun_answers += 1;
        send(from, &binding::answer(message, from));
    }

    fn handle_packet(
        &mut self,
        now: Duration,
        from: SocketAddr,
        datagram: &[u8],
        send: &mut impl FnMut(SocketAddr, &[u8]),
    ) {
        let Ok(RoomPacket { id, body }) = RoomPacket::read(datagram) else { return };
        let mut answer = |body: Body<'_>| send(from, RoomPacket { id, body }.write(&mut [0; _]));
        let standing = match body {
            Body::Open { cookie, .. } | Body::RoomRequest { cookie, .. } => {
                self.cookies.check(now, from, cookie)
            }
            _ => None,
        };
        match (body, standing) {
            (Body::Open { noise, .. }, Some(standing)) => {
                let telemetry = &mut self.telemetry;
                if let Some(noise) =
                    self.connections.handle_open(now, id, (from, standing), noise, telemetry)
                {
                    answer(Body::Opened { noise: &noise });
                }
            }
            (Body::RoomRequest { sealed, .. }, Some(_)) => {
                if !self.connections.contains(id) {
                    return answer(Body::Forgotten);
                }
                let buffer = &mut [0; _];
                let plain = self.connections.handle_sealed(now, id, from, sealed, buffer);
                if let Some(Ok(request)) = plain.map(RoomRequest::read) {
                    self.handle_request(now, id, from, request, send);
                }
            }
            // The sender's address may be spoofed, so the reply is no larger than the request.
            (Body::Open { .. } | Body::RoomRequest { .. } | Body::Foreign, _)
                if datagram.len() >= RoomPacket::CHALLENGE_SIZE =>
            {
                let cookie = self.cookies.make(now, from, Standing::Newcomer);
                answer(Body::Challenge { version: VERSION, cookie, key: self.public_key });
            }
            _ => {}
        }
    }

    fn handle_request(
        &mut self,
        now: Duration,
        id: ConnectionId,
        from: SocketAddr,
        request: RoomRequest<'_>,
        send: &mut impl FnMut(SocketAddr, &[u8]),
    ) {
        let admitted = match request {
            RoomRequest::Host { claim, secret, spectator_secret, token, advertisement } => self
                .host(
                    now,
                    id,
                    from,
                    &HostRequest { claim, secret, spectator_secret, token, advertisement },
                ),
            RoomRequest::Enter { code, to_watch, returning, token, secret } => {
                self.enter(now, id, (code, secret), GuestRole::new(to_watch, returning), token)
            }
            RoomRequest::Signal { to, datagram } => {
                return self.signal(now, (id, from), to, datagram, send);
            }
            RoomRequest::Look { code } => {
                let found = self.find(now, id, code, GuestRole::Watch);
                let listed = |room| RoomReply::Listed {
                    advertisement: self.rooms.get(room).advertisement(),
                };
                let reply = found.map_or_else(RoomReply::Refused, listed);
                return self.connections.get(id).send_reply(id, &reply, send);
            }
            RoomRequest::Leave => return self.leave(now, id, from),
        };
        match admitted {
            Ok(()) => self.reply_to_member(now, id, send),
            Err(why) => self.connections.get(id).send_reply(id, &RoomReply::Refused(why), send),
        }
    }

    /// Forwards a datagram within the sender's room. The sender retransmits any that is dropped.
    fn signal(
        &mut self,
        now: Duration,
        (id, address): (ConnectionId, SocketAddr),
        to: u64,
        datagram: &[u8],
        send: &mut impl FnMut(SocketAddr, &[u8]),
    ) {
        let Some(room) = self.rooms.room_of(id).map(|room| self.rooms.get(room)) else { return };
        let (from, receivers) = room.route_signal(id, to);
        let caller = Caller::at(address);
        if !self.signals.take(now, caller, receivers.len()) {
            return self.telemetry.record_limit(Limit::Signals, address);
        }
        let pseudonym = u32::from_le_bytes(self.origins.hash(&[&room.claim(), &caller.octets()]));
        let origin = if address.ip().is_loopback() { 0 } else { pseudonym };
        for receiver in receivers {
            self.connections.get(receiver).send_reply(
                receiver,
                &RoomReply::Signal { from, origin, datagram },
                send,
            );
        }
    }

    fn host(
        &mut self,
        now: Duration,
        id: ConnectionId,
        from: SocketAddr,
        request: &HostRequest<'_>,
    ) -> Result<(), RoomRefusal> {
        // A leader that its match has replaced may not know yet, and must not take the room back.
        if self.connections.get(id).was_replaced && self.rooms.is_hosted(&request.claim) {
            return Err(RoomRefusal::Closed);
        }
        let standing = self.connections.get(id).standing;
        let hosted = self.rooms.host(now, (id, from, standing), request, &mut self.telemetry);
        let replaced = hosted.map_err(|limit| self.refuse_as_busy(limit, from))?;
        self.connections.get(id).was_replaced = false;
        if let Some(replaced) = replaced {
            self.replace_host(now, replaced, id);
        }
        self.grant_membership(now, id);
        Ok(())
    }

    /// Replaces a room's host, keeping alive whichever allocation the new host may be using.
    fn replace_host(&mut self, now: Duration, old: ConnectionId, new: ConnectionId) {
        let was_a_guest = self.credentials.room_of(new) == self.credentials.room_of(old);
        if was_a_guest {
            self.revoke_credentials(now, old);
        } else {
            // The new host may be the old one's session on a new connection.
            self.revoke_credentials(now, new);
            let issued = self.credentials.revoke(old).expect("a member has credentials");
            self.credentials.transfer(new, issued);
        }
        self.connections.get(old).was_replaced = true;
        self.connections.mark_non_member(now, old);
    }

    fn enter(
        &mut self,
        now: Duration,
        id: ConnectionId,
        (code, secret): (Code, Option<Secret>),
        role: GuestRole,
        token: u64,
    ) -> Result<(), RoomRefusal> {
        let own = self.rooms.find_own(id, code, role);
        let room = match (own, secret) {
            (Some(room), _) => room,
            (None, Some(secret)) => self.rooms.find_again(code, role, &secret)?,
            (None, None) => self.find(now, id, code, role)?,
        };
        self.rooms.enter(now, id, room, (role, token), &mut self.telemetry)?;
        if own.is_none() {
            let by = self.connections.get(id).address();
            self.telemetry.record(Event::Entered { room: room.0, by });
        }
        self.grant_membership(now, id);
        Ok(())
    }

    fn leave(&mut self, now: Duration, id: ConnectionId, by: SocketAddr) {
        let Some(RoomId(room)) = self.rooms.room_of(id) else { return };
        self.telemetry.record(Event::Left { room, by });
        self.rooms.leave(now, id, &mut self.telemetry);
        self.revoke_credentials(now, id);
        self.connections.mark_non_member(now, id);
    }

    /// Only wrong codes use up guesses, but a caller that has none left learns nothing of any code.
    fn find(
        &mut self,
        now: Duration,
        id: ConnectionId,
        code: Code,
        role: GuestRole,
    ) -> Result<RoomId, RoomRefusal> {
        let connection = self.connections.get(id);
        let found = self.rooms.find(code, role);
        if connection.wrong_code == Some(code) {
            return found;
        }
        let from = connection.address();
        if let Err(limit) = self.guesses.check(now, Caller::at(from)) {
            return Err(self.refuse_as_busy(limit, from));
        }
        if found == Err(RoomRefusal::WrongCode) {
            connection.wrong_code = Some(code);
            self.guesses.take(now, Caller::at(from));
            self.telemetry.counters.wrong_codes += 1;
        }
        found
    }

    fn refuse_as_busy(&mut self, limit: Limit, from: SocketAddr) -> RoomRefusal {
        self.telemetry.record_limit(limit, from);
        RoomRefusal::Busy
    }

    /// Marks the connection as a member, and issues credentials for its room unless it has them.
    fn grant_membership(&mut self, now: Duration, id: ConnectionId) {
        self.connections.mark_member(id);
        let room = self.rooms.room_of(id).expect("it has just been let in");
        if self.credentials.room_of(id) == Some(room) {
            return;
        }
        self.revoke_credentials(now, id);
        let issued = self.credentials.issue(now, id, room, self.rooms.get(room).code);
        if let Some(relay) = &mut self.relay {
            relay.add_member(now, room, &issued.username, &issued.password);
        }
    }

    fn revoke_credentials(&mut self, now: Duration, id: ConnectionId) {
        if let (Some(issued), Some(relay)) = (self.credentials.revoke(id), &mut self.relay) {
            relay.remove_member(now, &issued.username);
        }
    }

    fn reply_to_member(
        &mut self,
        now: Duration,
        id: ConnectionId,
        send: &mut impl FnMut(SocketAddr, &[u8]),
    ) {
        let room = self.rooms.get(self.rooms.room_of(id).expect("only members get this reply"));
        let address = self.connections.get(id).address();
        if let Some(relay) = &mut self.relay {
            relay.expect_member_at(now, address);
        }
        let cookie = self.cookies.make(now, address, Standing::RecentMember);
        let reply = room.reply_to(id, self.credentials.grant(now, id, cookie));
        self.connections.get(id).send_reply(id, &reply, send);
    }
}
