//! The mesh topology, in which every peer sends its input to every other.

pub mod logs;
pub mod roster;
