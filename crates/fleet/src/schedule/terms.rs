//! What a schedule may have beyond its released record: a rule, its standing among its zone's others, what its
//! tasks require, and metadata.

use std::{borrow::Cow, collections::BTreeSet, fmt, str::FromStr, sync::Arc};

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Deserializer, Serialize, de};
use serde_json::{Map, Value, json};
use taskyard_core::{Draft, Error, Indexes, Record, Result, Timestamp, written_as_text};

use crate::{
    Ability, CreateSchedule, Frequency, Metadata, Needs, Schedule, ScheduleId, State, With,
    calendar::{Pattern, Rule},
    task::packed,
};

/// The most schedules that follow one another.
const LONGEST_CHAIN: usize = 20;

/// Stored only for a schedule that has any.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Terms {
    pub schedule_id: ScheduleId,
    pub rule: Option<Arc<Rule>>,
    /// Since when it has displaced what it overlaps.
    pub overrides_since: Option<Timestamp>,
    pub after: Option<ScheduleId>,
    #[serde(default)]
    pub requires: BTreeSet<Ability>,
    #[serde(serialize_with = "packed::serialize", deserialize_with = "packed::deserialize")]
    pub metadata: Option<Arc<Metadata>>,
}

impl Terms {
    pub fn none(schedule_id: ScheduleId) -> Self {
        Self { schedule_id, rule: None, overrides_since: None, after: None, requires: BTreeSet::new(), metadata: None }
    }

    pub fn view(&self) -> TermsView {
        TermsView {
            rrule: self.rule.as_ref().map(|rule| rule.pattern.clone()),
            overrides: self.overrides_since.map(|_| true),
            after: self.after,
            requires: self.requires.clone(),
            metadata: self.metadata.clone(),
        }
    }
}

impl Record for Terms {
    const KIND: &'static str = "fleet_schedule_terms";

    fn key(&self) -> String {
        self.schedule_id.to_string()
    }

    fn is_live(&self) -> bool {
        true
    }
}

impl Indexes<Terms> for State {
    fn insert(&mut self, terms: Arc<Terms>) {
        self.terms.insert(terms.schedule_id, terms);
    }

    fn remove(&mut self, key: &str) {
        if let Ok(id) = key.parse::<ScheduleId>() {
            self.terms.remove(&id);
        }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct TermsView {
    /// If it has one, frequency is only the nearest.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rrule: Option<Pattern>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub overrides: Option<bool>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub after: Option<ScheduleId>,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub requires: BTreeSet<Ability>,
    #[serde(default, skip_serializing_if = "Option::is_none", serialize_with = "packed::serialize")]
    pub metadata: Option<Arc<Metadata>>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TermsArgs {
    /// In place of frequency, an RFC 5545 rule from start_date: FREQ=WEEKLY;INTERVAL=2, FREQ=MONTHLY;BYDAY=-1FR.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rrule: Option<Pattern>,
    /// True displaces the slots of the zone's other schedules that it overlaps.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub overrides: Option<bool>,
    /// The id of a schedule of the zone whose window it may share, and whose task goes first. "none" unsets it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub after: Option<After>,
    /// The abilities that a robot must have for its tasks.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 64))]
    pub requires: Option<Vec<Ability>>,
    /// Your own data. Its tasks get it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub metadata: Option<Metadata>,
}

#[derive(Clone, Copy, PartialEq)]
pub struct After(pub Option<ScheduleId>);

written_as_text!(After, {"type": "string"});

impl FromStr for After {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        (!text.eq_ignore_ascii_case("none")).then(|| text.parse()).transpose().map(Self)
    }
}

impl fmt::Display for After {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Some(id) => id.fmt(f),
            None => f.write_str("none"),
        }
    }
}

/// The arguments of a new schedule, in which `rrule` may stand in for `frequency`.
#[derive(Clone, Debug, Serialize)]
pub struct NewSchedule(pub With<CreateSchedule, TermsArgs>);

impl From<CreateSchedule> for NewSchedule {
    fn from(released: CreateSchedule) -> Self {
        Self(released.into())
    }
}

impl<'de> Deserialize<'de> for NewSchedule {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let mut fields = Map::<String, Value>::deserialize(input)?;
        if fields.get("frequency").is_none_or(Value::is_null) {
            let missing = ".frequency: it is required. Use once, daily, weekly or monthly, or give rrule instead.";
            let rule = fields.get("rrule").and_then(Value::as_str).ok_or_else(|| de::Error::custom(missing))?;
            // A rule that does not parse is refused below, under its own name.
            let nearest = rule.parse().as_ref().map_or(Frequency::Daily, Pattern::nearest_frequency);
            fields.insert("frequency".into(), json!(nearest));
        }
        With::deserialize(fields).map(Self).map_err(de::Error::custom)
    }
}

impl JsonSchema for NewSchedule {
    fn schema_name() -> Cow<'static, str> {
        "NewSchedule".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let mut schema = With::<CreateSchedule, TermsArgs>::json_schema(generator);
        if let Some(Value::Array(required)) = schema.get_mut("required") {
            required.retain(|name| name != "frequency");
        }
        schema
    }
}

/// If a schedule's arguments try to say what only a rule can: the argument, and the rule to write.
pub fn rule_to_write(given: &Map<String, Value>) -> Option<(&'static str, String)> {
    let word = given.get("frequency").and_then(Value::as_str).unwrap_or_default().to_lowercase();
    let (frequency, interval) = match &*word.replace(['-', '_', ' '], "") {
        "biweekly" | "fortnightly" | "everyotherweek" => ("WEEKLY", Some(2)),
        "bimonthly" => ("MONTHLY", Some(2)),
        "quarterly" => ("MONTHLY", Some(3)),
        "semiannually" | "halfyearly" => ("MONTHLY", Some(6)),
        "yearly" | "annual" | "annually" => ("YEARLY", Some(1)),
        "daily" => ("DAILY", None),
        "monthly" => ("MONTHLY", None),
        _ => ("WEEKLY", None),
    };
    let (name, interval) = match given.get("interval") {
        Some(count) => ("interval", count.to_string().trim_matches('"').parse().unwrap_or(2_u16)),
        None => ("frequency", interval?),
    };
    Some((name, format!("FREQ={frequency};INTERVAL={interval}")))
}

impl State {
    pub fn terms_of(&self, id: ScheduleId) -> Terms {
        self.terms.get(&id).map_or_else(|| Terms::none(id), |terms| Terms::clone(terms))
    }

    pub(crate) fn needs_of_schedule(&self, id: ScheduleId) -> Needs {
        Needs {
            requires: self.terms.get(&id).map(|terms| terms.requires.clone()).unwrap_or_default(),
            ..Needs::default()
        }
    }

    /// The schedules whose tasks go before those of `id`, nearest first.
    pub(crate) fn predecessors(&self, id: ScheduleId) -> impl Iterator<Item = ScheduleId> {
        let before = |id: &ScheduleId| self.terms.get(id)?.after;
        std::iter::successors(before(&id), before).take(LONGEST_CHAIN)
    }

    pub(super) fn are_ordered(&self, a: ScheduleId, b: ScheduleId) -> bool {
        self.predecessors(a).any(|id| id == b) || self.predecessors(b).any(|id| id == a)
    }

    pub(super) fn overrides_since(&self, id: ScheduleId) -> Option<Timestamp> {
        self.terms.get(&id)?.overrides_since
    }

    /// Refuses an `after` that names no other schedule of the zone, or that would go round in a circle.
    pub(super) fn check_after(&self, schedule: &Schedule, after: ScheduleId, path: &str) -> Result<()> {
        let chain: Vec<_> = std::iter::once(after).chain(self.predecessors(after)).collect();
        let problem = match self.schedules.get(&after) {
            None => format!("there is no schedule {after}. Call task_list_schedules to see the schedules."),
            Some(other) if other.zone_id != schedule.zone_id => {
                format!("schedule {after} is of another zone. Name one of this zone.")
            }
            _ if chain.contains(&schedule.schedule_id) => "the schedule would come after itself. Name another.".into(),
            _ if chain.len() >= LONGEST_CHAIN => format!("at most {LONGEST_CHAIN} schedules follow one another."),
            _ => return Ok(()),
        };
        Err(Error::invalid(format_args!("{path}after"), problem))
    }
}

/// Stores a schedule's terms, unless they are already so.
pub(super) fn keep_terms(draft: &mut Draft<State>, terms: Terms) {
    if terms == draft.terms_of(terms.schedule_id) {
        return;
    }
    if terms == Terms::none(terms.schedule_id) {
        draft.delete::<Terms>(terms.key());
    } else {
        draft.put(terms);
    }
}
