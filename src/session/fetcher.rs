//! Fetches blobs from one peer, one at a time.

use crate::format::blob::{Blob, BlobId, BlobKind, Slot};
use crate::format::wire::control::BlobRequest;
use crate::lockstep::data::DataStore;
use crate::net::link::{LinkCommand, LinkStatus};
/// Why a blob is not accepted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FetchError {
    /// It is over our limit, or there is no memory for it.
    TooLarge,
    /// Its bytes do not match the id that it was offered under.
    WrongContent,
}

#[allow(clippy::large_enum_variant, reason = "it lives on the stack, for one call")]
pub enum FetchStep {
    Command(LinkCommand),
    Complete(BlobKind, Blob),
}

enum FetchState {
    Idle,
    /// With the bytes, once the link has them all.
    Requested(BlobRequest, Option<Vec<u8>>),
    /// The peer may still be sending, and has to be told to stop.
    Finished,
}

pub struct Fetcher {
    state: FetchState,
    /// The largest match data or snapshot that is accepted.
    max_size: usize,
}

impl Fetcher {
    pub fn new(max_size: usize) -> Self {
        Self { state: FetchState::Idle, max_size }
    }

    pub fn is_idle(&self) -> bool {
        matches!(self.state, FetchState::Idle)
    }

    fn requested(&self) -> Option<BlobKind> {
        if let FetchState::Requested(request, _) = self.state { Some(request.kind) } else { None }
    }

    /// The peer has changed this slot, so it may have ignored a request for it.
    pub fn handle_change(&mut self, slot: Slot) {
        if self.requested() == Some(BlobKind::Data(slot)) {
            self.state = FetchState::Finished;
        }
    }

    /// The link has received the whole of the blob that was last requested.
    pub fn handle_blob(&mut self, bytes: Vec<u8>) {
        if let FetchState::Requested(_, received) = &mut self.state {
            *received = Some(bytes);
        }
    }

    /// How many bytes of the match's data are here, if this peer is the one to send it.
    pub fn match_progress(&self, store: &DataStore, link: &LinkStatus) -> u64 {
        if store.lacks(Slot::Match).is_none() {
            store.wanted(Slot::Match).size.into()
        } else if self.requested() == Some(BlobKind::Data(Slot::Match)) {
            link.blob_received
        } else {
            0
        }
    }

    /// `wanted` gives the id of the blob of each kind that we need from this peer.
    pub fn poll(
        &mut self,
        wanted: &dyn Fn(BlobKind) -> Option<BlobId>,
        link: &LinkStatus,
    ) -> Result<Option<FetchStep>, FetchError> {
        let limited = [BlobKind::Data(Slot::Match), BlobKind::Snapshot];
        if limited.into_iter().filter_map(wanted).any(|id| id.size as usize > self.max_size) {
            return Err(FetchError::TooLarge);
        }
        if let FetchState::Requested(request, received) = &mut self.state {
            let request = *request;
            if wanted(request.kind) == Some(request.id) {
                let Some(blob) = received.take().map(Blob::new) else { return Ok(None) };
                self.state = FetchState::Finished;
                if blob.id() != request.id {
                    return Err(FetchError::WrongContent);
                }
                return Ok(Some(FetchStep::Complete(request.kind, blob)));
            }
            self.state = FetchState::Finished;
        }
        let next = BlobKind::all().find_map(|kind| Some((kind, wanted(kind)?)));
        if link.is_full || next.is_none() && self.is_idle() {
            return Ok(None);
        }
        let Some((kind, id)) = next else {
            self.state = FetchState::Idle;
            return Ok(Some(FetchStep::Command(LinkCommand::Fetch(None))));
        };
        let mut buffer = Vec::new();
        buffer.try_reserve_exact(id.size as usize).map_err(|_| FetchError::TooLarge)?;
        buffer.resize(id.size as usize, 0);
        let request = BlobRequest { kind, id, number: link.next_blob_number };
        self.state = FetchState::Requested(request, None);
        Ok(Some(FetchStep::Command(LinkCommand::Fetch(Some((request, buffer))))))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn poll(fetcher: &mut Fetcher, wanted: &[u8]) -> Result<Option<FetchStep>, FetchError> {
        let id = Some(BlobId::of(wanted)).filter(|id| id.size > 0);
        fetcher.poll(&|kind| id.filter(|_| kind == BlobKind::Snapshot), &LinkStatus::default())
    }

    #[test]
    fn a_blob_is_requested_once_and_the_request_is_cancelled_when_it_is_here() {
        let mut fetcher = Fetcher::new(10);
        let step = poll(&mut fetcher, b"abc");
        assert!(matches!(step, Ok(Some(FetchStep::Command(LinkCommand::Fetch(Some(_)))))));
        assert!(matches!(poll(&mut fetcher, b"abc"), Ok(None)));
        fetcher.handle_blob(b"abc".into());
        let step = poll(&mut fetcher, b"abc");
        assert!(matches!(step, Ok(Some(FetchStep::Complete(_, blob))) if blob.bytes() == b"abc"));
        let step = poll(&mut fetcher, b"");
        assert!(matches!(step, Ok(Some(FetchStep::Command(LinkCommand::Fetch(None))))));
        assert!(fetcher.is_idle());
    }

    #[test]
    fn a_blob_that_is_too_large_or_not_what_was_offered_is_refused() {
        assert_eq!(poll(&mut Fetcher::new(2), b"abc").err(), Some(FetchError::TooLarge));
        let mut fetcher = Fetcher::new(10);
        assert!(poll(&mut fetcher, b"abc").is_ok());
        fetcher.handle_blob(b"abd".into());
        assert_eq!(poll(&mut fetcher, b"abc").err(), Some(FetchError::WrongContent));
    }
}
