//! Opening a socket where the game asks, and saying why that failed.

use std::io::{self, ErrorKind};
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};

use super::socket::Socket;
use crate::api::error::{Cause, Error};
use crate::driver::address::Local;

pub fn open(local: &Local) -> io::Result<Socket> {
    match *local {
        Local::Port(port) => open_everywhere(port),
        Local::Address(address) => Socket::bind(address),
    }
}

fn open_everywhere(port: u16) -> io::Result<Socket> {
    match Socket::bind((Ipv6Addr::UNSPECIFIED, port).into()) {
        Ok(socket) if socket.is_dual_stack() => return Ok(socket),
        Err(error) if error.kind() == ErrorKind::AddrInUse => return Err(error),
        // This machine has no IPv6, or none that can share a socket with IPv4.
        _ => {}
    }
    Socket::bind((Ipv4Addr::UNSPECIFIED, port).into())
}

pub fn port_of(local: &Local) -> u16 {
    match *local {
        Local::Port(port) => port,
        Local::Address(address) => address.port(),
    }
}

/// `text` is `local` as the game wrote it.
pub fn explain(text: &str, local: &Local, cause: io::Error) -> Error {
    let address = text.to_owned();
    Error(match cause.kind() {
        ErrorKind::AddrInUse => Cause::PortInUse(address),
        ErrorKind::PermissionDenied if another_port_would_do(local) => {
            Cause::PortForbidden { address, cause }
        }
        ErrorKind::PermissionDenied => Cause::NetworkForbidden { address, cause },
        _ => Cause::Bind { address, cause },
    })
}

/// Unix keeps low ports for root and Windows reserves ranges, but a sandbox gives the same error
/// for every port. Only trying tells them apart.
fn another_port_would_do(local: &Local) -> bool {
    let any_port = match *local {
        Local::Port(_) => Local::Port(0),
        Local::Address(address) => Local::Address(with_port(address, 0)),
    };
    port_of(local) != 0 && open(&any_port).is_ok()
}

pub fn with_port(mut address: SocketAddr, port: u16) -> SocketAddr {
    address.set_port(port);
    address
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refusal_is_blamed_on_the_port_only_if_another_port_would_do() {
        let refused = |port| {
            let cause = io::Error::new(ErrorKind::PermissionDenied, "the system's words");
            let error = explain("here", &Local::Address((Ipv4Addr::LOCALHOST, port).into()), cause);
            assert_eq!(error.kind(), crate::ErrorKind::System);
            assert!(error.to_string().contains("the system's words"), "{error}");
            error.to_string()
        };
        assert!(refused(80).contains("from 1024 up") && !refused(80).contains("INTERNET"));
        assert!(refused(0).contains("INTERNET") && !refused(0).contains("from 1024 up"));
    }
}
