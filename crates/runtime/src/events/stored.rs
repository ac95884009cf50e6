//! Events as they are stored, and as readers see them.

use std::{borrow::Cow, collections::BTreeMap, time::Duration};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, value::RawValue};
use taskyard_core::{Emitted, ProjectId, Record, Stream, Timestamp};

use super::{Place, cursor::GRACE};

/// A chunk ends at either, so that a page of events never reads much more than it gives.
const CHUNK_EVENTS: usize = 64;
const CHUNK_BYTES: usize = 32 * 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Area {
    Fleet,
    Plans,
    Jobs,
    Admin,
}

impl Area {
    pub fn of(stream: &Stream) -> Self {
        match stream {
            Stream::Fleet => Self::Fleet,
            Stream::Plan(_) => Self::Plans,
            Stream::Jobs(_) => Self::Jobs,
            Stream::Admin => Self::Admin,
        }
    }
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct EventView {
    #[serde(skip)]
    pub place: Place,
    /// About how large it is as JSON.
    #[serde(skip)]
    pub bytes: usize,
    #[serde(skip)]
    pub project: Option<ProjectId>,
    pub at: Timestamp,
    #[serde(rename = "type")]
    pub kind: String,
    pub area: Area,
    pub task_id: Option<String>,
    pub by: String,
    #[serde(flatten)]
    pub facts: Map<String, Value>,
}

#[derive(Serialize, Deserialize)]
struct Line {
    index: u32,
    #[serde(rename = "type")]
    kind: Cow<'static, str>,
    by: String,
    facts: Box<RawValue>,
}

/// Some of one commit's events in one stream: nearly always all of them. Its key is the stream, and the place of its
/// last event.
#[derive(Serialize, Deserialize)]
pub struct Chunk {
    // The row has both, and nothing that is read is written again.
    #[serde(skip)]
    key: String,
    #[serde(skip)]
    expires_at: Timestamp,
    events: Vec<Line>,
}

impl Record for Chunk {
    const KIND: &'static str = "events";

    fn key(&self) -> String {
        self.key.clone()
    }

    fn is_live(&self) -> bool {
        false
    }

    fn expires_at(&self) -> Option<Timestamp> {
        Some(self.expires_at)
    }
}

impl Chunk {
    /// Its events, given the place in its key.
    pub fn into_views(self, stream: &Stream, last: Place) -> impl Iterator<Item = serde_json::Result<EventView>> {
        let (area, project) = (Area::of(stream), if let Stream::Plan(project) = stream { Some(project) } else { None });
        self.events.into_iter().map(move |Line { index, kind, by, facts }| {
            let (bytes, mut facts) = (facts.get().len() + 100, serde_json::from_str::<Map<_, _>>(facts.get())?);
            let task_id = facts.shift_remove("task_id").map(serde_json::from_value).transpose()?;
            let (place, kind) = (Place { index, ..last }, kind.into_owned());
            Ok(EventView { place, bytes, project: project.cloned(), at: last.at, kind, area, task_id, by, facts })
        })
    }
}

/// The records that store the events of the commit at `commit`.
pub fn chunks(events: &[Emitted], commit: Place, kept: Duration) -> serde_json::Result<Vec<Chunk>> {
    let close = |stream: &Stream, events: Vec<Line>| {
        let index = events.last()?.index;
        let key = stream.prefix() + &Place { index, ..commit }.key();
        Some(Chunk { key, expires_at: commit.at + kept + GRACE, events })
    };
    let (mut closed, mut open) = (Vec::new(), BTreeMap::<&Stream, (Vec<Line>, usize)>::new());
    for (index, Emitted { stream, by, event }) in (0..).zip(events) {
        let line = Line { index, kind: event.kind().into(), by: by.to_string(), facts: event.facts()? };
        let (lines, bytes) = open.entry(stream).or_default();
        *bytes += line.facts.get().len();
        lines.push(line);
        if lines.len() >= CHUNK_EVENTS || *bytes >= CHUNK_BYTES {
            closed.extend(open.remove(stream).and_then(|(lines, _)| close(stream, lines)));
        }
    }
    closed.extend(open.into_iter().filter_map(|(stream, (lines, _))| close(stream, lines)));
    Ok(closed)
}
