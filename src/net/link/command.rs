//! How the session's parts use a link without holding it: they read a [`LinkStatus`] and return
//! [`LinkCommand`]s, which their role carries out.

use std::ops::Range;
use std::sync::Arc;

use super::Link;
use crate::format::blob::Blob;
use crate::format::wire::bulk::Ack;
use crate::format::wire::control::BlobRequest;
use crate::net::link::{ControlMessage, MAX_CONTROL_SIZE, Micros, Route, Time};

/// The history is the bulk stream of this number. A match's commands use the match's, from 1.
pub const HISTORY_STREAM: u32 = 0;

#[derive(Clone, Copy, Debug, Default)]
pub struct LinkStatus {
    pub last_heard: Time,
    /// Where its datagrams go, unless no path is proven.
    pub route: Option<Route>,
    pub round_trip: Micros,
    /// The control stream has no room for a message of the largest size.
    pub is_full: bool,
    /// How much of the control stream the peer has acknowledged.
    pub control_acked: u64,
    /// How much of our log, or of the history, the peer has acknowledged.
    pub feed_acked: u64,
    /// Bytes of the blob that we send which the peer has, and of the one that we fetch which we have.
    pub blob_acked: u64,
    pub blob_received: u64,
    pub next_blob_number: u32,
}

/// Those that send a control message need a link that is not [full](LinkStatus::is_full).
#[allow(clippy::large_enum_variant, reason = "a command lives on the stack, for one call")]
#[must_use]
#[cfg_attr(test, derive(Debug, PartialEq))]
pub enum LinkCommand {
    Send(ControlMessage<'static>),
    /// Requests a blob, to be received into this buffer. `None` cancels the last request.
    Fetch(Option<(BlobRequest, Vec<u8>)>),
    /// Sends these bytes under the request's number. `None` stops sending.
    SendBlob(Option<(u32, Arc<Vec<u8>>)>),
    /// Tells the peer where its history begins, and sends it these bytes of it.
    OpenHistory {
        bytes: Range<u64>,
        trickles: bool,
    },
    /// The history has grown to this length.
    ExtendHistory(u64),
    AcknowledgeStream(Ack),
}

impl LinkCommand {
    /// Answers a request with this blob. With either missing, sending stops.
    pub fn serve(request: Option<BlobRequest>, blob: Option<&Blob>) -> Self {
        Self::SendBlob(request.map(|request| request.number).zip(blob.and_then(Blob::share)))
    }
}

impl Link {
    pub fn status(&self) -> LinkStatus {
        LinkStatus {
            last_heard: self.last_heard(),
            route: self.route(),
            round_trip: self.round_trip(),
            is_full: !self.control().has_room_for(MAX_CONTROL_SIZE),

            control_acked: self.control().acked(),
            feed_acked: self.feed_acked(),
            blob_acked: self.bulk().blob_acked(),
            blob_received: self.bulk().blob_received(),
            next_blob_number: self.bulk().next_blob_number(),
        }
    }

    pub fn execute(&mut self, now: Time, command: LinkCommand) {
        match command {
            LinkCommand::Send(message) => self.queue_control(now, &message),
            LinkCommand::Fetch(fetch) => {
                self.queue_control(now, &ControlMessage::Fetch(fetch.as_ref().map(|(it, _)| *it)));
                self.bulk_mut()
                    .expect_blob(fetch.map(|(request, buffer)| (request.number, buffer)));
            }
            LinkCommand::SendBlob(blob) => self.bulk_mut().send_blob(blob),
            LinkCommand::OpenHistory { bytes, trickles } => {
                self.queue_control(now, &ControlMessage::Watch(bytes.start));
                self.open_history(HISTORY_STREAM, bytes.start, trickles);
                self.bulk_mut().offer_stream(0..bytes.end);
            }
            LinkCommand::ExtendHistory(end) => self.bulk_mut().offer_stream(0..end),
            LinkCommand::AcknowledgeStream(ack) => self.bulk_mut().acknowledge_stream(ack),
        }
    }

    pub fn queue_control(&mut self, now: Time, message: &ControlMessage<'_>) {
        let is_queued = self.send_control(now, message);
        assert!(is_queued, "the sender of a control message has checked for room");
    }
}
