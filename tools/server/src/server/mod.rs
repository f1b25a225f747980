//! Demultiplexes datagrams, and ties connections, rooms, hubs and the relay together.

mod requests;

use std::collections::VecDeque;
use std::net::SocketAddr;
use std::time::Duration;

use framelock::internals::room::{Body, RoomPacket, RoomRequest, ServerKey, VERSION};
use framelock::internals::{channel, classify};
use turn_server_proto::types::stun::message::{BINDING, Message, MessageClass};

use crate::binding;
use crate::connections::{Connections, Cookies};
use crate::credentials::CredentialStore;
use crate::guesses::Guesses;
use crate::hubs::{HubCommand, HubLimits, HubReport, HubRoutes, HubTarget, HubUsage};
use crate::keyed_hash::{KeyedHash, KeyedRng};
use crate::limits::{Caller, RateLimiter, Standing};
use crate::logins::LoginChecker;
use crate::relay::Relay;
use crate::rooms::{RoomId, Rooms};
use crate::settings::{OutsideRelays, Settings};
use crate::telemetry::{Counters, Event, Limit, Telemetry};

/// The Ethernet MTU. Nothing larger crosses the internet unfragmented.
pub(crate) const MAX_DATAGRAM_SIZE: usize = 1500;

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
    /// Those of them that searches show.
    pub listed_rooms: usize,
    /// Hosts and guests.
    pub members: usize,
    /// Members, and sessions that have asked something lately.
    pub connections: usize,
    /// Allocations of the server's own relay.
    pub allocations: usize,
    /// What the hubs hold of their limits.
    pub hubs: HubUsage,
}

/// Rooms, STUN and the relay, with no clock, socket or thread. It decides which hubs there are and what reaches
/// them, and leaves running them to any number of [`Hubs`](crate::Hubs).
pub struct Server {
    public_key: ServerKey,
    cookies: Cookies,
    /// Makes the pseudonyms of members' addresses.
    origins: KeyedHash,
    connections: Connections,
    rooms: Rooms,
    credentials: CredentialStore,
    /// With outside relays, only the rooms that need it are given its credentials.
    relay: Relay,
    /// `None` unless callers have to log in.
    logins: Option<LoginChecker>,
    hub_limits: HubLimits,
    hub_routes: HubRoutes,
    hub_seeds: KeyedRng,
    hub_commands: VecDeque<(RoomId, HubCommand)>,
    is_draining: bool,
    pages: RateLimiter,
    guesses: Guesses,
    signals: RateLimiter,
    stun_answers: RateLimiter,
    telemetry: Telemetry,
}

impl Server {
    /// Any 32 random bytes are a private key. `seed` must be secret too, and new for each run.
    pub fn new(settings: Settings, private_key: [u8; 32], seed: [u8; 32]) -> Self {
        let public_key = channel::public_key(&private_key);

        Self {
            public_key,
            cookies: Cookies::new(&private_key),
            origins: KeyedHash::new(&private_key, "origins"),
            connections: Connections::new(&settings, private_key, &seed),
            rooms: Rooms::new(&settings, &private_key, public_key),
            relay: Relay::new(&settings, &seed),
            credentials: CredentialStore::new(&settings, &seed),
            logins: settings.login_secret.as_ref().map(LoginChecker::new),
            hub_limits: HubLimits::new(&settings),
            hub_routes: HubRoutes::new(&settings),
            hub_seeds: KeyedRng::new(&seed, "hubs"),
            hub_commands: VecDeque::new(),
            is_draining: false,
            pages: RateLimiter::new(settings.pages),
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
    ///
    /// Returns the hub that the datagram is for, if it is for one.
    #[must_use]
    pub fn handle_datagram(
        &mut self,
        now: Duration,
        port: Port,
        mut from: SocketAddr,
        datagram: &[u8],
        send: &mut impl FnMut(SocketAddr, &[u8]),
    ) -> Option<HubTarget> {
        self.telemetry.counters.datagrams += 1;
        from.set_ip(from.ip().to_canonical());
        if datagram.len() > MAX_DATAGRAM_SIZE {
            return None;
        } else if let Some(kind) = classify(datagram).filter(|_| port == Port::Main) {
            let routed = self.hub_routes.route(now, from, kind, datagram.len())?;
            return routed.map_err(|limit| self.telemetry.record_limit(limit, from)).ok();
        } else if RoomPacket::is_one(datagram) {
            if port == Port::Main {
                self.handle_packet(now, from, datagram, send);
            }
            return None;
        }
        let relay = (port == Port::Main).then_some(&mut self.relay);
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
        None
    }

    /// The next thing for a room's hub to do. It comes before any datagram that follows it.
    pub fn poll_hub_command(&mut self) -> Option<(RoomId, HubCommand)> {
        self.hub_commands.pop_front()
    }

    /// Takes what a room's hub has reported.
    pub fn handle_hub_report(&mut self, now: Duration, room: RoomId, report: HubReport) {
        match report {
            HubReport::Status(status) => return self.rooms.handle_hub_status(room, status),
            HubReport::Failed => self.telemetry.record(Event::HubFailed { room: room.0 }),
            HubReport::Closed => {}
        }
        for member in self.rooms.close(now, room, &mut self.telemetry) {
            self.connections.mark_non_member(now, member);
        }
    }

    /// From now on it opens and lists no room. Its hubs are to be drained too.
    pub fn drain(&mut self) {
        self.is_draining = true;
    }

    /// Forgets what has expired, a bounded amount each time. Call it at least once a second.
    pub fn run_timers(&mut self, now: Duration) {
        for (id, by) in self.connections.run_timers(now) {
            self.hub_routes.remove(id);
            if let Some(RoomId(room)) = self.rooms.room_of(id) {
                self.telemetry.record(Event::FellSilent { room, by });
                self.rooms.leave(now, id, &mut self.telemetry);
                self.revoke_credentials(now, id);
            }
        }
        let closed = self.rooms.run_timers(now, &mut self.telemetry);
        self.hub_commands.extend(closed.into_iter().map(|room| (room, HubCommand::Stop)));
        self.hub_routes.run_timers(now);
        for (limit, opener) in self.hub_limits.take_refusals() {
            self.telemetry.record_limit(limit, opener);
        }
        self.relay.run_timers(now);
        self.guesses.run_timers(now);
        for limiter in [&mut self.signals, &mut self.stun_answers, &mut self.pages] {
            limiter.run_timers(now);
        }
    }

    /// The oldest event that has not been polled. Polling is optional.
    pub fn poll_event(&mut self) -> Option<Event> {
        self.telemetry.poll_event()
    }

    /// What the server has done so far.
    pub fn counters(&self) -> Counters {
        Counters { frames: self.hub_limits.frames(), ..self.telemetry.counters }
    }

    /// What the server holds now.
    pub fn gauges(&self) -> Gauges {
        Gauges {
            rooms: self.rooms.len(),
            listed_rooms: self.rooms.listed(),
            hubs: self.hub_limits.usage(),
            members: self.rooms.members(),
            connections: self.connections.len(),
            allocations: self.relay.allocations(),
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
}
