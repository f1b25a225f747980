//! Calling one peer, until it answers or has refused us for certain.

use super::DatagramQueue;
use super::noise::InitiatorHandshake;
use crate::api::event::Mismatch;
use crate::common::units::{Micros, Time};
use crate::format::wire::Route;
use crate::format::wire::handshake::{Hello, PeerInfo, SharedSettings, Welcome};
use crate::net::link::Cipher;

const HELLO_GAP: Micros = Micros::from_ms(100);
/// With several routes to try, hellos slow down after this many rounds.
const QUICK_ROUNDS: u32 = 100;
const SLOW_HELLO_GAP: Micros = Micros::from_ms(500);
/// A listener may have had to forget us, or a peer that refused us be started anew.
const REDIAL_AFTER: Micros = Micros::from_ms(1000);
/// Anyone who saw a hello can forge a plain refusal. So it is believed only once this many hellos
/// have met one, and no welcome has come for this long.
const MIN_PLAIN_REFUSALS: u32 = 3;
const REFUSAL_GRACE: Micros = Micros::from_ms(900);
const MAX_KEPT_ROUTES: usize = 32;

/// The unauthenticated refusals since the last welcome.
struct PlainRefusals {
    why: Mismatch,
    since: Time,
    count: u32,
    /// How many rounds of hellos had been sent at the last refusal.
    hellos: u32,
}

pub enum DialReply {
    Accepted(PeerInfo, Cipher),
    Refused(Mismatch),
    Advised(SharedSettings),
    Referred(Route),
}

pub struct Dial {
    hello: Hello,
    /// All tried at once. Empty until a host name is resolved or a room has answered.
    routes: Vec<Route>,
    /// How many of the first routes stay, whatever candidate list comes. The rest are the last
    /// candidate list's.
    kept: usize,
    call: Option<InitiatorHandshake>,
    /// The rounds of hellos so far.
    hellos: u32,
    send_at: Time,
    plain_refusals: Option<PlainRefusals>,
}

impl Dial {
    pub fn new(hello: Hello, routes: Vec<Route>) -> Self {
        let kept = routes.len();
        let send_at = Time::LONG_AGO;
        Self { hello, routes, kept, call: None, hellos: 0, send_at, plain_refusals: None }
    }

    /// Starts over by the same routes, with another hello.
    pub fn restart(&mut self, hello: Hello) {
        *self = Self { kept: self.kept, ..Self::new(hello, std::mem::take(&mut self.routes)) };
    }

    pub fn routes(&self) -> &[Route] {
        &self.routes
    }

    pub fn has_ticket(&self) -> bool {
        self.hello.from.ticket.is_some()
    }

    /// The slot that its hello asks to be answered under.
    pub fn slot(&self) -> Option<u8> {
        self.call.as_ref().map(InitiatorHandshake::slot)
    }

    /// The call that is under way goes on, by the kept routes and these.
    pub fn reroute(&mut self, now: Time, routes: Vec<Route>) {
        let has_new = routes.iter().any(|route| !self.routes.contains(route));
        if has_new && (self.is_calling() || self.hellos == 0) {
            self.send_at = now;
        }
        self.routes.truncate(self.kept);
        for route in routes {
            if !self.routes.contains(&route) {
                self.routes.push(route);
            }
        }
    }

    /// Adds a route that no reroute takes away, unless there are too many such.
    pub fn keep_route(&mut self, route: Route) {
        if self.kept < MAX_KEPT_ROUTES && !self.routes[..self.kept].contains(&route) {
            self.routes.retain(|it| *it != route);
            self.routes.insert(self.kept, route);
            self.kept += 1;
        }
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
        begin: impl FnOnce(&Hello) -> InitiatorHandshake,
        outbox: &mut DatagramQueue,
    ) {
        outbox.push(now, route, self.call.get_or_insert_with(|| begin(&self.hello)).datagram());
    }

    /// `None` unless the welcome answers this dial's hello.
    pub fn handle_welcome(&mut self, now: Time, noise: &[u8]) -> Option<DialReply> {
        let (peer_slot, welcome) = self.call.as_mut()?.read_welcome(noise)?;
        let call = self.call.take()?;
        self.send_at = now + REDIAL_AFTER;
        self.plain_refusals = None;
        Some(match welcome {
            Welcome::Accepted(peer) => DialReply::Accepted(peer, call.into_cipher(peer_slot)?),
            Welcome::Refused(why) => DialReply::Refused(why),
            Welcome::Referred(leader) => DialReply::Referred(leader),
            Welcome::Advised(terms) => DialReply::Advised(terms),
        })
    }

    pub fn handle_plain_refusal(&mut self, now: Time, route: &Route, why: Mismatch) {
        // The peer's private address may belong to an unrelated session on our own LAN.
        if route.is_private() && !self.routes.iter().all(Route::is_private) {
            return;
        }
        let hellos = self.hellos;
        match &mut self.plain_refusals {
            Some(plain_refusals) if plain_refusals.why == why => {
                plain_refusals.count +=
                    u32::from(std::mem::replace(&mut plain_refusals.hellos, hellos) != hellos)
            }
            other => *other = Some(PlainRefusals { why, since: now, count: 1, hellos }),
        }
    }

    /// A plain refusal that has been repeated often enough to be believed.
    pub fn poll_refusal(&mut self, now: Time) -> Option<Mismatch> {
        let is_certain = |it: &mut PlainRefusals| {
            it.count >= MIN_PLAIN_REFUSALS && now - it.since >= REFUSAL_GRACE
        };
        let plain_refusals = self.plain_refusals.take_if(is_certain)?;
        self.send_at = now + REDIAL_AFTER;
        Some(plain_refusals.why)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::format::wire::Reader;

    fn hello() -> Hello {
        Hello::read(&mut Reader(&[0; 256])).expect("zeros are a spectator's hello")
    }

    fn routes(numbers: &[u64]) -> Vec<Route> {
        numbers.iter().copied().map(Route::External).collect()
    }

    #[test]
    fn a_reroute_replaces_only_what_reroutes_brought_even_after_a_restart() {
        let mut dial = Dial::new(hello(), routes(&[1, 2]));
        dial.reroute(Time(0), routes(&[2, 3, 4]));
        assert_eq!(dial.routes(), routes(&[1, 2, 3, 4]));
        dial.keep_route(Route::External(4));
        dial.restart(hello());
        assert_eq!(dial.routes(), routes(&[1, 2, 4, 3]));
        dial.reroute(Time(0), routes(&[5]));
        assert_eq!(dial.routes(), routes(&[1, 2, 4, 5]));
    }

    #[test]
    fn kept_routes_are_bounded_and_never_crowd_out_candidates() {
        let mut dial = Dial::new(hello(), Vec::new());
        for number in 0..100 {
            dial.keep_route(Route::External(number / 2));
        }
        assert_eq!(dial.routes(), routes(&Vec::from_iter(0..32)));
        dial.reroute(Time(0), routes(&[99]));
        assert_eq!(dial.routes().last(), Some(&Route::External(99)));
    }
}
