//! The limits on the gateway's connections. One counts from its first packet, so that those which never finish
//! their handshake are bounded too.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;

use crate::limits::{Caller, Quota, RateLimiter};
use crate::telemetry::Telemetry;
use crate::{Event, Limit, Settings};

pub struct Admission {
    max_connections: usize,
    started: Instant,
    state: Mutex<State>,
}

struct State {
    connections: usize,
    per_caller: Quota,
    /// Opening a connection may cost a TLS handshake, so it is held to the rate of the rooms' handshakes.
    handshakes: RateLimiter,
    telemetry: Telemetry,
}

/// A connection's share of the limits, until it is dropped.
pub struct Permit {
    admission: Arc<Admission>,
    caller: Option<Caller>,
}

impl Admission {
    pub fn new(settings: &Settings, max_connections: usize) -> Self {
        let state = State {
            connections: 0,
            per_caller: Quota::new(settings.gateway_connections_per_caller),
            handshakes: RateLimiter::new(settings.handshakes),
            telemetry: Telemetry::default(),
        };
        Self { max_connections, started: Instant::now(), state: Mutex::new(state) }
    }

    /// For a connection that comes straight from its client.
    pub fn admit(self: &Arc<Self>, from: SocketAddr) -> Result<Permit, Limit> {
        let mut permit = self.admit_proxy(from)?;
        permit.charge(from)?;
        Ok(permit)
    }

    /// For a connection whose client is not known yet. It counts only against the total until it is charged.
    pub fn admit_proxy(self: &Arc<Self>, from: SocketAddr) -> Result<Permit, Limit> {
        let mut state = self.state.lock();
        if state.connections >= self.max_connections {
            return Err(state.refuse(Limit::MaxGatewayConnections, from));
        }
        state.connections += 1;
        Ok(Permit { admission: Arc::clone(self), caller: None })
    }

    /// Returns the refusals since the last call.
    pub fn run_timers(&self) -> Vec<Event> {
        let mut state = self.state.lock();
        state.handshakes.run_timers(self.started.elapsed());
        std::iter::from_fn(|| state.telemetry.poll_event()).collect()
    }

    /// The open connections, and what each limit has refused.
    pub fn counts(&self) -> (u64, [u64; Limit::ALL.len()]) {
        let state = self.state.lock();
        (state.connections as u64, state.telemetry.counters.limited)
    }
}

impl State {
    fn refuse(&mut self, limit: Limit, by: SocketAddr) -> Limit {
        self.telemetry.record_limit(limit, by);
        limit
    }
}

impl Permit {
    /// Counts the connection against this client's limits, unless it has been already.
    pub fn charge(&mut self, client: SocketAddr) -> Result<(), Limit> {
        if self.caller.is_some() {
            return Ok(());
        }
        let (mut state, caller) = (self.admission.state.lock(), Caller::at(client));
        if !state.per_caller.has_room(caller, 1) {
            return Err(state.refuse(Limit::GatewayConnectionsPerCaller, client));
        }
        if !state.handshakes.take(self.admission.started.elapsed(), caller, 1) {
            return Err(state.refuse(Limit::Handshakes, client));
        }
        state.per_caller.take(caller, 1);
        self.caller = Some(caller);
        Ok(())
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        let mut state = self.admission.state.lock();
        state.connections -= 1;
        if let Some(caller) = self.caller {
            state.per_caller.release(caller, 1);
        }
    }
}
