//! Honest games on a perfect network. Each one's route is its index.

use super::Script;
use crate::api::config::{Config, DelayMode, Pacing};
use crate::common::entropy::Entropy;
use crate::common::ids::{Seat, Seats};
use crate::common::units::{MAX_COMMAND_SIZE, MAX_DATAGRAM_SIZE, Micros, Time};
use crate::format::blob::Blob;
use crate::format::wire::Route;
use crate::format::wire::ticket::{MAX_TICKET_SIZE, Ticket};
use crate::lockstep::prediction::Predict;
use crate::session::{ConnectMethod, Core, JoinKind, Seating, Step};

/// The two intervals at which games take their turns. The longer gets through a timeout in few
/// turns, and is just too short for a session to consider its game absent.
pub const TICK: Micros = Micros::from_ms(17);
pub const LONG_TICK: Micros = Micros::from_ms(85);

/// A datagram on its way.
#[derive(Clone)]
pub struct SentDatagram {
    pub from: usize,
    pub to: usize,
    pub bytes: Vec<u8>,
}

pub struct FakeNetwork {
    pub config: Config,
    pub cores: Vec<Core>,
    pub now: Time,
    pub crashed: Option<usize>,
    buffer: Vec<u8>,
}

pub fn route(index: usize) -> Route {
    Route::External(index as u64)
}

fn load_snapshot(core: &mut Core) {
    core.snapshot(usize::MAX).expect("any snapshot fits");
}

impl FakeNetwork {
    pub fn new(script: &mut Script<'_>) -> Self {
        use DelayMode::*;
        let mut config = Config::new(3, script.one_of(&[2, 0, 200]));
        config.delay_mode = script.one_of(&[Adaptive, Dynamic, Variable, Fixed]);
        (config.max_spectators, config.history_size) = (1, 1 << 16);
        config.user_id = script.one_of(&[0, 1]);
        config.disconnect_timeout = Some(Micros::from_ms(300).into());

        for rule in [
            &mut config.allow_rejoin,
            &mut config.allow_late_join,
            &mut config.host_migration,
            &mut config.allow_pause,
            &mut config.allow_speed,
            &mut config.ban_kicked,
            &mut config.snapshots,
        ] {
            *rule = script.one_of(&[true, true, false]);
        }
        config.repair_desyncs = config.snapshots;
        config.wait_for_rejoin = config.allow_rejoin && script.one_of(&[false, true]);
        let buffer = vec![0; MAX_COMMAND_SIZE];
        Self { config, cores: Vec::new(), now: Time(0), crashed: None, buffer }
    }

    /// Adds a game that has these seats or is on this visit. All but the host dial the host.
    pub fn add(&mut self, script: &mut Script<'_>, seats: &[Seating], join_kind: Option<JoinKind>) {
        self.config.pacing = script.one_of(&[Pacing::Game, Pacing::Tick, Pacing::Subframe]);
        self.config.prediction_frames = script.one_of(&[0, 0, 8]);
        let mut core = self.create();
        for (seat, seating) in (0..).zip(seats) {
            core.add_player(seat, *seating).expect("the seat is free");
        }
        core.connect(self.now, join_kind, ConnectMethod::Address);
        if !self.cores.is_empty() {
            core.dial(self.now, Seats::one(Seat::HOSTS), vec![route(0)]);
        }
        self.cores.push(core);
    }

    /// Adds a game that dials `via` with the ticket of `old`, if that has one.
    pub fn rejoin(&mut self, old: usize, via: usize) -> Option<()> {
        let ticket = self.cores[old].fetch_ticket(self.now, MAX_TICKET_SIZE).ok()??;
        let (mut core, ticket) = (self.create(), Ticket::parse(&ticket).expect("it was just made"));
        core.connect(self.now, Some(JoinKind::Return), ConnectMethod::Ticket(ticket));
        core.dial(self.now, Seats::one(Seat::HOSTS), vec![route(via)]);
        self.cores.push(core);
        Some(())
    }

    fn create(&self) -> Core {
        Core::new(&self.config, Entropy::new([self.cores.len() as u8; 32]))
    }

    /// All that a game has to send now.
    pub fn take(&mut self, from: usize) -> Vec<SentDatagram> {
        let (mut datagrams, mut buffer) = (Vec::new(), [0; MAX_DATAGRAM_SIZE]);
        for count in 0.. {
            assert!(count < 200, "the datagrams never end, or a deadline stays in the past");
            match self.cores[from].poll_transmit(self.now, &mut buffer) {
                Some((Route::External(to), size)) => datagrams.push(SentDatagram {
                    from,
                    to: to as usize,
                    bytes: buffer[..size].to_vec(),
                }),
                // Timers that drop a peer ask to run once more at once.
                None if self.cores[from].deadline() > self.now => break,
                _ => {}
            }
        }
        datagrams
    }

    pub fn deliver(&mut self, SentDatagram { from, to, bytes }: &SentDatagram) {
        if let Some(core) = self.cores.get_mut(*to) {
            core.handle_datagram(self.now, &route(*from), bytes, None);
        }
    }

    /// `tamper` sees each datagram before it is delivered.
    pub fn run(
        &mut self,
        turns: usize,
        pace: Micros,
        mut tamper: impl FnMut(&mut Self, &mut SentDatagram),
    ) {
        for _ in 0..turns {
            self.now += pace;
            let crashed = self.crashed;
            for index in (0..self.cores.len()).filter(|index| Some(*index) != crashed) {
                self.play(index);
                for mut datagram in self.take(index) {
                    tamper(self, &mut datagram);
                    self.deliver(&datagram);
                }
            }
        }
    }

    /// Gives each game at most so many turns, and no more than it takes the host to step a frame.
    pub fn start(&mut self, turns: usize) {
        for _ in 0..turns {
            if self.cores[0].timeline().stepped().is_none() {
                self.run(1, LONG_TICK, |_, _| {});
            }
        }
    }

    /// A tick with every kind of call that a game makes.
    fn play(&mut self, index: usize) {
        let (core, now, buffer) = (&mut self.cores[index], self.now, &mut self.buffer);
        let (tick, seats) = ((now.0 / TICK.0) as usize, core.local_seats());
        let input = &[(tick / 3) as u8; 200][..self.config.input_size];
        core.time_until_input(now);
        for seat in seats.iter().map(u32::from) {
            core.push(now, seat, input).expect("the seat is local");
            if tick % 16 == index {
                let _ = core.send_command(seat, &buffer[..tick * 37 % 700]).expect("it is small");
                let _ = core.send_message(now, b"hello").expect("it is small");
            }
        }
        let mut steps = 1;
        if core.config().prediction_frames > 0 {
            steps = match core.predict(now).expect("every seat was pushed") {
                Predict::Frame(_) | Predict::Halted(_) => usize::MAX,
                _ => 0,
            };
            load_snapshot(core);
        }
        for _ in 0..steps {
            let Step::Frame(frame) = core.step(now).expect("every seat was pushed") else { break };
            load_snapshot(core);
            assert!((0..3).all(|player| core.frame_input(player).is_ok()));
            core.frame_command(0, buffer).expect("any command fits");
            core.set_checksum(now, frame).expect("it is this frame's first");
            if core.wants_snapshot(now) {
                core.give_snapshot(now, Blob::new(vec![frame as u8; 3000])).expect("it is wanted");
            }
        }
        core.poll_message(now, buffer).expect("any message fits");
        let event = core.poll_event().map(|event| event.to_string());
        let stats = tick
            .is_multiple_of(4)
            .then(|| (core.stats(now), core.player_stats(now, tick as u32 % 3).ok()));
        std::hint::black_box((event, stats, core.match_info(), core.game_deadline(now)));
    }
}
