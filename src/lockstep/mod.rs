//! A match, whichever way its input travels: frames, the input delay, prediction and the history.

pub mod commands;
pub mod data;
pub mod delay;
pub mod desync_detector;
pub mod history;
pub mod input;
pub mod prediction;
pub mod sequencer;
pub mod timeline;
