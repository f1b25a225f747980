//! Reading what a socket has, within bounds.

use std::io::{self, ErrorKind};

use super::socket::ReceivedDatagram;
use crate::driver::inner::ReceiveBuffer;

/// One poll reads no more than this, so that a flood cannot keep the game waiting.
const DATAGRAMS_PER_POLL: usize = 1024;
/// This many errors in a row are the socket's own.
const ERRORS_PER_POLL: usize = 16;

#[derive(Debug, PartialEq, Eq)]
pub enum Drained {
    Normally,
    OnlyErrors,
}

pub fn drain(
    mut receive: impl FnMut(&mut [u8]) -> io::Result<ReceivedDatagram>,
    buffer: &mut ReceiveBuffer,
    mut handle: impl FnMut(ReceivedDatagram, &[u8]),
) -> Drained {
    let mut errors = 0;
    for _ in 0..DATAGRAMS_PER_POLL {
        match receive(buffer) {
            Ok(received) => {
                errors = 0;
                handle(received, &buffer[..received.size]);
            }
            Err(error) if error.kind() == ErrorKind::WouldBlock => break,
            // A reset is about some earlier datagram of ours, and more may be queued behind it.
            Err(error) if error.kind() == ErrorKind::ConnectionReset => {}
            Err(_) if errors == ERRORS_PER_POLL => return Drained::OnlyErrors,
            Err(_) => errors += 1,
        }
    }
    Drained::Normally
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn connection_resets_neither_end_the_poll_nor_count_against_the_socket() {
        let datagram =
            |size| Ok(ReceivedDatagram { size, from: ([127, 0, 0, 1], 1).into(), to: None });
        let resets = (0..100).map(|_| Err(ErrorKind::ConnectionReset.into()));
        let rest = [
            datagram(3),
            Err(ErrorKind::Other.into()),
            datagram(5),
            Err(ErrorKind::WouldBlock.into()),
        ];
        let (mut script, mut sizes) = (resets.chain(rest), Vec::new());
        let drained = drain(|_| script.next().unwrap(), &mut [0; _], |_, it| sizes.push(it.len()));
        assert_eq!((drained, sizes), (Drained::Normally, vec![3, 5]));
    }

    #[test]
    fn a_socket_that_gives_only_errors_is_given_up_on() {
        let drained = drain(|_| Err(ErrorKind::Other.into()), &mut [0; _], |_, _| {});
        assert_eq!(drained, Drained::OnlyErrors);
    }
}
