//! Messages of the control stream, which is reliable, ordered and private to one link.

use super::payload::Stamp;
use super::{Malformed, Reader, Writer};
use crate::event::EndReason;
use crate::units::{Delay, MAX_PLAYERS, PeerId};

/// The largest encoded message.
pub const MAX_CONTROL_SIZE: usize = 64;

const STATUS: u8 = 1;
const START: u8 = 2;
const GOODBYE: u8 = 3;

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
    pub delay: DelayWish,
}

/// The host's order to begin a match.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Start {
    pub match_number: u32,
    pub seed: u64,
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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Control {
    Status(Status),
    Start(Start),
    Goodbye(Goodbye),
}

fn read_delay(from: &mut Reader<'_>) -> Result<Delay, Malformed> {
    Some(Delay(from.u16()?)).filter(|delay| *delay <= Delay::MAX).ok_or(Malformed)
}

fn read_peer(from: &mut Reader<'_>) -> Result<PeerId, Malformed> {
    Some(PeerId::from(from.u8()?)).filter(|peer| *peer < MAX_PLAYERS).ok_or(Malformed)
}

impl Control {
    pub fn read(bytes: &[u8]) -> Result<Self, Malformed> {
        let from = &mut Reader(bytes);
        let message = match from.u8()? {
            STATUS => {
                let (match_number, flags) = (from.varint32()?, from.u8()?);
                Self::Status(Status {
                    match_number,
                    ready: flags & 1 != 0,
                    measured: flags & 2 != 0,
                    game_paced: flags & 4 != 0,
                    delay: DelayWish {
                        wanted: read_delay(from)?,
                        min: read_delay(from)?,
                        max: read_delay(from)?,
                        fractional: flags & 8 != 0,
                        held: (flags & 16 != 0).then(|| read_delay(from)).transpose()?,
                    },
                })
            }
            START => Self::Start(Start {
                match_number: from.varint32()?,
                seed: from.u64()?,
                delay: read_delay(from)?,
                at: Stamp::read(from)?,
            }),
            GOODBYE => Self::Goodbye(Goodbye {
                reason: EndReason::from_code(from.u8()?).ok_or(Malformed)?,
                peer: read_peer(from)?,
                match_number: from.varint32()?,
                log_size: from.varint()?,
            }),
            _ => return Err(Malformed),
        };
        if from.is_empty() { Ok(message) } else { Err(Malformed) }
    }

    pub fn write(&self, out: &mut Writer<'_>) {
        match self {
            Self::Status(status) => {
                out.u8(STATUS);
                out.varint(status.match_number.into());
                let DelayWish { wanted, min, max, held, fractional } = status.delay;
                let flags =
                    [status.ready, status.measured, status.game_paced, fractional, held.is_some()];
                out.u8(flags.iter().rfold(0, |bits, flag| bits << 1 | u8::from(*flag)));
                [wanted, min, max].iter().chain(&held).for_each(|delay| out.u16(delay.0));
            }
            Self::Start(start) => {
                out.u8(START);
                out.varint(start.match_number.into());
                out.u64(start.seed);
                out.u16(start.delay.0);
                start.at.write(out);
            }
            Self::Goodbye(goodbye) => {
                out.u8(GOODBYE);
                out.u8(goodbye.reason as u8);
                out.u8(goodbye.peer as u8);
                out.varint(goodbye.match_number.into());
                out.varint(goodbye.log_size);
            }
        }
    }
}
