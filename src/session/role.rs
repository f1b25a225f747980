//! A session is a player until it is told to watch.

use super::common::Common;
use super::viewer::Viewer;
use crate::api::event::{EndReason, Ending, Mismatch, State};
use crate::common::ids::PeerId;
use crate::common::units::Time;
use crate::format::wire::advertisement::Advertisement;
use crate::format::wire::handshake::SharedSettings;
use crate::session::Player;

pub enum Role {
    Player(Box<Player>),
    Viewer(Box<Viewer>),
}

/// For what both roles do, each in its own way.
macro_rules! either {
    ($role:expr, $it:ident => $action:expr) => {
        match $role {
            Role::Player($it) => $action,
            Role::Viewer($it) => $action,
        }
    };
}
pub(super) use either;

impl Role {
    pub fn common(&self) -> &Common {
        either!(self, it => &it.common)
    }

    pub fn common_mut(&mut self) -> &mut Common {
        either!(self, it => &mut it.common)
    }

    pub fn state(&self) -> State {
        either!(self, it => it.state())
    }

    pub fn is_host(&self) -> bool {
        matches!(self, Self::Player(player) if player.is_host())
    }

    /// The id by which the others know it, if it has a seat.
    pub fn peer(&self) -> Option<PeerId> {
        if let Self::Player(player) = self { player.seats().local().holder() } else { None }
    }

    pub fn advertisement(&self, now: Time) -> Option<Advertisement<'static>> {
        if let Self::Player(player) = self { player.advertisement(now) } else { None }
    }

    pub fn end(&mut self, now: Time, ending: Ending, mismatch: Option<Mismatch>) {
        either!(self, it => it.end(now, ending, mismatch));
    }

    /// The host has answered our hello with its settings.
    pub fn follow_host(&mut self, now: Time, terms: SharedSettings) {
        let ours = &self.common().config;
        if self.state() != State::Connecting || self.peer().is_some() {
            return;
        }
        let is_asked_for = ours.follow_host && SharedSettings::of(ours).can_follow(&terms);
        match terms.applied_to(ours).filter(|_| is_asked_for && SharedSettings::of(ours) != terms) {
            Some(config) => either!(self, it => it.reconfigure(now, config)),
            None => self.end(now, Ending::new(EndReason::ProtocolViolation, PeerId::HOST), None),
        }
    }
}
