//! Responses over HTTP: one JSON message, or a stream of them that is kept alive.

use std::{convert::Infallible, time::Duration};

use axum::{
    body::Body,
    response::{IntoResponse, Response},
};
use bytes::Bytes;
use futures::{Stream, StreamExt, stream::BoxStream};
use http::{HeaderValue, StatusCode, header};

pub(crate) const EVENT_STREAM: &str = "text/event-stream";
/// Some clients give up after five seconds of silence.
const KEEP_ALIVE: Duration = Duration::from_secs(2);
const COMMENT: Bytes = Bytes::from_static(b":\n\n");

pub(crate) fn json(status: StatusCode, message: impl Into<Body>) -> Response {
    (status, [(header::CONTENT_TYPE, HeaderValue::from_static("application/json"))], message.into()).into_response()
}

pub(crate) fn event(message: impl AsRef<[u8]>) -> Bytes {
    [b"data: ", message.as_ref(), b"\n\n"].concat().into()
}

/// The connection pulls the events, so nothing is buffered for a client that does not read.
pub(crate) fn stream(events: impl Stream<Item = Bytes> + Send + 'static) -> Response {
    let body = async_stream::stream! {
        let mut events = std::pin::pin!(events);
        yield COMMENT;
        loop {
            match tokio::time::timeout(KEEP_ALIVE, events.next()).await {
                Ok(Some(event)) => yield event,
                Ok(None) => break,
                Err(_) => yield COMMENT,
            }
        }
    };
    let headers = [("content-type", EVENT_STREAM), ("cache-control", "no-store"), ("x-accel-buffering", "no")];
    (headers, Body::from_stream(body.map(Ok::<_, Infallible>))).into_response()
}

pub(crate) fn is_stream(response: &Response) -> bool {
    response.headers().get(header::CONTENT_TYPE).is_some_and(|kind| kind == EVENT_STREAM)
}

/// A response's messages as events, whichever form it has.
pub(crate) fn events_of(response: Response) -> BoxStream<'static, Bytes> {
    if is_stream(&response) {
        return response.into_body().into_data_stream().filter_map(async |chunk| chunk.ok()).boxed();
    }
    futures::stream::once(message_of(response)).filter_map(async |message| message.map(event)).boxed()
}

/// The message of a response that is not a stream, unless it is empty.
pub(crate) async fn message_of(response: Response) -> Option<Bytes> {
    axum::body::to_bytes(response.into_body(), usize::MAX).await.ok().filter(|message| !message.is_empty())
}
