//! A minimal join coordinator: the join queue, the learner, and the wait for seats that are held.

use super::MachineId;
use super::machine::{ModelPacket, Outbox};
use crate::api::event::EndReason;
use crate::common::ids::{PeerId, Peers};
use crate::common::units::{Micros, Time};
use crate::format::wire::roster::Member;
use crate::format::wire::ticket::Claim;
use crate::session::mesh::roster::Roster;

/// How long a joiner dials, a learner may make no progress, and seats are held for nobody.
pub const JOIN_TIMEOUT: Micros = Micros::from_ms(9000);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ModelJoiner {
    pub member: Member,
    pub ticket: Option<ModelTicket>,
}

/// What a game has saved.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ModelTicket {
    pub holder: MachineId,
    pub peer: PeerId,
    pub epoch: u32,
    pub voters: Peers,
}

impl ModelJoiner {
    fn claim(&self, roster: &Roster) -> Option<Claim> {
        let ModelTicket { epoch, voters, .. } = self.ticket?;
        Some(Claim { epoch, voters, ..Claim::example(roster.view().party, self.member.seats) })
    }

    fn former(&self) -> u64 {
        self.ticket.map_or(0, |ticket| ticket.holder.token())
    }

    fn is_authorized(&self, roster: &Roster) -> bool {
        self.claim(roster).is_none_or(|claim| roster.check_ticket(&claim, self.former()).is_ok())
    }

    /// Whether this member, which does not hear the `silent`, would admit it to the join queue.
    pub fn is_for(&self, roster: &Roster, silent: Peers) -> bool {
        let view = roster.view();
        let is_ours = match self.claim(roster) {
            Some(claim) => roster.admitter_of(&claim, silent) == roster.me(),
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
        if let Some(claim) = joiner.claim(roster) {
            roster.expect_rejoin(joiner.member.id(), &claim);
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
    pub fn review(
        &mut self,
        now: Time,
        roster: &mut Roster,
        silent: Peers,
        is_running: bool,
        sent: &mut Outbox,
    ) {
        self.learner.take_if(|it| roster.learner() != Some(it.member.id()));
        if roster.view().learner().is_some()
            || self.queue.iter().any(|it| roster.is_held(it.member.id()))
        {
            self.last_busy_at = now;
        }
        let is_open = is_running && roster.leader_without(silent) == roster.me();
        self.reject(|it| !is_open || !it.is_authorized(roster), sent);
        let list = |it: &ModelJoiner| roster.list_learner(now, it.member, it.former());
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
