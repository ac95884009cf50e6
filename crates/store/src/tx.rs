//! What a command sees of its transaction.

use std::{
    any::Any,
    collections::{BTreeMap, HashMap},
    mem,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
};

use taskyard_core::{
    Author, Changes, Code, Draft, Emitted, Error, Event, Gauge, Journal, Outage, Record, RecordKey, Result, Stored,
    Stream, TenantId, Timestamp, effort,
};
use taskyard_fleet as fleet;
use taskyard_plans as plans;
use taskyard_runtime::{alerts, chores, jobs, webhooks};

use super::{
    records::{self, Scan, StoredRow},
    sql::{Connection, DbError, DbResult},
    state::State,
    weigher::Weigher,
};

/// The most [steps](effort) that one attempt may take: under a second, for which other tenants wait.
pub(crate) const WRITER_STEPS: u64 = 30_000_000;
const TOO_MUCH: &str =
    "This is more work than one call may do, and nothing was changed. Do it in several smaller calls.";

pub(super) type Hook = Box<dyn FnOnce() + Send>;

/// Writes the log line of an event that has been committed.
pub type LogEvent = fn(&TenantId, &Emitted);

/// The rules that run in every commit, around its commands. The service supplies them.
pub trait Upkeep: Send + 'static {
    /// Gives leases their grace, in a tenant's first commit after an outage.
    fn resume(&self, tx: &mut Tx, outage: Outage) -> Result<()>;

    /// Mends what was dated by a clock that has since been put back. `from` is the time of the tenant's last commit.
    fn rewind(&self, _tx: &mut Tx, _from: Timestamp) -> Result<()> {
        Ok(())
    }

    /// Does a bounded amount of what is due.
    fn tick(&self, tx: &mut Tx) -> Result<()>;

    /// Finishes the waiting jobs whose condition has come true.
    fn settle(&self, tx: &mut Tx) -> Result<()>;

    fn next_due(&self, state: &State, now: Timestamp) -> Option<Timestamp>;

    fn logger(&self) -> LogEvent;
}

/// One tenant's share of a batch, under that tenant's lock. It sees the commands before it in the batch.
pub struct Tx<'a> {
    db: &'a mut dyn Connection,
    tenant: &'a TenantId,
    now: Timestamp,
    pub(super) trusted: Timestamp,
    pub(super) state: State,
    /// The writes of the innermost attempt.
    pub(super) changes: Changes,
    /// Those of the attempts around it, outermost first.
    outer: Vec<Changes>,
    /// Rows that were read for the whole batch at once.
    pub(super) prefetched: HashMap<RecordKey, Option<StoredRow>>,
    pub(super) hooks: Vec<Hook>,
    pub(super) journal: Journal,
    pub(super) weigher: Weigher,
    /// What its attempts have taken.
    pub(super) steps: u64,
    log: LogEvent,
    /// A read that failed for more than damage, which ends the whole transaction.
    pub(super) broken: Option<DbError>,
}

impl<'a> Tx<'a> {
    pub(super) fn new(
        db: &'a mut dyn Connection,
        tenant: &'a TenantId,
        state: State,
        now: Timestamp,
        log: LogEvent,
    ) -> Self {
        let (changes, outer, prefetched, hooks, journal, weigher) = Default::default();
        Self {
            db,
            tenant,
            now,
            trusted: now,
            state,
            changes,
            outer,
            prefetched,
            hooks,
            journal,
            weigher,
            steps: 0,
            log,
            broken: None,
        }
    }

    /// The time of this commit. It is not before the tenant's last, unless the clock has been put back.
    pub fn now(&self) -> Timestamp {
        self.now
    }

    /// The time by which to delete for good. After a gap in service it stays behind [`Tx::now`] for a while, since the
    /// gap may be only a clock that is wrong.
    pub fn trusted_now(&self) -> Timestamp {
        self.trusted
    }

    pub fn tenant(&self) -> &'a TenantId {
        self.tenant
    }

    pub fn state(&self) -> &State {
        &self.state
    }

    pub fn fleet(&mut self) -> Draft<'_, fleet::State> {
        Draft::new(&mut self.state.fleet, &mut self.changes, self.now).with_journal(&mut self.journal)
    }

    pub fn plans(&mut self) -> Draft<'_, plans::State> {
        Draft::new(&mut self.state.plans, &mut self.changes, self.now).with_journal(&mut self.journal)
    }

    pub fn jobs(&mut self) -> Draft<'_, jobs::State> {
        Draft::new(&mut self.state.jobs, &mut self.changes, self.now).with_journal(&mut self.journal)
    }

    pub fn alerts(&mut self) -> Draft<'_, alerts::State> {
        Draft::new(&mut self.state.alerts, &mut self.changes, self.now).with_journal(&mut self.journal)
    }

    pub fn webhooks(&mut self) -> Draft<'_, webhooks::State> {
        Draft::new(&mut self.state.webhooks, &mut self.changes, self.now).with_journal(&mut self.journal)
    }

    pub fn chores(&mut self) -> Draft<'_, chores::State> {
        Draft::new(&mut self.state.chores, &mut self.changes, self.now).with_journal(&mut self.journal)
    }

    /// Emits an event that belongs to no part.
    pub fn emit(&mut self, stream: Stream, event: impl Event) {
        self.journal.events.push(Emitted { stream, by: self.journal.author.clone(), event: Arc::new(event) });
    }

    /// The events of this commit so far.
    pub fn emitted(&self) -> &[Emitted] {
        &self.journal.events
    }

    /// Those that no earlier call of this has given.
    pub fn unseen_events(&mut self) -> Vec<Emitted> {
        let seen = mem::replace(&mut self.journal.seen, self.journal.events.len());
        self.journal.events.get(seen..).unwrap_or_default().to_vec()
    }

    /// Says whose doing the rest of the present attempt is, for its events.
    pub fn act_as(&mut self, author: Author) {
        self.journal.author = author;
    }

    /// Writes a record that belongs to no part, and that memory never holds.
    pub fn put_cold<R: Record>(&mut self, record: R) {
        Draft::new(&mut (), &mut self.changes, self.now).put_cold(record);
    }

    /// The kinds and keys written so far in this commit. One may come twice.
    pub fn touched(&self) -> impl Iterator<Item = &RecordKey> {
        self.layers().flat_map(Changes::keys)
    }

    /// The record that this commit has written under a key, if it has.
    pub fn written<R: Record>(&self, key: &str) -> Option<Arc<R>> {
        let record: Arc<dyn Any + Send + Sync> = self.pending(&(R::KIND, key.to_owned()))?.clone()?;
        record.downcast().ok()
    }

    /// A record, live or not.
    pub fn get<R: Record>(&mut self, key: &str) -> Result<Option<R>> {
        Ok(self.get_many(&[key])?.pop().flatten())
    }

    /// The records under `keys`, live or not, in the same order. One query reads all that this commit does not know.
    pub fn get_many<R: Record>(&mut self, keys: &[impl AsRef<str>]) -> Result<Vec<Option<R>>> {
        let bodies = self.bodies(R::KIND, &Vec::from_iter(keys.iter().map(AsRef::as_ref)))?;
        bodies.into_iter().map(|body| body.as_deref().map(decode).transpose()).collect()
    }

    fn bodies(&mut self, kind: &'static str, keys: &[&str]) -> Result<Vec<Option<String>>> {
        let (now, mut found, mut unknown) = (self.now, Vec::with_capacity(keys.len()), Vec::new());
        for (place, &key) in keys.iter().enumerate() {
            let name = (kind, key.to_owned());
            found.push(match (self.pending(&name), self.prefetched.get(&name)) {
                (Some(written), _) => written.as_deref().map(encode).transpose()?,
                (None, Some(row)) => row.as_ref().and_then(|row| row.body_at(now)).map(str::to_owned),
                (None, None) => {
                    unknown.push(place);
                    None
                }
            });
        }
        if !unknown.is_empty() {
            let wanted = Vec::from_iter(unknown.iter().map(|&place| (self.tenant, kind, keys[place])));
            for (place, row) in unknown.into_iter().zip(self.query(|db, _| records::fetch(db, &wanted))?) {
                found[place] = row.filter(|row| row.body_at(now).is_some()).map(|row| row.body);
                effort::spend(found[place].as_ref().map_or(0, |body| 100 + body.len() / 8));
            }
        }
        Ok(found)
    }

    /// A page of records, live or not.
    pub fn scan<R: Record>(&mut self, scan: Scan) -> Result<Vec<R>> {
        self.page_of_bodies(R::KIND, scan)?.iter().map(|body| decode(body)).collect()
    }

    fn page_of_bodies(&mut self, kind: &'static str, scan: Scan) -> Result<Vec<String>> {
        let under_prefix = self.layers().flat_map(|layer| {
            let onward = layer.range((kind, scan.prefix.clone())..);
            onward.take_while(|((of, key), _)| *of == kind && key.starts_with(&scan.prefix))
        });
        let in_range = under_prefix.filter(|((_, key), _)| scan.covers(key));
        let written: BTreeMap<_, _> = in_range.map(|((_, key), record)| (key.clone(), record.clone())).collect();
        // Enough stored rows to fill the page even if this commit has deleted some of them.
        let wider = Scan { limit: scan.limit.saturating_add(written.len()), ..scan.clone() };
        let (now, mut bodies) = (self.now, BTreeMap::new());
        self.query(|db, tenant| {
            records::scan(db, tenant, kind, &wider, now, |key, body| {
                bodies.insert(key.to_owned(), body.to_owned());
                Ok(())
            })
        })?;
        for (key, record) in written {
            match record {
                Some(record) => bodies.insert(key, encode(&*record)?),
                None => bodies.remove(&key),
            };
        }
        let mut bodies: Vec<_> = bodies.into_values().collect();
        if scan.descending {
            bodies.reverse();
        }
        bodies.truncate(scan.limit);
        Ok(bodies)
    }

    /// Runs `work`, and undoes all that it did if it fails, panics or passes [`WRITER_STEPS`].
    pub fn attempt<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let (mut work, mut value) = (Some(work), None);
        self.run(&mut |tx| work.take().map_or(Ok(()), |work| work(tx).map(|made| value = Some(made))))?;
        Ok(value.expect("the work has succeeded"))
    }

    /// It is not generic, so that it is compiled once and not for each use.
    fn run(&mut self, work: &mut dyn FnMut(&mut Self) -> Result<()>) -> Result<()> {
        let (state, hooks) = (self.state.clone(), self.hooks.len());
        let (author, events) = (self.journal.author.clone(), self.journal.events.len());
        self.outer.push(mem::take(&mut self.changes));
        let budgeted = || effort::within(Box::new(|spent| spent.steps <= WRITER_STEPS), || work(self));
        let result = match catch_unwind(AssertUnwindSafe(budgeted)) {
            Ok((result, spent)) => {
                self.steps += spent.steps;
                result.unwrap_or_else(|| Err(Error::new(Code::LimitExceeded, TOO_MUCH)))
            }
            Err(_) => Err(Error::internal("a command panicked")),
        };
        let written = mem::replace(&mut self.changes, self.outer.pop().unwrap_or_default());
        if result.is_ok() {
            self.changes.extend(written);
        } else {
            self.state = state;
            self.hooks.truncate(hooks);
            self.journal.events.truncate(events);
        }
        self.journal.author = author;
        if self.outer.is_empty() && self.journal.events.len() > events {
            let (log, tenant, emitted) = (self.log, self.tenant.clone(), self.journal.events[events..].to_vec());
            self.after_commit(move || emitted.iter().for_each(|it| log(&tenant, it)));
        }
        result
    }

    /// Refuses if the tenant takes all the memory or the disk that it may. A command need not ask, since what it
    /// writes is weighed.
    pub fn require_room(&self) -> Result<()> {
        self.weigher.require_room()
    }

    /// Refuses unless memory has room for `count` more records like this one, for a call that writes them in steps.
    pub fn require_room_for(&self, count: usize, like: &impl Record) -> Result<()> {
        self.weigher.require_room_for(count, like)
    }

    /// Runs `hook` once this is on disk, and never if it is undone: for log lines and metrics.
    pub fn after_commit(&mut self, hook: impl FnOnce() + Send + 'static) {
        self.hooks.push(Box::new(hook));
    }

    /// Lets this command write a little, however full its tenant or the disk is.
    pub fn use_reserve(&mut self) {
        self.weigher.disk = Default::default();
    }

    /// Lifts the limits on this attempt's steps and on the database's time, for work that is as large as a tenant and that
    /// no tenant can ask for.
    pub fn be_patient(&mut self) -> Result<()> {
        effort::lift();
        self.query(|db, _| db.be_patient())
    }

    /// Queries what was stored before this batch.
    pub(super) fn query<T>(&mut self, read: impl FnOnce(&mut dyn Connection, &TenantId) -> DbResult<T>) -> Result<T> {
        let result = self.broken.clone().map_or_else(|| read(self.db, self.tenant), Err);
        if let Err(error) = &result
            && !error.is_damage()
        {
            self.broken = Some(error.clone());
        }
        Ok(result?)
    }

    fn layers(&self) -> impl DoubleEndedIterator<Item = &Changes> {
        self.outer.iter().chain([&self.changes])
    }

    fn pending(&self, name: &RecordKey) -> Option<&Option<Arc<dyn Stored>>> {
        self.layers().rev().find_map(|layer| layer.get(name))
    }
}

fn encode(record: &dyn Stored) -> Result<String> {
    record.to_json().map_err(Error::internal)
}

fn decode<R: Record>(body: &str) -> Result<R> {
    Ok(records::parse(body, &mut Gauge::default())?)
}
