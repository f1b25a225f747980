//! The match, without IO: it is given the time and datagrams, and gives back datagrams and a
//! deadline. `Core`'s methods are spread over the files here, one stage or concern to each.

mod connector;
mod delaying;
mod ending;
mod events;
mod lobby;
mod log;
mod peer;
mod play;
mod receive;
mod report;
mod setup;
mod stall;
mod timers;
mod transmit;

pub use play::{Push, Step};

use crate::config::Config;
use crate::delay::Pacer;
use crate::event::End;
use crate::link::Scratch;
use crate::lockstep::{Gate, RING_FRAMES, Sampler};
use crate::stats::Stats;
use crate::units::{Delay, MAX_DATAGRAM_SIZE, Micros, Seats, Time};
use crate::wire::control::Status;
use connector::Connector;
use events::Events;
use log::OwnLog;
use peer::{Peer, Tally};
use stall::Stall;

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
    seed: u64,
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
    /// The delay that each recent frame was stored with.
    stored_with: [Delay; RING_FRAMES as usize],
}

impl Match {
    fn new(seed: u64, first_delay: Delay, starts_at: Time) -> Self {
        Self {
            seed,
            first_delay,
            starts_at: Some(starts_at),
            pushed: Seats::NONE,
            sampled: false,
            stall: None,
            stall_shows_until: Time::LONG_AGO,
            stored_with: [first_delay; _],
        }
    }
}

pub struct Core {
    config: Config,
    phase: Phase,
    local: Seats,
    connector: Connector,
    peers: Vec<Peer>,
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
    /// `config` must be valid. `random` names this session and seeds its matches.
    pub fn new(config: &Config, random: [u64; 2]) -> Self {
        let gate = Gate::new(config.player_count, config.input_size);
        let mut config = config.clone();
        config.tick_rate = config.tick_rate.reduced();
        Self {
            phase: Phase::Created,
            local: Seats::NONE,
            connector: Connector::new(&config, random[0]),
            peers: Vec::new(),
            status: delaying::first_status(&config),
            delay: Delay::default(),
            lateness: (Micros::ZERO, Time::LONG_AGO),
            current: Match::new(random[1], Delay::default(), Time::NEVER),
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

    fn id(&self) -> u32 {
        self.local.lowest()
    }

    fn is_offline(&self) -> bool {
        self.local == Seats::first(self.config.player_count)
    }
}
