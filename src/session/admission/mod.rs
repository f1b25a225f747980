//! Who is let in, and to which seats. It knows nothing of the topology: the role describes the
//! members to it in a [`AdmissionContext`].

mod bans;
mod dialer;
mod identity;
mod presence;
mod refusal_throttle;
mod rejoin;
mod seat_plan;
#[cfg(test)]
mod tests;
mod ticket_updater;

pub use bans::Bans;
pub use dialer::Dialer;
pub use identity::{Identity, advertise};
pub use presence::{Presence, PresenceCheck, REPLACEABLE_AFTER};
pub use refusal_throttle::RefusalEventThrottle;
pub use rejoin::Rejoin;
pub use seat_plan::{SeatPlan, Seating, nobody_to_kick, only_the_host};
pub use ticket_updater::TicketUpdater;

use crate::api::config::Topology;
use crate::api::event::{Denial, Mismatch, MismatchKind};
use crate::api::rules::{Rule, Rules};
use crate::common::ids::{PeerId, Seat, Seats};
use crate::format::wire::Route;
use crate::format::wire::handshake::{Hello, PeerInfo, SharedSettings};
use crate::format::wire::roster::Member;
use crate::format::wire::ticket::Claim;
use crate::net::endpoint::Verdict;
use crate::net::endpoint::keys::token_of;

/// What the members make of a caller's ticket.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TicketStatus {
    Invalid(Denial),
    /// Another peer admits its holder. That one is at this route, if we know of one.
    ForAnother(Option<Route>),
    /// We admit its holder, unless its old session is still there.
    ForUs(Presence),
}

/// What admission has to know of the members, for one caller.
#[derive(Clone, Copy)]
pub struct AdmissionContext {
    pub is_host: bool,
    /// The host's rules. `None` until we have been admitted ourselves.
    pub rules: Option<Rules>,
    pub in_match: bool,
    /// The seats that a new player cannot have.
    pub taken: Seats,
    /// The free seats that a dropped player could still come back to.
    pub unreserved: Seats,
    /// A member that has the caller's user id, and that we have not just heard.
    pub same_user: Option<(Member, Presence)>,
    pub ticket: Option<TicketStatus>,
    /// For a forwarded call: the member that the host has listed there, if it has yet to connect.
    pub expected: Option<Member>,
    /// Whether the caller could watch, and whether it could catch up with the match.
    pub can_watch: Result<(), Denial>,
    pub can_catch_up: Result<(), Denial>,
}

/// Who it is that has completed a handshake.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Admitted {
    Spectator,
    /// On the host, between matches: a new member, and the silent one that it replaces.
    Guest(Member, Option<PeerId>),
    /// On the host, in a match: a new player, or one with a good ticket.
    Joiner(Member),
    /// On a guest: the host, which lets us have these seats. A hub may have none of its own.
    Host(Member, Seats),
    /// On a guest: another guest, which the host has listed.
    OtherGuest(PeerId),
}

/// Accepts or rejects one incoming connection. It changes nothing.
pub struct Admission<'a> {
    pub us: Identity<'a>,
    pub dialer: &'a Dialer,
    pub bans: &'a Bans,
    pub context: AdmissionContext,
}

impl Admission<'_> {
    /// Decides about a hello. `offered` are the seats that other callers have been welcomed to.
    pub fn vet(&self, hello: &Hello, route: Route, offered: Seats) -> Verdict {
        match hello.from.ticket.map(|claim| self.ticket_status(&claim)) {
            Some(TicketStatus::Invalid(Denial::ForeignTicket) | TicketStatus::ForAnother(_))
                if hello.insists =>
            {
                return Verdict::Ignore;
            }
            Some(TicketStatus::Invalid(why)) => return Verdict::Refuse(why.into()),
            Some(TicketStatus::ForAnother(leader)) => {
                return leader.filter(Route::is_shareable).map_or(Verdict::Ignore, Verdict::Refer);
            }
            Some(TicketStatus::ForUs(Presence::Unknown)) => return Verdict::Ignore,
            Some(TicketStatus::ForUs(Presence::Heard)) => {
                return Verdict::Refuse(Denial::TicketInUse.into());
            }
            Some(TicketStatus::ForUs(Presence::Silent)) | None => {}
        }
        let terms = SharedSettings::of(self.us.config);
        match self.seats_for(hello, route, offered) {
            Err(_) if self.us.can_be_followed_by(hello) && hello.terms != terms => {
                Verdict::Advise(terms)
            }
            _ if matches!(self.context.same_user, Some((_, Presence::Unknown))) => Verdict::Ignore,
            // Its hello may have overtaken the message that lists it.
            Err(_) if route.is_forwarded() => Verdict::Ignore,
            Err(why) => Verdict::Refuse(why),
            Ok(seats) => match self.dialer.target_for(seats) {
                Some((peer, _)) if self.context.is_host && !self.context.in_match => {
                    Verdict::CallBack(peer)
                }
                _ => Verdict::Accept(self.us.introduce(seats)),
            },
        }
    }

    /// Decides about a completed handshake. It checks again what `vet` did, since another caller may
    /// have been quicker. `dialled` says that the call was ours.
    pub fn admit(&self, peer: &PeerInfo, route: Route, dialled: bool) -> Option<Admitted> {
        let (context, plan) = (&self.context, self.us.plan);
        let member = Member { seats: peer.seats, token: peer.token, user_id: peer.user_id };
        let is_seatless_hub =
            peer.id() == Some(PeerId::HUB) && self.us.config.topology != Topology::Mesh;
        if !plan.all().covers(peer.seats) {
            return None;
        } else if is_seatless_hub && dialled && !context.is_host {
            return self.admit_host(member, peer.your_seats);
        } else if peer.seats.is_empty() {
            let may_watch = !dialled && self.check_spectator(route).is_ok();
            return may_watch.then_some(Admitted::Spectator);
        }
        if let Some(claim) = peer.ticket.filter(|_| !dialled) {
            let is_ours = matches!(self.ticket_status(&claim), TicketStatus::ForUs(_));
            return match self.check_rejoin() {
                Ok(()) if is_ours && context.in_match => Some(Admitted::Joiner(member)),
                Ok(()) if is_ours && context.is_host => {
                    Some(Admitted::Guest(member, Some(member.id())))
                }
                _ => None,
            };
        }
        // Whoever answers our own call is the one that the seats were reserved for.
        let named = self.dialer.target_for(peer.seats).and_then(|(_, route)| route);
        let is_free = match self.check_free(peer.seats, named.filter(|_| dialled).unwrap_or(route))
        {
            // A room or an invite leads to routes that the game never named.
            Err(Denial::OtherAddress) => dialled,
            checked => checked.is_ok(),
        };
        if !is_free || !self.may_connect_to(peer, route, dialled) {
            return None;
        }
        if let Route::Forwarded(guest) = route {
            Some(Admitted::OtherGuest(guest))
        } else if context.is_host && context.in_match {
            Some(Admitted::Joiner(member))
        } else if context.is_host {
            Some(Admitted::Guest(member, self.replaceable().map(|old| old.id())))
        } else if plan.local().is_empty() {
            self.admit_host(member, peer.your_seats)
        } else {
            Some(Admitted::Host(member, plan.local()))
        }
    }

    /// The host that we have asked for seats gives us these.
    fn admit_host(&self, host: Member, given: Seats) -> Option<Admitted> {
        let plan = self.us.plan;
        let fits = plan.all().without(host.seats).covers(given)
            && given.len() as u32 == plan.own_count()
            && given.covers(plan.local());
        fits.then_some(Admitted::Host(host, given))
    }

    fn ticket_status(&self, claim: &Claim) -> TicketStatus {
        match self.context.ticket.expect("the context covers the caller's ticket") {
            invalid @ TicketStatus::Invalid(_) => invalid,
            _ if self.bans.bars_ticket(token_of(&claim.secret)) => {
                TicketStatus::Invalid(Denial::Kicked)
            }
            status => status,
        }
    }

    fn seats_for(&self, hello: &Hello, route: Route, offered: Seats) -> Result<Seats, Mismatch> {
        let (caller, plan) = (hello.from, self.us.plan);
        SharedSettings::of(self.us.config).check(&hello.terms)?;
        if caller.ticket.is_none()
            && !route.is_forwarded()
            && self.bans.bars_caller(caller.user_id, &route)
        {
            return Err(Denial::Kicked.into());
        }
        if hello.is_from_spectator() {
            self.check_spectator(route)?;
            return Ok(Seats::NONE);
        }
        match self.context.rules {
            Some(hosts) => hosts.check_asked_for(caller.rules)?,
            // Until we have been admitted, only the host calls us.
            None => caller.rules.check_asked_for(Rules::of(self.us.config))?,
        }
        if let Some(claim) = caller.ticket {
            self.check_rejoin()?;
            return Ok(claim.seats);
        }
        // A hub's guests each have a delay of their own.
        if !route.is_forwarded() && self.us.config.topology == Topology::Mesh {
            self.us.delay_limits.check(hello.delay_limits)?;
        }
        if !plan.all().without(plan.local()).covers(caller.seats)
            || !plan.local().covers(caller.your_seats)
            || !self.may_connect_to(&caller, route, false)
        {
            let [ours, theirs] = [plan.local(), caller.seats].map(|seats| seats.bits().into());
            return Err(Mismatch::new(MismatchKind::Seats, ours, theirs));
        }
        let seats = if caller.seats.is_empty() {
            self.choose_seats(hello.wanted_seats.into(), offered)
        } else {
            caller.seats
        };
        self.check_free(seats, route)?;
        Ok(seats)
    }

    fn check_spectator(&self, route: Route) -> Result<(), Denial> {
        let plays = self.context.is_host || !self.us.plan.local().is_empty();
        let may_serve = plays && !route.is_forwarded();
        if may_serve { self.context.can_watch } else { Err(Denial::NoSpectators) }
    }

    fn check_rejoin(&self) -> Result<(), Denial> {
        match self.context.can_catch_up {
            // No frames are being played, so there is nothing to catch up with.
            Err(Denial::UnderWay) => Ok(()),
            checked => checked,
        }
    }

    /// Anyone may call the host. A guest connects to the host, and through it to the guests that it
    /// lists. Whoever answers a guest's call is the host, or has taken over.
    fn may_connect_to(&self, peer: &PeerInfo, route: Route, dialled: bool) -> bool {
        if route.is_forwarded() {
            let member = Member { seats: peer.seats, token: peer.token, user_id: peer.user_id };
            return self.context.expected == Some(member);
        }
        self.context.is_host
            || peer.seats.contains(Seat::HOSTS)
            || dialled && self.context.rules.is_none()
    }

    fn check_free(&self, seats: Seats, route: Route) -> Result<(), Denial> {
        let context = &self.context;
        if route.is_forwarded() {
            return Ok(());
        }
        // A seat that was given an address is kept for it. A key vouches for a caller as well, except
        // on a platform, whose routes name users and never change.
        let is_reserved = !self.replaceable_seats().covers(seats)
            && self.dialer.is_reserved_for_another(seats, &route);
        let is_external = matches!(route, Route::External(_));
        let is_free = !seats.is_empty() && self.free_seats().covers(seats);
        if is_reserved && is_free && !is_external && self.us.config.key.is_none() {
            return Err(Denial::OtherAddress);
        }
        if context.in_match {
            let allows_late_join = context.rules.is_some_and(|rules| rules.has(Rule::LateJoin));
            if allows_late_join { context.can_catch_up? } else { Err(Denial::UnderWay)? }
        }
        // A guest has one host, though seat 0 may be empty by now.
        let admits = context.is_host || context.rules.is_none();
        if admits && is_free && !(is_reserved && is_external) { Ok(()) } else { Err(Denial::Taken) }
    }

    /// The silent member that the caller replaces, as the same user's new session.
    fn replaceable(&self) -> Option<Member> {
        let (member, presence) = self.context.same_user?;
        (presence == Presence::Silent).then_some(member)
    }

    fn replaceable_seats(&self) -> Seats {
        self.replaceable().map_or(Seats::NONE, |member| member.seats)
    }

    fn free_seats(&self) -> Seats {
        let plan = self.us.plan;
        plan.all().without(plan.local() | self.context.taken) | self.replaceable_seats()
    }

    /// `count` open seats, or none. The user's old seats come first. Those on offer to another caller
    /// come last, since that caller may be no more than a replayed hello, and so do a dropped player's.
    fn choose_seats(&self, count: usize, offered: Seats) -> Seats {
        let free = self.free_seats() & self.us.plan.open();
        let old = free & self.replaceable_seats();
        let offered = offered | self.context.unreserved;
        let in_order = [old, free.without(old | offered), free.without(old) & offered];
        let seats: Seats = in_order.into_iter().flat_map(Seats::iter).take(count).collect();
        if seats.len() == count { seats } else { Seats::NONE }
    }
}
