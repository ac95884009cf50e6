//! The event log as records: writing a commit's events, and reading several streams as one.

use taskyard_core::{Record, Result, Stream, TenantId, Timestamp};
use taskyard_fleet as fleet;
use taskyard_runtime::{
    events,
    events::{Chunk, EventView, Filter, Place},
};

use super::{
    Scan, Store, Tx, records,
    ring::{self, Head},
    sql::{Connection, DbError, DbResult},
};
use crate::Retention;

/// The most chunks of one stream that a reader thread goes through at a time.
const STRETCH: usize = 1000;
/// Chunks are fetched few at first, and then ever more at once.
const FIRST_FETCH: usize = 4;
const LARGEST_FETCH: usize = 128;

impl Tx<'_> {
    /// Adds the events of the commit that makes `head` to its writes.
    pub(super) fn store_events(&mut self, head: Head, retention: Retention) -> DbResult<()> {
        let Some(kept) = retention.events else { return Ok(()) };
        let commit =
            Place { version: head.position.version.unsigned_abs(), ..Place::before(head.era, head.committed_at) };
        events::chunks(&self.journal.events, commit, kept)?.into_iter().for_each(|chunk| self.put_cold(chunk));
        Ok(())
    }
}

#[derive(Clone)]
pub struct Reading {
    pub streams: Vec<Stream>,
    pub filter: Filter,
    pub after: Place,
    /// It may stop once it has found more events than this, or more bytes.
    pub most_events: usize,
    pub most_bytes: usize,
}

/// All the wanted events from `after` through `reached`, in order.
pub struct Stretch {
    pub events: Vec<EventView>,
    pub reached: Place,
    /// Whether the streams hold nothing after `reached`.
    pub at_end: bool,
    /// The tenant's present era.
    pub era: u32,
}

impl Store {
    pub async fn read_events(&self, id: &TenantId, reading: Reading, now: Timestamp) -> Result<Stretch> {
        // One snapshot, or an event could land in a stream that has been read, before one that is yet to be.
        self.query(id, move |db, tenant| db.in_snapshot(|db| Reader { db, tenant, now, reading: &reading }.merged()))
            .await
    }
}

struct Reader<'a> {
    db: &'a mut dyn Connection,
    tenant: &'a TenantId,
    now: Timestamp,
    reading: &'a Reading,
}

impl Reader<'_> {
    fn merged(&mut self) -> DbResult<Stretch> {
        let (mut events, mut stops) = (Vec::new(), Vec::new());
        for stream in &self.reading.streams {
            stops.extend(self.read(stream, &mut events)?);
            // So that many streams take no more memory than a few.
            if events.len() > 4 * self.reading.most_events {
                events.sort_by_key(|event| event.place);
                events.truncate(self.reading.most_events + 1);
                stops.extend(events.last().map(|last| last.place));
            }
        }
        let reached = match stops.iter().min() {
            Some(stop) => *stop,
            None => self.latest()?,
        };
        events.retain(|event| event.place <= reached);
        events.sort_by_key(|event| event.place);
        Ok(Stretch { events, reached, at_end: stops.is_empty(), era: ring::head(self.db, self.tenant)?.era })
    }

    /// Adds a stream's wanted events to `found`, and says where it stopped if that was before the end.
    fn read(&mut self, stream: &Stream, found: &mut Vec<EventView>) -> DbResult<Option<Place>> {
        let Reading { filter, after, most_events, most_bytes, .. } = self.reading;
        let times = if *stream == Stream::Fleet { self.times_of_task()? } else { None };
        let next_wanted = |at: Timestamp| match &times {
            Some(times) => times.iter().copied().filter(|time| *time >= at.max(filter.since)).min(),
            None => Some(at.max(filter.since)),
        };
        let (mut from, mut limit, mut seen, earlier, mut bytes) = (*after, FIRST_FETCH, 0, found.len(), 0);
        loop {
            let chunks = self
                .chunks(Scan { after: Some(stream.prefix() + &from.key()), ..Scan::prefix(stream.prefix(), limit) })?;
            for (place, body) in chunks.iter().filter(|(place, _)| place.at >= filter.since) {
                for event in serde_json::from_str::<Chunk>(body)?.into_views(stream, *place) {
                    let event = event?;
                    if event.place > *after && filter.admits(&event) {
                        bytes += event.bytes;
                        found.push(event);
                    }
                }
                seen += 1;
                if found.len() - earlier > *most_events || bytes > *most_bytes || seen >= STRETCH {
                    return Ok(Some(*place));
                }
            }
            let Some((last, _)) = chunks.get(limit - 1) else { return Ok(None) };
            // Within an era time only rises, so what is too early can be leapt over.
            (from, limit) = match next_wanted(last.at) {
                Some(at) if at == last.at => (*last, LARGEST_FETCH.min(4 * limit)),
                Some(at) => (Place::before(last.era, at), FIRST_FETCH),
                None => (Place::before(last.era.saturating_add(1), Timestamp::default()), FIRST_FETCH),
            };
        }
    }

    /// When the events of the fleet task that is asked for happened, if its history can tell.
    fn times_of_task(&mut self) -> DbResult<Option<Vec<Timestamp>>> {
        let Some(id) = &self.reading.filter.task_id else { return Ok(None) };
        let row = records::fetch(self.db, &[(self.tenant, fleet::Task::KIND, id)])?.pop().flatten();
        let task: Option<fleet::Task> = row.map(|row| serde_json::from_str(&row.body)).transpose()?;
        Ok(task.and_then(|task| task.times_of_events()))
    }

    /// The place of the streams' last event, or where the reader stood if that is later.
    fn latest(&mut self) -> DbResult<Place> {
        let mut latest = self.reading.after;
        for stream in &self.reading.streams {
            let last = self.chunks(Scan { descending: true, ..Scan::prefix(stream.prefix(), 1) })?.pop();
            latest = last.map_or(latest, |(place, _)| latest.max(place));
        }
        Ok(latest)
    }

    fn chunks(&mut self, scan: Scan) -> DbResult<Vec<(Place, String)>> {
        let mut chunks = Vec::new();
        records::scan(self.db, self.tenant, Chunk::KIND, &scan, self.now, |key, body| {
            let place = Place::in_key(key).ok_or_else(|| DbError::Fault("an event's key is damaged".into()))?;
            chunks.push((place, body.to_owned()));
            Ok(())
        })?;
        Ok(chunks)
    }
}
