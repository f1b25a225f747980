//! Small numbers for large values, so that a state of the search is cheap to copy and to hash.

use std::collections::HashMap;
use std::hash::{BuildHasher, BuildHasherDefault, Hash, Hasher};

/// The search spends most of its time hashing, and the standard hasher is several times slower.
#[derive(Default)]
pub struct FastHasher(u64);

pub type FastHash = BuildHasherDefault<FastHasher>;

impl Hasher for FastHasher {
    fn write(&mut self, bytes: &[u8]) {
        for chunk in bytes.chunks(8) {
            self.write_u64(chunk.iter().fold(0, |word, byte| word << 8 | u64::from(*byte)));
        }
    }

    fn write_u32(&mut self, word: u32) {
        self.write_u64(word.into());
    }

    fn write_u64(&mut self, word: u64) {
        let product = u128::from(self.0 ^ word ^ 0x243f_6a88_85a3_08d3) * 0x9e37_79b9_7f4a_7c15;
        self.0 = product as u64 ^ (product >> 64) as u64;
    }

    fn finish(&self) -> u64 {
        self.0
    }
}

pub fn hash_of(value: &impl Hash) -> u64 {
    FastHash::default().hash_one(value)
}

/// Gives equal values one number.
pub struct Interner<T> {
    values: Vec<T>,
    numbers: HashMap<u64, u32, FastHash>,
}

impl<T: Hash> Interner<T> {
    pub fn new() -> Self {
        Self { values: Vec::new(), numbers: HashMap::default() }
    }

    pub fn number(&mut self, value: T) -> u32 {
        *self.numbers.entry(hash_of(&value)).or_insert_with(|| {
            self.values.push(value);
            self.values.len() as u32 - 1
        })
    }

    pub fn get(&self, number: u32) -> &T {
        &self.values[number as usize]
    }
}
