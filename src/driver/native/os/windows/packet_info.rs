//! A datagram's local address, as a control message of `WSARecvMsg` and `WSASendMsg`.

#![allow(unsafe_code)]

use std::io::{self, ErrorKind};
use std::net::{IpAddr, SocketAddr};
use std::os::windows::io::AsRawSocket;
use std::ptr::null_mut;

use socket2::{Domain, SockAddr, Socket};
use windows_sys::Win32::Networking::WinSock::{
    CMSGHDR, IN_PKTINFO, IN6_PKTINFO, IP_PKTINFO, IPPROTO_IP, IPPROTO_IPV6, IPV6_PKTINFO,
    LPFN_WSARECVMSG, SIO_GET_EXTENSION_FUNCTION_POINTER, SOCKET, WSABUF, WSAID_WSARECVMSG,
    WSAIoctl, WSAMSG, WSASendMsg, setsockopt,
};

/// Room for a message of each family, aligned for their headers.
#[repr(C, align(8))]
struct ControlBuffer([u8; 128]);

/// A control message as Windows lays it out: the header's alignment pads the value too.
#[repr(C)]
struct Cmsg<T> {
    header: CMSGHDR,
    value: T,
}

impl<T> Cmsg<T> {
    fn new(cmsg_level: i32, cmsg_type: i32, value: T) -> Self {
        let cmsg_len = size_of::<CMSGHDR>() + size_of::<T>();
        Self { header: CMSGHDR { cmsg_len, cmsg_level, cmsg_type }, value }
    }
}

/// Proof that a socket reports local addresses.
pub struct PacketInfo {
    /// Windows exports no `WSARecvMsg`; each socket's provider hands out its own.
    receive: LPFN_WSARECVMSG,
}

fn raw(socket: &Socket) -> SOCKET {
    socket.as_raw_socket() as SOCKET
}

impl PacketInfo {
    pub fn enable(socket: &Socket, domain: Domain) -> Option<Self> {
        let (id, mut receive, mut returned): (_, LPFN_WSARECVMSG, _) = (WSAID_WSARECVMSG, None, 0);
        // SAFETY: the socket is open, and the pointers are valid for this synchronous call.
        unsafe {
            WSAIoctl(
                raw(socket),
                SIO_GET_EXTENSION_FUNCTION_POINTER,
                (&raw const id).cast(),
                size_of_val(&id) as u32,
                (&raw mut receive).cast(),
                size_of::<LPFN_WSARECVMSG>() as u32,
                &mut returned,
                null_mut(),
                None,
            )
        };
        receive?;
        let on = 1u32;
        // SAFETY: the socket is open, and the value has the size given.
        let turn_on = |level, name| unsafe {
            setsockopt(raw(socket), level, name, (&raw const on).cast(), 4) == 0
        };
        // A dual-stack socket needs both.
        let v4 = turn_on(IPPROTO_IP, IP_PKTINFO);
        let v6 = domain == Domain::IPV6 && turn_on(IPPROTO_IPV6, IPV6_PKTINFO);
        (v4 || v6).then_some(Self { receive })
    }

    /// The size, the sender and the address that it dialled.
    pub fn receive(
        &self,
        socket: &Socket,
        buffer: &mut [u8],
    ) -> io::Result<(usize, SocketAddr, Option<IpAddr>)> {
        let receive = self.receive.expect("`enable` found the function");
        let mut control = ControlBuffer([0; _]);
        let len = buffer.len().try_into().unwrap_or(u32::MAX);
        let mut data = WSABUF { len, buf: buffer.as_mut_ptr() };
        // SAFETY: the header points at buffers of the sizes that it gives, which outlive this
        // synchronous call, and the system fills in the sender's address and its length.
        let ((size, control_size), from) = unsafe {
            SockAddr::try_init(|name, name_size| {
                let mut header = WSAMSG {
                    name: name.cast(),
                    namelen: *name_size,
                    lpBuffers: &mut data,
                    dwBufferCount: 1,
                    Control: WSABUF { len: control.0.len() as u32, buf: control.0.as_mut_ptr() },
                    dwFlags: 0,
                };
                let mut size = 0;
                if receive(raw(socket), &mut header, &mut size, null_mut(), None) != 0 {
                    return Err(io::Error::last_os_error());
                }
                *name_size = header.namelen;
                Ok((size as usize, header.Control.len as usize))
            })
        }?;
        let to = control.0.get(..control_size).and_then(destination);
        Ok((size, from.as_socket().ok_or(ErrorKind::NotConnected)?, to))
    }

    pub fn send(
        &self,
        socket: &Socket,
        datagram: &[u8],
        to: SocketAddr,
        from: IpAddr,
    ) -> io::Result<()> {
        match from {
            // Also on a dual-stack socket.
            IpAddr::V4(from) => {
                let mut info = IN_PKTINFO::default();
                info.ipi_addr.S_un.S_addr = u32::from_ne_bytes(from.octets());
                send_with(socket, datagram, to, Cmsg::new(IPPROTO_IP, IP_PKTINFO, info))
            }
            IpAddr::V6(from) => {
                let mut info = IN6_PKTINFO::default();
                info.ipi6_addr.u.Byte = from.octets();
                info.ipi6_ifindex = if let SocketAddr::V6(to) = to { to.scope_id() } else { 0 };
                send_with(socket, datagram, to, Cmsg::new(IPPROTO_IPV6, IPV6_PKTINFO, info))
            }
        }
    }
}

fn send_with<T>(
    socket: &Socket,
    datagram: &[u8],
    to: SocketAddr,
    mut control: Cmsg<T>,
) -> io::Result<()> {
    let to = SockAddr::from(to);
    let len = datagram.len().try_into().unwrap_or(u32::MAX);
    let mut data = WSABUF { len, buf: datagram.as_ptr().cast_mut() };
    let header = WSAMSG {
        name: to.as_ptr().cast_mut().cast(),
        namelen: to.len(),
        lpBuffers: &mut data,
        dwBufferCount: 1,
        Control: WSABUF { len: size_of::<Cmsg<T>>() as u32, buf: (&raw mut control).cast() },
        dwFlags: 0,
    };
    // SAFETY: the header points at buffers of the sizes that it gives, which this synchronous call
    // only reads.
    let result = unsafe { WSASendMsg(raw(socket), &header, 0, &mut 0, null_mut(), None) };
    if result == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

/// Both families' messages begin with the address.
fn destination(mut control: &[u8]) -> Option<IpAddr> {
    loop {
        let (header, value) = control.split_at_checked(size_of::<CMSGHDR>())?;
        // SAFETY: there are bytes enough for a header, which is plain numbers.
        let header = unsafe { header.as_ptr().cast::<CMSGHDR>().read_unaligned() };
        match (header.cmsg_level, header.cmsg_type) {
            (IPPROTO_IP, IP_PKTINFO) => return Some((*value.first_chunk::<4>()?).into()),
            (IPPROTO_IPV6, IPV6_PKTINFO) => return Some((*value.first_chunk::<16>()?).into()),
            _ => {}
        }
        let size = header.cmsg_len.max(size_of::<CMSGHDR>());
        control = control.get(size.checked_next_multiple_of(align_of::<CMSGHDR>())?..)?;
    }
}
