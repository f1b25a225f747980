//! Sends the history over one link: to a spectator, or to a player who is catching up.

use crate::api::event::EndReason;
use crate::common::units::{Micros, Time};
use crate::format::blob::{Blob, BlobKind};
use crate::format::wire::control::BlobRequest;
use crate::lockstep::history::{History, HistoryFeed, ReaderStart};
use crate::net::endpoint::LinkId;
use crate::net::link::{LinkCommand, LinkStatus};
/// How long the game has to give a snapshot that a reader is waiting for.
const SNAPSHOT_TIMEOUT: Micros = Micros::from_ms(5000);

enum SenderState {
    /// The history is blank. It may yet begin at frame 0 or, if we join late, at a snapshot.
    Early { takes_snapshots: bool },
    /// The reader has yet to be told where its stream begins.
    Waiting { since: Time, takes_snapshots: bool },
    /// With the snapshot that the reader starts from, until it asks for that.
    Sending(Option<Blob>),
}

#[cfg_attr(test, derive(Debug, PartialEq))]
#[allow(clippy::large_enum_variant, reason = "it lives on the stack, for one call")]
#[must_use]
pub enum SenderAction {
    Nothing,
    Command(LinkCommand),
    AskForSnapshot,
    /// The reader can be served no longer.
    Dismiss(EndReason),
}

pub struct HistorySender {
    link: LinkId,
    liveness: HistoryFeed,
    state: SenderState,
}

impl HistorySender {
    pub fn new(now: Time, link: LinkId, takes_snapshots: bool, liveness: HistoryFeed) -> Self {
        Self { link, liveness, state: SenderState::Waiting { since: now, takes_snapshots } }
    }

    pub fn link(&self) -> LinkId {
        self.link
    }

    pub fn has_started(&self) -> bool {
        matches!(self.state, SenderState::Sending(_))
    }

    /// Finds the reader a start, or sends it what is new.
    pub fn poll(&mut self, now: Time, history: &History, link: &LinkStatus) -> SenderAction {
        let end = history.end(self.liveness);
        let (since, takes_snapshots) = match self.state {
            SenderState::Sending(_) if history.keeps(link.feed_acked) => {
                return SenderAction::Command(LinkCommand::ExtendHistory(end));
            }
            SenderState::Sending(_) => return SenderAction::Dismiss(EndReason::HistoryLost),
            SenderState::Early { takes_snapshots }
            | SenderState::Waiting { takes_snapshots, .. }
                if history.is_blank() =>
            {
                self.state = SenderState::Early { takes_snapshots };
                return SenderAction::Nothing;
            }
            // A reader that was here first gets the match from its start, if there is one.
            SenderState::Early { takes_snapshots } => {
                (now, takes_snapshots && !history.can_serve(false))
            }
            SenderState::Waiting { since, takes_snapshots } => (since, takes_snapshots),
        };
        self.state = SenderState::Waiting { since, takes_snapshots };
        match history.find_start(now, takes_snapshots, self.liveness) {
            ReaderStart::Lost => SenderAction::Dismiss(EndReason::HistoryLost),
            ReaderStart::Pending
                if now - since >= SNAPSHOT_TIMEOUT && !history.awaits_snapshot() =>
            {
                SenderAction::Dismiss(EndReason::NoSnapshot)
            }
            ReaderStart::Pending => SenderAction::AskForSnapshot,
            ReaderStart::At(..) if link.is_full => SenderAction::Nothing,
            ReaderStart::At(offset, snapshot) => {
                self.state = SenderState::Sending(snapshot);
                let trickles = self.liveness == HistoryFeed::Delayed;
                SenderAction::Command(LinkCommand::OpenHistory { bytes: offset..end, trickles })
            }
        }
    }

    /// No game can give a new snapshot for now, so the reader starts from whatever there is. Returns where.
    pub fn start_anywhere(&mut self, history: &History, takes_snapshots: bool) -> Option<u64> {
        let (offset, snapshot) = history.find_any_start(takes_snapshots)?;
        self.state = SenderState::Sending(snapshot);
        Some(offset)
    }

    /// The reader asks for a blob, in place of what it asked for before.
    pub fn handle_fetch(
        &mut self,
        request: Option<BlobRequest>,
        history: &History,
    ) -> SenderAction {
        match request.map(|request| self.find(request, history)).transpose() {
            Ok(blob) => SenderAction::Command(LinkCommand::serve(request, blob.as_ref())),
            Err(why) => SenderAction::Dismiss(why),
        }
    }

    fn find(&mut self, request: BlobRequest, history: &History) -> Result<Blob, EndReason> {
        match (request.kind, &mut self.state) {
            (BlobKind::Data(slot), _) => {
                history.blob_cache().get(slot, request.id).cloned().ok_or(EndReason::HistoryLost)
            }
            (BlobKind::Snapshot, SenderState::Sending(snapshot)) => snapshot
                .take_if(|snapshot| snapshot.id() == request.id)
                .ok_or(EndReason::ProtocolViolation),
            (BlobKind::Snapshot | BlobKind::Handover, _) => Err(EndReason::ProtocolViolation),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Config;
    use crate::format::replay::{Entry, Opening};
    use crate::session::Seats;

    fn with_a_frame(history: &mut History) -> u64 {
        let opening =
            Opening { match_number: 1, seed: 5, seated: Seats::first(1), user_ids: [0; _] };
        history.write(&Entry::Opening(&opening));
        history.write(&Entry::Frame {
            seated: opening.seated,
            stand_ins: Seats::NONE,
            inputs: &[1],
        });
        history.flush()
    }

    fn history_with_snapshots() -> History {
        History::new(&Config { snapshots: true, history_size: 1 << 16, ..Config::new(1, 1) })
    }

    #[test]
    fn a_reader_that_came_before_the_match_gets_it_from_the_start() {
        let (mut history, link) = (history_with_snapshots(), LinkStatus::default());
        let mut sender = HistorySender::new(Time(0), LinkId::default(), true, HistoryFeed::Live);
        assert_eq!(sender.poll(Time(0), &history, &link), SenderAction::Nothing);
        let end = with_a_frame(&mut history);
        let open = LinkCommand::OpenHistory { bytes: 0..end, trickles: false };
        assert_eq!(sender.poll(Time(1), &history, &link), SenderAction::Command(open));
    }

    #[test]
    fn a_late_reader_waits_for_a_snapshot_but_not_for_ever() {
        let mut history = history_with_snapshots();
        with_a_frame(&mut history);
        let mut sender = HistorySender::new(Time(0), LinkId::default(), true, HistoryFeed::Live);
        let mut poll = |now| sender.poll(now, &history, &LinkStatus::default());
        assert_eq!(poll(Time(0)), SenderAction::AskForSnapshot);
        assert_eq!(poll(Time(0) + SNAPSHOT_TIMEOUT), SenderAction::Dismiss(EndReason::NoSnapshot));
    }
}
