//! The ways to say how a schedule is to change: new values, dates to add or remove, or an earlier version.

use std::{collections::BTreeSet, sync::Arc};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use taskyard_core::{Error, Result};

use super::{TermsArgs, terms::After};
use crate::{
    Ability, Day, Metadata, Schedule, ScheduleField, ScheduleId, ScheduleUpdates, State, With, calendar::Pattern,
    task::packed,
};

/// As many as one call can set.
const MOST_EXCEPT_DATES: usize = 1000;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ScheduleEdit {
    /// The schedule's id.
    pub schedule_id: ScheduleId,
    /// The fields to change.
    pub updates: Option<With<With<ScheduleUpdates, DateEdits>, TermsArgs>>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct DateEdits {
    /// More dates to leave out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 1000))]
    pub add_except_dates: Option<Vec<Day>>,
    /// Dates to leave out no longer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 1000))]
    pub remove_except_dates: Option<Vec<Day>>,
}

/// New values for a schedule.
pub type ScheduleChange = With<ScheduleUpdates, TermsArgs>;

impl With<With<ScheduleUpdates, DateEdits>, TermsArgs> {
    /// The same change to `schedule`, as new values alone.
    pub fn applied_to(self, schedule: &Schedule) -> Result<ScheduleChange> {
        let (With { released: mut updates, added: edits }, terms) = (self.released, self.added);
        let DateEdits { add_except_dates: added, remove_except_dates: removed } = edits;
        if added.is_none() && removed.is_none() {
            return Ok(With { released: updates, added: terms });
        }
        let (added, removed) = (added.unwrap_or_default(), removed.unwrap_or_default());
        if let Some(both) = added.iter().find(|day| removed.contains(day)) {
            return Err(Error::invalid(
                "updates.remove_except_dates",
                format_args!("{both} is being added too. Give it once."),
            ));
        }
        let mut dates = updates.except_dates.map_or_else(|| schedule.timing.except_dates.clone(), BTreeSet::from_iter);
        dates.extend(added);
        dates.retain(|day| !removed.contains(day));
        if dates.len() > MOST_EXCEPT_DATES {
            let problem =
                format!("a schedule leaves out at most {MOST_EXCEPT_DATES} dates. Remove some that are past.");
            return Err(Error::invalid("updates.add_except_dates", problem));
        }
        updates.except_dates = Some(dates.into_iter().collect());
        Ok(With { released: updates, added: terms })
    }
}

/// A schedule's terms as its versions keep them.
#[derive(Serialize, Deserialize)]
pub struct TermsFields {
    rrule: Option<Pattern>,
    #[serde(default)]
    overrides: bool,
    after: Option<ScheduleId>,
    #[serde(default)]
    requires: BTreeSet<Ability>,
    #[serde(default, serialize_with = "packed::serialize")]
    metadata: Option<Arc<Metadata>>,
}

impl State {
    /// All that an edit can change.
    pub fn fields_of(&self, schedule: &Schedule) -> With<ScheduleUpdates, TermsFields> {
        let (timing, terms) = (&schedule.timing, self.terms_of(schedule.schedule_id).view());
        let released = ScheduleUpdates {
            is_active: Some(schedule.is_active),
            priority: Some(schedule.priority),
            time_slots: Some(timing.time_slots.clone()),
            frequency: Some(timing.frequency),
            estimated_duration: Some(schedule.estimated_duration),
            timezone: Some(timing.timezone.clone()),
            start_date: timing.start_date,
            end_date: timing.end_date,
            except_dates: Some(timing.except_dates.iter().copied().collect()),
            day_of_month: timing.day_of_month,
            clear: None,
        };
        let (rrule, overrides) = (terms.rrule, terms.overrides.is_some());
        With {
            released,
            added: TermsFields {
                rrule,
                overrides,
                after: terms.after,
                requires: terms.requires,
                metadata: terms.metadata,
            },
        }
    }
}

impl With<ScheduleUpdates, TermsFields> {
    /// The change that gives a schedule these values, and unsets the others.
    pub fn exactly(self) -> ScheduleChange {
        let clear = Some(vec![ScheduleField::StartDate, ScheduleField::EndDate, ScheduleField::DayOfMonth]);
        let TermsFields { rrule, overrides, after, requires, metadata } = self.added;
        let metadata = Some(metadata.map(Arc::unwrap_or_clone).unwrap_or_default());
        let added = TermsArgs {
            rrule,
            overrides: Some(overrides),
            after: Some(After(after)),
            requires: Some(Vec::from_iter(requires)),
            metadata,
        };
        With { released: ScheduleUpdates { clear, ..self.released }, added }
    }
}
