//! Commands, from being queued or received until their frame has passed.

use std::collections::VecDeque;

use crate::ids::{Frame, Seat};
use crate::link::Ring;
use crate::units::MAX_COMMAND_SIZE;

pub const MAX_COMMANDS: usize = 64;
/// In place of the frame of a command of ours that is not wholly in the log yet.
const UNSCHEDULED: Frame = Frame::NEVER;

#[derive(Clone, Copy)]
struct Command {
    frame: Frame,
    size: u16,
    seat: Seat,
}

/// A command's sender, and its bytes in two parts.
pub type Parts<'a> = (Seat, [&'a [u8]; 2]);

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
    pub fn close(&mut self, seat: Seat, frame: Option<Frame>) {
        let size = (self.bytes.len() - self.whole) as u16;
        self.whole = self.bytes.len();
        self.queue.push_back(Command { frame: frame.unwrap_or(UNSCHEDULED), size, seat });
    }

    fn placed(&self) -> impl Iterator<Item = (u64, &Command)> + Clone {
        self.queue.iter().scan(self.oldest, |end, command| {
            *end += u64::from(command.size);
            Some((*end - u64::from(command.size), command))
        })
    }

    /// Up to `room` more bytes of our first unscheduled command, and its sender if they complete
    /// it, in which case it is scheduled for `frame`.
    pub fn take_part(&mut self, room: usize, frame: Frame) -> Option<([&[u8]; 2], Option<Seat>)> {
        let (index, (start, command)) =
            self.placed().enumerate().find(|(_, (_, c))| c.frame == UNSCHEDULED)?;
        let (left, seat) =
            ((start + u64::from(command.size) - self.written) as usize, command.seat);
        let (from, size) = (self.written, left.min(room));
        self.written += size as u64;
        if size == left {
            self.queue[index].frame = frame;
        }
        Some((self.bytes.parts(from, size), (size == left).then_some(seat)))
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

    pub fn on_frame(&self, frame: Frame) -> impl Iterator<Item = Parts<'_>> + Clone {
        let due = self.placed().take_while(move |(_, command)| command.frame == frame);
        due.map(|(start, command)| (command.seat, self.bytes.parts(start, command.size.into())))
    }
}
