//! The settings that start a file's content.

use super::file::Replay;
use super::record::{Sink, put_varint};
use crate::Frame;
use crate::api::config::{Config, DelayMode, Topology};
use crate::api::event::End;
use crate::common::units::{MAX_PLAYERS, TickRate};
use crate::format::wire::{Malformed, Reader};

/// All that a replay holds besides its frames.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ReplayInfo {
    /// The version of the file's format.
    pub format_version: u32,
    /// Seats in the match.
    pub player_count: u32,
    /// Bytes in one player's input for one frame.
    pub input_size: usize,
    /// Frames per second.
    pub tick_rate: TickRate,
    /// The mode in which the match was played.
    pub delay_mode: DelayMode,
    /// The game that recorded it.
    pub game_id: String,
    /// The game's own bytes.
    pub metadata: Vec<u8>,
    /// Which of its session's matches it was.
    pub match_number: u32,
    /// The shared random seed.
    pub seed: u64,
    /// Bit n is set if seat n was filled when the match began.
    pub seats: u32,
    /// The user id at each seat.
    pub user_ids: Vec<u64>,
    /// The first frame that it holds: 0, unless the recording session started from a snapshot.
    pub first_frame: Frame,
    /// The match's length, as far as it was recorded. It holds the frames `first_frame..frames`.
    pub frames: u32,
    /// The frames before which it holds the game's state, in order.
    pub key_frames: Vec<Frame>,
    /// How many more key frames were recorded, but are damaged or cut off.
    pub damaged_key_frames: u32,
    /// Whether the recording was never finished: the game crashed, or it ran out of room.
    pub cut_short: bool,
    /// Why the recording session ended before the match was finished, if it did. Format 1 does
    /// not say.
    pub broke_off: Option<End>,
    /// Whether the players agreed that the match was finished. If not, it has no result.
    pub finished: bool,
    /// The frames for which the players' checksums agreed. Formats 1 and 2 do not say.
    pub verified_frames: u32,
}

impl ReplayInfo {
    /// The defaults, with the replay's settings.
    pub(crate) fn config(&self) -> Config {
        let mut config = Config::new(self.player_count, self.input_size);
        if self.player_count > MAX_PLAYERS {
            config.topology = Topology::Hub;
        }
        config.tick_rate = self.tick_rate;
        config.delay_mode = self.delay_mode;
        config.game_id.clone_from(&self.game_id);
        config
    }
}

pub fn write(config: &Config, metadata: &[u8], sink: &mut dyn Sink) {
    let TickRate { numerator, denominator } = config.tick_rate.reduced();
    let input_size = config.input_size as u32;
    let delay_mode = config.delay_mode as u32;
    for value in [config.player_count, input_size, numerator, denominator, delay_mode] {
        put_varint(sink, value);
    }
    for bytes in [config.game_id.as_bytes(), metadata] {
        put_varint(sink, bytes.len() as u32);
        sink.put(bytes);
    }
}

/// Leaves blank what only the stream can tell.
pub fn read(format_version: u16, bytes: &mut Reader<'_>) -> Result<ReplayInfo, Malformed> {
    let sized = |bytes: &mut Reader<'_>| {
        let size = bytes.varint32()?;
        bytes.bytes(size as usize).map(<[u8]>::to_vec)
    };
    let info = ReplayInfo {
        format_version: format_version.into(),
        player_count: bytes.varint32()?,
        input_size: bytes.varint32()? as usize,
        tick_rate: TickRate { numerator: bytes.varint32()?, denominator: bytes.varint32()? },
        delay_mode: DelayMode::from_code(bytes.varint()?).ok_or(Malformed)?,
        game_id: String::from_utf8(sized(bytes)?).map_err(|_| Malformed)?,
        metadata: sized(bytes)?,
        match_number: 0,
        seed: 0,
        seats: 0,
        user_ids: Vec::new(),
        first_frame: 0,
        frames: 0,
        key_frames: Vec::new(),
        damaged_key_frames: 0,
        cut_short: false,
        broke_off: None,
        finished: false,
        verified_frames: 0,
    };
    let is_valid =
        info.metadata.len() <= Replay::MAX_METADATA_SIZE && info.config().validate().is_ok();
    is_valid.then_some(info).ok_or(Malformed)
}
