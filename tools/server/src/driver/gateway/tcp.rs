//! The gateway's TCP ports: takes each connection through the limits, TLS and the WebSocket handshake.

use std::io;
use std::net::{Ipv6Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use framelock::internals::gateway::Carrier;
use serde_json::json;
use socket2::{Domain, SockRef, Socket, Type};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio::time::{Instant, timeout, timeout_at};
use tokio_rustls::TlsAcceptor;

use super::admission::{Admission, Permit};
use super::clients::Clients;
use super::proxies::{self, TrustedProxy};
use super::web_transport::WebTransport;
use super::{HANDSHAKE_TIME, websocket};
use crate::Limit;

/// The wait after a failed accept, which would otherwise spin when file descriptors run out.
pub const ACCEPT_BACKOFF: Duration = Duration::from_millis(50);
const BACKLOG: i32 = 1024;
/// Small, so that a backlog waits where stale datagrams can be dropped, and not in the system.
const SOCKET_BUFFER_SIZE: usize = 32 << 10;
/// The first byte of a TLS handshake, with which no HTTP request starts.
const TLS_HANDSHAKE: u8 = 0x16;
/// So many connections beyond the limits are told why at one time. Any more are just closed.
const MAX_REFUSALS: usize = 64;
const REFUSAL_TIME: Duration = Duration::from_secs(2);

/// On `[::]` it serves IPv4 too, if the system can.
pub fn listen(address: SocketAddr) -> io::Result<std::net::TcpListener> {
    let socket = Socket::new(Domain::for_address(address), Type::STREAM, None)?;
    if address.ip() == Ipv6Addr::UNSPECIFIED {
        _ = socket.set_only_v6(false);
    }
    // A restart must not wait for the old connections to time out. On Windows this would share the port.
    socket.set_reuse_address(cfg!(unix))?;
    socket.set_recv_buffer_size(SOCKET_BUFFER_SIZE)?;
    socket.set_nonblocking(true)?;
    socket.bind(&address.into())?;
    socket.listen(BACKLOG)?;
    Ok(socket.into())
}

fn keep_latency_low(stream: &TcpStream) -> io::Result<()> {
    let socket = SockRef::from(stream);
    // Of the send buffer, only this much may be data that has not left yet.
    #[cfg(target_os = "linux")]
    socket.set_tcp_notsent_lowat(4096)?;
    socket.set_send_buffer_size(SOCKET_BUFFER_SIZE)?;
    socket.set_tcp_nodelay(true)
}

pub struct Acceptor {
    admission: Arc<Admission>,
    clients: Arc<Clients>,
    proxies: Vec<TrustedProxy>,
    tls: Option<TlsAcceptor>,
    web_transport: Option<Arc<WebTransport>>,
    refusals: Arc<Semaphore>,
}

impl Acceptor {
    pub fn new(
        admission: Arc<Admission>,
        clients: Arc<Clients>,
        proxies: Vec<TrustedProxy>,
        tls: Option<TlsAcceptor>,
        web_transport: Option<Arc<WebTransport>>,
    ) -> Self {
        let refusals = Arc::new(Semaphore::new(MAX_REFUSALS));
        Self { admission, clients, proxies, tls, web_transport, refusals }
    }

    pub async fn accept(self: Arc<Self>, listener: TcpListener) {
        loop {
            let Ok((stream, mut peer)) = listener.accept().await else {
                tokio::time::sleep(ACCEPT_BACKOFF).await;
                continue;
            };
            peer.set_ip(peer.ip().to_canonical());
            let admitted = if proxies::is_trusted(&self.proxies, peer.ip()) {
                self.admission.admit_proxy(peer)
            } else {
                self.admission.admit(peer)
            };
            match admitted {
                // A failure concerns only that client.
                Ok(permit) => drop(tokio::spawn(Arc::clone(&self).serve(stream, peer, permit))),
                Err(limit) => self.refuse(stream, limit),
            }
        }
    }

    /// A client with TLS is told nothing: that would cost a handshake, and a browser hides the answer anyway.
    fn refuse(&self, mut stream: TcpStream, limit: Limit) {
        if let Ok(place) = Arc::clone(&self.refusals).try_acquire_owned() {
            tokio::spawn(async move {
                let refusal = websocket::handshake(&mut stream, |_| Err::<(), _>(limit));
                _ = timeout(REFUSAL_TIME, refusal).await;
                drop(place);
            });
        }
    }

    async fn serve(
        self: Arc<Self>,
        stream: TcpStream,
        peer: SocketAddr,
        permit: Permit,
    ) -> io::Result<()> {
        let deadline = Instant::now() + HANDSHAKE_TIME;
        keep_latency_low(&stream)?;
        let mut first = [0];
        timeout_at(deadline, stream.peek(&mut first)).await??;
        match (first, &self.tls) {
            ([TLS_HANDSHAKE], Some(tls)) => {
                let mut stream = timeout_at(deadline, tls.accept(stream)).await??;
                stream.get_mut().1.set_buffer_limit(Some(websocket::BUFFER_SIZE));
                self.serve_websocket(stream, peer, permit, deadline).await
            }
            ([TLS_HANDSHAKE], None) => Ok(()),
            _ => self.serve_websocket(stream, peer, permit, deadline).await,
        }
    }

    async fn serve_websocket(
        &self,
        mut stream: impl AsyncRead + AsyncWrite + Unpin,
        peer: SocketAddr,
        mut permit: Permit,
        deadline: Instant,
    ) -> io::Result<()> {
        let handshake = websocket::handshake(&mut stream, |headers| {
            let from = proxies::client_of(&self.proxies, peer, headers);
            permit.charge(from)?;
            let client = self.clients.add(Carrier::WebSocket, from.ip());
            client.ok_or(Limit::GatewayConnectionsPerCaller)
        });
        if let Some(client) = timeout_at(deadline, handshake).await? {
            websocket::carry(stream, self.greeting(), &client).await;
        }
        Ok(())
    }

    /// Tells a browser how to reach WebTransport.
    fn greeting(&self) -> String {
        let offer = self.web_transport.as_ref().map(
            |it| json!({ "webtransport": { "port": it.port(), "hash": it.certificate_hash() } }),
        );
        offer.unwrap_or(json!({})).to_string()
    }
}

#[cfg(test)]
mod tests {
    use futures_util::{SinkExt, StreamExt};
    use tokio::io::{AsyncReadExt, AsyncWriteExt};
    use tokio::time::sleep;
    use tokio_tungstenite::tungstenite::Message;

    use super::*;
    use crate::Settings;
    use crate::driver::gateway::{IDLE_TIME, Inbox};

    fn acceptor() -> Arc<Acceptor> {
        let admission = Arc::new(Admission::new(&Settings::default(), 1));
        let clients = Arc::new(Clients::new(Inbox::new().unwrap().1, 0));
        Arc::new(Acceptor::new(admission, clients, Vec::new(), None, None))
    }

    #[tokio::test(start_paused = true)]
    async fn a_handshake_that_is_not_finished_is_closed_and_frees_its_place() {
        let (acceptor, listener) = (acceptor(), TcpListener::bind("127.0.0.1:0").await.unwrap());
        for request in ["", "GET / HTTP/1.1\r\n"] {
            let mut client = TcpStream::connect(listener.local_addr().unwrap()).await.unwrap();
            client.write_all(request.as_bytes()).await.unwrap();
            let (stream, peer) = listener.accept().await.unwrap();
            let (permit, began) = (acceptor.admission.admit(peer).unwrap(), Instant::now());
            let served = Arc::clone(&acceptor).serve(stream, peer, permit).await;
            assert_eq!(served.unwrap_err().kind(), io::ErrorKind::TimedOut);
            assert_eq!(began.elapsed().as_secs(), HANDSHAKE_TIME.as_secs());
            assert_eq!(client.read(&mut [0]).await.unwrap_or(0), 0);
        }
    }

    #[tokio::test(start_paused = true)]
    async fn only_datagrams_keep_a_connection_open() {
        let (acceptor, peer) = (acceptor(), ([192, 0, 2, 1], 1).into());
        let (permit, began) = (acceptor.admission.admit(peer).unwrap(), Instant::now());
        let (ours, theirs) = tokio::io::duplex(1024);
        let client = async {
            let (mut socket, _) = tokio_tungstenite::client_async("ws://a/", theirs).await.unwrap();
            for message in [Message::binary("datagram"), Message::Ping("".into())] {
                sleep(IDLE_TIME / 2).await;
                socket.send(message).await.unwrap();
            }
            while let Some(Ok(_)) = socket.next().await {}
        };
        let server = acceptor.serve_websocket(ours, peer, permit, began + HANDSHAKE_TIME);
        tokio::join!(server, client).0.unwrap();
        assert_eq!(began.elapsed().as_secs(), 90);
        assert_eq!(acceptor.clients.count(), (0, 0));
    }
}
