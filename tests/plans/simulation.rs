//! Six agents on 300 tasks in nested epics. They crash, discover work, drop tasks and reject reviews.
//!
//! What is checked is worked out here from the tasks' plain fields, and never from their `state` or `blockedBy`.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    time::Duration,
};

use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IndexedRandom};
use serde_json::{Value, json};

use crate::{
    plans::steps::*,
    support::{Client, TestYard},
};

const AGENTS: usize = 6;
const LEASE: Duration = Duration::from_secs(600);

/// What the simulation knows of a task, from the replies and events that it has seen.
#[derive(Default)]
struct Known {
    /// Ids are random, so a seed chooses by this.
    number: usize,
    dependencies: Vec<String>,
    parent: Option<String>,
    file: Option<String>,
    status: String,
    blocked: bool,
    holder: Option<String>,
    in_review: bool,
    author: Option<String>,
}

struct Team {
    yard: TestYard,
    lead: Client,
    random: StdRng,
    tasks: BTreeMap<String, Known>,
    cursor: Value,
    /// How often each type of event came.
    seen: HashMap<String, usize>,
    /// A crashed agent comes back under a new name.
    names: [usize; AGENTS],
}

impl Team {
    fn is_open(&self, id: &str) -> bool {
        self.tasks[id].status != "completed"
    }

    fn lineage<'a>(&'a self, id: &'a str) -> impl Iterator<Item = &'a Known> {
        std::iter::successors(Some(&self.tasks[id]), |task| task.parent.as_ref().map(|id| &self.tasks[id]))
    }

    fn waits_for<'a>(&'a self, id: &'a str) -> Vec<&'a String> {
        let children = self.tasks.iter().filter(|(_, task)| task.parent.as_deref() == Some(id)).map(|(id, _)| id);
        self.lineage(id).flat_map(|task| &task.dependencies).chain(children).filter(|id| self.is_open(id)).collect()
    }

    /// The running tasks that write this one's file.
    fn rivals<'a>(&'a self, id: &'a str) -> impl Iterator<Item = &'a String> {
        let file = &self.tasks[id].file;
        let rival = move |other: &str, task: &Known| other != id && task.status == "in_progress" && task.file == *file;
        self.tasks.iter().filter(move |(other, task)| file.is_some() && rival(other, task)).map(|(id, _)| id)
    }

    fn learn(&mut self, task: &Value) {
        let number = self.tasks.len();
        let known =
            self.tasks.entry(task["id"].as_str().unwrap().into()).or_insert(Known { number, ..Known::default() });
        known.dependencies = each(&json!({"tasks": task["dependencies"]}), "taskId");
        known.status = task["status"].as_str().unwrap().into();
        known.parent = task["parent"].as_str().map(String::from);
        known.file = task["relatedFiles"][0]["path"].as_str().map(String::from);
    }

    /// Follows the events, and checks each against what came before it.
    async fn catch_up(&mut self) {
        let page = self.lead.ok("list_events", json!({"after": self.cursor, "area": "plans", "limit": 1000})).await;
        for event in page["events"].as_array().unwrap().iter().filter(|event| event["task_id"].is_string()) {
            let [id, kind, by] = ["task_id", "type", "by"].map(|field| event[field].as_str().unwrap().to_owned());
            *self.seen.entry(kind.clone()).or_default() += 1;
            let task = &self.tasks[&id];
            if kind == "task.started" {
                assert!(self.lineage(&id).all(|task| !task.blocked), "{event} is blocked");
                assert!(self.rivals(&id).all(|rival| !self.waits_for(rival).is_empty()), "{event} shares a file");
            }
            if matches!(&*kind, "task.started" | "review.started") {
                assert_eq!(task.holder, None, "{event} is held twice");
            }
            if matches!(&*kind, "task.started" | "review.requested" | "task.completed") {
                assert_eq!(self.waits_for(&id), [""; 0], "{event} is too early");
            }
            if matches!(&*kind, "review.started" | "review.returned" | "task.completed") && task.in_review {
                assert_ne!(task.author.as_ref(), Some(&by), "{event} is its author's");
            }
            assert!(
                kind != "task.completed" || task.in_review || task.author.is_none() && task.holder.is_none(),
                "{event} had no review"
            );
            let task = self.tasks.get_mut(&id).unwrap();
            task.status = event["status"].as_str().unwrap().into();
            match &*kind {
                "task.started" | "review.started" => task.holder = Some(by),
                "review.requested" => (task.holder, task.in_review, task.author) = (None, true, Some(by)),
                "review.returned" => (task.holder, task.in_review) = (task.author.clone(), false),
                "task.lapsed" | "task.released" => task.holder = None,
                "task.blocked" => (task.holder, task.in_review, task.blocked) = (None, false, true),
                "task.unblocked" => task.blocked = false,
                "task.completed" | "task.dropped" => (task.holder, task.in_review, task.blocked) = (None, false, false),
                _ => {}
            }
        }
        self.cursor = page["next"].clone();
    }

    fn file(&mut self) -> Value {
        json!([{"path": format!("src/{}.rs", self.random.random_range(0..25)), "type": "TO_MODIFY"}])
    }

    /// Ten epics of four stories, and 250 steps. Dependencies lead only to lower stories, so there is no cycle.
    async fn plan(&mut self) {
        let mut tasks = Vec::new();
        for n in 0..300 {
            let (parent, earlier) = match n {
                0..10 => (None, 0..n),
                10..50 => (Some((n - 10) / 4), 10..n),
                _ => (Some(10 + (n - 50) * 40 / 250), 50..n),
            };
            let depends = !earlier.is_empty() && self.random.random_bool(0.3);
            let dependencies = Vec::from_iter(depends.then(|| self.random.random_range(earlier).to_string()));
            let criteria = self.random.random_bool(0.3).then_some("It works.");
            let files = self.random.random_bool(0.7).then(|| self.file());
            let more = json!({
                "parent": parent.map(|n: usize| n.to_string()), "dependencies": dependencies, "relatedFiles": files,
                "priority": self.random.random_range(1..=10), "verificationCriteria": criteria,
            });
            tasks.push(with(task(&n.to_string(), &[]), more));
        }
        self.lead.ok("configure_project", json!({"review": true})).await;
        self.add(tasks).await;
    }

    async fn add(&mut self, tasks: Vec<Value>) -> String {
        let data = self.lead.ok("split_tasks", split("append", tasks)).await;
        data["tasks"].as_array().unwrap().iter().for_each(|task| self.learn(task));
        self.catch_up().await;
        each(&data, "id").remove(0)
    }

    /// One agent asks for work or a review, and does something with it. Gives the reason if there is neither.
    async fn turn(&mut self, n: usize) -> Option<String> {
        let me = json!({"agent": format!("{n}.{}", self.names[n])});
        let client = self.lead.as_subject(&format!("agent {n}"));
        let mut roles = ["executor", "reviewer"];
        roles.rotate_left(self.random.random_range(0..2));
        let mut data = Value::Null;
        for role in roles {
            if data["task"].is_null() {
                data = client
                    .ok("next_task", with(me.clone(), json!({"role": role, "lease_seconds": LEASE.as_secs()})))
                    .await;
            }
        }
        let Some(id) = data["task"]["id"].as_str() else { return data["reason"].as_str().map(String::from) };
        self.catch_up().await;
        let reviewing = self.tasks[id].in_review;
        match self.random.random_range(0..100) {
            0..2 => self.names[n] += 1,
            2..7 if self.tasks.len() < 340 => {
                let files =
                    if self.random.random_bool(0.5) { data["task"]["relatedFiles"].clone() } else { self.file() };
                let parent = self.random.random_bool(0.5).then_some(id);
                let found = json!({"relatedFiles": files, "discoveredFrom": id, "parent": parent});
                let found = self.add(vec![with(task(&format!("found {}", self.tasks.len()), &[]), found)]).await;
                if parent.is_none() {
                    let task = client.change(id, with(me, json!({"addDependencies": [found]}))).await;
                    self.learn(&task);
                }
            }
            7 | 8 => self.drop(id).await,
            // It is still at work, so that several tasks are held at once.
            9..25 => {}
            roll => {
                let score = if reviewing && roll < 42 { 40 } else { 90 };
                client.ok("verify_task", with(check(id, score), me)).await;
            }
        }
        self.catch_up().await;
        None
    }

    async fn drop(&mut self, id: &str) {
        let dependents = ["block", "release", "close"].choose(&mut self.random);
        self.lead.change(id, json!({"close": "wont_do", "reason": "Not needed.", "dependents": dependents})).await;
    }

    /// Checks each status's second page, and its total, against the events.
    async fn assert_lists_agree(&self) {
        for status in ["all", "pending", "in_progress", "completed"] {
            let mut known =
                Vec::from_iter(self.tasks.iter().filter(|(_, task)| ["all", &task.status].contains(&status)));
            known.sort_by_key(|(_, task)| task.number);
            let listed = self.lead.ok("list_tasks", json!({"status": status, "page": 2, "pageSize": 3})).await;
            assert_eq!(listed["total"], known.len(), "{status}");
            assert_eq!(each(&listed, "id"), Vec::from_iter(known.iter().skip(3).take(3).map(|(id, _)| *id).cloned()));
        }
        let mut pending = Vec::new();
        for status in ["ready", "blocked"] {
            let listed = self.lead.ok("list_tasks", json!({"status": status, "pageSize": 1000})).await;
            assert_eq!(listed["total"], each(&listed, "id").len(), "{status}");
            pending.extend(each(&listed, "id"));
        }
        pending.sort();
        assert!(self.tasks.iter().filter(|(_, task)| task.status == "pending").map(|(id, _)| id).eq(&pending));
    }

    /// Checks that nothing could move without a person.
    fn assert_truly_stuck(&self) {
        let open = || self.tasks.iter().filter(|(id, _)| self.is_open(id));
        assert!(open().any(|(_, task)| task.blocked));
        let mut awaited: HashSet<&String> =
            open().filter(|(_, task)| task.status == "in_progress").map(|(id, _)| id).collect();
        while let Some(more) = awaited.iter().flat_map(|id| self.waits_for(id)).find(|id| !awaited.contains(id)) {
            awaited.insert(more);
        }
        for (id, task) in open().filter(|(id, _)| self.waits_for(id).is_empty()) {
            let loses_file = !awaited.contains(id) && self.rivals(id).next().is_some();
            assert!(
                task.status == "pending" && (self.lineage(id).any(|task| task.blocked) || loses_file),
                "{id} could move"
            );
        }
    }
}

async fn simulate(seed: u64) {
    let (yard, lead) = yard().await;
    let (lead, random) = (lead.lasting(1000 * LEASE), StdRng::seed_from_u64(seed));
    let (tasks, cursor, seen, names) = Default::default();
    let mut team = Team { yard, lead, random, tasks, cursor, seen, names };
    team.plan().await;

    let mut idle_rounds = 0;
    for round in 0.. {
        if round % 25 == 0 {
            team.assert_lists_agree().await;
        }
        let mut reasons = Vec::new();
        for n in 0..AGENTS {
            reasons.extend(team.turn(n).await);
        }
        idle_rounds = if reasons.len() == AGENTS { idle_rounds + 1 } else { 0 };
        match reasons.last().filter(|_| idle_rounds > 0).map(String::as_str) {
            None => {}
            Some("done") => break,
            Some("stuck") => {
                team.assert_truly_stuck();
                let blocked = team
                    .tasks
                    .iter()
                    .filter(|(_, task)| task.blocked)
                    .min_by_key(|(_, task)| task.number)
                    .unwrap()
                    .0
                    .clone();
                team.lead.change(&blocked, json!({"blockedReason": ""})).await;
                idle_rounds = 0;
            }
            Some(_) => {
                // Nobody is at work, so only a crashed agent's lease can be what is waited for.
                assert_eq!(idle_rounds, 1, "seed {seed} is deadlocked while it answers waiting");
                team.yard.advance(LEASE).await;
                team.yard.restart().await;
            }
        }
        team.catch_up().await;
    }

    assert!(team.tasks.values().all(|task| task.status == "completed"));
    let counts = team.lead.ok("list_tasks", json!({})).await["counts"].take();
    assert_eq!(
        json!([counts["completed"], counts["dropped"]]),
        json!([team.seen["task.completed"], team.seen["task.dropped"]])
    );
    assert_eq!(in_memory(&team.yard, &team.lead).await, [""; 0]);
    assert!(team.tasks.len() > 300 && team.seen["task.lapsed"] > 0 && team.seen["review.returned"] > 0);
}

#[tokio::test]
async fn a_team_always_ends_done_and_is_stuck_only_when_it_needs_a_person() {
    let seeds = std::env::var("TASKYARD_TEST_SEEDS").map_or(2, |seeds| seeds.parse().unwrap());
    for seed in 0..seeds {
        simulate(seed).await;
    }
}
