//! The session, without IO: it is given the time, datagrams and a seed, and gives back datagrams and
//! a deadline. `Core` checks the game's calls, and hands them to a player or a viewer.

mod audience;
mod bans;
mod base;
mod booth;
mod catch_up;
mod comeback;
mod complaints;
mod contacts;
mod depot;
mod door;
mod events;
pub mod fetcher;
mod gameplay;
mod halt;
mod mail;
pub mod mesh;
mod outlook;
pub mod outreach;
mod parting;
mod party;
mod phase;
mod player;
mod recovery;
mod reel;
mod repair;
mod results;
mod role;
mod send_errors;
mod snapshots;
mod source;
mod tap;
mod timers;
mod usher;
mod vetting;
mod viewer;

use std::net::SocketAddr;
use std::sync::Arc;

use base::Base;
pub use door::Seating;
use outlook::Outlook;
pub use outreach::Entrance;
use player::Player;
pub use results::{Push, Received, Sent, Step};
use role::{Role, either};
use viewer::Viewer;

use crate::api::config::{self, Config, within};
use crate::api::error::{Cause, Error};
use crate::api::event::{End, Event, RecordingStop, State};
use crate::api::stats::{MatchInfo, PlayerStats, Stats};
use crate::common::entropy::Entropy;
use crate::common::ids::{Frame, Seat, Seats, SmallId};
use crate::common::units::{
    Delay, MAX_COMMAND_SIZE, MAX_DELAY_FRAMES, MAX_INPUT_SIZE, MAX_MESSAGE_SIZE, MAX_PLAYERS,
    MAX_SPEED_PERCENT, MIN_SPEED_PERCENT, Micros, Speed, Time,
};
use crate::format::blob::{Blob, Slot};
use crate::format::replay::{Recorder, Replay};
use crate::format::wire::Route;
use crate::lockstep::data::Data;
use crate::lockstep::delay::{DelayRequests, Pacer};
use crate::lockstep::history::MatchRecord;
use crate::lockstep::input::Sampler;
use crate::lockstep::prediction::{self, Predict, Predictor};
use crate::lockstep::timeline::Timeline;
use crate::net::discovery::Discovery;
use crate::net::discovery::system::SystemRequest;
use crate::net::endpoint::{Incoming, OpenBuffer};
use crate::session::mesh::logs::MatchLogs;

/// What a session with no seats of its own comes for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Visit {
    /// This many open seats.
    Join(u32),
    /// Those of its ticket.
    Return,
    Watch,
}

pub struct Core {
    role: Role,
    outlook: Outlook,
    discovery: Option<Box<Discovery>>,
    /// What a datagram says borrows from this while the role acts on it.
    opened: Box<OpenBuffer>,
    /// And from this, if it came through a room's server.
    signal: Box<[u8; crate::format::wire::room::MAX_SIZE]>,
}

impl Core {
    /// `config` must be valid.
    pub fn new(config: &Config, entropy: Entropy) -> Self {
        let config = Config { tick_rate: config.tick_rate.reduced(), ..config.clone() };
        let record = MatchRecord::new(&config);
        let player = Player::new(Base::new(config, record, entropy));
        Self {
            role: Role::Player(Box::new(player)),
            outlook: Outlook::Plain,
            discovery: None,
            opened: Box::new([[0; _]; _]),
            signal: Box::new([0; _]),
        }
    }

    pub fn config(&self) -> &Config {
        &self.base().config
    }

    pub fn state(&self) -> State {
        self.role.state()
    }

    pub fn ending(&self) -> Option<End> {
        either!(&self.role, it => it.ending())
    }

    pub fn local_seats(&self) -> Seats {
        self.player().map_or(Seats::NONE, |player| player.party().door().local())
    }

    pub fn add_player(&mut self, player: u32, seating: Seating) -> Result<Seat, Error> {
        let seat = self.seat(player)?;
        match self.player_mut().filter(|player| player.state() == State::Created) {
            Some(player) => player.add_player(seat, seating).map(|()| seat),
            None => Err(Error::state("the session has connected; add players before that")),
        }
    }

    pub fn check_connect(&self, visit: Option<Visit>, entrance: &Entrance) -> Result<(), Error> {
        let Some(player) = self.player().filter(|player| player.state() == State::Created) else {
            return Err(Error::state("the session has connected before; create a new one"));
        };
        entrance.check(self.config(), player.party().door().is_host())?;
        match visit {
            _ if self.config().check_prediction && !player.party().door().is_offline() => {
                Err(Error::state("check_prediction is for one machine; add every player as local"))
            }
            _ if player.party().depot().has_match_data() && !player.party().door().is_host() => {
                Err(Error::state("only the host gives match data; remove it, with a size of 0"))
            }
            Some(Visit::Join(seats))
                if seats > 0 && player.party().depot().has_data_beyond(seats) =>
            {
                Err(Error::state(
                    "there is player data for more seats than that; its index counts this machine's \
                     seats from 0, and a size of 0 removes it",
                ))
            }
            None => player.party().door().check_complete(),
            Some(Visit::Join(seats)) => player.party().door().check_visit(Some(seats)),
            Some(Visit::Watch | Visit::Return) => player.party().door().check_visit(None),
        }
    }

    /// `check_connect` must have passed. Remote seats that are not then dialled wait for a call.
    pub fn connect(&mut self, now: Time, visit: Option<Visit>, entrance: Entrance) {
        let player = self.player_mut().expect("a viewer has connected before");
        match visit {
            None => player.connect(now, 0),
            Some(Visit::Return) => {
                let Entrance::Ticket(ticket) = entrance else {
                    unreachable!("a return takes a ticket")
                };
                player.come_back(now, &ticket);
            }
            Some(Visit::Join(seats)) => player.connect(now, seats as u8),
            Some(Visit::Watch) => {
                self.role = Role::Viewer(Box::new(Viewer::spectate(now, player.base.for_viewer())));
            }
        }
        if entrance.needs_discovery(self.config()) {
            self.discovery_mut();
        }
        if let Some(discovery) = &mut self.discovery {
            outreach::begin(now, entrance, discovery, &mut self.role);
        }
    }

    pub fn discovery(&self) -> Option<&Discovery> {
        self.discovery.as_deref()
    }

    /// Creates it, if the game has had no use for it until now.
    pub fn discovery_mut(&mut self) -> &mut Discovery {
        let Base { config, entropy, .. } = self.role.base_mut();
        self.discovery.get_or_insert_with(|| Box::new(Discovery::new(config, entropy.fork())))
    }

    /// The next thing that only the operating system can tell.
    pub fn poll_system_request(&mut self) -> Option<SystemRequest> {
        self.discovery.as_mut()?.poll_system_request()
    }

    /// What has come of sending a datagram: nothing, or this error of the system's.
    pub fn handle_sent(&mut self, now: Time, to: SocketAddr, error: Option<i32>) {
        let Base { send_errors, events, .. } = self.base_mut();
        events.push_any(send_errors.handle(now, to, error));
    }

    /// The session is about to be dropped, so servers are told at once.
    pub fn hang_up(&mut self, now: Time) {
        self.discovery.iter_mut().for_each(|discovery| discovery.close(now));
    }

    pub fn play_back(&mut self, now: Time, replay: &Replay) {
        let base = self.base_mut().for_viewer();
        self.role = Role::Viewer(Box::new(Viewer::play_back(now, base, replay)));
    }

    pub fn seek(&mut self, now: Time, frame: u32) -> Result<(), Error> {
        let Role::Viewer(viewer) = &mut self.role else { return Err(viewer::only_a_replay()) };
        if viewer.seek(now, Frame(frame))? {
            self.outlook.take_back();
        }
        Ok(())
    }

    /// Dials the peer that holds `seats`. With no routes, it waits to be given some.
    pub fn dial(&mut self, now: Time, seats: Seats, routes: Vec<Route>) {
        either!(&mut self.role, it => it.dial(now, seats, routes));
    }

    pub fn handle_unknown_host(&mut self, now: Time, seats: Seats) {
        match &mut self.role {
            Role::Player(player) => player.handle_unknown_host(now, seats),
            Role::Viewer(viewer) => viewer.handle_unknown_host(now),
        }
    }

    pub fn allow_empty_seats(&mut self, now: Time) -> Result<(), Error> {
        self.host().map(|host| host.allow_empty_seats(now))
    }

    pub fn kick(&mut self, now: Time, player: u32) -> Result<(), Error> {
        let seat = self.seat(player)?;
        self.host()?.kick(now, seat)
    }

    pub fn set_ready(&mut self, now: Time, ready: bool) {
        self.player_mut().into_iter().for_each(|player| player.set_ready(now, ready));
    }

    pub fn set_match_data(&mut self, now: Time, blob: Blob) -> Result<(), Error> {
        // Until it has seats, a session may yet become the host.
        let is_undecided = self.state() == State::Created
            && (self.local_seats().is_empty() || blob.bytes().is_empty());
        let player = if is_undecided { self.player_mut() } else { self.host().ok() };
        player.ok_or_else(door::only_the_host)?.give_data(now, None, blob)
    }

    pub fn set_local_player_data(
        &mut self,
        now: Time,
        index: u32,
        blob: Blob,
    ) -> Result<(), Error> {
        let seats = match self.player().map_or(0, |it| it.party().door().seat_count()) {
            0 if self.may_yet_follow() => MAX_PLAYERS,
            0 => self.config().player_count,
            seats => seats,
        };
        within("the index among this machine's own seats", index, 0, seats - 1)?;
        let no_seat = || Error::state("a spectator or a replay has no seat to give data for");
        self.player_mut().ok_or_else(no_seat)?.give_data(now, Some(index as usize), blob)
    }

    pub fn match_data(&self) -> Data {
        self.data(Slot::Match)
    }

    pub fn player_data(&self, player: u32) -> Result<Data, Error> {
        self.seat(player).map(|seat| self.data(Slot::Seat(seat)))
    }

    pub fn set_delay(&mut self, now: Time, frames: u32) -> Result<(), Error> {
        within("the delay in frames", frames, 0, MAX_DELAY_FRAMES)?;
        self.change_delay(now, |delay_requests| delay_requests.set_delay(Delay::frames(frames)));
        Ok(())
    }

    pub fn set_delay_bounds(&mut self, now: Time, min: u32, max: u32) -> Result<(), Error> {
        config::validate_delay_bounds(min, max)?;
        self.change_delay(now, |it| it.set_bounds(Delay::frames(min), Delay::frames(max)));
        Ok(())
    }

    pub fn hold_delay(&mut self, now: Time, hold: bool) {
        self.change_delay(now, |delay_requests| delay_requests.hold(hold));
    }

    pub fn set_analog_mask(&mut self, mask: &[u8]) -> Result<(), Error> {
        self.set_mask(mask, Sampler::set_analog_mask)
    }

    pub fn set_latch_mask(&mut self, mask: &[u8]) -> Result<(), Error> {
        self.set_mask(mask, Sampler::set_latch_mask)
    }

    /// A session that is joining, watching or replaying can run the same loop as a player's.
    pub fn push(&mut self, now: Time, player: u32, input: &[u8]) -> Result<Push, Error> {
        if let Some(seat) = self.local_seat(player)? {
            self.check_size(input)?;
            if let Some(push) = self.player_mut().and_then(|player| player.push(now, seat, input)) {
                return Ok(push);
            }
        }
        self.push_idly()
    }

    pub fn set_held_input(&mut self, player: u32, input: &[u8]) -> Result<(), Error> {
        self.give_input(player, input, Sampler::hold)
    }

    pub fn tap_input(&mut self, player: u32, bits: &[u8]) -> Result<(), Error> {
        self.give_input(player, bits, Sampler::tap)
    }

    pub fn push_held(&mut self, now: Time) -> Result<Push, Error> {
        let (seats, mut pushed) = (self.local_seats(), None);
        let input = &mut [0; MAX_INPUT_SIZE][..self.config().input_size];
        if let Some(player) = self.player_mut() {
            for seat in seats.iter() {
                input.copy_from_slice(player.game_mut().sampler().held(seat));
                pushed = player.push(now, seat, input);
            }
        }
        pushed.map_or_else(|| self.push_idly(), Ok)
    }

    /// A push that no match takes.
    fn push_idly(&mut self) -> Result<Push, Error> {
        if self.local_seats().is_empty() && self.connected_state().is_ok() {
            self.player_mut().into_iter().for_each(|it| it.game_mut().note_seatless_push());
        }
        Ok(match (self.connected_state()?, &self.role) {
            (State::Leaving | State::Ended, _) => Push::Ended,
            (State::Running, Role::Viewer(_)) => Push::Ignored,
            _ => Push::NotReady,
        })
    }

    pub fn step(&mut self, now: Time) -> Result<Step, Error> {
        self.connected_state()?;
        self.base_mut().snapshots.begin_step()?;
        if self.config().prediction_frames == 0 {
            return self.advance(now);
        }
        let is_playing =
            self.player().is_some_and(|it| it.state() == State::Running && !it.is_catching_up());
        match (self.outlook, &mut self.role) {
            (Outlook::Plain, _) if is_playing => {
                Err(Error::state("prediction_frames is set; predict once a tick, before stepping"))
            }
            (Outlook::Plain, _) => self.advance(now),
            (Outlook::Predictor, Role::Player(player)) => Ok(player.step_sure(now)),
            _ => Ok(match self.outlook.take_back() {
                Some(frame) => Step::Frame(frame.0),
                None if self.ending().is_some() => Step::Ended,
                None => Step::NotReady,
            }),
        }
    }

    pub fn predict(&mut self, now: Time) -> Result<Predict, Error> {
        self.check_predicts()?;
        self.connected_state()?;
        self.outlook.check_returned()?;
        self.base_mut().snapshots.begin_step()?;
        let Some(player) = self.player_mut().filter(|player| !player.is_catching_up()) else {
            return self.advance(now).map(|step| self.outlook.lend(step));
        };
        let predict = player.predict(now)?;
        if let Predict::Frame(prediction) = predict {
            player.base.snapshots.handle_stepped(Frame(prediction.frame));
        }
        self.outlook = Outlook::Predictor;
        Ok(predict)
    }

    pub fn predicted_input(&self, frame: u32, player: u32) -> Result<Option<&[u8]>, Error> {
        let seat = self.seat(player)?;
        match self.predictor_of(Frame(frame))? {
            Some((predictor, play)) => predictor.input(play, Frame(frame), seat),
            None => self.frame_input(player),
        }
    }

    pub fn predicted_command(
        &self,
        frame: u32,
        index: u32,
        out: &mut [u8],
    ) -> Result<Option<Received>, Error> {
        let Some((predictor, play)) = self.predictor_of(Frame(frame))? else {
            return self.frame_command(index, out);
        };
        let command = predictor.command(play, Frame(frame), index as usize)?;
        command.map(|(from, parts)| Received::copy(from.into(), parts, out)).transpose()
    }

    pub fn set_predicted_checksum(&mut self, frame: u32, checksum: u32) -> Result<(), Error> {
        if self.predictor_of(Frame(frame))?.is_some() {
            let predictor = self.player_mut().and_then(|player| player.game_mut().predictor_mut());
            let event = predictor.map(|it| it.compare(Frame(frame), checksum)).transpose()?;
            self.base_mut().events.push_any(event.flatten());
        }
        Ok(())
    }

    pub fn set_prediction_frames(&mut self, frames: u32) -> Result<(), Error> {
        self.check_predicts()?;
        within(
            "the frames to predict, which may not exceed the config's,",
            frames,
            0,
            self.config().prediction_frames,
        )?;
        self.player_mut().into_iter().for_each(|player| player.game_mut().set_window(frames));
        Ok(())
    }

    fn check_predicts(&self) -> Result<(), Error> {
        let is_off =
            || Error::state("prediction is off; set prediction_frames in the config, or just step");
        (self.config().prediction_frames > 0).then_some(()).ok_or_else(is_off)
    }

    /// What has this frame. `None` if that is the frame that was lent.
    fn predictor_of(&self, frame: Frame) -> Result<Option<(&Predictor, &MatchLogs)>, Error> {
        self.check_predicts()?;
        match self.outlook.told() {
            Some(told) => prediction::check_within(frame, told).map(|()| None),
            None => Ok(self
                .player()
                .map(Player::game)
                .and_then(|it| Some((it.predictor()?, it.play())))),
        }
    }

    /// Takes the next frame, once all of it is here and it is due.
    fn advance(&mut self, now: Time) -> Result<Step, Error> {
        let step = match &mut self.role {
            Role::Player(player) => player.step(now)?,
            Role::Viewer(viewer) => viewer.step(now),
        };
        if let Step::Frame(frame) = step {
            self.base_mut().snapshots.handle_stepped(Frame(frame));
        }
        Ok(step)
    }

    /// Whether the game is to give its state after the frame that was last stepped.
    pub fn wants_snapshot(&mut self, now: Time) -> bool {
        let Base { config, record, snapshots, .. } = self.base();
        let Some(frame) = self.timeline().stepped().filter(|_| config.snapshots) else {
            return false;
        };
        // The game has yet to step a frame that is lent.
        if matches!(self.outlook, Outlook::Lent(_)) {
            return false;
        }
        let has_use = record.wants_snapshot(now, frame + 1)
            || self.player().is_some_and(|it| it.owes_state(frame));
        let is_wanted = has_use && snapshots.given(frame).is_none() && !self.is_state_stale();
        if is_wanted {
            self.base_mut().snapshots.ask(frame);
        }
        is_wanted
    }

    pub fn give_snapshot(&mut self, now: Time, snapshot: Blob) -> Result<(), Error> {
        if !self.config().snapshots {
            return Err(Error::state(
                "this session takes no snapshots; set snapshots in its config",
            ));
        }
        let frame = self.stepped_frame()?;
        // The use for it may have passed since the game was told, which is no mistake of the game's.
        if !self.base().snapshots.was_asked(frame) && !self.wants_snapshot(now) {
            return Err(Error::state(
                "no snapshot is wanted; give one only when wants_snapshot says so",
            ));
        }
        let key_frame = self.timeline().key_frame(snapshot.clone());
        let is_stale = self.is_state_stale();
        let Base { record, snapshots, data, .. } = self.base_mut();
        if !is_stale {
            record.mark(now, &key_frame, data.blobs());
        }
        snapshots.give(frame, snapshot.clone());
        self.player_mut().into_iter().for_each(|player| player.handle_snapshot(now, &snapshot));
        Ok(())
    }

    /// Whether the game's state is about to be replaced, and so of use to nobody.
    fn is_state_stale(&self) -> bool {
        self.base().snapshots.is_state_stale()
            || self.player().is_some_and(|it| it.game().awaits_state())
    }

    /// The state to load before applying the frame just stepped, if it fits in `capacity` bytes.
    pub fn snapshot(&mut self, capacity: usize) -> Result<Option<Arc<Vec<u8>>>, Error> {
        self.base_mut().snapshots.fetch(capacity)
    }

    pub fn frame_input(&self, player: u32) -> Result<Option<&[u8]>, Error> {
        let seat = self.seat(player)?;
        self.stepped_frame().map(|_| self.timeline().input(seat))
    }

    pub fn frame_command(&self, index: u32, out: &mut [u8]) -> Result<Option<Received>, Error> {
        self.stepped_frame()?;
        let command = match &self.role {
            Role::Player(player) => player.command(index as usize),
            Role::Viewer(viewer) => viewer.commands().nth(index as usize),
        };
        command.map(|(from, parts)| Received::copy(from.into(), parts, out)).transpose()
    }

    pub fn send_command(&mut self, player: u32, command: &[u8]) -> Result<Sent, Error> {
        within("a command's size", command.len() as f64, 0, MAX_COMMAND_SIZE as u32)?;
        let (seat, is_over) = (self.local_seat(player)?, self.ending().is_some());
        Ok(match &mut self.role {
            _ if is_over => Sent::Ended,
            Role::Viewer(_) => Sent::Ignored,
            Role::Player(it) => {
                seat.and_then(|seat| it.send_command(seat, command)).unwrap_or(Sent::NotReady)
            }
        })
    }

    pub fn set_checksum(&mut self, now: Time, checksum: u32) -> Result<(), Error> {
        let frame = self.stepped_frame()?;
        if self.config().check_prediction {
            // The sure state is one more run of the frame, unless the window has moved on.
            let _ = self.set_predicted_checksum(frame.0, checksum);
        }
        let is_first = match &mut self.role {
            Role::Player(player) => player.set_checksum(now, frame, checksum),
            Role::Viewer(viewer) => viewer.set_checksum(frame, checksum),
        };
        let twice = || Error::state("this frame has a checksum already; give one per frame");
        is_first.then_some(()).ok_or_else(twice)
    }

    /// A viewer runs the players' loop, and its record has the finish already.
    pub fn finish_match(&mut self, now: Time, last_frame: u32) -> Result<(), Error> {
        self.player_mut().map_or(Ok(()), |player| player.finish_match(now, Frame(last_frame)))
    }

    pub fn set_paused(&mut self, now: Time, paused: bool) -> Result<Sent, Error> {
        self.player_mut().map_or(Ok(Sent::Ignored), |player| player.set_paused(now, paused))
    }

    pub fn set_speed(&mut self, percent: u32) -> Result<Sent, Error> {
        within("the speed in percent", percent, MIN_SPEED_PERCENT, MAX_SPEED_PERCENT)?;
        let speed = Speed::new(percent).expect("it is in range");
        self.player_mut().map_or(Ok(Sent::Ignored), |player| player.set_speed(speed))
    }

    /// It counts as fetched only if it fits in `capacity`.
    pub fn fetch_ticket(&mut self, now: Time, capacity: usize) -> Result<Option<Vec<u8>>, Error> {
        if !self.config().allow_rejoin {
            return Err(outreach::needs_rejoin());
        }
        let Some(player) = self.player_mut() else { return Ok(None) };
        let Some(ticket) = player.party().ticket().map(|it| it.write(&mut [0; _]).to_vec()) else {
            return Ok(None);
        };
        if ticket.len() > capacity {
            return Err(Error(Cause::BufferTooSmall { capacity, needed: ticket.len() }));
        }
        player.handle_ticket_fetched(now);
        Ok(Some(ticket))
    }

    pub fn send_message(&mut self, now: Time, message: &[u8]) -> Result<Sent, Error> {
        within("a message's size", message.len() as f64, 0, MAX_MESSAGE_SIZE as u32)?;
        let is_over = self.ending().is_some();
        Ok(match &mut self.role {
            _ if is_over => Sent::Ended,
            Role::Player(player) => player.send_message(now, message),
            Role::Viewer(_) => Sent::NotReady,
        })
    }

    pub fn poll_message(&mut self, now: Time, out: &mut [u8]) -> Result<Option<Received>, Error> {
        self.player_mut().map_or(Ok(None), |player| player.poll_message(now, out))
    }

    pub fn is_stalled(&self) -> bool {
        either!(&self.role, it => it.is_stalled())
    }

    pub fn is_behind(&self) -> bool {
        either!(&self.role, it => it.is_behind())
    }

    pub fn time_until_tick(&mut self, now: Time) -> Micros {
        match &mut self.role {
            Role::Player(player) => player.game_mut().time_until_tick(now),
            Role::Viewer(viewer) => viewer.pacer.look(now),
        }
    }

    pub fn time_until_input(&mut self, now: Time) -> Micros {
        match &mut self.role {
            Role::Player(player) => player.game_mut().time_until_input(now),
            Role::Viewer(viewer) => viewer.pacer.look(now),
        }
    }

    pub fn tick_fraction(&self, now: Time) -> f32 {
        self.pacer().fraction(now)
    }

    pub fn tick_scale(&self) -> f32 {
        self.pacer().scale(self.config().tick_rate)
    }

    fn pacer(&self) -> &Pacer {
        match &self.role {
            Role::Player(player) => player.game().pacer(),
            Role::Viewer(viewer) => &viewer.pacer,
        }
    }

    /// When the game next has something to do, unless a datagram changes that.
    pub fn game_deadline(&mut self, now: Time) -> Time {
        either!(&mut self.role, it => it.game_deadline(now))
    }

    pub fn match_info(&self) -> Option<MatchInfo> {
        match &self.role {
            Role::Player(player) => player.match_info(),
            Role::Viewer(viewer) => viewer.info(),
        }
    }

    pub fn stats(&self, now: Time) -> Stats {
        let (base, frames) = (self.base(), self.timeline().gate.next().0);
        let mut stats =
            Stats { frames, dropped_events: base.events.dropped(), ..base.endpoint.traffic() };
        let Config { player_count, tick_rate, delay_mode, .. } = base.config;
        let nat =
            base.endpoint.own_candidates().map(|candidates| candidates.nat).unwrap_or_default();
        stats = Stats { player_count, tick_rate, delay_mode, nat, ..stats };
        stats.excess_frames = frames - self.timeline().length();
        stats.speed_percent = self.timeline().speed().percent().into();
        stats.match_data_size = base.data.wanted(Slot::Match).size.into();
        match &self.role {
            Role::Player(player) => player.describe(now, &mut stats),
            Role::Viewer(viewer) => viewer.describe(&mut stats),
        }
        stats
    }

    pub fn player_stats(&self, now: Time, player: u32) -> Result<PlayerStats, Error> {
        let seat = self.seat(player)?;
        let mut stats = PlayerStats { player, ..PlayerStats::default() };
        match &self.role {
            Role::Player(player) => player.describe_seat(now, seat, &mut stats),
            Role::Viewer(viewer) => viewer.describe_seat(seat, &mut stats),
        }
        Ok(stats)
    }

    pub fn poll_event(&mut self) -> Option<Event> {
        self.base_mut().events.pop()
    }

    pub fn check_start_recording(&mut self) -> Result<(), Error> {
        if self.ending().is_some() {
            return Err(Error::state("the session is over; record in a new one"));
        } else if self.may_yet_follow() {
            return Err(Error::state("with follow_host, start recording once connected"));
        }
        let Base { record, events, .. } = self.base_mut();
        events.push_any(record.close());
        record.check_start_recording()
    }

    pub fn start_recording(&mut self, recorder: Recorder) {
        let Base { record, events, data, .. } = self.base_mut();
        events.push_any(record.start_recording(recorder, data.blobs()));
    }

    /// Tells the recorder what has been agreed and verified since the timers last ran.
    pub fn update_recording(&mut self, now: Time) {
        match &mut self.role {
            Role::Player(player) => player.update_record(now),
            // Players send spectators only what they have agreed on.
            Role::Viewer(viewer) => viewer.base.record.confirm(now, Frame::NEVER),
        }
    }

    pub fn stop_recording(&mut self, now: Time) {
        self.update_recording(now);
        let frames = match &mut self.role {
            Role::Player(player) => player.frames_to_record(now),
            Role::Viewer(viewer) => viewer.timeline().length(),
        };
        let ending = self.ending().map(|end| end.ending());
        let Base { record, events, .. } = self.base_mut();
        events.push_any(record.stop_recording_at(frames, ending));
    }

    /// The recording's file could not be written.
    pub fn fail_recording(&mut self) {
        let Base { record, events, .. } = self.base_mut();
        let why = RecordingStop::WriteFailed;
        events.push(record.stop_recording(why).unwrap_or(Event::RecordingStopped(why)));
    }

    /// Whether the others' next datagrams may yet settle how the match has ended.
    pub fn awaits_result(&self) -> bool {
        self.player().is_some_and(Player::awaits_result)
    }

    pub fn is_recording(&mut self) -> bool {
        self.base_mut().record.is_recording()
    }

    /// Whether spectators have yet to get the end of the history.
    pub fn owes_spectators(&self) -> bool {
        self.player().is_some_and(Player::owes_spectators)
    }

    pub fn recorder(&mut self) -> Option<&mut Recorder> {
        self.base_mut().record.recorder()
    }

    /// `age` is how long ago the datagram reached this machine, if that is known.
    pub fn handle_datagram(
        &mut self,
        now: Time,
        route: &Route,
        datagram: &[u8],
        age: Option<Micros>,
    ) {
        let passed_on = match (&mut self.discovery, route) {
            (Some(discovery), Route::Udp(from)) => {
                outreach::sift(now, *from, datagram, discovery, &self.role, &mut self.signal)
            }
            _ => Some((*route, datagram)),
        };
        let Some((route, datagram)) = passed_on else { return };
        let is_connected = self.role.state() != State::Created;
        let Base { endpoint, timers, .. } = self.role.base_mut();
        if !is_connected {
            return endpoint.discard(datagram);
        }
        let arrival = timers.arrival(now, age, endpoint);
        match (
            endpoint.handle_datagram(arrival, &route, datagram, &mut self.opened),
            &mut self.role,
        ) {
            (None, _) => {}
            (Some(Incoming::Advised(terms)), role) => role.follow_host(now, terms),
            (Some(incoming), Role::Player(player)) => player.handle_incoming(arrival, incoming),
            (Some(incoming), Role::Viewer(viewer)) => viewer.handle_incoming(now, incoming),
        }
    }

    pub fn handle_route_closed(&mut self, now: Time, route: &Route) {
        either!(&mut self.role, it => it.handle_route_closed(now, route));
    }

    pub fn run_timers(&mut self, now: Time) {
        if now >= self.base().timers.due() {
            either!(&mut self.role, it => it.run_timers(now));
            self.inherit_discovery(now);
        }
    }

    /// When `poll_transmit` next has something to do, unless another call changes that.
    pub fn deadline(&self) -> Time {
        let due = self.base().timers.due().min(self.base().endpoint.deadline());
        self.discovery.as_ref().map_or(due, |discovery| due.min(discovery.deadline()))
    }

    /// Runs the timers that are due, then writes the next datagram that is, if any.
    /// `out` must hold the largest datagram, and on UDP a relay's wrapping too.
    pub fn poll_transmit(&mut self, now: Time, out: &mut [u8]) -> Option<(Route, usize)> {
        if now < self.deadline() {
            return None;
        }
        if let Some(discovery) = &mut self.discovery
            && let Some(for_a_server) = outreach::poll_transmit(now, discovery, &mut self.role, out)
        {
            return Some(for_a_server);
        }
        self.run_timers(now);
        loop {
            let datagram = either!(&mut self.role, it => it.poll_transmit(now, out));
            let Some((route @ (Route::Relayed(_) | Route::Signalled { .. }), size)) = datagram
            else {
                return datagram;
            };
            if let Some(wrapped) =
                self.discovery.as_mut().and_then(|it| it.wrap(now, route, size, out))
            {
                return Some(wrapped);
            }
        }
    }

    pub fn leave(&mut self, now: Time) {
        either!(&mut self.role, it => it.leave(now));
    }

    /// Ends a session whose state a panic has left in doubt.
    pub fn abort(&mut self, now: Time) {
        self.discovery = None;
        either!(&mut self.role, it => it.abort(now));
    }

    /// Whether any peer may still be waiting for our last input or our goodbye.
    pub fn has_undelivered(&self) -> bool {
        either!(&self.role, it => it.has_undelivered())
    }

    /// A member that has come to lead takes over the last host's room and invites.
    fn inherit_discovery(&mut self, now: Time) {
        let party = self
            .player()
            .filter(|it| it.party().door().is_host() && it.ending().is_none())
            .map(Player::party);
        if let Some(&credentials) =
            party.map(|it| it.credentials()).filter(|it| it.secret().is_some())
            && self.discovery().is_none_or(|discovery| discovery.credentials().secret().is_none())
        {
            let token = self.base().endpoint.handshakes().token();
            self.discovery_mut().inherit(now, &credentials, token);
            if self.discovery_mut().has_room() {
                self.base_mut().endpoint.enter_room();
            }
        }
    }

    fn base(&self) -> &Base {
        self.role.base()
    }

    pub(crate) fn base_mut(&mut self) -> &mut Base {
        self.role.base_mut()
    }

    fn player(&self) -> Option<&Player> {
        if let Role::Player(player) = &self.role { Some(player) } else { None }
    }

    pub(crate) fn player_mut(&mut self) -> Option<&mut Player> {
        if let Role::Player(player) = &mut self.role { Some(player) } else { None }
    }

    /// Whether the settings may still become the host's.
    fn may_yet_follow(&self) -> bool {
        self.config().follow_host
            && self.local_seats().is_empty()
            && matches!(self.state(), State::Created | State::Connecting)
    }

    fn host(&mut self) -> Result<&mut Player, Error> {
        self.player_mut()
            .filter(|player| player.party().door().is_host())
            .ok_or_else(door::only_the_host)
    }

    fn data(&self, slot: Slot) -> Data {
        let own = self.player().and_then(|player| player.own_data(slot));
        own.unwrap_or_else(|| self.base().data.get(slot))
    }

    pub(crate) fn timeline(&self) -> &Timeline {
        match &self.role {
            Role::Player(player) => player.timeline(),
            Role::Viewer(viewer) => viewer.timeline(),
        }
    }

    fn change_delay(&mut self, now: Time, change: impl FnOnce(&mut DelayRequests)) {
        if let Some(player) = self.player_mut() {
            player.change_delay(now, change);
        }
    }

    fn set_mask(&mut self, mask: &[u8], set: fn(&mut Sampler, &[u8])) -> Result<(), Error> {
        self.check_size(mask)?;
        self.player_mut().into_iter().for_each(|player| set(player.game_mut().sampler(), mask));
        Ok(())
    }

    fn give_input(
        &mut self,
        player: u32,
        input: &[u8],
        give: fn(&mut Sampler, Seat, &[u8]),
    ) -> Result<(), Error> {
        self.check_size(input)?;
        let seat = if player == u32::MAX { None } else { self.local_seat(player)? };
        if let Some((seat, player)) = seat.zip(self.player_mut()) {
            give(player.game_mut().sampler(), seat, input);
        }
        Ok(())
    }

    fn seat(&self, player: u32) -> Result<Seat, Error> {
        let count = self.config().player_count;
        match Seat::new(player) {
            Some(seat) if player < count => Ok(seat),
            _ => Err(Error(Cause::NoSuchPlayer { player, count })),
        }
    }

    /// `None` if we hold no seat, or were given ours between the game's asking for it and now.
    fn local_seat(&self, player: u32) -> Result<Option<Seat>, Error> {
        let local = self.local_seats();
        if local.is_empty() || player == u32::MAX && self.timeline().opening().is_none() {
            return Ok(None);
        }
        let seat = self.seat(player)?;
        if local.contains(seat) { Ok(Some(seat)) } else { Err(Error(Cause::NotLocal(player))) }
    }

    fn check_size(&self, input: &[u8]) -> Result<(), Error> {
        let (given, expected) = (input.len(), self.config().input_size);
        if given == expected { Ok(()) } else { Err(Error(Cause::InputSize { given, expected })) }
    }

    fn connected_state(&self) -> Result<State, Error> {
        match self.state() {
            State::Created => Err(Error::state("the session is not connected; connect first")),
            state => Ok(state),
        }
    }

    fn stepped_frame(&self) -> Result<Frame, Error> {
        let nothing_yet = || Error::state("no frame has been stepped; do this after a step");
        self.timeline().stepped().ok_or_else(nothing_yet)
    }
}
