//! Carries out what the roster and the match have decided, and tells the roster whom we would drop.

use super::Player;
use crate::api::event::Ending;
use crate::api::rules::Rule;
use crate::common::ids::{PeerId, Peers};
use crate::common::units::{Micros, Time};
use crate::format::blob::Slot;
use crate::format::replay::Incident;
use crate::format::wire::Route;
use crate::format::wire::control::ControlMessage;
use crate::format::wire::roster::{MatchStart, Member};
use crate::net::link::{Inbox, OutgoingStream};
use crate::session::common::Common;
use crate::session::mesh::logs::{Desync, MatchEvent};
use crate::session::mesh::members::FinalLinkState;
use crate::session::mesh::phase::PlayerPhase;
use crate::session::mesh::recovery::{CatchUp, JoinCoordinator, Repair};
use crate::session::mesh::roster::RosterChange;
use crate::{EndReason, Event, StallCause};

impl Player {
    pub(super) fn apply_decisions(&mut self, now: Time) {
        loop {
            if let Some(event) = self.runner.poll_event() {
                if !self.is_over() {
                    self.apply_match_event(now, event);
                }
            } else if !self.is_over()
                && let Some(change) = self.roster.poll_change(now)
            {
                self.apply_roster_change(now, change);
            } else {
                return;
            }
        }
    }

    fn apply_match_event(&mut self, now: Time, event: MatchEvent) {
        let output = &mut self.common.output;
        match event {
            MatchEvent::Finished(_) if self.phase.is_catching_up() => {
                self.end(now, self.own_ending(EndReason::JoinInterrupted), None);
            }
            // It comes again if another peer has named an earlier last frame.
            MatchEvent::Finished(frames) => {
                if self.phase.is_playing() {
                    self.phase = PlayerPhase::Finishing { since: now, is_done: false };
                    self.runner.stop(now);
                    self.common.remeasure_links(now);
                    self.common.timers.wake(now);
                }
                self.roster.declare_finished(frames);
            }
            MatchEvent::Vacated(peer, frame) => {
                if let Some(reason) = self.roster.view().entry(peer).and_then(|entry| entry.gone) {
                    output.report_incident(Incident::Left { peer, reason, frame }, frame);
                }
                output.notify(self.runner.end_stall_if_relieved(now, peer));
            }
            MatchEvent::Seated(Member { seats, user_id, .. }, frame) => {
                output.report_incident(Incident::Joined { seats, user_id }, frame);
            }
            MatchEvent::Speed(speed, frame) => {
                output.report_incident(Incident::Speed(speed), frame + 1)
            }
            MatchEvent::Desync(Desync { frame, peers }) => {
                output.report_incident(Incident::Desync { frame, peers }, frame + 1);
                if let Some(repair) = &mut self.repair {
                    repair.handle_desync(now, peers);
                }
            }
            MatchEvent::Repair { source, peers, frame } => {
                output.report_incident(Incident::Repair(peers), frame + 1);
                if let Some(repair) = &mut self.repair {
                    repair.begin(
                        now,
                        source,
                        peers,
                        frame,
                        &self.roster,
                        self.common.config.max_data_size,
                    );
                }
            }
            MatchEvent::Violation(peer) => self.distrust(now, peer, EndReason::ProtocolViolation),
        }
    }

    fn apply_roster_change(&mut self, now: Time, change: RosterChange) {
        let held = self.runner.handle_change(now, change, &self.roster);
        match change {
            RosterChange::Joined(member) => self.expect_member(now, &member),
            RosterChange::Ready(peer) => self.common.output.notify(Event::PeerReady(peer.into())),
            RosterChange::Fenced(peer, reason) => {
                self.fence_member(now, peer, reason);
                if let Some(held) = held {
                    self.roster.handle_held(peer, held);
                }
                self.end_if_alone(now);
            }
            RosterChange::Cut(peer, reason) => {
                // A learner's seats were never filled, so the match does not report its leaving.
                let was_learner =
                    self.roster.view().entry(peer).is_some_and(|it| it.is_learner && !it.held);
                self.remove_member(peer, reason, was_learner);
            }
            RosterChange::Removed(peer, reason) => {
                // A guest that is taking over has yet to open its seats.
                let is_deserted = self.is_host()
                    && !self.roster.is_changing_leader()
                    && self.roster.live().is_empty()
                    && !self.seats.expects_callers();
                let ends_session = is_deserted && self.give_up_for(peer);
                self.remove_member(peer, reason, !ends_session);
            }
            RosterChange::Released(peer)
                if peer == self.members.last_forwarder() && Some(peer) != self.roster.me() =>
            {
                self.lose_forwarder(now);
                self.follow_host();
            }
            RosterChange::Released(_) => {}
            RosterChange::Promoted(peer) => self.handle_promotion(peer),
            RosterChange::LeaderChanged(leader) => self.follow_leader(now, leader),
            RosterChange::Started(start) => self.start_match(now, start),
            RosterChange::BecameLearner(_) => {
                self.prepare_for_match();
                self.phase = PlayerPhase::CatchingUp;
                self.forward_through(self.roster.host());
            }
            RosterChange::Closed => self.close_match(now),
            RosterChange::Out(ending) => self.end(now, self.root_cause(now, ending), None),
        }
    }

    fn expect_member(&mut self, now: Time, member: &Member) {
        let peer = member.id();
        self.messages.add_peer(peer, member.seats);
        self.dialer.handle_address(peer, None);
        if let Some(joiner) = self.joins.as_mut().and_then(|joins| joins.take_queued(member)) {
            self.tell_listed(now, joiner.link, joiner.ticket);
            self.add_member_link(now, peer, joiner.link);
        } else if let Some(link) =
            self.members.take_expected(peer).or_else(|| self.rejoin_links.take(member))
        {
            self.add_member_link(now, peer, link);
        } else if self.roster.me() < Some(peer) {
            // Of two guests, the one with the lower id dials.
            self.common.dial(now, peer, self.hello(member.seats), vec![Route::Forwarded(peer)]);
        }
    }

    /// Takes nothing more from a member, and tells it why unless it knows.
    fn fence_member(&mut self, now: Time, peer: PeerId, reason: EndReason) {
        if reason == EndReason::Kicked {
            self.ban(peer);
        }
        let routes = self.routes_of(peer);
        let endpoint = &mut self.common.endpoint;
        endpoint.handshakes_mut().hang_up(peer);
        if let Some(id) = self.members.link(peer) {
            let link = endpoint.link_mut(id);
            if !self.members.has_said_goodbye(peer) && reason != EndReason::Left {
                link.send_control(now, &ControlMessage::Expel(reason));
            }
            self.members.fence(
                now,
                peer,
                FinalLinkState { acked: link.feed_acked(), quality: link.quality(), routes },
            );
            endpoint.retire(now, id);
            if peer == self.members.last_forwarder() {
                self.lose_forwarder(now);
            }
        }
        self.messages.handle_gone(peer);
        self.data_sync.remove_peer(peer);
        if let Some(joins) = &mut self.joins {
            joins.forget(peer);
        }
        self.common.timers.wake(now);
    }

    fn remove_member(&mut self, peer: PeerId, reason: EndReason, is_reported: bool) {
        self.peer_updates.remove_peer(peer);
        if self.members.remove(peer) && is_reported {
            self.common.output.notify(Event::PeerLeft { peer: peer.into(), reason, frame: 0 });
        }
    }

    /// A learner, which may be us, has got its vote.
    fn handle_promotion(&mut self, peer: PeerId) {
        if let Some(joins) = &mut self.joins {
            joins.forget(peer);
        }
        let has_rejoined = self.roster.view().entry(peer).is_some_and(|entry| entry.former != 0);
        if has_rejoined {
            if Some(peer) == self.roster.me() {
                self.own_data.restore(self.seats.local(), self.common.output.data());
            }
            self.common.output.notify(Event::PeerResumed(peer.into()));
        }
    }

    fn follow_leader(&mut self, now: Time, leader: PeerId) {
        if let Some(joins) = &mut self.joins {
            joins.restart_wait(now);
        }
        if !self.roster.view().rules.migrate_host() {
            return;
        }
        if self.roster.view().rejoining_forwarder().is_none() {
            self.follow_host();
        }
        self.common.output.notify(Event::LeaderChanged(leader.into()));
        self.common.timers.wake(now);
    }

    /// The host's powers have passed to the leader.
    fn follow_host(&mut self) {
        if self.is_host() {
            self.common.endpoint.set_forwarder(None);
            self.seats.take_over();
            self.dialer.take_over();
            self.common.endpoint.handshakes_mut().keys_mut().inherit(&self.credentials);
            self.own_data.set(None, self.common.output.data().blobs()[Slot::Match].clone());
        } else {
            self.forward_through(self.roster.host());
        }
    }

    fn start_match(&mut self, now: Time, start: MatchStart) {
        self.prepare_for_match();
        let Common { endpoint, output, .. } = &mut self.common;
        let round_trip =
            |peer| self.members.link(peer).map(|link| endpoint.link(link).round_trip());
        let opening = self.runner.start(now, self.roster.view(), start, round_trip);
        for link in self.roster.view().members().filter_map(|member| self.members.link(member.id()))
        {
            endpoint.link_mut(link).open_log(
                opening.match_number,
                0,
                self.runner.logs().log().capacity(),
            );
        }
        output.notify(Event::MatchStarted(start.delay.whole_frames()));
        output.open_match(opening);
        self.phase = PlayerPhase::Playing;
    }

    fn prepare_for_match(&mut self) {
        self.members.handle_match_start();
        self.seats.allow_empty(false);
        self.roster.set_ready(self.common.config.auto_ready);
        let view = self.roster.view();
        self.joins = view.rules.admit_joiners().then(|| Box::new(JoinCoordinator::new()));
        self.repair = view.rules.has(Rule::Repair).then(|| Box::new(Repair::new()));
        let leaders_link = self.members.link(view.leader).filter(|_| self.roster.is_learner());
        self.catch_up =
            leaders_link.map(|link| Box::new(CatchUp::new(view.leader, link, &self.common.config)));
    }

    /// Every member is done with the match.
    fn close_match(&mut self, now: Time) {
        if !self.roster.has_rule(Rule::Migration) {
            // Without host migration, the session ends if the host has left.
            self.give_up_for(PeerId::HOST);
        }
        self.stop_recovery(now);
        for link in self.common.endpoint.feeding_mut(OutgoingStream::Inputs) {
            link.stop_feed();
        }
        // A desync on the last frames belongs in the record.
        while let Some(event) = self.runner.poll_event() {
            self.apply_match_event(now, event);
        }
        self.report_verified(true);
        self.runner.delay_requests_mut().set_offline(self.seats.is_offline());
    }

    /// Ends the session with the reason that a peer went. False if it has not gone.
    fn give_up_for(&mut self, peer: PeerId) -> bool {
        let Some(ending) = self.roster.ending_of(peer) else { return false };
        self.roster.give_up(ending);
        true
    }

    /// We have our own reason to drop a member, and take nothing more from it.
    pub(super) fn distrust(&mut self, now: Time, peer: PeerId, why: EndReason) {
        if let Some(link) = self.members.handle_fault(peer, why) {
            self.common.endpoint.link_mut(link).distrust();
        }
        self.review_members(now);
    }

    /// Tells the roster whom we would drop, and why. True if there is anyone.
    pub(super) fn review_members(&mut self, now: Time) -> bool {
        let complete = self.runner.logs().first_incomplete().0;
        for link in self.common.endpoint.feeding_mut(OutgoingStream::Inputs) {
            link.report_complete(complete);
        }
        if self.is_over() {
            return false;
        }
        let (overdue, why_overdue) = self.overdue_games(now);
        let silent = self.silent_members(now);
        let (mut accuses_any, mut unreachable) = (false, Peers::NONE);
        for (peer, link) in self.members.live() {
            let link = self.common.endpoint.link(link).status();
            let received = self.runner.logs().inbox(peer).map_or(0, Inbox::received);
            if self.members.is_drained(now, peer, &link, self.roster.view().match_number, received)
            {
                self.roster.handle_drained(peer);
            }
            let is_overdue = overdue.contains(peer) && self.roster.voters().contains(peer);
            let may_rejoin = silent.contains(peer) && self.roster.needs_rejoin(peer, silent);
            let reason = self.members.drop_reason(now, peer, &link, may_rejoin);
            let reason = reason.or(is_overdue.then_some(why_overdue));
            self.roster.accuse(peer, reason);
            accuses_any |= reason.is_some();
            if self.members.is_unreachable(now, &link) {
                unreachable.insert(peer);
            }
        }
        if accuses_any && !unreachable.is_empty() && self.roster.is_outnumbered_without(unreachable)
        {
            self.give_up_for(self.members.last_forwarder());
        }
        accuses_any
    }

    /// The members whose games have kept ours waiting for too long, and the reason to give for that.
    fn overdue_games(&self, now: Time) -> (Peers, EndReason) {
        let config = &self.common.config;
        if !self.phase.is_in_play() {
            let timeout = Micros::limit(config.ready_timeout);
            if let Some(late) =
                self.phase.never_ready(now, timeout, self.is_filled(), &self.roster, &self.members)
            {
                return (late, EndReason::NeverReady);
            }
        }
        let timeout = Micros::limit(config.stall_timeout);
        let (awaited, since) = match (self.phase, self.runner.stalled_since()) {
            (PlayerPhase::Finishing { since, .. }, _) => {
                (self.roster.unconfirmed().unwrap_or_default(), since)
            }
            (_, Some(since)) => {
                let awaited = self.runner.waited_for(now, timeout);
                let to_blame =
                    awaited.filter(|(_, why)| *why != StallCause::KnockOn || self.roster.is_duel());
                (to_blame.map_or(Peers::NONE, |(peer, _)| Peers::one(peer)), since)
            }
            _ => (Peers::NONE, now),
        };
        let is_overdue =
            |peer: &PeerId| self.members.has_stalled_too_long(now, *peer, since, timeout);
        (awaited.iter().filter(is_overdue).collect(), EndReason::StalledTooLong)
    }

    /// Guests that have lost each other along with the host that forwarded for them report the host's
    /// going, and not the lack of a majority.
    fn root_cause(&self, now: Time, ending: Ending) -> Ending {
        if ending.reason != EndReason::NoMajority {
            return ending;
        }
        let host = self.members.last_forwarder();
        let links = || {
            self.members.live().map(|(peer, link)| (peer, self.common.endpoint.link(link).status()))
        };
        if let Some(hosts) = self.roster.ending_of(host) {
            return if links().any(|(_, link)| link.route.is_none_or(|route| route.is_forwarded())) {
                hosts
            } else {
                ending
            };
        }
        let silent = self.silent_members(now);
        let (mut lost_host, mut lost_forwarded) = (None, false);
        for (peer, link) in links() {
            match self.members.drop_reason(now, peer, &link, self.roster.needs_rejoin(peer, silent))
            {
                None => {}
                Some(_) if link.route.is_some_and(|route| route.is_forwarded()) => {
                    lost_forwarded = true
                }
                Some(why) if peer == host => lost_host = Some(Ending::new(why, host)),
                Some(_) => return ending,
            }
        }
        lost_host.filter(|_| lost_forwarded).unwrap_or(ending)
    }
}
