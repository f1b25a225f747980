//! The server behind `framelock serve`: rooms, hubs, STUN and a relay. [`Server`] is sans-IO, like the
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
mod hubs;
mod keyed_hash;
mod limits;
mod logins;
mod relay;
mod rooms;
mod server;
mod settings;
mod single_threaded;
mod telemetry;

pub use fuzz::fuzz;
pub use hubs::{FrameCounts, HubCommand, HubOutput, HubReport, HubTarget, HubUsage, Hubs, NewHub};
pub use logins::LoginSecret;
pub use relay::RELAY_IP;
pub use rooms::RoomId;
pub use server::{Gauges, Port, Server};
pub use settings::{OutsideRelays, Rate, RelayAccess, Settings};
pub use single_threaded::SingleThreaded;
pub use telemetry::{Counters, Event, Limit, reason_name};
