//! How sessions find each other: addresses, relays, invites, rooms and searches. It lies beneath the
//! endpoint, takes the datagrams of servers off the socket, and knows nothing of links or seats.
//! A session has none until its game asks for one of these things.

mod advertiser;
mod allocation;
mod base32;
#[doc(hidden)]
pub mod channel;
pub mod code;
mod gatherer;
mod granted_relay;
pub mod invite;
mod poll_rate;
mod relay;
mod room;
mod search;
mod searcher;
mod server_connection;
pub mod server_list;
mod stun_client;
#[doc(hidden)]
pub mod system;
#[cfg(test)]
mod tests;
mod turn_errors;

use std::collections::VecDeque;
use std::net::SocketAddr;

use advertiser::Advertiser;
use allocation::{TurnInput, TurnPath};
use gatherer::Gatherer;
use invite::{Invite, InviteKind};
use poll_rate::PollRate;
use relay::{Relay, RelayKind};
pub use room::RoomFailure;
use room::{Room, RoomEvent, RoomPurpose, RoomSecrets};
pub use search::{Found, Listing};
pub use searcher::SearchTarget;
use searcher::{SearchEvent, Searcher};
use server_list::ServerList;
use system::{LookupTarget, SystemAnswer, SystemRequest};

use crate::api::config::Config;
use crate::api::error::Error;
use crate::api::event::Event;
use crate::common::entropy::Entropy;
use crate::common::units::{MAX_DATAGRAM_SIZE, Micros, Time};
use crate::format::wire::advertisement::Advertisement;
use crate::format::wire::candidates::CandidateList;
use crate::format::wire::credentials::{HostCredentials, RoomClaim};
use crate::format::wire::packet::{Packet, Sealed};
use crate::format::wire::room::{self as rooms, Code, Grant, RoomReply, Secret};
use crate::format::wire::{Route, SocketId};
use crate::net::endpoint::DatagramQueue;
use crate::net::endpoint::keys::derive_spectator_secret;

/// Routers forget a binding after 20 s at the soonest.
const KEEPALIVE_GAP: Micros = Micros::from_ms(10_000);
const RETRY_GAP: Micros = Micros::from_ms(250);
const CHECK_GAP: Micros = Micros::from_ms(50);
const MIN_TIMER_GAP: Micros = Micros::from_ms(1);
/// How long an invite waits for the addresses from STUN and TURN servers.
const GATHERING_TIME: Micros = Micros::from_ms(2000);

const MAX_QUEUED: usize = 32;

/// What the rest of the session is doing.
pub struct SessionStatus<'a> {
    /// The session has yet to reach its host.
    pub calling: bool,
    /// A link has fallen silent.
    pub troubled: bool,
    pub has_links: bool,
    /// What searches are told, if this session is the host.
    pub advertisement: Option<Advertisement<'a>>,
}

/// What the session is to act on.
pub enum DiscoveryEvent {
    /// The secret to present in the handshake with the host.
    Secret(Secret),
    /// The host can be called through the room.
    Entered,
    HostsCandidates(CandidateList),
    CallersCandidates(CandidateList),
    /// No server would open the room, or let us in.
    Failed(RoomFailure),
    /// An outside relay has refused us with this error code.
    RelayRefused(u16),
    Event(Event),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Audience {
    Players,
    Spectators,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum DiscoveryRole {
    /// Neither rooms nor invites are in use.
    None,
    Host {
        credentials: HostCredentials,
        /// False for a successor that knows no server, even if its credentials name a room.
        has_room: bool,
        codes: Option<[Code; 2]>,
    },
    Caller,
}

pub struct Discovery {
    server_list: ServerList,
    role: DiscoveryRole,
    gatherer: Option<Gatherer>,
    /// Outlives the gatherer, since the server may ask for the release again.
    released_relay: Option<Box<Relay>>,
    room: Option<Room>,
    hides_address: bool,
    searcher: Searcher,
    advertiser: Advertiser,
    timeout: Micros,
    troubled_since: Option<Time>,
    local_addresses_requested_at: Time,
    servers_looked_up_at: Time,
    due: Time,
    outbox: DatagramQueue,
    events: VecDeque<DiscoveryEvent>,
    system_requests: VecDeque<SystemRequest>,
    entropy: Entropy,
}

impl Discovery {
    pub fn new(config: &Config, entropy: Entropy) -> Self {
        Self {
            server_list: ServerList::of(config).expect("the config is valid"),
            role: DiscoveryRole::None,
            gatherer: None,
            released_relay: None,
            room: None,
            hides_address: !config.share_addresses,
            searcher: Searcher::default(),
            advertiser: Advertiser::new(config.discoverable),
            timeout: Micros::limit(config.connect_timeout),
            troubled_since: None,
            local_addresses_requested_at: Time::LONG_AGO,
            servers_looked_up_at: Time::LONG_AGO,
            due: Time::NEVER,
            outbox: DatagramQueue::new(64, 8192),
            events: VecDeque::with_capacity(4),
            system_requests: VecDeque::new(),
            entropy,
        }
    }

    pub fn has_servers(&self) -> bool {
        !self.server_list.servers.is_empty()
    }

    pub fn has_room(&self) -> bool {
        self.room.is_some()
    }

    pub fn check_for_rooms(&self) -> Result<(), Error> {
        self.server_list.check_for_rooms()
    }

    pub fn set_description(&mut self, text: &str) {
        self.advertiser.set_description(text);
    }

    /// Begins to gather addresses, for the session of this token.
    pub fn gather(&mut self, now: Time, token: u64) {
        self.gatherer = Some(Gatherer::new(now, token, self.entropy.fork()));
        self.request_local_addresses(now);
        self.look_up_servers(now);
        self.due = now;
    }

    /// Returns the secret that callers are to have.
    pub fn host(&mut self, now: Time, has_room: bool) -> Secret {
        let secret = self.entropy.bytes();
        let room_claim = has_room.then_some(RoomClaim { claim: self.entropy.bytes(), code: None });
        let credentials =
            HostCredentials::new(secret, !self.advertiser.is_discoverable(), room_claim);
        self.role = DiscoveryRole::Host { credentials, has_room, codes: None };
        self.room = room_claim
            .map(|it| self.new_room(now, RoomPurpose::Host(RoomSecrets::new(&it, secret))));
        secret
    }

    /// What another member needs to take our place as the host.
    pub fn credentials(&self) -> HostCredentials {
        match self.role {
            DiscoveryRole::Host { credentials, .. } => credentials,
            DiscoveryRole::None | DiscoveryRole::Caller => HostCredentials::default(),
        }
    }

    /// Takes over as the host with its predecessor's credentials, so that the codes which players
    /// hold stay valid. A failure of the server does not end the session.
    pub fn inherit(&mut self, now: Time, credentials: &HostCredentials, token: u64) {
        let Some(secret) =
            credentials.secret().filter(|it| self.credentials().secret() != Some(*it))
        else {
            return;
        };
        let room_claim = credentials
            .room_claim()
            .filter(|_| self.server_list.servers.iter().any(server_list::Server::is_trusted));
        self.role = DiscoveryRole::Host {
            credentials: *credentials,
            has_room: room_claim.is_some(),
            codes: None,
        };
        if credentials.demands_secret() {
            // A peer that found us by a search would lack the secret.
            self.advertiser.hide();
        }
        self.due = now;
        if self.gatherer.is_none() {
            self.gather(now, token);
        }
        let Some(room_claim) = room_claim else { return };
        let secrets = RoomSecrets::new(&room_claim, secret);
        if !self.room.as_mut().is_some_and(|room| room.take_over(secrets, room_claim.code)) {
            self.leave_room(now);
            self.room = Some(self.new_room(now, RoomPurpose::Inherit(secrets, room_claim.code)));
            self.look_up_servers(now);
        }
    }

    pub fn enter(&mut self, now: Time, code: Code, to_watch: bool) {
        self.role = DiscoveryRole::Caller;
        self.room = Some(self.new_room(now, RoomPurpose::Enter { code, to_watch }));
    }

    /// Enters the room of a match that we were in, even if its host has gone. This never fails the
    /// session, since a ticket has other routes too.
    pub fn rejoin_room(&mut self, now: Time, code: Code, secret: Option<Secret>) {
        self.role = DiscoveryRole::Caller;
        self.room = Some(self.new_room(now, RoomPurpose::Rejoin(code)).with_secret(secret));
    }

    pub fn follow_invite(&mut self, secret: Secret, candidates: CandidateList) {
        self.role = DiscoveryRole::Caller;
        self.events
            .extend([DiscoveryEvent::Secret(secret), DiscoveryEvent::HostsCandidates(candidates)]);
    }

    pub fn accept_reply(&mut self, now: Time, candidates: CandidateList) -> Result<(), Error> {
        if !matches!(self.role, DiscoveryRole::Host { .. }) {
            return Err(Error::state("only a host that has opened for invites takes replies"));
        }
        self.push_event(DiscoveryEvent::CallersCandidates(candidates));
        self.due = now;
        Ok(())
    }

    /// `None` until the server has answered.
    pub fn code(&self, audience: Audience) -> Result<Option<Code>, Error> {
        match self.role {
            DiscoveryRole::Host { has_room: true, codes, .. } => {
                Ok(codes.map(|codes| codes[audience as usize]))
            }
            _ => Err(no_room()),
        }
    }

    /// `None` until the addresses are gathered.
    pub fn invite(&self, now: Time, audience: Audience) -> Result<Option<Invite>, Error> {
        let kind = match (self.credentials().secret(), audience) {
            (Some(secret), Audience::Players) => InviteKind::Players(secret),
            (Some(secret), Audience::Spectators) => {
                InviteKind::Spectators(derive_spectator_secret(&secret))
            }
            (None, Audience::Players) if self.role == DiscoveryRole::Caller => InviteKind::Reply,
            _ => return Err(no_invite()),
        };
        let Some(gatherer) = &self.gatherer else { return Ok(None) };
        let candidates = *gatherer.candidates();
        let is_complete = (!self.has_servers() || gatherer.stun_client.is_complete())
            && (self.server_list.relay.is_none() || candidates.relayed.is_some());
        let has_timed_out = now - gatherer.started_at >= GATHERING_TIME;
        let is_gathered = candidates.serial > 1 && is_complete;
        let (is_ready, candidates, code) = match self.code(audience) {
            Err(_) => (is_gathered || has_timed_out, candidates, None),
            // The room's code leads to the host without giving an address away.
            Ok(code) if self.hides_address || audience == Audience::Spectators => (
                code.is_some(),
                CandidateList { token: candidates.token, ..Default::default() },
                code,
            ),
            Ok(code) => (is_gathered && code.is_some() || has_timed_out, candidates, code),
        };
        Ok(is_ready.then_some(Invite { kind, candidates, code }))
    }

    pub fn candidates(&self) -> Option<&CandidateList> {
        self.gatherer.as_ref().map(Gatherer::candidates)
    }

    /// Starts a search, in place of any earlier one.
    pub fn search(&mut self, now: Time, target: SearchTarget<'_>) {
        self.due = now;
        let servers = &self.server_list.servers;
        match self.searcher.start(now, target, servers, self.timeout, &mut self.entropy) {
            Some(request) => self.push_request(request),
            None => self.look_up_servers(now),
        }
    }

    pub fn found(&self, index: usize) -> Option<Found> {
        self.searcher.found(index)
    }

    pub fn stop_search(&mut self, _now: Time) {
        self.searcher.stop();
    }

    /// Keeps the relay, which an ended session may still need for its goodbye.
    pub fn leave_room(&mut self, now: Time) {
        if let Some(room) = self.room.take() {
            room.leave(now, &mut self.outbox);
        }
    }

    /// Leaves the room and releases the relay. After that, nothing more is sent unasked.
    pub fn close(&mut self, now: Time) {
        self.stop_search(now);
        self.leave_room(now);
        if let Some(mut gatherer) = self.gatherer.take() {
            gatherer.relay.release(now, &mut self.outbox);
            self.released_relay = Some(Box::new(gatherer.relay));
        }
        self.advertiser.hide();
        self.due = Time::NEVER;
    }

    pub fn poll_system_request(&mut self) -> Option<SystemRequest> {
        self.system_requests.pop_front()
    }

    pub fn poll_event(&mut self) -> Option<DiscoveryEvent> {
        self.events.pop_front()
    }

    pub fn handle_answer(&mut self, now: Time, answer: SystemAnswer) {
        self.due = now;
        self.searcher.handle_answer(&answer);
        let gatherer = self.gatherer.as_mut();
        match answer {
            SystemAnswer::TcpWorks => {
                if let Some(room) = &mut self.room {
                    room.handle_tcp_works();
                }
            }
            SystemAnswer::LocalAddresses(addresses) => {
                if gatherer.is_some_and(|it| it.set_local_addresses(addresses)) {
                    // Another network may reach the servers by other addresses.
                    self.look_up_servers(now);
                }
            }
            SystemAnswer::Addresses(LookupTarget::Server(server), addresses) => {
                if let Some(room) = &mut self.room {
                    room.handle_addresses(server, &addresses);
                }
                if let Some(gatherer) = gatherer {
                    for it in &addresses {
                        gatherer.stun_client.add_server(*it);
                    }
                }
            }
            // A lookup that fails, as one may just after a change of network, takes nothing away.
            SystemAnswer::Addresses(LookupTarget::Relay, addresses) if addresses.is_empty() => {}
            SystemAnswer::Addresses(LookupTarget::Relay, addresses) => {
                if let Some((gatherer, (_, login))) = gatherer.zip(self.server_list.relay.as_ref())
                {
                    for it in &addresses {
                        gatherer.stun_client.add_server(*it);
                    }
                    gatherer.relay.set_servers(RelayKind::Outside, addresses.into_iter());
                    gatherer.relay.set_login(&login.username, &login.password);
                    gatherer.relay.enable();
                }
            }
            SystemAnswer::Addresses(LookupTarget::GrantedRelay, addresses) => {
                if let Some(gatherer) = gatherer {
                    gatherer.granted_relay.handle_addresses(&addresses, &mut gatherer.relay);
                }
            }
            SystemAnswer::Addresses(LookupTarget::Search(_), _) => {}
        }
    }

    /// Consumes what comes from servers and searches. Returns a peer's datagram and its route, for
    /// the endpoint.
    pub fn handle_datagram<'a>(
        &mut self,
        now: Time,
        from: SocketAddr,
        datagram: &'a [u8],
        buffer: &'a mut [u8; rooms::MAX_SIZE],
        config: &Config,
        advertisement: impl FnOnce() -> Option<Advertisement<'static>>,
    ) -> Option<(Route, &'a [u8])> {
        if Sealed::is_one(datagram) {
            return Some((Route::Udp(from), datagram));
        } else if is_stun_or_turn(datagram)
            && (self.gatherer.is_some() || self.released_relay.is_some())
        {
            return self.handle_turn_datagram(now, SocketId::MAIN, from, datagram);
        } else if rooms::RoomPacket::is_one(datagram) {
            let packet = rooms::RoomPacket::read(datagram).ok()?;
            if self.searcher.handle_room_packet(now, from, &packet, config) {
                self.due = now;
            }
            return self.handle_room_packet(now, from, &packet, buffer);
        } else {
            match Packet::read(datagram) {
                Ok(Packet::Query { preamble }) if self.advertiser.answers(preamble) => {
                    self.advertiser.answer(now, from, preamble, advertisement()?, &mut self.outbox);
                }
                Ok(Packet::Advertisement { preamble, advertisement }) => {
                    self.searcher.handle_advertisement(
                        now,
                        from,
                        preamble.token,
                        advertisement,
                        config,
                    );
                }
                _ => return Some((Route::Udp(from), datagram)),
            }
        }
        None
    }

    /// For a datagram of STUN or TURN, which is all that a spare socket may receive. Returns a peer's
    /// datagram and its route.
    pub fn handle_turn_datagram<'a>(
        &mut self,
        now: Time,
        socket: SocketId,
        server: SocketAddr,
        datagram: &'a [u8],
    ) -> Option<(Route, &'a [u8])> {
        let from = TurnPath { socket, server };
        let Some(gatherer) = &mut self.gatherer else {
            self.released_relay.as_mut()?.handle_datagram(now, from, datagram, &mut self.outbox);
            return None;
        };
        match gatherer.handle_datagram(now, from, datagram, &mut self.outbox) {
            TurnInput::Data(peer, range) => {
                return Some((Route::Relayed(peer), datagram.get(range)?));
            }
            TurnInput::Handled | TurnInput::Echo => self.due = now,
            TurnInput::NotOurs => {}
        }
        None
    }

    pub fn timers_due(&self) -> Time {
        self.due
    }

    pub fn deadline(&self) -> Time {
        self.due.min(self.outbox.deadline())
    }

    pub fn run_timers(&mut self, now: Time, situation: &SessionStatus<'_>) {
        self.troubled_since = situation.troubled.then(|| self.troubled_since.unwrap_or(now));
        let poll_rate = PollRate::new(now, self.troubled_since);
        // Asking the system allocates, so it is not done while all links are healthy.
        if self.gatherer.is_some()
            && (situation.troubled || !situation.has_links)
            && now - self.local_addresses_requested_at
                >= (poll_rate.gap() * 2).min(KEEPALIVE_GAP / 2)
        {
            self.request_local_addresses(now);
        }
        if now - self.servers_looked_up_at >= KEEPALIVE_GAP && self.needs_new_lookup(situation) {
            self.look_up_servers(now);
        }
        if let Some(gatherer) = &mut self.gatherer {
            gatherer.run_timers(now, poll_rate, &mut self.outbox);
            if let Some(code) = gatherer.relay.poll_refusal() {
                self.push_event(DiscoveryEvent::RelayRefused(code));
            }
        }
        let is_connecting = situation.calling && poll_rate == PollRate::Idle;
        self.run_room_timers(
            now,
            if is_connecting { PollRate::Fast } else { poll_rate },
            situation,
        );
        match self.searcher.run_timers(now, self.udp_works(), &mut self.outbox) {
            Some(SearchEvent::Failed(why)) => {
                self.push_event(DiscoveryEvent::Event(Event::SearchFailed(why)))
            }
            Some(SearchEvent::TryTcp(address)) => self.push_request(SystemRequest::TryTcp(address)),
            None => {}
        }
        self.due = match &self.gatherer {
            Some(gatherer) => gatherer.relay.deadline().min(now + CHECK_GAP),
            None if self.searcher.is_on() => now + CHECK_GAP,
            None => Time::NEVER,
        };
    }

    pub fn poll_transmit(&mut self, now: Time, out: &mut [u8]) -> Option<(Route, usize)> {
        self.outbox.pop(now, out)
    }

    /// Replaces the datagram in `out` with one that has the relay or the room's server pass it on, if
    /// there is one.
    pub fn wrap(
        &mut self,
        now: Time,
        route: Route,
        size: usize,
        out: &mut [u8],
    ) -> Option<(Route, usize)> {
        let datagram = &mut [0; MAX_DATAGRAM_SIZE][..size];
        datagram.copy_from_slice(&out[..size]);
        match route {
            Route::Signalled { token, .. } => {
                let (server, size) = self.room.as_mut()?.signal(token, datagram, out)?;
                Some((Route::Udp(server), size))
            }
            Route::Relayed(peer) => {
                let relay = &mut self.gatherer.as_mut()?.relay;
                let wrapped = relay.wrap(now, peer, datagram, out);
                self.due = self.due.min(relay.deadline());
                wrapped
            }
            _ => unreachable!("other routes need no server"),
        }
    }

    fn run_room_timers(&mut self, now: Time, poll_rate: PollRate, situation: &SessionStatus<'_>) {
        let candidates = self.candidates().copied().unwrap_or_default();
        let udp_works = self.udp_works();
        let Some(room) = &mut self.room else { return };
        if situation.has_links && !situation.calling {
            room.finish_rejoin();
        }
        let mut buffer = [0; _];
        let advertisement =
            situation.advertisement.map_or(&[][..], |it| self.advertiser.write(it, &mut buffer));
        match room.run_timers(
            now,
            poll_rate,
            udp_works,
            &candidates,
            advertisement,
            &mut self.outbox,
        ) {
            Some(RoomEvent::TryTcp(address)) => self.push_request(SystemRequest::TryTcp(address)),
            Some(RoomEvent::ServerLost) => {
                self.push_event(DiscoveryEvent::Event(Event::ServerLost))
            }
            Some(RoomEvent::Failed(failure)) => {
                let purpose = room.purpose();
                self.leave_room(now);
                match purpose {
                    RoomPurpose::Host(_) | RoomPurpose::Enter { .. } => {
                        self.push_event(DiscoveryEvent::Failed(failure))
                    }
                    RoomPurpose::Inherit(..) => {
                        self.push_event(DiscoveryEvent::Event(Event::ServerLost))
                    }
                    RoomPurpose::Rejoin(_) | RoomPurpose::Look(_) => {}
                }
            }
            None => {}
        }
    }

    /// Returns a datagram that another member has sent through the room's server.
    fn handle_room_packet<'a>(
        &mut self,
        now: Time,
        from: SocketAddr,
        packet: &rooms::RoomPacket<'_>,
        buffer: &'a mut [u8; rooms::MAX_SIZE],
    ) -> Option<(Route, &'a [u8])> {
        let room = self.room.as_mut()?;
        let was_joined = room.is_joined();
        self.due = now;
        match room.handle_packet(now, from, packet, buffer)? {
            RoomReply::Hosting { code, spectator_code, grant } => {
                let DiscoveryRole::Host { credentials, codes, .. } = &mut self.role else {
                    return None;
                };
                credentials.set_code(code);
                if codes.replace([code, spectator_code]) != Some([code, spectator_code])
                    || !was_joined
                {
                    self.push_event(DiscoveryEvent::Event(Event::RoomOpened));
                }
                self.apply_grant(from, &grant);
            }
            RoomReply::Entered { secret, grant } => {
                if !was_joined {
                    self.push_event(DiscoveryEvent::Secret(secret));
                    self.push_event(DiscoveryEvent::Entered);
                }
                self.apply_grant(from, &grant);
                self.enable_relay();
            }
            RoomReply::Signal { from: token, origin, datagram } => {
                // A host allocates on the relay only now, so that an empty room costs the relay
                // nothing.
                self.enable_relay();
                return Some((Route::Signalled { token, origin }, datagram));
            }
            RoomReply::Listed { .. } | RoomReply::Refused(_) => {}
        }
        None
    }

    fn enable_relay(&mut self) {
        if let Some(gatherer) = &mut self.gatherer {
            gatherer.relay.enable();
        }
    }

    fn apply_grant(&mut self, server: SocketAddr, grant: &Grant<'_>) {
        let Some(gatherer) = &mut self.gatherer else { return };
        if grant.second_port != 0 {
            gatherer.stun_client.add_server((server.ip(), grant.second_port).into());
        }
        if self.server_list.relay.is_none() {
            gatherer.relay.set_login(grant.username, grant.password);
            let lookup =
                gatherer.granted_relay.handle_grant(server, grant.relay, &mut gatherer.relay);
            if let Some(lookup) = lookup {
                self.push_request(lookup);
            }
        }
    }

    fn new_room(&mut self, now: Time, purpose: RoomPurpose) -> Room {
        Room::new(now, purpose, &self.server_list.servers, self.timeout, &mut self.entropy)
    }

    fn udp_works(&self) -> bool {
        self.gatherer.as_ref().is_some_and(|it| it.stun_client.has_heard())
    }

    fn request_local_addresses(&mut self, now: Time) {
        self.local_addresses_requested_at = now;
        self.push_request(SystemRequest::LocalAddresses);
    }

    /// Whether a name may have failed to resolve, or now stand for another machine.
    fn needs_new_lookup(&self, situation: &SessionStatus<'_>) -> bool {
        let is_unheard = self.gatherer.as_ref().is_some_and(|it| !it.stun_client.has_heard());
        self.room.as_ref().is_some_and(Room::is_lost)
            || self.gatherer.is_some() && situation.troubled
            || is_unheard && !situation.has_links
    }

    fn look_up_servers(&mut self, now: Time) {
        if self.server_list.is_empty() {
            return;
        }
        self.servers_looked_up_at = now;
        let targets = (0..self.server_list.servers.len())
            .map(LookupTarget::Server)
            .chain([LookupTarget::Relay]);
        let names: Vec<String> = self.server_list.names().map(String::from).collect();
        for (target, name) in targets.zip(names) {
            self.push_request(SystemRequest::Lookup(target, name));
        }
    }

    fn push_request(&mut self, request: SystemRequest) {
        if self.system_requests.len() < MAX_QUEUED && !self.system_requests.contains(&request) {
            self.system_requests.push_back(request);
        }
    }

    fn push_event(&mut self, event: DiscoveryEvent) {
        if self.events.len() < MAX_QUEUED {
            self.events.push_back(event);
        }
    }
}

pub fn no_room() -> Error {
    Error::state("this session has no room; open one first")
}

pub fn no_invite() -> Error {
    Error::state("there is no such invite; open a room or open for invites first, or join by one")
}

/// TURN's channels start with 64 to 79, and STUN has its cookie where our handshake has its magic.
fn is_stun_or_turn(datagram: &[u8]) -> bool {
    matches!(datagram, [64..=79, ..] | [0..=3, _, _, _, 0x21, 0x12, 0xa4, 0x42, ..])
}
