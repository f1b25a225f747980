//! The paths to one peer, and the choice among them.
//!
//! A link's streams go by one path at a time, and only by one that is proven. The others get
//! probes, for as long as one of them might be better. Both ends must use the same path to time it,
//! so one of them chooses among those that work, and the other follows.

mod comparison;
mod loss;
mod mtu;
mod path;
mod queue;
#[cfg(test)]
mod tests;
mod timing;

pub use mtu::MIN_DATAGRAM_SIZE;
pub use path::Path;

use crate::common::entropy::Entropy;
use crate::common::units::{Micros, Time};
use crate::format::wire::Route;
use crate::format::wire::payload::Probe;
use comparison::{ProbeResult, ProbeSchedule};
use path::Validation;

/// Enough for a candidate list, the path through the host, and a few that the peer has moved to.
const MAX_PATHS: usize = 12;
/// The room reserved for a link that is given no candidate list.
const USUAL_PATHS: usize = 4;
/// After two keepalives without confirmation that the peer hears us, other paths are probed.
const SUSPECT_AFTER: Micros = Micros::from_ms(200);
/// When the path in use is closed, one that worked this recently is used without a new probe.
const FALLBACK_AGE: Micros = Micros::from_ms(2000);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum PathRole {
    Controlling,
    Controlled,
}

pub struct Paths {
    /// The one in use, if any, comes first.
    all: Vec<Path>,
    in_use: bool,
    /// When a payload last came by the path in use, and said that we are heard.
    confirmed_at: Time,
    probe_at: Time,
    role: PathRole,
    comparison: ProbeSchedule,
    entropy: Entropy,
}

impl Paths {
    /// With the route that the handshake has proven, if it has.
    pub fn new(now: Time, proven: Option<Route>, role: PathRole, entropy: Entropy) -> Self {
        let all = Vec::with_capacity(USUAL_PATHS);
        let comparison = ProbeSchedule::new();
        let mut paths = Self {
            all,
            in_use: false,
            confirmed_at: now,
            probe_at: now,
            role,
            comparison,
            entropy,
        };
        if let Some(route) = proven {
            paths.add(now, route, Validation::Proven { confirmed_at: now });
            paths.in_use = true;
        }
        paths
    }

    /// When the peer last said that it hears us.
    pub fn confirmed_at(&self) -> Time {
        self.confirmed_at
    }

    pub fn current(&self) -> Option<&Path> {
        self.all.first().filter(|_| self.in_use)
    }

    pub fn current_mut(&mut self) -> Option<&mut Path> {
        self.all.first_mut().filter(|_| self.in_use)
    }

    pub fn has(&self, route: &Route) -> bool {
        self.find(route).is_some()
    }

    /// The game, the host or a candidate list says that the peer may be reached there.
    pub fn name(&mut self, now: Time, route: Route) {
        let at = self.find(&route);
        let at = at.unwrap_or_else(|| self.add(now, route, Validation::Heard { credit: 0 }));
        self.all[at].name(now);
        self.probe_at = now;
    }

    /// A candidate list names these, or our own has changed, so what did not work before may now.
    pub fn name_all(&mut self, now: Time, routes: impl Iterator<Item = Route>) {
        self.all.reserve_exact(MAX_PATHS.saturating_sub(self.all.len()));
        for route in routes {
            self.name(now, route);
        }
        self.comparison.demand(now);
    }

    /// Forgets the paths that are closed for good. True if that leaves none in use.
    pub fn close(&mut self, now: Time, is_closed: impl Fn(&Route) -> bool) -> bool {
        let lost_current = self.current().is_some_and(|path| is_closed(&path.route()));
        self.all.retain(|path| !is_closed(&path.route()));
        if lost_current {
            // The way through the host is not probed while a direct one works.
            let is_likely = |path: &Path| {
                let age = path.confirmed_at().map(|at| now - at);
                age.is_some_and(|age| age < FALLBACK_AGE || path.route().is_forwarded())
                    && !path.route().is_signalled()
            };
            self.in_use = false;
            let likely = self.all.iter().enumerate().filter(|(_, path)| is_likely(path));
            if let Some((at, _)) = likely.min_by_key(|(_, path)| rank(path)) {
                self.switch_to(at);
            }
            self.probe_at = now;
        }
        lost_current && !self.in_use
    }

    /// There is more to send than the minimum datagram size holds, so MTU probing is worthwhile.
    pub fn handle_demand(&mut self, now: Time) {
        if self.current_mut().is_some_and(|path| path.handle_demand(now)) {
            self.probe_at = now;
        }
    }

    pub fn restart_measurement(&mut self, now: Time) {
        for path in &mut self.all {
            path.timing.restart_measurement(now);
        }
    }

    /// Records an authentic, new datagram from `route`. `confirms_path` is set if it says that the
    /// peer hears us. Returns its path and whether another is in use, or `None` if that route is
    /// not allowed.
    #[inline]
    pub fn handle_received(
        &mut self,
        now: Time,
        route: &Route,
        size: usize,
        confirms_path: bool,
    ) -> Option<(&mut Path, bool)> {
        let at = match self.find(route) {
            Some(at) => at,
            None if route.is_forwarded() => return None,
            None => self.add(now, *route, Validation::Heard { credit: 0 }),
        };
        if at > 0 || !self.in_use {
            self.probe_at = now;
        }
        self.all[at].handle_received(now, size);
        if confirms_path {
            self.all[at].confirm(now);
            if at == 0 {
                self.confirmed_at = now;
            }
        }
        Some((&mut self.all[at], at > 0))
    }

    /// The peer's newest payload has come by `route`.
    pub fn follow(&mut self, now: Time, route: &Route) {
        if self.role == PathRole::Controlled
            && route.is_shareable()
            && let Some(at) = self.find(route).filter(|at| self.all[*at].works(now))
            && !self.is_retiring(now, &self.all[at])
        {
            self.switch_to(at);
        }
    }

    pub fn handle_probe(&mut self, arrival: Time, route: &Route, probe: Probe) {
        if let (Some(challenge), Some(at)) = (probe.challenge, self.find(route)) {
            self.all[at].handle_challenge(challenge);
            self.comparison.prompt(arrival);
        }
        if let Some(echo) = probe.echo {
            for path in &mut self.all {
                let was_unproven = path.confirmed_at().is_none();
                path.handle_echo(arrival, echo);
                if was_unproven && path.confirmed_at().is_some() {
                    self.comparison.demand(arrival);
                }
            }
        }
        self.probe_at = arrival;
    }

    /// When `poll_probe` has something to do besides what the link's own sending prompts.
    pub fn deadline(&self) -> Time {
        self.probe_at
    }

    /// Chooses the path to use, and gives the next probe that is due. Unless `may_probe`, that can
    /// only be an answer.
    pub fn poll_probe(&mut self, now: Time, may_probe: bool) -> Option<(Route, Probe)> {
        let has_choice = self.all.len() > usize::from(self.in_use);
        if !has_choice && now < self.probe_at {
            return None;
        }
        self.choose(now);
        let suspect = has_choice && (!self.in_use || now - self.confirmed_at > SUSPECT_AFTER);
        let forwarded = self.current().is_some_and(|path| path.route().is_forwarded());
        let is_on_a_stream = self.current().is_some_and(|path| path.route().is_stream());
        self.probe_at = Time::NEVER;
        let comparing = may_probe && has_choice && self.poll_comparison(now);
        for (at, path) in self.all.iter_mut().enumerate() {
            let promising = path.confirmed_at().is_none()
                || forwarded && path.route().is_direct()
                || is_on_a_stream && !path.route().is_stream();
            let compared = comparing && (at == 0 || path.is_alternative(now));
            let wanted =
                may_probe && (suspect || promising || compared) && !path.route().is_signalled();
            if let Some(probe) = path.poll_probe(now, wanted) {
                self.probe_at = now;
                return Some((path.route(), probe));
            }
            self.probe_at = self.probe_at.min(path.probe_deadline(wanted));
        }
        None
    }

    /// Whether a comparison is on.
    fn poll_comparison(&mut self, now: Time) -> bool {
        if !self.all[1..].iter().any(|path| path.is_alternative(now)) {
            return false;
        } else if self.comparison.poll_begin(now) {
            for path in &mut self.all {
                path.probe_result = ProbeResult::NONE;
            }
        }
        self.probe_at = self.comparison.deadline();
        self.comparison.is_on(now)
    }

    /// Stays on a working path, unless another is quicker, or is direct while this one is
    /// forwarded.
    fn choose(&mut self, now: Time) {
        let is_quicker = |other: &Path, current: &Path| {
            let costs =
                other.cost().zip(current.cost()).filter(|_| self.role == PathRole::Controlling);
            costs.is_some_and(|(cost, in_use)| comparison::is_worth_switching(cost, in_use))
        };
        let is_better = |other: &Path| {
            self.current().is_none_or(|current| {
                // A stream holds back all that follows a loss, which its round trip does not show.
                if current.works(now) && other.route().is_stream() != current.route().is_stream() {
                    return current.route().is_stream();
                }
                !current.works(now)
                    || current.route().is_signalled()
                    || other.route().is_relayed() && self.is_retiring(now, current)
                    || other.route().is_direct() && current.route().is_forwarded()
                    || !other.route().is_forwarded()
                        && (current.is_replaced_by(other) || is_quicker(other, current))
            })
        };
        let others = self.all.iter().enumerate().skip(self.in_use.into());
        let better_paths = others.filter(|(_, other)| {
            other.works(now)
                && !other.route().is_signalled()
                && is_better(other)
                && !self.is_retiring(now, other)
        });

        if let Some((at, _)) = better_paths.min_by_key(|(_, path)| rank(path)) {
            self.switch_to(at);
        }
    }

    /// Whether the peer has named a newer address at a relay, which works. It soon gives this one up.
    fn is_retiring(&self, now: Time, path: &Path) -> bool {
        let is_newer = |other: &Path| other.relay_named_at() > path.relay_named_at();
        path.relay_named_at().is_some() && self.all.iter().any(|it| is_newer(it) && it.works(now))
    }

    fn switch_to(&mut self, at: usize) {
        self.all.swap(0, at);
        self.in_use = true;
    }

    fn find(&self, route: &Route) -> Option<usize> {
        self.all.iter().position(|path| path.route() == *route)
    }

    fn add(&mut self, now: Time, route: Route, validation: Validation) -> usize {
        if self.all.len() == self.all.capacity() {
            let spare = (usize::from(self.in_use)..self.all.len())
                .min_by_key(|at| self.all[*at].retention_rank());
            self.all.remove(spare.expect("only one path is in use"));
        }
        self.all.push(Path::new(now, route, validation, u32::from_le_bytes(self.entropy.bytes())));
        self.all.len() - 1
    }
}

/// Lower is better. Among paths of one kind, any that is measured comes before one that is not.
fn rank(path: &Path) -> (bool, bool, Micros) {
    (path.route().is_forwarded(), path.route().is_relayed(), path.cost().unwrap_or(Micros::FOREVER))
}
