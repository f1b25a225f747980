//! One TURN allocation, from the first request on: the thin layer over `turn-client-proto`.

use std::net::{Ipv4Addr, SocketAddr};
use std::ops::Range;
use std::time::Duration;

use turn_client_proto::api::{
    Transmit, TurnClientApi, TurnConfig, TurnEvent, TurnPollRet, TurnRecvRet,
};
use turn_client_proto::types::{Instant, TransportType, TurnCredentials};
use turn_client_proto::udp::TurnClientUdp;

use super::server_list::TurnLogin;
use super::turn_errors::{TurnError, TurnErrors};
use crate::common::units::{MAX_WIRE_SIZE, Micros, Time};
use crate::format::wire::{Route, SocketId};
use crate::net::endpoint::DatagramQueue;

const UDP: TransportType = TransportType::Udp;
/// A placeholder: the TURN client only compares this address with itself.
const LOCAL_ADDRESS: SocketAddr = SocketAddr::new(std::net::IpAddr::V4(Ipv4Addr::UNSPECIFIED), 0);
/// TURN cannot unbind a channel. Further peers use Send indications, which have longer headers.
const MAX_CHANNELS: usize = 48;
const PERMISSION_GAP: Micros = Micros::from_ms(1000);
/// A request is sent this many times, with gaps that double from the first up to the longest.
const TRANSMISSIONS: u32 = 4;
const FIRST_GAP: Micros = Micros::from_ms(250);
const MAX_GAP: Micros = Micros::from_ms(1000);
/// A request that fails later than this has timed out, and was not refused. It is the sum of those
/// gaps and the wait after the last, less one gap as a margin.
const SLOWEST_REFUSAL: Micros = {
    let mut timeout = MAX_GAP.0;
    let mut retransmit = 0;
    while retransmit < TRANSMISSIONS - 1 {
        let gap = FIRST_GAP.0 << retransmit;
        timeout += if gap < MAX_GAP.0 { gap } else { MAX_GAP.0 };
        retransmit += 1;
    }
    Micros(timeout - FIRST_GAP.0)
};
/// Bounds the polls of the TURN client in one call, so that a bug in it cannot hang us.
const MAX_POLLS: usize = 64;
/// A release is sent once, and once more with a fresh nonce.
const MAX_RELEASES: u32 = 2;

fn instant(time: Time) -> Instant {
    Instant::from_nanos(time.0 * 1000)
}

/// The two ends by which a TURN server knows an allocation: the RFC's 5-tuple.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct TurnPath {
    pub socket: SocketId,
    pub server: SocketAddr,
}

impl TurnPath {
    fn route(self) -> Route {
        Route::by_socket(self.socket, self.server)
    }
}

pub enum TurnInput {
    NotOurs,
    Handled,
    /// What we have sent to our own relayed address.
    Echo,
    /// A peer's datagram: its relayed address, and where the data is in the TURN message.
    Data(SocketAddr, Range<usize>),
}

/// The allocation has expired, or its server does not answer.
pub struct AllocationLost;

pub struct Allocation {
    client: Box<TurnClientUdp>,
    path: TurnPath,
    errors: TurnErrors,
    error: Option<TurnError>,
    releases: u32,
    relayed: Option<SocketAddr>,
    /// The peers for which a channel is bound or asked for, and when it was asked for.
    channels: Vec<(SocketAddr, Time)>,
    is_open: bool,
    /// When a permission was last requested without a channel.
    permitted_at: Time,
    due: Time,
}

impl Allocation {
    pub fn request(now: Time, path: TurnPath, login: &TurnLogin) -> Self {
        let mut config = TurnConfig::new(TurnCredentials::new(&login.username, &login.password));
        config.set_request_retransmits(
            FIRST_GAP.into(),
            MAX_GAP.into(),
            TRANSMISSIONS,
            MAX_GAP.into(),
        );
        let client = Box::new(TurnClientUdp::allocate(LOCAL_ADDRESS, path.server, config));
        Self {
            client,
            path,
            errors: TurnErrors::new(),
            error: None,
            releases: 0,
            relayed: None,
            channels: Vec::new(),
            is_open: false,
            permitted_at: now,
            due: now,
        }
    }

    pub fn path(&self) -> TurnPath {
        self.path
    }

    /// The server's latest refusal. One that comes before the grant is the end of this allocation.
    pub fn poll_error(&mut self) -> Option<TurnError> {
        self.error.take()
    }

    /// Our address at the relay, once the allocation is granted.
    pub fn relayed(&self) -> Option<SocketAddr> {
        self.relayed
    }

    /// Whether the wait for its first channel is over. It can send nothing before that.
    pub fn is_open(&self) -> bool {
        self.is_open
    }

    pub fn deadline(&self) -> Time {
        self.due
    }

    pub fn handle_datagram(&mut self, now: Time, datagram: &[u8]) -> TurnInput {
        let received = Transmit::new(datagram, UDP, self.path.server, LOCAL_ADDRESS);
        if let Some(error) = self.errors.handle_received(datagram) {
            self.error = Some(error);
            self.due = now;
            if self.relayed.is_some() {
                let _ = self.client.recv(received, instant(now));
            }
            return TurnInput::Handled;
        }
        match self.client.recv(received, instant(now)) {
            TurnRecvRet::PeerData(data) if Some(data.peer) == self.relayed => TurnInput::Echo,
            TurnRecvRet::PeerData(data) => {
                let start = data.data().as_ptr().addr().wrapping_sub(datagram.as_ptr().addr());
                TurnInput::Data(data.peer, start..start.wrapping_add(data.data().len()))
            }
            TurnRecvRet::Ignored(_) => TurnInput::NotOurs,
            TurnRecvRet::Handled | TurnRecvRet::PeerIcmp { .. } => {
                self.due = now;
                TurnInput::Handled
            }
        }
    }

    /// Writes the datagram that has the relay pass `data` on. `None` until it allows that peer.
    pub fn wrap(
        &mut self,
        now: Time,
        peer: SocketAddr,
        data: &[u8],
        out: &mut [u8],
    ) -> Option<(Route, usize)> {
        self.open_channel(now, peer);
        let sent = self.client.send_to(UDP, peer, data, instant(now)).ok()??.write_into(out);
        Some((self.path.route(), sent.data.len()))
    }

    pub fn run_timers(
        &mut self,
        now: Time,
        outbox: &mut DatagramQueue,
    ) -> Result<(), AllocationLost> {
        for _ in 0..MAX_POLLS {
            if now < self.due {
                break;
            }
            self.flush(now, instant(now), outbox);
            let TurnPollRet::WaitUntil(due) = self.client.poll(instant(now)) else {
                return Err(AllocationLost);
            };
            // Just as a request times out, the client may name a time that is hours away.
            self.due = Time((due.as_nanos() + 999) / 1000).min(now + super::RETRY_GAP);
            while let Some(event) = self.client.poll_event() {
                self.handle_event(now, event)?;
                self.due = now;
            }
        }
        self.due = self.due.max(now + super::MIN_TIMER_GAP);
        Ok(())
    }

    /// Sends the release once. If that is lost, the allocation expires by itself.
    pub fn release(&mut self, now: Time, outbox: &mut DatagramQueue) {
        if self.client.delete(instant(now)).is_ok() {
            self.send_release(now, outbox);
        }
    }

    /// Takes the answer to the release, and sends that again if its nonce was stale.
    pub fn repeat_release(&mut self, now: Time, answer: &[u8], outbox: &mut DatagramQueue) {
        if self.releases < MAX_RELEASES
            && matches!(self.handle_datagram(now, answer), TurnInput::Handled)
        {
            self.send_release(now, outbox);
        }
    }

    fn send_release(&mut self, now: Time, outbox: &mut DatagramQueue) {
        self.releases += 1;
        // The client paces its requests, and will not be polled again, so advance its clock.
        self.flush(now, instant(now) + Duration::from_millis(60) * self.releases, outbox);
    }

    fn handle_event(&mut self, now: Time, event: TurnEvent) -> Result<(), AllocationLost> {
        match event {
            TurnEvent::AllocationCreateFailed(_) => return Err(AllocationLost),
            TurnEvent::AllocationCreated(_, relayed) => {
                self.relayed = Some(relayed);
                // This also lets in every peer whose address is on the same relay.
                self.open_channel(now, relayed);
            }
            TurnEvent::ChannelCreated(..) => self.is_open = true,
            TurnEvent::ChannelCreateFailed(_, peer) => {
                self.is_open = true;
                // The server may have bound it, and then sends by a channel that we cannot read.
                // Asked for again at once, it gets the same number.
                self.channels.retain(|&(it, since)| it != peer || now - since < SLOWEST_REFUSAL);
                self.open_channel(now, peer);
            }
            _ => {}
        }
        Ok(())
    }

    pub fn open_channel(&mut self, now: Time, peer: SocketAddr) {
        if self.channels.len() < MAX_CHANNELS && self.channels.iter().all(|(it, _)| *it != peer) {
            self.channels.push((peer, now));
            let _ = self.client.bind_channel(UDP, peer, instant(now));
            self.due = now;
        } else if !self.client.have_permission(UDP, peer.ip())
            && now - self.permitted_at >= PERMISSION_GAP
        {
            // A request that was lost in an outage must not shut a peer out for good.
            let _ = self.client.create_permission(UDP, peer.ip(), instant(now));
            self.permitted_at = now;
            self.due = now;
        }
    }

    fn flush(&mut self, now: Time, by: Instant, outbox: &mut DatagramQueue) {
        while let Some(sent) = self.client.poll_transmit(by) {
            if sent.data.len() <= MAX_WIRE_SIZE {
                self.errors.handle_sent(&sent.data);
                outbox.push(now, self.path.route(), &sent.data);
            }
        }
    }
}
