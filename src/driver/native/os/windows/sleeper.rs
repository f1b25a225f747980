//! Sleeping on sockets, with a completion port.

use std::io;
use std::os::windows::io::{AsRawSocket, AsSocket};
use std::time::Duration;

use parking_lot::Mutex;
use polling::{Event, Events, Poller};

pub struct Sleeper {
    poller: Poller,
    events: Mutex<Events>,
}

impl Sleeper {
    pub fn new() -> io::Result<Self> {
        let events = Mutex::new(Events::with_capacity(8.try_into().expect("it is not zero")));
        Ok(Self { poller: Poller::new()?, events })
    }

    /// The socket must go through `forget` before it closes.
    #[allow(unsafe_code)]
    pub fn watch(&self, socket: &impl AsSocket) -> io::Result<()> {
        // SAFETY: `forget` deletes the socket from the poller before the socket closes.
        unsafe { self.poller.add(socket.as_socket().as_raw_socket(), Event::none(0)) }
    }

    /// Not while a thread sleeps.
    pub fn forget(&self, socket: &impl AsSocket) {
        let _ = self.poller.delete(socket);
        // That only asks to cancel the poll, which holds the port until it is collected.
        let _ = self.wait(Duration::ZERO);
        // Collecting may have swallowed a wake.
        self.wake();
    }

    /// Tells which sockets have hung up, which here none does. One thread at a time.
    pub fn sleep(
        &self,
        sockets: [Option<&impl AsSocket>; 4],
        timeout: Duration,
    ) -> io::Result<[bool; 4]> {
        // Interest lapses each time it fires, so every sleep renews it.
        for socket in sockets.into_iter().flatten() {
            self.poller.modify(socket, Event::readable(0))?;
        }
        self.wait(timeout).map(|_| [false; 4])
    }

    fn wait(&self, timeout: Duration) -> io::Result<usize> {
        let mut events = self.events.lock();
        events.clear();
        self.poller.wait(&mut events, Some(timeout))
    }

    /// Ends the present sleep, or else the next.
    pub fn wake(&self) {
        // If this fails, the sleeper's own timeout still wakes it.
        let _ = self.poller.notify();
    }
}

/// A dead socket shows only in the errors that it gives.
pub fn has_hung_up(_: &impl AsSocket) -> bool {
    false
}
