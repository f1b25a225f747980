//! Addresses for sessions that use UDP: homes behind routers, and the servers of `framelock serve`.
//! It says who gets a datagram. How long that takes is still up to the [`Network`](crate::Network).

mod home;
mod router;
mod site;

use std::collections::BTreeMap;
use std::net::{Ipv4Addr, SocketAddr};
use std::time::Duration;

use framelock::internals::{SystemAnswer, SystemRequest};
use home::Home;
pub use home::Line;
pub use router::Nat;
pub use site::Site;

use crate::Sent;

/// To the network, the first server is the machine of this index, and the others follow.
pub const SERVER: usize = 1 << 16;
const BROADCAST: Ipv4Addr = Ipv4Addr::new(192, 168, 1, 255);
/// Linux's number for a network that there is no route to.
const UNREACHABLE: i32 = 101;

#[derive(Clone, Copy)]
struct Place {
    home: usize,
    machine: u8,
}

/// It is empty in a match over the external transport.
#[derive(Default)]
pub struct Internet {
    /// The servers, in the order added.
    pub sites: Vec<Site>,
    homes: Vec<Home>,
    /// By the game's index.
    places: BTreeMap<usize, Place>,
    lines_laid: u8,
}

impl Internet {
    /// Adds a server, and returns the `server_address` of it, with its key.
    pub fn add_server(&mut self) -> String {
        self.sites.push(Site::new(self.sites.len() as u8 + 1));
        self.sites[self.sites.len() - 1].server_address()
    }

    /// Returns its index.
    pub fn add_home(&mut self, line: impl Into<Line>) -> usize {
        let home = self.lay_line(line.into());
        self.homes.push(home);
        self.homes.len() - 1
    }

    /// The home's router starts again, and has another public address.
    pub fn rebind(&mut self, home: usize) {
        self.homes[home] = self.lay_line(self.homes[home].line);
    }

    /// The game's machine is on this home's network from now on.
    pub fn move_to(&mut self, game: usize, home: usize) {
        let neighbours = self.places.values().filter(|place| place.home == home);
        let machine = neighbours.map(|place| place.machine).max().unwrap_or(1) + 1;
        self.places.insert(game, Place { home, machine });
    }

    /// The home that a game is in.
    pub fn home_of(&self, game: usize) -> Option<usize> {
        self.places.get(&game).map(|place| place.home)
    }

    /// The addresses that the game's machine has.
    pub fn addresses_of(&self, game: usize) -> impl Iterator<Item = SocketAddr> + use<> {
        let Place { home, machine } = self.places[&game];
        self.homes[home].addresses_of(machine)
    }

    /// What the game's operating system answers.
    pub(crate) fn meet(&self, game: usize, need: SystemRequest) -> Option<SystemAnswer> {
        Some(match need {
            SystemRequest::LocalAddresses => {
                SystemAnswer::LocalAddresses(self.addresses_of(game).collect())
            }
            SystemRequest::LanAddresses(asker, port) => {
                SystemAnswer::Addresses(asker, vec![(BROADCAST, port).into()])
            }
            SystemRequest::Lookup(asker, name) => {
                let named = self.sites.iter().find(|site| site.name() == name);
                let found = named.map_or(name.parse().into_iter().collect(), Site::addresses);
                SystemAnswer::Addresses(asker, found)
            }
            SystemRequest::TryTcp(address) => {
                self.sites.iter().find(|site| site.is_at(address) && site.is_up())?;
                SystemAnswer::TcpWorks
            }
        })
    }

    /// The datagrams that leave for other machines, or the error that the sender's system gives.
    pub(crate) fn send(
        &mut self,
        now: Duration,
        game: usize,
        to: SocketAddr,
        bytes: Vec<u8>,
    ) -> Result<Vec<Sent>, i32> {
        let home = self.places[&game].home;
        let inside =
            self.addresses_of(game).find(|it| it.is_ipv4() == to.is_ipv4()).ok_or(UNREACHABLE)?;
        let is_for =
            |other: &usize| to.ip() == BROADCAST || self.addresses_of(*other).any(|it| it == to);
        let neighbours =
            self.places.iter().filter(|(_, place)| place.home == home).map(|(it, _)| *it);
        let on_the_lan = |other| Sent {
            from: game,
            to: other,
            bytes: bytes.clone(),
            addresses: Some((inside, to)),
        };
        let local: Vec<Sent> = neighbours.filter(is_for).map(on_the_lan).collect();
        if !local.is_empty() || self.homes[home].line.blocks_udp {
            return Ok(local);
        }
        let outside = self.homes[home].send(now, inside, to);
        let receiver = self.receiver_at(to).filter(|it| self.home_of(*it) != Some(home));
        Ok(Vec::from_iter(receiver.map(|it| Sent {
            from: game,
            to: it,
            bytes,
            addresses: Some((outside, to)),
        })))
    }

    /// Whether a datagram that has crossed the network gets past the receiver's routers.
    pub(crate) fn lets_in(
        &self,
        now: Duration,
        sent: &Sent,
        (from, to): (SocketAddr, SocketAddr),
    ) -> bool {
        let home = self.places[&sent.to].home;
        let inside = self.homes[home].receive(now, from, to);
        self.home_of(sent.from) == Some(home)
            || self.addresses_of(sent.to).any(|it| Some(it) == inside)
    }

    /// Gives a server a datagram, and returns what it sends.
    pub(crate) fn serve(
        &mut self,
        now: Duration,
        sent: &Sent,
        addresses: (SocketAddr, SocketAddr),
    ) -> Vec<Sent> {
        let answers = self.sites[sent.to - SERVER].handle_datagram(now, addresses, &sent.bytes);
        let route = |((from, to), bytes)| {
            Some(Sent {
                from: sent.to,
                to: self.receiver_at(to)?,
                bytes,
                addresses: Some((from, to)),
            })
        };
        answers.into_iter().filter_map(route).collect()
    }

    fn receiver_at(&self, to: SocketAddr) -> Option<usize> {
        let leads_to = |(game, place): &(&usize, &Place)| {
            let inside = self.homes[place.home].behind(to);
            self.addresses_of(**game).any(|it| Some(it) == inside)
        };
        let server = self.sites.iter().position(|site| site.is_at(to)).map(|at| SERVER + at);
        server.or_else(|| self.places.iter().find(leads_to).map(|(game, _)| *game))
    }

    fn lay_line(&mut self, line: Line) -> Home {
        self.lines_laid =
            self.lines_laid.checked_add(1).expect("there are addresses for 255 lines");
        Home::new(line, self.lines_laid)
    }
}
