//! What only the operating system can tell. The core asks, and the driver answers when it can.

use std::net::SocketAddr;

/// Whom a list of addresses is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LookupTarget {
    /// Counts in the order of `server_address`.
    Server(usize),
    Relay,
    /// Counts the session's searches.
    Search(u32),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SystemRequest {
    LocalAddresses,
    /// Of a `host:port`.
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
