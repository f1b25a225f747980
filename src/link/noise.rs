//! The two messages of the Noise handshake.

use snow::params::HashChoice;
use snow::resolvers::CryptoResolver;
use snow::{Builder, HandshakeState};

use super::Cipher;
use super::aead::Resolver;
use crate::config::Key;
use crate::wire::packet::{Hello, Introduction, Packet, Preamble};
use crate::wire::{Malformed, Reader, Writer};

const PATTERN: &str = "Noise_NNpsk0_25519_ChaChaPoly_BLAKE2s";
/// Room for either message, or its body.
const MESSAGE_ROOM: usize = 160;

/// Bytes from the operating system's generator, or `None` if it fails.
pub fn random<const N: usize>() -> Option<[u8; N]> {
    let mut bytes = [0; N];
    Resolver.resolve_rng()?.try_fill_bytes(&mut bytes).ok()?;
    Some(bytes)
}

/// A hash, so that it cannot be turned back into the players' key.
pub fn derive_spectator_key(key: &Key) -> Key {
    let mut hash = Resolver.resolve_hash(&HashChoice::Blake2s).expect("BLAKE2s is compiled in");
    let mut derived = Key::default();
    hash.input(b"framelock spectator");
    hash.input(key);
    hash.result(&mut derived);
    derived
}

fn begin(key: &Key, preamble: Preamble, initiator: bool) -> Result<HandshakeState, snow::Error> {
    // The preamble travels in the clear; as the prologue it is authenticated all the same.
    let mut prologue = [0; Preamble::SIZE];
    Packet::Hello { preamble, noise: &[] }.write(&mut Writer::new(&mut prologue));
    let builder = Builder::with_resolver(PATTERN.parse()?, Box::new(Resolver))
        .psk(0, key)?
        .prologue(&prologue)?;
    if initiator { builder.build_initiator() } else { builder.build_responder() }
}

fn write_message(
    state: &mut HandshakeState,
    body: impl FnOnce(&mut Writer<'_>),
    wrap: impl FnOnce(&[u8]) -> Packet<'_>,
) -> Option<Vec<u8>> {
    let (mut plain, mut noise) = ([0; MESSAGE_ROOM], [0; MESSAGE_ROOM]);
    let mut out = Writer::new(&mut plain);
    body(&mut out);
    let size = state.write_message(out.finish(), &mut noise).ok()?;
    let mut datagram = vec![0; Preamble::SIZE + size];
    wrap(&noise[..size]).write(&mut Writer::new(&mut datagram));
    Some(datagram)
}

fn read_message<T>(
    state: &mut HandshakeState,
    noise: &[u8],
    body: impl FnOnce(&mut Reader<'_>) -> Result<T, Malformed>,
) -> Option<T> {
    let mut plain = [0; MESSAGE_ROOM];
    let size = state.read_message(noise, &mut plain).ok()?;
    body(&mut Reader(&plain[..size])).ok()
}

/// The dialler's half: a hello that waits for its welcome.
pub struct Call {
    state: Box<HandshakeState>,
    /// The slot that the hello asks to be answered under.
    pub slot: u8,
    pub hello: Vec<u8>,
}

impl Call {
    /// `None` only if the random generator fails.
    pub fn new(key: &Key, hello: &Hello) -> Option<Self> {
        let preamble = Preamble::ours(hello.from.token);
        let mut state = Box::new(begin(key, preamble, true).ok()?);
        let datagram = write_message(
            &mut state,
            |out| hello.write(out),
            |noise| Packet::Hello { preamble, noise },
        )?;
        Some(Self { state, slot: hello.from.slot, hello: datagram })
    }

    /// A welcome that is not this call's leaves it as it was.
    pub fn read_welcome(&mut self, noise: &[u8]) -> Option<Introduction> {
        read_message(&mut self.state, noise, Introduction::read)
    }

    pub fn into_cipher(self, peer: &Introduction) -> Option<Cipher> {
        Some(Cipher::new(self.state.into_stateless_transport_mode().ok()?, self.slot, peer.slot))
    }
}

/// The listener's half: a hello that has been read.
pub struct Answer {
    state: HandshakeState,
    preamble: Preamble,
    pub hello: Hello,
}

impl Answer {
    /// `None` if the hello was made with another key, or damaged.
    pub fn new(key: &Key, preamble: Preamble, noise: &[u8]) -> Option<Self> {
        let mut state = begin(key, preamble, false).ok()?;
        let hello = read_message(&mut state, noise, Hello::read)?;
        Some(Self { state, preamble, hello })
    }

    /// The link's keys and the welcome datagram.
    pub fn welcome(mut self, us: &Introduction) -> Option<(Cipher, Vec<u8>)> {
        let preamble = self.preamble;
        let datagram = write_message(
            &mut self.state,
            |out| us.write(out),
            |noise| Packet::Welcome { preamble, noise },
        )?;
        let transport = self.state.into_stateless_transport_mode().ok()?;
        Some((Cipher::new(transport, us.slot, self.hello.from.slot), datagram))
    }
}
