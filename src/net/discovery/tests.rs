//! Successors and rejoining peers, against a server that answers as each test says.

use super::channel::{Channel, public_key};
use super::invite::InviteKind;
use super::*;
use crate::format::wire::credentials::RoomClaim;
use crate::format::wire::room::{Body, Grant, HostRequest, RoomRefusal, RoomReply, RoomRequest};

const SERVER: SocketAddr =
    SocketAddr::new(std::net::IpAddr::V4(std::net::Ipv4Addr::new(192, 0, 2, 1)), 3478);
const PRIVATE_KEY: [u8; 32] = [9; 32];
const SECRET: Secret = [1; _];
const CLAIM: Secret = [2; _];
const TOKEN: u64 = 7;

fn code() -> Code {
    Code::new(&public_key(&PRIVATE_KEY), [3; _])
}

fn credentials(code: Code) -> HostCredentials {
    HostCredentials::new(
        SECRET,
        true,
        Some(RoomClaim { claim: CLAIM, code: Some(code), is_listed: false }),
    )
}

struct Fixture {
    config: Config,
    discovery: Discovery,
    now: Time,
    has_links: bool,
    troubled: bool,
    is_server_up: bool,
    refusal: Option<RoomRefusal>,
    channel: Option<Channel>,
    handshakes: u32,
    /// Whether the last request to enter said so.
    is_returning: bool,
}

impl Fixture {
    fn new(server_address: &str) -> Self {
        let config = Config { server_address: server_address.into(), ..Config::new(2, 2) };
        Self {
            discovery: Discovery::new(&config, Entropy::new([1; 32])),
            config,
            now: Time(0),
            has_links: true,
            troubled: false,
            is_server_up: true,
            refusal: None,
            channel: None,
            handshakes: 0,
            is_returning: false,
        }
    }

    fn with_server() -> Self {
        let key = data_encoding::HEXLOWER.encode(&public_key(&PRIVATE_KEY));
        Self::new(&format!("{SERVER}#{key}"))
    }

    fn in_a_room() -> Self {
        let mut fixture = Self::with_server();
        fixture.discovery.gather(fixture.now, TOKEN);
        fixture.discovery.enter(fixture.now, code(), false);
        fixture.run_for(1);
        fixture
    }

    fn inherit(&mut self, credentials: &HostCredentials) {
        self.discovery.inherit(self.now, credentials, TOKEN);
    }

    fn run_for(&mut self, seconds: u32) -> Vec<DiscoveryEvent> {
        let (mut events, mut out) = (Vec::new(), [0; MAX_DATAGRAM_SIZE]);
        for _ in 0..seconds * 20 {
            self.now += CHECK_GAP;
            while let Some(request) = self.discovery.poll_system_request() {
                if let SystemRequest::Lookup(target, _) = request {
                    let addresses = Vec::from_iter(self.is_server_up.then_some(SERVER));
                    self.discovery
                        .handle_answer(self.now, SystemAnswer::Addresses(target, addresses));
                }
            }
            let Self { has_links, troubled, .. } = *self;
            let situation = SessionStatus {
                calling: !has_links,
                troubled,
                is_heard_via_server: false,
                has_links,
                advertisement: None,
            };
            self.discovery.run_timers(self.now, &situation);
            while let Some((_, size)) = self.discovery.poll_transmit(self.now, &mut out) {
                if self.is_server_up
                    && let Ok(packet) = rooms::RoomPacket::read(&out[..size])
                {
                    self.serve(packet);
                }
            }
            events.extend(std::iter::from_fn(|| self.discovery.poll_event()));
        }
        events
    }

    fn events_in(&mut self, seconds: u32) -> Vec<Event> {
        let event = |events| match events {
            DiscoveryEvent::Event(event) => Some(event),
            DiscoveryEvent::Failed(failure) => panic!("{failure:?}"),
            _ => None,
        };
        self.run_for(seconds).into_iter().filter_map(event).collect()
    }

    fn serve(&mut self, rooms::RoomPacket { id, body }: rooms::RoomPacket<'_>) {
        match body {
            Body::Open { cookie: [0, ..], .. } => {
                let key = public_key(&PRIVATE_KEY);
                self.send(id, Body::Challenge { version: rooms::VERSION, cookie: [1; _], key });
            }
            Body::Open { noise, .. } => {
                let (channel, noise) = Channel::accept(&PRIVATE_KEY, noise, [2; 32]).unwrap();
                self.channel = Some(channel);
                self.handshakes += 1;
                self.send(id, Body::Opened { noise: &noise });
            }
            Body::RoomRequest { sealed, .. } => self.reply(id, sealed),
            _ => {}
        }
    }

    fn reply(&mut self, id: u64, sealed: &[u8]) {
        let (mut plain, mut buffer) = ([0; _], [0; _]);
        let (channel, grant) =
            (self.channel.as_mut().unwrap(), Grant { cookie: [1; _], ..Grant::default() });
        let reply = match RoomRequest::read(channel.open(sealed, &mut plain).unwrap()).unwrap() {
            RoomRequest::Host(HostRequest { claim: CLAIM, secret: SECRET, .. }) => {
                let (code, spectator_code) = (code(), Code([4; _]));
                RoomReply::Hosting { code, spectator_code, grant }
            }
            RoomRequest::Enter { returning, code, .. } => {
                self.is_returning = returning;
                RoomReply::Entered {
                    code,
                    spectator_code: code,
                    secret: SECRET,
                    has_hub: false,
                    grant,
                }
            }
            _ => return,
        };
        let reply = self.refusal.map_or(reply, RoomReply::Refused);
        let sealed = channel.seal(reply.write(&mut [0; _]), &mut buffer);
        self.send(id, Body::RoomReply { sealed });
    }

    fn send(&mut self, id: u64, body: Body<'_>) {
        let mut buffer = [0; _];
        let datagram = rooms::RoomPacket { id, body }.write(&mut buffer);
        self.discovery.handle_datagram(
            self.now,
            SERVER,
            datagram,
            &mut [0; _],
            &self.config,
            || None,
        );
    }
}

#[test]
fn a_guest_inherits_its_room_in_the_same_connection() {
    let mut fixture = Fixture::in_a_room();
    assert_eq!(fixture.discovery.credentials(), HostCredentials::default());
    for _ in 0..2 {
        fixture.inherit(&credentials(code()));
    }
    assert_eq!(fixture.events_in(2), [Event::RoomOpened]);
    assert_eq!(fixture.handshakes, 1);
    assert_eq!(fixture.discovery.code(Audience::Players).unwrap(), Some(code()));
    assert_eq!(fixture.discovery.credentials(), credentials(code()));
}

#[test]
fn a_successor_from_outside_the_room_outwaits_a_server_that_is_down_and_then_busy() {
    let mut fixture = Fixture { is_server_up: false, ..Fixture::with_server() };
    fixture.inherit(&credentials(code()));
    assert_eq!(fixture.events_in(100), [Event::ServerLost]);
    fixture.is_server_up = true;
    fixture.refusal = Some(RoomRefusal::MaxRooms);
    assert_eq!(fixture.events_in(30), []);
    fixture.refusal = None;
    assert_eq!(fixture.events_in(11), [Event::RoomOpened]);
}

#[test]
fn a_successor_opens_no_room_on_a_server_with_another_tag() {
    let mut fixture = Fixture::with_server();
    fixture.inherit(&credentials(Code(code().0.map(|byte| !byte))));
    assert_eq!(fixture.events_in(60), [Event::ServerLost]);
}

#[test]
fn a_successor_with_no_server_has_invites_and_passes_the_whole_credentials_on() {
    let mut fixture = Fixture::new("");
    fixture.inherit(&credentials(code()));
    assert_eq!(fixture.events_in(3), []);
    assert!(fixture.discovery.code(Audience::Players).is_err());
    let invite = fixture.discovery.invite(fixture.now, Audience::Players).unwrap().unwrap();
    assert!(matches!(invite.kind, InviteKind::Players(SECRET)) && invite.candidates.token == TOKEN);
    assert_eq!(fixture.discovery.credentials(), credentials(code()));
}

#[test]
fn a_rejoiner_asks_until_it_is_let_in_and_is_a_plain_guest_once_it_is_back() {
    let mut fixture =
        Fixture { has_links: false, refusal: Some(RoomRefusal::Closed), ..Fixture::with_server() };
    fixture.discovery.gather(fixture.now, TOKEN);
    fixture.discovery.rejoin_room(fixture.now, code(), None);
    assert!(fixture.run_for(100).is_empty());
    fixture.refusal = None;
    assert!(
        matches!(
            fixture.run_for(1)[..],
            [DiscoveryEvent::Secret(SECRET, _), DiscoveryEvent::RouteToHost(_)]
        ) && fixture.is_returning
    );
    fixture.has_links = true;
    fixture.run_for(11);
    assert!(!fixture.is_returning);
}
