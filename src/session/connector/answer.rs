//! Answering a call: who is let in, and to which seats.

use super::{Connector, Outcome, Role};
use crate::event::{Mismatch, MismatchKind};
use crate::link::{self, Answer, Route};
use crate::units::{HOST, Micros, Seats, Time};
use crate::wire::Writer;
use crate::wire::control::Member;
use crate::wire::packet::{Hello, Introduction, PROTOCOL_VERSION, Packet, Preamble, Terms};

const WELCOME_LIFE: Micros = Micros::from_ms(5000);
/// Hellos are costly to read, so one is read per this long, after a first burst.
const HELLO_COST: Micros = Micros::from_ms(5);
const HELLO_BURST: Micros = Micros::from_ms(200);

impl Connector {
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
            if let Role::Listener { hello, welcome, .. } = &candidate.role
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
            Answer::new(&link::derive_spectator_key(&self.key), preamble, noise)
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
    pub(super) fn may_meet(&self, peer: &Introduction, route: Route) -> bool {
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
        let role = Role::Listener { hello: noise.to_vec(), welcome, expires: now + WELCOME_LIFE };
        self.add_candidate(route, cipher, peer, role);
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
}
