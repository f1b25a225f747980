//! What only the operating system can tell. The core asks, and the driver answers when it can.

use std::net::SocketAddr;

/// What a list of addresses was looked up for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LookupTarget {
    /// The server at this index in `server_address`.
    Server(usize),
    /// The relay in `relay_address`.
    Relay,
    /// The IPv4 address of the relay that a room's server has named, which NAT64 may translate.
    GrantedRelay,
    /// The search with this number.
    Search(u32),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SystemRequest {
    LocalAddresses,
    /// Resolve a `host:port`.
    Lookup(LookupTarget, String),
    /// Where to broadcast to this port.
    LanAddresses(LookupTarget, u16),
    /// Whether a server that is silent over UDP takes a TCP connection. Only a yes is answered.
    TryTcp(SocketAddr),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SystemAnswer {
    LocalAddresses(Vec<SocketAddr>),
    Addresses(LookupTarget, Vec<SocketAddr>),
    TcpWorks,
}
