//! The functions of bindings/web/framelock.js, made safe. JavaScript calls back only from the page's event loop, so
//! never while the session's lock is held.
#![allow(unsafe_code)]

use std::ffi::c_void;
use std::time::Duration;

use crate::format::wire::gateway::Carrier;

/// Returns the milliseconds until it is next due, or less than 0 if it has ended.
type Callback = unsafe extern "C" fn(context: *mut c_void, is_page_closing: bool) -> f64;

unsafe extern "C" {
    fn framelock_js_spawn(run: Callback, context: *mut c_void) -> u32;
    safe fn framelock_js_wake(task: u32);
    fn framelock_js_open(urls: *const u8, size: usize) -> u32;
    safe fn framelock_js_watch(gateway: u32, task: u32);
    fn framelock_js_send(gateway: u32, is_web_transport: bool, datagram: *const u8, size: usize);
    fn framelock_js_receive(
        gateway: u32,
        buffer: *mut u8,
        capacity: usize,
        is_web_transport: *mut bool,
    ) -> isize;
    safe fn framelock_js_close(gateway: u32);
}

/// Why a task runs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Wakeup {
    /// Its time has come, it was woken, or a gateway that it watches has a datagram.
    Usual,
    /// This is its last chance to send anything.
    PageClosing,
}

type Work = Box<dyn FnMut(Wakeup) -> Option<Duration>>;

/// Work that the page's event loop runs again and again. The default is none.
#[derive(Clone, Copy, Default)]
pub struct Task(u32);

impl Task {
    /// `work` first runs once the game has returned to the event loop. It returns how long it may sleep, or `None`
    /// to end.
    pub fn spawn(work: impl FnMut(Wakeup) -> Option<Duration> + 'static) -> Self {
        let context: *mut Work = Box::into_raw(Box::new(Box::new(work)));
        // SAFETY: the context is what `run` expects, and JavaScript forgets it once `run` says that it has ended.
        Self(unsafe { framelock_js_spawn(run, context.cast()) })
    }

    /// Makes it run soon, unless it has ended.
    pub fn wake(self) {
        framelock_js_wake(self.0);
    }
}

unsafe extern "C" fn run(context: *mut c_void, is_page_closing: bool) -> f64 {
    // SAFETY: it came from `Box::into_raw`, and no other call is using it.
    let mut work = unsafe { Box::from_raw(context.cast::<Work>()) };
    let wakeup = if is_page_closing { Wakeup::PageClosing } else { Wakeup::Usual };
    let Some(sleep) = work(wakeup) else { return -1.0 };
    Box::leak(work);
    sleep.as_secs_f64() * 1000.0
}

/// The connections to one server's gateway. Each is opened when it is first sent to, and again if it fails.
pub struct Gateway(u32);

impl Gateway {
    /// The first of the WebSockets' URLs is at the server's own address, whose host WebTransport uses too.
    pub fn new(urls: &[String]) -> Self {
        let lines = urls.join("\n");
        // SAFETY: it reads that many bytes, and keeps no pointer.
        Self(unsafe { framelock_js_open(lines.as_ptr(), lines.len()) })
    }

    /// From now on each datagram that arrives runs this task, and no other.
    pub fn watch(&self, task: Task) {
        framelock_js_watch(self.0, task.0);
    }

    /// What cannot be sent soon is lost.
    pub fn send(&self, carrier: Carrier, datagram: &[u8]) {
        // SAFETY: it copies that many bytes.
        unsafe {
            framelock_js_send(
                self.0,
                carrier == Carrier::WebTransport,
                datagram.as_ptr(),
                datagram.len(),
            )
        }
    }

    /// The oldest datagram's carrier and size. One that is too long is cut off.
    pub fn receive(&self, buffer: &mut [u8]) -> Option<(Carrier, usize)> {
        let mut is_web_transport = false;
        // SAFETY: it writes no more than the buffer holds, and 0 or 1 to the bool.
        let size = unsafe {
            framelock_js_receive(self.0, buffer.as_mut_ptr(), buffer.len(), &mut is_web_transport)
        };
        let carrier = if is_web_transport { Carrier::WebTransport } else { Carrier::WebSocket };
        Some((carrier, size.try_into().ok()?))
    }
}

impl Drop for Gateway {
    fn drop(&mut self) {
        framelock_js_close(self.0);
    }
}
