//! A replay that has been read and checked from end to end.

use super::blocks::{check_preamble, damaged, unframe};
use super::data;
use super::decoder::Decoder;
use super::header::{self, ReplayInfo};
use super::record::{CHECKSUM, COMMANDS_PER_FRAME, Entry, put_closing, put_run};
use crate::data::{Blob, Slot, Slots};
use crate::error::{Cause, Error};
use crate::ids::{Seat, SmallId};
use crate::wire::Reader;
use crate::{Frame, Player};

/// One recorded match, for [`Session::play_back`](crate::Session::play_back) and for tools.
#[derive(Clone, Debug)]
pub struct Replay {
    info: ReplayInfo,
    data: Slots<Blob>,
    /// The opening, exactly `info.frames` frames, and the closing if there was one.
    stream: Vec<u8>,
}

/// One frame of a [`Replay`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ReplayFrame {
    /// Counts from 0.
    pub number: Frame,
    /// Bit n is set if seat n is filled.
    pub seated: u16,
    /// Each seat's input in turn, with zeros for the empty ones.
    pub inputs: Vec<u8>,
    /// The frame's commands in order, each with its sender.
    pub commands: Vec<(Player, Vec<u8>)>,
    /// The game's checksum after this frame, folded to 32 bits, if it gave one.
    pub checksum: Option<u32>,
}

fn no_match() -> Error {
    Error(Cause::BadReplay("the replay holds no match: it ends before the match began".into()))
}

/// `Decoder::next`, with a position that outlives the entry.
fn next<'a>(
    decoder: &'a mut Decoder,
    stream: &'a [u8],
    at: &mut usize,
) -> Result<Option<Entry<'a>>, Error> {
    let mut bytes = Reader(&stream[*at..]);
    let entry = decoder.next(&mut bytes).map_err(|_| damaged("a record is malformed"))?;
    *at = stream.len() - bytes.0.len();
    Ok(entry)
}

impl Replay {
    /// The largest file, in bytes. A recording stops before it grows larger.
    pub const MAX_SIZE: usize = 256 << 20;
    /// The most frames in a file: over six days at 240 Hz. It bounds the time that opening takes.
    pub const MAX_FRAMES: u32 = 1 << 27;
    /// The most bytes of the game's own that a file carries.
    pub const MAX_METADATA_SIZE: usize = 64 << 10;

    /// Turns away what can be told from a file's first bytes and its size. Returns its format.
    pub(crate) fn check_start(start: &[u8], size: u64) -> Result<u16, Error> {
        if size <= Self::MAX_SIZE as u64 {
            return check_preamble(start);
        }
        Err(Error(Cause::BadReplay(format!(
            "the file has {size} bytes but a replay has at most {}; check that it is the right file",
            Self::MAX_SIZE
        ))))
    }

    /// Checks the bytes of a whole file. One that was cut short plays as far as it goes.
    pub fn from_bytes(file: &[u8]) -> Result<Self, Error> {
        let version = Self::check_start(file, file.len() as u64)?;
        let (mut stream, complete) = unframe(file)?;
        let mut bytes = Reader(&stream);
        let mut info = header::read(version, &mut bytes)
            .map_err(|_| if complete { damaged("its header is malformed") } else { no_match() })?;
        let data = data::read(&mut bytes).map_err(|_| {
            if complete { damaged("its match data is malformed") } else { no_match() }
        })?;
        info.cut_short = !complete;
        stream.drain(..stream.len() - bytes.0.len());
        let mut replay = Self { info, data, stream };
        let closing = replay.survey()?;
        replay.trim(closing)?;
        Ok(replay)
    }

    /// Its settings, seed and length.
    pub fn info(&self) -> &ReplayInfo {
        &self.info
    }

    /// The data that the match started from. It is empty if there was none.
    pub fn match_data(&self) -> &[u8] {
        self.data[Slot::Match].bytes()
    }

    /// Likewise a player's own.
    pub fn player_data(&self, player: Player) -> &[u8] {
        Seat::new(player).map_or(&[], |seat| self.data[Slot::Seat(seat)].bytes())
    }

    pub(crate) fn data(&self) -> &Slots<Blob> {
        &self.data
    }

    /// Its frames, in order.
    pub fn frames(&self) -> impl Iterator<Item = ReplayFrame> {
        let (mut decoder, mut at) = (self.decoder(), 0);
        (0..self.info.frames).map(move |number| {
            let mut frame = ReplayFrame { number, ..ReplayFrame::default() };
            loop {
                let entry = next(&mut decoder, &self.stream, &mut at).ok().flatten();
                match entry.expect("the stream was checked on opening") {
                    Entry::Command { seat, parts } => {
                        frame.commands.push((seat.into(), parts.concat()));
                        continue;
                    }
                    Entry::Frame { seated, inputs } => {
                        (frame.seated, frame.inputs) = (seated.bits(), inputs.to_vec());
                    }
                    Entry::Checksum(checksum) => frame.checksum = Some(checksum),
                    _ => continue,
                }
                if self.stream.get(at) != Some(&CHECKSUM) {
                    return frame;
                }
            }
        })
    }

    pub(crate) fn stream(&self) -> &[u8] {
        &self.stream
    }

    fn decoder(&self) -> Decoder {
        Decoder::new(self.info.player_count, self.info.input_size)
    }

    /// Checks every record and their order, and completes the info. Returns the closing, if any.
    fn survey(&mut self) -> Result<Option<Entry<'static>>, Error> {
        let (mut decoder, mut at) = (self.decoder(), 0);
        let Self { info, stream, .. } = self;
        let Some(Entry::Opening(opening)) = next(&mut decoder, stream, &mut at)? else {
            return Err(no_match());
        };
        (info.match_number, info.seed) = (opening.match_number, opening.seed);
        info.seats = opening.seated.bits();
        info.user_ids = opening.user_ids[..info.player_count as usize].to_vec();
        let (mut after_frame, mut commands, mut closing) = (false, 0, None);
        while let Some(entry) = next(&mut decoder, stream, &mut at)? {
            match entry {
                _ if closing.is_some() => return Err(damaged("it goes on after the match's end")),
                Entry::Frame { .. } if info.frames == Self::MAX_FRAMES => {
                    return Err(damaged("it has more frames than any recording"));
                }
                Entry::Frame { .. } => (info.frames, commands) = (info.frames + 1, 0),
                Entry::Command { .. } if commands == COMMANDS_PER_FRAME => {
                    return Err(damaged("a frame has more commands than any match allows"));
                }
                Entry::Command { .. } => commands += 1,
                Entry::Checksum(_) if after_frame => {}
                Entry::Incident(_) | Entry::Bookmark(_) => continue,
                Entry::Closing { frames, broke_off } => {
                    info.frames = info.frames.min(frames);
                    info.broke_off = broke_off.map(|ending| ending.after(info.frames));
                    closing = Some(Entry::Closing { frames: info.frames, broke_off });
                }
                Entry::Checksum(_) | Entry::Label(..) | Entry::Opening(_) => {
                    return Err(damaged("its records are out of order"));
                }
            }
            after_frame = matches!(entry, Entry::Frame { .. });
        }
        if at < stream.len() && !info.cut_short {
            return Err(damaged("its last record is unfinished"));
        }
        Ok(closing)
    }

    /// Drops whatever follows the last frame that counts, so that playback stops there without
    /// having to look ahead.
    fn trim(&mut self, closing: Option<Entry<'_>>) -> Result<(), Error> {
        let (mut decoder, mut at, mut frames) = (self.decoder(), 0, 0);
        while at == 0 || frames < self.info.frames || self.stream.get(at) == Some(&CHECKSUM) {
            match next(&mut decoder, &self.stream, &mut at)? {
                Some(entry) => frames += u32::from(matches!(entry, Entry::Frame { .. })),
                None => break,
            }
        }
        self.stream.truncate(at);
        put_run(&mut self.stream, decoder.repeated);
        if let Some(Entry::Closing { frames, broke_off }) = closing {
            put_closing(&mut self.stream, frames, broke_off);
        }
        Ok(())
    }
}
