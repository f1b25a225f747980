//! Dials peers and answers callers, until each connection has proved its keys.

use crate::config::{Config, Key};
use crate::event::{Mismatch, MismatchKind};
use crate::link::{Answer, Call, Cipher, DatagramQueue, Route};
use crate::units::{Micros, PeerId, Seats, Time};
use crate::wire::Writer;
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
    pub peer: Introduction,
    role: Role,
    expires: Time,
}

enum Role {
    Dialler {
        route: Route,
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
    pub local: Seats,
    /// Remote seats that no peer holds yet.
    pub open: Seats,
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
        Self {
            terms: terms_of(config),
            key: config.key.unwrap_or_default(),
            token,
            local: Seats::NONE,
            open: Seats::NONE,
            dials: Vec::new(),
            candidates: Vec::new(),
            bound: Vec::new(),
            next_slot: token as u8 % SLOTS,
            hello_credit: Time::LONG_AGO,
            outbox: DatagramQueue::new(16, 2048),
        }
    }

    pub fn dial(&mut self, seats: Seats, routes: Vec<Route>) {
        self.dials.retain(|dial| dial.seats != seats);
        if self.open.covers(seats) {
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
        self.open = Seats::NONE;
        self.dials.clear();
        self.candidates.clear();
    }

    pub fn run_timers(&mut self, now: Time) {
        self.candidates.retain(|candidate| now < candidate.expires);
        for candidate in &mut self.candidates {
            if let Role::Dialler { route, prove_at } = &mut candidate.role
                && now >= *prove_at
            {
                *prove_at = now + PROOF_GAP;
                let mut proof = [0; 32];
                let size = candidate.cipher.seal(&[], &mut proof);
                self.outbox.push(now, *route, &proof[..size]);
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
            let from = self.introduce(self.dials[dial].seats);
            self.dials[dial].call = Call::new(&self.key, &Hello { from, terms: self.terms });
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
        Introduction { token: self.token, slot, seats: self.local, your_seats }
    }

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
            Ok(answer) => self.accept(now, route, answer, noise),
            Err(mismatch) => self.refuse(now, route, preamble, mismatch),
        }
    }

    fn vet(&self, route: Route, preamble: Preamble, noise: &[u8]) -> Result<Answer, Mismatch> {
        let differ = |kind, theirs| Err(self.mismatch(kind, theirs));
        if preamble.version != PROTOCOL_VERSION {
            return differ(MismatchKind::ProtocolVersion, preamble.version.into());
        }
        let Some(answer) = Answer::new(&self.key, preamble, noise) else {
            return differ(MismatchKind::Key, 0);
        };
        let Hello { from, terms } = answer.hello;
        if let Some(term) = (0..terms.0.len()).find(|at| terms.0[*at] != self.terms.0[*at]) {
            return differ(Terms::KINDS[term], terms.0[term]);
        }
        if from.seats.overlaps(self.local) || !self.local.covers(from.your_seats) {
            return differ(MismatchKind::Seats, from.seats.0.into());
        }
        // A platform vouches for its routes, so a seat that was given one is kept for it.
        let reserved = matches!(route, Route::External(_))
            && self.dials.iter().any(|d| d.seats.overlaps(from.seats) && d.routes != [route]);
        if self.open.is_empty() || reserved {
            return differ(MismatchKind::Full, 0);
        }
        if from.seats != self.open {
            return differ(MismatchKind::Seats, from.seats.0.into());
        }
        Ok(answer)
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

    fn accept(&mut self, now: Time, route: Route, answer: Answer, noise: &[u8]) -> Outcome {
        let peer = answer.hello.from;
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
        self.add_candidate(now, cipher, peer, Role::Listener { hello: noise.to_vec(), welcome });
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

    fn add_candidate(&mut self, now: Time, cipher: Cipher, peer: Introduction, role: Role) {
        if self.candidates.len() >= MAX_CANDIDATES {
            let is_listener = |old: &Candidate| matches!(old.role, Role::Listener { .. });
            self.candidates.remove(self.candidates.iter().position(is_listener).unwrap_or(0));
        }
        self.candidates.push(Candidate { cipher, peer, role, expires: now + CANDIDATE_LIFE });
    }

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
            self.add_candidate(now, cipher, peer, Role::Dialler { route, prove_at: now });
            self.run_timers(now);
        }
        Outcome::Handled
    }

    pub fn handle_refusal(&self, preamble: Preamble, kind: MismatchKind, value: u64) -> Outcome {
        // A refusal cannot be authenticated, but only those who saw our hello know the token.
        match self.dials.first().filter(|_| preamble.token == self.token) {
            Some(dial) => Outcome::RefusedBy(dial.seats.lowest(), self.mismatch(kind, value)),
            None => Outcome::Dropped,
        }
    }

    /// The candidate whose keys opened this datagram, now bound to its seats.
    pub fn confirm(&mut self, sealed: Sealed<'_>, scratch: &mut [u8]) -> Option<Candidate> {
        let index = self.candidates.iter().position(|known| known.cipher.slot == sealed.slot)?;
        self.candidates[index].cipher.open(sealed, scratch)?;
        let candidate = self.candidates.remove(index);
        let seats = candidate.peer.seats;
        if seats != self.open {
            return None;
        }
        self.open = self.open.without(seats);
        self.dials.retain(|dial| !dial.seats.overlaps(seats));
        self.candidates.retain(|rival| !rival.peer.seats.overlaps(seats));
        self.bound.push((candidate.peer.token, candidate.cipher.slot));
        Some(candidate)
    }
}
