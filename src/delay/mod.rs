//! How long input is delayed, and when ticks happen.

mod adaptive;
mod agreement;
mod dynamic;
mod pacer;
mod variable;

pub use adaptive::{Adaptive, Circumstances};
pub use agreement::agree;
pub use dynamic::delay_after_stall;
pub use pacer::Pacer;
pub use variable::delay_for_link;
