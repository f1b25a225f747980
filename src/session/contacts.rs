//! Which link is whose among the roster's members, what each has been told, and how it is doing.

use super::vetting::Namesake;
use crate::api::config::Config;
use crate::api::event::{EndReason, Event};
use crate::common::ids::{PeerId, Peers};
use crate::common::table::Table;
use crate::common::units::{Micros, Time};
use crate::format::wire::Route;
use crate::format::wire::control::{Control, DelayRequest, Goodbye, MAX_CONTROL_SIZE};
use crate::format::wire::credentials::HostCredentials;
use crate::format::wire::payload::Stamp;
use crate::net::endpoint::{Endpoint, LinkId, PARTING_TIME};
use crate::net::link::{Activity, Feed, Link, Quality};
use crate::session::mesh::roster::{Message, Roster};

/// A member that is silent for this long may be replaced by a caller with its user id.
const ABANDONED_AFTER: Micros = Micros::from_ms(1000);
/// What a member sent just before it crashed comes at most this long after its next self's hello.
const LAST_ECHO: Micros = Micros::from_ms(200);
/// How long guests have to find a direct path once the host no longer forwards.
const STRANDED_AFTER: Micros = Micros::from_ms(500);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Health {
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

struct Contact {
    link: LinkId,
    health: Health,
    connected_at: Time,
    /// When it connected, or was last heard again after an interruption.
    heard_since: Time,
    /// As it was when the link was retired.
    last_quality: Quality,
    /// With when it came.
    goodbye: Option<(Goodbye, Time)>,
    delay_request_told: Option<DelayRequest>,
    /// On the host: it has been told the present deed.
    has_credentials: bool,
    /// On the host: the guests whose addresses it has been told.
    addresses_told: Peers,
    /// When a caller first came with its user id.
    rival_since: Time,
}

impl Contact {
    fn live_link(&self) -> Option<LinkId> {
        (!matches!(self.health, Health::Fenced { .. })).then_some(self.link)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Liveness {
    Heard,
    /// It is too early to tell.
    Unsure,
    Silent,
}

/// What every member is to be told.
pub struct Bulletin<'a> {
    pub delay_request: &'a DelayRequest,
    pub starts_at: Time,
    /// `None` in the lobby, where each link is measured until it is done.
    pub activity: Option<Activity>,
}

pub struct Contacts {
    all: Table<PeerId, Contact>,
    /// Where each sealed member was, for as long as no other has its id.
    last_routes: Table<PeerId, [Option<Route>; 2]>,
    connect_timeout: Micros,
    interrupt_timeout: Micros,
    disconnect_timeout: Micros,
    /// In its place for the members whose return the match would wait for.
    return_timeout: Micros,
    awaited_back: Peers,
    share_addresses: bool,
    /// The member that forwards for us, or last did.
    forwarder: PeerId,
    forwarding_ended_at: Time,
}

impl Contacts {
    pub fn new(config: &Config) -> Self {
        Self {
            all: Table::new(),
            last_routes: Table::new(),
            connect_timeout: Micros::limit(config.connect_timeout),
            interrupt_timeout: Micros::limit(config.interrupt_timeout),
            disconnect_timeout: Micros::limit(config.disconnect_timeout),
            return_timeout: Micros::limit(config.return_timeout()),
            awaited_back: Peers::NONE,
            share_addresses: config.share_addresses,
            forwarder: PeerId::HOST,
            forwarding_ended_at: Time::NEVER,
        }
    }

    pub fn add(&mut self, now: Time, peer: PeerId, link: LinkId) {
        let contact = Contact {
            link,
            health: Health::Fine,
            connected_at: now,
            heard_since: now,
            last_quality: Quality::default(),
            goodbye: None,
            delay_request_told: None,
            has_credentials: false,
            addresses_told: Peers::one(peer),
            rival_since: Time::LONG_AGO,
        };
        self.all.insert(peer, contact);
        self.last_routes.insert(peer, [None; 2]);
    }

    /// Guests that have no direct path meet through this member from now on.
    pub fn forward_through(&mut self, now: Time, leader: PeerId, endpoint: &mut Endpoint) {
        if let Some(link) = self.link(leader) {
            self.forwarder = leader;
            endpoint.set_forwarder(now, Some(link));
        }
    }

    pub fn last_forwarder(&self) -> PeerId {
        self.forwarder
    }

    /// Tells a member why it is out, unless it knows, and retires its link.
    pub fn fence(&mut self, now: Time, peer: PeerId, why: EndReason, endpoint: &mut Endpoint) {
        let Some(contact) = self.all.get_mut(peer) else { return };
        let link = endpoint.link_mut(contact.link);
        if contact.goodbye.is_none() && why != EndReason::Left {
            link.send_control(now, &Control::Expel(why));
        }
        contact.health = Health::Fenced { acked: link.feed_acked() };
        contact.last_quality = link.quality();
        self.last_routes[peer] = [link.route(), Some(endpoint.first_route(contact.link))];
        endpoint.retire(now, contact.link);
        if peer == self.forwarder {
            endpoint.set_forwarder(now, None);
            self.forwarding_ended_at = now;
        }
    }

    /// False if we were never connected to it.
    pub fn remove(&mut self, peer: PeerId) -> bool {
        self.all.values_mut().for_each(|contact| contact.addresses_told.remove(peer));
        self.all.remove(peer).is_some()
    }

    /// Whose link this is, sealed or not.
    pub fn owner(&self, link: LinkId) -> Option<PeerId> {
        self.all.iter().find(|(_, contact)| contact.link == link).map(|(peer, _)| peer)
    }

    pub fn knows(&self, peer: PeerId) -> bool {
        self.all.get(peer).is_some()
    }

    /// The link to a member that is connected and not sealed.
    pub fn link(&self, peer: PeerId) -> Option<LinkId> {
        self.all.get(peer)?.live_link()
    }

    pub fn route_to(&self, peer: PeerId, endpoint: &Endpoint) -> Option<Route> {
        endpoint.link(self.link(peer)?).route()
    }

    /// Where a member is or was last, and where it called from.
    pub fn routes_of(&self, peer: PeerId, endpoint: &Endpoint) -> [Option<Route>; 2] {
        match self.link(peer) {
            Some(link) => [endpoint.link(link).route(), Some(endpoint.first_route(link))],
            None => self.last_routes.get(peer).copied().unwrap_or_default(),
        }
    }

    pub fn live(&self) -> impl Iterator<Item = (PeerId, LinkId)> {
        self.all.iter().filter_map(|(peer, contact)| Some((peer, contact.live_link()?)))
    }

    pub fn links<'a>(&self, endpoint: &'a Endpoint) -> impl Iterator<Item = &'a Link> {
        self.live().map(|(_, link)| endpoint.link(link))
    }

    /// Of each member's link, sealed or not.
    pub fn qualities(&self, endpoint: &Endpoint) -> impl Iterator<Item = (PeerId, Quality)> {
        self.all.iter().map(|(peer, it)| {
            (peer, it.live_link().map_or(it.last_quality, |link| endpoint.link(link).quality()))
        })
    }

    pub fn connected_at(&self, peer: PeerId) -> Time {
        self.all[peer].connected_at
    }

    pub fn heard_since(&self, peer: PeerId) -> Time {
        self.all[peer].heard_since
    }

    pub fn is_interrupted(&self, peer: PeerId) -> bool {
        self.all.get(peer).is_some_and(|contact| contact.health == Health::Interrupted)
    }

    /// A payload has come from a member.
    #[must_use]
    pub fn hear(&mut self, now: Time, peer: PeerId) -> Option<Event> {
        let contact = Some(&mut self.all[peer]).filter(|it| it.health == Health::Interrupted)?;
        contact.health = Health::Fine;
        contact.heard_since = now;
        Some(Event::PeerResumed(peer.into()))
    }

    /// The next member that has just been silent for the interrupt timeout.
    pub fn poll_interruption(&mut self, now: Time, endpoint: &Endpoint) -> Option<PeerId> {
        let (peer, contact) = self.all.iter_mut().find(|(_, it)| {
            it.health == Health::Fine
                && it.goodbye.is_none()
                && now - endpoint.link(it.link).last_heard() >= self.interrupt_timeout
        })?;
        contact.health = Health::Interrupted;
        Some(peer)
    }

    pub fn fault(&mut self, peer: PeerId, why: EndReason, endpoint: &mut Endpoint) {
        let is_sound = |it: &&mut Contact| matches!(it.health, Health::Fine | Health::Interrupted);
        if let Some(contact) = self.all.get_mut(peer).filter(is_sound) {
            contact.health = Health::Faulty(why);
            endpoint.link_mut(contact.link).distrust();
        }
    }

    /// The match would wait for these members to come back.
    pub fn await_back(&mut self, peers: Peers) {
        self.awaited_back = peers;
    }

    /// How long a member may be silent.
    pub fn silence_limit(&self, peer: PeerId) -> Micros {
        if self.awaited_back.contains(peer) { self.return_timeout } else { self.disconnect_timeout }
    }

    /// Why a live member's link alone would have us drop it.
    pub fn drop_reason(&self, now: Time, peer: PeerId, endpoint: &Endpoint) -> Option<EndReason> {
        let contact = &self.all[peer];
        let link = endpoint.link(contact.link);
        match contact.health {
            Health::Faulty(why) => Some(why),
            _ if link.is_signalled() => {
                (now - contact.connected_at >= self.connect_timeout).then_some(EndReason::NoAnswer)
            }
            _ if now - link.last_heard() >= self.silence_limit(peer) => Some(EndReason::TimedOut),
            _ => self.is_stranded(now, link).then_some(EndReason::NoMajority),
        }
    }

    /// The guests that we could reach only through the host, which is gone.
    pub fn stranded(&self, now: Time, endpoint: &Endpoint) -> Peers {
        let stranded = self.live().filter(|(_, link)| self.is_stranded(now, endpoint.link(*link)));
        stranded.map(|(peer, _)| peer).collect()
    }

    fn is_stranded(&self, now: Time, link: &Link) -> bool {
        now - self.forwarding_ended_at >= STRANDED_AFTER && link.route().is_none()
    }

    pub fn handle_goodbye(&mut self, now: Time, peer: PeerId, goodbye: Goodbye) {
        self.all[peer].goodbye.get_or_insert((goodbye, now));
    }

    /// Whether a live member has said goodbye, and no more of its log is to be had from it. We hold
    /// `received` bytes of that in the match of this number.
    pub fn is_drained(
        &self,
        now: Time,
        peer: PeerId,
        (match_number, received): (u32, u64),
        endpoint: &Endpoint,
    ) -> bool {
        self.all[peer].goodbye.is_some_and(|(goodbye, came_at)| {
            goodbye.match_number != match_number
                || received >= goodbye.log_size
                // It has stopped sending its log by now, though its link may answer for ever.
                || now - came_at > PARTING_TIME * 2
                || now - endpoint.link(self.all[peer].link).last_heard() > PARTING_TIME
        })
    }

    /// Whether a caller may take the place of the members that have its user id.
    pub fn namesake(
        &mut self,
        now: Time,
        user_id: u64,
        roster: &Roster,
        endpoint: &Endpoint,
    ) -> Namesake {
        let mut verdict = Namesake::None;
        for member in roster.view().members().filter(|it| it.user_id == user_id && user_id != 0) {
            match self.liveness(now, member.id(), endpoint) {
                Liveness::Silent if self.link(member.id()).is_some() => {
                    return Namesake::Silent(*member);
                }
                Liveness::Unsure => verdict = Namesake::Unsure,
                Liveness::Silent | Liveness::Heard => {}
            }
        }
        verdict
    }

    /// Whether a member is still there, now that a caller claims to be its next self.
    pub fn liveness(&mut self, now: Time, peer: PeerId, endpoint: &Endpoint) -> Liveness {
        let Some(link) = self.link(peer) else { return Liveness::Silent };
        let (contact, last_heard) = (&mut self.all[peer], endpoint.link(link).last_heard());
        if now - contact.rival_since > ABANDONED_AFTER * 2 {
            contact.rival_since = now;
        }
        if now - last_heard >= ABANDONED_AFTER || contact.goodbye.is_some() {
            Liveness::Silent
        } else if last_heard <= contact.rival_since + LAST_ECHO {
            Liveness::Unsure
        } else {
            Liveness::Heard
        }
    }

    /// A match starts, so a sealed member holds none of our log.
    pub fn forget_acks(&mut self) {
        for contact in self.all.values_mut().filter(|contact| contact.live_link().is_none()) {
            contact.health = Health::Fenced { acked: 0 };
        }
    }

    /// In a match: how much of our log every member that is not cut is known to hold.
    pub fn acked_by_all(&self, endpoint: &Endpoint) -> Option<u64> {
        let acked = |contact: &Contact| match contact.health {
            Health::Fenced { acked } => Some(acked),
            // An entrant that has yet to ask for our log has no say in the match.
            _ => Some(endpoint.link(contact.link))
                .filter(|it| it.feed() == Feed::Inputs)
                .map(Link::feed_acked),
        };
        self.all.values().filter_map(acked).min()
    }

    /// Queues what each member has yet to be told, as far as there is room.
    pub fn tell(
        &mut self,
        now: Time,
        news: &Bulletin<'_>,
        roster: &mut Roster,
        endpoint: &mut Endpoint,
    ) {
        let learner = roster.view().learner().map(|listing| listing.member.id());
        for (peer, contact) in self.all.iter_mut() {
            let Some(link) = contact.live_link().map(|link| endpoint.link_mut(link)) else {
                continue;
            };
            let in_lobby =
                || if link.is_measured(now) { Activity::Idle } else { Activity::Measuring };
            let activity =
                if learner == Some(peer) { Some(Activity::Measuring) } else { news.activity };
            link.set_activity(now, activity.unwrap_or_else(in_lobby));
            // The wish goes first, since a start that our vote allows settles the delay.
            if contact.delay_request_told != Some(*news.delay_request)
                && link.send_control(now, &Control::DelayRequest(*news.delay_request))
            {
                contact.delay_request_told = Some(*news.delay_request);
            }
            while link.control().has_room_for(MAX_CONTROL_SIZE) {
                let message = match roster.poll_message(now, peer) {
                    Some(Message::View(view)) => Control::View(view, Stamp::at(news.starts_at)),
                    Some(Message::Vote(vote)) => Control::Vote(vote),
                    None => break,
                };
                link.send_control(now, &message);
            }
        }
    }

    /// On the host. With `is_new`, those that have been told a deed are told again.
    pub fn tell_credentials(
        &mut self,
        now: Time,
        credentials: &HostCredentials,
        is_new: bool,
        endpoint: &mut Endpoint,
    ) {
        for contact in self.all.values_mut() {
            contact.has_credentials &= !is_new;
            if let Some(link) = contact.live_link().filter(|_| !contact.has_credentials) {
                contact.has_credentials = endpoint
                    .link_mut(link)
                    .send_control(now, &Control::HostCredentials(*credentials));
            }
        }
    }

    /// On the host, while guests may have to meet.
    pub fn tell_addresses(&mut self, now: Time, roster: &Roster, endpoint: &mut Endpoint) {
        if !self.share_addresses {
            return;
        }
        let guests: Peers = self.live().map(|(peer, _)| peer).collect();
        let guests: Peers =
            guests.iter().filter(|it| !endpoint.hides_address_of(self.all[*it].link)).collect();
        for to in guests.iter() {
            for of in guests.without(self.all[to].addresses_told).iter() {
                let (route, listing) =
                    (endpoint.shareable_route(self.all[of].link), roster.view().listing(of));
                let link = endpoint.link_mut(self.all[to].link);
                // With less room, the view that lists the guest may not have gone yet.
                if let Some((route, listing)) = route.zip(listing)
                    && link.control().has_room_for(MAX_CONTROL_SIZE)
                {
                    link.send_control(now, &Control::Address(listing.member.token, route));
                    self.all[to].addresses_told.insert(of);
                }
            }
        }
    }

    /// Never to one that we have sealed: it would count us out of the majority that we are in.
    pub fn say_goodbye(&self, now: Time, goodbye: Goodbye, endpoint: &mut Endpoint) {
        for link in self.listeners() {
            endpoint.link_mut(link).send_control(now, &Control::Goodbye(goodbye));
        }
        self.live().for_each(|(_, link)| endpoint.link_mut(link).set_activity(now, Activity::Idle));
    }

    /// Whether every member that plays on has our control messages, and our log of this size.
    pub fn have_everything(&self, log_size: u64, endpoint: &Endpoint) -> bool {
        self.listeners().all(|link| endpoint.link(link).is_delivered(log_size))
    }

    fn listeners(&self) -> impl Iterator<Item = LinkId> {
        self.all.values().filter(|contact| contact.goodbye.is_none()).filter_map(Contact::live_link)
    }
}
