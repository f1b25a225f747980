//! The spectators that a player serves.

use super::tap::{STREAM, Tap};
use crate::api::config::Config;
use crate::api::event::{Denial, EndReason, Ending, Event};
use crate::common::units::{Micros, Time};
use crate::format::wire::control::{Control, Goodbye, MAX_CONTROL_SIZE};
use crate::lockstep::history::{History, Liveness};
use crate::net::endpoint::{Endpoint, LinkId};
use crate::net::link::Activity;

/// Spectators time out even where players do not, or those that vanish would keep their places.
const LONGEST_SILENCE: Micros = Micros::from_ms(120_000);

/// How long either end of a spectator's link waits for the other.
pub fn silence_limit(config: &Config) -> Micros {
    Micros::limit(config.disconnect_timeout).min(LONGEST_SILENCE)
}

pub struct Audience {
    taps: Vec<Tap>,
    places: usize,
    silence_limit: Micros,
    /// The count that the game was last told.
    announced: usize,
    /// The sum of what the spectators had acknowledged when that was last looked at.
    acked: u64,
}

impl Audience {
    pub fn new(config: &Config) -> Self {
        let places = config.max_spectators as usize;
        let taps = Vec::with_capacity(places);
        Self { taps, places, silence_limit: silence_limit(config), announced: 0, acked: 0 }
    }

    pub fn check_room(&self) -> Result<(), Denial> {
        match self.places {
            0 => Err(Denial::NoSpectators),
            places if self.taps.len() == places => Err(Denial::Taken),
            _ => Ok(()),
        }
    }

    pub fn free_places(&self) -> usize {
        self.places - self.taps.len()
    }

    /// It is served from the next review on.
    pub fn admit(&mut self, now: Time, id: LinkId, takes_snapshots: bool, endpoint: &mut Endpoint) {
        endpoint.link_mut(id).set_activity(now, Activity::Streaming);
        self.taps.push(Tap::new(now, id, takes_snapshots, Liveness::Delayed));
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
        while let Some(tap) = self.taps.iter_mut().find(|tap| tap.link() == id) {
            let served = match endpoint.link_mut(id).next_control(&mut buffer) {
                Ok(None) => return,
                Ok(Some(Control::Fetch(request))) => tap.handle_fetch(request, history, endpoint),
                Ok(Some(Control::Goodbye(_))) => Err(EndReason::Left),
                _ => Err(EndReason::ProtocolViolation),
            };
            if let Err(why) = served {
                self.dismiss(now, id, why, endpoint);
            }
        }
    }

    /// Does nothing if the link is no spectator's.
    pub fn dismiss(&mut self, now: Time, id: LinkId, why: EndReason, endpoint: &mut Endpoint) {
        if let Some(at) = self.taps.iter().position(|tap| tap.link() == id) {
            self.taps.swap_remove(at);
            endpoint.link_mut(id).send_control(now, &Control::Expel(why));
            endpoint.retire(now, id);
        }
    }

    /// Sends what the history has released. Dismisses those that are silent, or that need what
    /// cannot be had.
    pub fn review(&mut self, now: Time, history: &mut History, endpoint: &mut Endpoint) {
        for at in (0..self.taps.len()).rev() {
            let id = self.taps[at].link();
            if let Err(why) = self.taps[at].review(now, history, endpoint) {
                self.dismiss(now, id, why, endpoint);
            } else if now - endpoint.link(id).last_heard() >= self.silence_limit {
                self.dismiss(now, id, EndReason::TimedOut, endpoint);
            }
        }
    }

    pub fn poll_event(&mut self) -> Option<Event> {
        let count = self.taps.len();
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
        for tap in &self.taps {
            let log_size = if tap.has_started() { history.released().len() } else { 0 };
            let goodbye = Goodbye { ending, match_number: STREAM, log_size, successor: None };
            let link = endpoint.link_mut(tap.link());
            link.bulk_mut().offer_stream(0..log_size);
            link.send_control(now, &Control::Goodbye(goodbye));
        }
    }

    /// Whether any spectator has got more of the history since the last call.
    pub fn poll_progress(&mut self, endpoint: &Endpoint) -> bool {
        let bulks = self.taps.iter().map(|tap| endpoint.link(tap.link()).bulk());
        let acked = bulks.map(|bulk| bulk.stream_acked() + bulk.blob_acked()).sum();
        std::mem::replace(&mut self.acked, acked) != acked
    }

    pub fn is_served(&self, history: &History, endpoint: &Endpoint) -> bool {
        let mut links = self.taps.iter().map(|tap| endpoint.link(tap.link()));
        links.all(|it| it.is_delivered(history.released().len()) && !it.bulk().is_sending_blob())
    }
}
