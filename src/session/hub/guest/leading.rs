//! The host-only calls of the guest that leads on the server's hub, which the hub carries out.

use super::Guest;
use crate::api::error::Error;
use crate::api::event::Event;
use crate::common::ids::{PeerId, Seat, Seats, SmallId};
use crate::common::units::{MAX_HUB_PLAYERS, Time};
use crate::format::wire::hub::LeaderOrder;
use crate::session::admission::nobody_to_kick;
use crate::session::hub::HubRole;
use crate::session::hub::local_peer::Leader;

/// The orders that wait for the link. A newer one replaces an older of its kind.
#[derive(Default)]
pub struct LeaderOrders {
    allows_empty_seats: bool,
    kicks: Seats,
    /// For each of those seats, its holder's serial.
    serials: [u32; MAX_HUB_PLAYERS as usize],
    description: Option<String>,
}

impl LeaderOrders {
    /// A description is moved to `buffer`.
    pub fn pop<'a>(&mut self, buffer: &'a mut [u8]) -> Option<LeaderOrder<'a>> {
        if let Some(seat) = self.kicks.lowest() {
            self.kicks.remove(seat);
            Some(LeaderOrder::Kick(seat, self.serials[seat.index()]))
        } else if let Some(text) = self.description.take() {
            let copy = &mut buffer[..text.len()];
            copy.copy_from_slice(text.as_bytes());
            Some(LeaderOrder::Describe(str::from_utf8(copy).expect("it was text")))
        } else {
            std::mem::take(&mut self.allows_empty_seats).then_some(LeaderOrder::AllowEmptySeats)
        }
    }
}

impl Guest {
    /// The hub admits nobody before the player who has opened its room, so that one need not wait to be told.
    pub fn lead(&mut self) {
        self.local.leader = Leader::Us;
        self.local.own_data.lead();
        self.leader_orders.allows_empty_seats |= self.local.seats.allows_empty();
        self.local.seats.allow_empty(false);
    }

    pub fn allow_empty_seats(&mut self, now: Time) {
        self.leader_orders.allows_empty_seats = true;
        self.settle(now);
    }

    pub fn kick(&mut self, now: Time, seat: Seat) -> Result<(), Error> {
        let serial = match self.local.members.holder(seat) {
            _ if self.local.seats.local().contains(seat) => return Err(nobody_to_kick()),
            Some((_, member)) => member.serial,
            // Its holder may have been dropped, and is not to rejoin.
            None if self.local.game.is_in_match() => 0,
            None => return Err(nobody_to_kick()),
        };
        self.leader_orders.kicks.insert(seat);
        self.leader_orders.serials[seat.index()] = serial;
        self.settle(now);
        Ok(())
    }

    pub fn set_description(&mut self, now: Time, text: &str) {
        if self.local.leads() {
            self.leader_orders.description = Some(text.into());
            self.settle(now);
        }
    }

    pub(super) fn handle_leader(&mut self, peer: PeerId) {
        let leader = if Some(peer) == self.local.id() { Leader::Us } else { Leader::Peer(peer) };
        let before = std::mem::replace(&mut self.local.leader, leader);
        if before == leader {
            return;
        }
        // What quick play was given in case it opened a room must not replace the data of this one.
        self.local.own_data.forget_match_data();
        if leader == Leader::Us {
            self.lead();
        }
        let is_news = before != Leader::Hub || leader == Leader::Us;
        self.local.notify(is_news.then_some(Event::LeaderChanged(peer.into())));
    }
}
