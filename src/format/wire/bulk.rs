//! The bulk section of a payload: paced, reliable transfers beside the input.

use std::ops::Range;

use super::payload::{Chunk, Stamp};
use super::{Malformed, Reader, Writer};
use crate::common::units::Micros;

const ACK: u8 = 0;
const CHUNK: u8 = 2;
const MARK: u8 = 4;
const ECHO: u8 = 5;

/// An ack lists this many gaps at most. Later ones are listed once these are resent.
pub const GAPS: usize = 6;

/// A link carries one transfer in each lane at a time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lane {
    /// An endless stream: large commands, or a spectator's history.
    Stream = 0,
    /// One piece of data of a known size.
    Blob = 1,
}

/// What the receiver holds of the transfer with this number.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Ack {
    pub number: u32,
    /// All before this is there, and nothing from `highest` on.
    pub received: u64,
    pub highest: u64,
    /// The first ranges between the two that are missing. Unused ones are empty.
    pub gaps: [Range<u64>; GAPS],
    /// There is no room from here on.
    pub limit: Option<u64>,
}

/// How long the end of a burst of this many bytes waited in queues.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Echo {
    pub burst: u32,
    pub waited: Micros,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum BulkItem<'a> {
    Ack(Lane, Ack),
    /// This datagram ends a burst of so many bytes, and wants an echo.
    Mark(u32),
    Echo(Echo),
    /// A chunk, with its transfer's number. It runs to the end of the section.
    Chunk(Lane, u32, Chunk<'a>),
}

impl<'a> BulkItem<'a> {
    /// The size of a mark, for a burst of under 2 MB.
    pub const MARK_SIZE: usize = 4;
    /// The most that a chunk takes besides the packed bytes.
    pub const CHUNK_OVERHEAD: usize = 20;

    pub fn read(from: &mut Reader<'a>) -> Result<Self, Malformed> {
        let tag = from.u8()?;
        let lane = if tag & 1 == 0 { Lane::Stream } else { Lane::Blob };
        Ok(match tag {
            ACK..CHUNK => Self::Ack(lane, read_ack(from)?),
            CHUNK..MARK => Self::Chunk(
                lane,
                from.varint32()?,
                Chunk { offset: from.varint()?, packed: from.rest() },
            ),
            MARK => Self::Mark(from.varint32()?),
            ECHO => Self::Echo(Echo {
                burst: from.varint32()?,
                waited: Micros(i64::from(from.varint32()?) * Stamp::UNIT_US),
            }),
            _ => return Err(Malformed),
        })
    }

    pub fn write(&self, out: &mut Writer<'_>) {
        match self {
            Self::Ack(lane, ack) => {
                out.u8(ACK | *lane as u8);
                write_ack(ack, out);
            }
            Self::Chunk(lane, number, chunk) => {
                out.u8(CHUNK | *lane as u8);
                out.varint((*number).into());
                out.varint(chunk.offset);
                out.bytes(chunk.packed);
            }
            Self::Mark(burst) => {
                out.u8(MARK);
                out.varint((*burst).into());
            }
            Self::Echo(echo) => {
                out.u8(ECHO);
                out.varint(echo.burst.into());
                out.varint((echo.waited.0 / Stamp::UNIT_US).clamp(0, u32::MAX.into()) as u64);
            }
        }
    }
}

/// After `received`, each offset is written as its distance from the one before.
fn read_ack(from: &mut Reader<'_>) -> Result<Ack, Malformed> {
    let (number, received) = (from.varint32()?, from.varint()?);
    let limit = from.varint32()?.checked_sub(1).map(|room| received + u64::from(room));
    let mut ack = Ack { number, received, limit, ..Ack::default() };
    let count = from.u8()?.into();
    let mut at = received;
    for gap in ack.gaps.get_mut(..count).ok_or(Malformed)? {
        let start = at + u64::from(from.varint32()?);
        at = start + u64::from(from.varint32()?);
        *gap = start..at;
    }
    ack.highest = at + u64::from(from.varint32()?);
    Ok(ack)
}

fn write_ack(ack: &Ack, out: &mut Writer<'_>) {
    out.varint(ack.number.into());
    out.varint(ack.received);
    out.varint(ack.limit.map_or(0, |limit| limit - ack.received + 1));
    let gaps = ack.gaps.iter().filter(|gap| !gap.is_empty());
    let mut at = ack.received;
    out.u8(gaps.clone().count() as u8);
    for gap in gaps {
        out.varint(gap.start - at);
        out.varint(gap.end - gap.start);
        at = gap.end;
    }
    out.varint(ack.highest - at);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_item_comes_back() {
        let gaps = [10..20, 25..900, 0..0, 0..0, 0..0, 0..0];
        let items = [
            BulkItem::Ack(
                Lane::Blob,
                Ack { number: 3, received: 10, highest: 999, gaps, limit: Some(2000) },
            ),
            BulkItem::Ack(Lane::Stream, Ack::default()),
            BulkItem::Echo(Echo { burst: 5000, waited: Micros(1600) }),
            BulkItem::Mark(77),
            BulkItem::Chunk(Lane::Stream, 1, Chunk { offset: 1 << 40, packed: b"\x01ab" }),
        ];
        let mut buffer = [0; 100];
        let mut out = Writer::new(&mut buffer);
        for item in &items {
            item.write(&mut out);
        }
        let from = &mut Reader(out.finish());
        assert!(items.into_iter().all(|item| BulkItem::read(from) == Ok(item)) && from.is_empty());
    }
}
