//! The other peers' logs, and which of them belong to the open match.

use std::ops::{Index, IndexMut};

use super::own_log::OwnLog;
use super::peer_log::{LogState, PeerLog};
use crate::common::ids::{Frame, PeerId, Peers, Seats};
use crate::common::table::Table;
use crate::format::wire::roster::Member;
use crate::format::wire::{Malformed, Reader, Writer};
use crate::lockstep::commands::Commands;
use crate::lockstep::input::Gate;
use crate::net::link::Inbox;

pub struct PeerLogs {
    /// Memory is reserved for every member, so this also has some that are not in `peers`.
    logs: Table<PeerId, PeerLog>,
    /// The peers whose logs belong to the open match.
    peers: Peers,
    input_size: usize,
}

impl PeerLogs {
    pub fn new(input_size: usize) -> Self {
        Self { logs: Table::new(), peers: Peers::NONE, input_size }
    }

    pub fn peers(&self) -> Peers {
        self.peers
    }

    pub fn get(&self, peer: PeerId) -> Option<&PeerLog> {
        self.logs.get(peer)
    }

    pub fn get_mut(&mut self, peer: PeerId) -> Option<&mut PeerLog> {
        self.logs.get_mut(peer)
    }

    /// Every log that is reserved, in the open match or not.
    pub fn all(&self) -> impl Iterator<Item = &PeerLog> {
        self.logs.values()
    }

    pub fn in_match(&self) -> impl Iterator<Item = &PeerLog> {
        self.peers.iter().map(|peer| &self.logs[peer])
    }

    pub fn peers_where(&self, test: impl Fn(LogState) -> bool) -> Peers {
        self.peers.iter().filter(|peer| test(self.logs[*peer].state)).collect()
    }

    /// `None` unless the log is in the open match and has not been cut.
    pub fn inbox(&self, peer: PeerId) -> Option<&Inbox> {
        let log = self.logs.get(peer)?;
        (self.peers.contains(peer) && log.state < LogState::Cut).then_some(&log.inbox)
    }

    /// Allocates a peer's log, in place of any that had its seats.
    pub fn reserve(&mut self, peer: PeerId, seats: Seats) {
        self.logs.retain(|_, log| !log.seats().overlaps(seats));
        self.logs.insert(peer, PeerLog::new(peer, seats, self.input_size));
    }

    pub fn start(&mut self, peers: Peers) {
        debug_assert!(peers.iter().all(|peer| self.get(peer).is_some()), "logs are reserved first");
        for log in self.logs.values_mut() {
            log.start();
        }
        self.peers = peers;
    }

    pub fn close(&mut self) {
        self.peers = Peers::NONE;
    }

    pub fn release_commands_before(&mut self, frame: Frame) {
        for log in self.logs.values_mut() {
            log.commands.release_before(frame);
        }
    }

    /// Adds a joiner's log in place of those that had its seats, and returns their commands. If
    /// the match was waiting for those seats, it now waits for the joiner.
    #[must_use]
    pub fn admit(&mut self, joiner: &Member) -> Vec<(PeerId, Commands)> {
        let mut replaced = Vec::new();
        let mut held = false;
        for old in self.peers.iter() {
            if self.logs[old].seats().overlaps(joiner.seats)
                && let Some(log) = self.logs.remove(old)
            {
                held |= log.held;
                replaced.push((old, log.commands));
                self.peers.remove(old);
            }
        }
        let peer = joiner.id();
        self.reserve(peer, joiner.seats);
        self.logs[peer].held = held;
        self.logs[peer].awaits_entry = true;
        self.peers.insert(peer);
        replaced
    }

    /// Takes the logs of a handover as those of the open match.
    pub fn resume(&mut self, mut handed_over: Self) {
        self.peers = handed_over.peers;
        for peer in self.peers.iter() {
            let log = handed_over.logs.remove(peer).expect("every peer of a match has a log");
            self.logs.insert(peer, log);
        }
    }

    /// Writes the logs of the open match. Ours goes first, since to a joiner it is one more peer's.
    pub fn write(&self, own: &OwnLog, out: &mut Writer<'_>) {
        out.u8(self.peers.len() as u8 + 1);
        own.write_as_read(out);
        for log in self.in_match() {
            log.write(out);
        }
    }

    pub fn written_size(&self, own: &OwnLog) -> usize {
        1 + own.written_size() + self.in_match().map(PeerLog::written_size).sum::<usize>()
    }

    /// Skips the logs of the seats `own`, which the reader is taking.
    pub fn read(from: &mut Reader<'_>, gate: &Gate, own: Seats) -> Result<Self, Malformed> {
        let mut logs = Self::new(gate.input_size());
        for _ in 0..from.u8()? {
            let log = PeerLog::read(from, gate.seats(), gate.input_size())?;
            if !log.seats().overlaps(own) {
                logs.peers.insert(log.id());
                logs.logs.insert(log.id(), log);
            }
        }
        Ok(logs)
    }
}

impl Index<PeerId> for PeerLogs {
    type Output = PeerLog;

    fn index(&self, peer: PeerId) -> &PeerLog {
        &self.logs[peer]
    }
}

impl IndexMut<PeerId> for PeerLogs {
    fn index_mut(&mut self, peer: PeerId) -> &mut PeerLog {
        &mut self.logs[peer]
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::common::ids::peer;
    use crate::session::mesh::roster::tests::member;

    fn started() -> PeerLogs {
        let mut logs = PeerLogs::new(1);
        for index in [1, 2] {
            logs.reserve(peer(index), member(index).seats);
        }
        logs.start(Peers::one(peer(1)));
        logs
    }

    #[test]
    fn only_an_uncut_log_of_the_open_match_takes_data() {
        let mut logs = started();
        assert!(logs.inbox(peer(1)).is_some() && logs.inbox(peer(2)).is_none());
        logs[peer(1)].state = LogState::Cut;
        assert!(logs.inbox(peer(1)).is_none());
    }

    #[test]
    fn a_joiner_replaces_the_log_of_its_seats_and_inherits_the_wait_for_them() {
        let mut logs = started();
        logs[peer(1)].state = LogState::Ended;
        logs[peer(1)].held = true;
        let replaced = logs.admit(&member(1));
        assert!(replaced.iter().map(|(peer, _)| *peer).eq([peer(1)]));
        let log = &logs[peer(1)];
        assert!(log.state == LogState::Growing && log.held && log.awaits_entry);
    }
}
