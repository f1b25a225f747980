//! How a session meets the others. It wires discovery to the role: candidates and secrets go to the
//! endpoint, and failures end the session.

use std::io::{self, ErrorKind};

use super::admission::SeatPlan;
use super::role::{Role, either};
use crate::api::config::{Config, Topology, Transport};
use crate::api::error::Error;
use crate::api::event::{Denial, EndReason, Ending, Event, State};
use crate::common::ids::{PeerId, Seat, Seats};
use crate::common::units::Time;
use crate::format::wire::Route;
use crate::format::wire::candidates::CandidateList;
use crate::format::wire::handshake::SharedSettings;
use crate::format::wire::room::{Code, Secret};
use crate::format::wire::ticket::Ticket;
use crate::net::discovery::server_list::ServerList;
use crate::net::discovery::{Discovery, DiscoveryEvent, RoomFailure, SessionStatus};

/// How a session meets the others.
#[derive(Clone, Copy)]
#[allow(clippy::large_enum_variant, reason = "it lives on the stack, for one call")]
pub enum ConnectMethod {
    /// By addresses or routes that the game knows.
    Address,
    OpenRoom,
    OpenInvites,
    Room(Code),
    QuickPlay,
    Invite(Secret, CandidateList),
    Ticket(Ticket),
}

impl ConnectMethod {
    pub fn check(&self, config: &Config, is_host: bool, plan: &SeatPlan) -> Result<(), Error> {
        let is_on_the_server = config.topology == Topology::Server;
        let is_public = matches!(self, Self::QuickPlay) || config.list_room;
        match self {
            Self::Address | Self::OpenInvites | Self::Invite(..)
                if is_on_the_server && !plan.is_offline() =>
            {
                Err(Error::state(
                    "with the server as the hub, players meet in a room; open or join one, or use quick play",
                ))
            }
            Self::OpenRoom if is_on_the_server && !plan.has_only_own_and_open_seats() => {
                Err(Error::state(
                    "with the server as the hub, add seat 0 as a local player, and every seat that is not \
                     local as an open one",
                ))
            }
            Self::OpenRoom | Self::QuickPlay if is_public && config.game_id.is_empty() => {
                Err(Error::state("rooms are listed by their game; set game_id"))
            }
            Self::Ticket(_) if !config.allow_rejoin => Err(needs_rejoin()),
            Self::Ticket(ticket) if ticket.game != SharedSettings::of(config).game() => {
                Err(Error::argument("the ticket is from another game or version; check game_id"))
            }
            Self::Address | Self::Ticket(_) => Ok(()),
            _ if config.transport != Transport::Udp => Err(needs_udp()),
            Self::OpenRoom | Self::OpenInvites if !is_host => Err(Error::state(
                "only the host opens its game; first add seat 0 as a local player, or on a hub as an open seat",
            )),
            Self::OpenRoom | Self::Room(_) | Self::QuickPlay => {
                ServerList::of(config)?.check_for_rooms()
            }
            _ => Ok(()),
        }
    }

    pub fn needs_discovery(&self, config: &Config) -> bool {
        self.gathers(config) || config.discoverable && config.transport == Transport::Udp
    }

    fn gathers(&self, config: &Config) -> bool {
        let has_helpers = ServerList::of(config).is_ok_and(|list| !list.is_empty());
        let needs_a_candidates = match self {
            Self::Address => false,
            Self::Ticket(ticket) => ticket.room_secret.is_some(),
            _ => true,
        };
        (needs_a_candidates || has_helpers) && config.transport == Transport::Udp
    }
}

pub fn needs_rejoin() -> Error {
    Error::state("tickets need allow_rejoin; set it in every player's config")
}

pub fn needs_udp() -> Error {
    Error::state("the transport is external; rooms, invites and searches need UDP")
}

/// The role has just begun to connect.
pub(super) fn begin(
    now: Time,
    rendezvous: ConnectMethod,
    discovery: &mut Discovery,
    role: &mut Role,
) {
    let to_watch = matches!(role, Role::Viewer(_));
    let (seats, offered) = (role.seats().map_or(0, SeatPlan::own_count), role.room_to_offer());
    let common = role.common_mut();
    let opens_hub =
        matches!(rendezvous, ConnectMethod::OpenRoom) && common.config.topology == Topology::Server;
    discovery.stop_search(now);
    if rendezvous.gathers(&common.config) {
        discovery.gather(now, common.endpoint.handshakes().token());
    }
    match rendezvous {
        ConnectMethod::Room(code) => common.room_code = Some(code),
        ConnectMethod::Ticket(ticket) => {
            common.room_code = ticket.code;
            common.room_secret = ticket.room_secret;
        }
        _ => {}
    }
    match rendezvous {
        ConnectMethod::Ticket(Ticket { code: Some(code), room_secret, .. })
            if discovery.has_servers() =>
        {
            discovery.rejoin_room(now, code, room_secret)
        }
        ConnectMethod::Address | ConnectMethod::Ticket(_) => {}
        ConnectMethod::OpenRoom if opens_hub => discovery.open_hub(now, &common.config, offered),
        ConnectMethod::OpenRoom => {
            common.accept_secret(&discovery.host_room(now, common.config.list_room));
        }
        ConnectMethod::OpenInvites => common.accept_secret(&discovery.host()),
        ConnectMethod::QuickPlay => discovery.quick_play(now, &common.config, seats as u8, offered),
        ConnectMethod::Room(code) => discovery.enter(now, code, to_watch),
        ConnectMethod::Invite(secret, candidates) => discovery.follow_invite(secret, candidates),
    }
    common.calls_by_invite =
        matches!(rendezvous, ConnectMethod::Invite(..)) && !discovery.has_room();
    if discovery.has_room() {
        common.endpoint.enter_room();
    }
    if opens_hub
        || matches!(
            rendezvous,
            ConnectMethod::Room(_) | ConnectMethod::Invite(..) | ConnectMethod::QuickPlay
        )
    {
        await_route_to_host(now, role);
    }
    // Links exchange candidates only if there are any when they open.
    role.common_mut().endpoint.set_own_candidates(now, discovery.shared_candidates());
}

fn await_route_to_host(now: Time, role: &mut Role) {
    either!(role, it => it.dial(now, Seats::one(Seat::HOSTS), Vec::new()));
}

/// Runs discovery's timers if they are due, and writes the next datagram of its own.
pub(super) fn poll_transmit(
    now: Time,
    discovery: &mut Discovery,
    role: &mut Role,
    out: &mut [u8],
) -> Option<(Route, usize)> {
    // The room knows better why there is no answer, so it goes before the session's own timeout.
    let is_checking = now >= role.common().timers.due();
    if now >= discovery.timers_due() || is_checking && role.state() == State::Connecting {
        run_timers(now, discovery, role);
    }
    discovery.poll_transmit(now, out)
}

fn run_timers(now: Time, discovery: &mut Discovery, role: &mut Role) {
    // What the server has said since may change the role, and with that what it advertises.
    while let Some(news) = discovery.poll_event() {
        act_on(now, news, role);
    }
    let (state, common) = (role.state(), role.common());
    if matches!(state, State::Leaving | State::Ended) {
        discovery.leave_room(now);
        if common.timers.due() == Time::NEVER {
            return discovery.close(now);
        }
    }
    let situation = SessionStatus {
        calling: state == State::Connecting && !role.is_host(),
        troubled: common.endpoint.is_troubled(now),
        is_heard_via_server: common
            .endpoint
            .confirmed_routes(now)
            .any(|route| discovery.is_via_server(route)),
        has_links: common.endpoint.has_links(),
        advertisement: role.advertisement(now),
    };
    discovery.run_timers(now, &situation);
    if let Role::Player(player) = role {
        player.set_credentials(discovery.credentials());
    }
    role.common_mut().endpoint.set_own_candidates(now, discovery.shared_candidates());
    while let Some(news) = discovery.poll_event() {
        act_on(now, news, role);
    }
}

fn act_on(now: Time, news: DiscoveryEvent, role: &mut Role) {
    let (state, common) = (role.state(), role.common_mut());
    match news {
        _ if matches!(state, State::Leaving | State::Ended) => {}
        DiscoveryEvent::Event(event) => common.output.notify(event),
        DiscoveryEvent::RelayRefused(code) => {
            common.relay_refusal = Some(code);
            common.output.notify(Event::RelayRefused(code.into()));
        }
        DiscoveryEvent::Secret(secret, code) => {
            common.room_code = code.or(common.room_code);
            common.room_secret = Some(secret);
            common.endpoint.handshakes_mut().keys_mut().present(&secret);
        }
        DiscoveryEvent::RouteToHost(route) => {
            common.endpoint.handle_route_to_host(now, route);
            common.timers.wake(now);
        }
        DiscoveryEvent::HangUp => {
            common.endpoint.hang_up();
            await_route_to_host(now, role);
        }
        DiscoveryEvent::Hosting(secret) => {
            common.room_code = None;
            common.room_secret = None;
            common.endpoint.hang_up();
            common.accept_secret(&secret);
            role.become_host(now);
        }
        DiscoveryEvent::Leading => {
            if let Some(guest) = role.guest_mut() {
                guest.lead();
            }
        }
        DiscoveryEvent::HostsCandidates(candidates) => {
            common.endpoint.handle_hosts_candidates(now, candidates);
            common.timers.wake(now);
        }
        DiscoveryEvent::CallersCandidates(candidates) => {
            common.endpoint.handle_callers_candidates(now, candidates);
            common.timers.wake(now);
        }
        // Those who came by an invite or over the LAN need no room.
        DiscoveryEvent::Failed(_) if common.endpoint.has_links() => {
            common.output.notify(Event::ServerLost)
        }
        DiscoveryEvent::Failed(RoomFailure::Full) => {
            role.end(
                now,
                Ending::new(EndReason::Refused, PeerId::HOST),
                Some(Denial::Taken.into()),
            );
        }
        DiscoveryEvent::Failed(failure) => {
            if let RoomFailure::Refused(why) = failure {
                common.server_refusal = Some(why);
            }
            let cause =
                common.send_errors.cause().map(|it| io::Error::from_raw_os_error(it).kind());
            let is_forbidden =
                failure == RoomFailure::Silent && cause == Some(ErrorKind::PermissionDenied);
            let reason = if is_forbidden { EndReason::UdpBlocked } else { failure.reason() };
            role.end(now, Ending { reason, peer: role.peer() }, None);
        }
    }
}
