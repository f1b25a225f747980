//! Opening a room, entering one or looking into one: finding the right server among those listed,
//! staying in touch with it, and saying why when there is none.

use std::net::SocketAddr;

use super::Pace;
use super::server_connection::{Obstacle, ServerConnection};
use super::server_list::Server;
use crate::api::event::EndReason;
use crate::common::entropy::Entropy;
use crate::common::hash::{FNV_BASIS, fnv_1a};
use crate::common::units::{Micros, Time};
use crate::format::wire::candidates::CandidateList;
use crate::format::wire::credentials::RoomClaim;
use crate::format::wire::room::{
    Code, MAX_SIGNAL_SIZE, MAX_SIZE, Packet, Refusal, Reply, Request, Secret, ServerKey,
};
use crate::net::endpoint::DatagramQueue;
use crate::net::endpoint::keys::derive_spectator_secret;

/// How long a host waits for the nearest server's reply before it asks the next.
const TURN_TIME: Micros = Micros::from_ms(2000);
/// Servers that are silent for this long are tried by TCP, to see whether UDP is blocked.
const TCP_AFTER: Micros = Micros::from_ms(1000);
/// Two keepalives.
const LOST_AFTER: Micros = Micros::from_ms(25_000);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    Host(Offer),
    /// To host the room of an earlier leader, whose code may be known.
    Inherit(Offer, Option<Code>),
    Enter {
        code: Code,
        to_watch: bool,
    },
    /// To enter the room of a match that we were in.
    Return(Code),
    Look(Code),
}

impl Purpose {
    fn is_to_host(&self) -> bool {
        matches!(self, Self::Host(_) | Self::Inherit(..))
    }

    /// The session does not hang on the room, so a server that is down or unwilling is waited for.
    fn insists(&self) -> bool {
        matches!(self, Self::Inherit(..) | Self::Return(_))
    }

    fn code(&self) -> Option<Code> {
        match *self {
            Self::Host(_) => None,
            Self::Inherit(_, code) => code,
            Self::Enter { code, .. } | Self::Return(code) | Self::Look(code) => Some(code),
        }
    }
}

/// What a host leaves with the server.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Offer {
    claim: Secret,
    secret: Secret,
    spectator_secret: Secret,
}

impl Offer {
    pub fn new(room_claim: &RoomClaim, secret: Secret) -> Self {
        Self { claim: room_claim.claim, secret, spectator_secret: derive_spectator_secret(&secret) }
    }
}

/// What one server has come to, the least telling first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Failure {
    /// It works, but the code is another server's.
    OtherTag,
    UnknownName,
    Silent,
    /// It takes TCP connections, and no datagram comes from anywhere.
    Blocked,
    Unwilling,
    WrongKey,
    WrongCode,
    Closed,
    Full,
}

impl Failure {
    pub fn reason(self) -> EndReason {
        match self {
            Self::OtherTag | Self::WrongCode => EndReason::WrongCode,
            Self::UnknownName | Self::Silent => EndReason::NoServer,
            Self::Blocked => EndReason::UdpBlocked,
            Self::Unwilling => EndReason::ServerRefused,
            Self::WrongKey => EndReason::WrongServerKey,
            Self::Closed => EndReason::RoomClosed,
            Self::Full => EndReason::Refused,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    /// A host asks one server at a time, so that it opens only one room.
    Seeking {
        asking: Option<(usize, Time)>,
    },
    In {
        heard_at: Time,
    },
    /// It has been in, and tries for as long as the session lasts to be so again.
    Lost,
}

pub enum RoomEvent {
    Failed(Failure),
    TryTcp(SocketAddr),
    ServerLost,
}

pub struct Room {
    purpose: Purpose,
    stage: Stage,
    /// By their place in the config. Once we are in, only that server's is left.
    connections: Vec<Option<ServerConnection>>,
    worst: Option<Failure>,
    /// An heir only says then that the server is lost, and goes on.
    give_up_at: Time,
    tcp_at: Time,
    /// The addresses that have been tried by TCP, and whether one took the connection.
    tcp_tries: usize,
    tcp_works: bool,
    /// The serial of our card, and the hash of our notice, at the last request. A new card may mean
    /// a new address, which the server has to learn.
    told: (u32, u64),
}

impl Room {
    pub fn new(
        now: Time,
        purpose: Purpose,
        servers: &[Server],
        patience: Micros,
        entropy: &mut Entropy,
    ) -> Self {
        let (give_up_at, tcp_at) = match purpose {
            Purpose::Inherit(..) => (now + LOST_AFTER, Time::NEVER),
            Purpose::Return(_) => (Time::NEVER, Time::NEVER),
            // Just before the session's own timeout, which could not say why.
            _ => (
                now + patience - (patience / 10).min(Micros::from_ms(200)),
                now + TCP_AFTER.min(patience / 3),
            ),
        };
        Self {
            purpose,
            stage: Stage::Seeking { asking: None },
            connections: servers
                .iter()
                .map(|it| it.is_trusted().then(|| ServerConnection::new(it.key, entropy.fork())))
                .collect(),
            worst: None,
            give_up_at,
            tcp_at,
            tcp_tries: 0,
            tcp_works: false,
            told: (0, 0),
        }
    }

    pub fn purpose(&self) -> Purpose {
        self.purpose
    }

    pub fn is_lost(&self) -> bool {
        self.stage == Stage::Lost || self.is_seeking() && self.purpose.insists()
    }

    fn is_seeking(&self) -> bool {
        matches!(self.stage, Stage::Seeking { .. })
    }

    /// A guest goes on as the host in the same conversation, and so keeps its address at the relay.
    /// False if it has never been in the room of this code.
    pub fn take_over(&mut self, offer: Offer, code: Option<Code>) -> bool {
        let is_ours = !self.is_seeking() && (code.is_none() || code == self.purpose.code());
        if is_ours {
            self.purpose = Purpose::Inherit(offer, code);
            self.connections.iter_mut().flatten().for_each(ServerConnection::hasten);
        }
        is_ours
    }

    /// A returner that is back in its match is a guest like any other.
    pub fn settle(&mut self) {
        if let (Purpose::Return(code), Stage::In { .. }) = (self.purpose, self.stage) {
            self.purpose = Purpose::Enter { code, to_watch: false };
        }
    }

    pub fn is_in(&self) -> bool {
        matches!(self.stage, Stage::In { .. })
    }

    pub fn handle_addresses(&mut self, server: usize, addresses: &[SocketAddr]) {
        match &mut self.connections[server] {
            Some(server_connection) if !addresses.is_empty() => {
                server_connection.set_addresses(addresses)
            }
            Some(server_connection)
                if server_connection.addresses().is_empty() && !self.purpose.insists() =>
            {
                self.fail(server, Failure::UnknownName)
            }
            _ => {}
        }
    }

    pub fn handle_tcp_works(&mut self) {
        self.tcp_works = true;
    }

    /// Gives a reply that grants what we asked.
    pub fn handle_packet<'a>(
        &mut self,
        now: Time,
        from: SocketAddr,
        packet: &Packet<'_>,
        buffer: &'a mut [u8; MAX_SIZE],
    ) -> Option<Reply<'a>> {
        let is_for =
            |it: &Option<ServerConnection>| it.as_ref().is_some_and(|it| it.is_for(from, packet));
        let server = self.connections.iter().position(is_for)?;
        let (is_seeking, has_choice) =
            (self.is_seeking(), self.connections.iter().flatten().count() > 1);
        let server_connection = self.connections[server].as_mut()?;
        let reply = server_connection.handle_packet(now, from, packet.body, buffer);
        match (reply?, self.purpose) {
            (Reply::Signal { .. }, _) => return reply.filter(|_| !is_seeking),
            // After a restart, the room is back as soon as its host is.
            (Reply::Refused(_), _) if !is_seeking || self.purpose.insists() => return None,
            (Reply::Refused(why), _) => {
                self.fail(server, failure_of(why));
                return None;
            }
            // Another server has the same tag by chance.
            (Reply::Hosting { code, .. }, Purpose::Inherit(_, Some(known)))
                if code != known && has_choice =>
            {
                self.fail(server, Failure::OtherTag);
                return None;
            }
            (Reply::Hosting { .. }, purpose) if purpose.is_to_host() => {}
            (Reply::Entered { .. }, Purpose::Enter { .. } | Purpose::Return(_))
            | (Reply::Listed { .. }, Purpose::Look(_)) => {}
            _ => return None,
        }
        self.stage = Stage::In { heard_at: now };
        let others = self.connections.iter_mut().enumerate().filter(|(at, _)| *at != server);
        others.for_each(|(_, other)| *other = None);
        reply
    }

    /// `hears_udp` says that a STUN server has answered.
    pub fn run_timers(
        &mut self,
        now: Time,
        (pace, hears_udp): (Pace, bool),
        (candidates, advertisement): (&CandidateList, &[u8]),
        outbox: &mut DatagramQueue,
    ) -> Option<RoomEvent> {
        let news = match self.stage {
            Stage::Seeking { asking } => self.seek(now, asking, hears_udp),
            Stage::In { heard_at } if now - heard_at >= LOST_AFTER => {
                self.stage = Stage::Lost;
                Some(RoomEvent::ServerLost)
            }
            Stage::In { .. } | Stage::Lost => None,
        };
        let saying = (candidates.serial, fnv_1a(FNV_BASIS, advertisement));
        let has_news = std::mem::replace(&mut self.told, saying) != saying;
        let request = self.request(candidates.token, advertisement);
        for (at, server_connection) in self.connections.iter_mut().enumerate() {
            let Some(server_connection) = server_connection else { continue };
            if has_news && server_connection.is_open() {
                server_connection.hasten();
            }
            let is_its_turn = match self.stage {
                Stage::Seeking { asking } if self.purpose.is_to_host() => {
                    asking.is_some_and(|(it, _)| it == at)
                }
                _ => true,
            };
            server_connection.run_timers(now, pace, is_its_turn.then_some(&request), outbox);
        }
        news
    }

    /// Twice, since nobody waits for an answer. If both are lost, the server notices the silence.
    pub fn leave(mut self, now: Time, outbox: &mut DatagramQueue) {
        for server_connection in self.connections.iter_mut().flatten().filter(|it| it.is_open()) {
            (0..2).for_each(|_| server_connection.send(now, Some(&Request::Leave), outbox));
        }
    }

    /// Writes the datagram that has the server pass `datagram` on to the member with this token.
    pub fn signal(
        &mut self,
        to: u64,
        datagram: &[u8],
        out: &mut [u8],
    ) -> Option<(SocketAddr, usize)> {
        let is_possible = !self.is_seeking() && datagram.len() <= MAX_SIGNAL_SIZE;
        let server_connection =
            self.connections.iter_mut().flatten().next().filter(|_| is_possible)?;
        server_connection.write(&Request::Signal { to, datagram }, out)
    }

    fn request<'a>(&self, token: u64, advertisement: &'a [u8]) -> Request<'a> {
        match self.purpose {
            Purpose::Host(offer) | Purpose::Inherit(offer, _) => {
                let Offer { claim, secret, spectator_secret } = offer;
                Request::Host { claim, secret, spectator_secret, token, advertisement }
            }
            Purpose::Enter { code, to_watch } => {
                Request::Enter { code, to_watch, returning: false, token }
            }
            Purpose::Return(code) => {
                Request::Enter { code, to_watch: false, returning: true, token }
            }
            Purpose::Look(code) => Request::Look { code },
        }
    }

    fn seek(
        &mut self,
        now: Time,
        asking: Option<(usize, Time)>,
        hears_udp: bool,
    ) -> Option<RoomEvent> {
        for server in 0..self.connections.len() {
            if let Some(failure) = self.verdict_on(now, server, hears_udp)
                && (failure == Failure::OtherTag || !self.purpose.insists())
            {
                self.fail(server, failure);
            }
        }
        if self.connections.iter().all(Option::is_none) {
            return Some(RoomEvent::Failed(self.worst.unwrap_or(Failure::UnknownName)));
        }
        if self.purpose.insists() && now >= self.give_up_at {
            self.give_up_at = Time::NEVER;
            return Some(RoomEvent::ServerLost);
        }
        // The nearest server is the first to be through the handshake.
        let is_open =
            |at: &usize| self.connections[*at].as_ref().is_some_and(ServerConnection::is_open);
        if asking.is_none_or(|(at, since)| !is_open(&at) || now - since >= TURN_TIME) {
            let (count, first) = (self.connections.len(), asking.map_or(0, |(at, _)| at + 1));
            let next = (first..first + count).map(|at| at % count).find(is_open);
            self.stage = Stage::Seeking { asking: next.map(|at| (at, now)) };
        }
        let silent = self.connections.iter().flatten().filter(|it| it.server().is_none());
        let untried = silent.flat_map(|it| it.addresses()).nth(self.tcp_tries);
        let address = *untried.filter(|_| now >= self.tcp_at && !hears_udp)?;
        self.tcp_tries += 1;
        Some(RoomEvent::TryTcp(address))
    }

    fn verdict_on(&self, now: Time, server: usize, hears_udp: bool) -> Option<Failure> {
        let server_connection = self.connections[server].as_ref()?;
        let code = self.purpose.code();
        let is_another = |key: &ServerKey| code.is_some_and(|code| !code.has_tag_of(key));
        Some(match (server_connection.obstacle(now), server_connection.server()) {
            (Some(Obstacle::WrongKey), _) => Failure::WrongKey,
            (Some(Obstacle::OtherVersion), _) => Failure::Unwilling,
            (None, Some((_, key))) if is_another(key) => Failure::OtherTag,
            // By itself it is waited for, since the key in the config may be what is wrong.
            (None, None)
                if self.worst.is_some() && server_connection.trusted().is_some_and(is_another) =>
            {
                Failure::OtherTag
            }
            _ if now < self.give_up_at => return None,
            (None, Some(_)) => Failure::Unwilling,
            (None, None) if self.tcp_works && !hears_udp => Failure::Blocked,
            (None, None) => Failure::Silent,
        })
    }

    fn fail(&mut self, server: usize, failure: Failure) {
        self.connections[server] = None;
        self.worst = self.worst.max(Some(failure));
    }
}

fn failure_of(refusal: Refusal) -> Failure {
    match refusal {
        Refusal::WrongCode => Failure::WrongCode,
        Refusal::Closed => Failure::Closed,
        Refusal::Full => Failure::Full,
        Refusal::Busy => Failure::Unwilling,
    }
}
