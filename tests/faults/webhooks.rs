use std::{collections::HashSet, sync::Arc};

use futures::future::join_all;
use serde_json::{Value, json};

use crate::{
    faults::{cluster, cluster::Cluster},
    support::{Client, LOOPBACK_ALLOWED, Mood, Receiver, Server, TestDatabase, eventually},
};

const ROUNDS: usize = 20;
const WRITERS: usize = 20;
const EACH: usize = 25;

/// Makes a task exactly once, at whichever replica answers.
async fn create(clients: &[Client], first: usize, key: String) {
    let arguments = json!({"zone_id": "lobby", "task_type": "spot", "idempotency_key": key});
    let mut replicas = clients.iter().cycle().skip(first);
    let create = async || replicas.next()?.try_call("task_create_task", arguments.clone()).await?.ok();
    eventually("a replica that answers", create).await;
}

async fn logged(client: &Client) -> Vec<Value> {
    let (mut ids, mut page) = (Vec::new(), json!({"more": true}));
    while page["more"] == true {
        page = client.ok("list_events", json!({"types": ["task.created"], "after": page["next"], "limit": 1000})).await;
        ids.extend(page["events"].as_array().unwrap().iter().map(|event| event["task_id"].clone()));
    }
    ids
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL's server programs"]
async fn ten_thousand_events_arrive_in_order_while_replicas_die_and_the_receiver_falters() {
    let (database, receiver) = (Cluster::started(), Receiver::start().await);
    let url = cluster::url(database.port);
    let settings = [("database_url", &*url), ("rate_limit", "0"), ("webhooks.timeout_seconds", "1"), LOOPBACK_ALLOWED];
    let (mut replicas, mut acme, mut rival) = (Vec::new(), Vec::new(), Vec::new());
    for index in 0..3 {
        replicas.push(Server::on(Arc::new(TestDatabase::sqlite()), &settings).await);
        acme.push(replicas[index].client("acme", "admin").await);
        rival.push(replicas[index].client("rival", "admin").await);
    }
    let endpoint = json!({"url": receiver.url(), "types": ["task.created"]});
    assert_eq!(acme[0].request("POST", "/api/webhooks").json(&endpoint).send().await.status, 200);

    let mut arrivals = Vec::new();
    for round in 0..ROUNDS {
        let write = async |writer: usize| {
            create(&rival, writer, format!("{round}/{writer}")).await;
            for step in 0..EACH {
                create(&acme, writer, format!("{round}/{writer}/{step}")).await;
            }
        };
        let next_arrivals = async |count: usize| {
            let enough = receiver.count() + count;
            eventually("an attempt", async || (receiver.count() >= enough).then_some(())).await
        };
        let breaking = async {
            next_arrivals(20).await;
            replicas[round % 3].restart().await;
        };
        tokio::join!(join_all((0..WRITERS).map(write)), breaking);
        if round % 5 == 2 {
            for mood in [Mood::Answers(500), Mood::Hangs] {
                receiver.set(mood);
                tokio::join!(next_arrivals(1), create(&acme, round, format!("{round}/{}", mood == Mood::Hangs)));
            }
            // The second has been given up on once a third comes.
            next_arrivals(1).await;
            receiver.set(Mood::Answers(200));
        }
    }

    let (expected, mut accepted) = (logged(&acme[0]).await, HashSet::new());
    assert!(expected.len() >= 10_000);
    while accepted.len() < expected.len() {
        let more = eventually("more", async || Some(receiver.take()).filter(|more| !more.is_empty())).await;
        accepted.extend(more.iter().filter(|it| it.accepted).map(|it| it.header("webhook-id").to_owned()));
        arrivals.extend(more);
    }
    let mut seen = HashSet::new();
    let firsts = arrivals.iter().filter(|it| seen.insert(it.header("webhook-id")));
    assert!(firsts.map(|it| &it.body["data"]["task_id"]).eq(&expected), "first arrivals differ from the log");
    assert!(arrivals.iter().any(|it| !it.accepted));
    println!("{} events in {} attempts", expected.len(), arrivals.len());
}
