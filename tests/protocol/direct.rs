//! The usual call is answered without rmcp. Two yards get the same seeded requests, one down each path.

use proptest::{prelude::*, sample::select, strategy::ValueTree, test_runner::TestRunner};
use serde_json::{Value, json};
use uuid::Uuid;

use crate::{
    protocol::peer::{Peer, STATELESS, stand_alone, with_tasks},
    support::TestYard,
};

const REQUESTS: usize = 250;
const ID_LENGTH: usize = 36;

fn one_of(values: Value) -> impl Strategy<Value = Value> {
    select(values.as_array().unwrap().clone())
}

/// `$task` stands for the latest fleet task, and `$n` for the number of the request.
fn calls() -> impl Strategy<Value = Value> {
    let text = "\"Quoted\" \\ 楼 \u{1} \u{2028} </script>";
    one_of(json!([
        ["task_create_task", {"zone_id": "lobby", "task_type": "spot", "notes": text, "metadata": {"a": [1.5, 1e300, null]}}],
        ["task_create_task", {"zone_id": "gym", "task_type": "Deep", "priority": "3", "idempotency_key": "k"}],
        ["task_create_task", {"zone": text}],
        ["task_get_task", {"task_id": "$task"}],
        ["task_list_tasks", {"limit": 2}],
        ["task_list_tasks", null],
        ["task_list_tasks", "{\"limit\": 1}"],
        ["task_claim_next", {"robot_id": "r1"}],
        ["task_claim_next", {"robot_id": "r2", "wait_seconds": 0}],
        ["task_update_status", {"task_id": "$task", "status": "cancelled"}],
        ["split_tasks", {"updateMode": "append", "tasks": [{"name": "Dig $n", "description": text}]}],
        ["next_task", {}],
        ["execute_task", {"taskId": "T-1"}],
        ["verify_task", {"taskId": "T-1", "score": 90, "summary": "The hole is as deep as it needs to be."}],
        ["list_tasks", {"status": "all"}],
        ["no_such_tool", {}],
    ]))
}

/// A change to the message, as a JSON pointer and its value, to a header, or to the query.
fn oddities() -> impl Strategy<Value = Value> {
    let odd = one_of(json!([
        ["/id", "a \"text\""],
        ["/id", -1],
        ["/id", 1.5],
        ["/id", null],
        ["/jsonrpc", "1.0"],
        ["/extra", 1],
        ["/params/extra", 1],
        ["/params/_meta", {"progressToken": 1}],
        ["/params/_meta", 7],
        ["/params/_meta", {"io.modelcontextprotocol/protocolVersion": STATELESS}],
        ["accept", "application/json"],
        ["mcp-name", "other"],
        ["mcp-method", "tools/list"],
        ["?", "profile=lean"],
        ["taskyard-project", "shop"],
    ]));
    prop_oneof![3 => Just(Value::Null), 2 => odd]
}

fn without_ids(text: &str) -> String {
    let windows = (0..text.len()).filter_map(|start| text.get(start..start + ID_LENGTH));
    windows.filter(|window| Uuid::try_parse(window).is_ok()).fold(text.into(), |text, id| text.replace(id, "ID"))
}

struct Side {
    _yard: TestYard,
    peer: Peer,
    content_type: &'static str,
    task: String,
    sent: usize,
}

impl Side {
    async fn new(version: &'static str, content_type: &'static str) -> Self {
        let yard = TestYard::new().await;
        let client = yard.client("acme", "admin").await;
        let peer =
            if version == STATELESS { Peer::new(&client) } else { Peer::greet(&client, version, json!({})).await };
        Self { _yard: yard, peer, content_type, task: Uuid::nil().to_string(), sent: 0 }
    }

    /// The status, the content type and the body.
    async fn send(&mut self, call: &Value, oddity: &Value) -> (u16, String, String) {
        let (Peer { client, version, session, .. }, query) =
            (&self.peer, oddity[1].as_str().filter(|_| oddity[0] == "?"));
        let request = client.request("POST", &format!("/mcp?{}", query.unwrap_or_default()));
        let request = request.header("mcp-protocol-version", version);
        let mut request = session.iter().fold(request, |request, session| request.header("mcp-session-id", session));
        let mut params = json!({"name": call[0], "arguments": call[1]});
        if self.peer.is_stateless() {
            stand_alone(&mut params, &with_tasks());
            request = request.header("mcp-method", "tools/call").header("mcp-name", call[0].as_str().unwrap());
        }
        let mut message = json!({"jsonrpc": "2.0", "id": 7, "method": "tools/call", "params": params});
        if let Some(place) = oddity[0].as_str().filter(|_| query.is_none()) {
            match place.rsplit_once('/') {
                Some((parent, key)) => message.pointer_mut(parent).unwrap()[key] = oddity[1].clone(),
                None => request = request.header(place, oddity[1].as_str().unwrap()),
            }
        }
        self.sent += 1;
        let request =
            request.body(message.to_string().replace("$task", &self.task).replace("$n", &self.sent.to_string()));
        let reply = request.header("content-type", self.content_type).send().await;
        let (status, kind) = (reply.status.as_u16(), reply.header("content-type").to_owned());
        let body = reply.text().await;
        let response: Value = serde_json::from_str(&body).unwrap_or_default();
        if let Some(task) = response["result"]["structuredContent"]["data"]["task"]["task_id"].as_str() {
            self.task = task.into();
        }
        (status, kind, without_ids(&body))
    }
}

#[tokio::test]
async fn both_paths_give_the_same_bytes_in_every_version() {
    let (mut runner, requests) = (TestRunner::deterministic(), (calls(), oddities()));
    for version in ["2025-03-26", "2025-06-18", "2025-11-25", STATELESS] {
        // The direct path takes no other spelling of the content type.
        let mut direct = Side::new(version, "application/json").await;
        let mut rmcp = Side::new(version, "application/json; charset=utf-8").await;
        let mut successes = 0;
        for _ in 0..REQUESTS {
            let (call, oddity) = requests.new_tree(&mut runner).unwrap().current();
            let reply = direct.send(&call, &oddity).await;
            assert_eq!(reply, rmcp.send(&call, &oddity).await, "{version}: {call} with {oddity}");
            successes += usize::from(reply.2.contains(r#""isError":false"#));
        }
        assert!(successes > REQUESTS / 3, "{version}: only {successes} calls reached a tool and succeeded");
    }
}
