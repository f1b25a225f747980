//! One link that reads the history: a spectator's, or that of a player who is catching up.

use crate::api::event::EndReason;
use crate::common::units::{Micros, Time};
use crate::format::blob::{Blob, BlobKind};
use crate::format::wire::control::{Control, Request};
use crate::lockstep::history::{History, Liveness, Start};
use crate::net::endpoint::{Endpoint, LinkId};

/// The history goes under this number. A match's commands go under the match's, from 1.
pub const STREAM: u32 = 0;
/// How long the game has to give a snapshot that a reader is waiting for.
const PATIENCE: Micros = Micros::from_ms(5000);

enum State {
    /// The history is blank. It may yet begin at frame 0 or, if we join late, at a snapshot.
    Early { takes_snapshots: bool },
    /// It has yet to be told where its stream begins.
    Waiting { since: Time, takes_snapshots: bool },
    /// With the snapshot that it starts from, until it asks for that.
    Reading(Option<Blob>),
}

pub struct Tap {
    link: LinkId,
    liveness: Liveness,
    state: State,
}

impl Tap {
    pub fn new(now: Time, link: LinkId, takes_snapshots: bool, liveness: Liveness) -> Self {
        Self { link, liveness, state: State::Waiting { since: now, takes_snapshots } }
    }

    pub fn link(&self) -> LinkId {
        self.link
    }

    pub fn has_started(&self) -> bool {
        matches!(self.state, State::Reading(_))
    }

    /// Finds the reader a start, and offers it what is new. Fails if it can be served no longer.
    pub fn review(
        &mut self,
        now: Time,
        history: &mut History,
        endpoint: &mut Endpoint,
    ) -> Result<(), EndReason> {
        match self.state {
            State::Early { takes_snapshots } | State::Waiting { takes_snapshots, .. }
                if history.is_blank() =>
            {
                self.state = State::Early { takes_snapshots };
                return Ok(());
            }
            State::Early { takes_snapshots } => {
                let takes_snapshots = takes_snapshots && !history.can_serve(false);
                self.state = State::Waiting { since: now, takes_snapshots };
            }
            State::Waiting { .. } | State::Reading(_) => {}
        }
        let link = endpoint.link_mut(self.link);
        if let State::Waiting { since, takes_snapshots } = self.state {
            match history.find_start(now, takes_snapshots, self.liveness) {
                Start::Lost => return Err(EndReason::HistoryLost),
                Start::Pending if now - since >= PATIENCE => {
                    history.note_missed_snapshot();
                    return Err(EndReason::NoSnapshot);
                }
                Start::At(offset, snapshot) if link.send_control(now, &Control::Watch(offset)) => {
                    link.open_history(STREAM, offset, self.liveness == Liveness::Delayed);
                    self.state = State::Reading(snapshot);
                }
                Start::At(..) | Start::Pending => return Ok(()),
            }
        }
        let end = match self.liveness {
            Liveness::Delayed => history.released().len(),
            Liveness::Live => history.flush(),
        };
        if !history.keeps(link.feed_acked()) {
            return Err(EndReason::HistoryLost);
        }
        link.bulk_mut().offer_stream(0..end);
        Ok(())
    }

    /// Sends what is asked for, in place of what was asked for before.
    pub fn handle_fetch(
        &mut self,
        request: Option<Request>,
        history: &History,
        endpoint: &mut Endpoint,
    ) -> Result<(), EndReason> {
        let transfer = match request {
            Some(request) => self.find(request, history)?.share().map(|it| (request.number, it)),
            None => None,
        };
        endpoint.link_mut(self.link).bulk_mut().send_blob(transfer);
        Ok(())
    }

    fn find(&mut self, request: Request, history: &History) -> Result<Blob, EndReason> {
        match (request.ware, &mut self.state) {
            (BlobKind::Data(slot), _) => {
                history.blob_cache().get(slot, request.label).cloned().ok_or(EndReason::HistoryLost)
            }
            (BlobKind::Snapshot, State::Reading(snapshot)) => snapshot
                .take_if(|snapshot| snapshot.label() == request.label)
                .ok_or(EndReason::ProtocolViolation),
            (BlobKind::Snapshot | BlobKind::Handover, _) => Err(EndReason::ProtocolViolation),
        }
    }
}
