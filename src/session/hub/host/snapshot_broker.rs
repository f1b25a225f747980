//! Gets a hub the game's state, from its own game or a guest's: the *donor*.
//!
//! The hub is always ahead of the games. So it marks a place in its history, asks the donor for the state at
//! that place, and completes the mark when the state has come.

use crate::api::config::Config;
use crate::common::ids::{Frame, PeerId, Peers};
use crate::common::units::{Micros, Time};
use crate::format::blob::BlobId;
use crate::format::replay::Bookmark;
use crate::session::fetcher::Fetcher;

/// How long a donor has to answer, and then for each further part of its state.
const TIMEOUT: Micros = Micros::from_ms(2000);
/// However it trickles, a state has to be here within the join timeout, and within this.
const LONGEST_REQUEST: Micros = Micros::from_ms(60_000);
/// After a request has failed.
const RETRY_INTERVAL: Micros = Micros::from_ms(250);
/// A repair that does not last is tried again after this long, and each time after twice as long.
const REPAIR_INTERVAL: Micros = Micros::from_ms(1000);
const LONGEST_REPAIR_INTERVAL: Micros = Micros::from_ms(60_000);

pub struct Request {
    pub donor: PeerId,
    pub bookmark: Bookmark,
    /// The peers that wait for this state.
    pub repairs: Peers,
    /// What the donor has answered.
    pub offer: Option<BlobId>,
    pub fetcher: Fetcher,
    /// How much of it has come, and when that last grew.
    progress: (u64, Time),
    deadline: Time,
}

pub struct SnapshotBroker {
    request: Option<Request>,
    max_size: usize,
    longest_request: Micros,
    retry_at: Time,
    /// The last donor that failed, which is asked again only after all the others.
    last_failed: Option<PeerId>,
    repaired_at: Time,
    repair_interval: Micros,
}

impl SnapshotBroker {
    pub fn new(config: &Config) -> Self {
        Self {
            request: None,
            max_size: config.max_data_size,
            longest_request: Micros::limit(config.join_timeout).min(LONGEST_REQUEST),
            retry_at: Time::LONG_AGO,
            last_failed: None,
            repaired_at: Time::LONG_AGO,
            repair_interval: Micros::ZERO,
        }
    }

    pub fn start(&mut self) {
        self.repair_interval = Micros::ZERO;
        self.last_failed = None;
    }

    pub fn request_mut(&mut self) -> Option<&mut Request> {
        self.request.as_mut()
    }

    /// The frame before which this peer's state is awaited.
    pub fn requested_of(&self, peer: PeerId) -> Option<Frame> {
        self.request.as_ref().filter(|it| it.donor == peer).map(|it| it.bookmark.place.next)
    }

    pub fn fetcher_from(&mut self, peer: PeerId) -> Option<&mut Fetcher> {
        self.request.as_mut().filter(|it| it.donor == peer).map(|it| &mut it.fetcher)
    }

    pub fn may_ask(&self, now: Time) -> bool {
        self.request.is_none() && now >= self.retry_at
    }

    pub fn may_repair(&self, now: Time) -> bool {
        now - self.repaired_at >= self.repair_interval
    }

    /// The first of the `able` peers, in an order that begins again after the last that failed.
    pub fn choose_donor(&self, able: impl Iterator<Item = PeerId> + Clone) -> Option<PeerId> {
        able.clone()
            .skip_while(|peer| Some(*peer) != self.last_failed)
            .nth(1)
            .or_else(|| able.clone().next())
    }

    pub fn ask(&mut self, now: Time, donor: PeerId, bookmark: Bookmark, repairs: Peers) {
        let fetcher = Fetcher::new(self.max_size);
        self.request = Some(Request {
            donor,
            bookmark,
            repairs,
            offer: None,
            fetcher,
            progress: (0, now),
            deadline: now + self.longest_request,
        });
        if !repairs.is_empty() {
            // A repair that has lasted was for another fault.
            let has_lasted = now - self.repaired_at > LONGEST_REPAIR_INTERVAL * 2;
            let interval = if has_lasted { Micros::ZERO } else { self.repair_interval * 2 };
            self.repair_interval = interval.clamp(REPAIR_INTERVAL, LONGEST_REPAIR_INTERVAL);
            self.repaired_at = now;
        }
    }

    /// A guest offers its state after `frame`.
    pub fn handle_offer(&mut self, now: Time, from: PeerId, frame: Frame, id: BlobId) {
        let is_answer =
            |it: &&mut Request| it.donor == from && it.bookmark.place.next.previous() == frame;
        if let Some(request) =
            self.request.as_mut().filter(is_answer).filter(|it| it.offer.is_none())
        {
            request.offer = Some(id);
            request.progress.1 = now;
        }
    }

    /// Whether the donor has taken too long, given how many bytes of its state are here.
    pub fn has_timed_out(&mut self, now: Time, received: u64) -> bool {
        self.request.as_mut().is_some_and(|request| {
            if received != request.progress.0 {
                request.progress = (received, now);
            }
            now - request.progress.1 >= TIMEOUT || now >= request.deadline
        })
    }

    /// Ends the request.
    pub fn finish(&mut self, now: Time, has_failed: bool) -> Option<Request> {
        let request = self.request.take()?;
        if has_failed {
            self.last_failed = Some(request.donor);
            self.retry_at = now + RETRY_INTERVAL;
        }
        Some(request)
    }
}
