//! Datagrams and messages that are authentic, and that no correct peer would send.

use super::Script;
use super::network::{FakeNetwork, SentDatagram, TICK, route};
use crate::common::units::MAX_DATAGRAM_SIZE;
use crate::format::wire::control::{ControlMessage, MAX_CONTROL_SIZE};
use crate::format::wire::packet::Packet;
use crate::net::link::Link;
use crate::session::Core;

pub fn link_to(core: &mut Core, other: usize) -> Option<&mut Link> {
    let mut links = core.common_mut().endpoint.links_mut().map(|(_, link)| link);
    links.find(|link| link.route() == Some(route(other)))
}

pub fn seal(
    network: &mut FakeNetwork,
    from: usize,
    to: usize,
    plain: &[u8],
) -> Option<SentDatagram> {
    let mut buffer = [0; MAX_DATAGRAM_SIZE];
    let size = link_to(&mut network.cores[from], to)?.cipher().seal(plain, &mut buffer);
    Some(SentDatagram { from, to, bytes: buffer[..size].to_vec() })
}

/// The same datagram with `bytes` written over its payload from `at` on, and just as authentic.
fn forge(
    network: &mut FakeNetwork,
    datagram: &SentDatagram,
    at: usize,
    bytes: &[u8],
) -> Option<SentDatagram> {
    let Packet::Sealed(sealed) = Packet::read(&datagram.bytes).ok()? else { return None };
    let mut buffer = [0; MAX_DATAGRAM_SIZE];
    let link = link_to(network.cores.get_mut(datagram.to)?, datagram.from)?;
    let size = link.cipher().peek(sealed, &mut buffer)?.len();
    let plain = &mut buffer[..size];
    for (old, new) in plain.iter_mut().skip(at % size.max(1)).zip(bytes) {
        *old = *new;
    }
    seal(network, datagram.from, datagram.to, plain)
}

/// Sends the message that `bytes` start with, reliably.
pub fn send_control(
    network: &mut FakeNetwork,
    from: usize,
    to: usize,
    bytes: &[u8],
) -> Option<bool> {
    let mut sizes = (1..=bytes.len().min(MAX_CONTROL_SIZE)).rev();
    let message = sizes.find_map(|size| ControlMessage::read(&bytes[..size]).ok())?;
    Some(link_to(&mut network.cores[from], to)?.send_control(network.now, &message))
}

/// Runs a turn in which a few bytes of what `from` sends to `to` are overwritten. True if it sent any.
pub fn tamper(network: &mut FakeNetwork, script: &mut Script<'_>, from: usize, to: usize) -> bool {
    let (at, size) = (script.byte().into(), 1 + script.below(4));
    let (bytes, mut forged) = ([(); 4].map(|()| script.byte()), false);
    network.run(1, TICK, |network, datagram| {
        if (datagram.from, datagram.to) == (from, to)
            && let Some(forgery) = forge(network, datagram, at, &bytes[..size])
        {
            (*datagram, forged) = (forgery, true);
        }
    });
    forged
}
