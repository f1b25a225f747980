//! One peer's commands, from being queued or received until their frame has passed.
//!
//! Their bytes are one stream, alike at the sender and every receiver. In a mesh a small command travels in the
//! log. A large one is sent ahead as bulk, and enters the log once everyone has it, so that no input
//! ever waits behind it and whoever holds the log holds the command.

use std::collections::VecDeque;
use std::ops::Range;

use crate::common::ids::{Frame, Seat, Seats};
use crate::common::units::MAX_COMMAND_SIZE;
use crate::format::replay::{CommandParts, MAX_COMMANDS};
use crate::format::wire::record::{COMMAND_BYTES_PER_FRAME, COMMAND_HEADER_SIZE};
use crate::format::wire::{Malformed, Reader, Writer};
use crate::net::link::Inbox;

/// In place of the frame of a command of ours that is not in the log yet.
const UNSCHEDULED: Frame = Frame::NEVER;
/// A backlog of more bytes than this is quicker to send ahead as bulk than through the log.
const LONGEST_QUEUE: u64 = 2 * COMMAND_BYTES_PER_FRAME as u64;

#[derive(Clone, Copy)]
struct Command {
    frame: Frame,
    size: u16,
    seat: Seat,
}

/// Sender and receivers have queues of the same size and free them by the same rule, so a receiver
/// that is short of room always gets it by stepping frames that it already has.
pub struct Commands {
    /// The commands' bytes. The read position is at the oldest command.
    pub bytes: Inbox,
    queue: VecDeque<Command>,
    /// The end offsets of the commands that have a frame, and of all commands.
    scheduled: u64,
    queued: u64,
    /// The end offset of the last command that has to be sent ahead.
    ahead: u64,
}

impl Commands {
    pub fn new() -> Self {
        Self {
            bytes: Inbox::for_bulk(MAX_COMMAND_SIZE),
            queue: VecDeque::with_capacity(MAX_COMMANDS),
            scheduled: 0,
            queued: 0,
            ahead: 0,
        }
    }

    pub fn clear(&mut self) {
        self.bytes.start_at(0);
        self.queue.clear();
        self.scheduled = 0;
        self.queued = 0;
        self.ahead = 0;
    }

    pub fn is_empty(&self) -> bool {
        self.queue.is_empty()
    }

    pub fn has_room_for(&self, size: usize) -> bool {
        self.queue.len() < MAX_COMMANDS && self.queued + size as u64 <= self.bytes.limit()
    }

    /// Adds one of ours, for which there must be room.
    pub fn queue(&mut self, seat: Seat, command: &[u8]) {
        self.bytes.put(self.queued, command);
        self.push(Command { frame: UNSCHEDULED, size: command.len() as u16, seat });
        let is_large = COMMAND_HEADER_SIZE + command.len() > COMMAND_BYTES_PER_FRAME;
        if is_large || self.queued - self.scheduled > LONGEST_QUEUE {
            self.ahead = self.queued;
        }
    }

    /// The bytes of ours that are to be sent ahead.
    pub fn to_send_ahead(&self) -> Range<u64> {
        self.scheduled..self.ahead
    }

    /// Our first command that has no frame yet, and where its bytes end.
    pub fn first_unscheduled(&self) -> Option<(CommandParts<'_>, u64)> {
        let command = self.queue.iter().find(|command| command.frame == UNSCHEDULED)?;
        let parts = self.bytes.ring().parts(self.scheduled, command.size.into());
        Some(((command.seat, parts), self.scheduled + u64::from(command.size)))
    }

    /// Gives that command its frame.
    pub fn schedule(&mut self, frame: Frame) {
        let command =
            self.queue.iter_mut().find(|it| it.frame == UNSCHEDULED).expect("there is one");
        command.frame = frame;
        self.scheduled += u64::from(command.size);
    }

    /// Takes in the bytes of a peer's next command, for which there must be room.
    pub fn put_next(&mut self, [first, second]: [&[u8]; 2]) {
        self.bytes.put(self.queued, first);
        self.bytes.put(self.queued + first.len() as u64, second);
    }

    /// The next `size` bytes are a peer's command. False if they are not all there.
    pub fn receive(&mut self, seat: Seat, size: u16, frame: Frame) -> bool {
        let is_whole = self.queued + u64::from(size) <= self.bytes.received();
        if is_whole {
            self.push(Command { frame, size, seat });
        }
        is_whole
    }

    /// The oldest command, with its frame.
    pub fn front(&self) -> Option<(CommandParts<'_>, Frame)> {
        let (command, ring) = (self.queue.front()?, self.bytes.ring());
        let start = self.bytes.limit() - ring.capacity() as u64;
        Some(((command.seat, ring.parts(start, command.size.into())), command.frame))
    }

    pub fn pop_front(&mut self) {
        if let Some(command) = self.queue.pop_front() {
            self.bytes.skip(command.size.into());
        }
    }

    /// Takes in more bytes of a peer's next command. False if there is no room for them.
    pub fn put_part(&mut self, [first, second]: [&[u8]; 2]) -> bool {
        let fits = self.has_room_for(self.part_size() + first.len() + second.len());
        if fits {
            self.bytes.put(self.bytes.received(), first);
            self.bytes.put(self.bytes.received(), second);
        }
        fits
    }

    /// How many bytes of that command are here.
    pub fn part_size(&self) -> usize {
        (self.bytes.received() - self.queued) as usize
    }

    /// Forgets the commands of earlier frames.
    pub fn release_before(&mut self, frame: Frame) {
        while self.queue.front().is_some_and(|it| it.frame < frame) {
            self.pop_front();
        }
    }

    pub fn on_frame(&self, frame: Frame) -> impl Iterator<Item = CommandParts<'_>> {
        let ring = self.bytes.ring();
        let due = self.queue.iter().take_while(move |command| command.frame <= frame);
        let placed = due.scan(self.bytes.limit() - ring.capacity() as u64, |end, command| {
            let start = std::mem::replace(end, *end + u64::from(command.size));
            Some((command, start))
        });
        placed
            .filter(move |(it, _)| it.frame == frame)
            .map(|(it, start)| (it.seat, ring.parts(start, it.size.into())))
    }

    /// Writes the queue as a receiver would hold it: the bytes so far, and the commands that have a
    /// frame.
    pub fn write(&self, out: &mut Writer<'_>) {
        self.bytes.write(out);
        out.u8(self.with_frames().count() as u8);
        for command in self.with_frames() {
            out.u32(command.frame.0);
            out.u16(command.size);
            out.id(command.seat);
        }
    }

    pub fn written_size(&self) -> usize {
        self.bytes.written_size() + 1 + 7 * self.with_frames().count()
    }

    /// `seats` are those that may have sent them.
    pub fn read(from: &mut Reader<'_>, seats: Seats) -> Result<Self, Malformed> {
        let mut commands = Self::new();
        commands.queued = commands.bytes.read(from)?;
        for _ in 0..from.u8()? {
            let frame = Frame(from.u32()?);
            let size = from.u16()?;
            let seat = from.id()?;
            if !(seats.contains(seat)
                && commands.has_room_for(size.into())
                && commands.receive(seat, size, frame))
            {
                return Err(Malformed);
            }
        }
        Ok(commands)
    }

    fn with_frames(&self) -> impl Iterator<Item = &Command> {
        self.queue.iter().filter(|command| command.frame != UNSCHEDULED)
    }

    fn push(&mut self, command: Command) {
        self.queued += u64::from(command.size);
        self.queue.push_back(command);
    }
}
