//! The peer that a spectator watches.

use super::audience::{STREAM, STREAM_WINDOW};
use crate::endpoint::{Endpoint, LinkId, PARTING_TIME};
use crate::event::{EndReason, Ending};
use crate::ids::PeerId;
use crate::link::{Activity, Delivery, Feed, Inbox};
use crate::record::Playback;
use crate::units::{Micros, Time};
use crate::wire::Malformed;
use crate::wire::control::{Control, Goodbye, MAX_CONTROL_SIZE};

pub struct Source {
    peer: PeerId,
    link: LinkId,
    /// Once we know where the stream begins.
    inbox: Option<Inbox>,
    /// Why it sends no more, and how long the stream is.
    last_word: Option<(Ending, u64)>,
}

impl Source {
    pub fn new(now: Time, peer: PeerId, link: LinkId, endpoint: &mut Endpoint) -> Self {
        endpoint.link_mut(link).open_log(STREAM, Feed::Nothing, 0, 0);
        endpoint.link_mut(link).set_activity(now, Activity::Streaming);
        Self { peer, link, inbox: None, last_word: None }
    }

    pub fn peer(&self) -> PeerId {
        self.peer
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
                    self.inbox.insert(Inbox::new(STREAM_WINDOW)).start_at(offset);
                }
                Control::Goodbye(goodbye) => {
                    self.last_word = Some((goodbye.ending, goodbye.log_size))
                }
                Control::Expel(reason) => self.give_up(reason),
                _ => return Err(Malformed),
            }
        }
        if let Some((inbox, log)) = self.inbox.as_mut().zip(delivery.log) {
            inbox.accept(log.chunk)?;
            link.acknowledge_log(inbox.received());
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
    pub fn feed(&mut self, playback: &mut Playback) {
        if let Some(inbox) = &mut self.inbox {
            let size = inbox.unread().min(playback.make_room());
            playback.extend(inbox.take(size));
        }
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
