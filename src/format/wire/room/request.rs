//! What a session asks of a room server.

use super::{Code, MAX_ADVERTISEMENT_SIZE, MAX_LOGIN_TOKEN_SIZE, MAX_SIZE, Secret, read_signal};
use crate::format::wire::{Malformed, Reader, Writer};

/// What the server sorts a listed room by.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ListingKey {
    /// A hash of the game id and the peers' protocol. A search gives the rooms of one game.
    pub game: u64,
    /// A hash of all that players must share. Quick play joins only a room of its own pool.
    pub pool: u64,
    pub free_seats: u8,
    pub under_way: bool,
}

/// Asks for seats in a listed room of the same pool, and for a new room only if none has them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct QuickPlay {
    pub seats: u8,
    /// The rooms that have not let the caller in. Once this is full, it is given no other.
    pub tried: [Option<Code>; 3],
}

/// Opens the room of this claim, keeps it open, or takes it over from an earlier host.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct HostRequest<'a> {
    /// Proves the right to host. The server never reveals it, so only peers that the host gave it
    /// to can take the room over.
    pub claim: Secret,
    pub secret: Secret,
    pub spectator_secret: Secret,
    pub token: u64,
    pub advertisement: &'a [u8],
    /// `None` for a private room.
    pub listing: Option<ListingKey>,
    pub quick_play: Option<QuickPlay>,
    /// The settings of a hub for the server to run. The caller then enters the room as its guest.
    pub hub: Option<&'a [u8]>,
}

impl<'a> HostRequest<'a> {
    fn read(from: &mut Reader<'a>) -> Result<Self, Malformed> {
        let mut request = Self {
            claim: from.array()?,
            secret: from.array()?,
            spectator_secret: from.array()?,
            token: from.u64()?,
            advertisement: from.short(MAX_ADVERTISEMENT_SIZE)?,
            ..Self::default()
        };
        let [is_listed, under_way, is_quick_play, has_hub] = from.flags()?;
        if is_listed {
            let (game, pool, free_seats) = (from.u64()?, from.u64()?, from.u8()?);
            request.listing = Some(ListingKey { game, pool, free_seats, under_way });
        }
        if is_quick_play {
            let mut quick_play = QuickPlay { seats: from.u8()?, tried: [None; _] };
            for index in 0..from.u8()? {
                let tried = quick_play.tried.get_mut(usize::from(index)).ok_or(Malformed)?;
                *tried = Some(Code(from.array()?));
            }
            request.quick_play = Some(quick_play);
        }
        request.hub = has_hub.then(|| from.rest());
        Ok(request)
    }

    fn write(&self, out: &mut Writer<'_>) {
        out.bytes(&self.claim);
        out.bytes(&self.secret);
        out.bytes(&self.spectator_secret);
        out.u64(self.token);
        out.short(self.advertisement);
        out.flags(&[
            self.listing.is_some(),
            self.listing.is_some_and(|it| it.under_way),
            self.quick_play.is_some(),
            self.hub.is_some(),
        ]);
        if let Some(listing) = self.listing {
            out.u64(listing.game);
            out.u64(listing.pool);
            out.u8(listing.free_seats);
        }
        if let Some(QuickPlay { seats, tried }) = self.quick_play {
            out.bytes(&[seats, tried.iter().flatten().count() as u8]);
            for code in tried.iter().flatten() {
                out.bytes(&code.0);
            }
        }
        out.bytes(self.hub.unwrap_or_default());
    }
}

/// The seats that quick play wants.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Vacancy {
    pub pool: u64,
    pub seats: u8,
}

/// Asks for one page of a game's listed rooms.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ListQuery {
    pub game: u64,
    /// 0, or the last page's `next`.
    pub start: u64,
    /// The low bits of the caller's clock, by which it times the answer.
    pub asked_at: u32,
    /// Asks only for the room that quick play would be given.
    pub vacancy: Option<Vacancy>,
}

/// Apart from signals, each says all that the session wants, so any one makes up for those lost
/// before it. `token` is the session's random id, to which signals are addressed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RoomRequest<'a> {
    Host(HostRequest<'a>),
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
    List(ListQuery),
    /// Comes first on a connection, if the game has a login token.
    Login {
        user_id: u64,
        login_token: &'a [u8],
    },
}

impl<'a> RoomRequest<'a> {
    /// Once sealed, this is as long as the challenge that may answer it.
    const LEAST_SIZE: usize = 8;

    pub fn read(plain: &'a [u8]) -> Result<Self, Malformed> {
        let from = &mut Reader(plain);
        Ok(match from.u8()? {
            1 => Self::Host(HostRequest::read(from)?),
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
            6 => {
                let (game, start, asked_at) = (from.u64()?, from.u64()?, from.u32()?);
                let vacancy = if from.is_empty() {
                    None
                } else {
                    Some(Vacancy { pool: from.u64()?, seats: from.u8()? })
                };
                Self::List(ListQuery { game, start, asked_at, vacancy })
            }
            7 if plain.len() <= 9 + MAX_LOGIN_TOKEN_SIZE => {
                Self::Login { user_id: from.u64()?, login_token: from.rest() }
            }
            _ => return Err(Malformed),
        })
    }

    pub fn write<'b>(&self, buffer: &'b mut [u8; MAX_SIZE]) -> &'b [u8] {
        let mut out = Writer::new(buffer);
        match self {
            Self::Host(request) => {
                out.u8(1);
                request.write(&mut out);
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
            Self::List(ListQuery { game, start, asked_at, vacancy }) => {
                out.u8(6);
                out.u64(*game);
                out.u64(*start);
                out.u32(*asked_at);
                if let Some(Vacancy { pool, seats }) = vacancy {
                    out.u64(*pool);
                    out.u8(*seats);
                }
            }
            Self::Login { user_id, login_token } => {
                out.u8(7);
                out.u64(*user_id);
                out.bytes(login_token);
            }
        }
        out.pad_to(Self::LEAST_SIZE);
        out.finish()
    }
}
