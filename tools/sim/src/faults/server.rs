//! What differs in the seeds whose hub the server runs.

use framelock::{Config, MatchInfo, Replay, Session, Step, Topology};

use super::Simulation;
use super::hub::HubKind;
use super::results::difference_from;
use crate::internet::ServerHost;

/// Restarts the server with limits that admit any match that a seed can draw.
pub(super) fn raise_limits(server: &mut ServerHost, config: &Config) {
    server.settings.max_frame_size = config.player_count as usize * config.input_size;
    server.settings.history_size = config.history_size;
    server.settings.max_hub_memory = usize::MAX / 2;
    server.settings.hub_memory_per_caller = usize::MAX / 2;
    server.start();
}

fn play_to_the_end(replay: &Replay) -> MatchInfo {
    let mut config = Config::new(0, 0);
    config.topology = Topology::Hub;
    let playback = Session::play_back(replay, &config).expect("the server wrote it");
    while let Step::Frame(_) = playback.step_frame().expect("it needs no input") {}
    playback.match_info().expect("a replay is of a match")
}

impl Simulation {
    pub(super) fn is_on_server(&self) -> bool {
        self.hub == Some(HubKind::OnServer)
    }

    /// A room on the server stays open for its spectators, since a player may yet come.
    pub(super) fn watches_an_empty_room(&self, game: usize) -> bool {
        let signalling = self.signalling.as_ref().filter(|_| self.is_on_server());
        let Some(code) = signalling.and_then(|it| it.watched.get(&game)) else { return false };
        let sessions = self.living_players().map(|player| &self.world.games[player].session);
        let mut codes = sessions.flat_map(|it| [it.room_code(), it.spectator_code()]).flatten();
        !codes.any(|theirs| theirs.as_ref() == Some(code))
    }

    /// No hub has failed since the server started, and its replays have what the games have stepped.
    pub(super) fn check_server(&mut self) {
        let Some(host) = self.world.internet.servers.first() else { return };
        let failed_hubs = host.server().map_or(0, |server| server.counters().failed_hubs);
        assert_eq!(failed_hubs, 0, "a hub has failed\n{}", self.world.event_log());
        for (file, end) in host.replays() {
            match Replay::from_bytes(&file) {
                Ok(replay) => self.digests += self.check_servers_replay(&replay, end.is_some()),
                Err(error) => assert!(end.is_none(), "the server's replay is unreadable: {error}"),
            }
        }
    }

    /// Returns how many digests it has compared.
    fn check_servers_replay(&self, replay: &Replay, is_closed: bool) -> usize {
        let info = replay.info();
        let is_whole = is_closed && !info.cut_short;
        let servers = (is_whole && info.finished).then(|| play_to_the_end(replay));
        let mut digests = 0;
        for played in self.views_of(info.seed) {
            assert_eq!(difference_from(replay, played), None, "{}", self.world.event_log());
            let Some(frames) = played.finished.filter(|_| is_whole) else { continue };
            assert_eq!(
                servers.as_ref().map(|it| it.frames),
                Some(frames),
                "the server's replay has another finish\n{}",
                self.world.event_log()
            );
            if let Some((servers, theirs)) = servers.as_ref().zip(played.result.as_ref()) {
                assert_eq!(
                    (servers.id, servers.frames, servers.digest),
                    (theirs.id, theirs.frames, theirs.digest),
                    "the server's replay has another digest\n{}",
                    self.world.event_log()
                );
                digests += 1;
            }
        }
        digests
    }
}
