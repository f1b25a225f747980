//! The inside of a sealed datagram.

use super::{Malformed, Reader, Writer};
use crate::common::ids::PeerId;
use crate::common::units::{Micros, Time};

const REPORT: u8 = 1 << 0;
const CONTROL_ACK: u8 = 1 << 1;
const CONTROL: u8 = 1 << 2;
const LOG_ACK: u8 = 1 << 3;
const LOG: u8 = 1 << 4;
const STALLED: u8 = 1 << 5;
const HEARD: u8 = 1 << 6;
/// A first byte from here up is not a payload's flags, but another kind of content.
const FORWARD: u8 = 0x80;
const BACKFILL: u8 = 0x81;
const PROBE: u8 = 0x82;
/// A bulk section, and then a payload.
const BULK: u8 = 0x83;
const CANDIDATES: u8 = 0x84;
const RECEIPT: u8 = 0x85;

/// A clock reading, or the difference of two, in 24 bits of 16 µs: it wraps every 268 s.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Stamp(u32);

impl Stamp {
    pub const UNIT_US: i64 = 16;

    pub fn of(span: Micros) -> Self {
        Self(((span.0 + Self::UNIT_US / 2) >> 4) as u32 & 0xff_ffff)
    }

    pub fn at(time: Time) -> Self {
        Self::of(Micros(time.0))
    }

    /// Of all the spans with this stamp, the one closest to `expected`.
    pub fn near(self, expected: Micros) -> Micros {
        let expected = expected.0 >> 4;
        let ahead = (self.0.wrapping_sub(expected as u32) << 8) as i32 >> 8;
        Micros((expected + i64::from(ahead)) * Self::UNIT_US)
    }

    pub fn read(from: &mut Reader<'_>) -> Result<Self, Malformed> {
        from.u24().map(Self)
    }

    pub fn write(self, out: &mut Writer<'_>) {
        out.u24(self.0);
    }
}

/// What the sender has measured of the path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Report {
    /// The sender's clock less the receiver's, as the sender estimates it.
    pub clock_offset: Stamp,
    /// The transit, by that estimate, of the last datagram that it received.
    pub transit: Micros,
    /// Its recent loss in 255ths, and at least 1 while it has lately seen any.
    pub loss: u8,
    /// Where its schedule stands, in 256ths of a frame, modulo 256 frames.
    pub position: u16,
    /// It holds everyone's input for the frames before this one.
    pub complete: u32,
}

/// Packed bytes of a stream, from `offset` on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Chunk<'a> {
    pub offset: u64,
    pub packed: &'a [u8],
}

/// A section about the logs of one match.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LogAck {
    pub match_number: u32,
    /// How much of the receiver's log the sender holds.
    pub received: u64,
}

/// Part of the sender's log.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LogChunk<'a> {
    /// If the chunk reaches the end of the log, how long ago its newest input was stored.
    pub age: Option<Micros>,
    pub chunk: Chunk<'a>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Payload<'a> {
    /// Counts the payloads and out-of-band messages that were sent by this path.
    pub serial: u8,
    pub sent_at: Stamp,
    /// The sender is stalled, or just was, so late input is not its game's fault.
    pub stalled: bool,
    /// The receiver's datagrams have lately reached the sender by this path.
    pub heard: bool,
    pub report: Option<Report>,
    pub control_ack: Option<u64>,
    pub log_ack: Option<LogAck>,
    /// Only with `log_ack`, which names the match.
    pub log: Option<LogChunk<'a>>,
    pub control: Option<Chunk<'a>>,
    /// The bulk section, if it is not empty.
    pub bulk: &'a [u8],
}

/// Input ages are sent in units of this, so that a repeat's age fits one byte.
const AGE_UNIT_US: i64 = 128;

impl<'a> Payload<'a> {
    /// The most that a payload takes besides the packed bytes of its chunks.
    pub const OVERHEAD: usize = 73;

    fn read(flags: u8, from: &mut Reader<'a>) -> Result<Self, Malformed> {
        let mut payload = Self {
            serial: from.u8()?,
            sent_at: Stamp::read(from)?,
            stalled: flags & STALLED != 0,
            heard: flags & HEARD != 0,
            ..Self::default()
        };
        if flags & REPORT != 0 {
            payload.report = Some(Report {
                clock_offset: Stamp::read(from)?,
                transit: Micros(i64::from(from.signed()?) * Stamp::UNIT_US),
                loss: from.u8()?,
                position: from.u16()?,
                complete: from.varint32()?,
            });
        }
        if flags & CONTROL_ACK != 0 {
            payload.control_ack = Some(from.varint()?);
        }
        if flags & CONTROL != 0 {
            let (offset, size) = (from.varint()?, from.varint32()?);
            payload.control = Some(Chunk { offset, packed: from.bytes(size as usize)? });
        }
        if flags & LOG_ACK != 0 {
            payload.log_ack =
                Some(LogAck { match_number: from.varint32()?, received: from.varint()? });
            if flags & LOG != 0 {
                let age = from.varint32()?.checked_sub(1);
                payload.log = Some(LogChunk {
                    age: age.map(|units| Micros(i64::from(units) * AGE_UNIT_US)),
                    chunk: Chunk { offset: from.varint()?, packed: from.rest() },
                });
            }
        }
        Ok(payload)
    }

    pub fn write(&self, out: &mut Writer<'_>) {
        if !self.bulk.is_empty() {
            out.u8(BULK);
            out.u16(self.bulk.len() as u16);
            out.bytes(self.bulk);
        }
        let flag = |bit: u8, present: bool| if present { bit } else { 0 };
        out.u8(flag(REPORT, self.report.is_some())
            | flag(CONTROL_ACK, self.control_ack.is_some())
            | flag(CONTROL, self.control.is_some())
            | flag(LOG_ACK, self.log_ack.is_some())
            | flag(LOG, self.log.is_some())
            | flag(HEARD, self.heard)
            | flag(STALLED, self.stalled));
        out.u8(self.serial);
        self.sent_at.write(out);
        if let Some(report) = self.report {
            report.clock_offset.write(out);
            out.signed((report.transit.0 / Stamp::UNIT_US) as i32);
            out.u8(report.loss);
            out.u16(report.position);
            out.varint(report.complete.into());
        }
        if let Some(received) = self.control_ack {
            out.varint(received);
        }
        if let Some(chunk) = self.control {
            out.varint(chunk.offset);
            out.varint(chunk.packed.len() as u64);
            out.bytes(chunk.packed);
        }
        if let Some(ack) = self.log_ack {
            out.varint(ack.match_number.into());
            out.varint(ack.received);
        }
        if let Some(LogChunk { age, chunk }) = self.log {
            out.varint(age.map_or(0, |age| (age.0 / AGE_UNIT_US).clamp(0, 1 << 30) as u64 + 1));
            out.varint(chunk.offset);
            out.bytes(chunk.packed);
        }
    }
}

/// A message that is sent once, in a datagram of its own, outside the link's streams.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OutOfBand<'a> {
    /// A whole datagram between two guests. To the host, `peer` is its receiver; from it, its sender.
    Forward { peer: PeerId, datagram: &'a [u8] },
    /// Part of the log of a peer that is being dropped from the view of this epoch.
    Backfill { peer: PeerId, epoch: u32, chunk: Chunk<'a> },
    /// The sender's candidate list.
    CandidateList(&'a [u8]),
    /// The sender holds the receiver's candidate list of this serial.
    Receipt(u32),
}

impl OutOfBand<'_> {
    pub const FORWARD_OVERHEAD: usize = 3;

    pub fn is_about_candidates(&self) -> bool {
        matches!(self, Self::CandidateList(_) | Self::Receipt(_))
    }

    pub fn write(&self, serial: u8, out: &mut Writer<'_>) {
        match *self {
            Self::Forward { peer, datagram } => {
                out.bytes(&[FORWARD, serial]);
                out.id(peer);
                out.bytes(datagram);
            }
            Self::Backfill { peer, epoch, chunk } => {
                out.bytes(&[BACKFILL, serial]);
                out.id(peer);
                out.varint(epoch.into());
                out.varint(chunk.offset);
                out.bytes(chunk.packed);
            }
            Self::CandidateList(candidates) => {
                out.bytes(&[CANDIDATES, serial]);
                out.bytes(candidates);
            }
            Self::Receipt(held) => {
                out.bytes(&[RECEIPT, serial]);
                out.varint(held.into());
            }
        }
    }
}

/// A number that is sent by one path only, so that its return proves the path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Challenge {
    /// Never 0.
    pub secret: u32,
    pub sent_at: Stamp,
}

/// Tests a path. Its fields have one size, so that an answer is never larger than its question.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Probe {
    pub challenge: Option<Challenge>,
    pub echo: Option<Challenge>,
    /// Zeros at its end, to test the size that the path carries.
    pub padding: usize,
}

impl Probe {
    pub const SIZE: usize = 15;

    fn read(from: &mut Reader<'_>) -> Result<Self, Malformed> {
        let mut next = || {
            let (secret, sent_at) = (from.u32()?, Stamp::read(from)?);
            Ok((secret != 0).then_some(Challenge { secret, sent_at }))
        };
        let (challenge, echo) = (next()?, next()?);
        Ok(Self { challenge, echo, padding: from.rest().len() })
    }

    pub fn write(&self, out: &mut Writer<'_>) {
        out.u8(PROBE);
        for challenge in [self.challenge, self.echo] {
            out.u32(challenge.map_or(0, |challenge| challenge.secret));
            challenge.map_or(Stamp::default(), |challenge| challenge.sent_at).write(out);
        }
        out.pad_to(out.len() + self.padding);
    }
}

/// What a sealed datagram holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Content<'a> {
    /// Nothing: a dialler shows that it has the keys.
    Proof,
    Probe(Probe),
    OutOfBand {
        serial: u8,
        message: OutOfBand<'a>,
    },
    Payload(Payload<'a>),
}

impl<'a> Content<'a> {
    pub fn read(plain: &'a [u8]) -> Result<Self, Malformed> {
        let from = &mut Reader(plain);
        let content = match from.u8() {
            Err(Malformed) => Self::Proof,
            Ok(flags @ ..FORWARD) => Self::Payload(Payload::read(flags, from)?),
            Ok(FORWARD) => Self::OutOfBand {
                serial: from.u8()?,
                message: OutOfBand::Forward { peer: from.id()?, datagram: from.rest() },
            },
            Ok(BACKFILL) => Self::OutOfBand {
                serial: from.u8()?,
                message: OutOfBand::Backfill {
                    peer: from.id()?,
                    epoch: from.varint32()?,
                    chunk: Chunk { offset: from.varint()?, packed: from.rest() },
                },
            },
            Ok(CANDIDATES) => Self::OutOfBand {
                serial: from.u8()?,
                message: OutOfBand::CandidateList(from.rest()),
            },
            Ok(RECEIPT) => Self::OutOfBand {
                serial: from.u8()?,
                message: OutOfBand::Receipt(from.varint32()?),
            },
            Ok(BULK) => {
                let size = from.u16()?.into();
                let (bulk, flags @ ..FORWARD) = (from.bytes(size)?, from.u8()?) else {
                    return Err(Malformed);
                };
                Self::Payload(Payload { bulk, ..Payload::read(flags, from)? })
            }
            Ok(PROBE) => Self::Probe(Probe::read(from)?),
            Ok(_) => return Err(Malformed),
        };
        if from.is_empty() { Ok(content) } else { Err(Malformed) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stamp_is_recovered_across_its_wrap() {
        for us in [0, -16, 268_435_440, 268_435_456, 1 << 40, -(1 << 40)] {
            for error in [-100_000_000, 0, 100_000_000] {
                assert_eq!(Stamp::of(Micros(us)).near(Micros(us + error)), Micros(us));
            }
        }
    }

    #[test]
    fn the_largest_payload_round_trips_within_its_overhead() {
        let chunk = Chunk { offset: (1 << 48) - 1, packed: &[0x85; 200] };
        let payload = Payload {
            serial: 200,
            sent_at: Stamp(77),
            stalled: true,
            heard: true,
            report: Some(Report {
                complete: u32::MAX,
                clock_offset: Stamp(5),
                transit: Micros(-(1 << 34)),
                loss: 3,
                position: 9,
            }),
            control_ack: Some(chunk.offset),
            log_ack: Some(LogAck { match_number: u32::MAX, received: chunk.offset }),
            log: Some(LogChunk { age: Some(Micros(1 << 36)), chunk }),
            control: Some(chunk),
            bulk: &[4],
        };
        let mut buffer = [0; Payload::OVERHEAD + 400];
        let mut out = Writer::new(&mut buffer);
        payload.write(&mut out);
        assert_eq!(Content::read(out.finish()), Ok(Content::Payload(payload)));
    }
}
