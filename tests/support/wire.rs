//! Raw HTTP, to a router in this process or to a port.

use std::sync::Arc;

use axum::body::Body;
use http::{HeaderMap, HeaderName, HeaderValue, Method, StatusCode};
use http_body_util::BodyExt;
use parking_lot::RwLock;
use serde_json::Value;
use taskyard_server::http::App;

use super::PATIENCE;

/// Where requests go. It is replaced on a restart, so clients outlive one.
pub(super) type Route = Arc<RwLock<Target>>;

#[derive(Clone)]
pub(super) enum Target {
    InProcess(App),
    Remote(reqwest::Client, String),
}

/// A client for plain HTTP on this machine.
pub fn http_client() -> reqwest::Client {
    reqwest::Client::builder()
        .no_proxy()
        .tls_certs_only([])
        .redirect(reqwest::redirect::Policy::none())
        .build()
        .unwrap()
}

#[must_use]
pub struct Request {
    route: Route,
    method: Method,
    path: String,
    headers: HeaderMap,
    body: Vec<u8>,
}

impl Request {
    pub(super) fn new(route: &Route, method: &str, path: &str) -> Self {
        let (method, path) = (method.parse().unwrap(), path.into());
        Self { route: route.clone(), method, path, headers: HeaderMap::new(), body: Vec::new() }
            .header("accept", "application/json, text/event-stream")
    }

    /// Sets a header, in place of any of that name.
    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.insert(name.parse::<HeaderName>().unwrap(), HeaderValue::from_bytes(value.as_bytes()).unwrap());
        self
    }

    pub fn without(mut self, header: &str) -> Self {
        self.headers.remove(header);
        self
    }

    pub fn bearer(self, token: &str) -> Self {
        self.header("authorization", &format!("Bearer {token}"))
    }

    pub fn json(self, body: &Value) -> Self {
        self.body(body.to_string())
    }

    /// A body that is sent as JSON, whatever it holds.
    pub fn body(mut self, body: impl Into<Vec<u8>>) -> Self {
        self.body = body.into();
        self.header("content-type", "application/json")
    }

    /// Resolves when the response's headers have come.
    pub async fn send(self) -> Reply {
        self.try_send().await.expect("the server answers")
    }

    /// Fails if a server's port gives no answer.
    pub async fn try_send(mut self) -> reqwest::Result<Reply> {
        let target = self.route.read().clone();
        let response = match target {
            Target::InProcess(app) => {
                self.headers.entry("host").or_insert(HeaderValue::from_static("localhost"));
                let request = http::Request::builder().method(self.method).uri(self.path);
                let mut request = request.body(Body::from(self.body)).unwrap();
                *request.headers_mut() = self.headers;
                Box::pin(app.handle(request)).await
            }
            Target::Remote(client, base) => {
                let request = client.request(self.method, base + &self.path).headers(self.headers).body(self.body);
                http::Response::from(request.send().await?).map(Body::new)
            }
        };
        let (head, body) = response.into_parts();
        Ok(Reply { status: head.status, headers: head.headers, body, unread: Vec::new() })
    }
}

/// A response whose body is still to be read.
#[derive(Debug)]
pub struct Reply {
    pub status: StatusCode,
    pub headers: HeaderMap,
    body: Body,
    unread: Vec<u8>,
}

/// One event of a stream.
#[derive(Debug, Default)]
pub struct Event {
    pub name: String,
    pub id: String,
    pub data: String,
}

impl Reply {
    /// A header's value, or `""`.
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }

    pub fn is_stream(&self) -> bool {
        self.header("content-type").starts_with("text/event-stream")
    }

    pub async fn text(mut self) -> String {
        while self.read_more().await {}
        String::from_utf8_lossy(&self.unread).into_owned()
    }

    /// The JSON body or, of a stream, the first JSON-RPC response.
    pub async fn json(self) -> Value {
        self.try_json().await.unwrap_or_else(|problem| panic!("{problem}"))
    }

    /// Fails if the body is not JSON or breaks off.
    pub async fn try_json(mut self) -> Result<Value, String> {
        if !self.is_stream() {
            let (status, text) = (self.status, self.text().await);
            return serde_json::from_str(&text).map_err(|_| format!("{status} with a body that is not JSON: {text:?}"));
        }
        while let Some(message) = self.next_message().await {
            if message.get("method").is_none() {
                return Ok(message);
            }
        }
        Err("the stream ended with no response".into())
    }

    /// The next event's data as JSON, or `None` at the stream's end.
    pub async fn next_message(&mut self) -> Option<Value> {
        Some(serde_json::from_str(&self.next_event().await?.data).expect("the event is JSON"))
    }

    /// The next event that has data, or `None` at the stream's end.
    pub async fn next_event(&mut self) -> Option<Event> {
        let reading = async {
            let mut event = Event::default();
            loop {
                let line = self.next_line().await?;
                let (field, value) = line.split_once(':').unwrap_or((&line, ""));
                let value = value.strip_prefix(' ').unwrap_or(value);
                match field {
                    "event" => event.name = value.into(),
                    "id" => event.id = value.into(),
                    "data" => event.data += value,
                    _ if line.is_empty() && !event.data.is_empty() => return Some(event),
                    _ => {}
                }
            }
        };
        tokio::time::timeout(PATIENCE, reading).await.expect("an event comes or the stream ends")
    }

    async fn next_line(&mut self) -> Option<String> {
        loop {
            if let Some(end) = self.unread.iter().position(|byte| *byte == b'\n') {
                let line = String::from_utf8(self.unread.drain(..=end).collect()).unwrap();
                return Some(line.trim_end_matches(['\r', '\n']).into());
            }
            self.read_more().await.then_some(())?;
        }
    }

    async fn read_more(&mut self) -> bool {
        let Some(Ok(frame)) = self.body.frame().await else { return false };
        self.unread.extend_from_slice(&frame.into_data().unwrap_or_default());
        true
    }
}
