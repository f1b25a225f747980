//! A session whose UDP socket, and whose system, are the simulator's.

use std::net::SocketAddr;

use super::Session;
use super::inner::next_datagram;
use crate::api::config::Config;
use crate::api::error::Error;
use crate::format::wire::Route;
use crate::net::discovery::system::{SystemAnswer, SystemRequest};

pub struct VirtualSocket<'a>(pub &'a Session);

impl VirtualSocket<'_> {
    /// The config must ask for UDP, and name addresses only by number.
    pub fn session(config: &Config, seed: [u8; 32]) -> Result<Session, Error> {
        Session::check(config).and_then(|()| Session::with_socket(config, None, seed))
    }

    pub fn deliver(&self, from: SocketAddr, datagram: &[u8]) {
        self.0
            .shared
            .with_core(|core, now| core.handle_datagram(now, &Route::Udp(from), datagram, None));
    }

    pub fn take(&self) -> Option<(SocketAddr, Vec<u8>)> {
        self.0.shared.update(|inner, now| {
            loop {
                let next =
                    next_datagram(&mut inner.core, &mut inner.impairment, now, &mut inner.buffer)?;
                if let (Route::Udp(to), size) = next {
                    return Some((to, inner.buffer[..size].to_vec()));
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
