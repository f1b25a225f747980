//! The ring of everyone's inputs, and the gate that lets a frame through once it is complete.

use std::ops::Range;

use crate::units::{Frame, MAX_DELAY_FRAMES, MAX_PLAYERS, Player, Seats};

/// A peer stores at most a delay ahead of its next frame, which is at most a delay ahead of ours.
pub const RING_FRAMES: u32 = 128;
const _: () = assert!(RING_FRAMES > 2 * (MAX_DELAY_FRAMES + 1) + 1);

pub struct Gate {
    /// One row of all seats per frame.
    ring: Box<[u8]>,
    input_size: usize,
    row_size: usize,
    /// Per seat, the first frame that has no input yet.
    frontier: [Frame; MAX_PLAYERS as usize],
    present: Seats,
    next: Frame,
}

impl Gate {
    pub fn new(player_count: u32, input_size: usize) -> Self {
        let row_size = player_count as usize * input_size;
        Self {
            ring: vec![0; row_size * RING_FRAMES as usize].into(),
            input_size,
            row_size,
            frontier: Default::default(),
            present: Seats::NONE,
            next: 0,
        }
    }

    /// Begins a match whose first `zero_frames` frames are all zeros.
    pub fn start(&mut self, present: Seats, zero_frames: u32) {
        self.ring.fill(0);
        self.frontier.fill(zero_frames);
        self.present = present;
        self.next = 0;
    }

    pub fn input_size(&self) -> usize {
        self.input_size
    }

    /// The frame that the next step yields.
    pub fn next(&self) -> Frame {
        self.next
    }

    pub fn frontier(&self, player: Player) -> Frame {
        self.frontier[player as usize]
    }

    /// The seats that have no input for the next frame.
    pub fn missing(&self) -> Seats {
        let absent = self.present.iter().filter(|player| self.frontier(*player) <= self.next);
        absent.fold(Seats::NONE, |seats, player| seats | Seats::one(player))
    }

    /// Lets the next frame through. It must be complete.
    pub fn step(&mut self) -> Frame {
        debug_assert!(self.missing().is_empty());
        self.next += 1;
        self.next - 1
    }

    /// Whether another input fits without overwriting the frame just stepped or a later one.
    pub fn has_room(&self, player: Player) -> bool {
        self.frontier(player) - self.next < RING_FRAMES - 1
    }

    /// Adds the seat's next input as a copy of its last, and hands it out to be changed.
    pub fn append(&mut self, player: Player) -> &mut [u8] {
        assert!(self.has_room(player), "an input that is still needed would be overwritten");
        let frame = self.frontier(player);
        self.frontier[player as usize] += 1;
        let (last, new) = (self.place(player, frame.wrapping_sub(1)), self.place(player, frame));
        self.ring.copy_within(last, new.start);
        &mut self.ring[new]
    }

    /// An input that is still in the ring. The frame before 0 reads as zeros.
    pub fn input(&self, player: Player, frame: Frame) -> &[u8] {
        &self.ring[self.place(player, frame)]
    }

    pub fn latest_input(&self, player: Player) -> &[u8] {
        self.input(player, self.frontier(player).wrapping_sub(1))
    }

    fn place(&self, player: Player, frame: Frame) -> Range<usize> {
        let row = (frame % RING_FRAMES) as usize * self.row_size;
        let start = row + player as usize * self.input_size;
        start..start + self.input_size
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_frame_waits_for_every_seat() {
        let mut gate = Gate::new(2, 1);
        gate.start(Seats::first(2), 0);
        gate.append(0)[0] = 7;
        assert_eq!(gate.missing(), Seats::one(1));
        gate.append(1)[0] = 9;
        assert_eq!(gate.step(), 0);
        assert_eq!((gate.input(0, 0), gate.input(1, 0)), (&[7][..], &[9][..]));
    }

    #[test]
    fn a_full_ring_keeps_the_frame_just_stepped() {
        let mut gate = Gate::new(1, 1);
        gate.start(Seats::first(1), 0);
        gate.append(0)[0] = 1;
        gate.step();
        while gate.has_room(0) {
            gate.append(0)[0] = 2;
        }
        assert_eq!((gate.input(0, 0), gate.frontier(0)), (&[1][..], RING_FRAMES));
    }
}
