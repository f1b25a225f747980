//! A replay that has been read and checked from end to end.

use super::blocks::{FileContent, check_preamble, damaged, unframe};
use super::data;
use super::decoder::EntryCursor;
use super::header::{self, ReplayInfo};
use super::incident::ReplayIncident;
use super::index::KeyFrameIndex;
use super::record::{Entry, is_between_frames, put_closing, put_run};
use super::validator::{StreamValidator, no_match};
use crate::api::error::{Cause, Error};
use crate::common::ids::{Seat, SmallId};
use crate::format::blob::{Blob, Slot, Slots};
use crate::format::replay::record::{VERIFIED, put_count, put_late_checksum};
use crate::format::wire::Reader;
use crate::{Frame, Player};

/// One recorded match, for [`Session::play_back`](crate::Session::play_back) and for tools.
#[derive(Clone, Debug)]
pub struct Replay {
    info: ReplayInfo,
    data: Slots<Blob>,
    index: KeyFrameIndex,
    /// The opening or a bookmark, the frames that `info` counts, and the closing if there was one.
    stream: Vec<u8>,
}

/// One frame of a [`Replay`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ReplayFrame {
    /// Counts from 0.
    pub number: Frame,
    /// Bit n is set if seat n is filled.
    pub seated: u32,
    /// Bit n is set if seat n's input was late, so that a hub put a stand-in in its place.
    pub stand_ins: u32,
    /// Each seat's input in turn, with zeros for the empty ones.
    pub inputs: Vec<u8>,
    /// The frame's commands in order, each with its sender.
    pub commands: Vec<(Player, Vec<u8>)>,
    /// The game's checksum after this frame, folded to 32 bits, if it gave one.
    pub checksum: Option<u32>,
}

impl Replay {
    /// The largest file, in bytes. A recording stops before it grows larger.
    pub const MAX_SIZE: usize = 256 << 20;
    /// The most frames in a file: over six days at 240 Hz. It bounds the time that opening takes.
    pub const MAX_FRAMES: u32 = 1 << 27;
    /// The most bytes of the game's own that a file carries.
    pub const MAX_METADATA_SIZE: usize = 64 << 10;

    /// Rejects a file by its first bytes and its size. Returns its format version.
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
        let FileContent { content: mut stream, attachments, is_complete: complete } =
            unframe(file, version)?;
        let mut bytes = Reader(&stream);
        let mut info = header::read(version, &mut bytes)
            .map_err(|_| if complete { damaged("its header is malformed") } else { no_match() })?;
        let data = data::read(&mut bytes).map_err(|_| {
            if complete { damaged("its match data is malformed") } else { no_match() }
        })?;
        info.cut_short = !complete;
        stream.drain(..stream.len() - bytes.0.len());
        let StreamValidator { index, closing, .. } =
            StreamValidator::validate(&stream, &attachments, &mut info)?;
        let mut replay = Self { info, data, index, stream };
        replay.trim(closing);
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

    /// The data that a player gave for the match. It is empty if there was none.
    pub fn player_data(&self, player: Player) -> &[u8] {
        Seat::new(player).map_or(&[], |seat| self.data[Slot::Seat(seat)].bytes())
    }

    pub(crate) fn data(&self) -> &Slots<Blob> {
        &self.data
    }

    /// Its frames, in order.
    pub fn frames(&self) -> impl Iterator<Item = ReplayFrame> {
        let mut cursor = self.cursor();
        let mut late_checksums = self.late_checksums().peekable();
        (self.info.first_frame..self.info.frames).map(move |number| {
            let mut frame = ReplayFrame { number, ..Default::default() };
            while let Some((of, checksum)) = late_checksums.next_if(|(of, _)| *of <= number) {
                frame.checksum = (of == number).then_some(checksum);
            }
            let mut has_inputs = false;
            while !has_inputs || self.is_between_frames(&cursor) {
                match self.next(&mut cursor) {
                    Some(Entry::Command { seat, parts }) => {
                        frame.commands.push((seat.into(), parts.concat()));
                    }
                    Some(Entry::Frame { seated, stand_ins, inputs }) => {
                        frame.seated = seated.bits();
                        frame.stand_ins = stand_ins.bits();
                        frame.inputs = inputs.to_vec();
                        has_inputs = true;
                    }
                    Some(Entry::Checksum(checksum)) => frame.checksum = Some(checksum),
                    Some(_) => {}
                    None => unreachable!("the frames were counted on opening"),
                }
            }
            frame
        })
    }

    /// Its joins, departures, pauses, changes of speed, desyncs and repairs, in order. Each comes with the frame
    /// that follows it, which after the last is [`ReplayInfo::frames`].
    pub fn incidents(&self) -> impl Iterator<Item = (Frame, ReplayIncident)> {
        self.between_frames(|entry| match entry {
            Entry::Incident(incident) => Some(incident.into()),
            _ => None,
        })
    }

    /// The messages that it holds, in order, each with the frame that follows it and its sender. There are
    /// any only if it was recorded with [`Config::record_messages`](crate::Config::record_messages).
    pub fn messages(&self) -> impl Iterator<Item = (Frame, crate::PeerId, Vec<u8>)> {
        let messages = self.between_frames(|entry| match entry {
            Entry::Message(from, message) => Some((from, message.to_vec())),
            _ => None,
        });
        messages.map(|(next, (from, message))| (next, from.into(), message))
    }

    /// The checksums that a hub has recorded some frames after their own, each with its frame.
    fn late_checksums(&self) -> impl Iterator<Item = (Frame, u32)> {
        let late = self.between_frames(|entry| match entry {
            Entry::LateChecksum { frames_ago, checksum } => Some((u32::from(frames_ago), checksum)),
            _ => None,
        });
        late.filter_map(|(next, (frames_ago, checksum))| {
            Some((next.checked_sub(1 + frames_ago)?, checksum))
        })
    }

    /// What `pick` makes of the entries, each with the frame that follows it.
    fn between_frames<T>(
        &self,
        pick: fn(Entry<'_>) -> Option<T>,
    ) -> impl Iterator<Item = (Frame, T)> {
        let mut cursor = self.cursor();
        let mut next = self.info.first_frame;
        std::iter::from_fn(move || {
            loop {
                let entry = self.next(&mut cursor)?;
                next += u32::from(matches!(entry, Entry::Frame { .. }));
                if let Some(picked) = pick(entry) {
                    return Some((next, picked));
                }
            }
        })
    }

    pub(crate) fn stream(&self) -> &[u8] {
        &self.stream
    }

    pub(crate) fn index(&self) -> &KeyFrameIndex {
        &self.index
    }

    fn cursor(&self) -> EntryCursor {
        EntryCursor::new(self.info.player_count, self.info.input_size)
    }

    fn next<'a>(&'a self, cursor: &'a mut EntryCursor) -> Option<Entry<'a>> {
        cursor.next(&self.stream).expect("the stream was checked on opening")
    }

    fn is_between_frames(&self, cursor: &EntryCursor) -> bool {
        self.stream.get(cursor.at).is_some_and(|tag| is_between_frames(*tag))
    }

    /// Drops whatever follows the last frame that counts, so that playback stops there without
    /// having to look ahead.
    fn trim(&mut self, closing: Option<Entry<'_>>) {
        let mut cursor = self.cursor();
        let mut next = self.info.first_frame;
        while cursor.at == 0 || next < self.info.frames || self.is_between_frames(&cursor) {
            let Some(entry) = self.next(&mut cursor) else { break };
            next += u32::from(matches!(entry, Entry::Frame { .. }));
        }
        let (end, repeated) = (cursor.at, cursor.decoder.repeated);
        // A hub records the last frames' checksums after frames that do not count.
        let mut late_checksums = Vec::new();
        let mut beyond = 0u8;
        while let Some(entry) = self.next(&mut cursor).filter(|_| beyond < u8::MAX) {
            match entry {
                Entry::Frame { .. } => beyond += 1,
                Entry::LateChecksum { frames_ago, checksum } if frames_ago >= beyond => {
                    put_late_checksum(&mut late_checksums, frames_ago - beyond, checksum);
                }
                _ => {}
            }
        }
        self.stream.truncate(end);
        put_run(&mut self.stream, repeated);
        self.stream.append(&mut late_checksums);
        if self.info.verified_frames > 0 {
            put_count(&mut self.stream, VERIFIED, self.info.verified_frames);
        }
        if let Some(Entry::Closing { frames, broke_off }) = closing {
            put_closing(&mut self.stream, frames, broke_off);
        }
    }
}
