//! A protocol client of either generation, over HTTP.

use serde_json::{Value, json};

use crate::{
    protocol::transcript,
    support::{Client, Reply, Request},
};

pub const STATELESS: &str = "2026-07-28";
pub const RELATED: &str = "io.modelcontextprotocol/related-task";
pub const SUBSCRIPTION: &str = "io.modelcontextprotocol/subscriptionId";

#[derive(Clone)]
pub struct Peer {
    pub client: Client,
    pub version: &'static str,
    pub session: Option<String>,
    /// The result of `initialize`.
    pub greeting: Value,
    capabilities: Value,
}

pub fn with_tasks() -> Value {
    json!({"elicitation": {}, "extensions": {"io.modelcontextprotocol/tasks": {}}})
}

pub fn hello(version: &str, capabilities: Value) -> Value {
    json!({"protocolVersion": version, "capabilities": capabilities, "clientInfo": {"name": "tests", "version": "1"}})
}

/// Adds what every request of 2026-07-28 carries.
pub fn stand_alone(params: &mut Value, capabilities: &Value) {
    params["_meta"]["io.modelcontextprotocol/protocolVersion"] = STATELESS.into();
    params["_meta"]["io.modelcontextprotocol/clientCapabilities"] = capabilities.clone();
}

impl Peer {
    /// Of 2025-11-25, and able to ask a person.
    pub async fn old(client: &Client) -> Self {
        Self::greet(client, "2025-11-25", json!({"elicitation": {}})).await
    }

    /// Of 2026-07-28, with the Tasks extension.
    pub fn new(client: &Client) -> Self {
        Self::stateless(client, with_tasks())
    }

    pub async fn both(client: &Client) -> [Self; 2] {
        [Self::old(client).await, Self::new(client)]
    }

    pub fn stateless(client: &Client, capabilities: Value) -> Self {
        Self { client: client.clone(), version: STATELESS, session: None, greeting: Value::Null, capabilities }
    }

    pub async fn greet(client: &Client, version: &'static str, capabilities: Value) -> Self {
        let mut peer = Self { version, ..Self::stateless(client, Value::Null) };
        let exchange = peer.open("initialize", hello(version, capabilities)).await;
        peer.session = Some(exchange.reply.header("mcp-session-id").into());
        peer.greeting = exchange.result().await;
        peer
    }

    /// The same session, with another token or on another replica.
    pub fn through(&self, client: &Client) -> Self {
        Self { client: client.clone(), ..self.clone() }
    }

    pub fn is_stateless(&self) -> bool {
        self.version == STATELESS
    }

    pub fn http(&self, method: &str) -> Request {
        let request = self.client.request(method, "/mcp").header("mcp-protocol-version", self.version);
        self.session.iter().fold(request, |request, session| request.header("mcp-session-id", session))
    }

    /// Sends a request, and returns once the response has begun.
    pub async fn open(&self, method: &str, params: Value) -> Exchange {
        self.open_with(method, params, |request| request).await
    }

    pub async fn open_with(&self, method: &str, mut params: Value, edit: impl Fn(Request) -> Request) -> Exchange {
        let mut http = self.http("POST");
        if self.is_stateless() {
            stand_alone(&mut params, &self.capabilities);
            let name = ["name", "uri", "taskId"].into_iter().find_map(|key| params[key].as_str());
            http = name.iter().fold(http.header("mcp-method", method), |http, name| http.header("mcp-name", name));
        }
        let request = json!({"jsonrpc": "2.0", "id": 7, "method": method, "params": params});
        Exchange { reply: edit(http.json(&request)).send().await, version: self.version, request }
    }

    /// Opens the session's own stream.
    pub async fn stream(&self) -> Exchange {
        let reply = self.http("GET").send().await;
        assert!(reply.is_stream(), "{reply:?}");
        Exchange { reply, version: self.version, request: Value::Null }
    }

    /// Sends a response or a notification, and gives the HTTP status.
    pub async fn tell(&self, mut message: Value) -> u16 {
        message["jsonrpc"] = "2.0".into();
        self.http("POST").json(&message).send().await.status.as_u16()
    }

    pub async fn ok(&self, method: &str, params: Value) -> Value {
        self.open(method, params).await.result().await
    }

    pub async fn err(&self, method: &str, params: Value) -> Value {
        self.open(method, params).await.error().await
    }

    /// Starts a job in this generation's way, and gives its id.
    pub async fn start(&self, tool: &str, arguments: Value) -> String {
        let created = self.ok("tools/call", json!({"name": tool, "arguments": arguments, "task": {}})).await;
        let task = if self.is_stateless() { &created } else { &created["task"] };
        task["taskId"].as_str().unwrap_or_else(|| panic!("no task in {created}")).into()
    }

    pub async fn get(&self, job: &str) -> Value {
        self.ok("tasks/get", json!({"taskId": job})).await
    }

    pub async fn status(&self, job: &str) -> Value {
        self.get(job).await["status"].take()
    }

    pub async fn cancel(&self, job: &str) -> Value {
        self.ok("tasks/cancel", json!({"taskId": job})).await
    }

    /// The `data` of a job that must have completed.
    pub async fn data(&self, job: &str) -> Value {
        let mut task = self.get(job).await;
        assert_eq!(task["status"], "completed", "{task}");
        let mut result = if self.is_stateless() {
            task["result"].take()
        } else {
            self.ok("tasks/result", json!({"taskId": job})).await
        };
        result["structuredContent"]["data"].take()
    }

    /// Answers a job's one question in this generation's way.
    pub async fn answer(&self, job: &str, answer: Value) {
        if self.is_stateless() {
            let task = self.get(job).await;
            let key = task["inputRequests"].as_object().unwrap().keys().next().unwrap();
            self.ok("tasks/update", json!({"taskId": job, "inputResponses": {key: answer}})).await;
        } else {
            let asked = self.open("tasks/result", json!({"taskId": job})).await.next().await;
            assert_eq!(self.tell(json!({"id": asked["id"], "result": answer})).await, 202);
        }
    }

    /// Opens `subscriptions/listen`, and gives the stream and what the server agreed to.
    pub async fn listen(&self, notifications: Value) -> (Exchange, Value) {
        let mut stream = self.open("subscriptions/listen", json!({"notifications": notifications})).await;
        let mut agreed = stream.notice("notifications/subscriptions/acknowledged").await;
        assert_eq!(agreed["_meta"][SUBSCRIPTION], 7);
        (stream, agreed["notifications"].take())
    }

    /// Subscribes to resources in this generation's way.
    pub async fn follow(&self, uris: &[&str]) -> Exchange {
        if self.is_stateless() {
            return self.listen(json!({"resourceSubscriptions": uris})).await.0;
        }
        for uri in uris {
            self.ok("resources/subscribe", json!({"uri": uri})).await;
        }
        self.stream().await
    }
}

/// A request and what comes back for it.
pub struct Exchange {
    pub reply: Reply,
    version: &'static str,
    request: Value,
}

impl Exchange {
    /// The next message of a stream, or `None` at its end.
    pub async fn try_next(&mut self) -> Option<Value> {
        assert!(self.reply.is_stream(), "{} was not answered with a stream", self.request);
        self.reply.next_message().await.inspect(|message| transcript::record(self.version, &self.request, message))
    }

    pub async fn next(&mut self) -> Value {
        self.try_next().await.expect("another message")
    }

    /// The parameters of the next message, which must have this method.
    pub async fn notice(&mut self, method: &str) -> Value {
        let mut message = self.next().await;
        assert_eq!(message["method"], method, "{message}");
        message["params"].take()
    }

    /// The URI of the next message, which must say that a resource changed.
    pub async fn updated(&mut self) -> Value {
        self.notice("notifications/resources/updated").await["uri"].take()
    }

    /// The next message, which must be the response.
    async fn response(mut self, part: &str) -> Value {
        let mut response = if self.reply.is_stream() {
            self.next().await
        } else {
            let response = self.reply.json().await;
            transcript::record(self.version, &self.request, &response);
            response
        };
        assert!(response.get(part).is_some(), "{} gave no {part}: {response}", self.request);
        response[part].take()
    }

    pub async fn result(self) -> Value {
        self.response("result").await
    }

    pub async fn error(self) -> Value {
        self.response("error").await
    }
}
