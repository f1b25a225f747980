//! Keeps this session's ticket up to date with where the other peers are.

use crate::Event;
use crate::common::units::{Micros, Time};
use crate::format::wire::Route;
use crate::format::wire::ticket::Ticket;
/// A game saves each ticket, so addresses that keep changing are followed no faster than this.
const RENEWAL_INTERVAL: Micros = Micros::from_ms(1000);

#[derive(Default)]
pub struct TicketUpdater {
    ticket: Option<Box<Ticket>>,
    /// The version of the member list that it was last checked against, and when.
    last_check: Option<(u32, Time)>,
}

impl TicketUpdater {
    pub fn ticket(&self) -> Option<&Ticket> {
        self.ticket.as_deref()
    }

    /// `epoch` changes whenever the members do.
    pub fn is_check_due(&self, now: Time, epoch: u32) -> bool {
        self.last_check.is_none_or(|(checked, at)| checked != epoch || now - at >= RENEWAL_INTERVAL)
    }

    /// Gives `ticket` the first distinct `routes` that would outlast a restart. Returns the event that
    /// tells the game of it, unless nothing has changed.
    #[must_use]
    pub fn update(
        &mut self,
        now: Time,
        epoch: u32,
        mut ticket: Ticket,
        routes: impl Iterator<Item = Route>,
    ) -> Option<Event> {
        self.last_check = Some((epoch, now));
        for route in routes.filter(|it| matches!(it, Route::Udp(_) | Route::Relayed(_))) {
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
    use crate::session::Seats;
    use crate::session::admission::Claim;

    #[test]
    fn a_ticket_is_announced_when_its_lasting_routes_change() {
        let claim = Claim { party: 1, match_number: 1, seats: Seats::first(1), secret: [0; _] };
        let blank = Ticket { game: 0, claim, room_secret: None, code: None, routes: [None; _] };
        let udp = Route::Udp("192.0.2.1:7".parse().unwrap());
        let mut keeper = TicketUpdater::default();
        let mut update =
            |routes: &[Route]| keeper.update(Time(0), 1, blank, routes.iter().copied());
        assert_eq!(update(&[udp]), Some(Event::NewTicket));
        assert_eq!(update(&[Route::External(1), udp, udp]), None);
        assert_eq!(update(&[]), Some(Event::NewTicket));
        assert!(!keeper.is_check_due(Time(1), 1) && keeper.is_check_due(Time(1), 2));
    }
}
