//! Seals datagrams, and opens each at most once.

use snow::StatelessTransportState;

use crate::format::wire::packet::{SEALED_HEADER_SIZE, Sealed};

/// Just short of where the 24 bits on the wire wrap, so that every match exercises the wrap.
const FIRST_NONCE: u64 = (1 << 24) - 512;
const WINDOW: u64 = u64::BITS as u64;

pub struct Cipher {
    transport: StatelessTransportState,
    slot: u8,
    peer_slot: u8,
    next_nonce: u64,
    highest: u64,
    /// Bit `n` is set once nonce `highest - n` has been accepted.
    seen: u64,
}

/// Where a datagram stands among those accepted before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ArrivalOrder {
    Next,
    /// The newest, with some missing before it.
    AfterGap,
    Late,
}

impl Cipher {
    pub fn new(transport: StatelessTransportState, slot: u8, peer_slot: u8) -> Self {
        let next_nonce = FIRST_NONCE;
        let highest = FIRST_NONCE - 1;
        Self { transport, slot, peer_slot, next_nonce, highest, seen: 0 }
    }

    /// The slot under which we receive.
    pub fn slot(&self) -> u8 {
        self.slot
    }

    /// Writes the whole datagram and returns its size.
    #[inline]
    pub fn seal(&mut self, plain: &[u8], out: &mut [u8]) -> usize {
        let nonce = self.next_nonce;
        self.next_nonce += 1;
        let (header, body) = out.split_at_mut(SEALED_HEADER_SIZE);
        header.copy_from_slice(&Sealed::header(self.peer_slot, nonce as u32));
        let size = self.transport.write_message(nonce, plain, body);
        SEALED_HEADER_SIZE + size.expect("a payload is sized to fit a datagram")
    }

    /// The plaintext, unless the datagram is forged, was accepted before or is too old to tell.
    #[inline]
    pub fn open<'a>(
        &mut self,
        sealed: Sealed<'_>,
        out: &'a mut [u8],
    ) -> Option<(&'a [u8], ArrivalOrder)> {
        let ahead = self.ahead(sealed);
        let distance = u64::from(ahead.unsigned_abs());
        if ahead <= 0 && (distance >= WINDOW || self.seen >> distance & 1 == 1) {
            return None;
        }
        let plain = self.peek(sealed, out)?;
        if ahead <= 0 {
            self.seen |= 1 << distance;
            return Some((plain, ArrivalOrder::Late));
        }
        let order =
            if ahead == 1 || self.seen == 0 { ArrivalOrder::Next } else { ArrivalOrder::AfterGap };
        self.seen = self.seen.unbounded_shl(ahead as u32) | 1;
        self.highest += distance;
        Some((plain, order))
    }

    /// The plaintext, without counting the datagram as accepted.
    pub fn peek<'a>(&self, sealed: Sealed<'_>, out: &'a mut [u8]) -> Option<&'a [u8]> {
        let nonce = self.highest.wrapping_add_signed(self.ahead(sealed).into());
        let size = self.transport.read_message(nonce, sealed.ciphertext, out).ok()?;
        Some(&out[..size])
    }

    /// How far the nearest nonce with these low bits is beyond the highest so far.
    fn ahead(&self, sealed: Sealed<'_>) -> i32 {
        (sealed.sequence.wrapping_sub(self.highest as u32) << 8) as i32 >> 8
    }
}
