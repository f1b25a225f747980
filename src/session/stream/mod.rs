//! A match's history as a stream: sending it, receiving it and stepping through it. Spectators,
//! replays and joiners all use it, and it knows nothing of the topology.

mod checksums;
mod player;
mod receiver;
mod sender;
mod spectators;

pub use player::{StreamEvent, StreamPlayer};
pub use receiver::HistoryReceiver;
pub use sender::{HistorySender, SenderAction};
pub use spectators::{Spectators, silence_timeout};

use crate::api::event::Ending;
use crate::format::blob::{BlobId, BlobKind};
use crate::lockstep::data::DataStore;
use crate::net::endpoint::LinkId;
use crate::net::link::{LinkCommand, LinkStatus};
use crate::session::fetcher::FetchStep;

/// A stream that is being played, and the peer that sends it, unless it is a file's.
pub struct StreamClient {
    pub player: StreamPlayer,
    pub receiver: Option<HistoryReceiver>,
}

impl StreamClient {
    /// Moves received bytes to the player, as far as it has room. Returns the acknowledgement.
    pub fn feed(&mut self) -> Option<(LinkId, LinkCommand)> {
        let receiver = self.receiver.as_mut()?;
        let room = self.player.make_room();
        self.player.extend(receiver.take(room)?);
        Some((receiver.link(), LinkCommand::AcknowledgeStream(receiver.ack()?)))
    }

    /// The next step in fetching what the player waits for, and then the `handover`. Fails if any of
    /// that can never be had.
    pub fn poll_fetch(
        &mut self,
        store: &DataStore,
        handover: Option<BlobId>,
        link: &LinkStatus,
    ) -> Result<Option<FetchStep>, Ending> {
        let Self { player, receiver: Some(receiver) } = self else { return Ok(None) };
        let is_waiting = player.is_waiting(store);
        let wanted = |kind| match kind {
            BlobKind::Data(slot) => store.lacks(slot).filter(|_| is_waiting),
            BlobKind::Snapshot => player.missing_snapshot(),
            BlobKind::Handover => handover,
        };
        receiver.poll_fetch(&wanted, is_waiting || handover.is_some(), link)
    }
}
