//! How a rule says what it did. The event is stored in the rule's commit, and its log line follows that commit.

use std::{any::Any, fmt, sync::Arc, time::Duration};

use serde_json::value::RawValue;

use super::{ProjectId, Subject, key};

/// The events that one permission lets a token read.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stream {
    Fleet,
    Plan(ProjectId),
    Jobs(Subject),
    Admin,
}

impl Stream {
    /// What the keys of its stored events begin with.
    pub fn prefix(&self) -> String {
        match self {
            Self::Fleet => "fleet/".into(),
            Self::Plan(project) => format!("plans/{}", key::prefix(project.as_str())),
            Self::Jobs(owner) => format!("jobs/{}", key::prefix(owner.as_str())),
            Self::Admin => "admin/".into(),
        }
    }
}

/// Who made a change. The default is the service itself.
#[derive(Clone, Debug, Default)]
pub struct Author {
    /// Whose token made the call.
    pub subject: Option<Subject>,
    /// The agent, robot or person that the call said it came from.
    pub name: Option<Arc<str>>,
}

impl From<&Subject> for Author {
    fn from(subject: &Subject) -> Self {
        Self { subject: Some(subject.clone()), name: None }
    }
}

impl fmt::Display for Author {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.subject, &self.name) {
            (Some(subject), Some(name)) => write!(f, "{subject}/{name}"),
            (Some(subject), None) => subject.fmt(f),
            (None, name) => f.write_str(name.as_deref().unwrap_or("system")),
        }
    }
}

/// Something that happened, in one part's terms. [`event_types`] declares each part's.
pub trait Event: Any + Send + Sync {
    /// Its `type`, such as `task.completed`.
    fn kind(&self) -> &'static str;

    /// Its other fields, as a JSON object.
    fn facts(&self) -> serde_json::Result<Box<RawValue>>;
}

/// Makes the schema of an event's facts.
pub type FactsSchema = fn(&mut schemars::SchemaGenerator) -> schemars::Schema;

/// Declares a part's events: each type's name, and the facts that it carries. Both are part of the storage format
/// and of the API.
#[macro_export]
macro_rules! event_types {
    ($(#[$doc:meta])* $name:ident { $($kind:literal => $variant:ident($facts:ty),)+ }) => {
        $(#[$doc])*
        #[derive(serde::Serialize)]
        #[serde(untagged)]
        pub enum $name {
            $($variant($facts),)+
        }

        impl $name {
            pub const TYPES: &[&str] = &[$($kind),+];
            #[allow(dead_code, reason = "no webhook gets the events of jobs")]
            pub const SCHEMAS: &[(&str, $crate::FactsSchema)] =
                &[$(($kind, <$facts as schemars::JsonSchema>::json_schema)),+];
        }

        impl $crate::Event for $name {
            fn kind(&self) -> &'static str {
                match self {
                    $(Self::$variant(_) => $kind,)+
                }
            }

            fn facts(&self) -> serde_json::Result<Box<serde_json::value::RawValue>> {
                serde_json::value::to_raw_value(self)
            }
        }
    };
}

#[derive(Clone)]
pub struct Emitted {
    pub stream: Stream,
    pub by: Author,
    pub event: Arc<dyn Event>,
}

impl Emitted {
    pub fn of_type<E: Event>(&self) -> Option<&E> {
        (&*self.event as &dyn Any).downcast_ref()
    }
}

/// Where one commit's events gather.
#[derive(Default)]
pub struct Journal {
    pub events: Vec<Emitted>,
    /// How many of them have been looked at for alerts.
    pub seen: usize,
    /// Whose command is being decided.
    pub author: Author,
    /// How long what an edit replaces is kept, if not for ever.
    pub edits_kept: Option<Duration>,
}
