//! A SQLite file that is no longer what was written.

use std::{
    fs,
    os::unix::fs::FileExt,
    path::{Path, PathBuf},
    sync::Arc,
};

use serde_json::json;

use crate::support::{
    Ran, Server, TestDatabase, assert_says,
    sample::{create_task, pending_ids, populate},
};

/// What a command said, by whether it succeeded.
fn run(folder: &Path, arguments: &[&str]) -> Result<String, String> {
    Ran::of(Server::binary().args(arguments).arg("--data-dir").arg(folder), "").said()
}

const OPEN: &[&str] = &["export", "archive", "--tenant", "acme"];

/// A stopped service, with all of its data in the file.
async fn stopped() -> (Server, PathBuf) {
    let mut server = Server::on(Arc::new(TestDatabase::sqlite()), &[]).await;
    populate(&server.client("acme", "admin").await).await;
    create_task(&server.client("zenith", "admin").await, "lobby").await;
    server.terminate().await;
    let file = server.database().data_dir().join("taskyard.db");
    rusqlite::Connection::open(&file).unwrap().execute_batch("PRAGMA wal_checkpoint(TRUNCATE)").unwrap();
    (server, file)
}

async fn assert_alarm(server: &Server) {
    let ready = server.request("GET", "/ready").send().await;
    assert_eq!(ready.status, 503);
    assert!(ready.json().await["reason"].as_str().unwrap().contains("taskyard check"));
    server.logged(|line| line["cause"].as_str().is_some_and(|cause| cause.contains("restore the latest backup"))).await;
}

#[test]
fn a_secret_made_before_the_database_is_no_damage_and_an_emptied_database_is() {
    let folder = tempfile::tempdir().unwrap();
    let (folder, file) = (folder.path(), folder.path().join("taskyard.db"));
    assert!(run(folder, &["check"]).unwrap().contains("does not exist yet"));
    assert_eq!(fs::read_dir(folder).unwrap().count(), 0, "a check makes nothing");
    run(folder, &["token", "--tenant", "acme"]).unwrap();
    run(folder, &["check"]).unwrap();
    run(folder, OPEN).unwrap();

    fs::write(&file, "").unwrap();

    let copy = folder.join("copy.db");
    for command in [&["serve", "--listen", "127.0.0.1:0"], OPEN, &["check"], &["backup", copy.to_str().unwrap()]] {
        let complaint = run(folder, command).unwrap_err();
        assert!(complaint.contains("is empty") && complaint.contains("restore the latest backup"), "{complaint}");
    }
}

#[test]
fn a_folder_that_has_served_does_not_start_without_its_database_until_the_advice_is_followed() {
    let folder = tempfile::tempdir().unwrap();
    let (folder, file) = (folder.path(), folder.path().join("taskyard.db"));
    run(folder, OPEN).unwrap();

    for ending in ["db", "db-wal", "db-shm"] {
        let _ = fs::remove_file(file.with_extension(ending));
    }

    for command in [&["serve", "--listen", "127.0.0.1:0"], OPEN, &["check"]] {
        let advice = ["has served", "restore the latest backup", "taskyard.db.served", "jwt-secret"];
        assert_says(&run(folder, command).unwrap_err(), &advice);
    }
    assert!(!file.exists());
    fs::remove_file(folder.join("taskyard.db.served")).unwrap();
    run(folder, OPEN).unwrap();
}

#[test]
fn a_wal_whose_database_is_gone_is_kept() {
    let folder = tempfile::tempdir().unwrap();
    let wal = folder.path().join("taskyard.db-wal");
    fs::write(&wal, "the last commits").unwrap();

    assert!(run(folder.path(), OPEN).unwrap_err().contains("is missing"));
    assert_eq!(fs::read_to_string(wal).unwrap(), "the last commits");
}

#[test]
fn an_empty_file_that_was_made_for_us_is_filled() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("mine.db");
    fs::write(&file, "").unwrap();

    run(folder.path(), &[OPEN, &["--database-url", &format!("sqlite://{}", file.display())]].concat()).unwrap();
}

#[tokio::test]
async fn a_zeroed_page_is_announced_to_callers_probes_and_the_check_until_a_backup_is_restored() {
    let (mut server, file) = stopped().await;
    let (folder, backup) = (file.parent().unwrap(), file.with_file_name("backup.db"));
    assert!(run(folder, &["check"]).unwrap().contains("It is sound: 2 tenants"));
    run(folder, &["backup", backup.to_str().unwrap()]).unwrap();
    let root =
        "SELECT (rootpage - 1) * page_size, page_size FROM sqlite_schema, pragma_page_size WHERE name = 'fleet_tasks'";
    let place = rusqlite::Connection::open(&file).unwrap().query_row(root, [], |row| Ok((row.get(0)?, row.get(1)?)));
    let (offset, size): (u64, usize) = place.unwrap();
    fs::File::options().write(true).open(&file).unwrap().write_all_at(&vec![0; size], offset).unwrap();

    let complaint = run(folder, &["check"]).unwrap_err();
    assert!(complaint.contains("tenant \"acme\"") && complaint.contains("restore the latest backup"), "{complaint}");
    server.restart().await;
    assert_alarm(&server).await;
    let zenith = server.client("zenith", "admin").await;
    assert!(zenith.err("task_get_pending_tasks", json!({})).await.message.contains("damaged"));

    server.kill();
    for ending in ["db-wal", "db-shm"] {
        let _ = fs::remove_file(file.with_extension(ending));
    }
    fs::rename(backup, &file).unwrap();
    server.restart().await;
    assert_eq!(server.request("GET", "/ready").send().await.status, 200);
    assert_eq!(pending_ids(&zenith).await.len(), 1);
}

#[tokio::test]
async fn a_record_that_only_reading_shows_to_be_damaged_raises_the_alarm_and_spares_other_tenants() {
    let (mut server, file) = stopped().await;
    let spoil = "UPDATE fleet_tasks SET body = substr(body, 1, 40) WHERE tenant = 'acme'";
    rusqlite::Connection::open(&file).unwrap().execute(spoil, []).unwrap();

    let complaint = run(file.parent().unwrap(), &["check"]).unwrap_err();
    assert!(complaint.contains("1 of 2 tenants") && complaint.contains("tenant \"acme\""), "{complaint}");
    server.restart().await;
    let acme = server.client("acme", "admin").await;
    assert!(acme.err("task_get_pending_tasks", json!({})).await.message.contains("damaged"));
    assert_alarm(&server).await;
    create_task(&server.client("zenith", "admin").await, "lobby").await;
    server.run(&["export", "archive", "--tenant", "zenith"]).await;
}

#[tokio::test]
async fn a_file_that_goes_from_under_a_running_service_raises_the_alarm() {
    let server = Server::on(Arc::new(TestDatabase::sqlite()), &[]).await;
    create_task(&server.client("acme", "admin").await, "lobby").await;

    fs::remove_file(server.database().data_dir().join("taskyard.db")).unwrap();

    assert_alarm(&server).await;
}

#[test]
fn the_check_fails_on_settings_that_would_stop_the_start() {
    let folder = tempfile::tempdir().unwrap();
    assert!(run(folder.path(), &["check", "--set", "timezone=Mars"]).unwrap_err().contains("not a time zone"));
    fs::write(folder.path().join("jwt-secret"), "cut").unwrap();
    assert!(run(folder.path(), &["check"]).unwrap_err().contains("fewer than 32 bytes"));
}
