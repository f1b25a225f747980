//! Swaps cards over links, so that each end knows all the ways to the other, however they first met.

use super::LinkId;
use crate::common::table::Table;
use crate::common::units::{Micros, Time};
use crate::format::wire::candidates::CandidateList;

const RESEND_GAP: Micros = Micros::from_ms(250);
/// Each new card starts probes, so a peer may not have them started at any rate that it likes.
const LEAST_GAP: Micros = Micros::from_ms(100);

struct Swap {
    /// The peer may know our addresses. Otherwise it is told only of the relay.
    is_open: bool,
    theirs: Option<CandidateList>,
    taken_at: Time,
    /// The serial of our card that the peer is known to have.
    delivered: u32,
    send_at: Time,
}

/// Until this session has a card of its own, it sends none and uses none.
pub struct CandidateExchange {
    ours: Option<CandidateList>,
    swaps: Table<LinkId, Swap>,
}

impl CandidateExchange {
    pub fn new() -> Self {
        Self { ours: None, swaps: Table::new() }
    }

    pub fn ours(&self) -> Option<&CandidateList> {
        self.ours.as_ref()
    }

    pub fn theirs(&self, link: LinkId) -> Option<&CandidateList> {
        self.swaps.get(link)?.theirs.as_ref()
    }

    pub fn set_ours(&mut self, candidates: CandidateList) {
        self.ours = Some(candidates);
        self.swaps.values_mut().for_each(|swap| swap.send_at = Time::LONG_AGO);
    }

    pub fn add(&mut self, link: LinkId) {
        if self.ours.is_some() {
            let (taken_at, send_at) = (Time::LONG_AGO, Time::LONG_AGO);
            self.swaps.insert(
                link,
                Swap { is_open: false, theirs: None, taken_at, delivered: 0, send_at },
            );
        }
    }

    /// This link's peer may know our addresses.
    pub fn open(&mut self, link: LinkId) {
        if let Some(swap) = self.swaps.get_mut(link) {
            swap.is_open = true;
        }
    }

    pub fn close(&mut self, link: LinkId) {
        self.swaps.remove(link);
    }

    /// True if the card is news, and is now the one held.
    pub fn handle_candidates(
        &mut self,
        now: Time,
        link: LinkId,
        candidates: CandidateList,
    ) -> bool {
        let is_news = |swap: &&mut Swap| {
            swap.theirs.is_none_or(|held| held.serial < candidates.serial)
                // It comes again, and a probe of its addresses would give ours away.
                && (swap.is_open || !candidates.has_addresses())
                && now - swap.taken_at >= LEAST_GAP
        };
        let swap = self.swaps.get_mut(link).filter(is_news);
        swap.map(|swap| (swap.theirs, swap.taken_at) = (Some(candidates), now)).is_some()
    }

    /// The serial with which to answer a card that has come over a link.
    pub fn receipt_for(&self, link: LinkId, candidates: &CandidateList) -> Option<u32> {
        self.ours.map_or(Some(candidates.serial), |_| self.theirs(link).map(|held| held.serial))
    }

    pub fn handle_receipt(&mut self, link: LinkId, serial: u32) {
        if let Some(swap) = self.swaps.get_mut(link) {
            swap.delivered = swap.delivered.max(serial);
        }
    }

    /// The next link to send our card over.
    pub fn poll_due(&mut self, now: Time) -> Option<(LinkId, CandidateList)> {
        let ours = self.ours?;
        self.swaps.iter_mut().find_map(|(link, swap)| {
            let candidates = if swap.is_open { ours } else { ours.concealed() };
            (swap.delivered < candidates.serial && now >= swap.send_at).then(|| {
                swap.send_at = now + RESEND_GAP;
                (link, candidates)
            })
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::format::wire::candidates::candidates;

    const LINK: LinkId = LinkId(1);

    fn swapping() -> CandidateExchange {
        let mut candidate_exchange = CandidateExchange::new();
        candidate_exchange.set_ours(candidates(1, &[]));
        candidate_exchange.add(LINK);
        candidate_exchange.open(LINK);
        candidate_exchange
    }

    #[test]
    fn our_candidates_is_sent_until_its_receipt_comes_and_again_when_it_changes() {
        let mut candidate_exchange = swapping();
        let sent = |candidate_exchange: &mut CandidateExchange, ms: i64| {
            candidate_exchange.poll_due(Time(ms * 1000)).is_some()
        };
        assert_eq!([0, 100, 250].map(|ms| sent(&mut candidate_exchange, ms)), [true, false, true]);
        candidate_exchange.handle_receipt(LINK, 1);
        assert!(!sent(&mut candidate_exchange, 9000));
        candidate_exchange.set_ours(CandidateList { serial: 2, ..candidates(1, &[]) });
        assert!(sent(&mut candidate_exchange, 9000));
    }

    #[test]
    fn until_a_link_is_opened_no_address_is_given_or_taken() {
        let (mut candidate_exchange, with_address) = (
            CandidateExchange::new(),
            CandidateList { serial: 3, ..candidates(1, &["192.0.2.1:7"]) },
        );
        candidate_exchange.set_ours(with_address);
        candidate_exchange.add(LINK);
        assert_eq!(candidate_exchange.poll_due(Time(0)), Some((LINK, with_address.concealed())));
        assert!(!candidate_exchange.handle_candidates(Time(0), LINK, with_address));
    }

    #[test]
    fn an_older_candidates_and_one_that_comes_too_soon_are_no_news() {
        let mut candidate_exchange = swapping();
        let taken = [(0, 2), (50, 3), (200, 1), (200, 3)].map(|(ms, serial)| {
            candidate_exchange.handle_candidates(
                Time(ms * 1000),
                LINK,
                CandidateList { serial, ..candidates(2, &[]) },
            )
        });
        assert_eq!(taken, [true, false, false, true]);
    }
}
