//! Keeps this session's ticket up to date with where the other peers are.

use crate::Event;
use crate::common::ids::Peers;
use crate::common::units::{Micros, Time};
use crate::format::wire::Route;
use crate::format::wire::ticket::Ticket;
/// A game saves each ticket, so addresses that keep changing are followed no faster than this.
const RENEWAL_INTERVAL: Micros = Micros::from_ms(1000);

#[derive(Default)]
pub struct TicketUpdater {
    ticket: Option<Box<Ticket>>,
    checked_at: Time,
}

impl TicketUpdater {
    pub fn ticket(&self) -> Option<&Ticket> {
        self.ticket.as_deref()
    }

    /// A change of the members has to be in the ticket at once.
    pub fn is_check_due(&self, now: Time, epoch: u32, voters: Peers) -> bool {
        self.ticket().is_none_or(|it| (it.claim.epoch, it.claim.voters) != (epoch, voters))
            || now - self.checked_at >= RENEWAL_INTERVAL
    }

    /// Gives `ticket` the first distinct `routes` that would outlast a restart. Returns the event that
    /// tells the game of it, unless nothing has changed.
    #[must_use]
    pub fn update(
        &mut self,
        now: Time,
        mut ticket: Ticket,
        routes: impl Iterator<Item = Route>,
    ) -> Option<Event> {
        self.checked_at = now;
        // On the external transport the game names one route, which is enough except for a forwarder.
        let forwards = ticket.claim.forwards;
        let is_of_use = |route: &Route| match route {
            Route::Udp(_) | Route::Relayed(_) => true,
            Route::External(_) => forwards,
            Route::Forwarded(_) | Route::Signalled { .. } | Route::Spare(..) => false,
        };
        for route in routes.filter(is_of_use) {
            let mut places = ticket.routes.iter_mut();
            if let Some(place) = places.find(|it| it.is_none_or(|known| known == route)) {
                *place = Some(route);
            }
        }
        if self.ticket() == Some(&ticket) {
            return None;
        }
        **self.ticket.get_or_insert_with(|| Box::new(ticket)) = ticket;
        Some(Event::NewTicket)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::common::ids::Seats;
    use crate::format::wire::ticket::Claim;

    #[test]
    fn a_ticket_is_announced_when_its_lasting_routes_change() {
        let claim = Claim::example(1, Seats::first(1));
        let blank = Ticket { game: 0, claim, room_secret: None, code: None, routes: [None; _] };
        let udp = Route::Udp("192.0.2.1:7".parse().unwrap());
        let mut keeper = TicketUpdater::default();
        let mut update = |routes: &[Route]| keeper.update(Time(0), blank, routes.iter().copied());
        assert_eq!(update(&[udp]), Some(Event::NewTicket));
        assert_eq!(update(&[Route::External(1), udp, udp]), None);
        assert_eq!(update(&[]), Some(Event::NewTicket));
        let is_due = |epoch, voters| keeper.is_check_due(Time(1), epoch, voters);
        assert!(!is_due(0, claim.voters) && is_due(1, claim.voters) && is_due(0, Peers::NONE));
    }
}
