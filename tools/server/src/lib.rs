//! The server behind `framelock serve`: rooms, STUN and a relay. [`Server`] is sans-IO, like the
//! library's core, so the simulator runs it in virtual time.

mod binding;
pub mod client;
mod conversations;
#[cfg(feature = "driver")]
pub mod driver;
mod fuzz;
mod journal;
mod keyed;
mod limits;
mod passes;
mod recent;
mod relay;
mod rooms;
mod server;
mod settings;

pub use fuzz::fuzz;
pub use journal::{Counters, Event, Limit};
pub use relay::RELAY_IP;
pub use server::{Census, Port, Server};
pub use settings::{OutsideRelays, Rate, Settings};
