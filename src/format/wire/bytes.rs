//! Little-endian integers and varints over borrowed buffers.

use std::net::{IpAddr, SocketAddr};

use crate::api::event::{EndReason, Ending};
use crate::common::ids::{PeerId, Set, SmallId};
use crate::common::units::{Delay, MAX_PLAYERS};
use crate::format::blob::{BlobId, BlobKind, Slot};

/// The bytes are not what the format allows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Malformed;

/// In place of a peer's id.
const NO_PEER: u8 = 0xff;

/// Reads from untrusted bytes.
#[derive(Clone, Copy, Debug)]
pub struct Reader<'a>(pub &'a [u8]);

impl<'a> Reader<'a> {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn bytes(&mut self, count: usize) -> Result<&'a [u8], Malformed> {
        self.0.split_off(..count).ok_or(Malformed)
    }

    pub fn rest(&mut self) -> &'a [u8] {
        std::mem::take(&mut self.0)
    }

    pub fn array<const N: usize>(&mut self) -> Result<[u8; N], Malformed> {
        let (array, rest) = self.0.split_first_chunk().ok_or(Malformed)?;
        self.0 = rest;
        Ok(*array)
    }

    pub fn u8(&mut self) -> Result<u8, Malformed> {
        self.array().map(u8::from_le_bytes)
    }

    pub fn u16(&mut self) -> Result<u16, Malformed> {
        self.array().map(u16::from_le_bytes)
    }

    pub fn u24(&mut self) -> Result<u32, Malformed> {
        self.array().map(|[a, b, c]| u32::from_le_bytes([a, b, c, 0]))
    }

    pub fn u32(&mut self) -> Result<u32, Malformed> {
        self.array().map(u32::from_le_bytes)
    }

    pub fn u64(&mut self) -> Result<u64, Malformed> {
        self.array().map(u64::from_le_bytes)
    }

    /// At most 56 bits, so that sums of a few of them cannot overflow.
    #[inline]
    pub fn varint(&mut self) -> Result<u64, Malformed> {
        let mut value = 0;
        for group in 0..8 {
            let byte = self.u8()?;
            value |= u64::from(byte & 0x7f) << (7 * group);
            if byte < 0x80 {
                return Ok(value);
            }
        }
        Err(Malformed)
    }

    pub fn varint32(&mut self) -> Result<u32, Malformed> {
        self.varint()?.try_into().map_err(|_| Malformed)
    }

    /// A stream's offset in eight bytes, within the range of a varint.
    pub fn offset(&mut self) -> Result<u64, Malformed> {
        Some(self.u64()?).filter(|it| it >> 56 == 0).ok_or(Malformed)
    }

    /// A peer's id or a seat in a mesh, in one byte.
    pub fn id<T: SmallId>(&mut self) -> Result<T, Malformed> {
        let index = self.u8()?;
        (u32::from(index) < MAX_PLAYERS).then(|| T::from_index(index)).ok_or(Malformed)
    }

    /// A peer's id in any topology, which may be that of a hub with no seat.
    pub fn any_peer(&mut self) -> Result<PeerId, Malformed> {
        PeerId::or_hub(self.u8()?.into()).ok_or(Malformed)
    }

    /// Seats or peers of a mesh.
    pub fn set<T: SmallId>(&mut self) -> Result<Set<T>, Malformed> {
        self.u16().map(|bits| Set::from_bits(bits.into()))
    }

    /// Seats or peers in any topology.
    pub fn wide_set<T: SmallId>(&mut self) -> Result<Set<T>, Malformed> {
        self.u32().map(Set::from_bits)
    }

    /// The bits of one byte, lowest first. Any beyond `N` must be clear.
    pub fn flags<const N: usize>(&mut self) -> Result<[bool; N], Malformed> {
        let bits = u32::from(self.u8()?);
        (bits >> N == 0).then(|| std::array::from_fn(|bit| bits >> bit & 1 == 1)).ok_or(Malformed)
    }

    pub fn delay(&mut self) -> Result<Delay, Malformed> {
        Some(Delay(self.u16()?)).filter(|delay| *delay <= Delay::MAX).ok_or(Malformed)
    }

    pub fn reason(&mut self) -> Result<EndReason, Malformed> {
        EndReason::from_code(self.u8()?).ok_or(Malformed)
    }

    pub fn data_id(&mut self) -> Result<(Slot, BlobId), Malformed> {
        let (kind, id) = self.blob_id()?;
        Ok((kind.slot().ok_or(Malformed)?, id))
    }

    pub fn blob_id(&mut self) -> Result<(BlobKind, BlobId), Malformed> {
        let kind = BlobKind::from_code(self.u8()?).ok_or(Malformed)?;
        let id = BlobId { size: self.u32()?, hash: self.u64()? };
        let is_valid = id.size as usize <= kind.largest() && (id.size > 0 || id.hash == 0);
        is_valid.then_some((kind, id)).ok_or(Malformed)
    }

    pub fn ending(&mut self) -> Result<Ending, Malformed> {
        let reason = self.reason()?;
        match self.u8()? {
            NO_PEER => Ok(Ending { reason, peer: None }),
            peer => Ok(Ending::new(reason, Reader(&[peer]).any_peer()?)),
        }
    }

    /// Up to `most` bytes, after one that counts them.
    pub fn short(&mut self, most: usize) -> Result<&'a [u8], Malformed> {
        let size = Some(self.u8()?.into()).filter(|size| *size <= most).ok_or(Malformed)?;
        self.bytes(size)
    }

    pub fn text(&mut self, most: usize) -> Result<&'a str, Malformed> {
        str::from_utf8(self.short(most)?).map_err(|_| Malformed)
    }

    pub fn address(&mut self) -> Result<Option<SocketAddr>, Malformed> {
        let ip = match self.u8()? {
            0 => return Ok(None),
            4 => IpAddr::from(self.array::<4>()?),
            6 => IpAddr::from(self.array::<16>()?).to_canonical(),
            _ => return Err(Malformed),
        };
        Ok(Some((ip, self.u16()?).into()))
    }

    pub fn signed(&mut self) -> Result<i32, Malformed> {
        self.varint32().map(|zigzag| (zigzag >> 1) as i32 ^ -((zigzag & 1) as i32))
    }
}

/// Writes to a buffer that the caller has sized; running past its end is a bug and panics.
pub struct Writer<'a> {
    buffer: &'a mut [u8],
    len: usize,
}

impl<'a> Writer<'a> {
    pub fn new(buffer: &'a mut [u8]) -> Self {
        Self { buffer, len: 0 }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn room(&self) -> usize {
        self.buffer.len() - self.len
    }

    /// What was written, and the room that is left.
    pub fn split(self) -> (&'a [u8], &'a mut [u8]) {
        let (written, rest) = self.buffer.split_at_mut(self.len);
        (written, rest)
    }

    pub fn finish(self) -> &'a [u8] {
        &self.buffer[..self.len]
    }

    #[inline]
    pub fn bytes(&mut self, bytes: &[u8]) {
        self.buffer[self.len..][..bytes.len()].copy_from_slice(bytes);
        self.len += bytes.len();
    }

    pub fn u8(&mut self, value: u8) {
        self.buffer[self.len] = value;
        self.len += 1;
    }

    pub fn u16(&mut self, value: u16) {
        self.bytes(&value.to_le_bytes());
    }

    pub fn u24(&mut self, value: u32) {
        self.bytes(&value.to_le_bytes()[..3]);
    }

    pub fn u32(&mut self, value: u32) {
        self.bytes(&value.to_le_bytes());
    }

    pub fn id(&mut self, id: impl SmallId) {
        self.u8(id.index() as u8);
    }

    pub fn flags(&mut self, flags: &[bool]) {
        self.u8(flags.iter().rfold(0, |bits, flag| bits << 1 | u8::from(*flag)));
    }

    pub fn data_id(&mut self, slot: Slot, id: BlobId) {
        self.blob_id(BlobKind::Data(slot), id);
    }

    pub fn blob_id(&mut self, kind: BlobKind, id: BlobId) {
        self.u8(kind.code());
        self.u32(id.size);
        self.u64(id.hash);
    }

    pub fn ending(&mut self, ending: Ending) {
        self.bytes(&[ending.reason as u8, ending.peer.map_or(NO_PEER, |peer| peer.index() as u8)]);
    }

    pub fn u64(&mut self, value: u64) {
        self.bytes(&value.to_le_bytes());
    }

    #[inline]
    pub fn varint(&mut self, mut value: u64) {
        while value >= 0x80 {
            self.u8(value as u8 | 0x80);
            value >>= 7;
        }
        self.u8(value as u8);
    }

    pub fn short(&mut self, bytes: &[u8]) {
        self.u8(bytes.len().try_into().expect("it is bounded by its reader's limit"));
        self.bytes(bytes);
    }

    pub fn address(&mut self, address: Option<SocketAddr>) {
        let Some(address) = address else { return self.u8(0) };
        self.u8(if address.is_ipv4() { 4 } else { 6 });
        match address.ip() {
            IpAddr::V4(ip) => self.bytes(&ip.octets()),
            IpAddr::V6(ip) => self.bytes(&ip.octets()),
        }
        self.u16(address.port());
    }

    pub fn pad_to(&mut self, size: usize) {
        while self.len < size {
            self.u8(0);
        }
    }

    pub fn signed(&mut self, value: i32) {
        self.varint(u64::from((value << 1 ^ value >> 31) as u32));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn varints_round_trip_at_every_length() {
        for value in (0..56).flat_map(|bit| [(1u64 << bit) - 1, 1 << bit]) {
            let mut buffer = [0; 8];
            let mut out = Writer::new(&mut buffer);
            out.varint(value);
            assert_eq!(Reader(out.finish()).varint(), Ok(value));
        }
    }

    #[test]
    fn signed_values_round_trip() {
        for value in [0, 1, -1, 63, -64, i32::MAX, i32::MIN] {
            let mut buffer = [0; 5];
            let mut out = Writer::new(&mut buffer);
            out.signed(value);
            assert_eq!(Reader(out.finish()).signed(), Ok(value));
        }
    }

    #[test]
    fn overlong_and_unfinished_varints_are_malformed() {
        assert_eq!(Reader(&[0xff; 9]).varint(), Err(Malformed));
        assert_eq!(Reader(&[0x80]).varint(), Err(Malformed));
    }
}
