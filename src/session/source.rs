//! The peer that a spectator watches.

use super::Base;
use super::audience::STREAM;
use crate::data::{Fetcher, Holdings, Refusal};
use crate::endpoint::{Endpoint, LinkId, PARTING_TIME};
use crate::event::{EndReason, Ending};
use crate::ids::PeerId;
use crate::link::{Activity, Delivery, Inbox};
use crate::record::Playback;
use crate::units::{Micros, Time};
use crate::wire::Malformed;
use crate::wire::control::{Control, Goodbye, MAX_CONTROL_SIZE};

/// How much may be on its way: 20 Mbit/s at a round trip of 100 ms.
const WINDOW: usize = 256 * 1024;

pub struct Source {
    peer: PeerId,
    link: LinkId,
    /// Once we know where the stream begins.
    inbox: Option<Inbox>,
    fetcher: Fetcher,
    /// Why it sends no more, and how long the stream is.
    last_word: Option<(Ending, u64)>,
}

impl Source {
    pub fn new(now: Time, peer: PeerId, link: LinkId, base: &mut Base) -> Self {
        base.endpoint.link_mut(link).set_activity(now, Activity::Streaming);
        Self {
            peer,
            link,
            inbox: None,
            fetcher: Fetcher::new(base.config.max_data_size),
            last_word: None,
        }
    }

    pub fn peer(&self) -> PeerId {
        self.peer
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
                Control::Watch(offset) if self.inbox.is_none() => {
                    self.inbox.insert(Inbox::for_bulk(WINDOW)).start_at(offset);
                }
                Control::Goodbye(goodbye) => {
                    self.last_word = Some((goodbye.ending, goodbye.log_size))
                }
                Control::Expel(reason) => self.give_up(reason),
                _ => return Err(Malformed),
            }
        }
        if let Some((inbox, (STREAM, chunk))) = self.inbox.as_mut().zip(delivery.stream) {
            inbox.accept(chunk)?;
        }
        Ok(())
    }

    /// The stream ends with what is here. If the source has said why, that stands.
    pub fn give_up(&mut self, reason: EndReason) {
        let ending = self.last_word.map_or(Ending::new(reason, self.peer), |(said, _)| said);
        self.last_word = Some((ending, 0));
    }

    pub fn check_silence(&mut self, now: Time, limit: Micros, endpoint: &Endpoint) {
        let limit = if self.last_word.is_some() { PARTING_TIME } else { limit };
        if now - endpoint.link(self.link).last_heard() >= limit {
            self.give_up(EndReason::TimedOut);
        }
    }

    /// Moves what has come into the playback, as far as there is room.
    pub fn feed(&mut self, playback: &mut Playback, endpoint: &mut Endpoint) {
        if let Some(inbox) = &mut self.inbox {
            let size = inbox.unread().min(playback.make_room());
            playback.extend(inbox.take(size));
            // Every datagram says so, since one that tells of new room may be lost.
            endpoint
                .link_mut(self.link)
                .bulk_mut()
                .acknowledge_stream(inbox.ack(STREAM, Some(inbox.limit())));
        }
    }

    /// Fetches the data that we lack. Fails if that can never be had.
    pub fn fetch(
        &mut self,
        now: Time,
        Base { data, endpoint, events, .. }: &mut Base,
    ) -> Result<(), Ending> {
        loop {
            match self.fetcher.poll(now, |slot| data.lacks(slot), endpoint.link_mut(self.link)) {
                Ok(Some((slot, blob))) => events.push_any(data.hold(slot, &blob)),
                Ok(None) => match self.last_word {
                    Some((ending, 0)) if !data.is_whole() => return Err(ending),
                    _ => return Ok(()),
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

    pub fn match_progress(&self, data: &Holdings, endpoint: &Endpoint) -> u64 {
        self.fetcher.match_progress(data, endpoint.link(self.link))
    }

    /// Why nothing more will be fed, once that is so.
    pub fn ending(&self) -> Option<Ending> {
        let (received, unread) =
            self.inbox.as_ref().map_or((0, 0), |it| (it.received(), it.unread()));
        self.last_word
            .filter(|(_, size)| received >= *size && unread == 0)
            .map(|(ending, _)| ending)
    }

    pub fn say_goodbye(&self, now: Time, ending: Ending, endpoint: &mut Endpoint) {
        let goodbye = Goodbye { ending, match_number: STREAM, log_size: 0 };
        endpoint.link_mut(self.link).send_control(now, &Control::Goodbye(goodbye));
    }

    pub fn awaits_goodbye(&self, endpoint: &Endpoint) -> bool {
        self.last_word.is_none() && !endpoint.link(self.link).is_delivered(0)
    }
}
