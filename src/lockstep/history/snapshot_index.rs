//! The bookmarks in a history whose snapshots are kept, for readers to start from.

use std::collections::VecDeque;

use crate::common::units::{Micros, Time};
use crate::format::blob::Blob;

/// A reader catches up on this much of a match in a moment, so the game is asked no more often.
const FRESH_FOR: Micros = Micros::from_ms(2000);
/// Half a spectator delay apart, so that the oldest has always been released.
const MAX_HELD: usize = 3;

#[derive(Clone)]
pub struct IndexedSnapshot {
    /// Where in the history a reader begins.
    pub offset: u64,
    pub snapshot: Blob,
    pub made_at: Time,
}

pub struct SnapshotIndex {
    newest: Option<IndexedSnapshot>,
    /// No frame has been written since the newest.
    is_current: bool,
    /// For spectators that are held behind, oldest first.
    held: VecDeque<IndexedSnapshot>,
    /// The time between held snapshots. `None` without a spectator delay.
    gap: Option<Micros>,
    /// A reader is waiting for a snapshot.
    is_asked_for: bool,
}

impl SnapshotIndex {
    /// `hold` is the longest that anything is held back from spectators.
    pub fn new(hold: Option<Micros>) -> Self {
        let gap = hold.map(|hold| (hold / 2).max(FRESH_FOR));
        Self { newest: None, is_current: false, held: VecDeque::new(), gap, is_asked_for: false }
    }

    pub fn clear(&mut self) {
        self.newest = None;
        self.held.clear();
        self.is_asked_for = false;
    }

    pub fn handle_frame(&mut self) {
        self.is_current = false;
    }

    /// Any state from before this frame may be the one that was wrong.
    pub fn handle_repair(&mut self) {
        self.newest.take_if(|_| !self.is_current);
        self.held.clear();
    }

    pub fn ask(&mut self) {
        self.is_asked_for = true;
    }

    pub fn wants_one(&self, now: Time) -> bool {
        self.is_asked_for || self.is_held_snapshot_due(now)
    }

    pub fn add(&mut self, indexed: IndexedSnapshot) {
        if self.is_held_snapshot_due(indexed.made_at) {
            if self.held.len() == MAX_HELD {
                self.held.pop_front();
            }
            self.held.push_back(indexed.clone());
        }
        self.newest = Some(indexed);
        self.is_current = true;
        self.is_asked_for = false;
    }

    pub fn newest(&self) -> Option<&IndexedSnapshot> {
        self.newest.as_ref()
    }

    /// The newest, if a newer would be of little use.
    pub fn fresh(&self, now: Time) -> Option<&IndexedSnapshot> {
        self.newest.as_ref().filter(|it| self.is_current || now - it.made_at < FRESH_FOR)
    }

    pub fn held(&self) -> impl DoubleEndedIterator<Item = &IndexedSnapshot> + Clone {
        self.held.iter()
    }

    fn is_held_snapshot_due(&self, now: Time) -> bool {
        self.gap.is_some_and(|gap| self.held.back().is_none_or(|it| now - it.made_at >= gap))
    }
}
