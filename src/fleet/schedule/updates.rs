//! The ways to say how a schedule is to change: new values, dates to add or remove, or an earlier version.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    base::{Error, Result, With},
    fleet::{Day, Schedule, ScheduleField, ScheduleId, ScheduleUpdates},
};

/// As many as one call can set.
const MOST_EXCEPT_DATES: usize = 1000;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub(crate) struct ScheduleEdit {
    /// The schedule's id.
    pub schedule_id: ScheduleId,
    /// The fields to change.
    pub updates: Option<With<ScheduleUpdates, DateEdits>>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub(crate) struct DateEdits {
    /// More dates to leave out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 1000))]
    pub add_except_dates: Option<Vec<Day>>,
    /// Dates to leave out no longer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 1000))]
    pub remove_except_dates: Option<Vec<Day>>,
}

impl With<ScheduleUpdates, DateEdits> {
    /// The same change to `schedule`, as new values alone.
    pub fn applied_to(self, schedule: &Schedule) -> Result<ScheduleUpdates> {
        let (mut updates, DateEdits { add_except_dates: added, remove_except_dates: removed }) =
            (self.released, self.added);
        if added.is_none() && removed.is_none() {
            return Ok(updates);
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
        Ok(updates)
    }
}

impl Schedule {
    /// All that an edit can change.
    pub(crate) fn fields(&self) -> ScheduleUpdates {
        let timing = &self.timing;
        ScheduleUpdates {
            is_active: Some(self.is_active),
            priority: Some(self.priority),
            time_slots: Some(timing.time_slots.clone()),
            frequency: Some(timing.frequency),
            estimated_duration: Some(self.estimated_duration),
            timezone: Some(timing.timezone.clone()),
            start_date: timing.start_date,
            end_date: timing.end_date,
            except_dates: Some(timing.except_dates.iter().copied().collect()),
            day_of_month: timing.day_of_month,
            clear: None,
        }
    }
}

impl ScheduleUpdates {
    /// An update that also unsets the fields which it does not give.
    pub(crate) fn exactly(self) -> Self {
        Self { clear: Some(vec![ScheduleField::StartDate, ScheduleField::EndDate, ScheduleField::DayOfMonth]), ..self }
    }
}
