//! Small types that every layer uses.

pub mod entropy;
pub mod hash;
pub mod ids;
pub mod table;
pub mod units;
pub mod window;
