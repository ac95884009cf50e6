//! Connections: accepting them, bounding them, and closing them gently.

use std::{
    convert::Infallible,
    io,
    net::SocketAddr,
    pin::pin,
    sync::{Arc, atomic::Ordering::Relaxed},
    time::Duration,
};

use axum::body::Body;
use hyper::{server::conn::http1, service::service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::{
    io::AsyncWriteExt,
    net::{TcpListener, TcpSocket, TcpStream},
    sync::Semaphore,
    time::{sleep, timeout},
};
use tokio_util::task::TaskTracker;

use super::App;

const BACKLOG: u32 = 4096;
/// Bounds a request's headers, and what a connection buffers.
const BUFFER_BYTES: usize = 64 * 1024;
const LINGER: Duration = Duration::from_secs(2);
const ACCEPT_RETRY: Duration = Duration::from_millis(250);

pub fn bind(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    // So that a restart need not wait for old connections. On Windows it would let another program take the port.
    socket.set_reuseaddr(cfg!(unix))?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
}

impl App {
    /// Serves until `stop` resolves or the app is shut down, then lets running calls finish.
    pub async fn serve(&self, listener: TcpListener, stop: impl Future<Output = ()>) {
        let http = &self.0.settings.http;
        let connections = TaskTracker::new();
        let drain = async {
            stop.await;
            self.0.draining.store(true, Relaxed);
            sleep(Duration::from_secs(http.drain_seconds)).await;
        };
        tokio::select! {
            () = self.accept(listener, &connections) => {}
            () = drain => self.0.stopping.cancel(),
            () = self.0.stopping.cancelled() => {}
        }
        connections.close();
        if timeout(Duration::from_secs(http.shutdown_seconds), connections.wait()).await.is_err() {
            tracing::warn!(connections = connections.len(), "not waiting any longer for connections to finish");
        }
    }

    async fn accept(&self, listener: TcpListener, connections: &TaskTracker) {
        let room = Arc::new(Semaphore::new(self.0.settings.http.connections));
        let open = metrics::gauge!("taskyard_connections");
        while let Ok(place) = room.clone().acquire_owned().await {
            match listener.accept().await {
                Ok((stream, _)) => {
                    let (app, open) = (self.clone(), open.clone());
                    connections.spawn(async move {
                        open.increment(1);
                        app.converse(stream).await;
                        open.decrement(1);
                        drop(place);
                    });
                }
                Err(error) if error.kind() == io::ErrorKind::ConnectionAborted => {}
                Err(error) => {
                    tracing::warn!(cause = error.to_string(), "cannot accept a connection");
                    sleep(ACCEPT_RETRY).await;
                }
            }
        }
    }

    async fn converse(&self, mut stream: TcpStream) {
        // An error here or below means that the peer has gone, which is its right.
        let _ = stream.set_nodelay(true);
        // A peer that stops reading would otherwise hold its reply's memory, or its stream's place, for ever.
        #[cfg(target_os = "linux")]
        let _ = socket2::SockRef::from(&stream)
            .set_tcp_user_timeout(Some(Duration::from_secs(self.0.settings.http.body_timeout_seconds)));
        {
            let answer = service_fn(|request: http::Request<_>| async {
                Ok::<_, Infallible>(self.handle(request.map(Body::new)).await)
            });
            let mut connection = pin!(
                http1::Builder::new()
                    .timer(TokioTimer::new())
                    .header_read_timeout(Duration::from_secs(self.0.settings.http.header_timeout_seconds))
                    .max_buf_size(BUFFER_BYTES)
                    .serve_connection(TokioIo::new(&mut stream), answer)
            );
            // A token of its own, so that connections do not share a lock each time they are polled.
            if self.0.stopping.child_token().run_until_cancelled(connection.as_mut()).await.is_none() {
                connection.as_mut().graceful_shutdown();
                let _ = connection.await;
                return;
            }
        }
        // Closing with a refused body unread would reset the connection, and the client would never see why.
        let linger = async { stream.shutdown().await.and(tokio::io::copy(&mut stream, &mut tokio::io::sink()).await) };
        self.0.stopping.run_until_cancelled(timeout(LINGER, linger)).await;
    }
}
