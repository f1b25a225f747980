//! The UDP socket, and sleeping until it has something.

mod socket;

use std::io::{self, ErrorKind};
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, UdpSocket};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use polling::{Event, Events, Poller};
use socket2::{Domain, Protocol, Socket, Type};

use super::address::{self, Local};
use super::os::{self, OVERSIZE_ERROR};
use crate::error::{Cause, Error};
use crate::units::MAX_DATAGRAM_SIZE;

/// Holds a good second of a flood, so that a match's own datagrams are not the ones dropped.
const RECEIVE_BUFFER_BYTES: usize = 1 << 20;
/// One poll reads no more than this, so that a flood cannot keep the game waiting.
const DATAGRAMS_PER_POLL: usize = 1024;
/// This many errors in a row are the socket's own, as when iOS has reclaimed it in the background.
const ERRORS_PER_POLL: usize = 16;

pub struct Udp {
    socket: UdpSocket,
    pub local: SocketAddr,
    dual_stack: bool,
    poller: Poller,
    events: Mutex<Events>,
    /// The socket would keep waking a sleeper, with nothing to read.
    failing: AtomicBool,
}

fn open(address: SocketAddr) -> io::Result<(UdpSocket, bool)> {
    let socket = Socket::new(Domain::for_address(address), Type::DGRAM, Some(Protocol::UDP))?;
    let dual_stack = address.ip() == Ipv6Addr::UNSPECIFIED && socket.set_only_v6(false).is_ok();
    // Only a wish: the system may grant less, and its default works too.
    let _ = socket.set_recv_buffer_size(RECEIVE_BUFFER_BYTES);
    os::prepare_socket(&socket);
    socket.set_nonblocking(true)?;
    let mut retries = 0..os::PORT_RELEASE_MS;
    while let Err(error) = socket.bind(&address.into()) {
        if error.kind() != ErrorKind::AddrInUse || retries.next().is_none() {
            return Err(error);
        }
        std::thread::sleep(Duration::from_millis(1));
    }
    Ok((socket.into(), dual_stack))
}

fn open_everywhere(port: u16) -> io::Result<(UdpSocket, bool)> {
    match open((Ipv6Addr::UNSPECIFIED, port).into()) {
        Ok((socket, true)) => return Ok((socket, true)),
        Err(error) if error.kind() == ErrorKind::AddrInUse => return Err(error),
        // This machine has no IPv6, or none that can share a socket with IPv4.
        _ => {}
    }
    open((Ipv4Addr::UNSPECIFIED, port).into())
}

impl Udp {
    pub fn bind(text: &str) -> Result<Self, Error> {
        let opened = match address::parse_local(text)? {
            Local::Port(port) => open_everywhere(port),
            Local::Address(address) => open(address),
        };
        let (socket, dual_stack) = opened.map_err(|cause| match cause.kind() {
            ErrorKind::AddrInUse => Error(Cause::PortInUse(text.to_owned())),
            // Unix keeps low ports for root, and Windows says this of reserved and exclusive ones.
            ErrorKind::PermissionDenied => Error(Cause::PortForbidden(text.to_owned())),
            _ => Error(Cause::Bind { address: text.to_owned(), cause }),
        })?;
        Self::watch(socket, dual_stack)
            .map_err(|cause| Error(Cause::System { action: "watch the socket", cause }))
    }

    #[allow(unsafe_code)]
    fn watch(socket: UdpSocket, dual_stack: bool) -> io::Result<Self> {
        let (local, poller) = (socket.local_addr()?, Poller::new()?);
        let events = Mutex::new(Events::with_capacity(4.try_into().expect("it is not zero")));
        // SAFETY: `drop` deletes the socket from the poller before the socket closes.
        unsafe { poller.add(&socket, Event::none(0)) }?;
        Ok(Self { socket, local, dual_stack, poller, events, failing: false.into() })
    }

    pub fn can_reach(&self, address: &SocketAddr) -> bool {
        self.dual_stack || address.is_ipv4() == self.local.is_ipv4()
    }

    /// A datagram that cannot be sent counts as lost; the protocol deals with that.
    pub fn send(&self, datagram: &[u8], to: SocketAddr) {
        let to = match to {
            SocketAddr::V4(v4) if self.dual_stack => (v4.ip().to_ipv6_mapped(), v4.port()).into(),
            _ => to,
        };
        let interrupted = |error: io::Error| error.kind() == ErrorKind::Interrupted;
        while self.socket.send_to(datagram, to).is_err_and(interrupted) {}
    }

    pub fn receive(&self, buffer: &mut ReceiveBuffer, handle: impl FnMut(SocketAddr, &[u8])) {
        let healthy = drain(|buffer| self.socket.recv_from(buffer), buffer, handle);
        self.failing.store(!healthy, Ordering::Relaxed);
    }

    /// Sleeps until a datagram is there, `wake` is called or the time is up. One thread at a time.
    pub fn sleep(&self, timeout: Duration) {
        let mut events = self.events.lock();
        events.clear();
        // Interest lapses each time it fires, so every sleep renews it.
        let armed = match self.failing.load(Ordering::Relaxed) {
            true => Ok(()),
            false => self.poller.modify(&self.socket, Event::readable(0)),
        };
        let slept = armed.and_then(|()| self.poller.wait(&mut events, Some(timeout)));
        if slept.is_err() {
            // Blind naps keep the session alive where spinning would burn a core.
            std::thread::sleep(timeout.min(Duration::from_millis(1)));
        }
    }

    pub fn wake(&self) {
        // If this fails, the sleeper's own timeout still wakes it.
        let _ = self.poller.notify();
    }
}

impl Drop for Udp {
    fn drop(&mut self) {
        let _ = self.poller.delete(&self.socket);
        // On Windows that only asks to cancel the poll, which holds the port until it is collected.
        let events = self.events.get_mut();
        events.clear();
        let _ = self.poller.wait(events, Some(Duration::ZERO));
    }
}

/// One byte longer than any good datagram, so that a truncated one is seen to be too long.
pub type ReceiveBuffer = [u8; MAX_DATAGRAM_SIZE + 1];

/// False if the socket gives nothing but errors.
fn drain(
    mut receive: impl FnMut(&mut [u8]) -> io::Result<(usize, SocketAddr)>,
    buffer: &mut ReceiveBuffer,
    mut handle: impl FnMut(SocketAddr, &[u8]),
) -> bool {
    let mut errors = 0;
    for _ in 0..DATAGRAMS_PER_POLL {
        let (size, from) = match receive(buffer) {
            Ok(received) => received,
            Err(error) if error.kind() == ErrorKind::WouldBlock => break,
            Err(error) if error.raw_os_error() == Some(OVERSIZE_ERROR) => {
                (buffer.len(), (Ipv4Addr::UNSPECIFIED, 0).into())
            }
            Err(_) if errors == ERRORS_PER_POLL => return false,
            // A reset is about some earlier datagram of ours, and more may be queued behind it.
            Err(_) => {
                errors += 1;
                continue;
            }
        };
        errors = 0;
        handle(address::canonical(from), &buffer[..size]);
    }
    true
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_connection_reset_does_not_end_the_poll() {
        let from: SocketAddr = "127.0.0.1:1".parse().unwrap();
        let mut script = [
            Err(ErrorKind::ConnectionReset.into()),
            Ok((3, from)),
            Err(ErrorKind::Interrupted.into()),
            Err(io::Error::from_raw_os_error(OVERSIZE_ERROR)),
            Ok((5, from)),
            Err(ErrorKind::WouldBlock.into()),
        ]
        .into_iter();
        let mut sizes = Vec::new();
        assert!(drain(|_| script.next().unwrap(), &mut [0; _], |_, it| sizes.push(it.len())));
        assert_eq!(sizes, [3, MAX_DATAGRAM_SIZE + 1, 5]);
    }

    #[test]
    fn a_dead_socket_is_given_up_on_and_no_longer_wakes_the_sleeper() {
        assert!(!drain(|_| Err(ErrorKind::NotConnected.into()), &mut [0; _], |_, _| {}));
        let udp = Udp::bind("127.0.0.1:0").unwrap();
        udp.send(b"x", udp.local);
        udp.failing.store(true, Ordering::Relaxed);
        udp.sleep(Duration::from_millis(20));
        assert!(udp.events.lock().is_empty());
        udp.failing.store(false, Ordering::Relaxed);
        udp.sleep(Duration::from_secs(60));
        assert!(!udp.events.lock().is_empty());
    }
}
