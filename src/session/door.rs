//! The seats as the game has laid them out: whom to dial, who is let in, and to which of them.

#[cfg(test)]
mod tests;

use super::comeback::Comeback;
use super::vetting::{House, Namesake};
use crate::api::config::{Config, within};
use crate::api::error::{Cause, Error};
use crate::api::event::{Denial, EndReason, Ending, Mismatch, MismatchKind};
use crate::api::rules::Rules;
use crate::common::ids::{PeerId, Seat, Seats};
use crate::common::table::Table;
use crate::common::units::{MAX_PLAYERS, Micros};
use crate::format::wire::Route;
use crate::format::wire::handshake::{DelayLimits, Hello, Introduction, Terms};
use crate::format::wire::roster::Member;
use crate::net::endpoint::Verdict;
use crate::session::mesh::roster::{Roster, Standing};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Seating {
    Local,
    /// For a peer that knows its seat, and without which no match starts.
    Remote,
    /// For whoever joins.
    Open,
}

/// Who it is that has completed a handshake.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Admission {
    Spectator,
    /// On the host: a new member, and the silent one that it replaces.
    Guest(Member, Option<PeerId>),
    /// On a guest: the host, which lets us in.
    Host(Member),
    /// On a guest: another that the roster lists.
    PeerState(PeerId),
    /// On the leader, in a match: a new player, or one with a good ticket.
    Joiner(Member),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Response {
    None,
    /// We have refused its own call, which explains its silence better than a timeout.
    WeRefused(Mismatch),
    RefusedUs,
}

struct Dialled {
    seats: Seats,
    routes: Vec<Route>,
    response: Response,
}

pub struct Door {
    terms: Terms,
    token: u64,
    user_id: u64,
    rules: Rules,
    takes_snapshots: bool,
    hides_address: bool,
    /// Callers have shown that they hold the game's key.
    has_key: bool,
    delay_limits: DelayLimits,
    /// The seats that the game has given an address or a route for.
    reserved: Vec<(Seats, Vec<Route>)>,
    all: Seats,
    local: Seats,
    /// We have added seat 0, or have taken over from whoever had.
    is_host: bool,
    comeback: Option<Comeback>,
    /// The seats without which we are not connected.
    awaited: Seats,
    /// The seats for whoever joins, taken or not.
    open: Seats,
    /// How many of the host's open seats we ask for.
    wanted: u8,
    /// Whether we would take the host's settings.
    follows: bool,
    /// The host has said so, for the next match.
    empty_seats_allowed: bool,
    dialled: Table<PeerId, Dialled>,
    /// On a guest: where the game says that other guests may be reached.
    named: Vec<(Seats, Route)>,
    /// Where the host reaches them.
    shared: Table<PeerId, Route>,
    connect_timeout: Micros,
    listen_timeout: Micros,
}

impl Door {
    pub fn new(config: &Config, token: u64) -> Self {
        Self {
            terms: Terms::of(config),
            token,
            user_id: config.user_id,
            rules: Rules::of(config),
            takes_snapshots: config.snapshots,
            hides_address: !config.share_addresses,
            has_key: config.key.is_some(),
            delay_limits: DelayLimits::default(),
            reserved: Vec::new(),
            all: Seats::first(config.player_count),
            local: Seats::NONE,
            is_host: false,
            comeback: None,
            awaited: Seats::NONE,
            open: Seats::NONE,
            wanted: 0,
            follows: config.follow_host,
            empty_seats_allowed: false,
            dialled: Table::new(),
            named: Vec::new(),
            shared: Table::new(),
            connect_timeout: Micros::limit(config.connect_timeout),
            listen_timeout: Micros::limit(config.listen_timeout),
        }
    }

    pub fn set_delay_limits(&mut self, limits: DelayLimits) {
        self.delay_limits = limits;
    }

    pub fn local(&self) -> Seats {
        self.local
    }

    /// Once we hold a seat.
    pub fn me(&self) -> Member {
        Member { seats: self.local, token: self.token, user_id: self.user_id }
    }

    pub fn is_host(&self) -> bool {
        self.is_host
    }

    /// We are the host from now on, and every seat but ours is for whoever joins.
    pub fn take_over(&mut self) {
        (self.is_host, self.open, self.awaited) = (true, self.all.without(self.local), Seats::NONE);
        self.reserved.clear();
    }

    /// We call with a ticket.
    pub fn come_back(&mut self, comeback: Comeback) {
        self.comeback = Some(comeback);
    }

    pub fn is_coming_back(&self) -> bool {
        self.comeback.is_some()
    }

    /// How many seats we have, or else have asked for.
    pub fn seat_count(&self) -> u32 {
        if self.local.is_empty() { self.wanted.into() } else { self.local.len() as u32 }
    }

    /// Until we are let in.
    pub fn comeback(&mut self) -> Option<&mut Comeback> {
        self.comeback.as_mut()
    }

    pub fn is_offline(&self) -> bool {
        self.local == self.all
    }

    pub fn awaits_anyone(&self) -> bool {
        !self.awaited.is_empty()
    }

    /// Whether a host that is left alone has cause to stay.
    pub fn expects_callers(&self) -> bool {
        !(self.awaited | self.open).is_empty()
    }

    pub fn add_player(&mut self, seat: Seat, seating: Seating) -> Result<(), Error> {
        if self.added().contains(seat) {
            return Err(Error(Cause::SeatTaken(seat.into())));
        }
        match seating {
            Seating::Local => self.local.insert(seat),
            Seating::Remote => self.awaited.insert(seat),
            Seating::Open if seat == Seat::HOSTS => {
                return Err(Error::argument("seat 0 is the host's own; add it as a local player"));
            }
            Seating::Open => self.open.insert(seat),
        }
        self.is_host = self.local.contains(Seat::HOSTS);
        Ok(())
    }

    fn added(&self) -> Seats {
        self.local | self.awaited | self.open
    }

    /// For connecting with the seats as they were added.
    pub fn check_complete(&self) -> Result<(), Error> {
        if let Some(seat) = self.all.without(self.added()).lowest() {
            Err(Error(Cause::SeatMissing(seat.into())))
        } else if self.local.is_empty() {
            Err(Error::state("no player is local; add at least one local player"))
        } else if self.open.is_empty() || self.is_host() {
            Ok(())
        } else {
            Err(only_the_host())
        }
    }

    /// For asking a host for this many seats, or with `None` for watching.
    pub fn check_visit(&self, seats: Option<u32>) -> Result<(), Error> {
        if !self.added().is_empty() {
            return Err(Error::state("players were added; to join or spectate, add none"));
        }
        let most = if self.follows { MAX_PLAYERS } else { self.all.len() as u32 } - 1;
        seats.map_or(Ok(()), |seats| within("the number of seats to ask for", seats, 1, most))
    }

    /// A guest needs only the host, who introduces the rest.
    pub fn open(&mut self, wanted: u8) {
        self.wanted = wanted;
        if !self.is_host() {
            self.awaited = Seats::one(Seat::HOSTS);
        }
    }

    /// The game says where the holder of `seats` is. Returns whom to dial there, if anyone.
    pub fn locate(&mut self, seats: Seats, routes: &[Route]) -> Option<PeerId> {
        if !(self.local | seats).contains(Seat::HOSTS) {
            // Guests meet through the host, and then try this way too.
            self.named.extend(routes.first().map(|route| (seats, *route)));
            return None;
        }
        let peer = seats.holder().filter(|_| self.awaited.overlaps(seats))?;
        self.reserved.retain(|(known, _)| *known != seats);
        self.reserved.push((seats, routes.into()));
        self.dialled
            .insert(peer, Dialled { seats, routes: routes.into(), response: Response::None });
        Some(peer)
    }

    pub fn hello(&self, your_seats: Seats) -> Hello {
        let wanted_seats = if self.local.is_empty() { self.wanted } else { 0 };
        let follows = self.may_follow();
        let insists = self.comeback.as_ref().is_some_and(Comeback::insists);
        let ticket = self.comeback.as_ref().map(|comeback| comeback.claim);
        let from = Introduction { ticket, ..self.introduce(your_seats) };
        Hello {
            from,
            wanted_seats,
            follows,
            insists,
            delay_limits: self.delay_limits,
            terms: self.terms,
        }
    }

    /// A peer that has laid out seats of its own depends on their number.
    fn may_follow(&self) -> bool {
        self.follows && self.local.is_empty()
    }

    /// Takes on the host's settings, and returns the hello that has them.
    pub fn reconfigure(&mut self, config: &Config, your_seats: Seats) -> Hello {
        (self.terms, self.all) = (Terms::of(config), Seats::first(config.player_count));
        self.hello(your_seats)
    }

    /// The open seats that nobody has taken.
    pub fn vacancies(&self, taken: Seats) -> Seats {
        self.open.without(taken)
    }

    fn introduce(&self, your_seats: Seats) -> Introduction {
        let Self { token, user_id, rules, takes_snapshots, .. } = *self;
        Introduction {
            token,
            seats: self.local,
            your_seats,
            user_id,
            rules,
            takes_snapshots,
            hides_address: self.hides_address,
            ticket: None,
        }
    }

    pub fn awaits(&self, seats: Seats) -> bool {
        self.awaited.overlaps(seats)
    }

    /// The peer that we dial there, unless its refusal has shown that we can wait for another.
    pub fn dialled_at(&self, route: &Route) -> Option<PeerId> {
        self.unanswered().find(|(_, it)| it.routes.contains(route)).map(|(peer, _)| peer)
    }

    /// Those whose silence ends the session. One that is there, but has other settings, may be
    /// started again with the right ones, so the listen timeout holds for it.
    fn unanswered(&self) -> impl Iterator<Item = (PeerId, &Dialled)> {
        self.dialled
            .iter()
            .filter(|(peer, it)| it.response == Response::None || self.depends_on(*peer))
    }

    pub fn handle_address(&mut self, peer: PeerId, route: Option<Route>) {
        self.shared.remove(peer);
        route.into_iter().for_each(|route| self.shared.insert(peer, route));
    }

    /// Where another guest may be reached directly. The game's word goes before the host's.
    pub fn address_of(&self, guest: &Member) -> Option<Route> {
        let named = self.named.iter().find(|(seats, _)| seats.overlaps(guest.seats));
        named.map(|(_, route)| route).or(self.shared.get(guest.id())).copied()
    }

    pub fn note_we_refused(&mut self, route: &Route, why: Mismatch) {
        for dialled in self.dialled.values_mut().filter(|it| it.routes.contains(route)) {
            if dialled.response != Response::RefusedUs {
                dialled.response = Response::WeRefused(why);
            }
        }
    }

    /// Whether there is no match to be had without this peer, which we dial.
    pub fn depends_on(&self, peer: PeerId) -> bool {
        let is_everyone_else = |it: &Dialled| it.seats | self.local == self.all;
        self.dialled.get(peer).is_some_and(|it| peer == PeerId::HOST || is_everyone_else(it))
    }

    /// Returns where it was dialled, if this is the first time that it refuses us.
    pub fn note_refused_us(&mut self, peer: PeerId) -> Option<Route> {
        let dialled = self.dialled.get_mut(peer)?;
        let before = std::mem::replace(&mut dialled.response, Response::RefusedUs);
        dialled.routes.first().copied().filter(|_| before != Response::RefusedUs)
    }

    /// Why to give up connecting, after `waited`.
    pub fn check_patience(&self, waited: Micros) -> Option<(Ending, Option<Mismatch>)> {
        let no_answer = |peer| (Ending::new(EndReason::NoAnswer, peer), None);
        match self.unanswered().next() {
            Some(_) if waited < self.connect_timeout => None,
            Some((peer, Dialled { response: Response::WeRefused(why), .. })) => {
                Some((Ending::new(EndReason::Refused, peer), Some(*why)))
            }
            Some((peer, _)) => Some(no_answer(peer)),
            None => self.awaited.holder().filter(|_| waited >= self.listen_timeout).map(no_answer),
        }
    }

    pub fn allow_empty_seats(&mut self, allow: bool) {
        self.empty_seats_allowed = allow;
    }

    /// Whether everyone is here that the next match has to wait for.
    pub fn is_filled(&self, roster: &Roster) -> bool {
        // A rematch waits for no empty seat, but nor does it start with nobody to play against.
        let (view, taken) = (roster.view(), roster.view().seats());
        let incomplete = view.match_number == 0 && self.is_host() && taken != self.all;
        let alone = taken == self.local && !self.is_offline();
        !(incomplete || alone) || self.empty_seats_allowed
    }

    /// A peer with a seat of its own that has left the lobby, and not come back within `waited`.
    pub fn deserter(&self, roster: &Roster, waited: Micros) -> Option<PeerId> {
        let deserted = self.all.without(roster.view().seats() | self.open);
        deserted.holder().filter(|_| waited >= self.listen_timeout && !self.is_filled(roster))
    }

    /// For a session that takes nobody, so that a caller still learns why.
    pub fn turn_away(&self, hello: &Hello, why: Denial) -> Verdict {
        let why = match hello.from.ticket {
            Some(_) if hello.insists => return Verdict::Ignore,
            Some(_) if why != Denial::Ended => Denial::ForeignTicket,
            _ => why,
        };
        let mismatch = self.terms.check(&hello.terms).err().filter(|_| !self.can_lead(hello));
        Verdict::Refuse(mismatch.unwrap_or(why.into()))
    }

    fn can_lead(&self, hello: &Hello) -> bool {
        hello.follows && hello.terms.can_follow(&self.terms)
    }

    /// `offered` are the seats that other callers have been welcomed to.
    pub fn vet(&self, hello: &Hello, route: Route, offered: Seats, house: &House<'_>) -> Verdict {
        if let Some(verdict) = hello.from.ticket.and_then(|it| house.pass_on(&it, hello.insists)) {
            return verdict;
        }
        match self.seats_for(hello, route, offered, house) {
            Err(_) if self.can_lead(hello) && hello.terms != self.terms => {
                Verdict::Advise(self.terms)
            }
            Ok(_) | Err(_) if house.namesake == Namesake::Unsure => Verdict::Ignore,
            // Its hello may have overtaken the view that lists it.
            Err(_) if route.is_forwarded() => Verdict::Ignore,
            Err(why) => Verdict::Refuse(why),
            Ok(seats) => match self.dialled.iter().find(|(_, it)| it.seats.overlaps(seats)) {
                Some((peer, _)) if self.is_host() && !house.roster.in_match() => {
                    Verdict::CallBack(peer)
                }
                _ => Verdict::Accept(self.introduce(seats)),
            },
        }
    }

    fn seats_for(
        &self,
        hello: &Hello,
        route: Route,
        offered: Seats,
        house: &House<'_>,
    ) -> Result<Seats, Mismatch> {
        self.terms.check(&hello.terms)?;
        let from = hello.from;
        if from.ticket.is_none()
            && !route.is_forwarded()
            && house.bans.bars_caller(from.user_id, &route)
        {
            return Err(Denial::Kicked.into());
        } else if hello.is_spectators() {
            return Ok(self.check_spectator(route, house).map(|()| Seats::NONE)?);
        }
        // Until we are in a roster, only the host calls us.
        let (hosts, guests) = if house.roster.me().is_some() {
            (house.roster.view().rules, from.rules)
        } else {
            (from.rules, self.rules)
        };
        hosts.check_asked_for(guests)?;
        if let Some(claim) = from.ticket {
            return Ok(Self::check_comeback(house).map(|()| claim.seats)?);
        }
        if !route.is_forwarded() {
            self.delay_limits.check(hello.delay_limits)?;
        }
        if !self.all.without(self.local).covers(from.seats)
            || !self.local.covers(from.your_seats)
            || !self.may_meet(&from, route, false, house.roster)
        {
            let [ours, theirs] = [self.local, from.seats].map(|seats| seats.bits().into());
            return Err(Mismatch::new(MismatchKind::Seats, ours, theirs));
        }
        let seats = if from.seats.is_empty() {
            self.offer(hello.wanted_seats.into(), offered, house)
        } else {
            from.seats
        };
        Ok(self.check_free(seats, route, house).map(|()| seats)?)
    }

    fn check_spectator(&self, route: Route, house: &House<'_>) -> Result<(), Denial> {
        let may_serve = !self.local.is_empty() && !route.is_forwarded();
        if may_serve { house.room.to_watch } else { Err(Denial::NoSpectators) }
    }

    /// Where no match is being played, there is no history to catch up with.
    fn check_comeback(house: &House<'_>) -> Result<(), Denial> {
        house.room.to_join.or_else(|why| if why == Denial::UnderWay { Ok(()) } else { Err(why) })
    }

    /// Anyone may call the host. A guest meets the host, and through it those that the roster lists.
    /// Whoever answers its call is the host, or has taken over.
    fn may_meet(&self, peer: &Introduction, route: Route, dialled: bool, roster: &Roster) -> bool {
        let Route::Forwarded(id) = route else {
            return self.is_host
                || peer.seats.contains(Seat::HOSTS)
                || dialled && roster.me().is_none();
        };
        roster.standing(id) == Some(Standing::Joining)
            && roster.view().listing(id).is_some_and(|listing| listing.member == member_of(peer))
    }

    fn check_free(&self, seats: Seats, route: Route, house: &House<'_>) -> Result<(), Denial> {
        if route.is_forwarded() {
            return Ok(());
        }
        // A seat that was given an address is kept for it. A key vouches for a caller as well, except
        // on a platform, whose routes name users and never change.
        let is_reserved = !house.abandoned().covers(seats)
            && self
                .reserved
                .iter()
                .any(|(kept, routes)| kept.overlaps(seats) && !routes.contains(&route));
        let is_external = matches!(route, Route::External(_));
        if is_reserved && !is_external && !self.has_key && self.free(house).covers(seats) {
            return Err(Denial::OtherAddress);
        }
        house.check_time()?;
        // A guest has one host, though seat 0 may be empty by now.
        let has_door = self.is_host || house.roster.me().is_none();
        let is_free = has_door
            && !seats.is_empty()
            && self.free(house).covers(seats)
            && !(is_reserved && is_external);
        if is_free { Ok(()) } else { Err(Denial::Taken) }
    }

    fn free(&self, house: &House<'_>) -> Seats {
        self.all.without(self.local | house.taken()) | house.abandoned()
    }

    /// `count` open seats, or none. A silent self's come first. Those on offer to another caller
    /// come last, since that caller may be no more than a replayed hello.
    fn offer(&self, count: usize, offered: Seats, house: &House<'_>) -> Seats {
        let free = self.free(house) & self.open;
        let own = free & house.abandoned();
        let in_order = [own, free.without(own | offered), free.without(own) & offered];
        let seats: Seats = in_order.into_iter().flat_map(Seats::iter).take(count).collect();
        if seats.len() == count { seats } else { Seats::NONE }
    }

    /// Checks again what `vet` did, since another may have been quicker. `dialled` says that the
    /// call was ours.
    pub fn admit(
        &mut self,
        peer: &Introduction,
        route: Route,
        dialled: bool,
        house: &House<'_>,
    ) -> Option<Admission> {
        if peer.seats.is_empty() {
            return (!dialled && self.check_spectator(route, house).is_ok())
                .then_some(Admission::Spectator);
        } else if let Some(claim) = peer.ticket.filter(|_| !dialled) {
            let is_good =
                house.pass_on(&claim, true).is_none() && Self::check_comeback(house).is_ok();
            let member = member_of(peer);
            return if house.roster.in_match() {
                is_good.then_some(Admission::Joiner(member))
            } else {
                (is_good && self.is_host).then_some(Admission::Guest(member, Some(member.id())))
            };
        }
        // Whoever answers our own call is the one that the seats were kept for.
        let kept_for = self.dialled.values().find(|it| dialled && it.seats.overlaps(peer.seats));
        let way = kept_for.and_then(|it| it.routes.first()).map_or(route, |route| *route);
        let is_free = match self.check_free(peer.seats, way, house) {
            // A room or an invite leads to routes that the game never named.
            Err(Denial::OtherAddress) => dialled,
            checked => checked.is_ok(),
        };
        if !self.may_meet(peer, route, dialled, house.roster) || !is_free {
            return None;
        }
        if self.local.is_empty() {
            let fits = self.all.without(peer.seats).covers(peer.your_seats)
                && peer.your_seats.len() == self.wanted.into();
            self.local = fits.then_some(peer.your_seats)?;
        }
        self.awaited = if self.is_host { self.awaited.without(peer.seats) } else { Seats::NONE };
        self.comeback = None;
        Some(match (route, house.namesake) {
            (Route::Forwarded(id), _) => Admission::PeerState(id),
            _ if !self.is_host() => Admission::Host(member_of(peer)),
            _ if house.roster.in_match() => Admission::Joiner(member_of(peer)),
            (_, Namesake::Silent(old)) => Admission::Guest(member_of(peer), Some(old.id())),
            _ => Admission::Guest(member_of(peer), None),
        })
    }

    /// The next peer that we dial and no longer need to.
    pub fn poll_answered(&mut self) -> Option<PeerId> {
        let awaited = self.awaited;
        let is_answered =
            |it: &Dialled| !awaited.contains(it.seats.lowest().unwrap_or(Seat::HOSTS));
        let (peer, _) = self.dialled.iter().find(|(_, dialled)| is_answered(dialled))?;
        self.dialled.remove(peer).map(|_| peer)
    }
}

pub fn only_the_host() -> Error {
    Error::state("only the host, the peer with seat 0 or the one that has taken over, can do that")
}

fn member_of(peer: &Introduction) -> Member {
    Member { seats: peer.seats, token: peer.token, user_id: peer.user_id }
}
