//! Recording a match, and playing it back.

use std::ffi::{c_char, c_void};
use std::ptr;

use super::boundary::{Growing, Out, OutStruct, bytes, call, copy_out, guard, text};
use super::config::FramelockConfig;
use super::library::FRAMELOCK_NOBODY;
use super::result::FramelockResult;
use super::session::FramelockSession;
use crate::api::error::Cause;
use crate::{Config, Error, Replay, ReplayInfo, Session};

/// The most bytes of your own that a recording carries.
pub const FRAMELOCK_MAX_METADATA_SIZE: u32 = 65536;
/// The largest replay, in bytes. A recording stops before it grows larger.
pub const FRAMELOCK_MAX_REPLAY_SIZE: u32 = 268435456;

// The header needs literals.
const _: () = assert!(
    FRAMELOCK_MAX_METADATA_SIZE as usize == Replay::MAX_METADATA_SIZE
        && FRAMELOCK_MAX_REPLAY_SIZE as usize == Replay::MAX_SIZE
);

/// The settings and the length of a replay.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct FramelockReplayInfo {
    /// The bytes of this struct that the library filled in.
    pub struct_size: u32,
    /// The version of the file's format.
    pub format_version: u32,
    /// Seats in the match.
    pub player_count: u32,
    /// Bytes in one player's input for one frame.
    pub input_size: u32,
    /// Frames per second are this over tick_rate_denominator.
    pub tick_rate_numerator: u32,
    /// Seconds that tick_rate_numerator frames take.
    pub tick_rate_denominator: u32,
    /// One of FRAMELOCK_DELAY_*: the mode in which the match was played.
    pub delay_mode: u32,
    /// The match's length, as far as it was recorded. The last frame is one less.
    pub frames: u32,
    /// 1 if the recording was never finished: the game crashed, or it ran out of room.
    pub cut_short: u32,
    /// Bytes that framelock_get_replay_metadata() gives.
    pub metadata_size: u32,
    /// One of FRAMELOCK_END_* if the recording session ended before the match was finished, or 0.
    pub end_reason: u32,
    /// The peer that end_reason is about, or FRAMELOCK_NOBODY.
    pub end_peer: u32,
    /// The first frame that it holds: 0, unless the recording session started from a snapshot.
    pub first_frame: u32,
    /// The number of key frames, which are saved game states that make framelock_seek() quick.
    pub key_frames: u32,
    /// How many more key frames were recorded, but are damaged or cut off.
    pub damaged_key_frames: u32,
    /// 1 if the players agreed that the match was finished. If not, it has no result.
    pub finished: u32,
    /// The frames for which the players' checksums agreed. Formats 1 and 2 do not say, and give 0.
    pub verified_frames: u32,
}

impl Growing for FramelockReplayInfo {
    const FIRST_SIZE: usize = 40;
}

impl From<&ReplayInfo> for FramelockReplayInfo {
    fn from(info: &ReplayInfo) -> Self {
        Self {
            struct_size: 0,
            format_version: info.format_version,
            player_count: info.player_count,
            input_size: info.input_size as u32,
            tick_rate_numerator: info.tick_rate.numerator,
            tick_rate_denominator: info.tick_rate.denominator,
            delay_mode: info.delay_mode as u32,
            frames: info.frames,
            cut_short: info.cut_short.into(),
            metadata_size: info.metadata.len() as u32,
            end_reason: info.broke_off.map_or(0, |end| end.reason as u32),
            end_peer: info.broke_off.and_then(|end| end.peer).unwrap_or(FRAMELOCK_NOBODY),
            first_frame: info.first_frame,
            key_frames: info.key_frames.len() as u32,
            damaged_key_frames: info.damaged_key_frames,
            finished: info.finished.into(),
            verified_frames: info.verified_frames,
        }
    }
}

/// Records one match to the file at `path`. What the path holds is replaced only once that match
/// has a frame, or, in a session that plays a replay, when the recording stops. The folder must be
/// writable. Call it before the match's first frame is stepped; between matches it covers the next.
/// `metadata` is up to FRAMELOCK_MAX_METADATA_SIZE bytes of your own, such as the stage. A thread
/// writes the agreed frames four times a second, so no tick waits for the disk.
/// FRAMELOCK_EVENT_RECORDING_STOPPED reports the end of the recording, or a full disk, after which
/// the match continues.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn framelock_record_to_file(
    session: *mut FramelockSession,
    path: *const c_char,
    metadata: *const c_void,
    metadata_size: usize,
) -> FramelockResult {
    unsafe {
        call(session, |session| {
            let path = text(path)?.ok_or(Error(Cause::Null("path")))?;
            session.record_to_file(path, bytes(metadata, metadata_size, "metadata")?)
        })
    }
}

/// As framelock_record_to_file(), but records to memory, which is reserved now, for
/// framelock_get_recording(). The recording stops rather than grow beyond `capacity` bytes, not
/// counting the match's data or a snapshot that it starts from. An hour of two pads takes under 300
/// KB, and each checksum up to 6 bytes more. Key frames are kept only while they leave half of
/// `capacity` free.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn framelock_record_to_memory(
    session: *mut FramelockSession,
    capacity: usize,
    metadata: *const c_void,
    metadata_size: usize,
) -> FramelockResult {
    unsafe {
        call(session, |session| {
            session.record_to_memory(capacity, bytes(metadata, metadata_size, "metadata")?)
        })
    }
}

/// Stops the recording, if the match's end has not, and waits until its file is complete. On UDP,
/// just after finishing a match or leaving, it first waits up to a second for the others to
/// confirm. FRAMELOCK_ERROR_SYSTEM if the file could not be written, or the recording ran out of
/// room and lost frames. With no recording it does nothing.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn framelock_stop_recording(
    session: *mut FramelockSession,
) -> FramelockResult {
    unsafe { call(session, Session::stop_recording) }
}

/// Copies the recording made by framelock_record_to_memory(), as the bytes of a whole file. It is
/// kept until the next recording in memory has a frame. One that is still open comes out as cut
/// short.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn framelock_get_recording(
    session: *const FramelockSession,
    recording: *mut c_void,
    capacity: usize,
    size: *mut usize,
) -> FramelockResult {
    unsafe {
        call(session, |session| {
            copy_out(&session.recording()?, recording, capacity, size, "recording")
        })
    }
}

unsafe fn open(
    config: *const FramelockConfig,
    session: *mut *mut FramelockSession,
    load: impl FnOnce() -> Result<Replay, Error>,
) -> FramelockResult {
    guard(|| {
        let out = unsafe { Out::new(session, "session") }?;
        out.set(ptr::null_mut());
        let config = match config.is_null() {
            true => Config::new(1, 0),
            false => unsafe { FramelockConfig::read(config) }?,
        };
        let session = Session::play_back(&load()?, &config)?;
        out.set(Box::into_raw(Box::new(FramelockSession(session))));
        Ok(())
    })
}

/// Creates a session that plays the replay at `path` through framelock_step_frame(), with no
/// players to add, no input to push and no socket. `config` may be NULL; only its pacing, clock,
/// snapshots, key_frame_interval and prediction_frames are used,
/// and its game_id and input_size, unless empty or 0,
/// must be the replay's. The whole file is checked first: one cut short by a crash plays as far as
/// it goes, and one that is damaged, too large, newer or foreign is FRAMELOCK_ERROR_REPLAY. So is
/// one that begins at a snapshot, unless `snapshots` is set, and one of more than 16 seats, unless
/// `topology` is FRAMELOCK_TOPOLOGY_HUB. On failure `*session` is NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn framelock_open_replay(
    config: *const FramelockConfig,
    path: *const c_char,
    session: *mut *mut FramelockSession,
) -> FramelockResult {
    unsafe {
        open(config, session, || Replay::open(text(path)?.ok_or(Error(Cause::Null("path")))?))
    }
}

/// As framelock_open_replay(), from the bytes of a file, which are copied.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn framelock_open_replay_memory(
    config: *const FramelockConfig,
    replay: *const c_void,
    size: usize,
    session: *mut *mut FramelockSession,
) -> FramelockResult {
    unsafe { open(config, session, || Replay::from_bytes(bytes(replay, size, "replay")?)) }
}

/// In a replay, even one that has ended: seeks backward or forward to `frame`. Step until it is
/// reached, loading any state that framelock_get_snapshot() gives. The steps begin at the latest
/// key frame up to `frame`, or where the session is if that is nearer. With neither, or without
/// `snapshots` in the config, they begin at frame 0, after another FRAMELOCK_EVENT_MATCH_STARTED.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn framelock_seek(
    session: *mut FramelockSession,
    frame: u32,
) -> FramelockResult {
    unsafe { call(session, |session| session.seek(frame)) }
}

/// Describes the replay that the session plays; FRAMELOCK_ERROR_STATE if it plays none.
/// Pass `sizeof(FramelockReplayInfo)` as `size`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn framelock_get_replay_info(
    session: *const FramelockSession,
    info: *mut FramelockReplayInfo,
    size: usize,
) -> FramelockResult {
    unsafe {
        call(session, |session| {
            let out = OutStruct::new(info, size, "info")?;
            playing(session).map(|info| out.set(info.into()))
        })
    }
}

/// Copies the metadata that the replay was recorded with.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn framelock_get_replay_metadata(
    session: *const FramelockSession,
    metadata: *mut c_void,
    capacity: usize,
    size: *mut usize,
) -> FramelockResult {
    unsafe {
        call(session, |session| {
            copy_out(&playing(session)?.metadata, metadata, capacity, size, "metadata")
        })
    }
}

fn playing(session: &Session) -> Result<&ReplayInfo, Error> {
    session.replay_info().ok_or(Error::state("this session plays no replay; open one first"))
}
