//! A session whose UDP socket, and whose system, are the simulator's.

use std::net::SocketAddr;

use super::Session;
use super::inner::next_datagram;
use crate::api::config::Config;
use crate::api::error::Error;
use crate::format::wire::{Route, SocketId};
use crate::net::discovery::system::{SystemAnswer, SystemRequest};

pub struct VirtualSocket<'a>(pub &'a Session);

impl VirtualSocket<'_> {
    /// The config must ask for UDP, and name addresses only by number.
    pub fn session(config: &Config, seed: [u8; 32]) -> Result<Session, Error> {
        Session::check(config).and_then(|()| Session::with_network(config, None, seed))
    }

    pub fn deliver(&self, socket: SocketId, from: SocketAddr, datagram: &[u8]) {
        let route = Route::by_socket(socket, from);
        self.0.shared.with_core(|core, now| core.handle_datagram(now, &route, datagram, None));
    }

    pub fn take(&self) -> Option<(SocketId, SocketAddr, Vec<u8>)> {
        self.0.shared.update(|inner, now| {
            loop {
                let (route, size) =
                    next_datagram(&mut inner.core, &mut inner.impairment, now, &mut inner.buffer)?;
                if let Some((socket, to)) = route.socket_and_address() {
                    return Some((socket, to, inner.buffer[..size].to_vec()));
                }
            }
        })
    }

    /// What came of the datagram just taken: nothing, or this error number.
    pub fn report(&self, to: SocketAddr, error: Option<i32>) {
        self.0.shared.with_core(|core, now| core.handle_sent(now, to, error));
    }

    pub fn poll_system_request(&self) -> Option<SystemRequest> {
        self.0.shared.with_core(|core, _| core.poll_system_request())
    }

    pub fn answer(&self, answer: SystemAnswer) {
        self.0.shared.with_core(|core, now| core.discovery_mut().handle_answer(now, answer));
    }
}
