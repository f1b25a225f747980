//! The server behind `framelock serve`: rooms, STUN and a relay. [`Server`] is sans-IO, like the
//! library's core, so the simulator runs it in virtual time.

mod binding;
pub mod client;
mod connections;
mod credentials;
#[cfg(feature = "driver")]
pub mod driver;
mod expiring_map;
mod fuzz;
mod guesses;
mod keyed_hash;
mod limits;
mod relay;
mod rooms;
mod server;
mod settings;
mod telemetry;

pub use fuzz::fuzz;
pub use relay::RELAY_IP;
pub use server::{Gauges, Port, Server};
pub use settings::{OutsideRelays, Rate, RelayAccess, Settings};
pub use telemetry::{Counters, Event, Limit};
