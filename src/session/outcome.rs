//! What follows from a stepped frame: the digest, the record and the finish.

use super::{Core, Phase};
use crate::error::Error;
use crate::event::Event;
use crate::replay::Opening;
use crate::stats::MatchInfo;
use crate::units::{Frame, MAX_DELAY_FRAMES, Seats, Time};
use crate::wire::{fnv_1a, split_mix};

/// A peer steps at most a delay past a finish that it has not heard of yet.
const DIGESTS: usize = 64;
const _: () = assert!(DIGESTS as u32 > MAX_DELAY_FRAMES + 2);

/// A running hash of a match, for each of its last frames.
pub struct Digest {
    latest: u64,
    after: [u64; DIGESTS],
    /// On the latest frame.
    pub seated: Seats,
}

fn absorb(hash: u64, word: u64) -> u64 {
    split_mix(hash ^ word)
}

fn absorb_item(hash: u64, frame: Frame, tag: u32, parts: [&[u8]; 2]) -> u64 {
    let hash = absorb(hash, u64::from(frame) << 32 | u64::from(tag));
    fnv_1a(hash, parts.into_iter().flatten())
}

impl Digest {
    pub fn new(seed: u64) -> Self {
        Self { latest: seed, after: [seed; _], seated: Seats::NONE }
    }
}

impl Core {
    pub(super) fn stepped_frame(&self) -> Result<Frame, Error> {
        let nothing_yet = || Error::state("no frame has been stepped; do this after a step");
        self.gate.next().checked_sub(1).ok_or_else(nothing_yet)
    }

    #[inline(always)]
    pub(super) fn note_frame(&mut self, frame: Frame) {
        let seated = self.gate.seated(frame);
        let eventful = self.current.has_commands || seated != self.current.digest.seated;
        if eventful || self.gate.changes(seated, frame) {
            self.digest_frame(frame, seated);
        }
        self.current.digest.after[frame as usize % DIGESTS] = self.current.digest.latest;
        if self.recorder.is_some() || self.audience.is_some() {
            self.emit_frame(frame, seated);
        }
    }

    #[inline(never)]
    fn digest_frame(&mut self, frame: Frame, seated: Seats) {
        let mut hash = self.current.digest.latest;
        if seated != self.current.digest.seated {
            hash = absorb_item(hash, frame, 1 << 31 | u32::from(seated.0), [&[]; 2]);
        }
        for seat in seated.iter().filter(|seat| self.gate.changes(Seats::one(*seat), frame)) {
            hash = absorb_item(hash, frame, seat, [self.gate.input(seat, frame), &[]]);
        }
        if self.current.has_commands {
            self.log.commands.release_before(frame);
            self.peers.iter_mut().for_each(|peer| peer.commands.release_before(frame));
            for (player, parts) in self.commands_of(frame) {
                hash = absorb_item(hash, frame, 1 << 30 | player, parts);
            }
        }
        (self.current.digest.latest, self.current.digest.seated) = (hash, seated);
    }

    pub fn finish_match(&mut self, now: Time, last_frame: Frame) -> Result<(), Error> {
        // A viewer runs the players' loop, and its record has the finish already.
        if self.viewer.is_some() {
            return Ok(());
        }
        if self.current.opening.match_number == 0 {
            return Err(Error::state("there is no match to finish; wait for one to start"));
        }
        if self.phase != Phase::Running || last_frame >= self.current.last_frame {
            return Ok(());
        }
        if last_frame + 1 < self.gate.next() {
            return Err(Error::argument(
                "that frame is past; name the one just stepped, or a later one",
            ));
        }
        self.log.finish = Some(last_frame);
        self.publish(now);
        self.handle_finish(now, last_frame);
        Ok(())
    }

    pub(super) fn handle_finish(&mut self, now: Time, last_frame: Frame) {
        let length = self.match_length();
        self.current.last_frame = self.current.last_frame.min(last_frame);
        if matches!(self.phase, Phase::Lobby { .. }) && self.match_length() < length {
            // Another peer named an earlier frame than we did, and that one holds.
            self.events.push(Event::MatchFinished(self.match_length()));
        }
        if self.phase == Phase::Running && self.gate.next() > self.current.last_frame {
            self.phase = Phase::Lobby { ready_since: now };
            self.current.stall = None;
            self.events.push(Event::MatchFinished(self.match_length()));
            self.peers.iter_mut().for_each(|peer| peer.measure_afresh(now));
            self.update_links(now);
        }
    }

    pub(super) fn match_length(&self) -> u32 {
        self.gate.next().min(self.current.last_frame.saturating_add(1))
    }

    pub fn match_info(&self) -> Option<MatchInfo> {
        let Opening { match_number: number, seed, seated, .. } = self.current.opening;
        let frames = self.match_length();
        let digest = self.current.digest.after[frames.wrapping_sub(1) as usize % DIGESTS];
        (number > 0).then(|| MatchInfo {
            number,
            id: absorb(seed, number.into()),
            seed,
            digest: absorb(digest, frames.into()),
            frames,
            verified_frames: self.current.audit.verified_frames.min(frames),
            seats: seated.0,
            buffered_frames: self.viewer.as_ref().map_or(0, |viewer| viewer.buffered_frames),
        })
    }
}
