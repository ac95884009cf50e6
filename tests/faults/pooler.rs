//! Behind PgBouncer in transaction mode.

use std::{
    collections::BTreeSet,
    fs,
    process::{Child, Command, Stdio},
};

use serde_json::json;
use tokio_postgres::{Client, SimpleQueryMessage};

use crate::{
    faults::{
        checker::check,
        cluster,
        cluster::{Cluster, free_port, unprivileged},
        workload::Workload,
    },
    support::{
        eventually,
        sample::{create_task, populate, survey},
    },
};

struct Pooler {
    process: Child,
    url: String,
}

impl Pooler {
    /// With this many sessions for all of its clients, which it hands out in turn.
    async fn before(database: &Cluster, sessions: usize) -> Self {
        let (port, file) = (free_port(), database.data().join("pgbouncer.ini"));
        let settings = format!(
            "[databases]\npostgres = host=127.0.0.1 port={} user=taskyard\n[pgbouncer]\nlisten_addr = 127.0.0.1\n\
             listen_port = {port}\nunix_socket_dir =\nauth_type = any\npool_mode = transaction\n\
             default_pool_size = {sessions}\nserver_round_robin = 1\n",
            database.port
        );
        fs::write(&file, settings).unwrap();
        database.hand_over(&file);
        let process = unprivileged(&mut Command::new("pgbouncer")).arg(file).stderr(Stdio::null()).spawn();
        let pooler = Self { process: process.expect("pgbouncer is on PATH"), url: cluster::url(port) };
        eventually("the pooler's start", async || tokio::net::TcpStream::connect(("127.0.0.1", port)).await.ok()).await;
        pooler
    }
}

impl Drop for Pooler {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

async fn column(client: &Client, sql: &str) -> Vec<String> {
    let first = |message| match message {
        SimpleQueryMessage::Row(row) => row.get(0).map(String::from),
        _ => None,
    };
    client.simple_query(sql).await.unwrap().into_iter().filter_map(first).collect()
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL's server programs and pgbouncer"]
async fn replicas_behind_a_pooler_keep_every_promise_across_a_kill() {
    let database = Cluster::started();
    let pooler = Pooler::before(&database, 4).await;
    let mut replicas = [cluster::replica(&pooler.url).await, cluster::replica(&pooler.url).await];
    let load = Workload::start(&replicas, 16).await;

    load.answer(600).await;
    replicas[1].restart().await;
    load.answer(600).await;

    assert_eq!(check(&load.finish().await), BTreeSet::new());
    assert!(!replicas[0].log().contains("prepared statement"), "{}", replicas[0].log());
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL's server programs and pgbouncer"]
async fn everything_works_through_one_shared_session_and_nothing_is_left_in_it() {
    let database = Cluster::started();
    let pooler = Pooler::before(&database, 1).await;
    let (pooled, direct) = (cluster::replica(&pooler.url).await, cluster::replica(&cluster::url(database.port)).await);
    let acme = pooled.client("acme", "admin").await;

    populate(&acme).await;

    assert_eq!(survey(&acme).await, survey(&direct.client("acme", "admin").await).await);
    acme.ok("task_get_statistics", json!({})).await;
    let export = ["export", "archive", "--tenant", "acme"];
    assert_eq!(pooled.run(&export).await, direct.run(&export).await);
    pooled.run(&["check"]).await;
    pooled.run(&["delete-tenant", "--tenant", "acme", "--yes"]).await;

    let stranger = cluster::connect(&pooler.url).await;
    let left = "SELECT name FROM pg_settings WHERE source = 'session' AND name <> 'application_name'
                UNION ALL SELECT statement FROM pg_prepared_statements";
    assert_eq!(column(&stranger, left).await, [""; 0]);
    let complaint = cluster::try_url(&format!("{}?options=-csearch_path%3Dyard", pooler.url), &[]).unwrap_err();
    assert!(complaint.contains("ALTER ROLE"), "{complaint}");
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL's server programs and pgbouncer"]
async fn writes_have_the_same_time_outs_and_durability_and_only_direct_ones_are_prepared() {
    let database = Cluster::create();
    database.configure("synchronous_commit = off\ndefault_transaction_isolation = 'serializable'");
    database.start();
    let (direct, pooler) = (cluster::url(database.port), Pooler::before(&database, 2).await);
    cluster::try_url(&direct, &[]).unwrap();
    let sql = cluster::connect(&direct).await;
    // A task is written in a transaction, and the heartbeat by a statement on its own.
    let spy = "CREATE TABLE seen (name TEXT, settings TEXT, prepared BOOL, replica TEXT);
        CREATE FUNCTION spy() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
            INSERT INTO seen SELECT TG_TABLE_NAME, concat_ws(' ', current_setting('synchronous_commit'),
                current_setting('lock_timeout'), current_setting('statement_timeout'),
                current_setting('idle_in_transaction_session_timeout'), current_setting('transaction_isolation')),
                EXISTS (SELECT FROM pg_prepared_statements), current_setting('application_name');
            RETURN NULL;
        END $$;
        CREATE TRIGGER spy AFTER INSERT ON fleet_tasks EXECUTE FUNCTION spy();
        CREATE TRIGGER spy AFTER UPDATE ON service EXECUTE FUNCTION spy()";
    sql.batch_execute(spy).await.unwrap();

    for (number, (url, prepared)) in
        [(&direct, "t"), (&pooler.url, "f"), (&format!("{direct}?pgbouncer=true"), "f")].into_iter().enumerate()
    {
        let name = format!("replica{number}");
        let replica =
            cluster::replica(&format!("{url}{}application_name={name}", if url.contains('?') { '&' } else { '?' }))
                .await;
        create_task(&replica.client("acme", "admin").await, "lobby").await;

        let seen = format!(
            "SELECT DISTINCT concat_ws(' ', name, settings, prepared) FROM seen WHERE replica = '{name}' ORDER BY 1"
        );
        let seen =
            eventually("both writes", async || Some(column(&sql, &seen).await).filter(|seen| seen.len() > 1)).await;
        assert_eq!(
            seen,
            ["fleet_tasks", "service"].map(|table| format!("{table} on 250ms 4s 4s read committed {prepared}"))
        );
    }
}
