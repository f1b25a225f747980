//! Calling one peer, until it answers or has refused us for certain.

use super::DatagramQueue;
use super::noise::Call;
use crate::event::Mismatch;
use crate::link::Cipher;
use crate::units::{Micros, Time};
use crate::wire::Route;
use crate::wire::greeting::{Hello, Introduction, Terms, Welcome};

const HELLO_GAP: Micros = Micros::from_ms(100);
/// With several routes to try, hellos slow down after this many rounds.
const QUICK_ROUNDS: u32 = 100;
const SLOW_HELLO_GAP: Micros = Micros::from_ms(500);
/// A listener may have had to forget us, or a peer that refused us be started anew.
const REDIAL_AFTER: Micros = Micros::from_ms(1000);
/// Anyone who saw a hello can forge a plain refusal. So it is believed only once this many hellos
/// have met one, and no welcome has come for this long.
const REFUSALS_TO_BELIEVE: u32 = 3;
const REFUSAL_GRACE: Micros = Micros::from_ms(900);

/// Plain refusals that have come since the last welcome.
struct Hearsay {
    why: Mismatch,
    since: Time,
    count: u32,
    /// The rounds that had been sent at the last one.
    hellos: u32,
}

pub enum Reply {
    Accepted(Introduction, Cipher),
    Refused(Mismatch),
    Advised(Terms),
}

pub struct Dial {
    hello: Hello,
    /// All tried at once. Empty until a host name is resolved or a room has answered.
    routes: Vec<Route>,
    call: Option<Call>,
    /// The rounds of hellos so far.
    hellos: u32,
    send_at: Time,
    hearsay: Option<Hearsay>,
}

impl Dial {
    pub fn new(hello: Hello, routes: Vec<Route>) -> Self {
        Self { hello, routes, call: None, hellos: 0, send_at: Time::LONG_AGO, hearsay: None }
    }

    pub fn routes(&self) -> &[Route] {
        &self.routes
    }

    /// The slot that its hello asks to be answered under.
    pub fn slot(&self) -> Option<u8> {
        self.call.as_ref().map(Call::slot)
    }

    /// The call that is under way goes on, by these.
    pub fn reroute(&mut self, now: Time, routes: Vec<Route>) {
        if self.routes != routes && (self.is_calling() || self.hellos == 0) {
            self.send_at = now;
        }
        self.routes = routes;
    }

    /// Whether hellos are due, one by each route.
    pub fn poll_round(&mut self, now: Time) -> bool {
        let is_due = !self.routes.is_empty() && now >= self.send_at;
        if is_due {
            self.hellos = self.hellos.saturating_add(1);
            let is_slow = self.routes.len() > 1 && self.hellos > QUICK_ROUNDS;
            self.send_at = now + if is_slow { SLOW_HELLO_GAP } else { HELLO_GAP };
        }
        is_due
    }

    /// Whether a hello of its own waits for an answer.
    pub fn is_calling(&self) -> bool {
        self.call.is_some()
    }

    /// `begin` makes the handshake's first message, unless one is still waiting for its answer.
    pub fn send_hello(
        &mut self,
        now: Time,
        route: Route,
        begin: impl FnOnce(&Hello) -> Call,
        outbox: &mut DatagramQueue,
    ) {
        outbox.push(now, route, self.call.get_or_insert_with(|| begin(&self.hello)).datagram());
    }

    /// `None` unless the welcome answers this dial's hello.
    pub fn handle_welcome(&mut self, now: Time, noise: &[u8]) -> Option<Reply> {
        let (peer_slot, welcome) = self.call.as_mut()?.read_welcome(noise)?;
        let call = self.call.take()?;
        self.send_at = now + REDIAL_AFTER;
        self.hearsay = None;
        Some(match welcome {
            Welcome::Accepted(peer) => Reply::Accepted(peer, call.into_cipher(peer_slot)?),
            Welcome::Refused(why) => Reply::Refused(why),
            Welcome::Advised(terms) => Reply::Advised(terms),
        })
    }

    pub fn handle_plain_refusal(&mut self, now: Time, route: &Route, why: Mismatch) {
        // At the peer's private address, our own home may have a session that is none of its.
        if route.is_private() && !self.routes.iter().all(Route::is_private) {
            return;
        }
        let hellos = self.hellos;
        match &mut self.hearsay {
            Some(hearsay) if hearsay.why == why => {
                hearsay.count += u32::from(std::mem::replace(&mut hearsay.hellos, hellos) != hellos)
            }
            other => *other = Some(Hearsay { why, since: now, count: 1, hellos }),
        }
    }

    /// A plain refusal that has become certain enough.
    pub fn poll_refusal(&mut self, now: Time) -> Option<Mismatch> {
        let is_certain =
            |it: &mut Hearsay| it.count >= REFUSALS_TO_BELIEVE && now - it.since >= REFUSAL_GRACE;
        let hearsay = self.hearsay.take_if(is_certain)?;
        self.send_at = now + REDIAL_AFTER;
        Some(hearsay.why)
    }
}
