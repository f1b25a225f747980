//! The two messages of the Noise handshake.

use snow::params::{CipherChoice, DHChoice, HashChoice};
use snow::resolvers::CryptoResolver;
use snow::types::{Dh, Hash, Random};
use snow::{Builder, HandshakeState};

use crate::api::config::Key;
use crate::common::entropy::Entropy;
use crate::common::hash::{FNV_BASIS, fnv_1a};
use crate::format::wire::handshake::{Hello, Welcome};
use crate::format::wire::packet::{Packet, Preamble, SLOTS};
use crate::format::wire::{Malformed, Reader, Writer};
use crate::net::link::Cipher;

const PATTERN: &str = "Noise_NNpsk0_25519_ChaChaPoly_BLAKE2s";
/// Room for either message, or its body.
const MAX_MESSAGE_SIZE: usize = 192;

type Primitives = &'static (dyn CryptoResolver + Sync);

#[cfg(framelock_fuzzing)]
static REPLACEMENT: std::sync::OnceLock<Primitives> = std::sync::OnceLock::new();

/// Lets the fuzzer use quicker primitives than the real ones. No other build has this.
#[cfg(framelock_fuzzing)]
pub fn replace_cryptography(primitives: Primitives) {
    REPLACEMENT.get_or_init(|| primitives);
}

pub fn primitives() -> Primitives {
    #[cfg(framelock_fuzzing)]
    if let Some(replacement) = REPLACEMENT.get() {
        return *replacement;
    }
    &snow::resolvers::DefaultResolver
}

/// snow's own primitives, with a generator from this seed in place of the system's.
struct SeededResolver([u8; 32]);

impl Random for Entropy {
    fn try_fill_bytes(&mut self, out: &mut [u8]) -> Result<(), snow::Error> {
        self.fill(out);
        Ok(())
    }
}

impl CryptoResolver for SeededResolver {
    fn resolve_rng(&self) -> Option<Box<dyn Random>> {
        Some(Box::new(Entropy::new(self.0)))
    }

    fn resolve_dh(&self, choice: &DHChoice) -> Option<Box<dyn Dh>> {
        primitives().resolve_dh(choice)
    }

    fn resolve_hash(&self, choice: &HashChoice) -> Option<Box<dyn Hash>> {
        primitives().resolve_hash(choice)
    }

    fn resolve_cipher(&self, choice: &CipherChoice) -> Option<Box<dyn snow::types::Cipher>> {
        primitives().resolve_cipher(choice)
    }
}

pub fn builder<'a>(pattern: &str, seed: [u8; 32]) -> Builder<'a> {
    let pattern = pattern.parse().expect("the pattern's primitives are compiled in");
    Builder::with_resolver(pattern, Box::new(SeededResolver(seed)))
}

/// Ends a hello. It tells damage from a wrong key, which look alike to the cipher.
fn damage_check(preamble: Preamble, noise: &[u8]) -> [u8; 8] {
    fnv_1a(FNV_BASIS ^ preamble.token, noise).to_le_bytes()
}

/// The Noise message in the rest of a hello, unless that is damaged.
pub fn undamaged(preamble: Preamble, rest: &[u8]) -> Option<&[u8]> {
    let (noise, check) = rest.split_last_chunk()?;
    (*check == damage_check(preamble, noise)).then_some(noise)
}

#[derive(Clone, Copy)]
enum NoiseRole {
    Dialler,
    Listener,
}

fn begin(key: &Key, preamble: Preamble, role: NoiseRole, entropy: &mut Entropy) -> HandshakeState {
    // The preamble travels in the clear; as the prologue it is authenticated all the same.
    let mut prologue = [0; Preamble::SIZE];
    Packet::Hello { preamble, noise: &[] }.write(&mut Writer::new(&mut prologue));
    let mut build = || {
        let builder = builder(PATTERN, entropy.bytes()).psk(0, key)?.prologue(&prologue)?;
        match role {
            NoiseRole::Dialler => builder.build_initiator(),
            NoiseRole::Listener => builder.build_responder(),
        }
    };
    build().expect("the pattern's primitives are compiled in")
}

/// Each body starts with the slot under which the speaker wants to receive.
fn write_message(
    state: &mut HandshakeState,
    slot: u8,
    body: impl FnOnce(&mut Writer<'_>),
) -> Option<Vec<u8>> {
    let (mut plain, mut noise) = ([0; MAX_MESSAGE_SIZE], [0; MAX_MESSAGE_SIZE]);
    let mut out = Writer::new(&mut plain);
    out.u8(slot);
    body(&mut out);
    let size = state.write_message(out.finish(), &mut noise).ok()?;
    Some(noise[..size].to_vec())
}

fn read_message<T>(
    state: &mut HandshakeState,
    noise: &[u8],
    body: impl FnOnce(&mut Reader<'_>) -> Result<T, Malformed>,
) -> Option<(u8, T)> {
    let mut plain = [0; MAX_MESSAGE_SIZE];
    let size = state.read_message(noise, &mut plain).ok()?;
    let from = &mut Reader(&plain[..size]);
    Some((from.u8().ok().filter(|slot| *slot < SLOTS)?, body(from).ok()?))
}

fn datagram(packet: &Packet<'_>) -> Vec<u8> {
    let mut buffer = [0; Preamble::SIZE + MAX_MESSAGE_SIZE];
    let mut out = Writer::new(&mut buffer);
    packet.write(&mut out);
    out.finish().to_vec()
}

/// The dialler's half: a hello that waits for its welcome.
pub struct InitiatorHandshake {
    state: Box<HandshakeState>,
    slot: u8,
    datagram: Vec<u8>,
}

impl InitiatorHandshake {
    pub fn new(key: &Key, slot: u8, hello: &Hello, entropy: &mut Entropy) -> Self {
        let preamble = Preamble::ours(hello.from.token);
        let mut state = Box::new(begin(key, preamble, NoiseRole::Dialler, entropy));
        let mut noise = write_message(&mut state, slot, |out| hello.write(out))
            .expect("a first message depends on nothing from outside");
        noise.extend(damage_check(preamble, &noise));
        Self { state, slot, datagram: datagram(&Packet::Hello { preamble, noise: &noise }) }
    }

    pub fn slot(&self) -> u8 {
        self.slot
    }

    pub fn datagram(&self) -> &[u8] {
        &self.datagram
    }

    /// The listener's slot and answer. A welcome that is not this call's leaves it as it was.
    pub fn read_welcome(&mut self, noise: &[u8]) -> Option<(u8, Welcome)> {
        read_message(&mut self.state, noise, Welcome::read)
    }

    /// Only after `read_welcome` has succeeded.
    pub fn into_cipher(self, peer_slot: u8) -> Option<Cipher> {
        Some(Cipher::new(self.state.into_stateless_transport_mode().ok()?, self.slot, peer_slot))
    }
}

/// The listener's half: a hello that has been read.
pub struct ResponderHandshake {
    state: Box<HandshakeState>,
    peer_slot: u8,
    hello: Hello,
}

impl ResponderHandshake {
    /// `None` if the hello was made with another key.
    pub fn new(key: &Key, preamble: Preamble, noise: &[u8], entropy: &mut Entropy) -> Option<Self> {
        let mut state = Box::new(begin(key, preamble, NoiseRole::Listener, entropy));
        let (peer_slot, hello) = read_message(&mut state, noise, Hello::read)?;
        (hello.from.token == preamble.token).then_some(Self { state, peer_slot, hello })
    }

    pub fn hello(&self) -> &Hello {
        &self.hello
    }

    /// The link's keys and the welcome datagram.
    pub fn welcome(mut self, slot: u8, welcome: &Welcome) -> Option<(Cipher, Vec<u8>)> {
        let noise = write_message(&mut self.state, slot, |out| welcome.write(out))?;
        let preamble = Preamble::ours(self.hello.from.token);
        let transport = self.state.into_stateless_transport_mode().ok()?;
        let cipher = Cipher::new(transport, slot, self.peer_slot);
        Some((cipher, datagram(&Packet::Welcome { preamble, noise: &noise })))
    }
}
