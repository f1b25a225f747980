//! Recording a match, and playing one back.

mod destination;
mod writer;

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::time::Duration;

use parking_lot::Mutex;

use super::Session;
use crate::Frame;
use crate::api::config::{Config, Transport};
use crate::api::error::{Cause, Error};
use crate::format::replay::{FileHead, PREAMBLE_SIZE, Recorder, Replay, ReplayInfo};
use destination::{Destination, Replace};
use writer::FileWriter;

const RESULT_TIMEOUT: Duration = Duration::from_secs(1);

/// What a session keeps about replays outside its core.
#[derive(Default)]
pub struct ReplayState {
    /// Where the last recording goes. Locked before the session's own lock, and never by a tick.
    target: Mutex<Option<RecordingTarget>>,
    /// The recording in memory before that, until another there has a frame.
    previous: Mutex<Option<Vec<u8>>>,
    playing: Option<ReplayInfo>,
}

enum RecordingTarget {
    Memory(FileHead),
    File(FileWriter),
}

/// A replay that begins in the middle of its match can be played only from a key frame.
fn check_first_state(info: &ReplayInfo, snapshots: bool) -> Result<(), Error> {
    let fix = match info.first_frame {
        0 => return Ok(()),
        _ if info.key_frames.is_empty() => "that is damaged or cut off; get another copy",
        _ if !snapshots => "this game takes none; set snapshots in the config",
        _ => return Ok(()),
    };
    Err(Error(Cause::BadReplay(format!(
        "the replay begins at frame {} from a snapshot, but {fix}",
        info.first_frame
    ))))
}

/// Waits for the last recording's file, if it has one. Its recorder must be closed.
fn finish_file(target: &mut Option<RecordingTarget>) -> Result<(), Error> {
    match target.take_if(|target| matches!(target, RecordingTarget::File(_))) {
        Some(RecordingTarget::File(writer)) => writer.finish(),
        _ => Ok(()),
    }
}

impl Session {
    /// Records one match to a file. What the path held is replaced only once that match has a frame.
    /// Call it before the first is stepped; between matches it covers the next. `metadata` is up to
    /// 64 KB of the game's own.
    ///
    /// A thread writes four times a second, so no tick waits for the disk. If that fails,
    /// [`Event::RecordingStopped`](crate::Event::RecordingStopped) says so and the match goes on.
    pub fn record_to_file(&self, path: impl AsRef<Path>, metadata: &[u8]) -> Result<(), Error> {
        let path = path.as_ref();
        let mut target = self.replay.target.lock();
        let (config, head) = self.prepare_recording(&mut target, metadata)?;
        let buffer_size = writer::buffer_size(&config);
        let recorder = Recorder::new(&config, &head, Replay::MAX_SIZE, buffer_size)?;
        let spare = Recorder::buffer(buffer_size)?;
        // A copy may be going over its own original, which then has to last until the copy is whole.
        let replace =
            if self.replay.playing.is_some() { Replace::WhenComplete } else { Replace::AtOnce };
        let destination = Destination::check(path, replace)?;
        let writer = self.shared.update(|inner, _| {
            inner.core.check_start_recording()?;
            let writer = FileWriter::spawn(self.shared.clone(), destination, head, spare)?;
            inner.core.start_recording(recorder);
            Ok(writer)
        })?;
        *target = Some(RecordingTarget::File(writer));
        Ok(())
    }

    /// Records one match to memory, which is reserved now, for [`Session::recording`]. The
    /// recording stops rather than grow beyond `capacity` bytes, not counting the match's data or a
    /// snapshot that it starts from. Key frames are kept only while they leave half of that free.
    pub fn record_to_memory(&self, capacity: usize, metadata: &[u8]) -> Result<(), Error> {
        let mut target = self.replay.target.lock();
        let (config, head) = self.prepare_recording(&mut target, metadata)?;
        let recorder = Recorder::new(&config, &head, capacity, capacity)?;
        self.shared.update(|inner, _| {
            inner.core.check_start_recording().map(|()| inner.core.start_recording(recorder))
        })?;
        *target = Some(RecordingTarget::Memory(head));
        Ok(())
    }

    fn prepare_recording(
        &self,
        target: &mut Option<RecordingTarget>,
        metadata: &[u8],
    ) -> Result<(Config, FileHead), Error> {
        let config = self
            .shared
            .with_core(|core, _| core.check_start_recording().map(|()| core.config().clone()))?;
        let head = FileHead::new(&config, metadata)?;
        // The last writer must drain its recorder before that is replaced. If it failed, an event
        // has said so, and that is no reason to refuse the next recording.
        let _ = finish_file(target);
        if let Some(file) = self.recording_with_frames(target)? {
            *self.replay.previous.lock() = Some(file);
        }
        Ok((config, head))
    }

    /// Stops the recording, if the match's end has not, and waits until its file is complete. On
    /// UDP, just after finishing a match or leaving, it first waits up to a second for the others
    /// to confirm. It fails if the recording has lost anything. With no recording it does nothing.
    pub fn stop_recording(&self) -> Result<(), Error> {
        self.await_result();
        self.close_recording()
    }

    pub(super) fn await_result(&self) {
        if self.shared.network.is_some() && self.has_system_clock() {
            self.wait_while(RESULT_TIMEOUT, |core| core.awaits_result() && core.is_recording());
        }
    }

    pub(super) fn close_recording(&self) -> Result<(), Error> {
        let mut target = self.replay.target.lock();
        let has_lost_frames = self.shared.update(|inner, now| {
            inner.core.stop_recording(now);
            inner.core.recorder().is_some_and(|recorder| recorder.has_lost_frames())
        });
        finish_file(&mut target)?;
        if has_lost_frames { Err(Error(Cause::RecordingFull)) } else { Ok(()) }
    }

    /// The recording in memory, as the bytes of a whole file. It is kept until the next one there
    /// has a frame. One that is still open comes out as cut short.
    pub fn recording(&self) -> Result<Vec<u8>, Error> {
        let target = self.replay.target.lock();
        let mut previous = self.replay.previous.lock();
        if let Some(file) = self.recording_with_frames(&target)? {
            *previous = None;
            return Ok(file);
        }
        match (&*previous, &*target) {
            (Some(file), _) => Ok(file.clone()),
            (None, Some(RecordingTarget::Memory(head))) => self.file_in_memory(head),
            (None, _) => Err(Error::state(
                "there is no recording in memory; call record_to_memory before the match",
            )),
        }
    }

    fn recording_with_frames(
        &self,
        target: &Option<RecordingTarget>,
    ) -> Result<Option<Vec<u8>>, Error> {
        let Some(RecordingTarget::Memory(head)) = target else { return Ok(None) };
        let has_frames =
            self.shared.with_core(|core, _| core.recorder().is_some_and(|it| it.has_frames()));
        has_frames.then(|| self.file_in_memory(head)).transpose()
    }

    fn file_in_memory(&self, head: &FileHead) -> Result<Vec<u8>, Error> {
        // Copied, so that the checksums are not worked out under the session's lock.
        let (embedded_blobs, stream, complete) = self.shared.with_core(|core, _| {
            let recorder = core.recorder().expect("a recorder stays until the next starts");
            (recorder.embedded_blobs().clone(), recorder.stream().to_vec(), recorder.is_complete())
        });
        let mut file = Recorder::buffer(
            head.file_size(stream.len(), complete) + embedded_blobs.size_in_file(),
        )?;
        let mut framer = head.framer;
        file.extend(&head.bytes);
        embedded_blobs.write_around(&stream, &mut framer, &mut file);
        if complete {
            framer.finish(&mut file);
        }
        Ok(file)
    }

    /// A session that plays `replay` through [`Session::step_frame`], with no players to add, no
    /// input to push and no socket. Of `config` only the pacing, the clock, `snapshots`,
    /// `key_frame_interval` and `prediction_frames` are used, and its game id and input size,
    /// unless empty or 0, must be the replay's. A replay of more than 16 seats needs a hub as its topology.
    pub fn play_back(replay: &Replay, config: &Config) -> Result<Self, Error> {
        let info = replay.info();
        if !config.game_id.is_empty() && config.game_id != info.game_id {
            return Err(Error(Cause::BadReplay(format!(
                "the replay was recorded by {:?} but this game is {:?}; play it with that version",
                info.game_id, config.game_id
            ))));
        }
        if ![0, info.input_size].contains(&config.input_size) {
            return Err(Error(Cause::BadReplay(format!(
                "the replay's inputs have {} bytes but input_size is {}; play it with the version \
                 that recorded it",
                info.input_size, config.input_size
            ))));
        }
        if info.player_count > config.topology.max_players() {
            return Err(Error(Cause::BadReplay(format!(
                "the replay has {} seats, which only a hub's match can; set topology in the config",
                info.player_count
            ))));
        }
        let Config { pacing, clock, snapshots, key_frame_interval, prediction_frames, .. } =
            *config;
        check_first_state(info, snapshots)?;
        let mut session = Self::new(&Config {
            pacing,
            clock,
            snapshots,
            prediction_frames,
            key_frame_interval,
            transport: Transport::External,
            ..info.config()
        })?;
        session.replay.playing = Some(info.clone());
        session.shared.update(|inner, now| inner.core.play_back(now, replay));
        Ok(session)
    }

    /// In a replay, even one that has ended: seeks backward or forward to `frame`. Step until it is
    /// reached, loading any state that [`Session::snapshot`] gives.
    ///
    /// The steps begin at the latest key frame up to `frame`, or where the session is if that is
    /// nearer. With neither, or without [`Config::snapshots`], they begin at frame 0, after another
    /// [`Event::MatchStarted`](crate::Event::MatchStarted).
    pub fn seek(&self, frame: Frame) -> Result<(), Error> {
        self.shared.update(|inner, now| inner.core.seek(now, frame))
    }

    /// Describes the replay that this session plays, if it plays one.
    pub fn replay_info(&self) -> Option<&ReplayInfo> {
        self.replay.playing.as_ref()
    }
}

impl Replay {
    /// Reads and checks a whole file. One that was cut short plays as far as it goes.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        let failed = |cause| Error(Cause::File { path: path.display().to_string(), cause });
        let file = File::open(path).map_err(failed)?;
        let mut bytes = Vec::new();
        (&file).take(PREAMBLE_SIZE as u64).read_to_end(&mut bytes).map_err(failed)?;
        Self::check_start(&bytes, file.metadata().map_err(failed)?.len())?;
        // A pipe has no size to check beforehand.
        (&file).take(Self::MAX_SIZE as u64).read_to_end(&mut bytes).map_err(failed)?;
        Self::from_bytes(&bytes)
    }
}
