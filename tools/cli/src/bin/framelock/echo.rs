//! The probe's datagrams. All have one size and get at most one answer, so a listener cannot
//! amplify traffic; and echoes get none, so two listeners cannot be set bouncing one.

use std::io::{self, ErrorKind};
use std::net::{SocketAddr, UdpSocket};
use std::time::{Duration, Instant};
use std::{fmt, thread};

use anyhow::Result;
use framelock_sim::{ms, secs};

use crate::link_stats::LinkStats;
use crate::output::progress;

const INTERVAL: Duration = ms(10);
const MAGIC: [u8; 4] = *b"FLP1";
const SIZE: usize = 20;
/// An echo this long after the last probe counts as lost.
const GRACE: Duration = secs(1);

const HELLO: u32 = 0;
const PROBE: u32 = 1;
const RESULT: u32 = 2;
const ECHOED: u32 = 0x80;

/// A kind, then the dialler's token and the probe's number, or three figures in thousandths.
type Words = [u32; 4];

#[derive(Debug)]
pub struct NoAnswer(pub String);

impl fmt::Display for NoAnswer {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for NoAnswer {}

fn encode(words: Words) -> Vec<u8> {
    MAGIC.into_iter().chain(words.into_iter().flat_map(u32::to_le_bytes)).collect()
}

/// The next datagram of ours, unless `deadline` comes first.
fn receive(socket: &UdpSocket, deadline: Instant) -> io::Result<Option<(Words, SocketAddr)>> {
    use ErrorKind::*;
    // Windows fails a read whose buffer is smaller than the datagram.
    let mut buffer = [0; 1 << 16];
    while let Some(left) = deadline.checked_duration_since(Instant::now()) {
        socket.set_read_timeout(Some(left.max(ms(1))))?;
        match socket.recv_from(&mut buffer) {
            Ok((SIZE, from)) if buffer.starts_with(&MAGIC) => {
                let words = buffer[MAGIC.len()..].as_chunks().0;
                return Ok(Some((std::array::from_fn(|i| u32::from_le_bytes(words[i])), from)));
            }
            Ok(_) => {}
            Err(e) if matches!(e.kind(), WouldBlock | TimedOut | Interrupted | ConnectionReset) => {
            }
            Err(e) => return Err(e),
        }
    }
    Ok(None)
}

/// Echoes the first caller's probes until it sends its result.
pub fn serve(socket: &UdpSocket, wait: Duration) -> Result<LinkStats> {
    let mut caller = None;
    let mut deadline = Instant::now() + wait;
    while let Some(([kind, a, b, c], from)) = receive(socket, deadline)? {
        if kind == HELLO && caller.is_none() {
            eprintln!("{from} is measuring the link");
            caller = Some(from);
        }
        if caller != Some(from) || kind > RESULT {
            continue;
        }
        deadline = Instant::now() + secs(30);
        // A failed send is loss, which the dialler measures.
        let _ = socket.send_to(&encode([kind | ECHOED, a, b, c]), from);
        if kind == RESULT {
            return Ok(LinkStats::from_thousandths([a, b, c]));
        }
    }
    let why = if caller.is_some() { "the caller went silent" } else { "nobody called" };
    Err(NoAnswer(why.into()).into())
}

/// A listener that has answered.
pub struct EchoClient {
    socket: UdpSocket,
    listener: SocketAddr,
    token: u32,
}

impl EchoClient {
    /// Tries each address in turn until one answers.
    pub fn dial(addresses: &[SocketAddr], wait: Duration) -> Result<Self> {
        let share = wait / addresses.len().max(1) as u32;
        for &listener in addresses {
            let any = if listener.is_ipv4() { "0.0.0.0:0" } else { "[::]:0" };
            let Ok(socket) = UdpSocket::bind(any) else { continue };
            let call = Self { socket, listener, token: fastrand::u32(..) };
            if call.ask([HELLO, call.token, 0, 0], share)? {
                return Ok(call);
            }
        }
        Err(NoAnswer("no answer; check the address, and that its UDP port is open".into()).into())
    }

    fn send(&self, words: Words) {
        // A link that is down is loss to be measured.
        let _ = self.socket.send_to(&encode(words), self.listener);
    }

    /// Repeats a datagram until it is echoed, and says whether it was.
    fn ask(&self, words @ [kind, a, b, c]: Words, wait: Duration) -> io::Result<bool> {
        let end = Instant::now() + wait;
        while Instant::now() < end {
            self.send(words);
            let retry = Instant::now() + ms(200);
            while let Some((echo, _)) = receive(&self.socket, retry)? {
                if echo == [kind | ECHOED, a, b, c] {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    /// When each probe left, from the first, and its round trip unless it was lost.
    pub fn measure(&self, span: Duration) -> Result<Vec<(Duration, Option<Duration>)>> {
        let count = span.div_duration_f64(INTERVAL).round() as u32;
        let start = Instant::now();
        let bar = progress("measuring", count.into());
        let mut echoed = vec![None; count as usize];
        // Socket timeouts are too coarse to pace by, so another thread sends.
        let sent = thread::scope(|scope| {
            let sender = scope.spawn(|| {
                let send = |number| {
                    thread::sleep((INTERVAL * number).saturating_sub(start.elapsed()));
                    bar.inc(1);
                    let now = Instant::now();
                    self.send([PROBE, self.token, number, 0]);
                    now
                };
                (0..count).map(send).collect::<Vec<_>>()
            });
            let mut last_round = false;
            loop {
                let deadline = Instant::now() + if last_round { GRACE } else { ms(100) };
                while let Some(([kind, token, number, _], _)) = receive(&self.socket, deadline)? {
                    let ours = kind == PROBE | ECHOED && token == self.token;
                    if let Some(slot) = echoed.get_mut(number as usize).filter(|_| ours) {
                        slot.get_or_insert_with(Instant::now);
                    }
                }
                if last_round {
                    return io::Result::Ok(sender.join().expect("the sender does not panic"));
                }
                last_round = sender.is_finished();
            }
        })?;
        if echoed.iter().all(Option::is_none) {
            let why = "the listener answered the call but none of the probes";
            return Err(NoAnswer(why.into()).into());
        }
        let trips = sent.iter().zip(echoed);
        Ok(trips.map(|(at, echo)| (*at - sent[0], echo.map(|echo| echo - *at))).collect())
    }

    /// Gives the listener the result, which lets it exit.
    pub fn send_result(self, link: LinkStats) -> io::Result<()> {
        let [a, b, c] = link.in_thousandths();
        self.ask([RESULT, a, b, c], GRACE).map(drop)
    }
}
