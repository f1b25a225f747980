//! Comparing the games' checksums.

use super::Core;
use crate::error::Error;
use crate::event::Event;
use crate::lockstep::RING_FRAMES;
use crate::replay::Entry;
use crate::units::{Frame, MAX_DELAY_FRAMES, PeerId, Seats, Time};

/// One peer's recent checksums.
pub struct Checksums {
    values: [u32; RING_FRAMES as usize],
    /// Bit n is set if there is one for the frame `until - 1 - n`.
    given: u128,
    /// It gives no more for frames before this.
    until: Frame,
    /// Those from this frame on may be of inputs that the survivors never had.
    void_from: Frame,
}

impl Checksums {
    pub fn new() -> Self {
        Self { values: [0; _], given: 0, until: 0, void_from: Frame::MAX }
    }

    /// False unless the frame is later than any before.
    pub fn add(&mut self, frame: Frame, value: u32) -> bool {
        let Some(skipped) = frame.checked_sub(self.until) else { return false };
        self.values[(frame % RING_FRAMES) as usize] = value;
        (self.given, self.until) = (self.given.unbounded_shl(skipped + 1) | 1, frame + 1);
        true
    }

    pub fn void_from(&mut self, frame: Frame) {
        self.void_from = self.void_from.min(frame);
    }

    fn get(&self, frame: Frame) -> Option<u32> {
        let age = self.until.checked_sub(frame + 1)?;
        (self.given.unbounded_shr(age) & 1 == 1 && frame < self.void_from)
            .then(|| self.values[(frame % RING_FRAMES) as usize])
    }
}

/// How far the comparison has got in one match.
#[derive(Default)]
pub struct Audit {
    /// Some game gives checksums.
    pub active: bool,
    pub verified_frames: u32,
    pub desynced: bool,
    next: Frame,
}

impl Core {
    pub fn set_checksum(&mut self, now: Time, checksum: u32) -> Result<(), Error> {
        let frame = self.stepped_frame()?;
        if !self.checksums.add(frame, checksum) {
            return Err(Error::state("this frame has a checksum already; give one per frame"));
        }
        if self.viewer.is_none() {
            if self.current.record_open {
                self.emit(&Entry::Checksum(checksum));
            }
            self.log.write_checksum(frame, checksum, self.log_acked());
            self.send_log_soon(now);
            self.current.audit.active = true;
            self.compare_checksums();
        }
        Ok(())
    }

    /// A viewer has come to the checksum that was recorded for the frame just stepped.
    pub(super) fn compare_with_recorded(&mut self, recorded: u32) {
        let Ok(frame) = self.stepped_frame() else { return };
        match self.checksums.get(frame).filter(|_| !self.current.audit.desynced) {
            Some(ours) if ours == recorded => self.current.audit.verified_frames = frame + 1,
            Some(_) => self.report_desync(frame, Seats::NONE),
            None => {}
        }
    }

    fn report_desync(&mut self, frame: Frame, peers: Seats) {
        self.current.audit.desynced = true;
        self.events.push(Event::Desync { frame, peers: peers.0 });
    }

    /// Compares each frame once every peer has given its checksum for it, or is past doing so.
    pub(super) fn compare_checksums(&mut self) {
        let passed = |id: PeerId, sums: &Checksums, done: bool| match done {
            true => self.gate.next(),
            // Input for a frame is stored at most a delay before that frame is stepped.
            false => sums.until.max(self.gate.frontier(id).saturating_sub(MAX_DELAY_FRAMES + 2)),
        };
        let others = self.peers.iter().filter(|peer| peer.in_match && !peer.cut).map(|peer| {
            let status = &peer.status;
            let done = status.match_number == self.status.match_number && !status.playing;
            passed(peer.id(), &peer.checksums, done && peer.log.received() >= peer.log_end.0)
        });
        let until =
            others.fold(passed(self.id(), &self.checksums, !self.status.playing), Frame::min);
        let first = self.current.audit.next.max(until.saturating_sub(RING_FRAMES));
        self.current.audit.next = first.max(until);
        for frame in first..until {
            if !self.current.audit.desynced {
                self.compare_frame(frame);
            }
        }
    }

    fn compare_frame(&mut self, frame: Frame) {
        // Every survivor holds the same of a dropped peer's log, so its checksums count too.
        let others = self.peers.iter().filter(|peer| peer.in_match);
        let all = others
            .clone()
            .map(|peer| (peer.id(), &peer.checksums))
            .chain([(self.id(), &self.checksums)]);
        let given = all.filter_map(|(id, sums)| Some((id, sums.get(frame)?)));
        let complete = self.checksums.get(frame).is_some()
            && others.filter(|peer| !peer.cut).all(|peer| peer.checksums.get(frame).is_some());
        let count = given.clone().count();
        let in_majority =
            |value: u32| 2 * given.clone().filter(|(_, other)| *other == value).count() > count;
        let majority = given.clone().map(|(_, value)| value).find(|value| in_majority(*value));
        let odd = given.filter(|(_, value)| Some(*value) != majority);
        let odd = odd.fold(Seats::NONE, |odd, (id, _)| odd | Seats::one(id));
        if !odd.is_empty() {
            self.report_desync(frame, odd);
        } else if complete {
            self.current.audit.verified_frames = frame + 1;
        }
    }
}
