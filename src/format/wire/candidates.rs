//! Where a session may be reached. A candidate list travels in an invite, and over links.

use std::net::{Ipv4Addr, SocketAddr};

use super::{Malformed, Reader, Route, Writer};
use crate::api::stats::Nat;

pub const MAX_ADDRESSES: usize = 6;
pub const MAX_CANDIDATES_SIZE: usize = 160;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct CandidateList {
    /// The session's random id.
    pub token: u64,
    /// Rises by two with each change. It is odd unless the addresses are concealed.
    pub serial: u32,
    pub nat: Nat,
    /// Its address at a relay.
    pub relayed: Option<SocketAddr>,
    /// Its public and its local addresses.
    pub addresses: [Option<SocketAddr>; MAX_ADDRESSES],
}

impl CandidateList {
    /// The list for a peer that may reach us only by the relay. Its serial is below the full
    /// list's.
    pub fn concealed(self) -> Self {
        Self { serial: self.serial & !1, addresses: [None; _], ..self }
    }

    pub fn has_addresses(&self) -> bool {
        self.addresses.iter().any(Option::is_some)
    }

    /// The routes to try, for a session whose own list is `ours`. LANs use the same private
    /// addresses, so some of the peer's may be our own.
    pub fn routes_from(&self, ours: &Self) -> impl Iterator<Item = Route> + use<> {
        let own = ours.addresses;
        let is_worth_trying =
            move |it: &SocketAddr| is_one_machine(*it) && !own.contains(&Some(*it));
        let direct = self.addresses.into_iter().flatten().filter(is_worth_trying);
        direct.map(Route::Udp).chain(self.relayed.map(Route::Relayed))
    }

    pub fn read(bytes: &[u8]) -> Result<Self, Malformed> {
        let from = &mut Reader(bytes);
        let (token, serial) = (from.u64()?, from.varint32()?);
        let nat = Nat::from_code(from.u8()?).ok_or(Malformed)?;
        let mut candidates =
            Self { token, serial, nat, relayed: from.address()?, ..Self::default() };
        for address in &mut candidates.addresses {
            *address = if from.is_empty() { None } else { from.address()? };
        }
        from.is_empty().then_some(candidates).ok_or(Malformed)
    }

    pub fn write<'a>(&self, buffer: &'a mut [u8; MAX_CANDIDATES_SIZE]) -> &'a [u8] {
        let mut out = Writer::new(buffer);
        out.u64(self.token);
        out.varint(self.serial.into());
        out.u8(self.nat as u8);
        out.address(self.relayed);
        for address in self.addresses.into_iter().flatten() {
            out.address(Some(address));
        }
        out.finish()
    }
}

/// Whether a datagram to this address would go to one socket of one machine.
pub fn is_one_machine(address: SocketAddr) -> bool {
    let ip = address.ip().to_canonical();
    !(ip == Ipv4Addr::BROADCAST || ip.is_unspecified() || ip.is_multicast()) && address.port() != 0
}

#[cfg(test)]
pub fn candidates(token: u64, addresses: &[&str]) -> CandidateList {
    let addresses = std::array::from_fn(|at| addresses.get(at).map(|it| it.parse().unwrap()));
    CandidateList { token, serial: 1, addresses, ..CandidateList::default() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_largest_list_reads_back() {
        let full = candidates(u64::MAX, &["[2001:db8::1]:7"; MAX_ADDRESSES]);
        let full = CandidateList { serial: u32::MAX, relayed: full.addresses[0], ..full };
        assert_eq!(CandidateList::read(full.write(&mut [0; _])), Ok(full));
    }

    #[test]
    fn our_own_address_and_those_of_no_one_machine_are_not_tried() {
        let odd = ["0.0.0.0:7", "224.0.0.1:7", "255.255.255.255:7", "192.0.2.1:0"];
        let theirs = candidates(1, &[&odd[..], &["192.168.1.2:7", "192.168.1.2:8"]].concat());
        let routes: Vec<_> = theirs.routes_from(&candidates(2, &["192.168.1.2:7"])).collect();
        assert_eq!(routes, [Route::Udp("192.168.1.2:8".parse().unwrap())]);
    }
}
