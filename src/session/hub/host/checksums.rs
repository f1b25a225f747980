//! Compares the games' checksums on a hub. It waits only so long for a game that is behind, and goes on
//! comparing the others after one has differed.

use crate::common::ids::{Frame, PeerId, Peers};
use crate::common::units::RING_FRAMES;
use crate::lockstep::desync_detector::DesyncDetector;

/// A frame is compared when it is this old, whoever has yet to give a checksum for it.
const LONGEST_WAIT: u32 = 120;
/// Spectators are sent one checksum in this many frames.
const SAMPLE_INTERVAL: u32 = 30;

/// What came of comparing one frame.
pub struct Verdict {
    pub frame: Frame,
    /// That of the hub's own game, or else of the majority.
    pub checksum: Option<u32>,
    /// The peers that differ from it for the first time.
    pub odd: Peers,
}

pub struct ChecksumVerifier {
    detector: DesyncDetector,
    hub: PeerId,
    /// The first frame that has not been compared, and the frame after the last that has any checksum.
    next: Frame,
    given: Frame,
    /// The peers whose state has differed. Their checksums are ignored until they are repaired.
    odd: Peers,
    /// The peers of the last repair, whose checksums count again from this frame on.
    repaired: (Peers, Frame),
    /// No frame is verified between a desync and its repair.
    verifies_from: Frame,
    verified: Frame,
    /// The peers that have given any checksum.
    givers: Peers,
    /// Every peer that has played in this match.
    players: Peers,
    next_sample: Frame,
}

impl ChecksumVerifier {
    pub fn new(hub: PeerId) -> Self {
        let mut detector = DesyncDetector::new();
        detector.set_reference(hub);
        Self {
            detector,
            hub,
            next: Frame::ZERO,
            given: Frame::ZERO,
            odd: Peers::NONE,
            repaired: (Peers::NONE, Frame::ZERO),
            verifies_from: Frame::ZERO,
            verified: Frame::ZERO,
            givers: Peers::NONE,
            players: Peers::NONE,

            next_sample: Frame::ZERO,
        }
    }

    pub fn start(&mut self, playing: Peers) {
        *self = Self::new(self.hub);
        for peer in playing.iter().chain([self.hub]) {
            self.detector.reserve(peer);
        }
        self.detector.start(playing);
        self.players = playing;
    }

    pub fn add_peer(&mut self, peer: PeerId) {
        self.detector.reserve(peer);
        self.detector.add_peer(peer);
        self.players.insert(peer);
    }

    pub fn remove_peer(&mut self, peer: PeerId) {
        self.detector.remove_peer(peer);
        self.odd.remove(peer);
    }

    pub fn odd(&self) -> Peers {
        self.odd
    }

    pub fn lacking(&self) -> Peers {
        self.detector.lacking()
    }

    /// The peers that have given no checksum in this match, or none for the last frames that were compared.
    pub fn unchecked(&self) -> Peers {
        self.players.without(self.givers) | self.lacking()
    }

    pub fn verified(&self) -> Frame {
        self.verified
    }

    /// One that is not the peer's latest is ignored.
    pub fn add(&mut self, peer: PeerId, frame: Frame, checksum: u32) {
        let is_stale = self.repaired.0.contains(peer) && frame < self.repaired.1;
        if !is_stale && self.detector.has_peer(peer) && self.detector.add(peer, frame, checksum) {
            self.given = self.given.max(frame + 1);
            self.givers.insert(peer);
        }
    }

    /// These peers have the right state again before the frame `next`.
    pub fn handle_repair(&mut self, peers: Peers, next: Frame) {
        for peer in (peers & self.odd).iter() {
            self.add_peer(peer);
        }
        self.odd = self.odd.without(peers);
        self.repaired = (peers, next);
        if self.odd.is_empty() {
            self.verifies_from = next;
        }
    }

    pub fn has_compared(&self, end: Frame) -> bool {
        self.given == Frame::ZERO || self.next >= end
    }

    /// Whether every checksum that has been given has been compared.
    pub fn is_level(&self) -> bool {
        self.next >= self.given
    }

    /// Compares one more of the frames before `end`. The hub closes `hubs_next` next. If this `is_final`,
    /// nobody is waited for.
    pub fn poll(&mut self, hubs_next: Frame, end: Frame, is_final: bool) -> Option<Verdict> {
        let frame = self.next.max(hubs_next.back(RING_FRAMES));
        // A hub with no seats need not give any.
        let has_passed = |(peer, until): (PeerId, Frame)| {
            until > frame || peer == PeerId::HUB && until == Frame::ZERO
        };
        if frame >= end.min(self.given)
            || !(is_final
                || frame < hubs_next.back(LONGEST_WAIT)
                || self.detector.progress().all(has_passed))
        {
            return None;
        }
        self.next = frame + 1;
        let checksum = self.detector.agreed_value(frame);
        let odd = self.detector.compare_frame(frame).map_or(Peers::NONE, |desync| desync.peers);
        if !odd.is_empty() {
            self.odd |= odd;
            self.verifies_from = Frame::NEVER;
            for peer in odd.iter() {
                self.detector.remove_peer(peer);
            }
        } else if frame >= self.verifies_from && self.detector.verified() == self.next {
            self.verified = self.next;
        }
        Some(Verdict { frame, checksum, odd })
    }

    /// Whether spectators are to be sent this frame's checksum.
    pub fn poll_sample(&mut self, frame: Frame, is_last: bool) -> bool {
        let is_due = frame >= self.next_sample || is_last;
        if is_due {
            self.next_sample = frame + SAMPLE_INTERVAL;
        }
        is_due
    }
}
