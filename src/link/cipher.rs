//! Seals datagrams, and opens each at most once.

use snow::StatelessTransportState;

use crate::wire::packet::{SEALED_HEADER_SIZE, Sealed};

/// Just short of where the 24 bits on the wire wrap, so that every match exercises the wrap.
const FIRST_NONCE: u64 = (1 << 24) - 512;
const WINDOW: u64 = u64::BITS as u64;

pub struct Cipher {
    transport: StatelessTransportState,
    /// The slot under which we receive.
    pub slot: u8,
    peer_slot: u8,
    next_nonce: u64,
    highest: u64,
    /// Bit `n` is set once nonce `highest - n` has been accepted.
    seen: u64,
}

/// Where a datagram stands among those accepted before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    Newest {
        skipped: u64,
    },
    Late,
    /// It was accepted before, or is too old to tell. Its content must be ignored.
    Repeat,
}

impl Cipher {
    pub fn new(transport: StatelessTransportState, slot: u8, peer_slot: u8) -> Self {
        let (next_nonce, highest) = (FIRST_NONCE, FIRST_NONCE - 1);
        Self { transport, slot, peer_slot, next_nonce, highest, seen: 0 }
    }

    /// Writes the whole datagram and returns its size.
    pub fn seal(&mut self, plain: &[u8], out: &mut [u8]) -> usize {
        let nonce = self.next_nonce;
        self.next_nonce += 1;
        let (header, body) = out.split_at_mut(SEALED_HEADER_SIZE);
        header.copy_from_slice(&Sealed::header(self.peer_slot, nonce as u32));
        let size = self.transport.write_message(nonce, plain, body);
        SEALED_HEADER_SIZE + size.expect("a payload is sized to fit a datagram")
    }

    /// The plaintext, unless the datagram is forged.
    #[inline(always)]
    pub fn open<'a>(&mut self, sealed: Sealed<'_>, out: &'a mut [u8]) -> Option<(&'a [u8], Order)> {
        let ahead = (sealed.sequence.wrapping_sub(self.highest as u32) << 8) as i32 >> 8;
        let distance = u64::from(ahead.unsigned_abs());
        let nonce = self.highest.wrapping_add_signed(ahead.into());
        let size = self.transport.read_message(nonce, sealed.ciphertext, out).ok()?;
        let order = if ahead > 0 {
            let skipped = if self.seen == 0 { 0 } else { distance - 1 };
            self.seen = self.seen.unbounded_shl(ahead as u32) | 1;
            self.highest = nonce;
            Order::Newest { skipped }
        } else if distance >= WINDOW || self.seen >> distance & 1 == 1 {
            Order::Repeat
        } else {
            self.seen |= 1 << distance;
            Order::Late
        };
        Some((&out[..size], order))
    }
}
