//! A session is a mesh's player until it connects to watch, or in a topology that has a hub.

use super::common::Common;
use super::viewer::Viewer;
use crate::api::event::{EndReason, Ending, Mismatch, State};
use crate::common::ids::PeerId;
use crate::common::units::Time;
use crate::format::wire::advertisement::Advertisement;
use crate::format::wire::handshake::SharedSettings;
use crate::lockstep::input::Sampler;
use crate::session::admission::{self, SeatPlan};
use crate::session::hub::{Guest, Hub, HubRole};
use crate::session::mesh::Player;

pub enum Role {
    Player(Box<Player>),
    Viewer(Box<Viewer>),
    /// A hub, or one of its guests.
    Hub(Box<dyn HubRole>),
}

/// For what all roles do, each in its own way.
macro_rules! either {
    ($role:expr, $it:ident => $action:expr) => {
        match $role {
            Role::Player($it) => $action,
            Role::Viewer($it) => $action,
            Role::Hub($it) => $action,
        }
    };
}
pub(super) use either;

impl Role {
    #[inline]
    pub fn common(&self) -> &Common {
        match self {
            Self::Player(player) => &player.common,
            Self::Viewer(viewer) => &viewer.common,
            Self::Hub(role) => &role.local().common,
        }
    }

    #[inline]
    pub fn common_mut(&mut self) -> &mut Common {
        match self {
            Self::Player(player) => &mut player.common,
            Self::Viewer(viewer) => &mut viewer.common,
            Self::Hub(role) => &mut role.local_mut().common,
        }
    }

    #[inline]
    pub fn state(&self) -> State {
        either!(self, it => it.state())
    }

    pub fn is_host(&self) -> bool {
        match self {
            Self::Player(player) => player.is_host(),
            Self::Viewer(_) => false,
            Self::Hub(role) => role.as_hub().is_some(),
        }
    }

    /// Whether it may make the host-only calls, as the leader on a server's hub may too.
    pub fn has_hosts_powers(&self) -> bool {
        self.is_host() || matches!(self, Self::Hub(role) if role.local().leads())
    }

    pub fn guest_mut(&mut self) -> Option<&mut Guest> {
        if let Self::Hub(role) = self { role.as_guest_mut() } else { None }
    }

    /// What a room would advertise that it has just opened, with its own seats taken.
    pub fn room_to_offer(&self) -> Advertisement<'static> {
        let Common { config, endpoint, .. } = self.common();
        // One that follows its host may ask for more seats than its own config has.
        let free_seats =
            config.player_count.saturating_sub(self.seats().map_or(0, SeatPlan::own_count));
        let places = config.max_spectators as usize;
        admission::advertise(
            config,
            endpoint.handshakes().token(),
            free_seats as usize,
            places,
            false,
        )
    }

    /// It has asked for seats, and is to host instead, with as many of the first.
    pub fn become_host(&mut self, now: Time) {
        if let Self::Player(player) = self {
            player.act(now, |player| player.become_host(now));
        } else if let Some(guest) = self.guest_mut() {
            let (common, mut setup) = guest.take_setup();
            setup.seats.become_host();
            *self = Self::Hub(Box::new(Hub::connect(now, common, setup)));
        }
    }

    /// `None` for a viewer.
    pub fn seats(&self) -> Option<&SeatPlan> {
        match self {
            Self::Player(player) => Some(player.seats()),
            Self::Viewer(_) => None,
            Self::Hub(role) => Some(&role.local().seats),
        }
    }

    /// `None` for a viewer.
    pub fn sampler(&mut self) -> Option<&mut Sampler> {
        match self {
            Self::Player(player) => Some(player.runner_mut().sampler()),
            Self::Viewer(_) => None,
            Self::Hub(role) => Some(&mut role.local_mut().game.sampler),
        }
    }

    /// The id by which the others know it, if it has a seat.
    pub fn peer(&self) -> Option<PeerId> {
        self.seats()?.local().holder()
    }

    pub fn advertisement(&self, now: Time) -> Option<Advertisement<'static>> {
        match self {
            Self::Player(player) => player.advertisement(now),
            Self::Viewer(_) => None,
            Self::Hub(role) => role.as_hub()?.advertisement(now),
        }
    }

    pub fn end(&mut self, now: Time, ending: Ending, mismatch: Option<Mismatch>) {
        either!(self, it => it.end(now, ending, mismatch));
    }

    /// The host has answered our hello with its settings.
    pub fn follow_host(&mut self, now: Time, terms: SharedSettings) {
        let ours = &self.common().config;
        if self.state() != State::Connecting || self.peer().is_some() || self.is_host() {
            return;
        }
        let is_asked_for = ours.follow_host && SharedSettings::of(ours).can_follow(&terms);
        match terms.applied_to(ours).filter(|_| is_asked_for && SharedSettings::of(ours) != terms) {
            Some(config) => match self {
                Self::Player(player) => player.reconfigure(now, config),
                Self::Viewer(viewer) => viewer.reconfigure(now, config),
                Self::Hub(role) => {
                    role.as_guest_mut().expect("it is no host").reconfigure(now, config)
                }
            },
            None => self.end(now, Ending::new(EndReason::ProtocolViolation, PeerId::HOST), None),
        }
    }
}
