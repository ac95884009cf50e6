//! Each tenant's head and its log of commits, and catching up from them.

use std::{
    borrow::Cow,
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use taskyard_core::{Changes, Replay, TenantId, Timestamp};

use super::{
    records,
    sql::{Connection, DbResult, Row, Sql, Table, Type, Verb, Writes},
    state::{Position, Snapshot},
};

/// The log keeps this many commits of each tenant, in a ring. A process further behind reloads. It is part of the
/// storage format.
const RING: i64 = 16_384;
/// A commit that touches more is logged without its keys, and others reload.
const MAX_LOGGED_KEYS: usize = 500_000;
/// A list of more keys than this is too large to keep for a whole turn of the ring, or to tell watchers of.
const MANY_KEYS: usize = 10_000;
const LONG_LIST_BYTES: usize = 512 * 1024;
const LONG_LISTS_KEPT_FOR: i64 = 32;
/// How many records a process that is catching up reads at a time.
const FETCH_BATCH: usize = 1000;

/// How much of the log to follow.
#[derive(Clone, Copy)]
pub(super) struct Reach {
    commits: i64,
    bytes: usize,
}

impl Reach {
    /// What a writer can do without its other tenants noticing: a thousand records or two.
    pub(crate) const NEAR: Self = Self { commits: 1024, bytes: 96 * 1024 };
    pub(crate) const FAR: Self = Self { commits: RING - 1, bytes: 64 * 1024 * 1024 };
}

pub(super) static TENANTS: Table = Table {
    name: "tenants",
    key: &[("id", Type::Text)],
    columns: &[
        ("version", Type::Int),
        ("stamp", Type::Int),
        ("committed_at", Type::Int),
        ("next_due_at", Type::Int),
        ("era", Type::Int),
        ("written", Type::Int),
        ("freed", Type::Int),
    ],
};

static LOG: Table = Table {
    name: "log",
    key: &[("tenant", Type::Text), ("slot", Type::Int)],
    columns: &[("version", Type::Int), ("stamp", Type::Int), ("changes", Type::Text)],
};

/// A tenant's row.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Head {
    pub position: Position,
    pub committed_at: Timestamp,
    pub next_due_at: Option<Timestamp>,
    /// See [`taskyard_runtime::events::Place`].
    pub era: u32,
    /// See [`crate::disk`].
    pub written: i64,
    pub freed: i64,
}

/// What one or more commits touched.
#[derive(Clone, Debug)]
pub enum Touched {
    /// The kinds and keys of the records that were written or deleted.
    Keys(Arc<[(Cow<'static, str>, String)]>),
    /// Anything may have changed.
    Everything,
}

impl Touched {
    pub fn includes(&self, kind: &str, key: &str) -> bool {
        self.any(|touched_kind, touched_key| touched_kind == kind && touched_key == key)
    }

    /// Whether a record that passes `test` may have changed.
    pub fn any(&self, mut test: impl FnMut(&str, &str) -> bool) -> bool {
        match self {
            Self::Keys(keys) => keys.iter().any(|(kind, key)| test(kind, key)),
            Self::Everything => true,
        }
    }
}

/// The heads that have been read. A tenant with no row is at the default.
#[derive(Default)]
pub(super) struct KnownHeads(HashMap<String, Head>);

impl KnownHeads {
    /// Takes in a row of [`TENANTS`].
    pub(crate) fn add(&mut self, row: &dyn Row) -> DbResult<()> {
        let position = Position { version: row.int(1)?, stamp: row.int(2)? };
        let head = Head {
            position,
            committed_at: row.time(3)?,
            next_due_at: row.maybe_time(4)?,
            era: row.int(5)? as u32,
            written: row.int(6)?,
            freed: row.int(7)?,
        };
        self.0.insert(row.text(0)?.into_owned(), head);
        Ok(())
    }

    pub(crate) fn of(&self, tenant: &TenantId) -> Head {
        self.0.get(tenant.as_str()).copied().unwrap_or_default()
    }
}

pub(super) fn tenant_keys<'a>(tenants: &[&'a TenantId]) -> Vec<Vec<Sql<'a>>> {
    tenants.iter().map(|&tenant| vec![tenant.into()]).collect()
}

pub(super) fn heads(db: &mut dyn Connection, tenants: &[&TenantId]) -> DbResult<KnownHeads> {
    let mut heads = KnownHeads::default();
    db.fetch(&TENANTS, &tenant_keys(tenants), &mut |row| heads.add(row))?;
    Ok(heads)
}

pub(super) fn head(db: &mut dyn Connection, tenant: &TenantId) -> DbResult<Head> {
    Ok(heads(db, &[tenant])?.of(tenant))
}

pub(super) fn push_head<'a>(writes: &mut Writes<'a>, tenant: &'a TenantId, head: Head) {
    let Head { position: Position { version, stamp }, committed_at, next_due_at, era, written, freed } = head;
    let row = vec![
        tenant.into(),
        version.into(),
        stamp.into(),
        committed_at.into(),
        next_due_at.into(),
        i64::from(era).into(),
        written.into(),
        freed.into(),
    ];
    writes.push(&TENANTS, Verb::Upsert, row);
}

/// Logs a commit as a list of `[kind, key, live]`, or with `None` as one that replaced everything.
pub(super) fn push_entry<'a>(
    writes: &mut Writes<'a>,
    tenant: &'a TenantId,
    Position { version, stamp }: Position,
    changes: Option<&Changes>,
) -> DbResult<()> {
    let listed = changes.filter(|changes| changes.len() <= MAX_LOGGED_KEYS).map(|changes| {
        let keys = changes.iter().map(|((kind, key), record)| (kind, key, record.as_ref().is_some_and(|r| r.live())));
        serde_json::to_string(&keys.collect::<Vec<_>>())
    });
    let row = vec![tenant.into(), (version % RING).into(), version.into(), stamp.into(), listed.transpose()?.into()];
    writes.push(&LOG, Verb::Upsert, row);
    Ok(())
}

/// Before a commit of many records is logged, drops the lists of the earlier ones that nobody should still need.
pub(super) fn make_room(db: &mut dyn Connection, tenant: &TenantId, version: i64, keys: usize) -> DbResult<()> {
    if keys > MANY_KEYS {
        let sql = "UPDATE log SET changes = NULL WHERE tenant = $1 AND version < $2
                   AND CAST(octet_length(changes) AS BIGINT) > $3";
        db.execute(sql, &[tenant.into(), (version - LONG_LISTS_KEPT_FOR).into(), LONG_LIST_BYTES.into()])?;
    }
    Ok(())
}

/// The tenant's state at `target`, which must be its head in the transaction that `db` has open. `None` if the log
/// does not lead there from `from`, within `reach`.
pub(super) fn follow(
    db: &mut dyn Connection,
    tenant: &TenantId,
    from: &Snapshot,
    target: Position,
    reach: Reach,
) -> DbResult<Option<(Snapshot, Touched)>> {
    let Some(changed) = changed_between(db, tenant, from.position, target, reach)? else { return Ok(None) };
    let mut snapshot = Snapshot { position: target, state: from.state.clone(), weights: from.weights.clone() };
    // What has gone goes first, or a renewal that a task has superseded would be laid over that task.
    for ((kind, key), _) in changed.iter().filter(|(_, live)| !**live) {
        snapshot.replay(Replay { kind, key, body: None })?;
    }
    let live: Vec<_> = changed.iter().filter(|(_, live)| **live).map(|((k, key), _)| (tenant, &**k, &**key)).collect();
    for batch in live.chunks(FETCH_BATCH) {
        for ((_, kind, key), row) in batch.iter().zip(records::fetch(db, batch)?) {
            snapshot.replay(Replay { kind, key, body: row.as_ref().filter(|row| row.live).map(|row| &*row.body) })?;
        }
    }
    let touched = match changed.len() {
        ..=MANY_KEYS => Touched::Keys(changed.into_keys().map(|(kind, key)| (kind.into(), key)).collect()),
        _ => Touched::Everything,
    };
    Ok(Some((snapshot, touched)))
}

/// The same from all of the tenant's live records.
pub(super) fn load(db: &mut dyn Connection, tenant: &TenantId, target: Position) -> DbResult<Snapshot> {
    let mut snapshot = Snapshot { position: target, ..Snapshot::default() };
    if target != Position::default() {
        db.be_patient()?;
        records::each_live(db, tenant, |row| snapshot.replay(row))?;
    }
    Ok(snapshot)
}

/// Whether each record that changed is live at the end.
fn changed_between(
    db: &mut dyn Connection,
    tenant: &TenantId,
    from: Position,
    to: Position,
    reach: Reach,
) -> DbResult<Option<BTreeMap<(String, String), bool>>> {
    if !(1..=reach.commits).contains(&(to.version - from.version)) {
        return Ok(None);
    }
    let slots: Vec<Vec<Sql>> = (from.version..=to.version).map(|v| vec![tenant.into(), (v % RING).into()]).collect();
    let (mut entries, mut bytes) = (HashMap::new(), 0);
    db.fetch(&LOG, &slots, &mut |row| {
        let version = row.int(2)?;
        // Of the first entry, only the stamp is needed.
        let listed = if version == from.version || bytes > reach.bytes { None } else { row.maybe_text(4)? };
        bytes += listed.as_deref().map_or(0, str::len);
        entries.insert(version, (row.int(3)?, listed.filter(|_| bytes <= reach.bytes).map(Cow::into_owned)));
        Ok(())
    })?;
    if from != Position::default() && entries.get(&from.version).map(|(stamp, _)| *stamp) != Some(from.stamp) {
        return Ok(None);
    }
    let mut changed = BTreeMap::new();
    for version in from.version + 1..=to.version {
        let Some((_, Some(listed))) = entries.get(&version) else { return Ok(None) };
        let keys: Vec<(String, String, bool)> = serde_json::from_str(listed)?;
        changed.extend(keys.into_iter().map(|(kind, key, live)| ((kind, key), live)));
    }
    Ok(Some(changed))
}

/// The tenants whose timers come first, with when.
pub(super) fn earliest_due(db: &mut dyn Connection, limit: usize) -> DbResult<Vec<(TenantId, Timestamp)>> {
    let sql = "SELECT id, next_due_at FROM tenants WHERE next_due_at IS NOT NULL ORDER BY next_due_at LIMIT $1";
    let rows = db.rows(sql, &[limit.into()], |row| Ok((row.text(0)?.parse().ok(), row.time(1)?)))?;
    Ok(rows.into_iter().filter_map(|(tenant, due)| Some((tenant?, due))).collect())
}

/// Up to `limit` tenants whose last commit is dated after `instant`.
pub(super) fn committed_after(db: &mut dyn Connection, instant: Timestamp, limit: usize) -> DbResult<Vec<TenantId>> {
    let sql = "SELECT id FROM tenants WHERE committed_at > $1 LIMIT $2";
    Ok(db
        .rows(sql, &[instant.into(), limit.into()], |row| Ok(row.text(0)?.parse().ok()))?
        .into_iter()
        .flatten()
        .collect())
}
