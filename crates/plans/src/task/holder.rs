//! Who holds a task, and for how long.

use std::{fmt, sync::Arc, time::Duration};

use serde::{Deserialize, Serialize};
use taskyard_core::{Lease, Subject, Timestamp, clip, name_type};

use super::fold_tag;

/// How far behind its last call a holder's `lastHeard` may be.
const HEARD_WITHIN: Duration = Duration::from_secs(60);

/// The subject of commands on the local database.
pub const COMMAND_LINE: &str = "command-line";

name_type! {
    /// What an agent calls itself.
    AgentName
}

/// What tells apart the agents that share a token.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Agent {
    Named(AgentName),
    Session(Arc<str>),
    /// A call with neither a name nor a session.
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Holder {
    pub subject: Subject,
    pub agent: Agent,
}

impl Holder {
    pub fn new(subject: Subject, name: Option<AgentName>, session: Option<Arc<str>>) -> Self {
        let agent = match (name, session.as_deref().and_then(Seat::read)) {
            (Some(name), Some(seat)) => Agent::Session(Seat { name: Some(name.as_str()), ..seat }.written()),
            (name, _) => name.map(Agent::Named).or(session.map(Agent::Session)).unwrap_or(Agent::Unknown),
        };
        Self { subject, agent }
    }

    pub fn name(&self) -> Option<&AgentName> {
        match &self.agent {
            Agent::Named(name) => Some(name),
            Agent::Session(_) | Agent::Unknown => None,
        }
    }

    /// Its name, in a stdio process or anywhere else.
    pub fn called(&self) -> Option<&str> {
        self.name().map(AgentName::as_str).or_else(|| self.seat()?.name)
    }

    /// What follows the subject when it is shown.
    pub(crate) fn label(&self) -> Option<String> {
        match (self.called(), self.seat()) {
            (Some(name), Some(seat)) => Some(format!("{name} ({})", seat.place)),
            (None, Some(seat)) => Some(seat.place.to_owned()),
            (name, None) => name.map(str::to_owned),
        }
    }

    /// Whether it is a process that opens the database itself, which no caller over HTTP can pose as.
    fn is_local(&self) -> bool {
        self.seat().is_some() || self.subject.as_str() == COMMAND_LINE
    }

    /// Whether it is sure not to be `author`. Whoever has a token can pass any name, so over HTTP that takes another
    /// subject. A caller with no name could be the author on a new connection.
    pub(crate) fn is_surely_not(&self, author: &Self) -> bool {
        let has_other_name = self.called().is_some() && self.called() != author.called();
        self.subject != author.subject || has_other_name && (self.is_local() || author.is_local())
    }

    /// Whether an equal holder is sure to be the same agent.
    pub(crate) fn is_distinct(&self) -> bool {
        self.agent != Agent::Unknown
    }

    /// Whether `other` may be this very user after a restart, and so may take its tasks over.
    pub fn yields_to(&self, other: &Self) -> bool {
        let is_same_name = self.seat().is_none() && self.called() == other.called();
        self == other || (self.subject == other.subject && (self.called().is_none() || is_same_name))
    }

    /// Whether `other` may finish a task that this holder has lost by its silence or the end of its process.
    pub(crate) fn leaves_to(&self, other: &Self) -> bool {
        self.yields_to(other) || (self.subject == other.subject && self.called() == other.called())
    }

    /// What an `assignee` may call it, in lower case.
    pub(crate) fn aliases(&self) -> impl Iterator<Item = String> + use<> {
        let named = self.called().map(|name| [name.to_string(), format!("{}/{name}", self.subject)]);
        [self.subject.to_string()].into_iter().chain(named.into_iter().flatten()).map(|alias| fold_tag(&alias))
    }
}

/// A session's id is never shown.
impl fmt::Display for Holder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.label() {
            Some(label) => write!(f, "{}/{label}", self.subject),
            None => self.subject.fmt(f),
        }
    }
}

/// A holder's lease on a task.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Hold {
    pub holder: Holder,
    #[serde(flatten)]
    pub lease: Lease,
}

impl Hold {
    pub fn new(holder: Holder, seconds: u32, now: Timestamp) -> Self {
        Self { holder, lease: Lease::starting(now, seconds) }
    }

    /// Whether an outage keeps its holder from renewing it. A command opens the database for itself.
    pub(crate) fn needs_a_service(&self) -> bool {
        self.holder.subject.as_str() != COMMAND_LINE
    }

    /// From when a call that is not about this task renews it. The pause keeps a run of reads from being a run of
    /// writes.
    pub(crate) fn worth_renewing_at(&self) -> Timestamp {
        self.lease.worth_renewing_at().min(self.last_heard() + HEARD_WITHIN)
    }

    /// When it was last renewed.
    pub fn last_heard(&self) -> Timestamp {
        self.lease.until - Duration::from_secs(self.lease.seconds.into())
    }
}

const PLACE_BYTES: usize = 160;

/// A stdio process, and the agent in it if that has a name. It is stored as an [`Agent::Session`], one part to a
/// line: no session's id has a line break.
#[derive(Clone, Copy)]
pub struct Seat<'a> {
    pub process: &'a str,
    /// Its client and worktree, for people.
    pub place: &'a str,
    pub name: Option<&'a str>,
}

impl<'a> Seat<'a> {
    pub fn read(session: &'a str) -> Option<Self> {
        let mut lines = session.splitn(3, '\n');
        Some(Self { process: lines.next()?, place: lines.next()?, name: lines.next() })
    }

    pub fn written(self) -> Arc<str> {
        let place = clip(self.place, PLACE_BYTES);
        [self.process, &place].into_iter().chain(self.name).collect::<Vec<_>>().join("\n").into()
    }
}

impl Holder {
    pub fn seat(&self) -> Option<Seat<'_>> {
        match &self.agent {
            Agent::Session(session) => Seat::read(session),
            Agent::Named(_) | Agent::Unknown => None,
        }
    }
}
