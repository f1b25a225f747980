//! A keyed hash and a generator built on it, for cookies, room codes and random numbers.

use std::time::Duration;

use blake2::Blake2sMac256;
use blake2::digest::{KeyInit, Mac};

#[derive(Clone)]
pub struct KeyedHash(Blake2sMac256);

impl KeyedHash {
    /// Derives a separate key for each `purpose`, so that their hashes are independent.
    pub fn new(key: &[u8; 32], purpose: &str) -> Self {
        let with = |key: &[u8; 32]| Self(Blake2sMac256::new(key.into()));
        with(&with(key).hash(&[purpose.as_bytes()]))
    }

    pub fn hash<const N: usize>(&self, parts: &[&[u8]]) -> [u8; N] {
        let mut mac = self.0.clone();
        for part in parts {
            mac.update(part);
        }
        *mac.finalize().as_bytes().first_chunk().expect("no more than a hash is asked for")
    }
}

pub struct KeyedRng {
    keyed_hash: KeyedHash,
    count: u64,
}

impl KeyedRng {
    pub fn new(seed: &[u8; 32], purpose: &str) -> Self {
        Self { keyed_hash: KeyedHash::new(seed, purpose), count: 0 }
    }

    /// With the time mixed in, a server that restarts with the same seed does not repeat itself.
    pub fn bytes<const N: usize>(&mut self, now: Duration) -> [u8; N] {
        self.count += 1;
        self.keyed_hash.hash(&[&self.count.to_le_bytes(), &now.as_nanos().to_le_bytes()])
    }
}
