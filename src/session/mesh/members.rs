//! Which link belongs to which member of the roster, and whether that member is still there.

use crate::Config;
use crate::api::config::DEFAULT_STALL_TIMEOUT;
use crate::api::event::{EndReason, Event};
use crate::common::ids::{PeerId, Peers};
use crate::common::table::Table;
use crate::common::units::{Micros, Time};
use crate::format::wire::Route;
use crate::format::wire::control::Goodbye;
use crate::net::endpoint::{GOODBYE_TIME, LinkId};
use crate::net::link::{LinkStatus, Quality};
use crate::session::admission::{Presence, PresenceCheck, REPLACEABLE_AFTER};

/// How long guests have to find a direct path once the host no longer forwards for them.
const DIRECT_PATH_TIMEOUT: Micros = Micros::from_ms(500);

#[derive(Clone, Copy, PartialEq, Eq)]
enum MemberHealth {
    Fine,
    /// Nothing has come for the interrupt timeout.
    Interrupted,
    /// We take nothing more from it, though the others may.
    Faulty(EndReason),
    /// Its link is retired. It was known to hold this much of our log.
    Fenced {
        acked: u64,
    },
}

struct MemberLink {
    link: LinkId,
    health: MemberHealth,
    connected_at: Time,
    /// When it connected, or was last heard again after an interruption.
    heard_since: Time,
    /// As measured when the link was retired.
    last_quality: Quality,
    /// With when it came.
    goodbye: Option<(Goodbye, Time)>,
    presence: PresenceCheck,
}

impl MemberLink {
    fn live_link(&self) -> Option<LinkId> {
        (!matches!(self.health, MemberHealth::Fenced { .. })).then_some(self.link)
    }
}

/// What is kept of a link once it is retired.
pub struct FinalLinkState {
    pub acked: u64,
    pub quality: Quality,
    /// Where the peer was last, and where it called from.
    pub routes: [Option<Route>; 2],
}

pub struct MemberLinks {
    members: Table<PeerId, MemberLink>,
    /// A link that is up, for a member that the roster is about to announce.
    incoming: Option<(PeerId, LinkId)>,
    /// Where each fenced member was, and when it was fenced, for as long as no other has its id.
    last_seen: Table<PeerId, ([Option<Route>; 2], Time)>,
    first_link_at: Time,
    reservation: Micros,
    connect_timeout: Micros,
    interrupt_timeout: Micros,
    disconnect_timeout: Micros,
    return_timeout: Micros,
    /// The member that forwards for us, or last did.
    forwarder: PeerId,
    forwarding_ended_at: Time,
    /// When we last forwarded a datagram ourselves.
    forwarded_at: Time,
}

impl MemberLinks {
    pub fn new(config: &Config) -> Self {
        Self {
            members: Table::new(),
            incoming: None,
            last_seen: Table::new(),
            first_link_at: Time::NEVER,
            reservation: Micros::limit(config.seat_reservation),
            connect_timeout: Micros::limit(config.connect_timeout),
            interrupt_timeout: Micros::limit(config.interrupt_timeout),
            disconnect_timeout: Micros::limit(config.disconnect_timeout),
            return_timeout: Micros::limit(config.return_timeout()),
            forwarder: PeerId::HOST,
            forwarding_ended_at: Time::NEVER,
            forwarded_at: Time::LONG_AGO,
        }
    }

    /// Keeps a link until the roster announces its member, which may first remove another of that id.
    pub fn expect(&mut self, peer: PeerId, link: LinkId) {
        self.incoming = Some((peer, link));
    }

    pub fn take_expected(&mut self, peer: PeerId) -> Option<LinkId> {
        self.incoming.take_if(|(expected, _)| *expected == peer).map(|(_, link)| link)
    }

    pub fn add(&mut self, now: Time, peer: PeerId, link: LinkId) {
        assert!(self.link(peer).is_none(), "a member has one live link");
        let member = MemberLink {
            link,
            health: MemberHealth::Fine,
            connected_at: now,
            heard_since: now,
            last_quality: Quality::default(),
            goodbye: None,
            presence: PresenceCheck::new(),
        };
        self.members.insert(peer, member);
        self.last_seen.insert(peer, ([None; 2], now));
        self.first_link_at = self.first_link_at.min(now);
    }

    pub fn fence(&mut self, now: Time, peer: PeerId, last: FinalLinkState) {
        let member = &mut self.members[peer];
        member.health = MemberHealth::Fenced { acked: last.acked };
        member.last_quality = last.quality;
        self.last_seen[peer] = (last.routes, now);
    }

    /// Whether a dropped peer's seats are still kept from new players. For one that was dropped before
    /// we came, the time counts from then.
    pub fn is_reserved(&self, now: Time, peer: PeerId) -> bool {
        let since = self.last_seen.get(peer).map_or(self.first_link_at, |(_, at)| *at);
        now - since < self.reservation
    }

    pub fn end_forwarding(&mut self, now: Time) {
        self.forwarding_ended_at = now;
    }

    pub fn handle_forwarded(&mut self, now: Time) {
        self.forwarded_at = now;
    }

    /// Whether guests depended on us at this time. A forwarded link sends ten times a second.
    pub fn was_forwarding_at(&self, time: Time) -> bool {
        time - self.forwarded_at < REPLACEABLE_AFTER
    }

    /// The live members that may have crashed.
    pub fn silent(&self, now: Time, last_heard: impl Fn(LinkId) -> Time) -> Peers {
        let after = REPLACEABLE_AFTER.min(self.disconnect_timeout);
        let is_silent = |member: &MemberLink| match member.health {
            MemberHealth::Fenced { .. } => false,
            MemberHealth::Faulty(why) => why == EndReason::RouteClosed,
            MemberHealth::Fine | MemberHealth::Interrupted => {
                now - last_heard(member.link) >= after
            }
        };
        self.members.iter().filter(|(_, member)| is_silent(member)).map(|(peer, _)| peer).collect()
    }

    /// False if we were never connected to it.
    pub fn remove(&mut self, peer: PeerId) -> bool {
        self.members.remove(peer).is_some()
    }

    pub fn set_forwarder(&mut self, peer: PeerId) {
        self.forwarder = peer;
    }

    pub fn last_forwarder(&self) -> PeerId {
        self.forwarder
    }

    /// Whose link this is, fenced or not.
    pub fn owner(&self, link: LinkId) -> Option<PeerId> {
        self.members.iter().find(|(_, member)| member.link == link).map(|(peer, _)| peer)
    }

    pub fn contains(&self, peer: PeerId) -> bool {
        self.members.get(peer).is_some()
    }

    /// The link to a member that is connected and not fenced.
    pub fn link(&self, peer: PeerId) -> Option<LinkId> {
        self.members.get(peer)?.live_link()
    }

    pub fn live(&self) -> impl Iterator<Item = (PeerId, LinkId)> {
        self.members.iter().filter_map(|(peer, member)| Some((peer, member.live_link()?)))
    }

    pub fn live_peers(&self) -> Peers {
        self.live().map(|(peer, _)| peer).collect()
    }

    /// The links of those who need our goodbye. A fenced peer gets none, since it would count us out
    /// of the majority that we are in.
    pub fn playing_on(&self) -> impl Iterator<Item = LinkId> {
        self.members.values().filter(|it| it.goodbye.is_none()).filter_map(MemberLink::live_link)
    }

    pub fn last_routes(&self, peer: PeerId) -> [Option<Route>; 2] {
        self.last_seen.get(peer).map(|(routes, _)| *routes).unwrap_or_default()
    }

    /// Of each member's link, fenced or not. `live` measures those that are not.
    pub fn qualities(
        &self,
        live: impl Fn(LinkId) -> Quality,
    ) -> impl Iterator<Item = (PeerId, Quality)> {
        self.members
            .iter()
            .map(move |(peer, it)| (peer, it.live_link().map_or(it.last_quality, &live)))
    }

    pub fn connected_at(&self, peer: PeerId) -> Time {
        self.members[peer].connected_at
    }

    pub fn is_interrupted(&self, peer: PeerId) -> bool {
        self.members.get(peer).is_some_and(|member| member.health == MemberHealth::Interrupted)
    }

    pub fn has_said_goodbye(&self, peer: PeerId) -> bool {
        self.members[peer].goodbye.is_some()
    }

    /// A payload has come from a member.
    #[must_use]
    pub fn handle_heard(&mut self, now: Time, peer: PeerId) -> Option<Event> {
        let member = &mut self.members[peer];
        if member.health != MemberHealth::Interrupted {
            return None;
        }
        member.health = MemberHealth::Fine;
        member.heard_since = now;
        Some(Event::PeerResumed(peer.into()))
    }

    pub fn handle_goodbye(&mut self, now: Time, peer: PeerId, goodbye: Goodbye) {
        self.members[peer].goodbye.get_or_insert((goodbye, now));
    }

    /// We have our own reason to drop a member. Returns its link, unless that is known already.
    pub fn handle_fault(&mut self, peer: PeerId, why: EndReason) -> Option<LinkId> {
        let member = self.members.get_mut(peer)?;
        if !matches!(member.health, MemberHealth::Fine | MemberHealth::Interrupted) {
            return None;
        }
        member.health = MemberHealth::Faulty(why);
        Some(member.link)
    }

    /// A match starts, so a fenced member holds none of our log.
    pub fn handle_match_start(&mut self) {
        for member in self.members.values_mut().filter(|member| member.live_link().is_none()) {
            member.health = MemberHealth::Fenced { acked: 0 };
        }
    }

    /// The next member that has just been silent for the interrupt timeout.
    pub fn poll_interruption(
        &mut self,
        now: Time,
        last_heard: impl Fn(LinkId) -> Time,
    ) -> Option<PeerId> {
        let (peer, member) = self.members.iter_mut().find(|(_, it)| {
            it.health == MemberHealth::Fine
                && it.goodbye.is_none()
                && now - last_heard(it.link) >= self.interrupt_timeout
        })?;
        member.health = MemberHealth::Interrupted;
        Some(peer)
    }

    /// Why a live member's link alone would have us drop it. One that `may_rejoin` gets longer.
    pub fn drop_reason(
        &self,
        now: Time,
        peer: PeerId,
        link: &LinkStatus,
        may_rejoin: bool,
    ) -> Option<EndReason> {
        let member = &self.members[peer];
        let timeout = if may_rejoin { self.return_timeout } else { self.disconnect_timeout };
        if let MemberHealth::Faulty(why) = member.health
            && !may_rejoin
        {
            Some(why)
        } else if link.route.is_some_and(|route| route.is_signalled()) {
            (now - member.connected_at >= self.connect_timeout).then_some(EndReason::NoAnswer)
        } else if now - link.last_heard >= timeout {
            Some(EndReason::TimedOut)
        } else {
            self.is_unreachable(now, link).then_some(EndReason::NoMajority)
        }
    }

    /// Whether this is a guest that we could reach only through the host, which is gone.
    pub fn is_unreachable(&self, now: Time, link: &LinkStatus) -> bool {
        now - self.forwarding_ended_at >= DIRECT_PATH_TIMEOUT && link.route.is_none()
    }

    /// Whether a member that we have waited for since `since` is past the stall timeout.
    pub fn has_stalled_too_long(
        &self,
        now: Time,
        peer: PeerId,
        since: Time,
        timeout: Micros,
    ) -> bool {
        // The default is for games that hang, and does not cut short a longer wait for a link.
        let is_excused = self.is_interrupted(peer) && timeout == DEFAULT_STALL_TIMEOUT.into();
        self.link(peer).is_some()
            && !is_excused
            && now - since.max(self.members[peer].heard_since) >= timeout
    }

    /// Whether a live member has said goodbye, and no more of its log is to be had from it. We hold
    /// `received` bytes of its log of the match `match_number`.
    pub fn is_drained(
        &self,
        now: Time,
        peer: PeerId,
        link: &LinkStatus,
        match_number: u32,
        received: u64,
    ) -> bool {
        self.members[peer].goodbye.is_some_and(|(goodbye, came_at)| {
            goodbye.match_number != match_number
                || received >= goodbye.log_size
                // It has stopped sending its log by now, though its link may answer for ever.
                || now - came_at > GOODBYE_TIME * 2
                || now - link.last_heard > GOODBYE_TIME
        })
    }

    /// A caller claims to be the new session of this live member. Says if the old one is still there.
    pub fn handle_claim(
        &mut self,
        now: Time,
        peer: PeerId,
        caller: u64,
        last_heard: Time,
    ) -> Presence {
        let member = &mut self.members[peer];
        if member.goodbye.is_some() {
            Presence::Silent
        } else {
            member.presence.handle_claim(now, caller, last_heard)
        }
    }

    /// In a match: how much of our log every member that is not cut is known to hold. `live` says so
    /// for a link that carries our log.
    pub fn acked_by_all(&self, live: impl Fn(LinkId) -> Option<u64>) -> Option<u64> {
        let acked = |member: &MemberLink| match member.health {
            MemberHealth::Fenced { acked } => Some(acked),
            _ => live(member.link),
        };
        self.members.values().filter_map(acked).min()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::common::ids::peer;

    fn at(ms: i64) -> Time {
        Time(ms * 1000)
    }

    fn with_one_member() -> MemberLinks {
        let mut members = MemberLinks::new(&Config::new(2, 2));
        members.add(at(0), peer(1), LinkId::default());
        members
    }

    #[test]
    fn silence_is_an_interruption_once_and_then_a_timeout_that_is_longer_for_a_rejoin() {
        let (mut members, link) = (with_one_member(), LinkStatus::default());
        let mut poll = |ms| members.poll_interruption(at(ms), |_| at(0));
        assert_eq!([499, 500, 501].map(&mut poll), [None, Some(peer(1)), None]);
        let reason = |ms, may_rejoin| members.drop_reason(at(ms), peer(1), &link, may_rejoin);
        assert_eq!([reason(9_999, false), reason(59_999, true)], [None; 2]);
        assert_eq!([reason(10_000, false), reason(60_000, true)], [Some(EndReason::TimedOut); 2]);
        assert_eq!(members.handle_heard(at(600), peer(1)), Some(Event::PeerResumed(1)));
    }

    #[test]
    fn a_member_counts_as_there_only_if_it_is_heard_well_after_a_claim() {
        let mut members = with_one_member();
        let mut claim =
            |caller, now, heard| members.handle_claim(at(now), peer(1), caller, at(heard));
        assert_eq!(claim(7, 5000, 4990), Presence::Unknown);
        assert_eq!(claim(7, 5300, 5290), Presence::Heard);
        assert_eq!(claim(8, 5400, 5290), Presence::Unknown);
        assert_eq!(claim(8, 6300, 5290), Presence::Silent);
    }

    #[test]
    fn a_fenced_member_keeps_its_acknowledgement_until_the_next_match() {
        let mut members = with_one_member();
        let last = FinalLinkState { acked: 7, quality: Quality::default(), routes: [None; 2] };
        members.fence(at(1), peer(1), last);
        assert_eq!((members.link(peer(1)), members.acked_by_all(|_| None)), (None, Some(7)));
        members.handle_match_start();
        assert_eq!(members.acked_by_all(|_| None), Some(0));
    }
}
