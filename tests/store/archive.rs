//! `export archive`, `import archive` and `delete-tenant`, on the built binary.

use std::{fs, sync::Arc};

use crate::support::{
    Server, TestDatabase,
    sample::{create_task, pending_ids, populate, survey, task_count},
};

async fn export(server: &Server, tenant: &str) -> String {
    server.run(&["export", "archive", "--tenant", tenant]).await
}

/// The command's report, or its complaint.
async fn import(server: &Server, tenant: &str, archive: impl AsRef<[u8]>, flags: &[&str]) -> Result<String, String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, archive).unwrap();
    let mut command = tokio::process::Command::from(server.command());
    let output =
        command.args(["import", "archive", "--tenant", tenant]).args(flags).arg(file.path()).output().await.unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    if output.status.success() { Ok(text(output.stdout)) } else { Err(text(output.stderr)) }
}

async fn sqlite_with_data() -> Server {
    let server = Server::on(Arc::new(TestDatabase::sqlite()), &[]).await;
    populate(&server.client("acme", "admin").await).await;
    create_task(&server.client("zenith", "admin").await, "zenith's own zone").await;
    server
}

/// The target is PostgreSQL when the suite runs on it.
#[tokio::test]
async fn an_archive_moves_a_tenant_from_sqlite_and_exports_the_same_again() {
    let (source, target) = (sqlite_with_data().await, Server::start().await);
    let archive = export(&source, "acme").await;
    let records = archive.lines().count() - 2;
    let moved = target.client("acme", "admin").await;
    assert!(!archive.contains("zenith"));

    let dry_run = import(&target, "acme", &archive, &["--dry-run"]).await;
    assert_eq!(dry_run.unwrap(), format!("Would add {records} records; 0 were there already.\n"));
    assert_eq!(task_count(&moved).await, 0);
    import(&target, "acme", &archive, &[]).await.unwrap();
    let again = import(&target, "acme", &archive, &[]).await;

    assert_eq!(again.unwrap(), format!("Added 0 records; {records} were there already.\n"));
    assert_eq!(survey(&moved).await, survey(&source.client("acme", "admin").await).await);
    assert_eq!(export(&target, "acme").await, archive);
}

#[tokio::test]
async fn an_archive_survives_a_windows_shell() {
    let server = sqlite_with_data().await;
    let archive = export(&server, "acme").await;
    let windows = format!("\u{feff}{}\r\n", archive.replace('\n', "\r\n"));
    let utf16: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();

    for (tenant, bytes) in [("bom", windows.into_bytes()), ("utf16", utf16)] {
        import(&server, tenant, bytes, &[]).await.unwrap();
        assert_eq!(export(&server, tenant).await, archive);
    }
}

#[tokio::test]
async fn a_damaged_archive_is_refused_and_nothing_is_imported() {
    let (source, target) = (sqlite_with_data().await, Server::start().await);
    let archive = export(&source, "acme").await;
    let first = |lines| archive.split_inclusive('\n').take(lines).collect::<String>();
    let damaged = [
        (first(5), "cut short after line 5"),
        (first(archive.lines().count() - 1), "cut short"),
        (first(3) + "{\"kind\": \"fleet", "line 4 is not a record"),
        (archive.replace("Lobby", "Hobby"), "checksum"),
        (archive.repeat(2), "after the archive's end"),
        (archive.replacen("\"version\":2", "\"version\":3", 1), "newer taskyard"),
        ("{\"tasks\": []}".into(), "not an archive's header"),
    ];

    for (text, cause) in damaged {
        let complaint = import(&target, "acme", text, &[]).await.unwrap_err();
        assert!(complaint.contains(cause) && complaint.contains("nothing was imported"), "{complaint}");
    }
    assert_eq!(export(&target, "acme").await.lines().count(), 2);
}

#[tokio::test]
async fn an_archive_is_not_merged_into_other_data() {
    let server = sqlite_with_data().await;
    let before = export(&server, "zenith").await;

    let complaint = import(&server, "zenith", export(&server, "acme").await, &[]).await.unwrap_err();

    assert!(complaint.contains("holds other data"), "{complaint}");
    assert_eq!(export(&server, "zenith").await, before);
}

#[tokio::test]
async fn deleting_a_tenant_empties_it_for_a_running_service_and_spares_the_rest() {
    let server = Server::start().await;
    let (acme, zenith) = (server.client("acme", "admin").await, server.client("zenith", "admin").await);
    let empty = survey(&acme).await;
    populate(&acme).await;
    let kept = create_task(&zenith, "lobby").await;

    let unconfirmed = server.command().args(["delete-tenant", "--tenant", "acme"]).output().unwrap();
    assert!(!unconfirmed.status.success() && task_count(&acme).await > 0);
    server.run(&["delete-tenant", "--tenant", "acme", "--yes"]).await;

    assert_eq!(survey(&acme).await, empty);
    assert_eq!(export(&server, "acme").await.lines().count(), 2);
    assert_eq!(pending_ids(&zenith).await, [kept]);
}
