//! Rejoining a match with a ticket.

use super::Session;

use crate::api::config::Transport;
use crate::api::error::Error;
use crate::format::wire::Route;
use crate::format::wire::ticket::{MAX_TICKET_SIZE, Ticket};
use crate::session::{ConnectMethod, JoinKind};

impl Session {
    /// The rejoin ticket, which a new session needs to take over this one's seats, for the game to
    /// save: at most [`MAX_TICKET_SIZE`] bytes. `None` until this peer plays in a match whose host
    /// allows rejoining. [`Event::NewTicket`](crate::Event::NewTicket) announces each new one.
    /// Fetching it invalidates the ticket that this session rejoined with.
    pub fn ticket(&self) -> Result<Option<Vec<u8>>, Error> {
        self.ticket_fitting(MAX_TICKET_SIZE)
    }

    pub(crate) fn ticket_fitting(&self, capacity: usize) -> Result<Option<Vec<u8>>, Error> {
        self.shared.update(|inner, now| inner.core.fetch_ticket(now, capacity))
    }

    /// Instead of joining: rejoins the match of a ticket, from any address. The session first steps
    /// through what it has missed, and ignores pushes until it has caught up; take extra steps
    /// while [`Self::is_behind`]. While the session that fetched the ticket is still connected,
    /// this one is refused with [`Denial::TicketInUse`](crate::Denial::TicketInUse).
    pub fn rejoin(&self, ticket: &[u8]) -> Result<(), Error> {
        if self.shared.transport == Transport::External {
            return Err(Error::state("the transport is external; use the call that takes a route"));
        }
        let ticket = Ticket::parse(ticket)?;
        let has_address =
            ticket.routes[0].is_some_and(|route| !matches!(route, Route::External(_)));
        if !has_address && ticket.code.is_none() {
            return Err(Error::argument(
                "the ticket names no address; use the transport that it was made on",
            ));
        }
        self.start(Some(JoinKind::Return), None, ConnectMethod::Ticket(ticket))
    }

    /// As [`rejoin`](Self::rejoin), through the external transport. `route` leads to any peer that
    /// is still in the match.
    pub fn rejoin_external(&self, route: u64, ticket: &[u8]) -> Result<(), Error> {
        self.check_external()?;
        let ticket = Ticket::parse(ticket)?;
        let given = Route::External(route);
        let saved = ticket
            .routes
            .into_iter()
            .flatten()
            .filter(|it| matches!(it, Route::External(_)) && *it != given);
        let mut routes = std::iter::once(given).chain(saved);
        let ticket =
            Ticket { routes: std::array::from_fn(|_| routes.next()), code: None, ..ticket };
        self.start(Some(JoinKind::Return), None, ConnectMethod::Ticket(ticket))
    }
}
