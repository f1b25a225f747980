//! The server in virtual time, as its callers see it.

mod limits;
mod relay;
mod rooms;
mod strangers;
mod succession;
mod world;
