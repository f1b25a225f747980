//! Dialling the hub, and keeping a ticket to dial it again with.

use super::{Guest, HubLink};
use crate::Config;
use crate::api::event::{Denial, EndReason, Ending, Mismatch};
use crate::api::rules::Rule;
use crate::common::ids::{PeerId, Peers, Seat, Seats};
use crate::common::units::Time;
use crate::format::wire::Route;
use crate::format::wire::handshake::{Hello, SharedSettings};
use crate::format::wire::hub::{GuestStatus, Health, MemberState};
use crate::format::wire::ticket::{Claim, Ticket};
use crate::lockstep::delay::DelayRequests;
use crate::lockstep::input::Sampler;
use crate::net::endpoint::{Caller, PendingLink};
use crate::session::admission::{Admission, AdmissionContext, Admitted, Bans, Rejoin};
use crate::session::common::Common;
use crate::session::hub::{HubRole, LocalPeer, Setup};
use crate::session::lobby::Host;
use crate::session::stream::HistoryReceiver;

impl Guest {
    /// A ticket for the external transport has no routes: the game dials.
    pub fn rejoin(&mut self, now: Time, ticket: &Ticket) {
        if let Some(secret) = &ticket.room_secret {
            self.local.common.endpoint.handshakes_mut().keys_mut().present(secret);
        }
        self.rejoin = Some(Rejoin::new(ticket.claim, false));
        self.dial_hub(now, Seats::one(Seat::HOSTS), ticket.routes.into_iter().flatten().collect());
    }

    /// While no hub has admitted it: gives up all that the game has set, to be a hub itself.
    pub fn take_setup(&mut self) -> (Common, Setup) {
        let LocalPeer { common, seats, own_data, game, is_ready, .. } = &mut self.local;
        let requests = DelayRequests::new(&common.config);
        let setup = Setup {
            seats: seats.clone(),
            own_data: std::mem::take(own_data),
            sampler: std::mem::replace(&mut game.sampler, Sampler::new(0, 0)),
            requests: std::mem::replace(&mut game.playout.requests, requests),
            prediction_window: game.predictor.as_ref().map_or(0, |predictor| predictor.window()),
            is_ready: *is_ready,
        };
        (common.take(), setup)
    }

    /// Takes on the hub's settings, while it has yet to admit us, and dials again.
    pub fn reconfigure(&mut self, now: Time, config: Config) {
        self.local.game.reconfigure(now, &config);
        self.local.seats.resize(config.player_count);
        self.local.common.reconfigure(now, config);
        let hello = self.hello(Seats::NONE);
        self.local.common.endpoint.handshakes_mut().redial(PeerId::HOST, hello);
    }

    pub(super) fn dial_hub(&mut self, now: Time, seats: Seats, routes: Vec<Route>) {
        let local = &mut self.local;
        if !local.is_over()
            && seats.contains(Seat::HOSTS)
            && let Some(peer) = local.dialer.locate(seats, &routes, &local.seats)
        {
            // A game that has laid out the seats may give every other the hub's address.
            let has_seat_0 = !local.seats.local().is_empty() && !local.leads();
            let theirs = if has_seat_0 { Seats::one(Seat::HOSTS) } else { Seats::NONE };
            let hello = self.hello(theirs);
            self.local.common.dial(now, peer, hello, routes);
        }
    }

    pub(super) fn check_connecting(&mut self, now: Time) {
        let local = &mut self.local;
        if let Some((peer, why)) = local.common.endpoint.run_timers(now) {
            self.handle_refused_by(now, peer, why);
        } else if let Some(since) = local.connecting_since
            && let Some((ending, mismatch)) =
                local.dialer.check_timeout(now - since, local.seats.awaited())
        {
            self.end(now, ending, mismatch);
        }
    }

    pub(super) fn handle_refused_by(&mut self, now: Time, peer: PeerId, why: Mismatch) {
        match why.denial {
            Some(Denial::HistoryLost) => {
                self.end(now, Ending::new(EndReason::HistoryLost, peer), None)
            }
            _ => self.end(now, Ending::new(EndReason::Refused, peer), Some(why)),
        }
    }

    /// Only a hub that has been given our address may call, and only until we have a link to it.
    pub(super) fn handle_caller(&mut self, now: Time, caller: Caller) {
        let (hello, route, local) = (caller.hello(), caller.route(), &self.local);
        if local.common.is_hidden_from(&route) {
            return;
        }
        let verdict = match self.admission() {
            _ if local.is_over() => local.identity().refuse(hello, Denial::Ended),
            _ if hello.is_from_spectator() => local.identity().refuse(hello, Denial::NoSpectators),
            Some(admission) if hello.from.ticket.is_none() => {
                admission.vet(hello, route, Seats::NONE)
            }
            _ => local.identity().refuse(hello, Denial::Taken),
        };
        self.local.common.endpoint.answer(now, caller, verdict);
    }

    pub(super) fn handle_proven(&mut self, now: Time, pending: PendingLink) {
        let info = *pending.peer();
        let admission = self.admission().filter(|_| info.is_hub && info.ticket.is_none());
        let admitted =
            admission.and_then(|it| it.admit(&info, pending.route(), pending.dialled().is_some()));
        let (Some(Admitted::Host(_, seats)), Some(peer)) = (admitted, info.id()) else { return };
        let local = &mut self.local;
        let link = local.common.endpoint.open_link(now, pending);
        local.common.endpoint.handshakes_mut().hang_up_all();
        local.common.timers.wake(now);
        local.connecting_since = None;
        local.host = Host::Peer(peer);
        local.rules = info.rules;
        local.seats.handle_admitted(seats);
        local.data_sync.add_peer(peer, info.seats);
        local.game.take_seats(&local.common.config, seats);
        local.game.frames.playback.receiver =
            Some(HistoryReceiver::new(peer, link, &local.common.config));
        let state = MemberState {
            serial: 0,
            seats: info.seats,
            user_id: info.user_id,
            is_ready: false,
            health: Health::Fine,
        };
        local.update_member(peer, state);
        self.has_rejoined = self.rejoin.take().is_some();
        self.hub = Some(HubLink {
            peer,
            link,
            party: info.token,
            streams: 0,
            is_interrupted: false,
            is_waiting: false,
            start: None,
            newest: None,

            status: GuestStatus::default(),
            has_fetched_ticket: false,
            match_number: 0,
        });
    }

    pub(super) fn update_ticket(&mut self, now: Time) {
        let Self { local, hub: Some(hub), tickets, .. } = self else { return };
        let match_number = local.game.match_number();
        // A new match has to be in the ticket at once, which the updater does for a new epoch.
        if !local.rules.has(Rule::Rejoin)
            || !local.game.is_in_match()
            || !tickets.is_check_due(now, match_number, Peers::NONE)
        {
            return;
        }
        let Common { config, endpoint, output, room_secret, room_code, .. } = &mut local.common;
        let claim = Claim {
            party: hub.party,
            match_number,
            seats: local.seats.local(),
            secret: endpoint.handshakes().secret(),
            epoch: match_number,
            voters: Peers::NONE,
            forwards: false,
        };
        let game = SharedSettings::of(config).game();
        let ticket =
            Ticket { game, claim, room_secret: *room_secret, code: *room_code, routes: [None; _] };
        output.notify(tickets.update(now, ticket, endpoint.known_routes(hub.link)));
    }

    fn hello(&self, your_seats: Seats) -> Hello {
        self.local.identity().hello(your_seats, self.rejoin.as_ref())
    }

    /// `None` once we have a hub.
    fn admission(&self) -> Option<Admission<'_>> {
        let context = AdmissionContext {
            is_host: false,
            rules: None,
            in_match: false,
            taken: Seats::NONE,
            unreserved: Seats::NONE,
            same_user: None,
            ticket: None,
            expected: None,
            can_watch: Err(Denial::NoSpectators),
            can_catch_up: Err(Denial::UnderWay),
        };
        let local = &self.local;
        self.hub.is_none().then(|| Admission {
            us: local.identity(),
            dialer: &local.dialer,
            bans: Bans::NONE,
            context,
        })
    }
}
