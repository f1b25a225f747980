//! One WebSocket, on which each binary message is a datagram.

use futures_util::{Sink, SinkExt, Stream, StreamExt};
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};
use tokio::time::{Instant, timeout_at};
use tokio_tungstenite::tungstenite::handshake::server::{ErrorResponse, Request};
use tokio_tungstenite::tungstenite::http::{HeaderMap, StatusCode};
use tokio_tungstenite::tungstenite::protocol::{Role, WebSocketConfig};
use tokio_tungstenite::tungstenite::{Error, Message};
use tokio_tungstenite::{WebSocketStream, accept_hdr_async_with_config};

use super::IDLE_TIME;
use super::clients::Client;
use crate::Limit;
use crate::server::MAX_DATAGRAM_SIZE;

/// For each direction.
pub const BUFFER_SIZE: usize = 4096;
/// For a person who opens the port in a browser, and for a proxy that does not pass the upgrade on.
const NOT_A_WEBSOCKET: &[u8] = b"HTTP/1.1 426 Upgrade Required\r\nUpgrade: websocket\r\n\
    Connection: close\r\nContent-Type: text/plain\r\n\r\n\
    This is a framelock server. It takes only WebSockets.\n";

fn config() -> WebSocketConfig {
    WebSocketConfig::default()
        .read_buffer_size(BUFFER_SIZE)
        .write_buffer_size(BUFFER_SIZE)
        .max_write_buffer_size(2 * BUFFER_SIZE)
        .max_message_size(Some(MAX_DATAGRAM_SIZE))
        .max_frame_size(Some(MAX_DATAGRAM_SIZE))
}

/// Answers the HTTP request. If it was a WebSocket's and `admit` took it, returns what `admit` did.
pub async fn handshake<T>(
    stream: &mut (impl AsyncRead + AsyncWrite + Unpin),
    admit: impl FnOnce(&HeaderMap) -> Result<T, Limit> + Unpin,
) -> Option<T> {
    let mut admitted = None;
    let answer = |request: &Request, response| {
        admitted = Some(admit(request.headers()).map_err(refusal)?);
        Ok(response)
    };
    // It refuses a request with anything after it, so no byte is lost with what it returns.
    match accept_hdr_async_with_config(&mut *stream, answer, Some(config())).await.map(drop) {
        Ok(()) => return admitted,
        Err(Error::Protocol(_)) => _ = stream.write_all(NOT_A_WEBSOCKET).await,
        Err(_) => {}
    }
    _ = stream.shutdown().await;
    None
}

fn refusal(limit: Limit) -> ErrorResponse {
    let text = format!("This framelock server has reached its limit {}.\n", limit.name());
    let mut response = ErrorResponse::new(Some(text));
    *response.status_mut() = StatusCode::TOO_MANY_REQUESTS;
    response
}

/// Carries datagrams after the handshake, until the connection fails, falls idle or is closed by either side.
pub async fn carry(stream: impl AsyncRead + AsyncWrite + Unpin, greeting: String, client: &Client) {
    let socket = WebSocketStream::from_raw_socket(stream, Role::Server, Some(config())).await;
    let (sink, source) = socket.split();
    tokio::select! {
        () = read(source, client) => {}
        _ = write(sink, greeting, client) => {}
    }
}

async fn read(mut source: impl Stream<Item = Result<Message, Error>> + Unpin, client: &Client) {
    let mut idle_at = Instant::now() + IDLE_TIME;
    while let Ok(Some(Ok(message))) = timeout_at(idle_at, source.next()).await {
        if let Message::Binary(datagram) = message {
            idle_at = Instant::now() + IDLE_TIME;
            client.deliver(datagram).await;
        } else {
            // A flood of pings takes turns with the other connections, as one of datagrams does.
            tokio::task::yield_now().await;
        }
    }
}

async fn write(
    mut sink: impl Sink<Message, Error = Error> + Unpin,
    greeting: String,
    client: &Client,
) -> Result<(), Error> {
    sink.send(Message::text(greeting)).await?;
    while let Some(first) = client.outgoing.pop().await {
        sink.feed(Message::Binary(first)).await?;
        while let Some(next) = client.outgoing.try_pop() {
            sink.feed(Message::Binary(next)).await?;
        }
        sink.flush().await?;
    }
    sink.close().await
}
