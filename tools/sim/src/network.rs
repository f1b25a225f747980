//! The datagrams in flight between all the games.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::time::Duration;

use fastrand::Rng;

use framelock::internals::gateway::Carrier;

use crate::internet::SERVER;
use crate::{Link, Uplink, ms};

/// When TCP sends a lost segment again, each time counted from the first try. The last is about as late as a
/// game waits before it connects again.
const TCP_TRIES: [Duration; 5] = [ms(0), ms(200), ms(600), ms(1400), ms(3000)];
/// TCP's handshake and the upgrade to a WebSocket each take a round trip.
const TRIPS_TO_CONNECT: u32 = 4;

/// A datagram, with the indexes of the games at its two ends.
#[derive(Clone, Debug)]
pub struct Datagram {
    /// The sender.
    pub from: usize,
    /// The receiver.
    pub to: usize,
    /// The datagram.
    pub bytes: Vec<u8>,
    /// On UDP, where it is from and where it is to.
    pub addresses: Option<(SocketAddr, SocketAddr)>,
}

impl Datagram {
    /// A datagram of the external transport.
    pub fn new(from: usize, to: usize, bytes: Vec<u8>) -> Self {
        Self { from, to, bytes, addresses: None }
    }

    /// Whether a WebSocket carries it.
    pub fn is_on_a_stream(&self) -> bool {
        self.addresses.is_some_and(|(from, _)| Carrier::of(from) == Some(Carrier::WebSocket))
    }
}

#[derive(Default)]
struct Path {
    link: Option<Link>,
    last_arrival: Duration,
    /// Likewise on the WebSocket between the two, once there is one.
    last_on_stream: Option<Duration>,
}

/// Every pair of games is joined by a link in each direction.
pub struct Network {
    /// While this is `Some`, it collects a copy of everything sent.
    pub capture: Option<Vec<Datagram>>,
    /// The size of the largest datagram so far.
    pub largest: usize,
    default_link: Link,
    paths: BTreeMap<(usize, usize), Path>,
    uplinks: BTreeMap<usize, Uplink>,
    /// By arrival time, then in the order sent.
    in_flight: BTreeMap<(Duration, u64), Datagram>,
    count: u64,
    rng: Rng,
}

impl Network {
    pub(crate) fn new(seed: u64) -> Self {
        Self {
            capture: None,
            largest: 0,
            default_link: Link::default(),
            paths: BTreeMap::new(),
            uplinks: BTreeMap::new(),
            in_flight: BTreeMap::new(),
            count: 0,
            rng: Rng::with_seed(seed),
        }
    }

    /// Sets every link.
    pub fn set_all(&mut self, link: Link) {
        self.default_link = link;
        for path in self.paths.values_mut() {
            path.link = None;
        }
    }

    /// Sets one direction between two games.
    pub fn set_one_way(&mut self, from: usize, to: usize, link: Link) {
        self.paths.entry((from, to)).or_default().link = Some(link);
    }

    /// Sets both directions between two games.
    pub fn set_between(&mut self, a: usize, b: usize, link: Link) {
        self.set_one_way(a, b, link.clone());
        self.set_one_way(b, a, link);
    }

    /// Limits all that a game sends, or with `None` lifts the limit.
    pub fn set_uplink(&mut self, game: usize, uplink: Option<Uplink>) {
        match uplink {
            Some(uplink) => self.uplinks.insert(game, uplink),
            None => self.uplinks.remove(&game),
        };
    }

    /// Puts a datagram on its link.
    pub fn send(&mut self, now: Duration, datagram: Datagram) {
        self.largest = self.largest.max(datagram.bytes.len());
        if let Some(capture) = &mut self.capture {
            capture.push(datagram.clone());
        }
        let uplink = self.uplinks.get_mut(&datagram.from);
        let Some(now) = uplink.map_or(Some(now), |uplink| uplink.pass(now, datagram.bytes.len()))
        else {
            return;
        };
        let path = self.paths.entry((datagram.from, datagram.to)).or_default();
        let link = path.link.as_ref().unwrap_or(&self.default_link);
        if datagram.is_on_a_stream() {
            let mut tries = TCP_TRIES.iter().map(|wait| now + *wait);
            let Some(arrival) = tries.find_map(|at| Some(at + link.transit(at, &mut self.rng)?))
            else {
                return;
            };
            let connecting = if datagram.from < SERVER {
                TRIPS_TO_CONNECT * link.one_way
            } else {
                Duration::ZERO
            };
            let arrival =
                path.last_on_stream.map_or(arrival + connecting, |last| last.max(arrival));
            path.last_on_stream = Some(arrival);
            self.count += 1;
            self.in_flight.insert((arrival, self.count), datagram);
            return;
        } else if link.size_limit.is_some_and(|limit| datagram.bytes.len() > limit) {
            return;
        }
        let copy = (self.rng.f64() < link.duplication).then(|| datagram.clone());
        for mut datagram in [Some(datagram), copy].into_iter().flatten() {
            let Some(transit) = link.transit(now, &mut self.rng) else { continue };
            if self.rng.f64() < link.corruption && !datagram.bytes.is_empty() {
                let at = self.rng.usize(..datagram.bytes.len());
                datagram.bytes[at] ^= 1 << self.rng.u8(..8);
            }
            let earliest = if link.reorders { now } else { path.last_arrival };
            path.last_arrival = earliest.max(now + transit);
            self.count += 1;
            self.in_flight.insert((path.last_arrival, self.count), datagram);
        }
    }

    pub(crate) fn next_arrival(&self) -> Duration {
        self.in_flight.keys().next().map_or(Duration::MAX, |(at, _)| *at)
    }

    pub(crate) fn take_arrived(&mut self, now: Duration) -> Option<Datagram> {
        self.in_flight
            .first_entry()
            .filter(|first| first.key().0 <= now)
            .map(|first| first.remove())
    }
}
