//! What one game has stepped of one match.

use framelock::{Data, EndReason, MatchInfo, Player};

/// The frames of one match, as one game stepped them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct MatchLog {
    /// The match's random seed, which tells one match from another.
    pub seed: u64,
    /// The match's data and then each seat's, as they were at its first frame.
    pub data: Vec<Data>,
    /// The first frame that it stepped, which is 0 unless it started from a snapshot.
    pub first: usize,
    /// Frame by frame, every seat's input.
    pub inputs: Vec<u8>,
    /// Frame by frame, a bit for each seat that was not empty.
    pub seated: Vec<u32>,
    /// Frame by frame, a bit for each seat whose input was a hub's stand-in.
    pub stand_ins: Vec<u32>,
    /// Each command, with its frame and its sender.
    pub commands: Vec<(u32, Player, Vec<u8>)>,
    /// The game's state after each frame.
    pub states: Vec<u64>,
    /// The frames before which it loaded a snapshot.
    pub loads: Vec<u32>,
    /// The frame count of its `MatchFinished` event, if it had one.
    pub finished: Option<u32>,
    /// Its info at that event, unless the next match had begun by then.
    pub result: Option<MatchInfo>,
    /// Each `PeerLeft` event, as (peer, frame, reason).
    pub departures: Vec<(u32, u32, EndReason)>,

    /// Whether its state may have been corrupted on purpose, so that states are not compared.
    pub may_desync: bool,
}

impl MatchLog {
    /// The frame after the last that it stepped.
    pub fn frames(&self) -> usize {
        self.first + self.seated.len()
    }

    /// Panics unless the frames before `frames` are the same, from where both have them.
    pub fn assert_same_as(&self, other: &Self, frames: usize) {
        assert_eq!(self.difference(other, frames), None, "these differ");
    }

    /// What differs in those frames, if anything.
    pub fn difference(&self, other: &Self, frames: usize) -> Option<&'static str> {
        let overlap = self.first.max(other.first)..frames;
        if overlap.is_empty() {
            return None;
        } else if frames > self.frames().min(other.frames()) {
            return Some("lengths");
        }
        let span = |it: &Self, size| (overlap.start - it.first) * size..(frames - it.first) * size;
        let row = self.inputs.len() / self.seated.len();
        let [ours, theirs] = [self, other]
            .map(|it| it.commands.iter().filter(|command| overlap.contains(&(command.0 as usize))));
        let states_differ = self.states[span(self, 1)] != other.states[span(other, 1)];
        let differences = [
            ("data", self.data != other.data),
            ("empty seats", self.seated[span(self, 1)] != other.seated[span(other, 1)]),
            ("stand-ins", self.stand_ins[span(self, 1)] != other.stand_ins[span(other, 1)]),
            ("inputs", self.inputs[span(self, row)] != other.inputs[span(other, row)]),
            ("commands", !ours.eq(theirs)),
            ("states", states_differ && !(self.may_desync || other.may_desync)),
        ];
        differences.into_iter().find(|(_, differs)| *differs).map(|(what, _)| what)
    }
}
