//! Each peer's delay request, and the delay that they agree on.

use super::agreement::agree;
use crate::Event;
use crate::api::config::{Config, DelayMode, Pacing};
use crate::common::ids::PeerId;
use crate::common::table::Table;
use crate::common::units::{Delay, MAX_DELAY_FRAMES, MAX_LEAD_FRAMES};
use crate::format::wire::control::DelayRequest;
use crate::format::wire::handshake::DelayLimits;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    Lobby,
    Running {
        first: Delay,
        /// The whole frames that the game was last told of.
        announced: u32,
    },
}

pub struct DelayRequests {
    mode: DelayMode,
    /// With nobody else to play with, every mode is the fixed one.
    offline: bool,
    /// Our request in the fixed mode.
    fixed: Delay,
    /// The game's minimum and maximum. The fixed mode requests others.
    bounds: (Delay, Delay),
    /// The game has been told that its request exceeds another peer's maximum.
    is_refusal_reported: bool,
    ours: DelayRequest,
    theirs: Table<PeerId, DelayRequest>,
    stage: Stage,
    agreed: Delay,
    /// The most frames that any other peer so far may store ahead.
    lead: u32,
}

impl DelayRequests {
    pub fn new(config: &Config) -> Self {
        let [wanted, min, max] =
            [config.delay_frames, config.min_delay_frames, config.max_delay_frames]
                .map(Delay::frames);
        let ours = DelayRequest {
            wanted,
            min,
            max,
            fractional: config.pacing == Pacing::Subframe,
            game_paced: config.pacing == Pacing::Game,
            predicts: config.prediction_frames > 0,
            ..DelayRequest::default()
        };
        let mut delay_requests = Self {
            mode: config.delay_mode,
            offline: false,
            fixed: wanted,
            bounds: (min, max),
            is_refusal_reported: false,
            ours,
            theirs: Table::new(),
            stage: Stage::Lobby,
            agreed: Delay::default(),
            lead: MAX_DELAY_FRAMES,
        };
        delay_requests.apply_bounds();
        delay_requests
    }

    pub fn copy_ours(&mut self, from: &Self) {
        self.fixed = from.fixed;
        self.bounds = from.bounds;
        self.ours = from.ours;
        self.agree();
    }

    pub fn agreed(&self) -> Delay {
        self.agreed
    }

    pub fn lead(&self) -> u32 {
        self.lead
    }

    pub fn ours(&self) -> &DelayRequest {
        &self.ours
    }

    pub fn of(&self, peer: PeerId) -> Option<&DelayRequest> {
        self.theirs.get(peer)
    }

    pub fn is_fixed(&self) -> bool {
        self.mode == DelayMode::Fixed || self.offline
    }

    pub fn set_offline(&mut self, offline: bool) {
        self.offline = offline;
    }

    /// A joiner has come. If we were alone, its measurement decides the delay.
    pub fn handle_first_peer(&mut self) {
        if std::mem::take(&mut self.offline) && self.mode != DelayMode::Fixed {
            self.want(Delay::default());
        }
    }

    pub fn want(&mut self, wanted: Delay) {
        self.ours.wanted = wanted;
        self.agree();
    }

    /// In the lobby: requests the measured delay, unless there is none or the mode is fixed.
    pub fn want_measured(&mut self, measured: Option<Delay>) {
        self.want(measured.filter(|_| !self.is_fixed()).unwrap_or(self.fixed));
    }

    pub fn set_delay(&mut self, delay: Delay) {
        if self.is_fixed() {
            self.fixed = delay;
            self.is_refusal_reported = false;
            self.want(delay);
        } else {
            self.set_bounds(delay, delay);
        }
    }

    pub fn set_bounds(&mut self, min: Delay, max: Delay) {
        self.bounds = (min, max);
        self.is_refusal_reported = false;
        self.agree();
    }

    pub fn hold(&mut self, hold: bool) {
        self.ours.held = hold.then(|| self.ours.held.unwrap_or(self.agreed));
        self.agree();
    }

    pub fn handle_delay_request(&mut self, peer: PeerId, delay_request: DelayRequest) {
        if delay_request.predicts {
            self.lead = MAX_LEAD_FRAMES;
        }
        self.theirs.insert(peer, delay_request);
        self.agree();
    }

    /// Drops a departing peer's request. Only adaptive delay may come down as a result.
    pub fn remove(&mut self, peer: PeerId) {
        let last = self.theirs.remove(peer).filter(|it| it.match_number == self.ours.match_number);
        if let Some(last) = last.filter(|_| self.stage != Stage::Lobby)
            && self.mode != DelayMode::Adaptive
        {
            self.ours.wanted = self.ours.wanted.max(last.wanted);
        }
        self.agree();
    }

    pub fn start(&mut self, match_number: u32, first: Delay) {
        self.stage = Stage::Running { first, announced: first.whole_frames() };
        self.agreed = first;
        self.ours.match_number = match_number;
        self.ours.held = self.ours.held.and(Some(first));
        if self.mode != DelayMode::Fixed {
            self.ours.wanted = first;
        }
    }

    pub fn finish(&mut self) {
        self.stage = Stage::Lobby;
    }

    /// The least delay that our game insists on, and the most that it allows, in whole frames.
    pub fn limits(&self) -> DelayLimits {
        let least = if self.is_fixed() { self.fixed } else { self.ours.min };
        DelayLimits { least: least.whole_frames() as u8, most: self.ours.max.whole_frames() as u8 }
    }

    /// Tells the game when the delay `in_force` has changed in a match, or its request is refused.
    pub fn poll_event(&mut self, in_force: Delay) -> Option<Event> {
        let frames = in_force.whole_frames();
        if let Stage::Running { announced, .. } = &mut self.stage
            && std::mem::replace(announced, frames) != frames
        {
            return Some(Event::DelayChanged(frames));
        }
        let least = Delay::frames(self.limits().least.into());
        let (peer, delay_request) =
            self.theirs.iter().find(|(_, delay_request)| delay_request.max < least)?;
        let refusal =
            Event::DelayRefused { peer: peer.into(), max_frames: delay_request.max.whole_frames() };
        (!std::mem::replace(&mut self.is_refusal_reported, true)).then_some(refusal)
    }

    /// A game that asks for a fixed delay allows that much, whatever its maximum.
    fn apply_bounds(&mut self) {
        let (min, max) = self.bounds;
        self.ours.min = if self.is_fixed() { Delay::default() } else { min };
        self.ours.max = if self.is_fixed() { max.max(self.fixed) } else { max };
    }

    fn agree(&mut self) {
        self.apply_bounds();
        let in_force = |delay_request: &DelayRequest| {
            let mut delay_request = *delay_request;
            match self.stage {
                Stage::Lobby => delay_request.held = None,
                // The request predates the match start, which set the delay.
                Stage::Running { first, .. }
                    if delay_request.match_number != self.ours.match_number =>
                {
                    delay_request.wanted = first;
                    delay_request.held = delay_request.held.and(Some(first));
                }
                Stage::Running { .. } => {}
            }
            delay_request
        };
        self.agreed = agree(in_force(&self.ours), self.theirs.values().map(in_force));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::common::ids::peer;

    fn running(mode: DelayMode) -> DelayRequests {
        let mut config = Config::new(3, 1);
        config.delay_mode = mode;
        config.delay_frames = 3;
        let mut delay_requests = DelayRequests::new(&config);
        delay_requests.start(1, Delay::frames(3));
        delay_requests
    }

    fn delay_request(match_number: u32, frames: u32) -> DelayRequest {
        DelayRequest {
            match_number,
            wanted: Delay::frames(frames),
            max: Delay::MAX,
            ..DelayRequest::default()
        }
    }

    #[test]
    fn a_delay_request_from_before_the_start_does_not_move_the_delay() {
        let mut delay_requests = running(DelayMode::Dynamic);
        delay_requests.handle_delay_request(peer(1), delay_request(0, 9));
        assert_eq!(delay_requests.poll_event(delay_requests.agreed()), None);
        delay_requests.handle_delay_request(peer(1), delay_request(1, 9));
        assert_eq!(
            [(); 2].map(|()| delay_requests.poll_event(delay_requests.agreed())),
            [Some(Event::DelayChanged(9)), None]
        );
    }

    #[test]
    fn only_adaptive_delay_comes_down_when_the_peer_that_wanted_more_goes() {
        for (mode, frames) in
            [(DelayMode::Fixed, 9), (DelayMode::Dynamic, 9), (DelayMode::Adaptive, 3)]
        {
            let mut delay_requests = running(mode);
            delay_requests.handle_delay_request(peer(1), delay_request(1, 9));
            delay_requests.remove(peer(1));
            assert_eq!(delay_requests.agreed(), Delay::frames(frames), "{mode:?}");
        }
    }
}
