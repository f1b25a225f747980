//! The gateway of `framelock serve`, over loopback.

mod limits;
mod sessions;
mod tls;
mod web_transport;
mod websocket;

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::time::Duration;

use framelock::internals::room::{Code, HostRequest, RoomPacket, RoomReply, RoomRequest};
use framelock_server::client::{RelayClient, RoomClient};
use serde_json::Value;
use tungstenite::client::IntoClientRequest;
use tungstenite::{Error, HandshakeError, Message, WebSocket};

use crate::players::wait_until;
use crate::serve::{BINDING, ServerProcess, TIMEOUT};

fn start(flags: &[&str]) -> ServerProcess {
    ServerProcess::start("gateway.key", &[&["--metrics", "127.0.0.1:0"], flags].concat())
}

#[track_caller]
fn await_metric(server: &ServerProcess, name: &str, value: u32) {
    wait_until(|| server.metric(name) == f64::from(value));
}

fn tcp(address: SocketAddr) -> TcpStream {
    let stream = TcpStream::connect(address).unwrap();
    stream.set_read_timeout(Some(TIMEOUT)).unwrap();
    stream
}

/// The WebSocket and the server's greeting, or the refusal's status and text.
fn upgrade<S: Read + Write>(
    stream: S,
    forwarded_for: Option<&str>,
) -> Result<(WebSocket<S>, Value), String> {
    let mut request = "ws://localhost/any/path?x=1".into_client_request().unwrap();
    if let Some(addresses) = forwarded_for {
        request.headers_mut().insert("X-Forwarded-For", addresses.parse().unwrap());
    }
    let (mut socket, _) = tungstenite::client(request, stream).map_err(|error| match error {
        HandshakeError::Failure(Error::Http(response)) => {
            let text = String::from_utf8_lossy(response.body().as_deref().unwrap_or_default());
            format!("{} {text}", response.status().as_u16())
        }
        other => other.to_string(),
    })?;
    let Message::Text(greeting) = socket.read().unwrap() else { panic!("text comes first") };
    Ok((socket, serde_json::from_str(&greeting).unwrap()))
}

fn connect(server: &ServerProcess) -> WebSocket<TcpStream> {
    upgrade(tcp(server.address()), None).unwrap().0
}

/// A connection to the gateway.
trait Datagrams {
    fn send_datagram(&mut self, datagram: &[u8]);
    fn receive_datagram(&mut self) -> Vec<u8>;

    fn answers_stun(&mut self) -> bool {
        self.send_datagram(BINDING);
        self.receive_datagram()[4..20] == BINDING[4..]
    }
}

impl<S: Read + Write> Datagrams for WebSocket<S> {
    fn send_datagram(&mut self, datagram: &[u8]) {
        self.send(Message::binary(datagram.to_vec())).unwrap();
    }

    fn receive_datagram(&mut self) -> Vec<u8> {
        let Message::Binary(datagram) = self.read().unwrap() else {
            panic!("only datagrams follow")
        };
        datagram.into()
    }
}

/// A room's member that reaches the server by the gateway.
struct Member<C> {
    connection: C,
    client: RoomClient,
    /// The relay client's clock, which need not be the real one.
    now: Duration,
}

impl<C: Datagrams> Member<C> {
    fn new(connection: C) -> Self {
        Self { connection, client: RoomClient::new(fastrand::u64(..)), now: Duration::ZERO }
    }

    fn exchange(&mut self, datagram: &[u8]) -> Vec<u8> {
        self.connection.send_datagram(datagram);
        let mut answers = std::iter::repeat_with(|| self.connection.receive_datagram());
        answers.find(|it| RoomPacket::is_one(it) == RoomPacket::is_one(datagram)).unwrap()
    }

    fn ask(&mut self, request: &RoomRequest<'_>) -> RoomReply<'_> {
        let mut next = Some(self.client.ask(request));
        while let Some(datagram) = next {
            let answer = self.exchange(&datagram);
            next = self.client.handle_datagram(&answer);
        }
        self.client.reply().unwrap()
    }

    fn host(&mut self) -> RoomReply<'_> {
        let secret = fastrand::u128(..).to_le_bytes();
        let request = HostRequest { claim: secret, secret, token: 1, ..HostRequest::default() };
        self.ask(&RoomRequest::Host(request))
    }

    fn enter(&mut self, code: Code) {
        self.ask(&RoomRequest::Enter {
            code,
            to_watch: false,
            returning: false,
            token: 2,
            secret: None,
        });
    }

    fn allocate(&mut self, server: SocketAddr) -> RelayClient {
        let Some(RoomReply::Hosting { grant, .. } | RoomReply::Entered { grant, .. }) =
            self.client.reply()
        else {
            panic!("it is no member");
        };
        let mut relay = RelayClient::new(server, grant.username, grant.password);
        self.run_turn_requests(&mut relay);
        relay
    }

    fn run_turn_requests(&mut self, relay: &mut RelayClient) {
        loop {
            self.now += RelayClient::PACE;
            let Some(request) = relay.poll_transmit(self.now) else { return };
            relay.handle_datagram(self.now, &self.exchange(&request));
        }
    }
}

/// Puts two connections in a room, with a channel of the relay between them. Returns what makes the datagram that
/// carries a payload from either to the other, which receives the same bytes.
fn join_by_relay<A: Datagrams, B: Datagrams>(
    server: &ServerProcess,
    host: A,
    guest: B,
) -> (A, B, impl FnMut(&[u8]) -> Vec<u8> + use<A, B>) {
    let (mut host, mut guest) = (Member::new(host), Member::new(guest));
    let RoomReply::Hosting { code, .. } = host.host() else { panic!("no room was opened") };
    guest.enter(code);
    let (mut hosts, mut guests) =
        (host.allocate(server.address()), guest.allocate(server.address()));
    let to_guest = guests.relayed().unwrap();
    hosts.bind(host.now, to_guest);
    host.run_turn_requests(&mut hosts);
    guests.bind(guest.now, hosts.relayed().unwrap());
    guest.run_turn_requests(&mut guests);
    let now = host.now;
    (host.connection, guest.connection, move |payload| hosts.wrap(now, to_guest, payload).unwrap())
}
