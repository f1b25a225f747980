//! Honest games on a perfect network. Each one's route is its index.

use std::collections::BTreeMap;

use super::Script;
use crate::api::config::{Config, DelayMode, Pacing, Topology};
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
    /// Whether game 0 is a hub that never steps.
    pub hub_only_polls: bool,
    /// The games that must agree on every frame.
    pub witnesses: std::ops::Range<usize>,
    /// What they have stepped, by the match's number and the frame.
    frames: BTreeMap<(u32, u32), Vec<u8>>,
    buffer: Vec<u8>,
}

pub fn route(index: usize) -> Route {
    Route::External(index as u64)
}

fn load_snapshot(core: &mut Core) {
    core.snapshot(usize::MAX).expect("any snapshot fits");
}

/// The seats, inputs, ages and commands of the frame just stepped.
fn frame_contents(core: &mut Core, frame: u32, buffer: &mut [u8]) -> Vec<u8> {
    let mut contents = Vec::new();
    for player in 0..core.config().player_count {
        contents.extend(core.frame_input(player).expect("it is a seat").unwrap_or(b"empty"));
        let age = core.input_age(frame, player).expect("it was just stepped");
        contents.extend(age.unwrap_or(u32::MAX).to_le_bytes());
    }
    for index in 0.. {
        let Some(got) = core.frame_command(index, buffer).expect("any command fits") else { break };
        contents.push(got.from as u8);
        contents.extend(&buffer[..got.size]);
    }
    contents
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
        Self {
            config,
            cores: Vec::new(),
            now: Time(0),
            crashed: None,
            hub_only_polls: false,
            witnesses: 0..0,
            frames: BTreeMap::new(),
            buffer,
        }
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
                self.take_turn(index);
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

    fn take_turn(&mut self, index: usize) {
        if index == 0 && self.hub_only_polls {
            return;
        }
        self.play(index);
        // A hub does not wait for a game that is behind.
        let extra_ticks = if self.config.topology == Topology::Mesh { 0 } else { 8 };
        for _ in 0..extra_ticks {
            if self.cores[index].is_behind() {
                self.play(index);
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
            if self.witnesses.contains(&index) {
                let number = core.match_info().expect("it has stepped").number;
                let contents = frame_contents(core, frame, buffer);
                let first = self.frames.entry((number, frame)).or_insert_with(|| contents.clone());
                assert!(*first == contents, "game {index} differs on frame {frame}");
            }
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
