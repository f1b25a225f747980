//! The least of a session's usher: the porch, the pupil, and the wait for seats that are held.

use super::MachineId;
use super::machine::{Outbox, Post};
use crate::api::event::EndReason;
use crate::common::units::{Micros, Time};
use crate::format::wire::roster::Member;
use crate::format::wire::ticket::Claim;
use crate::session::mesh::roster::Roster;

/// How long a caller calls, a pupil may go without gaining, and seats are held for nobody.
pub const PATIENCE: Micros = Micros::from_ms(9000);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Visitor {
    pub member: Member,
    /// The founder whose ticket it has.
    pub former: Option<MachineId>,
}

impl Visitor {
    fn has_a_right(&self, roster: &Roster) -> bool {
        let (party, seats) = (roster.view().party, self.member.seats);
        let claim = Claim { party, match_number: 1, seats, secret: [0; _] };
        self.former.is_none_or(|it| roster.check_ticket(&claim, it.token()).is_ok())
    }

    /// Whether this member's door would let it onto the porch.
    pub fn is_for(&self, roster: &Roster) -> bool {
        let (view, id) = (roster.view(), self.member.id());
        let is_ours = match self.former {
            Some(_) => roster.leader_without(Some(id)) == roster.me(),
            None => roster.me() == Some(view.leader) && !view.seats().overlaps(self.member.seats),
        };
        is_ours && roster.in_match() && !roster.is_entering() && self.has_a_right(roster)
    }
}

#[derive(Clone, Copy, Debug, Hash)]
struct Pupil {
    member: Member,
    listed_at: Time,
    is_handed_over: bool,
}

#[derive(Clone, Debug, Hash)]
pub struct Usher {
    porch: Vec<Visitor>,
    pupil: Option<Pupil>,
    attended_at: Time,
}

impl Usher {
    pub fn new() -> Self {
        Self { porch: Vec::new(), pupil: None, attended_at: Time(0) }
    }

    pub fn is_idle(&self) -> bool {
        self.porch.is_empty() && self.pupil.is_none()
    }

    pub fn has_waiting(&self, machine: MachineId) -> bool {
        self.porch.iter().any(|it| MachineId::of(&it.member) == machine)
    }

    pub fn serves(&self, machine: MachineId) -> bool {
        self.pupil.is_some_and(|it| MachineId::of(&it.member) == machine)
    }

    pub fn receive(&mut self, visitor: Visitor, roster: &mut Roster) {
        if visitor.former.is_some() {
            roster.expect_back(visitor.member.id());
        }
        self.porch.push(visitor);
    }

    pub fn renew_patience(&mut self, now: Time) {
        self.attended_at = now;
    }

    pub fn send_away(&mut self, test: impl Fn(&Visitor) -> bool, sent: &mut Outbox) {
        for visitor in self.porch.extract_if(.., |it| test(it)) {
            sent.push((MachineId::of(&visitor.member), Post::Expel(EndReason::JoinInterrupted)));
        }
    }

    /// Takes the next step that is due, other than a welcome.
    pub fn review(&mut self, now: Time, roster: &mut Roster, is_running: bool, sent: &mut Outbox) {
        self.pupil.take_if(|it| roster.entrant() != Some(it.member.id()));
        if roster.view().entrant().is_some() || !self.porch.is_empty() {
            self.attended_at = now;
        }
        let is_open = is_running && roster.leader_without(None) == roster.me();
        self.send_away(|it| !is_open || !it.has_a_right(roster), sent);
        let list = |it: &Visitor| {
            roster.list_entrant(now, it.member, it.former.map_or(0, MachineId::token))
        };
        if let Some(at) = self.porch.iter().position(list) {
            let member = self.porch.remove(at).member;
            roster.handle_connected(member.id());
            self.pupil = Some(Pupil { member, listed_at: now, is_handed_over: false });
        }
        let is_slow = self.pupil.is_some_and(|it| now - it.listed_at >= PATIENCE);
        match roster.entrant() {
            Some(entrant) if is_slow || !is_running => {
                roster.seal(entrant, EndReason::JoinInterrupted)
            }
            None if now - self.attended_at >= PATIENCE => roster.release(now),
            _ => {}
        }
    }

    /// The pupil, once, when every voter has welcomed it.
    pub fn poll_handover(&mut self, roster: &Roster) -> Option<MachineId> {
        let pupil = self.pupil.as_mut().filter(|it| !it.is_handed_over && roster.all_welcome())?;
        pupil.is_handed_over = true;
        Some(MachineId::of(&pupil.member))
    }
}
