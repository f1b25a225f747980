//! What is left in between when seats change hands in a match.

use super::commands::Commands;
use crate::common::ids::{Frame, PeerId, Peers, Seats, SmallId};
use crate::common::units::RING_FRAMES;
use crate::format::wire::record::JoinerId;
use crate::format::wire::roster::Member;
use crate::format::wire::{Malformed, Reader};

#[derive(Default)]
pub struct SeatChanges {
    /// Those whose logs are read, but whose seats no order has filled yet.
    joiners: Vec<Member>,
    /// The commands of logs that have been replaced, until their frames have passed.
    legacies: Vec<(PeerId, Commands)>,
}

impl SeatChanges {
    pub fn expect(&mut self, joiner: Member) {
        self.joiners.retain(|old| !old.seats.overlaps(joiner.seats));
        self.joiners.push(joiner);
    }

    pub fn joiner(&self, peer: PeerId) -> Option<&Member> {
        self.joiners.iter().find(|it| it.id() == peer)
    }

    pub fn awaits(&self, joiner_id: JoinerId) -> bool {
        self.joiners.iter().any(|it| JoinerId::of(it) == joiner_id)
    }

    /// `None` if it has been seated or replaced.
    pub fn seat(&mut self, joiner_id: JoinerId) -> Option<Member> {
        let at = self.joiners.iter().position(|it| JoinerId::of(it) == joiner_id)?;
        Some(self.joiners.remove(at))
    }

    pub fn bequeath(&mut self, from: PeerId, commands: Commands) {
        self.legacies.extend((!commands.is_empty()).then_some((from, commands)));
    }

    pub fn has_legacies(&self) -> bool {
        !self.legacies.is_empty()
    }

    pub fn testators(&self) -> Peers {
        self.legacies.iter().map(|(peer, _)| *peer).collect()
    }

    /// A log begins after the last frame of the one before, so at most one has commands on a frame.
    pub fn legacy_on(&self, peer: PeerId, frame: Frame) -> Option<&Commands> {
        let mut own = self.legacies.iter().filter(|(from, _)| *from == peer).map(|(_, it)| it);
        own.find(|commands| commands.on_frame(frame).next().is_some())
    }

    pub fn release_before(&mut self, frame: Frame) {
        self.legacies.retain_mut(|(_, commands)| {
            commands.release_before(frame);
            !commands.is_empty()
        });
    }

    pub fn write(&self, out: &mut Vec<u8>) {
        out.push(self.joiners.len() as u8);
        self.joiners.iter().for_each(|joiner| out.extend(joiner.bytes()));
        out.extend((self.legacies.len() as u16).to_le_bytes());
        for (peer, commands) in &self.legacies {
            out.push(peer.index() as u8);
            commands.write(out);
        }
    }

    /// `all` are the match's seats.
    pub fn read(from: &mut Reader<'_>, all: Seats) -> Result<Self, Malformed> {
        let mut seat_changes = Self::default();
        for _ in 0..from.u8()? {
            seat_changes.expect(
                Some(Member::read(from)?).filter(|it| all.covers(it.seats)).ok_or(Malformed)?,
            );
        }
        // Each takes 16 KB, and there is at most one to a frame of the gate.
        for _ in 0..u32::from(from.u16()?).min(RING_FRAMES) {
            seat_changes.bequeath(from.id()?, Commands::read(from, all)?);
        }
        Ok(seat_changes)
    }
}
