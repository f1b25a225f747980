//! Addresses for sessions that use UDP: homes behind routers, and the servers of `framelock serve`.
//! It says who gets a datagram. How long that takes is still up to the [`Network`](crate::Network).

mod gateway;
mod home;
mod outside_relay;
mod router;
mod server_host;

use std::collections::{BTreeMap, BTreeSet};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::time::Duration;

use framelock::internals::gateway::{Carrier, server_at};
use framelock::internals::{LookupTarget, SocketId, SystemAnswer, SystemRequest};
use gateway::Gateways;
pub use home::HomeNetwork;
use home::{Home, PORT};
pub use outside_relay::OutsideRelay;
pub use router::Nat;
pub use server_host::{EPOCH, ServerHost};

use crate::Datagram;

/// To the network, the first server is the machine of this index, and the others follow.
pub const SERVER: usize = 1 << 16;
/// Likewise for the first outside relay.
pub const OUTSIDE_RELAY: usize = 1 << 17;
/// How many ports each game has for spare sockets.
const SPARE_PORTS: usize = 64;
const BROADCAST: Ipv4Addr = Ipv4Addr::new(192, 168, 1, 255);
/// Linux's number for a network that there is no route to.
const UNREACHABLE: i32 = 101;

#[derive(Clone, Copy)]
struct Location {
    home: usize,
    machine: u8,
}

/// The homes and servers. It is empty in a match over the external transport.
#[derive(Default)]
pub struct Internet {
    /// The servers, in the order added.
    pub servers: Vec<ServerHost>,
    /// The outside relays, in the order added.
    pub relays: Vec<OutsideRelay>,
    /// The games that run in a browser, which reach nothing but the servers' gateways.
    pub browsers: BTreeSet<usize>,
    gateways: Gateways,
    homes: Vec<Home>,
    /// By the game's index.
    locations: BTreeMap<usize, Location>,
    networks_created: u8,
}

impl Internet {
    /// Adds a server, and returns the `server_address` of it, with its key.
    pub fn add_server(&mut self) -> String {
        self.servers.push(ServerHost::new(self.servers.len() as u8 + 1));
        self.servers[self.servers.len() - 1].server_address()
    }

    /// Adds a TURN server that knows no user yet, and returns its address.
    pub fn add_relay(&mut self) -> SocketAddr {
        let address = ([198, 51, 100, 200 + self.relays.len() as u8], 3478).into();
        self.relays.push(OutsideRelay::new(address));
        address
    }

    /// The home reaches outside relays, which have only IPv4, by IPv6 through a translator.
    pub fn add_nat64(&mut self, home: usize) {
        self.homes[home].has_nat64 = true;
    }

    /// The game `new` takes the machine and the port of `old`, which has crashed.
    pub fn replace_game(&mut self, old: usize, new: usize) {
        let location = self.locations.remove(&old).expect("it is in a home");
        self.locations.insert(new, location);
    }

    /// Returns its index.
    pub fn add_home(&mut self, network: impl Into<HomeNetwork>) -> usize {
        let home = self.create_network(network.into());
        self.homes.push(home);
        self.homes.len() - 1
    }

    /// The home's router starts again, and has another public address.
    pub fn rebind(&mut self, home: usize) {
        self.homes[home] = self.create_network(self.homes[home].network);
    }

    /// When the home's firewall drops UDP, it does so only on the way out.
    pub fn let_udp_in(&mut self, home: usize) {
        self.homes[home].lets_udp_in = true;
    }

    /// Whether the home's firewall drops UDP.
    pub fn blocks_udp(&self, home: usize) -> bool {
        self.homes[home].network.blocks_udp
    }

    /// The home's firewall starts or stops dropping UDP, both ways.
    pub fn block_udp(&mut self, home: usize, is_blocked: bool) {
        self.homes[home].network.blocks_udp = is_blocked;
    }

    /// The game's machine is on this home's network from now on.
    pub fn move_to(&mut self, game: usize, home: usize) {
        let neighbours = self.locations.values().filter(|location| location.home == home);
        let machine = neighbours.map(|location| location.machine).max().unwrap_or(1) + 1;
        self.locations.insert(game, Location { home, machine });
    }

    /// The home that a game is in.
    pub fn home_of(&self, game: usize) -> Option<usize> {
        self.locations.get(&game).map(|location| location.home)
    }

    /// The addresses that the game's machine has.
    pub fn addresses_of(&self, game: usize) -> impl Iterator<Item = SocketAddr> + use<> {
        let Location { home, machine } = self.locations[&game];
        self.homes[home].addresses_of(machine)
    }

    /// What the game's operating system answers.
    pub(crate) fn answer(&self, game: usize, request: SystemRequest) -> Option<SystemAnswer> {
        let is_browser = self.browsers.contains(&game);
        Some(match request {
            SystemRequest::LocalAddresses if is_browser => SystemAnswer::LocalAddresses(Vec::new()),
            SystemRequest::Lookup(asker, _) if is_browser => {
                let found = match asker {
                    LookupTarget::Server(index) => {
                        vec![Carrier::WebTransport.server_address(index)]
                    }
                    _ => Vec::new(),
                };
                SystemAnswer::Addresses(asker, found)
            }
            SystemRequest::LocalAddresses => {
                SystemAnswer::LocalAddresses(self.addresses_of(game).collect())
            }
            SystemRequest::LanAddresses(asker, port) => {
                SystemAnswer::Addresses(asker, vec![(BROADCAST, port).into()])
            }
            SystemRequest::Lookup(asker, name) => {
                let named = self.servers.iter().find(|server_host| server_host.name() == name);
                let has_nat64 = self.homes[self.locations[&game].home].has_nat64;
                let literal = name.parse().ok();
                let translated = literal.filter(|_| has_nat64).map(through_nat64);
                let found = named
                    .map_or(translated.into_iter().chain(literal).collect(), ServerHost::addresses);
                SystemAnswer::Addresses(asker, found)
            }
            SystemRequest::TryTcp(address) => {
                self.servers
                    .iter()
                    .find(|server_host| server_host.is_at(address) && server_host.is_up())?;
                SystemAnswer::TcpWorks
            }
        })
    }

    /// What leaves for the gateway `to`, which is that of one of the servers in `server_address`.
    pub(crate) fn send_to_gateway(
        &mut self,
        now: Duration,
        (game, server_address): (usize, &str),
        to: SocketAddr,
        bytes: Vec<u8>,
    ) -> Option<Datagram> {
        let (carrier, index) = server_at(to)?;
        let name = server_address.split(',').nth(index)?.trim();
        let server = self.servers.iter().position(|it| name.starts_with(&it.name()))?;
        let inside = self.addresses_of(game).next()?;
        let home = &self.homes[self.locations[&game].home];
        if carrier == Carrier::WebTransport && home.network.blocks_udp {
            return None;
        }
        let client = self.gateways.connect(now, game, home.public_ip(inside.ip()), to)?;
        let addresses = Some((client, self.servers[server].addresses()[0]));
        Some(Datagram { from: game, to: SERVER + server, bytes, addresses })
    }

    /// The datagrams that leave for other machines, or the error that the sender's system gives.
    pub(crate) fn send(
        &mut self,
        now: Duration,
        (game, socket): (usize, SocketId),
        to: SocketAddr,
        bytes: Vec<u8>,
    ) -> Result<Vec<Datagram>, i32> {
        if self.browsers.contains(&game) {
            return Ok(Vec::new());
        }
        let home = self.locations[&game].home;
        let mut inside =
            self.addresses_of(game).find(|it| it.is_ipv4() == to.is_ipv4()).ok_or(UNREACHABLE)?;
        inside.set_port(port_of(game, socket));
        let is_for =
            |other: &usize| to.ip() == BROADCAST || self.addresses_of(*other).any(|it| it == to);
        let neighbours =
            self.locations.iter().filter(|(_, location)| location.home == home).map(|(it, _)| *it);
        let on_the_lan = |other| Datagram {
            from: game,
            to: other,
            bytes: bytes.clone(),
            addresses: Some((inside, to)),
        };
        let local: Vec<Datagram> = neighbours.filter(is_for).map(on_the_lan).collect();
        if !local.is_empty() || self.homes[home].network.blocks_udp {
            return Ok(local);
        }
        let outside = self.homes[home].send(now, inside, to);
        let receiver = self.receiver_at(to).filter(|it| self.home_of(*it) != Some(home));
        Ok(Vec::from_iter(receiver.map(|it| Datagram {
            from: game,
            to: it,
            bytes,
            addresses: Some((outside, to)),
        })))
    }

    /// The socket that a datagram reaches, if it gets past the receiver's routers.
    pub(crate) fn receiving_socket(
        &self,
        now: Duration,
        datagram: &Datagram,
        (from, to): (SocketAddr, SocketAddr),
    ) -> Option<SocketId> {
        let home = self.home_of(datagram.to)?;
        if self.home_of(datagram.from) == Some(home) || datagram.is_on_a_stream() {
            return Some(SocketId::MAIN);
        } else if self.blocks_udp(home) && !self.homes[home].lets_udp_in {
            return None;
        } else if Carrier::of(from).is_some() {
            return Some(SocketId::MAIN);
        }
        self.socket_at(datagram.to, self.homes[home].receive(now, from, to)?)
    }

    /// Gives a server a datagram, and returns what it sends.
    pub(crate) fn serve(
        &mut self,
        now: Duration,
        datagram: &Datagram,
        addresses: (SocketAddr, SocketAddr),
    ) -> Vec<Datagram> {
        let answers = match datagram.to.checked_sub(OUTSIDE_RELAY) {
            Some(relay) => {
                outside_relay::serve(&mut self.relays, relay, now, addresses, &datagram.bytes)
            }
            None => self.servers[datagram.to - SERVER].run(now, Some((addresses, &datagram.bytes))),
        };
        self.route_from(datagram.to, answers)
    }

    /// When any server's hubs next have something to do.
    pub(crate) fn deadline(&self) -> Duration {
        self.servers.iter().map(ServerHost::deadline).min().unwrap_or(Duration::MAX)
    }

    /// Runs the hubs that are due, and returns what they send.
    pub(crate) fn run_hubs(&mut self, now: Duration) -> Vec<Datagram> {
        let mut datagrams = Vec::new();
        for index in 0..self.servers.len() {
            if now >= self.servers[index].deadline() {
                let sent = self.servers[index].run(now, None);
                datagrams.extend(self.route_from(SERVER + index, sent));
            }
        }
        datagrams
    }

    fn route_from(
        &self,
        machine: usize,
        answers: Vec<((SocketAddr, SocketAddr), Vec<u8>)>,
    ) -> Vec<Datagram> {
        let route = |((from, to), bytes)| {
            if let Some((game, gateway)) = self.gateways.client_at(to) {
                return Some(Datagram {
                    from: machine,
                    to: game,
                    bytes,
                    addresses: Some((gateway, to)),
                });
            }
            Some(Datagram {
                from: machine,
                to: self.receiver_at(to)?,
                bytes,
                addresses: Some((from, to)),
            })
        };
        answers.into_iter().filter_map(route).collect()
    }

    fn receiver_at(&self, to: SocketAddr) -> Option<usize> {
        let leads_to = |(game, location): &(&usize, &Location)| {
            let inside = self.homes[location.home].inside_address(to);
            inside.is_some_and(|it| self.socket_at(**game, it).is_some())
        };
        let server =
            self.servers.iter().position(|server_host| server_host.is_at(to)).map(|at| SERVER + at);
        let relay = || self.relays.iter().position(|it| it.is_at(to)).map(|at| OUTSIDE_RELAY + at);
        server
            .or_else(relay)
            .or_else(|| self.locations.iter().find(leads_to).map(|(game, _)| *game))
    }

    fn socket_at(&self, game: usize, inside: SocketAddr) -> Option<SocketId> {
        self.addresses_of(game).find(|it| it.ip() == inside.ip())?;
        (0..SPARE_PORTS as u16).map(SocketId).find(|it| port_of(game, *it) == inside.port())
    }

    fn create_network(&mut self, network: HomeNetwork) -> Home {
        self.networks_created =
            self.networks_created.checked_add(1).expect("there are addresses for 255 lines");
        Home::new(network, self.networks_created)
    }
}

/// The system gives a spare socket a port that no earlier game has had.
fn port_of(game: usize, socket: SocketId) -> u16 {
    if socket == SocketId::MAIN {
        return PORT;
    }
    PORT + (game * SPARE_PORTS) as u16 + socket.0
}

/// The address under NAT64's well-known prefix.
fn through_nat64(address: SocketAddr) -> SocketAddr {
    let IpAddr::V4(ip) = address.ip() else { return address };
    let prefix = Ipv6Addr::new(0x64, 0xff9b, 0, 0, 0, 0, 0, 0).to_bits();
    (Ipv6Addr::from_bits(prefix | u128::from(ip.to_bits())), address.port()).into()
}
