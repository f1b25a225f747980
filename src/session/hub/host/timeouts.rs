//! Watches each guest, and removes those that have left, fallen silent or cannot keep up.

use super::pace::PaceVerdict;
use super::{Hub, Phase};
use crate::api::event::{Denial, EndReason, Ending};
use crate::common::ids::{Frame, PeerId, Peers};
use crate::common::units::{Micros, Time};
use crate::format::wire::hub::{Health, MemberState};
use crate::net::endpoint::GOODBYE_TIME;
use crate::session::hub::{HubRole, LocalPeer};

impl Hub {
    /// To be called about 20 times a second.
    pub(super) fn check_timeouts(&mut self, now: Time) {
        if let Some((peer, why)) = self.local.common.endpoint.run_timers(now) {
            self.handle_refused_by(now, peer, why);
        }
        if self.local.is_over() {
            return;
        } else if let Some(since) = self.local.connecting_since
            && let Some((ending, mismatch)) =
                self.local.dialer.check_timeout(now - since, self.local.seats.awaited())
        {
            return self.end(now, ending, mismatch);
        }
        let late = if self.phase == Phase::Playing { self.sequencer.late() } else { Peers::NONE };
        for peer in self.guest_ids().iter() {
            if !late.contains(peer) {
                self.guests[peer].input_at = now;
            }
            match self.link_fault(now, peer) {
                Some(reason) => self.remove_guest(now, peer, reason),
                None => self.check_pace(now, peer),
            }
        }
        self.check_lobby_timeouts(now);
        self.send_feedback(now);
        let (me, common) = (self.me(), &mut self.local.common);
        common.output.report_verified(self.checksums.verified());
        common.output.report_agreed(now, Frame::NEVER);
        common.serve_spectators(now, &mut self.spectators);
        if self.spectators.check_room() != Err(Denial::NoSpectators)
            || self.local.rules.admit_joiners()
        {
            common.output.report_history_limits(Some(me));
        }
    }

    /// Follows what the guests have said, and keeps the list of members up to date.
    pub(super) fn review_guests(&mut self, now: Time) {
        let interrupt_timeout = Micros::limit(self.local.common.config.interrupt_timeout);
        let (seats, user_id) = (self.local.seats.local(), self.local.common.config.user_id);
        let own = MemberState {
            serial: 0,
            seats,
            user_id,
            is_ready: self.local.is_ready,
            health: Health::Fine,
        };
        self.local.update_member(self.me(), own);
        for peer in self.guest_ids().iter() {
            if let Some(reason) = self.parting_reason(now, peer) {
                self.remove_guest(now, peer, reason);
                continue;
            }
            let listed = *self.local.members.get(peer).expect("every guest is listed");
            let is_silent = now - self.link_of(peer).last_heard() >= interrupt_timeout;
            let guest = &mut self.guests[peer];
            // After an interruption, its input is late because of that.
            if listed.health == Health::Interrupted {
                guest.input_at = now;
            }
            let health = match guest.goodbye {
                None if is_silent => Health::Interrupted,
                None if now - guest.input_at >= interrupt_timeout * 2 => Health::GameLate,
                _ => Health::Fine,
            };
            let state = MemberState { is_ready: guest.status.is_ready, health, ..listed };
            self.local.update_member(peer, state);
            if self.guests[peer].awaits_stream {
                self.start_stream(now, peer);
            }
        }
    }

    /// Why a guest has said goodbye, once all that it sent before has been played or never will be.
    fn parting_reason(&self, now: Time, peer: PeerId) -> Option<EndReason> {
        let (goodbye, came_at) = self.guests[peer].goodbye?;
        let queue = self.sequencer.queue(peer);
        let is_played = queue.inbox.received() >= goodbye.log_size
            && queue.inbox.unread() == 0
            && queue.is_drained();
        let is_playing = self.phase == Phase::Playing && self.sequencer.playing().contains(peer);
        // A guest can speak only for itself.
        let reason = match goodbye.ending {
            Ending { reason, peer: Some(about) } if about == peer => reason,
            Ending { reason: EndReason::DataTooLarge, .. } => EndReason::DataTooLarge,
            _ => EndReason::Left,
        };
        (is_played || !is_playing || now - came_at > GOODBYE_TIME * 2).then_some(reason)
    }

    fn link_fault(&self, now: Time, peer: PeerId) -> Option<EndReason> {
        let (config, guest, link) =
            (&self.local.common.config, &self.guests[peer], self.link_of(peer));
        if link.is_signalled() {
            (now - guest.connected_at >= Micros::limit(config.connect_timeout))
                .then_some(EndReason::NoAnswer)
        } else if now - link.last_heard() >= Micros::limit(config.disconnect_timeout) {
            Some(EndReason::TimedOut)
        } else {
            (now - guest.input_at >= Micros::limit(config.stall_timeout))
                .then_some(EndReason::StalledTooLong)
        }
    }

    fn check_pace(&mut self, now: Time, peer: PeerId) {
        let (fetched, timeout) = (
            self.link_of(peer).bulk().blob_acked(),
            Micros::limit(self.local.common.config.join_timeout),
        );
        let guest = &mut self.guests[peer];
        if self.phase != Phase::Playing || guest.awaits_stream {
            return guest.pace.excuse(now);
        }
        match guest.pace.review(now, self.sequencer.next(), self.sequencer.rate(), fetched, timeout)
        {
            PaceVerdict::Losing if self.can_skip_ahead(peer) => {
                self.skip_ahead(now, peer, EndReason::TooSlow)
            }
            // A player whose game is loading has the stall timeout.
            PaceVerdict::TooSlow { is_stepping }
                if is_stepping || !self.sequencer.playing().contains(peer) =>
            {
                self.remove_guest(now, peer, EndReason::TooSlow);
            }
            _ => {}
        }
    }

    fn check_lobby_timeouts(&mut self, now: Time) {
        let Phase::Lobby { since, .. } = self.phase else { return };
        let LocalPeer { common, data_sync, seats, connecting_since, .. } = &mut self.local;
        // While data flows, nobody is late.
        let is_flowing =
            data_sync.poll_flow(now, |peer| common.endpoint.link(self.guests[peer].link).status());
        let [ready_timeout, listen_timeout] =
            [common.config.ready_timeout, common.config.listen_timeout].map(Micros::limit);
        let taken =
            self.guests.values().fold(seats.local(), |seats, guest| seats | guest.member.seats);
        let missing = seats
            .missing_peer(taken)
            .filter(|_| connecting_since.is_none() && !seats.is_filled(taken, self.is_first_match));
        if let Some(peer) = missing {
            // A peer that the game has named has left the lobby, and has not come back.
            if now - since >= listen_timeout {
                self.end(now, Ending::new(EndReason::NoAnswer, peer), None);
            }
        } else if is_flowing || !self.is_waiting_for_guests() {
            self.restart_lobby_timeout(now);
        } else if now - since >= ready_timeout {
            for peer in self.unset_guests().iter() {
                self.remove_guest(now, peer, EndReason::NeverReady);
            }
        }
    }
}
