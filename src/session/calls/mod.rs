//! The game's calls, checked and passed to the role.

mod connecting;
mod frames;
mod input;
mod lobby;
mod prediction;
mod recording;
mod stats;
