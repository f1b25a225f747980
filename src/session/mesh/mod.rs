//! The mesh topology, in which every peer sends its input to every other.

mod announcements;
pub mod logs;
mod members;
mod phase;
mod player;
mod recovery;
pub mod roster;
mod runner;

pub use player::Player;
