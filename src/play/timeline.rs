//! One match's frames as they are stepped: what a player and a viewer have in common.

use super::commands::Parts;
use crate::ids::{Frame, Seat, Seats};
use crate::lockstep::{Gate, RING_FRAMES};
use crate::replay::Opening;
use crate::stats::MatchInfo;
use crate::units::MAX_DELAY_FRAMES;
use crate::wire::{fnv_1a, split_mix};

/// A match that gets this far, after 207 days at 240 Hz, finishes before frame numbers wrap.
const LAST_FRAME: Frame = Frame(u32::MAX - 2 * RING_FRAMES);
/// A peer steps at most a delay past a finish that it has not heard of yet.
const DIGESTS: u32 = 64;
const _: () = assert!(DIGESTS > MAX_DELAY_FRAMES + 2);

fn absorb(hash: u64, word: u64) -> u64 {
    split_mix(hash ^ word)
}

fn absorb_item(hash: u64, frame: Frame, tag: u32, parts: [&[u8]; 2]) -> u64 {
    let hash = absorb(hash, u64::from(frame.0) << 32 | u64::from(tag));
    fnv_1a(hash, parts.into_iter().flatten())
}

pub struct Timeline {
    pub gate: Gate,
    /// `None` before the first match.
    opening: Option<Opening>,
    /// The frame just stepped, and the seats that were filled on it.
    stepped: Option<(Frame, Seats)>,
    last_frame: Frame,
    /// A running hash of the match, after each of its latest frames.
    digests: [u64; DIGESTS as usize],
}

impl Timeline {
    pub fn new(player_count: u32, input_size: usize) -> Self {
        let gate = Gate::new(player_count, input_size);
        Self { gate, opening: None, stepped: None, last_frame: LAST_FRAME, digests: [0; _] }
    }

    pub fn open(&mut self, opening: Opening, first: Frame, zero_frames: u32) {
        self.gate.start(first);
        self.gate.fill(opening.seated, first, zero_frames);
        self.opening = Some(opening);
        self.stepped = None;
        self.last_frame = LAST_FRAME;
        self.digests = [opening.seed; _];
    }

    pub fn opening(&self) -> Option<&Opening> {
        self.opening.as_ref()
    }

    pub fn stepped(&self) -> Option<Frame> {
        self.stepped.map(|(frame, _)| frame)
    }

    pub fn seated(&self) -> Seats {
        self.stepped.map_or(Seats::NONE, |(_, seated)| seated)
    }

    /// A seat's input on the frame just stepped, unless the seat was empty.
    pub fn input(&self, seat: Seat) -> Option<&[u8]> {
        let (frame, _) = self.stepped.filter(|(_, seated)| seated.contains(seat))?;
        Some(self.gate.input(seat, frame))
    }

    /// Steps the next frame, which must be complete and has these commands.
    pub fn step<'a>(&mut self, commands: impl Iterator<Item = Parts<'a>>) -> Frame {
        let frame = self.gate.step();
        let seated = self.gate.seated(frame);
        let mut hash = self.digests[frame.previous().slot(DIGESTS)];
        if seated != self.seated() {
            hash = absorb_item(hash, frame, 1 << 31 | u32::from(seated.bits()), [&[]; 2]);
        }
        for seat in seated.iter().filter(|seat| self.gate.changes(Seats::one(*seat), frame)) {
            hash = absorb_item(hash, frame, seat.into(), [self.gate.input(seat, frame), &[]]);
        }
        for (seat, parts) in commands {
            hash = absorb_item(hash, frame, 1 << 30 | u32::from(seat), parts);
        }
        self.digests[frame.slot(DIGESTS)] = hash;
        self.stepped = Some((frame, seated));
        frame
    }

    /// Of all the last frames that are named, the earliest holds. True if this is it.
    pub fn finish_by(&mut self, last_frame: Frame) -> bool {
        let is_earliest = last_frame < self.last_frame;
        self.last_frame = self.last_frame.min(last_frame);
        is_earliest
    }

    pub fn last_frame(&self) -> Frame {
        self.last_frame
    }

    pub fn is_finished(&self) -> bool {
        self.gate.next() > self.last_frame
    }

    /// The frames stepped, less any beyond the finish.
    pub fn length(&self) -> u32 {
        self.gate.next().min(self.last_frame + 1).0
    }

    pub fn info(&self, verified: Frame, buffered_frames: u32) -> Option<MatchInfo> {
        let Opening { match_number: number, seed, seated, .. } = self.opening?;
        let frames = self.length();
        Some(MatchInfo {
            number,
            id: absorb(seed, number.into()),
            seed,
            digest: absorb(self.digests[Frame(frames).previous().slot(DIGESTS)], frames.into()),
            frames,
            verified_frames: verified.0.min(frames),
            seats: seated.bits(),
            buffered_frames,
        })
    }
}
