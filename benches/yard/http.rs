//! MCP over raw HTTP/1.1 with keep-alive. It shares the cores with the server, so it does little else.

use std::{fmt::Display, io::Write, net::SocketAddr};

use anyhow::{Context, Result, bail, ensure};
use httparse::Status;
use memchr::memmem;
use serde_json::Value;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};

use crate::{
    load::{Budget, Round, drive, patiently},
    meter::Meter,
};

const HANDSHAKE: &str = "2025-11-25";
const STATELESS: &str = "2026-07-28";
pub const INITIALIZE: &str =
    r#"{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"bench","version":"1"}}"#;
const STATELESS_META: &str = concat!(
    r#","_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","#,
    r#""io.modelcontextprotocol/clientInfo":{"name":"bench","version":"1"},"#,
    r#""io.modelcontextprotocol/clientCapabilities":{}}"#
);
/// A tool's text repeats its JSON with the quotes escaped, so this matches only in `structuredContent`.
pub const SUCCESS: &str = r#""success":true"#;

/// A server to send load to.
#[derive(Clone)]
pub struct Endpoint {
    pub address: SocketAddr,
    pub meter: Meter,
}

impl Endpoint {
    pub async fn connect(&self, count: usize) -> Result<Vec<Connection>> {
        let mut connections = Vec::new();
        for number in 0..count {
            connections.push(Connection::open(self.address, number).await?);
        }
        Ok(connections)
    }

    pub async fn connection(&self) -> Result<Connection> {
        Connection::open(self.address, 0).await
    }

    /// One round of `step` on new connections.
    pub async fn drive(
        &self,
        connections: usize,
        budget: Budget,
        step: impl AsyncFn(&mut Connection, usize) -> Result<()>,
    ) -> Result<Round> {
        drive(&self.meter, &mut self.connect(connections).await?, budget, step).await
    }
}

/// Who is calling: the headers of each request.
#[derive(Clone)]
pub struct Client {
    headers: String,
    stateless: bool,
}

impl Client {
    /// A client of 2026-07-28.
    pub fn stateless(token: &str) -> Self {
        let client = Self { headers: String::new(), stateless: true };
        client.with("authorization", &format!("Bearer {token}"))
    }

    /// A client of 2025-11-25, with the session that the server gives it.
    pub async fn handshake(token: &str, connection: &mut Connection) -> Result<Self> {
        let client = Self { stateless: false, ..Self::stateless(token) };
        connection.rpc(&client, "initialize", INITIALIZE).await?;
        let reply = String::from_utf8_lossy(&connection.received);
        let session = reply.lines().find_map(|line| line.strip_prefix("mcp-session-id: "));
        Ok(client.with("mcp-session-id", session.context("initialize gave no session")?))
    }

    pub fn in_project(&self, project: &str) -> Self {
        self.with("taskyard-project", project)
    }

    fn with(&self, name: &str, value: &str) -> Self {
        Self { headers: format!("{}{name}: {value}\r\n", self.headers), ..*self }
    }
}

/// The body of a response.
pub struct Reply<'a> {
    pub status: u16,
    pub body: &'a [u8],
}

impl Reply<'_> {
    pub fn has(&self, text: &str) -> bool {
        memmem::find(self.body, text.as_bytes()).is_some()
    }

    pub fn require(self, text: &str) -> Result<Self> {
        if self.status == 200 && self.has(text) {
            return Ok(self);
        }
        bail!("Expected {text}, got {}: {:.600}", self.status, String::from_utf8_lossy(self.body))
    }

    /// The first text under `key`, which must need no escapes. It spares the load a parse.
    pub fn text(&self, key: &str) -> Result<String> {
        let opening = format!("\"{key}\":\"");
        let start = memmem::find(self.body, opening.as_bytes()).with_context(|| format!("The reply has no {key}"))?;
        let rest = &self.body[start + opening.len()..];
        Ok(String::from_utf8(rest.iter().copied().take_while(|byte| *byte != b'"').collect())?)
    }

    pub fn result(&self) -> Result<Value> {
        Ok(serde_json::from_slice::<Value>(self.body)?["result"].take())
    }

    pub fn data(&self) -> Result<Value> {
        Ok(self.result()?["structuredContent"]["data"].take())
    }
}

pub struct Connection {
    /// Its place among the connections of a round.
    pub number: usize,
    stream: TcpStream,
    head: String,
    id: usize,
    message: Vec<u8>,
    request: Vec<u8>,
    received: Vec<u8>,
}

impl Connection {
    async fn open(address: SocketAddr, number: usize) -> Result<Self> {
        let stream = TcpStream::connect(address).await?;
        stream.set_nodelay(true)?;
        let head = format!(
            "POST /mcp HTTP/1.1\r\nhost: {address}\r\ncontent-type: application/json\r\n\
             accept: application/json, text/event-stream\r\n"
        );
        let (message, request, received) = (Vec::new(), Vec::new(), Vec::with_capacity(16 * 1024));
        Ok(Self { number, stream, head, id: number * 1_000_000, message, request, received })
    }

    /// Calls a tool that must succeed.
    pub async fn call(&mut self, client: &Client, tool: &str, arguments: impl Display) -> Result<Reply<'_>> {
        self.try_call(client, tool, arguments).await?.require(SUCCESS).with_context(|| tool.to_owned())
    }

    pub async fn try_call(&mut self, client: &Client, tool: &str, arguments: impl Display) -> Result<Reply<'_>> {
        let meta = if client.stateless { STATELESS_META } else { "" };
        let params = format_args!(r#"{{"name":"{tool}","arguments":{arguments}{meta}}}"#);
        self.send(client, "tools/call", tool, params).await
    }

    /// Any request of a handshake client, which must give a result.
    pub async fn rpc(&mut self, client: &Client, method: &str, params: impl Display) -> Result<Reply<'_>> {
        self.send(client, method, "", params).await?.require(r#""result":"#).with_context(|| method.to_owned())
    }

    /// Subscribes a stateless client to resources. What it is told after that is left unread.
    pub async fn listen(&mut self, client: &Client, uris: &[String]) -> Result<()> {
        let params =
            format!(r#"{{"notifications":{{"resourceSubscriptions":{}}}{STATELESS_META}}}"#, Value::from(uris));
        self.write(client, "subscriptions/listen", "", params).await?;
        self.received.clear();
        let last = uris.last().context("Nothing to listen to")?;
        while memmem::find(&self.received, last.as_bytes()).is_none() {
            patiently(self.read_more()).await.with_context(|| String::from_utf8_lossy(&self.received).into_owned())?;
        }
        Ok(())
    }

    /// The status of `/ready`.
    pub async fn ready(&mut self) -> Result<u16> {
        self.stream.write_all(b"GET /ready HTTP/1.1\r\nhost: localhost\r\n\r\n").await?;
        Ok(patiently(self.receive()).await?.status)
    }

    /// A request to a route.
    pub async fn route(&mut self, client: &Client, method: &str, path: &str, body: &str) -> Result<Reply<'_>> {
        let head = format!("{method} {path} HTTP/1.1\r\nhost: localhost\r\ncontent-type: application/json\r\n");
        let request = format!("{head}{}content-length: {}\r\n\r\n{body}", client.headers, body.len());
        self.stream.write_all(request.as_bytes()).await?;
        patiently(self.receive()).await
    }

    async fn send(&mut self, client: &Client, method: &str, name: &str, params: impl Display) -> Result<Reply<'_>> {
        self.write(client, method, name, params).await?;
        patiently(self.receive()).await
    }

    async fn write(&mut self, client: &Client, method: &str, name: &str, params: impl Display) -> Result<()> {
        self.id += 1;
        self.message.clear();
        write!(self.message, r#"{{"jsonrpc":"2.0","id":{},"method":"{method}","params":{params}}}"#, self.id)?;
        let (request, version) = (&mut self.request, if client.stateless { STATELESS } else { HANDSHAKE });
        request.clear();
        write!(request, "{}{}mcp-protocol-version: {version}\r\n", self.head, client.headers)?;
        if client.stateless {
            write!(request, "mcp-method: {method}\r\nmcp-name: {name}\r\n")?;
        }
        write!(request, "content-length: {}\r\n\r\n", self.message.len())?;
        request.extend_from_slice(&self.message);
        Ok(self.stream.write_all(request).await?)
    }

    async fn receive(&mut self) -> Result<Reply<'_>> {
        self.received.clear();
        let (status, start, length) = loop {
            self.read_more().await?;
            if let Some(head) = head_of(&self.received)? {
                break head;
            }
        };
        let Some(length) = length else { return self.receive_chunks(status, start).await };
        self.read_to(start + length).await?;
        Ok(Reply { status, body: &self.received[start..] })
    }

    async fn receive_chunks(&mut self, status: u16, mut at: usize) -> Result<Reply<'_>> {
        self.message.clear();
        loop {
            let size = httparse::parse_chunk_size(&self.received[at..]).ok().context("A chunk has no size")?;
            let Status::Complete((skip, size)) = size else {
                self.read_more().await?;
                continue;
            };
            let chunk = at + skip..at + skip + usize::try_from(size)?;
            at = chunk.end + 2;
            self.read_to(at).await?;
            if chunk.is_empty() {
                return Ok(Reply { status, body: &self.message });
            }
            self.message.extend_from_slice(&self.received[chunk]);
        }
    }

    async fn read_to(&mut self, length: usize) -> Result<()> {
        while self.received.len() < length {
            self.read_more().await?;
        }
        Ok(())
    }

    async fn read_more(&mut self) -> Result<()> {
        self.received.reserve(4096);
        ensure!(self.stream.read_buf(&mut self.received).await? > 0, "The server closed the connection");
        Ok(())
    }
}

/// The status, where the body starts, and its length unless it is chunked.
fn head_of(received: &[u8]) -> Result<Option<(u16, usize, Option<usize>)>> {
    let mut headers = [httparse::EMPTY_HEADER; 24];
    let mut response = httparse::Response::new(&mut headers);
    let Status::Complete(start) = response.parse(received)? else { return Ok(None) };
    let length = response.headers.iter().find(|header| header.name.eq_ignore_ascii_case("content-length"));
    let length = length.and_then(|header| str::from_utf8(header.value).ok()?.parse().ok());
    Ok(Some((response.code.unwrap_or_default(), start, length)))
}
