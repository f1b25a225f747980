//! Hashes that are quick and the same everywhere. None is for secrets.

/// Where an FNV-1a hash starts.
pub const FNV_BASIS: u64 = 0xcbf2_9ce4_8422_2325;

/// Carries an FNV-1a hash on over `bytes`.
pub fn fnv_1a<'a>(hash: u64, bytes: impl IntoIterator<Item = &'a u8>) -> u64 {
    bytes
        .into_iter()
        .fold(hash, |hash, byte| (hash ^ u64::from(*byte)).wrapping_mul(0x100_0000_01b3))
}

/// What SplitMix64 gives next from this state.
pub fn split_mix(state: u64) -> u64 {
    let mixed = state.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let mixed = (mixed ^ mixed >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    mixed ^ mixed >> 31
}
