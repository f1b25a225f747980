//! The hubs that the server runs. [`Hubs`] is any number of them, with no clock, socket or thread. It shares
//! nothing with another but the limits, so each core can run one.

mod frame_counts;
mod limits;
mod routes;

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::net::SocketAddr;
use std::panic::{self, AssertUnwindSafe};
use std::time::Duration;

use framelock::internals::server_hub::{HubSpec, HubStatus, RecordingPart, ServerHub};

pub use self::frame_counts::FrameCounts;
use self::limits::Lease;
pub use self::limits::{HubLimits, HubUsage};
pub use self::routes::{HubRoutes, HubTarget};
use crate::rooms::RoomId;

/// How old a listed room's free seats may be.
const STATUS_INTERVAL: Duration = Duration::from_millis(200);

/// All that it takes to start a hub.
pub struct NewHub {
    pub(crate) spec: HubSpec,
    pub(crate) lease: Lease,
    pub(crate) seed: [u8; 32],
}

/// What the server has one hub do.
pub enum HubCommand {
    /// Start.
    Open(Box<NewHub>),
    /// Say goodbye and close.
    Stop,
}

/// What a hub tells the server.
#[derive(Debug, PartialEq, Eq)]
pub enum HubReport {
    /// Its advertisement has changed.
    Status(HubStatus),
    /// It is gone.
    Closed,
    /// It has met a bug, and is gone.
    Failed,
}

/// What comes of running hubs, besides datagrams.
pub enum HubOutput {
    /// For the server.
    Report(HubReport),
    /// For the recorder. If a hub is gone before the last part of a match, that match was cut off.
    Recording(RecordingPart),
}

struct RunningHub {
    hub: ServerHub,
    /// Its place in the schedule.
    due: Duration,
    status: HubStatus,
    status_due: Duration,
}

/// A set of hubs, each run when it is due.
pub struct Hubs {
    hubs: HashMap<RoomId, Box<RunningHub>>,
    schedule: BTreeSet<(Duration, RoomId)>,
    outputs: VecDeque<(RoomId, HubOutput)>,
    max_replay_size: Option<usize>,
}

impl Hubs {
    /// With a `max_replay_size`, of at least 64 KB, every match is recorded.
    pub fn new(max_replay_size: Option<usize>) -> Self {
        let (hubs, schedule, outputs) = Default::default();
        Self { hubs, schedule, outputs, max_replay_size }
    }

    /// Carries out what [`Server::poll_hub_command`](crate::Server::poll_hub_command) gave.
    pub fn handle_command(&mut self, now: Duration, room: RoomId, command: HubCommand) {
        match command {
            HubCommand::Open(new) => {
                let NewHub { spec, lease, seed } = *new;
                let start =
                    || ServerHub::new(now, spec, self.max_replay_size, seed, Box::new(lease));
                let Ok(hub) = panic::catch_unwind(AssertUnwindSafe(start)) else {
                    return self.outputs.push_back((room, HubOutput::Report(HubReport::Failed)));
                };
                let running =
                    RunningHub { hub, due: now, status: HubStatus::default(), status_due: now };
                self.hubs.insert(room, Box::new(running));
                self.schedule.insert((now, room));
            }
            HubCommand::Stop => self.wake(now, room, |hub| hub.stop(now)),
        }
    }

    /// Gives a hub a datagram that reached this machine at `arrived_at`.
    pub fn handle_datagram(
        &mut self,
        now: Duration,
        (target, from): (HubTarget, SocketAddr),
        datagram: &[u8],
        arrived_at: Duration,
    ) {
        self.with_hub(target.room, |running, _| {
            running.hub.handle_datagram(now, (from, target.user_id), datagram, arrived_at);
            // One that has just closed has yet to hand over the last of its recording.
            running.hub.deadline().or(Some(now))
        });
    }

    /// Each hub closes as soon as it has no match on.
    pub fn drain(&mut self, now: Duration) {
        for room in Vec::from_iter(self.hubs.keys().copied()) {
            self.wake(now, room, ServerHub::drain);
        }
    }

    /// Each hub breaks its match off, and closes.
    pub fn stop(&mut self, now: Duration) {
        for room in Vec::from_iter(self.hubs.keys().copied()) {
            self.handle_command(now, room, HubCommand::Stop);
        }
    }

    /// When `run_next` next has something to do.
    pub fn deadline(&self) -> Option<Duration> {
        self.schedule.first().map(|(due, _)| *due)
    }

    /// Runs the hub that has been due for longest, and says whether there was one.
    pub fn run_next(&mut self, now: Duration, send: &mut impl FnMut(SocketAddr, &[u8])) -> bool {
        let Some(&(_, room)) = self.schedule.first().filter(|(due, _)| *due <= now) else {
            return false;
        };
        self.with_hub(room, |RunningHub { hub, status, status_due, .. }, output| {
            let mut datagram = [0; _];
            while let Some((to, size)) = hub.poll_transmit(now, &mut datagram) {
                send(to, &datagram[..size]);
            }
            while let Some(part) = hub.poll_recording(now) {
                output(HubOutput::Recording(part));
            }
            if now >= *status_due {
                *status_due = now + STATUS_INTERVAL;
                if let Some(changed) = hub.status(now).filter(|it| it != status) {
                    status.clone_from(&changed);
                    output(HubOutput::Report(HubReport::Status(changed)));
                }
            }
            // One that is due again at once waits its turn behind the others.
            hub.deadline().map(|due| due.max(now + Duration::from_micros(1)))
        });
        true
    }

    /// The oldest output that has not been polled.
    pub fn poll_output(&mut self) -> Option<(RoomId, HubOutput)> {
        self.outputs.pop_front()
    }

    fn wake(&mut self, now: Duration, room: RoomId, call: impl FnOnce(&mut ServerHub)) {
        self.with_hub(room, |running, _| {
            call(&mut running.hub);
            Some(now)
        });
    }

    /// Makes a call that returns when the hub is next due, or `None` if it has closed. A panic costs only that
    /// one hub.
    fn with_hub(
        &mut self,
        room: RoomId,
        call: impl FnOnce(&mut RunningHub, &mut dyn FnMut(HubOutput)) -> Option<Duration>,
    ) {
        let Some(running) = self.hubs.get_mut(&room) else { return };
        let mut output = |output| self.outputs.push_back((room, output));
        let outcome = panic::catch_unwind(AssertUnwindSafe(|| call(running, &mut output)));
        if outcome.as_ref().is_ok_and(|due| *due == Some(running.due)) {
            return;
        }
        self.schedule.remove(&(running.due, room));
        if let Ok(Some(due)) = outcome {
            running.due = due;
            self.schedule.insert((due, room));
        } else {
            output(HubOutput::Report(if outcome.is_ok() {
                HubReport::Closed
            } else {
                HubReport::Failed
            }));
            self.hubs.remove(&room);
        }
    }
}
