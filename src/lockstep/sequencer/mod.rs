//! The sequencer of a hub. At each tick of its clock it closes one frame from the input that has come, with
//! a *stand-in* for any that is late. It knows nothing of links, or of what becomes of its frames.

mod frame_commands;
mod input_log;
mod input_queue;
#[cfg(test)]
mod tests;

pub use frame_commands::FrameCommands;
pub use input_log::{InputLog, LogNews};
pub use input_queue::InputQueue;

use crate::api::config::{Config, Pacing};
use crate::common::entropy::Entropy;
use crate::common::ids::{Frame, PeerId, Peers, Seats, SmallId};
use crate::common::table::Table;
use crate::common::units::{Micros, Speed, TickRate, Time};
use crate::format::replay::{Incident, Opening};
use crate::format::wire::Malformed;
use crate::lockstep::delay::Pacer;
use crate::lockstep::timeline::Timeline;
use input_queue::MatchPosition;

/// A press that is later than this is of no use to its player, and a stand-in that is older is zeros.
const PATIENCE: Micros = Micros::from_ms(1000);
/// Players on jittery lines are often late for a frame or two. They count towards a late majority only
/// after this long, so that they cannot stall the rest by chance.
const LATE_MAJORITY_AFTER: Micros = Micros::from_ms(100);

pub struct Sequencer {
    timeline: Timeline,
    /// 0 between matches.
    match_number: u32,
    queues: Table<PeerId, InputQueue>,
    /// The peers whose seats are filled.
    playing: Peers,
    commands: FrameCommands,
    /// One frame's inputs side by side.
    row: Box<[u8]>,
    clock: Pacer,
    normal_rate: TickRate,
    rate: TickRate,
    /// How long it waits for one player who was on time until now.
    wait: Micros,
    /// While the next frame is overdue: when it closes even if no more input comes.
    waits_until: Option<Time>,
    /// When the last frame was due, on the clock as it then ran.
    closed_at: Time,
}

impl Sequencer {
    pub fn new(config: &Config, entropy: Entropy) -> Self {
        Self {
            timeline: Timeline::new(config.player_count, config.input_size),
            match_number: 0,
            queues: Table::new(),
            playing: Peers::NONE,
            commands: FrameCommands::new(entropy),
            row: vec![0; config.player_count as usize * config.input_size].into(),
            clock: Pacer::new(Pacing::Tick, config.tick_rate),
            normal_rate: config.tick_rate,
            rate: config.tick_rate,
            wait: config.hub_wait.into(),
            waits_until: None,
            closed_at: Time::default(),
        }
    }

    pub fn timeline(&self) -> &Timeline {
        &self.timeline
    }

    pub fn next(&self) -> Frame {
        self.timeline.gate.next()
    }

    /// The number of the match that is open, or 0.
    pub fn match_number(&self) -> u32 {
        self.match_number
    }

    pub fn playing(&self) -> Peers {
        self.playing
    }

    /// At the present speed.
    pub fn rate(&self) -> TickRate {
        self.rate
    }

    pub fn closed_at(&self) -> Time {
        self.closed_at
    }

    /// When a frame closes or has closed, if the clock runs on as it does.
    pub fn closes_at(&self, frame: Frame) -> Time {
        self.clock.due() + self.rate.period() * (i64::from(frame.0) - i64::from(self.next().0))
    }

    /// The commands of the frame just closed.
    pub fn commands(&self) -> &FrameCommands {
        &self.commands
    }

    pub fn restart_staging(&mut self) {
        self.commands.restart_staging();
    }

    pub fn add_peer(&mut self, peer: PeerId, seats: Seats) {
        self.queues.insert(peer, InputQueue::new(seats, self.timeline.gate.input_size()));
    }

    /// Its seats are empty from the next frame on. True if they were filled.
    pub fn remove_peer(&mut self, peer: PeerId) -> bool {
        self.queues.remove(peer);
        self.commands.abandon(|it| it == peer);
        let was_playing = self.playing.contains(peer);
        self.playing.remove(peer);
        was_playing
    }

    pub fn queue(&self, peer: PeerId) -> &InputQueue {
        &self.queues[peer]
    }

    pub fn queue_mut(&mut self, peer: PeerId) -> &mut InputQueue {
        &mut self.queues[peer]
    }

    /// Reads what has come of a peer's log, and gives each checksum to `checksum`.
    pub fn read_log(
        &mut self,
        peer: PeerId,
        checksum: &mut dyn FnMut(Frame, u32),
    ) -> Result<(), Malformed> {
        let at = self.position();
        self.queues[peer].read(at, checksum)
    }

    /// Opens a match of all the peers that have been added. Its frame 0 closes at `first_tick`.
    pub fn open(&mut self, opening: Opening, first_tick: Time) {
        self.timeline.open(opening, Frame::ZERO, 0);
        self.match_number = opening.match_number;
        self.playing = self.queues.iter().map(|(peer, _)| peer).collect();
        self.commands.abandon(|_| true);
        self.set_rate(Speed::NORMAL);
        self.clock.restart(first_tick);
        self.waits_until = None;
    }

    /// Proposes a last frame. The earliest proposal wins.
    pub fn finish_by(&mut self, last_frame: Frame) {
        self.timeline.finish_by(last_frame);
    }

    pub fn close_match(&mut self) {
        self.match_number = 0;
        self.playing = Peers::NONE;
    }

    /// A join seats its peer from the next frame on. A pause lasts until the next frame is closed.
    pub fn handle_incident(&mut self, incident: &Incident) {
        self.timeline.handle_incident(incident);
        match *incident {
            Incident::Joined { seats, .. } => self.playing |= seats.holder().into_iter().collect(),
            Incident::Speed(speed) => self.set_rate(speed),
            _ => {}
        }
    }

    /// The next frame is due now, or as planned if that is later. The time that was lost is not made up.
    pub fn resume(&mut self, now: Time) {
        self.clock.postpone_to(now);
        self.waits_until = None;
    }

    /// A peer that is not playing, and has input for the next frame.
    pub fn next_joiner(&self) -> Option<PeerId> {
        let mut others = self.queues.iter().filter(|(peer, _)| !self.playing.contains(*peer));
        others.find(|(_, queue)| queue.has_input(self.position())).map(|(peer, _)| peer)
    }

    /// The players that have no input for the next frame.
    pub fn late(&self) -> Peers {
        let late = self.queues.iter().filter(|(_, queue)| !queue.has_input(self.position()));
        late.map(|(peer, _)| peer).collect::<Peers>() & self.playing
    }

    pub fn is_waiting(&self) -> bool {
        self.waits_until.is_some()
    }

    /// When `poll_due` next has something to do, unless input comes.
    pub fn deadline(&self) -> Time {
        self.waits_until.unwrap_or(self.clock.due())
    }

    /// Whether the next frame is to be closed now.
    pub fn poll_due(&mut self, now: Time) -> bool {
        if now < self.clock.due() {
            return false;
        }
        let late = self.late();
        let age = |peer: PeerId| self.timeline.input_age(peer.lowest_seat());
        let long_enough = self.rate.whole_frames_in(LATE_MAJORITY_AFTER);
        let long_late = late.iter().filter(|peer| age(*peer) >= long_enough).count();
        let present = self.playing.len() + usize::from(self.next_joiner().is_some());
        let until = if late.len() == present || 2 * long_late > present {
            Time::NEVER
        } else if late.iter().any(|peer| age(peer) == 0) {
            self.clock.due() + self.wait
        } else {
            now
        };
        if now < until {
            self.waits_until = Some(until);
        } else if self.is_waiting() {
            self.resume(now);
        }
        !self.is_waiting()
    }

    /// Closes the next frame.
    pub fn close_frame(&mut self, now: Time) {
        let (at, size) = (self.position(), self.timeline.gate.input_size());
        let patience = self.rate.whole_frames_in(PATIENCE);
        let mut seated = Seats::NONE;
        let mut stand_ins = Seats::NONE;
        for (peer, queue) in self.queues.iter_mut().filter(|(peer, _)| self.playing.contains(*peer))
        {
            seated |= queue.seats();
            if queue.has_input(at) {
                queue.play(at.next, patience);
            } else {
                stand_ins |= queue.seats();
            }
            let is_silent = stand_ins.overlaps(queue.seats())
                && self.timeline.input_age(peer.lowest_seat()) >= patience;
            for (index, seat) in queue.seats().iter().enumerate() {
                let input = &mut self.row[seat.index() * size..][..size];
                if is_silent {
                    input.fill(0)
                } else {
                    input.copy_from_slice(&queue.played()[index * size..][..size])
                }
            }
        }
        // A log that has yet to start this match may still hold commands of the last.
        let started = self.queues.iter().filter(|(peer, queue)| {
            self.playing.contains(*peer) && queue.match_number() == self.match_number
        });
        let started = started.map(|(peer, _)| peer).collect();
        self.commands.pick(&mut self.queues, started);
        let commands = self.commands.completed().into_iter().chain(self.commands.whole());
        self.timeline.step_closed(seated, stand_ins, &self.row, commands);
        self.closed_at = self.clock.due();
        self.clock.advance(now);
    }

    fn position(&self) -> MatchPosition {
        MatchPosition { match_number: self.match_number, next: self.next() }
    }

    fn set_rate(&mut self, speed: Speed) {
        self.rate = self.normal_rate.at(speed);
        self.clock.set_rate(self.rate);
    }
}
