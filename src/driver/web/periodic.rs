//! Slow work that is done a step at a time, on a timer.

use std::io;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;

use super::js::Task;

struct Progress {
    step: Box<dyn FnMut() -> ControlFlow<io::Result<()>> + Send>,
    result: Option<io::Result<()>>,
}

impl Progress {
    /// Returns whether it has ended.
    fn advance(&mut self) -> bool {
        if self.result.is_none() {
            self.result = (self.step)().break_value();
        }
        self.result.is_some()
    }
}

pub struct Periodic(Arc<Mutex<Progress>>);

impl Periodic {
    pub fn start(
        interval: Duration,
        step: impl FnMut() -> ControlFlow<io::Result<()>> + Send + 'static,
    ) -> io::Result<Self> {
        let progress = Arc::new(Mutex::new(Progress { step: Box::new(step), result: None }));
        let unfinished = Arc::downgrade(&progress);
        Task::spawn(move |_| (!unfinished.upgrade()?.lock().advance()).then_some(interval));
        Ok(Self(progress))
    }

    pub fn finish(self) -> Option<io::Result<()>> {
        let mut progress = self.0.lock();
        while !progress.advance() {}
        progress.result.take()
    }
}
