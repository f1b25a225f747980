//! The match as one player sees it: its own log and everyone else's, and the frames that they make.
//! It knows nothing of links, or of how long anything took to come.

mod handover;
mod own_log;
mod peer_log;
mod peer_logs;
mod pending_orders;
mod seat_changes;
#[cfg(test)]
mod tests;

pub(crate) use crate::lockstep::desync_detector::Desync;
pub use own_log::Acked;

use std::collections::VecDeque;
use std::ops::{Range, RangeInclusive};

use crate::api::config::Config;
use crate::api::error::Error;
use crate::api::rules::Rules;
use crate::api::stats::MatchInfo;
use crate::common::ids::{Frame, PeerId, Peers, Seat, Seats};
use crate::common::units::{MAX_PLAYERS, RING_FRAMES, Speed, Time};
use crate::format::replay::{CommandParts, Incident, Opening};
use crate::format::wire::bulk::Ack;
use crate::format::wire::payload::Chunk;
use crate::format::wire::record::FrameOrder;
use crate::format::wire::roster::Member;
use crate::format::wire::{Malformed, Reader};
use crate::lockstep::delay::ReceivedChunk;
use crate::lockstep::desync_detector::DesyncDetector;
use crate::lockstep::input::{Gate, InputProgress, Sampler, TickInput};
use crate::lockstep::prediction::PredictionSource;
use crate::lockstep::timeline::Timeline;
use crate::net::link::{Inbox, Ring};
use handover::{IncomingHandover, OutgoingHandover};
use own_log::OwnLog;
use peer_log::{LogState, PeerLog, ReadStop};
use peer_logs::PeerLogs;
use pending_orders::PendingOrders;
use seat_changes::SeatChanges;

/// Something that the session must act on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MatchEvent {
    /// The match has this length. It comes again if an earlier last frame turns up.
    Finished(u32),
    /// The seats of a peer that was cut are empty from this frame on.
    Vacated(PeerId, Frame),
    /// A joiner's seats are filled from this frame on.
    Seated(Member, Frame),
    /// From the frame after this one.
    Speed(Speed, Frame),
    /// These peers are to load the state that the source peer has after this frame.
    Repair {
        source: PeerId,
        peers: Peers,
        frame: Frame,
    },
    Desync(Desync),
    /// This peer's log is malformed.
    Violation(PeerId),
}

pub struct MatchLogs {
    timeline: Timeline,
    sampler: Sampler,
    own: OwnLog,
    logs: PeerLogs,
    pending_orders: PendingOrders,
    seat_changes: SeatChanges,
    desync_detector: DesyncDetector,
    pub tick: TickInput,
    is_closed: bool,
    /// The length that `MatchEvent::Finished` last gave.
    announced_length: Option<u32>,
    events: VecDeque<MatchEvent>,
}

impl MatchLogs {
    pub fn new(config: &Config) -> Self {
        Self {
            timeline: Timeline::new(config.player_count, config.input_size),
            sampler: Sampler::new(config.player_count, config.input_size),
            own: OwnLog::new(Seats::NONE, config.input_size),
            logs: PeerLogs::new(config.input_size),
            pending_orders: PendingOrders::new(Rules::of(config), config.player_count),
            seat_changes: SeatChanges::default(),
            desync_detector: DesyncDetector::new(),
            tick: TickInput::default(),
            is_closed: true,
            announced_length: None,
            events: VecDeque::with_capacity(2 * MAX_PLAYERS as usize + 2),
        }
    }

    /// Reserves memory for the local seats.
    pub fn take_seats(&mut self, seats: Seats) {
        self.own = OwnLog::new(seats, self.timeline.gate.input_size());
        self.desync_detector.reserve(self.me());
    }

    /// Between matches: reserves memory for another peer, in place of any that had its seats.
    pub fn reserve(&mut self, peer: PeerId, seats: Seats) {
        self.logs.reserve(peer, seats);
        self.desync_detector.reserve(peer);
    }

    /// Each of `peers` must have been reserved. Every seat's first `zero_frames` inputs are zeros.
    pub fn start(&mut self, (opening, rules): (Opening, Rules), peers: Peers, zero_frames: u32) {
        self.timeline.open(opening, Frame::ZERO, zero_frames);
        self.own.start(Frame(zero_frames));
        self.logs.start(peers);
        self.pending_orders.start(rules);
        self.seat_changes = SeatChanges::default();
        self.begin(peers, rules);
    }

    /// Appends all that a joiner needs to continue from our next frame. False, with nothing
    /// written, while a log is being cut or ours has records waiting.
    pub fn hand_over(&self, out: &mut Vec<u8>) -> bool {
        let is_being_cut = |state| matches!(state, LogState::Fenced | LogState::Cut);
        if self.is_log_behind() || !self.logs.peers_where(is_being_cut).is_empty() {
            return false;
        }
        let Self { timeline, pending_orders, seat_changes, own, logs, .. } = self;
        OutgoingHandover { timeline, pending_orders, seat_changes, own, logs }.append_to(out);
        true
    }

    /// Continues from the leader's handover.
    pub fn take_over(
        &mut self,
        (opening, rules): (Opening, Rules),
        from: &mut Reader<'_>,
    ) -> Result<(), Malformed> {
        let handover =
            IncomingHandover::read(from, (opening, rules), &self.timeline.gate, self.own.seats())?;
        let playing = handover.playing_peers();
        self.timeline = handover.timeline;
        self.pending_orders = handover.pending_orders;
        self.seat_changes = handover.seat_changes;
        self.logs.resume(handover.logs);
        self.own.enter(self.next(), handover.first_own_frame);
        for peer in self.logs.peers().iter() {
            self.desync_detector.reserve(peer);
        }
        self.begin(playing, rules);
        for peer in self.logs.peers().iter() {
            self.read_log(peer);
        }
        Ok(())
    }

    fn begin(&mut self, peers: Peers, rules: Rules) {
        if rules.allow_orders() {
            self.own.reserve_orders();
        }
        self.is_closed = false;
        self.sampler.start(self.own.seats());
        self.desync_detector.start(peers | Peers::one(self.me()));
        // A push that has just answered "not ready" counts for the next step.
        self.tick.is_sampled = false;
        self.announced_length = None;
    }

    /// Every member is done, and all that they wrote is here.
    pub fn close(&mut self) {
        let desync = self.desync_detector.compare_before(self.timeline.gate.next());
        self.events.extend(desync.map(MatchEvent::Desync));
        self.logs.close();
        self.is_closed = true;
    }

    pub fn timeline(&self) -> &Timeline {
        &self.timeline
    }

    pub fn info(&self) -> Option<MatchInfo> {
        self.timeline.info(self.desync_detector.verified(), 0)
    }

    pub fn verified(&self) -> Frame {
        self.desync_detector.verified()
    }

    pub fn peers_without_checksums(&self) -> Peers {
        self.desync_detector.lacking()
    }

    /// Whether every checksum that counts has been compared.
    pub fn has_compared_all(&self) -> bool {
        self.desync_detector.has_compared(Frame(self.timeline.length()))
    }

    pub fn timeline_mut(&mut self) -> &mut Timeline {
        &mut self.timeline
    }

    pub fn sampler(&mut self) -> &mut Sampler {
        &mut self.sampler
    }

    pub fn progress(&self) -> InputProgress {
        let gate = &self.timeline.gate;
        let sampled = self.tick.is_sampled;
        InputProgress { next: gate.next(), frontier: self.sampler.frontier(gate), sampled }
    }

    pub fn has_events(&self) -> bool {
        !self.events.is_empty()
    }

    pub fn poll_event(&mut self) -> Option<MatchEvent> {
        self.events.pop_front()
    }

    /// Whether a tick that is due has its input.
    pub fn check_tick(&mut self) -> Result<bool, Error> {
        self.tick.check(self.own.seats())
    }

    /// Notes that the match is paused, so that a bookmark made meanwhile records it.
    pub fn reach_pause(&mut self, by: PeerId) {
        self.timeline.handle_incident(&Incident::Paused(by));
    }

    /// Latches a push's presses.
    pub fn watch(&mut self, seat: Seat, input: &[u8]) {
        self.sampler.watch(seat, input);
    }

    /// Whether this tick still lacks the seat's sample.
    pub fn lacks_sample(&self, seat: Seat) -> bool {
        !self.tick.is_sampled && !self.sampler.is_staged(seat)
    }

    /// Takes one seat's sample, and says whether all local seats now have one.
    pub fn stage(&mut self, seat: Seat, input: &[u8]) -> bool {
        self.sampler.stage(&self.timeline.gate, seat, input)
    }

    /// Stores the samples for `target`. Unless `is_last`, more are wanted before the next step.
    /// Returns how many frames beyond `target` our input now reaches.
    pub fn commit(&mut self, now: Time, target: Frame, is_last: bool) -> u32 {
        self.tick.is_sampled = is_last;
        self.sampler.commit(now, &mut self.timeline.gate, target)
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
        // A fenced peer may outlive us and get our log from the others, but not what we sent ahead.
        if !self.own.commands().is_empty()
            && !self.logs.peers_where(|it| it == LogState::Fenced).is_empty()
        {
            acked.commands = 0;
        }
        let gate = &self.timeline.gate;
        let has_written =
            self.own.write(gate, self.sampler.frontier(gate), acked, &mut self.pending_orders);
        if !self.pending_orders.is_empty() {
            self.seat_joiners();
        }
        has_written
    }

    /// The bytes of our commands, and those of them that are to be sent ahead.
    pub fn command_bytes(&self) -> (&Ring, Range<u64>) {
        (self.own.commands().bytes.ring(), self.own.commands().to_send_ahead())
    }

    /// Takes in command bytes that a peer has sent ahead, and returns the ack for them.
    pub fn handle_command_bytes(
        &mut self,
        peer: PeerId,
        number: u32,
        chunk: Chunk<'_>,
    ) -> Result<Ack, Malformed> {
        let bytes = &mut self.logs[peer].commands.bytes;
        // The sender frees its queue by the same rule, so the ack needs no flow-control limit.
        bytes.accept(chunk).map(|_| bytes.ack(number, None))
    }

    /// False if there is no room.
    pub fn queue_command(&mut self, seat: Seat, command: &[u8]) -> bool {
        self.own.queue_command(seat, command)
    }

    /// Our game's checksum for the frame just stepped. False if that has one already.
    pub fn add_checksum(&mut self, frame: Frame, checksum: u32, acked: u64) -> bool {
        let is_first = self.desync_detector.add(self.me(), frame, checksum);
        if is_first {
            self.own.write_checksum(frame, checksum, acked);
            self.update_after_progress();
        }
        is_first
    }

    /// Our game names the last frame.
    pub fn finish(&mut self, last_frame: Frame) {
        if self.timeline.finish_by(last_frame) {
            self.own.queue_finish(last_frame);
            self.update_after_progress();
        }
    }

    /// The peers whose input the next frame lacks.
    pub fn awaited(&self) -> Peers {
        self.awaited_on(self.next())
    }

    /// The frame that the next step yields.
    pub fn next(&self) -> Frame {
        self.timeline.gate.next()
    }

    /// The first frame that may not be shown for now: one that is paused, is past the finish, or
    /// follows a repair of our state.
    pub fn horizon(&self) -> Frame {
        let me = self.me();
        let repairs = self.pending_orders.iter().filter(
            |it| matches!(it.order, FrameOrder::Repair(peers) if peers.contains(me) && it.from != me),
        );
        let stops =
            self.pending_orders.pauses().map(|it| it.frame).chain(repairs.map(|it| it.frame + 1));
        stops.fold(self.timeline.last_frame() + 1, Frame::min).max(self.next())
    }

    /// Steps the next frame, which must be complete.
    pub fn step(&mut self) -> Frame {
        let next = self.timeline.gate.next();
        let frame = if self.has_commands() {
            self.own.release_commands_before(next);
            self.logs.release_commands_before(next);
            self.seat_changes.release_before(next);
            self.timeline.step(commands_on(next, &self.own, &self.logs, &self.seat_changes))
        } else {
            self.timeline.step(std::iter::empty())
        };
        if !self.pending_orders.is_empty() {
            self.apply_orders(frame);
        }
        self.read_blocked_logs();
        self.update_after_progress();
        frame
    }

    /// The commands of the frame just stepped, in the order of their peers' ids.
    pub fn commands(&self) -> impl Iterator<Item = CommandParts<'_>> {
        self.timeline.stepped().into_iter().flat_map(|frame| self.commands_on(frame))
    }

    /// Whether the match of this number has started, and is not closed.
    pub fn is_open(&self, number: u32) -> bool {
        !self.is_closed && self.timeline.opening().is_some_and(|it| it.match_number == number)
    }

    /// What has come of a peer's log in the match that is open, until that is cut.
    pub fn inbox(&self, peer: PeerId) -> Option<&Inbox> {
        self.logs.inbox(peer)
    }

    /// Takes in part of a peer's log, from that peer or from another survivor.
    pub fn handle_chunk(
        &mut self,
        peer: PeerId,
        chunk: Chunk<'_>,
    ) -> Result<ReceivedChunk, Malformed> {
        assert!(self.logs[peer].state < LogState::Cut, "a log grows only until it is cut");
        let inbox = &mut self.logs[peer].inbox;
        let chunk_end = inbox.accept(chunk)?;
        let received = inbox.received();
        let before = self.timeline.gate.frontier(peer.lowest_seat());
        self.read_log(peer);
        self.update_after_progress();
        let gate = &self.timeline.gate;
        let frames = (gate.frontier(peer.lowest_seat()) - before).min(RING_FRAMES);
        Ok(ReceivedChunk { chunk_end, received, frames, first: before })
    }

    /// Stops taking a peer's log from that peer. Returns how much of it we hold, if it is in the
    /// open match.
    pub fn fence(&mut self, peer: PeerId) -> Option<u64> {
        self.logs.get_mut(peer).filter(|log| log.state == LogState::Growing)?.state =
            LogState::Fenced;
        self.inbox(peer).map(Inbox::received)
    }

    /// Ends a fenced peer's log at the length that we hold. Unless they are `held`, its seats are
    /// empty once that is read. A learner that was never admitted has no log.
    pub fn cut(&mut self, peer: PeerId, held: bool) {
        if let Some(log) = self.logs.get_mut(peer).filter(|log| log.state == LogState::Fenced) {
            log.state = LogState::Cut;
            log.held = held;
            self.read_log(peer);
            self.update_after_progress();
        } else if !held {
            self.release(peer);
        }
    }

    /// The match waits no longer for the next holder of this peer's seats.
    pub fn release(&mut self, peer: PeerId) {
        let Some(log) = self.logs.get_mut(peer).filter(|log| log.held) else { return };
        log.held = false;
        if log.state == LogState::Ended {
            self.vacate(peer);
            self.update_after_progress();
        }
    }

    /// Whether a joiner's log can replace those of the previous holders of these seats.
    pub fn may_admit(&self, seats: Seats) -> bool {
        self.seat_changes.may_admit(seats, &self.logs, &self.timeline.gate)
    }

    /// Starts reading a joiner's log, and keeps ours for it from `acked` on.
    pub fn admit(&mut self, joiner: Member, acked: u64) {
        for (old, commands) in self.logs.admit(&joiner) {
            self.seat_changes.keep_leftovers(old, commands);
        }
        self.desync_detector.reserve(joiner.id());
        self.seat_changes.add_joiner(joiner);
        self.own.keep_from(Some(acked));
    }

    /// The part of our log that is kept for a joiner.
    pub fn kept(&self) -> Option<RangeInclusive<u64>> {
        self.own.kept().map(|from| from..=self.log().len())
    }

    pub fn stop_keeping(&mut self) {
        self.own.keep_from(None);
    }

    pub fn is_joiner(&self, peer: PeerId) -> bool {
        self.seat_changes.joiner(peer).is_some()
    }

    /// Whether our own input does not count yet.
    pub fn is_joining(&self) -> bool {
        let order = self.own.seats().holder().and_then(|me| self.seat_changes.seat_order(me));
        order.is_some_and(|order| !self.pending_orders.has(order, self.own.written()))
    }

    /// While we are joining: gives our seats zeros as far as `target`.
    pub fn store_zeros(&mut self, target: Frame) {
        let gate = &mut self.timeline.gate;
        for seat in self.own.seats().iter() {
            for _ in gate.frontier(seat).up_to(target + 1) {
                gate.repeat(seat);
            }
        }
        self.tick.is_sampled = true;
    }

    /// The frames that could be stepped at once, as far as the others' input goes.
    pub fn complete_frames(&self) -> u32 {
        let gate = &self.timeline.gate;
        let awaited = gate.awaited_seats().without(self.own.seats());
        let end = awaited
            .iter()
            .map(|seat| gate.frontier(seat))
            .chain(self.pending_orders.pauses().map(|it| it.frame));
        end.min().map_or(0, |end| end.back(gate.next().0).0)
    }

    /// A joiner has its vote, so its seats are to be filled. Every seated peer orders that.
    pub fn order_seat(&mut self, peer: PeerId) {
        if let Some(order) = self.seat_changes.seat_order(peer)
            && !self.is_joining()
        {
            self.own.queue_order(order);
        }
    }

    /// The rules must allow it, and we must not be joining.
    pub fn order(&mut self, order: FrameOrder) {
        self.own.queue_order(order);
    }

    /// Lifts every pause that we know of.
    pub fn resume(&mut self) {
        let last = self.pending_orders.pauses().map(|pause| pause.frame).max();
        if let Some(frame) = last {
            self.pending_orders.lift_through(frame);
        }
        self.own.queue_resume(last);
    }

    /// Who has paused the match before its next frame.
    pub fn paused_by(&self) -> Option<PeerId> {
        self.pending_orders
            .pauses()
            .find(|pause| pause.frame == self.timeline.gate.next())
            .map(|pause| pause.from)
    }

    /// The first frame for which we lack anyone's input, or that is past the finish.
    pub fn first_incomplete(&self) -> Frame {
        self.first_unconfirmed().min(self.timeline.last_frame() + 1)
    }

    /// A peer reports its own `first_incomplete`.
    pub fn handle_complete(&mut self, peer: PeerId, frame: Frame) {
        if let Some(log) = self.logs.get_mut(peer) {
            log.complete = log.complete.max(frame);
        }
    }

    /// The first frame that we have not stepped, or that some other peer may lack input for. Every
    /// peer holds the first `acked` bytes of our log, and stores at most `lead` frames ahead.
    pub fn first_unagreed(&self, acked: u64, lead: u32) -> Frame {
        let uncut = self.logs.peers_where(|state| state < LogState::Cut);
        let others: Peers = uncut.iter().filter(|peer| !self.is_joiner(*peer)).collect();
        // Among three or more, we may hold input of a third that the rest never got.
        let by_acks =
            if others.len() == 1 { self.own.first_frame_beyond(acked) } else { Frame::ZERO };
        let held_by = |peer: PeerId| {
            let stepped = self.timeline.gate.frontier(peer.lowest_seat()).back(lead + 1);
            stepped.max(self.logs[peer].complete).max(by_acks)
        };
        others.iter().map(held_by).fold(Frame(self.timeline.length()), Frame::min)
    }

    #[cfg(any(test, framelock_fuzzing))]
    pub fn write_raw(&mut self, bytes: &[u8], acked: u64) -> bool {
        self.own.write_raw(bytes, acked)
    }

    pub fn me(&self) -> PeerId {
        self.own.seats().holder().expect("a match is played from a seat")
    }

    fn read_log(&mut self, peer: PeerId) {
        let log = &mut self.logs[peer];
        let was_valid = log.stop() != ReadStop::Malformed;
        log.read_records(&mut self.timeline, &mut self.desync_detector, &mut self.pending_orders);
        if was_valid && log.stop() == ReadStop::Malformed {
            self.events.push_back(MatchEvent::Violation(peer));
        }
        if log.state == LogState::Cut && log.stop() != ReadStop::Blocked {
            log.state = LogState::Ended;
            let frame = self.timeline.gate.frontier(peer.lowest_seat());
            self.desync_detector.cut(
                peer,
                frame,
                self.logs.peers_where(|state| state != LogState::Growing),
            );
            if !self.logs[peer].held {
                self.vacate(peer);
            }
        }
    }

    fn vacate(&mut self, peer: PeerId) {
        let gate = &mut self.timeline.gate;
        let was_filled = gate.awaited_seats().contains(peer.lowest_seat());
        gate.vacate(self.logs[peer].seats());
        if was_filled {
            self.events.push_back(MatchEvent::Vacated(peer, gate.frontier(peer.lowest_seat())));
        }
    }

    /// Only once a frame is complete are all of its orders known.
    fn seat_joiners(&mut self) {
        while self.timeline.gate.missing().is_empty() {
            let next = self.timeline.gate.next();
            let taken =
                self.pending_orders.take(next, |order| matches!(order, FrameOrder::Seat(_)));
            let Some(FrameOrder::Seat(joiner_id)) = taken.map(|it| it.order) else { return };
            let Some(joiner) = self.seat_changes.seat(joiner_id) else { continue };
            let peer = joiner.id();
            self.timeline.gate.refill(joiner.seats);
            self.timeline.handle_incident(&Incident::Joined {
                seats: joiner.seats,
                user_id: joiner.user_id,
            });
            let log = self.logs.in_match().find(|log| log.id() == peer);
            match log {
                Some(log) if log.state == LogState::Ended => {
                    if !log.held {
                        self.timeline.gate.vacate(joiner.seats);
                    }
                }
                _ => {
                    self.desync_detector.add_peer(peer);
                    self.events.push_back(MatchEvent::Seated(joiner, next));
                }
            }
        }
    }

    fn apply_orders(&mut self, frame: Frame) {
        while let Some(item) = self.pending_orders.take(frame, |_| true) {
            match item.order {
                FrameOrder::Speed(speed) => {
                    self.timeline.handle_incident(&Incident::Speed(speed));
                    self.events.push_back(MatchEvent::Speed(speed, frame));
                }
                FrameOrder::Repair(peers) => {
                    self.events.extend(self.desync_detector.repair(frame).map(MatchEvent::Desync));
                    self.events.push_back(MatchEvent::Repair { source: item.from, peers, frame });
                }
                FrameOrder::Pause | FrameOrder::Seat(_) => {}
            }
        }
    }

    fn read_blocked_logs(&mut self) {
        let blocked = self.logs.all().filter(|log| log.stop() == ReadStop::Blocked);
        for peer in blocked.map(PeerLog::id).collect::<Peers>().iter() {
            self.read_log(peer);
        }
    }

    /// Seats joiners, detects the finish and compares checksums.
    fn update_after_progress(&mut self) {
        if !self.pending_orders.is_empty() {
            self.seat_joiners();
        }
        if self.timeline.is_finished() && self.announced_length != Some(self.timeline.length()) {
            self.read_blocked_logs();
            self.announced_length = Some(self.timeline.length());
            self.events.push_back(MatchEvent::Finished(self.timeline.length()));
        }
        if let Some(desync) = self.desync_detector.compare(&self.timeline.gate) {
            self.events.push_back(MatchEvent::Desync(desync));
        }
    }
}

impl PredictionSource for MatchLogs {
    fn gate(&self) -> &Gate {
        &self.timeline.gate
    }

    fn keep_inputs(&mut self) {
        self.timeline.gate.keep();
    }

    fn first_unconfirmed(&self) -> Frame {
        let gate = &self.timeline.gate;
        let frontiers = gate.awaited_seats().iter().map(|seat| gate.frontier(seat));
        // Which seats a frame with a seating order has is known only once the frame before is
        // stepped.
        let seatings = self.seat_changes.seating_frames(&self.pending_orders);
        frontiers.chain(seatings).fold(self.own.written(), Frame::min)
    }

    fn horizon(&self) -> Frame {
        Self::horizon(self)
    }

    fn awaited_on(&self, frame: Frame) -> Peers {
        // A peer's seats advance together, and its id is the lowest of them.
        self.logs.peers() & Peers::from_bits(self.timeline.gate.missing_on(frame).bits())
    }

    fn has_commands(&self) -> bool {
        !self.own.commands().is_empty()
            || self.logs.all().any(|it| !it.commands.is_empty())
            || self.seat_changes.has_leftovers()
    }

    fn commands_on(&self, frame: Frame) -> impl Iterator<Item = CommandParts<'_>> {
        commands_on(frame, &self.own, &self.logs, &self.seat_changes)
    }

    fn commands_until(&self, seat: Seat) -> Frame {
        if self.own.seats().contains(seat) {
            return self.own.written();
        }
        let gate = &self.timeline.gate;
        match gate.filled(seat).end {
            Frame::NEVER => gate.frontier(seat),
            // A log may end between a frame's commands and its input.
            end => end + 1,
        }
    }
}

fn commands_on<'a>(
    frame: Frame,
    own: &'a OwnLog,
    logs: &'a PeerLogs,
    seat_changes: &'a SeatChanges,
) -> impl Iterator<Item = CommandParts<'a>> {
    let others = logs.all().filter(|log| !log.commands.is_empty()).map(PeerLog::id);
    let me = own.seats().holder();
    let senders: Peers = others.chain(me.filter(|_| !own.commands().is_empty())).collect();
    let queue = move |peer| {
        let present = if Some(peer) == me {
            Some(own.commands())
        } else {
            logs.get(peer).map(|it| &it.commands)
        };
        seat_changes.leftovers_on(peer, frame).or(present)
    };
    (senders | seat_changes.peers_with_leftovers())
        .iter()
        .filter_map(queue)
        .flat_map(move |queue| queue.on_frame(frame))
}
