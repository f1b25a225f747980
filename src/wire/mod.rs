//! The bytes on the wire, as docs/protocol.md describes them. Nothing here keeps state.

mod bytes;
pub mod control;
pub mod packet;
pub mod payload;
pub mod record;
pub mod zero_runs;

pub use bytes::{Malformed, Reader, Writer};

/// Carries an FNV-1a hash on over `bytes`.
pub fn fnv_1a<'a>(hash: u64, bytes: impl IntoIterator<Item = &'a u8>) -> u64 {
    bytes
        .into_iter()
        .fold(hash, |hash, byte| (hash ^ u64::from(*byte)).wrapping_mul(0x100_0000_01b3))
}
