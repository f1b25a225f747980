//! The game's state on its way to the hub, which needs it for another peer, and from the hub, as a repair
//! or to start from.

use super::Guest;
use crate::api::event::Ending;
use crate::common::ids::Frame;
use crate::common::units::Time;
use crate::format::blob::{Blob, BlobId};
use crate::format::wire::control::{BlobRequest, ControlMessage};
use crate::net::link::LinkCommand;

#[derive(Default)]
pub struct SnapshotExchange {
    /// The last request that has been answered: its match, and the frame that the state is before.
    answered: Option<(u32, Frame)>,
    /// That answer, until it has been sent, and the state that it names, until the hub has asked for it.
    offer: Option<(Frame, BlobId)>,
    offered: Blob,
    /// The hub's state after this frame is for our repair. It is empty if the hub has got none.
    repair: Option<(Frame, BlobId)>,
}

impl SnapshotExchange {
    pub fn poll_offer(&mut self) -> Option<ControlMessage<'static>> {
        self.offer.take().map(|(frame, id)| ControlMessage::RepairState(frame, id))
    }

    pub fn handle_fetch(&mut self, request: BlobRequest) -> LinkCommand {
        let snapshot = std::mem::take(&mut self.offered);
        LinkCommand::serve(Some(request), Some(&snapshot).filter(|it| it.id() == request.id))
    }

    pub fn handle_repair(&mut self, frame: Frame, id: BlobId) {
        self.repair = Some((frame, id));
    }
}

impl Guest {
    /// The frame before which the hub wants our game's state, unless it has had its answer.
    pub(super) fn requested_snapshot(&self) -> Option<Frame> {
        let game = &self.local.game;
        let (donor, next) = game.frames.reader().snapshot_request()?;
        let is_new = self.snapshots.answered != Some((game.match_number(), next));
        (Some(donor) == self.local.id() && game.is_seated() && is_new).then_some(next)
    }

    /// Our game has given this state, which the hub may or may not have asked for.
    pub(super) fn offer_snapshot(&mut self, snapshot: &Blob) {
        if let Some(next) =
            self.requested_snapshot().filter(|next| *next == self.local.game.frames.next())
        {
            self.answer(next, snapshot.clone());
        }
    }

    /// Fetches what the game waits for. Fails if that can never be had.
    pub(super) fn review_snapshots(&mut self, now: Time) -> Result<(), Ending> {
        let next = self.local.game.frames.next();
        if let Some(missed) = self.requested_snapshot().filter(|requested| *requested < next) {
            self.answer(missed, Blob::default());
        }
        let (game, common) = (&mut self.local.game, &mut self.local.common);
        let repair = self
            .snapshots
            .repair
            .filter(|(frame, _)| game.awaits_repair() && *frame >= next.previous());
        let wanted =
            repair.filter(|(frame, id)| *frame == next.previous() && id.size > 0).map(|(_, id)| id);
        // Between matches the link's blobs are the lobby's.
        if game.is_in_lobby() {
            return Ok(());
        }
        let state = common.fetch(now, &mut game.frames.playback, wanted)?;
        if repair.is_some() && (wanted.is_none() || state.is_some()) {
            self.snapshots.repair.take_if(|(frame, _)| *frame == next.previous());
            game.handle_repair(now, state, &mut common.output);
        }
        Ok(())
    }

    fn answer(&mut self, next: Frame, snapshot: Blob) {
        self.snapshots.answered = Some((self.local.game.match_number(), next));
        self.snapshots.offer = Some((next.previous(), snapshot.id()));
        self.snapshots.offered = snapshot;
    }
}
