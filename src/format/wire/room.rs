//! What a session and a room server say to each other. Advertisements and signalled datagrams are
//! mere bytes here, so a server works with every version of the peers' own protocol. No member is
//! ever told another's address.

use std::net::SocketAddr;

use super::{Malformed, Reader, Writer};

/// Raised whenever a session and a server of the old and the new version could not talk.
pub const VERSION: u8 = 2;
/// The largest datagram that the server passes from one member to another.
pub const MAX_SIGNAL_SIZE: usize = 600;
/// In place of a member's token: the host, and for a rejoining peer every player.
pub const TO_HOST: u64 = 0;
pub const MAX_ADVERTISEMENT_SIZE: usize = 192;
/// The longest user name or password for a relay.
pub const MAX_CREDENTIAL_SIZE: usize = 255;
/// Room for any packet, request or reply.
pub const MAX_SIZE: usize = 1000;

const MAGIC: [u8; 4] = *b"FLKR";
const OPEN: u8 = 8;
const CHALLENGE: u8 = 9;
const OPENED: u8 = 10;
const REQUEST: u8 = 11;
const REPLY: u8 = 12;
const FORGOTTEN: u8 = 13;

/// Shows that its sender receives at the address that it sends from.
pub type Cookie = [u8; 8];
pub type ServerKey = [u8; 32];
/// What a room's code or an invite stands for: a part of the handshake's key.
pub type Secret = [u8; 16];

/// A room's name: five bits that tell the server which made it, then 35 that cannot be guessed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Code(pub [u8; 5]);

impl Code {
    pub fn new(server: &ServerKey, mut bits: [u8; 5]) -> Self {
        bits[0] = server[0] << 3 | bits[0] & 7;
        Self(bits)
    }

    /// One server in 32 has the same tag by chance.
    pub fn has_tag_of(&self, server: &ServerKey) -> bool {
        *self == Self::new(server, self.0)
    }
}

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

/// Apart from signals, each says all that the session wants, so any one makes up for those lost
/// before it. `token` is the session's random id, to which signals are addressed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RoomRequest<'a> {
    /// Opens the room of this claim, keeps it open, or takes it over from an earlier host.
    Host {
        claim: Secret,
        secret: Secret,
        spectator_secret: Secret,
        token: u64,
        advertisement: &'a [u8],
    },
    /// Enters a room, or stays in it.
    Enter {
        code: Code,
        to_watch: bool,
        /// It comes back to a match, which may have outlived the room's host.
        returning: bool,
        token: u64,
        /// The secret that the room gave it before. With that, the code is not a guess.
        secret: Option<Secret>,
    },
    /// Asks for the host's advertisement.
    Look {
        code: Code,
    },
    /// Has the server pass a datagram on to the member with this token.
    Signal {
        to: u64,
        datagram: &'a [u8],
    },
    Leave,
}

impl<'a> RoomRequest<'a> {
    /// Once sealed, this is as long as the challenge that may answer it.
    const LEAST_SIZE: usize = 8;

    pub fn read(plain: &'a [u8]) -> Result<Self, Malformed> {
        let from = &mut Reader(plain);
        Ok(match from.u8()? {
            1 => Self::Host {
                claim: from.array()?,
                secret: from.array()?,
                spectator_secret: from.array()?,
                token: from.u64()?,
                advertisement: from.short(MAX_ADVERTISEMENT_SIZE)?,
            },
            2 => {
                let code = Code(from.array()?);
                let [to_watch, returning, has_secret] = from.flags()?;
                let token = from.u64()?;
                let secret = has_secret.then(|| from.array()).transpose()?;
                Self::Enter { code, to_watch, returning, token, secret }
            }
            3 => Self::Look { code: Code(from.array()?) },
            4 => Self::Leave,
            5 => Self::Signal { to: from.u64()?, datagram: read_signal(from)? },
            _ => return Err(Malformed),
        })
    }

    pub fn write<'b>(&self, buffer: &'b mut [u8; MAX_SIZE]) -> &'b [u8] {
        let mut out = Writer::new(buffer);
        match self {
            Self::Host { claim, secret, spectator_secret, token, advertisement } => {
                out.u8(1);
                out.bytes(claim);
                out.bytes(secret);
                out.bytes(spectator_secret);
                out.u64(*token);
                out.short(advertisement);
            }
            Self::Enter { code, to_watch, returning, token, secret } => {
                out.u8(2);
                out.bytes(&code.0);
                out.flags(&[*to_watch, *returning, secret.is_some()]);
                out.u64(*token);
                if let Some(secret) = secret {
                    out.bytes(secret);
                }
            }
            Self::Look { code } => {
                out.u8(3);
                out.bytes(&code.0);
            }
            Self::Leave => out.u8(4),
            Self::Signal { to, datagram } => {
                out.u8(5);
                out.u64(*to);
                out.bytes(datagram);
            }
        }
        out.pad_to(Self::LEAST_SIZE);
        out.finish()
    }
}

fn read_signal<'a>(from: &mut Reader<'a>) -> Result<&'a [u8], Malformed> {
    Some(from.rest()).filter(|it| it.len() <= MAX_SIGNAL_SIZE).ok_or(Malformed)
}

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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RoomRefusal {
    /// No room has had it lately, or it is a spectators' code and the caller came to play.
    WrongCode = 1,
    /// Its host has left or fallen silent.
    Closed = 2,
    /// The room has as many members as it can have.
    Full = 3,
    /// The server or the caller is at a limit.
    Busy = 4,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RoomReply<'a> {
    Hosting {
        code: Code,
        spectator_code: Code,
        grant: Grant<'a>,
    },
    /// The caller is in the room. It gets the players' or the spectators' secret.
    Entered {
        secret: Secret,
        grant: Grant<'a>,
    },
    /// A datagram from the member with this token. `origin` is the same for members of this room at
    /// one IP address, and says nothing else of it. It is 0 for the server's own machine.
    Signal {
        from: u64,
        origin: u32,
        datagram: &'a [u8],
    },
    Listed {
        advertisement: &'a [u8],
    },
    Refused(RoomRefusal),
}

impl<'a> RoomReply<'a> {
    pub fn read(plain: &'a [u8]) -> Result<Self, Malformed> {
        use RoomRefusal::{Busy, Closed, Full, WrongCode};
        let from = &mut Reader(plain);
        Ok(match from.u8()? {
            1 => {
                let (code, spectator_code) = (Code(from.array()?), Code(from.array()?));
                Self::Hosting { code, spectator_code, grant: Grant::read(from)? }
            }
            2 => Self::Entered { secret: from.array()?, grant: Grant::read(from)? },
            5 => Self::Signal {
                from: from.u64()?,
                origin: from.u32()?,
                datagram: read_signal(from)?,
            },
            3 => Self::Listed { advertisement: from.short(MAX_ADVERTISEMENT_SIZE)? },
            4 => {
                let code = from.u8()?;
                let known =
                    [WrongCode, Closed, Full, Busy].into_iter().find(|it| *it as u8 == code);
                Self::Refused(known.ok_or(Malformed)?)
            }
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
            Self::Entered { secret, grant } => {
                out.u8(2);
                out.bytes(secret);
                grant.write(&mut out);
            }
            Self::Signal { from, origin, datagram } => {
                out.u8(5);
                out.u64(*from);
                out.u32(*origin);
                out.bytes(datagram);
            }
            Self::Listed { advertisement } => {
                out.u8(3);
                out.short(advertisement);
            }
            Self::Refused(why) => out.bytes(&[4, *why as u8]),
        }
        out.finish()
    }
}

#[cfg(test)]
mod tests {

    use super::*;
    use crate::net::discovery::channel::SEAL_SIZE;

    #[test]
    fn the_largest_reply_fits_a_packet_and_reads_back() {
        let (text, relay) = ("x".repeat(MAX_CREDENTIAL_SIZE), "[2001:db8::1]:3478".parse().ok());
        let grant = Grant {
            cookie: [3; _],
            second_port: 9,
            relay: [relay; 2],
            username: &text,
            password: &text,
        };
        let code = Code([1; 5]);
        let reply = RoomReply::Hosting { code, spectator_code: code, grant };
        let plain = reply.write(&mut [0; _]).to_vec();
        assert_eq!(RoomReply::read(&plain), Ok(reply));
        let sealed = vec![0; plain.len() + SEAL_SIZE];
        let packet = RoomPacket { id: 1, body: Body::RoomReply { sealed: &sealed } };
        assert_eq!(RoomPacket::read(packet.write(&mut [0; _])), Ok(packet));
    }

    #[test]
    fn no_request_is_shorter_than_the_challenge_that_it_may_get() {
        let size = |body| RoomPacket { id: 1, body }.write(&mut [0; _]).len();
        let sealed = vec![0; RoomRequest::Leave.write(&mut [0; _]).len() + SEAL_SIZE];
        let challenge = size(Body::Challenge { version: VERSION, cookie: [0; _], key: [0; _] });
        assert_eq!(challenge, RoomPacket::CHALLENGE_SIZE);
        assert!(size(Body::RoomRequest { cookie: [0; _], sealed: &sealed }) >= challenge);
    }
}
