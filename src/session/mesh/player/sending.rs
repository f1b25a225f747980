//! Gives the links what the parts have for the members and the spectators.

use super::Player;
use crate::api::rules::Rule;
use crate::common::ids::PeerId;
use crate::common::units::{MAX_MESSAGE_SIZE, Time};
use crate::format::wire::Route;
use crate::format::wire::control::{ControlMessage, MAX_CONTROL_SIZE};
use crate::format::wire::handshake::SharedSettings;
use crate::format::wire::payload::{OutOfBand, Stamp};
use crate::format::wire::ticket::Ticket;
use crate::lockstep::history::History;
use crate::net::endpoint::LinkId;
use crate::net::link::{Activity, Inbox, Link, MIN_PACKED_ROOM, OutgoingStream};
use crate::session::common::Common;
use crate::session::mesh::logs::Acked;
use crate::session::mesh::roster::RosterMessage;

/// Of a fenced peer's log, to each survivor, each time that the timers run.
const BACKFILL_DATAGRAMS: usize = 8;

impl Player {
    pub fn poll_transmit(&mut self, now: Time, out: &mut [u8]) -> Option<(Route, usize)> {
        // What a slow spectator lacks may just have been overwritten.
        if self.common.output.history().is_some_and(|history| !history.keeps(0)) {
            self.serve_spectators(now);
        }
        let Common { endpoint, output, .. } = &mut self.common;
        let history = output.history().map(History::ring);
        self.runner
            .with_outgoing(now, history, |outgoing| endpoint.poll_transmit(now, outgoing, out))
    }

    /// How much of our log and of our commands every peer that may play on is known to hold.
    pub(super) fn acked(&self) -> Acked {
        let mut acked = Acked { log: self.runner.logs().log().len(), commands: u64::MAX };
        for link in self.common.endpoint.feeding(OutgoingStream::Inputs) {
            acked.log = acked.log.min(link.feed_acked());
            acked.commands = acked.commands.min(link.bulk().stream_acked());
        }
        acked
    }

    /// Puts what is new into our log, and on its way.
    pub(super) fn send_log(&mut self, now: Time) {
        if self.runner.write_log(now, self.acked()) {
            self.common.endpoint.handle_new_input(now);
        }
    }

    pub(super) fn send_commands_ahead(&mut self) {
        let (_, ahead) = self.runner.logs().command_bytes();
        if !ahead.is_empty() {
            for link in self.common.endpoint.feeding_mut(OutgoingStream::Inputs) {
                link.bulk_mut().offer_stream(ahead.clone());
            }
        }
    }

    /// Queues what the game and the members have yet to be told.
    pub(super) fn send_pending(&mut self, now: Time) {
        self.common.output.notify(self.runner.poll_delay_event());
        self.common.output.notify(self.spectators.poll_event());
        if self.roster.view().epoch > 0 {
            self.messages.handle_all_members_known();
        }
        let mut buffer = [0; MAX_MESSAGE_SIZE];
        for peer in self.members.live_peers().iter() {
            let link = self.members.link(peer).expect("it is live");
            let activity = self.activity_for(now, peer, link);
            self.common.endpoint.link_mut(link).set_activity(now, activity);
            while self.common.endpoint.link(link).control().has_room_for(MAX_CONTROL_SIZE)
                && let Some(message) = self.poll_control(now, peer, link, &mut buffer)
            {
                self.common.endpoint.link_mut(link).queue_control(now, &message);
            }
        }
        self.update_ticket(now);
    }

    fn activity_for(&self, now: Time, peer: PeerId, link: LinkId) -> Activity {
        if self.roster.in_match() && self.roster.view().entry(peer).is_some_and(|it| it.is_learner)
        {
            Activity::Measuring
        } else if self.runner.is_running() {
            if self.runner.is_stalled() { Activity::Stalled } else { Activity::Playing }
        } else if self.common.endpoint.link(link).is_measured(now) {
            Activity::Idle
        } else {
            Activity::Measuring
        }
    }

    /// The order matters. A vote may allow a start, which has to see our delay request and our
    /// messages, and an address means nothing before the view that lists its guest.
    fn poll_control<'a>(
        &mut self,
        now: Time,
        peer: PeerId,
        link: LinkId,
        buffer: &'a mut [u8; MAX_MESSAGE_SIZE],
    ) -> Option<ControlMessage<'a>> {
        let is_host = self.is_host();
        // A host that rejoins to forward gets its credentials back from the leader.
        let view = self.roster.view();
        let leads_for_now =
            self.roster.me() == Some(view.leader) && view.rejoining_forwarder().is_some();
        let credentials = (is_host || leads_for_now).then_some(&self.credentials);
        if let Some(message) =
            self.peer_updates.poll_control(peer, self.runner.delay_requests().ours(), credentials)
        {
            return Some(message);
        }
        let queued = self.common.endpoint.link(link).control().queued();
        if let Some(message) = self.messages.poll_control(peer, queued, buffer) {
            return Some(message);
        }
        match self.roster.poll_message(now, peer) {
            Some(RosterMessage::View(view)) => {
                Some(ControlMessage::View(view, Stamp::at(self.runner.starts_at())))
            }
            Some(RosterMessage::Vote(vote)) => Some(ControlMessage::Vote(vote)),
            None if is_host => self.poll_address(peer, link),
            None => None,
        }
    }

    /// On the host, while guests may have to meet: tells one where another is.
    fn poll_address(&mut self, to: PeerId, link: LinkId) -> Option<ControlMessage<'static>> {
        let Common { config, endpoint, .. } = &self.common;
        let may_meet = !self.roster.in_match() || self.roster.learner().is_some();
        if !may_meet || !config.share_addresses || endpoint.hides_address_of(link) {
            return None;
        }
        let address_of = |guest| {
            let route = endpoint.shareable_route(self.members.link(guest)?)?;
            Some((self.roster.view().entry(guest)?.member.token, route))
        };
        let guests = self.members.live_peers().iter().filter(|guest| address_of(*guest).is_some());
        let (token, route) = address_of(self.peer_updates.poll_address(to, guests.collect())?)?;
        Some(ControlMessage::Address(token, route))
    }

    fn update_ticket(&mut self, now: Time) {
        let view = self.roster.view();
        let has_ticket = self.roster.has_rule(Rule::Rejoin)
            && self.roster.in_match()
            && !self.roster.is_learner();
        if !has_ticket || !self.tickets.is_check_due(now, view.epoch, self.roster.voters()) {
            return;
        }
        let last_heard = self.live_links().map(Link::last_heard).max().unwrap_or(now);
        let forwards = self.is_host()
            && !self.roster.has_rule(Rule::LeadersQuorum)
            && self.members.was_forwarding_at(last_heard);
        let Common { config, endpoint, output, .. } = &mut self.common;
        let secret = endpoint.handshakes().secret();
        let ticket = Ticket {
            game: SharedSettings::of(config).game(),
            claim: self.roster.claim(secret, forwards),
            room_secret: self.credentials.secret(),
            code: self.credentials.code(),
            routes: [None; _],
        };
        // The leader is the likeliest to admit us, and then those who would succeed it.
        let links = self
            .members
            .link(view.leader)
            .into_iter()
            .chain(self.members.live().map(|(_, link)| link));
        let listed = links.flat_map(|link| endpoint.known_routes(link));
        // A forwarder has to reach every member, so their routes in use get the first places.
        let in_use = self
            .members
            .live()
            .filter(|_| forwards)
            .filter_map(|(_, link)| endpoint.link(link).route());
        output.notify(self.tickets.update(now, ticket, in_use.chain(listed)));
    }

    /// Sends each survivor what it lacks of the fenced members' logs.
    pub(super) fn backfill_logs(&mut self, now: Time) {
        if self.is_over() {
            return;
        }
        let (epoch, mut packed) = (self.roster.view().epoch, [0; MIN_PACKED_ROOM]);
        for (survivor, link) in self.members.live() {
            for (peer, mut offset) in self.roster.held_by(survivor) {
                let Some(log) = self.runner.logs().inbox(peer).map(Inbox::ring) else { continue };
                for _ in 0..BACKFILL_DATAGRAMS {
                    // A survivor that claims to lack more than the window is lying, and gets nothing.
                    if offset >= log.len() || log.len() - offset > log.capacity() as u64 {
                        break;
                    }
                    let (chunk, end) = log.chunk(offset..log.len(), &mut packed);
                    self.common.endpoint.send_out_of_band(
                        now,
                        link,
                        &OutOfBand::Backfill { peer, epoch, chunk },
                    );
                    offset = end;
                }
            }
        }
    }

    pub(super) fn serve_spectators(&mut self, now: Time) {
        self.common.serve_spectators(now, &mut self.spectators);
    }

    #[cfg(any(test, framelock_fuzzing))]
    pub fn write_raw_log(&mut self, bytes: &[u8]) -> bool {
        self.runner.write_raw_log(bytes, self.acked().log)
    }
}
