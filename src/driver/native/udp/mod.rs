//! A session's UDP sockets, and sleeping until they have something.

#[doc(hidden)]
pub mod batch;
mod bind;
mod drain;
mod gateway;
mod interfaces;
mod slot;
#[doc(hidden)]
pub mod socket;
mod sources;
mod spares;
#[cfg(test)]
mod tests;

use std::io::{self, ErrorKind};
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::{Duration, Instant};

use drain::{Drained, drain};
use gateway::Gateways;
use interfaces::Interfaces;
use parking_lot::{Condvar, Mutex};
use slot::{PortPolicy, SocketSlot};
use socket::{ReceivedDatagram, Socket};
use sources::SourceAddresses;
use spares::SpareSocket;

use super::os::{self, Sleeper};
use crate::api::error::{Cause, Error};
use crate::driver::address::{self, Local};
use crate::driver::inner::ReceiveBuffer;
use crate::format::wire::gateway::server_at;
use crate::format::wire::{Route, SocketId};
use crate::net::discovery::server_list::ServerList;

pub struct Udp {
    main: SocketSlot,
    /// Hears broadcasts, and sends nothing.
    lan: SocketSlot,
    spares: [SpareSocket; SocketId::SPARES],
    gateways: Gateways,
    bound: IpAddr,
    dual_stack: bool,
    sources: Mutex<SourceAddresses>,
    sleeper: Arc<Sleeper>,
}

fn cannot_watch(cause: io::Error) -> Error {
    Error(Cause::System { action: "watch the socket", cause })
}

/// The locks allocate their table of waiters when a thread first waits, which might be in mid-match.
fn wait_once() {
    Condvar::new().wait_for(&mut Mutex::new(()).lock(), Duration::ZERO);
}

impl Udp {
    pub fn bind(text: &str) -> Result<Self, Error> {
        let local = address::parse_local(text)?;
        let socket = bind::open(&local).map_err(|cause| bind::explain(text, &local, cause))?;
        let port =
            if bind::port_of(&local) == 0 { PortPolicy::Assigned } else { PortPolicy::Chosen };
        Self::with_socket(socket, port).map_err(cannot_watch)
    }

    fn with_socket(socket: Socket, port: PortPolicy) -> io::Result<Self> {
        wait_once();
        let sleeper = Arc::new(Sleeper::new()?);
        let udp = Self {
            main: SocketSlot::empty(sleeper.clone()),
            lan: SocketSlot::empty(sleeper.clone()),
            spares: std::array::from_fn(|_| SpareSocket::empty(sleeper.clone())),
            gateways: Gateways::default(),
            bound: socket.local_addr()?.ip(),
            dual_stack: socket.is_dual_stack(),
            sources: Mutex::new(SourceAddresses::new()),
            sleeper,
        };
        udp.main.fill(socket, port)?;
        Ok(udp)
    }

    /// What is sent to the address of one of these servers' gateways goes by a WebSocket.
    pub fn with_gateways(self, servers: &ServerList) -> Self {
        Self { gateways: Gateways::new(servers), ..self }
    }

    fn address(&self) -> SocketAddr {
        self.main.address().expect("the main slot is filled from the start")
    }

    /// One that the system chose can change, if the socket dies and another takes its port.
    pub fn port(&self) -> u16 {
        self.address().port()
    }

    pub fn can_reach(&self, address: &SocketAddr) -> bool {
        self.has_family_of(address.ip())
    }

    fn has_family_of(&self, ip: IpAddr) -> bool {
        self.dual_stack || ip.is_ipv4() == self.bound.is_ipv4()
    }

    /// Lets `send` take a broadcast address.
    pub fn allow_broadcast(&self) {
        self.main.allow_broadcast();
    }

    /// Sends from the address that `to` last dialled. A full buffer is plain loss, and no error.
    pub fn send(&self, datagram: &[u8], to: SocketAddr) -> io::Result<()> {
        if let Some((_, server)) = server_at(to) {
            self.gateways.send(server, datagram, &self.sleeper);
            return Ok(());
        }
        let from = self.sources.lock().for_answering(Instant::now(), to);
        match self.main.call(|socket| socket.send(datagram, to, from)) {
            Err(error) if error.kind() == ErrorKind::WouldBlock => Ok(()),
            Err(error) if error.raw_os_error() == Some(os::NO_BUFFER_ERROR) => Ok(()),
            sent => sent,
        }
    }

    /// `handle` may send.
    pub fn receive(&self, buffer: &mut ReceiveBuffer, mut handle: impl FnMut(SocketAddr, &[u8])) {
        receive_from(&self.main, buffer, |received, datagram| {
            if let Some(to) = received.to {
                self.sources.lock().note(Instant::now(), received.from, to);
            }
            handle(received.from, datagram);
        });
        self.gateways.receive(buffer, handle);
    }

    /// A failure counts as loss: the main socket reports what is wrong with the network.
    pub fn send_from_spare(&self, id: SocketId, datagram: &[u8], to: SocketAddr) {
        if server_at(to).is_some() {
            return;
        }
        let spare = &self.spares[id.slot()];
        let is_new = spare.id() != Some(id);
        let _ = spare.send(id, bind::with_port(self.address(), 0), datagram, to);
        if is_new {
            // The sleeping thread has yet to watch it.
            self.wake();
        }
    }

    /// Without a spare socket there is nothing, and no system call.
    pub fn receive_from_spares(
        &self,
        buffer: &mut ReceiveBuffer,
        mut handle: impl FnMut(Route, &[u8]),
    ) {
        for spare in &self.spares {
            let Some(id) = spare.id() else { continue };
            receive_from(&spare.slot, buffer, |it, datagram| {
                handle(Route::Spare(id, it.from), datagram)
            });
        }
    }

    /// Also hears IPv4 broadcasts to `port`, as other games on this machine may. It takes the
    /// place of any port that was given before.
    pub fn listen_on_lan(&self, port: u16) -> Result<(), Error> {
        let address = SocketAddr::from((Ipv4Addr::UNSPECIFIED, port));
        if self.lan.address() == Some(address) {
            return Ok(());
        }
        // Some systems would allow it, and give the match's datagrams to either socket.
        let opened = if port == self.port() {
            Err(ErrorKind::AddrInUse.into())
        } else {
            Socket::bind_shared(address)
        };
        let explain = |cause| bind::explain(&format!(":{port}"), &Local::Address(address), cause);
        self.lan.fill(opened.map_err(explain)?, PortPolicy::Shared).map_err(cannot_watch)
    }

    /// Without `listen_on_lan` there is nothing, and no system call.
    pub fn receive_from_lan(
        &self,
        buffer: &mut ReceiveBuffer,
        mut handle: impl FnMut(SocketAddr, &[u8]),
    ) {
        receive_from(&self.lan, buffer, |received, datagram| handle(received.from, datagram));
    }

    /// Where the socket can be reached, best first. It asks the system, so it is not for each tick.
    pub fn local_addresses(&self) -> Vec<SocketAddr> {
        let address = self.address();
        if !self.bound.is_unspecified() {
            return vec![address];
        }
        let ips = Interfaces::ask_system().reachable(|ip| self.has_family_of(ip));
        ips.into_iter().map(|ip| (ip, address.port()).into()).collect()
    }

    /// Where to send so that all who listen on `port` nearby hear it. It too asks the system.
    pub fn lan_addresses(&self, port: u16) -> Vec<SocketAddr> {
        let ips = Interfaces::ask_system().broadcasts(self.bound);
        ips.into_iter().map(|ip| (ip, port).into()).filter(|to| self.can_reach(to)).collect()
    }

    /// Sleeps until a datagram is there, `wake` is called or the time is up, and now and then less.
    /// One thread at a time.
    pub fn sleep(&self, timeout: Duration) {
        let slots = [&self.main, &self.lan, &self.spares[0].slot, &self.spares[1].slot];
        let held = slots.map(SocketSlot::hold);
        let timeout = held.iter().map(|it| it.longest_sleep()).fold(timeout, Duration::min);
        let slept = self.sleeper.sleep(held.each_ref().map(|it| it.socket()), timeout);
        drop(held);
        let Ok(hung_up) = slept else {
            // If polling fails, short sleeps keep the session alive without spinning.
            return std::thread::sleep(timeout.min(Duration::from_millis(1)));
        };
        for (slot, hung_up) in slots.into_iter().zip(hung_up) {
            if hung_up {
                slot.check_for_hang_up();
            }
        }
    }

    pub fn wake(&self) {
        self.sleeper.wake();
    }
}

fn receive_from(
    slot: &SocketSlot,
    buffer: &mut ReceiveBuffer,
    handle: impl FnMut(ReceivedDatagram, &[u8]),
) {
    if drain(|buffer| slot.call(|it| it.recv(buffer)), buffer, handle) == Drained::OnlyErrors {
        slot.declare_dead();
    }
}
