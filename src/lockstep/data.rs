//! The match data and player data of the running match, or else of the next.

use std::sync::Arc;

use crate::api::event::Event;
use crate::format::blob::{Blob, BlobId, Slot, Slots};

/// The match's data, or a player's.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Data {
    /// It is on its way, or it is not known yet whether there is any.
    NotReady,
    /// There is none.
    Empty,
    /// All of it.
    Here(Arc<Vec<u8>>),
}

impl From<&Blob> for Data {
    fn from(blob: &Blob) -> Self {
        blob.share().map_or(Self::Empty, Self::Here)
    }
}

#[derive(Default)]
pub struct DataStore {
    blobs: Slots<Blob>,
    /// The blob that each slot should hold. `None` until any is announced.
    wanted: Option<Slots<BlobId>>,
}

impl DataStore {
    pub fn blobs(&self) -> &Slots<Blob> {
        &self.blobs
    }

    pub fn get(&self, slot: Slot) -> Data {
        if self.wanted.is_none() || self.lacks(slot).is_some() {
            return Data::NotReady;
        }
        (&self.blobs[slot]).into()
    }

    pub fn wanted(&self, slot: Slot) -> BlobId {
        self.wanted.as_ref().map_or(BlobId::default(), |wanted| wanted[slot])
    }

    /// What the slot is waiting for.
    pub fn lacks(&self, slot: Slot) -> Option<BlobId> {
        Some(self.wanted(slot)).filter(|id| *id != self.blobs[slot].id())
    }

    pub fn is_whole(&self) -> bool {
        Slot::all().all(|slot| self.lacks(slot).is_none())
    }

    /// Announces the slot's blob. An empty one takes effect at once.
    #[must_use]
    pub fn expect(&mut self, slot: Slot, id: BlobId) -> Option<Event> {
        self.wanted.get_or_insert_default()[slot] = id;
        if id.size == 0 { self.hold(slot, &Blob::default()) } else { None }
    }

    /// Stores the slot's blob, and returns the event for it if it is new.
    #[must_use]
    pub fn hold(&mut self, slot: Slot, blob: &Blob) -> Option<Event> {
        self.wanted.get_or_insert_default()[slot] = blob.id();
        self.lacks(slot)?;
        self.blobs[slot] = blob.clone();
        Some(match slot {
            Slot::Seat(seat) => Event::PlayerData(seat.into()),
            Slot::Match => Event::MatchData(blob.id().size),
        })
    }
}
