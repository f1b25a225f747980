//! A place for a socket, which is filled again when the socket dies.
//!
//! iOS makes a suspended app's sockets useless for good. The replacement needs the same port, so
//! the dead one has to close first, and for that the thread that sleeps on it has to let go.

use std::io::{self, ErrorKind};
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::{Mutex, RwLock, RwLockReadGuard};

use super::bind::with_port;
use super::socket::Socket;
use crate::driver::platform::os::{self, Sleeper};

/// The least time between two attempts to replace a socket.
pub const REPLACEMENT_INTERVAL: Duration = Duration::from_secs(1);

/// What a replacement must keep.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum PortPolicy {
    /// The game chose it, so no other will do.
    Chosen,
    /// The system chose it, and may choose again if it is gone.
    Assigned,
    /// Every game on the machine listens on it.
    Shared,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum SocketHealth {
    Alive,
    Dead,
}

struct Binding {
    address: SocketAddr,
    port: PortPolicy,
    broadcasts: bool,
    health: SocketHealth,
    next_replacement: Instant,
}

impl Binding {
    fn reopen(&self) -> io::Result<Socket> {
        let socket = match self.port {
            PortPolicy::Chosen => Socket::bind(self.address),
            PortPolicy::Assigned => {
                Socket::bind(self.address).or_else(|_| Socket::bind(with_port(self.address, 0)))
            }
            PortPolicy::Shared => Socket::bind_shared(self.address),
        }?;
        if self.broadcasts {
            socket.allow_broadcast()?;
        }
        Ok(socket)
    }
}

pub struct SocketSlot {
    /// None until the slot is first filled. Locked before `socket`, so that whoever holds it keeps
    /// the sleeper from taking the socket again.
    binding: Mutex<Option<Binding>>,
    /// The sleeper holds it for reading.
    socket: RwLock<Option<Socket>>,
    sleeper: Arc<Sleeper>,
}

/// Keeps a slot's socket open during a sleep.
pub struct SocketGuard<'a> {
    socket: RwLockReadGuard<'a, Option<Socket>>,
    /// Set if the socket is dead.
    replace_in: Option<Duration>,
}

impl SocketGuard<'_> {
    /// Not a dead one, which would end every sleep at once.
    pub fn socket(&self) -> Option<&Socket> {
        self.socket.as_ref().filter(|_| self.replace_in.is_none())
    }

    pub fn longest_sleep(&self) -> Duration {
        self.replace_in.unwrap_or(Duration::MAX)
    }
}

fn is_fatal(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotConnected | ErrorKind::BrokenPipe)
        || error.raw_os_error().is_some_and(|code| os::DEAD_SOCKET_ERRORS.contains(&code))
}

impl SocketSlot {
    pub fn empty(sleeper: Arc<Sleeper>) -> Self {
        Self { binding: Mutex::new(None), socket: RwLock::new(None), sleeper }
    }

    /// Closes the socket that was there.
    pub fn fill(&self, socket: Socket, port: PortPolicy) -> io::Result<()> {
        let mut binding = self.binding.lock();
        let address = self.install(socket)?;
        let next_replacement = Instant::now();
        *binding = Some(Binding {
            address,
            port,
            broadcasts: false,
            health: SocketHealth::Alive,
            next_replacement,
        });
        Ok(())
    }

    pub fn address(&self) -> Option<SocketAddr> {
        self.binding.lock().as_ref().map(|binding| binding.address)
    }

    pub fn allow_broadcast(&self) {
        let mut binding = self.binding.lock();
        let Some(binding) = binding.as_mut() else { return };
        binding.broadcasts = true;
        // If this fails, sending a broadcast gives the error.
        let _ = self.socket.read().as_ref().map(Socket::allow_broadcast);
    }

    /// An empty slot gives `WouldBlock`. If the call shows the socket to be dead, it is made again
    /// on the replacement.
    pub fn call<T>(&self, mut call: impl FnMut(&Socket) -> io::Result<T>) -> io::Result<T> {
        let mut binding = self.binding.lock();
        let Some(binding) = binding.as_mut() else { return Err(ErrorKind::WouldBlock.into()) };
        self.replace_if_due(binding);
        let mut attempt =
            || self.socket.read().as_ref().map_or(Err(ErrorKind::NotConnected.into()), &mut call);
        match attempt() {
            Err(error) if is_fatal(&error) => {
                self.mark_dead(binding);
                if binding.health == SocketHealth::Alive { attempt() } else { Err(error) }
            }
            result => result,
        }
    }

    pub fn declare_dead(&self) {
        if let Some(binding) = &mut *self.binding.lock() {
            self.mark_dead(binding);
        }
    }

    /// After a sleep in which the socket hung up. Another thread may have replaced it since.
    pub fn check_for_hang_up(&self) {
        let mut binding = self.binding.lock();
        let hung_up = self.socket.read().as_ref().is_some_and(os::has_hung_up);
        if hung_up && let Some(binding) = &mut *binding {
            self.mark_dead(binding);
        }
    }

    pub fn hold(&self) -> SocketGuard<'_> {
        let mut binding = self.binding.lock();
        if let Some(binding) = &mut *binding {
            self.replace_if_due(binding);
        }
        let dead = binding.as_ref().filter(|binding| binding.health == SocketHealth::Dead);
        let replace_in =
            dead.map(|it| it.next_replacement.saturating_duration_since(Instant::now()));
        SocketGuard { socket: self.socket.read(), replace_in }
    }

    fn mark_dead(&self, binding: &mut Binding) {
        if binding.health == SocketHealth::Alive {
            binding.health = SocketHealth::Dead;
            // The sleeping thread has to wake in time for the next attempt.
            self.sleeper.wake();
        }
        self.replace_if_due(binding);
    }

    fn replace_if_due(&self, binding: &mut Binding) {
        if binding.health == SocketHealth::Alive || Instant::now() < binding.next_replacement {
            return;
        }
        self.swap(None);
        if let Ok(address) = binding.reopen().and_then(|socket| self.install(socket)) {
            binding.address = address;
            binding.health = SocketHealth::Alive;
        }
        binding.next_replacement = Instant::now() + REPLACEMENT_INTERVAL;
    }

    fn install(&self, socket: Socket) -> io::Result<SocketAddr> {
        let address = socket.local_addr()?;
        self.sleeper.watch(&socket)?;
        self.swap(Some(socket));
        Ok(address)
    }

    /// The caller has `binding` locked.
    fn swap(&self, new: Option<Socket>) {
        let mut socket = self.socket.try_write().unwrap_or_else(|| {
            self.sleeper.wake();
            self.socket.write()
        });
        if let Some(old) = std::mem::replace(&mut *socket, new) {
            self.sleeper.forget(&old);
        }
    }
}

impl Drop for SocketSlot {
    fn drop(&mut self) {
        self.swap(None);
    }
}
