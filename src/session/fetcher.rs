//! Fetches what is lacking from one peer, a ware at a time.

use crate::common::units::Time;
use crate::format::blob::{Blob, BlobId, BlobKind, Slot};
use crate::format::wire::control::{Control, Request};
use crate::lockstep::data::DataStore;
use crate::net::link::Link;

/// Why data is not taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    /// It is over our bound, or there is no memory for it.
    TooLarge,
    /// It is not what its label said.
    Mislabelled,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Idle,
    Fetching(BlobKind, BlobId),
    /// The peer may still be sending, and has to be told to stop.
    Done,
}

pub struct Fetcher {
    state: State,
    /// The largest match data or snapshot that is taken.
    bound: usize,
}

impl Fetcher {
    pub fn new(bound: usize) -> Self {
        Self { state: State::Idle, bound }
    }

    pub fn is_idle(&self) -> bool {
        self.state == State::Idle
    }

    /// The peer has changed this slot, so it may not have answered a request for it.
    pub fn handle_change(&mut self, slot: Slot) {
        if matches!(self.state, State::Fetching(fetching, _) if fetching == BlobKind::Data(slot)) {
            self.state = State::Done;
        }
    }

    /// How much of the match's data is here, if it is this peer's to give.
    pub fn match_progress(&self, store: &DataStore, link: &Link) -> u64 {
        match self.state {
            _ if store.lacks(Slot::Match).is_none() => store.wanted(Slot::Match).size.into(),
            State::Fetching(BlobKind::Data(Slot::Match), _) => link.bulk().blob_received(),
            _ => 0,
        }
    }

    /// Returns a ware once it is whole. `lacks` says what is wanted of this peer.
    pub fn poll(
        &mut self,
        now: Time,
        lacks: &dyn Fn(BlobKind) -> Option<BlobId>,
        link: &mut Link,
    ) -> Result<Option<(BlobKind, Blob)>, Refusal> {
        let bounded = [BlobKind::Data(Slot::Match), BlobKind::Snapshot];
        if bounded.into_iter().filter_map(lacks).any(|label| label.size as usize > self.bound) {
            return Err(Refusal::TooLarge);
        }
        if let State::Fetching(ware, label) = self.state {
            if lacks(ware) == Some(label) {
                let Some(bytes) = link.bulk_mut().take_blob() else { return Ok(None) };
                self.state = State::Done;
                let blob = Some(Blob::new(bytes)).filter(|blob| blob.label() == label);
                return blob.map(|blob| Some((ware, blob))).ok_or(Refusal::Mislabelled);
            }
            self.state = State::Done;
        }
        let next = BlobKind::all().find_map(|ware| Some((ware, lacks(ware)?)));
        let number = link.bulk().next_blob_number();
        let request = next.map(|(ware, label)| Request { ware, label, number });
        let is_news = next.is_some() || self.state == State::Done;
        if is_news && link.send_control(now, &Control::Fetch(request)) {
            self.state = next.map_or(State::Idle, |(ware, label)| State::Fetching(ware, label));
            if !link.bulk_mut().expect_blob(request.map(|it| (number, it.label.size as usize))) {
                return Err(Refusal::TooLarge);
            }
        }
        Ok(None)
    }
}
