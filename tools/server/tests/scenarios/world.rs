//! A server, a virtual clock and a network that loses nothing.

use std::collections::HashMap;
use std::net::SocketAddr;
use std::time::Duration;

use framelock::internals::room::{
    Code, Grant, HostRequest, RoomRefusal, RoomReply, RoomRequest, TO_HOST,
};
use framelock_server::client::{RelayClient, RoomClient};
use framelock_server::{Port, Server, Settings};
use turn_client_proto::api::TurnEvent;

const PRIVATE_KEY: [u8; 32] = [7; 32];

pub fn address(text: &str) -> SocketAddr {
    text.parse().unwrap()
}

/// The token of the session with this name, of up to eight letters.
pub fn token(name: &[u8]) -> u64 {
    name.iter().fold(0, |token, byte| token << 8 | u64::from(*byte))
}

pub fn hosting(room: u8, name: &[u8]) -> RoomRequest<'static> {
    let secret = [room; 16];
    let spectator_secret = [!room; 16];
    RoomRequest::Host(HostRequest {
        claim: secret,
        secret,
        spectator_secret,
        token: token(name),
        advertisement: b"advertisement",
        ..HostRequest::default()
    })
}

pub fn entering(code: Code, name: &[u8]) -> RoomRequest<'static> {
    RoomRequest::Enter { code, to_watch: false, returning: false, token: token(name), secret: None }
}

pub struct Peer {
    pub address: SocketAddr,
    pub client: RoomClient,
    pub relay: Option<RelayClient>,
    /// The request that it repeats to stay a member.
    keep_alive_request: Vec<u8>,
}

impl Peer {
    pub fn reply(&self) -> RoomReply<'_> {
        self.client.reply().expect("there was a reply")
    }

    pub fn refusal(&self) -> Option<RoomRefusal> {
        if let RoomReply::Refused(why) = self.reply() { Some(why) } else { None }
    }

    pub fn codes(&self) -> [Code; 2] {
        let RoomReply::Hosting { code, spectator_code, .. } = self.reply() else {
            panic!("no host")
        };
        [code, spectator_code]
    }

    pub fn code(&self) -> Code {
        self.codes()[0]
    }

    pub fn grant(&self) -> Grant<'_> {
        match self.reply() {
            RoomReply::Hosting { grant, .. } | RoomReply::Entered { grant, .. } => grant,
            other => panic!("no member: {other:?}"),
        }
    }

    pub fn relay(&mut self) -> &mut RelayClient {
        self.relay.as_mut().expect("it has tried to allocate")
    }

    pub fn relayed(&self) -> SocketAddr {
        self.relay.as_ref().and_then(RelayClient::relayed).expect("it has an allocation")
    }
}

pub struct World {
    pub server: Server,
    pub now: Duration,
    settings: Settings,
    in_flight: HashMap<SocketAddr, Vec<Vec<u8>>>,
    peers: u16,
}

impl World {
    pub fn new() -> Self {
        Self::with(Settings::default())
    }

    pub fn with(settings: Settings) -> Self {
        let server = Server::new(settings.clone(), PRIVATE_KEY, [1; 32]);
        let now = Duration::from_secs(1_800_000_000);
        Self { server, now, settings, in_flight: HashMap::new(), peers: 0 }
    }

    pub fn restart(&mut self) {
        self.server = Server::new(self.settings.clone(), PRIVATE_KEY, [2; 32]);
    }

    pub fn wait(&mut self, seconds: u64) {
        for _ in 0..seconds {
            self.now += Duration::from_secs(1);
            self.server.run_timers(self.now);
        }
    }

    /// Lets time pass while these peers keep up their membership and their allocation.
    pub fn keep_alive_for(&mut self, seconds: u64, peers: &mut [&mut Peer]) {
        for _ in 0..seconds / 10 {
            self.wait(10);
            for peer in &mut *peers {
                let datagram = peer.client.ask_raw(&peer.keep_alive_request);
                self.run_exchange(peer, datagram);
                if peer.relay.is_some() {
                    self.run_turn_requests(peer);
                    let echo = peer
                        .relay()
                        .relayed()
                        .and_then(|own| self.send_relayed(peer, own, b"echo"));
                    assert!(echo.is_some() && self.receive_relayed(peer).len() == 1, "no echo");
                }
            }
        }
    }

    pub fn send_to(&mut self, port: Port, from: SocketAddr, datagram: &[u8]) {
        _ = self.server.handle_datagram(self.now, port, from, datagram, &mut |to, datagram| {
            self.in_flight.entry(to).or_default().push(datagram.to_vec());
        });
    }

    pub fn receive(&mut self, at: SocketAddr) -> Vec<Vec<u8>> {
        self.in_flight.remove(&at).unwrap_or_default()
    }

    pub fn exchange(&mut self, from: SocketAddr, datagram: &[u8]) -> Vec<Vec<u8>> {
        self.send_to(Port::Main, from, datagram);
        self.receive(from)
    }

    /// A peer with an IP address of its own.
    pub fn peer(&mut self) -> Peer {
        let [high, low] = self.peers.to_be_bytes();
        self.peer_at(([198, 18, high, low], 7000).into())
    }

    /// A peer on one shared IP address, so that all of these count as one caller.
    pub fn neighbour(&mut self) -> Peer {
        self.peer_at(([203, 0, 113, 9], 10_000 + self.peers).into())
    }

    pub fn peer_at(&mut self, address: SocketAddr) -> Peer {
        self.peers += 1;
        Peer {
            address,
            client: RoomClient::new(self.peers.into()),
            relay: None,
            keep_alive_request: vec![],
        }
    }

    /// A peer in this /64 of `2001:db8::/32`.
    pub fn peer_in(&mut self, site: u16, subnet: u16) -> Peer {
        self.peer_at(([0x2001, 0xdb8, site, subnet, 0, 0, 0, 1], 7000).into())
    }

    /// Returns the refusal, if that is the newest reply.
    pub fn ask(&mut self, peer: &mut Peer, request: RoomRequest<'_>) -> Option<RoomRefusal> {
        peer.keep_alive_request = request.write(&mut [0; _]).to_vec();
        let datagram = peer.client.ask(&request);
        self.run_exchange(peer, datagram);
        peer.client.reply().and_then(|_| peer.refusal())
    }

    fn run_exchange(&mut self, peer: &mut Peer, mut datagram: Vec<u8>) {
        loop {
            let answers = self.exchange(peer.address, &datagram);
            match answers.iter().map(|it| peer.client.handle_datagram(it)).last().flatten() {
                Some(next) => datagram = next,
                None => return,
            }
        }
    }

    /// Receives what the server has pushed, and returns the number of datagrams.
    pub fn receive_pushed(&mut self, peer: &mut Peer) -> usize {
        self.receive(peer.address).iter().map(|it| peer.client.handle_datagram(it)).count()
    }

    pub fn host(&mut self, room: u8) -> Peer {
        let mut host = self.peer();
        assert_eq!(self.ask(&mut host, hosting(room, b"host")), None);
        host
    }

    pub fn guest(&mut self, code: Code, name: &[u8]) -> Peer {
        let mut guest = self.peer();
        assert_eq!(self.ask(&mut guest, entering(code, name)), None);
        guest
    }

    /// Has `from` signal the member of that name, or with no name the host. Returns the addresses that
    /// the server sends to.
    pub fn signal(&mut self, from: &mut Peer, to: &[u8]) -> Vec<SocketAddr> {
        let datagram = from.client.ask(&RoomRequest::Signal { to: token(to), datagram: b"hello" });
        let mut receivers = Vec::new();
        _ = self.server.handle_datagram(
            self.now,
            Port::Main,
            from.address,
            &datagram,
            &mut |to, _| receivers.push(to),
        );
        receivers
    }

    /// The sender and the origin that `to` is told of when `from` signals the host.
    pub fn signal_host(&mut self, from: &mut Peer, host: &mut Peer) -> (u64, u32) {
        let datagram = from.client.ask(&RoomRequest::Signal { to: TO_HOST, datagram: b"hello" });
        self.exchange(from.address, &datagram);
        assert_eq!(self.receive_pushed(host), 1);
        let RoomReply::Signal { from, origin, datagram: b"hello" } = host.reply() else {
            panic!("no signal")
        };
        (from, origin)
    }

    /// The refusal that a newcomer gets for this code.
    pub fn try_code(&mut self, code: Code) -> Option<RoomRefusal> {
        let mut guest = self.peer();
        self.ask(&mut guest, entering(code, b"guest"))
    }

    /// A host and a guest, with channels to each other and to themselves.
    pub fn relayed_pair(&mut self, room: u8) -> [Peer; 2] {
        let host = self.host(room);
        let guest = self.guest(host.code(), b"");
        let mut pair = [host, guest];
        for peer in &mut pair {
            assert!(self.allocate(peer));
        }
        for relayed in pair.each_ref().map(Peer::relayed) {
            for peer in &mut pair {
                assert!(self.bind(peer, relayed));
            }
        }
        pair
    }

    pub fn start_allocating(&mut self, peer: &mut Peer) {
        let Grant { username, password, .. } = peer.grant();
        peer.relay = Some(RelayClient::new(address("198.51.100.1:3478"), username, password));
    }

    pub fn allocate(&mut self, peer: &mut Peer) -> bool {
        self.start_allocating(peer);
        self.run_turn_requests(peer);
        peer.relay().relayed().is_some()
    }

    pub fn bind(&mut self, peer: &mut Peer, to: SocketAddr) -> bool {
        peer.relay().bind(self.now, to);
        self.run_turn_requests(peer);
        let events: Vec<_> = std::iter::from_fn(|| peer.relay().poll_event()).collect();
        events.iter().any(|event| matches!(event, TurnEvent::ChannelCreated(_, it) if *it == to))
    }

    /// Carries the peer's TURN requests. Returns the server's answers.
    pub fn run_turn_requests(&mut self, peer: &mut Peer) -> Vec<Vec<u8>> {
        let mut all = Vec::new();
        loop {
            self.now += RelayClient::PACE;
            let Some(request) = peer.relay().poll_transmit(self.now) else { return all };
            for answer in self.exchange(peer.address, &request) {
                peer.relay().handle_datagram(self.now, &answer);
                all.push(answer);
            }
        }
    }

    pub fn send_relayed(&mut self, from: &mut Peer, to: SocketAddr, payload: &[u8]) -> Option<()> {
        let datagram = from.relay().wrap(self.now, to, payload)?;
        self.send_to(Port::Main, from.address, &datagram);
        Some(())
    }

    pub fn receive_relayed(&mut self, peer: &mut Peer) -> Vec<(SocketAddr, Vec<u8>)> {
        let datagrams = self.receive(peer.address);
        datagrams.iter().filter_map(|it| peer.relay().handle_datagram(self.now, it)).collect()
    }

    pub fn reaches(&mut self, from: &mut Peer, to: &mut Peer) -> bool {
        self.send_relayed(from, to.relayed(), b"input").expect("it has a permission");
        self.receive_relayed(to) == [(from.relayed(), b"input".to_vec())]
    }
}
