//! A client's way to the server, with the same two channels whatever carries it.

use std::net::SocketAddr;
use std::sync::Arc;

use anyhow::{Context, Result};
use data_encoding::HEXLOWER;
use framelock::internals::gateway::Carrier;
use framelock_sim::secs;
use futures_util::{SinkExt, StreamExt};
use serde_json::Value;
use tokio::net::{TcpSocket, TcpStream, UdpSocket};
use tokio::runtime::Runtime;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::protocol::WebSocketConfig;
use tokio_tungstenite::{WebSocketStream, client_async_with_config};
use wtransport::tls::Sha256Digest;
use wtransport::{ClientConfig, Endpoint};

/// Datagrams move only while its runtime runs.
pub struct Connection {
    pub outgoing: UnboundedSender<Vec<u8>>,
    pub incoming: UnboundedReceiver<Vec<u8>>,
    runtime: Arc<Runtime>,
}

/// The other ends of a connection's channels.
struct Channels {
    outgoing: UnboundedReceiver<Vec<u8>>,
    incoming: UnboundedSender<Vec<u8>>,
}

impl Connection {
    /// Without a carrier it is plain UDP.
    pub fn open(
        runtime: &Arc<Runtime>,
        carrier: Option<Carrier>,
        from: SocketAddr,
        server: SocketAddr,
    ) -> Self {
        let ((outgoing, to_send), (received, incoming)) =
            (unbounded_channel(), unbounded_channel());
        let channels = Channels { outgoing: to_send, incoming: received };
        match carrier {
            None => runtime.spawn(carry_udp(from, server, channels)),
            Some(Carrier::WebSocket) => runtime.spawn(carry_websocket(from, server, channels)),
            Some(Carrier::WebTransport) => {
                runtime.spawn(carry_web_transport(from, server, channels))
            }
        };
        Self { outgoing, incoming, runtime: Arc::clone(runtime) }
    }

    pub fn receive(&mut self) -> Result<Vec<u8>> {
        let next = async { tokio::time::timeout(secs(10), self.incoming.recv()).await };
        self.runtime.block_on(next)?.context("the connection failed")
    }
}

async fn carry_udp(from: SocketAddr, server: SocketAddr, mut channels: Channels) -> Result<()> {
    let (socket, mut buffer) = (UdpSocket::bind(from).await?, [0; 1500]);
    loop {
        tokio::select! {
            Some(datagram) = channels.outgoing.recv() => { socket.send_to(&datagram, server).await?; }
            size = socket.recv(&mut buffer) => channels.incoming.send(buffer[..size?].to_vec())?,
        }
    }
}

/// Also returns the server's greeting.
async fn open_websocket(
    from: SocketAddr,
    server: SocketAddr,
) -> Result<(WebSocketStream<TcpStream>, Value)> {
    let socket = TcpSocket::new_v4()?;
    socket.bind(from)?;
    socket.set_nodelay(true)?;
    let (stream, config) =
        (socket.connect(server).await?, WebSocketConfig::default().read_buffer_size(4096));
    let (mut socket, _) = client_async_with_config("ws://localhost/", stream, Some(config)).await?;
    let greeting = socket.next().await.context("no greeting came")??;
    Ok((socket, serde_json::from_str(greeting.to_text()?)?))
}

async fn carry_websocket(
    from: SocketAddr,
    server: SocketAddr,
    mut channels: Channels,
) -> Result<()> {
    let (mut socket, _) = open_websocket(from, server).await?;
    loop {
        tokio::select! {
            Some(datagram) = channels.outgoing.recv() => socket.send(Message::binary(datagram)).await?,
            message = socket.next() => channels.incoming.send(message.context("it closed")??.into_data().into())?,
        }
    }
}

async fn carry_web_transport(
    from: SocketAddr,
    server: SocketAddr,
    mut channels: Channels,
) -> Result<()> {
    let offer = open_websocket(from, server).await?.1["webtransport"].take();
    let hash =
        HEXLOWER.decode(offer["hash"].as_str().context("WebTransport is off")?.as_bytes())?;
    let config = ClientConfig::builder()
        .with_bind_address(from)
        .with_server_certificate_hashes([Sha256Digest::new(hash[..].try_into()?)])
        .build();
    let url = format!("https://{}:{}/", server.ip(), offer["port"]);
    let session = Endpoint::client(config)?.connect(url).await?;
    loop {
        tokio::select! {
            Some(datagram) = channels.outgoing.recv() => session.send_datagram(datagram)?,
            datagram = session.receive_datagram() => channels.incoming.send(datagram?.to_vec())?,
        }
    }
}
