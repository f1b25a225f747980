//! What an operator can choose.

use std::fmt;
use std::net::SocketAddr;

use crate::logins::LoginSecret;

/// A *caller* is an IPv4 address or an IPv6 /64. That may be a whole LAN party or a carrier's NAT,
/// and the defaults allow for it. One home may have many /64s, so each /56 is held to twice a
/// caller's limits, and each /48 to four times.
#[derive(Clone, Debug)]
pub struct Settings {
    /// The port of [`Port::Second`](crate::Port::Second), which members are told; or 0.
    pub second_port: u16,
    /// Outside TURN servers. If there are any, the server's own relay is off.
    pub outside_relays: Option<OutsideRelays>,
    /// With a secret, only callers that bring a token which is signed with it are admitted.
    pub login_secret: Option<LoginSecret>,
    /// The most rooms in total.
    pub max_rooms: usize,
    /// The most connections in total: one for each session that is in a room or asks about one.
    pub max_connections: usize,
    /// Rooms that one caller has opened and that still have a member.
    pub rooms_per_caller: usize,
    /// The most connections that one caller may have open.
    pub connections_per_caller: usize,
    /// Wrong codes in total. Half is kept for callers that have given none lately.
    pub max_guesses: Rate,
    /// A caller's wrong codes.
    pub guesses: Rate,
    /// A caller's handshakes, which are the costliest thing that the server does.
    pub handshakes: Rate,
    /// The signals, such as handshakes, that a caller sends to other members, counted for each
    /// receiver.
    pub signals: Rate,
    /// Answers to a caller's STUN Binding requests.
    pub stun_answers: Rate,
    /// Answers to TURN requests from outside an allocation. Allocating takes two.
    pub turn_challenges: Rate,
    /// What a caller's allocations send to the relay, with IP and UDP headers.
    pub relayed_bytes: Rate,
    /// The pages of listed rooms that a caller is sent.
    pub pages: Rate,
    /// The most hubs in total.
    pub max_hubs: usize,
    /// The hubs of the rooms that one caller has opened.
    pub hubs_per_caller: usize,
    /// The most seats and places for spectators in all hubs, each counted once per 60 Hz.
    pub max_seats: usize,
    /// Those in one caller's hubs.
    pub seats_per_caller: usize,
    /// The most bytes that the hubs could come to use, with their history, data and snapshots.
    pub max_hub_memory: usize,
    /// Those of one caller's hubs, and of the data and snapshots that it gives to any hub.
    pub hub_memory_per_caller: usize,
    /// The most bytes of all seats' input for one frame.
    pub max_frame_size: usize,
    /// The largest match data or snapshot.
    pub max_data_size: usize,
    /// The most bytes of its matches that a hub keeps for those who join. At least 64 KB.
    pub history_size: usize,
    /// What one session sends to its hub. Each datagram counts as at least 500 bytes.
    pub hub_bytes: Rate,
    /// The most WebSockets and WebTransport sessions in total, with those in their handshake.
    pub max_gateway_connections: usize,
    /// Those of one caller.
    pub gateway_connections_per_caller: usize,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            second_port: 0,
            outside_relays: None,
            login_secret: None,
            max_rooms: 20_000,
            max_connections: 100_000,
            rooms_per_caller: 256,
            connections_per_caller: 1024,
            max_guesses: Rate { burst: 1200, per_minute: 1200 },
            guesses: Rate { burst: 20, per_minute: 30 },
            handshakes: Rate::per_second(50, 256),
            signals: Rate::per_second(1000, 4000),
            stun_answers: Rate::per_second(200, 1000),
            turn_challenges: Rate::per_second(100, 512),
            relayed_bytes: Rate::per_second(2_000_000, 4_000_000),
            pages: Rate::per_second(200, 2000),
            max_hubs: 256,
            hubs_per_caller: 32,
            max_seats: 1024,
            seats_per_caller: 256,
            max_hub_memory: 512 << 20,
            hub_memory_per_caller: 128 << 20,
            max_frame_size: 1024,
            max_data_size: 4 << 20,
            history_size: 1 << 20,
            hub_bytes: Rate::per_second(1_000_000, 250_000),
            max_gateway_connections: 4096,
            gateway_connections_per_caller: 256,
        }
    }
}

/// How often something may happen.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rate {
    /// The token bucket's capacity.
    pub burst: u64,
    /// The sustained rate.
    pub per_minute: u64,
}

impl Rate {
    /// `count` each second in the long run, and `burst` at once.
    pub const fn per_second(count: u64, burst: u64) -> Self {
        Self { burst, per_minute: count.saturating_mul(60) }
    }
}

/// Standard TURN servers, and how members log in to them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OutsideRelays {
    /// Each server's address in IPv4 and in IPv6, of which it needs one.
    pub servers: Vec<[Option<SocketAddr>; 2]>,
    /// Where members' credentials come from.
    pub access: RelayAccess,
}

/// Where the credentials for outside relays come from.
#[derive(Clone, PartialEq, Eq)]
pub enum RelayAccess {
    /// This server makes them from the relays' secret, as in coturn's `use-auth-secret`.
    SharedSecret(Vec<u8>),
    /// Someone else has issued these, and all members share them.
    Issued {
        /// At most 255 bytes.
        username: String,
        /// At most 255 bytes.
        password: String,
    },
}

/// Shows no secret.
impl fmt::Debug for RelayAccess {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::SharedSecret(_) => "SharedSecret",
            Self::Issued { .. } => "Issued",
        })
    }
}
