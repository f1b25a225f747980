//! Keeps this session's ticket up to date with where the others are.

use super::contacts::Contacts;
use crate::api::event::Event;
use crate::api::rules::Rule;
use crate::common::units::{Micros, Time};
use crate::format::wire::Route;
use crate::format::wire::credentials::HostCredentials;
use crate::format::wire::ticket::{Claim, Ticket};
use crate::net::endpoint::Endpoint;
use crate::session::mesh::roster::Roster;

/// A game saves each ticket, so addresses that keep changing are followed no faster than this.
const RENEWAL_GAP: Micros = Micros::from_ms(1000);

pub struct Booth {
    game: u64,
    ticket: Option<Box<Ticket>>,
    /// The view that it was last checked under, and when.
    checked: (u32, Time),
}

impl Booth {
    pub fn new(game: u64) -> Self {
        Self { game, ticket: None, checked: (0, Time::LONG_AGO) }
    }

    pub fn ticket(&self) -> Option<&Ticket> {
        self.ticket.as_deref()
    }

    #[must_use]
    pub fn review(
        &mut self,
        now: Time,
        roster: &Roster,
        (contacts, credentials): (&Contacts, &HostCredentials),
        endpoint: &Endpoint,
    ) -> Option<Event> {
        let view = roster.view();
        let is_due = view.epoch != self.checked.0 || now - self.checked.1 >= RENEWAL_GAP;
        if !(roster.has_rule(Rule::Rejoin) && is_due && roster.in_match()) || roster.is_learner() {
            return None;
        }
        self.checked = (view.epoch, now);
        let (seats, secret) =
            (view.listing(roster.me()?)?.member.seats, endpoint.handshakes().secret());
        let claim = Claim { party: view.party, match_number: view.match_number, seats, secret };
        let mut ticket = Ticket {
            game: self.game,
            claim,
            room_secret: credentials.secret(),
            code: credentials.code(),
            routes: [None; _],
        };
        // The leader is the likeliest to let us in, and then those who would follow it.
        let links =
            contacts.link(view.leader).into_iter().chain(contacts.live().map(|(_, link)| link));
        let ways = links.flat_map(|link| {
            let candidate_exchange = endpoint.candidates_of(link).zip(endpoint.own_candidates());
            let named =
                candidate_exchange.into_iter().flat_map(|(theirs, ours)| theirs.routes_from(ours));
            named.chain(endpoint.link(link).route())
        });
        for way in ways.filter(|it| matches!(it, Route::Udp(_) | Route::Relayed(_))) {
            let mut places = ticket.routes.iter_mut();
            places
                .find(|it| it.is_none_or(|known| known == way))
                .into_iter()
                .for_each(|it| *it = Some(way));
        }
        if self.ticket() == Some(&ticket) {
            return None;
        }
        **self.ticket.get_or_insert_with(|| Box::new(ticket)) = ticket;
        Some(Event::NewTicket)
    }
}
