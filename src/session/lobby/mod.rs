//! What peers exchange besides input: the games' messages, and the data that a match starts from.
//! It knows nothing of the topology, beyond who the host is.

mod data_sync;
mod message_queue;
mod messages;
mod own_data;

pub use data_sync::{DataAction, DataSync, OwnSlots, SlotContent};
pub use message_queue::{MessageCursor, MessageInbox, MessageQueue};
pub use messages::Messages;
pub use own_data::{OwnData, check_between_matches};

use crate::common::ids::PeerId;

/// Who hosts, as one peer sees it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Host {
    Us,
    Peer(PeerId),
}
