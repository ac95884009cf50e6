//! A job that may be what ends its process.

use std::{future::pending, time::Duration};

use futures::future::BoxFuture;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use taskyard_core::{Result, Timestamp};
use taskyard_service::{
    Attempt, Outlook, Service, State, Tx, Wait,
    auth::{Access, Caller},
    tools::{Effect, Registry, Tool},
};

use crate::support::TestYard;

#[derive(Serialize, Deserialize, JsonSchema)]
struct Endless {}

impl Wait for Endless {
    const NAME: &'static str = "endless";

    type Reply = Map<String, Value>;

    async fn prepare(self, _: &Service, _: &Caller) -> Result<Self> {
        Ok(self)
    }

    fn patience(&self) -> Option<Duration> {
        None
    }

    fn outlook(&self, _: &Caller, _: &State, _: Timestamp) -> Outlook {
        Outlook::Ready
    }

    fn attempt(&self, _: &Service, _: &Caller, _: &mut Tx) -> Result<Attempt<Self::Reply>> {
        unreachable!("it has work")
    }

    fn work(&self, _: &Service, _: &Caller) -> Option<BoxFuture<'static, Result<Value>>> {
        Some(Box::pin(pending()))
    }
}

#[tokio::test]
async fn a_job_fails_once_it_has_died_with_two_processes_and_not_for_being_slow() {
    let tool = Tool::waiting::<Endless>(Access::FleetRead, Effect::Reads, "Never ends.");
    let yard = TestYard::builder().tools(Registry::new(vec![tool])).start().await;
    let acme = yard.client("acme", "fleet:read").await;
    let started = acme.rpc("tools/call", json!({"name": "endless", "arguments": {}, "task": {}})).await;
    let job = json!({"taskId": started["result"]["task"]["taskId"]});
    let minute = Duration::from_secs(60);

    for _ in 0..3 {
        yard.advance(minute).await;
    }
    yard.restart_after(minute).await;
    assert_eq!(acme.rpc("tasks/get", job.clone()).await["result"]["status"], "working");
    yard.restart_after(minute).await;

    let result = acme.rpc("tasks/result", job).await;
    assert!(result["result"]["structuredContent"]["error"].as_str().unwrap().contains("stopped twice"), "{result}");
}
