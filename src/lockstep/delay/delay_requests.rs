//! Each peer's delay request, and the delay that they agree on.

use super::agreement::agree;
use crate::api::config::{Config, DelayMode, Pacing};
use crate::api::event::Event;
use crate::common::ids::PeerId;
use crate::common::table::Table;
use crate::common::units::{Delay, MAX_DELAY_FRAMES, MAX_LEAD_FRAMES};
use crate::format::wire::control::DelayRequest;
use crate::format::wire::handshake::DelayLimits;

#[derive(Clone, Copy, PartialEq, Eq)]
enum MatchPhase {
    Lobby,
    Running {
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
    phase: MatchPhase,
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
        let mut requests = Self {
            mode: config.delay_mode,
            offline: false,
            fixed: wanted,
            bounds: (min, max),
            is_refusal_reported: false,
            ours,
            theirs: Table::new(),
            phase: MatchPhase::Lobby,
            agreed: Delay::default(),
            lead: MAX_DELAY_FRAMES,
        };
        requests.apply_bounds();
        requests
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

    pub fn mode(&self) -> DelayMode {
        if self.offline { DelayMode::Fixed } else { self.mode }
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

    pub fn handle_delay_request(&mut self, peer: PeerId, mut request: DelayRequest) {
        if self.phase != MatchPhase::Lobby && request.match_number != self.ours.match_number {
            // It predates the start, which set the delay, or is a joiner's that has measured nothing.
            let last = self.theirs.get(peer).copied().unwrap_or_default();
            request.wanted = last.wanted;
            request.held = request.held.and(last.held);
        }
        if request.predicts {
            self.lead = MAX_LEAD_FRAMES;
        }
        self.theirs.insert(peer, request);
        self.agree();
    }

    /// Drops a departing peer's request. Only adaptive delay may come down as a result.
    pub fn remove(&mut self, peer: PeerId) {
        let last = self.theirs.remove(peer).filter(|it| it.match_number == self.ours.match_number);
        if let Some(last) = last.filter(|_| self.phase != MatchPhase::Lobby)
            && self.mode != DelayMode::Adaptive
        {
            self.ours.wanted = self.ours.wanted.max(last.wanted);
        }
        self.agree();
    }

    pub fn start(&mut self, match_number: u32, first: Delay) {
        self.phase = MatchPhase::Running { announced: first.whole_frames() };
        for request in self.theirs.values_mut().filter(|it| it.match_number != match_number) {
            request.wanted = first;
            request.held = request.held.and(Some(first));
        }
        self.agreed = first;
        self.ours.match_number = match_number;
        self.ours.held = self.ours.held.and(Some(first));
        if self.mode != DelayMode::Fixed {
            self.ours.wanted = first;
        }
    }

    pub fn finish(&mut self) {
        self.phase = MatchPhase::Lobby;
    }

    /// The least delay that our game insists on, and the most that it allows, in whole frames.
    pub fn limits(&self) -> DelayLimits {
        let least = if self.is_fixed() { self.fixed } else { self.ours.min };
        DelayLimits { least: least.whole_frames() as u8, most: self.ours.max.whole_frames() as u8 }
    }

    /// Tells the game when the delay `in_force` has changed in a match, or its request is refused.
    pub fn poll_event(&mut self, in_force: Delay) -> Option<Event> {
        let frames = in_force.whole_frames();
        if let MatchPhase::Running { announced } = &mut self.phase
            && std::mem::replace(announced, frames) != frames
        {
            return Some(Event::DelayChanged(frames));
        }
        let least = Delay::frames(self.limits().least.into());
        let (peer, request) = self.theirs.iter().find(|(_, request)| request.max < least)?;
        let refusal =
            Event::DelayRefused { peer: peer.into(), max_frames: request.max.whole_frames() };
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
        let is_running = self.phase != MatchPhase::Lobby;
        let in_force = |request: &DelayRequest| DelayRequest {
            held: request.held.filter(|_| is_running),
            ..*request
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
        let mut requests = DelayRequests::new(&config);
        requests.start(1, Delay::frames(3));
        requests
    }

    fn request(match_number: u32, frames: u32) -> DelayRequest {
        DelayRequest {
            match_number,
            wanted: Delay::frames(frames),
            max: Delay::MAX,
            ..DelayRequest::default()
        }
    }

    #[test]
    fn a_delay_request_from_before_the_start_does_not_move_the_delay() {
        let mut requests = running(DelayMode::Dynamic);
        requests.handle_delay_request(peer(1), request(0, 9));
        assert_eq!(requests.poll_event(requests.agreed()), None);
        requests.handle_delay_request(peer(1), request(1, 9));
        assert_eq!(
            [(); 2].map(|()| requests.poll_event(requests.agreed())),
            [Some(Event::DelayChanged(9)), None]
        );
    }

    #[test]
    fn only_adaptive_delay_comes_down_when_the_peer_that_wanted_more_goes() {
        for (mode, frames) in
            [(DelayMode::Fixed, 9), (DelayMode::Dynamic, 9), (DelayMode::Adaptive, 3)]
        {
            let mut requests = running(mode);
            requests.handle_delay_request(peer(1), request(1, 9));
            requests.remove(peer(1));
            assert_eq!(requests.agreed(), Delay::frames(frames), "{mode:?}");
        }
    }
}
