//! Comparing the games' checksums.

use crate::api::event::Event;
use crate::common::ids::{Frame, PeerId, Peers};
use crate::common::table::Table;
use crate::common::units::{MAX_LEAD_FRAMES, RING_FRAMES};
use crate::lockstep::input::Gate;

/// One peer's recent checksums.
struct Checksums {
    values: [u32; RING_FRAMES as usize],
    /// Bit n is set if there is one for the frame `until - 1 - n`.
    given: u128,
    /// The peer sends no more checksums for frames before this one.
    until: Frame,
    /// Checksums from this frame on are ignored: they may cover inputs that the survivors never
    /// had.
    void_from: Frame,
}

impl Checksums {
    fn new() -> Self {
        Self { values: [0; _], given: 0, until: Frame::ZERO, void_from: Frame::NEVER }
    }

    fn get(&self, frame: Frame) -> Option<u32> {
        let age = self.until.0.checked_sub(frame.0 + 1)?;
        (self.given.unbounded_shr(age) & 1 == 1 && frame < self.void_from)
            .then(|| self.values[frame.slot(RING_FRAMES)])
    }
}

/// The first frame after which checksums differ, and the peers that differ from the majority.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Desync {
    pub frame: Frame,
    pub peers: Peers,
}

impl From<Desync> for Event {
    fn from(desync: Desync) -> Self {
        Self::Desync { frame: desync.frame.0, peers: desync.peers.bits() }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum ComparisonState {
    /// No game has given a checksum.
    Idle,
    /// The frames before this one have been compared.
    Comparing(Frame),
    Desynced,
}

pub struct DesyncDetector {
    /// Every peer's, including ours. A dropped peer's still count, since every survivor holds the
    /// same part of its log.
    checksums: Table<PeerId, Checksums>,
    /// The peers whose checksums are waited for.
    awaited: Peers,
    state: ComparisonState,
    verified: Frame,
    /// The peers that gave no checksum for the latest frame that had any.
    lacking: Peers,
    /// The peer whose checksum is right whatever the majority says, on the frames that it gives one.
    reference: Option<PeerId>,
}

impl DesyncDetector {
    pub fn new() -> Self {
        Self {
            checksums: Table::new(),
            awaited: Peers::NONE,
            state: ComparisonState::Idle,
            verified: Frame::ZERO,
            lacking: Peers::NONE,
            reference: None,
        }
    }

    pub fn set_reference(&mut self, peer: PeerId) {
        self.reference = Some(peer);
    }

    /// A peer's checksums count no longer, not even those that it has given.
    pub fn remove_peer(&mut self, peer: PeerId) {
        self.awaited.remove(peer);
        self.checksums.remove(peer);
    }

    pub fn has_peer(&self, peer: PeerId) -> bool {
        self.checksums.get(peer).is_some()
    }

    /// For each peer, the frame after the last that it has given a checksum for.
    pub fn progress(&self) -> impl Iterator<Item = (PeerId, Frame)> {
        self.checksums.iter().map(|(peer, it)| (peer, it.until))
    }

    /// The checksum of the reference, or else of the majority.
    pub fn agreed_value(&self, frame: Frame) -> Option<u32> {
        let given = self.checksums.values().filter_map(|sums| sums.get(frame));
        let count = given.clone().count();
        let in_majority =
            |value: &u32| 2 * given.clone().filter(|other| other == value).count() > count;
        let reference = self.reference.and_then(|peer| self.checksums.get(peer)?.get(frame));
        reference.or_else(|| given.clone().find(in_majority))
    }

    pub fn reserve(&mut self, peer: PeerId) {
        self.checksums.insert(peer, Checksums::new());
    }

    /// Each of `peers` must have been reserved.
    pub fn start(&mut self, peers: Peers) {
        for checksums in self.checksums.values_mut() {
            *checksums = Checksums::new();
        }
        self.awaited = peers;
        self.state = ComparisonState::Idle;
        self.verified = Frame::ZERO;
        self.lacking = Peers::NONE;
    }

    /// The peers that give no checksums, though others do.
    pub fn lacking(&self) -> Peers {
        self.lacking & self.awaited
    }

    /// Whether no checksum for the frames before `end` could still change the verdict.
    pub fn has_compared(&self, end: Frame) -> bool {
        !matches!(self.state, ComparisonState::Comparing(next) if next < end)
    }

    /// A joiner's checksums are waited for.
    pub fn add_peer(&mut self, peer: PeerId) {
        self.awaited.insert(peer);
    }

    /// Every peer has the same state again after `frame`. Returns any unreported desync before it.
    pub fn repair(&mut self, frame: Frame) -> Option<Desync> {
        let unreported = self.compare_before(frame + 1);
        self.state = ComparisonState::Comparing(frame + 1);
        unreported
    }

    /// Every peer's checksum for the frame before this one was the same, and none before differed
    /// since the last repair.
    pub fn verified(&self) -> Frame {
        self.verified
    }

    /// False unless the frame is later than any before from that peer.
    pub fn add(&mut self, peer: PeerId, frame: Frame, value: u32) -> bool {
        let checksums = &mut self.checksums[peer];
        let Some(skipped) = frame.0.checked_sub(checksums.until.0) else { return false };
        checksums.values[frame.slot(RING_FRAMES)] = value;
        checksums.given = checksums.given.unbounded_shl(skipped + 1) | 1;
        checksums.until = frame + 1;
        if self.state == ComparisonState::Idle {
            self.state = ComparisonState::Comparing(Frame::ZERO);
        }
        true
    }

    /// A peer's log is cut before `frame`. The `outvoted` peers had no vote on that, and may have
    /// stepped beyond it.
    pub fn cut(&mut self, peer: PeerId, frame: Frame, outvoted: Peers) {
        self.awaited.remove(peer);
        for (_, checksums) in self.checksums.iter_mut().filter(|(id, _)| outvoted.contains(*id)) {
            checksums.void_from = checksums.void_from.min(frame);
        }
    }

    /// Compares each frame once every peer has given its checksum for it, or is past doing so.
    pub fn compare(&mut self, gate: &Gate) -> Option<Desync> {
        let ComparisonState::Comparing(_) = self.state else { return None };
        // Input is stored a bounded number of frames ahead, so it shows how far the peer has
        // stepped.
        let passed = |peer: PeerId| {
            let stepped = gate.frontier(peer.lowest_seat()).back(MAX_LEAD_FRAMES + 2);
            self.checksums[peer].until.max(stepped)
        };
        self.compare_before(self.awaited.iter().map(passed).fold(gate.next(), Frame::min))
    }

    /// No more checksums will come for the frames before `until`.
    pub fn compare_before(&mut self, until: Frame) -> Option<Desync> {
        let ComparisonState::Comparing(next) = self.state else { return None };
        self.state = ComparisonState::Comparing(next.max(until));
        next.max(until.back(RING_FRAMES)).up_to(until).find_map(|frame| self.compare_frame(frame))
    }

    /// Compares the checksums that there are for one frame.
    pub fn compare_frame(&mut self, frame: Frame) -> Option<Desync> {
        let given = self.checksums.iter().filter_map(|(peer, sums)| Some((peer, sums.get(frame)?)));
        let majority = self.agreed_value(frame);
        let agreeing = given.clone().filter(|(_, value)| Some(*value) == majority);
        let agreeing: Peers = agreeing.map(|(peer, _)| peer).collect();
        let reporters: Peers = given.map(|(peer, _)| peer).collect();
        if !reporters.is_empty() || majority.is_some() {
            self.lacking = self.awaited.without(reporters);
        }
        let peers = reporters.without(agreeing);
        if !peers.is_empty() {
            self.state = ComparisonState::Desynced;
            return Some(Desync { frame, peers });
        } else if majority.is_some() && agreeing.covers(self.awaited) {
            self.verified = frame + 1;
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::common::ids::peer;

    fn detector_with(values: &[Option<u32>]) -> DesyncDetector {
        let mut detector = DesyncDetector::new();
        let peers = Peers::first(values.len() as u32);
        for peer in peers.iter() {
            detector.reserve(peer);
        }
        detector.start(peers);
        for (peer, value) in peers.iter().zip(values) {
            assert!(value.is_none_or(|value| detector.add(peer, Frame(4), value)));
        }
        detector
    }

    #[test]
    fn the_odd_one_out_is_named_and_without_a_majority_all_are() {
        for (values, odd) in [(&[1, 2, 1].map(Some)[..], 0b10), (&[Some(1), Some(2)], 0b11)] {
            let desync = Desync { frame: Frame(4), peers: Peers::from_bits(odd) };
            assert_eq!(detector_with(values).compare_before(Frame(5)), Some(desync));
        }
    }

    #[test]
    fn a_frame_is_verified_only_by_every_peer() {
        for (last, verified) in [(Some(1), Frame(5)), (None, Frame::ZERO)] {
            let mut detector = detector_with(&[Some(1), Some(1), last]);
            assert_eq!((detector.compare_before(Frame(5)), detector.verified()), (None, verified));
        }
    }

    #[test]
    fn a_checksum_from_beyond_a_cut_is_ignored() {
        let mut detector = detector_with(&[1, 1, 2].map(Some));
        detector.cut(peer(2), Frame(4), Peers::one(peer(2)));
        assert_eq!((detector.compare_before(Frame(5)), detector.verified()), (None, Frame(5)));
    }
}
