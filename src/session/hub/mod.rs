//! The roles of a session in a match that has a hub: the [`Hub`], which closes the frames, and a [`Guest`].
//!
//! Both have a [`LocalPeer`], with the game at this machine and its view of the lobby. [`HubRole`] is what
//! they do differently, and calls.rs has the game's calls in terms of it.

mod calls;
mod game;
mod guest;
mod host;
mod local_peer;
mod members;
mod message_credit;

pub use guest::Guest;
pub use host::{BlobUse, Hub, HubOperator};
pub use local_peer::{LocalPeer, Setup};

use crate::api::config::Topology;
use crate::api::event::{Ending, Mismatch};
use crate::api::stats::{MatchInfo, PlayerStats, Stats};
use crate::common::ids::{Frame, PeerId, Seats};
use crate::common::units::Time;
use crate::format::blob::Blob;
use crate::format::wire::Route;
use crate::format::wire::hub::Order;
use crate::lockstep::timeline::Timeline;
use crate::net::endpoint::Incoming;
use crate::net::link::Arrival;
use crate::session::common::Common;
use crate::session::{ConnectMethod, JoinKind, Sent};

/// The role of a session that connects with this setup.
pub fn connect(
    now: Time,
    common: Common,
    mut setup: Setup,
    join_kind: Option<JoinKind>,
    method: &ConnectMethod,
) -> Box<dyn HubRole> {
    match (join_kind, method) {
        (None, ConnectMethod::OpenRoom) if common.config.topology == Topology::Server => {
            setup.seats.delegate();
            let mut guest = Guest::connect(now, common, setup, 0);
            guest.lead();
            Box::new(guest)
        }
        (None, _) if setup.seats.is_hub() => Box::new(Hub::connect(now, common, setup)),
        (_, ConnectMethod::Ticket(ticket)) => {
            let mut guest = Guest::connect(now, common, setup, ticket.claim.seats.len() as u8);
            guest.rejoin(now, ticket);
            Box::new(guest)
        }
        (Some(JoinKind::Join(seats)), _) => {
            Box::new(Guest::connect(now, common, setup, seats as u8))
        }
        _ => Box::new(Guest::connect(now, common, setup, 0)),
    }
}

pub trait HubRole: Send {
    fn local(&self) -> &LocalPeer;
    fn local_mut(&mut self) -> &mut LocalPeer;
    fn as_hub(&self) -> Option<&Hub> {
        None
    }
    fn as_hub_mut(&mut self) -> Option<&mut Hub> {
        None
    }
    fn as_guest_mut(&mut self) -> Option<&mut Guest> {
        None
    }

    // The driver's calls.
    fn dial(&mut self, now: Time, seats: Seats, routes: Vec<Route>);
    fn handle_incoming(&mut self, arrival: Arrival, incoming: Incoming<'_>);
    fn handle_route_closed(&mut self, now: Time, route: &Route);
    fn run_timers(&mut self, now: Time);
    fn poll_transmit(&mut self, now: Time, out: &mut [u8]) -> Option<(Route, usize)>;

    /// Acts on all that has changed.
    fn settle(&mut self, now: Time);
    /// The game is about to step or to predict.
    fn prepare_tick(&mut self, _now: Time) {}
    /// The game has pushed, stepped or predicted.
    fn settle_tick(&mut self, now: Time);

    /// The rules must allow it, and a match must be on.
    fn order(&mut self, now: Time, order: Order);
    fn send_message(&mut self, now: Time, message: &[u8]) -> Sent;
    /// The game has given its first checksum for the frame just stepped.
    fn handle_checksum(&mut self, frame: Frame, checksum: u32);
    /// Whether there is a use for the game's state before its next frame.
    fn wants_snapshot(&mut self, now: Time) -> bool;
    fn handle_snapshot(&mut self, now: Time, snapshot: &Blob);

    fn begin_shutdown(&mut self, now: Time, ending: Ending, mismatch: Option<Mismatch>);
    /// The game is told of the end at once.
    fn end(&mut self, now: Time, ending: Ending, mismatch: Option<Mismatch>) {
        if !self.local().is_over() {
            self.begin_shutdown(now, ending, mismatch);
            self.local_mut().continue_shutdown(now, false);
        }
    }
    /// Whether any peer may still be waiting for our last input or our goodbye.
    fn has_undelivered(&self) -> bool;

    /// The game's, or the sequencer's if a hub's game does not step.
    fn timeline(&self) -> &Timeline {
        self.local().game.timeline()
    }
    fn match_info(&self) -> Option<MatchInfo> {
        self.local().game.frames.playback.player.players_info()
    }
    fn describe(&self, now: Time, stats: &mut Stats);
    /// Fills in what is known of the link to another peer.
    fn describe_peer(&self, peer: PeerId, stats: &mut PlayerStats);
}
