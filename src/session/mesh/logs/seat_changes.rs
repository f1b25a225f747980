//! Joins in progress: the joiners that are not seated yet, and what the logs that they replace
//! leave behind.

use super::peer_log::LogState;
use super::peer_logs::PeerLogs;
use super::pending_orders::PendingOrders;
use crate::common::ids::{Frame, PeerId, Peers, Seats};
use crate::common::units::RING_FRAMES;
use crate::format::wire::record::{FrameOrder, JoinerId};
use crate::format::wire::roster::Member;
use crate::format::wire::{Malformed, Reader, Writer};
use crate::lockstep::commands::Commands;
use crate::lockstep::input::Gate;

#[derive(Default)]
pub struct SeatChanges {
    /// Joiners whose logs are being read, but whose seats no order has filled yet.
    joiners: Vec<Member>,
    /// The commands of logs that have been replaced, until their frames have passed.
    leftovers: Vec<(PeerId, Commands)>,
}

impl SeatChanges {
    /// Whether the previous holders of these seats have no order or input outstanding, so that a
    /// joiner's log can replace theirs.
    pub fn may_admit(&self, seats: Seats, logs: &PeerLogs, gate: &Gate) -> bool {
        logs.in_match().filter(|log| log.seats().overlaps(seats)).all(|log| {
            let was_seated = self.joiner(log.id()).is_none();
            log.state == LogState::Ended
                && (was_seated || gate.frontier(log.id().lowest_seat()) <= gate.next())
        })
    }

    /// Adds a joiner, in place of any earlier one for its seats.
    pub fn add_joiner(&mut self, joiner: Member) {
        assert!(!joiner.seats.is_empty(), "a joiner has a seat");
        self.joiners.retain(|old| !old.seats.overlaps(joiner.seats));
        self.joiners.push(joiner);
    }

    pub fn joiner(&self, peer: PeerId) -> Option<&Member> {
        self.joiners.iter().find(|it| it.id() == peer)
    }

    /// The order that would fill this peer's seats, if it is a joiner.
    pub fn seat_order(&self, peer: PeerId) -> Option<FrameOrder> {
        self.joiner(peer).map(|joiner| FrameOrder::Seat(JoinerId::of(joiner)))
    }

    /// The frames on which a pending order will seat one of the joiners.
    pub fn seating_frames(&self, orders: &PendingOrders) -> impl Iterator<Item = Frame> {
        let seats_one =
            |order| self.joiners.iter().any(|it| order == FrameOrder::Seat(JoinerId::of(it)));
        orders.iter().filter(move |it| seats_one(it.order)).map(|it| it.frame)
    }

    /// Removes and returns the joiner, unless it has been seated or replaced already.
    pub fn seat(&mut self, joiner_id: JoinerId) -> Option<Member> {
        let at = self.joiners.iter().position(|it| JoinerId::of(it) == joiner_id)?;
        Some(self.joiners.remove(at))
    }

    /// Keeps the commands of a log that has been replaced.
    pub fn keep_leftovers(&mut self, from: PeerId, commands: Commands) {
        if !commands.is_empty() {
            self.leftovers.push((from, commands));
        }
    }

    pub fn has_leftovers(&self) -> bool {
        !self.leftovers.is_empty()
    }

    pub fn peers_with_leftovers(&self) -> Peers {
        self.leftovers.iter().map(|(peer, _)| *peer).collect()
    }

    /// A log begins after the last frame of the one before, so at most one has commands on a frame.
    pub fn leftovers_on(&self, peer: PeerId, frame: Frame) -> Option<&Commands> {
        let mut queues = self.leftovers.iter().filter(|(from, _)| *from == peer).map(|(_, it)| it);
        queues.find(|commands| commands.on_frame(frame).next().is_some())
    }

    pub fn release_before(&mut self, frame: Frame) {
        self.leftovers.retain_mut(|(_, commands)| {
            commands.release_before(frame);
            !commands.is_empty()
        });
    }

    pub fn write(&self, out: &mut Writer<'_>) {
        out.u8(self.joiners.len() as u8);
        for joiner in &self.joiners {
            out.bytes(&joiner.bytes());
        }
        out.u16(self.leftovers.len() as u16);
        for (peer, commands) in &self.leftovers {
            out.id(*peer);
            commands.write(out);
        }
    }

    pub fn written_size(&self) -> usize {
        let joiners = self.joiners.iter().map(|joiner| joiner.bytes().len());
        let leftovers = self.leftovers.iter().map(|(_, commands)| 1 + commands.written_size());
        3 + joiners.chain(leftovers).sum::<usize>()
    }

    /// `all` are the match's seats.
    pub fn read(from: &mut Reader<'_>, all: Seats) -> Result<Self, Malformed> {
        let mut changes = Self::default();
        for _ in 0..from.u8()? {
            let joiner = Member::read(from)?;
            if !all.covers(joiner.seats) {
                return Err(Malformed);
            }
            changes.add_joiner(joiner);
        }
        // Each takes 16 KB, so bound them: at most one log is replaced per frame in the gate.
        for _ in 0..u32::from(from.u16()?).min(RING_FRAMES) {
            changes.keep_leftovers(from.id()?, Commands::read(from, all)?);
        }
        Ok(changes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::common::ids::{peer, seat};
    use crate::session::mesh::roster::tests::member;

    #[test]
    fn only_the_latest_joiner_for_a_seat_is_seated_and_only_once() {
        let mut changes = SeatChanges::default();
        let (first, second) = (member(1), Member { token: 99, ..member(1) });
        changes.add_joiner(first);
        changes.add_joiner(second);
        let seated = [first, second, second].map(|it| changes.seat(JoinerId::of(&it)));
        assert_eq!(seated, [None, Some(second), None]);
    }

    #[test]
    fn a_replaced_logs_commands_are_kept_until_their_frame_has_passed() {
        let mut commands = Commands::new();
        commands.queue(seat(1), b"go");
        commands.schedule(Frame(5));
        let mut changes = SeatChanges::default();
        changes.keep_leftovers(peer(1), commands);
        changes.release_before(Frame(5));
        assert!(changes.leftovers_on(peer(1), Frame(5)).is_some());
        changes.release_before(Frame(6));
        assert!(!changes.has_leftovers());
    }
}
