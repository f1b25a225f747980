//! The core's randomness, all of which comes from a seed that it is given.

use chacha20::ChaCha20Rng;
use chacha20::rand_core::{Rng, SeedableRng};

/// Fit for keys, if the seed is.
pub(crate) struct Entropy(ChaCha20Rng);

impl Entropy {
    pub fn new(seed: [u8; 32]) -> Self {
        Self(ChaCha20Rng::from_seed(seed))
    }

    pub fn fill(&mut self, out: &mut [u8]) {
        self.0.fill_bytes(out);
    }

    pub fn bytes<const N: usize>(&mut self) -> [u8; N] {
        let mut bytes = [0; N];
        self.fill(&mut bytes);
        bytes
    }

    /// XORs `bytes` with the next of its output. Another with the same seed undoes that.
    pub fn mask(&mut self, bytes: &mut [u8]) {
        for block in bytes.chunks_mut(64) {
            for (byte, mask) in block.iter_mut().zip(self.bytes::<64>()) {
                *byte ^= mask;
            }
        }
    }

    pub fn u64(&mut self) -> u64 {
        self.0.next_u64()
    }

    /// Another generator, whose output says nothing of this one's.
    pub fn fork(&mut self) -> Self {
        Self::new(self.bytes())
    }
}
