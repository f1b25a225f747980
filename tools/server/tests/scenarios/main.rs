//! The server in virtual time, as its callers see it.

mod host_migration;
mod limits;
mod relay;
mod rooms;
mod unverified;
mod world;
