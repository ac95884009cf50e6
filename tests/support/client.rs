//! Calls tools as a client does, and holds every reply to the tool's own output schema.

use std::{
    collections::HashMap,
    sync::{Arc, LazyLock},
    time::Duration,
};

use jsonschema::Validator;
use parking_lot::Mutex;
use serde_json::{Value, json};
use taskyard_core::Clock;
use taskyard_service::auth::{Caller, Grant, Scopes, Secrets};

use super::wire::{Request, Route};

/// Longer than any test moves its clock.
const TOKEN_TTL: Duration = Duration::from_secs(200 * 365 * 24 * 3600);

/// By the tool's name. Listing tools is slow, so the first client to call one does it for all.
static OUTPUT_SCHEMAS: LazyLock<Mutex<HashMap<String, Value>>> = LazyLock::new(Mutex::default);
static VALIDATORS: LazyLock<Mutex<HashMap<String, Arc<Validator>>>> = LazyLock::new(Mutex::default);

/// A tool's refusal.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Failure {
    pub code: String,
    pub message: String,
}

/// One token's view of a yard or server. It speaks 2025-11-25 with no session, and outlives a restart.
#[derive(Clone)]
pub struct Client {
    route: Route,
    secrets: Arc<Secrets>,
    clock: Clock,
    grant: Grant,
    token: String,
    project: Option<String>,
}

impl Client {
    pub(super) fn new(route: &Route, secrets: &Arc<Secrets>, clock: &Clock, tenant: &str, scopes: &str) -> Self {
        assert!(scopes.split_whitespace().all(|scope| Scopes::NAMES.contains(&scope)), "unknown scope in {scopes:?}");
        let (tenant, subject) = (tenant.parse().unwrap(), "tester".parse().unwrap());
        let grant = Grant { tenant, subject, scopes: scopes.to_owned().into(), ttl: TOKEN_TTL };
        let (route, secrets, clock) = (route.clone(), secrets.clone(), clock.clone());
        Self { route, secrets, clock, grant, token: String::new(), project: None }.reissued(|_| {})
    }

    /// The same tenant and scopes, for another subject than `tester`.
    pub fn as_subject(&self, subject: &str) -> Self {
        self.reissued(|grant| grant.subject = subject.parse().unwrap())
    }

    /// With a token that expires after `ttl`.
    pub fn lasting(&self, ttl: Duration) -> Self {
        self.reissued(|grant| grant.ttl = ttl)
    }

    pub fn in_project(&self, project: &str) -> Self {
        Self { project: Some(project.into()), ..self.clone() }
    }

    pub fn with_token(&self, token: &str) -> Self {
        Self { token: token.into(), ..self.clone() }
    }

    pub fn token(&self) -> &str {
        &self.token
    }

    /// The same identity, for calling the service directly.
    pub fn caller(&self) -> Caller {
        let mut caller = Caller::local(self.grant.tenant.clone(), self.grant.subject.clone(), self.grant.scopes);
        caller.project = self.project.as_ref().map(|project| project.parse().unwrap()).unwrap_or_default();
        caller
    }

    /// A raw request with this client's token and project.
    pub fn request(&self, method: &str, path: &str) -> Request {
        let request = Request::new(&self.route, method, path).bearer(&self.token);
        self.project.iter().fold(request, |request, project| request.header("taskyard-project", project))
    }

    /// A JSON-RPC request to `/mcp`, ready to be changed or sent.
    pub fn rpc_request(&self, method: &str, params: Value) -> Request {
        let message = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
        self.request("POST", "/mcp").header("mcp-protocol-version", "2025-11-25").json(&message)
    }

    /// The whole JSON-RPC response.
    pub async fn rpc(&self, method: &str, params: Value) -> Value {
        self.rpc_request(method, params).send().await.json().await
    }

    /// The tools that this token is shown.
    pub async fn tools(&self) -> Vec<Value> {
        let response = self.rpc("tools/list", json!({})).await;
        response["result"]["tools"].as_array().unwrap_or_else(|| panic!("tools/list gave {response}")).clone()
    }

    /// The whole result: `content`, `structuredContent` and `isError`.
    pub async fn call_result(&self, tool: &str, arguments: Value) -> Value {
        let mut response = self.rpc("tools/call", json!({"name": tool, "arguments": arguments})).await;
        assert!(response.get("result").is_some(), "{tool} gave no result: {response}");
        let result = response["result"].take();
        let envelope = &result["structuredContent"];
        assert_eq!(result["isError"] == true, envelope["success"] == false, "{tool}: {result}");
        if let Err(fault) = self.validator(tool).await.validate(envelope) {
            panic!("{tool}'s reply breaks its output schema at {}: {fault}\n{envelope:#}", fault.instance_path());
        }
        result
    }

    /// The envelope: `success`, `data`, `error` and `error_code`.
    pub async fn call(&self, tool: &str, arguments: Value) -> Value {
        self.call_result(tool, arguments).await["structuredContent"].take()
    }

    pub async fn outcome(&self, tool: &str, arguments: Value) -> Result<Value, Failure> {
        Failure::or_data(self.call(tool, arguments).await)
    }

    /// The `data` of a call that must succeed.
    pub async fn ok(&self, tool: &str, arguments: Value) -> Value {
        self.outcome(tool, arguments).await.unwrap_or_else(|failure| panic!("{tool} failed: {failure:?}"))
    }

    /// The refusal of a call that must fail.
    pub async fn err(&self, tool: &str, arguments: Value) -> Failure {
        match self.outcome(tool, arguments).await {
            Ok(data) => panic!("{tool} should have failed, and gave {data}"),
            Err(failure) => failure,
        }
    }

    /// For a server that may be killed meanwhile: `None` if no result came.
    pub async fn try_call(&self, tool: &str, arguments: Value) -> Option<Result<Value, Failure>> {
        let request = self.rpc_request("tools/call", json!({"name": tool, "arguments": arguments}));
        let mut response = request.try_send().await.ok()?.try_json().await.ok()?;
        Some(Failure::or_data(response.pointer_mut("/result/structuredContent")?.take()))
    }

    fn reissued(&self, change: impl FnOnce(&mut Grant)) -> Self {
        let mut client = self.clone();
        change(&mut client.grant);
        client.token = client.secrets.issue(&client.grant, client.clock.now()).unwrap();
        client
    }

    async fn validator(&self, tool: &str) -> Arc<Validator> {
        if !OUTPUT_SCHEMAS.lock().contains_key(tool) {
            // As a tenant of its own, so that it uses up nothing that the test counts.
            let listed = Self::new(&self.route, &self.secrets, &self.clock, "schema-reader", "admin").tools().await;
            let schema = |tool: &Value| (tool["name"].as_str().unwrap().into(), tool["outputSchema"].clone());
            OUTPUT_SCHEMAS.lock().extend(listed.iter().map(schema));
        }
        let compile = || Arc::new(jsonschema::validator_for(&OUTPUT_SCHEMAS.lock()[tool]).expect("an output schema"));
        VALIDATORS.lock().entry(tool.into()).or_insert_with(compile).clone()
    }
}

impl Failure {
    fn or_data(mut envelope: Value) -> Result<Value, Self> {
        if envelope["success"] == true {
            return Ok(envelope["data"].take());
        }
        let text = |key: &str| envelope[key].as_str().unwrap_or_else(|| panic!("no {key} in {envelope}")).to_owned();
        Err(Self { code: text("error_code"), message: text("error") })
    }
}
