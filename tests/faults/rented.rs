//! PostgreSQL that someone else set up: their URL, their password, their tables.

use std::fs;

use crate::{
    faults::{
        cluster,
        cluster::{Cluster, try_url},
    },
    support::sample::create_task,
};

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL's server programs"]
async fn what_connects_with_psql_connects() {
    let database = Cluster::create();
    let access = "host all taskyard 127.0.0.1/32 trust\nhost all all 127.0.0.1/32 scram-sha-256\n";
    fs::write(database.data().join("pg_hba.conf"), access).unwrap();
    database.start();
    let url = cluster::url(database.port);
    cluster::connect(&url).await.batch_execute("CREATE USER tenant SUPERUSER PASSWORD 'hunter2'").await.unwrap();

    for option in ["gssencmode=disable", "client_encoding=UTF8", "keepalives_count=3", "target_session_attrs=primary"] {
        try_url(&format!("{url}?{option}"), &[]).unwrap();
    }
    assert!(try_url(&format!("{url}?ssl=true"), &[]).unwrap_err().contains("does not support TLS"));

    let as_user = |user: &str| url.replace("taskyard@", user);
    try_url(&as_user("tenant@"), &[("PGPASSWORD", "hunter2")]).unwrap();
    try_url(&as_user("tenant:hunter2@"), &[("PGPASSWORD", "the URL's comes first")]).unwrap();
    assert!(try_url(&as_user("tenant@"), &[]).unwrap_err().contains("or in PGPASSWORD"));
}

/// What the first release asks at its start and in every commit. It goes on only if the answer is 2.
const FENCE: &str = "SELECT MAX(version) FROM migrations";

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL's server programs"]
async fn a_database_of_the_first_release_keeps_its_version_where_that_release_looks() {
    let database = Cluster::started();
    let url = cluster::url(database.port);
    let sql = cluster::connect(&url).await;
    for script in [
        include_str!("../../crates/store/migrations/postgres/0001_records.sql"),
        include_str!("../../crates/store/migrations/postgres/0002_fleet_tasks.sql"),
        "CREATE TABLE migrations (version BIGINT PRIMARY KEY); INSERT INTO migrations VALUES (1), (2)",
    ] {
        sql.batch_execute(script).await.unwrap();
    }

    create_task(&cluster::replica(&url).await.client("acme", "admin").await, "lobby").await;

    let newest =
        fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/crates/store/migrations/postgres")).unwrap().count();
    assert_eq!(sql.query_one(FENCE, &[]).await.unwrap().get::<_, i64>(0), newest as i64);
    sql.batch_execute("INSERT INTO migrations VALUES (999)").await.unwrap();
    assert!(try_url(&url, &[]).unwrap_err().contains("schema is version 999"));
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL's server programs"]
async fn a_table_whose_name_we_need_is_refused_with_the_way_out() {
    let database = Cluster::started();
    let url = cluster::url(database.port);
    cluster::connect(&url).await.batch_execute("CREATE TABLE tenants (name TEXT); CREATE SCHEMA yard").await.unwrap();

    let complaint = try_url(&url, &[]).unwrap_err();

    assert!(complaint.contains("\"tenants\" already exists") && complaint.contains("schema of its own"), "{complaint}");
    try_url(&format!("{url}?options=-csearch_path%3Dyard"), &[]).unwrap();
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL's server programs"]
async fn another_applications_migrations_table_is_left_alone_whichever_came_first() {
    let database = Cluster::started();
    let url = cluster::url(database.port);
    let sql = cluster::connect(&url).await;
    for (schema, columns, row) in [
        ("laravel", "id SERIAL, migration TEXT", "1, 'create_users'"),
        ("dated", "version BIGINT", "20240101"),
        ("counted", "version BIGINT", "1"),
    ] {
        let theirs =
            format!("CREATE TABLE {schema}.migrations ({columns}); INSERT INTO {schema}.migrations VALUES ({row})");
        sql.batch_execute(&format!("CREATE SCHEMA {schema}; {theirs}")).await.unwrap();

        let replica = cluster::replica(&format!("{url}?options=-csearch_path%3D{schema}")).await;
        create_task(&replica.client("acme", "admin").await, "lobby").await;

        replica.run(&["check"]).await;
        assert_eq!(sql.query(&format!("SELECT FROM {schema}.migrations"), &[]).await.unwrap().len(), 1);
    }

    let replica = cluster::replica(&url).await;
    // Finding no version, the first release would migrate from the start, and so refuse to run.
    assert!(sql.query_one(FENCE, &[]).await.is_err());
    assert!(sql.batch_execute(include_str!("../../crates/store/migrations/postgres/0001_records.sql")).await.is_err());
    sql.batch_execute("CREATE TABLE migrations (name TEXT)").await.unwrap();
    create_task(&replica.client("acme", "admin").await, "lobby").await;
}
