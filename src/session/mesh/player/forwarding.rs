//! Datagrams between guests that have no direct path, and the rejoin of the host that forwards them.

use super::Player;
use crate::api::event::Ending;
use crate::common::ids::PeerId;
use crate::common::units::Time;
use crate::format::wire::Malformed;
use crate::format::wire::control::{ControlMessage, MAX_CONTROL_SIZE};
use crate::format::wire::payload::OutOfBand;
use crate::format::wire::roster::Member;
use crate::net::endpoint::LinkId;
use crate::net::link::MAX_FORWARDED_SIZE;
use crate::session::stream::silence_timeout;

impl Player {
    /// A guest asks us to pass a datagram on to another.
    pub(super) fn forward(
        &mut self,
        now: Time,
        link: LinkId,
        to: PeerId,
        datagram: &[u8],
    ) -> Result<(), Malformed> {
        let member = self.members.live().find(|(_, live)| *live == link).map(|(peer, _)| peer);
        let Some(from) = member.or(self.rejoin_links.owner(link).map(|it| it.id())) else {
            return Ok(());
        };
        let view = self.roster.view();
        // A new leader may forward to us before we know that it leads.
        let may_come = self.is_host() || view.rules.migrate_host() || view.epoch == 0;
        if !may_come || datagram.len() > MAX_FORWARDED_SIZE {
            return Err(Malformed);
        }
        let forwards = self.is_host() || self.is_rejoining_forwarder();
        if let Some(to) = self.members.link(to).or(self.rejoin_links.link(to)).filter(|_| forwards)
        {
            self.members.handle_forwarded(now);
            self.common.endpoint.send_out_of_band(
                now,
                to,
                &OutOfBand::Forward { peer: from, datagram },
            );
        }
        Ok(())
    }

    /// Whether we forward on the strength of our ticket. Our first view says if we still host.
    pub(super) fn is_rejoining_forwarder(&self) -> bool {
        self.roster.view().epoch == 0 && !self.rejoin_links.is_empty()
    }

    /// Guests that have no direct path talk through this member from now on.
    pub(super) fn forward_through(&mut self, host: PeerId) {
        if let Some(link) = self.members.link(host) {
            self.members.set_forwarder(host);
            self.common.endpoint.set_forwarder(Some(link));
        }
    }

    /// The link that carried our forwarded paths is gone. They stay if its host is rejoining.
    pub(super) fn lose_forwarder(&mut self, now: Time) {
        let queued = self.joins.as_ref().and_then(|joins| joins.queued_forwarder());
        if self.roster.awaits_forwarder() {
            self.common.endpoint.set_forwarder(queued);
        } else {
            self.members.end_forwarding(now);
            self.common.endpoint.close_forwarded_paths(now);
        }
    }

    /// Our host's new session has connected with its ticket.
    pub(super) fn handle_forwarder_back(&mut self, now: Time, link: LinkId) {
        self.common.endpoint.set_forwarder(Some(link));
        // The guests' silence was the host's, and it needs time to reach them all.
        for (_, link) in self.members.live() {
            let link = self.common.endpoint.link_mut(link);
            if link.route().is_some_and(|route| route.is_forwarded()) {
                link.discount_local_pause(now, now - link.last_heard());
            }
        }
    }

    /// We forwarded before we crashed, and a member has taken our ticket. The others have yet to.
    pub(super) fn add_rejoin_link(&mut self, now: Time, member: Member, link: LinkId) {
        if let Some(replaced) = self.rejoin_links.add(member, link) {
            self.common.endpoint.retire(now, replaced);
        }
        self.redial_host(now);
    }

    /// Waits for any of those members to say which of them leads. Its later messages stay unread.
    pub(super) fn read_rejoin_link(
        &mut self,
        now: Time,
        from: Member,
        link: LinkId,
    ) -> Result<(), Malformed> {
        let Some(seats) = self.rejoin.as_ref().map(|rejoin| rejoin.claim().seats) else {
            return Ok(());
        };
        match self.common.endpoint.link_mut(link).next_control(&mut [0; MAX_CONTROL_SIZE])? {
            Some(ControlMessage::Listed(leader)) => {
                let leader = self.rejoin_links.member(leader).ok_or(Malformed)?;
                self.enter_roster(now, leader, seats);
            }
            Some(ControlMessage::Expel(reason)) => {
                self.rejoin_links.take(&from);
                self.common.endpoint.retire(now, link);
                if self.rejoin_links.is_empty() {
                    self.end(now, Ending { reason, peer: seats.holder() }, None);
                }
            }
            Some(_) => return Err(Malformed),
            None => {}
        }
        Ok(())
    }

    /// Whether we still dial with our ticket, though a member that we hear has taken it.
    pub(super) fn is_waiting_to_be_listed(&self, now: Time) -> bool {
        if self.rejoin.is_none() {
            return false;
        }
        let timeout = silence_timeout(&self.common.config);
        self.rejoin_links
            .iter()
            .any(|(_, link)| now - self.common.endpoint.link(link).last_heard() < timeout)
    }
}
