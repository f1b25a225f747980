//! Slow work that is done a step at a time, on a thread of its own.

use std::io;
use std::ops::ControlFlow;
use std::thread::{self, JoinHandle};
use std::time::Duration;

pub struct Periodic(JoinHandle<io::Result<()>>);

impl Periodic {
    /// Runs `step` until it breaks, with `interval` between.
    pub fn start(
        interval: Duration,
        mut step: impl FnMut() -> ControlFlow<io::Result<()>> + Send + 'static,
    ) -> io::Result<Self> {
        let run = move || {
            loop {
                if let ControlFlow::Break(result) = step() {
                    return result;
                }
                thread::park_timeout(interval);
            }
        };
        thread::Builder::new().name("framelock-rec".into()).spawn(run).map(Self)
    }

    /// Runs the next step at once, and returns when one has broken. `None` if one panicked.
    pub fn finish(self) -> Option<io::Result<()>> {
        self.0.thread().unpark();
        self.0.join().ok()
    }
}
