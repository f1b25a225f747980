#[doc(hidden)]
pub mod channel;
pub mod code;
mod spelling;
