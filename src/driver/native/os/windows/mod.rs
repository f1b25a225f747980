//! Windows rounds timeouts up to its 15.6 ms tick, and reports a departed peer as a reset.

#![allow(unsafe_code)]

mod packet_info;
mod sleeper;

use std::ffi::c_void;
use std::io;
use std::net::{Ipv4Addr, SocketAddr, ToSocketAddrs};
use std::os::windows::io::{AsRawHandle, AsRawSocket, FromRawHandle, OwnedHandle};
use std::ptr::{null, null_mut};
use std::sync::Arc;
use std::time::{Duration, Instant};

pub use packet_info::PacketInfo;
use parking_lot::Mutex;
pub use sleeper::{Sleeper, has_hung_up};
use socket2::Socket;
use windows_sys::Win32::Foundation::{HANDLE, INVALID_HANDLE_VALUE};
use windows_sys::Win32::Networking::WinSock::{
    SIO_UDP_CONNRESET, WSAEMSGSIZE, WSAENOBUFS, WSAENOTCONN, WSAENOTSOCK, WSAESHUTDOWN, WSAIoctl,
};
use windows_sys::Win32::System::Threading::{
    CREATE_WAITABLE_TIMER_HIGH_RESOLUTION, CreateWaitableTimerExW, INFINITE,
    RegisterWaitForSingleObject, SetWaitableTimer, TIMER_ALL_ACCESS, UnregisterWaitEx,
    WT_EXECUTEDEFAULT,
};

pub const OVERSIZE_ERROR: i32 = WSAEMSGSIZE;
pub const NO_BUFFER_ERROR: i32 = WSAENOBUFS;
pub const DEAD_SOCKET_ERRORS: [i32; 3] = [WSAENOTCONN, WSAESHUTDOWN, WSAENOTSOCK];
pub const LOOPBACK_BROADCAST: Ipv4Addr = Ipv4Addr::new(127, 255, 255, 255);
/// A closed socket can keep its port for a moment, until the cancelling of its poll has gone through.
pub const PORT_RELEASE_MS: u32 = 200;

/// Turns resets off. If that fails, the receive loop skips them anyway.
pub fn prepare_socket(socket: &Socket) {
    let off = 0u32;
    let mut returned = 0;
    let socket = socket.as_raw_socket() as usize;
    let input = (&raw const off).cast();
    // SAFETY: the socket is open, and both pointers are valid for this synchronous call.
    unsafe {
        WSAIoctl(
            socket,
            SIO_UDP_CONNRESET,
            input,
            4,
            null_mut(),
            0,
            &mut returned,
            null_mut(),
            None,
        )
    };
}

pub fn share_port(socket: &Socket) -> io::Result<()> {
    socket.set_reuse_address(true)
}

/// Blocks. Windows translates no literals, so nothing is lost where the standard library skips them.
pub fn lookup(host: &str, port: u16) -> Vec<SocketAddr> {
    (host, port).to_socket_addrs().into_iter().flatten().collect()
}

struct TimerCallback {
    wake: Box<dyn Fn() + Send + Sync>,
    set_for: Mutex<Option<Instant>>,
}

/// A high-resolution timer that wakes all sleepers on time, ahead of their own coarse timeouts.
pub struct Alarm {
    timer: OwnedHandle,
    /// The address of the wait's handle, which is not a kernel handle.
    registration: usize,
    callback: Arc<TimerCallback>,
}

unsafe extern "system" fn on_timer(callback: *mut c_void, _: bool) {
    // SAFETY: `Alarm` keeps the callback until the wait is unregistered and its callbacks are done.
    let callback = unsafe { &*callback.cast::<TimerCallback>() };
    *callback.set_for.lock() = None;
    (callback.wake)();
}

impl Alarm {
    pub fn new(wake: impl Fn() + Send + Sync + 'static) -> io::Result<Self> {
        // SAFETY: null stands for default security and no name.
        let create =
            |flags| unsafe { CreateWaitableTimerExW(null(), null(), flags, TIMER_ALL_ACCESS) };
        // Windows before version 1803 has only the coarse kind.
        let mut kinds = [CREATE_WAITABLE_TIMER_HIGH_RESOLUTION, 0].into_iter().map(create);
        let timer = kinds.find(|timer| !timer.is_null()).ok_or_else(io::Error::last_os_error)?;
        // SAFETY: the handle is new, and nothing else owns it.
        let timer = unsafe { OwnedHandle::from_raw_handle(timer) };
        let callback = Arc::new(TimerCallback { wake: Box::new(wake), set_for: Mutex::new(None) });
        let mut registration: HANDLE = null_mut();
        // SAFETY: the timer and the callback outlive the registration, which `drop` ends.
        let registered = unsafe {
            RegisterWaitForSingleObject(
                &mut registration,
                timer.as_raw_handle(),
                Some(on_timer),
                Arc::as_ptr(&callback).cast(),
                INFINITE,
                WT_EXECUTEDEFAULT,
            )
        };
        if registered == 0 {
            return Err(io::Error::last_os_error());
        }
        Ok(Self { timer, registration: registration as usize, callback })
    }

    /// A timer that is set for earlier serves too: it wakes every sleeper, and each then sets it
    /// again.
    pub fn wake_within(&self, span: Duration) {
        let Some(time) = Instant::now().checked_add(span).filter(|_| !span.is_zero()) else {
            return;
        };
        let mut set_for = self.callback.set_for.lock();
        if set_for.is_none_or(|set_for| time < set_for) {
            // Negative means relative, in units of 100 ns.
            let due = -(span.as_nanos().div_ceil(100).min(i64::MAX as u128) as i64);
            // SAFETY: the timer is open, and `due` is read only during the call.
            let set =
                unsafe { SetWaitableTimer(self.timer.as_raw_handle(), &due, 0, None, null(), 0) };
            *set_for = (set != 0).then_some(time);
        }
    }
}

impl Drop for Alarm {
    fn drop(&mut self) {
        // SAFETY: the registration is ours, and this form waits for callbacks under way.
        unsafe { UnregisterWaitEx(self.registration as HANDLE, INVALID_HANDLE_VALUE) };
    }
}
