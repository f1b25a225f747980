//! What the door has to know of the rest of the session, and what follows from it for a caller that
//! comes to a match under way.

use super::bans::Bans;
use crate::api::event::{Denial, EndReason};
use crate::api::rules::Rule;
use crate::common::ids::{PeerId, Seats};
use crate::format::wire::Route;
use crate::format::wire::roster::{Member, MemberEntry};
use crate::format::wire::ticket::Claim;
use crate::net::endpoint::Verdict;
use crate::net::endpoint::keys::token_of;
use crate::session::mesh::roster::Roster;

/// A member that has a caller's user id.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Namesake {
    /// There is none, or it is alive.
    None,
    /// It is too early to tell whether the caller is its next self.
    Unsure,
    Silent(Member),
}

/// What there is for one caller, besides seats.
#[derive(Clone, Copy)]
pub struct Room {
    pub to_watch: Result<(), Denial>,
    /// Whether it could catch up with the match.
    pub to_join: Result<(), Denial>,
    /// The seats of joiners that wait for their turn.
    pub promised: Seats,
}

pub struct House<'a> {
    pub roster: &'a Roster,
    pub bans: &'a Bans,
    pub room: Room,
    pub namesake: Namesake,
    /// Our way to each member.
    pub route_to: &'a dyn Fn(PeerId) -> Option<Route>,
}

impl House<'_> {
    /// Whose seats it opens.
    pub fn check_ticket(&self, claim: &Claim) -> Result<PeerId, Denial> {
        let token = token_of(&claim.secret);
        let peer = self.roster.check_ticket(claim, token)?;
        if self.bans.bars_ticket(token) { Err(Denial::Kicked) } else { Ok(peer) }
    }

    /// What to tell a caller whose ticket is for another peer to take. `None` if it is for us.
    pub fn pass_on(&self, claim: &Claim, insists: bool) -> Option<Verdict> {
        let leader = match self.check_ticket(claim) {
            Err(Denial::ForeignTicket) if insists => None,
            _ if self.roster.is_learner() => None,
            Err(why) => return Some(Verdict::Refuse(why.into())),
            Ok(peer) => self.roster.leader_without(Some(peer)),
        };
        let way = leader.filter(|_| !insists).and_then(self.route_to).filter(Route::is_shareable);
        (leader.is_none() || leader != self.roster.me())
            .then(|| way.map_or(Verdict::Ignore, Verdict::Refer))
    }

    /// Whether a new player may come in now.
    pub fn check_time(&self) -> Result<(), Denial> {
        if !self.roster.in_match() {
            Ok(())
        } else if self.roster.has_rule(Rule::LateJoin) {
            self.room.to_join
        } else {
            Err(Denial::UnderWay)
        }
    }

    /// The seats that a new player cannot have.
    pub fn taken(&self) -> Seats {
        taken(self.roster, self.bans) | self.room.promised
    }

    /// The seats of a silent member that the caller may replace.
    pub fn abandoned(&self) -> Seats {
        match self.namesake {
            Namesake::Silent(member) => member.seats,
            _ => Seats::NONE,
        }
    }
}

/// The members' seats, and those that are kept for the dropped to come back to.
pub fn taken(roster: &Roster, bans: &Bans) -> Seats {
    let has_ticket = |it: &MemberEntry| !it.entering || it.former != 0;
    let is_awaited = |it: &MemberEntry| {
        let is_dropped = !matches!(it.gone, Some(EndReason::Left | EndReason::Kicked));
        roster.in_match()
            && roster.has_rule(Rule::Rejoin)
            && is_dropped
            && has_ticket(it)
            && !bans.bars_ticket(it.member.token)
    };
    let listings = roster.view().listings.iter().flatten();
    listings
        .filter(|it| it.gone.is_none() || it.held || is_awaited(it))
        .fold(Seats::NONE, |seats, it| seats | it.member.seats)
}
