//! The outside of a datagram between a session and a room server.

use super::{Cookie, MAX_SIZE, ServerKey, VERSION};
use crate::format::wire::{Malformed, Reader, Writer};

const MAGIC: [u8; 4] = *b"FLKR";
const OPEN: u8 = 8;
const CHALLENGE: u8 = 9;
const OPENED: u8 = 10;
const REQUEST: u8 = 11;
const REPLY: u8 = 12;
const FORGOTTEN: u8 = 13;

/// The outside of a datagram. `id` is the session's random id for one connection.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RoomPacket<'a> {
    pub id: u64,
    pub body: Body<'a>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Body<'a> {
    /// The first of these has no cookie, and zeros as long as a Noise message.
    Open {
        cookie: Cookie,
        noise: &'a [u8],
    },
    /// Answers whatever lacks the right cookie or version. Its layout is the same in all versions.
    Challenge {
        version: u8,
        cookie: Cookie,
        key: ServerKey,
    },
    Opened {
        noise: &'a [u8],
    },
    RoomRequest {
        cookie: Cookie,
        sealed: &'a [u8],
    },
    RoomReply {
        sealed: &'a [u8],
    },
    /// The server knows no such connection, as after a restart.
    Forgotten,
    /// From a session of another version.
    Foreign,
}

impl<'a> RoomPacket<'a> {
    pub const CHALLENGE_SIZE: usize = 54;

    pub fn is_one(datagram: &[u8]) -> bool {
        datagram.first().is_some_and(|kind| *kind < 64) && datagram.get(1..5) == Some(&MAGIC)
    }

    pub fn read(datagram: &'a [u8]) -> Result<Self, Malformed> {
        let from = &mut Reader(datagram);
        let (kind, magic, version, id) = (from.u8()?, from.array()?, from.u8()?, from.u64()?);
        let body = match kind {
            _ if magic != MAGIC || datagram.len() > MAX_SIZE => return Err(Malformed),
            CHALLENGE => Body::Challenge { version, cookie: from.array()?, key: from.array()? },
            OPEN if version != VERSION => Body::Foreign,
            _ if version != VERSION => return Err(Malformed),
            OPEN => Body::Open { cookie: from.array()?, noise: from.rest() },
            OPENED => Body::Opened { noise: from.rest() },
            REQUEST => Body::RoomRequest { cookie: from.array()?, sealed: from.rest() },
            REPLY => Body::RoomReply { sealed: from.rest() },
            FORGOTTEN => Body::Forgotten,
            _ => return Err(Malformed),
        };
        Ok(Self { id, body })
    }

    pub fn write<'b>(&self, buffer: &'b mut [u8; MAX_SIZE]) -> &'b [u8] {
        let (kind, version, parts): (u8, u8, [&[u8]; 2]) = match &self.body {
            Body::Open { cookie, noise } => (OPEN, VERSION, [cookie, noise]),
            Body::Challenge { version, cookie, key } => (CHALLENGE, *version, [cookie, key]),
            Body::Opened { noise } => (OPENED, VERSION, [noise, &[]]),
            Body::RoomRequest { cookie, sealed } => (REQUEST, VERSION, [cookie, sealed]),
            Body::RoomReply { sealed } => (REPLY, VERSION, [sealed, &[]]),
            Body::Forgotten => (FORGOTTEN, VERSION, [&[], &[]]),
            Body::Foreign => unreachable!("it stands for what another version writes"),
        };
        let mut out = Writer::new(buffer);
        out.u8(kind);
        out.bytes(&MAGIC);
        out.u8(version);
        out.u64(self.id);
        for part in parts {
            out.bytes(part);
        }
        out.finish()
    }
}
