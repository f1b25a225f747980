//! The spectators that a player serves.

use crate::config::Config;
use crate::data::Blob;
use crate::endpoint::{Endpoint, LinkId};
use crate::event::{EndReason, Ending, Event, NoRoom};
use crate::link::Activity;
use crate::record::History;
use crate::units::{Micros, Time};
use crate::wire::control::{Control, Goodbye, MAX_CONTROL_SIZE};

/// A spectator's link carries one stream for good, under this number.
pub const STREAM: u32 = 1;
/// Spectators time out even where players do not, or those that vanish would keep their places.
const LONGEST_SILENCE: Micros = Micros::from_ms(120_000);

/// How long either end of a spectator's link waits for the other.
pub fn silence_limit(config: &Config) -> Micros {
    Micros::limit(config.disconnect_timeout).min(LONGEST_SILENCE)
}

pub struct Audience {
    links: Vec<LinkId>,
    places: usize,
    silence_limit: Micros,
    /// The count that the game was last told.
    announced: usize,
}

impl Audience {
    pub fn new(config: &Config) -> Self {
        let places = config.max_spectators as usize;
        let links = Vec::with_capacity(places);
        Self { links, places, silence_limit: silence_limit(config), announced: 0 }
    }

    pub fn check_room(&self) -> Result<(), NoRoom> {
        match self.places {
            0 => Err(NoRoom::NoSpectators),
            places if self.links.len() == places => Err(NoRoom::Taken),
            _ => Ok(()),
        }
    }

    pub fn free_places(&self) -> usize {
        self.places - self.links.len()
    }

    pub fn admit(&mut self, now: Time, id: LinkId, history: &History, endpoint: &mut Endpoint) {
        let (link, start) = (endpoint.link_mut(id), history.match_start());
        link.open_history(STREAM, start);
        link.send_control(now, &Control::Watch(start));
        link.set_activity(now, Activity::Streaming);
        self.links.push(id);
    }

    /// A spectator only asks for data and says goodbye. Other links are left alone.
    pub fn read_control(
        &mut self,
        now: Time,
        id: LinkId,
        history: &History,
        endpoint: &mut Endpoint,
    ) {
        let mut buffer = [0; MAX_CONTROL_SIZE];
        while self.links.contains(&id) {
            let link = endpoint.link_mut(id);
            match link.next_control(&mut buffer) {
                Ok(None) => return,
                Ok(Some(Control::Fetch(None))) => link.bulk_mut().send_parcel(None),
                Ok(Some(Control::Fetch(Some(request)))) => {
                    match history.shelf().get(request.slot, request.label).and_then(Blob::share) {
                        Some(bytes) => link.bulk_mut().send_parcel(Some((request.number, bytes))),
                        None => self.dismiss(now, id, EndReason::HistoryLost, endpoint),
                    }
                }
                Ok(Some(Control::Goodbye(_))) => self.dismiss(now, id, EndReason::Left, endpoint),
                _ => self.dismiss(now, id, EndReason::ProtocolViolation, endpoint),
            }
        }
    }

    /// Does nothing if the link is no spectator's.
    pub fn dismiss(&mut self, now: Time, id: LinkId, why: EndReason, endpoint: &mut Endpoint) {
        if let Some(at) = self.links.iter().position(|link| *link == id) {
            self.links.swap_remove(at);
            endpoint.link_mut(id).send_control(now, &Control::Expel(why));
            endpoint.retire(now, id);
        }
    }

    /// Sends what the history has released. Dismisses those that are silent, or that need what it
    /// no longer has.
    pub fn review(&mut self, now: Time, history: &History, endpoint: &mut Endpoint) {
        for at in (0..self.links.len()).rev() {
            let (id, link) = (self.links[at], endpoint.link(self.links[at]));
            if !history.keeps(link.feed_acked()) {
                self.dismiss(now, id, EndReason::HistoryLost, endpoint);
            } else if now - link.last_heard() >= self.silence_limit {
                self.dismiss(now, id, EndReason::TimedOut, endpoint);
            } else {
                endpoint.link_mut(id).bulk_mut().offer_stream(0..history.released().len());
            }
        }
    }

    pub fn poll_event(&mut self) -> Option<Event> {
        let count = self.links.len();
        (std::mem::replace(&mut self.announced, count) != count)
            .then_some(Event::SpectatorsChanged(count as u32))
    }

    pub fn say_goodbye(
        &self,
        now: Time,
        ending: Ending,
        history: &History,
        endpoint: &mut Endpoint,
    ) {
        let goodbye = Goodbye { ending, match_number: STREAM, log_size: history.released().len() };
        for id in &self.links {
            endpoint.link_mut(*id).bulk_mut().offer_stream(0..goodbye.log_size);
            endpoint.link_mut(*id).send_control(now, &Control::Goodbye(goodbye));
        }
    }

    pub fn is_served(&self, history: &History, endpoint: &Endpoint) -> bool {
        let mut links = self.links.iter().map(|id| endpoint.link(*id));
        links.all(|it| it.is_delivered(history.released().len()) && !it.bulk().is_sending_parcel())
    }
}
