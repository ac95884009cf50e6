//! Generating a date on request, and previewing what that would make.

use std::{sync::Arc, time::Duration};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Lookup, actor, show};
use crate::{
    auth::Caller,
    base::{Error, Result, Timestamp},
    fleet::{
        self, Day, GenerateTasks, Generated, Generation, Marks, Occurrences, Preview, Schedule, ScheduleId, ShownTask,
    },
    service::{Attempt, Outlook, Scan, Service, State, Tx, Wait, operation as op},
};

const LONGEST_PREVIEW_DAYS: i32 = 366;

fn marks_of(date: Day) -> Scan {
    Scan::prefix(Generated::prefix(date), usize::MAX)
}

fn by_schedule(marks: Vec<Generated>) -> Marks {
    marks.into_iter().map(|mark| (mark.schedule_id, mark.tasks)).collect()
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub(crate) struct Generating(pub GenerateTasks);

impl Wait for Generating {
    const NAME: &'static str = op::FLEET_GENERATE_DAILY_TASKS.name;

    type Reply = Generation<ShownTask>;

    async fn prepare(self, _: &Service, caller: &Caller) -> Result<Self> {
        op::FLEET_GENERATE_DAILY_TASKS.authorize(caller).map(|()| self)
    }

    fn patience(&self) -> Option<Duration> {
        None
    }

    fn outlook(&self, _: &Caller, _: &State, _: Timestamp) -> Outlook {
        Outlook::Ready
    }

    fn attempt(&self, service: &Service, caller: &Caller, tx: &mut Tx) -> Result<Attempt<Generation<ShownTask>>> {
        let (by, marks) = (actor(caller)?, by_schedule(tx.scan(marks_of(self.0.date))?));
        let (made, skipped_count) = fleet::generate(&mut tx.fleet(), service.limits(), &by, self.0.date, &marks)?;
        let tasks = made.iter().take(service.limits().page_size).map(|task| show(tx, task)).collect();
        let generated_count = made.len();
        Ok(Attempt::Done(Generation { generated_count, skipped_count, tasks }))
    }
}

impl Service {
    /// What generating each date in turn would make. It writes nothing.
    pub async fn preview(&self, caller: &Caller, args: Preview) -> Result<Occurrences> {
        op::FLEET_PREVIEW.authorize(caller)?;
        let (limit, offset) = (self.limits().page("limit", args.limit, usize::MAX)?, args.offset.unwrap_or(0));
        let (from, to) = (args.date_from, args.date_to);
        if !(0..=LONGEST_PREVIEW_DAYS).contains(&to.days_since(from)) {
            let last = from + LONGEST_PREVIEW_DAYS;
            return Err(Error::invalid("date_to", format_args!("{to} is out of range. Use {from} to {last}.")));
        }
        if let Some(zone) = args.draft.as_ref().map(|draft| &draft.zone_id).or(args.zone_id.as_ref()) {
            self.look_up_zones(caller, Lookup::Zone(zone)).await?;
        }
        let snapshot = self.read(caller).await?;
        let state = &snapshot.fleet;
        let (mut schedules, conflict) = self.previewed(state, args)?;

        let (mut occurrences, mut to_skip) = (Vec::new(), offset);
        for date in from.through(to) {
            let mut planned: Vec<_> = schedules.iter().map(|one| (one.clone(), state.planned(one, date))).collect();
            planned.retain(|(_, windows)| !windows.is_empty());
            if planned.is_empty() {
                tokio::task::yield_now().await;
                continue;
            }
            let marks = by_schedule(self.scan(caller, marks_of(date)).await?);
            planned.retain(|(schedule, _)| !marks.contains_key(&schedule.schedule_id));
            let mut slots: Vec<_> =
                planned.iter().flat_map(|(one, windows)| windows.iter().map(move |window| (*window, one))).collect();
            slots.sort_by_key(|(window, _)| window.start);
            let wanted = slots.iter().skip(to_skip).take(limit + 1 - occurrences.len());
            occurrences.extend(wanted.map(|(window, schedule)| state.show_occurrence(schedule, date, *window)));
            to_skip = to_skip.saturating_sub(slots.len());
            if occurrences.len() > limit {
                occurrences.truncate(limit);
                return Ok(Occurrences { occurrences, next_offset: Some(offset + limit), conflict });
            }
            // Generating it would have used up a schedule that falls on the first date generated.
            let used =
                |one: &Schedule| planned.binary_search_by_key(&one.schedule_id, |(it, _)| it.schedule_id).is_ok();
            schedules.retain(|one| !(one.timing.is_floating() && used(one)));
        }
        Ok(Occurrences { occurrences, next_offset: None, conflict })
    }

    /// The schedules that a preview is of, by id, and why a draft would be refused as an overlap.
    fn previewed(&self, state: &fleet::State, args: Preview) -> Result<(Vec<Arc<Schedule>>, Option<String>)> {
        let chosen = args.schedule_id.map(|id| state.schedule(id)).transpose()?;
        if let Some(draft) = args.draft {
            state.require_zone(&draft.zone_id)?;
            let id = args.schedule_id.unwrap_or(ScheduleId(uuid::Uuid::nil()));
            let timezone = chosen.map_or_else(|| self.timezone(state), |edited| edited.timing.timezone.clone());
            let made_at = chosen.map_or(self.now(), |edited| edited.created_at);
            let schedule = draft.build(id, self.limits(), &timezone, made_at, "draft.")?;
            let conflict = state.require_no_overlap(&schedule, self.now()).err().map(|error| error.to_string());
            return Ok((vec![Arc::new(schedule)], conflict));
        }
        let schedules = match (chosen, &args.zone_id) {
            (Some(one), zone) => Vec::from_iter(zone.as_ref().is_none_or(|zone| *zone == one.zone_id).then_some(one)),
            (None, Some(zone)) => state.require_zone(zone).map(|()| state.schedules_in(zone).collect())?,
            (None, None) => state.schedules().collect(),
        };
        Ok((schedules.into_iter().cloned().collect(), None))
    }
}
