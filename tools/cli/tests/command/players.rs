//! Real sessions in a match whose hub the command runs.

use std::time::Instant;

use framelock::{COMING_FRAME, Config, Event, MatchInfo, Pacing, Session, Step, Topology};
use framelock_sim::ms;

use crate::serve::{ServerProcess, TIMEOUT};

/// The settings of a match of two, for the player with this user id.
pub fn config(server: &ServerProcess, user_id: u64) -> Config {
    let mut config = Config::new(2, 2);
    config.topology = Topology::Server;
    config.server_address = server.field("server_address").as_str().unwrap().into();
    config.bind_address = "127.0.0.1:0".into();
    config.pacing = Pacing::Tick;
    config.user_id = user_id;
    config
}

#[track_caller]
pub fn wait_until(mut is_done: impl FnMut() -> bool) {
    let start = Instant::now();
    while !is_done() {
        assert!(start.elapsed() < TIMEOUT, "timed out");
        std::thread::sleep(ms(4));
    }
}

/// Returns once it has a code, or has been refused.
pub fn open_room(config: &Config) -> Session {
    let session = Session::new(config).unwrap();
    session.add_local_player(0).unwrap();
    session.add_open_seat(1).unwrap();
    session.open_room().unwrap();
    wait_until(|| session.end().is_some() || matches!(session.room_code(), Ok(Some(_))));
    session
}

pub struct Players {
    pub sessions: [Session; 2],
    /// Each player's view of the first match, once that has finished.
    finished: [Option<MatchInfo>; 2],
}

impl Players {
    /// Users 100 and 101, half a second into their match.
    pub fn start(server: &ServerProcess, change: impl Fn(&mut Config)) -> Self {
        let mut configs = [100, 101].map(|user_id| config(server, user_id));
        for config in &mut configs {
            change(config);
        }
        let (opener, guest) = (open_room(&configs[0]), Session::new(&configs[1]).unwrap());
        assert_eq!(opener.end(), None);
        guest.join_room(&opener.room_code().unwrap().unwrap(), 1).unwrap();
        let mut players = Self { sessions: [opener, guest], finished: [None; 2] };
        players.play(30);
        players
    }

    #[track_caller]
    pub fn play(&mut self, frames: u32) {
        let goal = self.sessions[0].stats().frames + frames;
        self.play_until(|players| {
            assert_eq!(players.sessions.each_ref().map(Session::end), [None; 2]);
            players.sessions.iter().all(|it| it.stats().frames >= goal)
        });
    }

    #[track_caller]
    pub fn play_until(&mut self, is_done: impl Fn(&Self) -> bool) {
        wait_until(|| {
            for (session, finished) in self.sessions.iter().zip(&mut self.finished) {
                step(session);
                while let Some(event) = session.poll_event() {
                    if let Event::MatchFinished(_) = event {
                        *finished = session.match_info();
                    }
                }
            }
            is_done(self)
        });
    }

    /// Finishes the match, asks for no rematch, and returns what both agree on.
    #[track_caller]
    pub fn finish(&mut self) -> MatchInfo {
        for session in &self.sessions {
            session.set_ready(false);
        }
        self.sessions[0].finish_match(COMING_FRAME).unwrap();
        self.play_until(|players| players.finished.iter().all(Option::is_some));
        let [first, second] = self.finished.map(Option::unwrap);
        assert_eq!((first.frames, first.digest), (second.frames, second.digest));
        first
    }
}

pub fn step(session: &Session) {
    while let Some(seat) = session.local_player(0) {
        session.push_local_input(seat, &fastrand::u16(..).to_le_bytes()).unwrap();
        session.poll_remote_input();
        let Step::Frame(frame) = session.step_frame().unwrap() else { return };
        session.set_checksum(frame.into()).unwrap();
    }
}
