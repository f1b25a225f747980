//! Picks the commands of each frame that a hub closes.
//!
//! Every guest is sent every command, in the stream that also carries the frames. So that no guest's
//! commands can hold that up, a frame takes only so many bytes of them. A larger command is *staged*: its
//! parts go with several frames, and it is played with the last. They are masked with a key that comes only
//! then, so that nobody reads the command early.

use std::ops::Range;

use super::InputQueue;
use crate::common::entropy::Entropy;
use crate::common::ids::{PeerId, Peers, Seat};
use crate::common::table::Table;
use crate::common::units::MAX_COMMAND_SIZE;
use crate::format::replay::{CommandParts, Entry};
use crate::format::wire::record::{COMMAND_BYTES_PER_FRAME, COMMAND_HEADER_SIZE};

/// The bytes of whole commands on one frame, headers included.
const FRAME_BUDGET: usize = 768;
/// The largest command takes 32 frames in parts of this size.
const PART_SIZE: usize = 512;

#[derive(Clone, Copy)]
struct Staging {
    peer: PeerId,
    seat: Seat,
    /// How much of it has been sent.
    sent: usize,
}

pub struct FrameCommands {
    bytes: Vec<u8>,
    whole: Vec<(Seat, Range<usize>)>,
    staged: Vec<u8>,
    /// The same bytes masked, and the key to that.
    masked: Vec<u8>,
    key: [u8; 32],
    entropy: Entropy,
    staging: Option<Staging>,
    /// The part that goes with this frame.
    part: Option<Range<usize>>,
    /// Whose staged command is played on this frame.
    completed: Option<Seat>,
    /// The peers take turns in going first, and in staging.
    last_served: PeerId,
    last_staged: PeerId,
}

impl FrameCommands {
    pub fn new(entropy: Entropy) -> Self {
        Self {
            bytes: Vec::with_capacity(FRAME_BUDGET),
            whole: Vec::with_capacity(FRAME_BUDGET / COMMAND_HEADER_SIZE),
            staged: Vec::with_capacity(MAX_COMMAND_SIZE),
            masked: Vec::with_capacity(MAX_COMMAND_SIZE),
            key: [0; _],
            entropy,
            staging: None,
            part: None,
            completed: None,
            last_served: PeerId::HUB,
            last_staged: PeerId::HUB,
        }
    }

    /// Forgets a command that is being staged, if it is of a peer that `is_gone`.
    pub fn abandon(&mut self, is_gone: impl Fn(PeerId) -> bool) {
        self.staging.take_if(|staging| is_gone(staging.peer));
    }

    pub fn is_staging(&self) -> bool {
        self.staging.is_some()
    }

    /// A reader may begin here, so the parts so far have to be sent again.
    pub fn restart_staging(&mut self) {
        if let Some(staging) = &mut self.staging {
            staging.sent = 0;
        }
    }

    /// Takes the next frame's commands from the queues of the peers that are `playing`.
    pub fn pick(&mut self, queues: &mut Table<PeerId, InputQueue>, playing: Peers) {
        self.bytes.clear();
        self.whole.clear();
        let waiting = queues
            .iter()
            .filter(|(peer, it)| playing.contains(*peer) && it.due_command().is_some());
        let waiting: Peers = waiting.map(|(peer, _)| peer).collect();
        self.stage(queues, waiting);
        for peer in in_turn(waiting, self.last_served) {
            // One that the frame has no room for goes first on the next.
            if !self.pick_whole(&mut queues[peer]) {
                break;
            }
            self.last_served = peer;
        }
        // A frame's commands are in the order of their seats, whoever went first.
        self.whole.sort_unstable_by_key(|(seat, range)| (*seat, range.start, range.end));
    }

    /// The part of a staged command that goes before the frame.
    pub fn part(&self) -> Option<Entry<'_>> {
        let part = self.part.clone()?;
        Some(Entry::CommandPart { offset: part.start as u16, parts: [&self.masked[part], &[]] })
    }

    /// The key that unmasks the parts.
    pub fn key(&self) -> &[u8; 32] {
        &self.key
    }

    /// The staged command that the frame completes. It is the frame's first.
    pub fn completed(&self) -> Option<CommandParts<'_>> {
        self.completed.map(|seat| (seat, [&self.staged[..], &[]]))
    }

    /// The frame's other commands.
    pub fn whole(&self) -> impl Iterator<Item = CommandParts<'_>> {
        self.whole.iter().map(|(seat, range)| (*seat, [&self.bytes[range.clone()], &[]]))
    }

    fn stage(&mut self, queues: &mut Table<PeerId, InputQueue>, waiting: Peers) {
        self.part = None;
        self.completed = None;
        if self.staging.is_none() {
            let large = |peer| Some((peer, queues[peer].due_command().filter(is_large)?));
            let Some((peer, (seat, parts))) = in_turn(waiting, self.last_staged).find_map(large)
            else {
                return;
            };
            self.staged.clear();
            self.staged.extend(parts.into_iter().flatten());
            self.key = self.entropy.bytes();
            self.masked.clone_from(&self.staged);
            Entropy::new(self.key).mask(&mut self.masked);
            self.staging = Some(Staging { peer, seat, sent: 0 });
            self.last_staged = peer;
        }
        let Some(staging) = &mut self.staging else { return };
        let part = staging.sent..self.staged.len().min(staging.sent + PART_SIZE);
        staging.sent = part.end;
        if part.end == self.staged.len() {
            self.completed = Some(staging.seat);
            queues[staging.peer].handle_command_played();
            self.staging = None;
        }
        self.part = Some(part);
    }

    /// False if the frame is too full for the queue's first command.
    fn pick_whole(&mut self, queue: &mut InputQueue) -> bool {
        let used = |this: &Self| this.bytes.len() + this.whole.len() * COMMAND_HEADER_SIZE;
        let limit = FRAME_BUDGET.min(used(self) + COMMAND_BYTES_PER_FRAME);
        if queue
            .due_command()
            .is_some_and(|it| !is_large(&it) && used(self) + record_size(&it) > limit)
        {
            return false;
        }
        while let Some((seat, parts)) =
            queue.due_command().filter(|it| used(self) + record_size(it) <= limit)
        {
            let start = self.bytes.len();
            self.bytes.extend(parts.into_iter().flatten());
            self.whole.push((seat, start..self.bytes.len()));
            queue.handle_command_played();
        }
        true
    }
}

fn record_size((_, parts): &CommandParts<'_>) -> usize {
    COMMAND_HEADER_SIZE + parts[0].len() + parts[1].len()
}

fn is_large(command: &CommandParts<'_>) -> bool {
    record_size(command) > COMMAND_BYTES_PER_FRAME
}

/// The peers after `last`, and then the others.
fn in_turn(peers: Peers, last: PeerId) -> impl Iterator<Item = PeerId> {
    peers.iter().filter(move |it| *it > last).chain(peers.iter().filter(move |it| *it <= last))
}
