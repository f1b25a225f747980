//! The data that our own game has given for the next match.

use crate::api::error::Error;
use crate::api::event::State;
use crate::common::ids::Seats;
use crate::common::units::MAX_HUB_PLAYERS;
use crate::format::blob::{Blob, Slot};
use crate::lockstep::data::DataStore;
use crate::session::lobby::Host;

/// Fails while a match is running.
pub fn check_between_matches(state: State) -> Result<(), Error> {
    if state == State::Running {
        return Err(Error::state("a match is on; give data between matches"));
    }
    Ok(())
}

#[derive(Default)]
pub struct OwnData {
    for_match: Blob,
    /// The game has given data for the match, even if that is empty.
    has_given_for_match: bool,
    /// We are the guest that supplies it to the server's hub. Until our game gives any, the last leader's stays.
    leads: bool,
    /// In the order of our seats, which a guest may not know yet.
    for_seats: [Blob; MAX_HUB_PLAYERS as usize],
}

impl OwnData {
    /// For our `index`th seat, or else for the match.
    pub fn set(&mut self, index: Option<usize>, blob: Blob) {
        match index {
            Some(index) => self.for_seats[index] = blob,
            None => {
                self.for_match = blob;
                self.has_given_for_match = true;
            }
        }
    }

    pub fn lead(&mut self) {
        self.leads = true;
    }

    pub fn forget_match_data(&mut self) {
        self.for_match = Blob::default();
        self.has_given_for_match = false;
    }

    /// `None` unless the slot is ours to fill, as the holder of `seats`.
    pub fn get(&self, slot: Slot, seats: Seats, host: Host) -> Option<&Blob> {
        match slot {
            Slot::Match => (host == Host::Us || self.leads && self.has_given_for_match)
                .then_some(&self.for_match),
            Slot::Seat(seat) => Some(&self.for_seats[seats.iter().position(|it| it == seat)?]),
        }
    }

    pub fn has_match_data(&self) -> bool {
        !self.for_match.bytes().is_empty()
    }

    /// Whether the game has given data for more seats than this.
    pub fn has_data_beyond(&self, seat_count: u32) -> bool {
        self.for_seats.iter().skip(seat_count as usize).any(|blob| !blob.bytes().is_empty())
    }

    /// We have rejoined. Our seats keep the data that they had, unless the game has given other.
    pub fn restore(&mut self, seats: Seats, store: &DataStore) {
        for (seat, blob) in seats.iter().zip(&mut self.for_seats) {
            if blob.bytes().is_empty() {
                *blob = store.blobs()[Slot::Seat(seat)].clone();
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::common::ids::{peer, seat};

    #[test]
    fn a_seats_data_is_given_by_index_and_the_matchs_only_by_the_host() {
        let mut own = OwnData::default();
        own.set(Some(1), Blob::new(vec![7]));
        let get =
            |slot| own.get(slot, Seats::from_bits(0b1010), Host::Peer(peer(0))).map(Blob::bytes);
        assert_eq!(get(Slot::Seat(seat(3))), Some(&[7][..]));
        assert_eq!([get(Slot::Seat(seat(2))), get(Slot::Match)], [None; 2]);
        assert!(own.has_data_beyond(1) && !own.has_data_beyond(2));
    }
}
