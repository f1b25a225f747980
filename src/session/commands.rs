//! Commands, from being queued or received until their frame has passed.

use std::collections::VecDeque;

use super::{Core, Phase, Received, Sent};
use crate::config::within;
use crate::error::Error;
use crate::link::Ring;
use crate::units::{Frame, MAX_COMMAND_SIZE, Player, Seats};

const MAX_COMMANDS: usize = 64;
/// In place of the frame of a command of ours that is not wholly in the log yet.
const UNSCHEDULED: Frame = Frame::MAX;

#[derive(Clone, Copy)]
struct Command {
    frame: Frame,
    size: u16,
    player: u8,
}

/// Sender and receivers have queues of one size and free them by one rule, so a receiver that is
/// short of room is sure to get it by stepping frames that it already has.
pub struct Commands {
    bytes: Ring,
    /// Where the oldest command starts, and where the whole ones end.
    oldest: u64,
    whole: u64,
    queue: VecDeque<Command>,
    /// How much of ours has gone into the log.
    written: u64,
}

impl Commands {
    pub fn new() -> Self {
        let queue = VecDeque::with_capacity(MAX_COMMANDS);
        Self { bytes: Ring::new(MAX_COMMAND_SIZE), oldest: 0, whole: 0, queue, written: 0 }
    }

    pub fn clear(&mut self) {
        self.bytes.clear();
        self.queue.clear();
        (self.oldest, self.whole, self.written) = (0, 0, 0);
    }

    pub fn is_empty(&self) -> bool {
        self.queue.is_empty()
    }

    pub fn has_room_for(&self, size: usize) -> bool {
        self.queue.len() < MAX_COMMANDS && size <= self.bytes.room(self.oldest)
    }

    pub fn extend(&mut self, bytes: &[u8]) {
        self.bytes.extend(bytes);
    }

    /// The bytes since the last command make one.
    pub fn close(&mut self, player: Player, frame: Option<Frame>) {
        let size = (self.bytes.len() - self.whole) as u16;
        self.whole = self.bytes.len();
        self.queue.push_back(Command {
            frame: frame.unwrap_or(UNSCHEDULED),
            size,
            player: player as u8,
        });
    }

    fn placed(&self) -> impl Iterator<Item = (u64, &Command)> {
        self.queue.iter().scan(self.oldest, |end, command| {
            *end += u64::from(command.size);
            Some((*end - u64::from(command.size), command))
        })
    }

    /// Up to `room` more bytes of our first unscheduled command, and its sender if they complete
    /// it, in which case it is scheduled for `frame`.
    pub fn take_part(&mut self, room: usize, frame: Frame) -> Option<([&[u8]; 2], Option<Player>)> {
        let (index, (start, command)) =
            self.placed().enumerate().find(|(_, (_, c))| c.frame == UNSCHEDULED)?;
        let (left, player) =
            ((start + u64::from(command.size) - self.written) as usize, command.player);
        let (from, size) = (self.written, left.min(room));
        self.written += size as u64;
        if size == left {
            self.queue[index].frame = frame;
        }
        Some((self.bytes.parts(from, size), (size == left).then_some(player.into())))
    }

    /// Forgets the commands of earlier frames.
    pub fn release_before(&mut self, frame: Frame) {
        while let Some(command) =
            self.queue.front().copied().filter(|command| command.frame < frame)
        {
            self.oldest += u64::from(command.size);
            self.queue.pop_front();
        }
    }

    pub fn on_frame(&self, frame: Frame) -> impl Iterator<Item = (Player, [&[u8]; 2])> {
        let due = self.placed().take_while(move |(_, command)| command.frame == frame);
        due.map(|(start, command)| {
            (command.player.into(), self.bytes.parts(start, command.size.into()))
        })
    }
}

impl Core {
    pub fn send_command(&mut self, player: Player, command: &[u8]) -> Result<Sent, Error> {
        within("a command's size", command.len() as f64, 0, MAX_COMMAND_SIZE as u32)?;
        if !self.local.contains(player) && !self.local.is_empty() {
            return self.call_for_other_seat(player).map(|()| Sent::NotReady);
        }
        Ok(match self.phase {
            Phase::Over { .. } => Sent::Ended,
            _ if self.viewer.is_some() => Sent::Ignored,
            Phase::Running if !self.log.commands.has_room_for(command.len()) => Sent::Full,
            Phase::Running => {
                self.log.commands.extend(command);
                self.log.commands.close(player, None);
                self.current.has_commands = true;
                Sent::Queued
            }
            _ => Sent::NotReady,
        })
    }

    /// The commands of the frame just stepped, in the order of their peers' ids.
    pub(super) fn commands_of(&self, frame: Frame) -> impl Iterator<Item = (Player, [&[u8]; 2])> {
        let ids = if self.current.has_commands { self.gate.seated_at_start() } else { Seats::NONE };
        let queues =
            ids.iter().filter_map(|id| match self.peers.iter().find(|peer| peer.id() == id) {
                Some(peer) => Some(&peer.commands),
                None => (id == self.id()).then_some(&self.log.commands),
            });
        let viewed = self.viewer.iter().flat_map(|viewer| viewer.commands());
        queues.flat_map(move |queue| queue.on_frame(frame)).chain(viewed)
    }

    pub fn frame_command(&self, index: u32, out: &mut [u8]) -> Result<Option<Received>, Error> {
        let command = self.commands_of(self.stepped_frame()?).nth(index as usize);
        command.map(|(from, parts)| Received::copy(from, parts, out)).transpose()
    }
}
