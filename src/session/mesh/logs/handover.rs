//! The state of a running match, which the leader sends so that a joiner can read the logs itself.

use super::own_log::OwnLog;
use super::peer_log::LogState;
use super::peer_logs::PeerLogs;
use super::pending_orders::PendingOrders;
use super::seat_changes::SeatChanges;
use crate::api::rules::Rules;
use crate::common::ids::{Frame, Peers, Seats};
use crate::format::replay::Opening;
use crate::format::wire::{Malformed, Reader, Writer};
use crate::lockstep::input::Gate;
use crate::lockstep::timeline::Timeline;

pub struct OutgoingHandover<'a> {
    pub timeline: &'a Timeline,
    pub pending_orders: &'a PendingOrders,
    pub seat_changes: &'a SeatChanges,
    pub own: &'a OwnLog,
    pub logs: &'a PeerLogs,
}

impl OutgoingHandover<'_> {
    pub fn append_to(&self, bytes: &mut Vec<u8>) {
        let start = bytes.len();
        let size = self.timeline.written_size()
            + self.pending_orders.written_size()
            + self.seat_changes.written_size()
            + self.logs.written_size(self.own);
        bytes.resize(start + size, 0);
        let out = &mut Writer::new(&mut bytes[start..]);
        self.timeline.write(out);
        self.pending_orders.write(out);
        self.seat_changes.write(out);
        self.logs.write(self.own, out);
        assert_eq!(out.room(), 0, "each part writes the size that it gives");
    }
}

pub struct IncomingHandover {
    pub timeline: Timeline,
    pub pending_orders: PendingOrders,
    pub seat_changes: SeatChanges,
    pub logs: PeerLogs,
    /// Where the joiner's own log begins: after the last input that its seats have had.
    pub first_own_frame: Frame,
}

impl IncomingHandover {
    /// For the joiner with the seats `own`. `shape` gives the match's seats and input size.
    pub fn read(
        from: &mut Reader<'_>,
        (opening, rules): (Opening, Rules),
        shape: &Gate,
        own: Seats,
    ) -> Result<Self, Malformed> {
        let player_count = shape.seats().len() as u32;
        let mut timeline = Timeline::new(player_count, shape.input_size());
        timeline.read(opening, from)?;
        let mut pending_orders = PendingOrders::new(rules, player_count);
        pending_orders.read(from)?;
        let seat_changes = SeatChanges::read(from, shape.seats())?;
        let logs = PeerLogs::read(from, shape, own)?;

        let gate = &mut timeline.gate;
        let first_own_frame =
            own.iter().map(|seat| gate.frontier(seat) + 1).fold(gate.next(), Frame::max);
        if !gate.pad(own, first_own_frame) {
            return Err(Malformed);
        }
        Ok(Self { timeline, pending_orders, seat_changes, logs, first_own_frame })
    }

    /// The peers that are seated and still playing, and so are expected to give checksums.
    pub fn playing_peers(&self) -> Peers {
        let growing = self.logs.peers_where(|state| state == LogState::Growing);
        growing.iter().filter(|peer| self.seat_changes.joiner(*peer).is_none()).collect()
    }
}
