//! A minimal join coordinator: the join queue, the learner, and the wait for seats that are held.

use super::MachineId;
use super::machine::{Outbox, Post};
use crate::api::event::EndReason;
use crate::common::units::{Micros, Time};
use crate::format::wire::roster::Member;
use crate::format::wire::ticket::Claim;
use crate::session::mesh::roster::Roster;

/// How long a joiner dials, a learner may make no progress, and seats are held for nobody.
pub const PATIENCE: Micros = Micros::from_ms(9000);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Joiner {
    pub member: Member,
    /// The founder whose ticket it has.
    pub former: Option<MachineId>,
}

impl Joiner {
    fn has_a_right(&self, roster: &Roster) -> bool {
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
        is_ours && roster.in_match() && !roster.is_learner() && self.has_a_right(roster)
    }
}

#[derive(Clone, Copy, Debug, Hash)]
struct Learner {
    member: Member,
    listed_at: Time,
    is_handed_over: bool,
}

#[derive(Clone, Debug, Hash)]
pub struct JoinCoordinator {
    queue: Vec<Joiner>,
    learner: Option<Learner>,
    attended_at: Time,
}

impl JoinCoordinator {
    pub fn new() -> Self {
        Self { queue: Vec::new(), learner: None, attended_at: Time(0) }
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

    pub fn receive(&mut self, joiner: Joiner, roster: &mut Roster) {
        if joiner.former.is_some() {
            roster.expect_back(joiner.member.id());
        }
        self.queue.push(joiner);
    }

    pub fn renew_patience(&mut self, now: Time) {
        self.attended_at = now;
    }

    pub fn send_away(&mut self, test: impl Fn(&Joiner) -> bool, sent: &mut Outbox) {
        for joiner in self.queue.extract_if(.., |it| test(it)) {
            sent.push((MachineId::of(&joiner.member), Post::Expel(EndReason::JoinInterrupted)));
        }
    }

    /// Takes the next step that is due, other than a welcome.
    pub fn review(&mut self, now: Time, roster: &mut Roster, is_running: bool, sent: &mut Outbox) {
        self.learner.take_if(|it| roster.learner() != Some(it.member.id()));
        if roster.view().learner().is_some() || !self.queue.is_empty() {
            self.attended_at = now;
        }
        let is_open = is_running && roster.leader_without(None) == roster.me();
        self.send_away(|it| !is_open || !it.has_a_right(roster), sent);
        let list = |it: &Joiner| {
            roster.list_learner(now, it.member, it.former.map_or(0, MachineId::token))
        };
        if let Some(at) = self.queue.iter().position(list) {
            let member = self.queue.remove(at).member;
            roster.handle_connected(member.id());
            self.learner = Some(Learner { member, listed_at: now, is_handed_over: false });
        }
        let is_slow = self.learner.is_some_and(|it| now - it.listed_at >= PATIENCE);
        match roster.learner() {
            Some(learner) if is_slow || !is_running => {
                roster.fence(learner, EndReason::JoinInterrupted)
            }
            None if now - self.attended_at >= PATIENCE => roster.release(now),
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
