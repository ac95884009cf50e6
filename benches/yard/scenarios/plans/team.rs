//! Claiming, checking and searching in plans of three sizes, with nested parents and review on.

use std::time::Duration;

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::WORK;
use crate::{
    Bench,
    compare::Figures,
    load::{Budget, Round, timed},
    report::{Report, count},
    yard::Yard,
};

/// The most that a call may cost in a plan ten times the size.
const GROWTH: f64 = 1.5;
const SUMMARY: &str = "The module is written, and its tests pass.";
const LOADS: [&str; 7] = [
    "`next_task`",
    "`verify_task`",
    "`next_task` as a reviewer",
    "`verify_task` as a reviewer",
    "`query_task`",
    "`query_task` in the archive",
    "`plan_task`",
];

/// A word that only task `n` has.
fn word(n: usize) -> String {
    let letters = (n as u64 * 2_654_435_761) % 26_u64.pow(7);
    (0..7).map(|place| char::from(b'a' + (letters / 26_u64.pow(place) % 26) as u8)).collect()
}

/// Each hundred is an epic of stories of ten tasks. Half of a story's steps depend on the one before.
fn task(n: usize) -> Value {
    let parent = if n.is_multiple_of(10) { n - n % 100 } else { n - n % 10 };
    json!({
        "name": format!("Module {n}"),
        "description": format!("{WORK}, as the design of {} describes them.", word(n)),
        "parent": (parent != n).then(|| format!("Module {parent}")),
        "dependencies": Vec::from_iter((n % 10 > 1 && n % 2 == 1).then(|| format!("Module {}", n - 1))),
        "relatedFiles": [{"path": format!("src/{}/module_{n}.rs", n / 100), "type": "CREATE"}],
    })
}

struct Site {
    yard: Yard,
    size: usize,
    /// Of each of [`LOADS`].
    rounds: [Vec<Round>; 7],
}

impl Site {
    async fn new(bench: &Bench, size: usize) -> Result<Self> {
        let site = Self { yard: Yard::empty(bench).await?, size, rounds: Default::default() };
        site.call("configure_project", json!({"review": true})).await?;
        for first in (0..size).step_by(1000) {
            let tasks: Vec<_> = (first..size.min(first + 1000)).map(task).collect();
            site.call("split_tasks", json!({"updateMode": "append", "tasks": tasks})).await?;
        }
        // The first claim ranks all the new tasks, once.
        site.call("next_task", json!({"agent": "early"})).await?;
        Ok(site)
    }

    async fn call(&self, tool: &str, arguments: Value) -> Result<Value> {
        self.yard.endpoint.connection().await?.call(&self.yard.client, tool, arguments).await?.data()
    }

    /// Waits until the server has done what it does in the background, such as indexing.
    async fn calm(&self) -> Result<()> {
        let pause = async || {
            tokio::time::sleep(Duration::from_millis(1100)).await;
            Ok(())
        };
        while timed(&self.yard.endpoint.meter, pause()).await?.1.cpu > Duration::from_millis(100) {}
        Ok(())
    }

    /// Makes `calls` calls one after another, as a round of a load. Gives the key of each reply's first task.
    async fn measure(
        &mut self,
        load: usize,
        calls: usize,
        tool: &str,
        arguments: impl Fn(usize) -> Value,
    ) -> Result<Vec<String>> {
        let keys = std::cell::RefCell::new(Vec::new());
        // Reviews need a subject other than the authors'.
        let subject = if matches!(load, 2 | 3) { "reviewer" } else { "bench" };
        let token = crate::yard::token_of(crate::yard::TENANT, subject)?;
        let client = crate::http::Client::handshake(&token, &mut self.yard.endpoint.connection().await?).await?;
        let round = self.yard.endpoint.drive(1, Budget::count(calls), async |connection, n| {
            let reply = connection.call(&client, tool, arguments(n)).await?;
            keys.borrow_mut().push(reply.text("key")?);
            Ok(())
        });
        let round = round.await?;
        self.rounds[load].push(round);
        Ok(keys.take())
    }

    /// As many agents each take a task and hand it in, and as many others review them.
    async fn work(&mut self, agents: usize) -> Result<()> {
        for (load, role) in [(0, "executor"), (2, "reviewer")] {
            let name = |n| format!("{role} {n}");
            let keys = self.measure(load, agents, "next_task", |n| json!({"agent": name(n), "role": role})).await?;
            let check = |n| json!({"agent": name(n), "taskId": keys[n], "score": 90, "summary": SUMMARY});
            self.measure(load + 1, agents, "verify_task", check).await?;
        }
        Ok(())
    }

    async fn search(&mut self, load: usize, calls: usize) -> Result<()> {
        let (size, from) = (self.size, self.rounds[load].len() * calls);
        let wanted = |n: usize| (from + n) * 7919 % size;
        let keys = self.measure(load, calls, "query_task", |n| json!({"query": word(wanted(n))})).await?;
        ensure!(
            keys.iter().enumerate().all(|(n, key)| *key == format!("T-{}", wanted(n) + 1)),
            "A search found another task"
        );
        Ok(())
    }
}

pub async fn run(bench: &Bench, report: &mut Report) -> Result<()> {
    let mut sites = Vec::new();
    for size in bench.scaled([1000, 10_000, 100_000], [100, 300, 1000]) {
        sites.push(Site::new(bench, size).await?);
    }
    let (rounds, calls) = bench.scaled((7, 60), (1, 10));
    futures::future::try_join_all(sites.iter().map(Site::calm)).await?;
    for round in 0..2 * rounds {
        for site in &mut sites {
            // A search is so quick that a round of as few calls would mostly measure its cold start.
            if round < rounds { site.search(4, 10 * calls).await? } else { site.work(calls).await? }
        }
    }
    for site in &sites {
        site.call("clear_all_tasks", json!({"confirm": true, "force": true})).await?;
    }
    futures::future::try_join_all(sites.iter().map(Site::calm)).await?;
    for _ in 0..rounds {
        for site in &mut sites {
            site.search(5, calls).await?;
            // Task 4 is among the first that were finished.
            site.measure(6, calls, "plan_task", |_| json!({"description": format!("Rework {}", word(4))})).await?;
        }
    }

    for (load, name) in LOADS.into_iter().enumerate() {
        let figures = |site: &Site| Figures::of(&format!("{name}, {} tasks", count(site.size)), &site.rounds[load]);
        let figures: Vec<_> = sites.iter().map(figures).collect();
        figures.windows(2).for_each(|pair| report.growth(&pair[1], &pair[0], GROWTH));
        report.loads(&figures);
    }
    Ok(())
}
