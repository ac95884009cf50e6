//! Tells a pooler from the server itself.
//!
//! Whoever accepts a connection announces a process id, for cancelling its queries. The server gives its own. A pooler
//! has to make one up, since it does not know yet which of the server's processes will run them.

use std::{
    convert::Infallible,
    future::{Ready, ready},
    io,
    pin::Pin,
    task::{Context, Poll},
};

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio_postgres::{
    Client,
    tls::{ChannelBinding, TlsConnect, TlsStream},
};

/// The server's process, unless something in between may give our next transaction another.
pub(crate) async fn own_process(client: &Client) -> Result<Option<i32>, tokio_postgres::Error> {
    let running: i32 = client.query_typed_one("SELECT pg_backend_pid()", &[]).await?.try_get(0)?;
    Ok(announced_process(client).await.filter(|announced| *announced == running))
}

/// The driver shows the id only in a request to cancel, so it writes one to memory. That ends with the id and a key.
async fn announced_process(client: &Client) -> Option<i32> {
    let mut written = Vec::new();
    let accepts_tls = &b"S"[..];
    client.cancel_token().cancel_query_raw(tokio::io::join(accepts_tls, &mut written), Plain(())).await.ok()?;
    written.last_chunk::<8>()?.first_chunk().copied().map(i32::from_be_bytes)
}

/// Stands in for TLS on that memory.
struct Plain<S>(S);

impl<S: AsyncRead + AsyncWrite + Unpin> TlsConnect<S> for Plain<()> {
    type Stream = Plain<S>;
    type Error = Infallible;
    type Future = Ready<Result<Plain<S>, Infallible>>;

    fn connect(self, stream: S) -> Self::Future {
        ready(Ok(Plain(stream)))
    }
}

impl<S: AsyncRead + AsyncWrite + Unpin> TlsStream for Plain<S> {
    fn channel_binding(&self) -> ChannelBinding {
        ChannelBinding::none()
    }
}

impl<S: AsyncRead + Unpin> AsyncRead for Plain<S> {
    fn poll_read(mut self: Pin<&mut Self>, cx: &mut Context<'_>, buffer: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_read(cx, buffer)
    }
}

impl<S: AsyncWrite + Unpin> AsyncWrite for Plain<S> {
    fn poll_write(mut self: Pin<&mut Self>, cx: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.0).poll_write(cx, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_shutdown(cx)
    }
}
