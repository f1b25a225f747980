//! Takes datagrams from the gateway's threads to the one that runs the server.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use rustix::fd::{AsFd, BorrowedFd};
use tokio::sync::mpsc;
use tokio_tungstenite::tungstenite::Bytes;

/// Beyond this, connections wait their turn in order, so one that floods slows only itself.
const CAPACITY: usize = 256;

/// The server's thread waits on sockets, so it is woken by one.
#[cfg(unix)]
type WakeSocket = std::os::unix::net::UnixDatagram;
#[cfg(not(unix))]
type WakeSocket = std::net::UdpSocket;

/// The end that reads, and the end that writes.
#[cfg(unix)]
fn wake_sockets() -> io::Result<(WakeSocket, WakeSocket)> {
    WakeSocket::pair()
}

#[cfg(not(unix))]
fn wake_sockets() -> io::Result<(WakeSocket, WakeSocket)> {
    let socket = WakeSocket::bind((std::net::Ipv4Addr::LOCALHOST, 0))?;
    socket.connect(socket.local_addr()?)?;
    Ok((socket.try_clone()?, socket))
}

struct Waker {
    reader: WakeSocket,
    writer: WakeSocket,
    /// Saves a system call for each datagram but the first of a batch.
    is_woken: AtomicBool,
}

impl Waker {
    fn wake(&self) {
        if !self.is_woken.swap(true, Ordering::SeqCst) {
            // It fails only if it is full, and so readable already.
            _ = self.writer.send(&[0]);
        }
    }

    fn reset(&self) {
        _ = self.reader.recv(&mut [0]);
        self.is_woken.swap(false, Ordering::SeqCst);
    }
}

pub struct Inbox {
    datagrams: mpsc::Receiver<(SocketAddr, Bytes)>,
    waker: Arc<Waker>,
}

pub struct InboxSender {
    datagrams: mpsc::Sender<(SocketAddr, Bytes)>,
    waker: Arc<Waker>,
}

impl Inbox {
    pub fn new() -> io::Result<(Self, InboxSender)> {
        let (reader, writer) = wake_sockets()?;
        reader.set_nonblocking(true)?;
        writer.set_nonblocking(true)?;
        let waker = Arc::new(Waker { reader, writer, is_woken: AtomicBool::new(false) });
        let (sender, datagrams) = mpsc::channel(CAPACITY);
        let sender = InboxSender { datagrams: sender, waker: Arc::clone(&waker) };
        Ok((Self { datagrams, waker }, sender))
    }

    /// Handles one batch. True if there may be more.
    pub fn receive(&mut self, mut handle: impl FnMut(SocketAddr, &[u8])) -> bool {
        self.waker.reset();
        for _ in 0..CAPACITY {
            let Ok((from, datagram)) = self.datagrams.try_recv() else { return false };
            handle(from, &datagram);
        }
        self.waker.wake();
        true
    }
}

/// It is readable while there are datagrams.
impl AsFd for Inbox {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.waker.reader.as_fd()
    }
}

impl InboxSender {
    pub async fn send(&self, from: SocketAddr, datagram: Bytes) {
        // It fails only once the server has stopped.
        _ = self.datagrams.send((from, datagram)).await;
        self.waker.wake();
    }
}
