//! Strangers that dial a lobby, answer in the host's place, and replay captured datagrams.

use super::network::{FakeNetwork, LONG_TICK, SentDatagram, TICK};
use super::{MAX_ACTIONS, Script};
use crate::api::config::Key;
use crate::api::event::Denial;
use crate::common::entropy::Entropy;
use crate::common::ids::Seats;
use crate::common::units::{MAX_DATAGRAM_SIZE, Micros};
use crate::format::wire::Writer;
use crate::format::wire::handshake::{DelayLimits, Hello, PeerInfo, SharedSettings, Welcome};
use crate::format::wire::packet::{Packet, Preamble, SLOTS};
use crate::net::endpoint::keys::derive_spectator_key;
use crate::net::endpoint::noise::{self, InitiatorHandshake, ResponderHandshake};
use crate::net::link::Cipher;
use crate::session::{JoinKind, Seating};

const GAMES: usize = 4;
/// The routes of a stranger that knows the key, and of one that does not. What is sent to the
/// second is never captured, since replaying it would prove that the stranger receives.
const INSIDER: usize = 8;
const STRANGER: usize = 9;

struct HandshakeFuzzer {
    network: FakeNetwork,
    captured: Vec<SentDatagram>,
    /// The bytes that the stranger has sent, less those that it has been sent.
    credit: usize,
    entropy: Entropy,
}

fn introduction(script: &mut Script<'_>) -> PeerInfo {
    let mut seats = || Seats::from_bits(u32::from(script.byte()).pow(script.one_of(&[1, 1, 1, 2])));
    let (seats, your_seats) = (seats(), seats());
    let (token, user_id) = (script.byte().into(), script.one_of(&[0, 1]));
    PeerInfo { token, seats, your_seats, user_id, ..PeerInfo::default() }
}

impl HandshakeFuzzer {
    fn capture(&mut self, datagrams: &[SentDatagram]) {
        for datagram in datagrams {
            if datagram.to == STRANGER {
                let left = self.credit.checked_sub(datagram.bytes.len());
                self.credit = left.expect("a stranger is never sent more than it sent");
            } else if !matches!(Packet::read(&datagram.bytes), Ok(Packet::Sealed(_))) {
                self.captured.push(datagram.clone());
            }
        }
    }

    /// Returns what the receiver sends next, which is not delivered.
    fn send(&mut self, from: usize, to: usize, bytes: &[u8]) -> Vec<SentDatagram> {
        self.credit += if from == STRANGER { bytes.len() } else { 0 };
        self.network.deliver(&SentDatagram { from, to, bytes: bytes.to_vec() });
        let replies = self.network.take(to);
        self.capture(&replies);
        replies
    }

    fn run(&mut self, turns: usize, pace: Micros) {
        let mut datagrams = Vec::new();
        self.network.run(turns, pace, |_, datagram| datagrams.push(datagram.clone()));
        self.capture(&datagrams);
    }

    fn prove(&mut self, from: usize, to: usize, mut cipher: Cipher, script: &mut Script<'_>) {
        let mut buffer = [0; MAX_DATAGRAM_SIZE];
        for _ in 0..script.below(4) {
            let size = cipher.seal(script.bytes(), &mut buffer);
            self.send(from, to, &buffer[..size]);
        }
    }

    fn call(&mut self, to: usize, script: &mut Script<'_>) -> Option<()> {
        let (from, mut terms) = (introduction(script), SharedSettings::of(&self.network.config));
        if let Some(term) = terms.0.get_mut(script.below(32) ^ 31) {
            *term = !*term;
        }
        let key = script.one_of(&[Key::default(), derive_spectator_key(&Key::default())]);
        let hello = Hello {
            from,
            follows: false,
            delay_limits: DelayLimits { least: 0, most: 60 },
            insists: false,
            wanted_seats: script.byte(),
            terms,
        };
        let mut call =
            InitiatorHandshake::new(&key, script.byte() % SLOTS, &hello, &mut self.entropy);
        let replies = self.send(INSIDER, to, call.datagram());
        let (slot, _) = replies.iter().find_map(|reply| match Packet::read(&reply.bytes) {
            Ok(Packet::Welcome { noise, .. }) => call.read_welcome(noise),
            _ => None,
        })?;
        self.prove(INSIDER, to, call.into_cipher(slot)?, script);
        Some(())
    }

    /// Answers a caller in the host's place.
    fn answer(&mut self, caller: usize, script: &mut Script<'_>) -> Option<()> {
        self.send(INSIDER, caller, &[]);
        let hello = self.captured.iter().rfind(|datagram| datagram.from == caller)?;
        let Ok(Packet::Hello { preamble, noise }) = Packet::read(&hello.bytes) else { return None };
        let noise = noise::undamaged(preamble, noise)?;
        let answer = ResponderHandshake::new(&Key::default(), preamble, noise, &mut self.entropy)?;
        let reply = match script.below(8) {
            7 => Welcome::Refused(Denial::Taken.into()),
            _ => Welcome::Accepted(introduction(script)),
        };
        let (cipher, welcome) = answer.welcome(script.byte() % SLOTS, &reply)?;
        self.send(0, caller, &welcome);
        self.prove(0, caller, cipher, script);
        Some(())
    }

    /// Anything at all, behind a preamble that is good enough to get it read.
    fn send_junk(&mut self, to: usize, script: &mut Script<'_>) {
        let preamble = Preamble { version: script.one_of(&[2, 2, 1]), token: script.byte().into() };
        let mut buffer = [0; MAX_DATAGRAM_SIZE];
        let mut out = Writer::new(&mut buffer);
        Packet::Hello { preamble, noise: script.bytes() }.write(&mut out);
        let size = out.len();
        buffer[0] = script.byte();
        self.send(STRANGER, to, &buffer[..size]);
    }

    fn replay(&mut self, to: usize, script: &mut Script<'_>) {
        if !self.captured.is_empty() {
            let mut bytes = self.captured[script.below(self.captured.len())].bytes.clone();
            if let Some(byte) = bytes.get_mut(usize::from(script.byte())) {
                *byte ^= script.byte();
            }
            self.send(script.one_of(&[STRANGER, 0, 1, 2, INSIDER]), to, &bytes);
        }
    }
}

/// A host with a fixed guest, a joiner and a spectator. Returns how many handshakes were forged.
pub fn handshakes(script: &[u8]) -> u32 {
    use Seating::{Local, Open, Remote};
    let script = &mut Script(script);
    let mut network = FakeNetwork::new(script);
    network.add(script, &[Local, Remote, Open], None);
    network.add(script, &[Remote, Local, Remote], None);
    network.add(script, &[], Some(JoinKind::Join(1)));
    network.add(script, &[], Some(JoinKind::Watch));
    let (mut fuzzer, mut forged) = (
        HandshakeFuzzer {
            network,
            captured: Vec::new(),
            credit: 0,
            entropy: Entropy::new([9; 32]),
        },
        0,
    );
    for _ in 0..MAX_ACTIONS {
        if script.is_over() {
            break;
        }
        let (action, game) = (script.below(6), script.below(GAMES));
        match action {
            0 => forged += u32::from(fuzzer.call(game, script).is_some()),
            1 => forged += u32::from(fuzzer.answer(game, script).is_some()),
            2 => fuzzer.send_junk(game, script),
            3 | 4 => fuzzer.replay(game, script),
            _ => fuzzer.run(script.one_of(&[1, 2, 4, 12]), script.one_of(&[TICK, LONG_TICK])),
        }
    }
    fuzzer.run(4, LONG_TICK);
    forged
}
