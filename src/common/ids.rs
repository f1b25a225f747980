//! Frames, seats and peers. The API has plain integers for them; inside, each is a type of its own.

use std::fmt;
use std::marker::PhantomData;
use std::ops::{Add, AddAssign, BitAnd, BitOr, BitOrAssign, Sub};

use crate::common::units::{MAX_HUB_PLAYERS, MAX_PLAYERS};

/// A step of the simulation.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Frame(pub u32);

impl Frame {
    pub const ZERO: Self = Self(0);
    pub const NEVER: Self = Self(u32::MAX);

    /// Wraps, so that a ring has a place for the frame before frame 0.
    pub fn previous(self) -> Self {
        Self(self.0.wrapping_sub(1))
    }

    /// Stops at frame 0.
    pub fn back(self, frames: u32) -> Self {
        Self(self.0.saturating_sub(frames))
    }

    /// Its place in a ring of `size` frames.
    pub fn slot(self, size: u32) -> usize {
        (self.0 % size) as usize
    }

    pub fn up_to(self, end: Self) -> impl DoubleEndedIterator<Item = Self> {
        (self.0..end.0).map(Self)
    }
}

impl Add<u32> for Frame {
    type Output = Self;
    fn add(self, frames: u32) -> Self {
        Self(self.0 + frames)
    }
}

impl AddAssign<u32> for Frame {
    fn add_assign(&mut self, frames: u32) {
        self.0 += frames;
    }
}

impl Sub for Frame {
    type Output = u32;
    fn sub(self, earlier: Self) -> u32 {
        self.0 - earlier.0
    }
}

/// An id below 32, so that a set of them is one word.
pub(crate) trait SmallId: Copy {
    fn from_index(index: u8) -> Self;
    fn index(self) -> usize;

    fn new(number: u32) -> Option<Self> {
        (number < MAX_HUB_PLAYERS).then(|| Self::from_index(number as u8))
    }
}

macro_rules! small_id {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub(crate) struct $name(u8);

        impl SmallId for $name {
            fn from_index(index: u8) -> Self {
                Self(index)
            }

            fn index(self) -> usize {
                self.0.into()
            }
        }

        impl From<$name> for u32 {
            fn from(id: $name) -> u32 {
                id.0.into()
            }
        }
    };
}

small_id! {
    /// A player's place in the match.
    Seat
}

small_id! {
    /// A machine, named after the lowest seat that it holds.
    PeerId
}

impl Seat {
    pub const HOSTS: Self = Self(0);
}

impl PeerId {
    pub const HOST: Self = Self(0);
    /// A hub that holds no seat. No set contains it.
    pub const HUB: Self = Self(MAX_HUB_PLAYERS as u8);

    /// As `new`, where a hub with no seat may be meant.
    pub fn or_hub(number: u32) -> Option<Self> {
        (number <= MAX_HUB_PLAYERS).then_some(Self(number as u8))
    }

    pub fn lowest_seat(self) -> Seat {
        Seat(self.0)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Set<T>(u32, PhantomData<T>);

pub(crate) type Seats = Set<Seat>;
pub(crate) type Peers = Set<PeerId>;

impl<T: SmallId> Set<T> {
    pub const NONE: Self = Self::from_bits(0);

    pub const fn from_bits(bits: u32) -> Self {
        Self(bits, PhantomData)
    }

    pub fn bits(self) -> u32 {
        self.0
    }

    /// For the formats of a mesh, whose ids are all below 16.
    pub fn mesh_bits(self) -> u16 {
        debug_assert!(self.0 >> MAX_PLAYERS == 0);
        self.0 as u16
    }

    pub fn one(id: T) -> Self {
        Self::from_bits(1u32.unbounded_shl(id.index() as u32))
    }

    pub fn first(count: u32) -> Self {
        Self::from_bits(((1u64 << count) - 1) as u32)
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub fn len(self) -> usize {
        self.0.count_ones() as usize
    }

    pub fn contains(self, id: T) -> bool {
        u64::from(self.0) >> id.index() & 1 == 1
    }

    pub fn covers(self, other: Self) -> bool {
        other.without(self).is_empty()
    }

    pub fn overlaps(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    pub fn without(self, other: Self) -> Self {
        Self::from_bits(self.0 & !other.0)
    }

    pub fn insert(&mut self, id: T) {
        self.0 |= Self::one(id).0;
    }

    pub fn remove(&mut self, id: T) {
        *self = self.without(Self::one(id));
    }

    pub fn lowest(self) -> Option<T> {
        (!self.is_empty()).then(|| T::from_index(self.0.trailing_zeros() as u8))
    }

    /// Lowest first.
    pub fn iter(mut self) -> impl Iterator<Item = T> + Clone {
        std::iter::from_fn(move || {
            let id = self.lowest()?;
            self.0 &= self.0 - 1;
            Some(id)
        })
    }
}

impl Seats {
    /// The id of the peer that holds these.
    pub fn holder(self) -> Option<PeerId> {
        self.lowest().map(|seat| PeerId(seat.0))
    }
}

impl<T: SmallId> Default for Set<T> {
    fn default() -> Self {
        Self::NONE
    }
}

impl<T: SmallId> FromIterator<T> for Set<T> {
    fn from_iter<I: IntoIterator<Item = T>>(ids: I) -> Self {
        ids.into_iter().fold(Self::NONE, |set, id| set | Self::one(id))
    }
}

impl<T: SmallId> BitAnd for Set<T> {
    type Output = Self;
    fn bitand(self, other: Self) -> Self {
        Self::from_bits(self.0 & other.0)
    }
}

impl<T: SmallId> BitOr for Set<T> {
    type Output = Self;
    fn bitor(self, other: Self) -> Self {
        Self::from_bits(self.0 | other.0)
    }
}

impl<T: SmallId> BitOrAssign for Set<T> {
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

impl<T: SmallId> fmt::Debug for Set<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.iter().map(T::index)).finish()
    }
}

#[cfg(test)]
pub(crate) fn seat(index: u8) -> Seat {
    Seat(index)
}

#[cfg(test)]
pub(crate) fn peer(index: u8) -> PeerId {
    PeerId(index)
}
