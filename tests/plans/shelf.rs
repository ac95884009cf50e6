//! Finished tasks leave memory, and nothing that a caller can see changes with that.

use std::time::Duration;

use serde_json::{Value, json};
use taskyard_core::Record;
use taskyard_plans::{
    Project, Status, Task,
    import::shrimp::{Document, Source},
    project::{Research, Thought},
    storage::shelf::Namesakes,
};
use taskyard_service::Scan;

use crate::{
    plans::steps::*,
    support::{Client, TestYard},
};

const DAY: Duration = Duration::from_secs(86_400);

#[tokio::test]
async fn memory_holds_unfinished_tasks_and_their_neighbours_and_no_others() {
    let (yard, acme) = yard().await;
    let replica = yard.replica().await;
    let [a, b, c, lone] = acme.add([task("a", &[]), task("b", &["a"]), task("c", &["b"]), task("lone", &[])]).await;
    let assert_holds = async |names: &[&str]| {
        assert_eq!(in_memory(&yard, &acme).await, names);
        assert_eq!(in_memory(&replica, &acme).await, names);
    };

    acme.finish(&lone).await;
    acme.finish(&a).await;
    assert_holds(&["a", "b", "c"]).await;
    acme.finish(&b).await;
    assert_holds(&["b", "c"]).await;
    acme.finish(&c).await;
    acme.change("lone", json!({"comment": "Still fine"})).await;
    yard.restart().await;
    assert_holds(&[]).await;

    acme.change(&b, json!({"reopen": true})).await;
    assert_holds(&["a", "b", "c"]).await;
    assert_says(&acme.ok("next_task", json!({})).await, &["a `T-1`", SUMMARY]);
    assert_refused(acme.err("delete_task", json!({"taskId": b})).await, "CONFLICT", &c);
    assert_eq!(acme.detail(&lone).await["comments"][0]["text"], "Still fine");
}

#[tokio::test]
async fn lists_counts_exports_and_the_whole_plan_have_the_finished_tasks() {
    let (yard, acme) = yard().await;
    let tagged = |n: usize| with(task(&format!("n{n}"), &[]), json!({"tags": [(["even", "odd"][n % 2])]}));
    let ids: [String; 12] = acme.add(std::array::from_fn(tagged)).await;
    acme.change(&ids[0], json!({"notes": "edited"})).await;
    for id in [0, 1, 2, 5, 6, 11].map(|n| &ids[n]) {
        acme.finish(id).await;
    }
    assert_eq!(in_memory(&yard, &acme).await.len(), 6);

    let mut paged = Vec::new();
    for page in 1..=4 {
        let data = acme.ok("list_tasks", json!({"page": page, "pageSize": 5})).await;
        assert_eq!(json!([data["total"], data["counts"]["completed"]]), json!([12, 6]));
        paged.extend(each(&data, "id"));
    }
    assert_eq!(paged, ids);
    let odd = acme.ok("list_tasks", json!({"status": "completed", "tags": ["ODD"], "page": 2, "pageSize": 2})).await;
    assert_eq!(json!([each(&odd, "name"), odd["total"]]), json!([["n11"], 3]));
    assert_eq!(acme.detail(&ids[0]).await["version"], 2);

    let (service, caller) = (yard.service(), acme.caller());
    let plan = service.plan(&caller).await.unwrap();
    assert_eq!(plan.tasks().map(|task| task.id.to_string()).collect::<Vec<_>>(), ids);
    assert_eq!((plan.len(), plan.counts().completed, plan.named("n5").count()), (12, 6, 1));
    assert_eq!(each(&json!(service.export_shrimp(&caller).await.unwrap()), "id"), ids);
    assert_eq!(each(&json!(service.plan_overview(&caller, 3).await.unwrap()), "id"), ids[..3]);
    assert_eq!(service.projects(&caller).await.unwrap()[0].counts, plan.counts());
}

#[tokio::test]
async fn a_finished_task_is_still_named_protected_counted_and_part_of_a_cycle() {
    let yard = TestYard::builder().set("limits.project_tasks", 5).start().await;
    let acme = yard.client("acme", "admin").await;
    let ids = acme
        .add([task("schema", &[]), task("api", &["schema"]), task("page", &["api"]), task("ship", &["page"])])
        .await;
    for id in &ids {
        acme.finish(id).await;
    }

    assert_refused(acme.err("split_tasks", split("append", [task("x", &["apis"])])).await, "INVALID_PARAM", "\"api\"");
    assert_says(&acme.ok("split_tasks", split("selective", [task("api", &[])])).await, &["0 created", "api `T-2`"]);
    let too_many = split("append", [task("x", &[]), task("y", &[])]);
    assert!(acme.err("split_tasks", too_many).await.message.contains("project_tasks"));
    acme.change("schema", json!({"reopen": true})).await;
    let closing = acme.err("update_task", json!({"taskId": "schema", "dependencies": ["ship"]})).await;
    assert_refused(closing, "INVALID_PARAM", r#""schema" -> "ship" -> "page" -> "api" -> "schema""#);
}

#[tokio::test]
async fn an_export_brings_its_tree_along_and_an_import_knows_the_finished_tasks() {
    let (yard, acme) = yard().await;
    let [epic, ..] = acme.add([task("epic", &[]), under("epic", "a"), under("epic", "b")]).await;
    acme.change("b", json!({"close": "duplicate", "reason": "It is a."})).await;
    acme.finish("a").await;
    let mut export = json!(yard.service().export_shrimp(&acme.caller()).await.unwrap());
    let copy = acme.in_project("copy");
    let import = async |file: &Value| {
        let plan = Document::plan("tasks.json".into(), &file.to_string(), yard.now()).unwrap();
        let source = Source { plan: Some(plan), ..Source::default() };
        let report = yard.service().import_shrimp(&copy.caller(), source, false).await.unwrap();
        (report.planned, report.already_there)
    };

    assert_eq!(import(&export).await, (3, 0));
    assert_eq!(in_memory(&yard, &copy).await, [""; 0]);
    assert_eq!(each(&copy.ok("list_tasks", json!({"parent": "epic"})).await, "name"), ["a", "b"]);
    assert_eq!(copy.detail("b").await["resolution"], "duplicate");
    export["tasks"]
        .as_array_mut()
        .unwrap()
        .push(json!({"id": "new", "name": "new", "dependencies": [{"taskId": epic}]}));
    assert_eq!(import(&export).await, (1, 3));
    assert_says(&copy.ok("next_task", json!({})).await, &["# new", "epic `T-1`"]);
}

/// 600 finished tasks that are still in memory, and an open one.
async fn store_unshelved(yard: &TestYard, client: &Client) {
    let (caller, limits) = (client.caller(), yard.settings().limits.clone());
    let id = caller.project.clone();
    let write = move |tx: &mut taskyard_service::Tx| {
        let (now, mut draft) = (tx.now(), tx.plans());
        let mut project = Project::open(&draft, &id, &limits)?;
        let mut new = |name: String| Task::new(id.clone(), project.next_position(), name.parse().unwrap(), name, now);
        for n in 0..600 {
            draft.put(Task { status: Status::Completed, completed_at: Some(now), ..new(format!("old{n}x")) });
        }
        draft.put(new("open".into()));
        project.save(&mut draft);
        Ok(())
    };
    yard.service().write(&caller, write).await.unwrap();
}

#[tokio::test]
async fn the_timer_shelves_and_indexes_what_a_command_left() {
    let (yard, acme) = yard().await;
    store_unshelved(&yard, &acme).await;

    for _ in ["before the timer has run", "after"] {
        assert_eq!(acme.detail("T-1").await["name"], "old0x");
        for name in ["old17x", "open"] {
            assert_eq!(each(&acme.ok("query_task", json!({"query": format!("{name} ,")})).await, "name"), [name]);
        }
        assert_eq!(acme.ok("list_tasks", json!({"status": "completed"})).await["total"], 600);
        yard.tick().await;
    }
    assert_eq!(in_memory(&yard, &acme).await, ["open"]);
}

#[tokio::test]
async fn a_project_whose_chores_fail_holds_up_no_other_and_is_tried_again() {
    #[derive(serde::Serialize, serde::Deserialize)]
    struct Damaged(String);

    impl taskyard_core::Listed for Damaged {}

    impl Record for Damaged {
        const KIND: &'static str = Namesakes::KIND;

        fn key(&self) -> String {
            self.0.clone()
        }

        fn is_live(&self) -> bool {
            false
        }
    }

    let (yard, acme) = yard().await;
    let [broken, sound] = ["a", "b"].map(|project| acme.in_project(project));
    // Shelving the task of that name has to read this record.
    let [key, _] = Namesakes::keys_for(&broken.caller().project, "old17x");
    let damage = async |present: bool| {
        let key = key.clone();
        let write = move |tx: &mut taskyard_service::Tx| {
            if present {
                tx.put_cold(Damaged(key.clone()))
            } else {
                tx.plans().delete_cold::<Damaged>(key.clone())
            }
            Ok(())
        };
        yard.service().write(&acme.caller(), write).await.unwrap();
    };
    damage(true).await;
    store_unshelved(&yard, &broken).await;
    store_unshelved(&yard, &sound).await;

    yard.tick().await;
    assert_eq!(in_memory(&yard, &sound).await, ["open"]);
    assert_eq!(in_memory(&yard, &broken).await.len(), 601);

    damage(false).await;
    yard.advance(Duration::from_secs(5)).await;
    assert_eq!(in_memory(&yard, &broken).await, ["open"]);
}

async fn stored<R: Record>(yard: &TestYard, client: &Client) -> usize {
    yard.service().scan::<R>(&client.caller(), Scan::prefix("", 1000)).await.unwrap().len()
}

fn thought(text: &str) -> Value {
    json!({"thought": text, "thought_number": 1, "total_thoughts": 1, "next_thought_needed": false, "stage": "s"})
}

#[tokio::test]
async fn retention_waits_while_a_gap_in_service_may_be_a_wrong_clock() {
    let yard = TestYard::builder().set("retention_days", 2).start().await;
    let acme = yard.client("acme", "admin").await.lasting(30 * DAY);
    acme.ok("process_thought", thought("OLD")).await;
    yard.advance(Duration::from_secs(1)).await;
    yard.restart_after(3 * DAY).await;
    assert_eq!(stored::<Thought>(&yard, &acme).await, 1);
    yard.advance(DAY).await;
    assert_eq!(stored::<Thought>(&yard, &acme).await, 0);
}

#[tokio::test]
async fn retention_deletes_old_thoughts_research_and_finished_tasks_that_nothing_needs() {
    for days in [0, 2] {
        let yard = TestYard::builder().set("retention_days", days).start().await;
        let acme = yard.client("acme", "admin").await.lasting(30 * DAY);
        store_unshelved(&yard, &acme).await;
        let [base, recent, ..] =
            acme.add([task("base", &["old3x"]), task("recent", &["old4x"]), task("top", &["base"])]).await;
        acme.finish(&base).await;
        acme.ok("process_thought", thought("OLD")).await;
        acme.ok("research_mode", json!({"topic": "Queues", "currentState": "OLD", "nextSteps": "x"})).await;
        yard.advance(DAY).await;
        acme.finish(&recent).await;
        acme.ok("process_thought", thought("NEW")).await;

        yard.advance(DAY + DAY / 2).await;

        let kept = [
            stored::<Task>(&yard, &acme).await,
            stored::<Thought>(&yard, &acme).await,
            stored::<Research>(&yard, &acme).await,
        ];
        assert_eq!(kept, if days == 0 { [604, 2, 1] } else { [4, 1, 0] });
        assert_eq!(acme.ok("list_tasks", json!({})).await["total"], kept[0]);
        assert_eq!(acme.ok("query_task", json!({"query": "old17x"})).await["total"], usize::from(days == 0));
        assert_eq!(acme.change(&recent, json!({"reopen": true})).await["state"], "ready");
        yard.advance(3 * DAY).await;
        assert_eq!(stored::<Thought>(&yard, &acme).await, if days == 0 { 2 } else { 0 });
    }
}

#[tokio::test]
async fn an_archived_task_of_format_1_is_found_by_its_key_and_its_words() {
    let database = std::sync::Arc::new(crate::support::TestDatabase::sqlite());
    let file = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/format-1/taskyard.db");
    std::fs::copy(file, database.data_dir().join("taskyard.db")).unwrap();
    let yard = TestYard::builder().database(database).start().await;
    let acme = yard.client("acme", "admin").await;

    let found = acme.ok("query_task", json!({"query": "Dropped ,"})).await["tasks"][0].take();

    assert_eq!(json!([found["name"], found["state"]]), json!(["Dropped", "archived"]));
    assert_eq!(acme.detail(found["key"].as_str().unwrap()).await["id"], found["id"]);
}
