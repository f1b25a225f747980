//! Fetches what the holdings lack from one peer, a slot at a time.

use super::{Blob, Holdings, Label, Slot};
use crate::link::Link;
use crate::units::Time;
use crate::wire::control::{Control, Request};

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
    Fetching(Slot, Label),
    /// The peer may still be sending, and has to be told to stop.
    Done,
}

pub struct Fetcher {
    state: State,
    requests: u32,
    /// The largest match data that is taken.
    bound: usize,
}

impl Fetcher {
    pub fn new(bound: usize) -> Self {
        Self { state: State::Idle, requests: 0, bound }
    }

    /// The peer has changed this slot, so it may not have answered a request for it.
    pub fn handle_change(&mut self, slot: Slot) {
        if matches!(self.state, State::Fetching(fetching, _) if fetching == slot) {
            self.state = State::Done;
        }
    }

    /// How much of the match's data is here, if it is this peer's to give.
    pub fn match_progress(&self, holdings: &Holdings, link: &Link) -> u64 {
        match self.state {
            _ if holdings.lacks(Slot::Match).is_none() => holdings.wanted(Slot::Match).size.into(),
            State::Fetching(Slot::Match, _) => link.bulk().parcel_received(),
            _ => 0,
        }
    }

    /// Returns a slot's content once it is whole. `lacks` says what is wanted of this peer.
    pub fn poll(
        &mut self,
        now: Time,
        lacks: impl Fn(Slot) -> Option<Label>,
        link: &mut Link,
    ) -> Result<Option<(Slot, Blob)>, Refusal> {
        if lacks(Slot::Match).is_some_and(|label| label.size as usize > self.bound) {
            return Err(Refusal::TooLarge);
        }
        if let State::Fetching(slot, label) = self.state {
            if lacks(slot) == Some(label) {
                let Some(bytes) = link.bulk_mut().take_parcel() else { return Ok(None) };
                self.state = State::Done;
                let blob = Some(Blob::new(bytes)).filter(|blob| blob.label() == label);
                return blob.map(|blob| Some((slot, blob))).ok_or(Refusal::Mislabelled);
            }
            self.state = State::Done;
        }
        let next = Slot::all().find_map(|slot| Some((slot, lacks(slot)?)));
        let number = self.requests.wrapping_add(1);
        let request = next.map(|(slot, label)| Request { slot, label, number });
        let is_news = next.is_some() || self.state == State::Done;
        if is_news && link.send_control(now, &Control::Fetch(request)) {
            self.requests = number;
            self.state = next.map_or(State::Idle, |(slot, label)| State::Fetching(slot, label));
            if !link.bulk_mut().expect_parcel(request.map(|it| (number, it.label.size as usize))) {
                return Err(Refusal::TooLarge);
            }
        }
        Ok(None)
    }
}
