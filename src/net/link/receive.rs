//! Opens a link's datagrams, and hands each section to the part that it is for.

use super::cipher::ArrivalOrder;
use super::{Link, SEAL_SIZE, Trust, bulk};
use crate::common::units::{Micros, Time};
use crate::format::wire::bulk::Echo;
use crate::format::wire::packet::Sealed;
use crate::format::wire::payload::{Chunk, Content, LogChunk, OutOfBand, Payload, Report};
use crate::format::wire::{Malformed, Route};
use crate::net::link::SIGNALLING_TIME;

/// When a datagram came.
#[derive(Clone, Copy)]
pub struct Arrival {
    pub now: Time,
    pub at: Time,
    /// False if it may have lain unread for long, so that `at` says nothing about the link.
    pub timed: bool,
}

/// What a payload has for the session.
pub struct Delivery<'a> {
    /// When it left, on our clock.
    pub departure: Time,
    /// When the one before it left, if any between the two is missing.
    pub lost_since: Option<Time>,
    /// Whether the peer is stalled, unless a later payload has told us already.
    pub stalled: Option<bool>,
    /// There may be messages for `next_control`.
    pub has_control: bool,
    /// This and `log` are set only if they belong to the log that is open.
    pub report: Option<Report>,
    pub log: Option<LogChunk<'a>>,
    /// The match number of that log.
    pub log_number: u32,
    /// Part of the peer's bulk stream of this number.
    pub stream: Option<(u32, Chunk<'a>)>,
    /// The blob that was expected is whole.
    pub has_blob: bool,
    /// The peer's measurement of our last burst, for the budget.
    pub echo: Option<Echo>,
}

/// What came of a sealed datagram.
pub enum Opened<'a> {
    /// Forged, repeated, or come by a way that it may not.
    Rejected,
    /// Authentic, but no correct peer sends it.
    Violation,
    Nothing,
    OutOfBand(OutOfBand<'a>),
    Delivery(Delivery<'a>),
}

impl Link {
    pub fn handle_sealed<'a>(
        &mut self,
        arrival: Arrival,
        route: &Route,
        sealed: Sealed<'_>,
        buffer: &'a mut [u8],
    ) -> Opened<'a> {
        if self.is_indirect && route.is_direct() {
            return Opened::Rejected;
        }
        let Some((plain, order)) = self.cipher.open(sealed, buffer) else {
            return Opened::Rejected;
        };
        if self.trust == Trust::Lost {
            return Opened::Nothing;
        }
        let content = Content::read(plain);
        if route.is_signalled()
            && (arrival.now - self.opened_at > SIGNALLING_TIME || !self.paths.has(route))
        {
            return match content {
                Ok(Content::OutOfBand { message, .. }) if message.is_about_candidates() => {
                    Opened::OutOfBand(message)
                }
                _ => Opened::Nothing,
            };
        }
        let confirms_path = matches!(&content, Ok(Content::Payload(payload)) if payload.heard);
        let size = SEAL_SIZE + plain.len();
        let Some((path, is_another_path)) =
            self.paths.handle_received(arrival.now, route, size, confirms_path)
        else {
            return Opened::Rejected;
        };
        self.last_heard = arrival.now;
        match content {
            Ok(Content::Payload(payload)) => {
                path.loss.handle(arrival.now, payload.serial, order == ArrivalOrder::Late);
                let waited = arrival.timed.then(|| {
                    let skewed = self.clock.skewed_transit(payload.sent_at, arrival.at);
                    let report = payload.report.as_ref();
                    if let Some(round_trip) =
                        report.and_then(|it| self.clock.handle_report(skewed, it))
                    {
                        path.timing.add(round_trip);
                        path.queue.add(arrival.now, round_trip);
                    }
                    path.time(arrival.now, skewed, payload.bulk.len() > 2 * bulk::PIGGYBACK_LIMIT)
                });
                if let Some(report) = payload.report.filter(|_| order != ArrivalOrder::Late) {
                    path.loss.handle_report(report.loss);
                }
                if is_another_path && order != ArrivalOrder::Late {
                    self.paths.follow(arrival.now, route);
                }
                self.deliver(arrival, order, &payload, waited)
                    .map_or(Opened::Violation, Opened::Delivery)
            }
            Ok(Content::OutOfBand { serial, message }) => {
                path.loss.handle(arrival.now, serial, order == ArrivalOrder::Late);
                Opened::OutOfBand(message)
            }
            Ok(Content::Probe(probe)) => {
                self.paths.handle_probe(arrival.at, route, probe);
                Opened::Nothing
            }
            Ok(Content::Proof) => Opened::Nothing,
            Err(Malformed) => Opened::Violation,
        }
    }

    #[inline]
    fn deliver<'a>(
        &mut self,
        arrival: Arrival,
        order: ArrivalOrder,
        payload: &Payload<'a>,
        waited: Option<Micros>,
    ) -> Result<Delivery<'a>, Malformed> {
        if let Some(received) = payload.control_ack {
            self.control.handle_ack(received)?;
        }
        if let Some(chunk) = payload.control {
            self.control.handle_chunk(chunk)?;
        }
        let open = self.log_ack.map(|ours| ours.match_number);
        let log_ack = payload.log_ack.filter(|theirs| Some(theirs.match_number) == open);
        if let Some(ack) = log_ack {
            self.cursor.handle_ack(ack.received)?;
        }
        let bulk = match payload.bulk {
            [] => bulk::BulkDelivery::default(),
            section => self.bulk.handle_section(arrival.now, section, waited, self.round_trip())?,
        };
        if bulk.is_marked {
            self.send_by(arrival.now);
        }
        let owes_goodbye = self.is_silent() && !self.control.is_delivered();
        if payload.control.is_some() || payload.log.is_some() || bulk.has_chunk || owes_goodbye {
            self.cadence.owe_answer(arrival.now);
        }
        let departure = self.clock.to_local(payload.sent_at, arrival.at);
        let lost_since = (order != ArrivalOrder::Next).then_some(self.last_departure);
        if order != ArrivalOrder::Late {
            self.last_departure = departure;
        }
        Ok(Delivery {
            departure,
            lost_since,
            stalled: (order != ArrivalOrder::Late).then_some(payload.stalled),
            has_control: payload.control.is_some(),
            report: log_ack.and(payload.report),
            log: log_ack.and(payload.log),
            log_number: open.unwrap_or(0),
            stream: bulk.stream,
            has_blob: bulk.has_blob,
            echo: bulk.echo,
        })
    }
}
