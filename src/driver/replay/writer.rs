//! Moves a recording to its file in the background, so that no tick waits for the disk.

use std::io;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::Duration;

use super::destination::Destination;
use crate::api::config::Config;
use crate::api::error::{Cause, Error};
use crate::common::units::Micros;
use crate::driver::inner::Shared;
use crate::driver::platform::Periodic;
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
    writing: Periodic,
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
        let mut progress = Progress { destination, head, stream: spare };
        let step = move || match progress.write_next(&shared) {
            Ok(flow) => flow.map_break(Ok),
            Err(error) => {
                shared.update(|inner, _| inner.core.fail_recording());
                ControlFlow::Break(Err(error))
            }
        };
        match Periodic::start(INTERVAL, step) {
            Ok(writing) => Ok(Self { path, writing }),
            Err(cause) => Err(Error(Cause::System { action: "start the recording thread", cause })),
        }
    }

    /// Waits until the file is closed. The recorder must be closed first.
    pub fn finish(self) -> Result<(), Error> {
        let Self { path, writing } = self;
        let written = writing
            .finish()
            .ok_or_else(|| Error(Cause::Internal("the recording thread panicked".into())))?;
        written.map_err(|cause| Error(Cause::File { path, cause }))
    }
}

struct Progress {
    destination: Destination,
    /// Its bytes are those that have yet to be written.
    head: FileHead,
    stream: Vec<u8>,
}

impl Progress {
    /// Writes what has been recorded since the last time. It breaks once the file is complete.
    fn write_next(&mut self, shared: &Shared) -> io::Result<ControlFlow<()>> {
        let Self { destination, head: FileHead { bytes: blocks, framer }, stream } = self;
        let (taken, closed, complete) = shared.with_core(|core, now| {
            core.update_recording(now);
            let recorder = core.recorder().expect("a recorder stays until its writer is done");
            (recorder.take(stream), recorder.is_closed(), recorder.is_complete())
        });
        if let Some(embedded_blobs) = taken {
            embedded_blobs.write_around(stream, framer, blocks);
            if complete {
                framer.finish(blocks);
            }
            destination.write(blocks)?;
            blocks.clear();
            blocks.shrink_to(SLACK);
        }
        if closed {
            destination.finish().map(ControlFlow::Break)
        } else {
            Ok(ControlFlow::Continue(()))
        }
    }
}
