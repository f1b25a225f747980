//! A room's member, which looks like a session to the server.

use std::net::{Ipv4Addr, SocketAddr, UdpSocket};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use framelock::internals::room::{
    Code, HostRequest, ListQuery, ListingKey, RoomPacket, RoomReply, RoomRequest,
};
use framelock_server::client::{RelayClient, RoomClient};
use framelock_sim::secs;

use super::connection::Connection;

/// Near the largest size that the protocol allows.
const ADVERTISEMENT: [u8; 128] = [2; _];
const LISTING: ListingKey = ListingKey { game: 1, pool: 1, free_seats: 1, under_way: false };

pub struct Member {
    number: u32,
    /// A loopback address of its own, so that each member is another caller.
    address: SocketAddr,
    /// In place of a UDP socket at that address.
    pub connection: Option<Connection>,
    client: RoomClient,
    relay: Option<(RelayClient, SocketAddr)>,
    /// The relay client's clock, which is run fast to get past its pacing.
    now: Duration,
}

impl Member {
    pub fn new(number: u32) -> Self {
        let address = (Ipv4Addr::from_bits(0x7f01_0000 + number), 0).into();
        let client = RoomClient::new(number.into());
        Self { number, address, connection: None, client, relay: None, now: Duration::ZERO }
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Always at the same address, so that thousands of members need not all hold one open.
    pub fn socket(&mut self) -> Result<UdpSocket> {
        let socket = UdpSocket::bind(self.address)?;
        socket.set_read_timeout(Some(secs(10)))?;
        self.address = socket.local_addr()?;
        Ok(socket)
    }

    pub fn host(&mut self, server: SocketAddr) -> Result<Code> {
        self.open(server, None)
    }

    pub fn host_listed(&mut self, server: SocketAddr) -> Result<Code> {
        self.open(server, Some(LISTING))
    }

    /// Fetches a page of the listed rooms. Returns how many it has, and where the next page starts.
    pub fn list(&mut self, server: SocketAddr, start: u64) -> Result<(usize, Option<u64>)> {
        let query = ListQuery { game: LISTING.game, start, asked_at: 0, vacancy: None };
        match self.ask(server, &RoomRequest::List(query))? {
            RoomReply::Page(page) => Ok((page.rooms().count(), page.next)),
            other => bail!("no page came: {other:?}"),
        }
    }

    fn open(&mut self, server: SocketAddr, listing: Option<ListingKey>) -> Result<Code> {
        let secret = u128::from(self.number).to_le_bytes();
        let advertisement = &ADVERTISEMENT[..];
        let request = RoomRequest::Host(HostRequest {
            claim: secret,
            secret,
            spectator_secret: secret,
            token: 1,
            advertisement,
            listing,
            ..HostRequest::default()
        });
        match self.ask(server, &request)? {
            RoomReply::Hosting { code, .. } => Ok(code),
            other => bail!("no room was opened: {other:?}"),
        }
    }

    pub fn enter(&mut self, server: SocketAddr, code: Code) -> Result<()> {
        self.ask(
            server,
            &RoomRequest::Enter { code, to_watch: false, returning: false, token: 2, secret: None },
        )
        .map(drop)
    }

    fn ask(&mut self, server: SocketAddr, request: &RoomRequest<'_>) -> Result<RoomReply<'_>> {
        let mut next = Some(self.client.ask(request));
        while let Some(datagram) = next {
            let answer = self.exchange(server, &datagram)?;
            next = self.client.handle_datagram(&answer);
        }
        self.client.reply().context("there was no reply")
    }

    /// Allocates at the relay that `server` has granted, and returns the relayed address.
    pub fn allocate(&mut self, server: SocketAddr) -> Result<SocketAddr> {
        let Some(RoomReply::Hosting { grant, .. } | RoomReply::Entered { grant, .. }) =
            self.client.reply()
        else {
            bail!("it is no member: {:?}", self.client.reply());
        };
        let at = grant.relay[0].unwrap_or(server);
        self.relay = Some((RelayClient::new(at, grant.username, grant.password), at));
        self.run_turn_requests()?.relayed().context("the relay refused to allocate")
    }

    pub fn bind(&mut self, peer: SocketAddr) -> Result<()> {
        let now = self.now;
        self.run_turn_requests()?.bind(now, peer);
        self.run_turn_requests().map(drop)
    }

    /// The ChannelData that carries `payload` to `peer`, and where to send it.
    pub fn wrap(&mut self, peer: SocketAddr, payload: &[u8]) -> Result<(Vec<u8>, SocketAddr)> {
        let (relay, at) = self.relay.as_mut().context("it has no allocation")?;
        let datagram = relay.wrap(self.now, peer, payload).context("it has no permission")?;
        ensure!(datagram.len() == 4 + payload.len(), "it has no channel");
        Ok((datagram, *at))
    }

    pub fn echo(&mut self, relayed: SocketAddr) -> Result<()> {
        let (datagram, at) = self.wrap(relayed, b"echo")?;
        ensure!(self.exchange(at, &datagram)? == datagram, "the echo differs");
        Ok(())
    }

    fn relay(&mut self) -> Result<&mut (RelayClient, SocketAddr)> {
        self.relay.as_mut().context("it has no allocation")
    }

    fn run_turn_requests(&mut self) -> Result<&mut RelayClient> {
        loop {
            self.now += RelayClient::PACE;
            let (now, at) = (self.now, self.relay()?.1);
            let Some(request) = self.relay()?.0.poll_transmit(now) else {
                return Ok(&mut self.relay()?.0);
            };
            let answer = self.exchange(at, &request)?;
            self.relay()?.0.handle_datagram(now, &answer);
        }
    }

    fn exchange(&mut self, with: SocketAddr, datagram: &[u8]) -> Result<Vec<u8>> {
        if let Some(connection) = &mut self.connection {
            connection.outgoing.send(datagram.to_vec())?;
            return answer_to(datagram, || connection.receive());
        }
        let (socket, mut buffer) = (self.socket()?, [0; 1500]);
        socket.send_to(datagram, with)?;
        answer_to(datagram, || Ok(socket.recv(&mut buffer).map(|size| buffer[..size].to_vec())?))
    }
}

fn answer_to(datagram: &[u8], mut receive: impl FnMut() -> Result<Vec<u8>>) -> Result<Vec<u8>> {
    loop {
        let answer = receive().context("the server did not answer")?;
        // A host may be told of its guest while it waits for the relay.
        if RoomPacket::is_one(&answer) == RoomPacket::is_one(datagram) {
            return Ok(answer);
        }
    }
}
