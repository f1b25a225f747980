//! Answering callers, admitting guests, and removing them.

use super::guest_link::{GuestLink, Tickets};
use super::{Hub, Phase};
use crate::api::error::Error;
use crate::api::event::{Denial, EndReason, Ending, Mismatch};
use crate::api::rules::Rule;
use crate::common::ids::{PeerId, Seat, Seats};
use crate::common::units::{Micros, Time};
use crate::format::replay::Incident;
use crate::format::wire::Route;
use crate::format::wire::advertisement::Advertisement;
use crate::format::wire::handshake::PeerInfo;
use crate::format::wire::hub::{Health, MemberState};
use crate::format::wire::roster::Member;
use crate::format::wire::ticket::Claim;
use crate::net::endpoint::keys::token_of;
use crate::net::endpoint::{Caller, LinkId, PendingLink, Verdict};
use crate::session::admission::{
    Admission, AdmissionContext, Admitted, Presence, TicketStatus, nobody_to_kick,
};
use crate::session::hub::HubRole;

/// A guest that is gone, and may come back with its ticket.
pub struct DroppedGuest {
    member: Member,
    tickets: Tickets,
    routes: [Option<Route>; 2],
    pub at: Time,
    pub ending: Ending,
}

impl Hub {
    pub fn allow_empty_seats(&mut self, now: Time) {
        self.local.seats.allow_empty(true);
        self.settle(now);
    }

    pub fn kick(&mut self, now: Time, seat: Seat) -> Result<(), Error> {
        let holder = self.guests.iter().find(|(_, guest)| guest.member.seats.contains(seat));
        let dropped = self.dropped.iter().find(|(_, guest)| guest.member.seats.contains(seat));
        match (holder.map(|(peer, _)| peer), dropped.map(|(peer, _)| peer)) {
            _ if self.local.is_over() && (holder.is_some() || dropped.is_some()) => {}
            (Some(guest), _) => self.remove_guest(now, guest, EndReason::Kicked),
            (None, Some(guest)) => {
                self.dropped[guest].ending.reason = EndReason::Kicked;
                let DroppedGuest { member, tickets, routes, .. } = self.dropped[guest];
                self.ban(&member, tickets, routes);
            }
            (None, None) => return Err(nobody_to_kick()),
        }
        self.settle(now);
        Ok(())
    }

    /// What it tells those who have yet to join, less its game's description.
    pub fn advertisement(&self, now: Time) -> Option<Advertisement<'static>> {
        let local = &self.local;
        let takes_players = !self.is_in_match() || local.rules.has(Rule::LateJoin);
        let free = local.seats.open().without(self.taken_seats(now)).len();
        let free_seats = if takes_players { free } else { 0 };
        (!local.is_over()).then(|| {
            local.identity().advertise(
                free_seats,
                self.spectators.free_places(),
                self.is_in_match(),
            )
        })
    }

    pub(super) fn handle_caller(&mut self, now: Time, caller: Caller) {
        let (hello, route) = (*caller.hello(), caller.route());
        if self.local.common.is_hidden_from(&route) || self.is_ignored_on_server(&hello.from) {
            return;
        }
        let verdict = if self.local.is_over() {
            self.local.identity().refuse(&hello, Denial::Ended)
        } else {
            let user_id = if hello.is_from_spectator() { 0 } else { hello.from.user_id };
            let context = self.admission_context(now, &PeerInfo { user_id, ..hello.from });
            let offered =
                self.local.common.endpoint.handshakes().seats_offered_besides(hello.from.token);
            self.admission(context).vet(&hello, route, offered)
        };
        self.local.common.endpoint.answer(now, caller, verdict);
        if let Verdict::Refuse(why) = verdict
            && !self.local.is_over()
        {
            self.handle_we_refused(now, route, why);
        }
    }

    pub(super) fn handle_we_refused(&mut self, now: Time, route: Route, why: Mismatch) {
        self.local.dialer.handle_we_refused(&route, why);
        self.local.notify(self.refusals.report(now, route, why));
    }

    /// A guest that we dial has refused us.
    pub(super) fn handle_refused_by(&mut self, now: Time, peer: PeerId, why: Mismatch) {
        if self.local.dialer.is_essential(peer) {
            self.end(now, Ending::new(EndReason::Refused, peer), Some(why));
        } else if let Some(route) = self.local.dialer.handle_refused_us(peer) {
            self.local.notify(self.refusals.report(now, route, why));
        }
    }

    /// A handshake is complete.
    pub(super) fn handle_proven(&mut self, now: Time, pending: PendingLink) {
        let info = *pending.peer();
        let context = self.admission_context(now, &info);
        let Some(admitted) =
            self.admission(context).admit(&info, pending.route(), pending.dialled().is_some())
        else {
            return;
        };
        let link = self.local.common.endpoint.open_link(now, pending);
        match admitted {
            Admitted::Spectator => self.local.common.add_spectator(
                now,
                &mut self.spectators,
                link,
                info.takes_snapshots,
            ),
            Admitted::Guest(member, replaced) => {
                if let Some(old) = replaced.filter(|old| self.guest_ids().contains(*old)) {
                    self.remove_guest(now, old, EndReason::TimedOut);
                }
                self.add_guest(now, member, &info, link);
            }
            Admitted::Joiner(member) => self.add_guest(now, member, &info, link),
            Admitted::Host(..) | Admitted::OtherGuest(_) => {
                unreachable!("nobody hosts or forwards for a hub")
            }
        }
    }

    /// Its seats are empty from the next frame on. It is told why, unless it has said goodbye.
    pub(super) fn remove_guest(&mut self, now: Time, peer: PeerId, reason: EndReason) {
        let routes = self.routes_of(peer);
        let guest = self.guests.remove(peer).expect("only a guest is removed");
        if guest.goodbye.is_some() {
            self.local.common.endpoint.retire(now, guest.link);
        } else {
            self.local.common.dismiss(now, guest.link, reason);
        }
        self.local.data_sync.remove_peer(peer);
        self.checksums.remove_peer(peer);
        self.review_leadership();
        let was_playing =
            self.sequencer.remove_peer(peer) && !matches!(self.phase, Phase::Finishing { .. });
        let event = self.local.members.remove(peer, (!was_playing).then_some(reason));
        self.local.notify(event);
        if was_playing {
            self.report_incident(Incident::Left { peer, reason, frame: self.sequencer.next() });
        }
        let (member, tickets, ending) = (guest.member, guest.tickets(), Ending::new(reason, peer));
        if reason == EndReason::Kicked {
            self.ban(&member, tickets, routes);
        }
        if self.is_in_match() {
            self.dropped.insert(peer, DroppedGuest { member, tickets, routes, at: now, ending });
        } else {
            self.restart_lobby_timeout(now);
        }
    }

    /// The seats of the guests, and of those that are given time to come back.
    pub(super) fn taken_seats(&self, now: Time) -> Seats {
        let reservation = Micros::limit(self.local.common.config.seat_reservation);
        let reserved = self.returnable().filter(|guest| now - guest.at < reservation);
        reserved.fold(self.guests_seats(), |seats, guest| seats | guest.member.seats)
    }

    pub(super) fn guests_seats(&self) -> Seats {
        self.guests.values().fold(Seats::NONE, |seats, guest| seats | guest.member.seats)
    }

    /// The guests that were dropped against their will, and whose tickets are good.
    pub(super) fn returnable(&self) -> impl Iterator<Item = &DroppedGuest> {
        self.dropped.values().filter(|guest| {
            !matches!(guest.ending.reason, EndReason::Kicked | EndReason::Left)
                && self.local.rules.has(Rule::Rejoin)
        })
    }

    fn add_guest(&mut self, now: Time, member: Member, info: &PeerInfo, link: LinkId) {
        // A ticket replaces its old session, which has fallen silent.
        for old in self.guest_ids().iter() {
            if self.guests[old].member.seats.overlaps(member.seats) {
                self.remove_guest(now, old, EndReason::TimedOut);
            }
        }
        self.dropped.retain(|_, old| !old.member.seats.overlaps(member.seats));
        let (peer, local) = (member.id(), &mut self.local);
        let guest = GuestLink::new(now, member, info, link, self.sequencer.match_number());
        self.guests.insert(peer, GuestLink { messages_sent: self.messages.end(), ..guest });
        self.sequencer.add_peer(peer, member.seats);
        self.admitted = self.admitted.wrapping_add(1).max(1);
        let Member { seats, user_id, .. } = member;
        local.update_member(
            peer,
            MemberState {
                serial: self.admitted,
                seats,
                user_id,
                is_ready: false,
                health: Health::Fine,
            },
        );
        local.data_sync.add_peer(peer, seats);
        local.seats.handle_guest(seats);
        let handshakes = local.common.endpoint.handshakes_mut();
        while let Some(answered) = local.dialer.poll_answered(local.seats.awaited()) {
            handshakes.hang_up(answered);
        }
        self.review_leadership();
        self.restart_lobby_timeout(now);
    }

    fn routes_of(&self, guest: PeerId) -> [Option<Route>; 2] {
        [
            self.link_of(guest).route(),
            Some(self.local.common.endpoint.first_route(self.guests[guest].link)),
        ]
    }

    /// Keeps a guest that is gone out, if the rules say so.
    fn ban(&mut self, member: &Member, tickets: Tickets, routes: [Option<Route>; 2]) {
        if self.local.rules.has(Rule::Bans) {
            let others: Vec<Route> =
                self.guest_ids().iter().flat_map(|other| self.routes_of(other)).flatten().collect();
            self.bans.add(member, tickets.former, routes, others.into_iter());
        }
    }

    fn admission(&self, context: AdmissionContext) -> Admission<'_> {
        Admission {
            us: self.local.identity(),
            dialer: &self.local.dialer,
            bans: &self.bans,
            context,
        }
    }

    fn admission_context(&mut self, now: Time, caller: &PeerInfo) -> AdmissionContext {
        let rules = self.local.rules;
        let can_catch_up = match self.phase {
            Phase::Lobby { .. } | Phase::Finishing { .. } => Err(Denial::UnderWay),
            _ if !rules.admit_joiners() => Err(Denial::UnderWay),
            _ => self
                .history()
                .can_serve(caller.takes_snapshots)
                .then_some(())
                .ok_or(Denial::HistoryLost),
        };
        let taken = self.taken_seats(now);
        AdmissionContext {
            is_host: true,
            rules: Some(rules),
            in_match: self.is_in_match(),
            taken,
            unreserved: self
                .returnable()
                .flat_map(|guest| guest.member.seats.iter())
                .collect::<Seats>()
                .without(taken),
            same_user: self.guest_with_user_id(now, caller),
            ticket: caller.ticket.map(|claim| {
                self.check_ticket(now, &claim, caller.token)
                    .map_or_else(TicketStatus::Invalid, TicketStatus::ForUs)
            }),
            expected: None,
            can_watch: self.spectators.check_room(),
            can_catch_up,
        }
    }

    /// Whether a guest is still there, now that the caller with this token claims to replace it.
    fn presence_of(&mut self, now: Time, peer: PeerId, caller: u64) -> Presence {
        let last_heard = self.link_of(peer).last_heard();
        let guest = &mut self.guests[peer];
        if guest.goodbye.is_some() {
            Presence::Silent
        } else {
            guest.presence.handle_claim(now, caller, last_heard)
        }
    }

    /// In the lobby: a guest with the caller's user id that is, or may be, gone.
    fn guest_with_user_id(&mut self, now: Time, caller: &PeerInfo) -> Option<(Member, Presence)> {
        let mut found = None;
        for peer in self.guest_ids().iter().filter(|_| caller.user_id != 0) {
            let member = self.guests[peer].member;
            if member.user_id != caller.user_id || self.is_in_match() {
                continue;
            }
            match self.presence_of(now, peer, caller.token) {
                Presence::Silent => return Some((member, Presence::Silent)),
                Presence::Unknown => found = Some((member, Presence::Unknown)),
                Presence::Heard => {}
            }
        }
        found
    }

    /// Whether the session that a good ticket is from is still there.
    fn check_ticket(&mut self, now: Time, claim: &Claim, caller: u64) -> Result<Presence, Denial> {
        if !self.local.rules.has(Rule::Rejoin)
            || claim.party != self.local.common.endpoint.handshakes().token()
        {
            return Err(Denial::ForeignTicket);
        }
        let (peer, token) =
            (claim.seats.holder().expect("a claim has a seat"), token_of(&claim.secret));
        if let Some(guest) = self.guests.get(peer).filter(|guest| guest.member.seats == claim.seats)
        {
            guest.tickets().check(token)?;
            return Ok(self.presence_of(now, peer, caller));
        }
        let guest = self
            .dropped
            .get(peer)
            .filter(|guest| guest.member.seats == claim.seats)
            .ok_or(Denial::StaleTicket)?;
        guest.tickets.check(token)?;
        if guest.ending.reason == EndReason::Kicked {
            Err(Denial::Kicked)
        } else {
            Ok(Presence::Silent)
        }
    }
}
