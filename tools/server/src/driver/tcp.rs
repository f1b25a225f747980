//! TCP on the main port. A session that gets through here but hears nothing by UDP knows that its
//! network is at fault, and not the server.

use std::net::{TcpListener, TcpStream};
use std::time::Duration;
use std::{io, thread};

/// The wait after a failed accept, which would otherwise spin when file descriptors run out.
const ACCEPT_BACKOFF: Duration = Duration::from_millis(50);

pub fn accept_and_close(listener: TcpListener) -> io::Result<()> {
    accept_in_thread("tcp", listener, drop)
}

/// The thread lasts as long as the process.
pub fn accept_in_thread(
    name: &str,
    listener: TcpListener,
    handle: impl Fn(TcpStream) + Send + 'static,
) -> io::Result<()> {
    let accept = move || {
        for stream in listener.incoming() {
            match stream {
                Ok(stream) => handle(stream),
                Err(_) => thread::sleep(ACCEPT_BACKOFF),
            }
        }
    };
    thread::Builder::new().name(name.into()).spawn(accept).map(drop)
}
