//! The data of the latest matches, for spectators who have yet to reach them.

use std::collections::VecDeque;

use crate::format::blob::{Blob, Label, Slot, Slots};

const MOST_BLOBS: usize = 128;

pub struct Shelf {
    /// Oldest first.
    blobs: VecDeque<(Slot, Blob)>,
    /// The bytes that are kept besides the newest match's.
    spare: usize,
}

impl Shelf {
    pub fn new(spare: usize) -> Self {
        Self { blobs: VecDeque::new(), spare }
    }

    /// A match opens with these.
    pub fn stock(&mut self, blobs: &Slots<Blob>) {
        self.blobs.retain(|(slot, old)| old.label() != blobs[*slot].label());
        while self.blobs.len() > MOST_BLOBS
            || self.blobs.iter().map(|(_, blob)| blob.bytes().len()).sum::<usize>() > self.spare
        {
            self.blobs.pop_front();
        }
        self.blobs.extend(blobs.filled().map(|(slot, blob)| (slot, blob.clone())));
    }

    pub fn get(&self, slot: Slot, label: Label) -> Option<&Blob> {
        self.blobs.iter().find(|it| (it.0, it.1.label()) == (slot, label)).map(|(_, blob)| blob)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn earlier_matches_data_is_kept_as_far_as_it_fits() {
        let (mut shelf, mut blobs) = (Shelf::new(25), Slots::default());
        let labels = [1, 2, 3, 3, 4].map(|byte| {
            blobs[Slot::Match] = Blob::new(vec![byte; 10]);
            shelf.stock(&blobs);
            blobs[Slot::Match].label()
        });
        let kept = labels.map(|label| shelf.get(Slot::Match, label).is_some());
        assert_eq!(kept, [false, true, true, true, true]);
    }
}
