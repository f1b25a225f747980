//! The first byte of each record in a peer's log, the stream of all that it adds to one match.

/// A frame whose inputs equal those of the frame before. It is zero so that idle frames pack well.
pub const SAME_FRAME: u8 = 0;
/// A frame, followed by the peer's inputs XORed with those of the frame before, lowest seat first.
pub const CHANGED_FRAME: u8 = 1;
