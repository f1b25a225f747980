//! The byte formats: what travels in datagrams, and what is stored in replays.

pub mod blob;
pub mod replay;
pub mod wire;
