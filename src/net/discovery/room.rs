//! The client of a room: picks the right server among those listed, keeps the membership alive, and
//! says why if that fails.

use std::net::SocketAddr;

use super::PollRate;
use super::fallback::Fallback;
use super::server_connection::{ConnectionError, ServerConnection};
use super::server_list::{Server, ServerList};
use crate::api::event::EndReason;
use crate::common::entropy::Entropy;
use crate::common::hash::{FNV_BASIS, fnv_1a};
use crate::common::units::{Micros, Time};
use crate::format::wire::candidates::CandidateList;
use crate::format::wire::credentials::RoomClaim;
use crate::format::wire::room::{
    Code, HostRequest, ListQuery, ListingKey, MAX_SIGNAL_SIZE, MAX_SIZE, QuickPlay, RoomPacket,
    RoomRefusal, RoomReply, RoomRequest, Secret, ServerKey,
};
use crate::net::endpoint::DatagramQueue;
use crate::net::endpoint::keys::derive_spectator_secret;

/// How long a host waits for the nearest server's reply before it asks the next.
const SERVER_REPLY_TIMEOUT: Micros = Micros::from_ms(2000);
/// Servers that are silent for this long are tried by TCP, to see whether UDP is blocked.
const TCP_AFTER: Micros = Micros::from_ms(1000);
/// A server counts as lost when two keepalives have gone unanswered.
const LOST_AFTER: Micros = Micros::from_ms(25_000);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RoomPurpose {
    /// To open a room. With quick play, or a hub on the server, the answer may make us a guest.
    Host(RoomSecrets, Option<QuickPlay>),
    /// To host the room of an earlier leader, whose code may be known.
    Inherit(RoomSecrets, Option<Code>),
    Enter {
        code: Code,
        to_watch: bool,
    },
    /// To enter the room of a match that we were in.
    Rejoin(Code),
    Look(Code),
    List(ListQuery),
}

impl RoomPurpose {
    fn is_hosting(&self) -> bool {
        matches!(self, Self::Host(..) | Self::Inherit(..))
    }

    /// Whether the session can go on without the room, so a server that is down or refuses is
    /// retried.
    fn retries_forever(&self) -> bool {
        matches!(self, Self::Inherit(..) | Self::Rejoin(_))
    }

    /// A player who rejoins has to be told that its login token is bad, or it would think that the match is over.
    fn retries_after(&self, why: RoomRefusal) -> bool {
        let needs_login =
            matches!(self, Self::Rejoin(_)) && why.reason() == EndReason::LoginRefused;
        self.retries_forever() && !needs_login
    }

    fn code(&self) -> Option<Code> {
        match *self {
            Self::Host(..) | Self::List(_) => None,
            Self::Inherit(_, code) => code,
            Self::Enter { code, .. } | Self::Rejoin(code) | Self::Look(code) => Some(code),
        }
    }
}

/// The secrets that a host registers with the server.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RoomSecrets {
    claim: Secret,
    secret: Secret,
    spectator_secret: Secret,
    is_listed: bool,
}

impl RoomSecrets {
    pub fn new(room_claim: &RoomClaim, secret: Secret) -> Self {
        let RoomClaim { claim, is_listed, .. } = *room_claim;
        Self { claim, secret, spectator_secret: derive_spectator_secret(&secret), is_listed }
    }
}

/// What a host says of its room as things stand.
#[derive(Default)]
pub struct HostInfo<'a> {
    pub advertisement: &'a [u8],
    /// It is sent only for a room that is listed.
    pub listing: Option<ListingKey>,
    /// The settings of a hub for the server to run.
    pub hub: Option<&'a [u8]>,
}

/// Why a server was given up, from the least informative reason to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum RoomFailure {
    /// It works, but the code is another server's.
    OtherTag,
    UnknownName,
    Silent,
    /// It takes TCP connections, and no datagram comes from anywhere.
    Blocked,
    Unwilling,
    /// For a limit or a login.
    Refused(RoomRefusal),
    WrongKey,
    WrongCode,
    Closed,
    Full,
}

impl RoomFailure {
    pub fn reason(self) -> EndReason {
        match self {
            Self::OtherTag | Self::WrongCode => EndReason::WrongCode,
            Self::UnknownName | Self::Silent => EndReason::NoServer,
            Self::Blocked => EndReason::UdpBlocked,
            Self::Unwilling => EndReason::ServerRefused,
            Self::Refused(why) => why.reason(),
            Self::WrongKey => EndReason::WrongServerKey,
            Self::Closed => EndReason::RoomClosed,
            Self::Full => EndReason::Refused,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum RoomState {
    /// A host asks one server at a time, so that it opens only one room.
    SelectingServer {
        asking: Option<(usize, Time)>,
    },
    Joined {
        heard_at: Time,
    },
    /// The server has fallen silent after we joined. It is retried for as long as the session
    /// lasts.
    Lost,
}

pub enum RoomEvent {
    Failed(RoomFailure),
    TryTcp(SocketAddr),
    ServerLost,
}

pub struct Room {
    purpose: RoomPurpose,
    /// The secret that this room has given us before, which shows that we are not guessing its code.
    secret: Option<Secret>,
    state: RoomState,
    /// In the config's order. Once we have joined, only that server's is left.
    connections: Vec<Option<ServerConnection>>,
    best_failure: Option<RoomFailure>,
    /// When selecting a server fails. A successor only reports the server as lost then, and keeps
    /// trying.
    give_up_at: Time,
    tcp_at: Time,
    /// How many addresses have been tried by TCP.
    tcp_tries: usize,
    tcp_works: bool,
    /// The serial of our candidate list, and the hash of our advertisement, at the last request. A
    /// new candidate list may mean a new address, which the server has to learn.
    last_sent: (u32, u64),
}

impl Room {
    pub fn new(
        now: Time,
        purpose: RoomPurpose,
        servers: &ServerList,
        timeout: Micros,
        entropy: &mut Entropy,
    ) -> Self {
        let (give_up_at, tcp_at) = match purpose {
            RoomPurpose::Inherit(..) => (now + LOST_AFTER, Time::NEVER),
            RoomPurpose::Rejoin(_) => (Time::NEVER, Time::NEVER),
            _ => (now + just_within(timeout), now + TCP_AFTER.min(timeout / 3)),
        };
        let connect = |(index, server): (usize, &Server)| {
            let fallback = servers.uses_gateway.then(|| Fallback::new(index));
            let login = servers.login.clone();
            server
                .is_trusted()
                .then(|| ServerConnection::new(server.key, login, fallback, entropy.fork()))
        };
        Self {
            purpose,
            secret: None,
            state: RoomState::SelectingServer { asking: None },
            connections: servers.servers.iter().enumerate().map(connect).collect(),
            best_failure: None,
            give_up_at,
            tcp_at,
            tcp_tries: 0,
            tcp_works: false,
            last_sent: (0, 0),
        }
    }

    pub fn with_secret(self, secret: Option<Secret>) -> Self {
        Self { secret, ..self }
    }

    /// Gives up on every other server.
    pub fn keep_only(&mut self, server: usize) {
        for (at, connection) in self.connections.iter_mut().enumerate() {
            connection.take_if(|_| at != server);
        }
    }

    /// Asks the same server for something else, which it has this long to grant.
    pub fn ask(&mut self, now: Time, purpose: RoomPurpose, timeout: Micros) {
        self.purpose = purpose;
        self.secret = None;
        self.state = RoomState::SelectingServer { asking: None };
        self.give_up_at = now + just_within(timeout);
        for connection in self.connections.iter_mut().flatten() {
            connection.send_soon();
        }
    }

    pub fn give_up_by(&mut self, time: Time) {
        self.give_up_at = self.give_up_at.min(time);
    }

    pub fn is_for(&self, from: SocketAddr, packet: &RoomPacket<'_>) -> bool {
        self.connections.iter().flatten().any(|it| it.is_for(from, packet))
    }

    pub fn purpose(&self) -> RoomPurpose {
        self.purpose
    }

    pub fn is_lost(&self) -> bool {
        self.state == RoomState::Lost || self.is_selecting() && self.purpose.retries_forever()
    }

    fn is_selecting(&self) -> bool {
        matches!(self.state, RoomState::SelectingServer { .. })
    }

    /// Turns a guest into the host on the same connection, so that it keeps its address at the
    /// relay. False if it has never been in the room of this code.
    pub fn take_over(&mut self, secrets: RoomSecrets, code: Option<Code>) -> bool {
        let is_ours = !self.is_selecting() && (code.is_none() || code == self.purpose.code());
        if is_ours {
            self.purpose = RoomPurpose::Inherit(secrets, code);
            for connection in self.connections.iter_mut().flatten() {
                connection.send_soon();
            }
        }
        is_ours
    }

    /// A peer that is back in its match becomes an ordinary guest.
    pub fn finish_rejoin(&mut self) {
        if let (RoomPurpose::Rejoin(code), RoomState::Joined { .. }) = (self.purpose, self.state) {
            self.purpose = RoomPurpose::Enter { code, to_watch: false };
        }
    }

    pub fn is_joined(&self) -> bool {
        matches!(self.state, RoomState::Joined { .. })
    }

    pub fn handle_addresses(&mut self, server: usize, addresses: &[SocketAddr]) {
        match &mut self.connections[server] {
            Some(connection) if !addresses.is_empty() => connection.set_addresses(addresses),
            Some(connection)
                if connection.addresses().is_empty() && !self.purpose.retries_forever() =>
            {
                self.fail(server, RoomFailure::UnknownName)
            }
            _ => {}
        }
    }

    /// Says whether play gets through by the way that we reach the server now.
    pub fn set_route_works(&mut self, works: bool) {
        for connection in self.connections.iter_mut().flatten() {
            connection.set_route_works(works);
        }
    }

    pub fn handle_tcp_works(&mut self) {
        self.tcp_works = true;
    }

    /// Returns the reply if it grants our request, or is a signal.
    pub fn handle_packet<'a>(
        &mut self,
        now: Time,
        from: SocketAddr,
        packet: &RoomPacket<'_>,
        buffer: &'a mut [u8; MAX_SIZE],
    ) -> Option<RoomReply<'a>> {
        let is_for =
            |it: &Option<ServerConnection>| it.as_ref().is_some_and(|it| it.is_for(from, packet));
        let server = self.connections.iter().position(is_for)?;
        let is_selecting = self.is_selecting();
        let has_choice = self.connections.iter().flatten().count() > 1;
        let connection = self.connections[server].as_mut()?;
        let reply = connection.handle_packet(now, from, packet.body, buffer);
        match (reply?, self.purpose) {
            (RoomReply::Signal { .. }, _) => return reply.filter(|_| !is_selecting),
            // After a restart, the room is back as soon as its host is.
            (RoomReply::Refused(why), _) if !is_selecting || self.purpose.retries_after(why) => {
                return None;
            }
            (RoomReply::Refused(why), _) => {
                self.fail(server, failure_of(why));
                return None;
            }
            // Another server has the same tag by chance.
            (RoomReply::Hosting { code, .. }, RoomPurpose::Inherit(_, Some(known)))
                if code != known && has_choice =>
            {
                self.fail(server, RoomFailure::OtherTag);
                return None;
            }
            (RoomReply::Hosting { .. }, RoomPurpose::Host(secrets, _)) => {
                self.purpose = RoomPurpose::Host(secrets, None);
            }
            // Quick play has left that room, and this answers an earlier request.
            (RoomReply::Entered { code, .. }, RoomPurpose::Host(_, Some(quick_play)))
                if quick_play.tried.contains(&Some(code)) =>
            {
                return None;
            }
            (RoomReply::Entered { code, secret, .. }, RoomPurpose::Host(..)) if is_selecting => {
                self.purpose = RoomPurpose::Enter { code, to_watch: false };
                self.secret = Some(secret);
            }
            (
                RoomReply::Entered { code, secret, .. },
                RoomPurpose::Enter { code: ours, to_watch },
            ) if to_watch || code == ours => {
                self.secret = Some(secret);
            }
            (RoomReply::Entered { secret, .. }, RoomPurpose::Rejoin(_)) => {
                self.secret = Some(secret);
            }
            (RoomReply::Page(page), RoomPurpose::List(query)) if page.start == query.start => {}
            (RoomReply::Hosting { .. }, RoomPurpose::Inherit(..))
            | (RoomReply::Advertisement(_), RoomPurpose::Look(_)) => {}
            _ => return None,
        }
        self.state = RoomState::Joined { heard_at: now };
        self.keep_only(server);
        reply
    }

    /// `udp_works` says that a STUN server has answered.
    pub fn run_timers(
        &mut self,
        now: Time,
        poll_rate: PollRate,
        udp_works: bool,
        candidates: &CandidateList,
        host: &HostInfo<'_>,
        outbox: &mut DatagramQueue,
    ) -> Option<RoomEvent> {
        let event = match self.state {
            RoomState::SelectingServer { asking } => self.select_server(now, asking, udp_works),
            RoomState::Joined { heard_at } if now - heard_at >= LOST_AFTER => {
                self.state = RoomState::Lost;
                Some(RoomEvent::ServerLost)
            }
            RoomState::Joined { .. } | RoomState::Lost => None,
        };
        let current = (candidates.serial, fnv_1a(FNV_BASIS, host.advertisement));
        let has_changed = std::mem::replace(&mut self.last_sent, current) != current;
        let request = self.request(now, candidates.token, host);
        for (at, connection) in self.connections.iter_mut().enumerate() {
            let Some(connection) = connection else { continue };
            if has_changed && connection.is_open() {
                connection.send_soon();
            }
            let is_its_turn = match self.state {
                RoomState::SelectingServer { asking } if self.purpose.is_hosting() => {
                    asking.is_some_and(|(it, _)| it == at)
                }
                _ => true,
            };
            connection.run_timers(now, poll_rate, is_its_turn.then_some(&request), outbox);
        }
        event
    }

    /// Sends Leave twice, since nobody waits for an answer. If both are lost, the server times us
    /// out.
    pub fn leave(mut self, now: Time, outbox: &mut DatagramQueue) {
        for connection in self.connections.iter_mut().flatten().filter(|it| it.is_open()) {
            for _ in 0..2 {
                connection.send(now, Some(&RoomRequest::Leave), outbox);
            }
        }
    }

    /// Writes the datagram that has the server pass `datagram` on to the member with this token.
    pub fn signal(
        &mut self,
        to: u64,
        datagram: &[u8],
        out: &mut [u8],
    ) -> Option<(SocketAddr, usize)> {
        let is_possible = !self.is_selecting() && datagram.len() <= MAX_SIGNAL_SIZE;
        let connection = self.connections.iter_mut().flatten().next().filter(|_| is_possible)?;
        connection.write(&RoomRequest::Signal { to, datagram }, out)
    }

    fn request<'a>(&self, now: Time, token: u64, host: &HostInfo<'a>) -> RoomRequest<'a> {
        let to_host = |secrets: RoomSecrets, quick_play| {
            let RoomSecrets { claim, secret, spectator_secret, is_listed } = secrets;
            RoomRequest::Host(HostRequest {
                claim,
                secret,
                spectator_secret,
                token,
                advertisement: host.advertisement,
                listing: host.listing.filter(|_| is_listed),
                quick_play,
                hub: host.hub,
            })
        };
        match self.purpose {
            RoomPurpose::Host(secrets, quick_play) => to_host(secrets, quick_play),
            RoomPurpose::Inherit(secrets, _) => to_host(secrets, None),
            RoomPurpose::Enter { code, to_watch } => {
                RoomRequest::Enter { code, to_watch, returning: false, token, secret: self.secret }
            }
            RoomPurpose::Rejoin(code) => RoomRequest::Enter {
                code,
                to_watch: false,
                returning: true,
                token,
                secret: self.secret,
            },
            RoomPurpose::Look(code) => RoomRequest::Look { code },
            RoomPurpose::List(query) => {
                RoomRequest::List(ListQuery { asked_at: now.0 as u32, ..query })
            }
        }
    }

    fn select_server(
        &mut self,
        now: Time,
        asking: Option<(usize, Time)>,
        udp_works: bool,
    ) -> Option<RoomEvent> {
        for server in 0..self.connections.len() {
            if let Some(failure) = self.failure_of_server(now, server, udp_works)
                && (failure == RoomFailure::OtherTag || !self.purpose.retries_forever())
            {
                self.fail(server, failure);
            }
        }
        if self.connections.iter().all(Option::is_none) {
            return Some(RoomEvent::Failed(self.best_failure.unwrap_or(RoomFailure::UnknownName)));
        }
        if self.purpose.retries_forever() && now >= self.give_up_at {
            self.give_up_at = Time::NEVER;
            return Some(RoomEvent::ServerLost);
        }
        // The nearest server is the first to be through the handshake.
        let is_open =
            |at: &usize| self.connections[*at].as_ref().is_some_and(ServerConnection::is_open);
        if asking.is_none_or(|(at, since)| !is_open(&at) || now - since >= SERVER_REPLY_TIMEOUT) {
            let count = self.connections.len();
            let first = asking.map_or(0, |(at, _)| at + 1);
            let next = (first..first + count).map(|at| at % count).find(is_open);
            self.state = RoomState::SelectingServer { asking: next.map(|at| (at, now)) };
        }
        let silent = self.connections.iter().flatten().filter(|it| it.server().is_none());
        let untried = silent.flat_map(|it| it.addresses()).nth(self.tcp_tries);
        let address = *untried.filter(|_| now >= self.tcp_at && !udp_works)?;
        self.tcp_tries += 1;
        Some(RoomEvent::TryTcp(address))
    }

    fn failure_of_server(&self, now: Time, server: usize, udp_works: bool) -> Option<RoomFailure> {
        let connection = self.connections[server].as_ref()?;
        let code = self.purpose.code();
        let is_another = |key: &ServerKey| code.is_some_and(|code| !code.has_tag_of(key));
        Some(match (connection.error(now), connection.server()) {
            (Some(ConnectionError::WrongKey), _) => RoomFailure::WrongKey,
            (Some(ConnectionError::OtherVersion), _) => RoomFailure::Unwilling,
            (None, Some((_, key))) if is_another(key) => RoomFailure::OtherTag,
            // Unless another server has failed, keep waiting: the key in the config may be wrong.
            (None, None)
                if self.best_failure.is_some()
                    && connection.trusted_key().is_some_and(is_another) =>
            {
                RoomFailure::OtherTag
            }
            _ if now < self.give_up_at => return None,
            (None, Some(_)) => RoomFailure::Unwilling,
            (None, None) if self.tcp_works && !udp_works => RoomFailure::Blocked,
            (None, None) => RoomFailure::Silent,
        })
    }

    fn fail(&mut self, server: usize, failure: RoomFailure) {
        self.connections[server] = None;
        self.best_failure = self.best_failure.max(Some(failure));
    }
}

fn failure_of(refusal: RoomRefusal) -> RoomFailure {
    match refusal {
        RoomRefusal::WrongCode => RoomFailure::WrongCode,
        RoomRefusal::Closed => RoomFailure::Closed,
        RoomRefusal::Full => RoomFailure::Full,
        _ => RoomFailure::Refused(refusal),
    }
}

/// A little less than the session's own timeout, which could not say why it has passed.
fn just_within(timeout: Micros) -> Micros {
    timeout - (timeout / 10).min(Micros::from_ms(200))
}
