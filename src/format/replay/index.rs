//! Where in a replay's stream its key frames are.

use crate::common::ids::Frame;
use crate::format::blob::Blob;

/// A bookmark whose snapshot is sound.
#[derive(Clone, Debug)]
pub struct IndexedKeyFrame {
    /// Where its record starts.
    pub offset: usize,
    /// The snapshot is the state before this frame.
    pub next: Frame,
    pub snapshot: Blob,
}

/// In the order of the frames, and at most one for each.
#[derive(Clone, Debug, Default)]
pub struct KeyFrameIndex(Vec<IndexedKeyFrame>);

impl KeyFrameIndex {
    /// Of two key frames for one frame the later wins, since only a repair brings a second.
    pub(super) fn push(&mut self, key: IndexedKeyFrame) {
        self.0.pop_if(|last| last.next == key.next);
        self.0.push(key);
    }

    /// Forgets those from `end` on.
    pub(super) fn truncate(&mut self, end: Frame) {
        self.0.truncate(self.0.partition_point(|key| key.next < end));
    }

    pub fn keys(&self) -> &[IndexedKeyFrame] {
        &self.0
    }

    /// The latest at or before `frame`.
    pub fn latest_by(&self, frame: Frame) -> Option<&IndexedKeyFrame> {
        self.0[..self.0.partition_point(|key| key.next <= frame)].last()
    }
}
