//! The rings of everyone's inputs, and the gate that lets a frame through once it is complete.

use crate::units::{Frame, MAX_DELAY_FRAMES, Player, Seats};

/// A peer stores at most a delay ahead of its next frame, which is at most a delay ahead of ours.
pub const RING_FRAMES: u32 = 128;
const _: () = assert!(RING_FRAMES > 2 * (MAX_DELAY_FRAMES + 1) + 1);

/// One seat's inputs. Most frames repeat the one before, so the ring holds each distinct input
/// once, and each frame names its slot.
struct Track {
    inputs: Box<[u8]>,
    slots: [u8; RING_FRAMES as usize],
    newest_slot: u8,
    /// The first frame that has no input yet.
    frontier: Frame,
}

impl Track {
    fn slot(&self, frame: Frame) -> usize {
        self.slots[(frame % RING_FRAMES) as usize].into()
    }
}

pub struct Gate {
    tracks: Box<[Track]>,
    input_size: usize,
    /// The seats that are waited for, and those that were at the start.
    present: Seats,
    seated_at_start: Seats,
    next: Frame,
}

impl Gate {
    pub fn new(player_count: u32, input_size: usize) -> Self {
        let track = |_| Track {
            inputs: vec![0; input_size * RING_FRAMES as usize].into(),
            slots: [0; _],
            newest_slot: 0,
            frontier: 0,
        };
        let tracks = (0..player_count).map(track).collect();
        Self { tracks, input_size, present: Seats::NONE, seated_at_start: Seats::NONE, next: 0 }
    }

    /// Begins a match whose first `zero_frames` frames are all zeros.
    pub fn start(&mut self, present: Seats, zero_frames: u32) {
        for track in &mut self.tracks {
            track.inputs[..self.input_size].fill(0);
            (track.slots, track.newest_slot, track.frontier) = ([0; _], 0, zero_frames);
        }
        (self.present, self.seated_at_start) = (present, present);
        self.next = 0;
    }

    /// These seats get no more input. They are empty from their frontier on.
    pub fn vacate(&mut self, seats: Seats) {
        self.present = self.present.without(seats);
    }

    pub fn seated_at_start(&self) -> Seats {
        self.seated_at_start
    }

    /// The seats that are not empty on a frame that is complete.
    #[inline]
    pub fn seated(&self, frame: Frame) -> Seats {
        let leaving = self.seated_at_start.without(self.present).iter();
        let staying = leaving.filter(|seat| self.frontier(*seat) > frame);
        staying.fold(self.present, |seats, seat| seats | Seats::one(seat))
    }

    pub fn input_size(&self) -> usize {
        self.input_size
    }

    /// The frame that the next step yields.
    pub fn next(&self) -> Frame {
        self.next
    }

    pub fn frontier(&self, player: Player) -> Frame {
        self.tracks[player as usize].frontier
    }

    /// The seats that have no input for the next frame.
    pub fn missing(&self) -> Seats {
        let bit = |bits: u16, track: &Track| bits << 1 | u16::from(track.frontier <= self.next);
        Seats(self.tracks.iter().rfold(0, bit)) & self.present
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

    /// Gives the seat's next frame the same input as its last.
    #[inline]
    pub fn repeat(&mut self, player: Player) {
        assert!(self.has_room(player), "an input that is still needed would be overwritten");
        let track = &mut self.tracks[player as usize];
        track.slots[(track.frontier % RING_FRAMES) as usize] = track.newest_slot;
        track.frontier += 1;
    }

    /// Likewise, and hands that input out to be changed.
    pub fn append(&mut self, player: Player) -> &mut [u8] {
        let (size, track) = (self.input_size, &mut self.tracks[player as usize]);
        let last = usize::from(track.newest_slot) * size;
        track.newest_slot = (track.newest_slot + 1) % RING_FRAMES as u8;
        let new = usize::from(track.newest_slot) * size;
        self.repeat(player);
        let inputs = &mut self.tracks[player as usize].inputs;
        inputs.copy_within(last..last + size, new);
        &mut inputs[new..new + size]
    }

    /// Gives the seat's next frame this input.
    pub fn store(&mut self, player: Player, input: &[u8]) {
        if input == self.latest_input(player) {
            self.repeat(player);
        } else {
            self.append(player).copy_from_slice(input);
        }
    }

    /// Whether any of these seats has a new input on `frame`.
    pub fn changes(&self, seats: Seats, frame: Frame) -> bool {
        let mut tracks = seats.iter().map(|seat| &self.tracks[seat as usize]);
        tracks.any(|track| track.slot(frame) != track.slot(frame.wrapping_sub(1)))
    }

    /// An input that is still in the ring. The frame before 0 reads as zeros.
    pub fn input(&self, player: Player, frame: Frame) -> &[u8] {
        let track = &self.tracks[player as usize];
        &track.inputs[track.slot(frame) * self.input_size..][..self.input_size]
    }

    pub fn latest_input(&self, player: Player) -> &[u8] {
        self.input(player, self.frontier(player).wrapping_sub(1))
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
