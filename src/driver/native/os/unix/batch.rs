//! Many datagrams in one system call, for the server. Only Linux has the calls.

#![allow(unsafe_code)]

use std::io;
use std::mem::zeroed;
use std::net::SocketAddr;
use std::os::fd::AsRawFd;

use socket2::{SockAddr, SockAddrStorage, Socket};

use super::packet_info::{ControlBuffer, destination};
use crate::driver::platform::udp::batch::{BATCH_SIZE, OutgoingDatagram, SLOT_SIZE};
use crate::driver::platform::udp::socket::ReceivedDatagram;

/// Fills the first slots, and tells `handle` of each.
pub fn receive_batch(
    socket: &Socket,
    slots: &mut [[u8; SLOT_SIZE]; BATCH_SIZE],
    mut handle: impl FnMut(usize, ReceivedDatagram),
) -> io::Result<()> {
    let mut names: [_; BATCH_SIZE] = std::array::from_fn(|_| SockAddrStorage::zeroed());
    let mut controls = [const { ControlBuffer::EMPTY }; BATCH_SIZE];
    let mut data = slots
        .each_mut()
        .map(|slot| libc::iovec { iov_base: slot.as_mut_ptr().cast(), iov_len: slot.len() });
    // SAFETY: zeros are a valid header.
    let mut headers: [libc::mmsghdr; BATCH_SIZE] = unsafe { zeroed() };
    let parts = names.iter_mut().zip(&mut controls).zip(&mut data);
    for (libc::mmsghdr { msg_hdr: header, .. }, ((name, control), data)) in
        headers.iter_mut().zip(parts)
    {
        header.msg_namelen = name.size_of();
        header.msg_name = std::ptr::from_mut(name).cast();
        header.msg_iov = data;
        header.msg_iovlen = 1;
        header.msg_control = std::ptr::from_mut(control).cast();
        header.msg_controllen = size_of::<ControlBuffer>() as _;
    }
    // SAFETY: each header points at buffers of the sizes that it gives, which outlive the call.
    let count = unsafe {
        let no_timeout = std::ptr::null_mut();
        libc::recvmmsg(socket.as_raw_fd(), headers.as_mut_ptr(), BATCH_SIZE as _, 0, no_timeout)
    };
    let count = usize::try_from(count).map_err(|_| io::Error::last_os_error())?;
    for (slot, (header, name)) in headers.iter().zip(names).take(count).enumerate() {
        // SAFETY: the system has filled in this header, its name and its control buffer.
        let (from, to) = unsafe {
            (SockAddr::new(name, header.msg_hdr.msg_namelen), destination(&header.msg_hdr))
        };
        if let Some(from) = from.as_socket() {
            handle(slot, ReceivedDatagram { size: header.msg_len as usize, from, to });
        }
    }
    Ok(())
}

/// Returns how many of the first were sent. `address_of` gives a receiver's address in the socket's family.
pub fn send_batch(
    socket: &Socket,
    datagrams: &[OutgoingDatagram],
    bytes: &[u8],
    address_of: impl Fn(SocketAddr) -> SocketAddr,
) -> usize {
    let datagrams = &datagrams[..datagrams.len().min(BATCH_SIZE)];
    let mut parts = [const { None }; BATCH_SIZE];
    // SAFETY: zeros are a valid header.
    let mut headers: [libc::mmsghdr; BATCH_SIZE] = unsafe { zeroed() };
    for ((header, part), datagram) in headers.iter_mut().zip(&mut parts).zip(datagrams) {
        let (to, content) = (address_of(datagram.to), &bytes[datagram.range.clone()]);
        let data =
            libc::iovec { iov_base: content.as_ptr().cast_mut().cast(), iov_len: content.len() };
        let (name, data, control) = part.insert((SockAddr::from(to), data, ControlBuffer::EMPTY));
        let header = &mut header.msg_hdr;
        header.msg_name = name.as_ptr().cast_mut().cast();
        header.msg_namelen = name.len();
        header.msg_iov = data;
        header.msg_iovlen = 1;
        if let Some(from) = datagram.from {
            let control = control.with_source(from, to);
            header.msg_control = control.as_ptr().cast_mut().cast();
            header.msg_controllen = control.len() as _;
        }
    }
    // SAFETY: each header points at buffers of the sizes that it gives, which outlive the call and are
    // only read.
    let count = unsafe {
        libc::sendmmsg(socket.as_raw_fd(), headers.as_mut_ptr(), datagrams.len() as _, 0)
    };
    usize::try_from(count).unwrap_or(0)
}
