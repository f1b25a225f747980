//! Keeps an address at a TURN server, for as long as the session lasts.
//!
//! A relay that has forgotten us says nothing, and nor does one that knows us by an address that we
//! no longer have. So we send ourselves an echo through it. When those fail, a new allocation is
//! asked for beside the old, which is kept until that can be used: the outage may be only a
//! moment's.

use std::net::SocketAddr;

use super::allocation::{Allocation, Received};
use super::server_list::Login;
use super::{KEEPALIVE_GAP, Pace, RETRY_GAP};
use crate::common::units::{Micros, Time};
use crate::format::wire::Route;
use crate::net::endpoint::DatagramQueue;

const ECHO: [u8; 1] = [0x3f];
const ECHOES_TO_DOUBT: u8 = 3;

pub struct Relay {
    /// Tried in turn.
    servers: Vec<SocketAddr>,
    /// The newest. An allocation keeps the one that it was made with, as TURN demands.
    login: Login,
    /// Until then no allocation is asked for.
    is_needed: bool,
    held: Option<Allocation>,
    asked: Option<Allocation>,
    failures: u32,
    ask_at: Time,
    /// When anything last came through it, or we last sent an echo.
    checked_at: Time,
    unanswered: u8,
}

impl Relay {
    pub fn new() -> Self {
        Self {
            servers: Vec::new(),
            login: Login::default(),
            is_needed: false,
            held: None,
            asked: None,
            failures: 0,
            ask_at: Time::LONG_AGO,
            checked_at: Time::LONG_AGO,
            unanswered: 0,
        }
    }

    /// For the next allocation. The same again costs no memory.
    pub fn set_access(
        &mut self,
        servers: impl Iterator<Item = SocketAddr> + Clone,
        (username, password): (&str, &str),
    ) {
        let has_moved = !self.servers.iter().copied().eq(servers.clone());
        self.asked.take_if(|_| has_moved);
        if has_moved || self.login.username != username {
            self.servers.clear();
            self.servers.extend(servers);
            username.clone_into(&mut self.login.username);
            password.clone_into(&mut self.login.password);
            (self.failures, self.ask_at) = (0, Time::LONG_AGO);
        }
    }

    /// There is a peer that may have to be reached through it.
    pub fn need(&mut self) {
        self.is_needed = true;
    }

    pub fn address(&self) -> Option<SocketAddr> {
        self.held.as_ref()?.relayed()
    }

    /// Our own address has changed, so the allocation is most likely lost.
    pub fn doubt(&mut self) {
        self.unanswered = self.unanswered.max(ECHOES_TO_DOUBT);
        (self.failures, self.ask_at) = (0, Time::LONG_AGO);
    }

    pub fn deadline(&self) -> Time {
        self.held.iter().chain(&self.asked).map(Allocation::deadline).min().unwrap_or(Time::NEVER)
    }

    pub fn handle_datagram(&mut self, now: Time, from: SocketAddr, datagram: &[u8]) -> Received {
        let allocations = self.asked.iter_mut().chain(&mut self.held);
        let mut outcomes = allocations.map(|it| it.handle_datagram(now, from, datagram));
        match outcomes.find(|it| !matches!(it, Received::NotOurs)) {
            Some(Received::Data(peer, range)) => {
                (self.checked_at, self.unanswered) = (now, 0);
                if Some(peer) == self.address() {
                    Received::Handled
                } else {
                    Received::Data(peer, range)
                }
            }
            other => other.unwrap_or(Received::NotOurs),
        }
    }

    pub fn wrap(
        &mut self,
        now: Time,
        peer: SocketAddr,
        data: &[u8],
        out: &mut [u8],
    ) -> Option<(SocketAddr, usize)> {
        self.held.as_mut()?.wrap(now, peer, data, out)
    }

    pub fn run_timers(&mut self, now: Time, pace: Pace, outbox: &mut DatagramQueue) {
        self.held.take_if(|held| held.run_timers(now, outbox).is_err());
        self.send_echo(now, pace, outbox);
        let is_wanted =
            self.is_needed && (self.held.is_none() || self.unanswered >= ECHOES_TO_DOUBT);
        if is_wanted && self.asked.is_none() && now >= self.ask_at && !self.servers.is_empty() {
            let server = self.servers[self.failures as usize % self.servers.len()];
            self.asked = Some(Allocation::request(now, server, &self.login));
        }
        if self.asked.take_if(|asked| asked.run_timers(now, outbox).is_err()).is_some() {
            self.failures = self.failures.wrapping_add(1);
            self.ask_at = now + self.backoff();
        } else {
            self.take_up_grant(now);
        }
    }

    pub fn release(&mut self, now: Time, outbox: &mut DatagramQueue) {
        self.held.take().into_iter().for_each(|held| held.release(now, outbox));
        *self = Self::new();
    }

    fn take_up_grant(&mut self, now: Time) {
        let replaces = self.held.is_some();
        let is_ready =
            |it: &Allocation| if replaces { it.is_open() } else { it.relayed().is_some() };
        if let Some(granted) = self.asked.take_if(|asked| is_ready(asked)) {
            self.held = Some(granted);
            // The relay goes on sending to the old one until something, such as an echo, uses the new.
            self.checked_at = if replaces { Time::LONG_AGO } else { now };
            (self.failures, self.unanswered) = (0, 0);
        }
    }

    fn backoff(&self) -> Micros {
        (RETRY_GAP * (1 << (self.failures / 2).min(6))).min(KEEPALIVE_GAP)
    }

    fn send_echo(&mut self, now: Time, pace: Pace, outbox: &mut DatagramQueue) {
        let gap = if self.unanswered > 0 { self.backoff() } else { pace.gap().min(KEEPALIVE_GAP) };
        let Some(ours) = self.address().filter(|_| now - self.checked_at >= gap) else { return };
        (self.checked_at, self.unanswered) = (now, self.unanswered.saturating_add(1));
        let mut out = [0; 64];
        if let Some((server, size)) = self.wrap(now, ours, &ECHO, &mut out) {
            outbox.push(now, Route::Udp(server), &out[..size]);
        }
    }
}
