//! Receives a peer's history, for a spectator or for a player who is catching up.

use crate::Config;
use crate::api::event::{EndReason, Ending};
use crate::common::ids::PeerId;
use crate::common::units::{Micros, Time};
use crate::format::blob::{BlobId, BlobKind};
use crate::format::wire::Malformed;
use crate::format::wire::bulk::Ack;
use crate::format::wire::control::ControlMessage;
use crate::format::wire::payload::Chunk;
use crate::lockstep::data::DataStore;
use crate::net::endpoint::{GOODBYE_TIME, LinkId};
use crate::net::link::{HISTORY_STREAM, Inbox, LinkStatus};
use crate::session::fetcher::{FetchError, FetchStep, Fetcher};
/// How much may be in flight: 20 Mbit/s at a round trip of 100 ms.
const WINDOW: usize = 256 * 1024;

#[allow(clippy::large_enum_variant, reason = "there is one to a session")]
enum ReceiverState {
    /// We have yet to hear where the stream begins.
    Awaited,
    Flowing(Inbox),
    /// All of it has been taken.
    Finished,
}

pub struct HistoryReceiver {
    peer: PeerId,
    link: LinkId,
    state: ReceiverState,
    fetcher: Fetcher,
    /// Why the peer sends no more, and how long the stream is.
    end: Option<(Ending, u64)>,
    /// How many bytes of the stream and of a blob have come, and since when we have waited for more.
    progress: (u64, Time),
}

impl HistoryReceiver {
    pub fn new(peer: PeerId, link: LinkId, config: &Config) -> Self {
        Self {
            peer,
            link,
            state: ReceiverState::Awaited,
            fetcher: Fetcher::new(config.max_data_size),
            end: None,
            progress: (0, Time::LONG_AGO),
        }
    }

    pub fn peer(&self) -> PeerId {
        self.peer
    }

    pub fn link(&self) -> LinkId {
        self.link
    }

    pub fn has_sender_left(&self) -> bool {
        self.end.is_some()
    }

    /// The stream begins, or begins again, at this offset.
    pub fn start_at(&mut self, offset: u64) {
        if !matches!(self.state, ReceiverState::Flowing(_)) {
            self.state = ReceiverState::Flowing(Inbox::for_bulk(WINDOW));
        }
        if let ReceiverState::Flowing(inbox) = &mut self.state {
            inbox.start_at(offset);
        }
    }

    /// How much of the stream is here, up to the first gap.
    pub fn received(&self) -> u64 {
        self.received_and_unread().0
    }

    /// Whether the player has been given all that is here.
    pub fn is_drained(&self) -> bool {
        self.received_and_unread().1 == 0
    }

    pub fn handle_control(&mut self, message: &ControlMessage<'_>) -> Result<(), Malformed> {
        match (*message, &self.state) {
            (ControlMessage::Watch(offset), ReceiverState::Awaited) => self.start_at(offset),
            (ControlMessage::Goodbye(goodbye), _) => {
                self.end = Some((goodbye.ending, goodbye.log_size))
            }
            (ControlMessage::Expel(reason), _) => self.give_up(reason),
            _ => return Err(Malformed),
        }
        Ok(())
    }

    /// Takes a chunk of a hub's live stream, and returns the offset of its end.
    pub fn handle_live_chunk(&mut self, chunk: Chunk<'_>) -> Result<u64, Malformed> {
        let ReceiverState::Flowing(inbox) = &mut self.state else { return Err(Malformed) };
        inbox.accept(chunk)
    }

    /// Takes a chunk of the peer's bulk stream, if that is the history.
    pub fn handle_chunk(&mut self, stream: u32, chunk: Chunk<'_>) -> Result<(), Malformed> {
        match &mut self.state {
            ReceiverState::Flowing(inbox) if stream == HISTORY_STREAM => {
                inbox.accept(chunk).map(drop)
            }
            _ => Ok(()),
        }
    }

    pub fn handle_blob(&mut self, bytes: Vec<u8>) {
        self.fetcher.handle_blob(bytes);
    }

    /// Up to `max` of the bytes that have come. `None` unless the stream is flowing.
    pub fn take(&mut self, max: usize) -> Option<[&[u8]; 2]> {
        let ReceiverState::Flowing(inbox) = &mut self.state else { return None };
        Some(inbox.take(inbox.unread().min(max)))
    }

    /// Every datagram repeats it, since one that tells of new room may be lost.
    pub fn ack(&self) -> Option<Ack> {
        let ReceiverState::Flowing(inbox) = &self.state else { return None };
        Some(inbox.ack(HISTORY_STREAM, Some(inbox.limit())))
    }

    /// Ends the stream with `tail`, which begins at `offset`, and returns all that has not been taken.
    /// Fails if bytes before the tail are missing, or any beyond it have been taken.
    pub fn finish_with(&mut self, offset: u64, tail: &[u8]) -> Result<Vec<u8>, Malformed> {
        let ReceiverState::Flowing(inbox) = &mut self.state else { return Err(Malformed) };
        let taken = inbox.received() - inbox.unread() as u64;
        if offset > inbox.received() || taken > offset + tail.len() as u64 {
            return Err(Malformed);
        }
        let [first, second] = inbox.take(offset.saturating_sub(taken) as usize);
        let rest = [first, second, &tail[taken.saturating_sub(offset) as usize..]].concat();
        self.state = ReceiverState::Finished;
        Ok(rest)
    }

    /// The stream ends with what is here. If the peer has given a reason, that stands.
    pub fn give_up(&mut self, reason: EndReason) {
        let ending = self.end.map_or(Ending::new(reason, self.peer), |(said, _)| said);
        self.end = Some((ending, 0));
    }

    pub fn check_silence(&mut self, now: Time, timeout: Micros, link: &LinkStatus) {
        let timeout = if self.has_sender_left() { GOODBYE_TIME } else { timeout };
        let (received, unread) = self.received_and_unread();
        let bytes = received.saturating_add(link.blob_received);
        if !self.has_sender_left() || unread > 0 || bytes != self.progress.0 {
            self.progress = (bytes, now);
        }
        // A peer that has ended stops sending, though its link may answer for ever.
        if now - link.last_heard >= timeout || now - self.progress.1 >= GOODBYE_TIME * 2 {
            self.give_up(EndReason::TimedOut);
        }
    }

    fn received_and_unread(&self) -> (u64, usize) {
        match &self.state {
            ReceiverState::Awaited => (0, 0),
            ReceiverState::Flowing(inbox) => (inbox.received(), inbox.unread()),
            ReceiverState::Finished => (u64::MAX, 0),
        }
    }

    /// `wants_any` says whether `wanted` names any blob.
    pub fn poll_fetch(
        &mut self,
        wanted: &dyn Fn(BlobKind) -> Option<BlobId>,
        wants_any: bool,
        link: &LinkStatus,
    ) -> Result<Option<FetchStep>, Ending> {
        if !wants_any && self.fetcher.is_idle() {
            return Ok(None);
        }
        match (self.fetcher.poll(wanted, link), self.end) {
            (Ok(None), Some((ending, 0))) if wants_any => Err(ending),
            (Ok(step), _) => Ok(step),
            (Err(FetchError::TooLarge), _) => {
                Err(Ending { reason: EndReason::DataTooLarge, peer: None })
            }
            (Err(FetchError::WrongContent), _) => Err(self.violation()),
        }
    }

    pub fn violation(&self) -> Ending {
        Ending::new(EndReason::ProtocolViolation, self.peer)
    }

    pub fn match_progress(&self, store: &DataStore, link: &LinkStatus) -> u64 {
        self.fetcher.match_progress(store, link)
    }

    /// Why nothing more will come, once all that did has been taken.
    pub fn ending(&self) -> Option<Ending> {
        let (received, unread) = self.received_and_unread();
        let (ending, length) = self.end?;
        (received >= length && unread == 0).then_some(ending)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::format::wire::control::Goodbye;

    fn watching_from(offset: u64) -> HistoryReceiver {
        let mut receiver =
            HistoryReceiver::new(PeerId::HOST, LinkId::default(), &Config::new(2, 2));
        receiver.handle_control(&ControlMessage::Watch(offset)).unwrap();
        receiver
    }

    #[test]
    fn a_goodbye_waits_for_the_rest_of_the_stream_and_keeps_its_reason_after_a_timeout() {
        let (mut receiver, ending) =
            (watching_from(10), Ending::new(EndReason::Left, PeerId::HOST));
        assert_eq!(receiver.handle_control(&ControlMessage::Watch(0)), Err(Malformed));
        let goodbye =
            Goodbye { ending, match_number: HISTORY_STREAM, log_size: 20, successor: None };
        receiver.handle_control(&ControlMessage::Goodbye(goodbye)).unwrap();
        assert_eq!(receiver.ending(), None);
        receiver.check_silence(Time(0) + GOODBYE_TIME, GOODBYE_TIME * 10, &LinkStatus::default());
        assert_eq!(receiver.ending(), Some(ending));
    }

    #[test]
    fn a_tail_may_overlap_what_has_come_but_leaves_no_gap() {
        assert_eq!(watching_from(10).finish_with(8, b"abcd"), Ok(b"cd".to_vec()));
        assert_eq!(watching_from(10).finish_with(11, b"abcd"), Err(Malformed));
    }
}
