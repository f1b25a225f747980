//! One path to the peer: whether it works, and what it may be sent until that is known.

use super::comparison::ProbeResult;
use super::loss::Loss;
use super::mtu::PathMtu;
use super::queue::{QueueDetector, WindowedMin};
use super::timing::Timing;
use crate::common::units::{Micros, Time};
use crate::format::wire::Route;
use crate::format::wire::payload::{Challenge, Probe, Stamp};

/// A probe, once sealed.
const PROBE_SIZE: usize = crate::net::link::SEAL_SIZE + Probe::SIZE;
/// Three keepalives: a path that is quiet for longer is given up until it shows life.
const PATH_TIMEOUT: Micros = Micros::from_ms(350);
/// The backoff for unanswered probes: the gap to use below each count.
const PROBE_GAPS: [(u32, Micros); 2] = [(20, Micros::from_ms(100)), (40, Micros::from_ms(1000))];
const RARE_PROBE_GAP: Micros = Micros::from_ms(10_000);
const MAX_UNSOLICITED_PROBES: u32 = 100;
/// A path that has not worked for this long is left out of comparisons.
const ABANDONED_AFTER: Micros = Micros::from_ms(300_000);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Validation {
    /// Datagrams have come from there, but the sender may be forged, so it is sent no more bytes
    /// than it has sent.
    Heard { credit: usize },
    /// The game or the host has named it, so it gets a bounded number of probes besides.
    Named { credit: usize },
    /// The peer receives there. It last said so at this time.
    Proven { confirmed_at: Time },
}

pub struct Path {
    route: Route,
    validation: Validation,
    secret: u32,
    added_at: Time,
    named_at: Option<Time>,
    heard_at: Time,
    /// A payload has come by it, and not only probes.
    is_peers_choice: bool,
    /// The transit plus the clock offset, of the last datagram that was timed on this path.
    skewed_transit: Option<Micros>,
    next_serial: u8,
    unanswered_probes: u32,
    probed_at: Time,
    echo_owed: Option<Challenge>,
    size: PathMtu,
    size_probe_owed: bool,
    /// The least recent skewed transit. Its window is short, so that drift does not count as a
    /// queue.
    quickest: WindowedMin,
    pub probe_result: ProbeResult,
    pub queue: QueueDetector,
    pub timing: Timing,
    pub loss: Loss,
}

impl Path {
    pub fn new(now: Time, route: Route, validation: Validation, secret: u32) -> Self {
        Self {
            route,
            validation,
            secret: secret.max(1),
            added_at: now,
            named_at: None,
            heard_at: Time::LONG_AGO,
            is_peers_choice: false,
            skewed_transit: None,
            next_serial: 0,
            unanswered_probes: 0,
            probed_at: Time::LONG_AGO,
            echo_owed: None,
            size: PathMtu::new(),
            size_probe_owed: false,
            quickest: WindowedMin::new(Micros::from_ms(1000)),
            probe_result: ProbeResult::NONE,
            queue: QueueDetector::new(),
            timing: Timing::new(now),
            loss: Loss::new(),
        }
    }

    pub fn route(&self) -> Route {
        self.route
    }

    pub fn skewed_transit(&self) -> Option<Micros> {
        self.skewed_transit
    }

    pub fn confirmed_at(&self) -> Option<Time> {
        match self.validation {
            Validation::Proven { confirmed_at } => Some(confirmed_at),
            _ => None,
        }
    }

    pub fn works(&self, now: Time) -> bool {
        self.confirmed_at().is_some_and(|at| now - at < PATH_TIMEOUT)
    }

    /// Whether it is one that a comparison would move to.
    pub fn is_alternative(&self, now: Time) -> bool {
        self.route.is_shareable()
            && self.confirmed_at().is_some_and(|at| now - at < ABANDONED_AFTER)
    }

    pub fn cost(&self) -> Option<Micros> {
        self.probe_result.cost(&self.route)
    }

    pub fn has_received_lately(&self, now: Time) -> bool {
        now - self.heard_at < PATH_TIMEOUT
    }

    /// Whether nothing has come by it since `other` appeared, to which the peer has moved.
    pub fn is_replaced_by(&self, other: &Self) -> bool {
        other.is_peers_choice && self.heard_at < other.added_at
    }

    /// When the peer was last said to have this address at a relay.
    pub fn relay_named_at(&self) -> Option<Time> {
        self.named_at.filter(|_| self.route.is_relayed())
    }

    /// When there are too many paths, the one with the lowest rank is forgotten.
    pub fn retention_rank(&self) -> impl Ord + use<> {
        (self.route.is_forwarded(), self.confirmed_at().max(self.named_at), self.heard_at)
    }

    /// Marks it as named and restarts its probes, since the peer is likely to be probing too.
    pub fn name(&mut self, now: Time) {
        self.named_at = Some(now);
        self.unanswered_probes = 0;
        if let Validation::Heard { credit } = self.validation {
            self.validation = Validation::Named { credit };
        }
    }

    /// An authentic datagram of `size` bytes, and no repeat, has come by it.
    pub fn handle_received(&mut self, now: Time, size: usize) {
        self.heard_at = now;
        if let Validation::Heard { credit } | Validation::Named { credit } = &mut self.validation {
            *credit = credit.saturating_add(size);
        }
    }

    /// Returns how long the datagram waited in queues. One that was `in_a_burst` is not reported.
    pub fn time(&mut self, now: Time, skewed_transit: Micros, in_a_burst: bool) -> Micros {
        if !in_a_burst {
            self.skewed_transit = Some(skewed_transit);
        }
        self.quickest.add(now, skewed_transit)
    }

    /// The largest datagram that it carries.
    pub fn size(&self) -> usize {
        self.size.get() - self.wrapping()
    }

    /// A datagram has been sent that was, or would have been, larger than every path carries.
    /// True if a probe is now due.
    pub fn handle_demand(&mut self, now: Time) -> bool {
        if !self.works(now) {
            // Large datagrams may be why the peer hears nothing.
            self.size = PathMtu::new();
        } else if self.size.handle_demand(now, self.timing.smoothed()) {
            self.size_probe_owed = true;
        }
        self.size_probe_owed
    }

    fn wrapping(&self) -> usize {
        if self.route.is_forwarded() { crate::net::link::FORWARDING_SIZE } else { 0 }
    }

    fn size_secret(&self) -> u32 {
        (self.secret ^ self.size.probed_size() as u32).max(1)
    }

    /// The peer says that it hears us by this path. That keeps a proven path fresh, but proves
    /// none.
    pub fn confirm(&mut self, now: Time) {
        self.is_peers_choice = true;
        if let Validation::Proven { confirmed_at } = &mut self.validation {
            *confirmed_at = now;
            self.unanswered_probes = 0;
        }
    }

    pub fn handle_challenge(&mut self, challenge: Challenge) {
        self.echo_owed = Some(challenge);
    }

    /// Proves the path, if the challenge was its own.
    pub fn handle_echo(&mut self, arrival: Time, echo: Challenge) {
        if echo.secret == self.size_secret() {
            self.size.handle_echo(arrival);
        } else if echo.secret == self.secret {
            if self.confirmed_at().is_none() {
                self.timing.restart_measurement(arrival);
            }
            self.validation = Validation::Proven { confirmed_at: arrival };
            self.unanswered_probes = 0;
            let now = Micros(arrival.0);
            let round_trip = (now - echo.sent_at.near(now)).max(Micros::ZERO);
            self.timing.add(round_trip);
            self.probe_result.add(round_trip);
        }
    }

    pub fn take_serial(&mut self) -> u8 {
        self.next_serial = self.next_serial.wrapping_add(1);
        self.next_serial
    }

    /// When `poll_probe` next has one. `wanted` says that we would like to know if it works.
    pub fn probe_deadline(&self, wanted: bool) -> Time {
        let gap = match self.validation {
            _ if self.echo_owed.is_some() || self.size_probe_owed => return Time::LONG_AGO,
            _ if !wanted => return Time::NEVER,
            Validation::Heard { credit } | Validation::Named { credit } if credit >= PROBE_SIZE => {
                PROBE_GAPS[0].1
            }
            Validation::Heard { .. } => return Time::NEVER,
            Validation::Named { .. } if self.unanswered_probes >= MAX_UNSOLICITED_PROBES => {
                return Time::NEVER;
            }
            Validation::Named { .. } => self.probe_gap().unwrap_or(RARE_PROBE_GAP),
            Validation::Proven { .. } => self.probe_gap().unwrap_or(PROBE_GAPS[1].1),
        };
        self.probed_at + gap
    }

    fn probe_gap(&self) -> Option<Micros> {
        PROBE_GAPS.iter().find(|(count, _)| self.unanswered_probes < *count).map(|(_, gap)| *gap)
    }

    pub fn poll_probe(&mut self, now: Time, wanted: bool) -> Option<Probe> {
        if now < self.probe_deadline(wanted) {
            return None;
        }
        if std::mem::take(&mut self.size_probe_owed) {
            let challenge = Some(Challenge { secret: self.size_secret(), sent_at: Stamp::at(now) });
            let padding = self.size.probed_size() - self.wrapping() - PROBE_SIZE;
            return Some(Probe { challenge, echo: None, padding });
        }
        let echo = self.echo_owed.take();
        // An unproven path may have credit for only one datagram, so the echo carries a challenge
        // too.
        let unproven = self.confirmed_at().is_none();
        let asks = unproven || now >= self.probe_deadline(wanted);
        if asks {
            self.probed_at = now;
            self.unanswered_probes = self.unanswered_probes.saturating_add(1);
        }
        if let Validation::Heard { credit } | Validation::Named { credit } = &mut self.validation {
            *credit = credit.saturating_sub(PROBE_SIZE);
        }
        let challenge = asks.then_some(Challenge { secret: self.secret, sent_at: Stamp::at(now) });
        Some(Probe { challenge, echo, padding: 0 })
    }
}
