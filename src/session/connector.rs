//! Dials peers and answers callers, until each connection has proved its keys.

use crate::config::{Config, Key};
use crate::event::{Mismatch, MismatchKind};
use crate::link::{self, Answer, Call, Cipher, DatagramQueue, Route};
use crate::units::{HOST, Micros, PeerId, Seats, Time};
use crate::wire::Writer;
use crate::wire::control::Member;
use crate::wire::packet::{
    Hello, Introduction, PROTOCOL_VERSION, Packet, Preamble, SLOTS, Sealed, Terms,
};

const HELLO_GAP: Micros = Micros::from_ms(100);
const PROOF_GAP: Micros = Micros::from_ms(50);
/// A listener may have had to forget us; after this long unconfirmed, we call again as well.
const REDIAL_AFTER: Micros = Micros::from_ms(1000);
const CANDIDATE_LIFE: Micros = Micros::from_ms(5000);
const MAX_CANDIDATES: usize = 16;
/// Hellos are costly to read, so one is read per this long, after a first burst.
const HELLO_COST: Micros = Micros::from_ms(5);
const HELLO_BURST: Micros = Micros::from_ms(200);

/// What a session with no seats of its own comes for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Visit {
    /// This many open seats.
    Join(u32),
    Watch,
}

struct Dial {
    seats: Seats,
    /// Tried in turn. Empty while the host name is being resolved.
    routes: Vec<Route>,
    call: Option<Call>,
    send_at: Time,
    /// Why we refused this peer's own call, which explains its silence better than a timeout.
    refused: Option<Mismatch>,
}

/// Keys that have been agreed but not yet used. A hello can be replayed, so only a datagram
/// sealed with them binds a seat.
pub struct Candidate {
    pub cipher: Cipher,
    /// Its seats are those that it is being given; a spectator has none.
    pub peer: Introduction,
    /// The way that the handshake came.
    pub route: Route,
    /// For another guest, where it may be reached directly.
    pub hint: Option<Route>,
    role: Role,
    expires: Time,
}

enum Role {
    Dialler {
        prove_at: Time,
    },
    /// A repeated hello must get the same welcome, or the two sides' keys could differ.
    Listener {
        hello: Vec<u8>,
        welcome: Vec<u8>,
    },
}

/// What a handshake datagram came to.
pub enum Outcome {
    Handled,
    Dropped,
    WeRefused(Mismatch),
    RefusedBy(PeerId, Mismatch),
}

pub struct Connector {
    terms: Terms,
    key: Key,
    token: u64,
    user_id: u64,
    all: Seats,
    visit: Option<Visit>,
    pub local: Seats,
    /// Seats that no peer holds, and of those, the ones without which we are not connected.
    pub free: Seats,
    pub awaited: Seats,
    /// The seats for whoever joins, taken or not.
    pub open_seats: Seats,
    /// False during a match.
    pub admitting: bool,
    pub spectator_places: u32,
    /// On a guest: the others that the host has introduced, and addresses that the game gave.
    expected: Vec<Member>,
    pub hints: Vec<(Seats, Route)>,
    dials: Vec<Dial>,
    candidates: Vec<Candidate>,
    /// The token and slot of each connected peer.
    bound: Vec<(u64, u8)>,
    next_slot: u8,
    hello_credit: Time,
    pub outbox: DatagramQueue,
}

fn terms_of(config: &Config) -> Terms {
    let fnv_1a = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    let rate = config.tick_rate.reduced();
    Terms([
        config.game_id.bytes().fold(0xcbf2_9ce4_8422_2325, fnv_1a),
        config.input_size as u64,
        u64::from(rate.numerator) << 32 | u64::from(rate.denominator),
        config.player_count.into(),
        config.delay_mode as u64,
    ])
}

impl Connector {
    pub fn new(config: &Config, token: u64) -> Self {
        // Besides handshakes, this holds a tick's worth of what a host forwards between guests.
        let guests = config.player_count as usize - 1;
        let datagrams = 12 + 4 * guests * guests.saturating_sub(1);
        let bytes = 1024 + (datagrams - 12) * (config.input_size + 512);
        Self {
            terms: terms_of(config),
            key: config.key.unwrap_or_default(),
            token,
            user_id: config.user_id,
            all: Seats::first(config.player_count),
            visit: None,
            local: Seats::NONE,
            free: Seats::NONE,
            awaited: Seats::NONE,
            open_seats: Seats::NONE,
            admitting: true,
            spectator_places: config.max_spectators,
            expected: Vec::new(),
            hints: Vec::new(),
            dials: Vec::new(),
            candidates: Vec::new(),
            bound: Vec::new(),
            next_slot: token as u8 % SLOTS,
            hello_credit: Time::LONG_AGO,
            outbox: DatagramQueue::new(datagrams, if guests > 1 { bytes + 16_384 } else { bytes }),
        }
    }

    pub fn begin(&mut self, local: Seats, visit: Option<Visit>) {
        (self.local, self.visit, self.free) = (local, visit, self.all.without(local));
        if !local.contains(HOST) {
            self.awaited = Seats::one(HOST);
        }
    }

    pub fn expect(&mut self, member: Member) {
        self.forget(member.seats.lowest());
        self.expected.push(member);
    }

    pub fn forget(&mut self, id: PeerId) {
        self.expected.retain(|member| member.seats.lowest() != id);
        self.dials.retain(|dial| dial.seats.lowest() != id);
        self.candidates.retain(|candidate| candidate.peer.seats.lowest() != id);
    }

    /// Whether a guest that the host has introduced is not connected yet.
    pub fn expects_anyone(&self) -> bool {
        !self.expected.is_empty()
    }

    pub fn free_seats(&mut self, seats: Seats) {
        self.free |= seats;
    }

    /// The link that received under `slot` is no more.
    pub fn release(&mut self, slot: u8) {
        self.bound.retain(|(_, bound)| *bound != slot);
    }

    pub fn dial(&mut self, seats: Seats, routes: Vec<Route>) {
        self.dials.retain(|dial| dial.seats != seats);
        if self.free.covers(seats) {
            let send_at = Time::LONG_AGO;
            self.dials.push(Dial { seats, routes, call: None, send_at, refused: None });
        }
    }

    /// The first peer that is being dialled, and why we refused its own call if we did.
    pub fn unanswered(&self) -> Option<(PeerId, Option<Mismatch>)> {
        self.dials.first().map(|dial| (dial.seats.lowest(), dial.refused))
    }

    pub fn dialled_at(&self, route: &Route) -> Option<PeerId> {
        self.dials.iter().find(|dial| dial.routes.contains(route)).map(|dial| dial.seats.lowest())
    }

    /// Takes no more peers, but still tells callers why.
    pub fn close(&mut self) {
        (self.free, self.awaited, self.spectator_places) = (Seats::NONE, Seats::NONE, 0);
        self.expected.clear();
        self.dials.clear();
        self.candidates.clear();
    }

    pub fn run_timers(&mut self, now: Time) {
        self.candidates.retain(|candidate| now < candidate.expires);
        for candidate in &mut self.candidates {
            if let Role::Dialler { prove_at } = &mut candidate.role
                && now >= *prove_at
            {
                *prove_at = now + PROOF_GAP;
                let mut proof = [0; 32];
                let size = candidate.cipher.seal(&[], &mut proof);
                self.outbox.push(now, candidate.route, &proof[..size]);
            }
        }
        for index in 0..self.dials.len() {
            let dial = &mut self.dials[index];
            if let Some(&route) = dial.routes.first().filter(|_| now >= dial.send_at) {
                dial.routes.rotate_left(1);
                dial.send_at = now + HELLO_GAP;
                self.send_hello(now, index, route);
            }
        }
    }

    fn send_hello(&mut self, now: Time, dial: usize, route: Route) {
        if self.dials[dial].call.is_none() {
            let watching = self.visit == Some(Visit::Watch);
            let from = self.introduce(if watching { Seats::NONE } else { self.dials[dial].seats });
            let wanted_seats = match self.visit {
                Some(Visit::Join(count)) if self.local.is_empty() => count as u8,
                _ => 0,
            };
            self.dials[dial].call =
                Call::new(&self.key, &Hello { from, wanted_seats, terms: self.terms });
        }
        if let Some(call) = &self.dials[dial].call {
            self.outbox.push(now, route, &call.hello);
        }
    }

    fn introduce(&mut self, your_seats: Seats) -> Introduction {
        let calls = self.dials.iter().filter_map(|dial| Some(dial.call.as_ref()?.slot));
        let candidates = self.candidates.iter().map(|candidate| candidate.cipher.slot);
        let links = self.bound.iter().map(|(_, slot)| *slot);
        let used = calls.chain(candidates).chain(links).fold(0u128, |used, slot| used | 1 << slot);
        let slot = (self.next_slot
            + used.rotate_right(self.next_slot.into()).trailing_ones() as u8)
            % SLOTS;
        self.next_slot = (slot + 1) % SLOTS;
        Introduction {
            token: self.token,
            slot,
            seats: self.local,
            your_seats,
            user_id: self.user_id,
        }
    }

    #[inline(never)]
    pub fn handle_hello(
        &mut self,
        now: Time,
        route: Route,
        preamble: Preamble,
        noise: &[u8],
    ) -> Outcome {
        if self.bound.iter().any(|(token, _)| *token == preamble.token) {
            return Outcome::Handled;
        }
        // A stranger is never sent more than it sent, and our own hello may be reflected to us.
        let too_short = Preamble::SIZE + noise.len() < Packet::REFUSAL_SIZE;
        if too_short || preamble.token == self.token || self.hello_credit > now {
            return Outcome::Dropped;
        }
        self.hello_credit = self.hello_credit.max(now - HELLO_BURST) + HELLO_COST;
        for candidate in &self.candidates {
            if let Role::Listener { hello, welcome } = &candidate.role
                && hello == noise
            {
                self.outbox.push(now, route, welcome);
                return Outcome::Handled;
            }
        }
        match self.vet(route, preamble, noise) {
            Ok((answer, seats)) => self.accept(now, route, answer, seats, noise),
            // Its hello may have overtaken the host's word of it, and will come again.
            Err(_) if matches!(route, Route::Via(_)) => Outcome::Handled,
            Err(mismatch) => self.refuse(now, route, preamble, mismatch),
        }
    }

    /// The hello, and the seats that its sender gets.
    fn vet(
        &self,
        route: Route,
        preamble: Preamble,
        noise: &[u8],
    ) -> Result<(Answer, Seats), Mismatch> {
        let differ = |kind, theirs| Err(self.mismatch(kind, theirs));
        if preamble.version != PROTOCOL_VERSION {
            return differ(MismatchKind::ProtocolVersion, preamble.version.into());
        }
        let watches = |hello: &Hello| hello.from.seats.is_empty() && hello.wanted_seats == 0;
        let as_spectator = || {
            Answer::new(&link::spectator_key(&self.key), preamble, noise)
                .filter(|it| watches(&it.hello))
        };
        let Some(answer) = Answer::new(&self.key, preamble, noise).or_else(as_spectator) else {
            return differ(MismatchKind::Key, 0);
        };
        let Hello { from, wanted_seats, terms } = answer.hello;
        if let Some(term) = (0..terms.0.len()).find(|at| terms.0[*at] != self.terms.0[*at]) {
            return differ(Terms::KINDS[term], terms.0[term]);
        }
        if watches(&answer.hello) {
            let room = self.spectator_places > 0 && !self.local.is_empty();
            return if room { Ok((answer, Seats::NONE)) } else { differ(MismatchKind::Full, 0) };
        }
        if !self.all.without(self.local).covers(from.seats)
            || !self.local.covers(from.your_seats)
            || !self.may_meet(&from, route)
        {
            return differ(MismatchKind::Seats, from.seats.0.into());
        }
        let seats =
            if from.seats.is_empty() { self.offer(from.token, wanted_seats) } else { from.seats };
        // A platform vouches for its routes, so a seat that was given one is kept for it.
        let reserved = matches!(route, Route::External(_))
            && self.dials.iter().any(|dial| dial.seats.overlaps(seats) && dial.routes != [route]);
        if seats.is_empty() || !self.free.covers(seats) || !self.admitting || reserved {
            return differ(MismatchKind::Full, 0);
        }
        Ok((answer, seats))
    }

    /// Anyone may call the host. A guest meets the host, and through it those that it introduces.
    fn may_meet(&self, peer: &Introduction, route: Route) -> bool {
        match route {
            Route::Via(id) => {
                let is_it =
                    |member: &Member| (member.seats, member.token) == (peer.seats, peer.token);
                peer.seats.lowest() == id && self.expected.iter().any(is_it)
            }
            _ => (self.local | peer.seats).contains(HOST),
        }
    }

    /// `count` open seats, or none. Those on offer to another caller come last, since that
    /// caller may be no more than a replayed hello.
    fn offer(&self, token: u64, count: u8) -> Seats {
        let rivals = self.candidates.iter().filter(|candidate| candidate.peer.token != token);
        let offered = rivals.fold(Seats::NONE, |seats, candidate| seats | candidate.peer.seats);
        let free = self.free & self.open_seats;
        let in_order = free.without(offered).iter().chain((free & offered).iter());
        let seats =
            in_order.take(count.into()).fold(Seats::NONE, |seats, seat| seats | Seats::one(seat));
        if seats.len() == count.into() { seats } else { Seats::NONE }
    }

    fn mismatch(&self, kind: MismatchKind, theirs: u64) -> Mismatch {
        let ours = match kind {
            MismatchKind::ProtocolVersion => PROTOCOL_VERSION.into(),
            MismatchKind::Seats => self.local.0.into(),
            // Whoever holds the key knows the game id too; nobody else needs to learn it.
            MismatchKind::GameId => 0,
            _ => {
                Terms::KINDS.iter().position(|term| *term == kind).map_or(0, |at| self.terms.0[at])
            }
        };
        Mismatch { kind, ours, theirs }
    }

    fn accept(
        &mut self,
        now: Time,
        route: Route,
        answer: Answer,
        seats: Seats,
        noise: &[u8],
    ) -> Outcome {
        let peer = Introduction { seats, ..answer.hello.from };
        let ours = self.dials.iter().position(|dial| dial.seats.overlaps(peer.seats));
        if let Some(dial) = ours.filter(|_| self.local.lowest() < peer.seats.lowest()) {
            // Both dial, and our connection wins. Their hello has shown a route that works.
            self.send_hello(now, dial, route);
            return Outcome::Handled;
        }
        let Some((cipher, welcome)) = answer.welcome(&self.introduce(peer.seats)) else {
            return Outcome::Dropped;
        };
        self.outbox.push(now, route, &welcome);
        self.add_candidate(
            now,
            route,
            cipher,
            peer,
            Role::Listener { hello: noise.to_vec(), welcome },
        );
        Outcome::Handled
    }

    fn refuse(&mut self, now: Time, route: Route, hello: Preamble, why: Mismatch) -> Outcome {
        let mut refusal = [0; Packet::REFUSAL_SIZE];
        Packet::Refusal { preamble: Preamble::ours(hello.token), kind: why.kind, value: why.ours }
            .write(&mut Writer::new(&mut refusal));
        self.outbox.push(now, route, &refusal);
        for dial in self.dials.iter_mut().filter(|dial| dial.routes.contains(&route)) {
            dial.refused = Some(why);
        }
        Outcome::WeRefused(why)
    }

    fn add_candidate(
        &mut self,
        now: Time,
        route: Route,
        cipher: Cipher,
        peer: Introduction,
        role: Role,
    ) {
        if self.candidates.len() >= MAX_CANDIDATES {
            let is_listener = |old: &Candidate| matches!(old.role, Role::Listener { .. });
            self.candidates.remove(self.candidates.iter().position(is_listener).unwrap_or(0));
        }
        self.candidates.push(Candidate {
            cipher,
            peer,
            route,
            hint: None,
            role,
            expires: now + CANDIDATE_LIFE,
        });
    }

    #[inline(never)]
    pub fn handle_welcome(
        &mut self,
        now: Time,
        route: Route,
        preamble: Preamble,
        noise: &[u8],
    ) -> Outcome {
        if preamble != Preamble::ours(self.token) {
            return Outcome::Dropped;
        }
        let welcomed = self.dials.iter_mut().find_map(|dial| {
            let peer = dial.call.as_mut()?.read_welcome(noise)?;
            dial.send_at = now + REDIAL_AFTER;
            Some((dial.call.take()?.into_cipher(&peer)?, peer))
        });
        if let Some((cipher, peer)) = welcomed {
            self.add_candidate(now, route, cipher, peer, Role::Dialler { prove_at: now });
            self.run_timers(now);
        }
        Outcome::Handled
    }

    pub fn handle_refusal(
        &self,
        route: &Route,
        preamble: Preamble,
        kind: MismatchKind,
        value: u64,
    ) -> Outcome {
        // A refusal cannot be authenticated, but only those who saw our hello know the token.
        let dialled = self.dials.iter().find(|dial| dial.routes.contains(route));
        let genuine = preamble.token == self.token && !self.awaited.is_empty();
        match dialled.or(self.dials.first()).filter(|_| genuine) {
            Some(dial) => Outcome::RefusedBy(dial.seats.lowest(), self.mismatch(kind, value)),
            None => Outcome::Dropped,
        }
    }

    /// The candidate whose keys opened this datagram, now bound to its seats.
    pub fn confirm(&mut self, sealed: Sealed<'_>, scratch: &mut [u8]) -> Option<Candidate> {
        let index = self.candidates.iter().position(|known| known.cipher.slot == sealed.slot)?;
        self.candidates[index].cipher.open(sealed, scratch)?;
        let mut candidate = self.candidates.remove(index);
        let Introduction { seats, token, your_seats, .. } = candidate.peer;
        if self.visit == Some(Visit::Watch) {
            (!seats.is_empty()).then(|| self.close())?;
        } else if seats.is_empty() {
            (self.spectator_places > 0 && matches!(candidate.role, Role::Listener { .. }))
                .then_some(())?;
        } else {
            if !self.free.covers(seats)
                || !self.admitting
                || !self.may_meet(&candidate.peer, candidate.route)
            {
                return None;
            }
            if let Some(Visit::Join(count)) = self.visit.filter(|_| self.local.is_empty()) {
                let fits = self.free.without(seats).covers(your_seats)
                    && your_seats.len() == count as usize;
                self.local = fits.then_some(your_seats)?;
            }
            let given =
                self.hints.iter().find(|(of, _)| of.overlaps(seats)).map(|(_, route)| *route);
            let shared = || self.expected.iter().find(|member| member.seats == seats)?.route;
            candidate.hint = given.or_else(shared);
            self.free = self.free.without(seats | self.local);
            self.awaited = self.awaited.without(seats);
            self.expected.retain(|member| member.seats != seats);
            self.dials.retain(|dial| !dial.seats.overlaps(seats));
        }
        self.candidates
            .retain(|rival| !rival.peer.seats.overlaps(seats) && rival.peer.token != token);
        self.candidates.shrink_to_fit();
        self.dials.shrink_to_fit();
        self.bound.push((token, candidate.cipher.slot));
        Some(candidate)
    }
}
