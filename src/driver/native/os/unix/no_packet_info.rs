//! On the remaining systems, the routes choose every source address.

use std::io;
use std::net::{IpAddr, SocketAddr};

use socket2::{Domain, Socket};

pub enum PacketInfo {}

impl PacketInfo {
    pub fn enable(_: &Socket, _: Domain) -> Option<Self> {
        None
    }

    pub fn receive(
        &self,
        _: &Socket,
        _: &mut [u8],
    ) -> io::Result<(usize, SocketAddr, Option<IpAddr>)> {
        match *self {}
    }

    pub fn send(&self, _: &Socket, _: &[u8], _: SocketAddr, _: IpAddr) -> io::Result<()> {
        match *self {}
    }
}
