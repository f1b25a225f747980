//! A session that goes to a room, and a server that holds the keys and says whatever it likes. The
//! texts that players paste are tried too.

use std::net::SocketAddr;

use turn_client_proto::stun::types::attribute::{AttributeType, RawAttribute};
use turn_client_proto::stun::types::message::{
    BINDING, IntegrityAlgorithm, LongTermKeyCredentials, Message, MessageClass, MessageType,
    MessageWriteVec,
};
use turn_client_proto::stun::types::prelude::{MessageWrite, MessageWriteExt};
use turn_client_proto::types::message;

use super::{MAX_ACTIONS, Script};
use crate::api::config::{Config, Topology};
use crate::common::entropy::Entropy;
use crate::common::units::{MAX_WIRE_SIZE, Micros, Time};
use crate::format::wire::Route;
use crate::format::wire::room::{self, Body, Code, Grant, ListedRoom, Page, RoomPacket, RoomReply};
use crate::net::discovery::channel::{Channel, public_key};
use crate::net::discovery::invite::Invite;
use crate::net::discovery::server_list::ServerList;
use crate::net::discovery::system::{LookupTarget, SystemAnswer, SystemRequest};
use crate::net::discovery::{SearchTarget, code};
use crate::session::{ConnectMethod, Core, JoinKind, Seating};

const SERVER: SocketAddr =
    SocketAddr::new(std::net::IpAddr::V4(std::net::Ipv4Addr::new(192, 0, 2, 1)), 3478);
const PRIVATE_KEY: [u8; 32] = [9; 32];
/// Far more than a session has to send at any one time.
const MAX_BURST: usize = 500;

/// Attributes with sound values, by their numbers in RFC 8489 and 8656.
const REALM: (u16, &[u8]) = (0x14, b"realm");
const NONCE: (u16, &[u8]) = (0x15, b"nonce");
const UNAUTHORIZED: (u16, &[u8]) = (0x09, &[0, 0, 4, 1]);
const STALE_NONCE: (u16, &[u8]) = (0x09, &[0, 0, 4, 38]);
const LIFETIME: (u16, &[u8]) = (0x0d, &[0, 0, 2, 88]);
const ADDRESS: &[u8] = &[0, 1, 7, 7, 7, 7, 7, 7];
const RELAYED: (u16, &[u8]) = (0x16, ADDRESS);
const MAPPED: (u16, &[u8]) = (0x20, ADDRESS);
const PEER: (u16, &[u8]) = (0x12, ADDRESS);
const DATA: (u16, &[u8]) = (0x13, b"data");

struct RoomFuzzer {
    core: Core,
    now: Time,
    /// With the server connection's id.
    channel: Option<(Channel, u64)>,
    /// The latest request of TURN, and of STUN.
    requests: [Vec<u8>; 2],
}

/// Returns 100 if the session came to have an address at the relay, and otherwise 0.
pub fn rooms(script: &[u8]) -> u32 {
    let script = &mut Script(script);
    read_texts(script);
    let (mut fuzzer, mut had_a_relay) = (RoomFuzzer::new(script), false);
    for _ in 0..MAX_ACTIONS {
        match script.below(8) {
            _ if script.is_over() => break,
            2 => fuzzer.receive(script.bytes()),
            3 => fuzzer.reply(script.bytes()),
            4 | 5 => fuzzer.grant(script),
            6 => fuzzer.now += Micros::from_ms(script.one_of(&[50, 300, 11_000, 290_000])),
            _ => fuzzer.answer_request(script),
        }
        fuzzer.drain();
        had_a_relay |=
            fuzzer.core.discovery().and_then(|it| it.shared_candidates()?.relayed).is_some();
    }
    100 * u32::from(had_a_relay)
}

/// Whatever is read as a code or an invite is read the same once written out again.
fn read_texts(script: &mut Script<'_>) {
    let text = String::from_utf8_lossy(script.bytes()).into_owned();
    if let Ok(code) = code::parse(&text) {
        assert_eq!(code::parse(&code.to_string()).ok(), Some(code));
    }
    if let Ok(invite) = Invite::parse(&text) {
        assert!(Invite::parse(&invite.to_string()).is_ok());
    }
    let _ = ServerList::of(&Config {
        server_address: text.clone(),
        relay_address: text,
        ..Config::new(2, 2)
    });
}

impl RoomFuzzer {
    fn new(script: &mut Script<'_>) -> Self {
        let choice = script.below(21);
        let topology = [Topology::Mesh, Topology::Hub, Topology::Server][choice / 7];
        let config = Config {
            server_address: format!(
                "{SERVER}#{}",
                public_key(&PRIVATE_KEY).map(|it| format!("{it:02x}")).concat()
            ),
            topology,
            discoverable: topology != Topology::Server,
            game_id: "game".into(),
            connect_timeout: None,
            history_size: 1 << 20,
            ..Config::new(2, 2)
        };
        let (mut core, now) = (Core::new(&config, Entropy::new([1; 32])), Time(0));
        let code = Code::new(&public_key(&PRIVATE_KEY), [0; 5]);
        match choice % 7 {
            5 => core.discovery_mut().search(now, SearchTarget::Servers(0)),
            6 => core.connect(now, Some(JoinKind::Join(1)), ConnectMethod::QuickPlay),
            0 => core.discovery_mut().search(now, SearchTarget::Room(code)),
            1 => core.connect(now, Some(JoinKind::Watch), ConnectMethod::Room(code)),
            2 => core.connect(now, Some(JoinKind::Join(1)), ConnectMethod::Room(code)),
            _ => {
                core.add_player(0, Seating::Local).expect("it is free");
                core.add_player(1, Seating::Open).expect("it is free");
                core.connect(now, None, ConnectMethod::OpenRoom);
            }
        }
        let mut fuzzer = Self { core, now, channel: None, requests: Default::default() };
        fuzzer.drain();
        fuzzer
    }

    /// Takes all that the session sends, and goes through the room's handshake honestly.
    fn drain(&mut self) {
        self.now += Micros::from_ms(50);
        let mut out = [0; MAX_WIRE_SIZE];
        for _ in 0..MAX_BURST {
            if let Some(SystemRequest::Lookup(LookupTarget::Server(at), _)) =
                self.core.poll_system_request()
            {
                self.core.discovery_mut().handle_answer(
                    self.now,
                    SystemAnswer::Addresses(LookupTarget::Server(at), vec![SERVER]),
                );
            }
            let Some((_, size)) = self.core.poll_transmit(self.now, &mut out) else { return };
            match RoomPacket::read(&out[..size]) {
                Ok(RoomPacket { id, body: Body::Open { cookie: [0, ..], .. } }) => {
                    let key = public_key(&PRIVATE_KEY);
                    self.send(id, Body::Challenge { version: room::VERSION, cookie: [1; _], key });
                }
                Ok(RoomPacket { id, body: Body::Open { noise, .. } }) => {
                    let Some((channel, noise)) = Channel::accept(&PRIVATE_KEY, noise, [2; 32])
                    else {
                        continue;
                    };
                    self.channel = Some((channel, id));
                    self.send(id, Body::Opened { noise: &noise });
                }
                _ => {
                    if let Ok(request) = Message::from_bytes(&out[..size]) {
                        self.requests[usize::from(request.has_method(BINDING))] =
                            out[..size].into();
                    }
                }
            }
        }
        panic!("the session sends without end");
    }

    fn receive(&mut self, datagram: &[u8]) {
        self.core.handle_datagram(self.now, &Route::Udp(SERVER), datagram, None);
    }

    fn send(&mut self, id: u64, body: Body<'_>) {
        self.receive(RoomPacket { id, body }.write(&mut [0; _]));
    }

    fn reply(&mut self, plain: &[u8]) {
        if let Some((channel, id)) = &mut self.channel {
            let (id, mut buffer) = (*id, [0; _]);
            let sealed = channel.seal(&plain[..plain.len().min(900)], &mut buffer);
            self.send(id, Body::RoomReply { sealed });
        }
    }

    fn grant(&mut self, script: &mut Script<'_>) {
        let junk = script.bytes();
        let advertisement = &junk[..junk.len().min(room::MAX_ADVERTISEMENT_SIZE)];
        let (code, grant) = (
            Code([0; 5]),
            Grant { cookie: [1; _], username: "user", password: "password", ..Grant::default() },
        );
        let mut rooms = Vec::new();
        let _ = ListedRoom { code, advertisement }.append_to(&mut rooms);
        let has_hub = junk.len() % 2 == 1;
        let entered =
            RoomReply::Entered { code, spectator_code: code, secret: [0; _], has_hub, grant };
        let hosting = RoomReply::Hosting { code, spectator_code: code, grant };
        // Quick play takes whichever comes first.
        let [first, second] =
            if junk.len() % 4 < 2 { [hosting, entered] } else { [entered, hosting] };
        for reply in [
            first,
            second,
            RoomReply::Page(Page {
                start: 0,
                asked_at: 0,
                next: has_hub.then_some(1),
                rooms: &rooms,
            }),
            RoomReply::Signal { from: 9, origin: 1, datagram: advertisement },
            RoomReply::Advertisement(advertisement),
        ] {
            self.reply(reply.write(&mut [0; _]));
        }
    }

    /// With the right signature, so that what it says is believed.
    fn answer_request(&mut self, script: &mut Script<'_>) {
        let request = self.requests[usize::from(script.below(8) == 7)].clone();
        let Ok(request) = Message::from_bytes(&request) else { return };
        let (class, usual): (_, &[_]) = match script.below(6) {
            0 => (MessageClass::Error, &[UNAUTHORIZED, REALM, NONCE]),
            2 => (MessageClass::Error, &[STALE_NONCE, REALM, NONCE]),
            3 => (MessageClass::Indication, &[PEER, DATA]),
            _ => (MessageClass::Success, &[RELAYED, LIFETIME, MAPPED]),
        };
        let method =
            if class == MessageClass::Indication { message::DATA } else { request.method() };
        let kind = MessageType::from_class_method(class, method);
        let mut answer = Message::builder(kind, request.transaction_id(), MessageWriteVec::new());
        let corrupted = script.below(12).wrapping_sub(9);
        for (at, (number, value)) in usual.iter().enumerate() {
            let value = if at == corrupted { script.bytes() } else { value };
            let _ = answer.add_attribute(&RawAttribute::new(AttributeType::new(*number), value));
        }
        if usual[0] != UNAUTHORIZED {
            let login =
                LongTermKeyCredentials::new("user".into(), "password".into(), "realm".into());
            let _ = answer.add_message_integrity(&login.into(), IntegrityAlgorithm::Sha1);
        }
        self.receive(&answer.finish());
    }
}
