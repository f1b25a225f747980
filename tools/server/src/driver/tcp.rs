//! TCP on the main port. A session that gets through here but hears nothing by UDP knows that its
//! network is at fault, and not the server.

use std::net::TcpListener;
use std::time::Duration;
use std::{io, thread};

/// The wait after a failed accept, which would otherwise spin when file descriptors run out.
pub const ACCEPT_BACKOFF: Duration = Duration::from_millis(50);

/// The thread lasts as long as the process.
pub fn accept_and_close(listener: TcpListener) -> io::Result<()> {
    let accept = move || {
        for stream in listener.incoming() {
            if stream.is_err() {
                thread::sleep(ACCEPT_BACKOFF);
            }
        }
    };
    thread::Builder::new().name("tcp".into()).spawn(accept).map(drop)
}
