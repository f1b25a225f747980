//! Whatever a player, a spectator or a replay reports of a match is what its survivors agreed on.

use framelock::{Event, MAX_DELAY_FRAMES, MAX_PREDICTION_FRAMES, Replay};

use super::Simulation;
use crate::{Game, MatchLog};

/// Each game records its first match in this much memory.
pub(super) const RECORDING_SIZE: usize = 200_000;
/// How far a game can step beyond a finish that it has not heard of.
const MAX_EXCESS_FRAMES: usize = (MAX_DELAY_FRAMES + MAX_PREDICTION_FRAMES + 2) as usize;
const MAX_EXCESS_FRAMES_WITH_HUB: usize = 120;

impl Simulation {
    pub(super) fn check_results(&self) {
        for (index, game) in self.world.games.iter().enumerate() {
            let violations = game.matches().filter_map(|played| self.violation_in(played));
            let violation = violations
                .chain(violation_in_end(game))
                .chain(self.violation_in_replay(game))
                .next();
            assert_eq!(violation, None, "game {index}\n{}", self.world.event_log());
        }
    }

    pub(super) fn views_of(&self, seed: u64) -> impl Iterator<Item = &MatchLog> {
        self.world.games.iter().flat_map(Game::matches).filter(move |it| it.seed == seed)
    }

    fn contradicts_finish(&self, seed: u64, frames: u32) -> bool {
        let excess =
            if self.hub.is_some() { MAX_EXCESS_FRAMES_WITH_HUB } else { MAX_EXCESS_FRAMES };
        self.views_of(seed).any(|other| {
            other.finished.is_some_and(|theirs| theirs != frames)
                || other.frames() > frames as usize + excess
        })
    }

    fn violation_in(&self, played: &MatchLog) -> Option<&'static str> {
        let departures = || self.views_of(played.seed).flat_map(|other| &other.departures);
        let is_disputed = |(peer, frame, reason): &(u32, u32, _)| {
            departures()
                .any(|theirs| (theirs.0, theirs.1) == (*peer, *frame) && theirs.2 != *reason)
        };
        // Only finished matches are compared, since a spectator also learns why its own source
        // ended, which nobody else knows.
        let is_complete = played.finished.is_some();
        if played.finished.is_some_and(|frames| self.contradicts_finish(played.seed, frames)) {
            Some("it was told of a finish that another did not have")
        } else if is_complete && played.departures.iter().any(is_disputed) {
            Some("it was told another reason for a departure")
        } else {
            None
        }
    }

    fn violation_in_replay(&self, game: &Game) -> Option<&'static str> {
        let replay = Replay::from_bytes(&game.session.recording().ok()?).ok()?;
        let info = replay.info();
        if let Some(violation) = self
            .views_of(info.seed)
            .find_map(|played| difference_from(&replay, played))
            .filter(|_| self.hub.is_some())
        {
            return Some(violation);
        }
        let (_, agreed) = game.agreed().find(|(played, _)| played.seed == info.seed)?;
        // A hub records its frames as it closes them, which may be before its own game steps them.
        let agreed = if self.hub.is_some() && !self.is_on_server() && game.session.stats().is_host {
            usize::MAX
        } else {
            agreed
        };
        let players = self.world.games.iter().filter(|it| !it.seats.is_empty());
        let has_desynced =
            players.flat_map(|it| &it.events).any(|it| matches!(it.1, Event::Repair { .. }));
        let first_desync = game.events.iter().find_map(|(_, event)| match event {
            Event::Desync { frame, peers: 1.. } if game.earlier.is_empty() => Some(*frame),
            _ => None,
        });
        if info.finished && self.contradicts_finish(info.seed, info.frames) {
            Some("its replay has a finish that another did not have")
        } else if !info.cut_short && info.frames as usize > agreed.max(info.first_frame as usize) {
            Some("its replay has frames that were never agreed")
        } else if !has_desynced && first_desync.is_some_and(|frame| info.verified_frames > frame) {
            Some("its replay counts frames after a desync as verified")
        } else {
            None
        }
    }
}

/// A hub's frames are final, so any two records of them agree.
pub(super) fn difference_from(replay: &Replay, played: &MatchLog) -> Option<&'static str> {
    let row = played.inputs.len() / played.seated.len();
    let mut commands =
        played.commands.iter().skip_while(|(frame, ..)| *frame < replay.info().first_frame);
    let mut frames = replay.frames().skip_while(|frame| (frame.number as usize) < played.first);
    let differs = frames.any(|frame| {
        let at = frame.number as usize - played.first;
        at < played.seated.len()
            && ((frame.seated, frame.stand_ins) != (played.seated[at], played.stand_ins[at])
                || frame.inputs != played.inputs[at * row..][..row]
                || frame
                    .commands
                    .into_iter()
                    .any(|(from, bytes)| commands.next() != Some(&(frame.number, from, bytes))))
    });
    differs.then_some("its replay differs from what a game stepped")
}

fn violation_in_end(game: &Game) -> Option<&'static str> {
    let end = game.session.end()?;
    let info = game.session.match_info()?;
    let is_sound = info.frames == end.agreed_frames && info.verified_frames <= info.frames;
    (!is_sound && !game.crashed).then_some("its match info has frames that were never agreed")
}
