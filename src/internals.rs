//! What framelock's own server and simulator share with the library. Nothing here is promised to
//! stay as it is.

pub use crate::common::hash::split_mix;
#[cfg(not(target_os = "emscripten"))]
pub use crate::driver::platform::udp::{
    batch::{ReceiveBatch, SendBatch},
    socket::{ReceivedDatagram, Socket},
};
pub use crate::driver::virtual_socket::VirtualSocket;
pub use crate::format::wire::packet::{PeerDatagram, classify};
pub use crate::format::wire::{Malformed, SocketId, gateway, room};
pub use crate::net::discovery::channel;
pub use crate::net::discovery::server_list::parse_server_key;
pub use crate::net::discovery::system::{LookupTarget, SystemAnswer, SystemRequest};
pub use crate::session::server_hub;
