//! Many executors, and very large plans.

use std::{cell::RefCell, collections::HashSet, time::Duration};

use futures::future::join_all;
use rand::{RngExt, SeedableRng, rngs::StdRng};
use serde_json::{Value, json};
use taskyard_core::{Changes, Draft, ProjectId, Timestamp};
use taskyard_plans::{
    Holder, State,
    context::Context,
    editing::split::{self, NewTask, Split, UpdateMode},
    graph::Filter,
    work::execution,
};

use crate::plans::steps::*;

#[tokio::test]
async fn eight_executors_drain_a_random_graph_though_some_vanish() {
    let (yard, acme) = yard().await;
    let replica = yard.replica().await;
    let clients = [yard.client("acme", "plans:execute").await, replica.client("acme", "plans:execute").await];
    let mut random = StdRng::seed_from_u64(3);
    let tasks = (0..1000_u32).map(|n| {
        let dependencies: Vec<_> =
            (0..random.random_range(0..=n.min(3))).map(|_| random.random_range(0..n).to_string()).collect();
        let files = json!([{"path": format!("src/{}.rs", random.random_range(0..40)), "type": "TO_MODIFY"}]);
        let fields =
            json!({"dependencies": dependencies, "priority": random.random_range(1..=10), "relatedFiles": files});
        with(task(&n.to_string(), &[]), fields)
    });
    acme.ok("split_tasks", split("append", tasks)).await;

    // A task enters `checked` before its check is sent, so whatever the service lets start after it finds it there.
    let checked = RefCell::new(HashSet::new());
    let (started, abandoned) = (RefCell::new(Vec::new()), RefCell::new(Vec::new()));
    // Moves of the clock that overlap outrun the heartbeat, and count as outages.
    let clock = tokio::sync::Mutex::new(());
    let executor = async |n: usize| {
        let (client, agent) = (&clients[n % 2], json!({"agent": format!("agent {n}")}));
        let next =
            async |lease: u32| client.ok("next_task", with(agent.clone(), json!({"lease_seconds": lease}))).await;
        loop {
            let data = next(86_400).await;
            let Some(id) = data["task"]["id"].as_str() else {
                match data["reason"].as_str() {
                    Some("done") => return,
                    Some("waiting") => {
                        let _turn = clock.lock().await;
                        yard.advance(Duration::from_secs(5)).await;
                    }
                    _ => panic!("{data}"),
                }
                continue;
            };
            for dependency in data["task"]["dependencies"].as_array().unwrap() {
                assert!(checked.borrow().contains(dependency["taskId"].as_str().unwrap()), "{id} started too early");
            }
            started.borrow_mut().push(id.to_owned());
            // Whoever gets one of these turns vanishes, and so does whoever next gets the first task left behind.
            let is_second_try = abandoned.borrow().first().is_some_and(|first| first == id) && count(&started, id) == 2;
            if [100, 300, 500].contains(&started.borrow().len()) || is_second_try {
                abandoned.borrow_mut().push(id.to_owned());
                assert_eq!(next(60).await["task"]["id"], id, "it shortens its lease");
                return;
            }
            assert!(checked.borrow_mut().insert(id.to_owned()), "{id} was done twice");
            client.ok("verify_task", with(check(id, 90), agent.clone())).await;
        }
    };
    join_all((0..8).map(executor)).await;

    assert_eq!(acme.ok("list_tasks", json!({"status": "completed"})).await["total"], 1000);
    assert_eq!(checked.borrow().len(), 1000);
    assert!(count(&abandoned, &abandoned.borrow()[0]) >= 2);
    for id in checked.take() {
        assert_eq!(count(&started, &id), 1 + count(&abandoned, &id), "{id}");
    }
}

fn count(ids: &RefCell<Vec<String>>, id: &str) -> usize {
    ids.borrow().iter().filter(|other| *other == id).count()
}

#[tokio::test]
async fn a_chain_of_ten_thousand_is_ranked_checked_and_restored() {
    let (yard, acme) = yard().await;
    acme.add([task("short", &[]), task("after short", &["short"])]).await;
    // The last task comes first, so that every walk goes the whole way down.
    let links = (1..10_000).rev().map(|n: u32| task(&n.to_string(), &[&(n - 1).to_string()]));
    let ids = each(&acme.ok("split_tasks", split("append", links.chain([task("0", &[])]))).await, "id");

    let closing = acme.err("update_task", json!({"taskId": ids[9999], "dependencies": ["9999"]})).await;
    assert!(closing.message.len() < 500, "{closing:?}");
    assert_refused(closing, "INVALID_PARAM", "\"0\" -> \"9999\" -> \"9998\"");

    acme.ok("clear_all_tasks", json!({"confirm": true})).await;
    assert_eq!(each(&acme.ok("query_task", json!({"query": "9999"})).await, "id")[0], ids[0]);
    assert_eq!(each(&acme.ok("restore_tasks", json!({"taskIds": [ids[0]]})).await, "id"), ids);
    acme.ok("restore_tasks", json!({})).await;
    yard.restart().await;
    assert_eq!(acme.next(json!({})).await, "0");
}

/// On the rules alone, since an unoptimised build would spend minutes on the JSON.
#[test]
#[ignore = "slow"]
fn a_project_of_a_hundred_thousand_works_on_a_small_stack() {
    let work = || {
        let (mut state, mut changes, settings) =
            (State::default(), Changes::new(), taskyard::settings::with(&[]).unwrap());
        let (project, by) = (ProjectId::default(), Holder::new("ann".parse().unwrap(), None, None));
        let cx = Context { project: &project, by: &by, planner: true, limits: &settings.limits, retention: None };
        let mut draft = Draft::new(&mut state, &mut changes, Timestamp::default());
        let append = |draft: &mut Draft<'_, State>, tasks: Vec<Value>| {
            let tasks: Vec<NewTask> = serde_json::from_value(tasks.into()).unwrap();
            split::split(
                draft,
                &cx,
                Split { mode: UpdateMode::Append, tasks, analysis: None, force: false },
                usize::MAX,
            )
            .map(drop)
        };
        let links = (1..100_000).rev().map(|n: u32| task(&n.to_string(), &[&(n - 1).to_string()]));
        append(&mut draft, links.chain([task("0", &[])]).collect()).unwrap();

        for name in ["0", "1"] {
            let next = execution::next(draft.plan(&project), &by, Filter::default()).unwrap().clone();
            assert_eq!(next.name, name);
            execution::start(&mut draft, &project, &next.id, &by, None).unwrap();
            execution::verify(&mut draft, &cx, &next.id, 90.0, SUMMARY.into()).unwrap();
        }
        let counts = draft.plan(&project).counts();
        assert_eq!((counts.completed, counts.ready, counts.blocked), (2, 1, 99_997));
        assert!(append(&mut draft, vec![task("one more", &[])]).unwrap_err().message.contains("limits.project_tasks"));
    };
    std::thread::Builder::new().stack_size(512 * 1024).spawn(work).unwrap().join().unwrap();
}
