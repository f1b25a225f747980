//! How long input is delayed, and when ticks happen.

mod adaptive;
mod agreement;
mod control;
mod delay_requests;
mod dynamic;
mod pacer;
mod peer_timing;
mod periodic_spikes;
mod playout;
mod playout_buffer;
mod scaling;
mod schedule;
mod stalls;
mod variable;

pub use control::{DelayControl, LinkTiming};
pub use delay_requests::DelayRequests;
pub use pacer::Pacer;
pub use peer_timing::{ReceivedChunk, ReceivedInput, Timestamps};
pub use playout::Playout;
