//! The threads that run the hubs. Each has its own [`Hubs`] and sends for itself, so that no frame waits for
//! a handshake, a search or a disk.

use std::net::{IpAddr, SocketAddr};
use std::num::NonZero;
use std::ops::Range;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};
use std::{io, mem, thread};

use parking_lot::{Condvar, Mutex};

use super::outbox::Outbox;
use super::recorder::{MAX_REPLAY_SIZE, RecorderHandle};
use crate::{HubCommand, HubOutput, HubReport, HubTarget, Hubs, RoomId};

/// Waking costs more than a hub's frame does, so a busy thread collects this much work for each.
const SHORTEST_SLEEP: Duration = Duration::from_micros(300);
/// A thread is not woken for a datagram if it wakes this soon anyway. It reads them before it closes a frame.
const LONGEST_WAIT: Duration = Duration::from_millis(1);
/// Datagrams for a thread that is this far behind are dropped.
const MAX_QUEUED_BYTES: usize = 4 << 20;
const MAX_THREADS: usize = 16;

enum Job {
    Command(RoomId, HubCommand),
    Datagram {
        target: HubTarget,
        from: SocketAddr,
        to: Option<IpAddr>,
        at: Duration,
        bytes: Range<usize>,
    },
    Drain,
    Stop,
    Exit,
}

#[derive(Default)]
struct Jobs {
    list: Vec<Job>,
    /// The datagrams' bytes.
    bytes: Vec<u8>,
}

#[derive(Default)]
struct Queue {
    jobs: Jobs,
    /// While its thread sleeps for longer than a datagram may wait.
    needs_waking: bool,
}

#[derive(Default)]
struct Mailbox {
    queue: Mutex<Queue>,
    woken: Condvar,
}

impl Mailbox {
    fn add(&self, add: impl FnOnce(&mut Jobs)) {
        let mut queue = self.queue.lock();
        add(&mut queue.jobs);
        if mem::take(&mut queue.needs_waking) {
            self.woken.notify_one();
        }
    }

    /// Sleeps until there are jobs, or for `timeout`, and then swaps them for the empty `jobs`.
    fn take(&self, timeout: Duration, jobs: &mut Jobs) {
        let mut queue = self.queue.lock();
        if queue.jobs.list.is_empty() {
            queue.needs_waking = timeout > LONGEST_WAIT;
            self.woken.wait_for(&mut queue, timeout);
            queue.needs_waking = false;
        }
        mem::swap(&mut queue.jobs, jobs);
    }
}

pub struct HubThreads {
    threads: Vec<(Arc<Mailbox>, thread::JoinHandle<()>)>,
    reports: Receiver<(RoomId, HubReport)>,
    /// The hubs' clock starts here. Unlike the server's, it never follows a jump of the wall clock.
    epoch: Instant,
}

impl HubThreads {
    /// One for each core but the one that receives.
    pub fn start(outbox: &Outbox, recorder: Option<&RecorderHandle>) -> io::Result<Self> {
        let cores = thread::available_parallelism().map_or(1, NonZero::get);
        let (sender, reports) = mpsc::channel();
        let mut pool = Self { threads: Vec::new(), reports, epoch: Instant::now() };
        for _ in 0..(cores - 1).clamp(1, MAX_THREADS) {
            let mailbox = Arc::<Mailbox>::default();
            let worker = Worker {
                hubs: Hubs::new(recorder.map(|_| MAX_REPLAY_SIZE)),
                mailbox: Arc::clone(&mailbox),
                outbox: outbox.sibling(),
                reports: sender.clone(),
                recorder: recorder.cloned(),
                epoch: pool.epoch,
            };
            let thread = thread::Builder::new().name("hubs".into()).spawn(|| worker.run())?;
            pool.threads.push((mailbox, thread));
        }
        Ok(pool)
    }

    pub fn send_command(&self, room: RoomId, command: HubCommand) {
        self.mailbox_of(room).add(|jobs| jobs.list.push(Job::Command(room, command)));
    }

    /// `to` is the local address that the datagram was sent to.
    pub fn send_datagram(
        &self,
        target: HubTarget,
        from: SocketAddr,
        to: Option<IpAddr>,
        datagram: &[u8],
    ) {
        let at = self.epoch.elapsed();
        self.mailbox_of(target.room).add(|Jobs { list, bytes }| {
            let start = bytes.len();
            if start + list.len() * size_of::<Job>() < MAX_QUEUED_BYTES {
                bytes.extend_from_slice(datagram);
                list.push(Job::Datagram { target, from, to, at, bytes: start..bytes.len() });
            }
        });
    }

    pub fn drain(&self) {
        self.send_to_all(|| Job::Drain);
    }

    pub fn stop(&self) {
        self.send_to_all(|| Job::Stop);
    }

    pub fn poll_report(&self) -> Option<(RoomId, HubReport)> {
        self.reports.try_recv().ok()
    }

    /// Waits until every thread has done its jobs, and has dropped its hubs.
    pub fn exit(&mut self) {
        self.send_to_all(|| Job::Exit);
        for (_, thread) in self.threads.drain(..) {
            // Its panic has been printed.
            _ = thread.join();
        }
    }

    fn send_to_all(&self, job: fn() -> Job) {
        for (mailbox, _) in &self.threads {
            mailbox.add(|jobs| jobs.list.push(job()));
        }
    }

    fn mailbox_of(&self, room: RoomId) -> &Mailbox {
        &self.threads[room.0 as usize % self.threads.len()].0
    }
}

struct Worker {
    hubs: Hubs,
    mailbox: Arc<Mailbox>,
    outbox: Outbox,
    reports: Sender<(RoomId, HubReport)>,
    recorder: Option<RecorderHandle>,
    epoch: Instant,
}

impl Worker {
    fn run(mut self) {
        let (mut jobs, mut is_exiting) = (Jobs::default(), false);
        while !is_exiting {
            let idle = Duration::from_secs(1);
            let timeout = self.hubs.deadline().map_or(idle, |due| due.saturating_sub(self.now()));
            self.mailbox.take(timeout, &mut jobs);
            let woke_at = self.now();
            for job in jobs.list.drain(..) {
                is_exiting |= matches!(job, Job::Exit);
                self.handle(job, &jobs.bytes);
            }
            jobs.bytes.clear();
            self.run_due_hubs();
            self.outbox.run_timers(woke_at);
            thread::sleep((woke_at + SHORTEST_SLEEP).saturating_sub(self.now()));
        }
    }

    fn now(&self) -> Duration {
        self.epoch.elapsed()
    }

    fn handle(&mut self, job: Job, all_bytes: &[u8]) {
        let now = self.now();
        match job {
            Job::Command(room, command) => self.hubs.handle_command(now, room, command),
            Job::Datagram { target, from, to, at, bytes } => {
                self.outbox.note_local_ip(now, from, to);
                self.hubs.handle_datagram(now, (target, from), &all_bytes[bytes], at);
            }
            Job::Drain => self.hubs.drain(now),
            Job::Stop => self.hubs.stop(now),
            Job::Exit => {}
        }
    }

    /// Hubs that fall due meanwhile wait for the next round, which reads their input first.
    fn run_due_hubs(&mut self) {
        let began_at = self.now();
        while self.hubs.deadline().is_some_and(|due| due <= began_at) {
            self.hubs.run_next(self.now(), &mut |to, datagram| self.outbox.push(to, datagram));
        }
        self.outbox.flush();
        while let Some((room, output)) = self.hubs.poll_output() {
            match (output, &self.recorder) {
                (HubOutput::Recording(part), Some(recorder)) => recorder.write(room, part),
                (HubOutput::Recording(_), None) => unreachable!("its hubs record nothing"),
                (HubOutput::Report(report), recorder) => {
                    if let (HubReport::Closed | HubReport::Failed, Some(recorder)) =
                        (&report, recorder)
                    {
                        recorder.close(room);
                    }
                    // The server may have stopped.
                    _ = self.reports.send((room, report));
                }
            }
        }
    }
}
