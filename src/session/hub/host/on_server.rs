//! What differs on a hub that `framelock serve` runs. It has no game, so one guest *leads* and makes the
//! host-only calls. And it answers to an operator, who limits its memory and vouches for its callers.

use super::Hub;
use crate::api::event::EndReason;
use crate::common::ids::{PeerId, Peers, Seat};
use crate::common::units::{Micros, Time};
use crate::format::blob::{BlobId, Slot};
use crate::format::wire::control::ControlMessage;
use crate::format::wire::handshake::PeerInfo;
use crate::format::wire::hub::{HubMessage, LeaderOrder};
use crate::format::wire::room::RoomRefusal;
use crate::format::wire::{Malformed, Route};
use std::net::SocketAddr;
use std::time::Duration;

/// How long a hub waits for the player who has opened its room.
const OPENER_TIMEOUT: Micros = Micros::from_ms(15_000);

/// What a guest's bytes are for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BlobUse {
    /// The leader's data for the match.
    MatchData,
    /// The data of one seat.
    PlayerData,
    /// The game's state, for a joiner or a repair.
    Snapshot,
}

/// The server that runs a hub.
pub trait HubOperator: Send {
    /// Whether the hub may take blobs of this size, from now until it closes. The guest at `supplier` has
    /// offered one.
    fn reserve(
        &mut self,
        supplier: Option<SocketAddr>,
        blob: BlobUse,
        size: usize,
    ) -> Result<(), RoomRefusal>;
    /// A frame was closed this long after it was due, with this many stand-ins.
    fn count_frame(&mut self, lateness: Duration, stand_ins: u32);
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Leadership {
    /// Nobody is admitted before the session with this token, unless that takes too long.
    AwaitingOpener {
        token: u64,
        until: Time,
    },
    Vacant,
    HeldBy(PeerId),
}

pub struct OnServer {
    operator: Box<dyn HubOperator>,
    leadership: Leadership,
    description: String,
    /// The user who has logged in at the address that the datagram in hand is from.
    senders_login: Option<u64>,
    is_draining: bool,
}

impl Hub {
    /// `opener` is the token of the session that has opened the room.
    pub fn run_on_server(
        &mut self,
        now: Time,
        opener: u64,
        description: &str,
        operator: Box<dyn HubOperator>,
    ) {
        self.on_server = Some(Box::new(OnServer {
            operator,
            leadership: Leadership::AwaitingOpener { token: opener, until: now + OPENER_TIMEOUT },
            description: description.into(),
            senders_login: None,
            is_draining: false,
        }));
    }

    /// The next datagram is from this user, as far as the server checks logins.
    pub fn set_senders_login(&mut self, user_id: Option<u64>) {
        if let Some(server) = &mut self.on_server {
            server.senders_login = user_id;
        }
    }

    /// It starts no further match.
    pub fn drain(&mut self) {
        if let Some(server) = &mut self.on_server {
            server.is_draining = true;
        }
    }

    pub fn description(&self) -> &str {
        self.on_server.as_ref().map_or("", |server| &server.description)
    }

    /// Whether a room on the server has no player, and expects none.
    pub fn is_deserted(&self) -> bool {
        self.on_server.as_ref().is_some_and(|server| server.leadership == Leadership::Vacant)
    }

    /// The players of the latest match who gave no checksums, or stopped giving them.
    pub fn peers_without_checksums(&self) -> Peers {
        self.checksums.unchecked()
    }

    /// Whether the server's hub has no more to do.
    pub(super) fn is_finished_on_server(&self, now: Time) -> bool {
        self.on_server.as_ref().is_some_and(|server| match server.leadership {
            Leadership::AwaitingOpener { until, .. } if now >= until => true,
            _ => server.is_draining && !self.is_in_match(),
        })
    }

    /// Whether a caller is to get no answer. One that claims another's user id has been tampered with.
    pub(super) fn is_ignored_on_server(&self, caller: &PeerInfo) -> bool {
        self.on_server.as_ref().is_some_and(|server| {
            server.senders_login.is_some_and(|user_id| user_id != caller.user_id)
                || matches!(server.leadership, Leadership::AwaitingOpener { token, .. } if token != caller.token)
        })
    }

    pub(super) fn leader(&self) -> Option<PeerId> {
        match self.on_server.as_ref()?.leadership {
            Leadership::HeldBy(leader) => Some(leader),
            _ => None,
        }
    }

    /// The guests have changed. If none of them leads, the one that has been here longest does.
    pub(super) fn review_leadership(&mut self) {
        let is_led = self.leader().is_some_and(|leader| self.guests.get(leader).is_some());
        let Some(server) = self.on_server.as_mut().filter(|_| !is_led) else { return };
        let longest = self.guests.iter().min_by_key(|(_, guest)| guest.connected_at);
        server.leadership =
            longest.map_or(Leadership::Vacant, |(peer, _)| Leadership::HeldBy(peer));
        // The match's data outlasts the leader who gave it, unless that one left before all of it was here.
        let store = self.local.common.output.data();
        self.local.own_data.set(None, store.blobs()[Slot::Match].clone());
        for guest in self.guests.values_mut() {
            guest.leader_told = None;
        }
    }

    pub(super) fn handle_leader_order(
        &mut self,
        now: Time,
        from: PeerId,
        order: LeaderOrder<'_>,
    ) -> Result<(), Malformed> {
        let leads = self.leader() == Some(from);
        let server = self.on_server.as_mut().filter(|_| leads).ok_or(Malformed)?;
        match order {
            LeaderOrder::AllowEmptySeats => self.local.seats.allow_empty(true),
            LeaderOrder::Describe(text) => text.clone_into(&mut server.description),
            LeaderOrder::Kick(seat, serial) if self.may_be_kicked(from, seat, serial) => {
                // Nobody may have held the seat.
                let _ = self.kick(now, seat);
            }
            LeaderOrder::Kick(..) => {}
        }
        Ok(())
    }

    /// A guest offers data. False if it has been removed, for data beyond the server's limits.
    pub(super) fn vet_offer(&mut self, now: Time, from: PeerId, slot: Slot, id: BlobId) -> bool {
        let blob = if slot == Slot::Match { BlobUse::MatchData } else { BlobUse::PlayerData };
        if slot == Slot::Match {
            if self.leader() != Some(from) {
                // The offer breaks the protocol, and must reserve nothing.
                return true;
            }
            self.local.data_sync.take_match_data_from(from);
        }
        let Err(limit) = self.reserve(from, blob, id) else { return true };
        self.link_of_mut(from).send_control(now, &ControlMessage::Hub(HubMessage::AtLimit(limit)));
        self.remove_guest(now, from, EndReason::DataTooLarge);
        false
    }

    pub(super) fn reserve(
        &mut self,
        from: PeerId,
        blob: BlobUse,
        id: BlobId,
    ) -> Result<(), RoomRefusal> {
        // A link can move, so its latest address would let one guest draw on many callers' limits.
        let supplier = match self.local.common.endpoint.first_route(self.guests[from].link) {
            Route::Udp(address) => Some(address),
            _ => None,
        };
        let Some(server) = &mut self.on_server else { return Ok(()) };
        server.operator.reserve(supplier, blob, id.size as usize)
    }

    /// A frame has just been closed.
    pub(super) fn count_frame(&mut self, now: Time) {
        if let Some(server) = &mut self.on_server {
            let stand_ins = self.sequencer.timeline().stand_ins().len() as u32;
            server.operator.count_frame((now - self.sequencer.closed_at()).into(), stand_ins);
        }
    }

    fn may_be_kicked(&self, leader: PeerId, seat: Seat, serial: u32) -> bool {
        let holder = self.local.members.holder(seat);
        holder.is_none_or(|(peer, member)| peer != leader && member.serial == serial)
    }
}
