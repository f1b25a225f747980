//! Stalls: when they begin and end, and the count of whose fault they were.

use crate::api::stats::StallCause;
use crate::common::ids::{PeerId, Peers, SmallId};
use crate::common::units::{MAX_PLAYERS, Micros, Time};

/// Input that arrives with less time to spare than this is late for all practical purposes.
pub const MIN_SPARE_TIME: Micros = Micros::from_ms(1);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct StallCount {
    pub count: u32,
    pub time: Micros,
}

impl StallCount {
    fn add(&mut self, time: Micros) {
        self.count = self.count.saturating_add(1);
        self.time += time;
    }
}

/// The stalls that one peer has caused.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct StallsByCause {
    pub link: StallCount,
    pub game: StallCount,
}

impl StallsByCause {
    pub fn add(&mut self, cause: StallCause, time: Micros) {
        match cause {
            StallCause::Link => self.link.add(time),
            StallCause::Game => self.game.add(time),
            StallCause::KnockOn => {}
        }
    }
}

#[derive(Clone, Copy)]
pub struct Stall {
    pub since: Time,
    /// A link was reported as interrupted meanwhile.
    pub outage: bool,
    /// The peer that `Event::WaitingForGame` has named during this stall.
    pub announced: Option<PeerId>,
    /// The peers that have been charged with it already, when they were dropped.
    pub charged: Peers,
}

#[derive(Clone, Copy)]
enum StallState {
    Flowing,
    Waiting(Stall),
    /// The missing input is in, but the game has not stepped yet.
    InputArrived {
        since: Time,
        last: PeerId,
        cause: StallCause,
    },
    /// The same, but our own loop is to blame.
    OwnFault {
        since: Time,
    },
}

pub struct Stalls {
    state: StallState,
    /// Until then, our input is late because of our last stall.
    input_late_until: Time,
    total: StallCount,
    blame: [StallsByCause; MAX_PLAYERS as usize],
    /// Those that came back to us because our game runs its ticks late.
    own: StallCount,
}

impl Stalls {
    pub fn new() -> Self {
        Self {
            state: StallState::Flowing,
            input_late_until: Time::LONG_AGO,
            total: StallCount::default(),
            blame: Default::default(),
            own: StallCount::default(),
        }
    }

    pub fn is_flowing(&self) -> bool {
        matches!(self.state, StallState::Flowing)
    }

    pub fn wait(&self) -> Option<&Stall> {
        if let StallState::Waiting(wait) = &self.state { Some(wait) } else { None }
    }

    pub fn wait_mut(&mut self) -> Option<&mut Stall> {
        if let StallState::Waiting(wait) = &mut self.state { Some(wait) } else { None }
    }

    /// Whether the peers should attribute our late input to a stall. One that has only just begun
    /// cannot have delayed the input that is now leaving.
    pub fn explains_late_input(&self, now: Time) -> bool {
        now < self.input_late_until
            || self.wait().is_some_and(|wait| now - wait.since > MIN_SPARE_TIME)
    }

    /// All stalls, including the present one.
    pub fn total(&self, now: Time) -> StallCount {
        let mut total = self.total;
        if let Some(wait) = self.wait() {
            total.add(now - wait.since);
        }
        total
    }

    pub fn blame(&self, peer: PeerId) -> StallsByCause {
        self.blame[peer.index()]
    }

    pub fn own(&self) -> StallCount {
        self.own
    }

    /// A new peer has this id.
    pub fn reset_blame(&mut self, peer: PeerId) {
        self.blame[peer.index()] = StallsByCause::default();
    }

    pub fn begin(&mut self, now: Time, outage: bool) {
        assert!(self.is_flowing(), "a stall ends with a step");
        self.state = StallState::Waiting(Stall {
            since: now,
            outage,
            announced: None,
            charged: Peers::NONE,
        });
    }

    /// The last of the missing input has come from `last`.
    pub fn handle_input_arrived(
        &mut self,
        last: PeerId,
        cause: StallCause,
        input_late_until: Time,
    ) {
        let Stall { since, charged, .. } = *self.wait().expect("only a wait is relieved");
        // Input that came last only because of a dropped peer is nobody else's fault.
        let cause = if charged.is_empty() { cause } else { StallCause::KnockOn };
        self.state = StallState::InputArrived { since, last, cause };
        self.input_late_until = input_late_until;
    }

    /// The input that has just come was late because its peer was waiting for ours.
    pub fn blame_own_game(&mut self) {
        if let StallState::InputArrived { since, .. } = self.state {
            self.state = StallState::OwnFault { since };
        }
    }

    /// Charges a peer with the present wait so far, unless it has been.
    pub fn charge(&mut self, now: Time, peer: PeerId, cause: StallCause) {
        if let StallState::Waiting(wait) = &mut self.state
            && !wait.charged.contains(peer)
        {
            wait.charged.insert(peer);
            self.blame[peer.index()].add(cause, now - wait.since);
        }
    }

    /// A frame is being stepped, which ends the frozen time of any stall before it.
    pub fn handle_step(&mut self, now: Time) {
        match std::mem::replace(&mut self.state, StallState::Flowing) {
            StallState::Flowing => {}
            StallState::Waiting(wait) => self.total.add(now - wait.since),
            StallState::InputArrived { since, last, cause } => {
                self.total.add(now - since);
                self.blame[last.index()].add(cause, now - since);
            }
            StallState::OwnFault { since } => {
                self.total.add(now - since);
                self.own.add(now - since);
            }
        }
    }

    /// The match is over, and with it any wait.
    pub fn abandon(&mut self) {
        self.state = StallState::Flowing;
        self.input_late_until = Time::LONG_AGO;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::common::ids::peer;

    #[test]
    fn a_stall_is_charged_up_to_the_step_and_a_knock_on_to_nobody() {
        let mut stalls = Stalls::new();
        for cause in [StallCause::Link, StallCause::KnockOn] {
            stalls.begin(Time(0), false);
            stalls.handle_input_arrived(peer(1), cause, Time(0));
            assert!(stalls.wait().is_none() && !stalls.is_flowing());
            stalls.handle_step(Time(70));
        }
        let once = StallCount { count: 1, time: Micros(70) };
        assert_eq!(
            stalls.blame(peer(1)),
            StallsByCause { link: once, game: StallCount::default() }
        );
        assert_eq!(stalls.total(Time(99)), StallCount { count: 2, time: Micros(140) });
    }
}
