//! Hundreds of players on one thread. Each is a whole session, with a UDP socket of its own.

use std::net::Ipv4Addr;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use framelock::internals::{SocketId, SystemAnswer, SystemRequest, VirtualSocket};
use framelock::{Config, DelayMode, Pacing, Session, Step, Topology};
use framelock_sim::{ms, secs};
use mio::net::UdpSocket;
use mio::{Events, Interest, Poll, Token};

use super::process::Process;

const TIMEOUT: Duration = secs(60);
/// A stalled session is always due, and would starve the others.
const SHORTEST_REST: Duration = Duration::from_micros(500);

/// For a match on this server.
pub fn config(server: &Process, players: u32, input_size: usize) -> Result<Config> {
    let mut config = Config::new(players, input_size);
    config.topology = Topology::Server;
    config.server_address = server.server_address()?.into();
    config.delay_mode = DelayMode::Adaptive;
    config.pacing = Pacing::Tick;
    Ok(config)
}

struct Player {
    session: Session,
    socket: UdpSocket,
    input: Vec<u8>,
}

impl Player {
    /// Returns how long it can rest.
    fn take_turn(&mut self, change_interval: u32) -> Result<Duration> {
        let (session, mut buffer) = (&self.session, [0; 1500]);
        while let Ok((size, from)) = self.socket.recv_from(&mut buffer) {
            VirtualSocket(session).deliver(SocketId::MAIN, from, &buffer[..size]);
        }
        while let Some(seat) = session.local_player(0) {
            session.push_local_input(seat, &self.input)?;
            session.poll_remote_input();
            let Step::Frame(frame) = session.step_frame()? else { break };
            session.set_checksum(frame.into())?;
            if fastrand::u32(..change_interval) == 0 {
                fastrand::fill(&mut self.input);
            }
        }
        while let Some(request) = VirtualSocket(session).poll_system_request() {
            VirtualSocket(session).answer(match request {
                SystemRequest::Lookup(target, at) => {
                    SystemAnswer::Addresses(target, vec![at.parse()?])
                }
                SystemRequest::LocalAddresses => SystemAnswer::LocalAddresses(Vec::new()),
                _ => continue,
            });
        }
        while session.poll_event().is_some() {}
        while let Some((_, to, datagram)) = VirtualSocket(session).take() {
            self.socket.send_to(&datagram, to)?;
        }
        Ok(session.time_until_tick().min(session.time_until_send()).clamp(SHORTEST_REST, ms(20)))
    }
}

pub struct Crowd {
    players: Vec<Player>,
    /// When each player's next turn is, unless a datagram comes sooner.
    due: Vec<Instant>,
    poll: Poll,
    events: Events,
    /// The mean number of frames between two changes of a player's input.
    change_interval: u32,
}

impl Crowd {
    pub fn new(change_interval: u32) -> Result<Self> {
        let (poll, events) = (Poll::new()?, Events::with_capacity(256));
        Ok(Self { players: Vec::new(), due: Vec::new(), poll, events, change_interval })
    }

    pub fn sessions(&self) -> impl Iterator<Item = &Session> {
        self.players.iter().map(|player| &player.session)
    }

    /// Adds a player that opens a room, and returns the code, unless the server refuses.
    pub fn open_room(&mut self, config: &Config) -> Result<Option<String>> {
        let index = self.players.len();
        let session = self.add(config)?;
        session.add_local_player(0)?;
        for seat in 1..config.player_count {
            session.add_open_seat(seat)?;
        }
        session.open_room()?;
        let code = |crowd: &Self| crowd.players[index].session.room_code().ok().flatten();
        self.run_until(|it| code(it).is_some() || it.players[index].session.end().is_some())?;
        Ok(code(self))
    }

    pub fn add_match(&mut self, config: &Config) -> Result<()> {
        let code = self.open_room(config)?.with_context(|| {
            format!("no hub: {:?}", self.sessions().last().and_then(Session::end))
        })?;
        for _ in 1..config.player_count {
            self.add(config)?.join_room(&code, 1)?;
        }
        Ok(())
    }

    pub fn run_for(&mut self, span: Duration) -> Result<()> {
        let until = Instant::now() + span;
        self.run_until(|_| Instant::now() >= until)
    }

    pub fn run_until(&mut self, is_done: impl Fn(&Self) -> bool) -> Result<()> {
        let began = Instant::now();
        while !is_done(self) {
            ensure!(began.elapsed() < TIMEOUT, "the players got no further in {TIMEOUT:?}");
            self.poll.poll(&mut self.events, Some(ms(1)))?;
            let now = Instant::now();
            for event in &self.events {
                self.due[event.token().0] = now;
            }
            for (player, due) in self.players.iter_mut().zip(&mut self.due) {
                if *due <= now {
                    let rest = player.take_turn(self.change_interval)?;
                    *due = Instant::now() + rest;
                }
            }
        }
        Ok(())
    }

    /// At a loopback address of its own, so that each player is another caller.
    fn add(&mut self, config: &Config) -> Result<&Session> {
        let index = self.players.len();
        let mut socket =
            UdpSocket::bind((Ipv4Addr::from_bits(0x7f02_0001 + index as u32), 0).into())?;
        self.poll.registry().register(&mut socket, Token(index), Interest::READABLE)?;
        let session = VirtualSocket::session(config, std::array::from_fn(|_| fastrand::u8(..)))?;
        self.players.push(Player { session, socket, input: vec![0; config.input_size] });
        self.due.push(Instant::now());
        Ok(&self.players[index].session)
    }
}
