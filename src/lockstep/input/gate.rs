//! The rings of everyone's inputs, and the gate that lets a frame through once it is complete.

use std::ops::Range;

use crate::common::ids::{Frame, Seat, Seats, SmallId};
use crate::common::units::RING_FRAMES;
use crate::format::wire::{Malformed, Reader, Writer};

/// One seat's inputs. Most frames repeat the one before, so the ring holds each distinct input
/// once, and each frame names its slot.
struct Track {
    inputs: Box<[u8]>,
    slots: [u8; RING_FRAMES as usize],
    newest_slot: u8,
    /// The first frame that has no input yet.
    frontier: Frame,
    /// The frames on which the seat is not empty.
    filled: Range<Frame>,
}

impl Track {
    fn slot(&self, frame: Frame) -> usize {
        self.slots[frame.slot(RING_FRAMES)].into()
    }
}

pub struct Gate {
    tracks: Box<[Track]>,
    input_size: usize,
    next: Frame,
    /// Inputs stay from this frame on, though it may have been stepped.
    kept: Frame,
}

impl Gate {
    pub fn new(player_count: u32, input_size: usize) -> Self {
        let track = |_| Track {
            inputs: vec![0; input_size * RING_FRAMES as usize].into(),
            slots: [0; _],
            newest_slot: 0,
            frontier: Frame::ZERO,
            filled: Frame::ZERO..Frame::ZERO,
        };
        Self {
            tracks: (0..player_count).map(track).collect(),
            input_size,
            next: Frame::ZERO,
            kept: Frame::NEVER,
        }
    }

    /// Begins a match at `first`, with every seat empty.
    pub fn start(&mut self, first: Frame) {
        for track in &mut self.tracks {
            track.filled = first..first;
            track.frontier = first;
        }
        self.next = first;
        self.kept = Frame::NEVER;
    }

    /// The next frame's inputs stay readable until this is called again.
    pub fn keep(&mut self) {
        self.kept = self.next;
    }

    /// These empty seats are waited for from frame `from` on. Their first inputs are zeros.
    pub fn fill(&mut self, seats: Seats, from: Frame, zero_frames: u32) {
        for seat in seats.iter() {
            let track = &mut self.tracks[seat.index()];
            assert!(track.filled.end <= self.next && self.next <= from, "frames are never redone");
            track.inputs[..self.input_size].fill(0);
            track.slots = [0; _];
            track.newest_slot = 0;
            track.frontier = from + zero_frames;
            track.filled = from..Frame::NEVER;
        }
    }

    /// These seats, whose input may be here already, are waited for from the next frame on.
    pub fn refill(&mut self, seats: Seats) {
        for seat in seats.iter() {
            let filled = &mut self.tracks[seat.index()].filled;
            *filled = if filled.end < self.next { self.next } else { filled.start }..Frame::NEVER;
        }
    }

    /// Gives these seats zeros from where their input ends to just before `first`. False if there
    /// is no room for that yet.
    pub fn pad(&mut self, seats: Seats, first: Frame) -> bool {
        if first >= self.next.min(self.kept) + RING_FRAMES {
            return false;
        }
        for seat in seats.iter() {
            let frontier = &mut self.tracks[seat.index()].frontier;
            *frontier = self.next.min(first.previous()).max(*frontier);
            self.append(seat).fill(0);
            for _ in self.frontier(seat).up_to(first) {
                self.repeat(seat);
            }
        }
        true
    }

    /// These seats get no more input. They are empty from their frontier on.
    pub fn vacate(&mut self, seats: Seats) {
        for seat in seats.iter() {
            let track = &mut self.tracks[seat.index()];
            track.filled.end = track.filled.end.min(track.frontier);
        }
    }

    /// The seats that are not empty on a frame that is complete.
    pub fn seated(&self, frame: Frame) -> Seats {
        self.seats_where(|track| track.filled.contains(&frame))
    }

    /// The seats whose input has no end yet.
    pub fn awaited_seats(&self) -> Seats {
        self.seats_where(|track| track.filled.end == Frame::NEVER)
    }

    pub fn player_count(&self) -> u32 {
        self.tracks.len() as u32
    }

    pub fn seats(&self) -> Seats {
        Seats::first(self.player_count())
    }

    /// Writes every input that is yet to be stepped, and each seat's last before those.
    pub fn write(&self, out: &mut Writer<'_>) {
        for (seat, track) in self.seats().iter().zip(&self.tracks) {
            out.u32(track.filled.start.0);
            out.u32(track.filled.end.0);
            out.u32(track.frontier.0);
            let first = track.frontier.min(self.next);
            out.bytes(self.input(seat, first.previous()));
            for frame in first.up_to(track.frontier) {
                out.bytes(self.input(seat, frame));
            }
        }
    }

    pub fn written_size(&self) -> usize {
        let inputs = |track: &Track| 1 + track.frontier.back(self.next.0).0 as usize;
        self.tracks.iter().map(|track| 12 + inputs(track) * self.input_size).sum()
    }

    /// Reads what `write` wrote, into a gate that has been started at the same next frame.
    pub fn read(&mut self, from: &mut Reader<'_>) -> Result<(), Malformed> {
        for seat in self.seats().iter() {
            let start = Frame(from.u32()?);
            let end = Frame(from.u32()?);
            let frontier = Frame(from.u32()?);
            let track = &mut self.tracks[seat.index()];
            track.inputs[..self.input_size].copy_from_slice(from.bytes(self.input_size)?);
            track.slots = [0; _];
            track.newest_slot = 0;
            track.frontier = frontier.min(self.next);
            track.filled = start..end;
            for _ in self.frontier(seat).up_to(frontier) {
                let input = from.bytes(self.input_size).ok().filter(|_| self.has_room(seat));
                self.store(seat, input.ok_or(Malformed)?);
            }
        }
        Ok(())
    }

    fn seats_where(&self, test: impl Fn(&Track) -> bool) -> Seats {
        let bit = |bits: u32, track: &Track| bits << 1 | u32::from(test(track));
        Seats::from_bits(self.tracks.iter().rfold(0, bit))
    }

    pub fn input_size(&self) -> usize {
        self.input_size
    }

    /// The frame that the next step yields.
    pub fn next(&self) -> Frame {
        self.next
    }

    pub fn frontier(&self, seat: Seat) -> Frame {
        self.tracks[seat.index()].frontier
    }

    /// The seats that have no input for the next frame.
    pub fn missing(&self) -> Seats {
        self.missing_on(self.next)
    }

    pub fn missing_on(&self, frame: Frame) -> Seats {
        self.seats_where(|track| track.frontier <= frame && track.filled.contains(&frame))
    }

    /// The frames on which a seat is not empty, as far as that is known.
    pub fn filled(&self, seat: Seat) -> Range<Frame> {
        self.tracks[seat.index()].filled.clone()
    }

    /// Lets the next frame through. It must be complete.
    pub fn step(&mut self) -> Frame {
        debug_assert!(self.missing().is_empty());
        self.next += 1;
        self.next.previous()
    }

    /// Whether another input fits without overwriting the frame just stepped or a later one.
    pub fn has_room(&self, seat: Seat) -> bool {
        self.frontier(seat) < self.next.min(self.kept) + (RING_FRAMES - 1)
    }

    /// Gives the seat's next frame the same input as its last.
    #[inline]
    pub fn repeat(&mut self, seat: Seat) {
        assert!(self.has_room(seat), "an input that is still needed would be overwritten");
        let track = &mut self.tracks[seat.index()];
        track.slots[track.frontier.slot(RING_FRAMES)] = track.newest_slot;
        track.frontier += 1;
    }

    /// Like `repeat`, but returns the new input to be changed in place.
    pub fn append(&mut self, seat: Seat) -> &mut [u8] {
        let size = self.input_size;
        let track = &mut self.tracks[seat.index()];
        let last = usize::from(track.newest_slot) * size;
        track.newest_slot = (track.newest_slot + 1) % RING_FRAMES as u8;
        let new = usize::from(track.newest_slot) * size;
        self.repeat(seat);
        let inputs = &mut self.tracks[seat.index()].inputs;
        inputs.copy_within(last..last + size, new);
        &mut inputs[new..new + size]
    }

    /// Gives the seat's next frame this input.
    pub fn store(&mut self, seat: Seat, input: &[u8]) {
        if input == self.latest_input(seat) {
            self.repeat(seat);
        } else {
            self.append(seat).copy_from_slice(input);
        }
    }

    /// Stores the whole of `frame`, which follows the last that was stored. `inputs` has every seat's,
    /// side by side. A seat that has input for the frame already keeps it.
    pub fn store_frame(&mut self, frame: Frame, seated: Seats, inputs: &[u8]) {
        let before = self.awaited_seats();
        self.vacate(before.without(seated));
        self.fill(seated.without(before), frame, 0);
        for seat in seated.iter() {
            if self.frontier(seat) == frame {
                self.store(seat, &inputs[seat.index() * self.input_size..][..self.input_size]);
            }
        }
    }

    /// Takes back a seat's inputs from `frame` on, to store others.
    pub fn rewind(&mut self, seat: Seat, frame: Frame) {
        let track = &mut self.tracks[seat.index()];
        track.frontier = track.frontier.min(frame);
        track.newest_slot = track.slot(track.frontier.previous()) as u8;
    }

    /// Makes `frame` the next, whatever is stored. A seat whose input ends before it holds its last until
    /// there.
    pub fn skip_to(&mut self, frame: Frame) {
        for track in
            self.tracks.iter_mut().filter(|it| it.frontier < frame && it.filled.end == Frame::NEVER)
        {
            track.slots = [track.newest_slot; _];
            track.frontier = frame;
        }
        self.next = frame;
    }

    /// Whether any of these seats has a new input on `frame`.
    pub fn changes(&self, seats: Seats, frame: Frame) -> bool {
        let mut tracks = seats.iter().map(|seat| &self.tracks[seat.index()]);
        tracks.any(|track| track.slot(frame) != track.slot(frame.previous()))
    }

    /// A seat's input on `frame`, XORed with that of the frame before.
    pub fn difference(&self, seat: Seat, frame: Frame) -> impl Iterator<Item = u8> {
        self.input(seat, frame)
            .iter()
            .zip(self.input(seat, frame.previous()))
            .map(|(new, old)| new ^ old)
    }

    /// False only if the seat's input is certainly that of the frame before.
    pub fn may_differ(&self, seat: Seat, frame: Frame) -> bool {
        let track = &self.tracks[seat.index()];
        track.slot(frame) != track.slot(frame.previous()) || frame == track.filled.start
    }

    /// An input that is still in the ring. The frame before 0 reads as zeros.
    #[inline]
    pub fn input(&self, seat: Seat, frame: Frame) -> &[u8] {
        let track = &self.tracks[seat.index()];
        &track.inputs[track.slot(frame) * self.input_size..][..self.input_size]
    }

    pub fn latest_input(&self, seat: Seat) -> &[u8] {
        self.input(seat, self.frontier(seat).previous())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::common::ids::seat;

    fn gate(seats: u32, filled: u32, first: Frame) -> Gate {
        let mut gate = Gate::new(seats, 1);
        gate.start(first);
        gate.fill(Seats::first(filled), first, 0);
        gate
    }

    #[test]
    fn a_frame_waits_for_every_seat() {
        let mut gate = gate(2, 2, Frame::ZERO);
        gate.append(seat(0))[0] = 7;
        assert_eq!(gate.missing(), Seats::one(seat(1)));
        gate.append(seat(1))[0] = 9;
        assert_eq!(gate.step(), Frame::ZERO);
        assert_eq!([0, 1].map(|at| gate.input(seat(at), Frame::ZERO)), [[7], [9]]);
    }

    #[test]
    fn a_full_ring_keeps_the_frame_just_stepped() {
        let mut gate = gate(1, 1, Frame::ZERO);
        gate.append(seat(0))[0] = 1;
        gate.step();
        while gate.has_room(seat(0)) {
            gate.append(seat(0))[0] = 2;
        }
        assert_eq!(gate.input(seat(0), Frame::ZERO), [1]);
        assert_eq!(gate.frontier(seat(0)), Frame(RING_FRAMES));
    }

    #[test]
    fn seats_fill_and_empty_on_their_frames_in_a_match_that_starts_anywhere() {
        let mut gate = gate(2, 1, Frame(1000));
        gate.fill(Seats::one(seat(1)), Frame(1002), 2);
        for _ in 0..3 {
            gate.repeat(seat(0));
        }
        gate.vacate(Seats::one(seat(0)));
        let seated = [(); 4].map(|()| gate.step()).map(|frame| gate.seated(frame).bits());
        assert_eq!((seated, gate.missing()), ([0b01, 0b01, 0b11, 0b10], Seats::one(seat(1))));
    }
}
