//! One match's frames as they are stepped: what a player and a viewer have in common.

use crate::api::error::Error;
use crate::api::stats::MatchInfo;
use crate::common::hash::{fnv_1a, split_mix};
use crate::common::ids::{Frame, PeerId, Seat, Seats, SmallId};
use crate::common::units::{MAX_HUB_PLAYERS, MAX_INPUT_SIZE, MAX_LEAD_FRAMES, Speed};
use crate::format::blob::{Blob, BlobId};
use crate::format::replay::{Bookmark, CommandParts, Incident, KeyFrame, Opening, TimelineState};
use crate::format::wire::{Malformed, Reader, Writer};
use crate::lockstep::input::Gate;

/// Enough to look back to the finish: a peer overshoots it only as far as the finisher's input
/// reaches.
const DIGESTS: u32 = 128;
const _: () = assert!(DIGESTS > MAX_LEAD_FRAMES + 2);

pub fn no_match_to_finish() -> Error {
    Error::state("there is no match to finish; wait for one to start")
}

pub fn last_frame_is_past() -> Error {
    Error::argument("that frame is past; name the one just stepped, or a later one")
}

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
    stepped: Option<Frame>,
    /// The seats that were filled on the frame before the next.
    seated: Seats,
    /// The hash of each seat's last input. The digest detects a change by this, since gates differ
    /// in how they store a repeat, and a refilled one has forgotten it.
    input_hashes: [u64; MAX_HUB_PLAYERS as usize],
    /// The seats that had a stand-in on the frame before the next, and for how many frames in a row.
    stand_ins: Seats,
    input_ages: [u32; MAX_HUB_PLAYERS as usize],
    /// How many stand-ins each seat has had since this timeline opened.
    stand_in_counts: [u32; MAX_HUB_PLAYERS as usize],
    speed: Speed,
    paused_by: Option<PeerId>,
    last_frame: Frame,
    /// No frame from this one on counts, though the match may not have been finished there.
    end: Frame,
    /// A running hash of the match, after each of its latest frames.
    digests: [u64; DIGESTS as usize],
}

impl Timeline {
    pub fn new(player_count: u32, input_size: usize) -> Self {
        Self {
            gate: Gate::new(player_count, input_size),
            opening: None,
            stepped: None,
            seated: Seats::NONE,
            input_hashes: [0; _],
            stand_ins: Seats::NONE,
            input_ages: [0; _],
            stand_in_counts: [0; _],
            speed: Speed::NORMAL,
            paused_by: None,
            last_frame: TimelineState::LAST_FRAME,
            end: Frame::NEVER,
            digests: [0; _],
        }
    }

    pub fn open(&mut self, opening: Opening, first: Frame, zero_frames: u32) {
        let zeros = BlobId::of(&[0; MAX_INPUT_SIZE][..self.gate.input_size()]);
        let start = TimelineState {
            next: first,
            digest: opening.seed,
            seated: Seats::NONE,
            input_hashes: [zeros.hash; _],
            input_ages: [0; _],
            speed: Speed::NORMAL,
            paused_by: None,
        };
        self.resume(opening, start);
        self.gate.fill(opening.seated, first, zero_frames);
    }

    /// Continues a match from another timeline's state. The gate waits for that state's seats.
    pub fn resume(&mut self, opening: Opening, place: TimelineState) {
        self.gate.start(place.next);
        self.gate.fill(place.seated, place.next, 0);
        self.opening = Some(opening);
        self.stepped = None;
        self.seated = place.seated;
        self.input_hashes = place.input_hashes;
        self.stand_ins = place.stand_ins();
        self.input_ages = place.input_ages;
        self.stand_in_counts = [0; _];
        self.speed = place.speed;
        self.paused_by = place.paused_by;
        self.last_frame = TimelineState::LAST_FRAME;
        self.end = Frame::NEVER;
        self.digests = [place.digest; _];
    }

    pub fn place(&self) -> TimelineState {
        let Self { seated, input_hashes, input_ages, speed, paused_by, .. } = *self;
        let next = self.gate.next();
        let digest = self.digests[next.previous().slot(DIGESTS)];
        TimelineState { next, digest, seated, input_hashes, input_ages, speed, paused_by }
    }

    /// Writes the timeline's part of a handover, from which a joiner continues at our next frame.
    pub fn write(&self, out: &mut Writer<'_>) {
        let place = self.place();
        out.u32(place.next.0);
        out.u32(self.last_frame.0);
        out.u16(place.seated.mesh_bits());
        out.u16(place.speed.percent());
        out.u64(place.digest);
        for seat in self.gate.seats().iter() {
            out.u64(place.input_hashes[seat.index()]);
        }
        self.gate.write(out);
    }

    pub fn written_size(&self) -> usize {
        20 + 8 * self.gate.seats().len() + self.gate.written_size()
    }

    pub fn read(&mut self, opening: Opening, from: &mut Reader<'_>) -> Result<(), Malformed> {
        let next = Frame(from.u32()?);
        let last_frame = Frame(from.u32()?);
        let seated = from.set()?;
        let speed = Speed::new(from.u16()?.into()).ok_or(Malformed)?;
        let digest = from.u64()?;
        let mut input_hashes = [0; _];
        for seat in self.gate.seats().iter() {
            input_hashes[seat.index()] = from.u64()?;
        }
        if next > TimelineState::LAST_FRAME || !self.gate.seats().covers(seated) {
            return Err(Malformed);
        }
        self.resume(
            opening,
            TimelineState {
                next,
                digest,
                seated,
                input_hashes,
                input_ages: [0; _],
                speed,
                paused_by: None,
            },
        );
        self.finish_by(last_frame);
        self.gate.read(from)
    }

    /// A place to start from, given the game's state before the next frame.
    pub fn key_frame(&self, snapshot: Blob) -> KeyFrame {
        KeyFrame { bookmark: Bookmark { snapshot: snapshot.id(), ..self.bookmark() }, snapshot }
    }

    /// The place before the next frame, with no snapshot.
    pub fn bookmark(&self) -> Bookmark {
        let opening = self.opening.expect("a game has a state only in a match");
        Bookmark { opening, place: self.place(), snapshot: BlobId::default() }
    }

    /// The match's opening, with the user ids of those who hold the seats now.
    pub fn opening(&self) -> Option<&Opening> {
        self.opening.as_ref()
    }

    pub fn stepped(&self) -> Option<Frame> {
        self.stepped
    }

    /// The seats that were filled on the frame before the next.
    pub fn seated(&self) -> Seats {
        self.seated
    }

    pub fn speed(&self) -> Speed {
        self.speed
    }

    /// Who paused the match, until the next step.
    pub fn paused_by(&self) -> Option<PeerId> {
        self.paused_by
    }

    /// A seat's input on the frame just stepped, unless the seat was empty.
    #[inline]
    pub fn input(&self, seat: Seat) -> Option<&[u8]> {
        let frame = self.stepped.filter(|_| self.seated.contains(seat))?;
        Some(self.gate.input(seat, frame))
    }

    /// The seats that had a stand-in on the frame just stepped.
    pub fn stand_ins(&self) -> Seats {
        self.stand_ins
    }

    /// How many frames before the one just stepped the seat last had input of its own.
    pub fn input_age(&self, seat: Seat) -> u32 {
        self.input_ages[seat.index()]
    }

    pub fn stand_in_count(&self, seat: Seat) -> u32 {
        self.stand_in_counts[seat.index()]
    }

    /// Steps a frame that is given whole, as by a hub or a replay. `inputs` has every seat's, side by side.
    pub fn step_closed<'a>(
        &mut self,
        seated: Seats,
        stand_ins: Seats,
        inputs: &[u8],
        commands: impl Iterator<Item = CommandParts<'a>>,
    ) -> Frame {
        self.gate.store_frame(self.gate.next(), seated, inputs);
        let frame = self.step(commands);
        for seat in self.stand_ins.without(stand_ins).iter() {
            self.input_ages[seat.index()] = 0;
        }
        for seat in stand_ins.iter() {
            self.input_ages[seat.index()] = self.input_ages[seat.index()].saturating_add(1);
            self.stand_in_counts[seat.index()] += 1;
        }
        if std::mem::replace(&mut self.stand_ins, stand_ins) != stand_ins {
            let digest = &mut self.digests[frame.slot(DIGESTS)];
            *digest = absorb_item(*digest, frame, 1 << 29, [&stand_ins.bits().to_le_bytes(), &[]]);
        }
        frame
    }

    pub fn handle_incident(&mut self, incident: &Incident) {
        match (*incident, &mut self.opening) {
            (Incident::Joined { seats, user_id }, Some(opening)) => {
                for seat in seats.iter() {
                    opening.user_ids[seat.index()] = user_id;
                }
            }
            (Incident::Paused(peer), _) => self.paused_by = Some(peer),
            (Incident::Speed(speed), _) => self.speed = speed,
            _ => {}
        }
    }

    /// Steps the next frame, which must be complete and has these commands.
    pub fn step<'a>(&mut self, commands: impl Iterator<Item = CommandParts<'a>>) -> Frame {
        let frame = self.gate.step();
        let seated = self.gate.seated(frame);
        let mut hash = self.digests[frame.previous().slot(DIGESTS)];
        if seated != self.seated {
            let [first, second, later @ ..] = seated.bits().to_le_bytes();
            let later: &[u8] = if later == [0; 2] { &[] } else { &later };
            hash = absorb_item(
                hash,
                frame,
                u32::from_le_bytes([first, second, 0, 0x80]),
                [later, &[]],
            );
        }
        for seat in seated.iter().filter(|seat| self.gate.may_differ(*seat, frame)) {
            let input = self.gate.input(seat, frame);
            let input_hash = BlobId::of(input).hash;
            let last_hash = std::mem::replace(&mut self.input_hashes[seat.index()], input_hash);
            let is_newcomer = frame > Frame::ZERO && !self.seated.contains(seat);
            if input_hash != last_hash || is_newcomer {
                hash = absorb_item(hash, frame, seat.into(), [input, &[]]);
            }
        }
        for (seat, parts) in commands {
            hash = absorb_item(hash, frame, 1 << 30 | u32::from(seat), parts);
        }
        self.digests[frame.slot(DIGESTS)] = hash;
        self.stepped = Some(frame);
        self.seated = seated;
        self.paused_by = None;
        frame
    }

    /// Proposes a last frame. The earliest proposal wins; true if that is this one.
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

    /// The match is over here, and only the frames before `end` count.
    pub fn truncate(&mut self, end: Frame) {
        self.end = self.end.min(end);
    }

    /// The frames stepped, less any that do not count.
    pub fn length(&self) -> u32 {
        self.gate.next().min(self.last_frame + 1).min(self.end).0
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
