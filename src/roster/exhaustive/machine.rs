//! A roster, and the least of a session around it.

use super::MOST;
use crate::event::{EndReason, Ending};
use crate::ids::{PeerId, Peers, SmallId};
use crate::roster::tests::{KICKOFF, in_a_match};
use crate::roster::{Change, Message, PASS_ON_AFTER, PATIENCE, Roster, Standing};
use crate::units::{Micros, Time};

/// What passes between machines, in order.
#[derive(Clone, Debug, Hash)]
#[allow(clippy::large_enum_variant, reason = "each distinct one is kept once")]
pub enum Post {
    Roster(Message),
    Goodbye(Ending),
    Expel(EndReason),
}

/// What else may happen to a machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Input {
    Crash,
    Leave,
    Kick(PeerId),
    /// Its game is done with the first match.
    Finish,
    /// A peer has been silent for the timeout, or is heard again.
    Accuse(PeerId, bool),
    /// A survivor passes on the last byte of this peer's log.
    Salvage(PeerId),
    Wait,
}

#[derive(Clone, Debug, Hash)]
pub struct Machine {
    id: PeerId,
    /// `None` once it has crashed or ended.
    roster: Option<Roster>,
    now: Time,
    accused: Peers,
    /// The peers whose last byte of the first match it holds.
    holds: Peers,
    finished: bool,
    /// For each peer that it has cut: in which match, and whether after the last byte.
    cuts: [Option<(u32, bool)>; MOST],
}

impl Machine {
    pub fn in_a_match(count: u8) -> Vec<Self> {
        let machine = |roster: Roster| {
            let id = roster.me().unwrap();
            let before = PeerId::from_index((id.index() as u8 + count - 1) % count);
            let (now, holds) = (Time(0), Peers::one(before));
            Self {
                id,
                roster: Some(roster),
                now,
                accused: Peers::NONE,
                holds,
                finished: false,
                cuts: [None; _],
            }
        };
        in_a_match(count).into_iter().map(machine).collect()
    }

    pub fn is_up(&self) -> bool {
        self.roster.is_some()
    }

    pub fn talks_to(&self, peer: PeerId) -> bool {
        self.roster.as_ref().is_some_and(|roster| roster.live().contains(peer))
    }

    pub fn heeds(&self, from: PeerId, post: &Post) -> bool {
        let is_sealed = |it: &Roster| matches!(it.standing(from), Some(Standing::Sealed(_)));
        self.talks_to(from)
            || matches!(post, Post::Goodbye(_)) && self.roster.as_ref().is_some_and(is_sealed)
    }

    /// What its timers have yet to notice about a peer.
    pub fn timeout_for(&self, peer: PeerId, is_heard: bool) -> Option<Input> {
        (self.talks_to(peer) && self.accused.contains(peer) == is_heard)
            .then_some(Input::Accuse(peer, !is_heard))
    }

    pub fn salvage_for(&self, other: &Self) -> Option<Input> {
        let theirs = other.roster.as_ref().filter(|_| other.talks_to(self.id))?;
        let is_lacking = |peer: &PeerId| {
            self.holds.without(other.holds).contains(*peer)
                && matches!(theirs.standing(*peer), Some(Standing::Sealed(_)))
                && theirs.view().match_number == 1
        };
        self.roster
            .as_ref()?
            .held_by(other.id)
            .map(|(peer, _)| peer)
            .find(is_lacking)
            .map(Input::Salvage)
    }

    /// Whether it is at rest with just these machines: playing, or as a host alone in the lobby.
    pub fn plays_with(&self, up: Peers, rematch: bool) -> bool {
        let roster = self.roster.as_ref().unwrap();
        let is_playing = roster.in_match() && roster.view().match_number == 1 + u32::from(rematch);
        roster.is_calm()
            && roster.live() | Peers::one(self.id) == up
            && (is_playing || up.len() == 1)
    }

    /// It holds for machines that are down too, since they may have stepped by what they agreed.
    pub fn assert_agrees_with(&self, other: &Self) {
        for (ours, theirs) in self.cuts.iter().zip(&other.cuts) {
            let differ = ours.zip(*theirs).is_some_and(|(a, b)| a.0 == b.0 && a.1 != b.1);
            assert!(!differ, "a log is cut at two lengths:\n{self:?}\n{other:?}");
        }
        let have_cut_each_other =
            self.cuts[other.id.index()].and(other.cuts[self.id.index()]).is_some();
        assert!(!have_cut_each_other, "two sides play on:\n{self:?}\n{other:?}");
        if let (Some(ours), Some(theirs)) = (&self.roster, &other.roster)
            && self.talks_to(other.id)
            && other.talks_to(self.id)
            && ours.view().epoch == theirs.view().epoch
        {
            assert_eq!(ours.view(), theirs.view(), "one epoch has two views");
        }
    }

    pub fn receive(&mut self, from: PeerId, post: &Post) -> Vec<(PeerId, Post)> {
        let roster = self.roster.as_mut().unwrap();
        match post {
            Post::Roster(message) => {
                roster.handle_message(self.now, from, message).expect("it is honest")
            }
            Post::Expel(reason) => roster.handle_expel(from, *reason),
            Post::Goodbye(ending) => {
                roster.handle_goodbye(from, *ending, None);
                roster.handle_drained(from);
            }
        }
        self.settle()
    }

    pub fn handle(&mut self, input: Input) -> Vec<(PeerId, Post)> {
        let Some(roster) = &mut self.roster else { return Vec::new() };
        match input {
            Input::Crash => {
                self.stop();
                return Vec::new();
            }
            Input::Leave => return self.end(Ending::new(EndReason::Left, self.id), Vec::new()),
            Input::Kick(peer) => roster.seal(peer, EndReason::Kicked),
            Input::Finish => self.finished = true,
            Input::Accuse(peer, is_silent) => {
                roster.accuse(peer, is_silent.then_some(EndReason::TimedOut));
                if is_silent { self.accused.insert(peer) } else { self.accused.remove(peer) }
            }
            Input::Salvage(peer) => {
                self.holds.insert(peer);
                roster.handle_held(peer, 1);
            }
            Input::Wait => self.now += PATIENCE + Micros(1),
        }
        self.settle()
    }

    fn settle(&mut self) -> Vec<(PeerId, Post)> {
        let mut sent = Vec::new();
        loop {
            let roster = self.roster.as_mut().unwrap();
            let host_is_gone = roster.ending_of(PeerId::HOST);
            match roster.poll_change(self.now) {
                Some(Change::Sealed(peer, reason)) => {
                    self.accused.remove(peer);
                    if roster.in_match() {
                        roster.handle_held(peer, self.holds.contains(peer).into());
                    }
                    sent.extend((reason != EndReason::Left).then_some((peer, Post::Expel(reason))));
                }
                Some(Change::Cut(peer, _)) => {
                    self.cuts[peer.index()] =
                        Some((roster.view().match_number, self.holds.contains(peer)));
                }
                Some(Change::Started(_)) => (self.holds, self.finished) = (Peers::NONE, false),
                Some(Change::Closed) if host_is_gone.is_some() => {
                    return self.end(host_is_gone.unwrap(), sent);
                }
                Some(Change::Out(ending)) => return self.end(ending, sent),
                Some(_) => {}
                None if roster.in_match() && roster.live().is_empty() && !self.finished => {
                    return self.end(Ending::new(EndReason::NoMajority, self.id), sent);
                }
                None => {
                    let set =
                        if roster.in_match() { self.finished } else { !roster.live().is_empty() };
                    let is_news = roster.declare_set(set);
                    if roster.may_start() {
                        roster.start(self.now, KICKOFF);
                    } else if !is_news {
                        self.tell(&mut sent);
                        return sent;
                    }
                }
            }
        }
    }

    /// Views are passed on at once, which allows every order that waiting would.
    fn tell(&mut self, sent: &mut Vec<(PeerId, Post)>) {
        let roster = self.roster.as_mut().unwrap();
        for to in roster.live().iter() {
            let messages = std::iter::from_fn(|| roster.poll_message(self.now + PASS_ON_AFTER, to));
            sent.extend(messages.map(|message| (to, Post::Roster(message))));
        }
    }

    fn end(&mut self, ending: Ending, mut sent: Vec<(PeerId, Post)>) -> Vec<(PeerId, Post)> {
        self.tell(&mut sent);
        let live = self.roster.as_ref().unwrap().live();
        sent.extend(live.iter().map(|to| (to, Post::Goodbye(ending))));
        self.stop();
        sent
    }

    /// Forgets all but its cuts, so that machines that are down differ in nothing else.
    fn stop(&mut self) {
        let (accused, holds) = (Peers::NONE, Peers::NONE);
        *self = Self { roster: None, now: Time(0), accused, holds, finished: false, ..*self };
    }
}
