//! Asks for the game's state when a joiner, a spectator, a recording or a repair needs it, and passes it on.

use super::Hub;
use crate::api::event::Event;
use crate::api::rules::Rule;
use crate::common::ids::{Frame, PeerId, Peers};
use crate::common::units::{Micros, Time};
use crate::format::blob::{Blob, BlobKind};
use crate::format::replay::{Bookmark, Entry, Incident, KeyFrame};
use crate::net::link::LinkCommand;
use crate::session::fetcher::FetchStep;

/// A game that is further behind than this would keep everyone who needs its state waiting.
const MAX_DONOR_LAG: Micros = Micros::from_ms(1000);

impl Hub {
    /// A game gives its state just after a step, or in a pause. So it `may_ask` only when a frame has just
    /// closed, which none can have stepped yet, or in a pause.
    pub(super) fn review_snapshots(&mut self, now: Time, may_ask: bool) {
        if let Some(donor) = self.snapshots.request_mut().map(|request| request.donor) {
            match self.fetch_snapshot(now, donor) {
                Ok(None) => {}
                Ok(Some(snapshot)) => self.complete_snapshot(now, Some(snapshot)),
                Err(NoSnapshot) => self.complete_snapshot(now, None),
            }
        } else if may_ask
            && self.local.common.config.snapshots
            && self.snapshots.may_ask(now)
            && self.sequencer.next() > Frame::ZERO
        {
            self.ask_for_snapshot(now);
        }
    }

    /// Ends the request, if there is one, with the state or without.
    pub(super) fn complete_snapshot(&mut self, now: Time, snapshot: Option<Blob>) {
        let Some(request) = self.snapshots.finish(now, snapshot.is_none()) else { return };
        let key_frame = snapshot.map(|snapshot| KeyFrame {
            bookmark: Bookmark { snapshot: snapshot.id(), ..request.bookmark },
            snapshot,
        });
        self.local.common.output.record().fill_key_frame(now, key_frame.as_ref());
        let (state, next) =
            (key_frame.map(|it| it.snapshot).unwrap_or_default(), request.bookmark.place.next);
        for peer in (request.repairs & self.guest_ids()).iter() {
            self.guests[peer].repair_offer = Some((next.previous(), state.id()));
            self.guests[peer].repair_state = state.clone();
        }
        if request.repairs.is_empty() {
            return;
        }
        if state.bytes().is_empty() {
            self.local.notify(Event::SnapshotMissed(request.donor.into()));
        } else {
            self.checksums.handle_repair(request.repairs | Peers::one(request.donor), next);
        }
    }

    fn ask_for_snapshot(&mut self, now: Time) {
        let (me, next, odd) = (self.me(), self.sequencer.next(), self.checksums.odd());
        let wants_repair =
            !odd.is_empty() && self.local.rules.has(Rule::Repair) && self.snapshots.may_repair(now);
        if !wants_repair && !self.local.common.output.record().wants_snapshot(now, next) {
            return;
        }
        let recent = next.back(self.sequencer.rate().whole_frames_in(MAX_DONOR_LAG));
        let game = &self.local.game;
        let is_current = game.frames.next() >= recent.back(game.playout.delay().whole_frames());
        let own = (self.is_stepping() && is_current).then_some(me);
        // If no state has a majority, any one will do.
        let sound =
            Some(self.sequencer.playing().without(odd)).filter(|it| !it.is_empty()).unwrap_or(odd);
        let is_able = |peer: &PeerId| {
            self.guests.get(*peer).is_some_and(|it| {
                it.takes_snapshots && !it.awaits_stream && it.pace.next() >= recent
            })
        };
        // A guest could forge its state, so none is asked where our own game has one.
        let guests = sound.iter().filter(is_able).filter(|_| !self.is_stepping());
        let Some(donor) = own.or_else(|| self.snapshots.choose_donor(guests)) else {
            return;
        };
        let repairs = if wants_repair { odd.without(Peers::one(donor)) } else { Peers::NONE };
        if !repairs.is_empty() {
            self.report_incident(Incident::Repair(repairs));
        }
        let bookmark = self.sequencer.timeline().bookmark();
        self.local.common.output.write(|record, data| {
            record.reserve_key_frame(&bookmark, data);
            None
        });
        self.history_mut().write(&Entry::SnapshotRequest { donor, next });
        self.sequencer.restart_staging();
        self.snapshots.ask(now, donor, bookmark, repairs);
    }

    fn fetch_snapshot(&mut self, now: Time, donor: PeerId) -> Result<Option<Blob>, NoSnapshot> {
        if donor == self.me() {
            let next = self.local.game.frames.next();
            let has_passed = self.snapshots.requested_of(donor) < Some(next);
            return if has_passed || self.snapshots.has_timed_out(now, next.0.into()) {
                Err(NoSnapshot)
            } else {
                Ok(None)
            };
        }
        let link =
            self.local.common.endpoint.link_mut(self.guests.get(donor).ok_or(NoSnapshot)?.link);
        let request = self.snapshots.request_mut().expect("there is a donor");
        let offer = request.offer;
        if offer.is_some_and(|id| id.size == 0) {
            return Err(NoSnapshot);
        }
        match request
            .fetcher
            .poll(&|kind| offer.filter(|_| kind == BlobKind::Snapshot), &link.status())
        {
            Ok(Some(FetchStep::Complete(_, snapshot))) => return Ok(Some(snapshot)),
            Ok(Some(FetchStep::Command(command))) => link.execute(now, command),
            Ok(None) => {}
            Err(_) => return Err(NoSnapshot),
        }
        if !self.snapshots.has_timed_out(now, link.status().blob_received) {
            return Ok(None);
        }
        if !link.status().is_full {
            link.execute(now, LinkCommand::Fetch(None));
        }
        Err(NoSnapshot)
    }
}

/// The donor has left, has passed the frame, is too slow, or has a state that cannot be taken.
struct NoSnapshot;
