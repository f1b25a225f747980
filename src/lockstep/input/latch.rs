//! Keeps taps that no stored sample would show.

/// What is known of one byte of one seat's input.
#[derive(Clone, Copy, Default)]
struct ByteLatch {
    /// Its last pushed value.
    last: u8,
    /// Latched bits that have gone down, and that no stored sample shows yet.
    pending: u8,
    /// Bits that the game has tapped since the last stored sample.
    tapped: u8,
}

pub struct Latch {
    /// One input's worth: the bits to keep.
    mask: Box<[u8]>,
    /// For every byte of every seat.
    bytes: Box<[ByteLatch]>,
    /// False until the game masks or taps a bit, so that other games pay nothing.
    is_used: bool,
}

impl Latch {
    pub fn new(player_count: usize, input_size: usize) -> Self {
        Self {
            mask: vec![0; input_size].into(),
            bytes: vec![ByteLatch::default(); player_count * input_size].into(),
            is_used: false,
        }
    }

    pub fn is_used(&self) -> bool {
        self.is_used
    }

    pub fn mask(&self) -> &[u8] {
        &self.mask
    }

    pub fn set_mask(&mut self, mask: &[u8]) {
        self.mask.copy_from_slice(mask);
        self.is_used |= mask.iter().any(|bits| *bits != 0);
    }

    pub fn clear(&mut self) {
        self.bytes.fill(ByteLatch::default());
    }

    /// `start` is where the seat's bytes begin.
    pub fn tap(&mut self, start: usize, bits: &[u8]) {
        self.is_used = true;
        for (byte, bits) in self.bytes[start..].iter_mut().zip(bits) {
            byte.tapped |= bits;
        }
    }

    /// Notes the presses in a push, stored or not.
    pub fn watch(&mut self, start: usize, input: &[u8]) {
        for ((byte, mask), now) in self.bytes[start..].iter_mut().zip(&self.mask).zip(input) {
            byte.pending = (byte.pending | now & !byte.last) & mask;
            byte.last = *now;
        }
    }

    /// Puts the presses that are owed into a sample that follows `previous`.
    pub fn apply(&mut self, start: usize, sample: &mut [u8], previous: &[u8]) {
        for ((byte, sample), previous) in self.bytes[start..].iter_mut().zip(sample).zip(previous) {
            // A bit that is still down from an earlier press must be seen to come up first.
            let blocked = byte.pending & previous;
            *sample = (*sample | byte.pending) & !blocked | std::mem::take(&mut byte.tapped);
            byte.pending = blocked;
        }
    }
}
