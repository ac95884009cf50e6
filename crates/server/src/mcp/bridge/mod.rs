//! What rmcp cannot serve. Each line of [`Endpoint::bridges`] can go when rmcp learns it.

mod forms;
mod listen;
mod relay;
mod session_stream;
mod tasks;

use futures::stream::BoxStream;
use rmcp::model::ErrorData;
use serde_json::{Value, json};
use taskyard_core::Error;
use taskyard_service::auth::Caller;

pub(crate) use self::relay::Relays;
use super::{
    Endpoint,
    message::{self, Peek},
    session::{Revision, Session},
};

/// Which generation of the protocol a message is in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Era {
    Handshake(Revision),
    /// 2026-07-28: each request says all there is to know of its client.
    Stateless,
    /// A version that rmcp will refuse.
    Unknown,
}

impl Era {
    /// A refusal where the protocol has no tool result to carry it.
    pub(crate) fn error(self, error: Error) -> ErrorData {
        match self {
            Self::Handshake(_) => message::rpc_error(error),
            Self::Stateless | Self::Unknown => message::in_2026(message::rpc_error(error)),
        }
    }

    pub(crate) fn has_batches(self) -> bool {
        matches!(self, Self::Handshake(revision) if revision.has_batches())
    }
}

#[derive(Clone)]
pub(crate) struct Client {
    pub caller: Caller,
    pub era: Era,
    pub session: Option<Session>,
}

impl Client {
    pub(crate) fn new(mut caller: Caller, era: Era, session: Option<Session>) -> Self {
        caller.session = caller.session.or_else(|| session.as_ref().map(|session| session.nonce.clone()));
        Self { caller, era, session }
    }

    /// Whether it has a session, and said there that it can put a form to a person.
    fn shows_forms(&self) -> bool {
        self.session.as_ref().is_some_and(|session| session.elicits && session.revision.has_forms())
    }
}

/// What goes back, as JSON-RPC text.
pub(crate) enum Served {
    /// Nothing: the message was no request.
    Accepted,
    One(String),
    /// An error that HTTP reports as 400.
    Rejected(String),
    /// An error that HTTP reports as 503.
    Unavailable(String),
    Stream(BoxStream<'static, String>),
}

impl Endpoint {
    /// Whether the message is the bridge's. This runs for every message.
    pub(super) fn bridges(&self, client: &Client, peek: &Peek) -> bool {
        match (client.era, peek.stands_alone()) {
            (Era::Handshake(revision), false) if peek.id.is_some() => match &*peek.method {
                "resources/subscribe" | "resources/unsubscribe" => true,
                "tools/call" if revision.has_tasks() && peek.asks_for_task() => true,
                "tools/call" => client.shows_forms() && peek.tool() == Some("request_approval"),
                "tools/list" => revision.has_tasks(),
                // A response, which may be to an elicitation.
                "" => true,
                method => method.starts_with("tasks/"),
            },
            (Era::Stateless, true) => peek.id.is_some() && peek.method == "subscriptions/listen",
            _ => false,
        }
    }

    /// Serves a message that it [bridges](Self::bridges). One that is malformed is left for rmcp to refuse.
    pub(super) async fn bridge(&self, client: &Client, body: &[u8]) -> Option<Served> {
        let mut message: Value = serde_json::from_slice(body).ok()?;
        let id = message.get("id").filter(|id| id.is_string() || id.is_i64())?.clone();
        if message["jsonrpc"] != "2.0" {
            return None;
        }
        let params = message.get_mut("params").map(Value::take).unwrap_or_default();
        let has_tasks = matches!(client.era, Era::Handshake(revision) if revision.has_tasks());
        let outcome = match message["method"].as_str() {
            None if message.get("result").or(message.get("error")).is_none() => return None,
            None => return Some(self.take_answer(client, &id, &message).await),
            Some("subscriptions/listen") => return self.listen(client, id, &params).await,
            Some("resources/subscribe") => self.change_subscription(client, &params, true).await,
            Some("resources/unsubscribe") => self.change_subscription(client, &params, false).await,
            Some("tools/list") => Ok(json!({"tools": self.catalog.with_execution(&client.caller)})),
            Some("tools/call") if has_tasks && !params["task"].is_null() => self.create_task(client, params).await,
            Some("tools/call") => return self.call_with_form(client, id, params).await,
            Some("tasks/get") if has_tasks => self.poll_task(client, &params).await,
            Some("tasks/list") if has_tasks => self.list_tasks(client, &params).await,
            Some("tasks/cancel") if has_tasks => self.stop_task(client, &params).await,
            Some("tasks/result") if has_tasks => match self.task_result(client, id.clone(), &params).await {
                Ok(served) => return Some(served),
                Err(error) => Err(error),
            },
            Some(_) => Err(message::no_method("This protocol version has no such method.")),
        };
        Some(Served::One(message::response(&id, outcome)))
    }
}

fn text<'a>(params: &'a Value, name: &str) -> Result<&'a str, ErrorData> {
    params[name].as_str().ok_or_else(|| ErrorData::invalid_params(format!("params.{name} must be a string."), None))
}
