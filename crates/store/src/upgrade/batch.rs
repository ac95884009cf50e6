//! What a step sees of its tenant: records as JSON, whatever their shape.

use std::collections::BTreeMap;

use serde::{Serialize, de::DeserializeOwned};
use taskyard_core::{Record, TenantId, Timestamp};

use crate::{
    records::{self, Scan, StoredRow},
    sql::{Connection, DbResult, Verb, Writes},
};

/// A record as it is stored.
#[derive(Clone)]
pub(super) struct Row {
    pub key: String,
    pub live: bool,
    pub expires_at: Option<Timestamp>,
    pub body: String,
}

impl Row {
    pub(crate) fn read<T: DeserializeOwned>(&self) -> DbResult<T> {
        Ok(serde_json::from_str(&self.body)?)
    }

    fn of(key: &str, StoredRow { live, expires_at, body }: StoredRow) -> Self {
        Self { key: key.to_owned(), live, expires_at, body }
    }
}

/// A read sees the writes before it. Each costs a round trip, so a step reads what all of its rows need at once.
pub(super) struct Batch<'a> {
    pub db: &'a mut dyn Connection,
    pub tenant: &'a TenantId,
    unsent: BTreeMap<(&'static str, String), Option<StoredRow>>,
}

impl<'a> Batch<'a> {
    pub(crate) fn new(db: &'a mut dyn Connection, tenant: &'a TenantId) -> Self {
        Self { db, tenant, unsent: BTreeMap::new() }
    }

    /// The records under `keys`, in the same order.
    pub(crate) fn get_many(&mut self, kind: &str, keys: &[impl AsRef<str>]) -> DbResult<Vec<Option<Row>>> {
        self.send()?;
        let wanted: Vec<_> = keys.iter().map(|key| (self.tenant, kind, key.as_ref())).collect();
        let found = records::fetch(self.db, &wanted)?.into_iter().zip(keys);
        Ok(found.map(|(row, key)| row.map(|row| Row::of(key.as_ref(), row))).collect())
    }

    /// A page of records. It ends early once it holds `bytes`.
    pub(crate) fn scan(&mut self, kind: &str, scan: &Scan, bytes: usize) -> DbResult<Vec<Row>> {
        self.send()?;
        let (mut rows, mut held) = (Vec::new(), 0);
        records::scan_rows(self.db, self.tenant, kind, scan, Timestamp::from_millis(0), &mut |row| {
            if held < bytes {
                let (key, body) = (row.text(0)?.into_owned(), row.text(1)?.into_owned());
                held += body.len();
                rows.push(Row { key, body, live: row.int(2)? == 1, expires_at: row.maybe_time(3)? });
            }
            Ok(())
        })?;
        Ok(rows)
    }

    /// Gives a row another body, if that differs. A fleet task's must be of format 3, since its indexes come from it.
    pub(crate) fn replace(&mut self, kind: &'static str, row: Row, body: &impl Serialize) -> DbResult<()> {
        let body = serde_json::to_string(body)?;
        if body != row.body {
            self.unsent.insert((kind, row.key), Some(StoredRow { live: row.live, expires_at: row.expires_at, body }));
        }
        Ok(())
    }

    pub(crate) fn put<R: Record>(&mut self, record: &R) -> DbResult<()> {
        let (live, body) = (record.is_live(), serde_json::to_string(record)?);
        let row = StoredRow { live, expires_at: record.expires_at().filter(|_| !live), body };
        self.unsent.insert((R::KIND, record.key()), Some(row));
        Ok(())
    }

    pub(crate) fn delete(&mut self, kind: &'static str, key: String) {
        self.unsent.insert((kind, key), None);
    }

    pub(crate) fn send(&mut self) -> DbResult<()> {
        let (unsent, mut writes) = (std::mem::take(&mut self.unsent), Writes::default());
        for ((kind, key), row) in &unsent {
            match row {
                Some(row) => records::push_row(&mut writes, self.tenant, kind, key, row)?,
                None => {
                    let (table, key) = records::locate(self.tenant, kind, key);
                    writes.push(table, Verb::Delete, key);
                }
            }
        }
        if unsent.is_empty() { Ok(()) } else { self.db.write(&writes) }
    }
}
