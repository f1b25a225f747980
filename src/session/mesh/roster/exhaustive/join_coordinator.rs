//! A minimal join coordinator: the join queue, the learner, and the wait for seats that are held.

use super::MachineId;
use super::machine::{ModelPacket, Outbox};
use crate::api::event::EndReason;
use crate::common::units::{Micros, Time};
use crate::format::wire::roster::Member;
use crate::format::wire::ticket::Claim;
use crate::session::mesh::roster::Roster;

/// How long a joiner dials, a learner may make no progress, and seats are held for nobody.
pub const JOIN_TIMEOUT: Micros = Micros::from_ms(9000);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ModelJoiner {
    pub member: Member,
    /// The founder whose ticket it has.
    pub former: Option<MachineId>,
}

impl ModelJoiner {
    fn is_authorized(&self, roster: &Roster) -> bool {
        let (party, seats) = (roster.view().party, self.member.seats);
        let claim = Claim { party, match_number: 1, seats, secret: [0; _] };
        self.former.is_none_or(|it| roster.check_ticket(&claim, it.token()).is_ok())
    }

    /// Whether this member would admit it to the join queue.
    pub fn is_for(&self, roster: &Roster) -> bool {
        let view = roster.view();
        let id = self.member.id();
        let is_ours = match self.former {
            Some(_) => roster.leader_without(Some(id)) == roster.me(),
            None => roster.me() == Some(view.leader) && !view.seats().overlaps(self.member.seats),
        };
        is_ours && roster.in_match() && !roster.is_learner() && self.is_authorized(roster)
    }
}

#[derive(Clone, Copy, Debug, Hash)]
struct ModelLearner {
    member: Member,
    listed_at: Time,
    is_handed_over: bool,
}

#[derive(Clone, Debug, Hash)]
pub struct ModelJoinCoordinator {
    queue: Vec<ModelJoiner>,
    learner: Option<ModelLearner>,
    last_busy_at: Time,
}

impl ModelJoinCoordinator {
    pub fn new() -> Self {
        Self { queue: Vec::new(), learner: None, last_busy_at: Time(0) }
    }

    pub fn is_idle(&self) -> bool {
        self.queue.is_empty() && self.learner.is_none()
    }

    pub fn has_waiting(&self, machine: MachineId) -> bool {
        self.queue.iter().any(|it| MachineId::of(&it.member) == machine)
    }

    pub fn serves(&self, machine: MachineId) -> bool {
        self.learner.is_some_and(|it| MachineId::of(&it.member) == machine)
    }

    pub fn receive(&mut self, joiner: ModelJoiner, roster: &mut Roster) {
        if joiner.former.is_some() {
            roster.expect_rejoin(joiner.member.id());
        }
        self.queue.push(joiner);
    }

    pub fn reset_timeout(&mut self, now: Time) {
        self.last_busy_at = now;
    }

    pub fn reject(&mut self, test: impl Fn(&ModelJoiner) -> bool, sent: &mut Outbox) {
        for joiner in self.queue.extract_if(.., |it| test(it)) {
            sent.push((
                MachineId::of(&joiner.member),
                ModelPacket::Expel(EndReason::JoinInterrupted),
            ));
        }
    }

    /// Takes the next step that is due, other than a welcome.
    pub fn review(&mut self, now: Time, roster: &mut Roster, is_running: bool, sent: &mut Outbox) {
        self.learner.take_if(|it| roster.learner() != Some(it.member.id()));
        if roster.view().learner().is_some() || !self.queue.is_empty() {
            self.last_busy_at = now;
        }
        let is_open = is_running && roster.leader_without(None) == roster.me();
        self.reject(|it| !is_open || !it.is_authorized(roster), sent);
        let list = |it: &ModelJoiner| {
            roster.list_learner(now, it.member, it.former.map_or(0, MachineId::token))
        };
        if let Some(at) = self.queue.iter().position(list) {
            let member = self.queue.remove(at).member;
            roster.handle_connected(member.id());
            self.learner = Some(ModelLearner { member, listed_at: now, is_handed_over: false });
        }
        let is_slow = self.learner.is_some_and(|it| now - it.listed_at >= JOIN_TIMEOUT);
        match roster.learner() {
            Some(learner) if is_slow || !is_running => {
                roster.fence(learner, EndReason::JoinInterrupted)
            }
            None if now - self.last_busy_at >= JOIN_TIMEOUT => roster.release(now),
            _ => {}
        }
    }

    /// Returns the learner once, when every voter has welcomed it.
    pub fn poll_handover(&mut self, roster: &Roster) -> Option<MachineId> {
        let learner =
            self.learner.as_mut().filter(|it| !it.is_handed_over && roster.all_welcome())?;
        learner.is_handed_over = true;
        Some(MachineId::of(&learner.member))
    }
}
