//! The search index finds what reading every task finds.

use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IndexedRandom};
use serde_json::json;
use taskyard_plans::{Task, project::Archived, search::Search};

use crate::plans::steps::*;

const WORDS: [&str; 14] = [
    "cache",
    "memcached",
    "src/db.ts",
    "UI",
    "x",
    "login",
    "用户的登录",
    "录入资料",
    "移行する",
    "ﾃﾞｰﾀ",
    "결제",
    "OAuth2",
    "Straße",
    "é",
];
const QUERIES: [&str; 16] = [
    "cache",
    "mem login",
    "db.t",
    "ui x",
    "用户登录",
    "登",
    "データ",
    "결제 oauth",
    "straße",
    "É",
    "w17",
    "w17 w171",
    "later",
    "afterthought",
    "every check",
    "nothing",
];

#[tokio::test]
async fn an_indexed_search_has_the_matches_of_a_full_one_after_any_change() {
    let (yard, acme) = yard().await;
    let mut random = StdRng::seed_from_u64(14);
    let mut new = |n: usize| {
        let words: Vec<_> = WORDS.sample(&mut random, 3).copied().collect();
        json!({"name": format!("w{n}"), "description": format!("It is about {}", words.join(" ")), "priority": random.random_range(1..=10)})
    };
    acme.ok("split_tasks", split("append", (0..150).map(&mut new))).await;
    acme.ok("clear_all_tasks", json!({"confirm": true})).await;
    let ids = each(&acme.ok("split_tasks", split("append", (150..420).map(&mut new))).await, "id");
    yard.tick().await;

    let (service, caller) = (yard.service(), acme.caller());
    for (round, id) in ids[..2].iter().enumerate() {
        acme.finish(id).await;
        acme.change(id, json!({"comment": "An afterthought"})).await;
        if round == 1 {
            // Enough changes for the indexer to read them again.
            let edits = (152..420).map(|n| with(new(n), json!({"notes": if n % 50 == 0 { "later" } else { "soon" }})));
            acme.ok("split_tasks", split("selective", edits)).await;
            yard.tick().await;
        }
        let plan = service.plan(&caller).await.unwrap();
        let archive: Vec<Archived> = service.scan(&caller, taskyard_service::Scan::prefix("", 1000)).await.unwrap();
        let all: Vec<&Task> = plan.tasks().chain(archive.iter().map(|entry| &entry.task)).map(AsRef::as_ref).collect();
        for query in QUERIES {
            let mut search = Search::all_words(query).unwrap();
            all.iter().for_each(|task| search.consider(task, plan.task(&task.id).is_none()));
            let expected: Vec<_> = search.ranked().iter().map(ToString::to_string).collect();

            let found = acme.ok("query_task", json!({"query": query, "pageSize": 3})).await;

            assert_eq!(found["total"], expected.len(), "{query} in round {round}");
            assert!(each(&found, "id").iter().all(|id| expected.contains(id)), "{query}");
        }
    }
    let related = acme.ok("plan_task", json!({"description": "Another afterthought on w151"})).await;
    assert_eq!(each(&json!({"tasks": related["related"]}), "name"), ["w151", "w150"]);
}

#[tokio::test]
async fn unfinished_tasks_do_not_crowd_out_the_finished_one_that_a_new_goal_resembles() {
    let (yard, acme) = yard().await;
    acme.ok("split_tasks", split("append", (0..400).map(|n| task(&format!("zeppelin {n}"), &[])))).await;
    acme.ok("execute_task", json!({"taskId": "zeppelin 70"})).await;
    acme.ok("verify_task", check("zeppelin 70", 90)).await;
    yard.tick().await;

    let related = acme.ok("plan_task", json!({"description": "Moor the zeppelin"})).await;

    assert_eq!(each(&json!({"tasks": related["related"]}), "name"), ["zeppelin 70"]);
}

#[tokio::test]
async fn a_search_does_not_read_the_archived_tasks_that_the_index_rules_out() {
    let (yard, acme) = yard().await;
    acme.ok("split_tasks", split("append", (0..300).map(|n| task(&format!("w{n}"), &[])))).await;
    acme.ok("clear_all_tasks", json!({"confirm": true})).await;
    yard.tick().await;
    // Behind the index's back, so that only a search which reads everything would see it.
    let plant = |tx: &mut taskyard_service::Tx| {
        let mut entry: Archived = tx.scan(taskyard_service::Scan::prefix("", 1))?.remove(0);
        let task = std::sync::Arc::make_mut(&mut entry.task);
        (task.notes, task.status) = (Some("zeppelin".into()), taskyard_plans::Status::Completed);
        tx.put_cold(entry);
        Ok(())
    };
    yard.service().write(&acme.caller(), plant).await.unwrap();

    assert_eq!(acme.ok("query_task", json!({"query": "zeppelin"})).await["total"], 0);
    assert_eq!(acme.ok("plan_task", json!({"description": "zeppelin zeppelin"})).await["related"], json!([]));
    assert_eq!(acme.ok("query_task", json!({"query": "w299"})).await["total"], 1);
}

#[tokio::test]
async fn a_search_finds_tasks_in_every_block_of_the_index_and_in_no_other_project() {
    let (yard, acme) = yard().await;
    let neighbours = [acme.in_project("defaults"), yard.client("acme2", "admin").await];
    for neighbour in &neighbours {
        neighbour.ok("split_tasks", split("append", (0..300).map(|n| task(&format!("zeppelin {n}"), &[])))).await;
    }
    for block in 0..3 {
        // Many have the first and the last letters of "zeppelin", which is all that a coarse sifting asks for.
        let names =
            (0..300).map(|n| if n == 7 { format!("zeppelin b{block}") } else { format!("zep-lin {block}x{n}") });
        acme.ok("split_tasks", split("append", names.map(|name| task(&name, &[])))).await;
        let project = acme.caller().project;
        let skip_a_block = move |tx: &mut taskyard_service::Tx| {
            let mut project = tx.state().plans.plan(&project).project().unwrap().clone();
            while !project.next_position().is_multiple_of(16_384) {}
            tx.plans().put(project);
            Ok(())
        };
        yard.service().write(&acme.caller(), skip_a_block).await.unwrap();
        yard.tick().await;
    }
    let found = async |query: &str| {
        let mut keys = each(&acme.ok("query_task", json!({"query": query})).await, "key");
        keys.sort();
        keys
    };

    for _live_then_archived in 0..2 {
        assert_eq!(found("zeppelin").await, ["T-16392", "T-32776", "T-8"]);
        assert_eq!(found("2x299").await, ["T-33068"]);
        assert_eq!(acme.ok("query_task", json!({"query": "zep lin"})).await["total"], 900);
        acme.ok("clear_all_tasks", json!({"confirm": true})).await;
    }
}
