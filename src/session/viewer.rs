//! Stepping through a record of a match: a replay, or the stream that a spectator is sent.

use std::ops::Range;

use super::outsider::Role;
use super::{Core, Phase, Step};
use crate::config::Config;
use crate::event::EndReason;
use crate::replay::{COMMANDS_PER_FRAME, Decoder, Entry};
use crate::units::{Delay, Micros, NO_PEER, PeerId, Player, Time};
use crate::wire::{Malformed, Reader};

/// Holds the largest frame, with every peer's commands, twice over.
const SPECTATOR_BUFFER: usize = 640 * 1024;
/// The stream comes in lumps, so a spectator that has run dry lets this much gather.
const CUSHION: Micros = Micros::from_ms(200);

pub struct Viewer {
    stream: Vec<u8>,
    /// One decoder steps; the other runs ahead of it, to count the frames that are here.
    decoder: (Decoder, usize),
    scout: (Decoder, usize),
    pub buffered_frames: u32,
    /// Where the commands of the frame being read lie, and whether that frame has been stepped.
    commands: Vec<(Player, Range<usize>)>,
    stepped: bool,
    /// The last step found no frame, and none has come since.
    pub starved: bool,
    /// Why nothing will be added to the stream.
    over: Option<EndReason>,
    source: PeerId,
}

impl Viewer {
    pub fn new(config: &Config, stream: Option<Vec<u8>>) -> Self {
        let decoder = || (Decoder::new(config.player_count, config.input_size), 0);
        Self {
            over: stream.is_some().then_some(EndReason::ReplayOver),
            source: NO_PEER,
            stream: stream.unwrap_or_else(|| Vec::with_capacity(SPECTATOR_BUFFER)),
            decoder: decoder(),
            scout: decoder(),
            buffered_frames: 0,
            commands: Vec::with_capacity(COMMANDS_PER_FRAME),
            stepped: false,
            starved: false,
        }
    }

    pub fn commands(&self) -> impl Iterator<Item = (Player, [&[u8]; 2])> {
        let stepped = self.commands.iter().filter(|_| self.stepped);
        stepped.map(|(player, place)| (*player, [&self.stream[place.clone()], &[]]))
    }

    /// Whether a step would come to anything.
    pub fn has_news(&self) -> bool {
        self.buffered_frames > 0 || self.over.is_some()
    }

    fn scout_ahead(&mut self) {
        loop {
            let mut bytes = Reader(&self.stream[self.scout.1..]);
            // Whatever is malformed is reported when the steps get there.
            let Ok(Some(entry)) = self.scout.0.next(&mut bytes) else { return };
            let frames = matches!(entry, Entry::Frame { .. }).into();
            self.buffered_frames = self.buffered_frames.saturating_add(frames);
            self.scout.1 = self.stream.len() - bytes.0.len();
        }
    }

    /// Drops the bytes that have been stepped, when that is worth moving the rest.
    fn compact(&mut self) {
        let needed = self
            .commands
            .first()
            .map_or(self.decoder.1, |(_, place)| place.start)
            .min(self.scout.1);
        if needed > self.stream.capacity() / 4 {
            self.stream.drain(..needed);
            (self.decoder.1, self.scout.1) = (self.decoder.1 - needed, self.scout.1 - needed);
            self.commands
                .iter_mut()
                .for_each(|(_, place)| *place = place.start - needed..place.end - needed);
        }
    }
}

impl Core {
    pub fn play_back(&mut self, now: Time, stream: Vec<u8>) {
        self.viewer = Some(Box::new(Viewer::new(&self.config, Some(stream))));
        self.phase = Phase::Lobby { ready_since: now };
        self.pacer.restart(now);
        self.feed_viewer(now);
    }

    /// Moves what has come from the peer that we watch into the viewer.
    pub(super) fn feed_viewer(&mut self, now: Time) {
        let Some(viewer) = &mut self.viewer else { return };
        let before = viewer.buffered_frames;
        if let Some(Role::Source { id, stream, last_word }) =
            self.outsiders.first_mut().map(|it| &mut it.role)
        {
            let (mut received, mut unread) = (0, 0);
            if let Some(inbox) = stream {
                viewer.compact();
                let size = inbox.unread().min(viewer.stream.capacity() - viewer.stream.len());
                inbox
                    .ring
                    .parts(inbox.read, size)
                    .iter()
                    .for_each(|part| viewer.stream.extend(*part));
                inbox.read += size as u64;
                (received, unread) = (inbox.received(), inbox.unread());
            }
            let complete = last_word.filter(|(_, size)| received >= *size && unread == 0);
            (viewer.over, viewer.source) = (complete.map(|(reason, _)| reason), *id);
        }
        viewer.scout_ahead();
        if viewer.starved && (viewer.buffered_frames > before || viewer.over.is_some()) {
            viewer.starved = false;
            self.pacer.postpone_to(now + CUSHION);
        }
        // Before the first match there is no last frame that the game could still be reading.
        if self.current.opening.match_number == 0 {
            let _ = self.read_entries(now);
        }
    }

    /// A viewer's steps are never too early, so that it can run at any speed.
    #[inline(never)]
    pub(super) fn step_viewer(&mut self, now: Time) -> Step {
        let step = self.read_entries(now);
        if step != Step::Stalled && now >= self.pacer.allowed() {
            self.pacer.advance(now);
        }
        if let Step::Frame(frame) = step {
            self.note_frame(frame);
        }
        step
    }

    fn read_entries(&mut self, now: Time) -> Step {
        let over = self.is_over();
        let Some(mut viewer) = self.viewer.take_if(|_| !over) else { return Step::Ended };
        let read = self.read_to_next_step(now, &mut viewer);
        let ending = match read {
            Ok(Some(_)) => None,
            Ok(None) => viewer.over,
            Err(Malformed) => Some(EndReason::ProtocolViolation),
        };
        viewer.starved = read == Ok(None) && self.phase == Phase::Running;
        let idle = if viewer.starved { Step::Stalled } else { Step::NotReady };
        let source = self.viewer.insert(viewer).source;
        match ending {
            Some(reason) => {
                self.end(now, reason, source, None);
                Step::Ended
            }
            None => read.ok().flatten().unwrap_or(idle),
        }
    }

    /// `None` if the stream ends first.
    fn read_to_next_step(
        &mut self,
        now: Time,
        viewer: &mut Viewer,
    ) -> Result<Option<Step>, Malformed> {
        if std::mem::take(&mut viewer.stepped) {
            viewer.commands.clear();
        }
        loop {
            let mut bytes = Reader(&viewer.stream[viewer.decoder.1..]);
            let Some(entry) = viewer.decoder.0.next(&mut bytes)? else { return Ok(None) };
            let end = viewer.stream.len() - bytes.0.len();
            viewer.decoder.1 = end;
            match (entry, self.phase == Phase::Running) {
                (Entry::Opening(opening), _) => {
                    self.close_record();
                    self.open_match(opening, Delay::default(), None);
                    self.pacer.restart(now);
                    return Ok(Some(Step::NotReady));
                }
                (Entry::Command { player, parts }, true)
                    if viewer.commands.len() < COMMANDS_PER_FRAME =>
                {
                    viewer.commands.push((player, end - parts[0].len()..end));
                    self.current.has_commands = true;
                }
                (Entry::Frame { seated, inputs }, true) => {
                    let frame = self.gate.next();
                    self.gate.vacate(self.gate.seated_at_start().without(seated));
                    let size = self.config.input_size;
                    for seat in (seated & self.gate.seated(frame)).iter() {
                        self.gate.store(seat, &inputs[seat as usize * size..][..size]);
                    }
                    (viewer.stepped, viewer.buffered_frames) =
                        (true, viewer.buffered_frames.saturating_sub(1));
                    return Ok(Some(Step::Frame(self.gate.step())));
                }
                (Entry::Checksum(recorded), true) => {
                    self.emit(&entry);
                    self.compare_with_recorded(recorded);
                }
                (Entry::Closing { frames }, true) => {
                    let last_frame = frames.min(self.gate.next()).checked_sub(1);
                    last_frame
                        .into_iter()
                        .for_each(|last_frame| self.handle_finish(now, last_frame));
                    self.phase = Phase::Lobby { ready_since: now };
                    self.close_record();
                }
                _ => return Err(Malformed),
            }
        }
    }
}
