//! Asks the operating system what the core needs to know. What blocks and cannot be cancelled gets a
//! thread that nobody waits for.

use std::io;
use std::net::{SocketAddr, TcpStream};
use std::sync::Weak;
use std::time::Duration;

use super::address::{self, Remote};
use super::inner::Shared;
use super::resolve;
use super::udp::Udp;
use crate::common::units::Time;
use crate::net::discovery::system::{LookupTarget, SystemAnswer, SystemRequest};
use crate::session::Core;

/// A name's addresses are all tried at once, so only so many of each IP version are.
const ADDRESSES_PER_FAMILY: usize = 2;
const TCP_PATIENCE: Duration = Duration::from_secs(5);

/// Returns the answer, if it can be had at once.
pub fn meet(need: SystemRequest, udp: &Udp, shared: &Weak<Shared>) -> Option<SystemAnswer> {
    match need {
        SystemRequest::LocalAddresses => Some(SystemAnswer::LocalAddresses(udp.local_addresses())),
        SystemRequest::LanAddresses(asker, port) => {
            udp.allow_broadcast();
            Some(SystemAnswer::Addresses(asker, udp.lan_addresses(port)))
        }
        SystemRequest::Lookup(asker, name) => find(asker, &name, udp, shared),
        SystemRequest::TryTcp(address) => {
            let shared = shared.clone();
            // Without the thread, the server merely counts as silent.
            let _ = detach(move || {
                let works = TcpStream::connect_timeout(&address, TCP_PATIENCE).is_ok();
                if let Some(shared) = shared.upgrade().filter(|_| works) {
                    shared.act(|inner, now| {
                        inner.core.discovery_mut().handle_answer(now, SystemAnswer::TcpWorks)
                    });
                }
            });
            None
        }
    }
}

fn find(asker: LookupTarget, name: &str, udp: &Udp, shared: &Weak<Shared>) -> Option<SystemAnswer> {
    let (host, port) = match address::parse_remote(name) {
        Ok(Remote::Name(host, port)) => (host, port),
        Ok(Remote::Address(it)) if resolve::needs_translation(it) => {
            (it.ip().to_string(), it.port())
        }
        Ok(Remote::Address(it)) if udp.can_reach(&it) => {
            return Some(SystemAnswer::Addresses(asker, vec![it]));
        }
        _ => return Some(SystemAnswer::Addresses(asker, Vec::new())),
    };
    let spawned = look_up(host, port, shared.clone(), move |core, now, found| {
        core.discovery_mut().handle_answer(now, SystemAnswer::Addresses(asker, found));
    });
    spawned.err().map(|_| SystemAnswer::Addresses(asker, Vec::new()))
}

/// `then` gets those of the name's addresses that the socket can reach, if the session is still there.
pub fn look_up(
    host: String,
    port: u16,
    shared: Weak<Shared>,
    then: impl FnOnce(&mut Core, Time, Vec<SocketAddr>) + Send + 'static,
) -> io::Result<()> {
    detach(move || {
        let found = resolve::lookup(&host, port);
        let Some(shared) = shared.upgrade() else { return };
        let mut usable: Vec<SocketAddr> = Vec::new();
        for address in found.into_iter().filter(|it| shared.udp.iter().any(|udp| udp.can_reach(it)))
        {
            if usable.iter().filter(|it| it.is_ipv4() == address.is_ipv4()).count()
                < ADDRESSES_PER_FAMILY
            {
                usable.push(address);
            }
        }
        shared.act(|inner, now| then(&mut inner.core, now, usable));
    })
}

fn detach(work: impl FnOnce() + Send + 'static) -> io::Result<()> {
    std::thread::Builder::new().name("framelock-ask".into()).spawn(work).map(drop)
}
