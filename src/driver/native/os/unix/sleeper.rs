//! Sleeping on sockets with `poll`, which needs no registration and so never allocates.

#![allow(unsafe_code)]

use std::io::{self, ErrorKind, PipeReader, PipeWriter, Read, Write};
use std::os::fd::{AsFd, AsRawFd};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use libc::{POLLHUP, POLLIN, POLLNVAL, pollfd};

const HUNG_UP: libc::c_short = POLLHUP | POLLNVAL;

pub struct Sleeper {
    /// A pipe, because iOS would reclaim a pair of sockets along with the others.
    reader: PipeReader,
    writer: PipeWriter,
    /// Keeps the pipe to one byte, so that writing never blocks.
    woken: AtomicBool,
}

impl Sleeper {
    pub fn new() -> io::Result<Self> {
        let (reader, writer) = io::pipe()?;
        Ok(Self { reader, writer, woken: false.into() })
    }

    pub fn watch(&self, _: &impl AsFd) -> io::Result<()> {
        Ok(())
    }

    pub fn forget(&self, _: &impl AsFd) {}

    /// Tells which sockets have hung up. One thread at a time.
    pub fn sleep(
        &self,
        sockets: [Option<&impl AsFd>; 4],
        timeout: Duration,
    ) -> io::Result<[bool; 4]> {
        // A negative descriptor is skipped.
        let [a, b, c, d] = sockets.map(|socket| socket.map_or(-1, |it| it.as_fd().as_raw_fd()));
        let mut watched = [a, b, c, d, self.reader.as_raw_fd()].map(|fd| pollfd {
            fd,
            events: POLLIN,
            revents: 0,
        });
        if poll(&mut watched, timeout) < 0 {
            let error = io::Error::last_os_error();
            return if error.kind() == ErrorKind::Interrupted {
                Ok([false; 4])
            } else {
                Err(error)
            };
        }
        let [sockets @ .., pipe] = watched.map(|it| it.revents);
        if pipe != 0 {
            (&self.reader).read_exact(&mut [0])?;
            // A swap, so as to see what a waker did who found the flag still set.
            self.woken.swap(false, Ordering::AcqRel);
        }
        Ok(sockets.map(|events| events & HUNG_UP != 0))
    }

    /// Ends the present sleep, or else the next.
    pub fn wake(&self) {
        if !self.woken.swap(true, Ordering::AcqRel) && (&self.writer).write_all(&[0]).is_err() {
            self.woken.store(false, Ordering::Release);
        }
    }
}

pub fn has_hung_up(socket: &impl AsFd) -> bool {
    let mut watched = [pollfd { fd: socket.as_fd().as_raw_fd(), events: POLLIN, revents: 0 }];
    poll(&mut watched, Duration::ZERO) > 0 && watched[0].revents & HUNG_UP != 0
}

#[cfg(any(target_os = "linux", target_os = "android"))]
fn poll(watched: &mut [pollfd], timeout: Duration) -> libc::c_int {
    // SAFETY: it is plain numbers, with private padding on some targets.
    let mut time: libc::timespec = unsafe { std::mem::zeroed() };
    time.tv_sec = timeout.as_secs().min(i32::MAX as u64) as _;
    time.tv_nsec = timeout.subsec_nanos() as _;
    // SAFETY: the array has the length given, and null leaves the signal mask alone.
    unsafe { libc::ppoll(watched.as_mut_ptr(), watched.len() as _, &time, std::ptr::null()) }
}

#[cfg(not(any(target_os = "linux", target_os = "android")))]
fn poll(watched: &mut [pollfd], timeout: Duration) -> libc::c_int {
    // Rounding down would spin through the last millisecond.
    let ms = timeout.as_nanos().div_ceil(1_000_000).try_into().unwrap_or(libc::c_int::MAX);
    // SAFETY: the array has the length given.
    unsafe { libc::poll(watched.as_mut_ptr(), watched.len() as _, ms) }
}
