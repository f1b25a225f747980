//! Dials peers and answers callers, until each connection has proved its keys. It carries what the
//! two sides say of their seats, but leaves it to the session to judge that.

use super::dial::{Dial, DialReply};
use super::keys::{Access, Keys, token_of};
use super::noise::{self, InitiatorHandshake, ResponderHandshake};
use super::pending_links::{PendingLink, PendingLinks};
use super::{DatagramQueue, Incoming};
use crate::api::config::Key;
use crate::api::event::{Mismatch, MismatchKind};
use crate::common::entropy::Entropy;
use crate::common::ids::{PeerId, Seats};
use crate::common::table::Table;
use crate::common::units::{Micros, Time};
use crate::format::wire::handshake::{Hello, PeerInfo, SharedSettings, Welcome};
use crate::format::wire::packet::{PROTOCOL_VERSION, Packet, Preamble, SLOTS, Sealed};
use crate::format::wire::room::Secret;
use crate::format::wire::{Route, Writer};

/// Rate limit: reading a hello is costly, so after a first burst one is read per this long.
const HELLO_COST: Micros = Micros::from_ms(5);
const HELLO_BURST: Micros = Micros::from_ms(250);

/// A hello that has been read, and waits for the session's verdict.
pub struct Caller {
    answer: ResponderHandshake,
    route: Route,
    noise: Vec<u8>,
}

impl Caller {
    pub fn hello(&self) -> &Hello {
        self.answer.hello()
    }

    pub fn route(&self) -> Route {
        self.route
    }
}

/// The session's decision about a caller.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// Accept it, with our introduction and the seats that it gets.
    Accept(PeerInfo),
    Refuse(Mismatch),
    /// It is to call again with our settings.
    Advise(SharedSettings),
    /// Only the leader can judge its ticket, and is at this route.
    Refer(Route),
    /// We dial it too, and our call wins. Its hello has shown a route that works.
    CallBack(PeerId),
    /// It will call again.
    Ignore,
}

/// What came of a handshake datagram.
#[allow(clippy::large_enum_variant, reason = "it lives on the stack, for one call")]
pub enum HandshakeOutcome {
    /// It counts as a bad datagram.
    Rejected,
    Nothing,
    Incoming(Incoming<'static>),
}

pub struct Handshakes {
    keys: Keys,
    secret: Secret,
    token: u64,
    dials: Table<PeerId, Dial>,
    pending_links: PendingLinks,
    /// The slot of each link, and the token of its peer.
    bound: Table<u8, u64>,
    next_slot: u8,
    hello_credit: Time,
    entropy: Entropy,
}

impl Handshakes {
    pub fn new(key: Key, mut entropy: Entropy) -> Self {
        let secret = entropy.bytes();
        let token = token_of(&secret);
        Self {
            keys: Keys::new(key),
            secret,
            token,
            dials: Table::new(),
            pending_links: PendingLinks::new(),
            bound: Table::new(),
            next_slot: token as u8 % SLOTS,
            hello_credit: Time::LONG_AGO,
            entropy,
        }
    }

    /// This session's random id.
    pub fn token(&self) -> u64 {
        self.token
    }

    /// What proves that the token is ours.
    pub fn secret(&self) -> Secret {
        self.secret
    }

    /// Calls a peer, in place of any earlier call to it. With no routes, it only awaits some.
    pub fn dial(&mut self, peer: PeerId, hello: Hello, routes: Vec<Route>) {
        self.dials.insert(peer, Dial::new(hello, routes));
    }

    pub fn keys_mut(&mut self) -> &mut Keys {
        &mut self.keys
    }

    /// A peer that we dial is now to be found by these routes, besides those that are kept.
    pub fn reroute(&mut self, now: Time, peer: PeerId, routes: Vec<Route>) {
        if let Some(dial) = self.dials.get_mut(peer) {
            dial.reroute(now, routes);
        }
    }

    /// A peer that we dial is to be tried by this route too, whatever candidate lists come.
    pub fn keep_route(&mut self, peer: PeerId, route: Route) {
        if let Some(dial) = self.dials.get_mut(peer) {
            dial.keep_route(route);
        }
    }

    /// Calls a peer again by the same routes, with another hello.
    pub fn redial(&mut self, peer: PeerId, hello: Hello) {
        if let Some(dial) = self.dials.get_mut(peer) {
            dial.restart(hello);
        }
    }

    /// The token of the peer whose link has this slot.
    pub fn token_at(&self, slot: u8) -> u64 {
        self.bound[slot]
    }

    pub fn hang_up(&mut self, peer: PeerId) {
        self.dials.remove(peer);
        self.pending_links.retain(|pending_link| pending_link.dialled() != Some(peer));
    }

    pub fn hang_up_all(&mut self) {
        self.dials = Table::new();
        self.pending_links = PendingLinks::new();
    }

    /// The seats that callers have been welcomed to, except the one with this token.
    pub fn seats_offered_besides(&self, token: u64) -> Seats {
        let others =
            self.pending_links.iter().map(PendingLink::peer).filter(|it| it.token != token);
        others.flat_map(|it| it.seats.iter()).collect()
    }

    /// Records that a pending link has become a link.
    pub fn bind(&mut self, slot: u8, token: u64) {
        self.bound.insert(slot, token);
        self.pending_links.retain(|rival| rival.peer().token != token);
    }

    pub fn release(&mut self, slot: u8) {
        self.bound.remove(slot);
    }

    pub fn confirm(&mut self, sealed: Sealed<'_>, buffer: &mut [u8]) -> Option<PendingLink> {
        self.pending_links.confirm(sealed, buffer)
    }

    pub fn handle_hello(
        &mut self,
        now: Time,
        route: Route,
        preamble: Preamble,
        rest: &[u8],
        outbox: &mut DatagramQueue,
    ) -> HandshakeOutcome {
        if self.bound.values().any(|token| *token == preamble.token) {
            return HandshakeOutcome::Nothing;
        } else if let Some(welcome) = self.pending_links.welcome_for(&route, rest) {
            outbox.push(now, route, welcome);
            return HandshakeOutcome::Nothing;
        }
        // An unverified address is never sent more than it sent, and our own hello may be reflected
        // to us.
        let too_short = Preamble::SIZE + rest.len() < Packet::REFUSAL_SIZE;
        if too_short || preamble.token == self.token || self.hello_credit > now {
            return HandshakeOutcome::Rejected;
        }
        let why = if preamble.version == PROTOCOL_VERSION {
            let Some(noise) = noise::undamaged(preamble, rest) else {
                return HandshakeOutcome::Rejected;
            };
            self.charge_for_hello(now);
            match self.read_hello(&route, preamble, noise) {
                Some(answer) => {
                    let caller = Caller { answer, route, noise: rest.into() };
                    return HandshakeOutcome::Incoming(Incoming::Caller(caller));
                }
                // A room passes a rejoining peer's hello to every player, even one that is rejoining too.
                None if route.is_signalled() && self.dials.values().any(Dial::has_ticket) => {
                    return HandshakeOutcome::Nothing;
                }
                None => Mismatch::new(MismatchKind::Key, 0, 0),
            }
        } else {
            self.charge_for_hello(now);
            version_mismatch(preamble.version)
        };
        let mut refusal = [0; Packet::REFUSAL_SIZE];
        Packet::Refusal {
            preamble: Preamble::ours(preamble.token),
            kind: why.kind,
            value: why.ours,
        }
        .write(&mut Writer::new(&mut refusal));
        outbox.push(now, route, &refusal);
        HandshakeOutcome::Incoming(Incoming::Refused(route, why))
    }

    fn charge_for_hello(&mut self, now: Time) {
        self.hello_credit = self.hello_credit.max(now - HELLO_BURST) + HELLO_COST;
    }

    fn read_hello(
        &mut self,
        route: &Route,
        preamble: Preamble,
        noise: &[u8],
    ) -> Option<ResponderHandshake> {
        self.keys.accepted().iter().find_map(|(key, access)| {
            ResponderHandshake::new(key, preamble, noise, &mut self.entropy).filter(|answer| {
                match access {
                    Access::Seats => true,
                    Access::Spectating => answer.hello().is_from_spectator(),
                    Access::GuestToGuest => route.is_forwarded(),
                    Access::Rejoining => answer.hello().from.ticket.is_some(),
                }
            })
        })
    }

    /// The host's NAT may have given it an address that only this hole punch reveals. One hello is
    /// sent there, which is no longer than the punch.
    pub fn handle_punch(
        &mut self,
        now: Time,
        route: Route,
        preamble: Preamble,
        outbox: &mut DatagramQueue,
    ) -> HandshakeOutcome {
        if preamble != Preamble::ours(self.token) {
            return HandshakeOutcome::Rejected;
        } else if self.dials.get(PeerId::HOST).is_some_and(Dial::is_calling) {
            self.send_hello(now, PeerId::HOST, route, outbox);
        }
        HandshakeOutcome::Nothing
    }

    pub fn answer(
        &mut self,
        now: Time,
        caller: Caller,
        verdict: Verdict,
        outbox: &mut DatagramQueue,
    ) {
        let Caller { answer, route, noise } = caller;
        let welcome = match verdict {
            Verdict::Accept(us) => {
                let peer = PeerInfo { seats: us.your_seats, ..answer.hello().from };
                let slot = self.free_slot();
                if let Some(keys) = answer.welcome(slot, &Welcome::Accepted(us)) {
                    outbox.push(now, route, &keys.1);
                    let pending_link = PendingLink::listener(now, (route, noise), peer, keys);
                    self.pending_links.add(pending_link, &mut self.entropy);
                }
                return;
            }
            Verdict::Refuse(why) => Welcome::Refused(why),
            Verdict::Refer(leader) => Welcome::Referred(leader),
            Verdict::Advise(terms) => Welcome::Advised(terms),
            Verdict::CallBack(peer) => return self.send_hello(now, peer, route, outbox),
            Verdict::Ignore => return,
        };
        if let Some((_, welcome)) = answer.welcome(0, &welcome) {
            outbox.push(now, route, &welcome);
        }
    }

    pub fn handle_welcome(
        &mut self,
        now: Time,
        route: Route,
        preamble: Preamble,
        noise: &[u8],
        outbox: &mut DatagramQueue,
    ) -> HandshakeOutcome {
        if preamble != Preamble::ours(self.token) {
            return HandshakeOutcome::Rejected;
        }
        let mut dials = self.dials.iter_mut();
        let reply = dials.find_map(|(peer, dial)| Some((peer, dial.handle_welcome(now, noise)?)));
        drop(dials);
        match reply {
            Some((dialled, DialReply::Accepted(peer, cipher))) => {
                let named = self.dials[dialled].routes();
                let came = (route, noise.len());
                let pending_link = PendingLink::dialler(dialled, named, came, peer, cipher);
                self.pending_links.add(pending_link, &mut self.entropy);
                self.pending_links.run_timers(now, outbox);
                HandshakeOutcome::Nothing
            }
            Some((dialled, DialReply::Refused(why))) => {
                HandshakeOutcome::Incoming(Incoming::RefusedBy(dialled, why))
            }
            Some((_, DialReply::Referred(leader))) => {
                HandshakeOutcome::Incoming(Incoming::Referred(leader))
            }
            Some((_, DialReply::Advised(terms))) => {
                HandshakeOutcome::Incoming(Incoming::Advised(terms))
            }
            None => HandshakeOutcome::Nothing,
        }
    }

    /// Only another version or another key has cause to refuse in the clear.
    pub fn handle_refusal(
        &mut self,
        now: Time,
        route: &Route,
        preamble: Preamble,
        kind: MismatchKind,
    ) -> HandshakeOutcome {
        let why = match (kind, preamble.version) {
            _ if preamble.token != self.token => return HandshakeOutcome::Rejected,
            (MismatchKind::Key, PROTOCOL_VERSION) => Mismatch::new(kind, 0, 0),
            // It is our own version, so it has answered a damaged copy.
            (_, PROTOCOL_VERSION) => return HandshakeOutcome::Rejected,
            (MismatchKind::ProtocolVersion, theirs) => version_mismatch(theirs),
            _ => return HandshakeOutcome::Rejected,
        };
        // A machine with several addresses may answer from another than the one dialled.
        let only_one = self.dials.len() == 1;
        match self.dials.values_mut().find(|dial| only_one || dial.routes().contains(route)) {
            Some(dial) => dial.handle_plain_refusal(now, route, why),
            None => return HandshakeOutcome::Rejected,
        }
        HandshakeOutcome::Nothing
    }

    /// Sends the hellos and proofs that are due. Returns a refusal that has become certain.
    pub fn run_timers(
        &mut self,
        now: Time,
        outbox: &mut DatagramQueue,
    ) -> Option<(PeerId, Mismatch)> {
        self.pending_links.run_timers(now, outbox);
        loop {
            let due =
                self.dials.iter_mut().find_map(|(peer, it)| it.poll_round(now).then_some(peer));
            let Some(peer) = due else { break };
            for at in 0..self.dials[peer].routes().len() {
                self.send_hello(now, peer, self.dials[peer].routes()[at], outbox);
            }
        }
        self.dials.iter_mut().find_map(|(peer, dial)| Some((peer, dial.poll_refusal(now)?)))
    }

    fn send_hello(&mut self, now: Time, peer: PeerId, route: Route, outbox: &mut DatagramQueue) {
        let slot = self.free_slot();
        let key = self.keys.for_dialling(&route);
        let begin = |hello: &Hello| InitiatorHandshake::new(key, slot, hello, &mut self.entropy);
        if let Some(dial) = self.dials.get_mut(peer) {
            dial.send_hello(now, route, begin, outbox);
        }
    }

    /// Slots are used in rotation, so that a late datagram seldom reaches a newer link.
    fn free_slot(&mut self) -> u8 {
        let calls = self.dials.values().filter_map(Dial::slot);
        let links = self.bound.iter().map(|(slot, _)| slot);
        let used = calls.chain(links).chain(self.pending_links.slots());
        let used = used.fold(0u128, |used, slot| used | 1 << slot);
        assert_ne!(used, u128::MAX, "links, calls and pending links are fewer than the slots");
        let skipped = used.rotate_right(self.next_slot.into()).trailing_ones() as u8;
        let slot = (self.next_slot + skipped) % SLOTS;
        self.next_slot = (slot + 1) % SLOTS;
        slot
    }
}

fn version_mismatch(theirs: u16) -> Mismatch {
    Mismatch::new(MismatchKind::ProtocolVersion, PROTOCOL_VERSION.into(), theirs.into())
}
