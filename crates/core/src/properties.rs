//! The properties of a kind of record.

/// Which topic a record belongs to, given its key.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum TopicKind {
    /// The fleet's pending tasks.
    Queue,
    /// Claimable work, in every zone.
    Work,
    /// The robot whose id is the key.
    Robot,
    /// The fleet task whose id is the key.
    Task,
    /// The schedule whose id is the key.
    Schedule,
    /// The plan of the project that the key is [under](crate::key::under).
    Plan,
    /// That project's rules.
    Rules,
}

/// What the board is told to read again.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, strum::VariantArray)]
#[serde(rename_all = "snake_case")]
pub enum BoardArea {
    Alerts,
    Fleet,
    Jobs,
    Plans,
    /// With zones and closures. They change seldom and can be many, so a reader need not fetch them at every heartbeat.
    Schedules,
    Tokens,
    Webhooks,
}

impl BoardArea {
    /// The area of the part whose name a kind begins with.
    pub(crate) const fn of_part(kind: &str) -> &'static [Self] {
        match kind.as_bytes() {
            [b'f', b'l', b'e', b'e', b't', b'_', ..] => &[Self::Fleet],
            [b'p', b'l', b'a', b'n', b'_', ..] => &[Self::Plans],
            _ => &[],
        }
    }
}
