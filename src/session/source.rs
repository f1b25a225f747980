//! The peer whose history is read: by a spectator, or by a player who is catching up.

use super::Base;
use super::reel::Reel;
use super::tap::STREAM;
use crate::api::config::Config;
use crate::api::event::{EndReason, Ending};
use crate::common::ids::PeerId;
use crate::common::units::{Micros, Time};
use crate::format::blob::{Blob, BlobId, BlobKind};
use crate::format::wire::Malformed;
use crate::format::wire::control::{Control, Goodbye, MAX_CONTROL_SIZE};
use crate::format::wire::payload::Chunk;
use crate::lockstep::data::DataStore;
use crate::net::endpoint::{Endpoint, LinkId, PARTING_TIME};
use crate::net::link::{Activity, Delivery, Inbox};
use crate::session::fetcher::{Fetcher, Refusal};

/// How much may be on its way: 20 Mbit/s at a round trip of 100 ms.
const WINDOW: usize = 256 * 1024;

#[allow(clippy::large_enum_variant, reason = "there is one to a session")]
enum Stream {
    /// We have yet to hear where it begins.
    Awaited,
    Flowing(Inbox),
    /// The reel has all of it.
    Finished,
}

pub struct Source {
    peer: PeerId,
    link: LinkId,
    stream: Stream,
    fetcher: Fetcher,
    /// Why it sends no more, and how long the stream is.
    last_word: Option<(Ending, u64)>,
    /// How much of the stream and of a parcel has come, and since when we have waited for more.
    intake: (u64, Time),
}

impl Source {
    /// For a link that does nothing else.
    pub fn new(now: Time, peer: PeerId, link: LinkId, base: &mut Base) -> Self {
        base.endpoint.link_mut(link).set_activity(now, Activity::Streaming);
        Self::sharing(peer, link, &base.config)
    }

    /// For a link whose owner sets its activity and reads its control messages.
    pub fn sharing(peer: PeerId, link: LinkId, config: &Config) -> Self {
        let fetcher = Fetcher::new(config.max_data_size);
        Self {
            peer,
            link,
            stream: Stream::Awaited,
            fetcher,
            last_word: None,
            intake: (0, Time::LONG_AGO),
        }
    }

    pub fn peer(&self) -> PeerId {
        self.peer
    }

    pub fn has_left(&self) -> bool {
        self.last_word.is_some()
    }

    pub fn link(&self) -> LinkId {
        self.link
    }

    pub fn handle_delivery(&mut self, delivery: &Delivery<'_>, endpoint: &mut Endpoint) {
        if self.take_in(delivery, endpoint).is_err() {
            endpoint.link_mut(self.link).distrust();
            self.give_up(EndReason::ProtocolViolation);
        }
    }

    fn take_in(
        &mut self,
        delivery: &Delivery<'_>,
        endpoint: &mut Endpoint,
    ) -> Result<(), Malformed> {
        let (link, mut buffer) = (endpoint.link_mut(self.link), [0; MAX_CONTROL_SIZE]);
        while let Some(message) = link.next_control(&mut buffer)? {
            match message {
                Control::Watch(offset) => self.handle_watch(offset)?,
                Control::Goodbye(goodbye) => {
                    self.last_word = Some((goodbye.ending, goodbye.log_size))
                }
                Control::Expel(reason) => self.give_up(reason),
                _ => return Err(Malformed),
            }
        }
        self.handle_stream(delivery.stream)
    }

    /// The stream begins at this offset. That is said once.
    pub fn handle_watch(&mut self, offset: u64) -> Result<(), Malformed> {
        let Stream::Awaited = self.stream else { return Err(Malformed) };
        let mut inbox = Inbox::for_bulk(WINDOW);
        inbox.start_at(offset);
        self.stream = Stream::Flowing(inbox);
        Ok(())
    }

    /// Takes in a delivery's chunk, if it is of the history.
    pub fn handle_stream(&mut self, chunk: Option<(u32, Chunk<'_>)>) -> Result<(), Malformed> {
        match (&mut self.stream, chunk) {
            (Stream::Flowing(inbox), Some((STREAM, chunk))) => inbox.accept(chunk).map(drop),
            _ => Ok(()),
        }
    }

    /// Gives the reel the rest of the stream, whose last bytes are `tail`, from `offset` on. Fails
    /// if bytes before those are missing, or the reel has been fed any beyond them.
    pub fn finish_with(
        &mut self,
        offset: u64,
        tail: &[u8],
        reel: &mut Reel,
    ) -> Result<(), Malformed> {
        let Stream::Flowing(inbox) = &mut self.stream else { return Err(Malformed) };
        let fed = inbox.received() - inbox.unread() as u64;
        if offset > inbox.received() || fed > offset + tail.len() as u64 {
            return Err(Malformed);
        }
        reel.extend(inbox.take(offset.saturating_sub(fed) as usize));
        reel.extend([&tail[fed.saturating_sub(offset) as usize..], &[]]);
        self.stream = Stream::Finished;
        Ok(())
    }

    /// The stream ends with what is here. If the source has said why, that stands.
    pub fn give_up(&mut self, reason: EndReason) {
        let ending = self.last_word.map_or(Ending::new(reason, self.peer), |(said, _)| said);
        self.last_word = Some((ending, 0));
    }

    pub fn check_silence(&mut self, now: Time, limit: Micros, endpoint: &Endpoint) {
        let limit = if self.last_word.is_some() { PARTING_TIME } else { limit };
        let (link, (received, unread)) = (endpoint.link(self.link), self.stream_progress());
        let intake = received.saturating_add(link.bulk().blob_received());
        if self.last_word.is_none() || unread > 0 || intake != self.intake.0 {
            self.intake = (intake, now);
        }
        // One that has ended stops sending, though its link may answer for ever.
        if now - link.last_heard() >= limit || now - self.intake.1 >= PARTING_TIME * 2 {
            self.give_up(EndReason::TimedOut);
        }
    }

    /// How far the stream has come, and how much of that the reel has yet to take.
    fn stream_progress(&self) -> (u64, usize) {
        match &self.stream {
            Stream::Awaited => (0, 0),
            Stream::Flowing(inbox) => (inbox.received(), inbox.unread()),
            Stream::Finished => (u64::MAX, 0),
        }
    }

    /// Moves what has come into the reel, as far as there is room.
    pub fn feed(&mut self, reel: &mut Reel, endpoint: &mut Endpoint) {
        if let Stream::Flowing(inbox) = &mut self.stream {
            let size = inbox.unread().min(reel.make_room());
            reel.extend(inbox.take(size));
            // Every datagram says so, since one that tells of new room may be lost.
            endpoint
                .link_mut(self.link)
                .bulk_mut()
                .acknowledge_stream(inbox.ack(STREAM, Some(inbox.limit())));
        }
    }

    /// Fetches what the reel is waiting for, and then `also`, which it returns once it is whole.
    /// Fails if any of that can never be had.
    pub fn fetch(
        &mut self,
        now: Time,
        reel: &mut Reel,
        base: &mut Base,
        mut also: Option<(BlobKind, BlobId)>,
    ) -> Result<Option<Blob>, Ending> {
        let mut fetched = None;
        loop {
            let is_awaiting = reel.is_awaiting(base);
            let is_lacking = is_awaiting || also.is_some();
            if !is_lacking && self.fetcher.is_idle() {
                return Ok(fetched);
            }
            let lacks = |ware| match (ware, also) {
                (_, Some((wanted, label))) if ware == wanted => Some(label),
                (BlobKind::Data(slot), _) if is_awaiting => base.data.lacks(slot),
                (BlobKind::Snapshot, _) => reel.lacks_snapshot(),
                _ => None,
            };
            match self.fetcher.poll(now, &lacks, base.endpoint.link_mut(self.link)) {
                Ok(Some((ware, blob))) if also.is_some_and(|(wanted, _)| ware == wanted) => {
                    also = None;
                    fetched = Some(blob);
                }
                Ok(Some((BlobKind::Data(slot), blob))) => {
                    base.events.push_any(base.data.hold(slot, &blob));
                }
                Ok(Some((_, snapshot))) => reel.hold_snapshot(snapshot),
                Ok(None) => match self.last_word {
                    Some((ending, 0)) if is_lacking => return Err(ending),
                    _ => return Ok(fetched),
                },
                Err(Refusal::TooLarge) => {
                    return Err(Ending { reason: EndReason::DataTooLarge, peer: None });
                }
                Err(Refusal::Mislabelled) => {
                    return Err(Ending::new(EndReason::ProtocolViolation, self.peer));
                }
            }
        }
    }

    pub fn match_progress(&self, data: &DataStore, endpoint: &Endpoint) -> u64 {
        self.fetcher.match_progress(data, endpoint.link(self.link))
    }

    /// Why nothing more will be fed, once that is so.
    pub fn ending(&self) -> Option<Ending> {
        let (received, unread) = self.stream_progress();
        self.last_word
            .filter(|(_, size)| received >= *size && unread == 0)
            .map(|(ending, _)| ending)
    }

    pub fn say_goodbye(&self, now: Time, ending: Ending, endpoint: &mut Endpoint) {
        let goodbye = Goodbye { ending, match_number: STREAM, log_size: 0, successor: None };
        endpoint.link_mut(self.link).send_control(now, &Control::Goodbye(goodbye));
    }

    pub fn awaits_goodbye(&self, endpoint: &Endpoint) -> bool {
        self.last_word.is_none() && !endpoint.link(self.link).is_delivered(0)
    }
}
