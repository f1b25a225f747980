//! The network: finding peers, and the encrypted links to them. It knows nothing of frames or seats.

pub mod discovery;
pub mod endpoint;
pub mod fake_link;
pub mod link;
