//! The encrypted connection between a session and a room server, for both ends. The server proves
//! its key, and the session stays anonymous.

use snow::params::DHChoice;
use snow::{HandshakeState, StatelessTransportState};

use crate::format::wire::room::{MAX_SIZE, ServerKey};
use crate::net::endpoint::noise::{builder, primitives};

const PATTERN: &str = "Noise_NK_25519_ChaChaPoly_BLAKE2s";
const PROLOGUE: &[u8] = b"framelock rooms";
/// The size of each of the handshake's two messages.
pub const NOISE_SIZE: usize = 48;
/// The nonce and the tag.
pub const SEAL_SIZE: usize = 24;

pub type Noise = [u8; NOISE_SIZE];

/// Any 32 random bytes are a private key.
pub fn public_key(private: &[u8; 32]) -> ServerKey {
    let mut pair = primitives().resolve_dh(&DHChoice::Curve25519).expect("it is compiled in");
    pair.set(private);
    pair.pubkey().try_into().expect("a key of this curve has 32 bytes")
}

/// The client's side of the handshake, until the server has answered.
pub struct ChannelHandshake(Box<HandshakeState>);

impl ChannelHandshake {
    /// `None` for a key that is no point of the curve.
    pub fn new(server: &ServerKey, seed: [u8; 32]) -> Option<(Self, Noise)> {
        let builder = builder(PATTERN, seed).prologue(PROLOGUE).ok()?;
        let mut state = Box::new(builder.remote_public_key(server).ok()?.build_initiator().ok()?);
        let noise = write(&mut state)?;
        Some((Self(state), noise))
    }

    /// Returns the unchanged handshake as the error if the answer is not the server's.
    pub fn finish(mut self, noise: &[u8]) -> Result<Channel, Self> {
        match self.0.read_message(noise, &mut []) {
            Ok(_) => Ok(Channel::new(*self.0)),
            Err(_) => Err(self),
        }
    }
}

fn write(state: &mut HandshakeState) -> Option<Noise> {
    // snow wants a larger buffer than it fills.
    let mut noise = [0; 2 * NOISE_SIZE];
    let size = state.write_message(&[], &mut noise).ok()?;
    noise[..size].try_into().ok()
}

pub struct Channel {
    transport: StatelessTransportState,
    sent: u64,
    newest: u64,
}

impl Channel {
    /// The server's half, with its answer. `None` unless the message was made for this key.
    pub fn accept(private: &[u8; 32], noise: &[u8], seed: [u8; 32]) -> Option<(Self, Noise)> {
        let builder = builder(PATTERN, seed).prologue(PROLOGUE).ok()?;
        let mut state = builder.local_private_key(private).ok()?.build_responder().ok()?;
        state.read_message(noise, &mut []).ok()?;
        let answer = write(&mut state)?;
        Some((Self::new(state), answer))
    }

    fn new(state: HandshakeState) -> Self {
        let transport = state.into_stateless_transport_mode().expect("both messages have passed");
        Self { transport, sent: 0, newest: 0 }
    }

    pub fn seal<'a>(&mut self, plain: &[u8], out: &'a mut [u8; MAX_SIZE]) -> &'a [u8] {
        self.sent += 1;
        let (nonce, body) = out.split_at_mut(size_of::<u64>());
        nonce.copy_from_slice(&self.sent.to_le_bytes());
        self.transport.write_message(self.sent, plain, body).expect("a message fits a packet");
        &out[..plain.len() + SEAL_SIZE]
    }

    /// `None` if it is forged or older than the newest, which supersedes it.
    pub fn open<'a>(&mut self, sealed: &[u8], out: &'a mut [u8; MAX_SIZE]) -> Option<&'a [u8]> {
        let (nonce, body) = sealed.split_first_chunk()?;
        let nonce = Some(u64::from_le_bytes(*nonce)).filter(|nonce| *nonce > self.newest)?;
        let size = self.transport.read_message(nonce, body, out).ok()?;
        self.newest = nonce;
        Some(&out[..size])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_message_is_opened_once() {
        let (opening, noise) = ChannelHandshake::new(&public_key(&[1; 32]), [2; 32]).unwrap();
        let (mut server, answer) = Channel::accept(&[1; 32], &noise, [3; 32]).unwrap();
        let opening = opening.finish(&[9; NOISE_SIZE]).err().expect("that answer is forged");
        let sealed = opening.finish(&answer).ok().unwrap().seal(b"hi", &mut [0; _]).to_vec();
        assert_eq!(server.open(&sealed, &mut [0; _]), Some(&b"hi"[..]));
        assert_eq!(server.open(&sealed, &mut [0; _]), None);
    }

    #[test]
    fn an_impostor_cannot_answer() {
        let (_, noise) = ChannelHandshake::new(&public_key(&[1; 32]), [2; 32]).unwrap();
        assert!(Channel::accept(&[4; 32], &noise, [3; 32]).is_none());
    }
}
