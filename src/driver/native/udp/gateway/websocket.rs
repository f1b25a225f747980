//! As much of a WebSocket client (RFC 6455) as talking to our own gateway takes. A crate for it would allocate
//! for every message, which an established link must not.

use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use socket2::SockRef;

use crate::common::entropy::Entropy;
use crate::common::units::MAX_WIRE_SIZE;
use crate::driver::address::{self, RemoteAddress};
use crate::driver::platform::resolve;
use crate::net::discovery::server_list::GatewayUrl;

const FINAL: u8 = 0x80;
const MASKED: u8 = 0x80;
const BINARY: u8 = 2;
const CLOSE: u8 = 8;
/// In place of a length: it follows as 16 bits.
const LONG: u8 = 126;
const MAX_HEADER_SIZE: usize = 8;
const MAX_RESPONSE_SIZE: u64 = 8192;
/// Small, so that a backlog waits where stale datagrams can be dropped, and not in the system.
const SEND_BUFFER_SIZE: usize = 32 << 10;
/// An address that is silent holds up the next one for this long.
const CONNECT_TIMEOUT: Duration = Duration::from_millis(1500);

pub enum Frame {
    /// With its size.
    Binary(usize),
    /// Text is for browsers, and the gateway sends no pings.
    Other,
}

/// The server's accept key is not checked: it proves no identity, and the room's handshake does.
pub fn connect(
    url: &GatewayUrl,
    timeout: Duration,
    entropy: &mut Entropy,
) -> io::Result<BufReader<TcpStream>> {
    let addresses = match address::parse_remote(&url.name) {
        Ok(RemoteAddress::Name(host, port)) => resolve::lookup(&host, port),
        Ok(RemoteAddress::Address(it)) => resolve::lookup(&it.ip().to_string(), it.port()),
        _ => Vec::new(),
    };
    let mut streams =
        addresses.iter().take(4).map(|it| TcpStream::connect_timeout(it, CONNECT_TIMEOUT));
    let mut stream = streams.find_map(Result::ok).ok_or(ErrorKind::NotConnected)?;
    stream.set_nodelay(true)?;
    stream.set_write_timeout(Some(timeout))?;
    stream.set_read_timeout(Some(timeout))?;
    let _ = SockRef::from(&stream).set_send_buffer_size(SEND_BUFFER_SIZE);
    let key = data_encoding::BASE64.encode(&entropy.bytes::<16>());
    let request = format!(
        "GET {} HTTP/1.1\r\nHost: {}\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n\
         Sec-WebSocket-Key: {key}\r\nSec-WebSocket-Version: 13\r\n\r\n",
        url.path, url.name
    );
    stream.write_all(request.as_bytes())?;
    let mut reader = BufReader::new(stream);
    read_response(&mut reader)?;
    reader.get_ref().set_read_timeout(None)?;
    Ok(reader)
}

fn read_response(reader: &mut impl BufRead) -> io::Result<()> {
    let (mut head, mut response) = (Vec::new(), reader.take(MAX_RESPONSE_SIZE));
    while !head.ends_with(b"\r\n\r\n") {
        if response.read_until(b'\n', &mut head)? == 0 {
            return Err(ErrorKind::UnexpectedEof.into());
        }
    }
    head.starts_with(b"HTTP/1.1 101").then_some(()).ok_or(ErrorKind::ConnectionRefused.into())
}

pub fn binary_frame<'a>(
    datagram: &[u8],
    mask: [u8; 4],
    out: &'a mut [u8; MAX_HEADER_SIZE + MAX_WIRE_SIZE],
) -> &'a [u8] {
    let size = datagram.len();
    let [high, low] = (size as u16).to_be_bytes();
    let start: &[u8] = if size < LONG.into() {
        &[FINAL | BINARY, MASKED | low]
    } else {
        &[FINAL | BINARY, MASKED | LONG, high, low]
    };
    let masked = datagram.iter().zip(mask.iter().cycle()).map(|(byte, mask)| byte ^ mask);
    for (slot, byte) in out.iter_mut().zip(start.iter().copied().chain(mask).chain(masked)) {
        *slot = byte;
    }
    &out[..start.len() + mask.len() + size]
}

/// Fails at the connection's end, and for a frame that our gateway would not send.
pub fn read_frame(reader: &mut impl Read, out: &mut [u8; MAX_WIRE_SIZE]) -> io::Result<Frame> {
    let mut pair = || {
        let mut bytes = [0; 2];
        reader.read_exact(&mut bytes).map(|()| bytes)
    };
    let [kind, size] = pair()?;
    let size = match size {
        0..LONG => usize::from(size),
        LONG => u16::from_be_bytes(pair()?).into(),
        _ => usize::MAX,
    };
    let payload =
        out.get_mut(..size).filter(|_| kind != FINAL | CLOSE).ok_or(ErrorKind::InvalidData)?;
    reader.read_exact(payload)?;
    Ok(if kind == FINAL | BINARY { Frame::Binary(size) } else { Frame::Other })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_frame_is_masked_and_has_the_shortest_length() {
        assert_eq!(
            binary_frame(b"\x01\x02\x03\x04\x05", [1, 2, 3, 4], &mut [0; _]),
            b"\x82\x85\x01\x02\x03\x04\0\0\0\0\x04"
        );
        assert_eq!(binary_frame(&[0; 300], [0; 4], &mut [0; _])[..4], [0x82, 0xfe, 1, 44]);
    }

    #[test]
    fn text_is_passed_over_and_an_oversized_frame_or_a_close_ends_the_connection() {
        let read = |mut bytes: &[u8]| {
            let mut sizes = Vec::new();
            while let Ok(frame) = read_frame(&mut bytes, &mut [0; _]) {
                sizes.extend(if let Frame::Binary(size) = frame { Some(size) } else { None });
            }
            sizes
        };
        let long = [&b"\x82\x7e\x01\x00"[..], &[7; 256]].concat();
        assert_eq!(
            read(&[b"\x81\x02{}\x82\x01x", &long[..], b"\x88\x00\x82\x01x"].concat()),
            [1, 256]
        );
        assert_eq!(read(&[&b"\x82\x7e\xff\xff"[..], &[0; 70_000]].concat()), [0; 0]);
    }

    #[test]
    fn only_a_switch_of_protocols_is_a_connection() {
        let accepts = |response: &str| read_response(&mut response.as_bytes()).is_ok();
        assert!(accepts("HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\n\r\n"));
        assert!(
            !accepts("HTTP/1.1 302 Found\r\n\r\n") && !accepts(&"HTTP/1.1 101 \r\nx".repeat(999))
        );
    }
}
