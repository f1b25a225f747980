//! The match as one player sees it: its own log and everyone else's, and the frames that they make.
//! It knows nothing of links, or of how long anything took to come.

mod audit;
mod commands;
mod own_log;
mod peer_log;
#[cfg(test)]
mod tests;
mod timeline;

use std::collections::VecDeque;
use std::ops::Range;

pub use commands::{MAX_COMMANDS, Parts};
pub use own_log::Acked;
pub use timeline::Timeline;

use crate::config::Config;
use crate::ids::{Frame, PeerId, Peers, Seat, Seats};
use crate::link::{Inbox, Ring};
use crate::lockstep::{Progress, Sampler};
use crate::replay::Opening;
use crate::stats::MatchInfo;
use crate::table::Table;
use crate::units::{MAX_DELAY_FRAMES, MAX_PLAYERS};
use crate::wire::Malformed;
use crate::wire::bulk::Ack;
use crate::wire::payload::Chunk;
use audit::{Audit, Desync};
use own_log::OwnLog;
use peer_log::{Fate, PeerLog, Stop};

/// Something that the session must act on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum News {
    /// The match has this length. It comes again if an earlier last frame turns up.
    Finished(u32),
    /// The seats of a peer that was cut are empty from this frame on.
    Vacated(PeerId, Frame),
    Desync(Desync),
    /// This peer's log is nonsense.
    Violation(PeerId),
}

/// What a chunk added to a peer's log.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Intake {
    /// The offset of the chunk's end, and how much of the log is here without a gap.
    pub chunk_end: u64,
    pub received: u64,
    /// The new frames, and how far the first of them is beyond the next to be stepped.
    pub frames: u32,
    pub ahead: u32,
}

pub struct Match {
    timeline: Timeline,
    sampler: Sampler,
    own: OwnLog,
    /// Memory is reserved for every member, so this also has some that are not in `peers`.
    logs: Table<PeerId, PeerLog>,
    /// The others that the open match began with.
    peers: Peers,
    audit: Audit,
    /// The local seats that were pushed since the last step.
    pushed: Seats,
    sampled: bool,
    /// The length that `News::Finished` last gave.
    announced_length: Option<u32>,
    news: VecDeque<News>,
}

impl Match {
    pub fn new(config: &Config) -> Self {
        Self {
            timeline: Timeline::new(config.player_count, config.input_size),
            sampler: Sampler::new(config.player_count, config.input_size),
            own: OwnLog::new(Seats::NONE, config.input_size),
            logs: Table::new(),
            peers: Peers::NONE,
            audit: Audit::new(),
            pushed: Seats::NONE,
            sampled: false,
            announced_length: None,
            news: VecDeque::with_capacity(2 * MAX_PLAYERS as usize + 2),
        }
    }

    /// Reserves memory for the local seats.
    pub fn take_seats(&mut self, seats: Seats) {
        self.own = OwnLog::new(seats, self.timeline.gate.input_size());
        self.audit.reserve(self.me());
    }

    /// Between matches: reserves memory for another peer, in place of any that had its seats.
    pub fn reserve(&mut self, peer: PeerId, seats: Seats) {
        self.logs.retain(|_, log| !log.seats().overlaps(seats));
        self.logs.insert(peer, PeerLog::new(peer, seats, self.timeline.gate.input_size()));
        self.audit.reserve(peer);
    }

    /// Each of `peers` must have been reserved. Every seat's first `zero_frames` inputs are zeros.
    pub fn start(&mut self, opening: Opening, peers: Peers, first: Frame, zero_frames: u32) {
        self.timeline.open(opening, first, zero_frames);
        self.sampler.start(self.own.seats());
        self.own.start(first + zero_frames);
        self.logs.values_mut().for_each(PeerLog::start);
        self.audit.start(peers | Peers::one(self.me()));
        self.peers = peers;
        // `pushed` stays: a push that has just answered "not ready" counts for the next step.
        self.sampled = false;
        self.announced_length = None;
    }

    /// Every member is done, and all that they wrote is here.
    pub fn close(&mut self) {
        let desync = self.audit.compare_before(self.timeline.gate.next());
        self.news.extend(desync.map(News::Desync));
        self.peers = Peers::NONE;
    }

    pub fn timeline(&self) -> &Timeline {
        &self.timeline
    }

    pub fn info(&self) -> Option<MatchInfo> {
        self.timeline.info(self.audit.verified(), 0)
    }

    pub fn sampler(&mut self) -> &mut Sampler {
        &mut self.sampler
    }

    pub fn progress(&self) -> Progress {
        let (gate, sampled) = (&self.timeline.gate, self.sampled);
        Progress { next: gate.next(), frontier: self.sampler.frontier(gate), sampled }
    }

    pub fn has_news(&self) -> bool {
        !self.news.is_empty()
    }

    pub fn poll_news(&mut self) -> Option<News> {
        self.news.pop_front()
    }

    pub fn note_push(&mut self, seat: Seat) {
        self.pushed.insert(seat);
    }

    /// Forgets the pushes since the last step, unless a local seat has had none; then that is given.
    pub fn forget_pushes(&mut self) -> Option<Seat> {
        let unpushed = self.own.seats().without(self.pushed).lowest();
        if unpushed.is_none() {
            self.pushed = Seats::NONE;
        }
        unpushed
    }

    /// A step outside a match ends the tick as well.
    pub fn idle(&mut self) {
        self.pushed = Seats::NONE;
    }

    /// Sees a push, and says whether its seat still lacks a sample for the next step.
    pub fn watch(&mut self, seat: Seat, input: &[u8]) -> bool {
        self.sampler.watch(seat, input);
        !self.sampled && !self.sampler.is_staged(seat)
    }

    /// Takes one seat's sample, and says whether all local seats now have one.
    pub fn stage(&mut self, seat: Seat, input: &[u8]) -> bool {
        self.sampler.stage(&self.timeline.gate, seat, input)
    }

    /// Stores the samples for `target`. Unless `is_last`, more are wanted before the next step.
    /// Returns how many frames beyond `target` our input now reaches.
    pub fn commit(&mut self, target: Frame, is_last: bool) -> u32 {
        self.sampled = is_last;
        self.sampler.commit(&mut self.timeline.gate, target)
    }

    pub fn log(&self) -> &Ring {
        self.own.ring()
    }

    /// Whether anything waits to be written to our log.
    pub fn is_log_behind(&self) -> bool {
        self.own.is_behind(self.sampler.frontier(&self.timeline.gate))
    }

    /// Adds to our log what is new, as far as the acks make room. True if any was.
    pub fn write_log(&mut self, mut acked: Acked) -> bool {
        // A peer that we have sealed may yet outlive us, and would get our log from the others.
        if !self.own.commands().is_empty() && !self.peers_where(|it| it == Fate::Sealed).is_empty()
        {
            acked.commands = 0;
        }
        let gate = &self.timeline.gate;
        self.own.write(gate, self.sampler.frontier(gate), acked)
    }

    /// The bytes of our commands, and those of them that are to be sent ahead.
    pub fn command_bytes(&self) -> (&Ring, Range<u64>) {
        (self.own.commands().bytes.ring(), self.own.commands().to_send_ahead())
    }

    /// Takes in command bytes that a peer has sent ahead, and returns what it is to be told.
    pub fn handle_command_bytes(
        &mut self,
        peer: PeerId,
        number: u32,
        chunk: Chunk<'_>,
    ) -> Result<Ack, Malformed> {
        let bytes = &mut self.logs[peer].commands.bytes;
        // It frees its queue by the same rule, so there is room nearly always, and no limit to tell.
        bytes.accept(chunk).map(|_| bytes.ack(number, None))
    }

    /// False if there is no room.
    pub fn queue_command(&mut self, seat: Seat, command: &[u8]) -> bool {
        self.own.queue_command(seat, command)
    }

    /// Our game's checksum for the frame just stepped. False if that has one already.
    pub fn add_checksum(&mut self, frame: Frame, checksum: u32, acked: u64) -> bool {
        let is_first = self.audit.add(self.me(), frame, checksum);
        if is_first {
            self.own.write_checksum(frame, checksum, acked);
            self.take_stock();
        }
        is_first
    }

    /// Our game names the last frame.
    pub fn finish(&mut self, last_frame: Frame) {
        if self.timeline.finish_by(last_frame) {
            self.own.queue_finish(last_frame);
            self.take_stock();
        }
    }

    /// The peers whose input the next frame lacks.
    pub fn awaited(&self) -> Peers {
        // A peer's seats advance together, and its id is the lowest of them.
        self.peers & Peers::from_bits(self.timeline.gate.missing().bits())
    }

    /// Steps the next frame, which must be complete.
    pub fn step(&mut self) -> Frame {
        let next = self.timeline.gate.next();
        let has_commands =
            !self.own.commands().is_empty() || self.logs.values().any(|it| !it.commands.is_empty());
        let frame = if has_commands {
            self.own.release_commands_before(next);
            self.logs.values_mut().for_each(|log| log.commands.release_before(next));
            self.timeline.step(commands_on(next, &self.own, &self.logs))
        } else {
            self.timeline.step(std::iter::empty())
        };
        self.pushed = Seats::NONE;
        self.sampled = false;
        self.read_blocked_logs();
        self.take_stock();
        frame
    }

    /// Those of the frame just stepped, in the order of their peers' ids.
    pub fn commands(&self) -> impl Iterator<Item = Parts<'_>> {
        self.timeline.stepped().into_iter().flat_map(|at| commands_on(at, &self.own, &self.logs))
    }

    /// Whether the match of this number has started, with other peers, and is not closed.
    pub fn is_open(&self, number: u32) -> bool {
        !self.peers.is_empty()
            && self.timeline.opening().is_some_and(|it| it.match_number == number)
    }

    /// What has come of a peer's log in the match that is open.
    pub fn inbox(&self, peer: PeerId) -> Option<&Inbox> {
        self.peers.contains(peer).then(|| &self.logs[peer].inbox)
    }

    /// Takes in part of a peer's log, from that peer or from another survivor.
    pub fn handle_chunk(&mut self, peer: PeerId, chunk: Chunk<'_>) -> Result<Intake, Malformed> {
        assert!(self.logs[peer].fate < Fate::Cut, "a log grows only until it is cut");
        let inbox = &mut self.logs[peer].inbox;
        let (chunk_end, received) = (inbox.accept(chunk)?, inbox.received());
        let before = self.timeline.gate.frontier(peer.lowest_seat());
        self.read_log(peer);
        self.take_stock();
        let gate = &self.timeline.gate;
        let frames = gate.frontier(peer.lowest_seat()) - before;
        Ok(Intake { chunk_end, received, frames, ahead: before - gate.next() })
    }

    /// Returns how much we hold of its log, if it is in the match that is open.
    pub fn seal(&mut self, peer: PeerId) -> Option<u64> {
        self.logs.get_mut(peer)?.fate = Fate::Sealed;
        self.inbox(peer).map(Inbox::received)
    }

    /// A sealed peer's log ends where we hold it. Its seats are empty once that is read.
    pub fn cut(&mut self, peer: PeerId) {
        self.logs[peer].fate = Fate::Cut;
        self.read_log(peer);
        self.take_stock();
    }

    /// The frames that were stepped with inputs that the others are known to hold, given that they
    /// all hold the first `acked` bytes of our log.
    pub fn agreed_frames(&self, acked: u64) -> u32 {
        let (gate, others) = (&self.timeline.gate, self.peers_where(|fate| fate < Fate::Cut));
        let mut agreed = gate.next().min(self.own.first_frame_beyond(acked));
        // Among three or more, we may hold input of a third that the rest never got. What a peer
        // has stepped it had in full, and it stores at most a delay beyond that.
        for peer in others.iter().filter(|_| others.len() > 1) {
            agreed = agreed.min(gate.frontier(peer.lowest_seat()).back(MAX_DELAY_FRAMES + 1));
        }
        agreed.0
    }

    #[cfg(any(test, framelock_fuzzing))]
    pub fn write_raw(&mut self, bytes: &[u8], acked: u64) -> bool {
        self.own.write_raw(bytes, acked)
    }

    pub fn me(&self) -> PeerId {
        self.own.seats().holder().expect("a match is played from a seat")
    }

    fn peers_where(&self, test: impl Fn(Fate) -> bool) -> Peers {
        self.peers.iter().filter(|peer| test(self.logs[*peer].fate)).collect()
    }

    fn read_log(&mut self, peer: PeerId) {
        let log = &mut self.logs[peer];
        let was_sound = log.stop() != Stop::Malformed;
        log.read(&mut self.timeline, &mut self.audit);
        if was_sound && log.stop() == Stop::Malformed {
            self.news.push_back(News::Violation(peer));
        }
        if log.fate == Fate::Cut && log.stop() != Stop::Blocked {
            log.fate = Fate::Vacated;
            self.timeline.gate.vacate(log.seats());
            let frame = self.timeline.gate.frontier(peer.lowest_seat());
            self.audit.cut(peer, frame, self.peers_where(|fate| fate != Fate::Growing));
            self.news.push_back(News::Vacated(peer, frame));
        }
    }

    fn read_blocked_logs(&mut self) {
        let blocked = self.logs.iter().filter(|(_, log)| log.stop() == Stop::Blocked);
        for peer in blocked.map(|(peer, _)| peer).collect::<Peers>().iter() {
            self.read_log(peer);
        }
    }

    /// Draws what follows from new frames, checksums or a finish.
    fn take_stock(&mut self) {
        if self.timeline.is_finished() && self.announced_length != Some(self.timeline.length()) {
            self.read_blocked_logs();
            self.announced_length = Some(self.timeline.length());
            self.news.push_back(News::Finished(self.timeline.length()));
        }
        if let Some(desync) = self.audit.compare(&self.timeline.gate) {
            self.news.push_back(News::Desync(desync));
        }
    }
}

fn commands_on<'a>(
    frame: Frame,
    own: &'a OwnLog,
    logs: &'a Table<PeerId, PeerLog>,
) -> impl Iterator<Item = Parts<'a>> {
    let others = logs.iter().filter(|(_, log)| !log.commands.is_empty()).map(|(peer, _)| peer);
    let me = own.seats().holder();
    let senders: Peers = others.chain(me.filter(|_| !own.commands().is_empty())).collect();
    senders.iter().flat_map(move |peer| {
        let queue = if Some(peer) == me { own.commands() } else { &logs[peer].commands };
        queue.on_frame(frame)
    })
}
