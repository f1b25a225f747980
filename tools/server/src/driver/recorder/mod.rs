//! `--record`: the thread that writes the hubs' replays and results, so that no match waits for the disk.

mod archive;
mod result;

use std::collections::HashMap;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use framelock::internals::server_hub::RecordingPart;
use parking_lot::Mutex;

use self::archive::{Archive, Draft};
use self::result::LiveFacts;
use crate::RoomId;

/// Hours of a match whose inputs change all the time. Working out a result takes a few times this in memory.
pub const MAX_REPLAY_SIZE: usize = 32 << 20;
/// While the disk is this far behind, recordings are dropped.
const MAX_QUEUED_BYTES: usize = 32 << 20;
/// How often the directory is measured again, since the operator may have moved matches away.
const RESCAN_INTERVAL: Duration = Duration::from_secs(30);
/// Lines that nobody takes are dropped beyond this many.
const MAX_LOG_LINES: usize = 256;

/// Where the replays and results go.
#[derive(Clone, Debug)]
pub struct RecordOptions {
    /// It is made if it is missing.
    pub directory: PathBuf,
    /// The most bytes in it.
    pub size_limit: u64,
}

#[derive(Clone, Copy, Default)]
pub struct RecordingCounts {
    pub saved: u64,
    pub lost: u64,
    /// The bytes in the directory.
    pub size: u64,
}

enum Job {
    /// Without its bytes if the queue was full.
    Write(RoomId, RecordingPart, Result<(), QueueFull>),
    /// The room's hub is gone.
    Close(RoomId),
}

struct QueueFull;

#[derive(Default)]
struct Shared {
    queued_bytes: AtomicUsize,
    counts: Mutex<RecordingCounts>,
    log_lines: Mutex<Vec<String>>,
}

/// For the hubs' threads. No call waits.
#[derive(Clone)]
pub struct RecorderHandle {
    jobs: Sender<Job>,
    shared: Arc<Shared>,
}

impl RecorderHandle {
    pub fn write(&self, room: RoomId, mut part: RecordingPart) {
        let queued = &self.shared.queued_bytes;
        let has_room = queued.load(Ordering::Relaxed) < MAX_QUEUED_BYTES;
        if !has_room {
            part.bytes = Vec::new();
        }
        queued.fetch_add(size_of::<Job>() + part.bytes.len(), Ordering::Relaxed);
        // The thread outlives every handle.
        _ = self.jobs.send(Job::Write(room, part, has_room.then_some(()).ok_or(QueueFull)));
    }

    pub fn close(&self, room: RoomId) {
        _ = self.jobs.send(Job::Close(room));
    }
}

pub struct Recorder {
    handle: RecorderHandle,
    thread: JoinHandle<()>,
}

impl Recorder {
    /// Fails unless the directory can be written. Matches that an earlier server left unfinished are then saved
    /// as cut off.
    pub fn start(options: RecordOptions, checks_logins: bool) -> Result<Self> {
        let archive = Archive::open(&options).with_context(|| {
            format!("cannot record in {}; change --record", options.directory.display())
        })?;
        let (jobs, queue) = mpsc::channel();
        let handle = RecorderHandle { jobs, shared: Arc::default() };
        let shared = Arc::clone(&handle.shared);
        let writer = Writer { archive, matches: HashMap::new(), checks_logins, shared };
        let thread =
            thread::Builder::new().name("recorder".into()).spawn(move || writer.run(&queue))?;
        Ok(Self { handle, thread })
    }

    pub fn handle(&self) -> &RecorderHandle {
        &self.handle
    }

    pub fn counts(&self) -> RecordingCounts {
        *self.handle.shared.counts.lock()
    }

    pub fn take_log_lines(&self) -> Vec<String> {
        std::mem::take(&mut self.handle.shared.log_lines.lock())
    }

    /// Every other handle must have been dropped. Waits until all is saved, and returns the last lines for the log.
    pub fn finish(self) -> Vec<String> {
        let Self { handle: RecorderHandle { jobs, shared }, thread } = self;
        drop(jobs);
        // Its panic has been printed.
        _ = thread.join();
        std::mem::take(&mut shared.log_lines.lock())
    }
}

struct Writer {
    archive: Archive,
    /// Each room's match, by its id. It has no draft once its recording is lost.
    matches: HashMap<RoomId, (u64, Option<Draft>)>,
    checks_logins: bool,
    shared: Arc<Shared>,
}

impl Writer {
    fn run(mut self, queue: &Receiver<Job>) {
        let mut rescan_at = Instant::now();
        loop {
            if Instant::now() >= rescan_at {
                rescan_at = Instant::now() + RESCAN_INTERVAL;
                self.archive.measure();
                for (match_id, draft) in self.archive.abandoned_drafts() {
                    self.save(match_id, draft, None);
                }
            }
            self.shared.counts.lock().size = self.archive.size();
            match queue.recv_timeout(RESCAN_INTERVAL) {
                Ok(Job::Write(room, part, queued)) => self.write(room, &part, queued),
                Ok(Job::Close(room)) => self.close(room, None),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => break,
            }
        }
        for room in Vec::from_iter(self.matches.keys().copied()) {
            self.close(room, None);
        }
    }

    fn write(&mut self, room: RoomId, part: &RecordingPart, queued: Result<(), QueueFull>) {
        self.shared.queued_bytes.fetch_sub(size_of::<Job>() + part.bytes.len(), Ordering::Relaxed);
        if self.matches.get(&room).is_some_and(|(match_id, _)| *match_id != part.match_id) {
            self.close(room, None);
        }
        let draft = match self.matches.remove(&room) {
            Some((_, draft)) => draft.map(Ok),
            None => Some(self.archive.begin(part.match_id)),
        };
        let written = draft.map(|draft| match queued {
            Ok(()) => self.archive.append(draft?, &part.bytes),
            Err(QueueFull) => {
                Err(self.archive.discard(draft?, io::Error::other("the disk is too slow")))
            }
        });
        let draft =
            written.and_then(|it| it.map_err(|error| self.lose(part.match_id, &error)).ok());
        self.matches.insert(room, (part.match_id, draft));
        if part.end.is_some() {
            self.close(room, part.end);
        }
    }

    fn close(&mut self, room: RoomId, peers_without_checksums: Option<u32>) {
        if let Some((match_id, Some(draft))) = self.matches.remove(&room) {
            let facts = LiveFacts { checks_logins: self.checks_logins, peers_without_checksums };
            self.save(match_id, draft, Some(facts));
        }
    }

    /// There are no `facts` for a match of an earlier server.
    fn save(&mut self, match_id: u64, draft: Draft, facts: Option<LiveFacts>) {
        let saved = match result::describe(&draft.replay_path(), facts) {
            Ok(result) => {
                let outcome = result["outcome"].as_str().unwrap_or_default().to_owned();
                self.archive.publish(draft, &format!("{result}\n")).map(|()| outcome)
            }
            Err(error) => Err(self.archive.discard(draft, io::Error::other(error))),
        };
        match saved {
            Ok(outcome) => {
                self.shared.counts.lock().saved += 1;
                self.log(format!("recorded match={match_id:016x} outcome={outcome}"));
            }
            Err(error) => self.lose(match_id, &error),
        }
    }

    fn lose(&self, match_id: u64, error: &io::Error) {
        self.shared.counts.lock().lost += 1;
        self.log(format!("warning: the recording of match {match_id:016x} is lost: {error}"));
    }

    fn log(&self, line: String) {
        let mut lines = self.shared.log_lines.lock();
        if lines.len() < MAX_LOG_LINES {
            lines.push(line);
        }
    }
}
