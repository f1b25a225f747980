//! Keeps taps that no stored sample would show.

pub struct Latch {
    /// One input's worth: the bits to keep.
    pub mask: Box<[u8]>,
    /// For every byte of every seat, its last pushed value and the presses not yet stored.
    bytes: Box<[(u8, u8)]>,
}

impl Latch {
    pub fn new(player_count: usize, input_size: usize) -> Self {
        Self {
            mask: vec![0; input_size].into(),
            bytes: vec![(0, 0); player_count * input_size].into(),
        }
    }

    pub fn clear(&mut self) {
        self.bytes.fill((0, 0));
    }

    /// Notes the presses in a push, stored or not. `start` is where the seat's bytes begin.
    pub fn watch(&mut self, start: usize, input: &[u8]) {
        for (((last, owed), mask), now) in self.bytes[start..].iter_mut().zip(&self.mask).zip(input)
        {
            *owed = (*owed | now & !*last) & mask;
            *last = *now;
        }
    }

    /// Puts the presses that are owed into a sample that follows `previous`.
    pub fn apply(&mut self, start: usize, sample: &mut [u8], previous: &[u8]) {
        for (((_, owed), byte), previous) in
            self.bytes[start..].iter_mut().zip(sample).zip(previous)
        {
            // A bit that is still down from an earlier press must be seen to come up first.
            let blocked = *owed & previous;
            *byte = (*byte | *owed) & !blocked;
            *owed = blocked;
        }
    }
}
