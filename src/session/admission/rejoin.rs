//! Dialling with a ticket. A ticket has routes to several peers. Only the leader can admit us, and
//! the others may have ended, or their addresses may belong to strangers by now.

use crate::common::units::{Micros, Time};
use crate::format::wire::ticket::Claim;
use crate::{Denial, Mismatch};
/// How long only the leader's answer is asked for. By then another peer may lead.
const LEADER_TIMEOUT: Micros = Micros::from_ms(2000);

#[derive(Clone, Copy)]
enum RejoinTarget {
    Anyone,
    /// With the refusal that stands unless the leader answers.
    OnlyTheLeader {
        since: Time,
        refusal: Option<Mismatch>,
    },
}

pub struct Rejoin {
    claim: Claim,
    has_several_routes: bool,
    asking: RejoinTarget,
}

impl Rejoin {
    pub fn new(claim: Claim, has_several_routes: bool) -> Self {
        Self { claim, has_several_routes, asking: RejoinTarget::Anyone }
    }

    pub fn claim(&self) -> Claim {
        self.claim
    }

    pub fn wants_only_the_leader(&self) -> bool {
        matches!(self.asking, RejoinTarget::OnlyTheLeader { .. })
    }

    /// A member has told us where the leader is.
    pub fn handle_referral(&mut self, now: Time) {
        self.asking = RejoinTarget::OnlyTheLeader { since: now, refusal: None };
    }

    /// Returns whether to dial again, because the refusal may have come from an outsider.
    pub fn handle_refusal(&mut self, now: Time, why: Mismatch) -> bool {
        let may_be_an_outsiders = matches!(why.denial, Some(Denial::ForeignTicket | Denial::Ended));
        let retries =
            may_be_an_outsiders && self.has_several_routes && !self.wants_only_the_leader();
        if retries {
            self.asking = RejoinTarget::OnlyTheLeader { since: now, refusal: Some(why) };
        }
        retries
    }

    /// Returns whether to dial again, or the refusal that has become final.
    pub fn poll(&mut self, now: Time) -> Result<bool, Mismatch> {
        match self.asking {
            RejoinTarget::OnlyTheLeader { since, refusal } if now - since >= LEADER_TIMEOUT => {
                self.asking = RejoinTarget::Anyone;
                refusal.map_or(Ok(true), Err)
            }
            _ => Ok(false),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::session::Seats;

    #[test]
    fn an_outsiders_refusal_stands_only_if_no_leader_answers() {
        let claim = Claim::example(1, Seats::first(1));
        let ended = Denial::Ended.into();
        assert!(!Rejoin::new(claim, false).handle_refusal(Time(0), ended));
        let mut rejoin = Rejoin::new(claim, true);
        assert!(!rejoin.handle_refusal(Time(0), Denial::Kicked.into()));
        assert!(rejoin.handle_refusal(Time(0), ended) && rejoin.wants_only_the_leader());
        assert_eq!(rejoin.poll(Time(1)), Ok(false));
        assert_eq!(rejoin.poll(Time(0) + LEADER_TIMEOUT), Err(ended));
    }
}
