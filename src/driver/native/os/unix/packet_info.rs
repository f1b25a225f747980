//! A datagram's local address, as a control message of `recvmsg` and `sendmsg`.

#![allow(unsafe_code)]

use std::io::{self, ErrorKind, IoSlice};
use std::mem::zeroed;
use std::net::{IpAddr, SocketAddr};
use std::os::fd::AsRawFd;

use libc::{IP_PKTINFO, IPPROTO_IP, IPPROTO_IPV6, IPV6_PKTINFO, c_int, in_pktinfo, in6_pktinfo};
use socket2::{Domain, MsgHdr, SockAddr, Socket};

/// Room for either family's message, aligned for its header.
#[repr(C, align(8))]
pub(super) struct ControlBuffer([u8; 64]);

/// Proof that a socket reports local addresses.
pub struct PacketInfo(());

impl PacketInfo {
    pub fn enable(socket: &Socket, domain: Domain) -> Option<Self> {
        // On a dual-stack socket the IPv6 option covers IPv4 too, with mapped addresses.
        let (level, name) = match domain {
            Domain::IPV6 => (IPPROTO_IPV6, libc::IPV6_RECVPKTINFO),
            _ => (IPPROTO_IP, IP_PKTINFO),
        };
        let (on, size): (c_int, _) = (1, size_of::<c_int>() as libc::socklen_t);
        // SAFETY: the socket is open, and the value has the size given.
        let result = unsafe {
            libc::setsockopt(socket.as_raw_fd(), level, name, (&raw const on).cast(), size)
        };
        (result == 0).then_some(Self(()))
    }

    /// The size, the sender and the address that it dialled.
    pub fn receive(
        &self,
        socket: &Socket,
        buffer: &mut [u8],
    ) -> io::Result<(usize, SocketAddr, Option<IpAddr>)> {
        let mut control = ControlBuffer::EMPTY;
        let mut data = libc::iovec { iov_base: buffer.as_mut_ptr().cast(), iov_len: buffer.len() };
        // SAFETY: the header points at buffers of the sizes that it gives, which outlive the call,
        // and the system fills in the sender's address and its length.
        let ((size, to), from) = unsafe {
            SockAddr::try_init(|name, name_size| {
                let mut header: libc::msghdr = zeroed();
                header.msg_name = name.cast();
                header.msg_namelen = *name_size;
                header.msg_iov = &mut data;
                header.msg_iovlen = 1;
                header.msg_control = (&raw mut control).cast();
                header.msg_controllen = size_of::<ControlBuffer>() as _;
                let size = libc::recvmsg(socket.as_raw_fd(), &mut header, 0);
                let size = usize::try_from(size).map_err(|_| io::Error::last_os_error())?;
                *name_size = header.msg_namelen;
                Ok((size, destination(&header)))
            })
        }?;
        // A socket that is shut down reads as empty datagrams from nobody.
        Ok((size, from.as_socket().ok_or(ErrorKind::NotConnected)?, to))
    }

    pub fn send(
        &self,
        socket: &Socket,
        datagram: &[u8],
        to: SocketAddr,
        from: IpAddr,
    ) -> io::Result<()> {
        let mut control = ControlBuffer::EMPTY;
        let control = control.with_source(from, to);
        let to = to.into();
        let data = [IoSlice::new(datagram)];
        let message = MsgHdr::new().with_addr(&to).with_buffers(&data).with_control(control);
        socket.sendmsg(&message, 0).map(drop)
    }
}

impl ControlBuffer {
    pub const EMPTY: Self = Self([0; _]);

    /// The message that has a datagram leave from this local address.
    pub fn with_source(&mut self, from: IpAddr, to: SocketAddr) -> &[u8] {
        match from {
            // Also on a dual-stack socket, which hands the datagram to the IPv4 code.
            IpAddr::V4(from) => {
                let ipi_spec_dst = libc::in_addr { s_addr: u32::from_ne_bytes(from.octets()) };
                let ipi_addr = libc::in_addr { s_addr: 0 };
                let info = in_pktinfo { ipi_ifindex: 0, ipi_spec_dst, ipi_addr };
                self.holding(IPPROTO_IP, IP_PKTINFO, info)
            }
            IpAddr::V6(from) => {
                let scope = if let SocketAddr::V6(to) = to { to.scope_id() } else { 0 };
                let ipi6_addr = libc::in6_addr { s6_addr: from.octets() };
                let info = in6_pktinfo { ipi6_addr, ipi6_ifindex: scope as _ };
                self.holding(IPPROTO_IPV6, IPV6_PKTINFO, info)
            }
        }
    }

    fn holding<T>(&mut self, level: c_int, kind: c_int, value: T) -> &[u8] {
        let size = size_of::<T>() as _;
        // SAFETY: the buffer is aligned for a header, and the assertion shows that all fits.
        unsafe {
            let space = libc::CMSG_SPACE(size) as usize;
            assert!(space <= size_of::<Self>(), "a control message fits its buffer");
            let message = (&raw mut *self).cast::<libc::cmsghdr>();
            (*message).cmsg_len = libc::CMSG_LEN(size) as _;
            (*message).cmsg_level = level;
            (*message).cmsg_type = kind;
            libc::CMSG_DATA(message).cast::<T>().write_unaligned(value);
            &self.0[..space]
        }
    }
}

/// # Safety
///
/// `recvmsg` has filled in the header, and its control buffer is a `ControlBuffer` that is still there.
pub(super) unsafe fn destination(header: &libc::msghdr) -> Option<IpAddr> {
    // SAFETY: only one kind of message is turned on, so it is the first, and it fits the buffer.
    unsafe {
        let message = libc::CMSG_FIRSTHDR(header);
        if message.is_null() || header.msg_flags & libc::MSG_CTRUNC != 0 {
            return None;
        }
        let data = libc::CMSG_DATA(message);
        match ((*message).cmsg_level, (*message).cmsg_type) {
            (IPPROTO_IP, IP_PKTINFO) => Some(
                data.cast::<in_pktinfo>().read_unaligned().ipi_addr.s_addr.to_ne_bytes().into(),
            ),
            (IPPROTO_IPV6, IPV6_PKTINFO) => {
                Some(data.cast::<in6_pktinfo>().read_unaligned().ipi6_addr.s6_addr.into())
            }
            _ => None,
        }
    }
}
