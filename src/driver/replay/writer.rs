//! The thread that moves a recording to its file, so that no tick waits for the disk.

use std::io::{self};
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use super::destination::Destination;
use crate::api::config::Config;
use crate::api::error::{Cause, Error};
use crate::common::units::Micros;
use crate::driver::inner::Shared;
use crate::format::replay::FileHead;

/// About as much as a crash can lose.
const INTERVAL: Duration = Duration::from_millis(250);
/// How long the disk may hang while every byte of input changes on every frame.
const MAX_DISK_STALL: Micros = Micros::from_ms(2000);
/// For commands, and for sessions that run faster than real time.
const SLACK: usize = 1 << 20;

/// What is reserved for the recorder and for the writer. Beyond it they allocate, and lose nothing.
pub fn buffer_size(config: &Config) -> usize {
    let frames = config.tick_rate.reduced().whole_frames_in(MAX_DISK_STALL) as usize;
    SLACK + frames * config.player_count as usize * config.input_size
}

pub struct FileWriter {
    path: String,
    thread: JoinHandle<io::Result<()>>,
}

impl FileWriter {
    /// The caller holds the session's lock, and installs the recorder before releasing it.
    pub fn spawn(
        shared: Arc<Shared>,
        destination: Destination,
        head: FileHead,
        spare: Vec<u8>,
    ) -> Result<Self, Error> {
        let path = destination.name().to_owned();
        let run = move || {
            let written = write_all(&shared, destination, head, spare);
            written.inspect_err(|_| shared.update(|inner, _| inner.core.fail_recording()))
        };
        match thread::Builder::new().name("framelock-rec".into()).spawn(run) {
            Ok(thread) => Ok(Self { path, thread }),
            Err(cause) => Err(Error(Cause::System { action: "start the recording thread", cause })),
        }
    }

    /// Waits until the file is closed. The recorder must be closed first.
    pub fn finish(self) -> Result<(), Error> {
        let Self { path, thread } = self;
        thread.thread().unpark();
        let written = thread
            .join()
            .map_err(|_| Error(Cause::Internal("the recording thread panicked".into())))?;
        written.map_err(|cause| Error(Cause::File { path, cause }))
    }
}

fn write_all(
    shared: &Shared,
    mut file: Destination,
    head: FileHead,
    mut stream: Vec<u8>,
) -> io::Result<()> {
    let FileHead { bytes: mut blocks, mut framer } = head;
    loop {
        let (taken, closed, complete) = shared.with_core(|core, now| {
            core.update_recording(now);
            let recorder = core.recorder().expect("a recorder stays until its writer is done");
            (recorder.take(&mut stream), recorder.is_closed(), recorder.is_complete())
        });
        if let Some(embedded_blobs) = taken {
            embedded_blobs.write_around(&stream, &mut framer, &mut blocks);
            if complete {
                framer.finish(&mut blocks);
            }
            file.write(&blocks)?;
            blocks.clear();
            blocks.shrink_to(SLACK);
        }
        if closed {
            return file.finish();
        }
        thread::park_timeout(INTERVAL);
    }
}
