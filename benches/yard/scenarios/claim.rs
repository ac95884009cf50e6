//! `task_claim_next` with 1,000 pending tasks and with 1,000,000.

use std::cell::RefCell;

use anyhow::Result;
use serde_json::{Value, json};

use crate::{
    Bench,
    compare::Load,
    load::{Budget, Round, waves},
    report::Report,
    seed::{Tasks, ZONES},
    yard::Yard,
};

/// Each claim takes up a zone until its task is put back.
const WAVE: usize = 40;

/// A way to claim from the queue of [`crate::seed::pending_task`].
pub struct Claim {
    name: &'static str,
    filters: Value,
    /// Of the task that it must get.
    priority: u8,
}

impl Claim {
    pub fn unfiltered() -> Self {
        Self { name: "claim, urgent tasks not yet due", filters: json!({}), priority: 2 }
    }

    fn all() -> [Self; 3] {
        let lower_half: Vec<_> = (0..ZONES / 2).map(|zone| format!("zone-{zone}")).collect();
        [
            Self { name: "claim, first of its type", filters: json!({"task_types": ["spot"]}), priority: 5 },
            Self::unfiltered(),
            Self { name: "claim, urgent tasks in other zones", filters: json!({"zone_ids": lower_half}), priority: 5 },
        ]
    }

    pub fn load<'a>(&'a self, yard: &'a Yard, store: &str) -> Load<'a> {
        Load::new(format!("{}, {store}", self.name), async move |budget| {
            waves(budget, async || self.wave(yard).await).await
        })
    }

    /// Claims tasks, which is what is measured, then replaces them so that the queue keeps its length and mix.
    async fn wave(&self, yard: &Yard) -> Result<Round> {
        let (client, claimed) = (&yard.client, RefCell::new(Vec::new()));
        let expected = format!(r#""status":"assigned","priority":{},"#, self.priority);
        let arguments = Vec::from_iter((0..WAVE).map(|robot| {
            let mut arguments = self.filters.clone();
            arguments["robot_id"] = format!("robot-{robot}").into();
            arguments.to_string()
        }));
        let round = yard.endpoint.drive(1, Budget::count(WAVE), async |connection, n| {
            let reply = connection.call(client, "task_claim_next", &arguments[n]).await?.require(&expected)?;
            claimed.borrow_mut().push([reply.text("task_id")?, reply.text("zone_id")?, reply.text("task_type")?]);
            Ok(())
        });
        let (round, claimed) = (round.await?, claimed.take());
        yard.endpoint
            .drive(8, Budget::count(WAVE), async |connection, n| {
                let [id, zone, task_type] = &claimed[n];
                connection.set_status(client, id, "cancelled", "").await?;
                let again = json!({"zone_id": zone, "task_type": task_type, "priority": self.priority});
                connection.call(client, "task_create_task", again).await.map(drop)
            })
            .await?;
        Ok(round)
    }
}

pub async fn run(bench: &Bench, report: &mut Report) -> Result<()> {
    let mut yards = Vec::new();
    for size in [bench.size(1_000_000), 1000] {
        let store = bench.store(Tasks::Pending, size).await?;
        yards.push((Yard::start(bench, &store.folder, &[]).await?, store.name));
    }
    let claims = Claim::all();
    let loads = claims.iter().flat_map(|claim| yards.iter().map(|(yard, store)| claim.load(yard, store)));
    let figures = bench.compare(150, loads.collect()).await?;

    for pair in figures.chunks(2) {
        report.growth(&pair[0], &pair[1], 2.0);
    }
    report.loads(&figures);
    Ok(())
}
