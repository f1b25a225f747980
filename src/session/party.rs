//! The peers that a player plays with: it joins the roster to the door, and both to the links.

use super::bans::Bans;
use super::booth::Booth;
use super::comeback::Comeback;
use super::complaints::Complaints;
use super::contacts::{Bulletin, Contacts, Liveness};
use super::depot::Depot;
use super::door::{Admission, Door, Seating};
use super::mail::Mail;
use super::usher::Visitor;
use super::vetting::{self, House, Namesake, Room};
use super::{Base, Received, Sent};
use crate::api::config::{Config, DEFAULT_STALL_TIMEOUT};
use crate::api::error::Error;
use crate::api::event::{Denial, EndReason, Ending, Event, Mismatch};
use crate::api::rules::{Rule, Rules};
use crate::api::stats::PlayerStats;
use crate::common::ids::{PeerId, Peers, Seat, Seats};
use crate::common::units::{Micros, Time};
use crate::format::wire::control::Control;
use crate::format::wire::credentials::HostCredentials;
use crate::format::wire::handshake::{DelayLimits, Terms};
use crate::format::wire::payload::OutOfBand;
use crate::format::wire::roster::{Member, MemberEntry};
use crate::format::wire::ticket::Ticket;
use crate::format::wire::{Malformed, Route};
use crate::net::endpoint::keys::token_of;
use crate::net::endpoint::{Caller, Endpoint, LinkId, PendingLink, Verdict};
use crate::net::link::MAX_FORWARDED_SIZE;
use crate::session::fetcher::Refusal;
use crate::session::mesh::roster::{Change, Message, Roster};

/// Who has come in.
pub enum Newcomer {
    Spectator(LinkId),
    /// The host, which has given us our seats if we had none.
    Host,
    Guest,
    /// It has come to a match under way, and waits for its turn.
    Joiner(Visitor),
}

pub struct Party {
    door: Door,
    complaints: Complaints,
    roster: Roster,
    contacts: Contacts,
    mail: Mail,
    depot: Depot,
    bans: Bans,
    booth: Booth,
    /// The host's, which is ours to use if we take over.
    credentials: HostCredentials,
    /// A member whose link is up, and which the roster is about to announce.
    entering: Option<(PeerId, LinkId)>,
}

impl Party {
    pub fn new(config: &Config, token: u64) -> Self {
        Self {
            door: Door::new(config, token),
            complaints: Complaints::default(),
            roster: Roster::new(Seats::first(config.player_count), config.auto_ready),
            contacts: Contacts::new(config),
            mail: Mail::new(),
            depot: Depot::new(),
            bans: Bans::NONE,
            booth: Booth::new(Terms::of(config).game()),
            credentials: HostCredentials::default(),
            entering: None,
        }
    }

    pub fn door(&self) -> &Door {
        &self.door
    }

    pub fn roster(&self) -> &Roster {
        &self.roster
    }

    /// What is told to the roster has its effect at the next `poll_change`.
    pub fn roster_mut(&mut self) -> &mut Roster {
        &mut self.roster
    }

    pub fn contacts(&self) -> &Contacts {
        &self.contacts
    }

    pub fn depot(&self) -> &Depot {
        &self.depot
    }

    pub fn depot_mut(&mut self) -> &mut Depot {
        &mut self.depot
    }

    /// Between matches: moves the next one's data along. True if the roster has anything new to
    /// think about.
    pub fn review_data(&mut self, now: Time, base: &mut Base) -> bool {
        let Err((peer, why)) = self.depot.review(now, base) else { return false };
        match (why, self.roster.me()) {
            (Refusal::TooLarge, Some(me)) => {
                self.roster.give_up(Ending::new(EndReason::DataTooLarge, me))
            }
            _ => self.fault(peer, EndReason::ProtocolViolation, &mut base.endpoint),
        }
        self.depot.close(peer);
        true
    }

    pub fn add_player(&mut self, seat: Seat, seating: Seating) -> Result<(), Error> {
        self.door.add_player(seat, seating).map(|()| self.depot.take_seats(self.door.local()))
    }

    /// `wanted` is how many open seats to ask the host for.
    pub fn open(&mut self, now: Time, wanted: u8, rules: Rules) {
        self.door.open(wanted);
        if self.door.is_host() {
            self.roster.found(now, self.door.me(), rules);
        }
    }

    /// Before dialling: we call with a ticket.
    pub fn come_back(&mut self, comeback: Comeback) {
        self.door.come_back(comeback);
    }

    /// A member has told us where the leader is.
    pub fn handle_referral(&mut self, now: Time, leader: Route, base: &mut Base) {
        // One that hides reaches the leader through the room.
        if let Some(comeback) = self.door.comeback().filter(|_| !base.endpoint.is_hidden()) {
            comeback.handle_referral(now);
            base.endpoint.handshakes_mut().keep_route(PeerId::HOST, leader);
            self.call_again(now, base);
        }
    }

    /// Whether we call on after this refusal of our ticket.
    pub fn doubts_refusal(&mut self, now: Time, why: Mismatch, base: &mut Base) -> bool {
        let doubts = self.door.comeback().is_some_and(|comeback| comeback.doubts(now, why));
        if doubts {
            self.call_again(now, base);
        }
        doubts
    }

    /// Fails with a refusal of our ticket that has become certain.
    pub fn review_comeback(&mut self, now: Time, base: &mut Base) -> Result<(), Mismatch> {
        if self.door.comeback().map_or(Ok(false), |comeback| comeback.poll(now))? {
            self.call_again(now, base);
        }
        Ok(())
    }

    pub fn ticket(&self) -> Option<&Ticket> {
        self.booth.ticket()
    }

    pub fn credentials(&self) -> &HostCredentials {
        &self.credentials
    }

    /// On the host: this is how its door is found and opened now.
    pub fn set_credentials(
        &mut self,
        now: Time,
        credentials: HostCredentials,
        endpoint: &mut Endpoint,
    ) {
        if credentials != self.credentials
            && credentials != HostCredentials::default()
            && self.roster.view().rules.migrate_host()
        {
            self.credentials = credentials;
            self.contacts.tell_credentials(now, &credentials, true, endpoint);
        }
    }

    /// The open seats that a new player could have.
    pub fn vacancies(&self) -> Seats {
        self.door.vacancies(vetting::taken(&self.roster, &self.bans))
    }

    /// On the leader: lists a joiner whose link is up. False if that has to wait.
    pub fn list_learner(&mut self, now: Time, visitor: &Visitor) -> bool {
        let former = visitor.ticket.map_or(0, |claim| token_of(&claim.secret));
        let is_listed = self.roster.list_learner(now, visitor.member, former);
        if is_listed {
            self.entering = Some((visitor.member.id(), visitor.link));
        }
        is_listed
    }

    /// Whether a joiner that waits for its turn still has a right to its seats.
    pub fn check_visitor(&self, visitor: &Visitor) -> Result<(), EndReason> {
        let Some(claim) = &visitor.ticket else { return Ok(()) };
        let token = token_of(&claim.secret);
        match self.roster.check_ticket(claim, token) {
            Ok(_) if !self.bans.bars_ticket(token) => Ok(()),
            Ok(_) | Err(Denial::Kicked) => Err(EndReason::Kicked),
            Err(_) => Err(EndReason::JoinInterrupted),
        }
    }

    /// On the host: keeps out a peer that has been dropped. The others may come to lead, so they are told.
    pub fn ban_dropped(&mut self, now: Time, peer: PeerId, endpoint: &mut Endpoint) {
        let Some(listing) =
            self.roster.view().listing(peer).filter(|_| self.roster.has_rule(Rule::Bans))
        else {
            return;
        };
        for (_, link) in self.contacts.live() {
            endpoint.link_mut(link).send_control(now, &Control::Ban(listing.member.token));
        }
        self.ban(peer, endpoint);
    }

    /// Keeps a peer out, if the rules say so.
    fn ban(&mut self, peer: PeerId, endpoint: &Endpoint) {
        if let Some(listing) =
            self.roster.view().listing(peer).filter(|_| self.roster.has_rule(Rule::Bans))
        {
            let others = self.roster.live().without(Peers::one(peer)).iter();
            let routes_of = |peer| self.contacts.routes_of(peer, endpoint);
            self.bans.add(listing, routes_of(peer), others.flat_map(routes_of).flatten());
        }
    }

    pub fn dial(&mut self, now: Time, seats: Seats, routes: Vec<Route>, base: &mut Base) {
        if let Some(peer) = self.door.locate(seats, &routes) {
            // One that asks for seats takes them from whoever leads, whichever seats that has.
            let theirs = if self.door.local().is_empty() { Seats::NONE } else { seats };
            base.dial(now, peer, self.door.hello(theirs), routes);
        }
    }

    /// Before the host has let us in: takes on its settings, and calls again.
    pub fn reconfigure(&mut self, base: &mut Base) {
        let hello = self.door.reconfigure(&base.config, Seats::NONE);
        base.endpoint.handshakes_mut().redial(PeerId::HOST, hello);
        self.roster =
            Roster::new(Seats::first(base.config.player_count), self.roster.our_vote().ready);
    }

    pub fn set_delay_limits(&mut self, limits: DelayLimits) {
        self.door.set_delay_limits(limits);
    }

    /// The peer that holds a seat or, if it has gone, last did.
    pub fn last_holder(&self, seat: Seat) -> Option<PeerId> {
        let mut listings = self.roster.view().listings.iter().flatten();
        Some(listings.find(|listing| listing.member.seats.contains(seat))?.member.id())
    }

    /// Whether a member that has been waited for since `since` is past the stall timeout.
    pub fn has_stalled_too_long(
        &self,
        now: Time,
        peer: PeerId,
        since: Time,
        limit: Micros,
    ) -> bool {
        if self.contacts.link(peer).is_none() {
            return false;
        }
        // The default is for games that hang, and does not cut short a longer wait for a link.
        let is_excused =
            self.contacts.is_interrupted(peer) && limit == DEFAULT_STALL_TIMEOUT.into();
        !is_excused && now - since.max(self.contacts.heard_since(peer)) >= limit
    }

    pub fn allow_empty_seats(&mut self) {
        self.door.allow_empty_seats(true);
    }

    /// The guest that holds a seat. In a match it may have been cut already.
    pub fn guest_at(&self, seat: Seat) -> Option<PeerId> {
        let peer = self.last_holder(seat)?;
        (Some(peer) != self.roster.me() && (self.contacts.knows(peer) || self.roster.in_match()))
            .then_some(peer)
    }

    pub fn is_measured(&self, now: Time, endpoint: &Endpoint) -> bool {
        self.contacts.links(endpoint).all(|link| link.is_measured(now))
    }

    /// Whether everyone is here for the next match, and has the messages and data that it waits for.
    pub fn is_gathered(&self, endpoint: &Endpoint) -> bool {
        self.door.is_filled(&self.roster)
            && self.mail.has_kept_promises(endpoint)
            && self.depot.is_settled()
    }

    /// If it is `promised`, the next start waits for it.
    pub fn send_message(
        &mut self,
        now: Time,
        message: &[u8],
        promised: bool,
        endpoint: &mut Endpoint,
    ) -> Sent {
        self.mail.send(now, message, promised, endpoint)
    }

    pub fn poll_message(
        &mut self,
        now: Time,
        out: &mut [u8],
        endpoint: &mut Endpoint,
    ) -> Result<Option<Received>, Error> {
        let received = self.mail.take(out)?;
        self.mail.send_credit(now, endpoint);
        Ok(received)
    }

    /// Fills in who holds the seat and how its link is. Returns that peer, unless it is us.
    pub fn describe(
        &self,
        seat: Seat,
        endpoint: &Endpoint,
        stats: &mut PlayerStats,
    ) -> Option<PeerId> {
        stats.local = self.door.local().contains(seat);
        let is_holder = |it: &Member| it.seats.contains(seat) && self.contacts.knows(it.id());
        let mut members = self.roster.view().members().copied();
        let member = if stats.local { self.door.me() } else { members.find(is_holder)? };
        let peer = member.id();
        let quality = self.contacts.qualities(endpoint).find(|(it, _)| *it == peer);
        let quality = quality.map(|(_, quality)| quality).unwrap_or_default();
        let theirs = self.contacts.link(peer).and_then(|link| endpoint.candidates_of(link));
        let candidates = if stats.local { endpoint.own_candidates() } else { theirs };
        *stats = PlayerStats {
            peer: Some(peer.into()),
            user_id: member.user_id,
            seats: member.seats.bits(),
            ready: if stats.local {
                self.roster.our_vote().ready
            } else {
                self.roster.is_ready(peer)
            },
            interrupted: self.contacts.is_interrupted(peer),
            forwarded: quality.forwarded,
            relayed: quality.relayed,
            nat: candidates.map(|candidates| candidates.nat).unwrap_or_default(),
            round_trip: quality.round_trip.into(),
            jitter: quality.jitter.into(),
            loss_percent: quality.loss_percent,
            match_data_done: self.depot.progress_of(peer),
            ..*stats
        };
        (!stats.local).then_some(peer)
    }

    pub fn handle_caller(&mut self, now: Time, caller: Caller, room: Room, base: &mut Base) {
        let (hello, route) = (*caller.hello(), caller.route());
        // An answer would show a caller who tries addresses that this is the one.
        if route.is_direct() && base.endpoint.is_hidden() && !base.config.discoverable {
            return;
        }
        let user_id = if hello.is_spectators() { 0 } else { hello.from.user_id };
        let namesake = self.namesake(now, user_id, &base.endpoint);
        let holder = hello
            .from
            .ticket
            .and_then(|claim| self.roster.check_ticket(&claim, token_of(&claim.secret)).ok());
        let liveness = holder.map(|peer| self.contacts.liveness(now, peer, &base.endpoint));
        let route_to = &|peer| self.contacts.route_to(peer, &base.endpoint);
        let house = House { roster: &self.roster, bans: &self.bans, room, namesake, route_to };
        let rivals =
            base.endpoint.handshakes().welcomed().filter(|it| it.token != hello.from.token);
        let verdict =
            self.door.vet(&hello, route, rivals.flat_map(|it| it.seats.iter()).collect(), &house);
        let verdict = match (verdict, liveness) {
            (Verdict::Accept(_) | Verdict::Refuse(_), Some(Liveness::Unsure)) => Verdict::Ignore,
            (Verdict::Accept(_) | Verdict::Refuse(_), Some(Liveness::Heard)) => {
                Verdict::Refuse(Denial::TicketInUse.into())
            }
            _ => verdict,
        };
        if let (Verdict::Refuse(why), Some(holder)) = (verdict, holder)
            && why.denial == Some(Denial::HistoryLost)
        {
            // It can never come back, so nobody is to wait for it.
            self.roster.fence(holder, EndReason::HistoryLost);
            base.timers.wake(now);
        }
        // The named peer itself may call from another address, and must not give up before we reach it.
        let is_unanswered = verdict == Verdict::Refuse(Denial::OtherAddress.into());
        base.endpoint.answer(now, caller, if is_unanswered { Verdict::Ignore } else { verdict });
        match verdict {
            Verdict::Refuse(why) if hello.is_spectators() => {
                base.events.push_any(self.complaints.report(now, route, why));
            }
            Verdict::Refuse(why) => base.events.push_any(self.handle_turned_away(now, route, why)),
            _ => {}
        }
    }

    #[must_use]
    pub fn handle_turned_away(&mut self, now: Time, route: Route, why: Mismatch) -> Option<Event> {
        self.door.note_we_refused(&route, why);
        // Once a guest has its host, a stray or replayed hello is no news to its game.
        let is_news = self.door.is_host() || self.door.awaits_anyone();
        is_news.then(|| self.complaints.report(now, route, why))?
    }

    /// A guest that we can do without has refused our call.
    #[must_use]
    pub fn handle_refused_by(&mut self, now: Time, guest: PeerId, why: Mismatch) -> Option<Event> {
        self.complaints.report(now, self.door.note_refused_us(guest)?, why)
    }

    pub fn handle_proven(
        &mut self,
        now: Time,
        pending_link: PendingLink,
        room: Room,
        base: &mut Base,
    ) -> Option<Newcomer> {
        let (peer, dialled) = (*pending_link.peer(), pending_link.dialled().is_some());
        let namesake = self.namesake(now, peer.user_id, &base.endpoint);
        let route_to = &|_| None;
        let house = House { roster: &self.roster, bans: &self.bans, room, namesake, route_to };
        let admission = self.door.admit(&peer, pending_link.route(), dialled, &house)?;
        let link = base.endpoint.open_link(now, pending_link);
        Some(match admission {
            Admission::Spectator => Newcomer::Spectator(link),
            Admission::Guest(guest, replaced) => {
                let former = peer.ticket.map_or(0, |claim| token_of(&claim.secret));
                self.roster.admit(now, MemberEntry { former, ..MemberEntry::of(guest) }, replaced);
                self.entering = Some((guest.id(), link));
                Newcomer::Guest
            }
            Admission::Host(host) => {
                self.depot.take_seats(self.door.local());
                self.depot.follow(host.id());
                self.roster.enter(now, self.door.me(), host);
                self.entering = Some((host.id(), link));
                Newcomer::Host
            }
            Admission::Joiner(member) => {
                peer.ticket.iter().for_each(|_| self.roster.expect_back(member.id()));
                Newcomer::Joiner(Visitor {
                    member,
                    link,
                    ticket: peer.ticket,
                    takes_snapshots: peer.takes_snapshots,
                })
            }
            Admission::PeerState(guest) => {
                self.connect(now, guest, link, base);
                Newcomer::Guest
            }
        })
    }

    /// A payload has come from a member.
    pub fn hear(&mut self, now: Time, peer: PeerId, base: &mut Base) {
        base.events.push_any(self.contacts.hear(now, peer));
    }

    /// Any message but those for the match, such as a wish.
    pub fn handle_control(
        &mut self,
        now: Time,
        peer: PeerId,
        message: &Control<'_>,
        endpoint: &mut Endpoint,
    ) -> Result<(), Malformed> {
        let is_leaders = peer == self.roster.view().leader;
        match *message {
            Control::Goodbye(goodbye) => {
                self.contacts.handle_goodbye(now, peer, goodbye);
                self.roster.handle_goodbye(peer, goodbye.ending, goodbye.successor);
            }
            _ if self.contacts.link(peer).is_none() => {}
            Control::Message(message) => self.mail.handle_message(peer, message)?,
            Control::Credit(read) => self.mail.handle_credit(peer, read),
            Control::Expel(reason) => self.roster.handle_expel(peer, reason),
            Control::Vote(vote) => self.roster.handle_message(now, peer, &Message::Vote(vote))?,
            Control::View(view, _) => {
                self.roster.handle_message(now, peer, &Message::View(view))?
            }
            Control::Ban(token) if is_leaders => {
                let banned = self
                    .roster
                    .view()
                    .listings
                    .iter()
                    .flatten()
                    .find(|it| it.member.token == token);
                banned
                    .map(|it| it.member.id())
                    .into_iter()
                    .for_each(|peer| self.ban(peer, endpoint));
            }
            Control::HostCredentials(credentials) if is_leaders => {
                self.credentials = credentials;
                endpoint.handshakes_mut().keys_mut().expect_returners(&credentials);
            }
            Control::Address(token, route) if is_leaders => {
                let guest =
                    self.roster.view().members().find(|it| it.token == token).map(Member::id);
                if let Some(guest) = guest {
                    self.door.handle_address(guest, Some(route));
                    self.try_direct_path(now, guest, endpoint);
                }
            }
            Control::Offer(..) | Control::Fetch(_) | Control::Have(_) => {
                self.depot.handle_control(now, peer, message, endpoint)?
            }
            // It may have led until the view that another member has just passed on.
            Control::Delivering
            | Control::Address(..)
            | Control::HostCredentials(_)
            | Control::Ban(_)
                if self.roster.view().rules.migrate_host() => {}
            _ => return Err(Malformed),
        }
        Ok(())
    }

    /// Passes a datagram on from one guest to another.
    pub fn forward(
        &self,
        now: Time,
        (from, to): (PeerId, PeerId),
        datagram: &[u8],
        endpoint: &mut Endpoint,
    ) -> Result<(), Malformed> {
        // A new leader may forward to us before we know that it leads.
        let may_come = self.door.is_host()
            || self.roster.view().rules.migrate_host()
            || self.roster.view().epoch == 0;
        if !may_come || datagram.len() > MAX_FORWARDED_SIZE {
            return Err(Malformed);
        } else if let Some(link) = self.contacts.link(to).filter(|_| self.door.is_host()) {
            endpoint.send_out_of_band(now, link, &OutOfBand::Forward { peer: from, datagram });
        }
        Ok(())
    }

    /// We have our own reason to be rid of a member, and take nothing more from it.
    pub fn fault(&mut self, peer: PeerId, why: EndReason, endpoint: &mut Endpoint) {
        self.contacts.fault(peer, why, endpoint);
    }

    /// Reports the links that have just been silent for too long. True if there are any.
    pub fn check_silence(&mut self, now: Time, base: &mut Base) -> bool {
        let interrupted =
            std::iter::from_fn(|| self.contacts.poll_interruption(now, &base.endpoint));
        interrupted.map(|peer| base.events.push(Event::PeerInterrupted(peer.into()))).count() > 0
    }

    /// Tells the roster what we hold against each member, and returns whether there is anything.
    /// `kept_waiting` are those whose games have kept ours waiting for too long, and why that is bad.
    pub fn review(
        &mut self,
        now: Time,
        (kept_waiting, why): (Peers, EndReason),
        received_of: impl Fn(PeerId) -> u64,
        endpoint: &Endpoint,
    ) -> bool {
        self.contacts.await_back(
            self.roster.voters().iter().filter(|it| self.roster.needs_back(*it)).collect(),
        );
        let (match_number, mut aggrieved) = (self.roster.view().match_number, false);
        for (peer, _) in self.contacts.live() {
            if self.contacts.is_drained(now, peer, (match_number, received_of(peer)), endpoint) {
                self.roster.handle_drained(peer);
            }
            let impatience = (kept_waiting & self.roster.voters()).contains(peer).then_some(why);
            let drop_reason = self.contacts.drop_reason(now, peer, endpoint).or(impatience);
            self.roster.accuse(peer, drop_reason);
            aggrieved |= drop_reason.is_some();
        }
        let stranded = if aggrieved { self.contacts.stranded(now, endpoint) } else { Peers::NONE };
        if !stranded.is_empty() && self.roster.is_outnumbered_without(stranded) {
            self.give_up_for(self.contacts.last_forwarder());
        }
        aggrieved
    }

    /// The roster's next change, once the door and the links have followed it.
    pub fn poll_change(&mut self, now: Time, base: &mut Base) -> Option<Change> {
        let change = self.roster.poll_change(now)?;
        match change {
            Change::Joined(member) => self.expect(now, &member, base),
            Change::Ready(peer) => base.events.push(Event::PeerReady(peer.into())),
            Change::Fenced(peer, reason) => {
                if reason == EndReason::Kicked {
                    self.ban(peer, &base.endpoint);
                }
                base.endpoint.handshakes_mut().hang_up(peer);
                self.contacts.fence(now, peer, reason, &mut base.endpoint);
                self.mail.close(peer);
                self.depot.close(peer);
                base.timers.wake(now);
            }
            Change::Cut(peer, reason) => {
                let was_entering =
                    self.roster.view().listing(peer).is_some_and(|it| it.entering && !it.held);
                // Its seats were never filled, so the match has no news of them.
                if self.contacts.remove(peer) && was_entering {
                    base.events.push(Event::PeerLeft { peer: peer.into(), reason, frame: 0 });
                }
            }
            Change::Led(leader) => self.follow(now, leader, base),
            Change::Promoted(peer)
                if self.roster.view().listing(peer).is_some_and(|it| it.former != 0) =>
            {
                if Some(peer) == self.roster.me() {
                    self.depot.reclaim(&base.data);
                }
                base.events.push(Event::PeerResumed(peer.into()));
            }
            Change::Released(_) | Change::Promoted(_) => {}
            Change::Removed(peer, reason) => base.events.push_any(self.remove(peer, reason)),
            Change::Started(_) | Change::BecameLearner(_) => {
                self.contacts.forget_acks();
                self.door.allow_empty_seats(false);
                self.roster.set_ready(base.config.auto_ready);
            }
            Change::Closed => {
                if !self.roster.has_rule(Rule::Migration) {
                    // A rematch takes the host.
                    self.give_up_for(PeerId::HOST);
                }
            }
            Change::Out(ending) => {
                return Some(Change::Out(self.true_cause(now, ending, &base.endpoint)));
            }
        }
        Some(change)
    }

    /// Queues what the members have yet to be told.
    pub fn tell(&mut self, now: Time, bulletin: &Bulletin<'_>, base: &mut Base) {
        let Base { endpoint, events, .. } = base;
        if self.roster.view().epoch > 0 {
            self.mail.know_everyone();
        }
        self.contacts.tell(now, bulletin, &mut self.roster, endpoint);
        if self.door.is_host() && (!self.roster.in_match() || self.roster.learner().is_some()) {
            self.contacts.tell_addresses(now, &self.roster, endpoint);
        }
        if self.door.is_host() && self.credentials != HostCredentials::default() {
            self.contacts.tell_credentials(now, &self.credentials, false, endpoint);
        }
        self.mail.send_credit(now, endpoint);
        events.push_any(self.booth.review(
            now,
            &self.roster,
            (&self.contacts, &self.credentials),
            endpoint,
        ));
    }

    fn call_again(&self, now: Time, base: &mut Base) {
        base.endpoint.handshakes_mut().redial(PeerId::HOST, self.door.hello(Seats::NONE));
        base.timers.wake(now);
    }

    /// The view has a new leader. Unless the rules say more, all that it does is count the votes.
    fn follow(&mut self, now: Time, leader: PeerId, base: &mut Base) {
        if !self.roster.view().rules.migrate_host() {
            return;
        }
        if self.roster.me() == Some(leader) {
            self.door.take_over();
            base.endpoint.handshakes_mut().keys_mut().inherit(&self.credentials);
            self.depot.take_over(&base.data);
        } else {
            self.contacts.forward_through(now, leader, &mut base.endpoint);
            self.depot.follow(leader);
        }
        base.events.push(Event::LeaderChanged(leader.into()));
        base.timers.wake(now);
    }

    fn namesake(&mut self, now: Time, user_id: u64, endpoint: &Endpoint) -> Namesake {
        if !self.door.is_host() || self.roster.in_match() {
            return Namesake::None;
        }
        self.contacts.namesake(now, user_id, &self.roster, endpoint)
    }

    fn expect(&mut self, now: Time, member: &Member, base: &mut Base) {
        let peer = member.id();
        self.mail.expect(peer, member.seats);
        self.door.handle_address(peer, None);
        if let Some((_, link)) = self.entering.take_if(|(entering, _)| *entering == peer) {
            self.connect(now, peer, link, base);
        } else if self.roster.me() < Some(peer) {
            // Of two guests, the lower dials.
            base.dial(now, peer, self.door.hello(member.seats), vec![Route::Forwarded(peer)]);
        }
    }

    fn connect(&mut self, now: Time, peer: PeerId, link: LinkId, base: &mut Base) {
        self.roster.handle_connected(peer);
        self.contacts.add(now, peer, link);
        let view = self.roster.view();
        if peer == view.leader {
            self.contacts.forward_through(now, peer, &mut base.endpoint);
        }
        // Only a guest that may come to lead has dealings with the others.
        if let Some(listing) = view
            .listing(peer)
            .filter(|_| self.door.is_host() || peer == view.leader || view.rules.migrate_host())
        {
            self.depot.open(peer, listing.member.seats, link, base.config.max_data_size);
        }
        self.mail.open(now, peer, link, &mut base.endpoint);
        self.try_direct_path(now, peer, &mut base.endpoint);
        for answered in [peer].into_iter().chain(std::iter::from_fn(|| self.door.poll_answered())) {
            base.endpoint.handshakes_mut().hang_up(answered);
        }
        base.events.push(Event::PeerConnected(peer.into()));
        base.timers.wake(now);
    }

    fn try_direct_path(&self, now: Time, guest: PeerId, endpoint: &mut Endpoint) {
        let address =
            self.roster.view().listing(guest).and_then(|it| self.door.address_of(&it.member));
        if let Some((link, route)) = self.contacts.link(guest).zip(address) {
            endpoint.introduce(now, link, route);
        }
    }

    fn remove(&mut self, peer: PeerId, reason: EndReason) -> Option<Event> {
        let was_connected = self.contacts.remove(peer);
        let is_deserted =
            self.door.is_host() && self.roster.live().is_empty() && !self.door.expects_callers();
        let is_fatal = is_deserted && self.give_up_for(peer);
        (was_connected && !is_fatal).then_some(Event::PeerLeft {
            peer: peer.into(),
            reason,
            frame: 0,
        })
    }

    /// Guests that have lost each other with the host who forwarded for them blame that.
    fn true_cause(&self, now: Time, ending: Ending, endpoint: &Endpoint) -> Ending {
        let silent = |(peer, _): &(PeerId, LinkId)| {
            self.contacts.drop_reason(now, *peer, endpoint).is_some()
        };
        let lost_directly = self
            .contacts
            .live()
            .filter(silent)
            .filter(|(_, link)| !endpoint.link(*link).quality().forwarded);
        let lost_directly: Peers = lost_directly.map(|(peer, _)| peer).collect();
        let host = self.contacts.last_forwarder();
        match self.roster.ending_of(host) {
            _ if ending.reason != EndReason::NoMajority => ending,
            Some(hosts) if !self.contacts.stranded(now, endpoint).is_empty() => hosts,
            None if lost_directly == Peers::one(host)
                && self.contacts.live().filter(silent).count() > 1 =>
            {
                Ending::new(
                    self.contacts.drop_reason(now, host, endpoint).unwrap_or(ending.reason),
                    host,
                )
            }
            _ => ending,
        }
    }

    /// Ends with the reason that a peer went, if it has.
    fn give_up_for(&mut self, peer: PeerId) -> bool {
        self.roster.ending_of(peer).map(|ending| self.roster.give_up(ending)).is_some()
    }
}
