//! One fault at a time: what callers and probes see, and that service comes back by itself.

use std::{fs, io::Write, process::Command, sync::Arc};

use futures::future::join_all;
use nix::sys::signal::Signal;
use serde_json::{Value, json};

use crate::{
    faults::{
        cluster,
        cluster::Cluster,
        proxy::{Proxy, Wire},
    },
    support::{
        Client, Server, TestDatabase, eventually,
        sample::{create_task, pending_ids, task_count},
    },
};

fn spot() -> Value {
    json!({"zone_id": "lobby", "task_type": "spot"})
}

async fn probes(server: &Server) -> [u16; 2] {
    let status = async |path| server.request("GET", path).send().await.status.as_u16();
    [status("/health").await, status("/ready").await]
}

async fn assert_down(server: &Server, client: &Client) {
    assert_eq!(client.err("task_create_task", spot()).await.code, "UNAVAILABLE");
    assert_eq!(probes(server).await, [200, 503]);
}

async fn assert_resumes(server: &Server, client: &Client) {
    eventually("readiness", async || (probes(server).await == [200, 200]).then_some(())).await;
    eventually("a write", async || client.outcome("task_create_task", spot()).await.ok()).await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL's server programs"]
async fn while_the_database_is_away_writes_are_unavailable_and_then_service_resumes() {
    let database = Cluster::started();
    let proxy = Proxy::to(database.port).await;
    let server = cluster::replica(&cluster::url(proxy.port)).await;
    let acme = server.client("acme", "admin").await;
    create_task(&acme, "lobby").await;

    database.crash();
    assert_down(&server, &acme).await;
    assert_eq!(acme.err("task_get_pending_tasks", json!({})).await.code, "UNAVAILABLE", "memory may be stale");
    database.start();
    assert_resumes(&server, &acme).await;

    for fault in [Wire::Cut, Wire::Silent] {
        proxy.set(fault);
        assert_down(&server, &acme).await;
        proxy.set(Wire::Whole);
        assert_resumes(&server, &acme).await;
    }
    assert_eq!(task_count(&acme).await, 4);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL's server programs"]
async fn a_commit_whose_answer_is_lost_says_so_and_its_key_makes_the_retry_safe() {
    let database = Cluster::started();
    let proxy = Proxy::to(database.port).await;
    let server = cluster::replica(&cluster::url(proxy.port)).await;
    let acme = server.client("acme", "admin").await;
    create_task(&acme, "lobby").await;
    let keyed = json!({"zone_id": "dock", "task_type": "spot", "idempotency_key": "k"});

    proxy.set(Wire::LosesCommitReply);
    let error = acme.err("task_create_task", keyed.clone()).await;

    assert!(error.code == "UNAVAILABLE" && error.message.contains("may have been applied"), "{error:?}");
    let landed = pending_ids(&acme).await;
    assert_eq!(acme.ok("task_create_task", keyed).await["task"]["task_id"], landed[1]);
    assert_eq!(task_count(&acme).await, 2);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL's server programs"]
async fn a_replica_paused_with_a_tenants_lock_blocks_only_that_tenant_and_not_for_ever() {
    let database = Cluster::started();
    let url = cluster::url(database.port);
    let (paused, healthy) = (cluster::replica(&url).await, cluster::replica(&url).await);
    let sql = cluster::connect(&url).await;
    let (acme, mut neighbours) = (healthy.client("acme", "admin").await, Vec::new());
    for number in 0..8 {
        neighbours.push(healthy.client(&format!("neighbour-{number}"), "admin").await);
    }
    join_all(neighbours.iter().chain([&acme]).map(|client| create_task(client, "lobby"))).await;
    let busy = paused.client("acme", "admin").await;
    let load = tokio::spawn(async move { while busy.try_call("task_create_task", spot()).await.is_some() {} });

    let held = "SET lock_timeout = 200; SELECT FROM tenants WHERE id = 'acme' FOR UPDATE";
    eventually("a pause inside a transaction", async || {
        paused.signal(Signal::SIGSTOP);
        sql.batch_execute(held).await.inspect(|()| paused.signal(Signal::SIGCONT)).err()
    })
    .await;
    let neighbours_write = join_all(neighbours.iter().map(|client| create_task(client, "lobby")));
    let (blocked, _) = tokio::join!(acme.err("task_create_task", spot()), neighbours_write);

    assert!(blocked.code == "UNAVAILABLE" && blocked.message.contains("nothing was changed"), "{blocked:?}");
    // The replica is still paused: PostgreSQL has ended its transaction.
    let freed = eventually("the lock's release", async || acme.outcome("task_create_task", spot()).await.ok()).await;
    load.abort();
    paused.signal(Signal::SIGCONT);
    let woken = paused.client("acme", "admin").await;
    let read = json!({"task_id": freed["task"]["task_id"]});
    eventually("a read", async || woken.outcome("task_get_task", read.clone()).await.ok()).await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL's server programs"]
async fn commits_that_wait_for_a_lost_standby_do_not_pile_up_and_service_resumes() {
    let database = Cluster::started();
    let url = cluster::url(database.port);
    let (server, sql) = (cluster::replica(&url).await, cluster::connect(&url).await);
    let acme = server.client("acme", "admin").await;
    let first = create_task(&acme, "lobby").await;
    let wait_for_standbys = async |names: &str| {
        sql.batch_execute(&format!("ALTER SYSTEM SET synchronous_standby_names = '{names}'")).await.unwrap();
        sql.batch_execute("SELECT pg_reload_conf()").await.unwrap();
    };
    // Each write is a new tenant's, so that it waits for no other's lock.
    let mut tenants = (0..).map(|number| format!("tenant-{number}"));
    let mut write =
        async || server.client(&tenants.next().unwrap(), "admin").await.outcome("task_create_task", spot()).await;

    wait_for_standbys("gone").await;
    eventually("the setting to hold", async || write().await.err()).await;
    for _ in 0..10 {
        assert_eq!(write().await.unwrap_err().code, "UNAVAILABLE");
    }

    let waiting = "SELECT COUNT(*) FROM pg_stat_activity WHERE wait_event = 'SyncRep'";
    let waiting: i64 = sql.query_one(waiting, &[]).await.unwrap().get(0);
    assert!((1..=2).contains(&waiting), "{waiting} sessions wait for a replica with two writers");
    server.logged(|line| line["cause"].as_str().is_some_and(|cause| cause.contains("synchronous standby"))).await;
    assert_eq!(probes(&server).await, [200, 503]);
    assert_eq!(pending_ids(&acme).await, [first], "reads go on");
    wait_for_standbys("").await;
    assert_resumes(&server, &acme).await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Linux's unshare, to mount a small disk"]
async fn while_the_disk_is_full_writes_are_unavailable_and_then_service_resumes() {
    // A mount that only the server sees. The test reaches it through the server's root in /proc.
    let disk = Arc::new(TestDatabase::sqlite());
    let mount = "mount -t tmpfs -o size=8m none \"$0\" && exec \"$@\"";
    let mut wrapper = Command::new("unshare");
    wrapper.args(["--map-root-user", "--mount", "sh", "-c", mount]).arg(disk.data_dir());
    let server = Server::wrapped(disk.clone(), wrapper).await;
    let acme = server.client("acme", "admin").await;
    let first = create_task(&acme, "lobby").await;

    let ballast = format!("/proc/{}/root{}/ballast", server.pid(), disk.data_dir().display());
    let full = fs::File::create(&ballast).unwrap().write_all(&vec![1; 8 << 20]).unwrap_err();
    assert_eq!(full.kind(), std::io::ErrorKind::StorageFull);

    assert_down(&server, &acme).await;
    assert_eq!(pending_ids(&acme).await, [&*first], "reads go on");
    fs::remove_file(ballast).unwrap();
    assert_resumes(&server, &acme).await;
    assert_eq!(task_count(&acme).await, 2);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Linux's unshare"]
async fn a_tenant_cannot_fill_the_disk_so_far_that_work_cannot_end_or_a_token_be_revoked() {
    let disk = Arc::new(TestDatabase::sqlite());
    let mount = "mount -t tmpfs -o size=48m none \"$0\" && exec \"$@\"";
    let mut wrapper = Command::new("unshare");
    wrapper.args(["--map-root-user", "--mount", "sh", "-c", mount]).arg(disk.data_dir());
    let server = Server::wrapped(disk, wrapper).await;
    let acme = server.client("acme", "admin").await;
    let first = create_task(&acme, "lobby").await;
    let issue = json!({"subject": "robot", "scopes": ["fleet:work"]});
    let issued = acme.request("POST", "/api/tokens").json(&issue).send().await.json().await;

    let large = json!({"zone_id": "hall", "task_type": "spot", "notes": "n".repeat(60_000)});
    let mut reply = json!({"success": true});
    while reply["success"] == true {
        reply = acme.call("task_create_task", large.clone()).await;
    }

    assert!(reply["error"].as_str().unwrap().contains("nearly full"), "{reply}");
    acme.ok("task_update_status", json!({"task_id": first, "status": "cancelled"})).await;
    let revoke = format!("/api/tokens/{}", issued["data"]["token_id"].as_str().unwrap());
    assert_eq!(acme.request("DELETE", &revoke).send().await.status, 200);
    assert_eq!(server.request("GET", "/ready").send().await.status, 200);
}
