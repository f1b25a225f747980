//! Dials peers and answers callers, until each connection has proved its keys.

mod answer;
mod dial;

use crate::config::{Config, Key};
use crate::event::{Mismatch, MismatchKind};
use crate::link::{Call, Cipher, DatagramQueue, Route};
use crate::units::{HOST, PeerId, Seats, Time};
use crate::wire::control::Member;
use crate::wire::fnv_1a;
use crate::wire::packet::{Introduction, PROTOCOL_VERSION, SLOTS, Sealed, Terms};

const MAX_CANDIDATES: usize = 16;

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
}

enum Role {
    Dialler {
        prove_at: Time,
        /// The bytes of proof that its route may still be sent.
        credit: usize,
    },
    /// A repeated hello must get the same welcome, or the two sides' keys could differ.
    Listener { hello: Vec<u8>, welcome: Vec<u8>, expires: Time },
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

pub fn terms_of(config: &Config) -> Terms {
    let rate = config.tick_rate.reduced();
    Terms([
        fnv_1a(0xcbf2_9ce4_8422_2325, config.game_id.as_bytes()),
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

    /// Takes no more peers, but still tells callers why.
    pub fn close(&mut self) {
        (self.free, self.awaited, self.spectator_places) = (Seats::NONE, Seats::NONE, 0);
        self.expected.clear();
        self.dials.clear();
        self.candidates.clear();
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

    fn add_candidate(&mut self, route: Route, cipher: Cipher, peer: Introduction, role: Role) {
        if self.candidates.len() >= MAX_CANDIDATES {
            let is_listener = |old: &Candidate| matches!(old.role, Role::Listener { .. });
            self.candidates.remove(self.candidates.iter().position(is_listener).unwrap_or(0));
        }
        self.candidates.push(Candidate { cipher, peer, route, hint: None, role });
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
