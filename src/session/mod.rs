//! The session, without IO: it is given the time, datagrams and a seed, and gives back datagrams and
//! a deadline. [`Core`] checks the game's calls, and passes them to its role: a mesh's player, a hub
//! or its guest, or a viewer.

mod admission;
mod calls;
mod common;
mod events;
mod fetcher;
mod hub;
mod io;
mod last_prediction;
mod lobby;
pub mod mesh;
mod output;
pub mod rendezvous;
mod results;
mod role;
mod send_errors;
#[doc(hidden)]
pub mod server_hub;
mod shutdown;
mod snapshots;
mod stream;
mod timers;
mod viewer;

pub use admission::Seating;
pub use rendezvous::ConnectMethod;
pub use results::{Push, Received, Sent, Step};

use crate::Config;
use crate::api::error::{Cause, Error};
use crate::api::event::{End, State};
use crate::common::entropy::Entropy;
use crate::common::ids::{Frame, Seat, Seats, SmallId};
use crate::common::units::Time;
use crate::lockstep::timeline::Timeline;
use crate::net::discovery::Discovery;
use crate::net::endpoint::OpenBuffer;
use crate::session::admission::SeatPlan;
use crate::session::common::Common;
use crate::session::hub::{Guest, Hub};
use crate::session::last_prediction::LastPrediction;
use crate::session::mesh::Player;
use crate::session::output::MatchOutput;
use role::{Role, either};

/// What a session with no seats of its own connects for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum JoinKind {
    /// This many open seats.
    Join(u32),
    /// The seats of its ticket.
    Return,
    Watch,
}

pub struct Core {
    role: Role,
    last_prediction: LastPrediction,
    /// Only once the game has asked for a room, an invite or a search.
    discovery: Option<Box<Discovery>>,
    /// A decrypted datagram borrows from this while the role acts on it.
    opened: Box<OpenBuffer>,
    /// And one that came through a room's server, from this.
    signal: Box<[u8; crate::format::wire::room::MAX_SIZE]>,
}

impl Core {
    /// `config` must be valid.
    pub fn new(config: &Config, entropy: Entropy) -> Self {
        let config = Config { tick_rate: config.tick_rate.reduced(), ..config.clone() };
        let output = MatchOutput::new(&config);
        Self {
            role: Role::Player(Box::new(Player::new(Common::new(config, output, entropy)))),
            last_prediction: LastPrediction::None,
            discovery: None,
            opened: Box::new([[0; _]; _]),
            signal: Box::new([0; _]),
        }
    }

    /// Makes a call of a mesh's player. `None` for any other role.
    fn act<R>(&mut self, now: Time, call: impl FnOnce(&mut Player) -> R) -> Option<R> {
        self.player_mut().map(|player| player.act(now, call))
    }

    fn output(&self) -> &MatchOutput {
        &self.role.common().output
    }

    fn output_mut(&mut self) -> &mut MatchOutput {
        &mut self.role.common_mut().output
    }

    #[cfg(any(test, framelock_fuzzing))]
    pub fn common_mut(&mut self) -> &mut Common {
        self.role.common_mut()
    }

    pub fn config(&self) -> &Config {
        &self.role.common().config
    }

    pub fn state(&self) -> State {
        self.role.state()
    }

    pub fn ending(&self) -> Option<End> {
        either!(&self.role, it => it.ending())
    }

    pub fn local_seats(&self) -> Seats {
        self.role.seats().map_or(Seats::NONE, SeatPlan::local)
    }

    pub(crate) fn timeline(&self) -> &Timeline {
        match &self.role {
            Role::Player(player) => player.timeline(),
            Role::Viewer(viewer) => viewer.timeline(),
            Role::Hub(role) => role.timeline(),
        }
    }

    fn hub(&self) -> Option<&Hub> {
        if let Role::Hub(role) = &self.role { role.as_hub() } else { None }
    }

    pub(crate) fn hub_mut(&mut self) -> Option<&mut Hub> {
        if let Role::Hub(role) = &mut self.role { role.as_hub_mut() } else { None }
    }

    pub(crate) fn guest_mut(&mut self) -> Option<&mut Guest> {
        self.role.guest_mut()
    }

    fn player(&self) -> Option<&Player> {
        if let Role::Player(player) = &self.role { Some(player) } else { None }
    }

    pub(crate) fn player_mut(&mut self) -> Option<&mut Player> {
        if let Role::Player(player) = &mut self.role { Some(player) } else { None }
    }

    fn seat(&self, player: u32) -> Result<Seat, Error> {
        seat_among(self.config().player_count, player)
    }

    fn check_connected(&self) -> Result<(), Error> {
        if self.player().is_some_and(Player::is_unconnected) {
            Err(Error::state("the session is not connected; connect first"))
        } else {
            Ok(())
        }
    }

    fn stepped_frame(&self) -> Result<Frame, Error> {
        self.timeline().stepped().ok_or_else(nothing_stepped)
    }
}

fn seat_among(count: u32, player: u32) -> Result<Seat, Error> {
    match Seat::new(player) {
        Some(seat) if player < count => Ok(seat),
        _ => Err(Error(Cause::NoSuchPlayer { player, count })),
    }
}

fn nothing_stepped() -> Error {
    Error::state("no frame has been stepped; do this after a step")
}
