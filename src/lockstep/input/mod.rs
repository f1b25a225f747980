//! The rules of delay-based play: input is stored ahead, and a frame waits until it is complete.

mod analog;
mod gate;
mod latch;
mod sampler;
mod tick;

pub use gate::Gate;
pub use sampler::Sampler;
pub use tick::TickInput;

use crate::common::ids::Frame;

/// How far the local game has got.
#[derive(Clone, Copy, Debug)]
pub struct InputProgress {
    /// The frame that the next step yields.
    pub next: Frame,
    /// The first frame that has no local input yet.
    pub frontier: Frame,
    /// The local input that goes with the next step has been taken.
    pub sampled: bool,
}
