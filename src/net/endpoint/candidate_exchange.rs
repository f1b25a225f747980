//! Exchanges candidate lists over links, so that each end knows all routes to the other.

use super::LinkId;
use crate::common::table::Table;
use crate::common::units::{Micros, Time};
use crate::format::wire::candidates::CandidateList;

const RESEND_GAP: Micros = Micros::from_ms(250);
/// Limits how often a peer's list is accepted, since each new one starts probes.
const MIN_GAP: Micros = Micros::from_ms(100);

struct Exchange {
    /// The peer may know our addresses. Otherwise it is told only of the relay.
    shares_addresses: bool,
    theirs: Option<CandidateList>,
    taken_at: Time,
    /// The serial of our candidate list that the peer is known to have.
    delivered: u32,
    send_at: Time,
}

/// Until this session has a candidate list of its own, it sends none and uses none.
pub struct CandidateExchange {
    ours: Option<CandidateList>,
    exchanges: Table<LinkId, Exchange>,
}

impl CandidateExchange {
    pub fn new() -> Self {
        Self { ours: None, exchanges: Table::new() }
    }

    pub fn ours(&self) -> Option<&CandidateList> {
        self.ours.as_ref()
    }

    pub fn theirs(&self, link: LinkId) -> Option<&CandidateList> {
        self.exchanges.get(link)?.theirs.as_ref()
    }

    pub fn set_ours(&mut self, candidates: CandidateList) {
        self.ours = Some(candidates);
        for exchange in self.exchanges.values_mut() {
            exchange.send_at = Time::LONG_AGO;
        }
    }

    pub fn add(&mut self, link: LinkId) {
        if self.ours.is_some() {
            self.exchanges.insert(
                link,
                Exchange {
                    shares_addresses: false,
                    theirs: None,
                    taken_at: Time::LONG_AGO,
                    delivered: 0,
                    send_at: Time::LONG_AGO,
                },
            );
        }
    }

    /// This link's peer may know our addresses.
    pub fn open(&mut self, link: LinkId) {
        if let Some(exchange) = self.exchanges.get_mut(link) {
            exchange.shares_addresses = true;
        }
    }

    pub fn close(&mut self, link: LinkId) {
        self.exchanges.remove(link);
    }

    /// True if the list is accepted, and replaces the one held.
    pub fn handle_candidates(
        &mut self,
        now: Time,
        link: LinkId,
        candidates: CandidateList,
    ) -> bool {
        let Some(exchange) = self.exchanges.get_mut(link) else { return false };
        let is_newer = exchange.theirs.is_none_or(|held| held.serial < candidates.serial);
        // Probing its addresses would give ours away. The peer sends the list again later.
        let is_usable = exchange.shares_addresses || !candidates.has_addresses();
        if !is_newer || !is_usable || now - exchange.taken_at < MIN_GAP {
            return false;
        }
        exchange.theirs = Some(candidates);
        exchange.taken_at = now;
        true
    }

    /// The serial with which to answer a candidate list that has come over a link.
    pub fn receipt_for(&self, link: LinkId, candidates: &CandidateList) -> Option<u32> {
        self.ours.map_or(Some(candidates.serial), |_| self.theirs(link).map(|held| held.serial))
    }

    pub fn handle_receipt(&mut self, link: LinkId, serial: u32) {
        if let Some(exchange) = self.exchanges.get_mut(link) {
            exchange.delivered = exchange.delivered.max(serial);
        }
    }

    /// The next link to send our candidate list over.
    pub fn poll_due(&mut self, now: Time) -> Option<(LinkId, CandidateList)> {
        let ours = self.ours?;
        self.exchanges.iter_mut().find_map(|(link, exchange)| {
            let candidates = if exchange.shares_addresses { ours } else { ours.concealed() };
            (exchange.delivered < candidates.serial && now >= exchange.send_at).then(|| {
                exchange.send_at = now + RESEND_GAP;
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

    fn open_exchange() -> CandidateExchange {
        let mut exchange = CandidateExchange::new();
        exchange.set_ours(candidates(1, &[]));
        exchange.add(LINK);
        exchange.open(LINK);
        exchange
    }

    #[test]
    fn our_list_is_sent_until_its_receipt_comes_and_again_when_it_changes() {
        let mut exchange = open_exchange();
        let sent = |exchange: &mut CandidateExchange, ms: i64| {
            exchange.poll_due(Time(ms * 1000)).is_some()
        };
        assert_eq!([0, 100, 250].map(|ms| sent(&mut exchange, ms)), [true, false, true]);
        exchange.handle_receipt(LINK, 1);
        assert!(!sent(&mut exchange, 9000));
        exchange.set_ours(CandidateList { serial: 2, ..candidates(1, &[]) });
        assert!(sent(&mut exchange, 9000));
    }

    #[test]
    fn until_a_link_is_opened_no_address_is_given_or_taken() {
        let (mut exchange, with_address) = (
            CandidateExchange::new(),
            CandidateList { serial: 3, ..candidates(1, &["192.0.2.1:7"]) },
        );
        exchange.set_ours(with_address);
        exchange.add(LINK);
        assert_eq!(exchange.poll_due(Time(0)), Some((LINK, with_address.concealed())));
        assert!(!exchange.handle_candidates(Time(0), LINK, with_address));
    }

    #[test]
    fn an_older_list_and_one_that_comes_too_soon_are_ignored() {
        let mut exchange = open_exchange();
        let taken = [(0, 2), (50, 3), (200, 1), (200, 3)].map(|(ms, serial)| {
            exchange.handle_candidates(
                Time(ms * 1000),
                LINK,
                CandidateList { serial, ..candidates(2, &[]) },
            )
        });
        assert_eq!(taken, [true, false, false, true]);
    }
}
