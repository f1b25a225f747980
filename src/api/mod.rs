//! The values that a game passes in and gets back: settings, events, errors and statistics.
//!
//! settings/ holds the table from which build.rs generates `Config`.

pub mod config;
pub mod error;
pub mod event;
pub mod rules;
pub mod stats;
