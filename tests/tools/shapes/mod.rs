//! A seeded search for work and memory that grow faster than a tenant. The tests and the benchmark share it.
//!
//! A seed gives a shape, in which two tenants are made, one ten times the other. Both get the same calls of every operation
//! in the OpenAPI document, which has every tool and route. Work is read from the process's metrics, so nothing else may
//! run in the process meanwhile.

mod host;
mod tenant;

use anyhow::{Context, Result};
use proptest::{
    prelude::*,
    strategy::ValueTree,
    test_runner::{Config, RngSeed, TestRunner},
};
use serde_json::{Map, Value, json};

use self::{
    host::{Host, Memory, Saved, Work},
    tenant::{Shape, Tenant},
};
use super::drawn::value_for;

/// How far counted memory may be from real, either way.
pub const MEMORY_FACTOR: f64 = 1.5;
/// The most that ten times the size may multiply a call's steps by. Sorting adds a little to ten, a read that is started
/// again off the async workers is counted up to twice, and work that is quadratic gives a hundred.
pub const GROWTH: f64 = 30.0;
/// Fewer steps than this say nothing about growth.
const FEW_STEPS: f64 = 500.0;
/// Its solver may spend a fixed number of steps on each slot. A few slots need far less, so growth says nothing about it.
const SOLVES: &str = "task_forecast";
/// How often arguments are drawn for a call that is refused.
const DRAWS: usize = 4;

/// What one seed has shown.
pub struct Findings {
    pub shape: Shape,
    /// For the fleet and for the plans: counted memory over real, of what the larger tenant has more.
    pub memory: [f64; 2],
    pub calls: Vec<Measured>,
}

pub struct Measured {
    /// The `operationId`: a tool's name, or a route's.
    pub operation: String,
    pub arguments: Value,
    pub succeeded: bool,
    /// Whether both tenants took it or both refused it. Otherwise their work cannot be compared.
    alike: bool,
    pub small: Work,
    pub large: Work,
}

impl Measured {
    pub fn growth(&self) -> f64 {
        let compares = self.alike && self.operation != SOLVES;
        if compares { self.large.steps() / self.small.steps().max(FEW_STEPS) } else { 0.0 }
    }
}

struct Operation {
    name: String,
    method: String,
    path: String,
    /// Each with its schema.
    required: Map<String, Value>,
    optional: Map<String, Value>,
}

/// Reads come first, while the tenants are as they were made.
fn operations(document: &Value) -> Vec<Operation> {
    let mut all = Vec::new();
    for (path, methods) in document["paths"].as_object().into_iter().flatten() {
        for (method, operation) in methods.as_object().into_iter().flatten() {
            let body = operation["requestBody"]["content"]["application/json"]["schema"]["$ref"].as_str();
            let body = body.and_then(|reference| document.pointer(&reference[1..])).unwrap_or(&Value::Null);
            let needs = |name: &str| body["required"].as_array().is_some_and(|all| all.contains(&name.into()));
            let fields = body["properties"].as_object().into_iter().flatten();
            let fields = fields.map(|(name, schema)| (name.as_str(), schema, needs(name)));
            let query = operation["parameters"].as_array().into_iter().flatten();
            let query = query.filter(|it| method == "get" && it["in"] == "query");
            let query = query.filter_map(|it| Some((it["name"].as_str()?, &it["schema"], it["required"] == true)));
            let (mut required, mut optional) = (Map::new(), Map::new());
            // Planned dispatch works in the background, where its steps would be charged to other calls.
            for (name, schema, is_needed) in fields.chain(query).filter(|(name, ..)| *name != "dispatch") {
                let is_wait = matches!(name, "wait_seconds" | "timeout_seconds");
                if is_needed || is_wait { &mut required } else { &mut optional }.insert(name.into(), schema.clone());
            }
            let name = operation["operationId"].as_str().unwrap_or_default().into();
            let path = path.replace("{id}", "$removal");
            all.push(Operation { name, method: method.to_uppercase(), path, required, optional });
        }
    }
    all.sort_by_key(|operation| operation.method != "GET");
    all
}

/// Calls that touch a whole plan, and need more arguments together than a draw is likely to give. Each list is made in turn.
fn sweeping_calls() -> Vec<Vec<(&'static str, Value)>> {
    let restore = || ("restore_tasks", json!({}));
    let drop = |dependents| {
        let close = json!({"taskId": "$plan", "close": "wont_do", "reason": "Not needed.", "dependents": dependents});
        vec![("update_task", close), ("update_task", json!({"taskId": "$plan", "reopen": true}))]
    };
    let delete = vec![("delete_task", json!({"taskId": "$plan", "force": true})), restore()];
    let clear = vec![("clear_all_tasks", json!({"confirm": true, "force": true})), restore()];
    vec![drop("block"), drop("release"), drop("close"), delete, clear]
}

struct Search {
    host: Host,
    saved: Saved,
    tenants: [Tenant; 2],
    runner: TestRunner,
    calls: Vec<Measured>,
}

/// Makes tenants of `size` and ten times that. Each operation gets its required arguments alone, and then with each of up
/// to `options` others.
pub async fn search(seed: usize, size: usize, options: usize) -> Result<Findings> {
    let (shape, host) = (Shape::of(seed), Host::open(None).await?);
    let tenants = [shape.fill(&host, size).await?, shape.fill(&host, size * 10).await?];
    let document = host.send(&tenants[0].name, "GET", "/api/openapi.json", "").await?.1;
    let (operations, saved) = (operations(&serde_json::from_slice(&document)?), host.stop().await?);
    let memory = |part| {
        let (Memory { counted, real }, large) =
            (saved.memory(&tenants[0].name, part)?, saved.memory(&tenants[1].name, part)?);
        anyhow::Ok((large.counted - counted) / (large.real - real))
    };
    let memory = [memory("fleet")?, memory("plan")?];

    let runner = TestRunner::new(Config { rng_seed: RngSeed::Fixed(seed as u64), ..Config::default() });
    let mut search = Search { host: Host::open(None).await?, saved, tenants, runner, calls: Vec::new() };
    search.start_again().await?;
    for calls in sweeping_calls() {
        for (tool, arguments) in calls {
            search.measure(operations.iter().find(|it| it.name == tool).context(tool)?, arguments).await?;
        }
        search.start_again().await?;
    }
    for operation in &operations {
        let shuffled = Just(Vec::from_iter(operation.optional.keys().cloned())).prop_shuffle();
        for option in [None].into_iter().chain(search.draw(&shuffled).iter().take(options).map(Some)) {
            search.explore(operation, option.and_then(|name| operation.optional.get_key_value(name))).await?;
        }
    }
    search.host.stop().await?;
    Ok(Findings { shape, memory, calls: search.calls })
}

impl Search {
    fn draw<S: Strategy>(&mut self, strategy: &S) -> S::Value {
        strategy.new_tree(&mut self.runner).expect("it filters nothing out").current()
    }

    /// A value that leads to as much of the tenant as any.
    fn argument(&mut self, name: &str, schema: &Value, attempt: usize) -> Value {
        match name {
            "wait_seconds" | "timeout_seconds" => json!(0),
            "taskId" | "parent" => json!(["$plan", "Parser", "Printer", "Stuck"][attempt % 4]),
            "id" => json!(["$plan", "$removal"][attempt % 2]),
            "query" | "search" => json!("Lexer"),
            "date" | "date_from" | "date_to" => json!("2026-03-03"),
            "building_id" => json!("tower"),
            "tags" | "requires" | "removeTags" => json!(["tag-0"]),
            _ => self.draw(&value_for(name, schema, false)),
        }
    }

    async fn explore(&mut self, operation: &Operation, option: Option<(&String, &Value)>) -> Result<()> {
        for attempt in 0..DRAWS {
            let fields = operation.required.iter().chain(option);
            let arguments = fields.map(|(name, schema)| (name.clone(), self.argument(name, schema, attempt))).collect();
            let Measured { succeeded, alike, small, large, .. } = *self.measure(operation, arguments).await?;
            // A write whose work grows with the tenant may have changed its shape.
            if !alike || (succeeded && large.writer_steps > 3.0 * small.writer_steps) {
                self.start_again().await?;
            }
            if succeeded {
                break;
            }
        }
        Ok(())
    }

    async fn measure(&mut self, operation: &Operation, arguments: Value) -> Result<&Measured> {
        let (mut works, mut accepted, mut before) = ([Work::default(); 2], 0, Work::so_far());
        for (tenant, work) in self.tenants.iter().zip(&mut works) {
            let (mut path, mut body) = (tenant.with_ids(&operation.path), tenant.with_ids(&arguments.to_string()));
            if operation.method == "GET" {
                let fields: Map<_, _> = serde_json::from_str(&std::mem::take(&mut body))?;
                let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
                let pairs = fields.iter().map(|(name, value)| (name, text(value)));
                path = format!(
                    "{path}?{}",
                    url::form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish()
                );
            }
            let sent = self.host.send(&tenant.name, &operation.method, &path, &body).await;
            accepted += u8::from(sent.with_context(|| format!("{} {arguments}", operation.name))?.0 == 200);
            let after = Work::so_far();
            *work = after.since(std::mem::replace(&mut before, after));
        }
        let ([small, large], succeeded, alike) = (works, accepted == 2, accepted != 1);
        self.calls.push(Measured { operation: operation.name.clone(), arguments, succeeded, alike, small, large });
        Ok(&self.calls[self.calls.len() - 1])
    }

    /// With the tenants as they were made, and in memory.
    async fn start_again(&mut self) -> Result<()> {
        std::mem::replace(&mut self.host, Host::open(Some(&self.saved)).await?).stop().await?;
        for tenant in &self.tenants {
            self.host.call(&tenant.name, "task_list_zones", json!({"limit": 1})).await?;
        }
        Ok(())
    }
}
