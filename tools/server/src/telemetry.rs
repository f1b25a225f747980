//! What the server has done, for logs and metrics. Nothing here holds a code, a secret or any text
//! of a caller's.

use std::collections::VecDeque;
use std::fmt;
use std::net::SocketAddr;

use framelock::internals::gateway::{Carrier, real_ip};
use framelock::internals::room::RoomRefusal;

use crate::hubs::FrameCounts;

/// Events that nobody polls are dropped beyond this many.
const MAX_EVENTS: usize = 1024;

/// One of the limits in [`Settings`](crate::Settings), under the same name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs)]
pub enum Limit {
    MaxRooms,
    MaxConnections,
    RoomsPerCaller,
    ConnectionsPerCaller,
    Guesses,
    Handshakes,
    Signals,
    StunAnswers,
    TurnChallenges,
    RelayedBytes,
    MaxGuesses,
    Pages,
    MaxHubs,
    HubsPerCaller,
    MaxSeats,
    SeatsPerCaller,
    MaxHubMemory,
    HubMemoryPerCaller,
    MaxFrameSize,
    MaxDataSize,
    HubBytes,
    MaxGatewayConnections,
    GatewayConnectionsPerCaller,
}

impl Limit {
    /// Each with its name in logs and metrics, in the order of [`Counters::limited`].
    pub const ALL: [(Self, &str); 23] = [
        (Self::MaxRooms, "max-rooms"),
        (Self::MaxConnections, "max-conversations"),
        (Self::RoomsPerCaller, "rooms-per-caller"),
        (Self::ConnectionsPerCaller, "conversations-per-caller"),
        (Self::Guesses, "guesses"),
        (Self::Handshakes, "handshakes"),
        (Self::Signals, "pushes"),
        (Self::StunAnswers, "stun-answers"),
        (Self::TurnChallenges, "turn-challenges"),
        (Self::RelayedBytes, "relayed-bytes"),
        (Self::MaxGuesses, "max-guesses"),
        (Self::Pages, "pages"),
        (Self::MaxHubs, "max-hubs"),
        (Self::HubsPerCaller, "hubs-per-caller"),
        (Self::MaxSeats, "max-seats"),
        (Self::SeatsPerCaller, "seats-per-caller"),
        (Self::MaxHubMemory, "max-hub-memory"),
        (Self::HubMemoryPerCaller, "hub-memory-per-caller"),
        (Self::MaxFrameSize, "max-frame-size"),
        (Self::MaxDataSize, "max-data-size"),
        (Self::HubBytes, "hub-bytes"),
        (Self::MaxGatewayConnections, "max-gateway-connections"),
        (Self::GatewayConnectionsPerCaller, "gateway-connections-per-caller"),
    ];

    /// As in logs and metrics.
    pub fn name(self) -> &'static str {
        Self::ALL[self as usize].1
    }

    /// What the caller is told. `None` for a limit beyond which datagrams are dropped.
    pub(crate) fn refusal(self) -> Option<RoomRefusal> {
        Some(match self {
            Self::MaxRooms => RoomRefusal::MaxRooms,
            Self::RoomsPerCaller => RoomRefusal::RoomsPerCaller,
            Self::Guesses => RoomRefusal::Guesses,
            Self::MaxGuesses => RoomRefusal::MaxGuesses,
            Self::MaxHubs => RoomRefusal::MaxHubs,
            Self::HubsPerCaller => RoomRefusal::HubsPerCaller,
            Self::MaxSeats => RoomRefusal::MaxSeats,
            Self::SeatsPerCaller => RoomRefusal::SeatsPerCaller,
            Self::MaxHubMemory => RoomRefusal::MaxHubMemory,
            Self::HubMemoryPerCaller => RoomRefusal::HubMemoryPerCaller,
            Self::MaxFrameSize => RoomRefusal::MaxFrameSize,
            Self::MaxDataSize => RoomRefusal::MaxDataSize,
            _ => return None,
        })
    }
}

/// An event for the log. Rooms are numbered from 1 as they open.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs)]
pub enum Event {
    RoomOpened { room: u64, by: SocketAddr },
    Entered { room: u64, by: SocketAddr },
    Left { room: u64, by: SocketAddr },
    FellSilent { room: u64, by: SocketAddr },
    RoomEmptied { room: u64 },
    Allocated { room: u64, by: SocketAddr },
    PeerForbidden { room: u64, by: SocketAddr },
    Limited { limit: Limit, by: SocketAddr },
    LoginRefused { why: RoomRefusal, by: SocketAddr },
    HubFailed { room: u64 },
}

/// A client's address as an operator knows it, such as `192.0.2.1:7000` or `192.0.2.1/websocket`.
struct Client(SocketAddr);

impl fmt::Display for Client {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match Carrier::of(self.0) {
            None => self.0.fmt(out),
            Some(Carrier::WebSocket) => write!(out, "{}/websocket", real_ip(self.0)),
            Some(Carrier::WebTransport) => write!(out, "{}/webtransport", real_ip(self.0)),
        }
    }
}

impl fmt::Display for Event {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::RoomOpened { room, by } => write!(out, "opened room={room} by={}", Client(by)),
            Self::Entered { room, by } => write!(out, "entered room={room} by={}", Client(by)),
            Self::Left { room, by } => write!(out, "left room={room} by={}", Client(by)),
            Self::FellSilent { room, by } => {
                write!(out, "fell-silent room={room} by={}", Client(by))
            }
            Self::RoomEmptied { room } => write!(out, "emptied room={room}"),
            Self::Allocated { room, by } => write!(out, "allocated room={room} by={}", Client(by)),
            Self::PeerForbidden { room, by } => {
                write!(out, "peer-forbidden room={room} by={}", Client(by))
            }
            Self::LoginRefused { why, by } => {
                write!(out, "login-refused reason={} by={}", login_refusal_name(why), Client(by))
            }
            Self::HubFailed { room } => write!(out, "hub-failed room={room}"),
            Self::Limited { limit, by } => {
                write!(out, "limited limit={} by={}", Limit::ALL[limit as usize].1, Client(by))
            }
        }
    }
}

fn login_refusal_name(why: RoomRefusal) -> &'static str {
    match why {
        RoomRefusal::NoToken => "missing",
        RoomRefusal::ForgedToken => "forged",
        RoomRefusal::ExpiredToken => "expired",
        RoomRefusal::EarlyToken => "not-yet-valid",
        RoomRefusal::LongLivedToken => "long-lived",
        RoomRefusal::OtherUsersToken => "other-user",
        _ => "malformed",
    }
}

/// "TimedOut" as "timed_out", for JSON. The variants' names are public, and so never change.
pub fn reason_name(reason: framelock::EndReason) -> String {
    let mut name = String::new();
    for letter in format!("{reason:?}").chars() {
        if letter.is_uppercase() && !name.is_empty() {
            name.push('_');
        }
        name.push(letter.to_ascii_lowercase());
    }
    name
}

/// Totals since the server started.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counters {
    /// Datagrams of any kind that came in.
    pub datagrams: u64,
    /// Connections opened.
    pub handshakes: u64,
    /// Rooms opened.
    pub rooms_opened: u64,
    /// Guesses at a code that were wrong.
    pub wrong_codes: u64,
    /// Answers to STUN Binding requests.
    pub stun_answers: u64,
    /// Datagrams that the relay passed on.
    pub relayed_datagrams: u64,
    /// The UDP payload bytes that the relay sent.
    pub relayed_bytes: u64,
    /// Permissions and channels refused for leading out of the relay.
    pub forbidden_peers: u64,
    /// Requests that were refused for their login token, or for lack of one.
    pub refused_logins: u64,
    /// Hubs that were closed by a bug.
    pub failed_hubs: u64,
    /// The frames that the hubs have closed.
    pub frames: FrameCounts,
    /// What each of [`Limit::ALL`] has refused.
    pub limited: [u64; Limit::ALL.len()],
}

#[derive(Default)]
pub struct Telemetry {
    pub counters: Counters,
    events: VecDeque<Event>,
}

impl Telemetry {
    pub fn record(&mut self, event: Event) {
        match event {
            Event::RoomOpened { .. } => self.counters.rooms_opened += 1,
            Event::PeerForbidden { .. } => self.counters.forbidden_peers += 1,
            Event::LoginRefused { .. } => self.counters.refused_logins += 1,
            Event::HubFailed { .. } => self.counters.failed_hubs += 1,
            Event::Limited { limit, .. } => self.counters.limited[limit as usize] += 1,
            _ => {}
        }
        if self.events.len() < MAX_EVENTS {
            self.events.push_back(event);
        }
    }

    pub fn record_limit(&mut self, limit: Limit, by: SocketAddr) {
        self.record(Event::Limited { limit, by });
    }

    pub fn poll_event(&mut self) -> Option<Event> {
        self.events.pop_front()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn limits_are_listed_in_their_order() {
        assert!(Limit::ALL.iter().enumerate().all(|(index, (limit, _))| *limit as usize == index));
    }
}
