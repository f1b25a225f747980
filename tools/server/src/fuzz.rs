//! A fuzz target: unverified senders and room members, driven by a script of bytes.

use std::net::SocketAddr;
use std::time::Duration;

use framelock::internals::room::{
    Code, HostRequest, ListQuery, ListingKey, QuickPlay, RoomPacket, RoomReply, RoomRequest,
    Vacancy,
};
use framelock::internals::server_hub::example_offer;
use framelock::{Config, Topology};
use turn_server_proto::types::AddressFamily;
use turn_server_proto::types::attribute::{
    AdditionalAddressFamily, ChannelNumber, Data, Lifetime, RequestedAddressFamily,
    RequestedTransport, XorPeerAddress, XorRelayedAddress,
};
use turn_server_proto::types::message::{
    ALLOCATE, CHANNEL_BIND, CONNECT, CREATE_PERMISSION, REFRESH, SEND,
};
use turn_server_proto::types::stun::attribute::{Nonce, RawAttribute, Realm, Username};
use turn_server_proto::types::stun::message::{
    BINDING, IntegrityAlgorithm, LongTermKeyCredentials, Message, MessageClass, MessageType,
    MessageWriteVec, Method,
};
use turn_server_proto::types::stun::prelude::*;

use crate::client::{RoomClient, login_token};
use crate::relay::REALM;
use crate::{Counters, Gauges, LoginSecret, Port, RELAY_IP, Settings, SingleThreaded};

const LOGIN_SECRET: [u8; 32] = [5; 32];

const PEERS: usize = 3;
/// The attribute types that the server reads, so that a script need not find them by chance.
const ATTRIBUTES: [u16; 18] = [
    0x06, 0x08, 0x0c, 0x0d, 0x12, 0x13, 0x14, 0x15, 0x17, 0x18, 0x19, 0x1a, 0x1c, 0x1d, 0x1e,
    0x8000, 0x8002, 0x8028,
];

/// Panics if the server does, if it amplifies traffic to an unverified address, or if it keeps any
/// state once everyone is silent. Returns the server's counters.
pub fn fuzz(script: &[u8]) -> Counters {
    let mut scenario = Scenario::new(script.len() % 4 == 3);
    let mut script = Script(script);
    while !script.0.is_empty() {
        scenario.act(&mut script);
    }
    for _ in 0..3 {
        scenario.wait(200);
    }
    assert_eq!(scenario.server.server.gauges(), Gauges::default());
    let counters = scenario.server.server.counters();
    assert_eq!(counters.failed_hubs, 0);
    counters
}

/// The fuzzer's bytes. It yields zeros once they run out.
struct Script<'a>(&'a [u8]);

impl<'a> Script<'a> {
    fn byte(&mut self) -> u8 {
        self.0.split_off_first().copied().unwrap_or(0)
    }

    fn below(&mut self, count: usize) -> usize {
        usize::from(self.byte()) % count
    }

    fn one_of<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    fn bytes(&mut self, most: usize) -> &'a [u8] {
        let size = self.below(most + 1).min(self.0.len());
        self.0.split_off(..size).expect("so much is left")
    }
}

/// A client that remembers the server's replies, so that its requests get past the checks.
struct Peer {
    address: SocketAddr,
    client: RoomClient,
    login: LongTermKeyCredentials,
    nonce: Option<Nonce>,
    relayed: SocketAddr,
}

struct Scenario {
    server: SingleThreaded,
    now: Duration,
    peers: [Peer; PEERS],
    codes: [Code; 2],
    transactions: u128,
}

impl Scenario {
    /// Two members of one room, with channels to each other, and a third peer outside.
    fn new(checks_logins: bool) -> Self {
        let peers = std::array::from_fn(|index| Peer {
            address: ([203, 0, 113, index as u8], 0).into(),
            client: RoomClient::new(index as u64),
            login: LongTermKeyCredentials::new("nobody".into(), "nothing".into(), REALM.into()),
            nonce: None,
            relayed: (RELAY_IP, 1).into(),
        });
        let login_secret = LoginSecret::new(&LOGIN_SECRET).filter(|_| checks_logins);
        let settings = Settings { login_secret, hubs_per_caller: 2, ..Settings::default() };
        let server = SingleThreaded::new(settings, [1; 32], [2; 32]);
        let now = Duration::from_secs(1_800_000_000);
        let mut scenario = Self { server, now, peers, codes: [Code([0; 5]); 2], transactions: 0 };
        for peer in (0..PEERS).filter(|_| checks_logins) {
            scenario.log_in(peer, &mut Script(&[]));
        }
        let host = HostRequest { token: 1, advertisement: b"notice", ..HostRequest::default() };
        scenario.ask(0, &RoomRequest::Host(host));
        scenario.ask(
            1,
            &RoomRequest::Enter {
                code: scenario.codes[0],
                to_watch: false,
                returning: false,
                token: 2,
                secret: None,
            },
        );
        // Each is challenged first.
        for peer in [0, 0, 1, 1] {
            scenario.send_turn(peer, ALLOCATE, &mut Script(&[]));
        }
        scenario.send_turn(0, CHANNEL_BIND, &mut Script(&[0, 1]));
        scenario.send_turn(1, CHANNEL_BIND, &mut Script(&[]));
        scenario
    }

    fn act(&mut self, script: &mut Script<'_>) {
        let peer = script.below(PEERS);
        match script.below(20) {
            16 | 17 => self.open_public_room(peer, script),
            18 => self.log_in(peer, script),
            // A link's datagram or a hello, which a member's hub gets.
            19 => {
                let start = script.one_of(&[&[0x80][..], b"\x01FLCK\x03\x00"]);
                self.send(peer, [start, script.bytes(200)].concat());
            }
            0 | 1 => self.send_unverified(script),
            2 => self.send(peer, script.bytes(80).to_vec()),
            3 => {
                let datagram = self.peers[peer].client.ask_raw(script.bytes(60));
                self.send(peer, datagram);
            }
            4..=6 => self.send_request(peer, script),
            7..=11 => {
                let methods =
                    [ALLOCATE, REFRESH, CREATE_PERMISSION, CHANNEL_BIND, SEND, CONNECT, BINDING];
                self.send_turn(peer, script.one_of(&methods), script);
            }
            12 | 13 => {
                let channel = script.below(3) as u8;
                let payload = script.bytes(20);
                self.send(peer, [&[0x40, channel, 0, payload.len() as u8], payload].concat());
            }
            14 => self.wait(script.one_of(&[1, 1, 1, 6, 20, 45, 130, 700])),
            _ => match script.below(PEERS + 2) {
                PEERS => self.peers[peer].client = RoomClient::new(script.below(8) as u64),
                other if other < PEERS => self.peers[peer].address = self.peers[other].address,
                _ => self.peers[peer].address.set_port(script.byte().into()),
            },
        }
    }

    fn wait(&mut self, seconds: u64) {
        self.now += Duration::from_secs(seconds);
        self.server.server.run_timers(self.now);
        self.server.run_hubs(self.now, &mut |_, _| {});
    }

    /// With a sound token for a script of zeros.
    fn log_in(&mut self, peer: usize, script: &mut Script<'_>) {
        let expires = self.now.as_secs() + script.one_of(&[600, 0, 9000]);
        let sound = format!(r#"{{"sub":"1","exp":{expires}}}"#);
        let token = match script.below(4) {
            0 | 1 => login_token(&LOGIN_SECRET, &sound).into_bytes(),
            2 => {
                login_token(&LOGIN_SECRET, &String::from_utf8_lossy(script.bytes(80))).into_bytes()
            }
            _ => script.bytes(200).to_vec(),
        };
        let user_id = script.one_of(&[1, 1, 2]);
        self.ask(peer, &RoomRequest::Login { user_id, login_token: &token });
    }

    /// A listed room, by quick play or not, and with a hub whose settings may be damaged or none.
    fn open_public_room(&mut self, peer: usize, script: &mut Script<'_>) {
        let mut config = Config::new(script.one_of(&[2, 4, 32]), script.one_of(&[2, 1024]));
        config.topology = Topology::Server;
        let [advertisement, mut settings] = example_offer(&config);
        for _ in 0..script.one_of(&[0, 0, 1, 3]) {
            let at = script.below(settings.len());
            settings[at] = script.byte();
        }
        let (flags, free_seats) = (script.byte(), script.one_of(&[1, 0, 3, 255]));
        let has = |bit: u8| flags >> bit & 1 == 0;
        let tried = [0, 1, 2].map(|at| (!has(at)).then_some(self.codes[0]));
        let request = HostRequest {
            claim: [script.below(6) as u8; _],
            token: script.byte().into(),
            advertisement: &advertisement,
            listing: has(3).then_some(ListingKey {
                game: 0,
                pool: 0,
                free_seats,
                under_way: has(4),
            }),
            quick_play: has(5)
                .then_some(QuickPlay { seats: script.one_of(&[1, 0, 2, 255]), tried }),
            hub: has(6).then_some(&settings),
            ..HostRequest::default()
        };
        self.ask(peer, &RoomRequest::Host(request));
    }

    fn send_unverified(&mut self, script: &mut Script<'_>) {
        let from = SocketAddr::from(([0x2001, 0xdb8, 0, 0, 0, 0, 0, script.byte().into()], 9));
        let kind = script.byte();
        let port = script.one_of(&[Port::Main, Port::Main, Port::Second]);
        let rest = script.bytes(120);
        let datagram = match kind % 3 {
            0 => rest.to_vec(),
            1 => [&[kind / 16][..], b"FLKR\x01", rest].concat(),
            _ => [&[0, kind / 16, 0, rest.len() as u8, 0x21, 0x12, 0xa4, 0x42][..], &[0; 12], rest]
                .concat(),
        };
        let mut answers = 0;
        self.server.handle_datagram(self.now, port, from, &datagram, &mut |to, answer| {
            answers += 1;
            assert!(to == from && answers == 1);
            let allowance = if RoomPacket::is_one(answer) { 0 } else { 100 };
            assert!(answer.len() <= datagram.len() + allowance);
        });
    }

    fn send_request(&mut self, peer: usize, script: &mut Script<'_>) {
        let code = script.one_of(&[self.codes[0], self.codes[1], Code([9; 5])]);
        let bytes = script.bytes(2);
        let secret = [script.below(2) as u8; 16];
        let token = script.one_of(&[0, 1, 2, 9]);
        let request = match script.below(9) {
            0 | 1 => RoomRequest::Host(HostRequest {
                claim: secret,
                secret,
                spectator_secret: [9; 16],
                token,
                advertisement: bytes,
                ..HostRequest::default()
            }),
            8 => RoomRequest::List(ListQuery {
                start: script.one_of(&[0, 2, 1 << 63, u64::MAX]),
                vacancy: (token > 1).then_some(Vacancy { pool: 0, seats: script.byte() }),
                ..ListQuery::default()
            }),
            2 | 3 => {
                let flags = script.below(8);
                RoomRequest::Enter {
                    code,
                    to_watch: flags & 1 != 0,
                    returning: flags & 2 != 0,
                    token,
                    secret: (flags & 4 != 0).then_some([0; _]),
                }
            }
            4 => RoomRequest::Look { code },
            5 | 6 => RoomRequest::Signal { to: token, datagram: bytes },
            _ => RoomRequest::Leave,
        };
        self.ask(peer, &request);
    }

    fn ask(&mut self, peer: usize, request: &RoomRequest<'_>) {
        let datagram = self.peers[peer].client.ask(request);
        self.send(peer, datagram);
    }

    /// Sends a TURN message, which is valid for a script of zeros. Other scripts add attributes,
    /// which are signed too.
    fn send_turn(&mut self, peer: usize, method: Method, script: &mut Script<'_>) {
        self.transactions += 1;
        let id = self.transactions.into();
        let class = if method == SEND { MessageClass::Indication } else { MessageClass::Request };
        let kind = MessageType::from_class_method(class, method);
        let mut message = Message::builder(kind, id, MessageWriteVec::new());
        let extras = script.one_of(&[0, 0, 1, 3]);
        let target = script.below(PEERS + 1);
        let address = self.peers.get(target).map_or(self.peers[0].address, |peer| peer.relayed);
        let mut add = |attribute: &dyn AttributeWrite| message.push_attribute_unchecked(attribute);
        match method {
            ALLOCATE => add(&RequestedTransport::new(RequestedTransport::UDP)),
            REFRESH => add(&Lifetime::new(script.one_of(&[600, u32::MAX, 0]))),
            BINDING => {}
            _ => add(&XorPeerAddress::new(address, id)),
        }
        match (method, script.below(4)) {
            (ALLOCATE, 2) => add(&AdditionalAddressFamily::new(AddressFamily::IPV6)),
            (ALLOCATE | REFRESH, 3) => add(&RequestedAddressFamily::new(AddressFamily::IPV6)),
            (CHANNEL_BIND, channel) => add(&ChannelNumber::new(0x4000 + channel as u16)),
            (SEND, size) => add(&Data::new(&[7; 4][..size])),
            _ => {}
        }
        for _ in 0..extras {
            add(&RawAttribute::new(script.one_of(&ATTRIBUTES).into(), script.bytes(36)));
        }
        let Peer { login, nonce, .. } = &self.peers[peer];
        if let Some(nonce) = nonce.as_ref().filter(|_| method != SEND && method != BINDING) {
            add(&Username::new(login.username()).expect("it is short"));
            add(&Realm::new(REALM).expect("it is short"));
            add(nonce);
            let key = login.make_key(IntegrityAlgorithm::Sha1);
            // It fails if the script has put in a signature of its own.
            _ = message.add_message_integrity_with_key(&key, IntegrityAlgorithm::Sha1);
        }
        self.send(peer, message.finish());
    }

    /// Sends the datagram, and then the rest of any handshake that it starts.
    fn send(&mut self, peer: usize, datagram: Vec<u8>) {
        let mut next = Some(datagram);
        for _ in 0..6 {
            let Some(datagram) = next.take() else { return };
            let from = self.peers[peer].address;
            let mut sent = Vec::new();
            self.server.handle_datagram(self.now, Port::Main, from, &datagram, &mut |to, bytes| {
                assert!(matches!(to, SocketAddr::V4(to) if to.ip().octets()[..3] == [203, 0, 113]));
                if to == from {
                    sent.push(bytes.to_vec());
                }
            });
            next = sent.iter().filter_map(|answer| self.learn(peer, answer)).last();
        }
    }

    fn learn(&mut self, peer: usize, answer: &[u8]) -> Option<Vec<u8>> {
        let peer = &mut self.peers[peer];
        if let Ok(message) = Message::from_bytes(answer) {
            peer.nonce = message.attribute::<Nonce>().ok().or(peer.nonce.take());
            if let Ok(relayed) = message.attribute::<XorRelayedAddress>() {
                peer.relayed = relayed.addr(message.transaction_id());
            }
        }
        let next = peer.client.handle_datagram(answer);
        let reply = peer.client.reply();
        if let Some(
            RoomReply::Hosting { code, spectator_code, .. }
            | RoomReply::Entered { code, spectator_code, has_hub: true, .. },
        ) = reply
        {
            self.codes = [code, spectator_code];
        }
        if let Some(RoomReply::Hosting { grant, .. } | RoomReply::Entered { grant, .. }) = reply {
            let username = grant.username.into();
            let password = grant.password.into();
            peer.login = LongTermKeyCredentials::new(username, password, REALM.into());
        }
        next
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn random_scripts_reach_every_service_and_break_none() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut reached = [false; 7];
        for _ in 0..500 {
            let did = fuzz(&Vec::from_iter((0..random.usize(1000..1004)).map(|_| random.u8(..))));
            let counts = [
                did.rooms_opened - 1,
                did.wrong_codes,
                did.stun_answers,
                did.relayed_datagrams,
                did.forbidden_peers,
                did.refused_logins,
                did.limited[crate::Limit::HubsPerCaller as usize],
            ];
            for (reached, count) in reached.iter_mut().zip(counts) {
                *reached |= count > 0;
            }
        }
        assert_eq!(reached, [true; 7]);
    }
}
