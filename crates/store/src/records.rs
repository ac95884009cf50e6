//! Records as rows: which table holds a kind, and the queries on any kind.

use std::{borrow::Cow, collections::HashMap};

use taskyard_core::{Changes, Gauge, Record, Replay, TenantId, Timestamp, effort};

use super::{
    fleet_table,
    sql::{Connection, DbError, DbResult, EachRow, Row, Sql, Table, Type, Verb, Writes},
    weigher::Bodies,
};

static TABLE: Table = Table {
    name: "records",
    key: &[("tenant", Type::Text), ("kind", Type::Text), ("key", Type::Text)],
    columns: &[("live", Type::Int), ("expires_at", Type::Int), ("body", Type::Text)],
};

/// A page of the stored records of one kind, in key order.
#[derive(Clone, Debug)]
pub struct Scan {
    pub prefix: String,
    /// The last key of the page before.
    pub after: Option<String>,
    pub limit: usize,
    pub descending: bool,
}

impl Scan {
    /// The first `limit` records whose keys start with `prefix`.
    pub fn prefix(prefix: impl Into<String>, limit: usize) -> Self {
        Self { prefix: prefix.into(), after: None, limit, descending: false }
    }

    pub(super) fn covers(&self, key: &str) -> bool {
        let onward = |after: &str| if self.descending { key < after } else { key > after };
        key.starts_with(&self.prefix) && self.after.as_deref().is_none_or(onward)
    }

    /// The least text above every text that starts with the prefix.
    fn ceiling(&self) -> Option<String> {
        let mut text = self.prefix.trim_end_matches(char::MAX).to_owned();
        let next = (text.pop()?..=char::MAX).nth(1)?;
        text.push(next);
        Some(text)
    }
}

/// The table of a record, and its primary key there.
pub(super) fn locate<'a>(tenant: &'a TenantId, kind: &'a str, key: &'a str) -> (&'static Table, Vec<Sql<'a>>) {
    if kind == fleet_table::KIND {
        (&fleet_table::TABLE, vec![tenant.into(), key.into()])
    } else {
        (&TABLE, vec![tenant.into(), kind.into(), key.into()])
    }
}

pub(super) fn push_changes<'a>(
    writes: &mut Writes<'a>,
    tenant: &'a TenantId,
    changes: &'a Changes,
    bodies: &'a Bodies,
) -> DbResult<()> {
    for ((kind, key), record) in changes {
        let (table, mut row) = locate(tenant, kind, key);
        let Some(record) = record else {
            writes.push(table, Verb::Delete, row);
            continue;
        };
        let expires_at = record.expiry().filter(|_| !record.live());
        let body = bodies.get(record).map_or_else(|| record.to_json().map(Sql::from), |body| Ok(body.into()))?;
        row.extend([record.live().into(), expires_at.into(), body]);
        if *kind == fleet_table::KIND {
            row.extend(fleet_table::columns(&**record)?);
        }
        writes.push(table, Verb::Upsert, row);
    }
    Ok(())
}

/// Writes a record that is at hand only as JSON.
pub(super) fn push_row<'a>(
    writes: &mut Writes<'a>,
    tenant: &'a TenantId,
    kind: &'a str,
    key: &'a str,
    StoredRow { live, expires_at, body }: &'a StoredRow,
) -> DbResult<()> {
    let (table, mut row) = locate(tenant, kind, key);
    row.extend([(*live).into(), (*expires_at).into(), (**body).into()]);
    if kind == fleet_table::KIND {
        row.extend(fleet_table::columns_from_json(body)?);
    }
    writes.push(table, Verb::Upsert, row);
    Ok(())
}

/// A record as it is stored.
#[derive(Clone, Debug)]
pub(super) struct StoredRow {
    pub live: bool,
    pub expires_at: Option<Timestamp>,
    pub body: String,
}

impl StoredRow {
    /// An expired record is missing, whether or not it has been purged.
    pub(crate) fn body_at(&self, now: Timestamp) -> Option<&str> {
        self.expires_at.is_none_or(|end| now < end).then_some(&self.body)
    }
}

/// The rows of those `(tenant, kind, key)` that exist, in the same order. One query for each table.
pub(super) fn fetch(db: &mut dyn Connection, wanted: &[(&TenantId, &str, &str)]) -> DbResult<Vec<Option<StoredRow>>> {
    let mut found = HashMap::new();
    for table in [&TABLE, &fleet_table::TABLE] {
        let located = wanted.iter().map(|(tenant, kind, key)| locate(tenant, kind, key));
        let keys: Vec<_> = located.filter(|(home, _)| home.name == table.name).map(|(_, key)| key).collect();
        let width = table.key.len();
        db.fetch(table, &keys, &mut |row| {
            let kind = if table.name == TABLE.name { row.text(1)? } else { fleet_table::KIND.into() };
            let name = [row.text(0)?.into_owned(), kind.into_owned(), row.text(width - 1)?.into_owned()];
            let body = row.text(width + 2)?.into_owned();
            found.insert(name, StoredRow { live: row.int(width)? == 1, expires_at: row.maybe_time(width + 1)?, body });
            Ok(())
        })?;
    }
    Ok(wanted
        .iter()
        .map(|(tenant, kind, key)| found.get(&[tenant.as_str(), kind, key].map(String::from)).cloned())
        .collect())
}

/// The records under `keys`, in the same order. Each row is read as it comes, so no second copy of them all is held.
pub(super) fn get_many<R: Record>(
    db: &mut dyn Connection,
    tenant: &TenantId,
    keys: &[impl AsRef<str>],
    now: Timestamp,
    gauge: &mut Gauge,
) -> DbResult<Vec<Option<R>>> {
    let mut places: HashMap<&str, Vec<usize>> = HashMap::new();
    keys.iter().enumerate().for_each(|(place, key)| places.entry(key.as_ref()).or_default().push(place));
    let mut wanted: Vec<_> = places.keys().copied().collect();
    // In key order, so that neighbours in the index are read together.
    wanted.sort_unstable();
    let wanted: Vec<_> = wanted.into_iter().map(|key| locate(tenant, R::KIND, key).1).collect();
    let (table, mut found) = (locate(tenant, R::KIND, "").0, Vec::from_iter(keys.iter().map(|_| None)));
    let width = table.key.len();
    db.fetch(table, &wanted, &mut |row| {
        if let Some(body) = body_at(table, row, now)? {
            for &place in places.get(&*row.text(width - 1)?).into_iter().flatten() {
                found[place] = Some(parse(&body, gauge)?);
            }
        }
        Ok(())
    })?;
    Ok(found)
}

/// The records whose keys are one of `stems`, then `/` and anything, in any order.
pub(super) fn get_under<R: Record>(
    db: &mut dyn Connection,
    tenant: &TenantId,
    stems: &[String],
    now: Timestamp,
    gauge: &mut Gauge,
) -> DbResult<Vec<R>> {
    let wanted: Vec<_> = stems.iter().map(|stem| locate(tenant, R::KIND, stem).1).collect();
    let (table, mut found) = (locate(tenant, R::KIND, "").0, Vec::new());
    db.fetch_under(table, &wanted, &mut |row| {
        if let Some(body) = body_at(table, row, now)? {
            found.push(parse(&body, gauge)?);
        }
        Ok(())
    })?;
    Ok(found)
}

/// [`StoredRow::body_at`], of a whole row as the database gives it.
fn body_at<'a>(table: &Table, row: &'a dyn Row, now: Timestamp) -> DbResult<Option<Cow<'a, str>>> {
    let width = table.key.len();
    row.maybe_time(width + 1)?.is_none_or(|end| now < end).then(|| row.text(width + 2)).transpose()
}

/// Reads a record, unless the gauge has no room for it.
pub(super) fn parse<R: Record>(body: &str, gauge: &mut Gauge) -> DbResult<R> {
    // A query, and the parsing of its JSON.
    effort::spend(100 + body.len() / 8);
    if gauge.hold(body) { Ok(serde_json::from_str(body)?) } else { Err(DbError::Away("no room for a reply".into())) }
}

/// Streams the keys and bodies of a page.
pub(super) fn scan(
    db: &mut dyn Connection,
    tenant: &TenantId,
    kind: &str,
    scan: &Scan,
    now: Timestamp,
    mut each: impl FnMut(&str, &str) -> DbResult<()>,
) -> DbResult<()> {
    scan_rows(db, tenant, kind, scan, now, &mut |row| each(&row.text(0)?, &row.text(1)?))
}

/// The same as rows of `key, body, live, expires_at`.
pub(super) fn scan_rows(
    db: &mut dyn Connection,
    tenant: &TenantId,
    kind: &str,
    scan: &Scan,
    now: Timestamp,
    each: EachRow,
) -> DbResult<()> {
    let mut params: Vec<Sql> = vec![tenant.into(), now.into(), scan.limit.into()];
    let mut conditions = String::new();
    let mut require = |test: &str, value: String| {
        params.push(value.into());
        conditions += &format!(" AND {test} ${}", params.len());
    };
    let (table, _) = locate(tenant, kind, "");
    if table.name == TABLE.name {
        require("kind =", kind.to_owned());
    }
    // One bound on each side, so that the index is entered at the right place.
    let (floor, ceiling) = match scan.after.clone() {
        Some(after) if scan.descending => (None, Some(scan.ceiling().map_or(after.clone(), |end| end.min(after)))),
        after => (after.filter(|after| *after >= scan.prefix), scan.ceiling()),
    };
    match floor {
        Some(after) => require("key >", after),
        None => require("key >=", scan.prefix.clone()),
    }
    if let Some(ceiling) = ceiling {
        require("key <", ceiling);
    }
    let sql = format!(
        "SELECT key, body, live, expires_at FROM {} WHERE tenant = $1 AND (expires_at IS NULL OR expires_at > $2){conditions}
         ORDER BY key {} LIMIT $3",
        table.name,
        if scan.descending { "DESC" } else { "ASC" },
    );
    db.query(&sql, &params, each)
}

/// Streams a tenant's live records.
pub(super) fn each_live(
    db: &mut dyn Connection,
    tenant: &TenantId,
    mut each: impl FnMut(Replay) -> serde_json::Result<()>,
) -> DbResult<()> {
    let tasks = format!("SELECT '{}', key, body FROM fleet_tasks WHERE {}", fleet_table::KIND, fleet_table::LIVE);
    let mut replay =
        |row: &dyn Row| Ok(each(Replay { kind: &row.text(0)?, key: &row.text(1)?, body: Some(&row.text(2)?) })?);
    db.query("SELECT kind, key, body FROM records WHERE tenant = $1 AND live = 1", &[tenant.into()], &mut replay)?;
    db.query(&tasks, &[tenant.into()], &mut replay)
}

/// Deletes up to `limit` expired records of any tenant, and says how many. None is live, so no memory holds one.
pub(super) fn purge(db: &mut dyn Connection, now: Timestamp, limit: usize) -> DbResult<u64> {
    db.execute(
        "DELETE FROM records WHERE expires_at <= $1
         AND (tenant, kind, key) IN (SELECT tenant, kind, key FROM records WHERE expires_at <= $1 LIMIT $2)",
        &[now.into(), limit.into()],
    )
}
