//! The outside of a datagram.

use super::room::MAX_ADVERTISEMENT_SIZE;
use super::{Malformed, Reader, Writer};
use crate::api::event::MismatchKind;

/// Raised whenever peers of the old and the new version could not play together.
pub const PROTOCOL_VERSION: u16 = 3;
pub const SEALED_HEADER_SIZE: usize = 4;
pub const TAG_SIZE: usize = 16;
/// Slots are below this.
pub const SLOTS: u8 = 0x80;

const MAGIC: [u8; 4] = *b"FLCK";
const HELLO: u8 = 1;
const WELCOME: u8 = 2;
const REFUSAL: u8 = 3;
const PUNCH: u8 = 4;
const QUERY: u8 = 5;
const ADVERTISEMENT: u8 = 6;

/// How every handshake datagram starts, in all versions of the protocol.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Preamble {
    pub version: u16,
    /// The dialler's random id for itself, which an answer must echo.
    pub token: u64,
}

impl Preamble {
    pub const SIZE: usize = 15;

    pub fn ours(token: u64) -> Self {
        Self { version: PROTOCOL_VERSION, token }
    }

    fn write(self, kind: u8, out: &mut Writer<'_>) {
        out.u8(kind);
        out.bytes(&MAGIC);
        out.u16(self.version);
        out.u64(self.token);
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Packet<'a> {
    Hello {
        preamble: Preamble,
        noise: &'a [u8],
    },
    Welcome {
        preamble: Preamble,
        noise: &'a [u8],
    },
    Refusal {
        preamble: Preamble,
        kind: MismatchKind,
        value: u64,
    },
    /// From a host to the caller whose token it has. It is as long as the hello that answers it.
    Punch {
        preamble: Preamble,
    },
    /// Asks for an advertisement, and is as long as the longest.
    Query {
        preamble: Preamble,
    },
    Advertisement {
        preamble: Preamble,
        advertisement: &'a [u8],
    },
    Sealed(Sealed<'a>),
}

/// A datagram of an established link.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sealed<'a> {
    /// The receiver's name for the link.
    pub slot: u8,
    /// The low 24 bits of the nonce.
    pub sequence: u32,
    pub ciphertext: &'a [u8],
}

impl Sealed<'_> {
    pub fn is_one(datagram: &[u8]) -> bool {
        datagram.first().is_some_and(|first| *first >= SLOTS)
    }

    pub fn header(slot: u8, sequence: u32) -> [u8; SEALED_HEADER_SIZE] {
        (sequence << 8 | u32::from(SLOTS + slot)).to_le_bytes()
    }
}

/// What a peer's datagram costs its receiver.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PeerDatagram {
    /// It takes a key exchange to read.
    Hello,
    /// It belongs to a link.
    Sealed,
}

/// `None` for any datagram that a hub has no use for.
pub fn classify(datagram: &[u8]) -> Option<PeerDatagram> {
    match Packet::read(datagram).ok()? {
        Packet::Hello { .. } => Some(PeerDatagram::Hello),
        Packet::Sealed(_) => Some(PeerDatagram::Sealed),
        _ => None,
    }
}

impl<'a> Packet<'a> {
    pub const REFUSAL_SIZE: usize = Preamble::SIZE + 9;
    /// As large as the largest hello, which is what answers it.
    pub const PUNCH_SIZE: usize = 182;
    pub const QUERY_SIZE: usize = Preamble::SIZE + MAX_ADVERTISEMENT_SIZE;

    #[inline]
    pub fn read(datagram: &'a [u8]) -> Result<Self, Malformed> {
        let mut from = Reader(datagram);
        let first = from.u8()?;
        if first >= SLOTS {
            let slot = first - SLOTS;
            let sequence = from.u24()?;
            return Ok(Self::Sealed(Sealed { slot, sequence, ciphertext: from.rest() }));
        }
        if from.array()? != MAGIC {
            return Err(Malformed);
        }
        let preamble = Preamble { version: from.u16()?, token: from.u64()? };
        match first {
            HELLO => Ok(Self::Hello { preamble, noise: from.rest() }),
            WELCOME => Ok(Self::Welcome { preamble, noise: from.rest() }),
            REFUSAL => {
                let kind = MismatchKind::from_code(from.u8()?).ok_or(Malformed)?;
                Ok(Self::Refusal { preamble, kind, value: from.u64()? })
            }
            PUNCH if datagram.len() >= Self::PUNCH_SIZE => Ok(Self::Punch { preamble }),
            QUERY if datagram.len() >= Self::QUERY_SIZE => Ok(Self::Query { preamble }),
            ADVERTISEMENT => Ok(Self::Advertisement { preamble, advertisement: from.rest() }),
            _ => Err(Malformed),
        }
    }

    #[inline]
    pub fn write(&self, out: &mut Writer<'_>) {
        match *self {
            Self::Hello { preamble, noise } => {
                preamble.write(HELLO, out);
                out.bytes(noise);
            }
            Self::Welcome { preamble, noise } => {
                preamble.write(WELCOME, out);
                out.bytes(noise);
            }
            Self::Refusal { preamble, kind, value } => {
                preamble.write(REFUSAL, out);
                out.u8(kind as u8);
                out.u64(value);
            }
            Self::Punch { preamble } => {
                preamble.write(PUNCH, out);
                out.pad_to(Self::PUNCH_SIZE);
            }
            Self::Query { preamble } => {
                preamble.write(QUERY, out);
                out.pad_to(Self::QUERY_SIZE);
            }
            Self::Advertisement { preamble, advertisement } => {
                preamble.write(ADVERTISEMENT, out);
                out.bytes(advertisement);
            }
            Self::Sealed(Sealed { slot, sequence, ciphertext }) => {
                out.bytes(&Sealed::header(slot, sequence));
                out.bytes(ciphertext);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refusal_keeps_the_layout_that_every_version_reads() {
        let preamble = Preamble { version: 0x0102, token: 9 };
        let refusal = Packet::Refusal { preamble, kind: MismatchKind::InputSize, value: 4 };
        let mut buffer = [0; Packet::REFUSAL_SIZE];
        refusal.write(&mut Writer::new(&mut buffer));
        assert_eq!(&buffer, b"\x03FLCK\x02\x01\x09\0\0\0\0\0\0\0\x04\x04\0\0\0\0\0\0\0");
        assert_eq!(Packet::read(&buffer), Ok(refusal));
    }
}
