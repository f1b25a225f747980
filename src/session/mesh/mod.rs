//! The mesh topology, in which every peer sends its input to every other.

pub mod logs;
mod members;
mod peer_updates;
mod phase;
mod player;
mod recovery;
pub mod roster;
mod runner;

pub use player::Player;
