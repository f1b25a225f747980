//! Compares our game's checksums with those that a stream holds.

use crate::api::event::Event;
use crate::common::ids::Frame;
use crate::format::replay::Incident;
/// A hub records a frame's checksum fewer than this many frames later.
const KEPT_FRAMES: u32 = 256;

pub struct ChecksumComparison {
    /// Our game's checksums, each with its frame, and the last of those frames.
    ours: [(Frame, u32); KEPT_FRAMES as usize],
    latest: Option<Frame>,
    /// The frames for which ours matched.
    matched: Frame,
    /// Earlier frames are not compared. After a desync that is all of them, until a repair.
    from: Frame,
    /// The frames for which the players' own checksums agreed. We never claim more.
    players_verified: Frame,
    /// Formats 1 and 2 tell only of desyncs, so there the players count as agreeing until the next.
    assumes_agreement: bool,
}

impl ChecksumComparison {
    pub fn new(assumes_agreement: bool) -> Self {
        let players_verified = if assumes_agreement { Frame::NEVER } else { Frame::ZERO };
        Self {
            ours: [(Frame::NEVER, 0); _],
            latest: None,
            matched: Frame::ZERO,
            from: Frame::ZERO,
            players_verified,
            assumes_agreement,
        }
    }

    pub fn players_verified(&self) -> Frame {
        self.players_verified
    }

    pub fn verified(&self) -> Frame {
        self.matched.min(self.players_verified)
    }

    /// Playback goes on at `next`, in this match. What is known of earlier frames stays.
    pub fn handle_seek(&mut self, next: Frame) {
        let fresh = Self::new(self.assumes_agreement);
        let players_verified = fresh.players_verified.max(self.players_verified.min(next));
        *self = Self { matched: self.matched.min(next), players_verified, ..fresh };
    }

    /// Our game's checksum. False if the frame has one already.
    pub fn handle_ours(&mut self, frame: Frame, checksum: u32) -> bool {
        let is_first = self.latest.is_none_or(|given| given < frame);
        if is_first {
            self.latest = Some(frame);
            self.ours[frame.slot(KEPT_FRAMES)] = (frame, checksum);
        }
        is_first
    }

    #[must_use]
    pub fn handle_recorded(&mut self, frame: Frame, recorded: u32) -> Option<Event> {
        let (given, ours) = self.ours[frame.slot(KEPT_FRAMES)];
        if given != frame || frame < self.from {
            return None;
        } else if ours == recorded {
            self.matched = frame + 1;
            return None;
        }
        self.from = Frame::NEVER;
        Some(Event::Desync { frame: frame.0, peers: 0 })
    }

    pub fn handle_players_verified(&mut self, frames: Frame) {
        self.players_verified = frames;
    }

    /// `next` is the frame that follows the incident.
    pub fn handle_incident(&mut self, incident: &Incident, next: Frame) {
        match incident {
            Incident::Desync { frame, .. } => {
                self.players_verified = self.players_verified.min(*frame)
            }
            Incident::Repair(_) => {
                self.from = next;
                if self.assumes_agreement {
                    self.players_verified = Frame::NEVER;
                }
            }
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::common::ids::Peers;

    fn compare(comparison: &mut ChecksumComparison, frame: u32, recorded: u32) -> Option<Event> {
        assert!(comparison.handle_ours(Frame(frame), 7));
        comparison.handle_recorded(Frame(frame), recorded)
    }

    #[test]
    fn no_more_is_verified_than_the_players_verified() {
        let mut comparison = ChecksumComparison::new(false);
        assert_eq!(compare(&mut comparison, 9, 7), None);
        comparison.handle_players_verified(Frame(4));
        assert_eq!(comparison.verified(), Frame(4));
    }

    #[test]
    fn a_desync_is_reported_once_until_a_repair() {
        let mut comparison = ChecksumComparison::new(true);
        assert_eq!(compare(&mut comparison, 1, 8), Some(Event::Desync { frame: 1, peers: 0 }));
        assert_eq!(compare(&mut comparison, 2, 8), None);
        comparison.handle_incident(&Incident::Repair(Peers::NONE), Frame(3));
        assert!(compare(&mut comparison, 3, 8).is_some());
    }
}
