//! What framelock's own server and simulator share with the library. Nothing here is promised to
//! stay as it is.

pub use crate::driver::udp::socket::{Received, Socket};
pub use crate::driver::virtual_socket::VirtualSocket;
pub use crate::reach::channel;
pub use crate::reach::needs::{Answer, Asker, Need};
pub use crate::wire::{Malformed, room};
