//! Calling a peer.

use super::{Connector, Dial, Outcome, Role, Visit};
use crate::event::{Mismatch, MismatchKind};
use crate::link::{Call, Route, SEAL_SIZE};
use crate::units::{Micros, PeerId, Seats, Time};
use crate::wire::packet::{Hello, Preamble};

const HELLO_GAP: Micros = Micros::from_ms(100);
const PROOF_GAP: Micros = Micros::from_ms(50);
/// A listener may have had to forget us; after this long unconfirmed, we call again as well.
const REDIAL_AFTER: Micros = Micros::from_ms(1000);

impl Connector {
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

    pub fn run_timers(&mut self, now: Time) {
        // A dialler's are kept: the peer may have bound them already, and then answers no new hello.
        self.candidates
            .retain(|it| !matches!(it.role, Role::Listener { expires, .. } if now >= expires));
        for candidate in &mut self.candidates {
            if let Role::Dialler { prove_at, credit } = &mut candidate.role
                && now >= *prove_at
                && let Some(left) = credit.checked_sub(SEAL_SIZE)
            {
                (*prove_at, *credit) = (now + PROOF_GAP, left);
                let mut proof = [0; SEAL_SIZE];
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

    pub(super) fn send_hello(&mut self, now: Time, dial: usize, route: Route) {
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
            // Anyone who saw the welcome may have sent it on, and a stranger gets no more than it sent.
            let credit = if dial.routes.contains(&route) { usize::MAX } else { noise.len() };
            Some((dial.call.take()?.into_cipher(&peer)?, peer, credit))
        });
        if let Some((cipher, peer, credit)) = welcomed {
            self.add_candidate(route, cipher, peer, Role::Dialler { prove_at: now, credit });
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
}
