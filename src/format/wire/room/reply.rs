//! What a room server answers.

use std::net::SocketAddr;

use super::{
    Code, Cookie, MAX_ADVERTISEMENT_SIZE, MAX_CREDENTIAL_SIZE, MAX_SIZE, RoomRefusal, Secret,
    read_signal,
};
use crate::format::wire::{Malformed, Reader, Writer};

/// What a room's member may use.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Grant<'a> {
    /// The cookie to send from now on. It also shows that its address has been in a room, even to
    /// a server that has restarted.
    pub cookie: Cookie,
    /// Another port of the server that answers STUN, by which a NAT's kind is told; or 0.
    pub second_port: u16,
    /// An outside TURN server, in IPv4 and IPv6. With neither, the room's server is the relay.
    pub relay: [Option<SocketAddr>; 2],
    pub username: &'a str,
    pub password: &'a str,
}

impl<'a> Grant<'a> {
    fn read(from: &mut Reader<'a>) -> Result<Self, Malformed> {
        Ok(Self {
            cookie: from.array()?,
            second_port: from.u16()?,
            relay: [from.address()?, from.address()?],
            username: from.text(MAX_CREDENTIAL_SIZE)?,
            password: from.text(MAX_CREDENTIAL_SIZE)?,
        })
    }

    fn write(&self, out: &mut Writer<'_>) {
        out.bytes(&self.cookie);
        out.u16(self.second_port);
        for address in &self.relay {
            out.address(*address);
        }
        out.short(self.username.as_bytes());
        out.short(self.password.as_bytes());
    }
}

/// One room of a [`Page`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ListedRoom<'a> {
    pub code: Code,
    pub advertisement: &'a [u8],
}

impl<'a> ListedRoom<'a> {
    fn read(from: &mut Reader<'a>) -> Result<Self, Malformed> {
        Ok(Self { code: Code(from.array()?), advertisement: from.short(MAX_ADVERTISEMENT_SIZE)? })
    }

    /// Appends it to a page's rooms, unless that is full.
    #[must_use]
    pub fn append_to(&self, rooms: &mut Vec<u8>) -> bool {
        let size = size_of::<Code>() + 1 + self.advertisement.len();
        let fits = rooms.len() + size <= Page::MAX_ROOMS_SIZE;
        if fits {
            rooms.extend(self.code.0);
            rooms.push(self.advertisement.len() as u8);
            rooms.extend(self.advertisement);
        }
        fits
    }
}

/// As many of a game's listed rooms as fit one datagram.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Page<'a> {
    /// The query's `start` and `asked_at`.
    pub start: u64,
    pub asked_at: u32,
    /// Where the next page starts, if there is one.
    pub next: Option<u64>,
    pub rooms: &'a [u8],
}

impl<'a> Page<'a> {
    pub const MAX_ROOMS_SIZE: usize = 930;

    /// It stops at a room that is malformed.
    pub fn rooms(&self) -> impl Iterator<Item = ListedRoom<'a>> + use<'a> {
        let mut from = Reader(self.rooms);
        std::iter::from_fn(move || ListedRoom::read(&mut from).ok())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RoomReply<'a> {
    Hosting {
        code: Code,
        spectator_code: Code,
        grant: Grant<'a>,
    },
    /// The caller is in the room. A spectator gets only the spectators' code and secret.
    Entered {
        code: Code,
        spectator_code: Code,
        secret: Secret,
        /// The server runs the room's hub, which takes its members' datagrams at this address.
        has_hub: bool,
        grant: Grant<'a>,
    },
    /// A datagram from the member with this token. `origin` is the same for members of this room at
    /// one IP address, and says nothing else of it. It is 0 for the server's own machine.
    Signal {
        from: u64,
        origin: u32,
        datagram: &'a [u8],
    },
    /// Answers a look.
    Advertisement(&'a [u8]),
    Page(Page<'a>),
    LoggedIn,
    Refused(RoomRefusal),
}

impl<'a> RoomReply<'a> {
    pub fn read(plain: &'a [u8]) -> Result<Self, Malformed> {
        let from = &mut Reader(plain);
        Ok(match from.u8()? {
            1 => {
                let (code, spectator_code) = (Code(from.array()?), Code(from.array()?));
                Self::Hosting { code, spectator_code, grant: Grant::read(from)? }
            }
            2 => {
                let (code, spectator_code) = (Code(from.array()?), Code(from.array()?));
                let (secret, [has_hub]) = (from.array()?, from.flags()?);
                Self::Entered { code, spectator_code, secret, has_hub, grant: Grant::read(from)? }
            }
            3 => Self::Advertisement(from.short(MAX_ADVERTISEMENT_SIZE)?),
            4 => Self::Refused(RoomRefusal::from_code(from.u8()?).ok_or(Malformed)?),
            5 => Self::Signal {
                from: from.u64()?,
                origin: from.u32()?,
                datagram: read_signal(from)?,
            },
            6 => {
                let (start, asked_at, next) = (from.u64()?, from.u32()?, from.u64()?);
                // A list that led back would never end.
                let next = (next > start).then_some(next);
                Self::Page(Page { start, asked_at, next, rooms: from.rest() })
            }
            7 => Self::LoggedIn,
            _ => return Err(Malformed),
        })
    }

    pub fn write<'b>(&self, buffer: &'b mut [u8; MAX_SIZE]) -> &'b [u8] {
        let mut out = Writer::new(buffer);
        match self {
            Self::Hosting { code, spectator_code, grant } => {
                out.u8(1);
                out.bytes(&code.0);
                out.bytes(&spectator_code.0);
                grant.write(&mut out);
            }
            Self::Entered { code, spectator_code, secret, has_hub, grant } => {
                out.u8(2);
                out.bytes(&code.0);
                out.bytes(&spectator_code.0);
                out.bytes(secret);
                out.flags(&[*has_hub]);
                grant.write(&mut out);
            }
            Self::Advertisement(advertisement) => {
                out.u8(3);
                out.short(advertisement);
            }
            Self::Refused(why) => out.bytes(&[4, *why as u8]),
            Self::Signal { from, origin, datagram } => {
                out.u8(5);
                out.u64(*from);
                out.u32(*origin);
                out.bytes(datagram);
            }
            Self::Page(Page { start, asked_at, next, rooms }) => {
                out.u8(6);
                out.u64(*start);
                out.u32(*asked_at);
                out.u64(next.unwrap_or(0));
                out.bytes(rooms);
            }
            Self::LoggedIn => out.u8(7),
        }
        out.finish()
    }
}
