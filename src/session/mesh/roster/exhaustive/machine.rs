//! A roster, with a minimal session around it.

use super::join_coordinator::{self, ModelJoinCoordinator, ModelJoiner, ModelTicket};
use super::{InitialStage, MOST_MACHINES, MOST_PEERS, MachineId, Machines, Scenario};
use crate::api::event::{EndReason, Ending};
use crate::api::rules::Rule;
use crate::common::ids::{Frame, PeerId, Peers, Seats, SmallId};
use crate::common::units::{Micros, Time};
use crate::format::wire::roster::Member;
use crate::session::mesh::roster::tests::{MATCH_START, in_a_lobby_with, in_a_match_with};
use crate::session::mesh::roster::{
    DISPUTE_TIMEOUT, MemberStatus, PASS_ON_AFTER, Roster, RosterChange, RosterMessage,
};

/// What passes between machines, in order.
#[derive(Clone, Debug, Hash)]
#[allow(clippy::large_enum_variant, reason = "each distinct one is kept once")]
pub enum ModelPacket {
    Roster(RosterMessage),
    /// With the successor that it names.
    Goodbye(Ending, Option<PeerId>),
    Expel(EndReason),
    /// The learner reads the logs itself from here on, and holds these last bytes.
    Handover(Machines),
}

pub type Outbox = Vec<(MachineId, ModelPacket)>;

/// What else may happen to a machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MachineInput {
    Crash,
    Leave,
    Kick(PeerId),
    /// Its game wants a match.
    Ready,
    /// Its game is done with the first match.
    Finish,
    /// A machine has been silent for the timeout, or is heard again.
    Accuse(MachineId, bool),
    /// A survivor passes on the last byte of this machine's log.
    Backfill(MachineId),
    /// It is switched on, and calls.
    Call(ModelJoiner),
    /// It adds a joiner to its queue.
    Receive(ModelJoiner),
    /// This member has taken its call.
    Enter(Member),
    /// The link between a learner and a member is up.
    Connect(MachineId),
    /// The learner is near enough, or as the learner it has caught up.
    Welcome,
    /// It has stepped all the input that the fenced members have left.
    RunOutOfInput,
    Wait,
}

#[derive(Clone, Debug, Hash)]
#[allow(clippy::large_enum_variant, reason = "each distinct one is kept once")]
enum Lifecycle {
    NotStarted,
    Calling(ModelJoiner, Time),
    Up(ModelSession),
    /// It has crashed or ended. Machines that are down differ only in their record.
    Down,
}

/// What a machine has acted on. It counts when the machine is down too.
#[derive(Clone, Debug, Default, Hash)]
struct CutRecord {
    /// For each machine that it has cut: in which match, and whether after the last byte.
    cuts: [Option<(u32, bool)>; MOST_MACHINES],
    /// Those that it has gone on without, in a match or in a lobby that outlives its leader.
    dropped: Machines,
    /// The cuts that it has made but cannot act on, because they are provisional.
    provisional: [Option<(u32, bool)>; MOST_MACHINES],
    /// Its latest ticket, which may be the one that it called with.
    ticket: Option<ModelTicket>,
}

impl CutRecord {
    fn confirm_cuts(&mut self) {
        for (index, cut) in self.provisional.iter_mut().enumerate().filter(|(_, cut)| cut.is_some())
        {
            self.cuts[index] = cut.take();
            self.dropped.insert(MachineId(index as u8));
        }
    }
}

#[derive(Clone, Debug, Hash)]
pub struct Machine {
    id: MachineId,
    lifecycle: Lifecycle,
    record: CutRecord,
}

#[derive(Clone, Debug, Hash)]
struct ModelSession {
    roster: Roster,
    join_coordinator: ModelJoinCoordinator,
    now: Time,
    /// By peer id.
    contacts: [Option<MachineId>; MOST_PEERS],
    accused: Machines,
    /// The machines whose last byte of the first match it holds.
    holds: Machines,
    /// Until its handover, a newcomer steps the leader's history and has no logs to cut.
    reads_logs: bool,
    ready: bool,
    finished: bool,
}

impl Machine {
    pub fn all_of(scenario: &Scenario) -> Vec<Self> {
        let count = scenario.founders;
        let rules = scenario.rules;
        let mut rosters = match scenario.start {
            InitialStage::IdleLobby | InitialStage::Lobby => {
                in_a_lobby_with(count, rules).into_iter()
            }
            InitialStage::Match | InitialStage::Finish => in_a_match_with(count, rules).into_iter(),
        };
        let machine = |id: MachineId| {
            let lifecycle = rosters.next().map_or(Lifecycle::NotStarted, |roster| {
                let before = MachineId((id.0 + count - 1) % count);
                let holds = roster.in_match().then_some(before).into_iter().collect();
                Lifecycle::Up(ModelSession { holds, reads_logs: true, ..ModelSession::new(roster) })
            });
            let mut machine = Self { id, lifecycle, record: CutRecord::default() };
            machine.save_ticket();
            machine
        };
        scenario.machines().iter().map(machine).collect()
    }

    fn session(&self) -> Option<&ModelSession> {
        match &self.lifecycle {
            Lifecycle::Up(session) => Some(session),
            _ => None,
        }
    }

    fn save_ticket(&mut self) {
        if let Some(ModelSession { roster, .. }) = self.session()
            && let Some(peer) = roster.me()
            && roster.has_rule(Rule::Rejoin)
            && !roster.is_learner()
        {
            let (epoch, voters) = (roster.view().epoch, roster.voters());
            self.record.ticket = Some(ModelTicket { holder: self.id, peer, epoch, voters });
        }
    }

    pub fn ticket(&self) -> Option<ModelTicket> {
        self.record.ticket
    }

    pub fn has_started(&self) -> bool {
        !matches!(self.lifecycle, Lifecycle::NotStarted)
    }

    pub fn is_up(&self) -> bool {
        matches!(self.lifecycle, Lifecycle::Calling(..) | Lifecycle::Up(_))
    }

    fn member_status(&self, other: MachineId) -> Option<MemberStatus> {
        let session = self.session()?;
        session.roster.status(session.peer(other)?)
    }

    fn is_linked_to(&self, other: MachineId) -> bool {
        matches!(self.member_status(other), Some(MemberStatus::Active | MemberStatus::Leaving))
    }

    pub fn talks_to(&self, other: MachineId) -> bool {
        self.is_linked_to(other)
            || self.session().is_some_and(|it| it.join_coordinator.has_waiting(other))
    }

    pub fn accepts(&self, from: MachineId, packet: &ModelPacket) -> bool {
        self.is_linked_to(from)
            || matches!(packet, ModelPacket::Goodbye(..))
                && matches!(self.member_status(from), Some(MemberStatus::Fenced(_)))
    }

    /// What its timers have yet to notice about another.
    pub fn timeout_for(&self, other: MachineId, is_heard: bool) -> Option<MachineInput> {
        (self.talks_to(other) && self.session()?.accused.contains(other) == is_heard)
            .then_some(MachineInput::Accuse(other, !is_heard))
    }

    pub fn backfill_for(&self, other: &Self) -> Option<MachineInput> {
        let (ours, theirs) = (self.session()?, other.session()?);
        let is_lacking = |machine: &MachineId| {
            ours.holds.without(theirs.holds).contains(*machine)
                && other.is_linked_to(self.id)
                && matches!(other.member_status(*machine), Some(MemberStatus::Fenced(_)))
                && theirs.roster.view().match_number == 1
        };
        let fenced = ours.roster.held_by(ours.peer(other.id)?);
        fenced
            .filter_map(|(peer, _)| ours.contacts[peer.index()])
            .find(is_lacking)
            .map(MachineInput::Backfill)
    }

    /// What a handshake that it begins would bring to it, and to the other.
    pub fn handshake_with(&self, other: &Self) -> Option<(MachineInput, MachineInput)> {
        let theirs = other.session()?;
        if let Lifecycle::Calling(joiner, _) = self.lifecycle {
            let host = theirs.roster.view().entry(theirs.roster.me()?)?.member;
            let is_taken = !theirs.finished && joiner.is_for(&theirs.roster, theirs.silent());
            return is_taken.then_some((MachineInput::Enter(host), MachineInput::Receive(joiner)));
        }
        let expects = |it: &Self, id| it.member_status(id) == Some(MemberStatus::Joining);
        (self.id.0 < other.id.0 && expects(self, other.id) && expects(other, self.id))
            .then_some((MachineInput::Connect(other.id), MachineInput::Connect(self.id)))
    }

    /// The leader's welcome, which waits until the learner has links to all.
    pub fn welcome_for(&self, learner: &Self) -> Option<MachineInput> {
        let (ours, theirs) = (self.session()?, &learner.session()?.roster);
        let is_linked = |peer| theirs.status(peer) != Some(MemberStatus::Joining);
        let is_near = ours.join_coordinator.serves(learner.id)
            && theirs.is_learner()
            && theirs.live().iter().all(is_linked);
        (is_near && ours.may_welcome()).then_some(MachineInput::Welcome)
    }

    /// What its own game brings about sooner or later.
    pub fn next_by_itself(&self) -> Option<MachineInput> {
        let session @ ModelSession { roster, .. } = self.session()?;
        let welcomes = if roster.is_learner() {
            session.reads_logs && roster.our_vote().welcome.is_none()
        } else {
            roster.leaders_welcome().is_some() && session.may_welcome()
        };
        welcomes
            .then_some(MachineInput::Welcome)
            .or_else(|| session.ending_if_alone().map(|_| MachineInput::RunOutOfInput))
    }

    /// Whether it is at rest with just these machines: playing, or in a lobby with no match to start.
    pub fn plays_with(&self, up: Machines, start: InitialStage) -> bool {
        let Some(session @ ModelSession { roster, .. }) = self.session() else { return false };
        let view = roster.view();
        let is_where_it_should_be = if roster.in_match() {
            view.match_number == 1 + u32::from(start == InitialStage::Finish)
        } else {
            start == InitialStage::IdleLobby || up.len() == 1
        };
        is_where_it_should_be
            && roster.is_stable()
            && session.join_coordinator.is_idle()
            && view.learner().is_none()
            && view.entries.iter().flatten().all(|it| !it.held)
            && view.members().map(MachineId::of).collect::<Machines>() == up
    }

    pub fn assert_agrees_with(&self, other: &Self) {
        for (ours, theirs) in self.record.cuts.iter().zip(&other.record.cuts) {
            let differ = ours.zip(*theirs).is_some_and(|(a, b)| a.0 == b.0 && a.1 != b.1);
            assert!(!differ, "a log is cut at two lengths");
        }
        let have_dropped_each_other =
            self.record.dropped.contains(other.id) && other.record.dropped.contains(self.id);
        assert!(!have_dropped_each_other, "two sides go on");
        if let Some((ours, theirs)) = self.session().zip(other.session())
            && self.is_linked_to(other.id)
            && other.is_linked_to(self.id)
            && ours.roster.view().epoch == theirs.roster.view().epoch
        {
            assert!(ours.roster.view() == theirs.roster.view(), "one epoch has two views");
        }
    }

    pub fn receive(&mut self, from: MachineId, packet: &ModelPacket) -> Outbox {
        let Lifecycle::Up(session) = &mut self.lifecycle else { unreachable!("it heeds nothing") };
        let from = session.peer(from).expect("it heeds only contacts");
        let roster = &mut session.roster;
        match packet {
            ModelPacket::Roster(message) => {
                let result = roster.handle_message(session.now, from, message);
                assert!(result.is_ok(), "{:?} rejects {packet} from {from:?}", self.id);
            }
            ModelPacket::Expel(reason) => roster.handle_expel(from, *reason),
            ModelPacket::Goodbye(ending, successor) => {
                roster.handle_goodbye(from, *ending, *successor);
                roster.handle_drained(from);
            }
            ModelPacket::Handover(holds) => {
                session.holds = *holds;
                session.reads_logs = true;
            }
        }
        self.settle(Vec::new())
    }

    pub fn handle(&mut self, input: MachineInput) -> Outbox {
        let mut sent = Vec::new();
        match (&mut self.lifecycle, input) {
            (_, MachineInput::Crash) | (Lifecycle::Calling(..), MachineInput::Leave) => {
                self.lifecycle = Lifecycle::Down
            }
            (Lifecycle::NotStarted, MachineInput::Call(joiner)) => {
                self.record.ticket = joiner.ticket;
                self.lifecycle = Lifecycle::Calling(joiner, Time(0));
            }
            (Lifecycle::Calling(_, now), MachineInput::Wait)
                if *now - Time(0) < join_coordinator::JOIN_TIMEOUT =>
            {
                *now += DISPUTE_TIMEOUT
            }
            (Lifecycle::Calling(..), MachineInput::Wait) => self.lifecycle = Lifecycle::Down,
            (Lifecycle::Calling(joiner, _), MachineInput::Enter(leader)) => {
                let mut roster = Roster::new(Seats::first(MOST_PEERS as u32), true);
                roster.enter(Time(0), joiner.member, leader);
                roster.handle_connected(leader.id());
                self.lifecycle = Lifecycle::Up(ModelSession::new(roster));
            }
            (Lifecycle::Up(session), _) => session.handle(input, &mut sent),
            _ => {}
        }
        self.settle(sent)
    }

    fn settle(&mut self, mut sent: Outbox) -> Outbox {
        if let Lifecycle::Up(session) = &mut self.lifecycle {
            let ending = session.run_roster(&mut self.record, &mut sent).err();
            session.send_messages(&mut sent);
            if let Some(ending) = ending {
                session.say_goodbye(ending, &mut sent);
                self.lifecycle = Lifecycle::Down;
            }
        }
        self.save_ticket();
        sent
    }
}

impl ModelSession {
    fn new(roster: Roster) -> Self {
        let mut contacts = [None; _];
        for member in roster.view().members() {
            contacts[member.id().index()] = Some(MachineId::of(member));
        }
        Self {
            ready: roster.in_match(),
            roster,
            join_coordinator: ModelJoinCoordinator::new(),
            now: Time(0),
            contacts,
            accused: Machines::NONE,
            holds: Machines::NONE,
            reads_logs: false,
            finished: false,
        }
    }

    fn peer(&self, machine: MachineId) -> Option<PeerId> {
        let index = self.contacts.iter().position(|it| *it == Some(machine))?;
        Some(PeerId::from_index(index as u8))
    }

    fn machine(&self, peer: PeerId) -> MachineId {
        self.contacts[peer.index()].expect("the roster announces every member")
    }

    fn silent(&self) -> Peers {
        self.accused.iter().filter_map(|machine| self.peer(machine)).collect()
    }

    fn may_welcome(&self) -> bool {
        let roster = &self.roster;
        roster.learner().is_some() && roster.our_vote().welcome.is_none() && roster.is_stable()
    }

    fn ending_if_alone(&self) -> Option<Ending> {
        let is_playing = self.roster.in_match() && !self.roster.is_learner() && !self.finished;
        if !is_playing {
            return None;
        }
        self.roster.ending_if_alone(Peers::first(MOST_PEERS as u32))
    }

    fn handle(&mut self, input: MachineInput, sent: &mut Outbox) {
        let me = self.roster.me().expect("it has entered");
        match input {
            MachineInput::Leave => self.roster.give_up(Ending::new(EndReason::Left, me)),
            MachineInput::RunOutOfInput => {
                self.roster.give_up(self.ending_if_alone().expect("it is deserted"))
            }
            MachineInput::Kick(peer) => self.roster.fence(peer, EndReason::Kicked),
            MachineInput::Ready => self.ready = true,
            MachineInput::Finish => self.finished = true,
            MachineInput::Accuse(machine, _) if self.join_coordinator.has_waiting(machine) => {
                self.join_coordinator.reject(|it| MachineId::of(&it.member) == machine, sent)
            }
            MachineInput::Accuse(machine, is_silent) => {
                let drop_reason = is_silent.then_some(EndReason::TimedOut);
                self.roster.accuse(self.peer(machine).unwrap(), drop_reason);
                if is_silent { self.accused.insert(machine) } else { self.accused.remove(machine) }
            }
            MachineInput::Backfill(machine) => {
                self.holds.insert(machine);
                self.roster.handle_held(self.peer(machine).unwrap(), 1);
            }
            MachineInput::Receive(joiner) => {
                self.join_coordinator.receive(joiner, &mut self.roster)
            }
            MachineInput::Connect(machine) => {
                self.roster.handle_connected(self.peer(machine).unwrap())
            }
            MachineInput::Welcome => self.roster.welcome(Frame(0)),
            MachineInput::Wait => self.now += DISPUTE_TIMEOUT + Micros(1),
            MachineInput::Crash | MachineInput::Call(_) | MachineInput::Enter(_) => {
                unreachable!("it is up")
            }
        }
    }

    /// Runs the roster until it has no more changes. Fails with why the session ends.
    fn run_roster(&mut self, record: &mut CutRecord, sent: &mut Outbox) -> Result<(), Ending> {
        loop {
            while let Some(change) = self.roster.poll_change(self.now) {
                self.act_on(change, record, sent)?;
            }
            if !self.roster.is_provisional() {
                record.confirm_cuts();
            }
            let silent = self.silent();
            let roster = &mut self.roster;
            let before = *roster.our_vote();
            if !roster.view().rules.admit_joiners() {
                // Nobody can rejoin, so when it ends makes no difference.
                self.ending_if_alone().map_or(Ok(()), Err)?;
            } else if roster.in_match() && !roster.is_learner() {
                self.join_coordinator.review(self.now, roster, silent, !self.finished, sent);
                let learner = self.join_coordinator.poll_handover(roster);
                sent.extend(learner.map(|to| (to, ModelPacket::Handover(self.holds))));
            }
            let roster = &mut self.roster;
            let is_gathered = self.ready && !roster.live().is_empty();
            roster.declare_set(if roster.in_match() { self.finished } else { is_gathered });
            if roster.may_start() {
                roster.start(self.now, MATCH_START);
            } else if !roster.has_changes() && *roster.our_vote() == before {
                return Ok(());
            }
        }
    }

    fn act_on(
        &mut self,
        change: RosterChange,
        record: &mut CutRecord,
        sent: &mut Outbox,
    ) -> Result<(), Ending> {
        let migrates = self.roster.has_rule(Rule::Migration);
        match change {
            RosterChange::Joined(it) => self.contacts[it.id().index()] = Some(MachineId::of(&it)),
            RosterChange::Fenced(peer, reason) => {
                let machine = self.machine(peer);
                self.accused.remove(machine);
                if self.roster.in_match() {
                    self.roster.handle_held(peer, self.holds.contains(machine).into());
                }
                sent.extend(
                    (reason != EndReason::Left).then_some((machine, ModelPacket::Expel(reason))),
                );
            }
            RosterChange::Cut(peer, _) if self.reads_logs => {
                let machine = self.machine(peer);
                let number = self.roster.view().match_number;
                record.provisional[machine.index()] = Some((number, self.holds.contains(machine)));
                if !self.roster.is_provisional() {
                    record.confirm_cuts();
                }
            }
            RosterChange::Removed(peer, _) if migrates => record.dropped.insert(self.machine(peer)),
            RosterChange::Promoted(peer) if self.roster.me() == Some(self.roster.view().leader) => {
                self.holds.insert(self.machine(peer))
            }
            RosterChange::LeaderChanged(_) => self.join_coordinator.reset_timeout(self.now),
            RosterChange::Started(_) => {
                self.holds = Machines::NONE;
                self.finished = false;
            }
            RosterChange::Closed if !migrates => {
                self.roster.ending_of(PeerId::HOST).map_or(Ok(()), Err)?
            }
            RosterChange::Out(ending) => return Err(ending),
            _ => {}
        }
        Ok(())
    }

    /// Views are passed on at once, which allows every order that waiting would.
    fn send_messages(&mut self, sent: &mut Outbox) {
        for peer in self.roster.live().iter() {
            let to = self.machine(peer);
            let later = self.now + PASS_ON_AFTER;
            let messages = std::iter::from_fn(|| self.roster.poll_message(later, peer));
            sent.extend(messages.map(|message| (to, ModelPacket::Roster(message))));
        }
    }

    fn say_goodbye(&mut self, ending: Ending, sent: &mut Outbox) {
        self.join_coordinator.reject(|_| true, sent);
        let goodbye = ModelPacket::Goodbye(ending, self.roster.successor());
        sent.extend(self.roster.live().iter().map(|peer| (self.machine(peer), goodbye.clone())));
    }
}
