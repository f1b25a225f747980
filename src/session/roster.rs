//! Who is in the lobby. There the host decides, and tells the guests of each other.

use super::outsider::{Outsider, Role};
use super::{Core, Peer, Phase};
use crate::error::Error;
use crate::event::{EndReason, Event};
use crate::link::Route;
use crate::units::{HOST, MAX_PLAYERS, PeerId, Seats, Time};
use crate::wire::Malformed;
use crate::wire::control::{Control, Member};

impl Core {
    pub(super) fn check_host(&self) -> Result<(), Error> {
        let only_host = Error::state("only the host, the peer with seat 0, can do that");
        if self.local.contains(HOST) { Ok(()) } else { Err(only_host) }
    }

    pub fn allow_empty_seats(&mut self, now: Time) -> Result<(), Error> {
        self.check_host()?;
        self.empty_seats_allowed = true;
        self.update_lobby(now);
        Ok(())
    }

    /// Ours, and those of every peer that we are connected to.
    pub(super) fn seats_known(&self) -> Seats {
        self.peers.iter().fold(self.local, |seats, peer| seats | peer.seats)
    }

    /// Once nobody needs anything more of the last match, the lobby's rules hold again.
    pub(super) fn settle_if_done(&mut self, now: Time) {
        let number = self.status.match_number;
        let done = |peer: &Peer| peer.status.match_number == number && !peer.status.playing;
        if self.settled || !self.status.playing && self.live_peers().all(done) {
            self.settle(now);
        }
    }

    /// Removes the peers that are gone, which moves all but the host's place among them.
    pub(super) fn settle(&mut self, now: Time) {
        if !std::mem::replace(&mut self.settled, true) && self.current.audit.active {
            self.compare_checksums();
        }
        self.connector.admitting = true;
        while let Some(index) = self.peers.iter().position(|peer| !peer.is_live()) {
            let peer = &self.peers[index];
            let alone = self.peers.len() == 1 && self.connector.open_seats.is_empty();
            if peer.id() == HOST || alone && self.id() == HOST {
                let (reason, about) = peer.parting_reason();
                return self.end(now, reason, about, None);
            }
            self.remove_peer(now, index);
        }
    }

    fn remove_peer(&mut self, now: Time, index: usize) {
        let peer = self.peers.remove(index);
        let (id, reason) = (peer.id(), peer.gone.unwrap_or(EndReason::Left));
        if !peer.cut {
            self.events.push(Event::PeerLeft { peer: id, reason, frame: 0 });
        }
        self.connector.free_seats(peer.seats);
        self.departures[id as usize] = reason;
        for other in self.peers.iter_mut().filter(|other| other.introduced.contains(id)) {
            other.introduced = other.introduced.without(Seats::one(id));
            other.owed_departures |= Seats::one(id);
        }
        if peer.mailbox.has_unread() && self.last_mail.len() < MAX_PLAYERS as usize {
            self.last_mail.push((id, peer.mailbox));
        }
        self.add_outsider(now, Outsider::new(peer.link, Role::parting(now)));
        self.agree_on_delay();
    }

    /// On the host: a guest may have frozen another at the end of the last match, after we had
    /// stopped hearing votes. The two can never play together, so the one that more lack goes.
    pub(super) fn drop_if_disowned(&mut self, now: Time) {
        let played = || self.live_peers().filter(|peer| peer.in_match);
        let lacking = |seats| played().filter(|it| !it.status.seats_known.covers(seats)).count();
        let worst = played().map(|peer| (lacking(peer.seats), peer.id())).max();
        let is_worst = |peer: &Peer| worst.is_some_and(|(count, id)| count > 0 && id == peer.id());
        if let Some(index) = self.peers.iter().position(is_worst) {
            self.lose_peer(now, index, EndReason::TimedOut);
        }
    }

    /// On the host: tells each guest who has gone and who has come, as far as there is room.
    pub(super) fn introduce_guests(&mut self, now: Time) {
        for to in 0..self.peers.len() {
            let guest = &mut self.peers[to];
            for id in guest.owed_departures.iter() {
                if guest.link.send_control(now, &Control::Gone(id, self.departures[id as usize])) {
                    guest.owed_departures = guest.owed_departures.without(Seats::one(id));
                }
            }
            for of in 0..self.peers.len() {
                let Ok([guest, other]) = self.peers.get_disjoint_mut([to, of]) else { continue };
                let route = Some(other.link.route).filter(|_| self.config.share_addresses);
                let member = Member { seats: other.seats, token: other.token, route };
                if guest.owed_departures.is_empty()
                    && !guest.introduced.contains(other.id())
                    && guest.link.send_control(now, &Control::Member(member))
                {
                    guest.introduced |= Seats::one(other.id());
                }
            }
        }
    }

    /// The host speaks of the lobby only when every peer is done with the last match.
    pub(super) fn heed_host(&mut self, now: Time, from: usize) -> Result<bool, Malformed> {
        if self.peers[from].id() != HOST || self.phase == Phase::Running {
            return Err(Malformed);
        }
        if !self.is_over() {
            self.settle(now);
        }
        Ok(!self.is_over())
    }

    pub(super) fn handle_member(&mut self, now: Time, member: Member) -> Result<(), Malformed> {
        let free = Seats::first(self.config.player_count).without(self.seats_known());
        if member.seats.is_empty() || !free.covers(member.seats) {
            return Err(Malformed);
        }
        self.connector.expect(member);
        if self.id() < member.seats.lowest() {
            self.connector.dial(member.seats, vec![Route::Via(member.seats.lowest())]);
        }
        self.timers.due = self.timers.due.min(now);
        Ok(())
    }

    pub(super) fn handle_gone(&mut self, now: Time, id: PeerId, reason: EndReason) {
        self.connector.forget(id);
        if let Some(index) = self.peers.iter().position(|peer| peer.id() == id && id != HOST) {
            self.peers[index].gone = Some(reason);
            self.remove_peer(now, index);
        }
    }
}
