//! Between matches: messages, the next match's data, and getting to its start.

use super::{Player, links_by_peer};
use crate::api::error::Error;
use crate::api::event::EndReason;
use crate::common::units::Time;
use crate::format::blob::{Blob, Slot};
use crate::format::wire::roster::MatchStart;
use crate::lockstep::data::Data;
use crate::lockstep::delay::LinkTiming;
use crate::net::link::Link;
use crate::session::fetcher::FetchError;
use crate::session::lobby::{Host, OwnData, check_between_matches};
use crate::session::mesh::phase::PlayerPhase;
use crate::session::{Received, Sent};

impl Player {
    pub fn send_message(&mut self, now: Time, message: &[u8]) -> Sent {
        // The start waits for what was said before we were prepared, but not for endless chat.
        let sent = self.messages.send(message, !self.is_prepared(now));
        if let Some(me) = self.roster.me().filter(|_| sent == Sent::Queued) {
            self.common.output.report_message(me, message);
        }
        sent
    }

    pub fn has_message(&self) -> bool {
        self.messages.has_unread()
    }

    pub fn take_message(&mut self, out: &mut [u8]) -> Result<Option<Received>, Error> {
        self.messages.take(out)
    }

    pub fn own_data(&self) -> &OwnData {
        &self.own_data
    }

    /// What our game has given for a slot, unless a match is on: that may have started with other data.
    pub fn given_data(&self, slot: Slot) -> Option<Data> {
        let seats = self.seats.local();
        // Until it has seats, a session may yet become the host.
        let host =
            if seats.is_empty() && self.own_data.has_match_data() { Host::Us } else { self.host() };
        self.own_data.get(slot, seats, host).filter(|_| !self.phase.is_in_play()).map(Data::from)
    }

    /// For our `index`th seat, or else for the match.
    pub fn give_data(&mut self, index: Option<usize>, blob: Blob) -> Result<(), Error> {
        if matches!(self.phase, PlayerPhase::Playing) {
            check_between_matches(self.state())?;
        }
        self.own_data.set(index, blob);
        Ok(())
    }

    /// Moves the next match's data along. True if the roster has been told of a failure.
    pub(super) fn review_data(&mut self, now: Time) -> bool {
        if self.roster.in_match() {
            return false;
        }
        let (host, seats) = (self.host(), self.seats.local());
        let own = &|slot| self.own_data.get(slot, seats, host);
        let link_to = |peer| self.members.link(peer).expect("a fenced peer exchanges no data");
        let Err((peer, error)) =
            self.common.sync_data(now, &mut self.data_sync, (host, own), &link_to)
        else {
            return false;
        };
        match error {
            FetchError::TooLarge => self.roster.give_up(self.own_ending(EndReason::DataTooLarge)),
            FetchError::WrongContent => self.distrust(now, peer, EndReason::ProtocolViolation),
        }
        true
    }

    /// While data flows, nobody is late.
    pub(super) fn check_data_flow(&mut self, now: Time) {
        let link_to = links_by_peer(&self.members, &self.common.endpoint);
        if !self.roster.in_match()
            && self.is_host()
            && self.data_sync.poll_flow(now, |peer| link_to(peer).unwrap_or_default())
        {
            self.phase.restart_timeout(now);
        }
    }

    /// Tells the roster whether we are set for its next stage and, as its leader, starts the match when
    /// all are. True if the roster has been told anything new.
    pub(super) fn review_readiness(&mut self, now: Time) -> bool {
        if matches!(self.phase, PlayerPhase::Connecting { .. }) && self.seats.awaited().is_empty() {
            self.phase = PlayerPhase::Lobby { since: now };
        }
        if !self.phase.is_in_play() && self.roster.me().is_some() {
            self.measure_links(now);
        }
        let is_set = if self.roster.in_match() {
            // Closing only when every log is delivered leaves no checksum uncompared.
            let logs = self.runner.logs();
            matches!(self.phase, PlayerPhase::Lobby { .. })
                && !logs.is_log_behind()
                && self.acked().log == logs.log().len()
        } else {
            self.is_prepared(now) && self.is_filled() && self.has_delivered_lobby()
        };
        let has_changed = self.roster.declare_set(is_set);
        if !self.roster.may_start() {
            return has_changed;
        }
        let slowest = self.live_links().map(Link::usual_worst_round_trip).max();
        let delay = self.runner.propose_start(now, slowest);
        self.roster.start(now, MatchStart { seed: self.common.entropy.u64(), delay });
        true
    }

    pub(super) fn measure_links(&mut self, now: Time) {
        let links = self.members.live().map(|(_, link)| self.common.endpoint.link(link));
        self.runner.measure(links.map(|link| LinkTiming {
            usual_worst_round_trip: link.usual_worst_round_trip(),
            repair_time: link.repair_time(now),
        }));
    }

    /// Whether our game and our links are ready for the next match.
    fn is_prepared(&self, now: Time) -> bool {
        matches!(self.phase, PlayerPhase::Lobby { .. })
            && self.roster.our_vote().ready
            && self.are_links_measured(now)
    }

    /// Whether everyone is here that the next match has to wait for.
    pub(super) fn is_filled(&self) -> bool {
        let view = self.roster.view();
        self.seats.is_filled(view.seats(), view.match_number == 0 && self.is_host())
    }

    /// Whether every member has the messages and the data that the next match waits for.
    fn has_delivered_lobby(&self) -> bool {
        let (host, link_to) = (self.host(), links_by_peer(&self.members, &self.common.endpoint));
        let own = &|slot| self.own_data.get(slot, self.seats.local(), host);
        self.messages.are_delivered(|peer| link_to(peer).unwrap_or_default().control_acked)
            && self.data_sync.is_settled(host, own, self.common.output.data())
    }
}
