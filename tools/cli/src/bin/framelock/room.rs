//! A probe by a room's code. The two ends are sessions that stay in the lobby, so they meet and
//! choose their path as a game would, and the probes are their messages.

use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, ensure};
use framelock::{Config, EndReason, Event, Player, PlayerStats, Sent, Session, State};
use framelock_sim::{ms, secs};

use crate::echo::NoAnswer;
use crate::link_stats::LinkStats;
use crate::output::progress;
use crate::path::{self, PathInfo};

const HOST: Player = 0;
const CALLER: Player = 1;
const SHORTEST_INTERVAL: Duration = ms(10);
/// A link repeats only so many unacknowledged messages. More than that would queue, and seem slow.
const PROBES_PER_ROUND_TRIP: u32 = 8;
/// Messages are polled for, so this is the measurement error at each end.
const POLL_GAP: Duration = Duration::from_micros(200);
/// Time to learn the round trip and the routers, and to move to the quickest path.
const SETTLE_TIME: Duration = secs(2);
/// An echo this long after the last probe counts as lost.
const GRACE: Duration = secs(2);

/// What the caller sends and the host echoes. The sizes tell them apart.
#[derive(Clone, Copy, PartialEq)]
enum Message {
    Probe(u32),
    /// The three figures, in thousandths.
    Result([u32; 3]),
}

pub fn config(server: &str, bind: &str) -> Config {
    let mut config = Config::new(2, 0);
    config.game_id = "framelock probe 1".into();
    config.server_address = server.into();
    config.bind_address = bind.into();
    config.auto_ready = false;
    config
}

/// What the caller has measured.
pub struct Measurement {
    /// When each probe left, from the first, and its round trip unless it never came back.
    pub trips: Vec<(Duration, Option<Duration>)>,
    /// Messages are repeated until they arrive, so this is the link's own count of its datagrams.
    pub loss_percent: f64,
    pub path: PathInfo,
}

pub struct RoomProbe {
    session: Session,
    other: Player,
}

impl RoomProbe {
    /// Returns the room's code too.
    pub fn open(config: &Config) -> Result<(Self, String)> {
        let room = Self { session: Session::new(config)?, other: CALLER };
        room.session.add_local_player(HOST)?;
        room.session.add_open_seat(CALLER)?;
        room.session.open_room()?;
        loop {
            match room.session.room_code()? {
                Some(code) => return Ok((room, code)),
                None => room.pause(SHORTEST_INTERVAL)?,
            }
        }
    }

    pub fn enter(config: &Config, code: &str) -> Result<Self> {
        let room = Self { session: Session::new(config)?, other: HOST };
        room.session.join_room(code, 1)?;
        room.settle()?;
        Ok(room)
    }

    fn settle(&self) -> Result<()> {
        while self.session.state() != State::Lobby {
            self.pause(SHORTEST_INTERVAL)?;
        }
        self.pause(SETTLE_TIME)
    }

    /// Echoes the first caller's probes until it sends its result.
    pub fn serve(self, wait: Duration) -> Result<(LinkStats, PathInfo)> {
        let give_up = Instant::now() + wait;
        while self.other()?.peer.is_none() {
            ensure!(Instant::now() < give_up, NoAnswer("nobody called".into()));
            self.pause(SHORTEST_INTERVAL)?;
        }
        eprintln!("a caller is measuring the link");
        loop {
            while let Some(message) = self.receive()? {
                let path = self.path()?;
                self.send(message)?;
                if let Message::Result(figures) = message {
                    return Ok((LinkStats::from_thousandths(figures), path));
                }
            }
            self.pause(POLL_GAP)?;
        }
    }

    pub fn measure(&self, span: Duration) -> Result<Measurement> {
        let interval = SHORTEST_INTERVAL.max(self.other()?.round_trip / PROBES_PER_ROUND_TRIP);
        let count = span.div_duration_f64(interval).round() as usize;
        let start = Instant::now();
        let bar = progress("measuring", count as u64);
        let mut trips = Vec::new();
        let mut unanswered = 0;
        let mut loss_sum = 0.0;
        let mut last_sent = start;
        while trips.len() < count || unanswered > 0 && last_sent.elapsed() < GRACE {
            if trips.len() < count && start.elapsed() >= interval * trips.len() as u32 {
                last_sent = Instant::now();
                unanswered += u32::from(self.send(Message::Probe(trips.len() as u32))?);
                trips.push((last_sent - start, None));
                loss_sum += f64::from(self.other()?.loss_percent);
                bar.inc(1);
            }
            while let Some(Message::Probe(number)) = self.receive()? {
                if let Some((sent, trip @ None)) = trips.get_mut(number as usize) {
                    *trip = Some(start.elapsed() - *sent);
                    unanswered = unanswered.saturating_sub(1);
                }
            }
            self.pause(POLL_GAP)?;
        }
        let is_answered = trips.iter().any(|(_, trip)| trip.is_some());
        ensure!(is_answered, NoAnswer("the host answered the call but none of the probes".into()));
        let first = trips[0].0;
        for (sent, _) in &mut trips {
            *sent -= first;
        }
        Ok(Measurement { trips, loss_percent: loss_sum / count as f64, path: self.path()? })
    }

    /// Gives the host the result, which lets it exit.
    pub fn send_result(self, link: LinkStats) -> Result<()> {
        let result = Message::Result(link.in_thousandths());
        let give_up = Instant::now() + GRACE;
        let mut is_sent = false;
        while Instant::now() < give_up && self.session.end().is_none() {
            is_sent = is_sent || self.send(result)?;
            if self.receive()? == Some(result) {
                break;
            }
            thread::sleep(POLL_GAP);
        }
        Ok(())
    }

    fn other(&self) -> Result<PlayerStats> {
        Ok(self.session.player_stats(self.other)?)
    }

    fn path(&self) -> Result<PathInfo> {
        let other = self.other()?;
        Ok(PathInfo { ours: self.session.stats().nat, theirs: other.nat, relayed: other.relayed })
    }

    /// False if the link has been down for so long that there is no room for it.
    fn send(&self, message: Message) -> Result<bool> {
        let bytes = match message {
            Message::Probe(number) => number.to_le_bytes().to_vec(),
            Message::Result(figures) => figures.map(u32::to_le_bytes).concat(),
        };
        Ok(self.session.send_message(&bytes)? == Sent::Queued)
    }

    fn receive(&self) -> Result<Option<Message>> {
        let mut buffer = [0; framelock::MAX_MESSAGE_SIZE];
        let Some(received) = self.session.poll_message(&mut buffer)? else { return Ok(None) };
        Ok(match buffer[..received.size].as_chunks() {
            (&[number], []) => Some(Message::Probe(u32::from_le_bytes(number))),
            (&[a, b, c], []) => Some(Message::Result([a, b, c].map(u32::from_le_bytes))),
            _ => None,
        })
    }

    /// Sleeps, and then fails if the other side or the session is gone.
    fn pause(&self, time: Duration) -> Result<()> {
        thread::sleep(time);
        self.session.poll_remote_input();
        while let Some(event) = self.session.poll_event() {
            match event {
                Event::PeerLeft { .. } => return Err(NoAnswer("the caller is gone".into()).into()),
                Event::Refused(_)
                | Event::ServerLost
                | Event::RelayRefused(_)
                | Event::SendFailed(_) => {
                    eprintln!("warning: {event}")
                }
                _ => {}
            }
        }
        let Some(end) = self.session.end() else { return Ok(()) };
        Err(match end.reason {
            EndReason::Left | EndReason::TimedOut => NoAnswer("the host is gone".into()).into(),
            EndReason::NoServer | EndReason::UdpBlocked => NoAnswer(end.to_string()).into(),
            EndReason::NoAnswer => {
                let nat = path::describe(self.session.stats().nat);
                NoAnswer(format!("{end}. Your NAT: {nat}")).into()
            }
            _ => anyhow!("{end}"),
        })
    }
}

#[cfg(test)]
mod tests {
    use framelock::FakeLink;

    use super::*;

    #[test]
    fn a_slow_and_lossy_link_shows_as_both() {
        let mut config = config("", "127.0.0.1:0");
        config.fake_link = FakeLink::new(ms(150), Duration::ZERO, 10.0);
        config.connect_timeout = None;
        config.disconnect_timeout = None;
        let [host, caller] = [CALLER, HOST]
            .map(|other| RoomProbe { session: Session::new(&config).unwrap(), other });
        host.session.add_local_player(HOST).unwrap();
        host.session.add_open_seat(CALLER).unwrap();
        host.session.connect().unwrap();
        let address = format!("127.0.0.1:{}", host.session.local_port().unwrap());
        thread::spawn(move || host.serve(secs(60)));
        caller.session.join(&address, 1).unwrap();
        caller.settle().unwrap();

        let Measurement { trips, loss_percent, .. } = caller.measure(secs(3)).unwrap();
        assert!(trips.iter().filter_map(|(_, trip)| *trip).all(|trip| trip >= ms(300)));
        assert!(trips.len() < 100 && loss_percent > 0.0);
    }
}
