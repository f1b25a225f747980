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
use crate::driver::os::{self, Sleeper};

/// The least time between two attempts to replace a socket.
pub const REPLACEMENT_INTERVAL: Duration = Duration::from_secs(1);

/// What a replacement must keep.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Port {
    /// The game chose it, so no other will do.
    Chosen,
    /// The system chose it, and may choose again if it is gone.
    Assigned,
    /// Every game on the machine listens on it.
    Shared,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Health {
    Alive,
    Dead,
}

struct Record {
    address: SocketAddr,
    port: Port,
    broadcasts: bool,
    health: Health,
    next_replacement: Instant,
}

impl Record {
    fn reopen(&self) -> io::Result<Socket> {
        let socket = match self.port {
            Port::Chosen => Socket::bind(self.address),
            Port::Assigned => {
                Socket::bind(self.address).or_else(|_| Socket::bind(with_port(self.address, 0)))
            }
            Port::Shared => Socket::bind_shared(self.address),
        }?;
        if self.broadcasts {
            socket.allow_broadcast()?;
        }
        Ok(socket)
    }
}

pub struct Slot {
    /// None until the slot is first filled. Locked before `socket`, so that whoever holds it keeps
    /// the sleeper from taking the socket again.
    record: Mutex<Option<Record>>,
    /// The sleeper holds it for reading.
    socket: RwLock<Option<Socket>>,
    sleeper: Arc<Sleeper>,
}

/// Keeps a slot's socket open during a sleep.
pub struct Held<'a> {
    socket: RwLockReadGuard<'a, Option<Socket>>,
    /// Set if the socket is dead.
    replace_in: Option<Duration>,
}

impl Held<'_> {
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

impl Slot {
    pub fn empty(sleeper: Arc<Sleeper>) -> Self {
        Self { record: Mutex::new(None), socket: RwLock::new(None), sleeper }
    }

    /// Closes the socket that was there.
    pub fn fill(&self, socket: Socket, port: Port) -> io::Result<()> {
        let mut record = self.record.lock();
        let address = self.install(socket)?;
        let next_replacement = Instant::now();
        *record = Some(Record {
            address,
            port,
            broadcasts: false,
            health: Health::Alive,
            next_replacement,
        });
        Ok(())
    }

    pub fn address(&self) -> Option<SocketAddr> {
        self.record.lock().as_ref().map(|record| record.address)
    }

    pub fn allow_broadcast(&self) {
        let mut record = self.record.lock();
        let Some(record) = record.as_mut() else { return };
        record.broadcasts = true;
        // If this fails, sending a broadcast gives the error.
        let _ = self.socket.read().as_ref().map(Socket::allow_broadcast);
    }

    /// An empty slot gives `WouldBlock`. If the call shows the socket to be dead, it is made again
    /// on the replacement.
    pub fn call<T>(&self, mut call: impl FnMut(&Socket) -> io::Result<T>) -> io::Result<T> {
        let mut record = self.record.lock();
        let Some(record) = record.as_mut() else { return Err(ErrorKind::WouldBlock.into()) };
        self.replace_if_due(record);
        let mut attempt =
            || self.socket.read().as_ref().map_or(Err(ErrorKind::NotConnected.into()), &mut call);
        match attempt() {
            Err(error) if is_fatal(&error) => {
                self.bury(record);
                if record.health == Health::Alive { attempt() } else { Err(error) }
            }
            result => result,
        }
    }

    pub fn declare_dead(&self) {
        self.record.lock().iter_mut().for_each(|record| self.bury(record));
    }

    /// After a sleep in which the socket hung up. Another thread may have replaced it since.
    pub fn check_for_hang_up(&self) {
        let mut record = self.record.lock();
        let hung_up = self.socket.read().as_ref().is_some_and(os::has_hung_up);
        if hung_up {
            record.iter_mut().for_each(|record| self.bury(record));
        }
    }

    pub fn hold(&self) -> Held<'_> {
        let mut record = self.record.lock();
        record.iter_mut().for_each(|record| self.replace_if_due(record));
        let dead = record.as_ref().filter(|record| record.health == Health::Dead);
        let replace_in =
            dead.map(|it| it.next_replacement.saturating_duration_since(Instant::now()));
        Held { socket: self.socket.read(), replace_in }
    }

    fn bury(&self, record: &mut Record) {
        if record.health == Health::Alive {
            record.health = Health::Dead;
            // It has to be up in time for the next attempt.
            self.sleeper.wake();
        }
        self.replace_if_due(record);
    }

    fn replace_if_due(&self, record: &mut Record) {
        if record.health == Health::Alive || Instant::now() < record.next_replacement {
            return;
        }
        self.swap(None);
        if let Ok(address) = record.reopen().and_then(|socket| self.install(socket)) {
            record.address = address;
            record.health = Health::Alive;
        }
        record.next_replacement = Instant::now() + REPLACEMENT_INTERVAL;
    }

    fn install(&self, socket: Socket) -> io::Result<SocketAddr> {
        let address = socket.local_addr()?;
        self.sleeper.watch(&socket)?;
        self.swap(Some(socket));
        Ok(address)
    }

    /// The caller has `record` locked.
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

impl Drop for Slot {
    fn drop(&mut self) {
        self.swap(None);
    }
}
