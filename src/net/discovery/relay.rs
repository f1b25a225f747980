//! Keeps an address at a TURN server, for as long as the session lasts.
//!
//! A relay reports neither that it has lost our allocation nor that our address has changed, so we
//! send ourselves echoes through it. When those are lost, we request a new allocation. The old one
//! is kept until the new one works, since the outage may be brief.

use std::net::SocketAddr;

use super::allocation::{Allocation, TurnInput};
use super::server_list::TurnLogin;
use super::{KEEPALIVE_GAP, PollRate, RETRY_GAP};
use crate::common::units::{Micros, Time};
use crate::format::wire::Route;
use crate::net::endpoint::DatagramQueue;

const ECHO: [u8; 1] = [0x3f];
const MAX_LOST_ECHOES: u8 = 3;

pub struct Relay {
    /// Tried in turn.
    servers: Vec<SocketAddr>,
    /// The newest login. An allocation keeps the one that it was made with, as TURN demands.
    login: TurnLogin,
    /// No allocation is requested until this is set.
    is_enabled: bool,
    active: Option<Allocation>,
    pending: Option<Allocation>,
    failures: u32,
    request_at: Time,
    /// When anything last came through it, or we last sent an echo.
    checked_at: Time,
    unanswered: u8,
}

impl Relay {
    pub fn new() -> Self {
        Self {
            servers: Vec::new(),
            login: TurnLogin::default(),
            is_enabled: false,
            active: None,
            pending: None,
            failures: 0,
            request_at: Time::LONG_AGO,
            checked_at: Time::LONG_AGO,
            unanswered: 0,
        }
    }

    /// Sets the servers and login for the next allocation. Repeating the same ones does not
    /// allocate.
    pub fn set_servers(
        &mut self,
        servers: impl Iterator<Item = SocketAddr> + Clone,
        username: &str,
        password: &str,
    ) {
        let has_moved = !self.servers.iter().copied().eq(servers.clone());
        if has_moved {
            self.pending = None;
        }
        if has_moved || self.login.username != username {
            self.servers.clear();
            self.servers.extend(servers);
            username.clone_into(&mut self.login.username);
            password.clone_into(&mut self.login.password);
            self.failures = 0;
            self.request_at = Time::LONG_AGO;
        }
    }

    /// Lets it request an allocation, since a peer may need the relay.
    pub fn enable(&mut self) {
        self.is_enabled = true;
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

    pub fn deadline(&self) -> Time {
        self.active
            .iter()
            .chain(&self.pending)
            .map(Allocation::deadline)
            .min()
            .unwrap_or(Time::NEVER)
    }

    pub fn handle_datagram(&mut self, now: Time, from: SocketAddr, datagram: &[u8]) -> TurnInput {
        let allocations = self.pending.iter_mut().chain(&mut self.active);
        let mut outcomes = allocations.map(|it| it.handle_datagram(now, from, datagram));
        match outcomes.find(|it| !matches!(it, TurnInput::NotOurs)) {
            Some(TurnInput::Data(peer, range)) => {
                self.checked_at = now;
                self.unanswered = 0;
                if Some(peer) == self.address() {
                    TurnInput::Handled
                } else {
                    TurnInput::Data(peer, range)
                }
            }
            other => other.unwrap_or(TurnInput::NotOurs),
        }
    }

    pub fn wrap(
        &mut self,
        now: Time,
        peer: SocketAddr,
        data: &[u8],
        out: &mut [u8],
    ) -> Option<(SocketAddr, usize)> {
        self.active.as_mut()?.wrap(now, peer, data, out)
    }

    pub fn run_timers(&mut self, now: Time, poll_rate: PollRate, outbox: &mut DatagramQueue) {
        self.active.take_if(|active| active.run_timers(now, outbox).is_err());
        self.send_echo(now, poll_rate, outbox);
        let is_wanted =
            self.is_enabled && (self.active.is_none() || self.unanswered >= MAX_LOST_ECHOES);
        if is_wanted && self.pending.is_none() && now >= self.request_at && !self.servers.is_empty()
        {
            let server = self.servers[self.failures as usize % self.servers.len()];
            self.pending = Some(Allocation::request(now, server, &self.login));
        }
        if self.pending.take_if(|pending| pending.run_timers(now, outbox).is_err()).is_some() {
            self.failures = self.failures.wrapping_add(1);
            self.request_at = now + self.backoff();
        } else {
            self.activate_pending(now);
        }
    }

    pub fn release(&mut self, now: Time, outbox: &mut DatagramQueue) {
        if let Some(active) = self.active.take() {
            active.release(now, outbox);
        }
        *self = Self::new();
    }

    fn activate_pending(&mut self, now: Time) {
        let replaces = self.active.is_some();
        let is_ready =
            |it: &Allocation| if replaces { it.is_open() } else { it.relayed().is_some() };
        if let Some(granted) = self.pending.take_if(|pending| is_ready(pending)) {
            self.active = Some(granted);
            // The relay goes on sending to the old one until something, such as an echo, uses the new.
            self.checked_at = if replaces { Time::LONG_AGO } else { now };
            self.failures = 0;
            self.unanswered = 0;
        }
    }

    fn backoff(&self) -> Micros {
        (RETRY_GAP * (1 << (self.failures / 2).min(6))).min(KEEPALIVE_GAP)
    }

    fn send_echo(&mut self, now: Time, poll_rate: PollRate, outbox: &mut DatagramQueue) {
        let gap =
            if self.unanswered > 0 { self.backoff() } else { poll_rate.gap().min(KEEPALIVE_GAP) };
        let Some(ours) = self.address().filter(|_| now - self.checked_at >= gap) else { return };
        self.checked_at = now;
        self.unanswered = self.unanswered.saturating_add(1);
        let mut out = [0; 64];
        if let Some((server, size)) = self.wrap(now, ours, &ECHO, &mut out) {
            outbox.push(now, Route::Udp(server), &out[..size]);
        }
    }
}
