//! How sessions find each other: addresses, relays, invites, rooms and searches. It lies beneath the
//! endpoint, takes the datagrams of servers off the socket, and knows nothing of links or seats.
//! A session has none until its game asks for one of these things.

mod advertiser;
mod allocation;
mod base32;
#[doc(hidden)]
pub mod channel;
pub mod code;
mod fallback;
mod gatherer;
mod granted_relay;
pub mod invite;
mod inviting;
mod membership;
mod poll_rate;
mod quick_play;
mod relay;
mod room;
mod room_list;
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
pub use inviting::no_invite;
use membership::RoomOffer;
pub use membership::no_room;
use poll_rate::PollRate;
use quick_play::QuickPlayer;
use relay::{Relay, RelayKind};
use room::Room;
pub use room::RoomFailure;
pub use search::{Found, Listing};
pub use searcher::SearchTarget;
use searcher::{SearchEvent, Searcher};
use server_list::ServerList;
use system::{LookupTarget, SystemAnswer, SystemRequest};

use crate::api::config::{Config, Topology};
use crate::api::error::Error;
use crate::api::event::Event;
use crate::common::entropy::Entropy;
use crate::common::units::{MAX_DATAGRAM_SIZE, Micros, Time};
use crate::format::wire::advertisement::Advertisement;
use crate::format::wire::candidates::CandidateList;
use crate::format::wire::credentials::HostCredentials;
use crate::format::wire::gateway::Carrier;
use crate::format::wire::packet::{Packet, Sealed};
use crate::format::wire::room::{self as rooms, Code, Secret};
use crate::format::wire::{Route, SocketId};
use crate::net::endpoint::DatagramQueue;

/// Routers forget a binding after 20 s at the soonest.
const KEEPALIVE_GAP: Micros = Micros::from_ms(10_000);
const RETRY_GAP: Micros = Micros::from_ms(250);
const CHECK_GAP: Micros = Micros::from_ms(50);
const MIN_TIMER_GAP: Micros = Micros::from_ms(1);

const MAX_QUEUED: usize = 32;

/// What the rest of the session is doing.
pub struct SessionStatus<'a> {
    /// The session has yet to reach its host.
    pub calling: bool,
    /// A link has fallen silent.
    pub troubled: bool,
    /// A peer has lately said that it hears us through a relay, or the server's hub has.
    pub is_heard_via_server: bool,
    pub has_links: bool,
    /// What searches are told, if this session is the host.
    pub advertisement: Option<Advertisement<'a>>,
}

/// What the session is to act on.
pub enum DiscoveryEvent {
    /// The secret to present in the handshake with the host, and the code of the room that gave it.
    Secret(Secret, Option<Code>),
    /// The host can be called this way: through the room, or at the server that runs its hub.
    RouteToHost(Route),
    /// Quick play has given up on the host that we call.
    HangUp,
    /// Quick play has opened a room for us to host, whose callers have this secret.
    Hosting(Secret),
    /// The server has started the hub that we have asked for, and we lead its guests.
    Leading,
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
    },
    Caller,
    /// A player in a room whose hub the server runs. Any of them may invite others.
    HubsGuest {
        secret: Option<Secret>,
    },
}

pub struct Discovery {
    server_list: ServerList,
    role: DiscoveryRole,
    gatherer: Option<Gatherer>,
    /// Outlives the gatherer, since the server may ask for the release again.
    released_relay: Option<Box<Relay>>,
    room: Option<Room>,
    /// The room's codes for players and for spectators.
    codes: Option<[Code; 2]>,
    route_to_host: Option<Route>,
    offer: Option<Box<RoomOffer>>,
    quick_player: Option<Box<QuickPlayer>>,
    topology: Topology,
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
            codes: None,
            route_to_host: None,
            offer: None,
            quick_player: None,
            topology: config.topology,
            hides_address: !config.share_addresses || config.topology == Topology::Server,
            searcher: Searcher::default(),
            advertiser: Advertiser::new(config),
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
        self.room.is_some() || self.is_matchmaking()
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

    /// What carries our datagrams to the relay, if a gateway does.
    pub fn relay_carrier(&self) -> Option<Carrier> {
        let relay = self.gatherer.as_ref().map(|it| &it.relay);
        relay.or(self.released_relay.as_deref())?.carrier()
    }

    /// Whether this route leads through a relay, or to the server's hub.
    pub fn is_via_server(&self, route: Route) -> bool {
        route.is_relayed() || route.is_direct() && self.route_to_host == Some(route)
    }

    /// The list for the other peers. The server's hub has no use for one, and passes none on.
    pub fn shared_candidates(&self) -> Option<&CandidateList> {
        self.candidates().filter(|_| self.topology != Topology::Server)
    }

    fn candidates(&self) -> Option<&CandidateList> {
        self.gatherer.as_ref().map(Gatherer::candidates)
    }

    /// Starts a search, in place of any earlier one.
    pub fn search(&mut self, now: Time, target: SearchTarget<'_>) {
        self.due = now;
        match self.searcher.start(now, target, &self.server_list, self.timeout, &mut self.entropy) {
            Some(request) => self.push_request(request),
            None => self.look_up_servers(now),
        }
    }

    /// Asking for a room near the end of those found so far fetches the next page.
    pub fn found(&mut self, now: Time, index: usize) -> Option<Found> {
        if self.searcher.is_on() {
            self.due = now;
        }
        self.searcher.found(index)
    }

    pub fn stop_search(&mut self, _now: Time) {
        self.searcher.stop();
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
        if let Some(quick_player) = &mut self.quick_player {
            quick_player.handle_answer(&answer);
        }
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
        self.run_quick_play_timers(now, situation.has_links);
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

/// TURN's channels start with 64 to 79, and STUN has its cookie where our handshake has its magic.
fn is_stun_or_turn(datagram: &[u8]) -> bool {
    matches!(datagram, [64..=79, ..] | [0..=3, _, _, _, 0x21, 0x12, 0xa4, 0x42, ..])
}
