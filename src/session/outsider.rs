//! Links to machines that hold no seat here: our spectators, the peer that we watch, and peers
//! that have been removed and are still being told so.

use super::{Core, timers};
use crate::event::{EndReason, Event};
use crate::link::{Activity, Arrival, Inbox, Link, Order, Outgoing, Route};
use crate::units::{MAX_SPECTATORS, Micros, PeerId, Time};
use crate::wire::Malformed;
use crate::wire::control::{Control, MAX_CONTROL_SIZE};
use crate::wire::payload::{LogAck, Payload};

pub const PARTING_TIME: Micros = Micros::from_ms(1000);
/// A spectator is sent at most this much per round trip or 100 ms, so one that is catching up does
/// not crowd the players off the line.
pub const STREAM_WINDOW: usize = 8192;
/// Spectator links carry one stream for good, in the place of a match's log.
const STREAM: u32 = 1;
/// Spectators time out even where players do not, or those that vanish would keep their places.
const SPECTATOR_TIMEOUT: Micros = Micros::from_ms(120_000);
const MAX_OUTSIDERS: usize = MAX_SPECTATORS as usize + 16;

pub enum Role {
    Spectator,
    /// `stream` is there once we know where it begins. `last_word` is its reason and final length.
    Source {
        id: PeerId,
        stream: Option<Inbox>,
        last_word: Option<(EndReason, u64)>,
    },
    Parting {
        until: Time,
    },
}

impl Role {
    pub fn parting(now: Time) -> Self {
        Self::Parting { until: now + PARTING_TIME }
    }
}

pub struct Outsider {
    pub link: Link,
    pub role: Role,
}

impl Outsider {
    pub fn new(link: Link, role: Role) -> Self {
        Self { link, role }
    }

    pub fn is_spectator(&self) -> bool {
        matches!(self.role, Role::Spectator)
    }
}

impl Core {
    pub(super) fn add_outsider(&mut self, now: Time, mut outsider: Outsider) {
        outsider.link.set_activity(now, Activity::Streaming, &self.log.ring);
        if self.outsiders.len() >= MAX_OUTSIDERS {
            let parting = self.outsiders.iter().position(|other| !other.is_spectator());
            self.connector.release(self.outsiders.remove(parting.unwrap_or(0)).link.cipher.slot);
        }
        self.outsiders.push(outsider);
    }

    pub(super) fn count_spectators(&mut self) {
        if self.is_over() {
            return;
        }
        let count = self.outsiders.iter().filter(|outsider| outsider.is_spectator()).count() as u32;
        self.connector.spectator_places = self.config.max_spectators.saturating_sub(count);
        self.events.push(Event::SpectatorsChanged(count));
    }

    /// The link to `outsiders[index]` has no more use, but for telling it `why`.
    pub(super) fn dismiss(&mut self, now: Time, index: usize, why: EndReason) {
        let outsider = &mut self.outsiders[index];
        match &mut outsider.role {
            Role::Source { last_word, .. } => {
                *last_word = Some((last_word.map_or(why, |(said, _)| said), 0))
            }
            Role::Spectator => {
                outsider.link.send_control(now, &Control::Expel(why));
                outsider.role = Role::parting(now);
                self.count_spectators();
            }
            Role::Parting { .. } => {}
        }
        self.feed_viewer(now);
    }

    pub(super) fn review_outsiders(&mut self, now: Time) {
        self.release_history(now);
        for index in 0..self.outsiders.len() {
            let Outsider { link, role } = &self.outsiders[index];
            let silence = now - link.last_heard;
            let timed_out = match role {
                Role::Source { last_word: Some(_), .. } => silence > PARTING_TIME,
                _ => {
                    timers::has_passed(silence, self.config.disconnect_timeout)
                        || silence > SPECTATOR_TIMEOUT
                }
            };
            if timed_out {
                self.dismiss(now, index, EndReason::TimedOut);
            }
        }
        self.outsiders.retain(|outsider| {
            let over = matches!(outsider.role, Role::Parting { until } if now >= until);
            if over {
                self.connector.release(outsider.link.cipher.slot);
            }
            !over
        });
    }

    #[inline(never)]
    pub(super) fn transmit_to_outsider(
        &mut self,
        now: Time,
        out: &mut [u8],
    ) -> Option<(Route, usize)> {
        let index = self.outsiders.iter().position(|outsider| now >= outsider.link.deadline())?;
        self.dismiss_if_overrun(now, index);
        let Outsider { link, role } = &mut self.outsiders[index];
        let (received, log) = match (&*role, &self.audience) {
            (Role::Spectator, Some(audience)) => (Some(0), &audience.history),
            (Role::Source { stream, .. }, _) => {
                (stream.as_ref().map(Inbox::received), &self.no_log)
            }
            _ => (None, &self.no_log),
        };
        if received.is_none() {
            link.log_cursor = crate::link::Cursor::new(0, 0);
        }
        let log_ack = received.map(|received| LogAck { match_number: STREAM, received });
        let outgoing = Outgoing {
            log_ack,
            log,
            newest_input_stored_at: now,
            stalled: false,
            heard_directly: false,
        };
        Some((link.route, link.transmit(now, &outgoing, || 0, &mut self.scratch, out)))
    }

    pub(super) fn handle_outsider(
        &mut self,
        arrival: Arrival,
        route: &Route,
        index: usize,
        order: Order,
        plain: &[u8],
    ) -> Result<(), Malformed> {
        let (payload, mut buffer) = (Payload::read(plain)?, [0; MAX_CONTROL_SIZE]);
        self.outsiders[index].link.handle_payload(arrival, route, order, &payload)?;
        while let Some(message) = self.outsiders[index].link.next_control(&mut buffer)? {
            match (message, &mut self.outsiders[index].role) {
                (Control::Watch(offset), Role::Source { stream: stream @ None, .. }) => {
                    stream.insert(Inbox::new(STREAM_WINDOW)).start_at(offset);
                }
                (Control::Goodbye(goodbye), Role::Source { last_word, .. }) => {
                    *last_word = Some((goodbye.reason, goodbye.log_size));
                }
                (Control::Expel(reason), _) => self.dismiss(arrival.now, index, reason),
                (Control::Goodbye(_), _) => self.dismiss(arrival.now, index, EndReason::Left),
                (_, Role::Parting { .. }) => {}
                _ => return Err(Malformed),
            }
        }
        let Outsider { link, role } = &mut self.outsiders[index];
        match (role, payload.log_ack, &self.audience) {
            (Role::Spectator, Some(ack), Some(audience)) => {
                link.log_cursor.handle_ack(ack.received, &audience.history)?
            }
            (Role::Source { stream: Some(stream), .. }, ..) => {
                payload.log.map(|log| stream.accept(log.chunk)).transpose()?;
            }
            _ => {}
        }
        if !self.is_over() {
            self.feed_viewer(arrival.now);
        }
        Ok(())
    }
}
