//! Every datagram enters and leaves here. The endpoint owns the handshakes and the links, to players
//! and spectators alike, and knows nothing of what they are for.

mod budget;
mod bulk_scheduler;
mod candidate_exchange;
mod dial;
mod handshakes;
mod hole_puncher;
pub mod keys;
mod links;
pub mod noise;
mod pending_links;
mod privacy;
mod queue;
mod receive;
mod retired_links;
#[cfg(test)]
mod tests;
mod transmit;

pub use handshakes::{Caller, Handshakes, Verdict};
pub use pending_links::PendingLink;
pub use queue::DatagramQueue;
pub use retired_links::GOODBYE_TIME;

use crate::api::config::{Config, Topology};
use crate::api::event::{Denial, Mismatch};
use crate::api::stats::{PlayerStats, Stats};
use crate::common::entropy::Entropy;
use crate::common::ids::PeerId;
use crate::common::table::Table;
use crate::common::units::{MAX_DATAGRAM_SIZE, MAX_HUB_PLAYERS, MAX_SPECTATORS, Micros, Time};
use crate::format::wire::Route;
use crate::format::wire::candidates::CandidateList;
use crate::format::wire::handshake::SharedSettings;
use crate::format::wire::packet::{Packet, SLOTS};
use crate::format::wire::payload::OutOfBand;
use crate::net::link::{
    Activity, Delivery, Link, OutgoingStream, PathRole, Paths, SendBuffers, Uplink,
};
use bulk_scheduler::BulkScheduler;
use candidate_exchange::CandidateExchange;
use hole_puncher::HolePuncher;
use links::Links;
use privacy::{AddressPrivacy, Exposure};
use retired_links::{MAX_RETIRED, RetiredLinks};

const _: () = assert!(
    (MAX_HUB_PLAYERS + MAX_SPECTATORS) as usize + MAX_RETIRED + pending_links::MAX_PENDING_LINKS
        < SLOTS as usize
);

/// Four keepalives. A link that is silent for longer may need another path.
const TROUBLED_AFTER: Micros = Micros::from_ms(400);
/// Ten keepalives, which even a very lossy path seldom loses in a row.
const CONFIRMED_FOR: Micros = Micros::from_ms(1000);
/// The hellos or hole punches that may wait to go at once, beyond one to each peer.
const SPARE_HANDSHAKES: usize = 28;
/// The extra routes that a ticket may have us dial at once.
const TICKET_ROUTES: usize = crate::format::wire::ticket::MAX_ROUTES;

/// Buffers to decrypt a datagram, and a forwarded one inside it.
pub type OpenBuffer = [[u8; MAX_DATAGRAM_SIZE]; 2];

/// Identifies a link. It is never reused within a session.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[cfg_attr(test, derive(Default))]
pub struct LinkId(u64);

/// The route that a link's handshake came by, and whether its peer hides its address.
#[derive(Clone, Copy)]
struct LinkOrigin {
    route: Route,
    hides_address: bool,
}

/// What a datagram has for the session.
pub enum Incoming<'a> {
    /// A caller that awaits `Endpoint::answer`.
    Caller(Caller),
    /// A caller has another version or another key, and has been told so.
    Refused(Route, Mismatch),
    /// A peer that we dial has refused us.
    RefusedBy(PeerId, Mismatch),
    /// The peer that we dial has these settings, which we have offered to take.
    Advised(SharedSettings),
    /// A member has read our ticket, and says that the leader is there.
    Referred(Route),
    /// A handshake is complete, and `open_link` may make a link of it.
    Proven(Box<PendingLink>),
    Delivery(LinkId, Delivery<'a>),
    OutOfBand(LinkId, OutOfBand<'a>),
    /// The peer has broken the protocol.
    Violation(LinkId),
}

pub struct Endpoint {
    handshakes: Handshakes,
    hole_puncher: HolePuncher,
    candidate_exchange: CandidateExchange,
    privacy: AddressPrivacy,
    is_in_a_room: bool,
    origins: Table<LinkId, LinkOrigin>,
    links: Links,
    next_id: LinkId,
    retired: RetiredLinks,
    /// The link that carries our forwarded routes.
    forwarder: Option<LinkId>,
    /// Datagrams that belong to no link's own cadence.
    outbox: DatagramQueue,
    bulk_scheduler: BulkScheduler,
    buffers: SendBuffers,
    period: Micros,
    entropy: Entropy,
    /// Only the counts of datagrams and bytes are kept up to date.
    traffic: Stats,
}

impl Endpoint {
    pub fn new(config: &Config, mut entropy: Entropy) -> Self {
        let hubs_guests =
            if config.topology == Topology::Mesh { 0 } else { config.player_count as usize };
        let handshakes = SPARE_HANDSHAKES
            + 2 * hubs_guests
            + config.max_spectators as usize
            + TICKET_ROUTES * usize::from(config.allow_rejoin);
        // A tick's worth of what a host forwards between guests, and logs that are being
        // backfilled.
        let guests =
            if config.topology == Topology::Mesh { config.player_count as usize - 1 } else { 0 };
        let out_of_band = 4 * guests * guests.saturating_sub(1);
        let backfill = if guests > 1 { 16_384 } else { 0 };
        let bytes =
            Packet::PUNCH_SIZE * handshakes + out_of_band * (config.input_size + 512) + backfill;
        Self {
            handshakes: Handshakes::new(config.key.unwrap_or_default(), entropy.fork()),
            hole_puncher: HolePuncher::new(),
            candidate_exchange: CandidateExchange::new(),
            privacy: AddressPrivacy { hides_address: !config.share_addresses, is_spectator: false },
            is_in_a_room: false,
            origins: Table::new(),
            links: Links::new(),
            next_id: LinkId(0),
            retired: RetiredLinks::new(),
            forwarder: None,
            outbox: DatagramQueue::new(handshakes + out_of_band, bytes),
            bulk_scheduler: BulkScheduler::new(config.tick_rate.period()),
            buffers: SendBuffers::new(),
            period: config.tick_rate.period(),
            entropy,
            traffic: Stats::default(),
        }
    }

    /// Adopts other settings. There must be no link yet.
    pub fn reconfigure(&mut self, config: &Config) {
        assert_eq!(self.links.len(), 0, "a link keeps the settings that it was opened with");
        let fresh = Self::new(config, self.entropy.fork());
        self.outbox = fresh.outbox;
        self.bulk_scheduler = fresh.bulk_scheduler;
        self.period = fresh.period;
    }

    pub fn traffic(&self) -> Stats {
        self.traffic
    }

    pub fn handshakes(&self) -> &Handshakes {
        &self.handshakes
    }

    pub fn handshakes_mut(&mut self) -> &mut Handshakes {
        &mut self.handshakes
    }

    pub fn link(&self, id: LinkId) -> &Link {
        &self.links[id]
    }

    pub fn link_mut(&mut self, id: LinkId) -> &mut Link {
        &mut self.links[id]
    }

    pub fn links_mut(&mut self) -> impl Iterator<Item = (LinkId, &mut Link)> {
        self.links.iter_mut()
    }

    /// The links that carry this feed.
    pub fn feeding(&self, feed: OutgoingStream) -> impl Iterator<Item = &Link> {
        self.links.values().filter(move |link| link.feed() == feed)
    }

    pub fn feeding_mut(&mut self, feed: OutgoingStream) -> impl Iterator<Item = &mut Link> {
        self.links.values_mut().filter(move |link| link.feed() == feed)
    }

    /// There is new input in our log.
    pub fn handle_new_input(&mut self, now: Time) {
        for link in self.feeding_mut(OutgoingStream::Inputs) {
            link.handle_new_input(now);
        }
        self.schedule_bulk_after_input(now);
    }

    /// Input is leaving now, so bulk has the time until the next.
    pub fn schedule_bulk_after_input(&mut self, now: Time) {
        self.bulk_scheduler.budget_mut().handle_new_input(now);
    }

    pub fn answer(&mut self, now: Time, caller: Caller, verdict: Verdict) {
        let verdict = match verdict {
            // The named peer itself may call from another address, and must not give up before we reach it.
            Verdict::Refuse(why) if why.denial == Some(Denial::OtherAddress) => Verdict::Ignore,
            verdict => verdict,
        };
        self.traffic.bad_datagrams += u64::from(matches!(verdict, Verdict::Refuse(_)));
        self.handshakes.answer(now, caller, verdict, &mut self.outbox);
    }

    pub fn open_link(&mut self, now: Time, pending_link: PendingLink) -> LinkId {
        let (proven, named) = pending_link.routes();
        let peer = *pending_link.peer();
        let route = pending_link.route();
        let token = peer.token;
        let role = if self.handshakes.token() < token {
            PathRole::Controlling
        } else {
            PathRole::Controlled
        };
        let mut paths = Paths::new(now, proven, role, self.entropy.fork());
        for route in named.iter().filter(|it| !it.is_signalled()) {
            paths.name(now, *route);
        }
        let mut link = Link::new(now, pending_link.into_cipher(), paths, self.period);
        let exposure = self.privacy.exposure_to(&peer, route);
        if exposure == Exposure::Indirect {
            link.keep_indirect();
        }
        self.handshakes.bind(link.slot(), token);
        self.next_id.0 += 1;
        self.links.insert(self.next_id, link);
        self.hole_puncher.forget(token);
        self.origins.insert(self.next_id, LinkOrigin { route, hides_address: peer.hides_address });
        self.candidate_exchange.add(self.next_id);
        if exposure == Exposure::Shared {
            self.candidate_exchange.open(self.next_id);
        }
        self.next_id
    }

    /// The host says that this guest is at `route`. It is ignored if either side hides its address.
    pub fn introduce(&mut self, now: Time, id: LinkId, route: Route) {
        if !self.links[id].is_indirect() {
            self.links[id].paths().name(now, route);
            self.candidate_exchange.open(id);
        }
    }

    /// Where others may be told that a link's peer is, if anywhere.
    pub fn shareable_route(&self, id: LinkId) -> Option<Route> {
        self.links[id].route().filter(|it| it.is_shareable() && !self.hides_address_of(id))
    }

    pub fn hides_address_of(&self, id: LinkId) -> bool {
        self.origins[id].hides_address
    }

    /// The way that a link's handshake came.
    pub fn first_route(&self, id: LinkId) -> Route {
        self.origins[id].route
    }

    pub fn become_spectator(&mut self) {
        self.privacy.is_spectator = true;
    }

    /// Datagrams can be signalled through a room's server from now on.
    pub fn enter_room(&mut self) {
        self.is_in_a_room = true;
    }

    /// Whether we keep our address even from the host.
    pub fn is_hidden(&self) -> bool {
        self.privacy.hides_address && self.is_in_a_room
    }

    pub fn own_candidates(&self) -> Option<&CandidateList> {
        self.candidate_exchange.ours()
    }

    pub fn candidates_of(&self, id: LinkId) -> Option<&CandidateList> {
        self.candidate_exchange.theirs(id)
    }

    /// Every way to a link's peer that we know of, for a ticket.
    pub fn known_routes(&self, id: LinkId) -> impl Iterator<Item = Route> {
        let candidates = self.candidates_of(id).zip(self.own_candidates());
        candidates
            .into_iter()
            .flat_map(|(theirs, ours)| theirs.routes_from(ours))
            .chain(self.links[id].route())
    }

    /// Fills in what has been measured of a link.
    pub fn describe_link(&self, id: LinkId, stats: &mut PlayerStats) {
        self.links[id].quality().describe(stats);
        stats.nat = self.candidates_of(id).map(|it| it.nat).unwrap_or_default();
    }

    pub fn set_own_candidates(&mut self, now: Time, candidates: Option<&CandidateList>) {
        let Some(&candidates) = candidates.filter(|_| candidates != self.candidate_exchange.ours())
        else {
            return;
        };
        self.candidate_exchange.set_ours(candidates);
        for (id, link) in self.links.iter_mut() {
            if let Some(theirs) = self.candidate_exchange.theirs(id) {
                link.paths().name_all(now, theirs.routes_from(&candidates));
            }
        }
    }

    /// The room's server has said how to reach the host. The server's own hub may be found at another of
    /// its addresses later, when the link to it is the only one.
    pub fn handle_route_to_host(&mut self, now: Time, route: Route) {
        self.handshakes.keep_route(PeerId::HOST, route);
        for link in self.links.values_mut().filter(|_| route.is_direct()) {
            link.paths().name(now, route);
        }
    }

    /// An invite has brought the candidate list of the host that we call.
    pub fn handle_hosts_candidates(&mut self, now: Time, candidates: CandidateList) {
        if let Some(routes) = self.routes_if_unlinked(now, candidates) {
            self.handshakes.reroute(now, PeerId::HOST, routes);
        }
    }

    /// A reply to an invite has brought a caller's candidate list.
    pub fn handle_callers_candidates(&mut self, now: Time, candidates: CandidateList) {
        if let Some(routes) = self.routes_if_unlinked(now, candidates) {
            self.hole_puncher.expect(now, candidates.token, routes);
        }
    }

    /// The routes to try. `None` if that session has a link already, which is given the list
    /// instead.
    fn routes_if_unlinked(&mut self, now: Time, candidates: CandidateList) -> Option<Vec<Route>> {
        let is_its_own = |link: &Link| self.handshakes.token_at(link.slot()) == candidates.token;
        let known = self.links.iter().find(|(_, link)| is_its_own(link)).map(|(id, _)| id);
        let Some(id) = known else {
            return Some(candidates.routes_from(self.candidate_exchange.ours()?).collect());
        };
        self.take_candidates(now, id, candidates);
        None
    }

    /// If the link is silent it goes through the room's server too, since either end may have moved.
    fn send_candidates_out_of_band(&mut self, now: Time, id: LinkId, message: &OutOfBand<'_>) {
        self.send_out_of_band(now, id, message);
        let is_silent = self.is_silent(now, id);
        let link = &mut self.links[id];
        if self.is_in_a_room && is_silent && !link.is_silent() && !link.is_signalled() {
            let route = Route::signalled(self.handshakes.token_at(link.slot()));
            let mut datagram = [0; MAX_DATAGRAM_SIZE];
            let size = link.seal_signal(message, &mut self.buffers, &mut datagram);
            self.outbox.push(now, route, &datagram[..size]);
        }
    }

    fn take_candidates(&mut self, now: Time, id: LinkId, candidates: CandidateList) {
        if self.candidate_exchange.handle_candidates(now, id, candidates)
            && let Some(ours) = self.candidate_exchange.ours()
        {
            self.links[id].paths().name_all(now, candidates.routes_from(ours));
        }
    }

    pub fn has_links(&self) -> bool {
        self.links.len() > self.retired.len()
    }

    pub fn is_silent(&self, now: Time, id: LinkId) -> bool {
        now - self.links[id].last_heard() > TROUBLED_AFTER
    }

    /// Whether a link that is in use has fallen silent, in either direction.
    pub fn is_troubled(&self, now: Time) -> bool {
        // The peer takes a while to notice that it does not hear us, and its word has to reach us.
        let is_down = |it: &Link| {
            now - it.last_heard() > TROUBLED_AFTER || now - it.last_confirmed() > TROUBLED_AFTER * 2
        };
        self.links.values().any(|it| !it.is_silent() && is_down(it))
    }

    /// The routes in use by which peers have lately said that they hear us.
    pub fn confirmed_routes(&self, now: Time) -> impl Iterator<Item = Route> {
        let is_confirmed = move |it: &&Link| now - it.last_confirmed() <= CONFIRMED_FOR;
        self.links.values().filter(is_confirmed).filter_map(Link::route)
    }

    /// The link delivers its goodbye, and in time is forgotten. Its id must not be used again.
    pub fn retire(&mut self, now: Time, id: LinkId) {
        self.forwarder.take_if(|forwarder| *forwarder == id);
        self.candidate_exchange.close(id);
        self.links[id].stop_feed();
        self.links[id].bulk_mut().abandon_blobs();
        self.links[id].set_activity(now, Activity::Idle);
        if let Some(evicted) = self.retired.add(now, id) {
            self.remove_link(evicted);
        }
    }

    /// Forgets every link and call, and sends nothing more.
    pub fn abort(&mut self) {
        for link in self.links.values_mut() {
            link.distrust();
            link.set_activity(Time::default(), Activity::Silent);
        }
        self.hang_up();
    }

    /// Stops calling and hole punching.
    pub fn hang_up(&mut self) {
        self.handshakes.hang_up_all();
        self.hole_puncher = HolePuncher::new();
    }

    /// Routes through the host go by this link from now on. With `None`, what is sent on them is lost.
    pub fn set_forwarder(&mut self, forwarder: Option<LinkId>) {
        self.forwarder = forwarder;
    }

    pub fn close_forwarded_paths(&mut self, now: Time) {
        self.forwarder = None;
        for link in self.links.values_mut() {
            link.paths().close(now, Route::is_forwarded);
        }
    }

    /// The transport has lost a route for good. Returns the link that this leaves with no path.
    pub fn close_route(&mut self, now: Time, route: &Route) -> Option<LinkId> {
        let close = |(id, link): (LinkId, &mut Link)| {
            link.paths().close(now, |it| it == route).then_some(id)
        };
        // Retired links may have had the route before, and they have the lower ids.
        self.links.iter_mut().filter_map(close).max()
    }

    pub fn send_out_of_band(&mut self, now: Time, to: LinkId, message: &OutOfBand<'_>) {
        let link = &mut self.links[to];
        let mut datagram = [0; MAX_DATAGRAM_SIZE];
        // A peer that has ended must not seem alive to those that missed its goodbye.
        if !link.is_silent()
            && let Some((route, size)) =
                link.seal_out_of_band(message, &mut self.buffers, &mut datagram)
        {
            self.outbox.push(now, route, &datagram[..size]);
        }
    }

    /// Returns a refusal by a peer that we dial, once it has become certain.
    pub fn run_timers(&mut self, now: Time) -> Option<(PeerId, Mismatch)> {
        for id in self.retired.silent(now) {
            self.links[id].set_activity(now, Activity::Silent);
        }
        if let Some(expired) = self.retired.poll_expired(now) {
            self.remove_link(expired);
        }
        self.share_uplink(now);
        while let Some((id, candidates)) = self.candidate_exchange.poll_due(now) {
            self.send_candidates_out_of_band(
                now,
                id,
                &OutOfBand::CandidateList(candidates.write(&mut [0; _])),
            );
        }
        self.hole_puncher.run_timers(now, &mut self.outbox);
        self.handshakes.run_timers(now, &mut self.outbox)
    }

    /// A queue that most players' links show is in our own uplink.
    fn share_uplink(&mut self, now: Time) {
        let players = self
            .links
            .values()
            .filter(|link| link.feed() != OutgoingStream::History && !link.is_silent());
        let (sharers, queued) =
            players.fold((0, 0), |(all, queued), it| (all + 1, queued + u8::from(it.is_queued())));
        let congested = self.bulk_scheduler.budget_mut().handle_queue(now, 2 * queued > sharers);
        for link in self.links.values_mut() {
            link.set_uplink(Uplink { congested, sharers: sharers.max(1) });
        }
    }

    fn remove_link(&mut self, id: LinkId) {
        if let Some(link) = self.links.remove(id) {
            self.origins.remove(id);
            self.handshakes.release(link.slot());
        }
    }
}
