//! `getaddrinfo`, which the standard library skips for a host that is an address already.

#![allow(unsafe_code)]

use std::ffi::CString;
use std::net::{Ipv4Addr, SocketAddr, SocketAddrV6};
use std::ptr::{null, null_mut};

/// Apple translates an IPv4 literal only with `AI_DEFAULT`.
#[cfg(target_vendor = "apple")]
const LITERAL_FLAGS: libc::c_int = libc::AI_DEFAULT;
/// Android refuses the other half of `AI_DEFAULT`.
#[cfg(target_os = "android")]
const LITERAL_FLAGS: libc::c_int = libc::AI_ADDRCONFIG;
#[cfg(not(any(target_vendor = "apple", target_os = "android")))]
const LITERAL_FLAGS: libc::c_int = 0;

/// Blocks. Empty if the host is unknown.
pub fn lookup(host: &str, port: u16) -> Vec<SocketAddr> {
    let Ok(name) = CString::new(host) else { return Vec::new() };
    // SAFETY: it is numbers and pointers, for which zero means "no preference".
    let mut hints: libc::addrinfo = unsafe { std::mem::zeroed() };
    hints.ai_socktype = libc::SOCK_DGRAM;
    if host.parse::<Ipv4Addr>().is_ok() {
        hints.ai_flags = LITERAL_FLAGS;
    }
    let mut list = null_mut();
    let mut found = Vec::new();
    // SAFETY: the arguments are valid for the call, and the list is read only until it is freed.
    unsafe {
        if libc::getaddrinfo(name.as_ptr(), null(), &hints, &mut list) != 0 {
            return found;
        }
        let mut next = list;
        while let Some(entry) = next.as_ref() {
            found.extend(address(entry, port));
            next = entry.ai_next;
        }
        libc::freeaddrinfo(list);
    }
    found
}

/// # Safety
///
/// The entry's address is of the family that it names.
unsafe fn address(entry: &libc::addrinfo, port: u16) -> Option<SocketAddr> {
    match entry.ai_family {
        libc::AF_INET => {
            // SAFETY: the family tells the type.
            let v4 = unsafe { entry.ai_addr.cast::<libc::sockaddr_in>().read_unaligned() };
            Some((v4.sin_addr.s_addr.to_ne_bytes(), port).into())
        }
        libc::AF_INET6 => {
            // SAFETY: the family tells the type.
            let v6 = unsafe { entry.ai_addr.cast::<libc::sockaddr_in6>().read_unaligned() };
            Some(SocketAddrV6::new(v6.sin6_addr.s6_addr.into(), port, 0, v6.sin6_scope_id).into())
        }
        _ => None,
    }
}
