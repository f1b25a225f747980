//! Between matches: the next match's data, and getting to its start.

use super::{Hub, Phase};
use crate::api::event::EndReason;
use crate::common::ids::{PeerId, Peers, SmallId};
use crate::common::units::{Micros, Time};
use crate::format::replay::Opening;
use crate::session::fetcher::FetchError;

/// On top of a round trip, so that the opening may be lost a few times and the first input still be on time.
const START_MARGIN: Micros = Micros::from_ms(50);
/// The start waits for the messages that are on their way, but not for endless chat.
const MESSAGES_TIMEOUT: Micros = Micros::from_ms(1000);

impl Hub {
    pub(super) fn review_lobby(&mut self, now: Time) {
        if self.local.seats.awaited().is_empty() {
            self.local.connecting_since = None;
        }
        if self.is_in_match() {
            return;
        }
        self.local.game.review(now, &mut self.local.common.output);
        // Our game may still be playing the last match, with its data.
        if !self.local.game.is_in_lobby() {
            return self.restart_lobby_timeout(now);
        }
        self.local.game.playout.measure(None);
        self.is_first_match |= self.guests.len() == 0 && self.local.seats.local().is_empty();
        while let Err((peer, error)) = self.local.sync_data(now, &|peer| self.guests[peer].link) {
            match error {
                FetchError::TooLarge => self.remove_guest(now, peer, EndReason::DataTooLarge),
                FetchError::WrongContent => {
                    self.remove_guest(now, peer, EndReason::ProtocolViolation)
                }
            }
        }
        let is_set = self.is_waiting_for_guests()
            && self.unset_guests().is_empty()
            && self.local.has_synced_data();
        let has_sent_messages =
            self.guest_ids().iter().all(|peer| self.link_of(peer).control().is_delivered());
        let Phase::Lobby { set_since, .. } = &mut self.phase else { return };
        *set_since = is_set.then(|| set_since.unwrap_or(now));
        if set_since.is_some_and(|since| has_sent_messages || now - since >= MESSAGES_TIMEOUT) {
            self.start_match(now);
        }
    }

    /// Whether the next match waits for nothing but the guests that are here.
    pub(super) fn is_waiting_for_guests(&self) -> bool {
        let local = &self.local;
        !self.is_in_match()
            && local.is_ready
            && local.connecting_since.is_none()
            && local.seats.is_filled(self.guests_seats() | local.seats.local(), self.is_first_match)
    }

    /// The guests that are not ready, not measured, or lack some of the data.
    pub(super) fn unset_guests(&self) -> Peers {
        let is_set = |peer: PeerId| {
            let guest = &self.guests[peer];
            guest.is_in_lobby()
                && guest.status.is_set
                && guest.goodbye.is_none()
                && self.local.data_sync.is_settled_with(peer, self.local.common.output.data())
        };
        self.guest_ids().iter().filter(|peer| !is_set(*peer)).collect()
    }

    /// Whether the way into a match depends on nothing but our timers, which then run more often.
    pub(super) fn is_user_waiting(&self, now: Time) -> bool {
        let is_measuring =
            || self.guest_ids().iter().any(|peer| !self.link_of(peer).is_measured(now));
        !self.is_in_match() && (self.local.connecting_since.is_some() || is_measuring())
    }

    pub(super) fn restart_lobby_timeout(&mut self, now: Time) {
        if let Phase::Lobby { since, .. } = &mut self.phase {
            *since = now;
        }
    }

    fn start_match(&mut self, now: Time) {
        let mut opening = Opening {
            match_number: self.sequencer.timeline().opening().map_or(0, |last| last.match_number)
                + 1,
            seed: self.local.common.entropy.u64(),
            seated: self.guests_seats() | self.local.seats.local(),
            user_ids: [0; _],
        };
        for (_, member) in self.local.members.iter() {
            for seat in member.seats.iter() {
                opening.user_ids[seat.index()] = member.user_id;
            }
        }
        let slowest = self
            .guest_ids()
            .iter()
            .map(|peer| {
                self.link_of(peer).usual_worst_round_trip().max(self.link_of(peer).round_trip())
            })
            .max();
        let first_tick =
            now + slowest.map_or(Micros::ZERO, |it| it.min(MESSAGES_TIMEOUT) + START_MARGIN);
        for guest in self.guests.values_mut() {
            guest.handle_start(opening.match_number, first_tick);
        }
        self.phase = Phase::Playing;
        self.is_first_match = false;
        self.next_speed = None;
        self.local.seats.allow_empty(false);
        self.local.is_ready = self.local.common.config.auto_ready;
        self.sequencer.open(opening, first_tick);
        self.checksums.start(self.sequencer.playing());
        self.snapshots.start();
        let offset = self.history_mut().flush();
        self.local.common.output.open_match(opening);
        self.start_own_game(now, offset, first_tick);
    }
}
