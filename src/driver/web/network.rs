//! A browser's network: the gateways of the config's servers, and nothing else.

use std::io;
use std::net::SocketAddr;
use std::sync::Weak;

use parking_lot::Mutex;

use super::js::{Gateway, Task};
use crate::api::config::Config;
use crate::api::error::Error;
use crate::common::ids::Seats;
use crate::driver::address::RemoteAddress;
use crate::driver::inner::{ReceiveBuffer, Shared};
use crate::format::wire::Route;
use crate::format::wire::gateway::{Carrier, server_at};
use crate::net::discovery::server_list::{GatewayUrl, Server, ServerList};
use crate::net::discovery::system::{LookupTarget, SystemAnswer, SystemRequest};

pub struct Network {
    gateways: Vec<Gateway>,
    watcher: Mutex<Task>,
}

fn no_udp() -> Error {
    Error::state(
        "a browser has no UDP, so it cannot use an address, the LAN or an invite that has no room; set \
         server_address, and meet by a room or by quick play",
    )
}

fn gateway_of(server: &Server) -> Gateway {
    let text = |url: GatewayUrl| {
        format!("{}://{}{}", if url.is_secure { "wss" } else { "ws" }, url.name, url.path)
    };
    let urls = [false, true].into_iter().flat_map(|is_secure| server.gateway_urls(is_secure));
    Gateway::new(&Vec::from_iter(urls.map(text)))
}

impl Network {
    pub fn open(config: &Config) -> Result<Self, Error> {
        if !config.use_gateway {
            return Err(Error::argument(
                "use_gateway is off, but a browser can play only through a server's gateway; leave it on",
            ));
        }
        let gateways = ServerList::of(config)?.servers.iter().map(gateway_of).collect();
        Ok(Self { gateways, watcher: Mutex::default() })
    }

    pub fn port(&self) -> Option<u16> {
        None
    }

    pub fn check_direct(&self) -> Result<(), Error> {
        Err(no_udp())
    }

    pub fn reach(&self, _: RemoteAddress, _: &str) -> Result<RemoteAddress, Error> {
        Err(no_udp())
    }

    pub fn dial_name(_: Weak<Shared>, _: String, _: u16, _: Seats) -> Result<(), Error> {
        Err(no_udp())
    }

    /// What is for a real address, such as a native peer's candidate, is lost.
    pub fn send(&self, route: &Route, datagram: &[u8]) -> io::Result<()> {
        if let Route::Udp(to) = route
            && let Some((carrier, server)) = server_at(*to)
            && let Some(gateway) = self.gateways.get(server)
        {
            gateway.send(carrier, datagram);
        }
        Ok(())
    }

    pub fn receive(&self, buffer: &mut ReceiveBuffer, mut handle: impl FnMut(&Route, &[u8])) {
        for (server, gateway) in self.gateways.iter().enumerate() {
            while let Some((carrier, size)) = gateway.receive(buffer) {
                handle(&Route::Udp(carrier.server_address(server)), &buffer[..size]);
            }
        }
    }

    pub fn answer(&self, request: SystemRequest, _: &Weak<Shared>) -> Option<SystemAnswer> {
        let found = |target, addresses: &[SocketAddr]| {
            Some(SystemAnswer::Addresses(target, addresses.into()))
        };
        match request {
            SystemRequest::LocalAddresses => Some(SystemAnswer::LocalAddresses(Vec::new())),
            // WebTransport stands where UDP would, so the core falls back from it to the WebSocket.
            SystemRequest::Lookup(target @ LookupTarget::Server(server), _) => {
                found(target, &[Carrier::WebTransport.server_address(server)])
            }
            SystemRequest::Lookup(target, _) | SystemRequest::LanAddresses(target, _) => {
                found(target, &[])
            }
            SystemRequest::TryTcp(_) => None,
        }
    }

    pub fn wake(&self) {
        self.watcher.lock().wake();
    }

    /// From now on `wake`, and each datagram that arrives, runs this task.
    pub(super) fn watch(&self, task: Task) {
        *self.watcher.lock() = task;
        for gateway in &self.gateways {
            gateway.watch(task);
        }
    }
}
