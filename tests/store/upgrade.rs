//! The upgrade from formats 1 and 2, by the built binary on the suite's database, while it is killed and crowded.

use std::{
    fs,
    process::{Output, Stdio},
    sync::Arc,
    time::Duration,
};

use futures::future::join_all;
use rand::{RngExt, SeedableRng, rngs::StdRng};
use serde_json::json;
use tokio::process::Command;

use super::{
    fixture::{FORMATS, assert_whole, fixture, yard_for},
    older::copy_to_postgres,
};
use crate::support::{SECRET, Server, TestDatabase, eventually, sample::create_task};

const FULL: &str = "format-2-full";
/// A command that opens the database, and changes no tenant.
const OPEN: &[&str] = &["export", "archive", "--tenant", "nobody"];
const COPY: &str = "taskyard.db.before-format-3";

/// A database of an older format, with SQL of the test's own.
struct Old {
    database: Arc<TestDatabase>,
    postgres: Option<tokio_postgres::Client>,
}

impl Old {
    /// The fixture, with `twins` more tenants like its own so that the upgrade takes many transactions.
    async fn new(format: &str, twins: usize) -> Self {
        let database = Arc::new(TestDatabase::new().await);
        let file = database.data_dir().join("taskyard.db");
        fs::copy(fixture(format, "taskyard.db"), &file).unwrap();
        let mut old = Self { database, postgres: None };
        for twin in 0..twins {
            for table in ["records", "fleet_tasks"] {
                old.execute(&format!(
                    "CREATE TEMP TABLE twin AS SELECT * FROM {table} WHERE tenant = 'acme';
                     UPDATE twin SET tenant = 'twin-{twin}'; INSERT INTO {table} SELECT * FROM twin"
                ))
                .await;
            }
        }
        if let Some(url) = old.database.url() {
            let (client, connection) = tokio_postgres::connect(&url, tokio_postgres::NoTls).await.unwrap();
            tokio::spawn(connection);
            copy_to_postgres(&file, &client).await.unwrap();
            fs::remove_file(file).unwrap();
            old.postgres = Some(client);
        }
        old
    }

    fn sqlite(&self) -> rusqlite::Connection {
        rusqlite::Connection::open(self.database.data_dir().join("taskyard.db")).unwrap()
    }

    async fn execute(&self, sql: &str) {
        match &self.postgres {
            Some(postgres) => postgres.batch_execute(sql).await.unwrap(),
            None => self.sqlite().execute_batch(sql).unwrap(),
        }
    }

    /// The one column of text of a query, unless that fails.
    async fn texts(&self, sql: &str) -> Option<Vec<String>> {
        match &self.postgres {
            Some(postgres) => Some(postgres.query(sql, &[]).await.ok()?.iter().map(|row| row.get(0)).collect()),
            None => self.sqlite().prepare(sql).ok()?.query_map([], |row| row.get(0)).ok()?.map(Result::ok).collect(),
        }
    }

    /// All that a tenant has stored, but the revocations, which a twin lacks.
    async fn rows(&self, tenant: &str) -> Vec<String> {
        let common = "key || ' ' || live || ' ' || COALESCE(expires_at, 0) || ' ' || body";
        let sql = format!(
            "SELECT kind || ' ' || {common} FROM records WHERE tenant = '{tenant}' AND kind <> 'revocation' UNION ALL
             SELECT COALESCE(measures, '') || ' ' || {common} FROM fleet_tasks WHERE tenant = '{tenant}'"
        );
        let mut rows = self.texts(&sql).await.unwrap();
        rows.sort();
        rows
    }

    /// How many records the upgrade has walked, while it is under way.
    async fn walked(&self) -> Option<u64> {
        self.texts("SELECT CAST(SUM(done) AS TEXT) FROM upgrades HAVING COUNT(*) > 0").await?.pop()?.parse().ok()
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::from(Server::binary());
        let settings =
            self.database.settings().into_iter().flat_map(|(key, value)| ["--set".into(), format!("{key}={value}")]);
        command.args(arguments).args(settings).env("TASKYARD_JWT_SECRET", SECRET).kill_on_drop(true);
        command
    }

    /// All that a command said, by whether it succeeded.
    async fn run(&self, arguments: &[&str]) -> Result<String, String> {
        let Output { status, stdout, stderr } = self.command(arguments).output().await.unwrap();
        let said = String::from_utf8([stdout, stderr].concat()).unwrap();
        if status.success() { Ok(said) } else { Err(said) }
    }

    /// Runs `work`, and takes back the outage that its processes note, since their clock is not the fixture's.
    async fn upgraded_by(&self, work: impl Future<Output = ()>) {
        let heartbeat = "SELECT 'UPDATE service SET beat_at = ' || beat_at || ', alive_until = ' || alive_until
            || ', outage_from = ' || outage_from || ', outage_until = ' || outage_until FROM service";
        let take_back = self.texts(heartbeat).await.unwrap().remove(0);
        work.await;
        self.execute(&take_back).await;
    }

    /// Each tenant is as one undisturbed upgrade leaves it, and gives the older release's replies.
    async fn assert_upgraded(&self, format: &str, twins: usize) {
        let undisturbed = Self::new(format, 0).await;
        undisturbed.run(OPEN).await.unwrap();
        let wanted = undisturbed.rows("acme").await;
        for tenant in (0..twins).map(|twin| format!("twin-{twin}")).chain(["acme".into()]) {
            let found = self.rows(&tenant).await;
            assert_eq!(found.iter().zip(&wanted).find(|(found, wanted)| found != wanted), None, "{format} {tenant}");
            assert_eq!(found.len(), wanted.len(), "{format} {tenant}");
        }
        let revoked = self.texts("SELECT tenant FROM records WHERE kind = 'revocation' AND tenant = 'acme'").await;
        assert_eq!(revoked.unwrap().len(), if format == FULL { 2 } else { 0 });
        let checked = self.run(&["check"]).await.unwrap();
        assert!(checked.contains("It is sound") && !checked.contains("next start"), "{checked}");
        assert_whole(&yard_for(format).database(self.database.clone()).start().await, format).await;
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn an_upgrade_that_is_killed_again_and_again_ends_as_one_that_is_not() {
    for (format, twins) in FORMATS.into_iter().zip([300, 150, 8]) {
        let (old, mut rng, mut interrupted) = (Old::new(format, twins).await, StdRng::seed_from_u64(25), 0);
        old.upgraded_by(async {
            // The first is killed before it can commit, and each other at some point after it has.
            for turn in 0..6 {
                let before = old.walked().await.unwrap_or(0);
                let mut child = old.command(OPEN).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
                let is_due = async || {
                    let has_moved = turn == 0 || old.walked().await.is_some_and(|now| now > before);
                    (has_moved || child.try_wait().unwrap().is_some()).then_some(())
                };
                eventually("progress", is_due).await;
                tokio::time::sleep(Duration::from_millis(rng.random_range(0..30))).await;
                child.kill().await.unwrap();
                interrupted += usize::from(old.walked().await.is_some());
            }
            old.run(OPEN).await.unwrap();
        })
        .await;

        assert!(interrupted > 0, "no kill of {format} came in the midst of its upgrade");
        old.assert_upgraded(format, twins).await;
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn processes_that_start_at_once_share_the_upgrade() {
    let old = Old::new(FULL, 4).await;

    old.upgraded_by(async {
        for outcome in join_all((0..4).map(|_| old.run(OPEN))).await {
            outcome.unwrap();
        }
    })
    .await;

    old.assert_upgraded(FULL, 4).await;
}

#[tokio::test]
async fn sqlite_is_copied_first_and_only_once_and_a_check_changes_nothing() {
    for format in FORMATS {
        let old = Old { database: Arc::new(TestDatabase::sqlite()), postgres: None };
        let (file, copy) = (old.database.data_dir().join("taskyard.db"), old.database.data_dir().join(COPY));
        fs::copy(fixture(format, "taskyard.db"), &file).unwrap();
        let before = old.rows("acme").await;
        assert!(old.run(&["check"]).await.unwrap().contains("The next start will upgrade it"), "{format}");
        assert!(!copy.exists());

        let said = old.run(OPEN).await.unwrap();

        assert!(said.contains(copy.to_str().unwrap()) && said.contains("The upgrade is done"), "{said}");
        assert!(!old.run(OPEN).await.unwrap().contains("pgrad"));
        fs::rename(copy, file).unwrap();
        assert_eq!(old.rows("acme").await, before);
        assert_eq!(old.walked().await, None);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_damaged_record_is_left_for_the_check_to_name_and_the_rest_is_upgraded() {
    let old = Old::new(FULL, 1).await;
    let schedule = "(SELECT MIN(key) FROM records WHERE kind = 'fleet_schedule_terms')";
    let spoil = "UPDATE records SET body = '[1]' WHERE tenant = 'twin-0' AND kind = 'fleet_schedule' AND key = ";
    old.execute(&format!("{spoil}{schedule}; INSERT INTO tenants VALUES ('twin-0', 1, 1, 0, NULL, 0)")).await;

    old.upgraded_by(async { assert!(old.run(OPEN).await.unwrap().contains("a damaged record is left as it is")) })
        .await;

    let complaint = old.run(&["check"]).await.unwrap_err();
    assert!(complaint.contains("1 of 3 tenants") && complaint.contains("the \"fleet_schedule\" record"), "{complaint}");
    let beside = format!("SELECT tenant FROM records WHERE kind = 'fleet_schedule_terms' AND key = {schedule}");
    assert_eq!(old.texts(&beside).await.unwrap(), ["twin-0"]);
    // The yard's timer would report the tenant that it cannot load.
    old.execute("DELETE FROM tenants WHERE id = 'twin-0'").await;
    assert_whole(&yard_for(FULL).database(old.database.clone()).start().await, FULL).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_cold_record_of_the_wrong_type_is_named_and_fails_only_the_calls_that_need_it() {
    let old = Old::new(FULL, 0).await;
    let yard = yard_for(FULL).database(old.database.clone()).start().await;
    let acme = yard.client("acme", "admin").await;
    let tomorrow = json!({"date": "2026-03-04"});
    acme.ok("task_generate_daily_tasks", tomorrow.clone()).await;
    let spoil = r#"UPDATE records SET body = replace(body, '"date":"2026-03-04"', '"date":[]')"#;
    old.execute(&format!("{spoil} WHERE kind = 'fleet_generated'")).await;

    let complaint = old.run(&["check"]).await.unwrap_err();
    assert!(
        complaint.contains("tenant \"acme\"") && complaint.contains("\"fleet_generated\" record \"2026-03-04/"),
        "{complaint}"
    );
    // Every commit now begins with a generation that needs the record.
    yard.service().heartbeat(Duration::from_hours(20)).await.unwrap();
    yard.clock().set(yard.now() + Duration::from_hours(20));
    assert!(acme.err("task_generate_daily_tasks", tomorrow).await.message.contains("taskyard check"));
    create_task(&acme, "attic").await;
    acme.ok(
        "split_tasks",
        json!({"updateMode": "append", "tasks": [{"name": "A", "description": "All of it, and well."}]}),
    )
    .await;
    assert_eq!(yard.request("GET", "/ready").send().await.status, 200);
}
