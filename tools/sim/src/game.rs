//! One simulated machine: a session and the game loop around it.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use fastrand::Rng;
use framelock::internals::VirtualSocket;
use framelock::{
    Config, Data, Event, Pacing, Player, Predict, Push, Sent, Session, State, Stats, Step,
    Topology, Transport,
};

use crate::predicted_frames::{FrameContents, PredictedFrames};
use crate::{LagStats, MatchLog, Pad};

/// Commands that a game sends at random moments.
#[derive(Clone, Copy, Debug)]
pub struct SteadyCommands {
    /// The bytes in each.
    pub size: usize,
    /// How many there are a second, on average.
    pub per_second: u32,
}

/// When a game's loop runs.
#[derive(Clone, Copy, Debug)]
pub enum LoopTiming {
    /// On a timer of its own, such as vsync, each time up to `jitter` late.
    Timer {
        /// Loop iterations per second.
        hz: f64,
        /// The most that an iteration is late by.
        jitter: Duration,
    },
    /// Exactly when the library says so, as a game that uses the blocking wait does.
    Library,
}

/// A state, and then noise that follows from it.
fn snapshot_of(state: u64, size: usize) -> Vec<u8> {
    let mut snapshot = vec![0; size];
    let (start, padding) = snapshot.split_first_chunk_mut().expect("it has room for the state");
    *start = state.to_le_bytes();
    Rng::with_seed(state).fill(padding);
    snapshot
}

/// A simulated machine.
pub struct Game {
    /// The session under test.
    pub session: Session,
    /// What it was created with.
    pub config: Config,
    /// Its local seats.
    pub seats: Vec<Player>,
    /// One for each local seat.
    pub pads: Vec<Pad>,
    /// When its loop runs.
    pub loop_timing: LoopTiming,
    /// When its loop next runs.
    pub next_loop_at: Duration,
    /// The game's thread is blocked until then, though its transport is still pumped.
    pub busy_until: Duration,
    /// False for a hub with no seats that only polls, and never steps.
    pub steps: bool,
    /// The process is gone.
    pub crashed: bool,
    /// How fast its clock runs. Set it before any time passes for it.
    pub clock_rate: f64,
    /// The route that the others see its datagrams come from.
    pub route: u64,
    /// Every event, and when it was polled.
    pub events: Vec<(Duration, Event)>,
    /// What it has stepped of the latest match.
    pub played: MatchLog,
    /// What it stepped of earlier matches, oldest first.
    pub earlier: Vec<MatchLog>,
    /// It finishes each match after this many frames.
    pub match_length: Option<usize>,
    /// Whether it hands in a checksum after every frame.
    pub gives_checksums: bool,
    /// Whether all of its input but the pad's two bytes is noise.
    pub noisy: bool,
    /// Whether it uses the held-input API, as an engine does. It taps the third byte, if any.
    pub holds_input: bool,
    /// From this frame on its state is wrong, until it loads another.
    pub corrupt_from: Option<usize>,
    /// Whether it gives a snapshot when one is wanted.
    pub gives_snapshots: bool,
    /// The size of its snapshots, at least 8 bytes.
    pub snapshot_size: usize,
    /// How many snapshots it has been given to load.
    pub snapshots_fetched: u32,
    /// For how long its thread is blocked after the first frame that it steps.
    pub load_time: Duration,
    /// What its first seat sends as it plays.
    pub steady_commands: Option<SteadyCommands>,
    /// Each command that it has queued, with the seed of its match.
    pub sent_commands: Vec<(u64, Vec<u8>)>,
    /// Whether it asks for the age of each predicted input, as a game that lets them decay does.
    pub decays_predictions: bool,
    /// The ticket that it last saved.
    pub ticket: Option<Vec<u8>>,
    /// Whether it saves each new ticket.
    pub saves_tickets: bool,
    /// The most extra steps per loop iteration while it catches up.
    pub extra_steps: usize,
    /// The most ticks per loop iteration that the library's pacing gets from it.
    pub most_ticks: usize,
    /// The messages that it has read, with their senders.
    pub messages: Vec<(u32, Vec<u8>)>,
    /// The first local seat's inputs that the session took, without immediate repeats.
    pub stored: Vec<Vec<u8>>,
    /// The lag and freezes that its players saw.
    pub lag_stats: LagStats,
    /// How many loop iterations stepped no frame, one frame, and more than one.
    pub loops_by_frames: [u32; 3],
    /// How many steps stalled.
    pub stalled_ticks: u32,
    pub(crate) send_at: Duration,
    /// Its latest suspension.
    asleep: Range<Duration>,
    /// The total length of its earlier suspensions.
    slept: Duration,
    started_at: Duration,
    clock_origin: Duration,
    lateness: Duration,
    input: Vec<u8>,
    /// What its first seat has tapped since its last stored input.
    tapped: u8,
    state: u64,
    predicted: PredictedFrames,
    /// The snapshot to load before its next confirmed frame.
    snapshot: Option<Arc<Vec<u8>>>,
    /// The value of `corrupt_from` that has taken effect in this match.
    corrupted_from: Option<usize>,
    /// The number of the match that `stored` belongs to.
    stored_in: u32,
    /// For each of `stored`, the frame that it was to step next.
    pub(crate) stored_on: Vec<usize>,
    /// The seed of the match that it came to under way, and how far it had got when it last was catching up.
    joined: Option<(u64, usize)>,
    /// Each `PeerJoined` event, as (the match's seed, peer, frame).
    joins: Vec<(Option<u64>, u32, u32)>,
    /// The speed factor of its own timer, under game pacing.
    speed: f64,
    buffer: Vec<u8>,
    rng: Rng,
}

impl Game {
    pub(crate) fn new(
        config: Config,
        seats: &[Player],
        route: u64,
        now: Duration,
        seed: u64,
    ) -> Self {
        let mut rng = Rng::with_seed(seed);
        let hz = f64::from(config.tick_rate.numerator) / f64::from(config.tick_rate.denominator);
        let session = match config.transport {
            Transport::Udp => VirtualSocket::session(&config, std::array::from_fn(|_| rng.u8(..))),
            _ => Session::new(&config),
        };
        let game = Self {
            session: session.expect("the config is valid"),
            seats: seats.to_vec(),
            pads: seats.iter().map(|_| Pad::new(rng.u64(..))).collect(),
            loop_timing: match config.pacing {
                Pacing::Game => LoopTiming::Timer { hz, jitter: Duration::ZERO },
                _ => LoopTiming::Library,
            },
            next_loop_at: now + Duration::from_secs_f64(rng.f64() / hz),
            busy_until: Duration::ZERO,
            steps: true,
            crashed: false,
            clock_rate: 1.0,
            route,
            events: Vec::new(),
            played: MatchLog::default(),
            earlier: Vec::new(),
            match_length: None,
            gives_checksums: false,
            noisy: false,
            holds_input: false,
            tapped: 0,
            corrupt_from: None,
            corrupted_from: None,
            gives_snapshots: true,
            snapshot_size: 8,
            snapshots_fetched: 0,
            load_time: Duration::ZERO,
            steady_commands: None,
            sent_commands: Vec::new(),
            decays_predictions: false,
            ticket: None,
            saves_tickets: true,
            extra_steps: 500,
            most_ticks: usize::MAX,
            joined: None,
            joins: Vec::new(),
            speed: 1.0,
            stored_on: Vec::new(),
            messages: Vec::new(),
            state: 0,
            predicted: PredictedFrames::default(),
            snapshot: None,
            stored_in: 0,
            buffer: vec![0; framelock::MAX_COMMAND_SIZE],
            stored: Vec::new(),
            lag_stats: LagStats::default(),
            loops_by_frames: [0; 3],
            stalled_ticks: 0,
            send_at: now,
            asleep: now..now,
            slept: Duration::ZERO,
            started_at: now,
            clock_origin: Duration::from_micros(rng.u64(..1 << 45)),
            lateness: Duration::ZERO,
            input: vec![0; config.input_size],
            rng,
            config,
        };
        game.set_clock(now);
        for seat in seats {
            game.session.add_local_player(*seat).expect("it is free");
        }
        game
    }

    /// How far it is in the latest match: the frames stepped, and any before its snapshot.
    pub fn frames(&self) -> usize {
        self.played.frames()
    }

    /// One seat's input on each frame that it has stepped.
    pub fn inputs_of(&self, player: Player) -> Vec<&[u8]> {
        let size = self.config.input_size;
        let row = size * self.config.player_count as usize;
        let input = |frame| &self.played.inputs[frame * row + player as usize * size..][..size];
        (0..self.played.seated.len()).map(input).collect()
    }

    /// A number that grows while its matches go on.
    pub(crate) fn progress(&self) -> (u32, usize) {
        let info = self.session.match_info().filter(|_| !self.steps);
        info.map_or((0, self.matches().map(|played| played.seated.len()).sum()), |it| {
            (it.number, it.frames as usize)
        })
    }

    /// Every match that it has stepped in, oldest first.
    pub fn matches(&self) -> impl Iterator<Item = &MatchLog> {
        self.earlier.iter().chain([&self.played]).filter(|played| !played.seated.is_empty())
    }

    /// Each match, with the number of frames on which the other games must agree.
    pub(crate) fn agreed(&self) -> impl Iterator<Item = (&MatchLog, usize)> {
        let current = self.session.seed() == Some(self.played.seed);
        let agreed = match self.session.end().filter(|_| current) {
            Some(end) => end.agreed_frames as usize,
            // Its newest inputs may never have got out.
            None if self.crashed && self.played.finished.is_none() && !self.seats.is_empty() => {
                self.frames().saturating_sub(
                    (framelock::MAX_DELAY_FRAMES + framelock::MAX_PREDICTION_FRAMES) as usize + 2,
                )
            }
            None => self.frames(),
        };
        let earlier = self.earlier.iter().map(|played| (played, played.frames()));
        earlier.chain([(&self.played, agreed.min(self.frames()))])
    }

    /// With a hub: the frame from which its seats are its own in this match, as far as it has been told.
    pub(crate) fn seated_on(&self, seed: u64) -> usize {
        let Some((_, entered_on)) = self.joined.filter(|(joined, _)| *joined == seed) else {
            return 0;
        };
        let own = self
            .joins
            .iter()
            .filter(|(of, peer, _)| *of == Some(seed) && self.seats.contains(peer));
        let skipped_to = self
            .matches()
            .map(|it| (it.seed, it.first))
            .find(|it| it.0 == seed && it.1 > entered_on);
        let joins = own.map(|(.., frame)| *frame as usize).filter(|frame| *frame >= entered_on);
        joins.chain(skipped_to.map(|(_, first)| first)).min().unwrap_or(usize::MAX)
    }

    /// Whether the game has polled this event.
    pub fn saw(&self, event: Event) -> bool {
        self.events.iter().any(|(_, seen)| *seen == event)
    }

    /// The machine sleeps for `span`, unless it does already: its clock stops, and it hears nothing.
    pub fn suspend(&mut self, now: Duration, span: Duration) {
        if !self.asleep.contains(&now) {
            self.slept += self.asleep.end - self.asleep.start;
            self.asleep = now..now + span;
            self.next_loop_at = self.next_loop_at.max(now) + span;
            self.send_at = self.send_at.max(now) + span;
        }
    }

    /// Whether its process runs.
    pub(crate) fn is_up(&self, now: Duration) -> bool {
        !self.crashed && !self.asleep.contains(&now)
    }

    /// Sets the session's clock to this game's reading of `now`.
    pub fn set_clock(&self, now: Duration) {
        let this_sleep = now.clamp(self.asleep.start, self.asleep.end) - self.asleep.start;
        let age = now - self.started_at - self.slept - this_sleep;
        let elapsed = if self.clock_rate == 1.0 { age } else { age.mul_f64(self.clock_rate) };
        self.session.set_time(self.clock_origin + elapsed).expect("time moves forwards");
    }

    /// When a span on this game's clock will have passed; always a little after `now`.
    pub(crate) fn after(&self, now: Duration, span: Duration) -> Duration {
        now + span.div_f64(self.clock_rate).max(Duration::from_micros(1))
    }

    /// Runs the loop once if it is time to, or if the game is waiting and `woken` by a datagram.
    pub(crate) fn run(&mut self, now: Duration, woken: bool) {
        if now < self.busy_until {
            self.next_loop_at = self.next_loop_at.max(self.busy_until);
            return;
        }
        if now < self.next_loop_at && !(woken && matches!(self.loop_timing, LoopTiming::Library)) {
            return;
        }
        if self.config.transport == Transport::Udp && self.session.state() == State::Created {
            // It is in its menu, where it may be searching.
            self.poll_events(now);
            self.next_loop_at = now + crate::ms(16);
            return;
        }
        if self.config.follow_host {
            let Stats { player_count, tick_rate, delay_mode, .. } = self.session.stats();
            let ours = &mut self.config;
            ours.player_count = player_count;
            ours.tick_rate = tick_rate;
            ours.delay_mode = delay_mode;
        }
        while let Some(seat) = self.session.local_player(self.seats.len() as u32) {
            self.seats.push(seat);
            self.pads.push(Pad::new(self.rng.u64(..)));
        }
        while let Some(got) = self.session.poll_message(&mut self.buffer).expect("it fits") {
            self.messages.push((got.from, self.buffer[..got.size].to_vec()));
        }
        if !self.steps {
            self.session.poll_remote_input();
            self.poll_events(now);
            self.next_loop_at = now + crate::ms(16);
            return;
        }
        let mut frames = 0;
        if self.config.pacing == Pacing::Game {
            frames += usize::from(self.tick(now));
        } else {
            while frames < self.most_ticks
                && self.session.time_until_tick().is_zero()
                && self.tick(now)
            {
                frames += 1;
            }
            if self.config.pacing == Pacing::Subframe && self.session.time_until_input().is_zero() {
                self.push(now);
            }
        }
        self.catch_up(now);
        self.loops_by_frames[frames.min(2)] += 1;
        self.poll_events(now);
        self.schedule(now);
    }

    fn poll_events(&mut self, now: Duration) {
        while let Some(event) = self.session.poll_event() {
            self.events.push((now, event));
            match event {
                Event::MatchFinished(frames) => {
                    self.played.finished = Some(frames);
                    self.played.result =
                        self.session.match_info().filter(|it| it.seed == self.played.seed);
                }
                Event::PeerJoined { peer, frame, .. } => {
                    let seed = self.session.seed();
                    self.joins.push((seed, peer, frame));
                    // One that has nothing to catch up on is seated before its first push.
                    let is_own =
                        self.config.topology != Topology::Mesh && self.seats.contains(&peer);
                    if is_own && self.joined.map(|(of, _)| of) != seed {
                        self.joined = seed.map(|seed| (seed, frame as usize));
                    }
                }
                Event::PeerLeft { peer, reason, frame }
                    if frame > 0 && self.session.seed() == Some(self.played.seed) =>
                {
                    self.played.departures.push((peer, frame, reason));
                }
                _ => {}
            }
            if event == Event::NewTicket && self.saves_tickets {
                self.ticket = self.session.ticket().expect("it allows rejoining");
            }
        }
        if self.config.allow_speed && self.config.pacing == Pacing::Game {
            self.speed = f64::from(self.session.stats().speed_percent) / 100.0;
        }
    }

    /// A joiner catches up all the way, and a spectator if it is far behind.
    fn catch_up(&mut self, now: Duration) {
        let steps = if self.seats.is_empty() { usize::MAX } else { self.extra_steps };
        let mut idle_ticks = 0;
        for _ in 0..steps {
            if !self.session.is_behind() || now < self.busy_until {
                break;
            }
            idle_ticks = if self.tick(now) { 0 } else { idle_ticks + 1 };
            assert!(idle_ticks < 4, "a game that ticks while it is behind would spin");
        }
    }

    fn schedule(&mut self, now: Duration) {
        self.next_loop_at = match self.loop_timing {
            LoopTiming::Timer { hz, jitter } => {
                let on_time = self.next_loop_at.saturating_sub(self.lateness);
                self.lateness = jitter.mul_f64(self.rng.f64());
                self.after(on_time, Duration::from_secs_f64(1.0 / (hz * self.speed)))
                    + self.lateness
            }
            LoopTiming::Library if self.session.is_stalled() => now + crate::ms(16),
            LoopTiming::Library => {
                self.after(now, self.session.time_until_tick().min(self.session.time_until_input()))
            }
        };
    }

    fn push(&mut self, now: Duration) {
        let number = self.session.match_info().map_or(0, |info| info.number);
        if std::mem::replace(&mut self.stored_in, number) != number {
            self.stored.clear();
            self.stored_on.clear();
            self.tapped = 0;
        }
        if self.config.topology != Topology::Mesh
            && self.stored.is_empty()
            && self.session.stats().joining
        {
            self.joined = self.session.match_info().map(|info| (info.seed, info.frames as usize));
        }
        let mut pushed = Push::NotReady;
        // The first seat comes last, so that `input` and `pushed` are left as its own.
        for (seat, pad) in self.seats.iter().zip(&mut self.pads).rev() {
            // A noisy game builds only the input that will be stored.
            let asks_first = self.noisy && !self.holds_input;
            if asks_first && !self.session.wants_input(*seat) {
                pushed = Push::Ignored;
                continue;
            }
            if self.noisy {
                self.rng.fill(&mut self.input);
            } else if self.holds_input {
                // It was last used for a frame's input, which may show a tap.
                self.input.fill(0);
            }
            pad.read(now, &mut self.input);
            if self.holds_input {
                self.session.set_held_input(*seat, &self.input).expect("a valid input");
            } else {
                pushed = self.session.push_local_input(*seat, &self.input).expect("a valid push");
                assert!(!asks_first || pushed == Push::Stored, "it wanted the input");
            }
        }
        if self.holds_input {
            self.tap_now_and_then();
            pushed = self.session.push_held_input().expect("a valid push");
        }
        if pushed == Push::Stored {
            self.record_stored();
        }
    }

    fn tap_now_and_then(&mut self) {
        if self.tapped != 0 && self.session.stats().joining {
            // Taps from before a guest was skipped ahead are forgotten.
            self.tapped = 0;
        }
        if self.input.len() > 2
            && !self.stored.is_empty()
            && self.rng.u8(..16) == 0
            && !self.session.stats().joining
        {
            let mut bits = vec![0; self.input.len()];
            bits[2] = 1 << self.rng.u8(..8);
            self.session.tap_input(self.seats[0], &bits).expect("a valid tap");
            self.tapped |= bits[2];
        }
    }

    fn record_stored(&mut self) {
        if self.tapped != 0 {
            self.input[2] |= std::mem::take(&mut self.tapped);
        }
        if self.stored.last() != Some(&self.input) {
            self.stored.push(self.input.clone());
            self.stored_on.push(self.session.stats().frames as usize);
        }
    }

    fn tick(&mut self, now: Duration) -> bool {
        // A spectator may pass from one match to the next within one loop iteration.
        if self.seats.is_empty() {
            self.poll_events(now);
        }
        self.push(now);
        self.session.poll_remote_input();
        let has_frame = if self.config.prediction_frames > 0 {
            self.predict(now)
        } else {
            self.step_and_show(now)
        };
        if has_frame && !self.load_time.is_zero() {
            self.busy_until = now + std::mem::take(&mut self.load_time);
        }
        has_frame
    }

    fn step_and_show(&mut self, now: Duration) -> bool {
        let has_stepped = self.step();
        if has_stepped {
            let row = self.config.input_size * self.config.player_count as usize;
            let inputs = self.played.inputs[self.played.inputs.len() - row..].to_vec();
            self.record_shown_frame(now, &inputs);
        }
        has_stepped
    }

    fn predict(&mut self, now: Duration) -> bool {
        let predict = self.session.predict_frame().expect("a valid prediction");
        self.stalled_ticks += u32::from(predict == Predict::Stalled);
        self.fetch_snapshot();
        if self.snapshot.is_some() && matches!(predict, Predict::Frame(_)) {
            self.predicted.clear();
        }
        if let Predict::Frame(prediction) | Predict::Halted(prediction) = predict {
            self.predicted.decays = self.decays_predictions;
            let newest = self.predicted.apply(&self.session, &self.config, prediction).cloned();
            if let Some(newest) = newest.filter(|_| predict == Predict::Frame(prediction)) {
                self.record_shown_frame(now, &newest.inputs);
                self.lag_stats
                    .record_rollback(self.period() * (prediction.frame - prediction.first_changed));
            }
        }
        while self.step() {
            let frame = self.frames() as u32 - 1;
            let row = self.config.input_size * self.config.player_count as usize;
            let MatchLog { seated, inputs, commands, .. } = &self.played;
            let commands = commands[commands.len() - self.commands_on(frame) as usize..].iter();
            let confirmed = FrameContents {
                seated: seated[seated.len() - 1],
                inputs: inputs[inputs.len() - row..].to_vec(),
                commands: commands.map(|(_, from, bytes)| (*from, bytes.clone())).collect(),
                ages: if self.predicted.decays {
                    self.input_ages(frame).collect()
                } else {
                    Vec::new()
                },
            };
            self.predicted.confirm(frame, &confirmed);
        }
        let is_playing = self.session.state() == State::Running;
        assert!(!is_playing || self.predicted.len() <= self.config.prediction_frames as usize);
        matches!(predict, Predict::Frame(_))
    }

    fn fetch_snapshot(&mut self) {
        if self.config.snapshots
            && let Some(snapshot) = self.session.snapshot()
        {
            self.snapshots_fetched += u32::from(self.snapshot.replace(snapshot).is_none());
        }
    }

    fn period(&self) -> Duration {
        crate::secs(self.config.tick_rate.denominator.into()) / self.config.tick_rate.numerator
    }

    /// The player sees a new frame, which has these inputs.
    fn record_shown_frame(&mut self, now: Duration, inputs: &[u8]) {
        self.lag_stats.record_step(now, self.period(), self.session.stats().delay);
        let size = self.config.input_size;
        for (seat, pad) in self.seats.iter().zip(&mut self.pads) {
            while let Some(made) = pad.next_shown_by(&inputs[*seat as usize * size..][..size]) {
                self.lag_stats.record_change(made, now);
            }
        }
    }

    fn step(&mut self) -> bool {
        let step = self.session.step_frame().expect("a valid step");
        self.stalled_ticks += u32::from(step == Step::Stalled);
        self.fetch_snapshot();
        if let Step::Frame(frame) = step {
            self.update(frame);
        }
        if self.config.snapshots && self.gives_snapshots && self.session.wants_snapshot() {
            let snapshot = snapshot_of(self.state, self.snapshot_size);
            self.session.give_snapshot(&snapshot).expect("it is wanted");
        }
        matches!(step, Step::Frame(_))
    }

    fn begin_match(&mut self, seed: u64, first: usize) {
        let seats = (0..self.config.player_count).flat_map(|seat| self.session.player_data(seat));
        let data: Vec<_> = [self.session.match_data()].into_iter().chain(seats).collect();
        assert!(!data.contains(&Data::NotReady), "all data is whole before the first frame");
        let played = MatchLog { seed, data, first, ..MatchLog::default() };
        let last = std::mem::replace(&mut self.played, played);
        if !last.seated.is_empty() {
            self.earlier.push(last);
        }
        self.state = seed;
        self.corrupted_from = None;
    }

    fn update(&mut self, frame: u32) {
        let snapshot = self.snapshot.take();
        // A hub skips a game that cannot keep up ahead, and its log then begins anew.
        let is_skipped = self.config.topology != Topology::Mesh && frame as usize > self.frames();
        if frame == 0
            || snapshot.is_some() && (is_skipped || self.session.seed() != Some(self.played.seed))
        {
            let seed = self.session.seed().expect("a running match has a seed");
            self.begin_match(seed, frame as usize);
        }
        assert_eq!(frame as usize, self.frames(), "frames count up from 0, or from a snapshot");
        if let Some(snapshot) = snapshot {
            self.state = u64::from_le_bytes(*snapshot.first_chunk().expect("it holds a state"));
            assert!(*snapshot == snapshot_of(self.state, snapshot.len()), "the snapshot is whole");
            self.played.loads.push(frame);
        }
        self.record();
        while let Some(got) =
            self.session.frame_command(self.commands_on(frame), &mut self.buffer).expect("it fits")
        {
            self.played.commands.push((frame, got.from, self.buffer[..got.size].to_vec()));
        }
        let corrupt_from = self.corrupt_from.filter(|from| self.frames() > *from);
        if corrupt_from.is_some() && corrupt_from != self.corrupted_from {
            self.corrupted_from = corrupt_from;
            self.state ^= 0x5bd1_e995_9e37_79b9;
        }
        self.played.may_desync |= self.corrupt_from.is_some();
        self.played.states.push(self.state);
        if self.gives_checksums {
            self.session.set_checksum(self.state).expect("one per frame");
        }
        if let Some(SteadyCommands { size, per_second }) = self.steady_commands
            && self.period().as_secs_f64() * f64::from(per_second) > self.rng.f64()
        {
            let command = crate::noise(self.rng.u64(..), size);
            self.send_command(command);
        }
        if self.match_length == Some(self.frames()) && !self.seats.is_empty() {
            self.session.finish_match(frame).expect("it is the frame just stepped");
        }
    }

    /// Sends a command from its first seat, unless there is no match or no room for it.
    pub fn send_command(&mut self, command: Vec<u8>) {
        if let (Some(seat), Some(seed)) = (self.seats.first(), self.session.seed())
            && self.session.send_command(*seat, &command).expect("the seat is local")
                == Sent::Queued
        {
            self.sent_commands.push((seed, command));
        }
    }

    fn commands_on(&self, frame: u32) -> u32 {
        self.played.commands.iter().rev().take_while(|command| command.0 == frame).count() as u32
    }

    fn record(&mut self) {
        let mut seated = 0;
        for player in 0..self.config.player_count {
            let present = self.session.frame_input(player, &mut self.input).expect("a valid seat");
            seated |= u32::from(present) << player;
            self.played.inputs.extend(&self.input);
            self.state = self
                .input
                .iter()
                .fold(self.state, |state, byte| state.wrapping_mul(31) ^ u64::from(*byte))
                >> 1;
        }
        self.played.seated.push(seated);
        let stand_ins =
            self.input_ages(self.frames() as u32 - 1).map(|(player, _)| 1 << player).sum();
        self.played.stand_ins.push(stand_ins);
    }

    /// The players that have a stand-in on the frame just stepped, each with its age.
    fn input_ages(&self, frame: u32) -> impl Iterator<Item = (Player, u32)> {
        let age = move |player| {
            Some((player, self.session.input_age(frame, player).expect("it was just stepped")?))
        };
        let players =
            if self.config.topology == Topology::Mesh { 0 } else { self.config.player_count };
        (0..players).filter_map(age).filter(|(_, age)| *age > 0)
    }
}
