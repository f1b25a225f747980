//! One line for each event on standard error, at a bounded rate.

use std::io::{self, Write};
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::time::Duration;
use std::{mem, thread};

use crate::{Event, Limit};

const PERIOD: Duration = Duration::from_secs(1);
const LINES_PER_PERIOD: usize = 100;
const QUEUED_LINES: usize = 1024;
/// How long a stop waits for a reader that has stalled.
const FLUSH_TIME: Duration = Duration::from_secs(1);

/// Chooses the events of one period that get a line.
#[derive(Default)]
struct LineBudget {
    lines: usize,
    /// A bit for each limit, and one for refused logins. One line apiece keeps a flood from crowding out the rooms' events.
    limits_named: u32,
    left_out: u64,
}

impl LineBudget {
    fn allows(&mut self, event: Event) -> bool {
        let bit = match event {
            Event::Limited { limit, .. } => 1 << limit as u32,
            Event::LoginRefused { .. } => 1 << Limit::ALL.len(),
            _ => 0,
        };
        if self.lines == LINES_PER_PERIOD || self.limits_named & bit != 0 {
            self.left_out += 1;
            return false;
        }
        self.limits_named |= bit;
        self.lines += 1;
        true
    }
}

pub struct Log {
    /// `None` only while it is dropped.
    lines: Option<SyncSender<String>>,
    /// Disconnects once everything is written.
    written: Receiver<()>,
    budget: LineBudget,
    period_ends: Duration,
}

impl Log {
    pub fn start() -> io::Result<Self> {
        let (lines, queue) = mpsc::sync_channel::<String>(QUEUED_LINES);
        let (writing, written) = mpsc::channel();
        thread::Builder::new().name("log".into()).spawn(move || {
            // A log that nobody reads is no reason to stop serving.
            for line in queue {
                _ = io::stderr().write_all((line + "\n").as_bytes());
            }
            drop(writing);
        })?;

        Ok(Self {
            lines: Some(lines),
            written,
            budget: LineBudget::default(),
            period_ends: Duration::ZERO,
        })
    }

    pub fn write_line(&mut self, line: String) {
        if self.lines.as_ref().is_some_and(|lines| lines.try_send(line).is_err()) {
            self.budget.left_out += 1;
        }
    }

    pub fn record(&mut self, event: Event) {
        if self.budget.allows(event) {
            self.write_line(event.to_string());
        }
    }

    pub fn run_timers(&mut self, now: Duration) {
        if now < self.period_ends {
            return;
        }
        self.period_ends = now + PERIOD;
        let LineBudget { left_out, .. } = mem::take(&mut self.budget);
        if left_out > 0 {
            self.write_line(format!("left-out events={left_out}"));
        }
    }
}

impl Drop for Log {
    fn drop(&mut self) {
        self.lines = None;
        _ = self.written.recv_timeout(FLUSH_TIME);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flood_gets_one_line_and_leaves_the_rest_to_rooms() {
        let mut budget = LineBudget::default();
        let by = "203.0.113.1:1".parse().unwrap();
        let mut lines_for = |event| (0..1000).filter(|_| budget.allows(event)).count();
        assert_eq!(lines_for(Event::Limited { limit: Limit::StunAnswers, by }), 1);
        assert_eq!(lines_for(Event::RoomOpened { room: 1, by }), 99);
        assert_eq!(budget.left_out, 1900);
    }
}
