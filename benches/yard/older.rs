//! Moves a fixture of an older format to PostgreSQL, as that format's release would have stored it there.

use std::{fs, path::Path};

use anyhow::Result;
use rusqlite::types::ValueRef;
use serde_json::json;
use tokio_postgres::Client;

const ROWS_AT_ONCE: usize = 5000;

/// Gives an empty schema the tables and the rows of the SQLite `file`.
pub async fn copy_to_postgres(file: &Path, postgres: &Client) -> Result<()> {
    let sqlite = rusqlite::Connection::open(file)?;
    let version: usize = sqlite.query_row("SELECT MAX(version) FROM migrations", [], |row| row.get(0))?;
    let folder = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/crates/store/migrations/postgres"))?;
    let mut migrations = folder.map(|file| Ok(file?.path())).collect::<Result<Vec<_>>>()?;
    migrations.sort();
    for migration in &migrations[..version] {
        postgres.batch_execute(&fs::read_to_string(migration)?).await?;
    }
    // Format 1 knew only the plain name.
    let ledger = if version > 2 { "taskyard_migrations" } else { "migrations" };
    let begin = format!("CREATE TABLE {ledger} (version BIGINT PRIMARY KEY); DELETE FROM service");
    postgres.batch_execute(&begin).await?;

    let whole = ["tenants", "log", "records", "fleet_tasks"].map(|table| (table, format!("* FROM {table}")));
    for (table, source) in
        [(ledger, "* FROM migrations".into()), ("service", "1 AS id, * FROM service".into())].into_iter().chain(whole)
    {
        let mut select = sqlite.prepare(&format!("SELECT {source}"))?;
        let names: Vec<_> = select.column_names().map(String::from).collect();
        let mut rows = select.query_map([], |row| {
            let fields = names.iter().enumerate().map(|(column, name)| {
                let value = match row.get_ref(column)? {
                    ValueRef::Integer(number) => number.into(),
                    // As the store writes text there, which cannot hold NUL.
                    other => json!(
                        other.as_str_or_null()?.map(|it| it.replace('\u{1}', "\u{1}\u{2}").replace('\0', "\u{1}\u{1}"))
                    ),
                };
                Ok((name.clone(), value))
            });
            fields.collect::<rusqlite::Result<serde_json::Map<_, _>>>()
        })?;
        let insert =
            format!("INSERT INTO {table} SELECT * FROM json_populate_recordset(NULL::{table}, $1::text::json)");
        while let some @ [_, ..] = &*rows.by_ref().take(ROWS_AT_ONCE).collect::<rusqlite::Result<Vec<_>>>()? {
            postgres.execute(&insert, &[&serde_json::to_string(some)?]).await?;
        }
    }
    Ok(())
}
