//! Large values that peers fetch from each other: a match's data, a seat's, and snapshots.

use std::io;
use std::ops::{Index, IndexMut};
use std::sync::Arc;

use crate::api::error::{Cause, Error};
use crate::common::hash::split_mix;
use crate::common::ids::{Seat, Seats, SmallId};
use crate::common::units::{
    MAX_HUB_PLAYERS, MAX_MATCH_DATA_SIZE, MAX_PLAYER_DATA_SIZE, MAX_PLAYERS,
};

const SLOTS: usize = MAX_HUB_PLAYERS as usize + 1;

/// Whose data a blob is: a seat's or the match's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Slot {
    Seat(Seat),
    Match,
}

impl Slot {
    /// The seats come first, since their data is small.
    pub fn all() -> impl Iterator<Item = Self> {
        Seats::first(MAX_HUB_PLAYERS).iter().map(Self::Seat).chain([Self::Match])
    }

    /// Files give the match's data the code after the first 16 seats', so the other seats follow it.
    pub fn code(self) -> u8 {
        match self {
            Self::Seat(seat) => seat.index() as u8 + u8::from(u32::from(seat) >= MAX_PLAYERS),
            Self::Match => MAX_PLAYERS as u8,
        }
    }

    pub fn from_code(code: u8) -> Option<Self> {
        Self::all().find(|slot| slot.code() == code)
    }

    pub fn largest(self) -> usize {
        if self == Self::Match { MAX_MATCH_DATA_SIZE } else { MAX_PLAYER_DATA_SIZE }
    }
}

/// What one peer may fetch from another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BlobKind {
    Data(Slot),
    /// The state that a reader of the history starts from.
    Snapshot,
    /// The state that a player is given in place of its own.
    Handover,
}

impl BlobKind {
    /// In the order in which they are fetched.
    pub fn all() -> impl Iterator<Item = Self> {
        Slot::all().map(Self::Data).chain([Self::Snapshot, Self::Handover])
    }

    pub fn code(self) -> u8 {
        match self {
            Self::Data(slot) => slot.code(),
            Self::Snapshot => SLOTS as u8,
            Self::Handover => SLOTS as u8 + 1,
        }
    }

    pub fn from_code(code: u8) -> Option<Self> {
        Self::all().find(|kind| kind.code() == code)
    }

    pub fn slot(self) -> Option<Slot> {
        if let Self::Data(slot) = self { Some(slot) } else { None }
    }

    pub fn largest(self) -> usize {
        self.slot().map_or(MAX_MATCH_DATA_SIZE, Slot::largest)
    }
}

/// One value for each slot.
#[derive(Clone, Debug)]
pub struct Slots<T>([T; SLOTS]);

impl<T: Default> Default for Slots<T> {
    fn default() -> Self {
        Self(std::array::from_fn(|_| T::default()))
    }
}

impl<T> Index<Slot> for Slots<T> {
    type Output = T;

    fn index(&self, slot: Slot) -> &T {
        &self.0[usize::from(slot.code())]
    }
}

impl<T> IndexMut<Slot> for Slots<T> {
    fn index_mut(&mut self, slot: Slot) -> &mut T {
        &mut self.0[usize::from(slot.code())]
    }
}

impl Slots<Blob> {
    pub fn filled(&self) -> impl Iterator<Item = (Slot, &Blob)> {
        Slot::all().map(|slot| (slot, &self[slot])).filter(|(_, blob)| blob.id.size > 0)
    }
}

/// Identifies a blob by its content. The hash is not cryptographic, so ids of two slots are never
/// compared: a player who forges one misleads only itself.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct BlobId {
    pub size: u32,
    pub hash: u64,
}

impl BlobId {
    pub fn of(bytes: &[u8]) -> Self {
        let (words, rest) = bytes.as_chunks();
        let absorb = |hash, word| split_mix(hash ^ word);
        let hash = words.iter().map(|word| u64::from_le_bytes(*word)).fold(0, absorb);
        let hash = rest.iter().map(|byte| u64::from(*byte)).fold(hash, absorb);
        Self { size: bytes.len() as u32, hash }
    }
}

/// A slot's content or a snapshot, which is cheap to clone. By default it is empty.
#[derive(Clone, Debug, Default)]
pub struct Blob {
    id: BlobId,
    bytes: Option<Arc<Vec<u8>>>,
}

impl Blob {
    pub fn new(bytes: Vec<u8>) -> Self {
        Self { id: BlobId::of(&bytes), bytes: (!bytes.is_empty()).then(|| Arc::new(bytes)) }
    }

    pub fn copy_of(bytes: &[u8]) -> Result<Self, Error> {
        let mut copy = Vec::new();
        copy.try_reserve_exact(bytes.len()).map_err(|_| {
            let cause = io::ErrorKind::OutOfMemory.into();
            Error(Cause::System { action: "reserve memory for the data", cause })
        })?;
        copy.extend_from_slice(bytes);
        Ok(Self::new(copy))
    }

    pub fn id(&self) -> BlobId {
        self.id
    }

    pub fn bytes(&self) -> &[u8] {
        self.bytes.as_ref().map_or(&[], |bytes| bytes)
    }

    pub fn share(&self) -> Option<Arc<Vec<u8>>> {
        self.bytes.clone()
    }
}
