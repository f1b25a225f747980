//! The C ABI. It converts and checks, and leaves all logic to the safe API.
//!
//! The doc comments here become the header's, so they speak C. The safety contract is the same for
//! every function: a non-null pointer is valid for what the header says of it, and a session is
//! one that was created and not yet destroyed.

#![allow(unsafe_code, clippy::missing_safety_doc, clippy::undocumented_unsafe_blocks)]

// The header follows this order, and the gaps keep rustfmt from sorting it.
mod boundary;
mod library;
mod result;

mod config;
mod session;

mod play;
mod stats;

mod codes;
mod event;
mod lobby;
mod matches;

mod data;
mod delay;
mod discovery;
mod external;
mod held;
mod predict;
mod rejoin;
mod replay;
mod snapshots;
mod tempo;
