//! Asks the operating system what the core needs to know. What blocks and cannot be cancelled gets a
//! thread that nobody waits for.

use std::io;
use std::net::{SocketAddr, TcpStream};
use std::sync::Weak;
use std::time::Duration;

use super::resolve;
use super::udp::Udp;
use crate::common::units::Time;
use crate::driver::address::{self, RemoteAddress};
use crate::driver::inner::Shared;
use crate::net::discovery::system::{LookupTarget, SystemAnswer, SystemRequest};
use crate::session::Core;

/// A name's addresses are all tried at once, so only so many of each IP version are.
const ADDRESSES_PER_FAMILY: usize = 2;
const TCP_TIMEOUT: Duration = Duration::from_secs(5);

/// Returns the answer, if it can be had at once.
pub fn handle_request(
    request: SystemRequest,
    udp: &Udp,
    shared: &Weak<Shared>,
) -> Option<SystemAnswer> {
    match request {
        SystemRequest::LocalAddresses => Some(SystemAnswer::LocalAddresses(udp.local_addresses())),
        SystemRequest::LanAddresses(target, port) => {
            udp.allow_broadcast();
            Some(SystemAnswer::Addresses(target, udp.lan_addresses(port)))
        }
        SystemRequest::Lookup(target, name) => resolve_name(target, &name, udp, shared),
        SystemRequest::TryTcp(address) => {
            let shared = shared.clone();
            // Without the thread, the server merely counts as silent.
            let _ = spawn_detached(move || {
                let works = TcpStream::connect_timeout(&address, TCP_TIMEOUT).is_ok();
                if let Some(shared) = shared.upgrade().filter(|_| works) {
                    shared.update(|inner, now| {
                        inner.core.discovery_mut().handle_answer(now, SystemAnswer::TcpWorks)
                    });
                }
            });
            None
        }
    }
}

fn resolve_name(
    target: LookupTarget,
    name: &str,
    udp: &Udp,
    shared: &Weak<Shared>,
) -> Option<SystemAnswer> {
    let (host, port) = match address::parse_remote(name).map(|it| resolve::with_nat64(it, udp)) {
        Ok(RemoteAddress::Name(host, port)) => (host, port),
        Ok(RemoteAddress::Address(it)) if udp.can_reach(&it) => {
            return Some(SystemAnswer::Addresses(target, vec![it]));
        }
        _ => return Some(SystemAnswer::Addresses(target, Vec::new())),
    };
    let spawned = look_up(host, port, shared.clone(), move |core, now, found| {
        core.discovery_mut().handle_answer(now, SystemAnswer::Addresses(target, found));
    });
    spawned.err().map(|_| SystemAnswer::Addresses(target, Vec::new()))
}

/// `then` gets those of the name's addresses that the socket can reach, if the session is still there.
pub fn look_up(
    host: String,
    port: u16,
    shared: Weak<Shared>,
    then: impl FnOnce(&mut Core, Time, Vec<SocketAddr>) + Send + 'static,
) -> io::Result<()> {
    spawn_detached(move || {
        let found = resolve::lookup(&host, port);
        let Some(shared) = shared.upgrade() else { return };
        let mut usable: Vec<SocketAddr> = Vec::new();
        for address in found
            .into_iter()
            .filter(|it| shared.network.iter().any(|network| network.udp.can_reach(it)))
        {
            if usable.iter().filter(|it| it.is_ipv4() == address.is_ipv4()).count()
                < ADDRESSES_PER_FAMILY
            {
                usable.push(address);
            }
        }
        shared.update(|inner, now| then(&mut inner.core, now, usable));
    })
}

fn spawn_detached(work: impl FnOnce() + Send + 'static) -> io::Result<()> {
    spawn_named("framelock-ask", Box::new(work)).map(drop)
}

/// The work is boxed so that the library has one copy of the code that starts a thread.
pub fn spawn_named(
    name: &str,
    work: Box<dyn FnOnce() + Send>,
) -> io::Result<std::thread::JoinHandle<()>> {
    std::thread::Builder::new().name(name.into()).spawn(work)
}
