//! Accepts connections up to a cap, times out slow ones, and drains at the end.

use std::convert::Infallible;
use std::io::{self, Write};
use std::net::{IpAddr, SocketAddr};
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use axum::http::Request;
use axum::response::Response;
use futures_util::FutureExt;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::quota::{Quota, Share};

/// Also how long a connection may idle between requests.
const HEADER_TIMEOUT: Duration = Duration::from_secs(15);
const MAX_HEADER_BYTES: usize = 32 * 1024;

/// The end of the program, and the work that it waits for.
#[derive(Clone, Default)]
pub struct Shutdown {
    pub begun: CancellationToken,
    pub tasks: TaskTracker,
}

/// The other end of a connection. It holds a place under the cap, so a WebSocket keeps it.
pub struct Peer {
    pub address: IpAddr,
    _place: OwnedSemaphorePermit,
    _share: Share,
}

pub fn bind(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = if address.is_ipv4() {
        TcpSocket::new_v4()
    } else {
        TcpSocket::new_v6()
    }?;
    socket.set_reuseaddr(true)?;
    socket.bind(address)?;
    // After a restart every viewer comes back at once.
    socket.listen(4096)
}

pub async fn serve<F>(
    listener: TcpListener,
    max_connections: usize,
    quota: Arc<Quota>,
    shutdown: Shutdown,
    respond: impl Fn(Request<Incoming>, &Arc<Peer>) -> F + Clone + Send + 'static,
) where
    F: Future<Output = Response> + Send + 'static,
{
    let places = Arc::new(Semaphore::new(max_connections));
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new())
        .header_read_timeout(HEADER_TIMEOUT)
        .max_header_size(MAX_HEADER_BYTES)
        .writev(false);
    while let Some(accepted) = shutdown.begun.run_until_cancelled(listener.accept()).await {
        let (stream, address) = match accepted {
            Ok(accepted) => accepted,
            Err(error) => {
                tracing::warn!(%error, "cannot accept a connection");
                tokio::time::sleep(Duration::from_millis(100)).await;
                continue;
            }
        };
        let address = address.ip().to_canonical();
        let place = places.clone().try_acquire_owned().ok();
        let Some((place, share)) = place.zip(quota.take(address)) else {
            let _ = turn_away(stream);
            continue;
        };
        let _ = tune(&stream);
        let peer = Arc::new(Peer {
            address,
            _place: place,
            _share: share,
        });
        let respond = respond.clone();
        let service = service_fn(move |request| respond(request, &peer).map(Ok::<_, Infallible>));
        let connection = http
            .serve_connection(TokioIo::new(stream), service)
            .with_upgrades();
        let ending = shutdown.begun.child_token();
        shutdown.tasks.spawn(async move {
            let mut connection = pin!(connection);
            if ending
                .run_until_cancelled(connection.as_mut())
                .await
                .is_none()
            {
                connection.as_mut().graceful_shutdown();
                let _ = connection.await;
            }
        });
    }
}

fn tune(stream: &TcpStream) -> io::Result<()> {
    // Frees the place of a client that has vanished or stopped reading.
    #[cfg(target_os = "linux")]
    socket2::SockRef::from(stream).set_tcp_user_timeout(Some(Duration::from_secs(30)))?;
    // The system would hold megabytes for a client that reads nothing.
    #[cfg(target_os = "linux")]
    socket2::SockRef::from(stream).set_tcp_notsent_lowat(64 * 1024)?;
    stream.set_nodelay(true)
}

fn turn_away(stream: TcpStream) -> io::Result<()> {
    let body =
        r#"{"title":"Service Unavailable","status":503,"detail":"there are too many connections"}"#;
    let head = "HTTP/1.1 503 Service Unavailable\r\n\
        content-type: application/problem+json\r\nretry-after: 5\r\nconnection: close";
    let mut stream = stream.into_std()?;
    // Unread bytes would turn the close into a reset.
    let _ = io::Read::read(&mut stream, &mut [0; 4096]);
    stream.write_all(format!("{head}\r\ncontent-length: {}\r\n\r\n{body}", body.len()).as_bytes())
}
