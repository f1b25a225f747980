//! The peers that a player plays with: it joins the roster to the door, and both to the links.

use super::complaints::Complaints;
use super::contacts::{Bulletin, Contacts};
use super::depot::Depot;
use super::door::{Admission, Door, House, Namesake, Seating};
use super::mail::Mail;
use super::{Base, Received, Sent};
use crate::config::Config;
use crate::data::Refusal;
use crate::endpoint::{Caller, Candidate, Endpoint, LinkId, Verdict};
use crate::error::Error;
use crate::event::{EndReason, Ending, Event, Mismatch, NoRoom};
use crate::ids::{PeerId, Peers, Seat, Seats};
use crate::link::MAX_FORWARDED_SIZE;
use crate::roster::{Change, Message, Roster};
use crate::stats::PlayerStats;
use crate::units::Time;
use crate::wire::control::Control;
use crate::wire::payload::Errand;
use crate::wire::roster::Member;
use crate::wire::{Malformed, Route};

/// Who has come in.
pub enum Newcomer {
    Spectator(LinkId),
    /// The host, which has given us our seats if we had none.
    Host,
    Guest,
}

pub struct Party {
    door: Door,
    complaints: Complaints,
    roster: Roster,
    contacts: Contacts,
    mail: Mail,
    depot: Depot,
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
    pub fn open(&mut self, now: Time, wanted: u8) {
        self.door.open(wanted);
        if self.door.is_host() {
            self.roster.found(now, self.door.me());
        }
    }

    pub fn dial(&mut self, now: Time, seats: Seats, routes: Vec<Route>, base: &mut Base) {
        if let Some(peer) = self.door.locate(seats, &routes) {
            base.dial(now, peer, self.door.hello(seats), routes);
        }
    }

    /// Before the host has let us in: takes on its settings, and calls again.
    pub fn reconfigure(&mut self, base: &mut Base) {
        let hello = self.door.reconfigure(&base.config, Seats::one(Seat::HOSTS));
        base.endpoint.handshakes_mut().redial(PeerId::HOST, hello);
        self.roster =
            Roster::new(Seats::first(base.config.player_count), self.roster.our_vote().ready);
    }

    pub fn allow_empty_seats(&mut self) {
        self.door.allow_empty_seats(true);
    }

    /// The guest that holds a seat. In a match it may have been cut already.
    pub fn guest_at(&self, seat: Seat) -> Option<PeerId> {
        let mut listings = self.roster.view().listings.iter().flatten();
        let peer = listings.find(|listing| listing.member.seats.contains(seat))?.member.id();
        (peer != PeerId::HOST && (self.contacts.knows(peer) || self.roster.in_match()))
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
        let theirs = self.contacts.link(peer).and_then(|link| endpoint.card_of(link));
        let card = if stats.local { endpoint.own_card() } else { theirs };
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
            nat: card.map(|card| card.nat).unwrap_or_default(),
            round_trip: quality.round_trip.into(),
            jitter: quality.jitter.into(),
            loss_percent: quality.loss_percent,
            match_data_done: self.depot.progress_of(peer),
            ..*stats
        };
        (!stats.local).then_some(peer)
    }

    pub fn handle_caller(
        &mut self,
        now: Time,
        caller: Caller,
        spectator_room: Result<(), NoRoom>,
        base: &mut Base,
    ) {
        let (hello, route) = (*caller.hello(), caller.route());
        let user_id = if hello.is_spectators() { 0 } else { hello.from.user_id };
        let namesake = self.namesake(now, user_id, &base.endpoint);
        let house = House { roster: &self.roster, spectator_room, namesake };
        let rivals =
            base.endpoint.handshakes().welcomed().filter(|it| it.token != hello.from.token);
        let verdict =
            self.door.vet(&hello, route, rivals.flat_map(|it| it.seats.iter()).collect(), &house);
        base.endpoint.answer(now, caller, verdict);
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
        candidate: Candidate,
        spectator_room: Result<(), NoRoom>,
        base: &mut Base,
    ) -> Option<Newcomer> {
        let (peer, dialled) = (*candidate.peer(), candidate.dialled().is_some());
        let namesake = self.namesake(now, peer.user_id, &base.endpoint);
        let house = House { roster: &self.roster, spectator_room, namesake };
        let admission = self.door.admit(&peer, candidate.route(), dialled, &house)?;
        let link = base.endpoint.open_link(now, candidate);
        Some(match admission {
            Admission::Spectator => Newcomer::Spectator(link),
            Admission::Guest(guest, replaced) => {
                self.roster.admit(now, guest, replaced);
                self.entering = Some((guest.id(), link));
                Newcomer::Guest
            }
            Admission::Host(host) => {
                self.depot.take_seats(self.door.local());
                self.roster.enter(now, self.door.me(), host);
                self.entering = Some((host.id(), link));
                Newcomer::Host
            }
            Admission::Fellow(guest) => {
                self.connect(now, guest, link, base);
                Newcomer::Guest
            }
        })
    }

    /// A payload has come from a member.
    pub fn hear(&mut self, peer: PeerId, base: &mut Base) {
        base.events.push_any(self.contacts.hear(peer));
    }

    /// Any message but a wish, which is for delay control.
    pub fn handle_control(
        &mut self,
        now: Time,
        peer: PeerId,
        message: &Control<'_>,
        endpoint: &mut Endpoint,
    ) -> Result<(), Malformed> {
        match *message {
            Control::Goodbye(goodbye) => {
                self.contacts.handle_goodbye(peer, goodbye);
                self.roster.handle_goodbye(peer, goodbye.ending);
            }
            _ if self.contacts.link(peer).is_none() => {}
            Control::Message(message) => self.mail.handle_message(peer, message)?,
            Control::Credit(read) => self.mail.handle_credit(peer, read),
            Control::Expel(reason) => self.roster.handle_expel(peer, reason),
            Control::Vote(vote) => self.roster.handle_message(now, peer, &Message::Vote(vote))?,
            Control::View(view, _) => {
                self.roster.handle_message(now, peer, &Message::View(view))?
            }
            Control::Address(token, route) if peer == PeerId::HOST => {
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
            Control::Delivering | Control::Address(..) | Control::Watch(_) | Control::Wish(_) => {
                return Err(Malformed);
            }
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
        if !self.door.is_host() || datagram.len() > MAX_FORWARDED_SIZE {
            return Err(Malformed);
        } else if let Some(link) = self.contacts.link(to) {
            endpoint.send_errand(now, link, &Errand::Forward { peer: from, datagram });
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
        let (match_number, mut aggrieved) = (self.roster.view().match_number, false);
        for (peer, _) in self.contacts.live() {
            if self.contacts.is_drained(now, peer, (match_number, received_of(peer)), endpoint) {
                self.roster.handle_drained(peer);
            }
            let impatience = kept_waiting.contains(peer).then_some(why);
            let grievance = self.contacts.grievance(now, peer, endpoint).or(impatience);
            self.roster.accuse(peer, grievance);
            aggrieved |= grievance.is_some();
        }
        let stranded = if aggrieved { self.contacts.stranded(now, endpoint) } else { Peers::NONE };
        if !stranded.is_empty() && self.roster.is_outnumbered_without(stranded) {
            self.give_up_for(PeerId::HOST);
        }
        aggrieved
    }

    /// The roster's next change, once the door and the links have followed it.
    pub fn poll_change(&mut self, now: Time, base: &mut Base) -> Option<Change> {
        let change = self.roster.poll_change(now)?;
        match change {
            Change::Joined(member) => self.expect(now, &member, base),
            Change::Ready(peer) => base.events.push(Event::PeerReady(peer.into())),
            Change::Sealed(peer, reason) => {
                base.endpoint.handshakes_mut().hang_up(peer);
                self.contacts.seal(now, peer, reason, &mut base.endpoint);
                self.mail.close(peer);
                self.depot.close(peer);
                base.timers.wake(now);
            }
            Change::Cut(peer, _) => _ = self.contacts.remove(peer),
            Change::Removed(peer, reason) => base.events.push_any(self.remove(peer, reason)),
            Change::Started(_) => {
                self.contacts.forget_acks();
                self.door.allow_empty_seats(false);
                self.roster.set_ready(base.config.auto_ready);
            }
            // A rematch takes the host.
            Change::Closed => _ = self.give_up_for(PeerId::HOST),
            Change::Out(ending) => {
                return Some(Change::Out(self.true_cause(now, ending, &base.endpoint)));
            }
        }
        Some(change)
    }

    /// Queues what the members have yet to be told.
    pub fn tell(&mut self, now: Time, bulletin: &Bulletin<'_>, endpoint: &mut Endpoint) {
        if self.roster.view().epoch > 0 {
            self.mail.know_everyone();
        }
        self.contacts.tell(now, bulletin, &mut self.roster, endpoint);
        self.mail.send_credit(now, endpoint);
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
            self.depot.open(peer, member.seats, link, base.config.max_data_size);
        } else if self.roster.me() < Some(peer) {
            // Of two guests, the lower dials.
            base.dial(now, peer, self.door.hello(member.seats), vec![Route::Forwarded(peer)]);
        }
    }

    fn connect(&mut self, now: Time, peer: PeerId, link: LinkId, base: &mut Base) {
        self.roster.handle_connected(peer);
        self.contacts.add(now, peer, link, &mut base.endpoint);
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
            endpoint.link_mut(link).paths().name(now, route);
            endpoint.swap_cards(link);
        }
    }

    fn remove(&mut self, peer: PeerId, reason: EndReason) -> Option<Event> {
        let was_connected = self.contacts.remove(peer);
        let is_deserted =
            self.door.is_host() && self.roster.live().is_empty() && !self.door.expects_callers();
        let is_fatal = (peer == PeerId::HOST || is_deserted) && self.give_up_for(peer);
        (was_connected && !is_fatal).then_some(Event::PeerLeft {
            peer: peer.into(),
            reason,
            frame: 0,
        })
    }

    /// Guests that have lost each other with the host who forwarded for them blame that.
    fn true_cause(&self, now: Time, ending: Ending, endpoint: &Endpoint) -> Ending {
        let silent =
            |(peer, _): &(PeerId, LinkId)| self.contacts.grievance(now, *peer, endpoint).is_some();
        let lost_directly = self
            .contacts
            .live()
            .filter(silent)
            .filter(|(_, link)| !endpoint.link(*link).quality().forwarded);
        let lost_directly: Peers = lost_directly.map(|(peer, _)| peer).collect();
        match self.roster.ending_of(PeerId::HOST) {
            _ if ending.reason != EndReason::NoMajority => ending,
            Some(hosts) if !self.contacts.stranded(now, endpoint).is_empty() => hosts,
            None if lost_directly == Peers::one(PeerId::HOST)
                && self.contacts.live().filter(silent).count() > 1 =>
            {
                Ending::new(
                    self.contacts.grievance(now, PeerId::HOST, endpoint).unwrap_or(ending.reason),
                    PeerId::HOST,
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
