//! WebTransport, on a UDP port of its own. Each of its datagrams is one of ours. One that is too large for that
//! goes on a unidirectional stream of its own.

use std::net::{Ipv6Addr, SocketAddr, UdpSocket};
use std::sync::Arc;
use std::sync::mpsc::Sender;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use data_encoding::HEXLOWER;
use framelock::internals::gateway::Carrier;
use futures_util::{StreamExt, stream};
use sha2::{Digest, Sha256};
use socket2::{Domain, Socket, Type};
use tokio::time::{sleep, timeout};
use wtransport::endpoint::IncomingSession;
use wtransport::endpoint::endpoint_side::Server;
use wtransport::error::SendDatagramError;
use wtransport::quinn::TransportConfig;
use wtransport::tls::WEBTRANSPORT_ALPN;
use wtransport::{Connection, Endpoint, RecvStream, ServerConfig};

use super::admission::{Admission, Permit};
use super::certificate::CurrentCertificate;
use super::clients::{Client, Clients};
use super::options::WebTransportPort;
use super::send_queue::STALE_AFTER;
use super::{HANDSHAKE_TIME, IDLE_TIME, self_signed};
use crate::driver::log::Log;
use crate::server::MAX_DATAGRAM_SIZE;

const ROTATION_CHECK_INTERVAL: Duration = Duration::from_secs(60);
/// For each of a connection's datagrams and streams, in each direction.
const BUFFER_SIZE: u32 = 64 << 10;
/// HTTP/3 takes three of them for itself.
const MAX_STREAMS: u32 = 64;
/// Handshakes that wait to be looked at.
const MAX_INCOMING: usize = 1024;
const SOCKET_BUFFER_SIZE: usize = 4 << 20;
/// Closing discards what has not been sent, so the last datagrams get this long.
const FLUSH_TIME: Duration = Duration::from_millis(20);

pub struct WebTransport {
    endpoint: Endpoint<Server>,
    port: u16,
    certificate: Arc<CurrentCertificate>,
}

impl WebTransport {
    /// It listens on the IP address of `main`.
    pub fn bind(port: WebTransportPort, main: SocketAddr, log: &mut Log) -> Result<Option<Self>> {
        let (WebTransportPort::Preferred(number) | WebTransportPort::Required(number)) = port
        else {
            return Ok(None);
        };
        let address = SocketAddr::new(main.ip(), number);
        let bound = bind_socket(address).with_context(|| {
            format!("cannot listen on UDP {address}; choose another --webtransport-port")
        });
        let socket = match bound {
            Err(error) if port == WebTransportPort::Preferred(number) => {
                log.write_line(format!("warning: browsers will use only WebSockets: {error:#}"));
                return Ok(None);
            }
            bound => bound?,
        };
        let port = socket.local_addr()?.port();
        let certificate = CurrentCertificate::new(self_signed::make(SystemTime::now())?);
        let mut config = ServerConfig::builder()
            .with_bind_socket(socket)
            .with_custom_tls_and_transport(
                certificate.server_config(WEBTRANSPORT_ALPN),
                transport()?,
            )
            .build();
        config
            .quic_config_mut()
            .max_incoming(MAX_INCOMING)
            .incoming_buffer_size(BUFFER_SIZE.into())
            .incoming_buffer_size_total(SOCKET_BUFFER_SIZE as u64);
        Ok(Some(Self { endpoint: Endpoint::server(config)?, port, certificate }))
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    /// SHA-256, in hex.
    pub fn certificate_hash(&self) -> String {
        HEXLOWER.encode(&Sha256::digest(&self.certificate.get().cert[0]))
    }

    pub async fn rotate_certificate(self: Arc<Self>, log: Sender<String>) {
        let mut made_at = SystemTime::now();
        loop {
            sleep(ROTATION_CHECK_INTERVAL).await;
            let now = SystemTime::now();
            if !self_signed::is_due(made_at, now) {
                continue;
            }
            match self_signed::make(now) {
                Ok(certificate) => {
                    self.certificate.replace(certificate);
                    made_at = now;
                }
                Err(error) => {
                    _ = log.send(format!(
                        "warning: cannot renew WebTransport's certificate: {error:#}"
                    ));
                }
            }
        }
    }

    pub async fn accept(self: Arc<Self>, admission: Arc<Admission>, clients: Arc<Clients>) {
        loop {
            let incoming = self.endpoint.accept().await;
            // A forged address must not use up its owner's limits, so the client first proves that it is there.
            if !incoming.remote_address_validated() {
                incoming.retry();
                continue;
            }
            let mut from = incoming.remote_address();
            from.set_ip(from.ip().to_canonical());
            match admission.admit(from) {
                // A failure concerns only that client.
                Ok(permit) => drop(tokio::spawn(serve(incoming, permit, Arc::clone(&clients)))),
                Err(_) => incoming.refuse(),
            }
        }
    }
}

fn bind_socket(address: SocketAddr) -> std::io::Result<UdpSocket> {
    let socket = Socket::new(Domain::for_address(address), Type::DGRAM, None)?;
    // Both are best effort: the system may lack IPv4 on this socket, and may grant a smaller buffer.
    if address.ip() == Ipv6Addr::UNSPECIFIED {
        _ = socket.set_only_v6(false);
    }
    _ = socket.set_recv_buffer_size(SOCKET_BUFFER_SIZE);
    socket.bind(&address.into())?;
    Ok(socket.into())
}

fn transport() -> Result<TransportConfig> {
    let mut config = TransportConfig::default();
    config
        .max_idle_timeout(Some(IDLE_TIME.try_into()?))
        .max_concurrent_bidi_streams(1_u32.into())
        .max_concurrent_uni_streams(MAX_STREAMS.into())
        .stream_receive_window(BUFFER_SIZE.into())
        .receive_window(BUFFER_SIZE.into())
        .send_window(BUFFER_SIZE.into())
        .datagram_receive_buffer_size(Some(BUFFER_SIZE as usize))
        // When it is full, the oldest datagram is dropped.
        .datagram_send_buffer_size(BUFFER_SIZE as usize / 2);
    Ok(config)
}

async fn serve(incoming: IncomingSession, _permit: Permit, clients: Arc<Clients>) -> Result<()> {
    let ip = incoming.remote_address().ip();
    let handshake = async { incoming.await?.accept().await };
    let connection = timeout(HANDSHAKE_TIME, handshake).await??;
    let client = clients.add(Carrier::WebTransport, ip).context("no address is free")?;
    tokio::select! {
        () = read_datagrams(&connection, &client) => {}
        () = read_streams(&connection, &client) => {}
        () = write(&connection, &client) => {}
    }
    connection.close(0_u32.into(), b"");
    if client.outgoing.is_closed() {
        // The server is about to exit, and the client should hear of it.
        sleep(FLUSH_TIME).await;
    }
    Ok(())
}

/// Only datagrams keep a connection open. A session's keepalives are small enough for them.
async fn read_datagrams(connection: &Connection, client: &Client) {
    while let Ok(Ok(datagram)) = timeout(IDLE_TIME, connection.receive_datagram()).await {
        client.deliver(datagram.payload()).await;
    }
}

async fn read_streams(connection: &Connection, client: &Client) {
    let streams =
        stream::unfold((), |()| async { Some((connection.accept_uni().await.ok()?, ())) });
    let read = |mut stream: RecvStream| async move {
        let whole = stream.quic_stream_mut().read_to_end(MAX_DATAGRAM_SIZE);
        if let Ok(Ok(datagram)) = timeout(HANDSHAKE_TIME, whole).await {
            client.deliver(datagram.into()).await;
        }
    };
    streams.for_each_concurrent(MAX_STREAMS as usize, read).await;
}

async fn write(connection: &Connection, client: &Client) {
    while let Some(datagram) = client.outgoing.pop().await {
        if connection.send_datagram(&datagram) == Err(SendDatagramError::TooLarge) {
            // What the client has no room for is lost, like any datagram.
            _ = timeout(STALE_AFTER, write_stream(connection, &datagram)).await;
        }
    }
    sleep(FLUSH_TIME).await;
}

/// Dropping the stream finishes it, without waiting for the client.
async fn write_stream(connection: &Connection, datagram: &[u8]) -> Result<()> {
    let mut stream = connection.open_uni().await?.await?;
    Ok(stream.write_all(datagram).await?)
}
