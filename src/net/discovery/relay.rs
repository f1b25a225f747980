//! Keeps an address at a TURN server, for as long as the session lasts.
//!
//! A relay reports neither that it has lost our allocation nor that our address has changed, so we
//! send ourselves echoes through it. When those are lost, we request a new allocation. The old one
//! is kept until the new one works, since the outage may be brief.
//!
//! TURN ties an allocation to one login and one port of ours. So a renewed login takes a new
//! allocation, and where our port has one already, a spare socket.

use std::net::{IpAddr, SocketAddr};

use turn_client_proto::stun::types::attribute::ErrorCode;

use super::allocation::{Allocation, TurnInput, TurnPath};
use super::server_list::TurnLogin;
use super::turn_errors::TurnError;
use super::{KEEPALIVE_GAP, PollRate, RETRY_GAP};
use crate::common::units::{Micros, Time};
use crate::format::wire::candidates::is_one_machine;
use crate::format::wire::gateway::Carrier;
use crate::format::wire::{Route, SocketId};
use crate::net::endpoint::DatagramQueue;

const ECHO: [u8; 1] = [0x3f];
const MAX_LOST_ECHOES: u8 = 3;
const MAX_REDIRECTS: usize = 3;
/// These three are from RFC 8656, section 7.4.
const MAX_MISMATCHES: u8 = 3;
const WAIT_AFTER_MISMATCHES: Micros = Micros::from_ms(120_000);
const WAIT_AFTER_REFUSAL: Micros = Micros::from_ms(60_000);
/// A replaced allocation that works still sends for this long, while peers learn of the new one.
const HANDOVER_TIME: Micros = Micros::from_ms(1000);
/// It still receives for this long.
const RETIREMENT_TIME: Micros = Micros::from_ms(10_000);

/// Who runs the relay.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum RelayKind {
    /// It refuses only while the room's server does not know us, which soon passes.
    RoomServer,
    Outside,
}

/// One try for an allocation, through any redirects and changes of port.
struct Attempt {
    allocation: Allocation,
    redirected_by: Vec<SocketAddr>,
    mismatches: u8,
}

/// An allocation that has been replaced.
struct Retiring {
    allocation: Allocation,
    sends_until: Time,
    release_at: Time,
}

pub struct Relay {
    /// Tried in turn.
    servers: Vec<SocketAddr>,
    kind: RelayKind,
    /// The newest login.
    login: TurnLogin,
    /// The active allocation was made with an earlier login, which may expire.
    is_outdated: bool,
    /// No allocation is requested until this is set.
    is_enabled: bool,
    active: Option<Allocation>,
    pending: Option<Attempt>,
    retiring: Option<Retiring>,
    /// Kept to repeat its release, should the server call the nonce stale.
    released: Option<Allocation>,
    newest_socket: SocketId,
    failures: u32,
    request_at: Time,
    /// When anything last came through it, or we last sent an echo.
    checked_at: Time,
    unanswered: u8,
    /// The code of the last refusal since an allocation was granted.
    refusal: Option<u16>,
    is_refusal_new: bool,
    carrier: Option<Carrier>,
}

impl Relay {
    pub fn new() -> Self {
        Self {
            servers: Vec::new(),
            kind: RelayKind::RoomServer,
            login: TurnLogin::default(),
            is_outdated: false,
            is_enabled: false,
            active: None,
            pending: None,
            retiring: None,
            released: None,
            newest_socket: SocketId::MAIN,
            failures: 0,
            request_at: Time::LONG_AGO,
            checked_at: Time::LONG_AGO,
            unanswered: 0,
            refusal: None,
            is_refusal_new: false,
            carrier: None,
        }
    }

    /// Sets the servers for the next allocation. Repeating the same ones changes nothing.
    pub fn set_servers(
        &mut self,
        kind: RelayKind,
        servers: impl Iterator<Item = SocketAddr> + Clone,
    ) {
        self.kind = kind;
        if !self.servers.iter().copied().eq(servers.clone()) {
            self.servers.clear();
            self.servers.extend(servers);
            // The server is now reached another way, and the allocation has to follow.
            let carrier = self.servers.first().copied().and_then(Carrier::of);
            self.is_outdated |= self.active.is_some() && self.carrier != carrier;
            self.start_over();
        }
    }

    /// A login that differs from the last leads to a new allocation.
    pub fn set_login(&mut self, username: &str, password: &str) {
        if self.login.username != username || self.login.password != password {
            self.login = TurnLogin { username: username.into(), password: password.into() };
            self.is_outdated = true;
            self.start_over();
        }
    }

    /// Lets it request an allocation, since a peer may need the relay.
    pub fn enable(&mut self) {
        self.is_enabled = true;
    }

    /// The gateway, if any, that leads to the allocation in use, or else led to the last.
    pub fn carrier(&self) -> Option<Carrier> {
        self.carrier
    }

    pub fn address(&self) -> Option<SocketAddr> {
        self.active.as_ref()?.relayed()
    }

    /// Our own address has changed, so the allocation is most likely lost.
    pub fn suspect_lost(&mut self) {
        self.unanswered = self.unanswered.max(MAX_LOST_ECHOES);
        self.failures = 0;
        self.request_at = Time::LONG_AGO;
    }

    /// The error code with which an outside relay has refused us, once for each.
    pub fn poll_refusal(&mut self) -> Option<u16> {
        self.refusal.filter(|_| std::mem::take(&mut self.is_refusal_new))
    }

    pub fn deadline(&self) -> Time {
        let pending = self.pending.iter().map(|it| &it.allocation);
        let retiring = self.retiring.iter().map(|it| &it.allocation);
        self.active
            .iter()
            .chain(pending)
            .chain(retiring)
            .map(Allocation::deadline)
            .min()
            .unwrap_or(Time::NEVER)
    }

    pub fn handle_datagram(
        &mut self,
        now: Time,
        from: TurnPath,
        datagram: &[u8],
        outbox: &mut DatagramQueue,
    ) -> TurnInput {
        if let Some(released) = self.released.as_mut().filter(|it| it.path() == from) {
            released.repeat_release(now, datagram, outbox);
            return TurnInput::NotOurs;
        }
        let retiring = self.retiring.as_mut().filter(|it| it.allocation.path() == from);
        if let Some(Retiring { allocation, .. }) = retiring {
            return allocation.handle_datagram(now, datagram);
        }
        let pending = self.pending.iter_mut().map(|it| &mut it.allocation);
        let allocations = pending.chain(&mut self.active).filter(|it| it.path() == from);
        let mut inputs = allocations.map(|it| it.handle_datagram(now, datagram));
        let input = inputs.find(|it| !matches!(it, TurnInput::NotOurs));
        if let Some(TurnInput::Data(..) | TurnInput::Echo) = input {
            self.checked_at = now;
            self.unanswered = 0;
        }
        input.unwrap_or(TurnInput::NotOurs)
    }

    pub fn wrap(
        &mut self,
        now: Time,
        peer: SocketAddr,
        data: &[u8],
        out: &mut [u8],
    ) -> Option<(Route, usize)> {
        let active = self.active.as_mut()?;
        if let Some(retiring) = self.retiring.as_mut().filter(|it| now < it.sends_until) {
            active.open_channel(now, peer);
            if let Some(wrapped) = retiring.allocation.wrap(now, peer, data, out) {
                return Some(wrapped);
            }
        }
        active.wrap(now, peer, data, out)
    }

    pub fn run_timers(&mut self, now: Time, poll_rate: PollRate, outbox: &mut DatagramQueue) {
        self.retiring.take_if(|it| it.allocation.run_timers(now, outbox).is_err());
        if let Some(retiring) = self.retiring.take_if(|it| now >= it.release_at) {
            self.release_one(now, retiring.allocation, outbox);
        }
        match self.active.as_mut().and_then(Allocation::poll_error).map(|it| it.code) {
            // The server has no such allocation.
            Some(ErrorCode::ALLOCATION_MISMATCH) => {
                self.unanswered = self.unanswered.max(MAX_LOST_ECHOES)
            }
            Some(code) => self.report(code),
            None => {}
        }
        self.active.take_if(|active| active.run_timers(now, outbox).is_err());
        self.send_echo(now, poll_rate, outbox);
        let is_wanted =
            self.active.is_none() || self.is_outdated || self.unanswered >= MAX_LOST_ECHOES;
        let is_possible = self.is_enabled && now >= self.request_at && !self.servers.is_empty();
        if is_wanted && is_possible && self.pending.is_none() {
            let server = self.servers[self.failures as usize % self.servers.len()];
            let socket = self.active.as_ref().map_or(self.newest_socket, |it| it.path().socket);
            let allocation = self.request(now, TurnPath { socket, server }, outbox);
            self.pending = Some(Attempt { allocation, redirected_by: Vec::new(), mismatches: 0 });
        }
        self.run_attempt(now, outbox);
    }

    pub fn release(&mut self, now: Time, outbox: &mut DatagramQueue) {
        let emptied = Self { carrier: self.carrier, ..Self::new() };
        let Self { retiring, pending, active, .. } = std::mem::replace(self, emptied);
        let others = [retiring.map(|it| it.allocation), pending.map(|it| it.allocation)];
        for allocation in others.into_iter().flatten().chain(active) {
            self.release_one(now, allocation, outbox);
        }
    }

    fn release_one(&mut self, now: Time, mut allocation: Allocation, outbox: &mut DatagramQueue) {
        allocation.release(now, outbox);
        self.released = Some(allocation);
    }

    fn start_over(&mut self) {
        self.pending = None;
        self.failures = 0;
        self.request_at = Time::LONG_AGO;
    }

    fn request(&mut self, now: Time, path: TurnPath, outbox: &mut DatagramQueue) -> Allocation {
        // It may hold the path or the spare socket that is needed now. A release by the same path
        // could arrive late, and delete the new allocation.
        if let Some(retiring) = self.retiring.take().filter(|it| it.allocation.path() != path) {
            self.release_one(now, retiring.allocation, outbox);
        }
        self.released.take_if(|it| it.path() == path);
        Allocation::request(now, path, &self.login)
    }

    fn run_attempt(&mut self, now: Time, outbox: &mut DatagramQueue) {
        let Some(mut attempt) = self.pending.take() else { return };
        // An error after the grant is about a channel, and waits until the allocation is active.
        if attempt.allocation.relayed().is_none()
            && let Some(error) = attempt.allocation.poll_error()
        {
            let Some(path) = self.next_path(now, &mut attempt, error) else { return };
            attempt.allocation = self.request(now, path, outbox);
        }
        if attempt.allocation.run_timers(now, outbox).is_err() {
            return self.fail(now);
        }
        let is_ready = match self.active {
            Some(_) => attempt.allocation.is_open(),
            None => attempt.allocation.relayed().is_some(),
        };
        if is_ready {
            self.activate(now, attempt.allocation);
        } else {
            self.pending = Some(attempt);
        }
    }

    /// Where to ask next after an error, or `None` if the attempt has failed.
    fn next_path(
        &mut self,
        now: Time,
        attempt: &mut Attempt,
        error: TurnError,
    ) -> Option<TurnPath> {
        let path = attempt.allocation.path();
        let mut wait = WAIT_AFTER_REFUSAL;
        match (error.code, error.alternate) {
            (ErrorCode::TRY_ALTERNATE, Some(server)) => {
                attempt.redirected_by.push(path.server);
                if attempt.redirected_by.len() <= MAX_REDIRECTS
                    && !attempt.redirected_by.contains(&server)
                    && may_redirect(path.server, server)
                {
                    return Some(TurnPath { server, ..path });
                }
            }
            (ErrorCode::ALLOCATION_MISMATCH, _) => {
                // The allocation in the way is our own, so the echoes were only lost.
                if !self.is_outdated && self.active.as_ref().is_some_and(|it| it.path() == path) {
                    self.fail(now);
                    return None;
                }
                attempt.mismatches += 1;
                if attempt.mismatches < MAX_MISMATCHES {
                    let in_use = self.active.as_ref().map(|it| it.path().socket);
                    self.newest_socket = self.newest_socket.next_beside(in_use);
                    return Some(TurnPath { socket: self.newest_socket, ..path });
                }
                wait = WAIT_AFTER_MISMATCHES;
            }
            _ => {}
        }
        self.fail(now);
        self.report(error.code);
        let has_tried_all = (self.failures as usize).is_multiple_of(self.servers.len());
        if self.kind == RelayKind::Outside && has_tried_all {
            self.request_at = now + wait;
        }
        None
    }

    fn fail(&mut self, now: Time) {
        self.failures = self.failures.wrapping_add(1);
        self.request_at = now + self.backoff();
    }

    fn report(&mut self, code: u16) {
        if self.kind == RelayKind::Outside {
            self.is_refusal_new |= self.refusal.replace(code) != Some(code);
        }
    }

    fn activate(&mut self, now: Time, granted: Allocation) {
        // The relay goes on sending to the old one until something, such as an echo, uses the new.
        self.checked_at = if self.active.is_some() { Time::LONG_AGO } else { now };
        if let Some(old) = self.active.take().filter(|it| it.path() != granted.path()) {
            let hands_over =
                self.unanswered < MAX_LOST_ECHOES && old.relayed() != granted.relayed();
            self.retiring = Some(Retiring {
                allocation: old,
                sends_until: if hands_over { now + HANDOVER_TIME } else { now },
                release_at: now + RETIREMENT_TIME,
            });
        }
        self.carrier = Carrier::of(granted.path().server);
        self.active = Some(granted);
        self.is_outdated = false;
        self.failures = 0;
        self.unanswered = 0;
        self.refusal = None;
    }

    fn backoff(&self) -> Micros {
        (RETRY_GAP * (1 << (self.failures / 2).min(6))).min(KEEPALIVE_GAP)
    }

    fn send_echo(&mut self, now: Time, poll_rate: PollRate, outbox: &mut DatagramQueue) {
        let gap =
            if self.unanswered > 0 { self.backoff() } else { poll_rate.gap().min(KEEPALIVE_GAP) };
        let Some(active) = self.active.as_mut().filter(|_| now - self.checked_at >= gap) else {
            return;
        };
        let Some(ours) = active.relayed() else { return };
        self.checked_at = now;
        self.unanswered = self.unanswered.saturating_add(1);
        let mut out = [0; 64];
        if let Some((route, size)) = active.wrap(now, ours, &ECHO, &mut out) {
            outbox.push(now, route, &out[..size]);
        }
    }
}

/// A redirect is not signed, so one from the internet must not lead into the player's own network.
fn may_redirect(from: SocketAddr, to: SocketAddr) -> bool {
    let is_local = |address: SocketAddr| match address.ip().to_canonical() {
        IpAddr::V4(ip) => ip.is_loopback() || ip.is_private() || ip.is_link_local(),
        IpAddr::V6(ip) => ip.is_loopback() || ip.is_unique_local() || ip.is_unicast_link_local(),
    };
    is_one_machine(to) && (is_local(from) || !is_local(to))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_relay_on_the_internet_cannot_redirect_into_the_players_network() {
        let follows =
            |from: &str, to: &str| may_redirect(from.parse().unwrap(), to.parse().unwrap());
        for to in
            ["127.0.0.1:7", "[::ffff:10.0.0.1]:7", "169.254.0.9:7", "224.0.0.1:7", "[fd00::1]:7"]
        {
            assert!(!follows("198.51.100.1:7", to), "{to}");
        }
        assert!(follows("198.51.100.1:7", "198.51.100.2:7") && follows("10.0.0.1:7", "10.0.0.2:7"));
    }
}
