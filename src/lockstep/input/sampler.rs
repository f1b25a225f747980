//! Turns the local seats' samples into stored inputs without losing or doubling a press.

use super::Gate;
use super::analog::AnalogBits;
use super::latch::Latch;
use crate::common::ids::{Frame, Seat, Seats, SmallId};
use crate::common::units::Time;

pub struct Sampler {
    seats: Seats,
    input_size: usize,
    /// One input per seat of the match; only the local ones are used.
    samples: Box<[u8]>,
    /// One input per seat, for a game that sets what is held and pushes that later.
    held: Box<[u8]>,
    /// The seats whose sample is waiting for the other local seats'.
    staged: Seats,
    /// Of those, the ones whose sample differs from their last input. Only theirs are in `samples`.
    changed: Seats,
    /// The staged seats whose sample has a tap in it.
    tapped: Seats,
    analog: AnalogBits,
    /// A hub is playing our samples late, so the analog bits matter though the delay is as it should be.
    is_backlogged: bool,
    latch: Latch,
}

impl Sampler {
    pub fn new(player_count: u32, input_size: usize) -> Self {
        Self {
            seats: Seats::NONE,
            input_size,
            samples: vec![0; player_count as usize * input_size].into(),
            held: vec![0; player_count as usize * input_size].into(),
            staged: Seats::NONE,
            changed: Seats::NONE,
            tapped: Seats::NONE,
            analog: AnalogBits::new(input_size),
            is_backlogged: false,
            latch: Latch::new(player_count as usize, input_size),
        }
    }

    /// Forgets samples that wait for the other local seats'.
    pub fn unstage(&mut self) {
        self.staged = Seats::NONE;
    }

    pub fn start(&mut self, seats: Seats) {
        self.seats = seats;
        self.staged = Seats::NONE;
        self.changed = Seats::NONE;
        self.latch.clear();
    }

    pub fn set_analog_mask(&mut self, mask: &[u8]) {
        self.analog.set_mask(mask);
    }

    pub fn set_latch_mask(&mut self, mask: &[u8]) {
        self.latch.set_mask(mask);
    }

    pub fn held(&self, seat: Seat) -> &[u8] {
        &self.held[seat.index() * self.input_size..][..self.input_size]
    }

    pub fn hold(&mut self, seat: Seat, input: &[u8]) {
        self.held[seat.index() * self.input_size..][..self.input_size].copy_from_slice(input);
    }

    pub fn tap(&mut self, seat: Seat, bits: &[u8]) {
        self.latch.tap(seat.index() * self.input_size, bits);
    }

    pub fn copy_masks(&mut self, from: &Self) {
        self.analog.clone_from(&from.analog);
        self.set_latch_mask(from.latch.mask());
    }

    pub fn is_staged(&self, seat: Seat) -> bool {
        self.staged.contains(seat)
    }

    /// Sees every push of a running match, whether or not it is then staged.
    pub fn watch(&mut self, seat: Seat, input: &[u8]) {
        if self.latch.is_used() {
            self.latch.watch(seat.index() * self.input_size, input);
        }
    }

    /// Takes one seat's sample, and says whether all local seats now have one.
    #[inline]
    pub fn stage(&mut self, gate: &Gate, seat: Seat, input: &[u8]) -> bool {
        let start = seat.index() * self.input_size;
        let latest = gate.latest_input(seat);
        self.changed.remove(seat);
        self.tapped.remove(seat);
        if self.latch.is_used() || input != latest {
            let sample = &mut self.samples[start..][..self.input_size];
            sample.copy_from_slice(input);
            if self.latch.is_used() {
                self.latch.apply(start, sample, latest);
                if sample != input {
                    self.tapped.insert(seat);
                }
            }
            if sample != latest {
                self.changed.insert(seat);
            }
        }
        self.staged.insert(seat);
        self.staged == self.seats
    }

    /// Stores the staged samples for `target`, or as near to it as keeps every press. Returns how
    /// many frames beyond it the input now reaches.
    #[inline]
    pub fn commit(&mut self, now: Time, gate: &mut Gate, target: Frame) -> u32 {
        self.staged = Seats::NONE;
        let frontier = self.frontier(gate);
        // The delay has shrunk, but only a sample that says nothing new may be dropped.
        if frontier > target && self.is_skippable(gate) {
            return frontier.0 - target.0 - 1;
        } else if frontier > target || self.is_backlogged {
            self.watch_changes(now, gate);
        } else {
            self.analog.forget();
        }
        for seat in self.seats.iter() {
            // The delay has grown: the held state fills the gap.
            for _ in frontier.up_to(target) {
                gate.repeat(seat);
            }
            if self.changed.contains(seat) {
                gate.append(seat).copy_from_slice(self.sample(seat));
            } else {
                gate.repeat(seat);
            }
        }
        frontier.0.saturating_sub(target.0)
    }

    /// Whether the staged samples differ from the last in nothing but analog bits, so that a hub may skip
    /// them.
    pub fn is_skippable(&self, gate: &Gate) -> bool {
        self.changed.iter().all(|seat| self.repeats_latest(gate, seat))
    }

    /// While a hub is backlogged with samples that it may not skip, the analog bits are learnt.
    pub fn set_backlogged(&mut self, is_backlogged: bool) {
        self.is_backlogged = is_backlogged;
    }

    /// The first frame that has no local input yet.
    pub fn frontier(&self, gate: &Gate) -> Frame {
        self.seats.lowest().map_or(gate.next(), |seat| gate.frontier(seat))
    }

    fn repeats_latest(&self, gate: &Gate, seat: Seat) -> bool {
        let pairs = self.sample(seat).iter().zip(gate.latest_input(seat));
        let droppable = self
            .analog
            .mask()
            .iter()
            .zip(self.latch.mask())
            .map(|(analog, latched)| analog & !latched);
        !self.tapped.contains(seat)
            && pairs.zip(droppable).all(|((new, old), droppable)| (new ^ old) & !droppable == 0)
    }

    fn watch_changes(&mut self, now: Time, gate: &Gate) {
        let Self { samples, input_size, changed, analog, .. } = self;
        analog.watch(now, |at| {
            let of =
                |seat: Seat| samples[seat.index() * *input_size + at] ^ gate.latest_input(seat)[at];
            changed.iter().fold(0, |bits, seat| bits | of(seat))
        });
    }

    fn sample(&self, seat: Seat) -> &[u8] {
        &self.samples[seat.index() * self.input_size..][..self.input_size]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The inputs stored when each `(sample, delay)` is pushed before one frame.
    fn stored(pushes: &[(u8, u32)]) -> Vec<u8> {
        let mut gate = Gate::new(1, 1);
        let mut sampler = Sampler::new(1, 1);
        gate.fill(Seats::first(1), Frame::ZERO, pushes[0].1);
        sampler.start(Seats::first(1));
        for &(sample, delay) in pushes {
            assert!(sampler.stage(&gate, Seat::HOSTS, &[sample]));
            let target = gate.next() + delay;
            sampler.commit(Time(0), &mut gate, target);
            gate.step();
        }
        let frames = Frame::ZERO.up_to(sampler.frontier(&gate));
        frames.map(|frame| gate.input(Seat::HOSTS, frame)[0]).collect()
    }

    #[test]
    fn input_takes_effect_a_delay_later() {
        assert_eq!(stored(&[(1, 2), (2, 2)]), [0, 0, 1, 2]);
    }

    #[test]
    fn a_backlogged_hub_may_skip_a_sticks_samples_but_not_those_of_quick_buttons() {
        let is_ever_skippable = |frames_per_change: u8| {
            let (mut gate, mut sampler) = (Gate::new(1, 1), Sampler::new(1, 1));
            sampler.start(Seats::first(1));
            sampler.set_backlogged(true);
            (0..250).any(|frame: u8| {
                sampler.stage(&gate, Seat::HOSTS, &[frame / frames_per_change]);
                let is_skippable = !sampler.changed.is_empty() && sampler.is_skippable(&gate);
                let target = gate.next();
                sampler.commit(Time(i64::from(frame) * 16_667), &mut gate, target);
                gate.step();
                is_skippable
            })
        };
        assert_eq!([1, 3, 7].map(is_ever_skippable), [true, false, false]);
    }

    #[test]
    fn growing_repeats_the_held_state() {
        assert_eq!(stored(&[(1, 1), (2, 3)]), [0, 1, 1, 1, 2]);
    }

    #[test]
    fn shrinking_waits_for_a_repeated_sample() {
        assert_eq!(stored(&[(1, 2), (2, 1), (3, 1), (3, 1), (3, 1)]), [0, 0, 1, 2, 3, 3]);
    }
}
