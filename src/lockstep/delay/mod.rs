//! How long input is delayed, and when ticks happen.

mod adaptive;
mod agreement;
mod control;
mod dynamic;
mod pacer;
mod remote;
mod scaling;
mod schedule;
mod stalls;
mod variable;
mod wishes;

pub use control::{DelayControl, LinkTiming};
pub use pacer::Pacer;
pub use remote::{InputNews, Timestamps};
pub use wishes::Wishes;
