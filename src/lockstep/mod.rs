//! The rules of delay-based play: input is stored ahead, and a frame waits until it is complete.

mod gate;
mod latch;
mod sampler;

pub use gate::{Gate, RING_FRAMES};
pub use sampler::Sampler;
