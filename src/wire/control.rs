//! Messages of the control stream, which is reliable, ordered and private to one link.

use std::net::{Ipv6Addr, SocketAddr};

use super::payload::Stamp;
use super::{Malformed, Reader, Writer};
use crate::event::EndReason;
use crate::units::{Delay, MAX_MESSAGE_SIZE, MAX_PLAYERS, PeerId, Seats};

/// The largest encoded message.
pub const MAX_CONTROL_SIZE: usize = 1 + MAX_MESSAGE_SIZE;

const STATUS: u8 = 1;
const START: u8 = 2;
const GOODBYE: u8 = 3;
const EXPEL: u8 = 4;
const MEMBER: u8 = 5;
const GONE: u8 = 6;
const VOTE: u8 = 7;
const MESSAGE: u8 = 8;
const CREDIT: u8 = 9;
const WATCH: u8 = 10;

/// Where a datagram goes. The core only compares routes and hands them back; the driver knows what
/// the first two kinds mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    Udp(SocketAddr),
    External(u64),
    /// To this guest, through the host.
    Via(PeerId),
}

/// What a peer wants of the delay.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct DelayWish {
    pub wanted: Delay,
    pub min: Delay,
    pub max: Delay,
    /// The delay that the peer's game holds everyone to.
    pub held: Option<Delay>,
    /// The peer can play with a fraction of a frame.
    pub fractional: bool,
}

/// A peer's standing wishes, sent again whenever they change.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Status {
    /// The latest match that the peer has started, or 0.
    pub match_number: u32,
    /// Its game is ready for the next match.
    pub ready: bool,
    /// It has measured its links for the next match.
    pub measured: bool,
    /// Its game, not the library, decides when ticks happen.
    pub game_paced: bool,
    /// Its game may still step frames of that match, or read them.
    pub playing: bool,
    /// The seats of every peer that it is connected to, and its own.
    pub seats_known: Seats,
    pub delay: DelayWish,
}

/// The host's order to begin a match.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Start {
    pub match_number: u32,
    pub seed: u64,
    /// The seats that are not empty.
    pub seats: Seats,
    pub delay: Delay,
    /// When frame 0 is due, on the host's clock.
    pub at: Stamp,
}

/// A peer's last word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Goodbye {
    pub reason: EndReason,
    /// The peer that the reason is about.
    pub peer: PeerId,
    pub match_number: u32,
    /// The final length of the sender's log of that match.
    pub log_size: u64,
}

/// A guest, as the host introduces it to the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Member {
    pub seats: Seats,
    pub token: u64,
    /// Where the host reaches it, unless that is kept private.
    pub route: Option<Route>,
}

/// Where a peer stands on dropping others from a match. Sets are of peer ids.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Vote {
    pub match_number: u32,
    /// Those that it would drop. It may think better of it.
    pub accused: Seats,
    /// For each that it no longer takes input from, for good: why, and how much of its log it holds.
    pub frozen: [Option<(EndReason, u64)>; MAX_PLAYERS as usize],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(clippy::large_enum_variant, reason = "a message lives on the stack, for one call")]
pub enum Control<'a> {
    Status(Status),
    Start(Start),
    Goodbye(Goodbye),
    /// The receiver is out.
    Expel(EndReason),
    Member(Member),
    /// From the host: a guest has gone from the lobby.
    Gone(PeerId, EndReason),
    Vote(Vote),
    /// One of the game's.
    Message(&'a [u8]),
    /// How much of the receiver's messages the sender's game has read, in all.
    Credit(u64),
    /// To a spectator: the offset in the history at which its stream begins.
    Watch(u64),
}

fn read_delay(from: &mut Reader<'_>) -> Result<Delay, Malformed> {
    Some(Delay(from.u16()?)).filter(|delay| *delay <= Delay::MAX).ok_or(Malformed)
}

fn read_reason(from: &mut Reader<'_>) -> Result<EndReason, Malformed> {
    EndReason::from_code(from.u8()?).ok_or(Malformed)
}

fn read_status(from: &mut Reader<'_>) -> Result<Status, Malformed> {
    let (match_number, flags) = (from.varint32()?, from.u8()?);
    let [ready, measured, game_paced, fractional, held, playing] =
        std::array::from_fn(|bit| flags >> bit & 1 == 1);
    let seats_known = Seats(from.u16()?);
    let (wanted, min, max) = (read_delay(from)?, read_delay(from)?, read_delay(from)?);
    let held = held.then(|| read_delay(from)).transpose()?;
    let delay = DelayWish { wanted, min, max, held, fractional };
    Ok(Status { match_number, ready, measured, game_paced, playing, seats_known, delay })
}

fn write_status(status: &Status, out: &mut Writer<'_>) {
    let Status { match_number, ready, measured, game_paced, playing, seats_known, delay } = *status;
    let flags = [ready, measured, game_paced, delay.fractional, delay.held.is_some(), playing];
    out.varint(match_number.into());
    out.u8(flags.iter().rfold(0, |bits, flag| bits << 1 | u8::from(*flag)));
    out.u16(seats_known.0);
    [delay.wanted, delay.min, delay.max]
        .iter()
        .chain(&delay.held)
        .for_each(|delay| out.u16(delay.0));
}

fn read_member(from: &mut Reader<'_>) -> Result<Member, Malformed> {
    let (seats, token) = (Seats(from.u16()?), from.u64()?);
    let route = match from.u8()? {
        0 => None,
        1 => Some(Route::Udp(
            (Ipv6Addr::from(from.array::<16>()?).to_canonical(), from.u16()?).into(),
        )),
        2 => Some(Route::External(from.u64()?)),
        _ => return Err(Malformed),
    };
    Ok(Member { seats, token, route })
}

fn write_member(member: &Member, out: &mut Writer<'_>) {
    out.u16(member.seats.0);
    out.u64(member.token);
    match member.route {
        None | Some(Route::Via(_)) => out.u8(0),
        Some(Route::Udp(address)) => {
            out.u8(1);
            out.bytes(&match address {
                SocketAddr::V4(v4) => v4.ip().to_ipv6_mapped().octets(),
                SocketAddr::V6(v6) => v6.ip().octets(),
            });
            out.u16(address.port());
        }
        Some(Route::External(route)) => {
            out.u8(2);
            out.u64(route);
        }
    }
}

fn read_vote(from: &mut Reader<'_>) -> Result<Vote, Malformed> {
    let (match_number, accused) = (from.varint32()?, Seats(from.u16()?));
    let mut vote = Vote { match_number, accused, ..Vote::default() };
    while !from.is_empty() {
        let peer = from.peer()?;
        vote.frozen[peer as usize] = Some((read_reason(from)?, from.varint()?));
    }
    Ok(vote)
}

fn write_vote(vote: &Vote, out: &mut Writer<'_>) {
    out.varint(vote.match_number.into());
    out.u16(vote.accused.0);
    for (peer, frozen) in (0..).zip(vote.frozen) {
        if let Some((reason, held)) = frozen {
            out.bytes(&[peer, reason as u8]);
            out.varint(held);
        }
    }
}

impl<'a> Control<'a> {
    pub fn read(bytes: &'a [u8]) -> Result<Self, Malformed> {
        let from = &mut Reader(bytes);
        let message = match from.u8()? {
            STATUS => Self::Status(read_status(from)?),
            START => Self::Start(Start {
                match_number: from.varint32()?,
                seed: from.u64()?,
                seats: Seats(from.u16()?),
                delay: read_delay(from)?,
                at: Stamp::read(from)?,
            }),
            GOODBYE => Self::Goodbye(Goodbye {
                reason: read_reason(from)?,
                peer: from.peer()?,
                match_number: from.varint32()?,
                log_size: from.varint()?,
            }),
            EXPEL => Self::Expel(read_reason(from)?),
            MEMBER => Self::Member(read_member(from)?),
            GONE => Self::Gone(from.peer()?, read_reason(from)?),
            VOTE => Self::Vote(read_vote(from)?),
            MESSAGE => Self::Message(from.rest()),
            CREDIT => Self::Credit(from.varint()?),
            WATCH => Self::Watch(from.varint()?),
            _ => return Err(Malformed),
        };
        if from.is_empty() { Ok(message) } else { Err(Malformed) }
    }

    pub fn write(&self, out: &mut Writer<'_>) {
        match self {
            Self::Status(status) => {
                out.u8(STATUS);
                write_status(status, out);
            }
            Self::Start(start) => {
                out.u8(START);
                out.varint(start.match_number.into());
                out.u64(start.seed);
                out.u16(start.seats.0);
                out.u16(start.delay.0);
                start.at.write(out);
            }
            Self::Goodbye(goodbye) => {
                out.bytes(&[GOODBYE, goodbye.reason as u8, goodbye.peer as u8]);
                out.varint(goodbye.match_number.into());
                out.varint(goodbye.log_size);
            }
            Self::Expel(reason) => out.bytes(&[EXPEL, *reason as u8]),
            Self::Member(member) => {
                out.u8(MEMBER);
                write_member(member, out);
            }
            Self::Gone(peer, reason) => out.bytes(&[GONE, *peer as u8, *reason as u8]),
            Self::Vote(vote) => {
                out.u8(VOTE);
                write_vote(vote, out);
            }
            Self::Message(bytes) => {
                out.u8(MESSAGE);
                out.bytes(bytes);
            }
            Self::Credit(size) | Self::Watch(size) => {
                out.u8(if matches!(self, Self::Credit(_)) { CREDIT } else { WATCH });
                out.varint(*size);
            }
        }
    }
}
