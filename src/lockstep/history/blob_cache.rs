//! The data of the latest matches, for spectators who have yet to reach them.

use std::collections::VecDeque;

use crate::format::blob::{Blob, BlobId, Slot, Slots};

const MAX_BLOBS: usize = 128;

pub struct BlobCache {
    /// Oldest first.
    blobs: VecDeque<(Slot, Blob)>,
    /// The bytes that are kept besides the newest match's.
    spare: usize,
}

impl BlobCache {
    pub fn new(spare: usize) -> Self {
        Self { blobs: VecDeque::new(), spare }
    }

    /// A match opens with these.
    pub fn add_match(&mut self, blobs: &Slots<Blob>) {
        self.blobs.retain(|(slot, old)| old.id() != blobs[*slot].id());
        while self.blobs.len() > MAX_BLOBS
            || self.blobs.iter().map(|(_, blob)| blob.bytes().len()).sum::<usize>() > self.spare
        {
            self.blobs.pop_front();
        }
        self.blobs.extend(blobs.filled().map(|(slot, blob)| (slot, blob.clone())));
    }

    pub fn get(&self, slot: Slot, id: BlobId) -> Option<&Blob> {
        self.blobs.iter().find(|it| (it.0, it.1.id()) == (slot, id)).map(|(_, blob)| blob)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn earlier_matches_data_is_kept_as_far_as_it_fits() {
        let mut cache = BlobCache::new(25);
        let mut blobs = Slots::default();
        let blob_ids = [1, 2, 3, 3, 4].map(|byte| {
            blobs[Slot::Match] = Blob::new(vec![byte; 10]);
            cache.add_match(&blobs);
            blobs[Slot::Match].id()
        });
        let kept = blob_ids.map(|id| cache.get(Slot::Match, id).is_some());
        assert_eq!(kept, [false, true, true, true, true]);
    }
}
