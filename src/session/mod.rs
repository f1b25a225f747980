//! The match, without IO: it is given the time and datagrams, and gives back datagrams and a
//! deadline. `Core`'s methods are spread over the files here, one stage or concern to each.

mod audience;
mod checksums;
mod commands;
mod connector;
mod delaying;
mod ending;
mod events;
#[cfg(any(test, framelock_fuzzing))]
pub mod hostile;
mod intake;
mod lobby;
mod log;
mod membership;
mod messages;
mod outcome;
mod outsider;
mod peer;
mod play;
mod receive;
mod recording;
mod report;
mod roster;
mod setup;
mod stall;
mod timers;
mod transmit;
mod viewer;

pub use connector::Visit;
pub use messages::{Received, Sent};
pub use play::{Push, Step};
pub use setup::Seating;

use crate::config::Config;
use crate::delay::Pacer;
use crate::event::{End, EndReason};
use crate::link::{Ring, Scratch};
use crate::lockstep::{Gate, RING_FRAMES, Sampler};
use crate::replay::{Opening, Recorder};
use crate::stats::Stats;
use crate::units::{Delay, Frame, MAX_DATAGRAM_SIZE, MAX_PLAYERS, Micros, PeerId, Seats, Time};
use crate::wire::control::{Status, Vote};
use audience::Audience;
use checksums::{Audit, Checksums};
use connector::Connector;
use events::Events;
use log::OwnLog;
use messages::Mailbox;
use outcome::Digest;
use outsider::Outsider;
use peer::{Peer, Tally};
use stall::Stall;
use viewer::Viewer;

/// A match that gets this far, after 207 days at 240 Hz, finishes before frame numbers wrap.
const LAST_FRAME: Frame = Frame::MAX - 2 * RING_FRAMES;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    Created,
    Connecting {
        since: Time,
    },
    /// `ready_since` is when the lobby began, or our game became ready if that was later.
    Lobby {
        ready_since: Time,
    },
    Running,
    /// The links carry our last words until `quiet_at`. While `leaving`, the game waits for that.
    Over {
        end: End,
        leaving: bool,
        quiet_at: Time,
    },
}

/// What belongs to one match alone.
struct Match {
    /// Its number is 0 before the first match.
    opening: Opening,
    last_frame: Frame,
    digest: Digest,
    audit: Audit,
    has_commands: bool,
    /// The recording and the spectators have yet to be told that it is over.
    record_open: bool,
    /// Our vote, once there has been anything to vote on.
    vote: Option<Vote>,
    /// Since when we have been waiting for a majority.
    troubled_since: Option<Time>,
    first_delay: Delay,
    /// When frame 0 is due, until the schedule has been set to that.
    starts_at: Option<Time>,
    /// The local seats that were pushed since the last step.
    pushed: Seats,
    /// The local input that goes with the next step has been taken.
    sampled: bool,
    stall: Option<Stall>,
    /// Until then, our input is late because of our last stall.
    stall_shows_until: Time,
    /// The last few delays that input was stored with, newest first, and from which frame.
    stored_with: [(Frame, Delay); 4],
}

impl Match {
    fn new(opening: Opening, first_delay: Delay, starts_at: Option<Time>) -> Self {
        Self {
            opening,
            last_frame: LAST_FRAME,
            digest: Digest::new(opening.seed),
            audit: Audit::default(),
            has_commands: false,
            record_open: opening.match_number > 0,
            vote: None,
            troubled_since: None,
            first_delay,
            starts_at,
            pushed: Seats::NONE,
            sampled: false,
            stall: None,
            stall_shows_until: Time::LONG_AGO,
            stored_with: [(0, first_delay); _],
        }
    }
}

pub struct Core {
    config: Config,
    phase: Phase,
    local: Seats,
    connector: Connector,
    /// On a guest, the host is the first.
    peers: Vec<Peer>,
    outsiders: Vec<Outsider>,
    /// Nobody needs anything more of the last match, so the lobby's rules hold.
    settled: bool,
    /// The host has said so, for the next match.
    empty_seats_allowed: bool,
    /// On the host: why each peer last went.
    departures: [EndReason; MAX_PLAYERS as usize],
    /// What peers that have gone sent, and the game has yet to read.
    last_mail: Vec<(PeerId, Mailbox)>,
    /// What we tell the peers of ourselves.
    status: Status,
    /// The delay that everyone's wishes come to.
    delay: Delay,
    /// How late our game runs its ticks, and when that was last worked out.
    lateness: (Micros, Time),
    current: Match,
    gate: Gate,
    sampler: Sampler,
    pacer: Pacer,
    log: OwnLog,
    /// For links that carry no log.
    no_log: Ring,
    checksums: Checksums,
    recorder: Option<Box<Recorder>>,
    /// The recorder has had the opening of its match.
    recording_begun: bool,
    audience: Option<Box<Audience>>,
    /// One frame's inputs side by side, for those two.
    row: Box<[u8]>,
    /// For a spectator or a replay, where the frames come from.
    viewer: Option<Box<Viewer>>,
    events: Events,
    /// Only the counters are kept up to date.
    traffic: Stats,
    stalls: Tally,
    timers: timers::Timers,
    scratch: Scratch,
    /// Taken out while a datagram is being handled, because the payload borrows from it.
    opened: Option<Box<[u8; MAX_DATAGRAM_SIZE]>>,
}

impl Core {
    /// `config` must be valid. `token` is random, and names this session to its peers.
    pub fn new(config: &Config, token: u64) -> Self {
        let gate = Gate::new(config.player_count, config.input_size);
        let no_match = Opening { match_number: 0, seed: 0, seated: Seats::NONE, user_ids: [0; _] };
        let mut config = config.clone();
        config.tick_rate = config.tick_rate.reduced();
        Self {
            phase: Phase::Created,
            local: Seats::NONE,
            connector: Connector::new(&config, token),
            peers: Vec::new(),
            outsiders: Vec::new(),
            settled: true,
            empty_seats_allowed: false,
            departures: [EndReason::Left; _],
            last_mail: Vec::new(),
            no_log: Ring::new(1),
            checksums: Checksums::new(),
            recorder: None,
            recording_begun: false,
            audience: (config.max_spectators > 0).then(|| Box::new(Audience::new(&config))),
            row: vec![0; config.player_count as usize * config.input_size].into(),
            viewer: None,
            status: delaying::first_status(&config),
            delay: Delay::default(),
            lateness: (Micros::ZERO, Time::LONG_AGO),
            current: Match::new(no_match, Delay::default(), Some(Time::NEVER)),
            sampler: Sampler::new(config.player_count, config.input_size),
            pacer: Pacer::new(config.pacing, config.tick_rate),
            log: OwnLog::new(Seats::NONE, &gate),
            gate,
            events: Events::new(),
            traffic: Stats::default(),
            stalls: Tally::default(),
            timers: timers::Timers::new(),
            scratch: Scratch::new(),
            opened: Some(Box::new([0; _])),
            config,
        }
    }

    pub fn config(&self) -> &Config {
        &self.config
    }

    /// `NO_PEER` with no seat.
    fn id(&self) -> PeerId {
        self.local.lowest()
    }

    fn is_over(&self) -> bool {
        matches!(self.phase, Phase::Over { .. })
    }

    fn is_offline(&self) -> bool {
        self.local == Seats::first(self.config.player_count)
            || !self.settled && self.peers.is_empty()
    }
}
