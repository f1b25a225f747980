//! Calling with a ticket. That has the ways to several peers, of which only the leader lets us in,
//! and some of which may have ended or be strangers' by now.

use crate::api::event::{Denial, Mismatch};
use crate::common::units::{Micros, Time};
use crate::format::wire::ticket::Claim;

/// How long only the leader's answer is asked for. By then another may lead.
const INSISTENCE: Micros = Micros::from_ms(2000);

#[derive(Clone, Copy)]
enum State {
    AskingAnyone,
    /// With the refusal that stands unless the leader answers.
    Insisting(Time, Option<Mismatch>),
}

pub struct Comeback {
    pub claim: Claim,
    has_several_ways: bool,
    state: State,
}

impl Comeback {
    pub fn new(claim: Claim, has_several_ways: bool) -> Self {
        Self { claim, has_several_ways, state: State::AskingAnyone }
    }

    pub fn insists(&self) -> bool {
        matches!(self.state, State::Insisting(..))
    }

    pub fn handle_referral(&mut self, now: Time) {
        self.state = State::Insisting(now, None);
    }

    /// True if another peer may know better.
    pub fn doubts(&mut self, now: Time, why: Mismatch) -> bool {
        let is_a_bystanders = matches!(why.denial, Some(Denial::ForeignTicket | Denial::Ended));
        let doubts = is_a_bystanders && self.has_several_ways && !self.insists();
        if doubts {
            self.state = State::Insisting(now, Some(why));
        }
        doubts
    }

    /// Whether to call anew, or the refusal that has become certain.
    pub fn poll(&mut self, now: Time) -> Result<bool, Mismatch> {
        match self.state {
            State::Insisting(since, refusal) if now - since >= INSISTENCE => {
                self.state = State::AskingAnyone;
                refusal.map_or(Ok(true), Err)
            }
            _ => Ok(false),
        }
    }
}
